//! The names that outputs may have. They come from plugins, and become part of file names.

use mrhost_base::error::excerpt;

/// Says why `name` cannot name an output, if it cannot. The main output's name is empty.
pub fn check_name(name: &str) -> Result<(), String> {
    let allowed = |character: char| character.is_alphanumeric() || "._-=+".contains(character);
    let is_plain = name.len() <= 128 && name.starts_with(char::is_alphanumeric) && name.chars().all(allowed);
    if name.is_empty() || (is_plain && !name.eq_ignore_ascii_case("part")) {
        return Ok(());
    }
    Err(format!(
        "`{}` cannot name an output: use up to 128 bytes of letters, digits and ._-=+, a letter or digit first, and not `part`",
        excerpt(name)
    ))
}
