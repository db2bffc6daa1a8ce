//! Compiled programs on disk. Any trouble with the cache only means compiling again.
//!
//! A file is a digest of its name and its binary, then the binary. It appears whole, by a rename. There are
//! sixteen folders, so that a write has to look through only a share of the files to keep the bound.

use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;
use ur_adapter_sdk::prelude::setting;

const FOLDERS: u64 = 16;
const DEFAULT_MIB: u64 = 1024;

/// A digest in hexadecimal.
pub struct Key(String);

impl Key {
    pub fn of(parts: &[&str]) -> Self {
        let digest = parts.iter().fold(Sha256::new(), |digest, part| {
            digest.chain_update(part).chain_update([0])
        });
        Self(format!("{:x}", digest.finalize()))
    }

    fn seal(&self, binary: &[u8]) -> [u8; 32] {
        Sha256::new()
            .chain_update(&self.0)
            .chain_update(binary)
            .finalize()
            .into()
    }
}

struct Cache {
    root: PathBuf,
    folder_bytes: u64,
}

static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
    let mebibytes = setting::parse("UR_CUDA_CACHE_MIB", |text| {
        text.parse::<u32>()
            .map_err(|_| format!("{text:?} is not a number of MiB"))
    });
    let mebibytes = mebibytes
        .inspect_err(|problem| tracing::warn!("{problem}"))
        .ok()
        .flatten()
        .map_or(DEFAULT_MIB, u64::from);
    let base = setting::get("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|base| base.is_absolute());
    let base = setting::get("UR_CUDA_CACHE_DIR")
        .map(PathBuf::from)
        .or(base)
        .or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let root = base
        .filter(|_| mebibytes > 0)?
        .join("unified-runtime-cuda-1");
    make_private(&root)
        .inspect_err(|cause| {
            tracing::info!(
                "compiled programs are not kept in {}: {cause}",
                root.display()
            )
        })
        .ok()?;
    Some(Cache {
        root,
        folder_bytes: (mebibytes << 20) / FOLDERS,
    })
});

/// Whoever could write there could choose the code that runs.
fn make_private(root: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(root)?;
    let about = root.metadata()?;
    // SAFETY: the call has no arguments and cannot fail.
    let is_private = about.uid() == unsafe { libc::geteuid() } && about.mode() & 0o077 == 0;
    if is_private {
        Ok(())
    } else {
        Err(io::Error::other("other users have access to it"))
    }
}

impl Cache {
    fn folder(&self, key: &Key) -> PathBuf {
        self.root.join(&key.0[..1])
    }

    fn write(&self, key: &Key, binary: &[u8]) -> io::Result<()> {
        let folder = self.folder(key);
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&[&key.seal(binary)[..], binary].concat())?;
        file.persist(folder.join(&key.0))?;
        // Keeps the files that were used last.
        let describe = |entry: fs::DirEntry| {
            entry
                .metadata()
                .ok()
                .map(|about| (about.modified().ok(), about.len(), entry.path()))
        };
        let (mut files, mut total) = (
            Vec::from_iter(folder.read_dir()?.flatten().filter_map(describe)),
            0,
        );
        files.sort();
        for (_, bytes, path) in files.into_iter().rev() {
            if total + bytes > self.folder_bytes {
                _ = fs::remove_file(path)
            } else {
                total += bytes
            }
        }
        Ok(())
    }
}

pub fn read(key: &Key) -> Option<Vec<u8>> {
    let path = CACHE.as_ref()?.folder(key).join(&key.0);
    let contents = fs::read(&path).ok()?;
    let (_, binary) = contents
        .split_first_chunk()
        .filter(|(seal, binary)| **seal == key.seal(binary))?;
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    Some(binary.into())
}

pub fn write(key: &Key, binary: &[u8]) {
    if let Some(Err(cause)) = CACHE.as_ref().map(|cache| cache.write(key, binary)) {
        tracing::info!("a compiled program is not kept: {cause}");
    }
}
