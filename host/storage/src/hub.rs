//! Data sets on the Hugging Face Hub: `hf://datasets/OWNER/NAME@REVISION/PATH`.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use serde::Deserialize;

use crate::remote::{Listed, Object, Store};
use crate::web::{File, Resource};
use mrhost_base::error::{ErrorKind, Result, fail};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Parts the name of a data set, with its revision, from a path in it. Two kinds of revision may have slashes.
pub fn split(text: &str) -> Result<(&str, &str)> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let name =
            r"^(datasets/[\w-][\w.-]*/[\w-][\w.-]*(?:@(?:refs/convert/[\w.-]+|refs/pr/\d+|[^/]+))?)(?:/|$)";
        Regex::new(name).expect("it is valid")
    });
    match NAME.captures(text).and_then(|found| found.get(1)) {
        Some(name) => Ok(text.split_at(name.end())),
        None => fail!(Call, "write the address as hf://datasets/OWNER/NAME/PATH, or with NAME@REVISION"),
    }
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// `datasets/OWNER/NAME`.
fn data_set(store: &Store) -> &str {
    store.name.split_once('@').map_or(&store.name, |(name, _)| name)
}

fn resource(path: &str, shown: &Object) -> Resource {
    let endpoint = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    Resource::on_hub(format!("{}/{path}", endpoint.trim_end_matches('/')), shown.to_string())
}

/// The same address at the commit that its revision has now, so that all of a job reads one version.
pub fn pin(address: &Object) -> Result<Object> {
    #[derive(Deserialize)]
    struct Revision {
        sha: String,
    }
    let store = &address.store;
    let revision = store.name.split_once('@').map_or("main", |(_, revision)| revision);
    let revision = percent_decode_str(revision).decode_utf8_lossy();
    let revision = if revision == "~parquet" { "refs/convert/parquet" } else { &revision };
    let path = format!("api/{}/revision/{}?expand=sha", data_set(store), escape(revision));
    let (Revision { sha }, _) = resource(&path, address).json()?;
    Ok(Object {
        store: Store { commit: escape(&sha), ..Store::clone(store) }.into(),
        key: address.key.clone(),
    })
}

fn content(object: &Object) -> Resource {
    let Object { store, key } = object;
    let key: Vec<String> = key.split('/').map(escape).collect();
    resource(&format!("{}/resolve/{}/{}", data_set(store), store.commit, key.join("/")), object)
}

pub fn file(listed: &Listed) -> File {
    File::unchanging(content(&listed.object), listed.size)
}

/// The Hub tells of a file by listing its folder.
pub fn head(object: &Object) -> Result<Option<Listed>> {
    Ok(list(&object.parent(), false)?.into_iter().flatten().find(|file| file.object.key == object.key))
}

pub fn list(folder: &Object, is_recursive: bool) -> Result<Option<Vec<Listed>>> {
    #[derive(Deserialize)]
    struct Entry {
        r#type: String,
        path: String,
        #[serde(default)]
        size: u64,
    }
    let Object { store, key } = folder;
    let tree = format!("api/{}/tree/{}/{}", data_set(store), store.commit, escape(key));
    let mut page = resource(&format!("{}?recursive={is_recursive}", tree.trim_end_matches('/')), folder);
    let mut files = Vec::new();
    for number in 0.. {
        let (entries, next): (Vec<Entry>, _) = match page.json() {
            // That is the kind of a 404.
            Err(error) if number == 0 && error.kind() == ErrorKind::Call => return Ok(None),
            other => other?,
        };
        for entry in entries.into_iter().filter(|entry| entry.r#type == "file") {
            files.push(Listed { object: folder.with_key(entry.path), size: entry.size, tag: None });
        }
        let Some(next) = next else { break };
        page = next;
    }
    Ok(Some(files))
}
