//! The native driver, and through it the loops that feed each role.

use std::io::read_to_string;

use mrhost_sdk::prelude::*;
use mrhost_sdk::testing::Job;

#[derive(Record)]
struct Visit<'a> {
    client: &'a str,
    #[record(secondary, descending)]
    time: i64,
}

/// Keeps the latest pages of each client.
struct Latest {
    keep: usize,
}

impl Setup for Latest {
    const PARAMETERS: &[Parameter] = &[Parameter::integer("keep", "pages for each client").default("2")];

    fn setup() -> Result<Self> {
        Ok(Self { keep: task::parameter("keep")? })
    }
}

impl Mapper for Latest {
    type Input<'a> = (&'a str, i64, u32);
    type Key<'a> = Visit<'a>;
    type Value<'a> = u32;

    fn map(&mut self, (client, time, page): (&str, i64, u32), out: &mut MapOutput<Self>) -> Result<()> {
        ensure!(!client.is_empty(), "no client");
        task::count("visits", 1);
        out.emit(Visit { client, time }, page);
        Ok(())
    }
}

impl Reducer for Latest {
    type Key<'a> = Visit<'a>;
    type Value<'a> = u32;
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = Vec<u32>;

    fn reduce(&mut self, visit: Visit, pages: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        log!("{} at {}", visit.client, visit.time);
        out.emit(visit.client, pages.take(self.keep).collect());
        Ok(())
    }

    fn finish(&mut self, out: &mut ReduceOutput<Self>) -> Result<()> {
        out.emit_to("end", "done", Vec::new());
        Ok(())
    }
}

impl Partitioner for Latest {
    type Key<'a> = Visit<'a>;
    type Value<'a> = u32;

    fn partition(&mut self, _visit: Visit, page: u32, reducers: u32) -> Result<u32> {
        Ok(page % reducers)
    }
}

const VISITS: [(&str, i64, u32); 5] = [("b", 1, 10), ("a", 1, 11), ("a", 3, 13), ("a", 3, 12), ("a", 2, 14)];

#[test]
fn secondary_fields_sort_stably_and_unread_values_are_skipped() -> Result<()> {
    let outcome = Job::new().run::<Latest, Latest>(VISITS)?;
    assert_eq!(outcome.pairs::<String, Vec<u32>>(), [("a".into(), vec![13, 12]), ("b".into(), vec![10])]);
    assert_eq!(outcome.log(), ["a at 3", "b at 1"]);
    assert_eq!((outcome.counter("visits"), outcome.counter("other")), (5, 0));
    Ok(())
}

#[test]
fn finish_runs_without_input() -> Result<()> {
    let outcome = Job::new().run::<Latest, Latest>([])?;
    assert_eq!(outcome.pairs::<String, Vec<u32>>(), []);
    assert_eq!(outcome.named::<String, Vec<u32>>("end"), [("done".into(), vec![])]);
    Ok(())
}

#[test]
fn a_parameter_replaces_its_default_and_is_checked() -> Result<()> {
    let reduce = |keep| {
        Job::new().parameter("keep", keep).reduce::<Latest>([(Visit { client: "a", time: 0 }, vec![1, 2])])
    };
    assert_eq!(reduce("1")?.pairs::<String, Vec<u32>>(), [("a".into(), vec![1])]);
    assert!(reduce("many").err().unwrap().to_string().starts_with("-D keep=many: "));
    Ok(())
}

#[test]
fn a_bad_record_is_named() {
    let error = Job::new().map::<Latest>([("a", 0, 0), ("", 0, 0)]).err().unwrap();
    assert_eq!(error.to_string(), "record 1: no client");
}

#[test]
fn a_partitioner_sees_the_value() -> Result<()> {
    assert_eq!(Job::new().partition::<Latest>(Visit { client: "a", time: 0 }, 7, 4)?, 3);
    Ok(())
}

#[test]
#[should_panic(expected = "cannot be read as")]
fn pairs_of_the_wrong_type_are_refused() {
    Job::new().map::<Latest>(VISITS).unwrap().pairs::<String, u32>();
}

#[derive(Default)]
struct Lookup;

impl Mapper for Lookup {
    type Input<'a> = &'a str;
    type Key<'a> = (Option<String>, u64);
    type Value<'a> = String;

    fn map(&mut self, name: &str, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit((task::input_file(), out.offset()), read_to_string(task::side_file(name)?)?);
        Ok(())
    }
}

#[test]
fn side_files_are_read_whole() -> Result<()> {
    let long = "0123456789".repeat(20_000);
    let job = Job::new().input_file("in").side_file("empty", "").side_file("long", &*long);
    let pairs = job.map::<Lookup>(["empty", "long"])?.pairs::<(Option<String>, u64), String>();
    assert_eq!(pairs, [((Some("in".into()), 0), String::new()), ((Some("in".into()), 1), long)]);
    assert!(job.map::<Lookup>(["other"]).err().unwrap().to_string().ends_with("--file other=PATH"));
    Ok(())
}

#[test]
fn roles_that_do_not_fit_are_refused() {
    assert!(Job::new().run::<Lookup, Latest>([]).err().unwrap().to_string().contains("cannot be read as"));
}
