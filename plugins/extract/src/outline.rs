//! Turns HTML into its lines of text and the blocks that hold them, in one pass, however the tags nest.

use std::convert::Infallible;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use crate::tags::{self, Kind, Tag};

/// An end tag is looked for among so many open elements, so that a page of unclosed ones takes linear time.
const MOST_SEARCHED: usize = 256;

#[derive(Default)]
pub struct Outline {
    /// The page, and then each block after the one that holds it.
    pub blocks: Vec<Block>,
    pub lines: Vec<Line>,
}

#[derive(Default)]
pub struct Block {
    pub parent: usize,
    pub is_main: bool,
    pub is_title: bool,
    pub is_surroundings: bool,
}

/// A paragraph, a row of a table, or all of a `<pre>`.
#[derive(Default)]
pub struct Line {
    pub text: String,
    pub block: usize,
    /// Its bytes, less spaces, and those of them that are in links.
    pub size: usize,
    pub linked: usize,
}

/// What holds for the text in an element.
#[derive(Clone, Copy, Default)]
struct Style {
    block: usize,
    is_hidden: bool,
    is_link: bool,
    is_preformatted: bool,
}

#[derive(Default)]
struct Builder {
    outline: Outline,
    open: Vec<(Vec<u8>, Style)>,
    tag: Tag,
    attribute: Vec<u8>,
    line: Line,
    /// What comes between the line so far and its next word.
    gap: &'static str,
    /// Whether the next line is the first of an item in a list.
    needs_bullet: bool,
}

pub fn of(html: &str) -> Outline {
    let mut builder = Builder::default();
    builder.outline.blocks.push(Block::default());
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| -> Option<Infallible> {
        builder.take(event);
        None
    });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(html, emitter).finish();
    builder.end_line();
    builder.outline
}

impl Builder {
    fn take(&mut self, event: CallbackEvent) {
        match event {
            CallbackEvent::OpenStartTag { name } => self.tag = Tag::new(name),
            CallbackEvent::AttributeName { name } => {
                name.clone_into(&mut self.attribute);
                self.tag.add_attribute(name);
            }
            CallbackEvent::AttributeValue { value } => self.tag.add_value(&self.attribute, value),
            CallbackEvent::CloseStartTag { self_closing } => self.start(self_closing),
            CallbackEvent::EndTag { name } => {
                let depth = self.open.iter().rev().take(MOST_SEARCHED).position(|(open, _)| open == name);
                (0..depth.map_or(0, |depth| depth + 1)).for_each(|_| self.end());
            }
            CallbackEvent::String { value } if !self.style().is_hidden => {
                self.add_text(&String::from_utf8_lossy(value))
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.open.last().map_or(Style::default(), |(_, style)| *style)
    }

    fn start(&mut self, is_self_closing: bool) {
        let tag = std::mem::take(&mut self.tag);
        while self.open.last().is_some_and(|(open, _)| tags::ends(&tag.name, open)) {
            self.end();
        }
        let kind = tags::kind(&tag.name);
        let mut style = self.style();
        // Some sites hide the whole page until a script has run.
        style.is_hidden |= tag.is_hidden && !matches!(&tag.name[..], b"html" | b"body");
        style.is_link |= tag.is_link;
        style.is_preformatted |= tag.name == b"pre";
        match kind {
            _ if style.is_hidden => {}
            Kind::Break => self.end_line(),
            Kind::Cell => self.gap = " | ",
            Kind::Block => {
                self.end_line();
                self.needs_bullet |= tag.name == b"li";
                let Tag { is_main, is_surroundings, .. } = tag;
                self.outline.blocks.push(Block {
                    parent: style.block,
                    is_main,
                    is_title: tag.name == b"h1",
                    is_surroundings,
                });
                style.block = self.outline.blocks.len() - 1;
            }
            _ => {}
        }
        let has_content = kind == Kind::Raw || !(is_self_closing || matches!(kind, Kind::Void | Kind::Break));
        if has_content {
            self.open.push((tag.name, style));
        }
    }

    fn end(&mut self) {
        if let Some((name, style)) = self.open.pop()
            && style.block != self.style().block
        {
            self.end_line();
            self.needs_bullet &= name != b"li";
        }
    }

    fn add_text(&mut self, text: &str) {
        let style = self.style();
        let mut size = 0;
        if style.is_link && matches!(text, "¶" | "§" | "#") {
            // A heading's link to itself.
            return;
        } else if style.is_preformatted {
            self.line.text.push_str(text);
            size = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
        } else {
            for (index, word) in text.split(char::is_whitespace).enumerate() {
                if index > 0 && self.gap.is_empty() {
                    self.gap = " ";
                }
                if !word.is_empty() {
                    self.add_word(word);
                    size += word.len();
                }
            }
        }
        self.line.block = style.block;
        self.line.size += size;
        self.line.linked += if style.is_link { size } else { 0 };
    }

    fn add_word(&mut self, word: &str) {
        let gap = std::mem::take(&mut self.gap);
        if !self.line.text.is_empty() {
            self.line.text.push_str(gap);
        } else if std::mem::take(&mut self.needs_bullet) {
            self.line.text.push_str("- ");
        }
        self.line.text.push_str(word);
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if line.size > 0 {
            self.outline.lines.push(line);
        }
    }
}
