//! Builds a copy from an inventory. Whatever led into the user's tree leads into the copy.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{
    inventory::{Inventory, Item},
    lending::{self, Lender},
};
use crate::{
    model::Relocation,
    process::signals,
    project::{system, without_dots},
};

/// An installer's scripts and records are far smaller than this, and a program that is larger cannot be edited as text.
const LARGEST_RECORD: u64 = 1 << 20;

/// What a copy has of the user's without owning it.
#[derive(Default)]
pub(super) struct Loans {
    /// Each lent file, with the user's own.
    pub files: HashMap<PathBuf, PathBuf>,
    /// The places outside the copy to which its links lead.
    pub linked: BTreeSet<PathBuf>,
}

impl Loans {
    pub fn absorb(&mut self, mut other: Loans) {
        if other.files.len() > self.files.len() {
            std::mem::swap(&mut self.files, &mut other.files);
        }
        self.files.extend(other.files);
        self.linked.extend(other.linked);
    }
}

pub(super) struct Placer<'a> {
    pub relocation: &'a Relocation,
    pub lender: Lender,
}

impl Placer<'_> {
    pub fn place(&self, inventory: Inventory, to: &Path) -> Result<Loans> {
        signals::check()?;
        let Inventory { path: from, files, links, folders } = inventory;
        fs::create_dir(to).with_context(|| format!("could not create {}", to.display()))?;
        let mut loans = Loans::default();
        let holds_records = holds_records(&from);
        for item in files {
            let (source, target) = (from.join(&item.name), to.join(&item.name));
            if unless_gone(self.file(&source, &target, &item, holds_records), &source)? == Some(Placed::Lent) {
                loans.files.insert(target, source);
            }
        }
        for name in links {
            let source = from.join(&name);
            loans.linked.extend(unless_gone(self.link(&source, &to.join(name)), &source)?.flatten());
        }
        let place = |folder: Inventory| {
            let target = to.join(folder.path.file_name().unwrap_or_default());
            self.place(folder, &target)
        };
        folders.into_par_iter().map(place).collect::<Result<Vec<_>>>()?.into_iter().for_each(|one| loans.absorb(one));
        fs::metadata(&from).map_or(Ok(()), |found| fs::set_permissions(to, system::writable(found.permissions())))?;
        Ok(loans)
    }

    fn file(&self, source: &Path, target: &Path, item: &Item, holds_records: bool) -> io::Result<Placed> {
        if (holds_records || is_record(&item.name.to_string_lossy()))
            && let Some(text) = self.relocated(source)
        {
            fs::write(target, text)?;
            fs::set_permissions(target, fs::metadata(source)?.permissions())?;
            return lending::keep_times(source, target).map(|()| Placed::Copied);
        }
        if item.is_copied {
            lending::copy(source, target).map(|()| Placed::Copied)
        } else {
            self.lender.lend(source, target).map(|()| Placed::Lent)
        }
    }

    /// Nothing unless it is text that names the user's tree.
    fn relocated(&self, record: &Path) -> Option<String> {
        fs::metadata(record).ok().filter(|found| found.len() <= LARGEST_RECORD)?;
        let text = fs::read_to_string(record).ok()?;
        Some(self.relocation.inward(&text)).filter(|moved| *moved != text)
    }

    /// Gives the place that the link leads to, if that is outside the copy.
    fn link(&self, source: &Path, target: &Path) -> io::Result<Option<PathBuf>> {
        let written = fs::read_link(source)?;
        let destination = without_dots(&source.with_file_name("").join(&written));
        if let Some(inside) = self.relocation.path_inward(&destination) {
            return system::symlink(if written.is_relative() { &written } else { &inside }, target).map(|()| None);
        }
        let real = dunce::canonicalize(&destination).ok();
        match real.as_ref().and_then(|real| self.relocation.path_inward(real)) {
            Some(inside) => system::symlink(&inside, target).map(|()| None),
            None => system::symlink(&destination, target).map(|()| real),
        }
    }
}

#[derive(PartialEq)]
enum Placed {
    Copied,
    Lent,
}

/// The user goes on working, so a file may be gone by now. One that we cannot read, the tests cannot read either.
fn unless_gone<T>(placed: io::Result<T>, source: &Path) -> Result<Option<T>> {
    match placed {
        Err(_) if source.symlink_metadata().is_err() => Ok(None),
        Err(error) if error.kind() == ErrorKind::PermissionDenied && fs::File::open(source).is_err() => Ok(None),
        other => other.map(Some).with_context(|| {
            format!("could not copy {}; give TMPDIR a folder with more room, or use --in-place", source.display())
        }),
    }
}

/// Whether installers write absolute paths in the files of this folder, as they do in the scripts that start programs.
fn holds_records(folder: &Path) -> bool {
    let is_scripts = folder.ends_with("bin") || folder.ends_with("Scripts");
    folder.ends_with("node_modules/.bin")
        || folder.ends_with("node_modules")
        || is_scripts && folder.with_file_name("pyvenv.cfg").exists()
}

/// The same for single files: those of Python's editable installs, and git's pointers to and from a work tree.
fn is_record(name: &str) -> bool {
    [".git", "gitdir", "pyvenv.cfg", "direct_url.json"].contains(&name)
        || name.starts_with("__editable__")
        || [".pth", ".egg-link"].iter().any(|ending| name.ends_with(ending))
}
