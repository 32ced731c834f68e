//! Asks a web server for one address, and tries again where that may help.

use std::fmt::{Display, Formatter};
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, LOCATION, RANGE};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use super::headers::{asked_pause, header, next_page};
use crate::network::{self, Backoff, RETRY_FOR, SILENCE, causes};
use mrhost_base::error::{Error, ErrorKind, OrError, Result, error, excerpt};

const MOST_REDIRECTS: usize = 10;
/// For how long in all one request waits because the server asks it to.
const LONGEST_WAIT: Duration = Duration::from_hours(1);

/// An address. It is displayed without its password and query, which may be secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Resource {
    pub(super) url: String,
    name: String,
    /// Whether its host gets `HF_TOKEN`.
    is_on_hub: bool,
    /// Where its redirects have led. That is asked directly, until it fails.
    target: Arc<Mutex<Option<String>>>,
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
        Ok(Self { url: url.into(), name, is_on_hub: false, target: Arc::default() })
    }

    pub fn on_hub(url: String, name: String) -> Self {
        Self { url, name, is_on_hub: true, target: Arc::default() }
    }

    /// Calls `attempt` until it succeeds or fails for good.
    pub(super) fn retry<T>(&self, mut attempt: impl AsyncFnMut() -> Result<T, Failure>) -> Result<T> {
        let mut backoff = Backoff::default();
        let mut waited = Duration::ZERO;
        loop {
            let (cause, asked) = match network::wait(async { Ok(attempt().await) })? {
                Ok(value) => return Ok(value),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing(cause, asked)) => (cause, asked),
            };
            let error = error!(System, "cannot read {self}: {cause}");
            if backoff.failing_for() > RETRY_FOR + waited {
                return Err(error);
            }
            waited = waited.saturating_add(asked);
            if waited > LONGEST_WAIT {
                return Err(error.note("it asks for a wait of more than an hour"));
            }
            if asked.is_zero() {
                backoff.pause()?;
            } else {
                network::announce(&format!("waiting {} s to read {self}, as {cause}", asked.as_secs()));
                network::pause(asked)?;
            }
        }
    }

    /// Reads it as JSON, and returns the address of the next page too.
    pub fn json<T: DeserializeOwned>(&self) -> Result<(T, Option<Self>)> {
        self.retry(async || {
            let response = self.get(None).await?;
            let next =
                next_page(response.headers()).map(|link| self.follow(response.url(), link)).transpose()?;
            let bytes = response.bytes().await.map_err(|cause| self.broken(cause))?;
            let value =
                serde_json::from_slice(&bytes).map_err(|cause| self.lasting(ErrorKind::System, cause))?;
            let next = next.map(|url| Self {
                is_on_hub: self.is_on_hub && self.is_own_host(&url),
                url: url.into(),
                name: self.name.clone(),
                target: Arc::default(),
            });
            Ok((value, next))
        })
    }

    /// Sends one request. The answer is a success, or says that `range` lies past the end.
    pub(super) async fn get(&self, range: Option<Range<u64>>) -> Result<Response, Failure> {
        let target = || self.target.lock().unwrap_or_else(PoisonError::into_inner);
        let known = target().clone();
        if let Some(known) = known {
            match self.get_from(&known, range.clone()).await {
                Err(Failure::Passing(cause, asked)) if !asked.is_zero() => {
                    return Err(Failure::Passing(cause, asked));
                }
                // A signed address expires, and a mirror can go down.
                Err(_) => *target() = None,
                answered => return answered.map(|(response, _)| response),
            }
        }
        let (response, url) = self.get_from(&self.url, range).await?;
        *target() = Some(url.into()).filter(|url| *url != self.url);
        Ok(response)
    }

    /// Follows redirects, and returns the answer with the address that gave it.
    async fn get_from(&self, start: &str, range: Option<Range<u64>>) -> Result<(Response, Url), Failure> {
        static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
            let agent = concat!("mrhost/", env!("CARGO_PKG_VERSION"));
            Client::builder()
                .user_agent(agent)
                .redirect(Policy::none())
                .http1_only()
                .read_timeout(SILENCE)
                .build()
        });
        let client = CLIENT.as_ref().map_err(|cause| self.lasting(ErrorKind::System, causes(cause)))?;
        let mut url = Url::parse(start).map_err(|cause| self.lasting(ErrorKind::Input, cause))?;
        for _ in 0..=MOST_REDIRECTS {
            let mut request = client.get(url.clone()).header(ACCEPT_ENCODING, "identity");
            if let Some(range) = &range {
                request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
            }
            if self.is_on_hub
                && self.is_own_host(&url)
                && let Some(token) = std::env::var("HF_TOKEN").ok().filter(|token| !token.trim().is_empty())
            {
                request = request.bearer_auth(token.trim());
            }
            let response = request.send().await.map_err(|cause| self.broken(cause))?;
            match header(response.headers(), LOCATION).filter(|_| response.status().is_redirection()) {
                Some(location) => url = self.follow(&url, location)?,
                None => return Ok((self.accept(response, range.is_some())?, url)),
            }
        }
        Err(self.lasting(ErrorKind::System, "it redirects too many times"))
    }

    fn is_own_host(&self, url: &Url) -> bool {
        Url::parse(&self.url).is_ok_and(|own| own.origin() == url.origin())
    }

    /// The address that `from` refers to as `location`. A password stays with its own host.
    fn follow(&self, from: &Url, location: &str) -> Result<Url, Failure> {
        let mut to =
            from.join(location).map_err(|_| self.lasting(ErrorKind::Input, "its redirect is not valid"))?;
        if from.scheme() == "https" && to.scheme() != "https" {
            return Err(self.lasting(ErrorKind::Input, "it redirects to an address without encryption"));
        }
        if to.origin() == from.origin() && to.username().is_empty() {
            _ = to.set_username(from.username());
            _ = to.set_password(from.password());
        }
        Ok(to)
    }

    fn accept(&self, response: Response, is_range: bool) -> Result<Response, Failure> {
        let status = response.status();
        let mut answered = format!("the server answered {status}");
        if let Some(why) = header(response.headers(), "x-error-message").filter(|_| self.is_on_hub) {
            answered += &format!(": {}", excerpt(why));
        }
        match status {
            StatusCode::OK | StatusCode::NO_CONTENT => Ok(response),
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if is_range => Ok(response),
            StatusCode::NOT_FOUND | StatusCode::GONE => Err(self.lasting(ErrorKind::Call, answered)),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.is_on_hub => {
                Err(self.lasting(ErrorKind::Input, answered + "; a private or gated data set needs HF_TOKEN"))
            }
            _ if status.is_server_error()
                || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT) =>
            {
                Err(Failure::Passing(answered, asked_pause(response.headers())))
            }
            _ => Err(self.lasting(ErrorKind::Input, answered)),
        }
    }

    pub(super) fn broken(&self, cause: reqwest::Error) -> Failure {
        let cause = cause.without_url();
        let text = causes(&cause);
        // rustls is reached through layers that hide its error's type.
        if cause.is_builder() || text.contains("invalid peer certificate") {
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
