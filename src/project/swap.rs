//! Changes a file that another program may be saving at the same moment.
//!
//! Nothing is renamed over the file. The new text and the file exchange names, so whatever was there still has a
//! name afterwards. If that is not what we had read, they are exchanged back. Otherwise it waits beside the file,
//! until `leftovers` has made sure that no late write reached it.

use std::{
    ffi::OsString,
    fs::{self, Metadata},
    io::{self, ErrorKind, Read, Seek, Write},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::{
    digest::{Fingerprint, digest},
    disk::{self, Finish},
    system::{self, Lease},
};
use crate::syntax::with_deep_stack;

/// A save takes milliseconds, even on a busy machine. A file that is open for longer is being kept open.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(2);
const ASIDE_SUFFIX: &str = ".flake-monster-aside";

/// The file is as the other program left it, so the attempt can be made again from the start.
#[derive(Debug, thiserror::Error)]
#[error("another program has it open for writing, or keeps changing it")]
pub(super) struct Contended;

/// The result of `attempt` for each item. Those that are [`Contended`] are tried again for a while.
pub(super) fn patiently<T: Sync, U: Send>(items: &[T], attempt: impl Fn(&T) -> Result<U> + Sync) -> Vec<Result<U>> {
    let is_contended = |result: &Result<U>| result.as_ref().is_err_and(|error| error.is::<Contended>());
    with_deep_stack(|| {
        let mut results: Vec<_> = items.par_iter().map(&attempt).collect();
        let deadline = Instant::now() + PATIENCE;
        while results.iter().any(is_contended) && Instant::now() < deadline {
            thread::sleep(PAUSE);
            let pending = results.par_iter_mut().zip(items).filter(|(result, _)| is_contended(result));
            pending.for_each(|(result, item)| *result = attempt(item));
        }
        results
    })
}

/// A file that nobody has open for writing, as far as the system can tell. A new writer waits while this lives.
pub(super) struct Held<'a> {
    path: &'a Path,
    lease: Lease,
    pub bytes: Vec<u8>,
    pub metadata: Metadata,
}

impl<'a> Held<'a> {
    /// Nothing if no regular file is at `path`.
    pub fn open(path: &'a Path) -> Result<Option<Held<'a>>> {
        Held::take(path, false)
    }

    /// The file, if it still holds `expected`.
    pub fn expecting(path: &'a Path, expected: &[u8]) -> Result<Held<'a>> {
        Ok(Held::open(path)?.filter(|held| held.bytes == expected).ok_or(Contended)?)
    }

    fn take(path: &'a Path, to_write: bool) -> Result<Option<Held<'a>>> {
        let mut lease = match Lease::take(path, to_write) {
            Ok(Some(lease)) => lease,
            Ok(None) => bail!(Contended),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            Err(_) if path.symlink_metadata().is_ok_and(|found| !found.is_file()) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let (metadata, mut bytes) = (lease.file.metadata()?, Vec::new());
        if !metadata.is_file() {
            return Ok(None);
        }
        lease.file.read_to_end(&mut bytes)?;
        Ok(Some(Held { path, lease, bytes, metadata }))
    }

    /// Gives this file's name to `incoming`, and that one's name to this file.
    pub fn exchange_with(&self, incoming: &Path) -> Result<()> {
        if !self.is_undisturbed_at(self.path) {
            bail!(Contended);
        }
        exchange(incoming, self.path)?;
        if !self.is_undisturbed_at(incoming) {
            // A writer that the lease holds up finds its file back under its name.
            exchange(incoming, self.path)?;
            bail!(Contended);
        }
        Ok(())
    }

    /// Lets writers in again.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn remove(self) -> Result<()> {
        if self.lease.is_contested() {
            bail!(Contended);
        }
        Ok(fs::remove_file(self.path)?)
    }

    fn is_undisturbed_at(&self, name: &Path) -> bool {
        let version = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
        let is_same = |found: Metadata| {
            system::is_same_file(&found, &self.metadata) && version(&found) == version(&self.metadata)
        };
        name.symlink_metadata().is_ok_and(is_same) && !self.lease.is_contested()
    }
}

/// The bytes of a regular file that is not in the middle of a save.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(Held::open(path)?.map(Held::into_bytes))
}

/// One change of a file's text.
pub(super) struct Rewrite<'a> {
    pub old: &'a [u8],
    pub new: &'a [u8],
    /// `old` without our text: what a save that comes too late is compared with.
    pub plain: &'a [u8],
}

impl Rewrite<'_> {
    /// Makes the change, if `path` still holds the old text. Returns where the old file waits for `leftovers`.
    pub fn apply(&self, path: &Path, finish: Finish) -> Result<PathBuf> {
        let label = Label { old: digest(self.old), new: digest(self.new), plain: Fingerprint::of(self.plain) };
        let displaced = label.name_beside(path);
        disk::with_draft(path, self.new, finish, |draft| {
            let held = Held::expecting(path, self.old)?;
            // A draft may be unfinished, and is always ours. Under its new name it is whole, but may become theirs.
            fs::rename(draft, &displaced)?;
            held.exchange_with(&displaced)
        })?;
        Ok(displaced)
    }
}

/// Writes into the file itself, so that all its names see `new`. A kill can leave it half written.
pub(super) fn overwrite(path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    let mut held = Held::take(path, true)?.filter(|held| held.bytes == old).ok_or(Contended)?;
    let file = &mut held.lease.file;
    file.rewind()?;
    file.write_all(new)?;
    file.set_len(new.len() as u64)?;
    Ok(file.sync_all()?)
}

/// What the name of a displaced file tells, so that a repair needs no journal. This is a stored format.
pub(super) struct Label {
    pub old: String,
    pub new: String,
    pub plain: Fingerprint,
}

impl Label {
    const SUFFIX: &str = ".swap-v1";

    fn name_beside(&self, path: &Path) -> PathBuf {
        let Label { old, new, plain: Fingerprint { digest, length } } = self;
        let (prefix, unique) = (disk::prefix_of(path), fastrand::u32(..));
        path.with_file_name(format!("{prefix}-{old}-{new}-{digest}-{length}-{unique:x}{}", Label::SUFFIX))
    }

    /// The label in `name`, and the prefix that tells whose it is.
    pub fn parse(name: &str) -> Option<(&str, Label)> {
        let parts: Vec<_> = name.strip_suffix(Label::SUFFIX)?.rsplitn(6, '-').collect();
        let [_, length, digest, new, old, prefix] = parts[..] else { return None };
        let plain = Fingerprint { digest: digest.into(), length: length.parse().ok()? };
        Some((prefix, Label { old: old.into(), new: new.into(), plain }))
    }
}

/// Where a file stands for a moment, on a file system that cannot exchange names.
pub(super) fn aside_of(path: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([path.file_name().unwrap_or_default(), ASIDE_SUFFIX.as_ref()]);
    path.with_file_name(name)
}

/// The name of the file that was set aside as `name`.
pub(super) fn name_before_aside(name: &str) -> Option<&str> {
    name.strip_prefix('.')?.strip_suffix(ASIDE_SUFFIX)
}

fn exchange(incoming: &Path, path: &Path) -> Result<()> {
    let result = match system::exchange(incoming, path) {
        Err(error) if error.kind() == ErrorKind::Unsupported => exchange_in_steps(incoming, path),
        other => other,
    };
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => bail!(Contended),
        other => Ok(other?),
    }
}

/// No step replaces a file. If a save takes the name while it is free, the earlier file stays aside.
fn exchange_in_steps(incoming: &Path, path: &Path) -> io::Result<()> {
    let aside = aside_of(path);
    if aside.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    fs::rename(path, &aside)?;
    disk::rename_to_free_name(incoming, path).inspect_err(|_| drop(disk::rename_to_free_name(&aside, path)))?;
    fs::rename(&aside, incoming)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_files() -> (tempfile::TempDir, PathBuf, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let [file, incoming] = ["file", "incoming"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::write(&incoming, "new").unwrap();
        (folder, file, incoming)
    }

    #[test]
    fn a_save_by_rename_after_the_read_stops_the_exchange() {
        let (folder, file, incoming) = two_files();
        let held = patiently(&[&file], |file| Held::expecting(file, b"old")).remove(0).unwrap();
        fs::write(folder.path().join("save"), "two").unwrap();
        fs::rename(folder.path().join("save"), &file).unwrap();
        assert!(held.exchange_with(&incoming).unwrap_err().is::<Contended>());
        assert_eq!(fs::read(&file).unwrap(), b"two");
    }

    #[test]
    fn a_file_that_changed_is_not_rewritten() {
        let (folder, file, _) = two_files();
        let rewrite = Rewrite { old: b"older", new: b"new", plain: b"older" };
        assert!(rewrite.apply(&file, Finish::Durable).unwrap_err().is::<Contended>());
        assert_eq!(fs::read(&file).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn an_exchange_in_steps_is_whole_or_undone() {
        let (folder, file, incoming) = two_files();
        exchange_in_steps(&folder.path().join("missing"), &file).unwrap_err();
        assert_eq!(fs::read(&file).unwrap(), b"old");
        exchange_in_steps(&incoming, &file).unwrap();
        assert_eq!([&file, &incoming].map(|path| fs::read(path).unwrap()), [b"new", b"old"]);
        assert!(!aside_of(&file).exists());
    }
}
