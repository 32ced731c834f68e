//! Makes the rest of each row from the columns that no field reads.

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::{DataType, FieldRef};
use foldhash::HashMap;
use mrhost_base::error::excerpt;
use mrhost_base::types::rest::Kind;
use mrhost_base::types::{Field, RestBuilder};
use mrhost_wire::Buffer;
use mrhost_wire::batch::write_sized;

use super::held_type;
use crate::columns::{Encode, carried, conform};

pub struct Rest {
    /// What precedes the values.
    head: Vec<u8>,
    /// Each column that it carries, and the place of that in the file if the file has it.
    members: Vec<(FieldRef, Option<usize>)>,
}

impl Rest {
    /// The rest of a file with the columns `own`. `united` are those of all files of the input.
    pub fn new(
        own: &[FieldRef],
        united: &[FieldRef],
        fields: &[Field],
        matched: &[Option<usize>],
    ) -> Result<Self, String> {
        let places: HashMap<&String, usize> = own.iter().map(|column| column.name()).zip(0..).collect();
        let mut shape = RestBuilder::default();
        let mut members = Vec::new();
        for (number, column) in united.iter().enumerate() {
            let place = if own == united { Some(number) } else { places.get(column.name()).copied() };
            if let Some(field) = place.and_then(|_| matched.iter().position(|other| *other == place)) {
                shape.declared(column.name(), &fields[field].name);
            } else if Kind::of_column(column.clone()).is_none() {
                let (name, of) = (excerpt(column.name()), excerpt(column.data_type().to_string()));
                return Err(format!("the column `{name}` is {of}, which cannot be passed on"));
            } else if place.is_some() || fields.iter().all(|field| field.name != *column.name()) {
                shape.column(column);
                members.push((column.clone(), place));
            }
        }
        let mut head = Buffer::new();
        shape.write_head(&mut head);
        Ok(Self { head: head.to_vec(), members })
    }

    /// The columns of the file that it needs.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.members.iter().filter_map(|(_, place)| *place)
    }

    /// What writes the bytes of each row's rest.
    pub fn encoder(
        &self,
        arrays: &[Option<ArrayRef>],
        rows: usize,
        most: usize,
    ) -> Result<Encode<'static>, String> {
        let mut members = Vec::new();
        for (column, place) in &self.members {
            let held = held_type(column.data_type());
            let array = match place.and_then(|place| arrays[place].as_ref()) {
                Some(array) => conform(array, &held).map_err(|cause| cause.to_string()),
                None => Ok(new_null_array(&DataType::Null, rows)),
            };
            let member = array.and_then(|array| carried(&array, column, most));
            members.push(member.map_err(|why| {
                let name = excerpt(column.name());
                format!("the column `{name}` does not fit the type that it has in other files: {why}")
            })?);
        }
        let head = self.head.clone();
        Ok(Box::new(move |row, out| {
            out.put(&head);
            members.iter().try_for_each(|member| sized(member, row, out))
        }))
    }
}

/// Appends a value after its length.
#[inline]
pub fn sized(encode: &Encode, row: usize, out: &mut Buffer) -> Result<(), String> {
    let mut outcome = Ok(());
    write_sized(out, |out| outcome = encode(row, out));
    outcome
}
