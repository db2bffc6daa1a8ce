//! Environment variables, read as people type them.
//!
//! Stray spaces, quotes and letter case never matter, an empty value counts as unset, and each
//! error is a sentence that says what would be valid.

use std::path::PathBuf;

/// Removes the spaces and quotes around a value.
pub fn clean(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || "\"'“”‘’".contains(letter))
}

/// The cleaned value of a variable. An empty one counts as unset.
pub fn get(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    match clean(&value.to_string_lossy()) {
        "" => None,
        cleaned => Some(cleaned.into()),
    }
}

/// Like [`get`], for a file's name. One that is not UTF-8 is taken as it is.
pub fn path(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name)?;
    match value.to_str() {
        Some(_) => get(name).map(PathBuf::from),
        None => Some(value.into()),
    }
}

/// The cleaned parts of a list, without the empty ones.
pub fn parts<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    text.split(separators)
        .map(clean)
        .filter(|part| !part.is_empty())
}

/// Picks the choice that `text` names, in any letter case. The error lists the valid names.
pub fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let text = clean(text);
    for &(name, choice) in choices {
        if name.eq_ignore_ascii_case(text) {
            return Ok(choice);
        }
    }
    let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
    Err(format!("{text:?} is not one of {}", names.join(", ")))
}

/// Reads a variable with `parse`. The error names the variable.
pub fn parse<T>(
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    let Some(text) = get(name) else {
        return Ok(None);
    };
    match parse(&text) {
        Ok(value) => Ok(Some(value)),
        Err(problem) => Err(format!("{name}: {problem}")),
    }
}

/// Reads one of the usual words for on and off.
pub fn switch(text: &str) -> Result<bool, String> {
    let on = ["1", "on", "true", "yes"].map(|name| (name, true));
    let off = ["0", "off", "false", "no"].map(|name| (name, false));
    choose(text, &[on, off].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_quotes_and_case_do_not_matter() {
        assert_eq!(switch(" “On” "), Ok(true));
        assert_eq!(switch("'NO'"), Ok(false));
        assert_eq!(Vec::from_iter(parts(" a,, 'b' ;", &[',', ';'])), ["a", "b"]);
    }

    #[test]
    fn an_error_lists_the_choices() {
        let error = choose("c", &[("a", 1), ("b", 2)]).unwrap_err();
        assert_eq!(error, r#""c" is not one of a, b"#);
    }
}
