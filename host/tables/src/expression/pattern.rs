//! Regular expressions, with a bound on the time that one search can take.

use mrhost_base::error::{Result, error, excerpt, fail};
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

const MOST_POSITIONS: usize = 2000;
const MOST_COMPILED: usize = 4 << 20;
const CACHE: usize = 512 << 10;

pub struct Pattern {
    pub regex: Regex,
    /// A search follows at most so many paths at each byte.
    pub positions: usize,
    /// About what it takes with its caches.
    pub memory: usize,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let invalid = |why: String| {
            error!(
                Call,
                "`{}` is no regular expression: {}",
                excerpt(text),
                why.lines().last().unwrap_or_default()
            )
        };
        if text.len() > MOST_POSITIONS {
            fail!(Limit, "a regular expression may have {MOST_POSITIONS} bytes");
        }
        let parsed = regex_syntax::parse(text).map_err(|cause| invalid(cause.to_string()))?;
        // Each path carries the bounds of all groups.
        let positions =
            positions(&parsed).saturating_mul(1 + parsed.properties().explicit_captures_len() / 8);
        if positions > MOST_POSITIONS {
            fail!(
                Limit,
                "a regular expression may stand for {MOST_POSITIONS} characters, with its repeats written out"
            );
        }
        let build = |size: usize| {
            RegexBuilder::new(text).size_limit(size).dfa_size_limit(CACHE).build().map(|regex| (regex, size))
        };
        let (regex, size) = build(MOST_COMPILED / 32)
            .or_else(|_| build(MOST_COMPILED))
            .map_err(|cause| invalid(cause.to_string()))?;
        Ok(Self { regex, positions: positions.max(1), memory: size + CACHE })
    }
}

fn positions(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeat) => {
            positions(&repeat.sub).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        HirKind::Capture(group) => positions(&group.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(positions).fold(0, usize::saturating_add)
        }
        HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => 1,
    }
}
