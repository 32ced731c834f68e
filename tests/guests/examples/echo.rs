//! Emits each row of two texts as it is, or with `-D places=true` with its file and offset as the second.

use mrhost_sdk::prelude::*;

struct Echo {
    file: Option<String>,
}

impl Setup for Echo {
    const PARAMETERS: &[Parameter] =
        &[Parameter::bool("places", "emit where each record is").default("false")];

    fn setup() -> Result<Self> {
        let places: bool = task::parameter("places")?;
        Ok(Self { file: task::input_file().filter(|_| places) })
    }
}

#[derive(Record)]
struct Row<'a> {
    name: &'a str,
    note: &'a str,
}

impl Mapper for Echo {
    type Input<'a> = Row<'a>;
    type Key<'a> = ();
    type Value<'a> = Row<'a>;
    const REDUCERS: Option<u32> = Some(0);

    fn map(&mut self, row: Row, out: &mut MapOutput<Self>) -> Result<()> {
        let place = self.file.as_ref().map(|file| format!("{file}:{}", out.offset()));
        out.emit((), Row { name: row.name, note: place.as_deref().unwrap_or(row.note) });
        Ok(())
    }
}

export!(mapper: Echo);
