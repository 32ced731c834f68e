//! What globs mean, wherever the files are kept.

use std::collections::BTreeSet;

use glob::Pattern;

use mrhost_base::error::{ErrorKind, OrError, Result, fail};

const MOST_ALTERNATIVES: usize = 10_000;

/// Spark's rule for what a folder or glob leaves out. A partition's folder, like `_c0=1`, is never hidden.
/// `hadoop fs -put` gives a file the suffix `._COPYING_` until it is whole.
pub fn is_hidden(name: &[u8]) -> bool {
    name.starts_with(b".")
        || (name.starts_with(b"_") && !name.contains(&b'='))
        || name.ends_with(b"._COPYING_")
}

/// Chooses among the paths below a folder: those that match a glob or lie in a folder that does, and are not hidden.
pub struct Glob(Vec<Pattern>);

impl Glob {
    /// An empty `text` chooses all.
    pub fn new(text: &str) -> Result<Self> {
        let names = text.split('/').filter(|name| !name.is_empty());
        let patterns = names.map(Pattern::new).collect::<Result<_, _>>();
        patterns.map(Self).or_error(ErrorKind::Call, || format!("{text} is not a valid glob"))
    }

    pub fn chooses(&self, path: &str) -> bool {
        self.is_visible(path) && self.follow(path).contains(&self.0.len())
    }

    /// Whether a path in `folder` can be chosen.
    pub fn reaches_into(&self, folder: &str) -> bool {
        self.is_visible(folder) && !self.follow(folder).is_empty()
    }

    /// A hidden name counts only where the glob spells it out.
    fn is_visible(&self, path: &str) -> bool {
        let is_spelled = |name| self.0.iter().any(|pattern| pattern.as_str() == name);
        path.split('/').all(|name| !is_hidden(name.as_bytes()) || is_spelled(name))
    }

    /// How many of the glob's names `path` can have used up. With `**` there are several answers.
    fn follow(&self, path: &str) -> BTreeSet<usize> {
        let is_any_folders = |at: usize| self.0.get(at).is_some_and(|pattern| pattern.as_str() == "**");
        let enter = |at: usize| at..=(at..).find(|at| !is_any_folders(*at)).unwrap_or(at);
        let mut places: BTreeSet<usize> = enter(0).collect();
        for name in path.split('/') {
            let next = places.into_iter().filter_map(|at| match self.0.get(at) {
                Some(pattern) if !is_any_folders(at) => pattern.matches(name).then_some(at + 1),
                _ => Some(at),
            });
            places = next.flat_map(enter).collect();
        }
        places
    }
}

/// The patterns that `pattern` stands for, in order, once each `{a,b}` is spelled out.
pub fn alternatives(pattern: &str) -> Result<Vec<String>> {
    let mut open = vec![pattern.to_owned()];
    let mut done = Vec::new();
    while let Some(next) = open.pop() {
        match next.split_once('}').and_then(|(front, after)| Some((front.rsplit_once('{')?, after))) {
            Some(((before, choices), after)) => {
                open.extend(choices.rsplit(',').map(|choice| format!("{before}{choice}{after}")))
            }
            None => done.push(next),
        }
        if open.len() + done.len() > MOST_ALTERNATIVES {
            fail!(Call, "the braces in {pattern} stand for more than {MOST_ALTERNATIVES} patterns");
        }
    }
    Ok(done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_chooses_what_the_library_matches_and_reaches_every_such_path() {
        let mut random = fastrand::Rng::with_seed(1);
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        for _ in 0..5000 {
            let mut pick = |names: &[&'static str]| -> Vec<&str> {
                (0..random.usize(1..5)).filter_map(|_| random.choice(names).copied()).collect()
            };
            let (text, path) = (pick(&["a", "b", "*", "a?", "**"]).join("/") + "/*", pick(&["a", "b", "ab"]));
            let (ours, theirs) = (Glob::new(&text).unwrap(), Pattern::new(&text).unwrap());
            let mut starts = (1..=path.len()).map(|count| path[..count].join("/"));
            let is_chosen = starts.clone().any(|start| theirs.matches_with(&start, options));
            assert_eq!(ours.chooses(&path.join("/")), is_chosen, "{text} {path:?}");
            assert!(!is_chosen || starts.all(|folder| ours.reaches_into(&folder)));
        }
    }
}
