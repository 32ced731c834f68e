//! Pushes frames through the steps of one task, and into its sink.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{BooleanArray, UInt64Array, new_null_array};
use foldhash::quality::FixedState;
use mrhost_base::error::{Result, error, fail};
use mrhost_base::memory::Reservation;
use mrhost_tables::{Frame, Pairs, explode};

use super::calls::{Caller, Guests};
use super::clock::Clock;
use super::prepared::Ready;
use super::scan::to_held;
use super::sinks::Ending;
use crate::plan::table::{Action, Step};
use crate::task::{MapSplit, Round, Tally};

/// A frame that has grown past this goes on in halves.
const LARGE_FRAME: usize = 4 << 20;
/// The bits of a row's place that count the rows of its part.
const ROW_BITS: u32 = 40;

pub struct Chain<'c> {
    round: &'c Round<'c>,
    steps: &'c [Step],
    ready: &'c [Ready],
    /// For each step: the rows of the present split that it has seen, and what calls its function.
    seen: Vec<u64>,
    callers: Vec<Option<Caller<'c>>>,
    guests: Guests<'c>,
    ending: Ending<'c>,
    part: u64,
    clock: Clock,
    branch: u32,
    /// The bytes of the frames that wait while steps work on parts of them.
    waiting: usize,
    /// The bytes that steps have made of the last frame that came in.
    made: u64,
    reserved: Reservation,
    pub tally: Tally,
    pub rows_in: u64,
    pub rows_out: u64,
    /// The bytes that went to a writer as columns.
    pub written: u64,
}

impl<'c> Chain<'c> {
    pub fn new(
        round: &'c Round<'c>,
        steps: &'c [Step],
        ready: &'c [Ready],
        ending: Ending<'c>,
        branch: u32,
    ) -> Result<Self> {
        let caller = |step: &'c Step| {
            if let Action::Call(call) = &step.action { Caller::new(call, round).map(Some) } else { Ok(None) }
        };
        Ok(Self {
            round,
            steps,
            ready,
            seen: vec![0; steps.len()],
            callers: steps.iter().map(caller).collect::<Result<_>>()?,
            guests: Guests::new(round),
            ending,
            part: 0,
            clock: Clock::new(steps.len()),
            branch,
            waiting: 0,
            made: 0,
            reserved: Reservation::empty(round.store.pool()),
            tally: Tally::default(),
            rows_in: 0,
            rows_out: 0,
            written: 0,
        })
    }

    pub fn begin(&mut self, piece: &MapSplit) {
        self.part = piece.part as u64;
        self.seen.fill(0);
        self.guests.begin(piece);
        self.ending.begin(piece);
    }

    /// Whether no further row of the input can matter.
    pub fn has_enough(&self) -> bool {
        self.ending.has_enough()
    }

    pub fn push(&mut self, frame: Frame, out: &mut Pairs) -> Result<()> {
        self.rows_in += frame.rows as u64;
        self.made = 0;
        self.run_from(0, frame, out)?;
        self.clock.enter(0);
        self.reserved.resize(self.ending.memory() + self.guests.memory()).map(drop)
    }

    /// Counts rows that the reader has left out for the first filter.
    pub fn count_unread(&mut self, rows: usize) {
        self.rows_in += rows as u64;
        let before = self.steps.iter().take_while(|step| matches!(step.action, Action::Pass));
        (0..before.count()).for_each(|index| self.clock.count(index, rows));
    }

    pub fn end_split(&mut self, out: &mut Pairs) -> Result<()> {
        (0..self.steps.len()).try_for_each(|index| self.call(index, None, out))?;
        self.sink(out, Ending::end_split)
    }

    pub fn finish(&mut self, out: &mut Pairs) -> Result<()> {
        self.sink(out, Ending::finish)
    }

    pub fn into_tally(mut self) -> Tally {
        self.tally.steps = self.clock.finish(self.steps, self.ending.label(), self.branch);
        self.tally
    }

    fn run_from(&mut self, first: usize, mut frame: Frame, out: &mut Pairs) -> Result<()> {
        for index in first..self.steps.len() {
            if frame.rows == 0 {
                return Ok(());
            }
            self.clock.enter(index);
            let Some(made) = self.step(index, frame, out)? else { return Ok(()) };
            self.clock.count(index, made.rows);
            frame = made.only(&self.steps[index].keeps);
        }
        self.rows_out += frame.rows as u64;
        self.clock.count(self.steps.len(), frame.rows);
        if let Ending::Writer(_) = self.ending {
            let size = frame.size() as u64;
            self.written += size;
            self.tally.emitted += size;
            self.round.control().quotas.emit(size)?;
        }
        if frame.rows == 0 { Ok(()) } else { self.sink(out, |ending, out| ending.add(frame, out)) }
    }

    fn sink(
        &mut self,
        out: &mut Pairs,
        work: impl FnOnce(&mut Ending<'c>, &mut Pairs) -> Result<()>,
    ) -> Result<()> {
        self.clock.enter(self.steps.len());
        let control = self.round.control();
        control.stop.check()?;
        work(&mut self.ending, &mut |pairs| {
            self.tally.emitted += pairs.len() as u64;
            control.quotas.emit(pairs.len() as u64)?;
            out(pairs)
        })
    }

    /// Gives the frame that a step makes of `frame`, or else takes all that it makes through the later steps.
    fn step(&mut self, index: usize, mut frame: Frame, out: &mut Pairs) -> Result<Option<Frame>> {
        let (round, step) = (self.round, &self.steps[index]);
        let control = round.control();
        let expression =
            || self.ready[index].as_ref().ok_or_else(|| error!(System, "an expression was not compiled"));
        match &step.action {
            Action::Pass => {}
            Action::Compute(_, column) => {
                let Some(array) = expression()?.evaluate(&frame, control)? else {
                    return self.halve(index, frame, out);
                };
                let can_be_large =
                    array.data_type().primitive_width().is_none() || frame.arrays.len() % 16 == 15;
                frame.arrays.insert(column.id, array);
                if can_be_large && frame.size() > LARGE_FRAME {
                    return self.go_on_in_pieces(index, frame, out);
                }
            }
            Action::Convert(pairs) => {
                for (from, to) in pairs {
                    let array = from.as_ref().map(|from| to_held(&frame.arrays[&from.id], to)).transpose()?;
                    frame
                        .arrays
                        .insert(to.id, array.unwrap_or_else(|| new_null_array(&to.held(), frame.rows)));
                }
            }
            Action::Filter(_) => {
                let Some(mask) = expression()?.holds(&frame, control)? else {
                    return self.halve(index, frame, out);
                };
                frame = frame.only(&step.keeps).filter(&mask)?;
            }
            Action::Number(column, seed) => {
                let numbers =
                    self.places(index, frame.rows).map(|place| seed.map_or(place, |seed| draw(seed, place)));
                frame.arrays.insert(column.id, Arc::new(UInt64Array::from_iter_values(numbers)));
            }
            &Action::Sample { fraction, seed } => {
                let is_drawn = |place| ((draw(seed, place) >> 11) as f64) < fraction * (1u64 << 53) as f64;
                let drawn = self.places(index, frame.rows).map(is_drawn).collect();
                frame = frame.filter(&BooleanArray::new(drawn, None))?;
            }
            Action::Explode { list, item } => {
                let (lists, size) = (frame.arrays[&list.id].clone(), frame.size());
                let others = frame.only(&step.keeps);
                return self.holding(size, |chain| {
                    explode(&others, &lists, item.id, &mut |made| chain.go_on(index, made, out))
                });
            }
            Action::Probe { join, right_columns, number } => {
                let side = round.prepared.side(round, *number, join, right_columns)?;
                return self
                    .holding(0, |chain| side.probe(join, frame, &mut |made| chain.go_on(index, made, out)));
            }
            Action::Call(_) => return self.call(index, Some(frame), out).map(|()| None),
        }
        Ok(Some(frame))
    }

    /// The places of the next `rows` that a step sees.
    fn places(&mut self, index: usize, rows: usize) -> std::ops::Range<u64> {
        let first = self.part << ROW_BITS | self.seen[index];
        self.seen[index] += rows as u64;
        first..first + rows as u64
    }

    /// Takes one of several frames that a step makes through the later steps. Rows without end reach `--max-emit`.
    fn go_on(&mut self, index: usize, made: Frame, out: &mut Pairs) -> Result<()> {
        self.made += (made.rows * 8 * (1 + made.arrays.len())) as u64;
        let control = self.round.control();
        control.stop.check()?;
        control.quotas.allow_emitted(self.made)?;
        self.clock.count(index, made.rows);
        self.run_from(index + 1, made.only(&self.steps[index].keeps), out)?;
        self.clock.enter(index);
        Ok(())
    }

    /// Does `work`, during which a frame of so many bytes waits.
    fn holding(&mut self, bytes: usize, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Option<Frame>> {
        self.waiting += bytes;
        if self.waiting > 2 * self.round.control().limits.expanded_size() {
            fail!(Limit, "the steps make too much of one row; --max-record-size raises the limit");
        }
        work(self)?;
        self.waiting -= bytes;
        Ok(None)
    }

    /// Runs a step on each half of a frame that was too much for it.
    fn halve(&mut self, index: usize, frame: Frame, out: &mut Pairs) -> Result<Option<Frame>> {
        frame.halves().into_iter().try_for_each(|half| self.run_from(index, half, out)).map(|()| None)
    }

    fn go_on_in_pieces(&mut self, index: usize, frame: Frame, out: &mut Pairs) -> Result<Option<Frame>> {
        let frame = frame.only(&self.steps[index].keeps);
        let size = frame.size();
        if frame.rows == 1 {
            return self.holding(size, |_| Ok(())).map(|_| Some(frame));
        }
        self.holding(size, |chain| frame.each_piece(&mut |piece| chain.go_on(index, piece, out)))
    }

    /// Gives a step's function a frame, or with none all rows that still wait for it.
    fn call(&mut self, index: usize, frame: Option<Frame>, out: &mut Pairs) -> Result<()> {
        let Some(mut caller) = self.callers[index].take() else { return Ok(()) };
        self.clock.enter(index);
        let is_last = frame.is_none();
        frame.into_iter().try_for_each(|frame| caller.gather(frame))?;
        while let Some(chunk) = caller.next_chunk(is_last)? {
            let size = chunk.size();
            let mut answers = caller.call(chunk, &mut self.guests, &mut self.tally)?;
            self.holding(size, |chain| {
                while let Some(made) = answers.next_frame()? {
                    chain.go_on(index, made, out)?;
                }
                Ok(())
            })?;
        }
        self.callers[index] = Some(caller);
        Ok(())
    }
}

/// A random number for the row at `place`.
fn draw(seed: u64, place: u64) -> u64 {
    FixedState::with_seed(0).hash_one((seed, place))
}
