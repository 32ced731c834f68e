use super::dialect::CsvDialect;
use super::rows::{Row, Rows};

const PIECES: [&str; 14] =
    ["\u{feff}", "a", ",", ";", ":", "::", "\"", "'", "\\", "#", " ", "\n", "\r\n", "é"];

fn random_dialect(random: &mut fastrand::Rng) -> CsvDialect {
    CsvDialect {
        delimiter: random.choice([",", ",", ";", "::", ", ", " "]).unwrap().into(),
        quote: random.choice([Some(b'"'), Some(b'"'), Some(b'\''), None]).unwrap(),
        escape: random.bool().then_some(b'\\'),
        comment: random.bool().then(|| "#".into()),
    }
}

fn random_text(random: &mut fastrand::Rng, most: usize) -> String {
    (0..random.usize(..most)).map(|_| random.choice(PIECES).unwrap()).collect()
}

fn rows(text: &[u8], dialect: &CsvDialect) -> Vec<Row> {
    let mut rows = Rows::new(text, 0, dialect);
    let mut row = Row::default();
    std::iter::from_fn(|| rows.read(&mut row).then(|| row.clone())).collect()
}

#[test]
fn quoted_cells_read_back_in_every_dialect() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let dialect = random_dialect(&mut random);
        let Some(quote) = dialect.quote.map(|quote| char::from(quote).to_string()) else { continue };
        let write = |cell: &String| match dialect.escape {
            _ if cell.chars().all(char::is_alphabetic) => cell.clone(),
            Some(_) => {
                format!("{quote}{}{quote}", cell.replace('\\', "\\\\").replace(&quote, &format!("\\{quote}")))
            }
            None => format!("{quote}{}{quote}", cell.replace(&quote, &quote.repeat(2))),
        };
        let written: Vec<[String; 3]> =
            (0..4).map(|_| [(); 3].map(|()| random_text(&mut random, 5))).collect();
        let delimiter = std::str::from_utf8(&dialect.delimiter).unwrap();
        let text: String =
            written.iter().map(|row| row.each_ref().map(write).join(delimiter) + "\r\n").collect();
        let text = text.as_bytes();
        let read: Vec<_> = rows(text, &dialect).iter().map(|row| row.names(text, &dialect)).collect();
        assert_eq!(read, written, "{dialect:?}");
    }
}

#[test]
fn counting_quotes_agrees_with_following_them() {
    let mut random = fastrand::Rng::with_seed(7);
    let dialect = CsvDialect { delimiter: ",".into(), quote: Some(b'"'), escape: None, comment: None };
    let pieces = ["\"a\",", "\"\",", "\"a\"\"\n,\"\n", "abc,", "\r\n"];
    for _ in 0..2000 {
        let mut text: String = (0..random.usize(..60)).map(|_| random.choice(pieces).unwrap()).collect();
        text.insert_str(random.usize(..=text.len()), random.choice(["", "\"", " "]).unwrap());
        for inside in [false, true] {
            let followed = dialect.each_outside(text.as_bytes(), inside, |_| {});
            assert_eq!(dialect.ends_inside(text.as_bytes(), inside), followed, "{text:?}");
        }
    }
}

#[test]
fn the_reader_and_the_search_for_splits_agree_on_any_text() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..5000 {
        let dialect = random_dialect(&mut random);
        let text = random_text(&mut random, 60);
        let bytes = text.as_bytes();
        let rows = rows(bytes, &dialect);
        let mut inside = false;
        let mut end = 0;
        for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            inside = dialect.ends_inside(line.as_bytes(), inside);
            end += line.len();
            let is_within_row = rows.iter().any(|row| row.start < end && end <= row.end);
            assert_eq!(inside, is_within_row, "{text:?} at {end} in {dialect:?}");
            assert_eq!(dialect.ends_inside(&bytes[..end], false), inside, "{text:?} at {end} in {dialect:?}");
        }
    }
}
