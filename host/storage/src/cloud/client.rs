//! Sets up the client for a bucket or container. This is all in which the services differ.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use futures_util::lock::Mutex;
use object_store::aws::AmazonS3ConfigKey as S3Key;
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::multipart::MultipartStore;
use object_store::{BackoffConfig, ClientConfigKey, ObjectStore, Result, RetryConfig};

use super::aws;
use super::transport::Connector;
use crate::network::{FIRST_PAUSE, LONGEST_PAUSE, RETRY_FOR, SILENCE};
use crate::remote::{Service, Store};

/// For one whole request. A piece of 16 MiB can then be sent at 28 KiB a second.
const TIMEOUT: &str = "10m";
const RETRY: RetryConfig = RetryConfig {
    backoff: BackoffConfig { init_backoff: FIRST_PAUSE, max_backoff: LONGEST_PAUSE, base: 3.0 },
    max_retries: usize::MAX,
    retry_timeout: RETRY_FOR,
};

pub trait Api: ObjectStore + MultipartStore {}

impl<T: ObjectStore + MultipartStore> Api for T {}

#[derive(Clone)]
pub struct Client {
    pub quick: Arc<dyn Api>,
    /// This one does not give up on a silent server, which says nothing until it has a whole piece or copy.
    pub patient: Arc<dyn Api>,
}

/// Makes a [`Client`] from one of the library's builders, which share no trait.
macro_rules! client {
    ($builder:expr, $key:ident, $endpoint:expr, $timeout:literal) => {{
        let timeout = std::env::var($timeout).unwrap_or_else(|_| TIMEOUT.into());
        let mut patient =
            $builder.with_retry(RETRY).with_config($key::Client(ClientConfigKey::Timeout), timeout);
        if $endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
            patient = patient.with_config($key::Client(ClientConfigKey::AllowHttp), "true");
        }
        let silence = humantime::format_duration(SILENCE).to_string();
        let quick = patient.clone().with_config($key::Client(ClientConfigKey::ReadTimeout), silence);
        Client { quick: Arc::new(quick.build()?), patient: Arc::new(patient.build()?) }
    }};
}

impl Client {
    pub async fn of(store: &Store) -> Result<Self> {
        static CLIENTS: LazyLock<Mutex<BTreeMap<String, Client>>> = LazyLock::new(Mutex::default);
        let mut clients = CLIENTS.lock().await;
        if let Some(client) = clients.get(&store.to_string()) {
            return Ok(client.clone());
        }
        let client = Box::pin(Self::new(store)).await?;
        Ok(clients.entry(store.to_string()).or_insert(client).clone())
    }

    async fn new(store: &Store) -> Result<Self> {
        Ok(match store.service {
            Service::Azure => {
                let builder = MicrosoftAzureBuilder::from_env().with_url(format!("az://{}", store.name));
                let endpoint = builder.get_config_value(&AzureConfigKey::Endpoint);
                client!(builder, AzureConfigKey, endpoint, "AZURE_TIMEOUT")
            }
            Service::Google => {
                let builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(&store.name);
                let endpoint = builder.get_config_value(&GoogleConfigKey::BaseUrl);
                let builder = builder.with_http_connector(Connector { region: String::new() });
                client!(builder, GoogleConfigKey, endpoint, "GOOGLE_TIMEOUT")
            }
            _ => {
                let builder = aws::builder().await.with_bucket_name(&store.name);
                let endpoint = builder.get_config_value(&S3Key::Endpoint);
                let region = builder.get_config_value(&S3Key::Region).unwrap_or_default();
                client!(builder.with_http_connector(Connector { region }), S3Key, endpoint, "AWS_TIMEOUT")
            }
        })
    }
}
