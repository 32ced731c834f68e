//! Ways into the host's own decoders, for `tests/fuzz`. None may panic, hang or take unbounded memory.

mod archive;
mod file;

pub use file::file;
use mrhost_wire::Buffer;

use mrhost_base::control::{Canceller, Control};
use mrhost_base::error::Result;
use mrhost_base::limits::Limits;
use mrhost_base::types::{Pair, Type};
use mrhost_formats::output::{Layout, Renderer, Workspace, Writer};
use mrhost_guests::guest::RoleKind;
use mrhost_guests::guest::description::parse as parse_description;

const TYPES: [&str; 4] = [
    r#""text""#,
    r#"{"tuple":["text","i64"]}"#,
    r#"{"struct":{"name":"R","fields":[{"name":"a","type":{"decimal":2},"descending":true},{"name":"b","type":{"option":"timestamp"}},
        {"name":"c","type":{"option":"date"}},{"name":"d","type":{"option":"f32"},"secondary":true}]}}"#,
    r#"{"tuple":[{"list":{"option":"u8"}},{"map":["text","bool"]},
        {"enum":{"name":"E","variants":[{"name":"a","type":"unit"},{"name":"b","type":"bytes"}]}}]}"#,
];
const FORMATS: [&str; 7] = ["text", "csv", "jsonl", "sequence", "records", "parquet", "avro"];

fn control() -> Control {
    Control::new(Limits { max_record_size: Some(1 << 20), ..Limits::default() }, Canceller::default(), None)
}

fn type_of(choice: u8) -> Type {
    serde_json::from_str(TYPES[usize::from(choice) % TYPES.len()]).expect("the types are valid")
}

/// Takes a batch of pairs from a guest, of types that the first two bytes choose, and writes it in each format.
pub fn pairs(bytes: &[u8]) {
    let [key, value, batch @ ..] = bytes else { return };
    write(&Pair { key: type_of(*key), value: type_of(*value) }, batch);
}

/// Takes a reducer's description, a zero byte, and a batch of what it says that it emits.
pub fn description(bytes: &[u8]) {
    let (json, batch) = bytes.split_at(memchr::memchr(0, bytes).unwrap_or(bytes.len()));
    if let Ok(description) =
        parse_description(&String::from_utf8_lossy(json), RoleKind::Reducer, &Limits::default())
    {
        write(&description.emits(), batch.get(1..).unwrap_or_default());
    }
}

fn write(pair: &Pair, batch: &[u8]) {
    let control = control();
    _ = mrhost_wire::batch::each_pair(batch, |key, _| {
        pair.hash(key, &mut Buffer::new()).map(|_| drop(mrhost_base::types::show(&pair.key, key, true)))
    });
    let workspace = Workspace { control: control.clone(), pool: None, temp_dir: std::env::temp_dir() };
    for format in FORMATS {
        let attempt = || -> Result<()> {
            let (layout, mut out) =
                (Layout::new(format.parse().expect("the formats are valid"), pair)?, std::io::sink());
            let (mut writer, mut renderer) =
                (Writer::new(&layout, "f", &mut out, &workspace)?, Renderer::new(&layout, &control));
            let sink = &mut |rendered: &[u8]| writer.write(rendered);
            renderer.batch(batch, sink).and_then(|()| renderer.flush(sink))?;
            writer.finish()
        };
        _ = attempt();
    }
}
