//! The report as one page with no script. The template escapes all that it is given.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Report, StageReport, grouped};
use crate::task::TaskTime;
use mrhost_base::error::printable;
use mrhost_base::size;

/// Of a longer list, the page shows only the first or the largest.
const MOST_ROWS: usize = 24;

pub fn page(report: &Report) -> String {
    let name = report.stages.first().map_or("The job".into(), |stage| printable(&stage.plugin));
    let title = format!("{name} {}", if report.succeeded { "succeeded" } else { "failed" });
    let inputs = report.inputs.iter().map(|input| {
        (
            input.name.clone(),
            input.bytes.unwrap_or(0) as f64,
            input.bytes.map_or("streamed".into(), size::show),
        )
    });
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) span.soft { (format!(" in {:.2} s", report.seconds)) } }
                @if let Some(error) = &report.error {
                    div.error { b { (format!("{:?} error", error.kind())) } pre { (error) } }
                }
                @for hint in report.hints.iter().chain(&report.warnings) { div.hint { (printable(hint)) } }
                (bars("Inputs", inputs.collect()))
                (super::graph::draw(report))
                (timeline(report))
                @for stage in &report.stages { (section(stage, report.stages.len())) }
                h2 { "Log" }
                @if report.log.is_empty() { p.soft { "The plugins logged nothing." } } @else { pre { (report.log.join("\n")) } }
            }
        }
    };
    page.into_string()
}

fn section(stage: &StageReport, count: usize) -> Markup {
    let time = &stage.task_seconds;
    let roles = [
        ("mapper", time.mapper),
        ("combiner", time.combiner),
        ("partitioner", time.partitioner),
        ("reducer", time.reducer),
        ("host", time.host),
    ];
    let roles = roles
        .into_iter()
        .filter(|(_, seconds)| *seconds > 0.0)
        .map(|(role, seconds)| (role.into(), seconds, format!("{seconds:.3} s")));
    let mut partitions: Vec<_> = (0..).zip(&stage.partitions).collect();
    if partitions.len() > MOST_ROWS {
        partitions.sort_by_key(|(_, partition)| std::cmp::Reverse(partition.bytes));
    }
    let partitions = partitions.into_iter().map(|(number, partition): (u32, _)| {
        (
            number.to_string(),
            partition.bytes as f64,
            format!("{} records, {}", grouped(partition.records), size::show(partition.bytes)),
        )
    });
    let keys = stage
        .heaviest_keys
        .iter()
        .map(|heavy| (heavy.key.clone(), heavy.share, format!("{:.1}%", 100.0 * heavy.share)));
    let steps = stage.steps.iter().map(|step| {
        (step.name.clone(), step.seconds, format!("{} rows, {:.3} s", grouped(step.rows), step.seconds))
    });
    html! {
        h2 { (printable(&stage.title(count))) span.soft { (format!(" {:.2} s", stage.seconds)) } }
        div.grid {
            div {
                (bars("Time in each role and in the host", roles.collect()))
                (bars("Steps", steps.collect()))
                (bars("Partition sizes", partitions.collect()))
                (bars("Heaviest keys, by a sample of the map output", keys.collect()))
            }
            div {
                h3 { "Counters" }
                table { @for (name, count) in stage.counter_lines() { tr { td { (printable(&name)) } td.number { (count) } } } }
                h3 { "Spills" }
                @if stage.spills == 0 { "None: the shuffle stayed in memory." }
                @else { (grouped(stage.spills)) " runs went to disk, " (size::show(stage.spilled_bytes)) " in all." }
            }
        }
    }
}

/// A table of label, bar and figure.
fn bars(title: &str, rows: Vec<(String, f64, String)>) -> Markup {
    let most = rows.iter().map(|(_, size, _)| *size).fold(f64::MIN_POSITIVE, f64::max);
    html! {
        @if !rows.is_empty() {
            h3 { (title) }
            table {
                @for (label, size, figure) in rows.iter().take(MOST_ROWS) {
                    tr { td { (printable(label)) } td.bar { div style=(format!("width:{:.1}%", 100.0 * size / most)) {} } td.number { (figure) } }
                }
            }
            @if rows.len() > MOST_ROWS { p.soft { "and " (grouped((rows.len() - MOST_ROWS) as u64)) " more" } }
        }
    }
}

/// Each task in the first lane that is free when it starts.
fn timeline(report: &Report) -> Markup {
    let mut lanes: Vec<Vec<&TaskTime>> = Vec::new();
    for task in report.stages.iter().flat_map(|stage| &stage.tasks) {
        match lanes.iter_mut().find(|lane| lane.last().is_some_and(|last| last.end <= task.start)) {
            Some(lane) => lane.push(task),
            None => lanes.push(vec![task]),
        }
    }
    let percent = |seconds: f64| 100.0 * seconds / report.seconds;
    html! {
        @if !lanes.is_empty() {
            h3 { "Timeline of tasks" }
            @for lane in lanes {
                div.lane {
                    @for TaskTime { phase, name, start, end, .. } in lane {
                        div class=(phase) title=(format!("{phase} {}: {:.3} s", printable(name), end - start))
                            style=(format!("left:{:.2}%;width:{:.2}%", percent(*start), percent(end - start))) {}
                    }
                }
            }
            div.axis { span { "0 s" } span { i.parse {} "parse" i.map {} "map" i.reduce {} "reduce" } span { (format!("{:.2} s", report.seconds)) } }
        }
    }
}
