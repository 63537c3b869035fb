//! Plans a pre-commit hook that runs `guard`, ahead of whatever the hook already does.

use std::path::Path;

use anyhow::Result;

use super::{Edit, Project};
use crate::{model::usage, process::git};

const BLOCK: &str = include_str!("../../../runtime/templates/pre-commit.sh");
const BY_HAND: &str = "make that hook run `flake-monster guard --staged` yourself";

pub fn plan(project: &Project) -> Result<Edit> {
    let found = git(
        &project.root,
        &["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-path", "hooks"],
    )?;
    let answer = String::from_utf8_lossy(&found.stdout);
    let [top, git_folder, hooks] = answer.lines().map(Path::new).collect::<Vec<_>>()[..] else {
        return Err(usage(format!("{} is not in a git repository", project.root.display()), "run `git init` first"));
    };
    // Up to version 4, Husky kept its hooks in package.json, and ran them from git's own folder.
    let will_have_husky = project.depends_on("husky") && project.package.get("husky").is_none();
    let husky = project.folders().map(|folder| folder.join(".husky")).find(|folder| folder.is_dir());
    let husky = husky.or_else(|| will_have_husky.then(|| project.root.join(".husky")));
    if husky.is_none() && !hooks.starts_with(top) && !hooks.starts_with(git_folder) {
        return Err(usage(
            format!("core.hooksPath is {}, which other repositories may share", hooks.display()),
            BY_HAND,
        ));
    }
    // A hook starts at the top of the work tree.
    let bins = project.folders().filter_map(|folder| folder.strip_prefix(project.repository.as_ref()?).ok());
    let bins = bins.map(|folder| {
        format!(
            "\"$PWD\"/{}",
            shell_words::quote(&folder.join("node_modules/.bin").to_string_lossy().replace('\\', "/"))
        )
    });
    let block = BLOCK.replace("@BINS@", &bins.collect::<Vec<_>>().join(":"));

    let path = husky.as_deref().unwrap_or(hooks).join("pre-commit");
    let mut edit = Edit::of(path.clone(), |existing| {
        merged(existing.unwrap_or("#!/bin/sh\n"), &block)
            .ok_or_else(|| usage(format!("{} is not a shell script", path.display()), BY_HAND))
    })?;
    // Husky runs its hooks through a shell, so one that is complete need not be switched on.
    edit.executable = husky.is_none() || edit.changes();
    if husky.is_some() && !hooks.iter().any(|folder| folder == ".husky") {
        edit.note = Some("git does not run Husky's hooks yet; run `npx husky` once");
    } else if husky.is_none() && edit.is_switched_off() {
        edit.note = Some("the hook was not executable; now it is, so its other commands run too");
    }
    Ok(edit)
}

/// The block goes first, because a hook may end in `exit` or `exec`, and its last command sets its status.
fn merged(hook: &str, block: &str) -> Option<String> {
    if hook.lines().any(|line| line.contains("flake-monster guard") && !line.trim_start().starts_with('#')) {
        return Some(hook.to_owned());
    }
    let shebang = hook.lines().next().filter(|line| line.starts_with("#!"));
    let is_shell = |word: &str| ["sh", "bash", "dash", "zsh", "ksh"].contains(&word);
    if shebang.is_some_and(|line| !line.split(['/', ' ']).any(is_shell)) {
        return None;
    }
    // Husky 5 to 8 open each hook by sourcing a script that runs the hook again.
    let opening = hook.split_inclusive('\n').take_while(|line| line.starts_with("#!") || line.contains("husky.sh"));
    let (head, rest) = hook.split_at(opening.map(str::len).sum());
    let separator = |needed: bool| if needed { "\n" } else { "" };
    Some(format!(
        "{head}{}{block}{}{rest}",
        separator(!head.is_empty() && !head.ends_with('\n')),
        separator(!rest.is_empty())
    ))
}
