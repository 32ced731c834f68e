//! Keeps two things in the answers of S3 and Google that `object_store` would drop: a bucket's region, and keys as they are.
//!
//! The library takes a listed key for a path. It strips the slash that marks a folder, and fails a whole listing
//! for one key with `//`. So the keys of a listing are escaped before it sees them.

use std::sync::LazyLock;

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::path::Path;
use regex::{Captures, Regex};

#[derive(Debug)]
pub struct Connector {
    /// The region that requests are signed for.
    pub region: String,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let inner = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Transport { inner, region: self.region.clone() }))
    }
}

#[derive(Debug)]
struct Transport {
    inner: HttpClient,
    region: String,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_listing = request.uri().query().is_some_and(|query| query.contains("list-type=2"));
        let response = self.inner.execute(request).await?;
        let region = response.headers().get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        if matches!(response.status().as_u16(), 301 | 400)
            && let Some(region) = region.filter(|region| *region != self.region)
        {
            let advice = format!("the bucket is not in {}; set AWS_REGION={region}", self.region);
            return Err(HttpError::new(HttpErrorKind::Unknown, std::io::Error::other(advice)));
        }
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let listing = escape_keys(&String::from_utf8_lossy(&body.bytes().await?));
        Ok(HttpResponse::from_parts(head, listing.into()))
    }
}

fn escape_keys(listing: &str) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new("<Key>([^<]*)</Key>").expect("it is valid"));
    let escape = |key: &Captures| format!("<Key>{}</Key>", key[1].replace('%', "%25").replace('/', "%2F"));
    KEY.replace_all(listing, escape).into()
}

/// The key that an escaped path stands for.
pub fn listed_key(path: &Path) -> String {
    percent_encoding::percent_decode_str(path.as_ref()).decode_utf8_lossy().into()
}
