//! Clears away what a swap leaves beside a file, straight after it or after a kill.
//!
//! A displaced file is deleted only if it holds a text that we know. Anything else is somebody's save, which is
//! merged into the file, or else kept and named.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    digest::{Fingerprint, digest},
    disk::{self, Finish},
    merge::merge,
    swap::{self, Held, Label, Rewrite},
};
use crate::{stamp, syntax::Dialect};

/// A version of a file that could not stay in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    pub file: String,
    /// Where that version is now.
    pub at: String,
}

impl Kept {
    pub(super) fn new(root: &Path, file: &Path, at: &Path) -> Kept {
        let shown = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
        Kept { file: shown(file), at: shown(at) }
    }
}

impl std::fmt::Display for Kept {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} was left as it was last saved; another version of it is kept at {}", self.file, self.at)
    }
}

enum Kind {
    Draft,
    Displaced(Label),
    Aside,
}

struct Leftover<'a> {
    path: PathBuf,
    kind: Kind,
    of: &'a Path,
}

enum Outcome {
    Gone,
    Merged,
    Kept(PathBuf),
}

/// What a leftover called `name` is, and the prefix of the file that it belongs to.
fn classify(name: &str) -> Option<(String, Kind)> {
    if let Some(original) = swap::name_before_aside(name) {
        return Some((disk::prefix_of(Path::new(original)), Kind::Aside));
    }
    let name = Some(name).filter(|name| name.starts_with(".flake-monster-"))?;
    match Label::parse(name) {
        Some((prefix, label)) => Some((prefix.into(), Kind::Displaced(label))),
        None => Some((name.strip_suffix(".tmp")?.into(), Kind::Draft)),
    }
}

/// The files to which the leftovers among `listing` belong.
pub(super) fn owners(listing: &[PathBuf]) -> Vec<PathBuf> {
    let named = || listing.iter().filter_map(|path| Some((path, path.file_name()?.to_str()?)));
    let prefixes: BTreeSet<_> = named().filter_map(|(_, name)| Some(classify(name)?.0)).collect();
    if prefixes.is_empty() {
        return Vec::new();
    }
    let set_aside = named().filter_map(|(path, name)| Some(path.with_file_name(swap::name_before_aside(name)?)));
    listing.iter().filter(|path| prefixes.contains(&disk::prefix_of(path))).cloned().chain(set_aside).collect()
}

/// Clears the leftovers of these files. One that cannot be cleared stays where it is, and counts as kept.
pub(super) fn clear(root: &Path, files: &[PathBuf]) -> Vec<Kept> {
    let (mut kept, mut merged) = (Vec::new(), Vec::new());
    // A file that was set aside must be back before anything is merged into it.
    let (aside, others): (Vec<_>, Vec<_>) = find(files).into_iter().partition(|one| matches!(one.kind, Kind::Aside));
    for group in [aside, others].iter().filter(|group| !group.is_empty()) {
        for (leftover, outcome) in group.iter().zip(swap::patiently(group, settle)) {
            match outcome {
                Ok(Outcome::Gone) => {}
                Ok(Outcome::Merged) => merged.push(leftover.of.to_owned()),
                Ok(Outcome::Kept(at)) => kept.push(Kept::new(root, leftover.of, &at)),
                Err(_) => kept.push(Kept::new(root, leftover.of, &leftover.path)),
            }
        }
    }
    // A merge is a swap, and has leftovers of its own.
    if !merged.is_empty() {
        kept.extend(clear(root, &merged));
    }
    kept
}

fn find(files: &[PathBuf]) -> Vec<Leftover<'_>> {
    let mut folders: HashMap<&Path, Vec<&Path>> = HashMap::new();
    for file in files {
        folders.entry(file.parent().unwrap_or(file)).or_default().push(file);
    }
    let mut found = Vec::new();
    for (folder, files) in folders {
        let mut owners: Option<HashMap<_, _>> = None;
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Some((prefix, kind)) = entry.file_name().to_str().and_then(classify) else { continue };
            let owners =
                owners.get_or_insert_with(|| files.iter().map(|file| (disk::prefix_of(file), *file)).collect());
            found.extend(owners.get(&prefix).map(|of| Leftover { path: entry.path(), kind, of }));
        }
    }
    found
}

fn settle(leftover: &Leftover) -> Result<Outcome> {
    let Leftover { path, kind, of: file } = leftover;
    let label = match kind {
        Kind::Draft => {
            // What stays is only ours, and the next draft replaces it.
            let _ = fs::remove_file(path);
            return Ok(Outcome::Gone);
        }
        Kind::Aside if disk::rename_to_free_name(path, file).is_ok() => return Ok(Outcome::Gone),
        Kind::Aside => None,
        Kind::Displaced(label) => Some(label),
    };
    let Some(held) = Held::open(path)? else { return Ok(Outcome::Gone) };
    let found = digest(&held.bytes);
    if is_blank(&held.bytes) || label.is_some_and(|label| label.old == found || label.new == found) {
        return held.remove().map(|()| Outcome::Gone);
    }
    let stray = held.into_bytes();
    // Beside a file that never took our text, this may be a draft that a power cut has cut short.
    let was_swapped = |label: &&Label| fs::read(file).is_ok_and(|now| digest(&now) != label.old);
    let outcome = match rescue(file, &stray, label.filter(was_swapped).map(|label| &label.plain), &[])? {
        true => Outcome::Merged,
        false => Outcome::Kept(keep(file, &without_delays(file, &stray))?),
    };
    Held::expecting(path, &stray)?.remove()?;
    Ok(outcome)
}

/// Whether `bytes` are what a power cut leaves of a file whose name reached the disk before its text.
pub(super) fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}

pub(super) fn without_delays(file: &Path, bytes: &[u8]) -> Vec<u8> {
    match file.file_name().and_then(|name| Dialect::of_any(name.to_str()?)) {
        Some(dialect) => stamp::strip(bytes, dialect),
        None => bytes.to_vec(),
    }
}

/// Merges `stray`, another version of `file`, into it. Tells whether the file now holds all of its edits.
///
/// The text that both come from is sought by its fingerprint: in either of them, or in `copy`.
pub(super) fn rescue(file: &Path, stray: &[u8], base: Option<&Fingerprint>, copy: &[u8]) -> Result<bool> {
    let Some(now) = swap::read(file)? else { return Ok(false) };
    let [earlier, later] = [stray, &now].map(|bytes| without_delays(file, bytes));
    if earlier == later {
        return Ok(true);
    }
    let base = base.and_then(|base| [copy, &earlier, &later].into_iter().find_map(|text| base.find_in(text)));
    let Some(merged) = base.and_then(|base| merge(base, &earlier, &later)) else { return Ok(false) };
    if merged != later {
        Rewrite { old: &now, new: &merged, plain: &later }.apply(file, Finish::Durable)?;
    }
    Ok(true)
}

/// Writes `bytes` to a new file whose name starts with that of `near`, and which no test runner takes for code.
pub(super) fn keep(near: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let mut number = 1;
    loop {
        let mut name = near.as_os_str().to_owned();
        name.push(format!(".kept-{number}"));
        let path = PathBuf::from(name);
        let written = File::create_new(&path).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()));
        match written {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => match fs::read(&path) {
                Ok(there) if there == bytes => return Ok(path),
                _ => number += 1,
            },
            other => return other.with_context(|| format!("could not write {}", path.display())).map(|()| path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "a();\nb();\n";
    const INJECTED: &str = "a();\nawait __FlakeMonster__(1);\nb();\n";

    /// A folder in which `a.js` has just been restored, the file, and where the injected file was displaced to.
    fn restored() -> (tempfile::TempDir, PathBuf, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.js");
        fs::write(&file, INJECTED).unwrap();
        let rewrite = Rewrite { old: INJECTED.as_bytes(), new: PLAIN.as_bytes(), plain: PLAIN.as_bytes() };
        let displaced = swap::patiently(&[&file], |file| rewrite.apply(file, Finish::Durable)).remove(0).unwrap();
        (folder, file, displaced)
    }

    /// The texts of all files after a clearing that is told nothing, by name.
    fn cleared(folder: &Path) -> Vec<String> {
        let listing = || fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<BTreeSet<_>>();
        let kept = clear(folder, &owners(&Vec::from_iter(listing())));
        assert_eq!(kept.len(), listing().len() - 1, "each kept file is named");
        listing().iter().map(|path| fs::read_to_string(path).unwrap()).collect()
    }

    #[test]
    fn a_write_that_reached_the_displaced_file_is_merged_or_kept() {
        let (appended, changed) = (format!("{INJECTED}x();\n"), INJECTED.replace("a()", "x()"));
        let cases: [(&str, &str, &str, &[&str]); 6] = [
            ("no write", INJECTED, PLAIN, &[PLAIN]),
            ("a power cut", "", PLAIN, &[PLAIN]),
            ("an edit", &changed, PLAIN, &["x();\nb();\n"]),
            ("two appends", &appended, "a();\nb();\ny();\n", &["a();\nb();\nx();\ny();\n"]),
            ("an append and an edit", &appended, "y();\nb();\n", &["y();\nb();\nx();\n"]),
            ("a conflict", &changed, "y();\nb();\n", &["y();\nb();\n", "x();\nb();\n"]),
        ];
        for (name, late, now, expected) in cases {
            let (folder, file, displaced) = restored();
            fs::write(displaced, late).unwrap();
            fs::write(file, now).unwrap();
            assert_eq!(cleared(folder.path()), expected, "{name}");
        }
    }

    #[test]
    fn a_file_that_a_kill_left_aside_comes_back_unless_its_name_was_taken() {
        let (folder, file, _) = restored();
        fs::rename(&file, swap::aside_of(&file)).unwrap();
        fs::write(disk::draft_of(&file), "a(").unwrap();
        assert_eq!(cleared(folder.path()), [PLAIN]);
        fs::rename(&file, swap::aside_of(&file)).unwrap();
        fs::write(&file, "x();\n").unwrap();
        assert_eq!(cleared(folder.path()), ["x();\n", PLAIN]);
    }
}
