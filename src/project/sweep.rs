//! Finds traces with no journal to go by: in moved files, in another clone, or left by FlakeMonster.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use rayon::{iter::Either, prelude::*};

use super::{
    disk::Finish,
    leftovers::{self, Kept},
    listing::Listing,
    relative,
    swap::{self, Contended, Rewrite},
};
use crate::{
    model::STATE_DIR,
    stamp::{self, LEGACY_RUNTIME, Trace},
    syntax::{Dialect, with_deep_stack},
};

/// A file that holds our text.
pub struct Traced {
    /// From the folder that was searched.
    pub name: String,
    path: PathBuf,
    pub source: Vec<u8>,
    pub traces: Vec<Trace>,
}

impl Traced {
    pub fn read(base: &Path, path: PathBuf) -> Option<Traced> {
        let name = relative(base, &path)?;
        let source = Dialect::of_any(&name).and_then(|_| fs::read(&path).ok())?;
        Traced::of(name, path, source)
    }

    pub(super) fn of(name: String, path: PathBuf, source: Vec<u8>) -> Option<Traced> {
        let traces = stamp::traces(&source, Dialect::of_any(&name)?);
        (!traces.is_empty()).then_some(Traced { name, path, source, traces })
    }

    /// Whether `trace` goes; a doubtful one needs the user's consent.
    pub fn removes(trace: &Trace, consent: bool) -> bool {
        !trace.cuts.is_empty() && (consent || !trace.doubtful)
    }

    pub fn cleaned(&self, consent: bool) -> Vec<u8> {
        stamp::cut(&self.source, self.traces.iter().filter(|trace| Traced::removes(trace, consent)))
    }

    /// Writes the cleaned text, unless the file has changed since it was read. Returns how many traces stay.
    pub fn clean(&self, consent: bool) -> Result<usize> {
        let written = self.write_cleaned(consent);
        if let Some(kept) = leftovers::clear(Path::new(""), std::slice::from_ref(&self.path)).first() {
            bail!("{kept}");
        }
        match written {
            Err(error) if error.is::<Contended>() => Ok(self.traces.len()),
            other => other.map(|cleaned| cleaned.traces_left),
        }
    }

    fn write_cleaned(&self, consent: bool) -> Result<Cleaned> {
        let text = self.cleaned(consent);
        let changed = text != self.source;
        if changed {
            Rewrite { old: &self.source, new: &text, plain: &self.cleaned(false) }
                .apply(&self.path, Finish::Durable)?;
        }
        Ok(Cleaned {
            changed,
            traces_left: self.traces.iter().filter(|trace| !Traced::removes(trace, consent)).count(),
        })
    }

    /// Cleans the file as it is now, which may not be as it was read.
    fn clean_current(&self, consent: bool) -> Result<Cleaned> {
        match swap::read(&self.path)? {
            Some(now) if now == self.source => self.write_cleaned(consent),
            now => {
                let again = now.and_then(|now| Traced::of(self.name.clone(), self.path.clone(), now));
                again.map_or(Ok(Cleaned::default()), |again| again.write_cleaned(consent))
            }
        }
    }
}

/// What cleaning did to one file.
#[derive(Default)]
pub(super) struct Cleaned {
    pub changed: bool,
    pub traces_left: usize,
}

/// Cleans each file, and tells of the versions that had to be kept apart. One that is in use keeps its traces.
pub(super) fn clean_all(base: &Path, files: &[Traced], consent: bool) -> Result<(Vec<Cleaned>, Vec<Kept>)> {
    let results = swap::patiently(files, |file| file.clean_current(consent));
    let kept = leftovers::clear(base, &files.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
    let cleaned = files.iter().zip(results).map(|(file, result)| match result {
        Err(error) if error.is::<Contended>() => Ok(Cleaned { changed: false, traces_left: file.traces.len() }),
        other => other,
    });
    Ok((cleaned.collect::<Result<_>>()?, kept))
}

pub struct Sweep {
    directory: PathBuf,
    pub files: Vec<Traced>,
    /// FlakeMonster's runtime modules.
    pub legacy: Vec<PathBuf>,
    /// What a kill had left beside the files, and could not be merged into them.
    pub kept: Vec<Kept>,
    /// The source files that could not be read.
    pub unreadable: Vec<String>,
    pub unlisted_folders: Vec<String>,
}

/// What cleaning did to all the files of a sweep.
pub struct Swept<'a> {
    pub changed: usize,
    /// The files in which traces stay, with how many.
    pub left: Vec<(&'a str, usize)>,
    pub kept: Vec<Kept>,
}

impl Sweep {
    /// Finishes the swaps that a kill cut short, and then reads every source file.
    pub fn of(directory: &Path) -> Sweep {
        let mut listing = Listing::of(directory);
        let interrupted = leftovers::owners(&listing.files);
        let kept = leftovers::clear(directory, &interrupted);
        if !interrupted.is_empty() {
            listing = Listing::of(directory);
        }
        let is_legacy = |path: &PathBuf| {
            path.ends_with(LEGACY_RUNTIME)
                && fs::read_to_string(path).is_ok_and(|text| text.contains(crate::model::NAME))
        };
        let (legacy, others): (Vec<_>, Vec<_>) = listing.files.into_iter().partition(is_legacy);
        let read = |path: PathBuf| {
            let name = relative(directory, &path).filter(|name| Dialect::of_any(name).is_some())?;
            match fs::read(&path) {
                Ok(source) => Traced::of(name, path, source).map(Either::Left),
                Err(error) => (error.kind() != ErrorKind::NotFound).then_some(Either::Right(name)),
            }
        };
        let (files, unreadable) =
            with_deep_stack(|| others.into_par_iter().filter_map(read).partition_map(|file| file));
        let unlisted_folders = listing.unlisted_folders;
        Sweep { directory: directory.into(), files, legacy, kept, unreadable, unlisted_folders }
    }

    pub fn clean(&self, consent: bool) -> Result<Swept<'_>> {
        let (cleaned, kept) = clean_all(&self.directory, &self.files, consent)?;
        let left: Vec<_> = self.files.iter().zip(&cleaned).filter(|(_, cleaned)| cleaned.traces_left > 0).collect();
        let imports_runtime = |file: &Traced| {
            fs::read(&file.path).is_ok_and(|text| String::from_utf8_lossy(&text).contains("flake-monster.runtime"))
        };
        let imported = left.iter().any(|(file, _)| imports_runtime(file));
        for path in self.legacy.iter().filter(|_| !imported) {
            fs::remove_file(path).with_context(|| format!("could not remove {}", path.display()))?;
            let _ = fs::remove_file(path.with_file_name(STATE_DIR).join("manifest.json"));
        }
        Ok(Swept {
            changed: cleaned.iter().filter(|cleaned| cleaned.changed).count(),
            left: left.into_iter().map(|(file, cleaned)| (file.name.as_str(), cleaned.traces_left)).collect(),
            kept,
        })
    }
}
