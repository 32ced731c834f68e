//! The mapper, and the loop that feeds it.

use std::any::{Any, TypeId};
use std::cell::Cell;

use crate::data::role_type;
use crate::describe::{self, Type, array, optional, quoted};
use crate::fold::Folder;
use crate::output::{Output, Sink, Tags};
use crate::{Context, Parameter, Record, Result, Setup, host, input, window};

/// Turns each input record into any number of pairs. Each split of the input gets a new one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is used as a mapper but is not one",
    note = "put `#[mapper]` on a function, or write `impl Mapper for {Self}`"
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
    /// A promise that it carries nothing from record to record, and that set-up and finish emit and count nothing
    /// and do not depend on the file. The host may then set it up once for many small files.
    const REUSABLE: bool = false;
    /// Whether each file must reach one mapper whole and in order, and never be split.
    const WHOLE_FILES: bool = false;
    /// How many lines each task gets, for a list of expensive work.
    const LINES_PER_TASK: Option<u64> = None;
    /// The default for `--record-start`: a record begins at each line that matches this regular expression.
    const RECORD_START: Option<&str> = None;
    /// The default for `--record-delimiter`: the text that ends a record.
    const RECORD_DELIMITER: Option<&str> = None;

    /// Maps one record. An error or a panic makes it a bad record.
    fn map(&mut self, input: Self::Input<'_>, out: &mut MapOutput<Self>) -> Result<()>;

    /// Runs after the last record of the split, even of an empty one.
    fn finish(&mut self, out: &mut MapOutput<Self>) -> Result<()> {
        let _ = out;
        Ok(())
    }
}

/// The [`Output`] of a [`Mapper`].
pub type MapOutput<'o, M> = Output<'o, KeyOf<M>, ValueOf<M>>;

role_type!(KeyOf, Mapper, Key);
role_type!(ValueOf, Mapper, Value);

impl<M: Mapper> MapOutput<'_, M> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn plain<'k, 'v>(&mut self) -> Output<'_, M::Key<'k>, M::Value<'v>> {
        Output::of_mapper(self.sink)
    }
}

thread_local! {
    /// A reusable mapper, between two splits.
    pub(crate) static KEPT: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
}

/// Maps one split. `folder` is the combiner of the same plugin.
fn run<M: Mapper>(folder: Option<Folder>, tags: Tags) -> Result<()> {
    let mut mapper = match KEPT.take().and_then(|kept| kept.downcast().ok()) {
        Some(kept) => *kept,
        None => M::setup()?,
    };
    let mut sink = Sink::tagged(tags);
    if let Some(folder) = folder {
        sink.hot_keys = folder.start(TypeId::of::<M::Value<'static>>())?;
    }
    let has_references = host::property("references").is_some();
    loop {
        let batch = host::read();
        if batch.is_empty() {
            break;
        }
        let mut input = input::open(&batch)?;
        sink.begin_batch(&batch[..input.dictionaries_end]);
        window::with(&batch, || -> Result<()> {
            for row in 0..input.rows {
                let (offset, record) = input.next(row).context("a record does not fit its type")?;
                sink.offset = offset;
                // The host maps the split again without a rejected record, so nothing need be taken back.
                if let Err(error) = mapper.map(record, &mut Output::of_mapper(&mut sink)) {
                    host::reject(row as u32, &format!("{error:#}"));
                }
            }
            Ok(())
        })?;
        sink.begin_batch(&[]);
        if has_references {
            sink.send();
        }
    }
    mapper.finish(&mut Output::of_mapper(&mut sink))?;
    if M::REUSABLE {
        KEPT.set(Some(Box::new(mapper)));
    }
    sink.finish()
}

/// A mapper and the name of its input, with its types erased.
#[derive(Clone, Copy)]
pub struct NamedMapper {
    name: &'static str,
    pub(crate) parameters: &'static [Parameter],
    reducers: Option<u32>,
    /// The members of its entry in `inputs`, other than the name and the value.
    members: fn() -> String,
    value: fn() -> Type,
    pub(crate) run: fn(Option<Folder>, Tags) -> Result<()>,
}

impl NamedMapper {
    /// `M`, for the input `name`.
    pub const fn of<M: Mapper>(name: &'static str) -> Self {
        Self {
            name,
            parameters: M::PARAMETERS,
            reducers: M::REDUCERS,
            members: members::<M>,
            value: M::Value::describe,
            run: run::<M>,
        }
    }

    /// Its entry in `inputs`.
    fn entry(&self, value: &Type) -> String {
        format!(r#"{{"name":{},"value":{value},{}}}"#, quoted(self.name), (self.members)())
    }

    /// Its description as one read of a stage, where a join may have changed the type of its `value`.
    pub(crate) fn describe_alone(&self, value: &Type) -> String {
        describe::role(self.parameters, self.reducers, format_args!(r#""inputs":[{}]"#, self.entry(value)))
    }
}

fn members<M: Mapper>() -> String {
    let text = |text: Option<&str>| optional(text.map(quoted));
    let members = [
        ("type", M::Input::describe().to_string()),
        ("key", M::Key::describe().to_string()),
        ("input_format", text(M::INPUT_FORMAT)),
        ("output_format", text(M::OUTPUT_FORMAT)),
        ("generates", text(M::GENERATES)),
        ("stateless", (M::REUSABLE || size_of::<M>() == 0).to_string()),
        ("reusable", M::REUSABLE.to_string()),
        ("batches", text((!M::Input::BARE).then_some("columns"))),
        ("whole_files", M::WHOLE_FILES.to_string()),
        ("lines_per_task", optional(M::LINES_PER_TASK)),
        ("record_start", text(M::RECORD_START)),
        ("record_delimiter", text(M::RECORD_DELIMITER)),
    ];
    members.map(|(name, json)| format!(r#""{name}":{json}"#)).join(",")
}

/// The description of a component's mappers.
pub fn describe_mappers(mappers: &[NamedMapper]) -> String {
    let inputs = mappers.iter().map(|mapper| mapper.entry(&(mapper.value)()));
    let parameters: Vec<_> = mappers.iter().flat_map(|mapper| mapper.parameters).copied().collect();
    let reducers = mappers.iter().find_map(|mapper| mapper.reducers);
    describe::role(&parameters, reducers, format_args!(r#""inputs":{}"#, array(inputs)))
}

/// Runs the mapper whose input the task reads.
pub fn run_mappers(mappers: &[NamedMapper], folder: Option<Folder>) -> Result<()> {
    let input = host::property("input").unwrap_or_default();
    let mapper = mappers.iter().find(|mapper| mapper.name == input).context("no mapper takes this input")?;
    (mapper.run)(folder, Tags::default())
}
