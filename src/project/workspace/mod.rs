//! A private copy of the project in the temp folder, with all that its tests need.
//!
//! What is too large to copy is lent: cloned where the file system can, and otherwise linked. The runtime gives a
//! linked file a body of its own before a test writes to it. Other programs cannot be stopped, so their writes are named.

mod checkpoint;
mod environment;
mod gaps;
mod git_data;
mod holder;
mod inventory;
mod lending;
mod placing;
#[cfg(all(test, unix))]
mod tests;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::{listing, make_state_dir, relative, system, without_dots};
use crate::model::{Enclosure, Relocation, STATE_DIR};
use checkpoint::Checkpoint;
use holder::Holder;
pub use holder::remove_abandoned;
use inventory::Inventory;
use lending::Lender;
use placing::{Loans, Placer};

/// A link may lead to a whole disk, so no more than this many files behind one are looked at.
const MOST_FILES_BEHIND_A_LINK: usize = 200_000;

/// What a path of the copy is to hold.
pub enum Body {
    Nothing,
    File { bytes: Vec<u8>, is_runnable: bool },
    Link(PathBuf),
}

/// Removed when dropped, unless it is kept.
pub struct Workspace {
    /// The copy of the project's root.
    pub root: PathBuf,
    project: PathBuf,
    relocation: Relocation,
    made: SystemTime,
    lender: Lender,
    loans: Loans,
    checkpoint: Option<Checkpoint>,
    holder: Holder,
}

impl Workspace {
    pub fn copy_of(project: &Path) -> Result<Workspace> {
        let (place, lender) = lending::best_place(&make_state_dir(project)?.join(".gitignore"));
        let holder = Holder::create(&place).with_context(|| format!("could not work in {}", place.display()))?;
        let top = git_data::top_of(project);
        let copy = holder.trees().join(top.file_name().unwrap_or("project".as_ref()));
        let (relocation, made) = (Relocation { original: top, copy }, SystemTime::now());
        let root = relocation.path_inward(project).unwrap_or_else(|| relocation.copy.clone());

        let placer = Placer { relocation: &relocation, lender };
        let inventory = Inventory::of_a_project(&relocation.original, project, &holder.path)?;
        let mut loans = placer.place(inventory, &relocation.copy)?;
        loans.absorb(git_data::detach(&placer, &holder.path.join("git"))?);
        // Dependencies may be installed above the project.
        let mut above = relocation.original.ancestors().skip(1).map(|folder| folder.join("node_modules"));
        if let Some(outer) = above.find(|path| path.is_dir()) {
            system::symlink(&outer, &holder.trees().join("node_modules"))?;
            loans.linked.insert(outer);
        }
        make_state_dir(&root)?;
        system::make_private(&root)?;
        Ok(Workspace { root, project: project.into(), relocation, made, lender, loans, checkpoint: None, holder })
    }

    /// What a command that is to run in `directory` must be told of this copy.
    pub fn enclosure(&self, command: &str, directory: &str) -> Enclosure {
        Enclosure {
            folder: self.holder.path.clone(),
            temp: self.holder.temp(),
            relocation: self.relocation.clone(),
            made: self.made,
            variables: environment::of(&self.relocation, command, &self.project.join(directory)),
        }
    }

    /// `path` starts at the root. What is there may be lent, so it is removed and never written to.
    pub fn put(&self, path: &str, body: Body) -> Result<()> {
        let target = without_dots(&self.root.join(path));
        let folders = || target.ancestors().skip(1).take_while(|folder| *folder != self.relocation.copy);
        ensure!(
            target.starts_with(&self.relocation.copy) && !folders().any(Path::is_symlink),
            "{path} lies outside the private copy"
        );
        holder::remove(&target)?;
        if !matches!(body, Body::Nothing) {
            folders().take(1).try_for_each(fs::create_dir_all)?;
        }
        match body {
            // A runner or a test may list the folders, and git keeps no empty one.
            Body::Nothing => drop(folders().try_for_each(fs::remove_dir)),
            Body::Link(destination) => {
                system::symlink(&self.relocation.path_inward(&destination).unwrap_or(destination), &target)?
            }
            Body::File { bytes, is_runnable } => {
                fs::write(&target, bytes)?;
                if is_runnable {
                    fs::set_permissions(&target, system::runnable(fs::metadata(&target)?.permissions()))?;
                }
            }
        }
        Ok(())
    }

    pub fn has_checkpoint(&self) -> bool {
        self.checkpoint.is_some()
    }

    /// Remembers the files as they are now, for [`Workspace::rewind`].
    pub fn take_checkpoint(&mut self) -> Result<()> {
        let checkpoint = Checkpoint::take(&self.holder, &self.root.join(STATE_DIR), &self.loans, self.made);
        self.checkpoint = Some(checkpoint.context("could not save the files that each run starts from")?);
        Ok(())
    }

    /// Undoes all that was written or deleted since the checkpoint, apart from the files that `is_wanted` vouches for.
    /// Gives the files that it wrote again. Both name them from the root.
    pub fn rewind(&mut self, is_wanted: &(dyn Fn(&str) -> bool + Sync)) -> Result<BTreeSet<String>> {
        let (root, Some(checkpoint)) = (&self.root, &mut self.checkpoint) else { return Ok(BTreeSet::new()) };
        let is_wanted = |path: &Path| relative(root, path).is_some_and(|path| is_wanted(&path));
        let rewritten = checkpoint.rewind(self.lender, &is_wanted).context("could not undo what the last run wrote")?;
        Ok(rewritten.iter().filter_map(|path| relative(root, path)).collect())
    }

    pub fn with_the_users_paths(&self, text: &str) -> String {
        self.relocation.outward(text)
    }

    /// Why a command that printed `output` in `directory` may fail here alone, if that shows.
    pub fn gap_shown_by(&self, output: &str, directory: &str) -> Option<String> {
        gaps::shown_by(output, &self.relocation, &self.project.join(directory))
    }

    /// The user's own files that this copy reaches, and that have been written since it was made.
    pub fn changed_originals(&self) -> BTreeSet<String> {
        let behind = |link: &PathBuf| {
            let mut walk = ignore::WalkBuilder::new(link);
            walk.standard_filters(false).filter_entry(|entry| !listing::is_cache(entry.path()));
            Vec::from_iter(walk.build().flatten().take(MOST_FILES_BEHIND_A_LINK).map(ignore::DirEntry::into_path))
        };
        let linked: Vec<_> = self.loans.linked.par_iter().flat_map(behind).collect();
        let shared = self.loans.files.values().filter(|source| self.lender.shares() && !git_data::is_object(source));
        let reached: Vec<_> = shared.chain(&linked).collect();
        let is_new = |path: &&PathBuf| {
            let found = fs::metadata(path).ok().filter(|found| found.is_file() || found.is_dir());
            found
                .and_then(|found| found.modified().ok())
                .is_some_and(|time| time >= self.made && time <= SystemTime::now())
        };
        let changed: Vec<_> = reached.into_par_iter().filter(is_new).collect();
        let parents: BTreeSet<_> = changed.iter().filter_map(|path| path.parent()).collect();
        let shown = |path: &&PathBuf| relative(&self.project, path).unwrap_or_else(|| path.display().to_string());
        changed.iter().filter(|path| !parents.contains(path.as_path())).map(shown).collect()
    }

    pub fn keep(self) -> PathBuf {
        self.holder.keep();
        self.root
    }
}
