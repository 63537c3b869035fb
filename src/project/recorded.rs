//! Finds our text in what git recorded while the sources held it. Nothing in the repository is changed.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::residue::may_be_after;
use crate::{model::MARK, process::git};

#[derive(Debug, Default)]
pub struct Recorded {
    pub staged: Vec<String>,
    /// Each commit or stash, by its short name, with the files to which it adds our text.
    pub commits: Vec<(String, Vec<String>)>,
}

/// Outside a repository, or without git, nothing can have been recorded.
pub fn since(root: &Path, start: SystemTime) -> Recorded {
    // Adding, committing and stashing all write the index, so git is rarely started.
    let written = index_of(root).and_then(|index| fs::metadata(index).and_then(|found| found.modified()).ok());
    if !written.is_some_and(|time| may_be_after(time, start)) {
        return Recorded::default();
    }
    let pickaxe = format!("-S{MARK}");
    let changes = ["-z", "--name-only", "--relative", "--no-renames", "--no-textconv", pickaxe.as_str()];
    let holding = |place: &str, changed: Vec<String>| -> Vec<String> {
        if changed.is_empty() {
            return changed;
        }
        let found = ask(root, &["grep", "-z", "-l", "--no-color", "--no-full-name", "-F", "-e", MARK, place, "--"]);
        let found: BTreeSet<_> =
            found.iter().map(|name| name.strip_prefix(&format!("{place}:")).unwrap_or(name)).collect();
        changed.into_iter().filter(|name| found.contains(name.as_str())).collect()
    };
    let staged = holding("--cached", ask(root, &[&["diff", "--cached"], &changes[..]].concat()));

    let seconds = start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs().saturating_sub(1);
    // The reflog has the stashes below the newest, and the commits of a detached HEAD.
    let recent = ["rev-list", "--all", "--reflog", "--abbrev-commit", &format!("--max-age={seconds}")];
    let commits = ask(root, &recent).concat();
    let commits = commits.lines().map(|commit| {
        let diff = ["diff-tree", "-r", "--root", "--no-commit-id", "--diff-merges=first-parent", commit];
        (commit.to_owned(), holding(commit, ask(root, &[&diff[..], &changes[..]].concat())))
    });
    Recorded { staged, commits: commits.filter(|(_, files)| !files.is_empty()).collect() }
}

fn index_of(root: &Path) -> Option<PathBuf> {
    let entry = root.ancestors().map(|folder| folder.join(".git")).find(|entry| entry.exists())?;
    // In a linked work tree or a submodule, `.git` is a file that names the folder.
    let folder = match fs::read_to_string(&entry) {
        Ok(text) => entry.with_file_name("").join(text.strip_prefix("gitdir:")?.trim()),
        Err(_) => entry,
    };
    Some(folder.join("index"))
}

/// The parts of git's answer, between its NUL bytes.
fn ask(root: &Path, args: &[&str]) -> Vec<String> {
    let answer = git(root, args).map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&answer).split_terminator('\0').map(String::from).collect()
}
