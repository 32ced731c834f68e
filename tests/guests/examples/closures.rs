//! A table with each kind of function.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Note<'a> {
    text: &'a str,
    n: i64,
}

#[derive(Record)]
struct Number {
    n: i64,
}

#[derive(Default)]
struct Zeds(u64);

impl Accumulator for Zeds {
    type Row = Note<'static>;
    type Result = u64;

    fn add(&mut self, note: Note) -> Result<()> {
        self.0 += note.text.matches('z').count() as u64;
        Ok(())
    }

    fn result(self) -> u64 {
        self.0
    }
}

fn first_word(note: Note) -> Result<Note> {
    Ok(Note { text: note.text.split(' ').next().context("no word")?, n: note.n })
}

fn closures(job: &Pipeline) {
    let divisor = 3;
    let notes = job.table().filter(move |note: Note| note.n % divisor != 0);
    let teams = notes.group_by(["team"]);
    teams.aggregate([("notes", "count(*)".into()), ("zeds", Aggregate::of::<Zeds>())]).output();
    notes
        .flat_map(|note: Note, out: &mut Rows<Note>| {
            words(note.text).for_each(|text| out.emit(Note { text, n: note.n }))
        })
        .output_as("words");
    notes.map(first_word).with_columns([("n", |row: Number| row.n * 2)]).output_as("firsts");
    teams
        .map_groups(["n desc"], |team: String, rows: Members<Number>, out: &mut Rows<Note>| {
            rows.take(2).for_each(|Number { n }| out.emit(Note { text: &team, n }));
        })
        .output_as("latest");
    notes
        .map_batches(100, |rows: Vec<Number>, out: &mut Rows<Note>| {
            out.emit(Note { text: "", n: rows.len() as i64 })
        })
        .output_as("batches");
}

export!(pipeline: closures);
