//! Lists a tree, and decides which of its files are copied and which are lent.
//!
//! The project's own files are copied. The rest is decided by whole folders, the smallest first, so that a test's
//! database is copied even when it lies beside a huge build.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsString,
    fs::{self, FileType},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::git_data;
use crate::{
    model::STATE_DIR,
    process::signals,
    project::{listing, select},
};

/// How much is copied besides the project's own files. Each takes about a second on a plain disk.
pub(super) const COPIED_FILES: usize = 5_000;
pub(super) const COPIED_BYTES: u64 = 128 << 20;
/// A larger file is data, wherever it is.
const LARGEST_OWN_FILE: u64 = 32 << 20;

/// A folder, with all that is below it.
pub(super) struct Inventory {
    pub path: PathBuf,
    pub files: Vec<Item>,
    pub links: Vec<OsString>,
    pub folders: Vec<Inventory>,
}

pub(super) struct Item {
    pub name: OsString,
    pub is_copied: bool,
}

/// Files that are copied together or not at all, each with its folder.
type Group<'i> = Vec<(&'i Path, &'i mut Item)>;

impl Inventory {
    /// `top` is the project or its repository. `holder` is left out, should it lie there.
    pub fn of_a_project(top: &Path, project: &Path, holder: &Path) -> Result<Inventory> {
        let (inventory, own) = rayon::join(|| Inventory::list(top.into(), holder), || select::not_ignored(project, ""));
        let mut inventory = inventory?;
        let is_small = |file: &PathBuf| fs::metadata(file).is_ok_and(|found| found.len() <= LARGEST_OWN_FILE);
        inventory.choose(&own.into_par_iter().map(|path| project.join(path)).filter(is_small).collect());
        Ok(inventory)
    }

    pub fn of_git_data(folder: &Path) -> Result<Inventory> {
        let mut inventory = Inventory::list(folder.into(), Path::new(""))?;
        inventory.choose_git_data();
        Ok(inventory)
    }

    fn list(path: PathBuf, left_out: &Path) -> Result<Inventory> {
        signals::check()?;
        let entries: Vec<(OsString, FileType)> = match fs::read_dir(&path) {
            Ok(entries) => entries.flatten().filter_map(|one| Some((one.file_name(), one.file_type().ok()?))).collect(),
            // The tests could not read it either.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Vec::new(),
            Err(error) => return Err(error).with_context(|| format!("could not read {}", path.display())),
        };
        let named = |is_wanted: fn(&FileType) -> bool| {
            entries
                .iter()
                .filter(move |(name, kind)| is_wanted(kind) && name != STATE_DIR)
                .map(|(name, _)| name.clone())
        };
        let inner = named(FileType::is_dir).map(|name| path.join(name));
        let inner: Vec<_> = inner.filter(|folder| folder != left_out && !listing::is_cache(folder)).collect();
        Ok(Inventory {
            files: named(FileType::is_file).map(|name| Item { name, is_copied: false }).collect(),
            links: named(FileType::is_symlink).collect(),
            folders: inner.into_par_iter().map(|folder| Inventory::list(folder, left_out)).collect::<Result<_>>()?,
            path,
        })
    }

    fn choose(&mut self, own: &BTreeSet<PathBuf>) {
        let own_folders = own.iter().flat_map(|file| file.ancestors().skip(1)).collect();
        let mut groups = HashMap::new();
        self.gather(own, &own_folders, None, &mut groups);
        let size =
            |(folder, item): &(&Path, &mut Item)| fs::metadata(folder.join(&item.name)).map_or(0, |one| one.len());
        let candidates = groups.into_par_iter().filter(|(_, group)| group.len() <= COPIED_FILES);
        let mut sized: Vec<_> =
            candidates.map(|(name, group)| (group.iter().map(size).sum::<u64>(), name, group)).collect();
        // A file costs about as much time as this many bytes do.
        let cost = |bytes: u64, group: &Group| bytes + group.len() as u64 * (COPIED_BYTES / COPIED_FILES as u64);
        sized.sort_by_cached_key(|(bytes, name, group)| (cost(*bytes, group), name.clone()));
        let (mut files_left, mut bytes_left) = (COPIED_FILES, COPIED_BYTES);
        for (bytes, _, group) in sized {
            if let Some(left) = files_left.checked_sub(group.len()).zip(bytes_left.checked_sub(bytes)) {
                (files_left, bytes_left) = left;
                group.into_iter().for_each(|(_, item)| item.is_copied = true);
            }
        }
    }

    /// Marks the `own` files, and puts each other one in the group that its outermost foreign folder names.
    fn gather<'i>(
        &'i mut self,
        own: &BTreeSet<PathBuf>,
        own_folders: &BTreeSet<&Path>,
        outer: Option<&'i Path>,
        groups: &mut HashMap<PathBuf, Group<'i>>,
    ) {
        if self.path.ends_with(".git") {
            return self.choose_git_data();
        }
        let Inventory { path, files, folders, .. } = self;
        let path: &Path = path;
        let group =
            if is_generated(path) { Some(path) } else { outer.or((!own_folders.contains(path)).then_some(path)) };
        match group {
            Some(name) => groups.entry(name.into()).or_default().extend(files.iter_mut().map(|item| (path, item))),
            None => files.iter_mut().for_each(|item| match path.join(&item.name) {
                file if own.contains(&file) => item.is_copied = true,
                file => drop(groups.insert(file, vec![(path, item)])),
            }),
        }
        folders.iter_mut().for_each(|folder| folder.gather(own, own_folders, group, groups));
    }

    fn choose_git_data(&mut self) {
        self.files.iter_mut().for_each(|item| item.is_copied = true);
        self.folders
            .iter_mut()
            .filter(|one| !one.path.ends_with(git_data::OBJECTS))
            .for_each(Inventory::choose_git_data);
    }
}

/// Generators write in the dot folders of `node_modules`, as Prisma does, so each is decided apart from the packages.
fn is_generated(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b".") && folder.parent().is_some_and(|outer| outer.ends_with("node_modules"))
}
