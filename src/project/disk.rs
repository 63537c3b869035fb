//! Replaces a file so that it is, at every moment, either all old or all new.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{digest::digest, system};

/// The name is fixed, so that a repair can remove one that a kill left behind.
pub(super) fn draft_of(path: &Path) -> PathBuf {
    let name = digest(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".flake-monster-{name}.tmp"))
}

/// Writes `bytes` at `path`, keeping its mode and owner. They are on the disk when this returns.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    swap(path, bytes, true)
}

/// [`replace`], leaving out the wait for the disk unless `durable`. Injected text can do without it.
pub(super) fn swap(path: &Path, bytes: &[u8], durable: bool) -> Result<()> {
    let draft = draft_of(path);
    let write = || -> io::Result<()> {
        let _ = fs::remove_file(&draft);
        let mut file = File::create_new(&draft)?;
        if let Ok(old) = fs::metadata(path) {
            system::keep_owner(&file, &old);
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        if durable {
            file.sync_all()?;
        }
        drop(file);
        fs::rename(&draft, path)
    };
    write()
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .with_context(|| format!("could not write {}", path.display()))
}
