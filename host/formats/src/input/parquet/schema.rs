//! The columns of a Parquet file as Arrow's types.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use base64::Engine;
use mrhost_base::error::{Result, fail};
use mrhost_base::types::arrow::{children, decimal, decoded, retyped, with_children};
use mrhost_storage::Source;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, PARQUET_FIELD_ID_META_KEY, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int96Type;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::calendar::SPARK_VERSION;
use super::chunks::Chunks;
use super::guarded;
use crate::input::Input;
use crate::input::names::{by_name, has_rest};
use crate::input::table::held_type;

pub struct Schemas {
    /// What the file's writer meant, and so what a column keeps when it is passed on.
    pub stated: Schema,
    /// The arrays that the library is to make.
    pub held: Schema,
}

pub fn read(source: &Source, metadata: &ParquetMetaData, input: &Input) -> Result<Schemas> {
    let file = metadata.file_metadata();
    // Arrow's writers add a schema of their own. A tool that rewrites the file can leave a stale one.
    let inferred = guarded(source, || {
        parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata())
            .or_else(|_| parquet_to_arrow_schema(file.schema_descr(), None))
    })?;
    let written = value_of(file, ARROW_SCHEMA_META_KEY).and_then(written_schema).unwrap_or(Schema::empty());
    let fields = input.fields();
    let names: Vec<&String> = inferred.fields().iter().map(|column| column.name()).collect();
    let named = by_name(&fields, &names, &input.options);
    let mut walk = Walk { source, metadata, next_leaf: 0, is_read: true };
    let (mut stated, mut held) = (Vec::new(), Vec::new());
    for (index, column) in inferred.fields().iter().enumerate() {
        walk.is_read = has_rest(&fields) || named.contains(&Some(index)) || named.contains(&None);
        let written = written.fields().get(index).filter(|written| written.name() == column.name());
        let both = walk.column(column, written)?;
        stated.push(both.0);
        held.push(both.1);
    }
    let mut about = inferred.metadata;
    about.retain(|key, _| !key.starts_with("org.apache.spark."));
    Ok(Schemas { stated: Schema::new_with_metadata(stated, about), held: Schema::new(held) })
}

pub fn value_of<'f>(file: &'f FileMetaData, key: &str) -> Option<&'f str> {
    let pair = file.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
    Some(pair.value.as_deref().unwrap_or_default())
}

fn written_schema(encoded: &str) -> Option<Schema> {
    let bytes = base64::prelude::BASE64_STANDARD.decode(encoded).ok()?;
    crate::columns::guarded(|| arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok())?
}

/// Goes through the columns beside the file's leaves.
struct Walk<'w> {
    source: &'w Source,
    metadata: &'w ParquetMetaData,
    next_leaf: usize,
    /// Whether a mapper may read the present column.
    is_read: bool,
}

impl Walk<'_> {
    /// A column as it is stated, and as it is held.
    fn column(&mut self, column: &FieldRef, written: Option<&FieldRef>) -> Result<(FieldRef, FieldRef)> {
        let written = written.map(|written| decoded(written.data_type()));
        let mut stated = Field::clone(column).with_dict_is_ordered(false);
        stated.metadata_mut().remove(PARQUET_FIELD_ID_META_KEY);
        let parts = children(column.data_type());
        if parts.is_empty() {
            let held = self.leaf(&mut stated, written)?;
            return Ok((Arc::new(stated), retyped(column, held)));
        }
        let written = written.map_or(&[][..], children);
        let both = parts.iter().enumerate().map(|(index, part)| self.column(part, written.get(index)));
        let (stated_parts, held_parts): (Vec<_>, Vec<_>) =
            both.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let held = match column.data_type() {
            list if list.is_list() => DataType::List(held_parts[0].clone()),
            other => with_children(other, held_parts),
        };
        Ok((retyped(&stated, with_children(column.data_type(), stated_parts)), retyped(column, held)))
    }

    /// Mends what the library has inferred for a leaf, and returns the type in which it is held.
    fn leaf(&mut self, column: &mut Field, written: Option<&DataType>) -> Result<DataType> {
        let file = self.metadata.file_metadata();
        let Some(leaf) = file.schema_descr().columns().get(self.next_leaf) else {
            return Err(super::damaged(self.source));
        };
        self.next_leaf += 1;
        if matches!(leaf.logical_type_ref(), Some(LogicalType::Time(time)) if time.is_adjusted_to_u_t_c) {
            column.metadata_mut().insert("adjusted_to_utc", "");
        }
        let inferred = column.data_type().clone();
        let stated = match (&inferred, leaf.physical_type(), written) {
            (_, Physical::INT96, None) => self.int96(self.next_leaf - 1)?,
            (DataType::Date64, Physical::INT32, _) => DataType::Date32,
            (DataType::Binary, ..) if leaf.converted_type() == ConvertedType::ENUM => DataType::Utf8,
            // Parquet has no seconds, and where the units differ, the library drops the zone's name.
            (DataType::Timestamp(unit, Some(_)), _, Some(DataType::Timestamp(_, Some(zone)))) => {
                column.set_data_type(DataType::Timestamp(*unit, Some(zone.clone())));
                return Ok(inferred);
            }
            (_, Physical::INT64, _) if let Some((precision @ ..=18, scale)) = decimal(&inferred) => {
                return Ok(DataType::Decimal64(precision, scale));
            }
            _ => inferred,
        };
        column.set_data_type(stated);
        Ok(held_type(column.data_type()))
    }

    /// INT96 has nanoseconds and any year, and Arrow has room for only one of those. Spark writes microseconds.
    fn int96(&self, leaf: usize) -> Result<DataType> {
        if value_of(self.metadata.file_metadata(), SPARK_VERSION).is_some() {
            return Ok(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())));
        }
        let (mut has_nanoseconds, mut is_far) = (false, false);
        for group in self.metadata.row_groups().iter().filter(|_| self.is_read) {
            let chunks = Chunks::new(self.source, group, &[leaf], None)?;
            chunks.guarded(|| {
                let pages = SerializedPageReader::new(chunks.clone().into(), group.column(leaf), 0, None)?;
                let mut reader = ColumnReaderImpl::<Int96Type>::new(
                    group.column(leaf).column_descr_ptr(),
                    Box::new(pages),
                );
                let (mut definitions, mut repetitions, mut times) = (Vec::new(), Vec::new(), Vec::new());
                while reader.read_records(4096, Some(&mut definitions), Some(&mut repetitions), &mut times)?.0
                    > 0
                {
                    for time in times.drain(..) {
                        has_nanoseconds |= time.to_nanos() != time.to_micros().wrapping_mul(1000);
                        is_far |= time.to_micros().checked_mul(1000).is_none();
                    }
                    definitions.clear();
                    repetitions.clear();
                }
                Ok::<_, parquet::errors::ParquetError>(())
            })?;
        }
        if has_nanoseconds && is_far {
            fail!(
                Input,
                "a column of {} has both nanoseconds and years outside 1677 to 2262",
                self.source.name
            );
        }
        Ok(DataType::Timestamp(
            if has_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond },
            None,
        ))
    }
}
