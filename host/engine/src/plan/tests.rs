use super::graph::{InputPart, Reading};
use super::stage::RoleName;
use super::*;
use mrhost_base::types::{Pair, Type};
use mrhost_formats::input::InputOptions;
use mrhost_guests::guest::graph;
use mrhost_guests::plugin::Code;

pub const INPUT: Edge = Edge::Input(0);

pub fn of(stage: usize) -> Edge {
    Edge::main_output(stage)
}

pub fn carried(start: Edge) -> Edge {
    Edge::Loop { index: 0, start: Box::new(start) }
}

/// Stages with no roles, each with its reducers and reads, on the numbers below 100. The last makes the output.
pub fn plan(stages: &[(u32, &[Edge])]) -> Plan {
    let pair = Pair { key: Type::U64, value: Type::Unit };
    let stage = |(reducers, reads): &(u32, &[Edge])| Stage::<RoleName> {
        name: "job".into(),
        plugin: "job".into(),
        is_of_pipeline: false,
        reads: reads.iter().map(|edge| Read { edge: edge.clone(), mapper: 0, reading: 1 }).collect(),
        side: Vec::new(),
        mapper: None,
        combiner: None,
        partitioner: None,
        reducer: None,
        shuffled: pair.clone(),
        output: pair.clone(),
        output_format: Default::default(),
        reducers: *reducers,
        total_order: false,
        parameters: Default::default(),
        draws_random: false,
        table: None,
        functions: Vec::new(),
    };
    let mut plan = Plan::empty(Settings::new(Code::File("job".into())));
    plan.readings = [(Type::U64, true), (pair.row(), false)]
        .map(|(of, is_users)| Reading { of, options: InputOptions::default(), is_users })
        .into();
    plan.inputs =
        vec![vec![InputPart { origin: Origin::Numbers(100), reading: 0, skipped: Default::default() }]];
    plan.stages = stages.iter().map(stage).collect();
    let edge = of(stages.len() - 1);
    plan.outputs.push(Output {
        name: String::new(),
        edge,
        format: Default::default(),
        of_every_round: false,
    });
    plan
}

pub fn with_loop(mut plan: Plan, stages: std::ops::RangeInclusive<usize>, rounds: u32) -> Plan {
    plan.loops.push(Loop { next: of(*stages.end()), stages, rounds, until_zero: None, is_from_flags: false });
    plan
}

#[test]
fn a_dataset_is_needed_until_its_last_reader_has_run() {
    let plan = plan(&[(1, &[INPUT]), (1, &[of(0)]), (1, &[of(0), of(1)]), (1, &[of(2)])]);
    let needed = |edge: Edge| [0, 1, 2, 3].map(|done| plan.is_needed_after(&edge, done, 1));
    assert_eq!(needed(INPUT), [false; 4]);
    assert_eq!(needed(of(0)), [true, true, false, false]);
    assert_eq!(needed(of(3)), [true; 4]);
}

#[test]
fn a_loop_keeps_what_every_round_reads_and_lets_go_of_its_start() {
    let stages: [(u32, &[Edge]); 4] =
        [(1, &[INPUT]), (1, &[INPUT]), (1, &[of(1)]), (1, &[carried(of(0)), of(2)])];
    let plan = with_loop(plan(&stages), 2..=3, 5);
    assert_eq!([2, 3].map(|done| plan.is_needed_after(&of(0), done, 1)), [true, false]);
    assert!(!plan.is_needed_after(&of(0), 2, 2));
    assert!(plan.is_needed_after(&of(1), 3, 2));
    assert!(!plan.is_needed_after(&of(2), 3, 2));
}

#[test]
fn an_input_is_read_again_by_two_stages_or_by_every_round() {
    assert!(!plan(&[(1, &[INPUT])]).is_read_again(0));
    assert!(plan(&[(1, &[INPUT]), (1, &[of(0), INPUT])]).is_read_again(0));
    assert!(!with_loop(plan(&[(1, &[carried(INPUT)])]), 0..=0, 2).is_read_again(0));
    assert!(with_loop(plan(&[(1, &[INPUT])]), 0..=0, 2).is_read_again(0));
}

#[test]
fn only_a_map_only_stage_with_one_reader_feeds_it() {
    let chain = || plan(&[(0, &[INPUT]), (1, &[of(0)])]);
    assert!(chain().only_feeds_next(0));
    assert!(!plan(&[(1, &[INPUT]), (1, &[of(0)])]).only_feeds_next(0));
    assert!(!plan(&[(0, &[INPUT]), (1, &[of(0)]), (1, &[of(0), of(1)])]).only_feeds_next(0));
    assert!(!with_loop(chain(), 1..=1, 2).only_feeds_next(0));
    assert!(with_loop(chain(), 0..=1, 2).only_feeds_next(0));

    let mut counted = chain();
    counted.stages[1].side.push(("total".into(), Side::Counter { stage: 0, name: "n".into() }));
    assert!(!counted.only_feeds_next(0));
}

#[test]
fn a_dataset_knows_its_order_and_partitioning() {
    let mut plan = plan(&[(0, &[INPUT]), (3, &[of(0)]), (3, &[of(1)]), (2, &[of(2)]), (2, &[of(3)])]);
    plan.stages[4].total_order = true;
    let shapes = (0..5).filter_map(|stage| plan.shape(&of(stage)));
    let shapes: Vec<_> = shapes.map(|shape| (shape.is_sorted, shape.partitioning)).collect();
    use Partitioning::{Hash, Range, Unknown};
    assert_eq!(
        shapes,
        [(false, Unknown), (true, Hash(3)), (true, Hash(3)), (true, Hash(2)), (true, Range(2))]
    );
    let skipped: Vec<usize> = (0..5).filter(|stage| plan.already_shuffled(*stage).is_some()).collect();
    assert_eq!(skipped, [2]);
}

#[test]
fn repeat_gives_the_output_to_every_reader_of_the_input() {
    let mut graph = flags::single_stage("a".into());
    graph.stages[0].reads.push(graph::Edge::Input { input: String::new() });
    let settings = StageSettings { repeat: Some(3), ..StageSettings::new(Code::File("job".into())) };
    flags::repeat(&mut graph, &settings).unwrap();
    assert_eq!(graph.stages[0].reads, vec![graph::Edge::Loop { index: 0 }; 2]);
    assert_eq!((graph.loops[0].most_rounds, &graph.loops[0].until_zero), (3, &None));
    let nested = flags::repeat(&mut graph, &settings).unwrap_err();
    assert!(nested.to_string().contains("a loop of its own"));
}
