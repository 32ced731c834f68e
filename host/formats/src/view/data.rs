//! Opens files and streams in their own formats, and reads their records.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use crate::input::{self, Batch, Census, Input, InputFile, InputOptions, Split, Stream, Survey};
use crate::{Codec, Format, FormatName};
use mrhost_base::control::Control;
use mrhost_base::error::{Error, ErrorKind, OrError, Result, error, fail};
use mrhost_base::types::{Pair, Type};
use mrhost_storage::{self as storage, Found, Source};

/// A stream is read in pieces that stay in memory.
const PIECE: u64 = 64 << 10;
/// The memory for the lists of archives' members.
const MEMBER_LISTS: u64 = 1 << 30;

pub struct Viewer {
    pub control: Control,
    pub options: InputOptions,
    /// The most records to read, of all inputs together.
    pub limit: Option<u64>,
    pub census: Arc<Census>,
}

/// A file or stream whose format is settled.
pub struct Data {
    pub source: Source,
    pub format: Format,
    pub codec: Codec,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// The types that hold all of it.
    pub pair: Pair,
    /// Whether it came as a stream, which is decompressed and decoded by now.
    is_decoded: bool,
    /// What is still to come, where `source` is only a name.
    stream: Option<Box<dyn Read + Send>>,
}

impl Data {
    /// Whether its values have no declared types.
    pub fn is_untyped(&self) -> bool {
        matches!(self.format, Format::Csv | Format::Tsv | Format::Excel | Format::Jsonl)
    }

    /// Whether its rows bring their columns in a rest.
    pub fn is_table(&self) -> bool {
        !self.has_pairs() && self.pair.value.holds_rest()
    }

    /// Whether its records have both a key and a value.
    pub fn has_pairs(&self) -> bool {
        matches!(self.format, Format::Records | Format::Sequence)
    }

    /// Keeps a copy of a stream, so that it can be read at any offset.
    fn keep(&mut self) -> Result<()> {
        let Some(mut stream) = self.stream.take() else { return Ok(()) };
        let name = &self.source.name;
        let copy =
            tempfile::tempfile().and_then(|mut file| Ok((std::io::copy(&mut stream, &mut file)?, file)));
        let (size, file) = copy.or_error(ErrorKind::System, || format!("cannot copy {name}"))?;
        self.source = Source::spool(name, file, size);
        Ok(())
    }
}

impl Viewer {
    pub fn find(&self, arguments: &[PathBuf]) -> Result<Vec<Found>> {
        let temp_dir = std::env::temp_dir();
        let unpacker = crate::unpacker(&self.options, &self.control, &temp_dir, MEMBER_LISTS);
        let found: Vec<_> =
            arguments.iter().map(|argument| unpacker.find(argument)).collect::<Result<_>>()?;
        Ok(found.into_iter().flatten().collect())
    }

    pub fn input(&self, of: Type) -> Input {
        Input { census: self.census.clone(), ..Input::new(of, self.options.clone(), &self.control) }
    }

    pub fn open(&self, found: Found) -> Result<Data> {
        let name = found.name();
        let (source, raw): (_, Box<dyn Read + Send>) = match found {
            Found::File(source) => (source.clone(), source.read(0..source.size)?),
            Found::Stream(path) => (Source::generated(&name, 0), Box::new(storage::open_stream(&path)?)),
        };
        let input = self.input(Type::Bytes);
        let Survey { format, codec, encoding, content } = input::survey(&input, &source, raw)?;
        let is_decoded = source.is_generated();
        let pair = Pair { key: Type::Unit, value: Type::Unit };
        let mut data =
            Data { source, format, codec, encoding, pair, is_decoded, stream: is_decoded.then_some(content) };
        if format.is_container() {
            data.keep()?;
        }
        data.pair = input::natural_pair(format, &input, &data.source)?;
        Ok(data)
    }

    /// Calls `each` with up to `left` records of the type `of`, and counts that down.
    pub fn read(
        &self,
        data: &mut Data,
        of: &Type,
        left: &mut u64,
        each: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.read_or_skip(data, of, left, false, each)
    }

    pub(super) fn read_or_skip(
        &self,
        data: &mut Data,
        of: &Type,
        left: &mut u64,
        skips_bad_records: bool,
        mut each: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if *left == 0 {
            return Ok(());
        }
        let mut batch = Batch::default();
        batch.most = self.control.limits.expanded_size();
        let mut splits = self.splits(data, of)?;
        while *left > 0
            && let Some(split) = splits.next().transpose()?
        {
            let mut reader = split.reader()?;
            while *left > 0 && reader.read(&mut batch)? {
                let bad = batch.unparsed.first().filter(|_| !skips_bad_records);
                let is_before_bad = |offset| bad.is_none_or(|(bad, _)| offset < *bad);
                for entry in batch.entries.iter().take_while(|entry| is_before_bad(batch.offset(entry))) {
                    if *left > 0 {
                        each(&batch.data[entry.range()])
                            .map_err(|error| blame(error, &split.file, batch.offset(entry)))?;
                        *left -= 1;
                    }
                }
                if let Some((offset, why)) = bad.filter(|_| *left > 0) {
                    fail!(Input, "{}: {why}", split.file.place(*offset));
                }
                if batch.overflows() {
                    let error = mrhost_base::limits::oversized(self.control.limits.record_size());
                    return Err(error.within(split.file.place(batch.base)));
                }
                batch.clear();
            }
        }
        data.source.verify()
    }

    pub fn input_for(&self, data: &Data, of: &Type) -> Arc<Input> {
        let mut input = self.input(of.clone());
        if data.is_decoded {
            input.options.format = FormatName { format: Some(data.format), codec: Some(Codec::None) };
            input.options.encoding = None;
        } else if data.is_untyped() && FormatName::of_input(&data.source.name).format.is_none() {
            input.options.format.format = Some(data.format);
        }
        Arc::new(input)
    }

    fn splits(&self, data: &mut Data, of: &Type) -> Result<Box<dyn Iterator<Item = Result<Split>>>> {
        let input = self.input_for(data, of);
        Ok(match data.stream.take() {
            Some(stream) => {
                Box::new(Stream::new(&data.source.name, stream, &input, Some(PIECE), &std::env::temp_dir())?)
            }
            None => {
                let file = InputFile::open(&input, data.source.clone())?;
                Box::new(input::splits(file, Some(u64::MAX))?.into_iter().map(Ok))
            }
        })
    }
}

/// With no plugin at work, a record that cannot be printed is the input's fault.
fn blame(error: Error, file: &InputFile, offset: u64) -> Error {
    if !error.is_malformed() {
        return error;
    }
    let message = error.to_string();
    error!(
        Input,
        "{}: {}",
        file.place(offset),
        message.split_once(": ").map_or(&*message, |(_, cause)| cause)
    )
}
