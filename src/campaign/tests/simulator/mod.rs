//! A model of a suite and its runner, so that a whole job takes no process and no time.

mod execution;

use std::{fs, sync::LazyLock, time::Duration};

use anyhow::Result;
pub use execution::{CALLS, Race, WAITS};
use execution::{Ending, Execution};

use crate::{
    instrument::Layout,
    model::{
        At, Fact, Failure, Happening, HoldTarget, Outcome, Recipe, Run, Selection, Site, TestId, TestResult, Timing,
        Tried,
    },
    project::select,
    schedule::Schedule,
    subject::{Sources, Subject},
    trials::{Executor, Trial},
};

pub const SOURCE: &str = "src/app.js";
pub const OTHER_SOURCE: &str = "src/other.js";
/// What a start of the command costs before any test runs.
const START: Duration = Duration::from_secs(1);
/// A test keeps the processor for this long, and then sleeps. A warm run skips the sleep.
const WORK: Duration = Duration::from_millis(2);
const SLEEP: Duration = Duration::from_millis(48);
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// The project that every simulated suite tests.
pub fn subject() -> &'static Subject {
    static SUBJECT: LazyLock<Subject> = LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let waits: String = WAITS.iter().map(|line| format!("  await step({line});\n")).collect();
        fs::create_dir(root.join("src")).unwrap();
        fs::write(root.join(SOURCE), format!("async function work() {{\n{waits}}}\n")).unwrap();
        fs::write(root.join(OTHER_SOURCE), "async function other() {\n  await step();\n}\n").unwrap();
        let recipe = Recipe::default();
        let sources =
            Sources::load(&root, &recipe, select::files(&root, &recipe).unwrap(), Layout::Inline, &drop).unwrap();
        Subject { root, recipe, sources, program: "flake-monster".into() }
    });
    &SUBJECT
}

#[derive(Clone, Copy, Debug)]
pub enum Behaviour {
    Passes,
    /// It passes, and does nothing that can be disturbed.
    Idles,
    /// It idles, and any other test fails in a run without it.
    SetsUp,
    Broken,
    FailsAtRandom(f64),
    Loses(Race),
    /// The process dies, and later tests of the file never run.
    Crashes(Race),
    Hangs(Race),
    /// It passes, and its late work breaks the next test of its file.
    Leaks(Race),
    /// It fails when it runs again in one process, and when it loses any race that it has.
    RunsOnce(Option<Race>),
    /// Only its first execution in a process can lose, since the next finds the result in place.
    LosesOnce(Race),
    /// It loses this race, and in a warm process it also fails when the wait on that other line is late.
    Misleads(Race, u32),
    /// It uses up its time limit on a processor that is this many times slower.
    Computes(f64),
    /// Any forced delay breaks it.
    NeedsNoPause,
    /// It fails whenever [`OTHER_SOURCE`] holds our text.
    ReadsSource,
    /// It fails after the test with this name.
    PollutedBy(&'static str),
    FailsBesideOtherRuns,
    /// It fails whenever our hooks are loaded.
    MindsOurHooks,
    /// It fails from the moment of the edit.
    BrokenByEdit,
}

impl Behaviour {
    fn race(self) -> Option<Race> {
        match self {
            Behaviour::Loses(race) | Behaviour::Crashes(race) | Behaviour::Hangs(race) | Behaviour::Leaks(race) => {
                Some(race)
            }
            Behaviour::LosesOnce(race) | Behaviour::Misleads(race, _) => Some(race),
            Behaviour::RunsOnce(race) => race,
            _ => None,
        }
    }
}

pub struct Simulator {
    tests: Vec<(TestId, Behaviour)>,
    luck: fastrand::Rng,
    pub runner: &'static str,
    pub width: usize,
    /// [`SOURCE`] is edited during the run with this number, from 1.
    pub edit_in_run: Option<u32>,
    /// Of the tests that idle, in all runs together.
    pub idle_executions: usize,
    runs: u32,
    elapsed: Duration,
}

/// One start of the command.
struct Process<'p> {
    trial: &'p Trial<'p>,
    is_beside_others: bool,
    run: Run,
    has_crashed_in: Option<String>,
    has_work_left_in: Option<String>,
}

impl Simulator {
    /// Each test is named `file::title`.
    pub fn new(tests: &[(impl AsRef<str>, Behaviour)], luck: u64) -> Self {
        let id = |name: &str| name.split_once("::").map(|(file, title)| TestId::new(file, title)).unwrap();
        let tests = tests.iter().map(|(name, behaviour)| (id(name.as_ref()), *behaviour)).collect();
        let (edit_in_run, idle_executions, runs, elapsed) = Default::default();
        let luck = fastrand::Rng::with_seed(luck);
        Simulator { tests, luck, runner: "node-test", width: 1, edit_in_run, idle_executions, runs, elapsed }
    }

    /// What the runs so far have cost, in plain runs of the suite.
    pub fn cost(&self) -> f64 {
        self.elapsed.div_duration_f64(START + (WORK + SLEEP) * self.tests.len() as u32)
    }

    fn play(&mut self, trial: &Trial, is_beside_others: bool) -> Run {
        self.runs += 1;
        let condition = trial.condition;
        let mut run = Run { parsed: true, duration: START, facts: [Fact::Hooked].into(), ..Run::default() };
        run.runners.insert((self.runner.into(), String::new()));
        run.facts.extend(condition.random.map(|_| Fact::Random));
        run.reached.extend(execution::sites().filter(|_| has_text(trial, SOURCE)).map(|site| site.key));
        let mut process = Process { trial, is_beside_others, run, has_crashed_in: None, has_work_left_in: None };

        for (test, behaviour) in self.chosen(&condition.selection) {
            let tries = condition.tries.by_test.iter().find(|(other, _)| *other == test).map(|(_, sets)| &sets[..]);
            if process.has_crashed_in.as_ref() == Some(&test.file) {
                process.run.results.insert(test, TestResult { outcome: Outcome::Blocked, duration: Duration::ZERO });
            } else if let Some(tries) = tries.filter(|_| condition.tries.is_warm) {
                self.repeat(&mut process, &test, behaviour, tries);
            } else {
                let result = self.execute(&mut process, &test, behaviour, 0, tries.map(|sets| &sets[0][..]));
                process.run.results.insert(test.clone(), result);
                process.run.order.push(test);
            }
        }
        let mut run = process.run;
        run.exit_code = Some(run.failures().count().min(1) as i32);
        if let Some(limit) = trial.time_left.filter(|limit| *limit < run.duration) {
            run = Run { timed_out: true, duration: limit, ..Run::default() };
        }
        run.results.retain(|_, _| !condition.tries.is_warm);
        self.elapsed += run.duration;
        run
    }

    /// As `runtime/suite/series.cjs` does it: a try that fails is followed by a control, and then made again.
    fn repeat(&mut self, process: &mut Process, test: &TestId, behaviour: Behaviour, tries: &[Vec<At>]) {
        let has_opening = process.trial.condition.tries.with_an_opening.contains(test);
        for (index, pins) in (0..).zip(tries) {
            for (stage, pins) in [(0, &pins[..]), (1, &[]), (2, pins)] {
                let result = self.execute(process, test, behaviour, 3 * index + stage, Some(pins));
                let (has_failed, has_crashed) = (result.outcome != Outcome::Passed, process.has_crashed_in.is_some());
                let result = Some(result).filter(|_| !has_crashed);
                process.run.tried.push(Tried { test: test.clone(), execution: 3 * index + stage, result });
                match (has_failed, stage) {
                    (true, 2) if has_opening && index == 0 && !has_crashed => {}
                    (true, _) if stage > 0 || pins.is_empty() || has_crashed => return,
                    (false, 0) => break,
                    (_, 2) => return,
                    _ => {}
                }
            }
        }
    }

    fn execute(
        &mut self,
        process: &mut Process,
        test: &TestId,
        does: Behaviour,
        id: u32,
        own: Option<&[At]>,
    ) -> TestResult {
        self.idle_executions += usize::from(matches!(does, Behaviour::Idles));
        let (trial, tries) = (process.trial, &process.trial.condition.tries);
        let ending = self.trace(process, test, does, id, own);
        let sets_up = |(other, does): &(TestId, Behaviour)| {
            matches!(does, Behaviour::SetsUp) && !trial.condition.selection.holder()(other)
        };
        let is_hit_by_a_leak = process.has_work_left_in.take().is_some_and(|file| file == test.file);
        let fails = match does {
            _ if is_hit_by_a_leak || self.tests.iter().any(sets_up) => true,
            Behaviour::Passes | Behaviour::Idles | Behaviour::SetsUp | Behaviour::Leaks(_) => false,
            Behaviour::Broken => true,
            Behaviour::Loses(_) | Behaviour::Crashes(_) | Behaviour::Hangs(_) => ending.has_lost_its_race,
            Behaviour::RunsOnce(_) => id > 0 || ending.has_lost_its_race,
            Behaviour::LosesOnce(_) => id == 0 && ending.has_lost_its_race,
            Behaviour::Misleads(_, line) => {
                let is_there = |at: &At| at.call == 1 && subject().sources.line_of(&at.target).unwrap().line == line;
                ending.has_lost_its_race || tries.is_warm && own.into_iter().flatten().any(is_there)
            }
            Behaviour::FailsAtRandom(rate) => self.luck.f64() < rate,
            Behaviour::Computes(factor) => trial.condition.slowdown.is_some_and(|slowdown| slowdown >= factor),
            Behaviour::NeedsNoPause => ending.had_a_forced_delay,
            Behaviour::ReadsSource => has_text(trial, OTHER_SOURCE),
            Behaviour::PollutedBy(title) => process.run.order.iter().any(|earlier| earlier.name == title),
            Behaviour::MindsOurHooks => !trial.injection.exclusions.hooks,
            Behaviour::FailsBesideOtherRuns => process.is_beside_others,
            Behaviour::BrokenByEdit => self.edit_in_run.is_some_and(|edit| self.runs >= edit),
        };
        let is_settled = !tries.by_test.is_empty() && !tries.lets_work_leak;
        if matches!(does, Behaviour::Leaks(_)) && ending.has_lost_its_race && !is_settled {
            process.has_work_left_in = Some(test.file.clone());
        }
        if fails && matches!(does, Behaviour::Crashes(_)) {
            process.has_crashed_in = Some(test.file.clone());
        }
        let asleep = SLEEP + Duration::from_millis(ending.held_ms.into());
        // A slow test gets few tries, so its flips share them.
        let work = if matches!(does, Behaviour::Misleads(..)) { 20 * WORK } else { WORK };
        let duration = work + if tries.is_warm { Duration::ZERO } else { asleep };
        process.run.duration += duration;
        let time_limit = matches!(does, Behaviour::Hangs(_)).then_some(TIME_LIMIT);
        let failure = Failure { time_limit, ..Failure::new("it went wrong") };
        TestResult { outcome: if fails { Outcome::Failed(failure) } else { Outcome::Passed }, duration }
    }

    fn trace(&mut self, process: &mut Process, test: &TestId, does: Behaviour, id: u32, own: Option<&[At]>) -> Ending {
        let (timing, Subject { sources, recipe, .. }) = (&process.trial.condition.timing, subject());
        let pinned = |target: &HoldTarget, call: u32| {
            own.into_iter().flatten().find(|at| (&at.target, at.call) == (target, call)).map_or(0, |at| at.ms)
        };
        let delay = |site: &Site, call: u32, is_a_timer: bool| match timing {
            Timing::Untouched | Timing::Quiet => pinned(&HoldTarget::Source(site.key), call),
            Timing::Pinned(pins) => {
                let calls = sources.pin_table(pins).remove(&site.key.to_string()).unwrap_or_default();
                calls.get(&call).or(calls.get(&0)).map_or(0, |ms| *ms)
            }
            Timing::Realistic(_) if is_a_timer => 0,
            // As in the real engine, a seed lets some calls of a slow site through.
            Timing::Seeded(seed) | Timing::Realistic(seed) => {
                let schedule = Schedule::new(*seed, recipe.range);
                let schedule = if matches!(timing, Timing::Seeded(_)) { schedule } else { schedule.natural() };
                let drawn = fastrand::Rng::with_seed(site.key.0 ^ u64::from(seed.0) << 8 ^ u64::from(call)).f64() < 0.6;
                if drawn { schedule.delay(site) } else { 0 }
            }
        };
        let is_control = *timing == Timing::Quiet && own.is_none_or(<[At]>::is_empty);
        let stall_ms = pinned(&execution::sleep_of(test), 1);
        let execution = Execution { test, id, race: does.race(), is_control, delay: &delay, stall_ms };
        let is_traced = has_text(process.trial, SOURCE);
        if matches!(does, Behaviour::Idles | Behaviour::SetsUp) {
            process.run.moments.extend(is_traced.then(|| execution.moment(Happening::TestEnded, None, 0.0)));
            return Ending::default();
        }
        process.run.busy_files.extend(is_traced.then(|| test.file.clone()));
        process.run.near_a_limit.extend((is_control && matches!(does, Behaviour::Computes(_))).then(|| test.clone()));
        let mut unseen = Run::default();
        execution.play(&mut self.luck, if is_traced { &mut process.run } else { &mut unseen })
    }

    fn chosen(&self, selection: &Selection) -> Vec<(TestId, Behaviour)> {
        let is_selected = selection.holder();
        let mut tests: Vec<_> = self.tests.iter().filter(|(test, _)| is_selected(test)).cloned().collect();
        if let Selection::Sequence(order) = selection {
            tests.sort_by_key(|(test, _)| order.iter().position(|one| one == test));
        }
        tests
    }
}

fn has_text(trial: &Trial, file: &str) -> bool {
    trial.condition.timing != Timing::Untouched && !trial.injection.exclusions.files.contains(file)
}

impl Executor for Simulator {
    fn run(&mut self, trial: &Trial) -> Result<Run> {
        Ok(self.play(trial, false))
    }

    fn width(&self) -> usize {
        self.width
    }

    fn run_side_by_side(&mut self, trials: &[Trial]) -> Result<Vec<Run>> {
        Ok(trials.iter().map(|trial| self.play(trial, true)).collect())
    }

    fn changed_files(&mut self) -> Vec<String> {
        (self.edit_in_run == Some(self.runs)).then(|| SOURCE.into()).into_iter().collect()
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }
}
