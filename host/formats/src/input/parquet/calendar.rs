//! Spark's legacy calendar, in which an old date's number means another day than it does to anyone else.

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int64Type};
use arrow_array::{Array, ArrayRef, make_array};
use arrow_schema::{DataType, TimeUnit};
use parquet::basic::Type as Physical;
use parquet::file::metadata::FileMetaData;

use super::schema::value_of;
use crate::columns::conform;

pub const SPARK_VERSION: &str = "org.apache.spark.version";

/// The calendars agree from 1582-10-15 on, and for timestamps, whose old zones differ too, from 1900 on.
const FIRST_SAFE_DAY: i32 = -141_427;
const FIRST_SAFE_SECOND: i64 = -2_208_988_800;

/// Which values of a file are in that calendar.
pub struct Calendar {
    dates: bool,
    timestamps: bool,
}

impl Calendar {
    /// Follows Spark's own `DataSourceUtils`.
    pub fn of(file: &FileMetaData) -> Self {
        let is_legacy = |before: &str, mark: &str| {
            value_of(file, SPARK_VERSION).is_some_and(|version| version < before)
                || value_of(file, mark).is_some()
        };
        let has_int96 =
            file.schema_descr().columns().iter().any(|leaf| leaf.physical_type() == Physical::INT96);
        let dates = is_legacy("3.0.0", "org.apache.spark.legacyDateTime");
        Self { dates, timestamps: dates || (has_int96 && is_legacy("3.1.0", "org.apache.spark.legacyINT96")) }
    }

    /// Whether `array` has a value that would be misread.
    pub fn is_misread(&self, array: &ArrayRef) -> bool {
        match array.data_type() {
            _ if !self.timestamps => false,
            DataType::Date32 => {
                self.dates
                    && array.as_primitive::<Date32Type>().iter().flatten().any(|day| day < FIRST_SAFE_DAY)
            }
            DataType::Timestamp(unit, Some(_)) if let Ok(ticks) = conform(array, &DataType::Int64) => {
                let digits = [TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond]
                    .iter()
                    .filter(|finer| *finer <= unit)
                    .count();
                let first = FIRST_SAFE_SECOND * 1000i64.pow(digits as u32);
                ticks.as_primitive::<Int64Type>().iter().flatten().any(|time| time < first)
            }
            _ => array.to_data().child_data().iter().any(|child| self.is_misread(&make_array(child.clone()))),
        }
    }
}
