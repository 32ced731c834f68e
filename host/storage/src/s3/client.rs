//! Sets up the client for a bucket, from the usual `AWS_` variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use object_store::aws::{
    AmazonS3Builder, AmazonS3ConfigKey as Setting, AwsCredential, AwsCredentialProvider,
};
use object_store::multipart::MultipartStore;
use object_store::{BackoffConfig, ClientConfigKey, CredentialProvider, ObjectStore, RetryConfig};
use parking_lot::Mutex;

use super::transport::Connector;
use crate::network::{FIRST_PAUSE, LONGEST_PAUSE, RETRY_FOR, SILENCE};

/// For one whole request. A part of 8 MiB can then be sent at 14 KiB a second.
const TIMEOUT: &str = "10m";

#[derive(Clone)]
pub struct Client {
    pub objects: Arc<dyn ObjectStore>,
    /// This one does not give up on a silent server, which says nothing until it has a whole part.
    pub uploads: Arc<dyn MultipartStore>,
}

impl Client {
    pub fn of(bucket: &str) -> object_store::Result<Self> {
        static CLIENTS: Mutex<BTreeMap<String, Client>> = Mutex::new(BTreeMap::new());
        let mut clients = CLIENTS.lock();
        if let Some(client) = clients.get(bucket) {
            return Ok(client.clone());
        }
        Ok(clients.entry(bucket.into()).or_insert(Self::new(bucket)?).clone())
    }

    fn new(bucket: &str) -> object_store::Result<Self> {
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
        let endpoint = builder.get_config_value(&Setting::S3Endpoint);
        let endpoint = endpoint.or(builder.get_config_value(&Setting::Endpoint));
        if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
            builder = builder.with_allow_http(true);
        }
        // Outside a cloud nobody answers a request for credentials, and that should be said soon.
        let impatient = builder.clone().with_retry(RetryConfig { max_retries: 4, ..RetryConfig::default() });
        let credentials = Credentials(impatient.build()?.credentials().clone());

        let backoff = BackoffConfig { init_backoff: FIRST_PAUSE, max_backoff: LONGEST_PAUSE, base: 3.0 };
        let region = builder.get_config_value(&Setting::Region).unwrap_or_else(|| "us-east-1".into());
        let timeout = std::env::var("AWS_TIMEOUT").unwrap_or_else(|_| TIMEOUT.into());
        let uploads = builder
            .with_credentials(Arc::new(credentials))
            .with_retry(RetryConfig { backoff, max_retries: usize::MAX, retry_timeout: RETRY_FOR })
            .with_http_connector(Connector { region })
            .with_config(Setting::Client(ClientConfigKey::Timeout), timeout);
        let silence = humantime::format_duration(SILENCE).to_string();
        let objects = uploads.clone().with_config(Setting::Client(ClientConfigKey::ReadTimeout), silence);
        Ok(Self { objects: Arc::new(objects.build()?), uploads: Arc::new(uploads.build()?) })
    }
}

/// Says what to set when there are none.
#[derive(Debug)]
struct Credentials(AwsCredentialProvider);

#[async_trait::async_trait]
impl CredentialProvider for Credentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.0.get_credential().await.map_err(|cause| {
            let advice = format!(
                "no credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                 or for a public bucket AWS_SKIP_SIGNATURE=true\n  {cause}"
            );
            object_store::Error::Generic { store: "S3", source: advice.into() }
        })
    }
}

/// Removes credentials from a message. S3's answer to a bad signature repeats the key and the token.
pub fn redacted(message: &str) -> String {
    let message = message.split_once("<AWSAccessKeyId>").map_or(message, |(before, _)| before);
    let message = message.split_once("<Token-0>").map_or(message, |(before, _)| before);
    let secrets = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID"].map(std::env::var);
    secrets
        .iter()
        .flatten()
        .filter(|secret| secret.len() > 3)
        .fold(message.into(), |message: String, secret| message.replace(secret, "…"))
}
