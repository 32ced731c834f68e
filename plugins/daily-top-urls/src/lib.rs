//! Finds each day's ten most requested URLs: named outputs. Days are in UTC; each gets a file such as
//! `2024-10-10-r-00000`, of URL and count.

#[path = "../../access_log.rs"]
mod access_log;

use mrhost_sdk::prelude::*;

/// Groups by day, and brings the counts of each URL together.
#[derive(Record)]
struct ByDay<'a> {
    day: Date,
    #[record(secondary)]
    url: &'a str,
}

#[derive(Default)]
struct DailyTop;

impl Mapper for DailyTop {
    type Input<'a> = &'a str;
    type Key<'a> = ByDay<'a>;
    type Value<'a> = (&'a str, i64);

    fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
        if !line.trim().is_empty() {
            let access_log::Request { time, url, .. } = access_log::parse(line)?;
            out.emit(ByDay { day: time.date(), url }, (url, 1));
        }
        Ok(())
    }
}

impl Combiner for DailyTop {
    type Value = (String, i64);

    fn combine(&mut self, total: &mut (String, i64), (_url, count): (String, i64)) -> Result<()> {
        total.1 += count;
        Ok(())
    }
}

impl Reducer for DailyTop {
    type Key<'a> = ByDay<'a>;
    type Value<'a> = (String, i64);
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = i64;

    fn reduce(&mut self, key: ByDay, counts: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        let mut top: Vec<(String, i64)> = Vec::new();
        let mut counts = counts.peekable();
        while let Some((url, mut total)) = counts.next() {
            while let Some((_, count)) = counts.next_if(|(next, _)| *next == url) {
                total += count;
            }
            // URLs arrive in order, so among equal counts the earlier stays ahead.
            top.insert(top.partition_point(|&(_, other)| other >= total), (url, total));
            top.truncate(10);
        }
        for (url, total) in &top {
            out.emit_to(&key.day.to_string(), url, *total);
        }
        Ok(())
    }
}

export!(mapper: DailyTop, combiner: DailyTop, reducer: DailyTop);
