//! Counts visitors by how far they came, as `python/logic.py` follows them.

use mrhost_sdk::prelude::*;

const STATES: [&str; 4] = ["idle", "looking", "cart", "checkout"];

#[derive(Record)]
struct Event {
    time: i64,
    action: String,
}

#[derive(Record)]
struct Outcome<'a> {
    outcome: &'a str,
}

fn follow(_visitor: i64, events: Members<Event>, out: &mut Rows<Outcome>) {
    let (mut state, mut bought, mut abandoned, mut last) = (0, 0, 0, 0);
    for Event { time, action } in events {
        if time - last > 1800 {
            abandoned += u32::from(state >= 2);
            state = 0;
        }
        last = time;
        state = match (state, action.as_str()) {
            (0, "view") | (2, "remove") => 1,
            (1, "add") | (3, "remove") => 2,
            (2, "checkout") => 3,
            (3, "pay") => {
                bought += 1;
                0
            }
            _ => state,
        };
    }
    out.emit(Outcome { outcome: &format!("{} {bought} {abandoned}", STATES[state]) });
}

fn query(job: &Pipeline) {
    job.table()
        .filter("action <> 'ping'")
        .group_by(["visitor"])
        .map_groups(["time"], follow)
        .group_by(["outcome"])
        .aggregate([("visitors", "count(*)")])
        .output();
}

export!(pipeline: query);
