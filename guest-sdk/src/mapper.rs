//! The mapper, and the loop that feeds it.

use std::marker::PhantomData;

use mrhost_wire::batch;

use crate::describe::{self, array, optional, quoted};
use crate::output::Output;
use crate::record::read_input;
use crate::{Context, Parameter, Record, Result, Setup, host, window};

/// Turns each input record into any number of pairs. Each split of the input gets a new one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is used as a mapper but is not one",
    note = "write `impl Mapper for {Self}`"
)]
pub trait Mapper: Setup {
    /// What the host parses the input into: `&str` or `&[u8]` for lines, a struct or tuple for rows.
    type Input<'a>: Record<'a>;
    /// What pairs are sorted and grouped by.
    type Key<'a>: Record<'a>;
    /// What travels with a key; `()` for nothing.
    type Value<'a>: Record<'a>;

    /// How many reducers the job has unless `-r` says otherwise; 0 makes it map-only.
    const REDUCERS: Option<u32> = None;
    /// How the input is read unless `--format` says otherwise, in the words of that flag: `"whole"`.
    const INPUT_FORMAT: Option<&str> = None;
    /// How the output is written, where no reducer follows, unless `--output-format` says otherwise.
    const OUTPUT_FORMAT: Option<&str> = None;
    /// Makes this a generator, which reads no file. Its `Input` is `u64`, and it is given the numbers from 0
    /// up to the value of the integer parameter named here.
    const GENERATES: Option<&str> = None;

    /// Maps one record. An error or a panic makes it a bad record.
    fn map(&mut self, input: Self::Input<'_>, out: &mut MapOutput<Self>) -> Result<()>;

    /// Runs after the last record of the split, even of an empty one.
    fn finish(&mut self, out: &mut MapOutput<Self>) -> Result<()> {
        let _ = out;
        Ok(())
    }
}

/// Takes the pairs of a [`Mapper`].
pub struct MapOutput<M> {
    output: Output,
    offset: u64,
    mapper: PhantomData<M>,
}

impl<M: Mapper> MapOutput<M> {
    /// Emits a pair.
    #[inline(always)]
    pub fn emit(&mut self, key: M::Key<'_>, value: M::Value<'_>) {
        self.output.emit(&key, &value);
    }

    /// In a map-only job, writes a pair to the file `NAME-m-00000` beside the parts.
    pub fn emit_to(&mut self, name: &str, key: M::Key<'_>, value: M::Value<'_>) {
        self.output.emit_to(name, &key, &value);
    }

    /// Where the current record starts in its file: in bytes for text, in rows for Parquet and the like.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}

pub(crate) fn run<M: Mapper>() -> Result<()> {
    let mut mapper = M::setup()?;
    let mut out = MapOutput { output: Output::default(), offset: 0, mapper: PhantomData };
    loop {
        let batch = host::read();
        if batch.is_empty() {
            break;
        }
        let (base, data, entries) = batch::take_records(&batch)?;
        window::with(&batch, || -> Result<()> {
            for (index, entry) in entries.enumerate() {
                out.offset = base + u64::from(entry.offset);
                // The host maps the split again without a rejected record, so nothing need be taken back.
                if let Err(error) = mapper.map(read_input(&data[entry.range()])?, &mut out) {
                    host::reject(index as u32, &format!("{error:#}"));
                }
            }
            Ok(())
        })?;
    }
    mapper.finish(&mut out)?;
    out.output.flush();
    Ok(())
}

/// A mapper and the name of its input, with its types erased.
pub struct NamedMapper {
    name: &'static str,
    parameters: &'static [Parameter],
    reducers: Option<u32>,
    describe: fn(&str) -> String,
    run: fn() -> Result<()>,
}

impl NamedMapper {
    /// `M`, for the input `name`.
    pub const fn of<M: Mapper>(name: &'static str) -> Self {
        Self {
            name,
            parameters: M::PARAMETERS,
            reducers: M::REDUCERS,
            describe: describe::<M>,
            run: run::<M>,
        }
    }
}

fn describe<M: Mapper>(name: &str) -> String {
    format!(
        r#"{{"name":{},"type":{},"key":{},"value":{},"input_format":{},"output_format":{},"generates":{},"stateless":{}}}"#,
        quoted(name),
        M::Input::describe(),
        M::Key::describe(),
        M::Value::describe(),
        optional(M::INPUT_FORMAT.map(quoted)),
        optional(M::OUTPUT_FORMAT.map(quoted)),
        optional(M::GENERATES.map(quoted)),
        size_of::<M>() == 0,
    )
}

/// The description of a component's mappers.
pub fn describe_mappers(mappers: &[NamedMapper]) -> String {
    let parameters: Vec<_> = mappers.iter().flat_map(|mapper| mapper.parameters).copied().collect();
    let inputs = array(mappers.iter().map(|mapper| (mapper.describe)(mapper.name)));
    describe::role(
        &parameters,
        mappers.iter().find_map(|mapper| mapper.reducers),
        format_args!(r#""inputs":{inputs}"#),
    )
}

/// Runs the mapper whose input the task reads.
pub fn run_mappers(mappers: &[NamedMapper]) -> Result<()> {
    let input = host::property("input").unwrap_or_default();
    (mappers.iter().find(|mapper| mapper.name == input).context("no mapper takes this input")?.run)()
}
