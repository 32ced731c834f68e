use crate::LoadedPlan;
use crate::plan::tests::{INPUT, carried, of, plan, with_loop};
use crate::plan::{Plan, Resources};
use crate::report::Report;
use mrhost_base::control::{Canceller, Control};
use mrhost_base::error::Result;
use mrhost_guests::plugin::Loader;

/// The numbers that a plan prints, and each round that ran: its stage, its number and the records that it took.
type Walked = (Vec<u64>, Vec<(usize, u32, u64)>);

fn walk(plan: Plan) -> Result<Walked> {
    let control = Control::new(plan.settings.limits.clone(), Canceller::default(), None);
    let loaded = LoadedPlan::new(plan, Loader::new(&control), Resources { threads: 1, memory: 64 << 20 })?;
    let mut out = Vec::new();
    let mut report = Report::new();
    super::run(&loaded, &mut out, &mut report)?;
    let numbers = String::from_utf8(out).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    let rounds = report.stages().iter();
    Ok((numbers, rounds.map(|round| (round.stage, round.round, round.counters.map_input_records)).collect()))
}

fn each_number(times: usize) -> Vec<u64> {
    (0..100).flat_map(|number| vec![number; times]).collect()
}

#[test]
fn each_round_reads_what_the_one_before_made() {
    let doubling = plan(&[(0, &[carried(INPUT)]), (1, &[of(0), carried(INPUT)])]);
    let (numbers, rounds) = walk(with_loop(doubling, 0..=1, 3)).unwrap();
    assert_eq!(numbers, each_number(8));
    assert_eq!(rounds, [(1, 1, 100), (2, 1, 200), (1, 2, 200), (2, 2, 400), (1, 3, 400), (2, 3, 800)]);
}

#[test]
fn stages_that_feed_each_other_report_in_order() {
    let chain = plan(&[(0, &[carried(INPUT), carried(INPUT)]), (0, &[of(0)]), (1, &[of(1)])]);
    let (numbers, rounds) = walk(with_loop(chain, 0..=2, 2)).unwrap();
    assert_eq!(numbers, each_number(4));
    assert_eq!(rounds, [(1, 1, 200), (2, 1, 200), (3, 1, 200), (1, 2, 400), (2, 2, 400), (3, 2, 400)]);
}

#[test]
fn what_is_already_shuffled_is_not_read_again() {
    let (numbers, rounds) = walk(plan(&[(1, &[INPUT]), (1, &[of(0)])])).unwrap();
    assert_eq!((numbers, rounds), (each_number(1), vec![(1, 1, 100), (2, 1, 0)]));
}

#[test]
fn a_loop_that_has_not_settled_fails_however_it_was_written() {
    for is_from_flags in [false, true] {
        let mut plan = with_loop(plan(&[(1, &[carried(INPUT)])]), 0..=0, 2);
        plan.loops[0].until_zero = Some("MAP_INPUT_RECORDS".into());
        plan.loops[0].is_from_flags = is_from_flags;
        assert!(walk(plan).unwrap_err().to_string().contains("is still 100 after 2 rounds"));
    }
}
