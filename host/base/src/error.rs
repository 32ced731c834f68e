//! Why a job failed, and whose fault that was.

use std::fmt::{Display, Formatter};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The job was described wrongly: a flag, a parameter, a missing path, roles that do not fit.
    Call,
    /// A plugin is not valid, failed, or broke the contract.
    Plugin,
    /// A limit was reached. The message names the flag that raises it.
    Limit,
    /// An input cannot be read, or holds a record that cannot be parsed.
    Input,
    /// The machine or a service failed: a full disk, a corrupt spill, an unreachable store.
    System,
    /// The job was cancelled.
    Cancelled,
}

/// Why a job failed. It displays as a message for a person, with no control characters but line breaks and tabs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    #[serde(skip)]
    origin: Origin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Origin {
    #[default]
    Plain,
    /// Another thread has failed, and its error is the one to report.
    GivenUp,
    BrokenPipe,
    /// A guest made no progress for `--timeout`.
    Timeout,
    /// Decoding failed, and it is not yet said whose bytes those were.
    Malformed,
}

/// Makes an [`Error`] from a kind and the arguments of `format!`.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, &format!($($message)*))
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! fail {
    ($($arguments:tt)*) => {
        return Err($crate::error::error!($($arguments)*).into())
    };
}

pub use {error, fail};

impl Error {
    #[cold]
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: &str) -> Self {
        Self(Box::new(Details { kind, message: printable(message), origin: Origin::Plain }))
    }

    fn with_origin(mut self, origin: Origin) -> Self {
        self.0.origin = origin;
        self
    }

    /// Unwinds work whose result nobody will read, because of an error elsewhere.
    #[doc(hidden)]
    pub fn given_up() -> Self {
        error!(Cancelled, "the work was given up").with_origin(Origin::GivenUp)
    }

    #[doc(hidden)]
    pub fn broken_pipe() -> Self {
        error!(Cancelled, "the output is cut short, because its reader closed it")
            .with_origin(Origin::BrokenPipe)
    }

    #[doc(hidden)]
    pub fn timeout(after: std::time::Duration) -> Self {
        error!(Limit, "it made no progress for {after:?}; --timeout raises that").with_origin(Origin::Timeout)
    }

    #[doc(hidden)]
    pub fn is_given_up(&self) -> bool {
        self.0.origin == Origin::GivenUp
    }

    #[doc(hidden)]
    pub fn is_broken_pipe(&self) -> bool {
        self.0.origin == Origin::BrokenPipe
    }

    #[doc(hidden)]
    pub fn is_timeout(&self) -> bool {
        self.0.origin == Origin::Timeout
    }

    #[doc(hidden)]
    pub fn is_malformed(&self) -> bool {
        self.0.origin == Origin::Malformed
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Puts `context` before the message.
    #[doc(hidden)]
    pub fn within(mut self, context: impl Display) -> Self {
        self.0.message = format!("{}: {}", printable(&context.to_string()), self.0.message);
        if self.is_malformed() {
            self.0.origin = Origin::Plain;
        }
        self
    }

    /// Adds a line after the message.
    #[doc(hidden)]
    pub fn note(mut self, note: impl Display) -> Self {
        self.0.message = format!("{}\n  {}", self.0.message, printable(&note.to_string()));
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<mrhost_wire::Malformed> for Error {
    fn from(malformed: mrhost_wire::Malformed) -> Self {
        let mut error = error!(Plugin, "it emitted malformed data: {malformed}");
        error.0.origin = Origin::Malformed;
        error
    }
}

/// Gives another library's error a kind and a context.
pub trait OrError<T> {
    fn or_error<C: Display>(self, kind: ErrorKind, context: impl FnOnce() -> C) -> Result<T>;
}

impl<T, E: Display> OrError<T> for std::result::Result<T, E> {
    fn or_error<C: Display>(self, kind: ErrorKind, context: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|cause| Error::new(kind, &format!("{}: {cause:#}", context())))
    }
}

/// Whether a character would steer a terminal, or reorder the text around it.
pub fn steers(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// Spells out the characters that would steer a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if steers(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// At most `most` bytes of some text, with a mark where it was cut.
pub fn shortened(bytes: &[u8], most: usize) -> String {
    let mut text = String::from_utf8_lossy(&bytes[..bytes.len().min(most + 4)]).into_owned();
    if bytes.len() > most {
        text.truncate(text.floor_char_boundary(most));
        text.push('…');
    }
    text
}

/// The start of a record, key or cell, on one line.
pub fn excerpt(bytes: impl AsRef<[u8]>) -> String {
    printable(&shortened(bytes.as_ref(), 200)).replace('\n', "\\n")
}

/// How many slips of the hand lie between two names, whatever their case.
pub fn slips(one: &str, other: &str) -> usize {
    strsim::damerau_levenshtein(&one.to_lowercase(), &other.to_lowercase())
}

/// Whether one name looks like a slip of the hand for the other.
pub fn is_misspelling(one: &str, other: &str) -> bool {
    one != other && slips(one, other) <= 1
}

/// A hint at the name that was probably meant, or the list of all of them.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match known.iter().min_by_key(|other| slips(name, other)) {
        None => "there are none".into(),
        Some(best) if known.len() == 1 => format!("did you mean `{best}`?"),
        Some(best) => format!("did you mean `{best}`? There are: {}", excerpt(known.join(", "))),
    }
}
