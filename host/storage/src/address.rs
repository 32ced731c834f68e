//! Tells from an argument where its files are kept.

use std::path::Path;

use crate::remote::{Object, Service};
use crate::web::Resource;
use mrhost_base::error::{Result, fail};

pub enum Address<'a> {
    Local(&'a Path),
    /// In a store whose files can be listed.
    Remote(Object),
    Web(Resource),
}

impl<'a> Address<'a> {
    pub fn parse(argument: &'a Path) -> Result<Self> {
        let text = argument.to_string_lossy();
        let Some((scheme, rest)) = split_scheme(&text) else { return Ok(Self::Local(argument)) };
        let service = match scheme.as_str() {
            "s3" | "s3a" => Some(Service::S3),
            "az" | "abfs" | "abfss" | "wasb" | "wasbs" => Some(Service::Azure),
            "gs" => Some(Service::Google),
            "hdfs" => Some(Service::Hdfs),
            "hf" => Some(Service::Hub),
            "http" | "https" => None,
            "file" => fail!(Call, "file:// addresses are not supported; give the path alone"),
            _ => fail!(
                Call,
                "{scheme}:// addresses are not supported; give a path, s3://, az:// or hdfs://, \
                 or for an input also gs://, hf:// or https://"
            ),
        };
        match (service, rest.strip_prefix('/')) {
            (Some(service), Some(rest)) => Object::parse(service, &scheme, rest).map(Self::Remote),
            (Some(Service::Hdfs), None) => {
                Object::parse(Service::Hdfs, &scheme, &format!("/{rest}")).map(Self::Remote)
            }
            (None, Some(_)) => Resource::parse(&text).map(Self::Web),
            (_, None) => fail!(Call, "an address needs two slashes: {scheme}://"),
        }
    }
}

/// Whether `text` is an address of any scheme, and so not a path.
pub fn is_url(text: &str) -> bool {
    split_scheme(text).is_some()
}

/// The scheme in lower case, and what follows its `:/`. Hadoop also takes one slash, as in `hdfs:/data`.
fn split_scheme(text: &str) -> Option<(String, &str)> {
    let (scheme, rest) = text.split_once(":/")?;
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    is_scheme.then(|| (scheme.to_ascii_lowercase(), rest))
}
