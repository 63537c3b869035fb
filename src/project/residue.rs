//! Finds our text in what was written while the sources held it: build output, copies and moved files.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use rayon::{iter::Either, prelude::*};

use super::{
    leftovers::Kept,
    listing::{self, Listing},
    relative,
    sweep::{self, Traced},
};
use crate::{
    model::{MARK, NAME},
    syntax::with_deep_stack,
};

/// File times come from a coarser clock than ours.
const SLACK: Duration = Duration::from_millis(20);
/// Some file systems count whole seconds, and FAT counts every second one.
const ROUNDING: Duration = Duration::from_secs(2);
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Default)]
pub struct Residue {
    pub cleaned: Vec<String>,
    /// These must be deleted, or built again.
    pub tainted: Vec<String>,
    pub kept: Vec<Kept>,
}

/// Where to look, and what is known of the files there.
pub struct Search<'a> {
    pub root: &'a Path,
    pub since: SystemTime,
    /// Files that the caller looks after.
    pub is_exempt: &'a (dyn Fn(&str) -> bool + Sync),
    /// The user's sources, in which our name may stand in a string or a comment.
    pub is_source: &'a (dyn Fn(&str) -> bool + Sync),
    /// Also in dependencies and other repositories, which takes long. Files there are named, and never written.
    pub everywhere: bool,
}

fn holds_ours(bytes: &[u8]) -> bool {
    [NAME, MARK].iter().any(|text| memchr::memmem::find(bytes, text.as_bytes()).is_some())
}

impl Search<'_> {
    /// Cleans what can be cleaned whole, and names the rest.
    pub fn clean(&self) -> Result<Residue> {
        let Listing { files, foreign, .. } = Listing::of(self.root);
        let judge = |path: PathBuf| {
            let (name, bytes) = self.suspect(&path)?;
            let is_source = (self.is_source)(&name);
            match Traced::of(name.clone(), path, bytes) {
                Some(file) if is_source || !holds_ours(&file.cleaned(false)) => Some(Either::Left(file)),
                _ => (!is_source).then_some(Either::Right(name)),
            }
        };
        let (traced, mut tainted): (Vec<_>, Vec<_>) =
            with_deep_stack(|| files.into_par_iter().filter_map(judge).partition_map(|file| file));
        if self.everywhere {
            let others = listing::files_within(foreign);
            tainted.par_extend(others.par_iter().filter_map(|path| Some(self.suspect(path)?.0)));
        }

        let (results, kept) = sweep::clean_all(self.root, &traced, false)?;
        let mut cleaned = Vec::new();
        for (file, result) in traced.into_iter().zip(results) {
            if result.traces_left > file.traces.iter().filter(|trace| trace.doubtful).count() {
                tainted.push(file.name);
            } else if result.changed {
                cleaned.push(file.name);
            }
        }
        // An editor's temporary file is gone by now.
        tainted.retain(|name| self.root.join(name).exists());
        tainted.sort();
        Ok(Residue { cleaned, tainted, kept })
    }

    /// The name and bytes of a file that was written lately, and holds our name or our mark.
    fn suspect(&self, path: &Path) -> Option<(String, Vec<u8>)> {
        let name = relative(self.root, path).filter(|name| !(self.is_exempt)(name))?;
        let metadata = fs::metadata(path).ok().filter(|metadata| metadata.len() <= MAX_BYTES)?;
        metadata.modified().ok().filter(|time| may_be_after(*time, self.since))?;
        Some((name, fs::read(path).ok().filter(|bytes| holds_ours(bytes))?))
    }
}

/// Whether a file with this modification time can have been written at `moment` or later.
pub(super) fn may_be_after(modified: SystemTime, moment: SystemTime) -> bool {
    let is_rounded = modified.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|age| age.subsec_nanos() == 0);
    let slack = if is_rounded { ROUNDING } else { SLACK };
    moment.duration_since(modified).ok().is_none_or(|earlier_by| earlier_by <= slack)
}
