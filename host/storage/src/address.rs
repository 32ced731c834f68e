//! Tells from an argument where its files are kept.

use std::path::Path;

use super::{http, s3};
use mrhost_base::error::{Result, fail};

pub enum Address<'a> {
    Local(&'a Path),
    S3(s3::Object),
    Http(http::Resource),
}

impl<'a> Address<'a> {
    pub fn parse(argument: &'a Path) -> Result<Self> {
        let text = argument.to_string_lossy();
        let Some((scheme, rest)) = split_scheme(&text) else { return Ok(Self::Local(argument)) };
        match (scheme.as_str(), rest.strip_prefix('/')) {
            ("s3" | "s3a", Some(rest)) => s3::Object::parse(rest).map(Self::S3),
            ("http" | "https", Some(_)) => http::Resource::parse(&text).map(Self::Http),
            ("s3" | "s3a" | "http" | "https", None) => {
                fail!(Call, "an address needs two slashes: {scheme}://")
            }
            ("file", _) => fail!(Call, "file:// addresses are not supported; give the path alone"),
            _ => fail!(
                Call,
                "{scheme}:// addresses are not supported; give a path or s3://, or for an input http:// or https://"
            ),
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
