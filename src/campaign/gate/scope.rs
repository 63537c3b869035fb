//! The first run of a job under `--changed`, which settles the part of the suite to search.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    model::{Affected, Changed, Condition, Job, Report, Run, Seed, Selection, TestId, listed},
    trials::{
        Trials,
        baseline::{self, Baseline},
    },
};

pub struct Scope {
    pub baseline: Baseline,
    /// The files to search. Absent if that is all that the job runs.
    pub test_files: Option<Vec<String>>,
}

impl Scope {
    /// `only` names the tests that the whole job keeps to. With `keeps_the_rest`, tests that are not searched still run.
    pub fn settle(
        trials: &mut Trials,
        condition: Condition,
        only: &[String],
        affected: Option<&Affected>,
        keeps_the_rest: bool,
    ) -> Result<Scope> {
        let affected = affected.filter(|_| only.is_empty());
        if let Some(Affected { unfollowed, .. }) = affected.filter(|affected| !affected.unfollowed.is_empty()) {
            trials.note(format!(
                "the whole suite is searched, since a change to {} can affect any test",
                listed(unfollowed)
            ));
        }
        let Some(affected) = affected.filter(|affected| affected.unfollowed.is_empty()) else {
            return Ok(Scope { baseline: baseline::run(trials, condition, only)?, test_files: None });
        };
        let part = Selection::Files(affected.test_files.clone());
        let runs_all = keeps_the_rest || !affected.unplaced.is_empty();
        let mut baseline =
            baseline::run(trials, if runs_all { condition } else { condition.with_selection(part.clone()) }, &[])?;
        if let Some(reason) = why_all(&baseline, affected) {
            trials.note(format!("the whole suite is searched, since {reason}"));
            baseline.condition.selection = Selection::All;
            return Ok(Scope { baseline, test_files: None });
        }
        let is_in_it = |file: &String| affected.test_files.contains(file) || affected.unplaced.contains(file);
        let test_files = Vec::from_iter(files_of(baseline.first()).into_iter().filter(is_in_it));
        // A file that fails to load has no tests to show for it, and must stay in later runs.
        if baseline.first().failed(&TestId::whole_command()) {
            return Ok(Scope { baseline, test_files: Some(affected.test_files.clone()) });
        }
        if !keeps_the_rest {
            baseline = baseline.kept_to(trials, Selection::Files(test_files.clone()));
        }
        Ok(Scope { baseline, test_files: Some(test_files) })
    }

    pub fn is_empty(&self) -> bool {
        self.test_files.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn changed(&self) -> Option<Changed> {
        self.test_files.clone().map(|files| Changed { test_files: Some(files), ..Changed::default() })
    }
}

pub fn report_of_no_tests(trials: &Trials, job: Job, seed: Seed) -> Report {
    Report { changed: Some(Changed { test_files: Some(Vec::new()), ..Changed::default() }), ..trials.report(job, seed) }
}

fn files_of(run: &Run) -> BTreeSet<String> {
    run.tests().filter(|test| !test.is_whole_command()).map(|test| test.file.clone()).collect()
}

fn why_all(baseline: &Baseline, affected: &Affected) -> Option<String> {
    let (run, files) = (baseline.first(), files_of(baseline.first()));
    if files.contains("") || !run.parsed && run.runners.is_empty() {
        return Some("the command does not tell which file a test is in".into());
    }
    if *baseline.whole() == Selection::All && run.failed(&TestId::whole_command()) {
        return Some("the command fails outside its tests, and any file can be the cause".into());
    }
    let may_be_loaded =
        |file: &&String| !files.contains(*file) && (run.loaded.is_empty() || run.loaded.contains(*file));
    let hidden: Vec<_> = affected.unplaced.iter().filter(may_be_loaded).cloned().collect();
    (!hidden.is_empty()).then(|| format!("we cannot tell which tests load {}", listed(&hidden)))
}
