//! All that a job has seen in fresh processes. Nothing else keeps a run, and the judge reads nothing else.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::experiment::{Fidelity, Input, Observation};
use crate::{
    analysis::Count,
    model::{Run, Selection, TestId},
    trials::baseline::Baseline,
};

pub struct Ledger {
    /// The undisturbed runs of all that the job runs.
    pub baseline: Baseline,
    whole: Rc<Selection>,
    /// Those that bear on every test which has a result in them.
    shared: Vec<Observation>,
    own: BTreeMap<TestId, Vec<Observation>>,
    /// Inputs under which a test fails for a reason of ours.
    set_aside: Vec<(TestId, Input)>,
    /// All that any run has reached, warm ones too. It has no results.
    pub reach: Run,
}

impl Ledger {
    pub fn new(baseline: Baseline) -> Ledger {
        let whole = Rc::new(baseline.whole().clone());
        Ledger {
            baseline,
            whole,
            shared: Vec::new(),
            own: BTreeMap::new(),
            set_aside: Vec::new(),
            reach: Run::default(),
        }
    }

    pub fn add_reach(&mut self, run: &Run) {
        let all = &mut self.reach;
        all.reached.extend(&run.reached);
        all.io_reached.extend(run.io_reached.iter().cloned());
        all.points_reached.extend(run.points_reached.iter().cloned());
        all.busy_files.extend(run.busy_files.iter().cloned());
        all.facts.extend(&run.facts);
    }

    pub fn add_shared(&mut self, observation: Observation) {
        self.shared.push(observation);
    }

    pub fn add_own(&mut self, test: &TestId, observation: Observation) {
        self.own.entry(test.clone()).or_default().push(observation);
    }

    pub fn set_aside(&mut self, test: &TestId, input: &Input) {
        self.set_aside.push((test.clone(), input.clone()));
    }

    /// Takes back what was seen after `start`, since our own text had spoiled it.
    pub fn forget_after(&mut self, start: u32) {
        for observations in self.own.values_mut().chain([&mut self.shared]) {
            observations.retain(|one| one.start <= start);
        }
    }

    /// Keeps only the outcomes of a test that has never failed, so that a large suite fits in memory.
    pub fn drop_traces_of(&mut self, test: &TestId) {
        for Observation { run, .. } in self.own.get_mut(test).into_iter().flatten() {
            *run = Rc::new(run.of_one(test, run.results.get(test).cloned()));
        }
    }

    /// Those in which `test` passed or failed, the baseline's first.
    pub fn of<'l>(&'l self, test: &'l TestId) -> impl Iterator<Item = Observation> + 'l {
        let has_result = |run: &Run| run.passed(test) || run.failed(test);
        let undisturbed = self.baseline.runs().iter().filter(move |run| has_result(run)).map(|run| Observation {
            scope: Selection::clone(&self.whole),
            input: Input::CONTROL,
            fidelity: Fidelity::Fresh,
            company: self.whole.clone(),
            start: 0,
            run: run.clone(),
        });
        let later = self.shared.iter().chain(self.own.get(test).into_iter().flatten());
        let counts = move |input: &Input| !self.set_aside.iter().any(|(other, aside)| other == test && aside == input);
        // A part of the suite may lack the file in which the command fails, so its passing there says nothing.
        let needs_all = test.is_whole_command() && self.baseline.count(test).always();
        let is_a_part = |one: &Observation| {
            one.company != self.whole && matches!(*one.company, Selection::Files(_) | Selection::Tests(_))
        };
        let bears =
            move |one: &&Observation| has_result(&one.run) && counts(&one.input) && !(needs_all && is_a_part(one));
        undisturbed.chain(later.filter(bears).cloned())
    }

    pub fn failing_tests(&self) -> BTreeSet<TestId> {
        let later = self.shared.iter().chain(self.own.values().flatten()).map(|one| &one.run);
        self.baseline.runs().iter().chain(later).flat_map(|run| run.failures()).cloned().collect()
    }

    fn controls<'l>(&'l self, test: &'l TestId) -> impl Iterator<Item = Observation> + 'l {
        self.of(test).filter(|one| one.input == Input::CONTROL && one.fidelity == Fidelity::Fresh)
    }

    pub fn controls_in(&self, test: &TestId, scope: &Selection) -> Count {
        self.controls(test).filter(|one| one.scope == *scope).map(|one| one.run.failed(test)).collect()
    }

    pub fn passes_in(&self, test: &TestId, scope: &Selection) -> bool {
        let count = self.controls_in(test, scope);
        count.failures < count.runs
    }

    /// The controls that bear on `test`. In a company where it never passes it needs other tests, and those do not.
    pub fn undisturbed(&self, test: &TestId) -> Vec<Observation> {
        let all: Vec<_> = self.controls(test).collect();
        let can_pass = |company| all.iter().any(|one| one.run.passed(test) && one.company == company);
        let bears =
            |one: &&Observation| one.run.passed(test) || one.company == self.whole || can_pass(one.company.clone());
        all.iter().filter(bears).cloned().collect()
    }

    pub fn undisturbed_count(&self, test: &TestId) -> Count {
        count(test, &self.undisturbed(test))
    }

    /// Whether it has both passed and failed with nothing done to it.
    pub fn flips(&self, test: &TestId) -> bool {
        let count = self.undisturbed_count(test);
        count.failures > 0 && !count.always()
    }

    /// The failures of `test` under some disturbance, apart from those where it fails anyway for want of other tests.
    pub fn disturbed_failures(&self, test: &TestId) -> Vec<Observation> {
        let is_out_of_place = |scope: &Selection| *scope != *self.whole && self.controls_in(test, scope).always();
        let failing = self.of(test).filter(|one| one.input != Input::CONTROL && one.run.failed(test));
        failing.filter(|one| one.fidelity == Fidelity::Fresh && !is_out_of_place(&one.scope)).collect()
    }
}

pub fn count<'o>(test: &TestId, observations: impl IntoIterator<Item = &'o Observation>) -> Count {
    Count::of(test, observations.into_iter().map(|one| one.run.as_ref()))
}
