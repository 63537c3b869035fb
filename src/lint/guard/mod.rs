//! Compares the two sides of a change, and objects to whatever hides a flake instead of fixing it.
//!
//! Each check sees the whole change, so code that only moved, even to another file, is not new.

mod assertions;
mod commit;
mod comparison;
mod deletions;
mod ignores;
mod leftovers;
mod limits;
mod mocks;
mod settings;
mod skips;
mod sleeps;
mod unparsed;

use rayon::prelude::*;
use serde::Serialize;

pub use commit::{Staging, commits_in};

use super::{
    Advice, Change, Finding, MARKER, Spot, Unchecked, Version, allow::Allow, finding::Hit, is_test_file,
    source::Source, unmatched,
};
use crate::syntax::{Dialect, with_deep_stack};
use comparison::{Comparison, File};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Block,
    Warn,
}

/// An allow comment that the change adds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Allowance {
    #[serde(flatten)]
    pub spot: Spot,
    /// Empty if none is given.
    pub reason: String,
}

#[derive(Debug, Default)]
pub struct Guarded {
    /// What blocks, then the warnings; each by file and line.
    pub findings: Vec<Finding<Action>>,
    pub allowances: Vec<Allowance>,
    pub unchecked: Vec<Unchecked>,
}

impl Guarded {
    pub fn blockers(&self) -> usize {
        self.findings.iter().filter(|finding| finding.level == Action::Block).count()
    }
}

/// A check's complaint about the new side of a file.
struct Objection<'a> {
    source: &'a Source<'a>,
    hit: Hit,
    advice: &'static Advice,
    action: Action,
}

/// Whether `guard` has any use for this file.
pub fn reads(path: &str) -> bool {
    (Dialect::of_any(path).is_some() || governs_tests(path) || settings::may_be_set_in(path))
        && !path.split('/').any(|folder| folder == "node_modules")
}

fn governs_tests(path: &str) -> bool {
    is_test_file(path) || limits::may_be_set_in(path)
}

pub fn guard(changes: &[Change]) -> Guarded {
    with_deep_stack(|| {
        let mut guarded = Guarded::default();
        let mut files = Vec::new();
        for (change, file) in changes.iter().zip(changes.par_iter().map(read).collect::<Vec<_>>()) {
            match file {
                Ok(file) => files.push(file),
                Err(unchecked) => {
                    guarded.unchecked.push(unchecked);
                    guarded.findings.extend(unparsed::check(change));
                }
            }
        }
        let comparison = Comparison::of(&files);
        let checks = [skips::check, limits::check, sleeps::check, assertions::check, mocks::check];
        let objections: Vec<_> = checks.iter().flat_map(|check| check(&comparison)).collect();
        let earlier = files.iter().flat_map(|file| &file.before).flat_map(|source| &source.allows);
        let allows = files
            .iter()
            .flat_map(|file| &file.after)
            .flat_map(|source| source.allows.iter().map(move |allow| (source, allow)));
        let allows = unmatched(allows, earlier.map(|allow| allow.reason.clone()), |(_, allow)| allow.reason.clone());

        guarded
            .findings
            .extend(objections.iter().filter_map(|one| one.source.finding(&one.hit, one.advice, one.action)));
        guarded.findings.extend(deletions::check(&comparison, &allows, &objections));
        guarded.findings.extend(changes.iter().filter_map(|change| leftovers::check(change.after.as_ref()?)));
        guarded.findings.extend(ignores::check(changes));
        let (weakened, broken_configs) = settings::check(changes, &allows);
        guarded.findings.extend(weakened);
        guarded.unchecked.extend(broken_configs);
        guarded.findings.sort_by(|a, b| (a.level, &a.spot, a.advice.id).cmp(&(b.level, &b.spot, b.advice.id)));
        guarded.findings.dedup();
        let list = |(source, allow): &(&Source, &Allow)| Allowance {
            spot: source.spot(&allow.range),
            reason: allow.reason.clone(),
        };
        guarded.allowances = allows.iter().map(list).collect();
        guarded
    })
}

/// Both sides of a file, or neither: with one side missing, all of it would look added or deleted.
fn read(change: &Change) -> Result<File<'_>, Unchecked> {
    let matters = |version: &&Version| governs_tests(&version.path) || version.text.contains(MARKER);
    let [before, after] =
        [&change.before, &change.after].map(|side| side.as_ref().filter(matters).map(Source::read).transpose());
    let after = after?;
    let before = before.map_err(|old| Unchecked { reason: format!("before the change, {}", old.reason), ..old })?;
    Ok(File { before, after })
}

#[cfg(test)]
mod fixture;
