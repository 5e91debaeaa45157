//! Modules and native code of earlier builds, in the user's cache folder.
//!
//! An entry is a file that is named after its key. It gets that name only when it is complete, so
//! processes need no lock. It ends in a hash of its key and contents, so a damaged one is a miss.

use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sha2::{Digest, Sha256};

use super::clang::Clang;
use crate::ffi::system;

/// Above this size, the oldest entries are removed.
const CAPACITY: u64 = 1 << 30;
/// One in this many new entries has the size checked.
const TRIM_INTERVAL: u8 = 128;

/// A hash of all that an entry depends on.
pub struct Key([u8; 32]);

pub struct Cache(PathBuf);

pub struct Entry {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// Tells one build of a program or a library from the next.
fn identity(file: &Path) -> String {
    let facts = fs::metadata(file).map(|it| (it.len(), it.mtime(), it.mtime_nsec()));
    format!("{:?} {:?}", fs::canonicalize(file).ok(), facts.ok())
}

static DRIVER: LazyLock<String> = LazyLock::new(|| {
    format!("{} {}", env!("CARGO_PKG_VERSION"), identity(&system::own_path().unwrap_or_default()))
});

/// Notes which file this driver is, before an upgrade can replace it.
pub fn identify_driver() {
    LazyLock::force(&DRIVER);
}

impl Key {
    /// The key of a `kind` of entry that this driver and `clang` make from `inputs`.
    pub fn new(kind: &str, clang: &Clang, inputs: &[&[u8]]) -> Self {
        let (mut hasher, clang) = (Sha256::new(), identity(clang.path()));
        for part in [kind, &DRIVER, &clang].map(str::as_bytes).iter().chain(inputs) {
            hasher.update((part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }

    fn seal(&self, bytes: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(self.0).chain_update(bytes).finalize().into()
    }
}

impl Cache {
    /// The user's cache, unless it can't be made or belongs to somebody else.
    pub fn open() -> Option<Self> {
        let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let home = || Some(std::env::home_dir()?.join(".cache"));
        Self::at(named.filter(|path| path.is_absolute()).or_else(home)?.join("passwright/opencl"))
    }

    fn at(folder: PathBuf) -> Option<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        let facts = fs::metadata(&folder).ok().filter(|facts| facts.uid() == system::user())?;
        if facts.mode() & 0o077 != 0 {
            fs::set_permissions(&folder, Permissions::from_mode(0o700)).ok()?;
        }
        Some(Self(folder))
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.0.join(key.0.map(|byte| format!("{byte:02x}")).concat())
    }

    pub fn find(&self, key: &Key) -> Option<Entry> {
        let path = self.path(key);
        fs::symlink_metadata(&path).ok().filter(|it| it.is_file() && it.uid() == system::user())?;
        let mut bytes = fs::read(&path).ok()?;
        let seal = bytes.split_off(bytes.len().checked_sub(32)?);
        (seal == key.seal(&bytes)).then_some(Entry { path, bytes })
    }

    /// Adds an entry, and gives its file. A shared library can be loaded from that.
    pub fn store(&self, key: &Key, bytes: &[u8]) -> Option<PathBuf> {
        if key.0[0].is_multiple_of(TRIM_INTERVAL) {
            self.trim(CAPACITY);
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.0).ok()?;
        file.write_all(&[bytes, &key.seal(bytes)].concat()).ok()?;
        let path = self.path(key);
        file.persist(&path).ok().map(|_| path)
    }

    fn trim(&self, capacity: u64) {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|it| Some((it.metadata().ok()?, it))).collect();
        files.sort_by_key(|(facts, _)| std::cmp::Reverse(facts.modified().ok()));
        let mut kept = 0;
        for (facts, entry) in files {
            kept += facts.len();
            if kept > capacity {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn entries_are_private_and_never_misread() {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        let (cache, one, two) =
            (Cache::at(folder.path().into()).unwrap(), Key([1; 32]), Key([2; 32]));
        let path = cache.store(&one, b"code").unwrap();
        assert_eq!(cache.find(&one).unwrap().bytes, b"code");
        assert_eq!(
            [&cache.0, &path].map(|it| fs::metadata(it).unwrap().mode() & 0o777),
            [0o700, 0o600]
        );

        fs::copy(&path, cache.path(&two)).unwrap();
        assert!(cache.find(&two).is_none(), "it is another key's");
        File::options().write(true).open(&path).unwrap().set_len(35).unwrap();
        assert!(cache.find(&one).is_none(), "it is cut short");
    }

    #[test]
    fn the_oldest_entries_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, old, new) =
            (Cache::at(folder.path().into()).unwrap(), Key([1; 32]), Key([2; 32]));
        cache.store(&new, b"new").unwrap();
        let file = File::open(cache.store(&old, b"old").unwrap()).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        cache.trim(50);
        assert!(cache.find(&old).is_none() && cache.find(&new).is_some());
    }
}
