//! Changes source files and puts them back.
//!
//! The original file itself is kept, as a hard link, and renamed back. So its mode, owner, attributes
//! and other links survive, and restoring needs no free space. A file that someone else has changed
//! is never overwritten: only our text is taken out of it.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{
    digest::digest,
    disk,
    journal::{Journal, Owner, saved_copy},
    system,
};
use crate::{
    stamp,
    syntax::{Dialect, with_deep_stack},
};

/// What one file should hold.
pub struct Edit<'a> {
    pub path: &'a str,
    pub original: &'a [u8],
    pub text: Vec<u8>,
}

#[derive(Debug, Default)]
pub struct Restored {
    pub files: usize,
    /// The files that had been edited meanwhile. The edits are kept.
    pub edited: Vec<String>,
}

/// The changes now in force in one tree. A campaign's are undone when this is dropped, by a panic too.
pub struct Edits {
    root: PathBuf,
    journal: Journal,
    /// Files that changed under us, and are no longer ours to write.
    abandoned: BTreeSet<String>,
    written: bool,
}

impl Edits {
    pub fn begin(root: &Path, owner: Owner) -> Edits {
        Edits { root: root.into(), journal: Journal::new(owner), abandoned: BTreeSet::new(), written: false }
    }

    /// The changes that an earlier command left in force.
    pub fn resume(root: &Path) -> Result<Option<Edits>> {
        Ok(Journal::load(root)?.map(|journal| Edits {
            root: root.into(),
            journal,
            abandoned: BTreeSet::new(),
            written: true,
        }))
    }

    pub fn owner(&self) -> Owner {
        self.journal.owner
    }

    /// When the first file was changed, if any has been since this was last asked.
    pub fn take_start(&mut self) -> Option<SystemTime> {
        std::mem::take(&mut self.written).then_some(self.journal.started)
    }

    /// The files that are changed now.
    pub fn paths(&self) -> BTreeSet<String> {
        self.journal.files.keys().cloned().collect()
    }

    /// Whether the bytes at `path` are exactly the text that we last wrote there.
    pub fn holds_ours(&self, path: &str) -> bool {
        let last = self.journal.files.get(path).and_then(|texts| texts.last());
        last.is_some_and(|last| fs::read(self.root.join(path)).is_ok_and(|now| digest(&now) == *last))
    }

    /// Gives these files their texts and every other its original. Writes only what changes.
    /// Returns the files newly found to have been changed by someone else.
    pub fn set(&mut self, edits: Vec<Edit>) -> Result<Vec<String>> {
        let wanted: BTreeSet<&str> = edits.iter().map(|edit| edit.path).collect();
        let unwanted: Vec<_> =
            self.journal.files.keys().filter(|path| !wanted.contains(path.as_str())).cloned().collect();
        let mut changed = self.put_back(&unwanted)?.edited;

        let (root, files) = (&self.root, &self.journal.files);
        let pending = edits.into_par_iter().filter(|edit| !self.abandoned.contains(edit.path)).filter_map(|edit| {
            let (new, last) = (digest(&edit.text), files.get(edit.path).and_then(|texts| texts.last()));
            let now = (last != Some(&new)).then(|| fs::read(root.join(edit.path)).unwrap_or_default())?;
            let pristine = now == edit.original;
            let ours = pristine || last == Some(&digest(&now));
            Some((edit, new, pristine, ours))
        });
        let (writes, foreign): (Vec<_>, Vec<_>) = pending.partition(|(.., ours)| *ours);
        changed.extend(foreign.iter().map(|(edit, ..)| edit.path.to_owned()));
        changed.retain(|path| self.abandoned.insert(path.clone()));
        if writes.is_empty() {
            return Ok(changed);
        }

        if !std::mem::replace(&mut self.written, true) {
            self.journal.started = SystemTime::now();
        }
        for (edit, new, ..) in &writes {
            let texts = self.journal.files.entry(edit.path.into()).or_default();
            texts.drain(..texts.len().saturating_sub(1));
            texts.push(new.clone());
        }
        fs::create_dir_all(saved_copy(root, "").with_file_name("")).context("could not make room for the originals")?;
        writes
            .par_iter()
            .filter(|(_, _, pristine, _)| *pristine)
            .try_for_each(|(edit, ..)| save_original(root, edit))?;
        self.journal.save(root)?;
        writes.par_iter().try_for_each(|(edit, ..)| disk::swap(&root.join(edit.path), &edit.text, false))?;
        Ok(changed)
    }

    /// Puts every file back, and removes the journal. If some cannot be, the journal stays for the next try.
    pub fn restore(&mut self) -> Result<Restored> {
        let paths: Vec<_> = self.journal.files.keys().cloned().collect();
        let restored = self.put_back(&paths)?;
        Journal::remove(&self.root);
        Ok(restored)
    }

    fn put_back(&mut self, paths: &[String]) -> Result<Restored> {
        let results: Vec<_> = with_deep_stack(|| {
            paths.par_iter().map(|path| put_back(&self.root, path, &self.journal.files[path])).collect()
        });
        let (mut restored, mut failure) = (Restored::default(), None);
        for (path, result) in paths.iter().zip(results) {
            match result {
                Ok(state) => {
                    self.journal.files.remove(path);
                    restored.files += usize::from(state != State::Clean);
                    restored.edited.extend((state == State::Edited).then(|| path.clone()));
                }
                Err(error) => {
                    failure = Some(error.context(format!(
                        "{path} still holds delays; mend the cause, then run `flake-monster restore`"
                    )))
                }
            }
        }
        failure.map_or(Ok(restored), Err)
    }
}

impl Drop for Edits {
    fn drop(&mut self) {
        if self.journal.owner == Owner::Campaign {
            // On failure the journal stays, and the next command repairs from it.
            let _ = self.restore();
        }
    }
}

fn save_original(root: &Path, edit: &Edit) -> Result<()> {
    let saved = saved_copy(root, edit.path);
    let _ = fs::remove_file(&saved);
    // Some file systems have no links, and a link cannot cross from one to another.
    fs::hard_link(root.join(edit.path), &saved).or_else(|_| disk::replace(&saved, edit.original))
}

#[derive(PartialEq)]
enum State {
    Clean,
    AsWritten,
    Edited,
}

fn put_back(root: &Path, path: &str, texts: &[String]) -> Result<State> {
    let (file, saved) = (root.join(path), saved_copy(root, path));
    let _ = fs::remove_file(disk::draft_of(&file));
    let now = match fs::read(&file) {
        Ok(_) if dunce::canonicalize(&file)? != file => return Ok(State::Clean),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(State::Clean),
        other => other?,
    };
    // A power cut can leave a file empty, when its name reached the disk before its text.
    if saved.is_file() && (now.is_empty() || texts.contains(&digest(&now))) {
        return reinstate(&saved, &file).map(|()| State::AsWritten);
    }
    let text = stamp::strip(&now, Dialect::of(path).unwrap_or(Dialect::JavaScript)).text;
    if text == now {
        return Ok(State::Clean);
    }
    if fs::read(&saved).is_ok_and(|original| original == text) {
        return reinstate(&saved, &file).map(|()| State::AsWritten);
    }
    let linked = fs::metadata(&saved).is_ok_and(|metadata| system::has_other_names(&metadata));
    // The user's edit would have gone to the file's other names too.
    if linked && fs::write(&saved, &text).and_then(|()| File::open(&saved)?.sync_all()).is_ok() {
        reinstate(&saved, &file)?;
    } else {
        disk::replace(&file, &text)?;
    }
    Ok(State::Edited)
}

fn reinstate(saved: &Path, file: &Path) -> Result<()> {
    let mode = fs::metadata(file)?.permissions();
    if fs::metadata(saved)?.permissions() != mode {
        fs::set_permissions(saved, mode)?;
    }
    if fs::rename(saved, file).is_err() {
        return disk::replace(file, &fs::read(saved)?);
    }
    // With its old time, a build tool would take output made from our text to be up to date.
    let _ = system::open_for_times(file).and_then(|file| file.set_modified(SystemTime::now()));
    Ok(())
}
