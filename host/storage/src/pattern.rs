//! What globs mean, wherever the files are kept.

use mrhost_base::error::{Result, fail};

const MOST_ALTERNATIVES: usize = 10_000;

/// Hadoop's rule for what a folder or glob leaves out. A partition's folder, like `_c0=1`, is never hidden.
pub fn is_hidden(name: &[u8]) -> bool {
    match name.first() {
        Some(b'_') => !name.contains(&b'='),
        first => first == Some(&b'.'),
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
