//! Reads any bytes with any reader.

use std::io::Cursor;
use std::sync::Arc;

use super::{archive, control, type_of};
use mrhost_base::error::Result;
use mrhost_formats::input::{Batch, Delimiter, Input, InputFile, InputOptions, Split, Stream, splits};
use mrhost_storage::Source;

/// Damage to a container can show at one split size and not at another, so those come last.
const READERS: [&str; 23] = [
    "text",
    "csv",
    "jsonl",
    "tsv",
    "dialect:::",
    "lines:3",
    "start:^a|b$",
    "delimiter:aba",
    "delimiter:\n\n",
    "fixed:3",
    "warc",
    "encoding:utf-16",
    "text.gz",
    "text.zst",
    "text.bz2",
    "text.xz",
    "text.lz4",
    "text.snappy",
    "text.deflate",
    "sequence",
    "records",
    "parquet",
    "avro",
];
const FIRST_CONTAINER: usize = 19;

fn options(reader: &str) -> InputOptions {
    let mut options = InputOptions::default();
    match reader.split_once(':') {
        Some(("start", pattern)) => options.record_start = pattern.parse().ok(),
        Some(("delimiter", text)) => options.record_delimiter = Delimiter::new(text.as_bytes()).ok(),
        Some(("dialect", delimiter)) => {
            options.format = "csv".parse().expect("the formats are valid");
            options.delimiter = Some(delimiter.into());
            options.escape = Some(b'\\');
            options.comment = Some("#".into());
        }
        Some(("encoding", label)) => options.encoding = encoding_rs::Encoding::for_label(label.as_bytes()),
        _ => options.format = reader.parse().expect("the formats are valid"),
    }
    options
}

/// A record's offset, and its bytes unless it is a bad one.
type Record = (u64, Option<Vec<u8>>);

fn records(splits: impl IntoIterator<Item = Result<Split>>) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    let mut batch = Batch::default();
    for split in splits {
        let split = split?;
        let mut reader = split.reader()?;
        while reader.read(&mut batch)? {
            let good = batch.entries.iter();
            records.extend(good.map(|entry| (batch.offset(entry), Some(batch.data[entry.range()].to_vec()))));
            for &(offset, _) in &batch.unparsed {
                batch.original(offset, &split.file.input.of);
                split.file.place(offset);
                records.push((offset, None));
            }
            batch.clear();
        }
    }
    records.sort();
    Ok(records)
}

/// Reads a file whose reader, type and split size the first three bytes choose. Its records must be the same
/// however it is split, and as a stream.
pub fn file(bytes: &[u8]) {
    let [reader, of, size, content @ ..] = bytes else { return };
    // The last few values of the first byte choose an archive.
    if let Some(name) = archive::NAMES.get(usize::from(u8::MAX - reader)) {
        return archive::archive(name, content);
    }
    let reader = usize::from(*reader) % READERS.len();
    let control = control();
    let input = Arc::new(Input::new(type_of(*of), options(READERS[reader]), &control));
    let as_file = |size| {
        let file = InputFile::open(&input, Source::memory("f", content.to_vec().into()))?;
        records(splits(file, size)?.into_iter().map(Ok))
    };
    let size = Some(u64::from(*size) + 1);
    let whole = as_file(None).ok();
    let cut = as_file(size).ok();
    if reader < FIRST_CONTAINER {
        assert_eq!(whole, cut);
        let stream =
            Stream::new("f", Box::new(Cursor::new(content.to_vec())), &input, size, &std::env::temp_dir());
        assert_eq!(whole, stream.and_then(records).ok());
    }
}

#[cfg(test)]
mod tests {
    /// What the readers of text give a meaning to.
    const PIECES: [&[u8]; 21] = [
        b"a",
        b"b",
        b"ab",
        b"\n",
        b"\n",
        b"\r",
        b"\r\n",
        b"\"",
        b",",
        b"1",
        b":",
        b"#",
        b"\\",
        b"[",
        b"]",
        b"{\"a\":",
        b"}",
        b"\0",
        b"\xff",
        b"\xef\xbb\xbf",
        b"WARC/1.0\r\nContent-Length: 2\r\n\r\nab\r\n\r\n",
    ];

    #[test]
    fn any_bytes_give_the_same_records_however_they_are_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..4000 {
            let reader = (round % super::READERS.len()) as u8;
            let mut bytes = vec![reader, u8::from(reader < 5 && random.bool()), random.u8(..12)];
            let palette: Vec<&[u8]> = (0..4).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            (0..random.usize(..30)).for_each(|_| bytes.extend(palette[random.usize(..4)]));
            let outcome = std::panic::catch_unwind(|| super::file(&bytes));
            assert!(outcome.is_ok(), "{}", bytes.escape_ascii());
        }
    }
}
