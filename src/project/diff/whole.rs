//! Reads whole files as a change that adds them, for `--all` and paths. This needs no git.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use ignore::WalkBuilder;

use super::{Pending, on_disk};
use crate::{
    lint::{Change, Language, Unchecked},
    model::usage,
    syntax::Dialect,
};

/// The wanted files below each folder of `paths`, unless git ignores them, and each source file that is named.
pub fn whole_files(directory: &Path, paths: &[PathBuf], wanted: fn(&str) -> bool) -> Result<Pending> {
    let root = directory.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(directory);
    let (mut files, mut passed_over) = (BTreeMap::new(), Vec::new());
    for path in paths {
        let start = dunce::canonicalize(directory.join(path))
            .map_err(|error| usage(format!("{}: {error}", path.display()), "name a test file, or a folder of tests"))?;
        let mut walk = WalkBuilder::new(&start);
        walk.hidden(false)
            .ignore(false)
            .filter_entry(|entry| ![".git", "node_modules"].iter().any(|name| entry.file_name() == *name));
        for entry in walk.build() {
            let entry = entry.map_err(|error| usage(error, "check its permissions, or name other paths"))?;
            let name = entry
                .path()
                .strip_prefix(root)
                .unwrap_or(entry.path())
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            let is_named = entry.depth() == 0 && entry.path().is_file();
            if wanted(&name) || is_named && (Dialect::of(&name).is_some() || Language::of(&name).is_some()) {
                files.insert(name, entry.into_path());
            } else if is_named {
                passed_over.push(Unchecked { file: name, reason: "it is in no language that is checked".into() });
            }
        }
    }
    let changes = files.iter().map(|(name, file)| Ok(Change { before: None, after: on_disk(file, name)? }));
    Ok(Pending { changes: changes.collect::<Result<_>>()?, against_merged: None, passed_over })
}
