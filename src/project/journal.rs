//! The record of which files we have changed, written before the first change.
//!
//! This is a stored format: `.flake-monster/journal`, and the originals in `.flake-monster/saved/`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    digest::{Fingerprint, digest},
    disk,
    leftovers::Kept,
};
use crate::model::{STATE_DIR, usage};

/// Version 1 had no `originals`, `written` or `kept`, and never held a displaced file in `saved/`.
const VERSION: u32 = 2;

/// Who made the changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// They stay until `restore`.
    Inject,
    /// They go when the campaign ends, so a journal with no running owner means that it was killed.
    Campaign,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Journal {
    version: u32,
    pub owner: Owner,
    pub started: SystemTime,
    /// For each project-relative path, the digests of the texts that we may have left there.
    pub files: BTreeMap<String, Vec<String>>,
    /// What each of them held before.
    #[serde(default)]
    pub originals: BTreeMap<String, Fingerprint>,
    /// The modification time that we gave to the files that we wrote last.
    #[serde(default)]
    pub written: Option<SystemTime>,
    /// What the user has yet to be told of.
    #[serde(default)]
    pub kept: Vec<Kept>,
}

/// Saved copies have no extension, or test runners would find them.
pub(super) fn saved_copy(root: &Path, path: &str) -> PathBuf {
    saved_folder(root).join(digest(path.as_bytes()))
}

pub(super) fn saved_folder(root: &Path) -> PathBuf {
    root.join(STATE_DIR).join("saved")
}

pub(super) fn location(root: &Path) -> PathBuf {
    root.join(STATE_DIR).join("journal")
}

impl Journal {
    pub fn new(owner: Owner) -> Journal {
        Journal {
            version: VERSION,
            owner,
            started: SystemTime::now(),
            files: BTreeMap::new(),
            originals: BTreeMap::new(),
            written: None,
            kept: Vec::new(),
        }
    }

    pub fn forget(&mut self, path: &str) {
        self.files.remove(path);
        self.originals.remove(path);
    }

    /// A journal that cannot be read counts as none: our text also comes out without one.
    pub fn load(root: &Path) -> Result<Option<Journal>> {
        let json =
            fs::read(location(root)).ok().and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
        let Some(json) = json else { return Ok(None) };
        if json["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(usage(
                "a newer flake-monster changed this project; nothing was changed now",
                "run that version's `restore`",
            ));
        }
        let inside = |path: &String| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        Ok(serde_json::from_value::<Journal>(json).ok().filter(|journal| journal.files.keys().all(inside)))
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        disk::replace(&location(root), &serde_json::to_vec(self)?)
    }

    pub fn remove(root: &Path) {
        // What cannot be removed is found clean by the next repair.
        let _ = fs::remove_file(location(root));
        let _ = fs::remove_file(disk::draft_of(&location(root)));
        let _ = fs::remove_dir_all(saved_folder(root));
    }
}
