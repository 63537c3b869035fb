//! Changes source files and puts them back.
//!
//! A file that someone else has changed is never overwritten: only our text is taken out of it.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    sync::Mutex,
    time::SystemTime,
};

use anyhow::{Context, Result};
use rayon::{iter::Either, prelude::*};

use super::{
    digest::{Fingerprint, digest},
    disk::Finish,
    journal::{Journal, Owner, saved_folder},
    leftovers::{self, Kept},
    original::{Original, State},
    swap::{self, Contended, Rewrite},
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
    pub kept: Vec<Kept>,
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
    /// Returns the files newly found to have been changed by someone else, or to be open for writing.
    pub fn set(&mut self, edits: Vec<Edit>) -> Result<Vec<String>> {
        let wanted: BTreeSet<&str> = edits.iter().map(|edit| edit.path).collect();
        let mut unwanted: Vec<_> =
            self.journal.files.keys().filter(|path| !wanted.contains(path.as_str())).cloned().collect();
        let (writes, foreign): (Vec<Write>, Vec<String>) =
            edits.into_par_iter().filter_map(|edit| self.plan(edit)).partition_map(|plan| plan);
        // A file that went back to its original behind our back starts afresh.
        let reverted = writes.iter().filter(|write| write.replaces.is_none()).map(|write| write.edit.path);
        unwanted.extend(reverted.filter(|path| self.journal.files.contains_key(*path)).map(String::from));

        let mut changed = self.put_back(&unwanted)?.edited;
        changed.extend(foreign);
        if !writes.is_empty() {
            self.record(&writes)?;
            changed.extend(self.write(&writes)?);
        }
        changed.retain(|path| self.abandoned.insert(path.clone()));
        Ok(changed)
    }

    /// What has to be written for `edit`, if anything; or its path, if someone else has changed the file.
    fn plan<'a>(&self, edit: Edit<'a>) -> Option<Either<Write<'a>, String>> {
        let (new, last) = (digest(&edit.text), self.journal.files.get(edit.path).and_then(|texts| texts.last()));
        if last == Some(&new) || self.abandoned.contains(edit.path) {
            return None;
        }
        let now = fs::read(self.root.join(edit.path)).unwrap_or_default();
        Some(if now == edit.original {
            Either::Left(Write { edit, new, replaces: None })
        } else if last == Some(&digest(&now)) {
            Either::Left(Write { edit, new, replaces: Some(now) })
        } else {
            Either::Right(edit.path.into())
        })
    }

    /// Saves the originals and the journal, before any file is touched.
    fn record(&mut self, writes: &[Write]) -> Result<()> {
        let now = SystemTime::now();
        self.journal.written = Some(now);
        if !std::mem::replace(&mut self.written, true) {
            self.journal.started = now;
        }
        fs::create_dir_all(saved_folder(&self.root)).context("could not make room for the originals")?;
        let first_times = writes.par_iter().filter(|write| write.replaces.is_none());
        let save = |Write { edit, .. }: &Write| {
            self.original(edit.path)
                .save(edit.original)
                .map(|()| (edit.path.to_owned(), Fingerprint::of(edit.original)))
        };
        let originals: Vec<_> = first_times.map(save).collect::<Result<_>>()?;
        self.journal.originals.extend(originals);
        for write in writes {
            let texts = self.journal.files.entry(write.edit.path.into()).or_default();
            texts.drain(..texts.len().saturating_sub(1));
            texts.push(write.new.clone());
        }
        self.journal.save(&self.root)
    }

    /// Returns the files that someone else got to first.
    fn write(&mut self, writes: &[Write]) -> Result<Vec<String>> {
        let finish = self.journal.written.map_or(Finish::Durable, Finish::Dated);
        let results = swap::patiently(writes, |Write { edit, replaces, .. }| {
            let (original, old) = (self.original(edit.path), replaces.as_deref().unwrap_or(edit.original));
            let rewrite = Rewrite { old, new: &edit.text, plain: edit.original };
            let displaced = match rewrite.apply(&original.file, finish) {
                Err(error) if error.is::<Contended>() && swap::read(&original.file)?.as_deref() != Some(old) => {
                    return Ok(false);
                }
                other => other?,
            };
            if original.is_at(&displaced) {
                // Under its saved name it lives on, and is watched until it is restored.
                fs::remove_file(displaced)?;
            }
            Ok(true)
        });
        let kept = self.clear_leftovers(writes.iter().map(|write| write.edit.path));
        let mut refused = Vec::new();
        for (write, result) in writes.iter().zip(results) {
            match result {
                Ok(true) => continue,
                Err(error) if !error.is::<Contended>() => return Err(error),
                _ => refused.push(write.edit.path.to_owned()),
            }
            if write.replaces.is_none() {
                self.original(write.edit.path).abandon();
                self.journal.forget(write.edit.path);
            }
        }
        if kept || !refused.is_empty() {
            self.journal.save(&self.root)?;
        }
        Ok(refused)
    }

    /// Puts every file back, and removes the journal. If some cannot be, the journal stays for the next try.
    pub fn restore(&mut self) -> Result<Restored> {
        self.restore_only(&self.paths())
    }

    /// Puts these files back. The journal stays while it has others.
    pub fn restore_only(&mut self, paths: &BTreeSet<String>) -> Result<Restored> {
        let restored = self.put_back(&Vec::from_iter(paths.iter().cloned()));
        let restored = restored.map(|restored| Restored { kept: std::mem::take(&mut self.journal.kept), ..restored });
        if self.journal.files.is_empty() {
            Journal::remove(&self.root);
        } else {
            // The journal on disk does as well: the files that are back are found clean.
            let _ = self.journal.save(&self.root);
        }
        restored
    }

    fn put_back(&mut self, paths: &[String]) -> Result<Restored> {
        let reachable = self.not_behind_links(paths);
        self.clear_leftovers(reachable.iter().copied());
        let states = swap::patiently(&reachable, |path| self.original(path).bring_back());
        let (mut back, mut failures) = (Vec::new(), Vec::new());
        for (path, state) in reachable.iter().zip(states) {
            match state {
                Ok(state) => back.push((*path, state)),
                Err(error) => failures.push((*path, error)),
            }
        }

        // Two of these may be names of one file, so they take turns.
        let turn = Mutex::new(());
        let retired = swap::patiently(&back, |&(path, state)| {
            let original = self.original(path);
            let _turn = original.has_other_names().then(|| turn.lock());
            original.retire(state)
        });
        let mut restored = Restored::default();
        for (&(path, state), retired) in back.iter().zip(retired) {
            match retired {
                Ok(retired) => {
                    restored.files += usize::from(matches!(state, State::AsWritten | State::Edited));
                    restored.edited.extend((state == State::Edited || retired.merged).then(|| path.to_owned()));
                    self.journal.kept.extend(retired.kept);
                }
                Err(error) => failures.push((path, error)),
            }
        }
        self.clear_leftovers(reachable.iter().copied());

        let failed: BTreeSet<_> = failures.iter().map(|(path, _)| *path).collect();
        paths.iter().filter(|path| !failed.contains(path.as_str())).for_each(|path| self.journal.forget(path));
        let Some((_, error)) = failures.pop() else { return Ok(restored) };
        let names = Vec::from_iter(failed).join(", ");
        Err(error.context(format!("{names} may still hold delays; mend the cause, then run `flake-monster restore`")))
    }

    /// A folder that has become a link may lead out of the project.
    fn not_behind_links<'a>(&self, paths: &'a [String]) -> Vec<&'a str> {
        let mut folders = HashMap::new();
        let is_direct = |path: &&str| {
            let folder = self.root.join(path).with_file_name("");
            *folders
                .entry(folder)
                .or_insert_with_key(|folder| dunce::canonicalize(folder).ok().is_none_or(|real| real == *folder))
        };
        paths.iter().map(String::as_str).filter(is_direct).collect()
    }

    /// Tells whether anything had to be kept.
    fn clear_leftovers<'a>(&mut self, paths: impl Iterator<Item = &'a str>) -> bool {
        let kept = leftovers::clear(&self.root, &paths.map(|path| self.root.join(path)).collect::<Vec<_>>());
        let any = !kept.is_empty();
        self.journal.kept.retain(|known| !kept.contains(known));
        self.journal.kept.extend(kept);
        any
    }

    fn original<'a>(&'a self, path: &'a str) -> Original<'a> {
        Original::of(&self.root, &self.journal, path)
    }
}

/// An edit that has yet to be written.
struct Write<'a> {
    edit: Edit<'a>,
    /// The digest of its text.
    new: String,
    /// Our earlier text, if the file does not hold its original.
    replaces: Option<Vec<u8>>,
}

impl Drop for Edits {
    fn drop(&mut self) {
        if self.journal.owner == Owner::Campaign {
            // On failure the journal stays, and the next command repairs from it.
            let _ = self.restore();
        }
    }
}
