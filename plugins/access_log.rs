//! Reads a line of a web server's log, in the common or combined format of Apache and nginx.

use mrhost_sdk::prelude::*;

#[allow(dead_code, reason = "each job reads the fields that it needs")]
pub struct Request<'a> {
    pub client: &'a str,
    pub time: Timestamp,
    pub url: &'a str,
}

/// Parses `192.0.2.1 - - [10/Oct/2024:13:55:36 -0700] "GET /a.html HTTP/1.1" 200 2326`.
pub fn parse(line: &str) -> Result<Request<'_>> {
    let (client, rest) = line.split_once(' ').context("not a line of an access log")?;
    let (_, rest) = rest.split_once('[').context("the line has no [time]")?;
    let (time, rest) = rest.split_once("] \"").context("the line has no \"request\" after its time")?;
    let url = rest
        .split('"')
        .next()
        .and_then(|request| request.split(' ').nth(1))
        .context("the request has no URL")?;
    let time =
        chrono::DateTime::parse_from_str(time, "%d/%b/%Y:%H:%M:%S %z").context("the time is not valid")?;
    Ok(Request { client, time: Timestamp { microseconds: time.timestamp_micros() }, url })
}
