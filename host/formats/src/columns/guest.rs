//! The forms in which a mapper gets columns. `docs/contract.md` gives the layouts.

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteViewType, Int32Type};
use arrow_array::{Array, ArrayRef, GenericByteViewArray, RecordBatch};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Schema};
use mrhost_base::types::Field;
use mrhost_base::types::arrow::{children, retyped, with_children};
use mrhost_wire::Buffer;
use mrhost_wire::columns::ColumnsWriter;

use super::conform;

/// Writes a column batch. Text in `columns` is views, or a dictionary; all else has the width of its field.
pub fn write_for_guest(base: u64, columns: &RecordBatch, out: &mut Buffer) {
    let flags = columns.schema_ref().fields().iter().filter(|column| column.is_nullable()).count();
    let mut writer = ColumnsWriter::new(out, base, columns.num_rows(), columns.num_columns() + flags);
    let dictionaries: Vec<Vec<[u32; 2]>> =
        columns.columns().iter().map(|array| put_dictionary(array, &mut writer)).collect();
    writer.end_dictionaries();
    let mut spans = Vec::new();
    for ((array, column), dictionary) in
        columns.columns().iter().zip(columns.schema_ref().fields()).zip(dictionaries)
    {
        if column.is_nullable() {
            let present: Vec<u8> = match array.logical_nulls() {
                Some(nulls) => nulls.iter().map(u8::from).collect(),
                None => vec![1; array.len()],
            };
            writer.column(&present);
        }
        spans.clear();
        match array.data_type() {
            DataType::Dictionary(..) => {
                let codes = array.as_dictionary::<Int32Type>().keys().values();
                // The code of a null can be any number.
                spans.extend(
                    codes.iter().map(|&code| dictionary.get(code as usize).copied().unwrap_or_default()),
                );
            }
            DataType::Utf8View => put_views(array.as_string_view(), &mut writer, &mut spans),
            DataType::BinaryView => put_views(array.as_binary_view(), &mut writer, &mut spans),
            DataType::Boolean => {
                writer.column(&array.as_boolean().values().iter().map(u8::from).collect::<Vec<_>>());
                continue;
            }
            number => {
                let (data, width) = (array.to_data(), number.primitive_width().unwrap_or(0));
                writer.column(&data.buffers()[0][data.offset() * width..][..array.len() * width]);
                continue;
            }
        }
        writer.column(bytemuck::cast_slice(&spans));
    }
}

/// Where each value of a dictionary was put. Any other array has none.
fn put_dictionary(array: &ArrayRef, writer: &mut ColumnsWriter) -> Vec<[u32; 2]> {
    let Some(dictionary) = array.as_dictionary_opt::<Int32Type>() else { return Vec::new() };
    dictionary
        .values()
        .as_string::<i32>()
        .iter()
        .map(|text| writer.text(text.unwrap_or_default().as_bytes()))
        .collect()
}

fn put_views<T: ByteViewType + ?Sized>(
    array: &GenericByteViewArray<T>,
    writer: &mut ColumnsWriter,
    spans: &mut Vec<[u32; 2]>,
) {
    spans.extend(array.bytes_iter().map(|bytes| writer.ended_text(bytes)));
}

/// Writes `columns`, which hold the values of `fields`, in Arrow's streaming format. Timestamps have no zone there.
pub fn write_stream(columns: &RecordBatch, fields: &[Field], out: &mut Buffer) -> Result<(), ArrowError> {
    let column = |field: &Field| {
        let column = field.of.column(&field.name);
        retyped(&column, without_zones(column.data_type()))
    };
    let schema = Schema::new(fields.iter().map(column).collect::<Vec<_>>());
    let arrays = columns
        .columns()
        .iter()
        .zip(schema.fields())
        .map(|(array, column)| conform(array, column.data_type()));
    let arrays = arrays.collect::<Result<_, _>>()?;
    let mut stream = StreamWriter::try_new(out, &schema)?;
    stream.write(&RecordBatch::try_new(schema.into(), arrays)?)?;
    stream.finish()
}

pub fn without_zones(of: &DataType) -> DataType {
    match of {
        DataType::Timestamp(unit, _) => DataType::Timestamp(*unit, None),
        _ => with_children(
            of,
            children(of).iter().map(|part| retyped(part, without_zones(part.data_type()))).collect(),
        ),
    }
}
