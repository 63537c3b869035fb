//! Keeps one file's original, and brings it back.
//!
//! The original file itself is kept, as a hard link. So its mode, owner, attributes and other names survive, and
//! restoring needs no free space. It can also still be written to: through another name, or by a program that had
//! it open. So it is deleted only after a last look, in [`Original::retire`]. Every step can be repeated after a kill.

use std::{
    fs::{self, Metadata},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Result;

use super::{
    digest::{Fingerprint, digest},
    disk::{self, Finish},
    journal::{Journal, saved_copy},
    leftovers::{self, Kept, is_blank, without_delays},
    swap::{self, Contended, Held, Rewrite},
    system,
};
use crate::model::STATE_DIR;

/// How a file was found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    /// It holds none of our text, or is gone.
    Clean,
    Emptied,
    AsWritten,
    Edited,
}

#[derive(Default)]
pub(super) struct Retired {
    /// Edits that had reached the saved file are in the user's file now.
    pub merged: bool,
    pub kept: Option<Kept>,
}

pub(super) struct Original<'a> {
    root: &'a Path,
    journal: &'a Journal,
    path: &'a str,
    pub file: PathBuf,
    /// The original, or after an exchange the file that it displaced.
    saved: PathBuf,
}

impl<'a> Original<'a> {
    pub fn of(root: &'a Path, journal: &'a Journal, path: &'a str) -> Original<'a> {
        Original { root, journal, path, file: root.join(path), saved: saved_copy(root, path) }
    }

    /// Keeps the file, which holds `text`.
    pub fn save(&self, text: &[u8]) -> Result<()> {
        if fs::metadata(&self.file).is_ok_and(|metadata| system::has_other_names(&metadata)) {
            // An edit through another name changes the original, and merging it needs the text from before.
            disk::replace(&self.base_copy(), text)?;
        }
        let link = || fs::hard_link(&self.file, &self.saved);
        // Some file systems have no links, and a link cannot cross from one to another.
        link()
            .or_else(|_| fs::remove_file(&self.saved).and_then(|()| link()))
            .or_else(|_| disk::replace(&self.saved, text))
    }

    /// Undoes [`Original::save`], for a file that was not changed after all.
    pub fn abandon(&self) {
        let _ = fs::remove_file(&self.saved);
    }

    /// Whether `name` is one of the saved file's names.
    pub fn is_at(&self, name: &Path) -> bool {
        let found = name.symlink_metadata().ok().zip(self.saved.symlink_metadata().ok());
        found.is_some_and(|(one, other)| system::is_same_file(&one, &other))
    }

    pub fn has_other_names(&self) -> bool {
        self.saved.symlink_metadata().is_ok_and(|metadata| system::has_other_names(&metadata))
    }

    /// Takes our text out of the file: by putting the original in its place, unless the file was edited.
    pub fn bring_back(&self) -> Result<State> {
        let Some(held) = Held::open(&self.file)? else { return Ok(State::Clean) };
        let lost_in_a_power_cut = is_blank(&held.bytes) && held.metadata.modified().ok() == self.journal.written;
        if (lost_in_a_power_cut || self.is_ours(&held.bytes)) && self.saved.is_file() {
            return self.reinstate(held).map(|()| State::AsWritten);
        }
        let now = held.into_bytes();
        let text = without_delays(&self.file, &now);
        if text == now {
            return Ok(if is_blank(&now) { State::Emptied } else { State::Clean });
        }
        if !self.is_at(&self.file) && fs::read(&self.saved).is_ok_and(|original| original == text) {
            return self.reinstate(Held::expecting(&self.file, &now)?).map(|()| State::AsWritten);
        }
        Rewrite { old: &now, new: &text, plain: &text }.apply(&self.file, Finish::Durable)?;
        Ok(State::Edited)
    }

    fn reinstate(&self, held: Held) -> Result<()> {
        let mode = held.metadata.permissions();
        if fs::metadata(&self.saved)?.permissions() != mode {
            fs::set_permissions(&self.saved, mode)?;
        }
        // With its old time, a build tool would take output made from our text to be up to date.
        let _ = system::open_for_times(&self.saved).and_then(|file| file.set_modified(SystemTime::now()));
        match held.exchange_with(&self.saved) {
            // The two may be on different file systems.
            Err(error) if !error.is::<Contended>() => {
                let original = fs::read(&self.saved)?;
                let rewrite = Rewrite { old: &held.into_bytes(), new: &original, plain: &original };
                rewrite.apply(&self.file, Finish::Durable).map(drop)
            }
            other => other,
        }
    }

    /// Deletes the saved file, once every edit that reached it is in the user's file or kept elsewhere.
    pub fn retire(&self, state: State) -> Result<Retired> {
        if state != State::AsWritten && self.is_at(&self.file) {
            self.abandon();
            return Ok(Retired::default());
        }
        let Some(held) = Held::open(&self.saved)? else { return Ok(Retired::default()) };
        if self.is_ours(&held.bytes) {
            return held.remove().map(|()| Retired::default());
        }
        let metadata = held.metadata.clone();
        let mut bytes = held.into_bytes();
        let text = without_delays(&self.file, &bytes);
        let torn = self.tear_mark().exists();
        let was_displaced = state == State::AsWritten || text != bytes;
        let has_no_edit = self.is_original(&text, &metadata, was_displaced) || was_displaced && is_blank(&text);
        let edited = torn || !has_no_edit;
        let base = self.fingerprint().filter(|_| !torn);
        let merged =
            edited && leftovers::rescue(&self.file, &bytes, base, &fs::read(self.base_copy()).unwrap_or_default())?;
        let must_keep = edited && !merged || state == State::Emptied;
        let kept = must_keep.then(|| self.keep(&text)).transpose()?;
        // The user's edit would have gone to the file's other names too.
        if system::has_other_names(&metadata) && (torn || merged || state == State::Edited && !must_keep) {
            bytes = self.rejoin_other_names(bytes)?;
        }
        Held::expecting(&self.saved, &bytes)?.remove()?;
        Ok(Retired { merged, kept })
    }

    /// Gives the saved file, which holds `old`, the user's text and then its place. Returns what is saved afterwards.
    fn rejoin_other_names(&self, old: Vec<u8>) -> Result<Vec<u8>> {
        let Some(text) = swap::read(&self.file)? else { return Ok(old) };
        fs::write(self.tear_mark(), "")?;
        let written = swap::overwrite(&self.saved, &old, &text);
        let is_untouched =
            written.as_ref().is_err_and(|error| error.is::<Contended>()) || fs::read(&self.saved)? == old;
        if written.is_ok() || is_untouched {
            fs::remove_file(self.tear_mark())?;
        }
        match written {
            // A file that cannot be written, or that others have open, stays apart. No edit is lost by that.
            Err(_) if is_untouched => return Ok(old),
            other => other?,
        }
        self.reinstate(Held::expecting(&self.file, &text)?)?;
        Ok(text)
    }

    fn keep(&self, text: &[u8]) -> Result<Kept> {
        let near = self.root.join(STATE_DIR).join("kept").join(self.path);
        fs::create_dir_all(near.with_file_name(""))?;
        Ok(Kept::new(self.root, &self.file, &leftovers::keep(&near, text)?))
    }

    fn is_ours(&self, bytes: &[u8]) -> bool {
        self.journal.files.get(self.path).is_some_and(|texts| texts.contains(&digest(bytes)))
    }

    fn is_original(&self, text: &[u8], metadata: &Metadata, was_displaced: bool) -> bool {
        match self.fingerprint() {
            Some(original) => original.matches(text),
            // A journal of version 1 does not tell.
            None if system::has_other_names(metadata) => {
                metadata.modified().is_ok_and(|time| time <= self.journal.started)
            }
            None => !was_displaced,
        }
    }

    fn fingerprint(&self) -> Option<&Fingerprint> {
        self.journal.originals.get(self.path)
    }

    fn base_copy(&self) -> PathBuf {
        self.saved.with_extension("base")
    }

    /// While this exists the saved file may be half written, and what it lacks is not the user's deletion.
    fn tear_mark(&self) -> PathBuf {
        self.saved.with_extension("torn")
    }
}
