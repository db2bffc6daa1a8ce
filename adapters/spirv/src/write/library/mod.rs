//! The helper functions that a translation calls, of which it gets only those that it needs.
//!
//! Every translation starts with its dialect's prelude. In the other files each paragraph defines
//! the first `ur_` name in it. `ur_f__a__b` is the paragraph of exactly that name if there is one,
//! and otherwise the template `ur_f__$1__$2` with `a` for `$1` and `b` for `$2`. A dialect's
//! paragraph wins over a common one of the same name. A name that no paragraph defines is the
//! language's own function.

use std::collections::{HashMap, HashSet};

const PREFIX: &str = "ur_";
const COMMON_PRELUDE: &str = include_str!("prelude.h");
const COMMON_FILES: [&str; 2] = [include_str!("common.c"), include_str!("maths.c")];

pub struct Library {
    prelude: String,
    /// The paragraphs whose name has no parameter, by that name.
    exact: HashMap<String, String>,
    /// The others, by the start of their name.
    templates: HashMap<String, String>,
}

fn helper_names(text: &str) -> impl Iterator<Item = &str> {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_$".contains(letter));
    words.filter(|word| word.starts_with(PREFIX))
}

fn without_comments(text: &str) -> String {
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    lines.map(|line| format!("{line}\n")).collect()
}

/// The name of a helper without its parameters.
fn stem(name: &str) -> &str {
    name.split("__").next().unwrap_or(name)
}

impl Library {
    pub fn new(prelude: &str, files: &[&str]) -> Self {
        let mut library = Self {
            prelude: without_comments(prelude) + &without_comments(COMMON_PRELUDE),
            exact: HashMap::new(),
            templates: HashMap::new(),
        };
        library.add(&COMMON_FILES);
        library.add(files);
        library
    }

    /// These files' paragraphs win over those that were added before, but not over each other.
    fn add(&mut self, files: &[&str]) {
        let mut added = HashSet::new();
        let paragraphs = files.iter().flat_map(|file| file.split("\n\n"));
        for paragraph in paragraphs.map(without_comments) {
            let Some(name) = helper_names(&paragraph).next() else {
                continue;
            };
            let is_template = name.contains('$');
            let (table, key) = if is_template {
                (&mut self.templates, stem(name).to_owned())
            } else {
                (&mut self.exact, name.to_owned())
            };
            let is_new = added.insert((is_template, key.clone()));
            debug_assert!(is_new, "the library defines {name} twice");
            table.insert(key, paragraph);
        }
    }

    pub fn defines(&self, name: &str) -> bool {
        self.exact.contains_key(name) || self.templates.contains_key(stem(name))
    }

    /// The prelude, and every helper that the code needs, each after those that it calls.
    pub fn definitions_for(&self, code: &str) -> String {
        let mut source = self.prelude.clone();
        let mut defined = HashSet::new();
        for name in helper_names(code) {
            self.define(name, &mut defined, &mut source);
        }
        source
    }

    fn define(&self, name: &str, defined: &mut HashSet<String>, source: &mut String) {
        if defined.contains(name) {
            return;
        }
        defined.insert(name.into());
        let text = self.text_of(name);
        for used in helper_names(&text) {
            self.define(used, defined, source);
        }
        source.extend([&text, "\n"]);
    }

    fn text_of(&self, name: &str) -> String {
        if let Some(text) = self.exact.get(name) {
            return text.clone();
        }
        let Some(template) = self.templates.get(stem(name)) else {
            let spelling = if name.ends_with("__f32") {
                "OWN_FOR_FLOATS"
            } else {
                "OWN"
            };
            return format!(
                "#define {name} {spelling}({})\n",
                &stem(name)[PREFIX.len()..]
            );
        };
        let parameters = name.split("__").enumerate().skip(1);
        parameters.fold(template.clone(), |text, (index, parameter)| {
            text.replace(&format!("${index}"), parameter)
        })
    }
}
