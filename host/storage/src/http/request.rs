//! Asks a web server for one address, and tries again where that may help.

use std::fmt::{Display, Formatter};
use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT_ENCODING, ETAG, HeaderName, LAST_MODIFIED, RANGE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::network::{self, FIRST_PAUSE, LONGEST_PAUSE, RETRY_FOR, SILENCE};
use mrhost_base::error::{Error, ErrorKind, OrError, Result, error};

/// An address. It is displayed without its password and query, which may be secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Resource {
    pub(super) url: String,
    name: String,
}

/// How one try can fail.
pub enum Failure {
    /// The cause, and for how long the server asks to be left alone.
    Passing(String, Duration),
    Lasting(Error),
}

impl Display for Resource {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Resource {
    pub fn parse(text: &str) -> Result<Self> {
        let url = Url::parse(text).or_error(ErrorKind::Call, || "a web address is not valid")?;
        let name = format!("{}{}", url.origin().ascii_serialization(), url.path());
        Ok(Self { url: url.into(), name })
    }

    /// Calls `attempt` until it succeeds or fails for good.
    pub(super) fn retry<T>(&self, mut attempt: impl AsyncFnMut() -> Result<T, Failure>) -> Result<T> {
        network::wait(async {
            let mut first_failure = None;
            let mut pause = FIRST_PAUSE;
            loop {
                let (cause, asked) = match attempt().await {
                    Ok(value) => return Ok(value),
                    Err(Failure::Lasting(error)) => return Err(error),
                    Err(Failure::Passing(cause, asked)) => (cause, asked),
                };
                let failing_for = first_failure.get_or_insert_with(Instant::now).elapsed();
                if failing_for.saturating_add(asked) > RETRY_FOR {
                    return Err(error!(System, "cannot read {self}: {cause}"));
                }
                tokio::time::sleep(asked.max(pause.mul_f64(0.5 + fastrand::f64() / 2.0))).await;
                pause = LONGEST_PAUSE.min(2 * pause);
            }
        })
    }

    /// Sends one request. The answer is a success, or says that `range` lies past the end.
    pub(super) async fn get(&self, range: Option<Range<u64>>) -> Result<Response, Failure> {
        static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
            let agent = concat!("mrhost/", env!("CARGO_PKG_VERSION"));
            Client::builder().user_agent(agent).referer(false).http1_only().read_timeout(SILENCE).build()
        });
        let client = CLIENT.as_ref().map_err(|cause| self.lasting(ErrorKind::System, causes(cause)))?;
        let mut request = client.get(&self.url).header(ACCEPT_ENCODING, "identity");
        if let Some(range) = &range {
            request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
        }
        let response = request.send().await.map_err(|cause| self.broken(cause))?;
        if self.url.starts_with("https:") && response.url().scheme() != "https" {
            return Err(self.lasting(ErrorKind::Input, "it redirects to an address without encryption"));
        }
        let status = response.status();
        let answered = format!("the server answered {status}");
        match status {
            StatusCode::OK | StatusCode::NO_CONTENT => Ok(response),
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if range.is_some() => {
                Ok(response)
            }
            StatusCode::NOT_FOUND | StatusCode::GONE => Err(self.lasting(ErrorKind::Call, answered)),
            _ if status.is_server_error()
                || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT) =>
            {
                let seconds = header(&response, RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
                Err(Failure::Passing(answered, Duration::from_secs(seconds.unwrap_or(0))))
            }
            _ => Err(self.lasting(ErrorKind::Input, answered)),
        }
    }

    pub(super) fn broken(&self, cause: reqwest::Error) -> Failure {
        let cause = cause.without_url();
        let text = causes(&cause);
        // rustls is reached through layers that hide its error's type.
        if cause.is_builder() || cause.is_redirect() || text.contains("invalid peer certificate") {
            return self.lasting(ErrorKind::System, text);
        }
        Failure::Passing(text, Duration::ZERO)
    }

    pub(super) fn lasting(&self, kind: ErrorKind, cause: impl Display) -> Failure {
        Failure::Lasting(Error::new(kind, &format!("cannot read {self}: {cause}")))
    }

    pub(super) fn changed(&self) -> Failure {
        Failure::Lasting(error!(Input, "{self} changed while the job was reading it"))
    }
}

pub fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// What the server says of the content's version: its entity tag, or else its date.
pub fn version(response: &Response) -> Option<String> {
    header(response, ETAG).or(header(response, LAST_MODIFIED)).map(str::to_owned)
}

fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
