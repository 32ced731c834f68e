//! Counts requests by browser, as `python/logic.py` tells them apart.

use mrhost_sdk::prelude::*;

const BROWSERS: [(&str, &str); 5] =
    [("Edg", "Edge"), ("OPR", "Opera"), ("Firefox", "Firefox"), ("Chrome", "Chrome"), ("Version", "Safari")];
const SYSTEMS: [&str; 5] = ["Android", "iPhone", "Windows", "Macintosh", "Linux"];

#[derive(Record)]
struct Request<'a> {
    agent: &'a str,
}

fn browser(request: Request) -> String {
    let mut versions = [None; BROWSERS.len()];
    for (name, version) in request.agent.split(' ').filter_map(|word| word.split_once('/')) {
        if name.ends_with("bot") {
            return "robot".into();
        }
        if let Some(place) = BROWSERS.iter().position(|(token, _)| *token == name) {
            versions[place] = version.split('.').next();
        }
    }
    let system = SYSTEMS.iter().find(|system| request.agent.contains(*system)).unwrap_or(&"other");
    match BROWSERS.iter().zip(versions).find_map(|((_, name), major)| Some((name, major?))) {
        Some((name, major)) => format!("{name} {major} on {system}"),
        None => "unknown".into(),
    }
}

fn query(job: &Pipeline) {
    job.table()
        .filter("status = 200")
        .with_columns([("browser", browser)])
        .group_by(["browser"])
        .aggregate([("requests", "count(*)")])
        .output();
}

export!(pipeline: query);
