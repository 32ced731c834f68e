//! A pipeline with no SDK, whose graph a test writes into a copy of the file. Its mappers pass lines on.
#![allow(unsafe_code)]

use exports::mrhost::plugin::{mapper, pipeline};
use mrhost::plugin::host;
use mrhost_wire::Buffer;
use mrhost_wire::batch::{put_pair, take_records};

wit_bindgen::generate!({
    path: "../../wit/plugin.wit",
    inline: "package mrhost:graph;
        world graph {
            import mrhost:plugin/host@0.1.1;
            export mrhost:plugin/mapper@0.1.1;
            export mrhost:plugin/pipeline@0.1.1;
        }",
    generate_all,
});

static GRAPH: [u8; 32768] = {
    let mut room = [b' '; 32768];
    room.split_at_mut(7).0.copy_from_slice(b"<PATCH>");
    room
};

/// The graph of a file that is not patched.
const PLAIN: &str = r#"{"format":1,"stages":[{"name":"a","mapper":true,"reads":[{"input":""}]}],"outputs":[{"dataset":{"stage":"a"}}]}"#;

struct Graph;

impl pipeline::Guest for Graph {
    fn describe() -> String {
        let patch = String::from_utf8_lossy(std::hint::black_box(&GRAPH));
        if patch.starts_with('<') { PLAIN.into() } else { patch.into() }
    }
}

impl mapper::Guest for Graph {
    /// The stage called `dates` takes dates, the second read of `both` takes bytes, and every other takes text.
    fn describe() -> String {
        let takes = match (host::property("stage").as_deref(), host::property("read").as_deref()) {
            (Some("dates"), _) => "date",
            (Some("both"), Some("1")) => "bytes",
            _ => "text",
        };
        format!(r#"{{"format":1,"inputs":[{{"type":"{takes}","key":"unit","value":"text"}}]}}"#)
    }

    /// The stage called `sift` sets aside the lines that start with the number of its round.
    fn run() {
        let aside = host::property("round").filter(|_| host::property("stage").as_deref() == Some("sift"));
        while let Ok((_, data, entries)) = take_records(&host::read()) {
            for line in entries.map(|entry| &data[entry.range()]) {
                let mut pair = Buffer::new();
                put_pair(&mut pair, &[], line);
                let is_aside = aside.as_ref().is_some_and(|round| line.starts_with(round.as_bytes()));
                host::count("lines", 1);
                host::emit(if is_aside { "aside" } else { "" }, &pair);
            }
        }
    }
}

export!(Graph);
