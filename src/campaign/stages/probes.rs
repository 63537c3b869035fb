//! Runs on parts of the suite, for the stages that follow up a failure. Its undisturbed runs serve every test.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    analysis::{Count, effort},
    model::{Culprit, Run, Selection, TestId, Timing},
    trials::{Trials, baseline::Baseline},
};

pub struct Probes<'p, 'a> {
    pub trials: &'p mut Trials<'a>,
    pub baseline: &'p Baseline,
    quiet: Vec<(Selection, Run)>,
    seeded: Vec<(Timing, Selection, Run)>,
}

impl<'p, 'a> Probes<'p, 'a> {
    pub fn new(trials: &'p mut Trials<'a>, baseline: &'p Baseline) -> Self {
        Probes { trials, baseline, quiet: Vec::new(), seeded: Vec::new() }
    }

    /// All that the job runs.
    pub fn whole(&self) -> &'p Selection {
        &self.baseline.condition.selection
    }

    /// From the test alone to all that the job runs.
    pub fn scopes(&self, test: &TestId) -> Vec<Selection> {
        if !self.baseline.can_select() || test.file.is_empty() {
            return vec![self.whole().clone()];
        }
        let (here, elsewhere): (Vec<_>, Vec<_>) = self.baseline.first().tests().partition(|one| one.file == test.file);
        let mut scopes = vec![Selection::Tests(vec![TestId::new(&test.file, &test.name)])];
        scopes.extend((here.len() > 1 && !elsewhere.is_empty()).then(|| Selection::Files(vec![test.file.clone()])));
        scopes.extend((here.len() + elsewhere.len() > 1).then(|| self.whole().clone()));
        scopes
    }

    /// The files that hold `tests`, where the runner can keep to them.
    pub fn files_of(&self, tests: &[TestId]) -> Selection {
        let files: BTreeSet<_> = tests.iter().map(|test| test.file.clone()).collect();
        let narrower = matches!(self.whole(), Selection::All | Selection::Related(_) | Selection::Files(_));
        if narrower && self.baseline.can_select() && !files.contains("") {
            Selection::Files(files.into_iter().collect())
        } else {
            self.whole().clone()
        }
    }

    pub fn run(&mut self, timing: Timing, scope: &Selection) -> Result<Run> {
        self.trials.run(&self.baseline.with_timing(timing).with_selection(scope.clone()))
    }

    /// For a run that is only a place to start from, and no evidence, so that an earlier one will do.
    pub fn run_once(&mut self, timing: Timing, scope: &Selection) -> Result<Run> {
        if let Some((.., run)) = self.seeded.iter().find(|(earlier, part, _)| *earlier == timing && part == scope) {
            return Ok(run.clone());
        }
        let run = self.run(timing.clone(), scope)?;
        self.seeded.push((timing, scope.clone(), run.clone()));
        Ok(run)
    }

    pub fn run_pinned(&mut self, culprits: &[Culprit], scope: &Selection) -> Result<Run> {
        self.run(Timing::Pinned(culprits.iter().map(Culprit::pin).collect()), scope)
    }

    pub fn add_quiet_run(&mut self, scope: &Selection) -> Result<()> {
        let run = self.run(Timing::Quiet, scope)?;
        self.quiet.push((scope.clone(), run));
        Ok(())
    }

    fn quiet_in(&self, scope: &Selection) -> impl Iterator<Item = &Run> {
        self.quiet.iter().filter(move |(other, _)| other == scope).map(|(_, run)| run)
    }

    /// The runs with no delay that bear on `test`. Where it never passes it needs other tests, and those runs do not.
    pub fn undisturbed(&self, test: &TestId) -> impl Iterator<Item = &Run> {
        let fair = move |scope: &Selection| scope == self.whole() || !Count::of(test, self.quiet_in(scope)).always();
        self.baseline.runs().iter().chain(self.quiet.iter().filter(move |(scope, _)| fair(scope)).map(|(_, run)| run))
    }

    pub fn undisturbed_count(&self, test: &TestId) -> Count {
        Count::of(test, self.undisturbed(test))
    }

    /// Whether the runs so far have shown that `test` needs more than `scope`.
    pub fn never_passes_in(&self, test: &TestId, scope: &Selection) -> bool {
        let tries = effort::tries_in_a_part(self.baseline.count(test));
        self.quiet_in(scope).count() >= tries && self.quiet_in(scope).all(|run| !run.passed(test))
    }

    /// Whether `test` can pass when only `scope` runs.
    pub fn passes_in(&mut self, test: &TestId, scope: &Selection) -> Result<bool> {
        while !self.quiet_in(scope).any(|run| run.passed(test)) {
            if self.never_passes_in(test, scope) {
                return Ok(false);
            }
            self.add_quiet_run(scope)?;
        }
        Ok(true)
    }
}
