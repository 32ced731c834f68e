//! Draws the stages of a job in running order, with an arc from each to those that read it.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{Report, StageReport, grouped};
use mrhost_base::error::{printable, shortened};

const ROW: usize = 62;
const BOX_HEIGHT: usize = 48;
const BOX_WIDTH: usize = 560;
/// Room for the arcs, on the left of the boxes.
const MARGIN: usize = 130;

pub fn draw(report: &Report) -> Markup {
    // A join that is held in memory leaves some numbers out.
    let numbers: BTreeSet<usize> = report.stages.iter().map(|stage| stage.stage).collect();
    let count = numbers.len();
    let row = |number: usize| numbers.range(..=number).count();
    let rounds_of = |number| report.stages.iter().filter(|stage| stage.stage == number).collect::<Vec<_>>();
    html! {
        @if report.stages.len() > 1 {
            h3 { "Stages" }
            svg.graph viewBox=(format!("0 0 {} {}", MARGIN + BOX_WIDTH + 2, (count + 1) * ROW)) role="img" aria-label="The graph of stages" {
                (stage_box(0, "input", ""))
                @for &number in &numbers {
                    @if let rounds @ [first, ..] = &rounds_of(number)[..] {
                        (stage_box(row(number), &format!("{number}. {}", shortened(first.name.as_bytes(), 60)), &figures(rounds)))
                        @for from in &first.reads { (arc(row(*from), row(number), "read")) }
                        @for from in &first.side_reads { (arc(row(*from), row(number), "side")) }
                    }
                }
            }
            p.soft { "A solid arc is records that a stage maps; a dashed one is side data." }
        }
    }
}

/// The records and time of all rounds of a stage.
fn figures(rounds: &[&StageReport]) -> String {
    let taken: u64 = rounds.iter().map(|round| round.counters.map_input_records).sum();
    let made: u64 = rounds.iter().map(|round| round.output_records()).sum();
    let seconds: f64 = rounds.iter().map(|round| round.seconds).sum();
    let repeats = if rounds.len() > 1 { format!(", in {} rounds", rounds.len()) } else { String::new() };
    format!("{} records in, {} out, {seconds:.2} s{repeats}", grouped(taken), grouped(made))
}

fn stage_box(row: usize, title: &str, figures: &str) -> Markup {
    let top = row * ROW + 1;
    let title_line = if figures.is_empty() { 29 } else { 20 };
    html! {
        rect x=(MARGIN) y=(top) width=(BOX_WIDTH) height=(BOX_HEIGHT) rx="6" {}
        text x=(MARGIN + 14) y=(top + title_line) font-weight="bold" { (printable(title)) }
        text.figures x=(MARGIN + 14) y=(top + 39) { (figures) }
    }
}

/// Leaves a box near its bottom, and ends in an arrow near the top of another, or of the same in a loop.
fn arc(from: usize, to: usize, class: &str) -> Markup {
    let start = from * ROW + BOX_HEIGHT - 12;
    let end = to * ROW + 14;
    let bend = MARGIN - (30 + 22 * from.abs_diff(to)).min(MARGIN);
    let tail = MARGIN - 9;
    html! {
        path class=(class) d=(format!("M{MARGIN} {start}C{bend} {start} {bend} {end} {tail} {end}")) {}
        path.arrow d=(format!("M{MARGIN} {end}l-9 -4v8z")) {}
    }
}
