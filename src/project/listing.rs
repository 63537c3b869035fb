//! Lists every regular file below a folder, whatever git ignores. Links are not followed.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use crate::model::STATE_DIR;

#[derive(Default)]
pub(super) struct Listing {
    /// Sorted. Build output is among them, but not the files of `foreign`.
    pub files: Vec<PathBuf>,
    /// The folders of dependencies and of other repositories.
    pub foreign: Vec<PathBuf>,
    /// Each folder that could not be read, with the cause.
    pub unlisted_folders: Vec<String>,
}

impl Listing {
    pub fn of(directory: &Path) -> Listing {
        let (mut listing, mut folders) = (Listing::default(), vec![directory.to_owned()]);
        while let Some(folder) = folders.pop() {
            let entries: Vec<_> = match fs::read_dir(&folder) {
                Ok(entries) => entries.flatten().map(|entry| (entry.file_name(), entry.file_type())).collect(),
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => {
                    listing.unlisted_folders.push(format!("{} ({error})", folder.display()));
                    continue;
                }
            };
            if folder != directory && entries.iter().any(|(name, _)| name == ".git") {
                listing.foreign.push(folder);
                continue;
            }
            for (name, kind) in entries.into_iter().filter(|(name, _)| name != ".git" && name != STATE_DIR) {
                match kind {
                    Ok(kind) if kind.is_file() => listing.files.push(folder.join(name)),
                    Ok(kind) if kind.is_dir() && name == "node_modules" => listing.foreign.push(folder.join(name)),
                    Ok(kind) if kind.is_dir() => folders.push(folder.join(name)),
                    _ => {}
                }
            }
        }
        listing.files.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        listing
    }
}

/// The files of these folders, with their dependencies' and their repositories', but not the caches of tools.
pub(super) fn files_within(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        let listing = Listing::of(&folder);
        let is_cached = |file: &Path| {
            let first = file.strip_prefix(&folder).ok().and_then(|inside| inside.iter().next());
            first.is_some_and(|name| is_cache(&folder.join(name)))
        };
        files.extend(listing.files.into_iter().filter(|file| !is_cached(file)));
        folders.extend(listing.foreign.into_iter().filter(|inner| !is_cached(inner)));
    }
    files
}

/// Whether `path` is a folder in which a tool keeps what it can make again.
pub(super) fn is_cache(path: &Path) -> bool {
    [".cache", ".vite", ".vite-temp", ".vitest-cache"].iter().any(|name| path.ends_with(name))
        && path.parent().is_some_and(|folder| folder.ends_with("node_modules"))
}
