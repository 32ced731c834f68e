//! Finds the modules that Python source imports, without running it.

use std::sync::LazyLock;

use regex::bytes::Regex;

const LONGEST_NAME: usize = 255;

/// An import of either form, or a call of `import_module` or `__import__` with a literal name. Comments and strings
/// are matched too, so that nothing inside them is.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\bfrom[ \t]*(?<package>[ \t.][\w.\x80-\xff]*?)(?:[ \t]|\\\r?\n)*\bimport\b(?:[ \t]|\\\r?\n)*(?<members>\((?:#[^\n]*|[^)#])*\)|(?:[\w, \t*\x80-\xff]|\\\r?\n)+)",
        r"\bimport[ \t]+(?<modules>(?:[\w., \t\x80-\xff]|\\\r?\n)+)",
        r#"(?:\bimport_module|\b__import__)\(\s*(?:"(?<double>[\w.]+)"|'(?<single>[\w.]+)')"#,
        r"#[^\n]*",
        r#""""(?:\\.|[^\\])*?""""#,
        r"'''(?:\\.|[^\\])*?'''",
        r#""(?:\\\r?.|[^"\\\n])*""#,
        r"'(?:\\\r?.|[^'\\\n])*'",
    ];
    Regex::new(&format!("(?s-u){}", forms.join("|"))).expect("it is a constant")
});

/// The full names of what `source` imports. `package` is the one that it lies in, or empty.
///
/// `from a import b` gives `a` and `a.b`, since `b` may be a module; `from a import *` gives `a` and `a.*`.
pub fn imported_by(source: &[u8], package: &str) -> Vec<String> {
    let mut names = Vec::new();
    for token in TOKEN.captures_iter(source) {
        let text = |group| token.name(group).map(|found| String::from_utf8_lossy(found.as_bytes()));
        if let (Some(from), Some(members)) = (text("package"), text("members")) {
            let from = absolute(from.trim(), package);
            if from.len() > LONGEST_NAME {
                continue;
            }
            names.extend(listed(&members).iter().map(|member| format!("{from}.{member}")));
            names.push(from);
        } else if let Some(modules) = text("modules").or(text("double")).or(text("single")) {
            names.extend(listed(&modules).iter().map(|module| absolute(module, package)));
        }
    }
    names.retain(|name| name.len() <= LONGEST_NAME && name.split('.').all(|part| !part.is_empty()));
    names
}

/// The names of a list such as `(a as b, c)`.
fn listed(list: &str) -> Vec<String> {
    let lines = list.lines().filter_map(|line| line.split('#').next());
    let list = lines.collect::<Vec<_>>().join(" ").replace(['(', ')', '\\'], " ");
    list.split(',').filter_map(|item| item.split_whitespace().next()).map(String::from).collect()
}

/// Resolves the dots with which a relative name starts.
fn absolute(name: &str, package: &str) -> String {
    let rest = name.trim_start_matches('.');
    let Some(levels_up) = (name.len() - rest.len()).checked_sub(1) else { return name.into() };
    let mut parts: Vec<&str> = package.split('.').collect();
    parts.truncate(parts.len().saturating_sub(levels_up));
    parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
    parts.join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_import_counts() {
        let source = "import a, b.c as d\r\n  from e.f import g, \\\n h\nfrom . import i\nif 1: import j\n\
            from ..k import (l,  # (x), y\n m as n)\nfrom o import *\n\
            importlib.import_module('q.r'); __import__(\"s\")\nimport é";
        let expected = "a b.c e.f.g e.f.h e.f p.z.i p.z j p.k.l p.k.m p.k o.* o q.r s é";
        assert_eq!(imported_by(source.as_bytes(), "p.z").join(" "), expected);
    }

    #[test]
    fn strings_and_comments_do_not() {
        let source = "'app'\n# import a\n\"\"\"\nimport b ' \\\"\"\"\n\"\"\"\n'import c'; \"\\\" import d\"\n\
            import_module(name)\nyield from x\nimport e";
        assert_eq!(imported_by(source.as_bytes(), ""), ["e"]);
    }
}
