//! Turns Arrow's values into those of a declared type.

use arrow_array::cast::AsArray;
use arrow_array::{Array, types as arrow};
use arrow_schema::{DataType, TimeUnit};
use mrhost_wire::{Buffer, Encoder, ValueEncoder};

use crate::input::InputFile;
use crate::input::cell::{self, Spelling};
use crate::input::columns::same_name;
use crate::input::json::write_map;
use crate::types::{Field, Scalar, Type};

pub struct Converter<'c> {
    pub file: &'c InputFile,
    pub replaced: &'c mut u64,
}

fn is_null(array: &dyn Array, row: usize) -> bool {
    array.is_null(row) || *array.data_type() == DataType::Null
}

impl Converter<'_> {
    pub fn field(
        &mut self,
        array: Option<&dyn Array>,
        row: usize,
        field: &Field,
        out: &mut Buffer,
    ) -> Result<(), String> {
        match (array.filter(|array| !is_null(*array, row)), field.when_missing()) {
            (Some(array), _) => self
                .value(array, row, &field.of, out)
                .map_err(|why| format!("column `{}`: {why}", field.name))?,
            (None, Some(missing)) => out.put(missing),
            (None, None) => {
                return Err(format!(
                    "column `{}` is missing or null, but the field is {} and has no default",
                    field.name, field.of
                ));
            }
        }
        Ok(())
    }

    fn value(&mut self, array: &dyn Array, row: usize, of: &Type, out: &mut Buffer) -> Result<(), String> {
        let items = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        let spelling = Spelling::new(&self.file.input, false);
        spelling.check_size(out.len())?;
        match (of, array.data_type()) {
            (Type::Option(_), _) if is_null(array, row) => out.push(0),
            (Type::Option(inside), _) => {
                out.push(1);
                self.value(array, row, inside, out)?;
            }
            _ if is_null(array, row) => return Err(format!("null is no {of}")),
            (Type::List(item), DataType::List(_)) => {
                let list = array.as_list::<i32>();
                ValueEncoder(out).list(items(list.offsets()).len());
                items(list.offsets()).try_for_each(|index| self.value(list.values(), index, item, out))?;
            }
            (Type::Map(entry), DataType::Map(..)) => {
                let map = array.as_map();
                let write = |index, out: &mut Buffer| {
                    self.value(map.keys(), index, &entry[0], out)?;
                    self.value(map.values(), index, &entry[1], out)
                };
                write_map(&entry[0], items(map.offsets()), write, spelling, out)?;
            }
            (Type::Struct { fields, .. }, DataType::Struct(members)) => {
                for field in fields {
                    let member = members
                        .find(&field.name)
                        .map(|(index, _)| index)
                        .or_else(|| members.iter().position(|member| same_name(member.name(), &field.name)));
                    self.field(member.map(|member| &**array.as_struct().column(member)), row, field, out)?;
                }
            }
            (Type::Tuple(parts), DataType::Struct(members)) if parts.len() == members.len() => {
                parts
                    .iter()
                    .zip(array.as_struct().columns())
                    .try_for_each(|(part, member)| self.value(member, row, part, out))?;
            }
            (_, found) => {
                let scalar = scalar(array, row).ok_or_else(|| format!("{found} cannot be read as {of}"))?;
                cell::convert(scalar, of, self.file, self.replaced, out)?;
            }
        }
        Ok(())
    }
}

fn scalar(array: &dyn Array, row: usize) -> Option<Scalar<'_>> {
    macro_rules! get {
        ($type:ident) => {
            array.as_primitive::<arrow::$type>().value(row)
        };
    }
    Some(match array.data_type() {
        DataType::Boolean => Scalar::Bool(array.as_boolean().value(row)),
        DataType::Int8 => Scalar::Signed(get!(Int8Type).into(), 8),
        DataType::Int16 => Scalar::Signed(get!(Int16Type).into(), 8),
        DataType::Int32 => Scalar::Signed(get!(Int32Type).into(), 8),
        DataType::Int64 => Scalar::Signed(get!(Int64Type), 8),
        DataType::UInt8 => Scalar::Unsigned(get!(UInt8Type).into(), 8),
        DataType::UInt16 => Scalar::Unsigned(get!(UInt16Type).into(), 8),
        DataType::UInt32 => Scalar::Unsigned(get!(UInt32Type).into(), 8),
        DataType::UInt64 => Scalar::Unsigned(get!(UInt64Type), 8),
        DataType::Float16 => Scalar::F32(get!(Float16Type).into()),
        DataType::Float32 => Scalar::F32(get!(Float32Type)),
        DataType::Float64 => Scalar::F64(get!(Float64Type)),
        DataType::Decimal128(_, scale @ 0..=38) => Scalar::Decimal(get!(Decimal128Type), *scale as u8),
        DataType::Utf8View => Scalar::Text(array.as_string_view().value(row)),
        DataType::BinaryView => Scalar::Bytes(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => Scalar::Bytes(array.as_fixed_size_binary().value(row)),
        DataType::Date32 => Scalar::Date(get!(Date32Type)),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            Scalar::Timestamp(get!(TimestampMillisecondType).checked_mul(1000)?)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => Scalar::Timestamp(get!(TimestampMicrosecondType)),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            Scalar::Timestamp(get!(TimestampNanosecondType).div_euclid(1000))
        }
        _ => return None,
    })
}
