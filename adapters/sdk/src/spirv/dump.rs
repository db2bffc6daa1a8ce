//! The files that `UR_SPIRV_DUMP` asks for: emitted source, and what a compiler made of it.
//!
//! A kernel's name may be long and hold any character, and two programs may use the same name. So a
//! file is named by the start of the name, with only letters and digits, and by a hash of all that
//! tells the compilation apart. Trouble with a file draws a warning and stops nothing.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::LazyLock;
use ur_api::setting;

const SETTING: &str = "UR_SPIRV_DUMP";
/// A file's name may have 255 bytes, of which the hash and the extension need some.
const NAME_CHARACTERS: usize = 100;

/// The files of one compilation, which differ in their extensions.
pub struct Dump {
    folder: &'static PathBuf,
    stem: String,
}

impl Dump {
    /// Returns `None` unless the user has named a folder. Compilations of one kernel get the same
    /// files only if they have the same `identity`.
    pub fn new(kernel: &str, identity: impl Hash) -> Option<Self> {
        static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| setting::path(SETTING));
        Some(Self {
            folder: FOLDER.as_ref()?,
            stem: file_stem(kernel, identity),
        })
    }

    /// Writes or replaces the file with this extension, and creates the folder if need be.
    pub fn write(&self, extension: &str, contents: &str) {
        let path = self.folder.join(format!("{}.{extension}", self.stem));
        let outcome = fs::create_dir_all(self.folder).and_then(|()| fs::write(&path, contents));
        if let Err(cause) = outcome {
            tracing::warn!("{SETTING}: cannot write {}: {cause}", path.display());
        }
    }
}

fn file_stem(kernel: &str, identity: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    (kernel, identity).hash(&mut hasher);
    let demangled = ur_trace::demangle(kernel);
    let readable = demangled.as_deref().unwrap_or(kernel);
    let words = readable.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut name = words.join("_");
    name.truncate(NAME_CHARACTERS);
    if name.is_empty() {
        name += "kernel";
    }
    format!("{name}-{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_a_plain_file_of_its_own() {
        let long = "é/x".repeat(500);
        let names = ["../../etc/passwd", "etc passwd", "", "..", "-rf", &long];
        let stems = names.map(|name| file_stem(name, 1));
        for (index, stem) in stems.iter().enumerate() {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
            assert!(stem.bytes().all(is_plain), "{stem}");
            assert!(stem.len() < 200 && !stem.starts_with('-'), "{stem}");
            assert!(!stems[..index].contains(stem), "{stem}");
        }
        assert_ne!(file_stem("add", 1), file_stem("add", 2));
        assert!(file_stem("_ZTS6MirrorIfE", 1).starts_with("Mirror_float-"));
    }
}
