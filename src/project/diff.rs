//! Reads a pending change from git, as the text of each file before and after. Nothing is written.
//!
//! Only plumbing commands are used, so the user's diff settings cannot change the answer.

mod renames;
mod whole;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

pub use whole::whole_files;

use crate::{
    lint::{Change, Unchecked, Version, guard::Staging},
    model::usage,
    process::{git, git_with_input},
};

pub struct Pending {
    /// Ordered by path.
    pub changes: Vec<Change>,
    /// During a merge, the same against the branch that is merged. What only one of the two shows is not new.
    pub against_merged: Option<Vec<Change>>,
    /// The files that were named, and are not among the changes.
    pub passed_over: Vec<Unchecked>,
}

/// Where one side of a file is.
#[derive(Clone, PartialEq)]
enum Side {
    Absent,
    Blob(String),
    Disk,
}

/// The change from HEAD, or from where HEAD left `base`, to the index with `staging` added.
pub fn pending(directory: &Path, base: Option<&str>, staging: &Staging, wanted: fn(&str) -> bool) -> Result<Pending> {
    let found =
        git(directory, &["rev-parse", "--show-toplevel", "--git-path", "MERGE_HEAD", "--verify", "--quiet", "HEAD"])?;
    let answer = String::from_utf8_lossy(&found.stdout);
    let mut lines = answer.lines();
    let Some((root, merge_head)) = lines.next().zip(lines.next()) else {
        let cause = format!("{} is not in a git repository's work tree ({})", directory.display(), found.stderr);
        return Err(usage(cause, "run this inside a repository, or check whole files with --all"));
    };
    let repository = Repository { root: root.into(), staging, wanted };
    let start = match (base, lines.next()) {
        (Some(base), _) => repository.fork_point(base)?,
        (None, Some(head)) => head.to_owned(),
        (None, None) => repository.text(&["hash-object", "-t", "tree", "--stdin"])?.trim().to_owned(),
    };
    let merging = base.is_none() && directory.join(merge_head).is_file();
    let against_merged = merging.then(|| repository.changes_since("MERGE_HEAD")).transpose()?;
    Ok(Pending { changes: repository.changes_since(&start)?, against_merged, passed_over: Vec::new() })
}

struct Repository<'a> {
    root: PathBuf,
    staging: &'a Staging,
    wanted: fn(&str) -> bool,
}

impl Repository<'_> {
    fn bytes(&self, args: &[&str], input: &str) -> Result<Vec<u8>> {
        let output = git_with_input(&self.root, args, input.as_bytes())?;
        if !output.success {
            bail!("`git {}` failed: {}\nhelp: see whether `git status` works here", args[0], output.stderr);
        }
        Ok(output.stdout)
    }

    fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args, "")?).into_owned())
    }

    /// The answer for these pathspecs; with none, git is not asked.
    fn listing(&self, args: &[&str], pathspecs: &[String]) -> Result<String> {
        let args: Vec<&str> =
            args.iter().copied().chain(["-z", "--"]).chain(pathspecs.iter().map(String::as_str)).collect();
        if pathspecs.is_empty() { Ok(String::new()) } else { self.text(&args) }
    }

    fn fork_point(&self, base: &str) -> Result<String> {
        let found = git(&self.root, &["merge-base", "--end-of-options", base, "HEAD"])?;
        if !found.success {
            let help = "name a branch, tag or commit that shares history with HEAD; in a shallow clone, fetch it first";
            return Err(usage(format!("--base {base:?} cannot be compared with HEAD. {}", found.stderr), help));
        }
        Ok(String::from_utf8_lossy(&found.stdout).trim().to_owned())
    }

    fn changes_since(&self, start: &str) -> Result<Vec<Change>> {
        let mut sides = BTreeMap::new();
        let staged =
            self.text(&["diff-index", "--cached", "--no-renames", "--ignore-submodules", "-z", start, "--"])?;
        for (path, before, after) in raw_entries(&staged) {
            sides.insert(path, (before, after));
        }
        let edited = self.listing(&["diff-files", "--no-renames", "--ignore-submodules"], &self.staging.tracked)?;
        let untracked = self.listing(&["ls-files", "--others", "--exclude-standard"], &self.staging.untracked)?;
        let edited = raw_entries(&edited).map(|(path, indexed, _)| (path, indexed));
        for (path, indexed) in edited.chain(untracked.split_terminator('\0').map(|path| (path, Side::Absent))) {
            sides.entry(path).or_insert((indexed, Side::Disk)).1 = Side::Disk;
        }
        let removed = self.listing(&["ls-files", "--stage"], &self.staging.removed)?;
        for (fields, path) in removed.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let mut fields = fields.split(' ');
            let indexed = side(fields.next().unwrap_or(""), fields.next().unwrap_or(""));
            sides.entry(path).or_insert((indexed, Side::Absent)).1 = Side::Absent;
        }
        // A name that is not UTF-8 would not be found on disk, and its file would look deleted.
        sides.retain(|path, _| (self.wanted)(path) && !path.contains(char::REPLACEMENT_CHARACTER));

        let ids = sides.values().flat_map(|(before, after)| [before, after]);
        let blobs = self
            .blobs(ids.filter_map(|side| if let Side::Blob(id) = side { Some(id.as_str()) } else { None }).collect())?;
        let version = |path: &str, side: &Side| match side {
            Side::Absent => Ok(None),
            Side::Blob(id) => Ok(blobs.get(id.as_str()).map(|text| Version { path: path.into(), text: text.clone() })),
            Side::Disk => on_disk(&self.root.join(path), path),
        };
        let change = |(path, (before, after)): (&&str, &(Side, Side))| {
            Ok(Change { before: version(path, before)?, after: version(path, after)? })
        };
        let mut changes = sides.iter().map(change).collect::<Result<Vec<_>>>()?;
        changes.retain(|change| change.before != change.after);
        Ok(renames::paired(changes))
    }

    fn blobs<'i>(&self, ids: Vec<&'i str>) -> Result<BTreeMap<&'i str, String>> {
        let mut blobs = BTreeMap::new();
        let answer =
            if ids.is_empty() { Vec::new() } else { self.bytes(&["cat-file", "--batch"], &(ids.join("\n") + "\n"))? };
        let mut rest = &answer[..];
        for id in ids {
            let mut next = || {
                let (header, body) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
                let size: usize = str::from_utf8(header).ok()?.split_whitespace().nth(2)?.parse().ok()?;
                rest = body.get(size + 1..)?;
                Some(String::from_utf8_lossy(&body[..size]).into_owned())
            };
            blobs.insert(id, next().with_context(|| format!("git has no object {id}; `git fsck` may tell why"))?);
        }
        Ok(blobs)
    }
}

/// The path and both sides of each `:mode mode id id status` record.
fn raw_entries(raw: &str) -> impl Iterator<Item = (&str, Side, Side)> {
    let mut fields = raw.split('\0');
    std::iter::from_fn(move || {
        let record: Vec<&str> = fields.next()?.strip_prefix(':')?.split(' ').collect();
        let [old_mode, new_mode, old, new, status] = record[..] else { return None };
        // The index holds no single version of a file in conflict.
        Some((fields.next()?, side(old_mode, old), if status == "U" { Side::Disk } else { side(new_mode, new) }))
    })
}

/// Only a regular file has text: not a link or a submodule.
fn side(mode: &str, id: &str) -> Side {
    if mode.starts_with("100") { Side::Blob(id.into()) } else { Side::Absent }
}

fn on_disk(file: &Path, path: &str) -> Result<Option<Version>> {
    if !file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Ok(None);
    }
    let bytes =
        fs::read(file).map_err(|error| usage(format!("could not read {path}: {error}"), "check its permissions"))?;
    Ok(Some(Version { path: path.into(), text: String::from_utf8_lossy(&bytes).into_owned() }))
}
