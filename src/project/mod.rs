//! The user's files: choosing them, changing them and putting them back. No other layer writes them.

pub mod changes;
pub mod commands;
pub mod destination;
pub mod diff;
mod digest;
mod disk;
mod edits;
mod journal;
mod leftovers;
mod listing;
mod merge;
mod original;
pub mod python;
pub mod recorded;
pub mod residue;
mod root;
pub mod select;
pub mod setup;
mod siblings;
mod swap;
pub mod sweep;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
pub mod watch;
mod workspace;

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::model::{STATE_DIR, usage};

pub use disk::replace;
pub use edits::{Edit, Edits, Restored};
pub use journal::Owner;
pub use root::{Packages, find_root, relative, without_dots};
pub use workspace::{Workspace, remove_abandoned};

/// A project that no other flake-monster is working in, for as long as this lives.
pub struct Project {
    pub root: PathBuf,
    _lock: File,
}

impl Project {
    /// Locks the project that `directory` is in.
    pub fn open(directory: &Path) -> Result<Project> {
        let root = find_root(directory);
        let state = make_state_dir(&root)?;
        let lock =
            File::create(state.join("lock")).with_context(|| format!("could not write in {}", state.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Project { root, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(usage(
                format!("another flake-monster is working in {}; nothing was changed", root.display()),
                "wait for it to finish, or stop it",
            )),
            Err(TryLockError::Error(error)) => Err(error).context("could not lock the project"),
        }
    }

    /// Where the last report is kept. It has no extension, so that `prettier --check .` passes it by.
    pub fn last_report(root: &Path) -> PathBuf {
        root.join(STATE_DIR).join("last-report")
    }

    /// Makes the folder for the tests' output. That can hold secrets, so it is its owner's alone.
    pub fn log_folder(&self) -> Result<PathBuf> {
        let logs = self.root.join(STATE_DIR).join("logs");
        if logs.is_symlink() {
            fs::remove_file(&logs)?;
        }
        let made = fs::create_dir_all(&logs).and_then(|()| system::make_private(&logs));
        made.with_context(|| format!("could not create {}", logs.display()))?;
        Ok(logs)
    }

    /// Whether an earlier command left a record of changed files.
    pub fn has_journal(&self) -> bool {
        journal::location(&self.root).exists()
    }

    /// Removes our folder if the lock is all that it holds.
    pub fn tidy(self) {
        let state = self.root.join(STATE_DIR);
        if fs::read_dir(&state).is_ok_and(|entries| entries.count() <= 2) {
            // Whatever stays is ignored by git, and harmless.
            let _ = fs::remove_dir_all(state);
        }
    }
}

/// Creates `.flake-monster/`, which ignores itself in git.
fn make_state_dir(root: &Path) -> Result<PathBuf> {
    let state = root.join(STATE_DIR);
    if state.is_symlink() {
        return Err(usage(
            format!("{} is a link, and we write nothing outside the project", state.display()),
            "remove the link",
        ));
    }
    let ignore = state.join(".gitignore");
    let made =
        fs::create_dir_all(&state).and_then(|()| if ignore.exists() { Ok(()) } else { fs::write(ignore, "*\n") });
    made.with_context(|| format!("could not create {}; nothing was changed", state.display()))?;
    Ok(state)
}
