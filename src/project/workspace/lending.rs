//! Gives a copy one of the user's files without using room on the disk, in the safest way that the place allows.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::{model::is_code_path, project::system};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lender {
    /// The file system parts the two at the first write.
    Clones,
    HardLinks,
    /// The place is on another file system.
    SymbolicLinks,
}

/// Where copies may be. The second is often on the project's disk when the first is in memory.
pub(super) fn places() -> Vec<PathBuf> {
    let may_choose = cfg!(unix) && env::var_os("TMPDIR").is_none();
    [env::temp_dir()].into_iter().chain(may_choose.then(|| "/var/tmp".into())).collect()
}

/// `sample` is a file on the project's file system.
pub(super) fn best_place(sample: &Path) -> (PathBuf, Lender) {
    let try_out = |place: PathBuf| {
        let scratch = tempfile::tempdir_in(&place).ok()?;
        let lender = if reflink_copy::reflink(sample, scratch.path().join("clone")).is_ok() {
            Lender::Clones
        } else {
            fs::hard_link(sample, scratch.path().join("link")).ok().map(|()| Lender::HardLinks)?
        };
        Some((place, lender))
    };
    places().into_iter().find_map(try_out).unwrap_or_else(|| (env::temp_dir(), Lender::SymbolicLinks))
}

impl Lender {
    /// Whether a write to a lent file can reach the user's.
    pub fn shares(self) -> bool {
        self != Lender::Clones
    }

    pub fn lend(self, source: &Path, target: &Path) -> io::Result<()> {
        let lent = match self {
            Lender::Clones => reflink_copy::reflink(source, target).and_then(|()| keep_times(source, target)),
            Lender::HardLinks => fs::hard_link(source, target),
            Lender::SymbolicLinks => Err(io::ErrorKind::CrossesDevices.into()),
        };
        // A module behind a symbolic link would find its neighbours in the user's tree.
        let is_module = || is_code_path(&source.to_string_lossy()) || source.iter().any(|part| part == "node_modules");
        match lent {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(error),
            Err(_) if is_module() => copy(source, target),
            Err(_) => system::symlink(source, target).or_else(|_| copy(source, target)),
            Ok(()) => Ok(()),
        }
    }
}

/// Build tools and caches go by a file's time, so that is copied too.
pub(super) fn copy(source: &Path, target: &Path) -> io::Result<()> {
    fs::copy(source, target).and_then(|_| keep_times(source, target))
}

pub(super) fn keep_times(source: &Path, target: &Path) -> io::Result<()> {
    system::open_for_times(target)?.set_modified(fs::metadata(source)?.modified()?)
}
