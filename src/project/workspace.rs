//! A copy of the project in the temp folder, with all that its tests need.
//!
//! Dependencies are copied while that is cheap, and the rest are shared with the project. A test that writes to a
//! shared file changes the user's own, so those are watched.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use rayon::prelude::*;
use tempfile::TempDir;

use super::{listing, make_state_dir, relative, system, without_dots};
use crate::{model::STATE_DIR, process::signals};

/// How many files of dependencies are copied, and how many bytes. Each takes a fraction of a second on a plain disk.
const COPIED_FILES: u64 = 2_000;
const COPIED_BYTES: u64 = 32 << 20;

/// Removed when dropped, unless it is kept.
pub struct Workspace {
    pub root: PathBuf,
    holder: TempDir,
    original: PathBuf,
    shared: Shared,
    before: Versions,
}

impl Workspace {
    pub fn copy_of(original: &Path) -> Result<Workspace> {
        let holder =
            tempfile::Builder::new().prefix("flake-monster-").tempdir().context("could not create a workspace")?;
        let top = dunce::canonicalize(holder.path())?;
        let root = top.join(original.file_name().unwrap_or("project".as_ref()));
        let (files_left, bytes_left) = (COPIED_FILES, COPIED_BYTES);
        let mut copier = Copier { original, root: &root, top: &top, files_left, bytes_left, shared: Shared::default() };
        copier.folder(original, &root, Content::Own)?;
        let mut shared = copier.shared;
        // Dependencies may be installed above the project.
        if let Some(outer) =
            original.ancestors().skip(1).map(|folder| folder.join("node_modules")).find(|path| path.is_dir())
        {
            system::symlink(&outer, &top.join("node_modules"))?;
            shared.folders.insert(outer);
        }
        make_state_dir(&root)?;
        Ok(Workspace { root, holder, original: original.into(), before: shared.versions(), shared })
    }

    /// The user's own dependency files that were written, added or removed since the copy was made, in order.
    pub fn changed_originals(&self) -> Vec<String> {
        let now = self.shared.versions();
        let changed: BTreeSet<_> =
            now.keys().chain(self.before.keys()).filter(|path| now.get(*path) != self.before.get(*path)).collect();
        let shown = |path: &PathBuf| relative(&self.original, path).unwrap_or_else(|| path.display().to_string());
        changed.into_iter().map(shown).collect()
    }

    pub fn keep(self) -> PathBuf {
        let _ = self.holder.keep();
        self.root
    }
}

/// The dependencies that a workspace reaches, and has no copy of.
#[derive(Default)]
struct Shared {
    files: Vec<PathBuf>,
    folders: BTreeSet<PathBuf>,
}

/// Each file's size and modification time.
type Versions = BTreeMap<PathBuf, (u64, Option<SystemTime>)>;

impl Shared {
    fn versions(&self) -> Versions {
        let within = listing::files_within(self.folders.iter().cloned().collect());
        let version = |path: &PathBuf| {
            let metadata = fs::metadata(path).ok()?;
            Some((path.clone(), (metadata.len(), metadata.modified().ok())))
        };
        self.files.par_iter().chain(&within).filter_map(version).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Own,
    Dependencies,
    /// git never writes to one, so they are shared and need no watching.
    GitObjects,
}

struct Copier<'a> {
    original: &'a Path,
    root: &'a Path,
    top: &'a Path,
    files_left: u64,
    bytes_left: u64,
    shared: Shared,
}

impl Copier<'_> {
    fn folder(&mut self, from: &Path, to: &Path, content: Content) -> Result<()> {
        signals::check()?;
        fs::create_dir(to).with_context(|| format!("could not create {}", to.display()))?;
        for entry in fs::read_dir(from).with_context(|| format!("could not read {}", from.display()))? {
            let entry = entry?;
            let (name, kind, source) = (entry.file_name(), entry.file_type()?, entry.path());
            let target = to.join(&name);
            if name == STATE_DIR || listing::is_cache(&source) || source == self.top {
                continue;
            }
            if kind.is_dir() {
                // Generators write in the dot folders of node_modules, as Prisma does.
                let generated = name != ".pnpm" && name.as_encoded_bytes().starts_with(b".");
                let inner = match from.ends_with("node_modules") {
                    true if generated => Content::Own,
                    true => Content::Dependencies,
                    false if source.ends_with(".git/objects") => Content::GitObjects,
                    false => content,
                };
                self.folder(&source, &target, inner)?;
                continue;
            }
            let copied = match kind {
                _ if kind.is_symlink() => self.link(&source, &target),
                _ if kind.is_file() => self.file(&source, &target, content),
                _ => Ok(()),
            };
            copied.with_context(|| format!("could not copy {} to the workspace", source.display()))?;
        }
        Ok(())
    }

    fn file(&mut self, source: &Path, target: &Path, content: Content) -> io::Result<()> {
        let copies = content == Content::Own || content == Content::Dependencies && self.affords(source);
        if copies || fs::hard_link(source, target).is_err() {
            return fs::copy(source, target).map(drop);
        }
        self.shared.files.extend((content == Content::Dependencies).then(|| source.into()));
        Ok(())
    }

    fn affords(&mut self, file: &Path) -> bool {
        let size = (self.files_left > 0).then(|| fs::metadata(file).ok()).flatten().map(|metadata| metadata.len());
        let Some(bytes_left) = size.and_then(|size| self.bytes_left.checked_sub(size)) else { return false };
        (self.files_left, self.bytes_left) = (self.files_left - 1, bytes_left);
        true
    }

    /// A link into the project leads into the copy, so a monorepo's packages find each other there.
    fn link(&mut self, source: &Path, target: &Path) -> io::Result<()> {
        let destination = without_dots(&source.with_file_name("").join(fs::read_link(source)?));
        let real = dunce::canonicalize(&destination).unwrap_or_default();
        if let Ok(inside) = destination.strip_prefix(self.original).or(real.strip_prefix(self.original)) {
            return system::symlink(&self.root.join(inside), target);
        }
        if source.strip_prefix(self.original).is_ok_and(|path| path.iter().any(|part| part == "node_modules")) {
            if real.is_dir() {
                self.shared.folders.insert(real);
            } else {
                self.shared.files.push(real);
            }
        }
        system::symlink(&destination, target)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_write_to_a_dependency_stays_in_the_workspace_or_is_named() {
        let holder = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(holder.path()).unwrap();
        let files = ["app/node_modules/a/small", "app/node_modules/a/large", "node_modules/b/above", "store/linked"];
        for file in files.map(|file| top.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        fs::File::create(top.join(files[1])).unwrap().set_len(COPIED_BYTES + 1).unwrap();
        system::symlink(&top.join("store"), &top.join("app/node_modules/c")).unwrap();
        let workspace = Workspace::copy_of(&top.join("app")).unwrap();
        assert_eq!(workspace.changed_originals(), [""; 0]);

        for file in ["node_modules/a/small", "node_modules/a/large", "../node_modules/b/above", "node_modules/c/linked"]
        {
            fs::write(workspace.root.join(file), "written").unwrap();
        }
        assert_eq!(fs::read(top.join(files[0])).unwrap(), b"");
        let outside = |file| top.join(file).display().to_string();
        assert_eq!(
            workspace.changed_originals(),
            ["node_modules/a/large".into(), outside(files[2]), outside(files[3])]
        );
    }
}
