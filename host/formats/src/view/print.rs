//! Prints any inputs in any format of output.

use std::io::Write;

use mrhost_wire::Buffer;

use super::columns::Columns;
use super::data::{Data, Viewer};
use crate::input::parquet_fields;
use crate::output::{Layout, Renderer, Writer};
use crate::{Format, FormatName};
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::types::{Field, Pair, Type};
use mrhost_storage::{Found, folder_columns};

impl Viewer {
    pub fn print(&self, inputs: Vec<Found>, format: FormatName, out: &mut (dyn Write + Send)) -> Result<()> {
        let mut all: Vec<Data> = inputs.into_iter().map(|found| self.open(found)).collect::<Result<_>>()?;
        let Some(first) = all.first() else { return Ok(()) };
        let mut pair = first.pair.clone();
        if let Some(other) = all.iter().find(|other| pair.difference(&other.pair).is_some()) {
            let (name, other_name) = (&first.source.name, &other.source.name);
            fail!(
                Input,
                "{name} holds {pair}, but {other_name} holds {}; print them one at a time",
                other.pair
            );
        }
        if format.format == Some(Format::Parquet) && all.iter().all(Data::is_untyped) {
            pair.value = self.typed_row(&mut all)?;
        } else if self.is_empty_parquet(&mut all)? {
            // A rest gets its columns from its rows.
            let fields = all
                .iter()
                .map(|data| parquet_fields(&data.source))
                .find(|fields| !fields.as_ref().is_ok_and(Vec::is_empty));
            if let Some(fields) = fields.transpose()? {
                pair.value = Type::Struct { name: "Row".into(), fields };
            }
            all.clear();
        }

        for data in all.iter().filter(|data| data.has_pairs()) {
            for column in folder_columns(&data.source.name) {
                let name = excerpt(&column.name);
                self.control.events.warn(&format!(
                    "pairs are printed as they are stored, without the column of the folders `{name}=`; \
                    a mapper's field of that name gets it"
                ));
            }
        }

        let layout = Layout::new(format, &pair)?;
        let mut writer = Writer::new(&layout, "the output", out)?;
        let mut renderer = Renderer::new(&layout, &self.control);
        let sink = &mut |rendered: &[u8]| writer.write(rendered);
        let mut left = self.limit.unwrap_or(u64::MAX);
        let mut pairs = Buffer::new();
        let mut scratch = Buffer::new();
        let printed = all.iter_mut().try_for_each(|data| match data.has_pairs() {
            _ if left == 0 => Ok(()),
            false => self.read(data, &pair.value, &mut left, |record| renderer.pair(&[], record, sink)),
            true => self.read(data, &both_sides(&pair), &mut left, |row| {
                pairs.clear();
                pair.write_pair(row, &mut scratch, &mut pairs)?;
                renderer.batch(&pairs, sink)
            }),
        });
        printed.and_then(|()| renderer.flush(sink))?;
        writer.finish()
    }

    fn is_empty_parquet(&self, all: &mut [Data]) -> Result<bool> {
        if all.iter().any(|data| data.format != Format::Parquet) {
            return Ok(false);
        }
        let wanted = self.limit.unwrap_or(1).min(1);
        let mut left = wanted;
        for data in all {
            if left > 0 {
                self.read(data, &data.pair.value.clone(), &mut left, |_| Ok(()))?;
            }
        }
        Ok(left == wanted)
    }

    /// Reads all rows once, for a struct that names each column whose values have one type.
    fn typed_row(&self, all: &mut [Data]) -> Result<Type> {
        let mut columns = Columns::default();
        let mut left = self.limit.unwrap_or(u64::MAX);
        for data in all.iter_mut() {
            data.keep()?;
            columns.read(self, data, &mut left)?;
        }
        let mut fields = columns.fields(None);
        // Text needs no parsing, and so no matching by a name that may be empty or there twice.
        fields.retain(|field| *field.of.without_options() != Type::Text && !field.name.is_empty());
        fields.push(Field::new("", Type::Rest));
        Ok(Type::Struct { name: "Row".into(), fields })
    }
}

fn both_sides(pair: &Pair) -> Type {
    Type::Tuple(vec![pair.key.clone(), pair.value.clone()])
}
