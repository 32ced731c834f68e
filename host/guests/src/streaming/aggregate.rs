//! `-reducer aggregate`: a key such as `LongValueSum:word` names what to make of its values.

use std::collections::BTreeMap;

use mrhost_base::error::{Result, error, excerpt, fail, nearest};

#[derive(Clone, Copy, PartialEq)]
enum Function {
    LongSum,
    LongMax,
    LongMin,
    DoubleSum,
    StringMax,
    StringMin,
    UniqueCount,
    Histogram,
}

const FUNCTIONS: [(&str, Function); 8] = [
    ("LongValueSum", Function::LongSum),
    ("LongValueMax", Function::LongMax),
    ("LongValueMin", Function::LongMin),
    ("DoubleValueSum", Function::DoubleSum),
    ("StringValueMax", Function::StringMax),
    ("StringValueMin", Function::StringMin),
    ("UniqValueCount", Function::UniqueCount),
    ("ValueHistogram", Function::Histogram),
];

/// What an entry of `counts` takes beside its text.
const ENTRY_BYTES: usize = 80;

/// The values of one key so far. Each function uses one of `long`, `double`, `text` and `counts`.
pub struct Aggregate {
    /// Where the key goes on after its function.
    pub name_start: usize,
    function: Function,
    long: Option<i64>,
    double: f64,
    text: Option<String>,
    counts: BTreeMap<String, i64>,
    /// The bytes of `counts`.
    pub memory: usize,
}

impl Aggregate {
    /// Starts on the values of `key`.
    pub fn new(key: &[u8]) -> Result<Self> {
        let Some(colon) = memchr::memchr(b':', key) else {
            fail!(Plugin, "a key must start with a function, as in `LongValueSum:word`");
        };
        let name = String::from_utf8_lossy(&key[..colon]);
        let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name))
        else {
            let hint = nearest(&excerpt(&*name), FUNCTIONS.map(|(known, _)| known));
            fail!(Plugin, "there is no function `{}`; {hint}", excerpt(&*name));
        };
        Ok(Self {
            name_start: colon + 1,
            function,
            long: None,
            double: 0.0,
            text: None,
            counts: BTreeMap::new(),
            memory: 0,
        })
    }

    /// A sum of doubles would change with the moments at which the combiner ran.
    pub fn can_combine(&self) -> bool {
        self.function != Function::DoubleSum
    }

    pub fn add(&mut self, value: &[u8]) -> Result<()> {
        let value = String::from_utf8_lossy(value);
        // Java compares strings by their UTF-16 units.
        let order = |held: &String| value.encode_utf16().cmp(held.encode_utf16());
        match self.function {
            Function::LongSum => self.fold_long(long(&value)?, i64::wrapping_add),
            Function::LongMax => self.fold_long(long(&value)?, i64::max),
            Function::LongMin => self.fold_long(long(&value)?, i64::min),
            Function::DoubleSum => self.double += double(&value)?,
            Function::StringMax if self.text.as_ref().is_some_and(|held| order(held).is_le()) => {}
            Function::StringMin if self.text.as_ref().is_some_and(|held| order(held).is_ge()) => {}
            Function::StringMax | Function::StringMin => self.text = Some(value.into()),
            Function::UniqueCount => self.count(&value, 1),
            Function::Histogram => match value.rsplit_once('\t') {
                Some((item, times)) => self.count(item, long(times)?),
                None => self.count(&value, 1),
            },
        }
        Ok(())
    }

    fn fold_long(&mut self, number: i64, fold: fn(i64, i64) -> i64) {
        self.long = Some(self.long.map_or(number, |held| fold(held, number)));
    }

    fn count(&mut self, item: &str, times: i64) {
        if let Some(count) = self.counts.get_mut(item) {
            *count = count.wrapping_add(times);
        } else {
            self.counts.insert(item.into(), times);
            self.memory += ENTRY_BYTES + item.len();
        }
    }

    /// Values that stand for all that were added, for a combiner.
    pub fn into_values(self) -> Vec<String> {
        match self.function {
            Function::UniqueCount => self.counts.into_keys().collect(),
            Function::Histogram => {
                self.counts.into_iter().map(|(item, count)| format!("{item}\t{count}")).collect()
            }
            _ => vec![self.into_report()],
        }
    }

    /// The result, for a reducer.
    pub fn into_report(self) -> String {
        match self.function {
            Function::LongSum | Function::LongMax | Function::LongMin => self.long.unwrap_or(0).to_string(),
            Function::DoubleSum => java_double(self.double),
            Function::StringMax | Function::StringMin => self.text.unwrap_or_default(),
            Function::UniqueCount => self.counts.len().to_string(),
            Function::Histogram => statistics(self.counts.into_values().collect()),
        }
    }
}

fn long(text: &str) -> Result<i64> {
    text.parse().map_err(|_| error!(Plugin, "the value `{}` is not a whole number", excerpt(text)))
}

fn double(text: &str) -> Result<f64> {
    let number = text.trim().trim_end_matches(['d', 'D', 'f', 'F']);
    number.parse().map_err(|_| error!(Plugin, "the value `{}` is not a number", excerpt(text)))
}

/// How many counts there are, then their least, median, greatest, mean and standard deviation.
fn statistics(mut counts: Vec<i64>) -> String {
    counts.sort_unstable();
    let (Some(least), Some(greatest)) = (counts.first(), counts.last()) else { return "0".into() };
    let number = counts.len();
    let median = counts[number / 2];
    let mean = counts.iter().copied().fold(0, i64::wrapping_add) as f64 / number as f64;
    let squares: f64 = counts.iter().map(|&count| (count as f64 - mean) * (count as f64 - mean)).sum();
    let deviation = (squares / number as f64).sqrt();
    format!("{number}\t{least}\t{median}\t{greatest}\t{}\t{}", java_double(mean), java_double(deviation))
}

/// As Java's `Double.toString` writes it.
fn java_double(number: f64) -> String {
    if number.is_infinite() {
        return number.to_string().replace("inf", "Infinity");
    }
    if number.is_nan() || number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let scientific = format!("{number:E}");
    if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_are_written_as_in_java() {
        let numbers = [0.0, 0.001, -0.00025, 9999999.5, 1e7, f64::NEG_INFINITY, f64::NAN];
        assert_eq!(
            numbers.map(java_double),
            ["0.0", "0.001", "-2.5E-4", "9999999.5", "1.0E7", "-Infinity", "NaN"]
        );
    }
}
