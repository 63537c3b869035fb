//! Makes every run of the search, in as few starts of the command as it can.
//!
//! The work on each test is an `async fn` that reads as a plain loop. They are all polled on one thread until each waits
//! for an answer, and then one start answers as many as can share it.

mod packing;
mod requests;
mod splitting;
mod warm;

use std::{
    cell::{Cell, Ref, RefCell},
    collections::BTreeSet,
    rc::Rc,
    task::{Context, Waker},
};

use anyhow::Result;
use packing::Pack;
pub use requests::{End, Purpose, Stopped, Tries};
use requests::{Fresh, Reply, Series, Waiting};
use splitting::Parts;
use warm::{Executions, Made};

use super::{
    case::{Case, Cases},
    experiment::{Disturbance, Experiment, Fidelity, Input, Observation},
    ledger::Ledger,
};
use crate::{
    model::{self, At, Chance, Condition, Event, Fact, Run, Selection, TestId, Timing},
    runner::{Ability, Runner},
    subject::Subject,
    trials::{
        Trials,
        baseline::Baseline,
        control::{self, Cleared},
    },
};

pub struct Lab<'l, 'a> {
    pub subject: &'a Subject,
    trials: RefCell<&'l mut Trials<'a>>,
    ledger: RefCell<Ledger>,
    waiting: RefCell<Waiting>,
    /// Whether controls run with our text in the sources.
    has_text: Cell<bool>,
    cleared: Cell<Cleared>,
    unrepeatable: RefCell<BTreeSet<TestId>>,
    /// The chances that controls have passed while no test was running.
    between_tests: RefCell<Vec<Chance>>,
    /// The time budget has ended a warm run, so what is found comes before more tries.
    is_short_of_time: Cell<bool>,
}

impl<'l, 'a> Lab<'l, 'a> {
    pub fn new(trials: &'l mut Trials<'a>, baseline: Baseline) -> Self {
        Lab {
            subject: trials.subject,
            trials: RefCell::new(trials),
            ledger: RefCell::new(Ledger::new(baseline)),
            waiting: RefCell::default(),
            has_text: Cell::default(),
            cleared: Cell::default(),
            unrepeatable: RefCell::default(),
            between_tests: RefCell::default(),
            is_short_of_time: Cell::default(),
        }
    }

    pub fn trials(&self) -> Ref<'_, Trials<'a>> {
        Ref::map(self.trials.borrow(), |trials| &**trials)
    }

    /// `change` must not come back to the lab for its trials.
    pub fn with_trials<T>(&self, change: impl FnOnce(&mut Trials<'a>) -> T) -> T {
        change(&mut self.trials.borrow_mut())
    }

    pub fn note(&self, text: String) {
        self.with_trials(|trials| trials.note(text));
    }

    pub fn cut_short(&self, reason: String) {
        self.with_trials(|trials| trials.cut_short(reason));
    }

    pub fn until_stopped(&self, result: Result<()>) -> Result<()> {
        self.with_trials(|trials| trials.until_stopped(result))
    }

    pub fn ledger(&self) -> Ref<'_, Ledger> {
        self.ledger.borrow()
    }

    pub fn baseline(&self) -> Ref<'_, Baseline> {
        Ref::map(self.ledger(), |ledger| &ledger.baseline)
    }

    /// All that the job runs.
    pub fn whole(&self) -> Selection {
        self.baseline().whole().clone()
    }

    pub fn runner_can(&self, ability: Ability) -> bool {
        Runner::any_can_in(self.baseline().first(), ability)
    }

    /// A page keeps no trace but at its edges, and without a hook nothing tells one test's events from another's.
    pub fn has_traces(&self) -> bool {
        let ledger = self.ledger();
        let is_in_a_page =
            [ledger.baseline.first(), &ledger.reach].iter().any(|run| run.facts.contains(&Fact::Browser));
        ledger.baseline.can_select() && (!is_in_a_page || self.has_edges())
    }

    pub fn has_edges(&self) -> bool {
        let ledger = self.ledger();
        let is_lost = ledger.reach.facts.contains(&Fact::EdgesLost);
        ledger.baseline.first().has_edges() && !is_lost && self.trials().recipe().disturbs_edges()
    }

    /// Whether every test is explored with none of our text in the sources.
    pub fn has_only_edges(&self) -> bool {
        self.has_edges() && Runner::has_only_edges(self.baseline().first())
    }

    pub fn emit(&self, event: Event) {
        self.trials().emit(event);
    }

    /// How many starts of the command there have been.
    pub fn starts(&self) -> u32 {
        self.trials().account().runs
    }

    /// From now on a control has our text in the sources, and so has a trace.
    pub fn put_text_in(&self) {
        self.has_text.set(true);
    }

    pub fn can_repeat(&self, test: &TestId) -> bool {
        self.runner_can(Ability::RepeatsTests) && test.occurrence == 0 && !self.unrepeatable.borrow().contains(test)
    }

    /// For a test that may only have lacked the company that it needs, or have failed by luck.
    pub fn try_repeating_again(&self, test: &TestId) {
        self.unrepeatable.borrow_mut().remove(test);
    }

    pub fn take_chances_between_tests(&self) -> Vec<Chance> {
        self.between_tests.take()
    }

    pub fn drop_traces_of(&self, test: &TestId) {
        self.ledger.borrow_mut().drop_traces_of(test);
    }

    /// For a new failure under `timing`: checks that our text alone is harmless. If it was not and has been mended,
    /// all that was seen after the start `since` is taken back, and this is true.
    pub fn has_mended(&self, timing: &Timing, since: u32) -> Result<bool> {
        let (mut ledger, mut cleared) = (self.ledger.borrow_mut(), self.cleared.get());
        let has_mended =
            self.with_trials(|trials| control::has_mended(trials, &mut ledger.baseline, &mut cleared, timing))?;
        self.cleared.set(cleared);
        if has_mended {
            ledger.forget_after(since);
            self.unrepeatable.take();
        }
        Ok(has_mended)
    }

    /// From now on no run of `test` under `input` counts.
    pub fn set_aside(&self, test: &TestId, input: &Input) {
        self.ledger.borrow_mut().set_aside(test, input);
    }

    pub fn forget_after(&self, start: u32) {
        self.ledger.borrow_mut().forget_after(start);
    }

    /// Runs every test of `scope` under `input`, now.
    pub fn run_suite(&self, scope: &Selection, input: &Input) -> Result<Observation> {
        let experiment = Experiment { test: TestId::whole_command(), scope: scope.clone(), input: input.clone() };
        let condition = self.condition(&experiment);
        let run = self.start(&condition)?;
        Ok(self.share(&experiment, condition, Fidelity::Fresh, run))
    }

    /// The same for several inputs at once. A run with a new failure is only [`Fidelity::Crowded`].
    pub fn run_side_by_side(&self, scope: &Selection, inputs: &[Input]) -> Result<Vec<Observation>> {
        let whole_command = Experiment::control(&TestId::whole_command(), scope);
        let experiments: Vec<_> = inputs.iter().map(|input| whole_command.with(input.clone())).collect();
        let conditions: Vec<_> = experiments.iter().map(|one| self.condition(one)).collect();
        let runs = self.with_trials(|trials| trials.run_side_by_side(&conditions))?;
        let share = |((experiment, condition), run): ((&Experiment, Condition), Run)| {
            self.ledger.borrow_mut().add_reach(&run);
            let has_new_failure = run.failures().any(|test| !self.baseline().count(test).always());
            self.share(experiment, condition, if has_new_failure { Fidelity::Crowded } else { Fidelity::Fresh }, run)
        };
        Ok(experiments.iter().zip(conditions).zip(runs).map(share).collect())
    }

    /// One run in a fresh process.
    pub async fn observe(&self, experiment: Experiment, purpose: Purpose) -> Result<Observation, Stopped> {
        let (reply, answer) = Reply::new();
        self.waiting.borrow_mut().fresh.push(Fresh { experiment, purpose, reply });
        answer.await
    }

    /// Makes `tries` in turn in a warm process, up to the first that fails and is no opening.
    pub async fn try_warm(
        &self,
        test: &TestId,
        scope: &Selection,
        tries: Vec<Vec<At>>,
        has_opening: bool,
    ) -> Result<Tries, Stopped> {
        let (reply, answer) = Reply::new();
        let (test, scope) = (test.clone(), scope.clone());
        let series = Series { test, scope, tries, has_opening, failed_opening: None, passed: Vec::new(), reply };
        self.waiting.borrow_mut().warm.push(series);
        answer.await
    }

    /// The same in fresh processes.
    pub async fn try_fresh(&self, base: &Experiment, inputs: &[Input], purpose: Purpose) -> Result<Tries, Stopped> {
        let mut passed = Vec::new();
        for input in inputs {
            let seen = self.observe(base.with(input.clone()), purpose).await?;
            if seen.run.failed(&base.test) {
                return Ok(Tries { failed_opening: None, passed, end: End::Failed(seen) });
            }
            passed.push(seen);
        }
        Ok(Tries { failed_opening: None, passed, end: End::AllPassed })
    }

    /// The first of `inputs` under which the test of `base` fails in its scope, warm if it can be.
    pub async fn first_failing(
        &self,
        base: &Experiment,
        mut inputs: &[Input],
        purpose: Purpose,
    ) -> Result<Option<Observation>, Stopped> {
        let own: Option<Vec<_>> = inputs.iter().map(Input::own_pins).collect();
        if let Some(tries) = own.filter(|tries| !tries.is_empty() && self.can_repeat(&base.test)) {
            let Tries { passed, end, .. } = self.try_warm(&base.test, &base.scope, tries, false).await?;
            match end {
                End::Failed(seen) => return Ok(Some(seen)),
                End::AllPassed | End::NotRepeatable => inputs = &inputs[passed.len()..],
            }
        }
        Ok(if let End::Failed(seen) = self.try_fresh(base, inputs, purpose).await?.end { Some(seen) } else { None })
    }

    /// Does `work` on the cases of all `tests` together. If the runs give out, each case keeps what it has by then.
    pub fn work_on<'t>(
        &self,
        cases: &mut Cases,
        tests: impl IntoIterator<Item = &'t TestId>,
        work: impl AsyncFn(&mut Case) -> Result<(), Stopped>,
    ) -> Result<()> {
        let mut open: Vec<_> = tests.into_iter().map(|test| cases.take(test)).collect();
        let mut tasks: Vec<_> = open.iter_mut().map(|case| Box::pin(work(case))).collect();
        let mut result = Ok(());
        while !tasks.is_empty() {
            tasks.retain_mut(|task| task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
            result = result.and_then(|()| self.answer_some());
            if result.is_err() {
                self.waiting.take();
            }
        }
        drop(tasks);
        open.into_iter().for_each(|case| cases.put(case));
        result
    }

    /// Warm tries come first, since the cases that they find can then share their fresh runs.
    fn answer_some(&self) -> Result<()> {
        let mut waiting = self.waiting.borrow_mut();
        if waiting.warm.is_empty() || self.is_short_of_time.get() && !waiting.fresh.is_empty() {
            return packing::next_fresh(&mut waiting.fresh).map_or(Ok(()), |pack| self.answer_fresh(pack));
        }
        let unfinished = self.answer_warm(packing::next_warm(&mut waiting.warm))?;
        waiting.warm.extend(unfinished);
        Ok(())
    }

    fn condition(&self, experiment: &Experiment) -> Condition {
        let condition = experiment.condition(self.subject, &self.baseline());
        let is_quiet = self.has_text.get() && experiment.input == Input::CONTROL;
        if is_quiet { condition.with_timing(Timing::Quiet) } else { condition }
    }

    fn start(&self, condition: &Condition) -> Result<Run> {
        let run = self.with_trials(|trials| trials.run(condition))?;
        self.ledger.borrow_mut().add_reach(&run);
        Ok(run)
    }

    fn observation(
        &self,
        experiment: &Experiment,
        company: &Rc<Selection>,
        fidelity: Fidelity,
        run: Run,
    ) -> Observation {
        let Experiment { scope, input, .. } = experiment.clone();
        Observation { scope, input, fidelity, company: company.clone(), start: self.starts(), run: Rc::new(run) }
    }

    /// Writes a run in the ledger for all its tests.
    fn share(&self, experiment: &Experiment, condition: Condition, fidelity: Fidelity, mut run: Run) -> Observation {
        // Which lines read the date or drew a value shows whether more such runs are of any use.
        if experiment.input.variation().is_none() {
            splitting::keep_failing_traces(&mut run);
        }
        run.chances = Vec::new();
        let observation = self.observation(experiment, &Rc::new(condition.selection), fidelity, run);
        self.ledger.borrow_mut().add_shared(observation.clone());
        observation
    }

    fn answer_fresh(&self, Pack { members, is_by_test }: Pack) -> Result<()> {
        let scope = packing::joined(members.iter().map(|one| &one.experiment.scope));
        let together = Experiment { scope, ..members[0].experiment.clone() };
        if is_by_test {
            return self.answer_by_test(members, together);
        }
        let condition = self.condition(&together);
        let mut run = self.start(&condition)?;
        run.chances = Vec::new();
        let seen = self.observation(&together, &Rc::new(condition.selection), Fidelity::Fresh, run);
        for Fresh { experiment, reply, .. } in members {
            let own = Observation { scope: experiment.scope, ..seen.clone() };
            self.ledger.borrow_mut().add_own(&experiment.test, own.clone());
            reply.send(own);
        }
        Ok(())
    }

    fn answer_by_test(&self, members: Vec<Fresh>, together: Experiment) -> Result<()> {
        let pins_of = |one: &Fresh| one.experiment.input.own_pins().unwrap_or_default();
        let mut condition = self.condition(&together.with(Input::CONTROL));
        if self.has_text.get() {
            let by_test = members.iter().map(|one| (one.experiment.test.clone(), vec![pins_of(one)])).collect();
            let lets_work_leak = members[0].purpose == Purpose::Leak;
            condition.tries = model::Tries { by_test, lets_work_leak, ..model::Tries::default() };
        }
        if together.input == Input::CONTROL {
            self.put_last_first(&mut condition.selection);
        }
        let mut run = self.start(&condition)?;

        let tests = || members.iter().map(|one| &one.experiment.test);
        let mut parts: Parts = tests().map(|test| ((splitting::as_traced(test), 0), Run::default())).collect();
        splitting::share_out(&mut run, &mut parts);
        self.keep_chances_between_tests(&mut run);
        let all_pins = members.iter().flat_map(pins_of).map(Disturbance::At).collect();
        let company = Rc::new(condition.selection.clone());
        for Fresh { experiment, reply, .. } in members {
            let test = &experiment.test;
            let Run { holds, moments, chances, .. } = parts.remove(&(test.clone(), 0)).unwrap_or_default();
            let result = run.results.remove(test);
            let own = Run { holds, moments, chances, ..run.of_one(test, result) };
            let seen = self.observation(&experiment, &company, Fidelity::Fresh, own);
            self.ledger.borrow_mut().add_own(test, seen.clone());
            reply.send(seen);
        }
        if run.failures().next().is_some() || together.input == Input::CONTROL {
            self.share(&together.with(Input::Exactly(all_pins)), condition, Fidelity::Fresh, run);
        }
        Ok(())
    }

    /// Tests that are each to pass alone run backwards, so that none is helped by one that usually comes before it.
    fn put_last_first(&self, selection: &mut Selection) {
        let Selection::Tests(tests) = selection else { return };
        let shares_a_file = tests.windows(2).any(|pair| pair[0].file == pair[1].file);
        if shares_a_file && *selection != self.whole() && self.runner_can(Ability::OrdersTests) {
            let baseline = self.baseline();
            let mut backwards: Vec<_> = baseline.first().order.iter().rev().cloned().collect();
            backwards.retain(selection.holder());
            *selection = Selection::Sequence(backwards);
        }
    }

    fn keep_chances_between_tests(&self, run: &mut Run) {
        let is_between = |chance: &mut Chance| chance.during.as_ref().is_none_or(|during| during.name.is_empty());
        self.between_tests.borrow_mut().extend(run.chances.extract_if(.., is_between));
    }

    /// Gives back the series that something kept from their end.
    fn answer_warm(&self, members: Vec<Series>) -> Result<Vec<Series>> {
        let scope = packing::joined(members.iter().map(|one| &one.scope));
        let by_test = members.iter().map(|one| (one.test.clone(), one.tries[one.made()..].to_vec())).collect();
        let with_an_opening =
            members.iter().filter(|one| one.is_at_its_opening()).map(|one| one.test.clone()).collect();
        let tries = model::Tries { by_test, with_an_opening, is_warm: true, lets_work_leak: false };
        let condition = Condition { tries, ..self.baseline().with_timing(Timing::Quiet).with_selection(scope) };
        let mut run = self.start(&condition)?;

        self.keep_chances_between_tests(&mut run);
        let may_be_cut_off = run.timed_out && self.trials().time_budget().is_some();
        self.is_short_of_time.set(self.is_short_of_time.get() || may_be_cut_off);
        let (mut executions, company) = (Executions::of(run, may_be_cut_off), Rc::new(condition.selection));
        let (mut unfinished, mut has_progress) = (Vec::new(), false);
        for mut series in members {
            let before = series.made();
            let end = self.read_series(&mut series, &mut executions, &company);
            has_progress |= end.is_some() || series.made() > before;
            match end {
                Some(end) => self.end_series(series, end),
                None => unfinished.push(series),
            }
        }
        if !has_progress || !executions.was_disrupted {
            unfinished.drain(..).for_each(|series| self.end_series(series, End::NotRepeatable));
        }
        Ok(unfinished)
    }

    fn read_series(&self, series: &mut Series, executions: &mut Executions, company: &Rc<Selection>) -> Option<End> {
        let base = Experiment::control(&series.test, &series.scope);
        for (index, pins) in series.tries[series.made()..].iter().enumerate() {
            let seen = |run| self.observation(&base.with(Input::own(pins)), company, Fidelity::Warm, run);
            match executions.take(&series.test, index) {
                Made::Passed(run) => series.passed.push(seen(run)),
                Made::Failed(run) if series.is_at_its_opening() => series.failed_opening = Some(seen(run)),
                Made::Failed(run) => return Some(End::Failed(seen(run))),
                Made::FailedOnce(run) => {
                    self.unrepeatable.borrow_mut().insert(series.test.clone());
                    return Some(End::Failed(seen(run)));
                }
                Made::NotRepeatable => return Some(End::NotRepeatable),
                Made::Missing => return None,
            }
        }
        Some(End::AllPassed)
    }

    fn end_series(&self, Series { test, failed_opening, passed, reply, .. }: Series, end: End) {
        if matches!(end, End::NotRepeatable) {
            self.unrepeatable.borrow_mut().insert(test);
        }
        reply.send(Tries { failed_opening, passed, end });
    }
}
