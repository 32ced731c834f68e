//! Cuts each client's requests into visits: a secondary sort. Prints client, start, end and requests.

#[path = "../../access_log.rs"]
mod access_log;

use mrhost_sdk::prelude::*;

/// Groups by client; within a group, the requests arrive in order of time.
#[derive(Record)]
struct ByClient<'a> {
    client: &'a str,
    #[record(secondary)]
    time: Timestamp,
}

#[derive(Record)]
struct Visit {
    start: Timestamp,
    end: Timestamp,
    requests: i64,
}

struct Sessionize {
    gap: i64,
}

impl Setup for Sessionize {
    const PARAMETERS: &[Parameter] =
        &[Parameter::integer("gap", "a pause of more seconds than this ends a visit").default("1800")];

    fn setup() -> Result<Self> {
        Ok(Self { gap: task::parameter("gap")? })
    }
}

impl Mapper for Sessionize {
    type Input<'a> = &'a str;
    type Key<'a> = ByClient<'a>;
    type Value<'a> = Timestamp;

    fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
        if !line.trim().is_empty() {
            let access_log::Request { client, time, .. } = access_log::parse(line)?;
            out.emit(ByClient { client, time }, time);
        }
        Ok(())
    }
}

impl Reducer for Sessionize {
    type Key<'a> = ByClient<'a>;
    type Value<'a> = Timestamp;
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = Visit;
    const STATELESS: bool = true;

    fn reduce(&mut self, first: ByClient, times: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        let mut visit = Visit { start: first.time, end: first.time, requests: 0 };
        for time in times {
            if time.seconds() - visit.end.seconds() > self.gap {
                out.emit(first.client, visit);
                visit = Visit { start: time, end: time, requests: 0 };
            }
            visit.end = time;
            visit.requests += 1;
        }
        out.emit(first.client, visit);
        Ok(())
    }
}

export!(mapper: Sessionize, reducer: Sessionize);
