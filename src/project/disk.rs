//! Replaces a file so that it is, at every moment, either all old or all new.
//!
//! [`replace`] does not look at what it replaces. A file that someone else may be saving goes through `swap`.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};

use super::{digest::digest, system};

/// How a new text is left.
#[derive(Clone, Copy)]
pub(super) enum Finish {
    /// It is on the disk before it takes the file's place.
    Durable,
    /// It may still be in memory, and has this modification time, by which it is known after a power cut.
    Dated(SystemTime),
}

/// How the names of our temporary files for `path` start. It has the same length for any file.
pub(super) fn prefix_of(path: &Path) -> String {
    format!(".flake-monster-{}", digest(path.file_name().unwrap_or_default().as_encoded_bytes()))
}

/// The name is fixed, so that a repair can remove one that a kill left behind.
pub(super) fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!("{}.tmp", prefix_of(path)))
}

/// Writes `bytes` at `path`, keeping its mode and owner. They are on the disk when this returns.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    with_draft(path, bytes, Finish::Durable, |draft| Ok(fs::rename(draft, path)?))
}

/// Writes `bytes` beside `path`, with its mode and owner, for `place` to move. If that fails, no draft stays.
pub(super) fn with_draft<T>(
    path: &Path,
    bytes: &[u8],
    finish: Finish,
    place: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let draft = draft_of(path);
    let write = || -> io::Result<()> {
        let mut file = File::create_new(&draft)
            .or_else(|error| fs::remove_file(&draft).or(Err(error)).and_then(|()| File::create_new(&draft)))?;
        if let Ok(old) = fs::metadata(path) {
            system::keep_owner(&file, &old);
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        match finish {
            Finish::Durable => return file.sync_all(),
            // Without the date, a file that a power cut emptied is taken for one that the user emptied.
            Finish::Dated(time) => drop(file.set_modified(time)),
        }
        Ok(())
    };
    (write().map_err(anyhow::Error::from).and_then(|()| place(&draft)))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .with_context(|| format!("could not write {}", path.display()))
}

/// Renames `from`, unless `to` exists.
pub(super) fn rename_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    match fs::hard_link(from, to) {
        Ok(()) => fs::remove_file(from),
        Err(_) if to.symlink_metadata().is_ok() => Err(ErrorKind::AlreadyExists.into()),
        // Some file systems have no links.
        Err(_) => fs::rename(from, to),
    }
}
