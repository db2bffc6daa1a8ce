//! Environment variables, read as people type them.

/// Removes the spaces and quotes around a value.
pub fn clean(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'“”‘’".contains(c))
}

/// The cleaned value of a variable. An empty one counts as unset.
pub fn get(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(clean(&value.to_string_lossy()).to_owned()).filter(|value| !value.is_empty())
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
    choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
        .map(|choice| choice.1)
        .ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
            format!("{text:?} is not one of {}", names.join(", "))
        })
}

/// Reads a variable with `parse`. The error names the variable.
pub fn parse<T>(
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    get(name)
        .map(|text| parse(&text).map_err(|problem| format!("{name}: {problem}")))
        .transpose()
}

pub fn switch(text: &str) -> Result<bool, String> {
    let on = ["1", "on", "true", "yes"].map(|name| (name, true));
    let off = ["0", "off", "false", "no"].map(|name| (name, false));
    choose(text, &[on, off].concat())
}
