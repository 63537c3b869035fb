//! Finds the commit at which a branch left its base, or else the command that fetches it.

use std::path::Path;

use anyhow::Result;

use crate::{
    model::usage,
    process::{git, quote},
};

/// Nothing before the first commit.
pub(super) fn point(root: &Path, base: &str) -> Result<Option<String>> {
    let ask = |args: &[&str]| -> Result<Option<String>> {
        let output = git(root, args)?;
        Ok(output.success.then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned()))
    };
    let fork = ask(&["merge-base", "--end-of-options", base, "HEAD"])?;
    let is_there = ask(&["rev-parse", "--verify", "--end-of-options", &format!("{base}^{{commit}}")])?.is_some();
    if fork.is_some() || base == "HEAD" && !is_there {
        return Ok(fork);
    }
    let is_shallow = ask(&["rev-parse", "--is-shallow-repository"])?.is_some_and(|answer| answer == "true");
    if is_there && !is_shallow {
        return Err(usage(
            format!("--changed {base}: it shares no history with HEAD"),
            "name the branch that this one left",
        ));
    }
    let remotes = ask(&["remote"])?.unwrap_or_default();
    let command = fetch_command(base, &remotes.lines().collect::<Vec<_>>(), is_shallow);
    let cause = match (is_there, is_shallow) {
        (true, _) => "this shallow clone ends before the commit at which the branch left it",
        (_, true) => "this shallow clone does not have that commit",
        (_, false) => "this clone does not have that commit",
    };
    Err(usage(format!("--changed {base}: {cause}"), format!("if the name is right, fetch it: {command}")))
}

/// A shallow clone follows one branch, so the command has to say where another is to go.
fn fetch_command(base: &str, remotes: &[&str], is_shallow: bool) -> String {
    let name = base.split(['~', '^']).next().unwrap_or(base);
    let usual = remotes.iter().copied().find(|one| *one == "origin").or(remotes.first().copied()).unwrap_or("origin");
    let is_a_commit = name.len() == 40 && name.chars().all(|digit| digit.is_ascii_hexdigit());
    let (remote, wanted) = match name.trim_start_matches("refs/remotes/").split_once('/') {
        Some((remote, branch)) if remotes.contains(&remote) || remote == usual => {
            (remote, Some(format!("+{branch}:refs/remotes/{remote}/{branch}")))
        }
        _ if name == "HEAD" => (usual, None),
        _ if is_a_commit => (usual, Some(name.into())),
        _ => (usual, Some(format!("{name}:{name}"))),
    };
    let words = ["git", "fetch"].into_iter().chain(is_shallow.then_some("--unshallow")).chain([remote]);
    words.chain(wanted.as_deref()).map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_fetches_to_the_name_that_was_given() {
        let commit = "a".repeat(40);
        for (base, is_shallow, expected) in [
            ("origin/main", true, "--unshallow origin +main:refs/remotes/origin/main"),
            ("upstream/v2/next~1", false, "upstream +v2/next:refs/remotes/upstream/v2/next"),
            ("release/2", false, "origin release/2:release/2"),
            ("HEAD^", true, "--unshallow origin"),
            (&commit, false, &format!("origin {commit}")),
        ] {
            let command = fetch_command(base, &["upstream", "origin"], is_shallow);
            assert_eq!(shell_words::split(&command).unwrap()[2..].join(" "), expected);
        }
    }
}
