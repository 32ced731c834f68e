//! Reads files of the kinds that only old or unusual writers make.

use std::sync::Arc;

use mrhost_wire::{Buffer, ValueDecoder};
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{self as stored, ByteArray, DataType, Int96};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};

use crate::input::{Batch, Input, InputFile, InputOptions, splits};
use mrhost_base::control::{Canceller, Control};
use mrhost_base::limits::Limits;
use mrhost_base::types::{Type, write_json};
use mrhost_storage::Source;

fn file(
    schema: &str,
    properties: WriterPropertiesBuilder,
    fill: impl FnOnce(&mut SerializedRowGroupWriter<Vec<u8>>),
) -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type(&format!("message m {{ {schema} }}")).unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), properties.build().into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    fill(&mut group);
    group.close().unwrap();
    writer.into_inner().unwrap()
}

fn column<T: DataType>(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    values: &[T::T],
    definitions: &[i16],
    repetitions: &[i16],
) {
    let mut column = group.next_column().unwrap().unwrap();
    let [definitions, repetitions] =
        [definitions, repetitions].map(|levels| Some(levels).filter(|levels| !levels.is_empty()));
    column.typed::<T>().write_batch(values, definitions, repetitions).unwrap();
    column.close().unwrap();
}

/// Each row as JSON, or why it is bad. `fields` are a struct's, as the contract spells them.
fn rows(bytes: &[u8], fields: &str) -> mrhost_base::error::Result<Vec<String>> {
    let of: Type =
        serde_json::from_str(&format!(r#"{{"struct":{{"name":"R","fields":[{fields}]}}}}"#)).unwrap();
    let control = Control::new(Limits::default(), Canceller::default(), None);
    let input = Arc::new(Input::new(of.clone(), InputOptions::default(), &control));
    let mut rows = Vec::new();
    for split in splits(InputFile::open(&input, Source::memory("f.parquet", bytes.to_vec().into()))?, None)? {
        let mut reader = split.reader()?;
        let mut batch = Batch::default();
        while reader.read(&mut batch)? {
            rows.append(&mut batch.unparsed);
            for entry in &batch.entries {
                let mut json = Buffer::new();
                write_json(&of, &mut ValueDecoder(&batch.data[entry.range()]), &mut json)?;
                rows.push((batch.offset(entry), String::from_utf8_lossy(&json).into()));
            }
            batch.clear();
        }
    }
    rows.sort();
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}

const REST: &str = r#"{"name":"rest","type":"rest"}"#;

#[test]
fn int96_holds_all_years() {
    let int96 = |julian_day: u32, seconds: u64| {
        let nanoseconds = seconds * 1_000_000_000;
        Int96::from(vec![nanoseconds as u32, (nanoseconds >> 32) as u32, julian_day])
    };
    let times = [int96(2_460_341, 47_100), int96(5_373_484, 86_399), int96(1_721_426, 0)];
    let bytes = file("required int96 at;", WriterProperties::builder(), |group| {
        column::<stored::Int96Type>(group, &times, &[], &[])
    });
    let expected = ["2024-01-31 13:05:00", "9999-12-31 23:59:59", "0001-01-01 00:00:00"]
        .map(|at| format!(r#"{{"at":"{at}"}}"#));
    assert_eq!(rows(&bytes, r#"{"name":"at","type":"timestamp"}"#).unwrap(), expected);
    assert_eq!(rows(&bytes, REST).unwrap(), expected);
}

#[test]
fn a_bare_repeated_field_is_a_list() {
    let schema = "repeated binary tags (UTF8); repeated group points { required int32 x; optional binary label (UTF8); }";
    let bytes = file(schema, WriterProperties::builder(), |group| {
        column::<stored::ByteArrayType>(group, &["a".into(), "b".into()], &[1, 1, 0], &[0, 1, 0]);
        column::<stored::Int32Type>(group, &[1, 2], &[0, 1, 1], &[0, 0, 1]);
        column::<stored::ByteArrayType>(group, &["c".into()], &[0, 2, 1], &[0, 0, 1]);
    });
    let all = [
        r#"{"tags":["a","b"],"points":[]}"#,
        r#"{"tags":[],"points":[{"x":1,"label":"c"},{"x":2,"label":null}]}"#,
    ];
    assert_eq!(rows(&bytes, REST).unwrap(), all);
    let labels = r#"{"name":"points","type":{"list":{"struct":{"name":"P","fields":[{"name":"label","type":{"option":"text"}}]}}}}"#;
    assert_eq!(
        rows(&bytes, labels).unwrap(),
        [r#"{"points":[]}"#, r#"{"points":[{"label":"c"},{"label":null}]}"#]
    );
}

#[test]
fn a_decimal_of_256_bits_is_read_where_it_fits() {
    let units = ["-150", &"9".repeat(60)].map(|units| arrow_buffer::i256::from_string(units).unwrap());
    let values = units.map(|units| ByteArray::from(units.to_be_bytes().to_vec()).into());
    let bytes =
        file("required fixed_len_byte_array(32) n (DECIMAL(60,2));", WriterProperties::builder(), |group| {
            column::<stored::FixedLenByteArrayType>(group, &values, &[], &[])
        });
    assert_eq!(
        rows(&bytes, REST).unwrap(),
        [r#"{"n":-1.50}"#.into(), format!(r#"{{"n":{}.99}}"#, "9".repeat(58))]
    );
    let narrow = rows(&bytes, r#"{"name":"n","type":{"decimal":1}}"#).unwrap();
    assert_eq!(narrow[0], r#"{"n":-1.5}"#);
    assert!(narrow[1].starts_with("column `n`: `999"), "{}", narrow[1]);
}

#[test]
fn a_value_that_does_not_fit_spoils_only_its_row() {
    let bytes = file("optional int64 n;", WriterProperties::builder(), |group| {
        column::<stored::Int64Type>(group, &[255, 256, -1, 0], &[1, 1, 1, 0, 1], &[])
    });
    let read = rows(&bytes, r#"{"name":"n","type":"u8"}"#).unwrap();
    assert_eq!([&read[0], &read[4]], [r#"{"n":255}"#, r#"{"n":0}"#]);
    assert!(
        read[1].contains("`256`") && read[2].contains("`-1`") && read[3].contains("missing or null"),
        "{read:?}"
    );
}

/// A file with one page of some megabytes in each column, and its rows.
fn huge_pages(compression: Compression) -> (Vec<u8>, Vec<String>) {
    let mut random = fastrand::Rng::with_seed(4);
    let lists: Vec<Vec<i64>> =
        (0..3000).map(|_| (0..random.usize(..200)).map(|_| random.i64(..1000).max(-9)).collect()).collect();
    let notes: Vec<Option<String>> = (0..3000)
        .map(|row| (row % 7 > 0).then(|| format!("{:x} ", random.u64(..)).repeat(random.usize(..120))))
        .collect();
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_dictionary_enabled(false)
        .set_encoding(Encoding::PLAIN)
        .set_data_page_size_limit(usize::MAX)
        .set_data_page_row_count_limit(usize::MAX);
    let bytes = file("repeated int64 list; optional binary note (UTF8);", properties, |group| {
        let levels = |list: &Vec<i64>| {
            (0..list.len().max(1))
                .map(|index| (i16::from(!list.is_empty()), index.min(1) as i16))
                .collect::<Vec<_>>()
        };
        let (definitions, repetitions): (Vec<_>, Vec<_>) = lists.iter().flat_map(levels).unzip();
        column::<stored::Int64Type>(group, &lists.concat(), &definitions, &repetitions);
        let texts: Vec<ByteArray> = notes.iter().flatten().map(|note| note.as_str().into()).collect();
        column::<stored::ByteArrayType>(
            group,
            &texts,
            &notes.iter().map(|note| note.is_some().into()).collect::<Vec<_>>(),
            &[],
        );
    });
    let json = |(list, note)| serde_json::json!({"list": list, "note": note}).to_string();
    (bytes, lists.into_iter().zip(notes).map(json).collect())
}

#[test]
fn a_huge_page_gives_the_same_rows_in_slices() {
    for compression in [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::ZSTD(Default::default()),
    ] {
        let (bytes, expected) = huge_pages(compression);
        assert!(rows(&bytes, REST).unwrap() == expected, "{compression}");
    }
}

#[test]
fn damage_to_a_huge_page_is_an_error() {
    let (mut bytes, _) = huge_pages(Compression::SNAPPY);
    let middle = bytes.len() / 2;
    bytes[middle..middle + 5000].fill(0xff);
    assert!(rows(&bytes, REST).is_err_and(|error| error.to_string().contains("f.parquet")));
}
