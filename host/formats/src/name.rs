//! The names and suffixes of file formats.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Codec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// Lines.
    Text,
    /// Records of so many lines.
    Lines(u32),
    /// Each file is one record.
    Whole,
    /// Records of so many bytes.
    Fixed(usize),
    Csv,
    Tsv,
    /// CSV for spreadsheets.
    Excel,
    Jsonl,
    Parquet,
    Avro,
    Sequence,
    Records,
    /// A web archive.
    Warc,
}

/// A format and a codec, either of which may be left open: `csv`, `csv.gz`, `gz`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FormatName {
    pub format: Option<Format>,
    pub codec: Option<Codec>,
}

impl Format {
    fn of_suffix(suffix: &str) -> Option<Self> {
        Some(match suffix {
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "jsonl" | "ndjson" | "json" => Self::Jsonl,
            "parquet" | "pq" => Self::Parquet,
            "avro" => Self::Avro,
            "seq" => Self::Sequence,
            "mrr" => Self::Records,
            "warc" | "wet" | "wat" => Self::Warc,
            _ => return None,
        })
    }

    /// The suffix of an output file.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Text | Self::Lines(_) | Self::Whole | Self::Fixed(_) | Self::Warc => "",
            Self::Csv | Self::Excel => ".csv",
            Self::Tsv => ".tsv",
            Self::Jsonl => ".jsonl",
            Self::Parquet => ".parquet",
            Self::Avro => ".avro",
            Self::Sequence => ".seq",
            Self::Records => ".mrr",
        }
    }

    /// Whether output can have it.
    pub fn is_written(self) -> bool {
        !matches!(self, Self::Lines(_) | Self::Whole | Self::Warc)
    }

    /// Whether a file of it can start with any bytes, so that those tell nothing.
    pub fn takes_any_bytes(self) -> bool {
        matches!(self, Self::Whole | Self::Fixed(_))
    }

    /// Whether it states its own types, and compresses inside the file.
    pub fn is_container(self) -> bool {
        matches!(self, Self::Parquet | Self::Avro | Self::Sequence | Self::Records)
    }
}

impl FormatName {
    /// What the suffixes of an output's name say. Those of what is only read say nothing.
    pub fn of_path(path: &str) -> Self {
        let name = Self::of_input(path);
        let format = name.format.filter(|format| format.is_written());
        if name.codec.is_none_or(Codec::is_written) { Self { format, ..name } } else { Self::default() }
    }

    /// What the suffixes of an input's name say.
    pub fn of_input(path: &str) -> Self {
        let lower = path.trim_end_matches('/').to_lowercase();
        let mut suffixes = lower.split_once('.').map_or("", |(_, suffixes)| suffixes).rsplit('.').peekable();
        let codec = suffixes.next_if_map(|suffix| Codec::named(suffix).ok_or(suffix));
        Self { format: suffixes.next().and_then(Format::of_suffix), codec }
    }

    /// Fills what is open from `other`.
    pub fn or(self, other: Self) -> Self {
        Self { format: self.format.or(other.format), codec: self.codec.or(other.codec) }
    }
}

impl FromStr for FormatName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        if let Some(codec) = Codec::named(&lower) {
            return Ok(Self { format: None, codec: Some(codec) });
        }
        let (name, codec) = match lower.split_once('.') {
            Some((name, codec)) => (name, Some(codec.parse()?)),
            None => (&*lower, None),
        };
        let format = match name {
            "text" | "lines" | "txt" => Format::Text,
            "whole" => Format::Whole,
            "excel" => Format::Excel,
            "sequence" | "sequencefile" => Format::Sequence,
            "records" => Format::Records,
            _ if let Some(count) = name.strip_prefix("lines:") => {
                Format::Lines(count.parse().ok().filter(|&count| count > 0).ok_or("write a number of lines, as in lines:4")?)
            }
            _ if let Some(size) = name.strip_prefix("fixed:") => {
                Format::Fixed(size.parse().ok().filter(|size| (1..=1 << 30).contains(size)).ok_or("write a size in bytes, as in fixed:100")?)
            }
            _ => Format::of_suffix(name).ok_or("the formats are text, lines:N, whole, fixed:BYTES, csv, tsv, excel, jsonl, parquet, avro, sequence, records and warc")?,
        };
        Ok(Self { format: Some(format), codec })
    }
}
