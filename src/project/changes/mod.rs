//! What a branch has changed since it left its base, for `--changed`. git is only asked, and never told to write.

mod affected;
mod fork;
mod graph;
mod mentions;
mod roles;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Workspace, select, workspace::Body};
use crate::{
    analysis::lineage::Lineage,
    model::{is_code_path, usage},
    process::{git, git_with_input},
};

const LINK: &str = "120000";
const RUNNABLE: &str = "100755";
const SUBMODULE: &str = "160000";

pub struct Changes {
    /// Where the branch left its base. Absent before the first commit.
    pub commit: Option<String>,
    root: PathBuf,
    files: Vec<ChangedFile>,
}

/// Paths start at the project's root, so one that lies beside the project begins with `../`.
struct ChangedFile {
    /// Absent if it was deleted.
    path: Option<String>,
    before: Option<Blob>,
    is_tracked: bool,
}

struct Blob {
    path: String,
    mode: String,
    id: String,
}

impl Changes {
    /// The commits since the branch left `base`, and all that is not committed yet.
    pub fn since(root: &Path, base: &str) -> Result<Changes> {
        let found = git(root, &["rev-parse", "--show-prefix"])?;
        if !found.success {
            return Err(usage(format!("--changed {base}: {}", found.stderr), "use it inside a git repository"));
        }
        let prefix = String::from_utf8_lossy(&found.stdout).trim_end_matches(['\n', '/']).to_owned();
        let commit = fork::point(root, base)?;
        let start = match &commit {
            Some(commit) => commit.clone(),
            None => text(root, &["hash-object", "-t", "tree", "--stdin"])?.trim().into(),
        };
        let raw =
            ["-c", "diff.relative=false", "diff", "--raw", "-z", "--no-abbrev", "-M", "--ignore-submodules=dirty"];
        let mut files = records(&text(root, &[&raw[..], &[&start, "--"]].concat())?, &prefix);
        let untracked = text(root, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        // What is installed or built is no part of the change, even if git is not told to ignore it.
        let own = if untracked.is_empty() { BTreeSet::new() } else { select::not_ignored(root, "") };
        let untracked = untracked.split_terminator('\0').filter(|path| own.contains(*path));
        files.extend(untracked.map(|path| ChangedFile { path: Some(path.into()), before: None, is_tracked: false }));
        files.retain(|file| !file.paths().any(|path| path.split('/').any(|part| part == "node_modules")));
        Ok(Changes { commit, root: root.into(), files })
    }

    pub fn count(&self) -> usize {
        self.files.len()
    }

    /// Both texts of each changed file of code.
    pub fn lineage(&self) -> Result<Lineage> {
        let code = || self.files.par_iter().filter(|file| file.paths().any(is_code_path));
        let before = code().filter_map(|file| file.before.as_ref().filter(|blob| blob.mode != SUBMODULE));
        let before = before.map(|blob| Ok((blob.path.clone(), self.text_before(blob)?)));
        let after = code().filter_map(|file| file.path.clone()).map(|path| (path.clone(), self.text_now(&path)));
        let moves = self.files.iter().filter_map(|file| Some((file.path.clone()?, file.before.as_ref()?.path.clone())));
        Ok(Lineage {
            before: before.collect::<Result<BTreeMap<_, _>>>()?,
            after: after.collect(),
            old_paths: moves.collect(),
        })
    }

    /// Gives a copy the files of the base. What git ignores stays, and so do submodules.
    pub fn undo_in(&self, copy: &Workspace) -> Result<()> {
        let files = || self.files.iter().filter(|file| file.before.as_ref().is_none_or(|blob| blob.mode != SUBMODULE));
        files().filter_map(|file| file.path.as_ref()).try_for_each(|path| copy.put(path, Body::Nothing))?;
        files().filter_map(|file| file.before.as_ref()).try_for_each(|blob| {
            let bytes = self.bytes_before(blob)?;
            let body = match blob.mode.as_str() {
                LINK => Body::Link(String::from_utf8_lossy(&bytes).into_owned().into()),
                mode => Body::File { bytes, is_runnable: mode == RUNNABLE },
            };
            copy.put(&blob.path, body)
        })
    }

    /// Those of `paths` that git ignores.
    pub fn ignored(&self, paths: &[String]) -> Result<Vec<String>> {
        let answer = git_with_input(&self.root, &["check-ignore", "-z", "--stdin"], paths.join("\0").as_bytes())?;
        Ok(String::from_utf8_lossy(&answer.stdout).split_terminator('\0').map(String::from).collect())
    }

    fn text_now(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.root.join(path)).unwrap_or_default()).into_owned()
    }

    fn text_before(&self, blob: &Blob) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes_before(blob)?).into_owned())
    }

    /// As a checkout would write it, with its line endings.
    fn bytes_before(&self, Blob { path, mode, id }: &Blob) -> Result<Vec<u8>> {
        let named = format!("{}:./{path}", self.commit.as_deref().unwrap_or_default());
        bytes(&self.root, &if mode == LINK { ["cat-file", "blob", id] } else { ["cat-file", "--filters", &named] })
    }
}

impl ChangedFile {
    fn paths(&self) -> impl Iterator<Item = &str> {
        self.path.iter().chain(self.before.iter().map(|blob| &blob.path)).map(String::as_str)
    }
}

fn bytes(root: &Path, args: &[&str]) -> Result<Vec<u8>> {
    let output = git(root, args)?;
    ensure!(
        output.success,
        "git could not tell what has changed: {}\nhelp: see whether `git status` works here",
        output.stderr
    );
    Ok(output.stdout)
}

fn text(root: &Path, args: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(root, args)?).into_owned())
}

/// Reads each `:mode mode id id status`, which one path follows, or two for a rename.
fn records(raw: &str, prefix: &str) -> Vec<ChangedFile> {
    let mut fields = raw.split('\0');
    let next = || {
        let record: Vec<_> = fields.next()?.strip_prefix(':')?.split(' ').collect();
        let [mode, _, id, _, status] = record[..] else { return None };
        let old = from_root(prefix, fields.next()?);
        let path = if status.starts_with('R') { from_root(prefix, fields.next()?) } else { old.clone() };
        let before = id.contains(|digit| digit != '0').then(|| Blob { path: old, mode: mode.into(), id: id.into() });
        Some(ChangedFile { path: (status != "D").then_some(path), before, is_tracked: true })
    };
    std::iter::from_fn(next).collect()
}

/// `path` and `prefix`, which is the project's root, both start at the top of the repository.
fn from_root(prefix: &str, path: &str) -> String {
    let (folders, parts): (Vec<_>, Vec<_>) = (prefix.split_terminator('/').collect(), path.split('/').collect());
    let shared = folders.iter().zip(&parts).take_while(|(one, other)| one == other).count();
    "../".repeat(folders.len() - shared) + &parts[shared..].join("/")
}
