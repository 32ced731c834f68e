//! What the headers of an answer say.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{
    AsHeaderName, CONTENT_ENCODING, DATE, ETAG, HeaderMap, LAST_MODIFIED, LINK, RETRY_AFTER,
};

pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// The items of a header that is a list, on one line or several.
fn items(headers: &HeaderMap, name: impl AsHeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

/// The content's entity tag, or else its date.
pub fn version(headers: &HeaderMap) -> Option<String> {
    header(headers, ETAG).or(header(headers, LAST_MODIFIED)).map(str::to_owned)
}

/// The compressions that the content has passed through, in order.
pub fn encodings(headers: &HeaderMap) -> Vec<String> {
    let names = items(headers, CONTENT_ENCODING).map(str::to_ascii_lowercase);
    // S3 can keep the last of these from an upload. Hand-made metadata often has a character set here.
    names.filter(|name| !matches!(name.as_str(), "" | "identity" | "utf-8" | "aws-chunked")).collect()
}

pub fn next_page(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(LINK).into_iter().filter_map(|line| line.to_str().ok());
    let mut links = lines.flat_map(|line| line.split('<')).filter_map(|link| link.split_once('>'));
    links.find(|(_, about)| about.contains("rel=\"next\"") || about.contains("rel=next")).map(|(url, _)| url)
}

/// For how long the server asks to be left alone.
pub fn asked_pause(headers: &HeaderMap) -> Duration {
    let time = |name| DateTimeParser::new().parse_timestamp(header(headers, name)?).ok();
    let seconds = header(headers, RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
    let until = || {
        let now = time(DATE).unwrap_or_else(Timestamp::now);
        u64::try_from(time(RETRY_AFTER)?.as_second() - now.as_second()).ok()
    };
    // `RateLimit: "api";r=0;t=55` says that no request remains for 55 seconds.
    let used_up = |limit: &str| {
        let value =
            |name| limit.split(';').find_map(|part| part.trim().strip_prefix(name)?.parse::<u64>().ok());
        value("t=").filter(|_| value("r=") == Some(0))
    };
    let reset = || items(headers, "ratelimit").filter_map(used_up).max();
    Duration::from_secs(seconds.or_else(until).or_else(reset).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_asked_for_in_three_ways() {
        let date = ("date", "Wed, 31 Jan 2024 13:05:00 GMT");
        for (lines, seconds) in [
            (vec![("retry-after", "300"), ("ratelimit", "\"api\";r=0;t=5")], 300),
            (vec![date, ("retry-after", "Wed, 31 Jan 2024 13:07:00 GMT")], 120),
            (vec![date, ("retry-after", "Wed, 31 Jan 2024 13:04:00 GMT")], 0),
            (vec![("ratelimit", "\"day\";r=7;t=9000, \"resolvers\"; r=0; t=240")], 240),
            (vec![("retry-after", "soon")], 0),
        ] {
            let headers = lines.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            assert_eq!(asked_pause(&headers.collect()).as_secs(), seconds, "{lines:?}");
        }
    }
}
