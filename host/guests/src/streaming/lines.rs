//! Cuts what a command prints into lines, and a line into key and value.

use serde::{Deserialize, Serialize};

use super::fields::find;

/// Joins chunks into lines. As in Hadoop, LF, CRLF and a lone CR each end one.
#[derive(Default)]
pub struct Lines {
    /// The start of a line whose end is yet to come.
    unfinished: Vec<u8>,
    after_return: bool,
}

impl Lines {
    /// Calls `each` with every line that `chunk` ends.
    #[inline]
    pub fn add<E>(&mut self, chunk: &[u8], mut each: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk) {
            let line = &chunk[start..end];
            let follows_return = std::mem::replace(&mut self.after_return, chunk[end] == b'\r');
            start = end + 1;
            if !self.unfinished.is_empty() {
                self.unfinished.extend(line);
                each(&self.unfinished)?;
                self.unfinished.clear();
            } else if !(follows_return && line.is_empty() && chunk[end] == b'\n') {
                each(line)?;
            }
        }
        self.unfinished.extend(&chunk[start..]);
        Ok(())
    }

    /// How many bytes wait for the end of their line.
    pub fn waiting(&self) -> usize {
        self.unfinished.len()
    }

    /// Ends the unfinished line, if there is one.
    pub fn take_rest(&mut self) -> Option<Vec<u8>> {
        self.after_return = false;
        Some(std::mem::take(&mut self.unfinished)).filter(|rest| !rest.is_empty())
    }
}

/// Where the key of a line ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cut {
    pub separator: String,
    pub key_fields: u32,
}

impl Cut {
    /// A line with too few separators is all key.
    #[inline]
    pub fn apply<'l>(&self, line: &'l [u8]) -> (&'l [u8], &'l [u8]) {
        let separator = self.separator.as_bytes();
        let mut value = line;
        // Hadoop takes no key fields for one.
        for _ in 0..self.key_fields.max(1) {
            let Some(at) = find(value, separator) else { return (line, &[]) };
            value = &value[at + separator.len()..];
        }
        (&line[..line.len() - value.len() - separator.len()], value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_chunks() {
        let text = b"a\r\n\nbc\rd\r\r\ne\n\rlast";
        for size in 1..=text.len() {
            let mut lines = Lines::default();
            let mut found = Vec::new();
            for chunk in text.chunks(size) {
                let keep = |line: &[u8]| {
                    found.push(line.to_vec());
                    Ok::<_, ()>(())
                };
                lines.add(chunk, keep).unwrap();
            }
            found.extend(lines.take_rest());
            assert_eq!(found, ["a", "", "bc", "d", "", "e", "", "last"].map(str::as_bytes), "{size}");
        }
    }

    #[test]
    fn a_line_is_cut_after_its_key_fields() {
        let cut = Cut { separator: "::".into(), key_fields: 2 };
        for (line, key, value) in [("a::b::c::d", "a::b", "c::d"), ("a::b", "a::b", ""), ("::::", "::", "")] {
            assert_eq!(cut.apply(line.as_bytes()), (key.as_bytes(), value.as_bytes()));
        }
    }
}
