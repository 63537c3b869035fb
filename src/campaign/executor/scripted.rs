//! An executor that plays a suite from a script, so that a whole campaign takes no process and no time.

use std::{collections::BTreeMap, fs, sync::LazyLock, time::Duration};

use anyhow::Result;

use crate::{
    instrument::Layout,
    model::{
        Fact, Failure, Hold, HoldTarget, Outcome, Recipe, Run, Selection, Site, SiteKind, TestId, TestResult, Timing,
        Unreal,
    },
    schedule::Schedule,
    subject::{Sources, Subject},
    trials::{Executor, Trial},
};

pub const SOURCE: &str = "src/app.js";
pub const OTHER_SOURCE: &str = "src/other.js";
/// The lines of [`SOURCE`] that await. Every test passes each of them [`CALLS`] times.
pub const WAITS: [u32; 6] = [2, 3, 4, 5, 6, 7];
pub const CALLS: u32 = 2;
const RUN_TIME: Duration = Duration::from_secs(1);
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// The project that every script is about.
pub fn subject() -> &'static Subject {
    static SUBJECT: LazyLock<Subject> = LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let waits: String = WAITS.iter().map(|line| format!("  await step({line});\n")).collect();
        fs::create_dir(root.join("src")).unwrap();
        fs::write(root.join(SOURCE), format!("async function work() {{\n{waits}}}\n")).unwrap();
        fs::write(root.join(OTHER_SOURCE), "async function other() {\n  await step();\n}\n").unwrap();
        let recipe = Recipe::default();
        let sources = Sources::load(&root, &recipe, Layout::Inline, &drop).unwrap();
        Subject { root, recipe, sources, program: "flake-monster".into() }
    });
    &SUBJECT
}

/// One wait that breaks a test when it is late enough.
#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub line: u32,
    pub call: u32,
    pub margin_ms: u32,
    /// The share of runs in which that lateness is enough.
    pub reliability: f64,
    /// The wait is for a mock.
    pub instant: bool,
    /// The wait is for a timer.
    pub timer: bool,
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
    /// Any forced delay breaks it.
    NeedsNoPause,
    /// It fails whenever [`OTHER_SOURCE`] holds our text.
    ReadsSource,
    /// It fails after the test with this name.
    PollutedBy(&'static str),
    FailsBesideOtherRuns,
    /// It fails whenever our hooks are loaded.
    MindsOurHooks,
    /// It fails from the moment of the script's edit.
    BrokenByEdit,
}

pub struct ScriptedExecutor {
    tests: Vec<(TestId, Behaviour)>,
    luck: fastrand::Rng,
    pub width: usize,
    /// [`SOURCE`] is edited during the run with this number, from 1.
    pub edit_in_run: Option<u32>,
    /// In all runs together.
    pub tests_run: usize,
    runs: u32,
}

impl ScriptedExecutor {
    /// Each test is named `file::title`.
    pub fn new(tests: &[(&str, Behaviour)], luck: u64) -> Self {
        let id = |name: &str| name.split_once("::").map(|(file, title)| TestId::new(file, title)).unwrap();
        let tests = tests.iter().map(|(name, behaviour)| (id(name), *behaviour)).collect();
        ScriptedExecutor {
            tests,
            luck: fastrand::Rng::with_seed(luck),
            width: 1,
            edit_in_run: None,
            tests_run: 0,
            runs: 0,
        }
    }

    fn play(&mut self, trial: &Trial, beside_others: bool) -> Run {
        self.runs += 1;
        self.tests_run += self.chosen(&trial.condition.selection).len();
        let mut run = Run { parsed: true, duration: RUN_TIME, facts: [Fact::Hooked].into(), ..Run::default() };
        run.facts.extend(trial.condition.random.map(|_| Fact::Random));
        let injected =
            |file| trial.condition.timing != Timing::Untouched && !trial.injection.exclusions.files.contains(file);
        let mut crashed = None;
        let selection = &trial.condition.selection;
        let lacks_set_up =
            self.tests.iter().any(|(test, does)| matches!(does, Behaviour::SetsUp) && !selection.holds(test));
        for (test, behaviour) in self.chosen(&trial.condition.selection) {
            if crashed.as_ref() == Some(&test.file) {
                run.results.insert(test, TestResult { outcome: Outcome::Blocked, duration: Duration::ZERO });
                continue;
            }
            let own = trial.condition.own_pins.iter().find(|(other, _)| *other == test);
            let timing = own.map_or(trial.condition.timing.clone(), |(_, pins)| Timing::Pinned(pins.clone()));
            let is_busy = injected(SOURCE) && !matches!(behaviour, Behaviour::Idles | Behaviour::SetsUp);
            let holds = if is_busy { holds(&timing, &test, behaviour) } else { Vec::new() };
            run.busy_files.extend(is_busy.then(|| test.file.clone()));
            let mut loses =
                |race: Race| holds.iter().any(|hold| breaks(race, hold)) && self.luck.f64() < race.reliability;
            let fails = match behaviour {
                _ if lacks_set_up => true,
                Behaviour::Passes | Behaviour::Idles | Behaviour::SetsUp => false,
                Behaviour::Broken => true,
                Behaviour::Loses(race) | Behaviour::Crashes(race) | Behaviour::Hangs(race) => loses(race),
                Behaviour::FailsAtRandom(rate) => self.luck.f64() < rate,
                Behaviour::NeedsNoPause => holds.iter().any(|hold| subject().is_forced_hold(hold)),
                Behaviour::ReadsSource => injected(OTHER_SOURCE),
                Behaviour::PollutedBy(title) => run.order.iter().any(|earlier| earlier.name == title),
                Behaviour::MindsOurHooks => !trial.injection.exclusions.hooks,
                Behaviour::FailsBesideOtherRuns => beside_others,
                Behaviour::BrokenByEdit => self.edit_in_run.is_some_and(|edit| self.runs >= edit),
            };
            if fails && matches!(behaviour, Behaviour::Crashes(_)) {
                crashed = Some(test.file.clone());
            }
            let time_limit = matches!(behaviour, Behaviour::Hangs(_)).then_some(TIME_LIMIT);
            let failure = Failure { time_limit, ..Failure::new("it went wrong") };
            let outcome = if fails { Outcome::Failed(failure) } else { Outcome::Passed };
            run.results.insert(test.clone(), TestResult { outcome, duration: Duration::ZERO });
            run.order.push(test);
            run.holds.extend(holds);
        }
        run.reached.extend(sites().filter(|_| injected(SOURCE)).map(|site| site.key));
        run.exit_code = Some(run.failures().count().min(1) as i32);
        run
    }

    fn chosen(&self, selection: &Selection) -> Vec<(TestId, Behaviour)> {
        let mut tests: Vec<_> = self.tests.iter().filter(|(test, _)| selection.holds(test)).cloned().collect();
        if let Selection::Sequence(order) = selection {
            tests.sort_by_key(|(test, _)| order.iter().position(|one| one == test));
        }
        tests
    }
}

impl Executor for ScriptedExecutor {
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
        RUN_TIME * self.runs
    }
}

fn sites() -> impl Iterator<Item = &'static Site> {
    subject().sources.files.iter().filter(|file| file.path == SOURCE).flat_map(|file| file.survey.sites())
}

fn breaks(race: Race, hold: &Hold) -> bool {
    let at_the_wait =
        subject().sources.site_of(hold).is_some_and(|site| site.kind == SiteKind::Await && site.line == race.line);
    at_the_wait && hold.call == race.call && hold.ms >= race.margin_ms
}

/// The delays of one test. As in the real engine, a seed lets some calls of a slow site through.
fn holds(timing: &Timing, test: &TestId, behaviour: Behaviour) -> Vec<Hold> {
    let Subject { sources, recipe, .. } = subject();
    let pins = if let Timing::Pinned(pins) = timing { sources.pin_table(pins) } else { BTreeMap::new() };
    let is_timer = |site: &Site| matches!(behaviour, Behaviour::Loses(race) if race.timer && race.line == site.line && site.kind == SiteKind::Await);
    let length = |site: &Site, call: u32| match timing {
        Timing::Untouched | Timing::Quiet => 0,
        Timing::Pinned(_) => {
            pins.get(&site.key.to_string()).and_then(|calls| calls.get(&call).or(calls.get(&0))).map_or(0, |ms| *ms)
        }
        Timing::Realistic(_) if is_timer(site) => 0,
        Timing::Seeded(seed) | Timing::Natural(seed) | Timing::Realistic(seed) => {
            let schedule = Schedule::new(*seed, recipe.range);
            let schedule = if matches!(timing, Timing::Seeded(_)) { schedule } else { schedule.natural() };
            let drawn = fastrand::Rng::with_seed(site.key.0 ^ u64::from(seed.0) << 8 ^ u64::from(call)).f64() < 0.6;
            if drawn { schedule.delay(site) } else { 0 }
        }
    };
    let instant = matches!(behaviour, Behaviour::Loses(Race { instant: true, .. }));
    let hold = |(site, call): (&Site, u32)| Hold {
        target: HoldTarget::Source(site.key),
        call,
        ms: length(site, call),
        instant,
        unreal: is_timer(site).then_some(Unreal::LateTimer),
        during: Some(test.clone()),
        caller: None,
        origin: Default::default(),
    };
    (1..=CALLS).flat_map(|call| sites().map(move |site| (site, call))).map(hold).filter(|hold| hold.ms > 0).collect()
}
