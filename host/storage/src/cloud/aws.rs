//! The credentials, region and endpoint that the AWS command would use.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_types::service_config::ServiceConfigKey;
use futures_util::lock::Mutex;
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AwsCredential};

use crate::network::{self, causes};

/// Credentials that expire are renewed this much before.
const MARGIN: Duration = Duration::from_mins(5);

async fn load() -> SdkConfig {
    // The library's own chain would also ask an instance's metadata service, and elsewhere wait for that.
    let region = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::new())
        .or_else("us-east-1");
    aws_config::defaults(BehaviorVersion::latest()).region(region).load().await
}

fn endpoint(config: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder().service_id("S3").env("AWS_ENDPOINT_URL").profile("endpoint_url");
    let of_s3 = config.service_config().zip(key.build().ok()).and_then(|(all, key)| all.load_config(key));
    of_s3.or(config.endpoint_url().map(str::to_owned))
}

pub async fn builder() -> AmazonS3Builder {
    let config = load().await;
    let mut builder = AmazonS3Builder::from_env();
    if let Some(region) = config.region() {
        builder = builder.with_region(region.to_string());
    }
    if let Some(endpoint) = endpoint(&config) {
        builder = builder.with_endpoint(endpoint);
    }
    if let Some(chain) = config.credentials_provider() {
        builder = builder.with_credentials(Arc::new(Cached { chain, last: Mutex::default() }));
    }
    builder
}

/// What the files in `~/.aws` say, for machines that lack them.
pub fn profile_as_variables() -> Vec<(&'static str, String)> {
    let variables = async {
        let config = load().await;
        let mut variables = Vec::new();
        variables.extend(config.region().map(|region| ("AWS_REGION", region.to_string())));
        variables.extend(endpoint(&config).map(|endpoint| ("AWS_ENDPOINT_URL_S3", endpoint)));
        let settings = ProviderConfig::default().with_region(config.region().cloned());
        let profile = ProfileFileCredentialsProvider::builder().configure(&settings).build();
        if std::env::var_os("AWS_ACCESS_KEY_ID").is_none()
            && let Ok(found) = profile.provide_credentials().await
        {
            variables.push(("AWS_ACCESS_KEY_ID", found.access_key_id().into()));
            variables.push(("AWS_SECRET_ACCESS_KEY", found.secret_access_key().into()));
            variables.extend(found.session_token().map(|token| ("AWS_SESSION_TOKEN", token.into())));
        }
        Ok(variables)
    };
    network::wait(variables).unwrap_or_default()
}

#[derive(Debug)]
struct Cached {
    chain: SharedCredentialsProvider,
    last: Mutex<Option<Credentials>>,
}

#[async_trait::async_trait]
impl CredentialProvider for Cached {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut last = self.last.lock().await;
        let is_fresh =
            |known: &Credentials| known.expiry().is_none_or(|end| end > SystemTime::now() + MARGIN);
        let found = match last.take().filter(is_fresh) {
            Some(known) => known,
            None => self.chain.provide_credentials().await.map_err(|cause| missing(&cause))?,
        };
        let found = last.insert(found);
        Ok(Arc::new(AwsCredential {
            key_id: found.access_key_id().into(),
            secret_key: found.secret_access_key().into(),
            token: found.session_token().map(str::to_owned),
        }))
    }
}

fn missing(cause: &dyn std::error::Error) -> object_store::Error {
    let advice = format!(
        "no credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
         or for a public bucket AWS_SKIP_SIGNATURE=true\n  {}",
        causes(cause)
    );
    object_store::Error::Generic { store: "S3", source: advice.into() }
}
