//! The private folder that holds a copy. It goes when its job ends, or after a kill when the next job starts.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::lending;
use crate::project::system;

/// It is short, since the path of a socket in the tests' temp folder has room for only about 100 bytes.
const PREFIX: &str = "fm-";
/// Marks a folder that may be removed once nobody holds this file's lock. The number is the version of that rule.
const CLAIM: &str = "flake-monster-claim-1";

pub(super) struct Holder {
    pub path: PathBuf,
    /// Absent once the folder is to be kept.
    claim: Option<File>,
}

impl Holder {
    pub fn create(place: &Path) -> io::Result<Holder> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(place)?;
        system::make_private(folder.path())?;
        // It gets its name only once it is locked, or another job could take the folder for an abandoned one.
        let claim = tempfile::NamedTempFile::new_in(folder.path())?;
        claim.as_file().lock()?;
        let claim = Some(claim.persist(folder.path().join(CLAIM))?);
        let holder = Holder { path: dunce::canonicalize(folder.keep())?, claim };
        for inner in [holder.trees(), holder.temp()] {
            fs::create_dir(&inner).and_then(|()| system::make_private(&inner))?;
        }
        Ok(holder)
    }

    /// Stands for the folder above the user's tree.
    pub fn trees(&self) -> PathBuf {
        self.path.join("in")
    }

    /// The temp folder of the tests.
    pub fn temp(&self) -> PathBuf {
        self.path.join("tmp")
    }

    pub fn keep(mut self) {
        self.claim = None;
        let _ = fs::remove_file(self.path.join(CLAIM));
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if self.claim.is_some() {
            remove_claimed(&self.path);
        }
    }
}

/// Removes the copies of jobs that were killed.
pub fn remove_abandoned() {
    lending::places().iter().for_each(|place| remove_abandoned_in(place));
}

pub(super) fn remove_abandoned_in(place: &Path) {
    for entry in fs::read_dir(place).into_iter().flatten().flatten() {
        let may_be_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|found| found.is_dir() && system::is_private(&found));
        let claim = may_be_ours.then(|| File::options().write(true).open(entry.path().join(CLAIM)).ok()).flatten();
        if let Some(_held) = claim.filter(|claim| claim.try_lock().is_ok()) {
            remove_claimed(&entry.path());
        }
    }
}

/// The claim goes last, so that the next job removes whatever has to stay now.
fn remove_claimed(folder: &Path) {
    let entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    let others = entries.iter().filter(|entry| entry.file_name() != CLAIM);
    if others.filter(|entry| remove(&entry.path()).is_err()).count() == 0 {
        let _ = fs::remove_dir_all(folder);
    }
}

/// Removes whatever is at `path`, even a folder that a test has locked. No link is followed.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        found => remove_as(path, found?.file_type()),
    }
}

fn remove_as(path: &Path, kind: fs::FileType) -> io::Result<()> {
    if !kind.is_dir() {
        return fs::remove_file(path).or_else(|error| fs::remove_dir(path).or(Err(error)));
    }
    system::make_private(path)?;
    let entries = fs::read_dir(path)?.map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))));
    let (folders, files): (Vec<_>, Vec<_>) =
        entries.collect::<io::Result<Vec<_>>>()?.into_iter().partition(|(_, kind)| kind.is_dir());
    files.iter().try_for_each(|(file, kind)| remove_as(file, *kind))?;
    folders.par_iter().try_for_each(|(folder, kind)| remove_as(folder, *kind))?;
    fs::remove_dir(path)
}
