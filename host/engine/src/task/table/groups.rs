//! Feeds a function the rows of group after group, and takes what it makes of them.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::datatypes::{DataType, Field};
use mrhost_base::error::{Result, error, fail};
use mrhost_base::types::{self, Type};
use mrhost_formats::input::{Batch, Conversion, Input, InputOptions};
use mrhost_guests::guest::{Blame, Fault, Io};
use mrhost_shuffle::Merge;
use mrhost_tables::order::{Order, Receiver};
use mrhost_tables::{Column, Frame, Pairs, find};
use mrhost_wire::Buffer;
use mrhost_wire::batch::take_sized;

use super::calls::{Guests, check_output};
use super::chain::Chain;
use super::results::Results;
use crate::plan::table::{Call, CallKind, stored_type};
use crate::task::{Round, Tally, deliver, random};

struct GroupIo<'i, 'c, 'm, 'o> {
    round: &'i Round<'i>,
    call: &'i Call,
    keys: &'i [Column],
    /// The columns of the function's key and row.
    sources: Vec<Column>,
    receiver: Receiver,
    merge: &'i mut Merge<'m>,
    conversion: Conversion,
    /// Batches that are ready, of which the function has the first.
    batches: VecDeque<Buffer>,
    results: Results<'i>,
    /// If it folds: the keys of the groups whose results have not been passed on.
    unanswered: Option<Vec<Frame>>,
    chain: &'i mut Chain<'c>,
    out: &'i mut Pairs<'o>,
}

pub fn run(
    round: &Round,
    order: &Order,
    call: &Call,
    merge: &mut Merge,
    chain: &mut Chain,
    out: &mut Pairs,
) -> Result<()> {
    let (Some((key, value)), CallKind::Groups { keys, folds }) = (merge.peek(), &call.kind) else {
        return Ok(());
    };
    let seed = random::number(blake3::hash(&[key, value].concat()));
    let (fields, sources) = flat_member(call, keys)?;
    let held = |(field, source): (&types::Field, &Option<Column>)| {
        Some(
            Field::clone(&source.as_ref()?.field)
                .with_name(&field.name)
                .with_data_type(source.as_ref()?.held())
                .into(),
        )
    };
    let first = Field::new(&fields[0].name, DataType::Boolean, false).into();
    let columns = [first].into_iter().chain(fields.iter().zip(&sources).filter_map(held)).collect();
    let input = Input::new(
        stored_type(&Type::Struct { name: "Member".into(), fields }),
        InputOptions::default(),
        round.control(),
    );
    let mut io = GroupIo {
        round,
        call,
        keys,
        sources: sources.into_iter().flatten().collect(),
        receiver: Receiver::new(order)?,
        merge,
        conversion: Conversion::new(columns, input, &format!("a row for `{}`", call.name))?,
        batches: [Buffer::new()].into(),
        results: Results::new(call, round.control()),
        unanswered: (*folds && call.gives.is_some()).then(Vec::new),
        chain,
        out,
    };
    let mut tally = Tally::default();
    let outcome = Guests::new(round).run(call, seed, &mut io, &mut tally);
    io.chain.tally.log.append(&mut tally.log);
    io.chain.tally.add(tally, round.control())?;
    outcome.map_err(|Fault { error, blame }| {
        if blame == Blame::Elsewhere { error } else { error.note(format_args!("in `{}`", call.name)) }
    })?;
    io.pass_on()?;
    if io.count_unanswered() > 0 { Err(miscounted(call)) } else { Ok(()) }
}

fn miscounted(call: &Call) -> mrhost_base::error::Error {
    error!(Plugin, "`{}` did not give one result for each group, in turn", call.name)
}

/// The parts of a member, which has the same encoding without its nesting and can then go as columns. All but the
/// first, and those that take their defaults, have a column.
fn flat_member(call: &Call, keys: &[Column]) -> Result<(Vec<types::Field>, Vec<Option<Column>>)> {
    let parts: Vec<&Type> = call.takes.parts().map(|(part, _)| part).collect();
    let [_, key, Type::Struct { fields: row, .. }] = parts[..] else { fail!(System, "a member has no row") };
    let of_key = |column: &Column, of: &Type| {
        (types::Field::new(format!("key {}", column.name()), of.clone()), Some(column.clone()))
    };
    let mut flat = vec![(types::Field::new("first", Type::Bool), None)];
    match (key, keys) {
        (Type::Unit, _) => {}
        (_, [only]) => flat.push(of_key(only, key)),
        (Type::Struct { fields, .. }, _) => {
            for field in fields {
                flat.push(of_key(find(keys, &field.name)?, &field.of));
            }
        }
        _ => flat.extend(keys.iter().zip(key.parts()).map(|(column, (of, _))| of_key(column, of))),
    }
    for field in row {
        let column = call.inputs.iter().find(|column| column.name() == field.name).cloned();
        flat.push((types::Field { name: format!("row {}", field.name), ..field.clone() }, column));
    }
    Ok(flat.into_iter().unzip())
}

impl GroupIo<'_, '_, '_, '_> {
    fn count_unanswered(&self) -> usize {
        self.unanswered.iter().flatten().map(|keys| keys.rows).sum()
    }

    fn refill(&mut self) -> Result<()> {
        let Some(frame) = self.receiver.next(self.merge)? else { return Ok(()) };
        let starts = BooleanArray::from(self.receiver.starts.clone());
        // Only the group that is still open may lack its result.
        if self.count_unanswered() > self.results.rows + 1 {
            return Err(miscounted(self.call));
        }
        if let Some(unanswered) = &mut self.unanswered {
            let keys = Frame::new(self.keys, frame.select(self.keys), frame.rows).filter(&starts)?;
            unanswered.extend(Some(keys.compacted()?).filter(|keys| keys.rows > 0));
            if unanswered.iter().map(Frame::size).sum::<usize>() > 4 * Frame::BYTES {
                self.pass_on()?;
            }
        }
        let arrays = [vec![Arc::new(starts) as ArrayRef], frame.select(&self.sources)].concat();
        let mut batch = Batch::default();
        batch.wishes.columns = self.call.takes_columns && !self.round.is_slow();
        self.conversion.convert(arrays, frame.rows, &mut batch, |batch| {
            let step = if self.round.is_slow() { 1 } else { batch.len() };
            for start in (0..batch.len()).step_by(step) {
                deliver::batch(None, batch, start..start + step, self.batches.push_back_mut(Buffer::new()))?;
            }
            Ok(())
        })
    }

    fn pass_on(&mut self) -> Result<()> {
        let mut frame = self.results.take()?;
        if let Some(unanswered) = self.unanswered.as_mut().filter(|_| frame.rows > 0) {
            let keys = Frame::concat(unanswered)?;
            let left = keys.rows.checked_sub(frame.rows).ok_or_else(|| miscounted(self.call))?;
            frame.arrays.extend(keys.slice(0, frame.rows).arrays);
            *unanswered = vec![keys.slice(frame.rows, left).compacted()?];
        }
        self.chain.push(frame, self.out)
    }
}

impl Io for GroupIo<'_, '_, '_, '_> {
    fn read(&mut self) -> Result<&[u8], Fault> {
        self.batches.pop_front();
        if self.batches.is_empty() {
            self.refill()?;
        }
        Ok(self.batches.front().map_or(&[], |batch| batch))
    }

    fn emit(&mut self, output: &str, mut values: &[u8]) -> Result<(), Fault> {
        check_output(output, values)?;
        while !values.is_empty() {
            self.results.push(take_sized(&mut values)?).map_err(Fault::broke)?;
            if self.results.is_full() {
                self.pass_on()?;
            }
        }
        Ok(())
    }

    fn stores(&self) -> bool {
        false
    }
}
