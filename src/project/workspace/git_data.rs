//! Gives a copy a repository of its own, so that git works there and writes nothing of the user's.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{
    inventory::Inventory,
    placing::{Loans, Placer},
};
use crate::process::git;

/// git never changes a file in a folder of this name, so those are lent.
pub(super) const OBJECTS: &str = "objects";

pub(super) fn is_object(file: &Path) -> bool {
    file.iter().skip_while(|part| *part != ".git").any(|part| part == OBJECTS)
}

/// The folder to copy: the whole work tree, since tests reach for what lies beside their package. A repository that
/// tracks nothing of the project, such as one of dot files in the home folder, is no part of it.
pub(super) fn top_of(project: &Path) -> PathBuf {
    let top = project.ancestors().find(|folder| folder.join(".git").exists());
    let is_tracked = || git(project, &["ls-files", "-z"]).is_ok_and(|listed| !listed.stdout.is_empty());
    top.filter(|top| *top == project || is_tracked()).unwrap_or(project).into()
}

/// In a linked work tree or a submodule, `.git` is a file that names a folder elsewhere. That folder is copied `to`.
pub(super) fn detach(placer: &Placer, to: &Path) -> Result<Loans> {
    let (original, copy) = (&placer.relocation.original, &placer.relocation.copy);
    let named = |file: PathBuf| {
        let text = fs::read_to_string(&file).ok()?;
        dunce::canonicalize(file.with_file_name("").join(text.trim_start_matches("gitdir:").trim())).ok()
    };
    let Some(own) = named(original.join(".git")).filter(|own| !own.starts_with(original)) else {
        return Ok(Loans::default());
    };
    let common = named(own.join("commondir")).filter(|common| own.starts_with(common)).unwrap_or(own.clone());
    let to = to.join(".git");
    fs::create_dir(to.with_file_name(""))?;
    let loans = placer.place(Inventory::of_git_data(&common)?, &to)?;
    let pointer = copy.join(".git");
    fs::remove_file(&pointer)?;
    fs::write(pointer, format!("gitdir: {}\n", to.join(own.strip_prefix(&common)?).display()))?;
    // A submodule's settings lead back to the user's work tree. Without git, nothing reads them.
    let _ = git(&to.with_file_name(""), &["config", "--file", ".git/config", "--unset", "core.worktree"]);
    Ok(loans)
}
