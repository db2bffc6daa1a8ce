//! The oneAPI releases by name. The facts about each are in [`oneapi`].

use crate::libsycl::Libsycl;
use std::fmt;
use std::path::{Path, PathBuf};
use ur_api::release::oneapi::{self, OneApi};
use ur_api::setting;

/// The variable that names the release for a process whose libsycl does not tell it.
pub const VARIABLE: &str = "UR_ONEAPI_RELEASE";

/// The release of a libsycl. The older compares as the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    /// Any other release. [`Libsycl::objection`] tells an older one from a newer one.
    Unserved,
    V2025_3,
    V2026_0,
    V2026_1,
    V2026_2,
}

impl Release {
    /// The variant for each entry of [`oneapi::SERVED`], in the same order.
    const SERVED: [Self; oneapi::SERVED.len()] =
        [Self::V2025_3, Self::V2026_0, Self::V2026_1, Self::V2026_2];

    /// Each served release with its facts, oldest first.
    pub(crate) fn served() -> impl DoubleEndedIterator<Item = (Self, &'static OneApi)> {
        Self::SERVED.into_iter().zip(oneapi::SERVED.iter().copied())
    }

    /// What is known of the release, if it is served.
    pub fn facts(self) -> Option<&'static OneApi> {
        let (_, facts) = Self::served().find(|&(release, _)| release == self)?;
        Some(facts)
    }

    /// Reads the name of a served release. It takes a patch version too, such as `2026.1.2`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let year_and_update: Vec<_> = setting::clean(text).split('.').take(2).collect();
        let names: Vec<_> = Self::served()
            .map(|(release, facts)| (facts.name, release))
            .collect();
        setting::choose(&year_and_update.join("."), &names)
    }

    /// The release that [`VARIABLE`] names.
    pub fn from_environment() -> Result<Option<Self>, String> {
        setting::parse(VARIABLE, Self::parse)
    }

    /// One libsycl of each release that the folder holds, oldest first.
    pub fn in_folder(folder: &Path) -> Vec<(Self, PathBuf)> {
        let found = Libsycl::in_folder(folder).into_iter();
        found.map(|found| (found.release, found.path)).collect()
    }

    /// The release of this libsycl, or `None` if the file cannot be read as a library.
    pub fn of_libsycl(path: &Path) -> Option<Self> {
        Some(Libsycl::read(path)?.release)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.facts().map_or(oneapi::UNSERVED, |facts| facts.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variant_has_the_facts_of_its_name() {
        for (release, facts) in Release::served() {
            assert_eq!(
                format!("{release:?}"),
                format!("V{}", facts.name.replace('.', "_"))
            );
            assert_eq!(Release::parse(facts.name), Ok(release));
        }
    }
}
