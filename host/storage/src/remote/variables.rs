//! The variables that set up stores, which hold secrets.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::Service;
use crate::cloud;

/// How the variables of each service that this process has used start.
static USED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

pub fn note_use(service: Service) {
    USED.lock().insert(match service {
        Service::S3 => "AWS_",
        Service::Azure => "AZURE_",
        Service::Google => "GOOGLE_",
        Service::Hdfs => "HADOOP_",
        Service::Hub => "HF_",
    });
}

/// What Spark's driver needs beyond our own variables, to let executors reach the stores used so far.
pub fn variables_for_executors() -> Vec<(&'static str, String)> {
    let used: Vec<&str> = USED.lock().iter().copied().collect();
    let mut variables = vec![("MRHOST_STORE_PREFIXES", used.join(" "))];
    if used.contains(&"AWS_") {
        variables.extend(cloud::profile_as_variables());
    }
    variables
}

/// Removes credentials from a message. S3's answer to a bad signature repeats the key and the token.
pub fn redacted(message: &str) -> String {
    let message = message.split_once("<AWSAccessKeyId>").map_or(message, |(before, _)| before);
    let mut message = message.split_once("<Token-0>").map_or(message, |(before, _)| before).to_owned();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let is_of_store = USED.lock().iter().any(|prefix| name.starts_with(prefix));
        let is_secret = ["_KEY", "_KEY_ID", "_SECRET", "_TOKEN"].iter().any(|end| name.ends_with(end));
        if is_of_store && is_secret && value.len() > 3 {
            message = message.replace(&*value, "…");
        }
    }
    message
}
