//! The helper functions that a translation calls, of which it gets only those that it needs.
//!
//! A dialect's file starts with what every translation gets, up to a line of dashes. After that, and in
//! `common.c`, each paragraph defines the first `ur_` name in it. `ur_f__a__b` is the paragraph `ur_f` with `a`
//! for `$1` and `b` for `$2`. A name that no paragraph defines is the language's own function.

use crate::Dialect;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

const PREFIX: &str = "ur_";

struct Library {
    header: &'static str,
    paragraphs: HashMap<&'static str, &'static str>,
}

static CUDA: LazyLock<Library> = LazyLock::new(|| Library::new(include_str!("cuda.cu")));
static OPENCL: LazyLock<Library> = LazyLock::new(|| Library::new(include_str!("opencl.cl")));

fn helpers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_$".contains(letter))
        .filter(|word| word.starts_with(PREFIX))
}

impl Library {
    fn new(file: &'static str) -> Self {
        let (header, own) = file.split_once("// ----\n").unwrap_or_default();
        let named = |paragraph: &'static str| {
            Some((helpers(paragraph).next()?.split("__").next()?, paragraph))
        };
        Self {
            header,
            paragraphs: [include_str!("common.c"), own]
                .iter()
                .flat_map(|text| text.split("\n\n"))
                .filter_map(named)
                .collect(),
        }
    }

    fn define(&self, helper: &str, defined: &mut HashSet<String>, source: &mut String) {
        if !defined.insert(helper.into()) {
            return;
        }
        let parts: Vec<_> = helper.split("__").collect();
        let text = match self.paragraphs.get(parts[0]) {
            Some(&text) => (1..parts.len()).fold(text.to_owned(), |text, index| {
                text.replace(&format!("${index}"), parts[index])
            }),
            None => format!(
                "#define {helper} OWN_{}({})",
                parts.get(1).filter(|&&ty| ty == "f32").unwrap_or(&"any"),
                &parts[0][PREFIX.len()..]
            ),
        };
        helpers(&text).for_each(|used| self.define(used, defined, source));
        source.extend([text.trim(), "\n\n"]);
    }
}

pub fn with_definitions(code: &str, dialect: Dialect) -> String {
    let (library, mut source) = match dialect {
        Dialect::Cuda => (&*CUDA, String::new()),
        Dialect::OpenCl {
            has_generic_space,
            has_sub_groups,
            most_sub_groups,
        } => {
            let [generic, sub_groups] = [has_generic_space, has_sub_groups].map(u8::from);
            (
                &*OPENCL,
                format!(
                    "#define HAS_GENERIC {generic}\n#define HAS_SUB_GROUPS {sub_groups}\n#define MOST_SUB_GROUPS {most_sub_groups}\n"
                ),
            )
        }
    };
    source.extend([library.header, include_str!("common.h")]);
    let mut defined = HashSet::new();
    helpers(code).for_each(|helper| library.define(helper, &mut defined, &mut source));
    source + "// The program.\n" + code
}
