//! Gives a flat struct its columns as they are, where no row needs a conversion or a default of its own.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BinaryViewArray, RecordBatch};
use arrow_schema::{DataType, Field as Column, Schema};
use mrhost_base::memory::LARGE_RECORD;
use mrhost_base::types::{Field, Type};
use mrhost_wire::ValueDecoder;
use mrhost_wire::columns::MOST_DICTIONARY;

use super::{Decoded, Table, held_type};
use crate::columns::{Builder, conform, conform_exactly};
use crate::input::batch::reference;

/// The digits of a decimal that always fit 64 bits.
const SHORT_DIGITS: u8 = 18;

impl Table {
    /// One column for each field, or none if the rows must go one by one. A rest is a column of references.
    pub fn plain_columns(&self, decoded: &Decoded, most_bytes: usize) -> Option<RecordBatch> {
        let mut dictionary_room = MOST_DICTIONARY;
        let mut text_room = most_bytes.min(LARGE_RECORD);
        let mut columns = Vec::new();
        let mut arrays = Vec::new();
        for (field, column) in self.fields.iter().zip(&self.matched) {
            let array = match column.and_then(|column| decoded.arrays[column].as_ref()) {
                _ if field.of == Type::Rest => {
                    let rows = decoded.base..decoded.base + decoded.rows as u64;
                    Arc::new(BinaryViewArray::from_iter_values(rows.map(reference)))
                }
                Some(array) => plain(array, field, &mut dictionary_room)?,
                None => constant(field, decoded.rows)?,
            };
            text_room = text_room.checked_sub(text_size(&array))?;
            columns.push(Column::new(
                &field.name,
                array.data_type().clone(),
                matches!(field.of, Type::Option(_)),
            ));
            arrays.push(array);
        }
        RecordBatch::try_new(Arc::new(Schema::new(columns)), arrays).ok()
    }
}

/// The type in which a guest gets a scalar, or an option of one.
fn plain_type(of: &Type) -> Option<DataType> {
    let inside = if let Type::Option(inside) = of { inside } else { of };
    match *inside {
        Type::Decimal(scale @ ..=SHORT_DIGITS) => Some(DataType::Decimal64(SHORT_DIGITS, scale as i8)),
        Type::Decimal(_) | Type::Unit => None,
        _ if inside.is_row() || inside.parts().next().is_some() => None,
        _ => Some(held_type(inside.column("").data_type())),
    }
}

fn plain(array: &ArrayRef, field: &Field, dictionary_room: &mut usize) -> Option<ArrayRef> {
    let wanted = plain_type(&field.of)?;
    let takes_null = matches!(field.of, Type::Option(_)) && field.when_missing() == Some(&[0]);
    if array.logical_null_count() > 0 && !takes_null {
        return None;
    }
    match (array.data_type(), &wanted) {
        (DataType::Decimal64(_, scale), DataType::Decimal64(_, wanted)) if scale == wanted => {
            Some(array.clone())
        }
        (_, DataType::Utf8View)
            if let Some(dictionary) = array.as_dictionary_opt::<Int32Type>()
                && let Some(values) = dictionary.values().as_string_opt::<i32>()
                && let Some(left) = dictionary_room.checked_sub(values.value_data().len()) =>
        {
            *dictionary_room = left;
            Some(array.clone())
        }
        _ => conform_exactly(array, &wanted),
    }
}

/// The column of a field that the file lacks.
fn constant(field: &Field, rows: usize) -> Option<ArrayRef> {
    let (wanted, missing) = (plain_type(&field.of)?, field.when_missing()?);
    if missing.len() * rows > LARGE_RECORD {
        return None;
    }
    let mut builder = Builder::new(&field.of);
    (0..rows).try_for_each(|_| builder.push(&mut ValueDecoder(missing))).ok()?;
    conform(&builder.take().ok()?, &wanted).ok()
}

fn text_size(array: &ArrayRef) -> usize {
    match array.data_type() {
        DataType::Utf8View => array.as_string_view().lengths().map(|length| length as usize).sum(),
        DataType::BinaryView => array.as_binary_view().lengths().map(|length| length as usize).sum(),
        _ => 0,
    }
}
