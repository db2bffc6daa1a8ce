//! Compiled kernels on disk. Any trouble with the cache only means compiling again.
//!
//! A file is a digest of its name and its binary, then the binary. It appears whole, by a rename,
//! so any number of processes can share the cache. There are sixteen folders, so that a write has
//! to look through only a share of the files to keep the bound.

use crate::driver;
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;
use ur_adapter_sdk::prelude::setting;

/// A key's folder is named by its first hexadecimal digit.
const FOLDERS: u64 = 16;
const DEFAULT_MIB: u32 = 1024;

/// A digest in hexadecimal.
#[derive(Hash)]
pub struct Key(String);

impl Key {
    pub fn of(parts: &[&str]) -> Self {
        let mut digest = Sha256::new();
        for part in parts {
            digest.update(part);
            digest.update([0]);
        }
        Self(format!("{:x}", digest.finalize()))
    }

    /// What a file starts with, so that a damaged or misplaced one is noticed.
    fn checksum(&self, binary: &[u8]) -> [u8; 32] {
        Sha256::new()
            .chain_update(&self.0)
            .chain_update(binary)
            .finalize()
            .into()
    }
}

pub fn read(key: &Key) -> Option<Vec<u8>> {
    let path = CACHE.as_ref()?.folder(key).join(&key.0);
    let contents = fs::read(&path).ok()?;
    let (checksum, binary) = contents.split_first_chunk()?;
    if *checksum != key.checksum(binary) {
        return None;
    }
    // Eviction goes by this time, since many file systems do not keep the time of a read.
    if let Ok(file) = File::open(path) {
        let _ = file.set_modified(SystemTime::now());
    }
    Some(binary.into())
}

pub fn write(key: &Key, binary: &[u8]) {
    if let Some(cache) = &*CACHE
        && let Err(cause) = cache.write(key, binary)
    {
        tracing::info!("a compiled program is not kept: {cause}");
    }
}

static CACHE: LazyLock<Option<Cache>> = LazyLock::new(Cache::open);

struct Cache {
    root: PathBuf,
    max_folder_bytes: u64,
}

/// The order is that of last use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CachedFile {
    last_use: Option<SystemTime>,
    bytes: u64,
    path: PathBuf,
}

impl Cache {
    fn open() -> Option<Self> {
        let max_bytes = u64::from(max_mebibytes()) << 20;
        if max_bytes == 0 {
            return None;
        }
        let root = base_folder()?.join("unified-runtime-cuda-1");
        if let Err(cause) = make_private(&root) {
            tracing::info!(
                "compiled programs are not kept in {}: {cause}",
                root.display()
            );
            return None;
        }
        Some(Self {
            root,
            max_folder_bytes: max_bytes / FOLDERS,
        })
    }

    fn folder(&self, key: &Key) -> PathBuf {
        self.root.join(&key.0[..1])
    }

    fn write(&self, key: &Key, binary: &[u8]) -> io::Result<()> {
        let folder = self.folder(key);
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&[&key.checksum(binary)[..], binary].concat())?;
        file.persist(folder.join(&key.0))?;
        self.evict(&folder)
    }

    /// Keeps the files of `folder` that were used last, as far as they fit.
    fn evict(&self, folder: &Path) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in folder.read_dir()?.flatten() {
            // Another process may have removed the file meanwhile.
            if let Ok(metadata) = entry.metadata() {
                files.push(CachedFile {
                    last_use: metadata.modified().ok(),
                    bytes: metadata.len(),
                    path: entry.path(),
                });
            }
        }
        files.sort();
        let mut kept_bytes = 0;
        for file in files.into_iter().rev() {
            if kept_bytes + file.bytes > self.max_folder_bytes {
                let _ = fs::remove_file(file.path);
            } else {
                kept_bytes += file.bytes;
            }
        }
        Ok(())
    }
}

fn max_mebibytes() -> u32 {
    let parse = |text: &str| {
        text.parse()
            .map_err(|_| format!("{text:?} is not a number of MiB"))
    };
    match setting::parse("UR_CUDA_CACHE_MIB", parse) {
        Ok(mebibytes) => mebibytes.unwrap_or(DEFAULT_MIB),
        Err(problem) => {
            tracing::warn!("{problem}");
            DEFAULT_MIB
        }
    }
}

fn base_folder() -> Option<PathBuf> {
    if let Some(folder) = setting::path("UR_CUDA_CACHE_DIR") {
        return Some(folder);
    }
    match setting::path("XDG_CACHE_HOME") {
        Some(folder) if folder.is_absolute() => Some(folder),
        _ => Some(std::env::home_dir()?.join(".cache")),
    }
}

/// Creates the cache's folder, and refuses one that is not this user's alone. Whoever could write
/// there could choose the code that runs.
fn make_private(root: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(root)?;
    let metadata = root.metadata()?;
    if metadata.uid() != driver::effective_user() || metadata.mode() & 0o077 != 0 {
        return Err(io::Error::other("other users have access to it"));
    }
    Ok(())
}
