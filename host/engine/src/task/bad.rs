//! A record that was skipped, and how it is reported and saved.

use base64::Engine;
use serde::{Deserialize, Serialize};

use mrhost_base::error::{Error, excerpt};

#[derive(Clone, Serialize, Deserialize)]
pub struct BadRecord {
    /// The number of its task, by which the job puts them in order.
    pub task: usize,
    pub file: String,
    pub line: Option<u64>,
    pub offset: u64,
    pub cause: Error,
    pub record: Vec<u8>,
}

impl BadRecord {
    pub fn place(&self) -> String {
        self.line.map_or_else(
            || format!("{}, offset {}", self.file, self.offset),
            |line| format!("{}, line {line}", self.file),
        )
    }

    /// The error of a job that cannot skip it.
    pub fn error(&self, place: &str) -> Error {
        let error = self.cause.clone().within(place);
        if self.record.is_empty() {
            error
        } else {
            error.note(format_args!("record: {}", excerpt(&self.record)))
        }
    }

    /// Its line in the file of bad records.
    pub fn to_json(&self) -> serde_json::Value {
        let Self { file, line, offset, cause, record, .. } = self;
        let mut json = serde_json::json!({
            "version": 1, "file": file, "line": line, "offset": offset, "error": cause.to_string(),
            "record": String::from_utf8_lossy(record),
        });
        if std::str::from_utf8(record).is_err() {
            json["record_base64"] = base64::prelude::BASE64_STANDARD.encode(record).into();
        }
        json
    }
}
