//! What one run of the suite showed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{Line, Moment, Origin, Phase, SiteKey, secrets};

const WHOLE_COMMAND: &str = "(the test command)";

/// A test, by file, title path and occurrence.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// Project-relative; empty if the runner does not say.
    #[serde(default)]
    pub file: String,
    /// The title path, joined by ` > `. For pytest it is the rest of the node id.
    pub name: String,
    /// How many earlier tests of the file have the same name.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub occurrence: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl TestId {
    pub fn new(file: impl Into<String>, name: impl Into<String>) -> TestId {
        TestId { file: file.into(), name: name.into(), occurrence: 0 }
    }

    /// Stands for the whole command: its only test when there are no results per test,
    /// and otherwise the owner of failures outside any test.
    pub fn whole_command() -> TestId {
        TestId::new("", WHOLE_COMMAND)
    }

    pub fn is_whole_command(&self) -> bool {
        self.name == WHOLE_COMMAND
    }

    fn is_python(&self) -> bool {
        self.file.ends_with(".py")
    }

    /// The blocks or classes that it is in, and then its own title.
    pub fn titles(&self) -> Vec<&str> {
        if !self.is_python() {
            return self.name.split(" > ").collect();
        }
        let classes = self.name.split('[').next().unwrap_or_default().matches("::").count();
        self.name.splitn(classes + 1, "::").collect()
    }

    /// Whether one of the two lies within the other. A test with no name stands for its whole file.
    pub fn overlaps(&self, other: &TestId) -> bool {
        let is_inside = |outer: &str, inner: &str| {
            outer.is_empty() || inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(" > "))
        };
        self.file == other.file && (is_inside(&self.name, &other.name) || is_inside(&other.name, &self.name))
    }

    /// Whether `shown` is this test, as a report gives it.
    pub fn is_shown_as(&self, shown: &TestId) -> bool {
        (&self.file, self.occurrence) == (&shown.file, shown.occurrence)
            && (self.name == shown.name || secrets::is_hidden_form(&shown.name, &self.name))
    }

    /// The exact form that `--only` and `repro` take.
    pub fn selector(&self) -> String {
        format!("{}::{}", self.file, self.name)
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_a_whole_module = self.is_python() && self.name == self.file;
        if !self.file.is_empty() && !is_a_whole_module {
            write!(f, "{}{}", self.file, if self.is_python() { "::" } else { " > " })?;
        }
        f.write_str(&self.name)?;
        match self.occurrence {
            0 => Ok(()),
            earlier => write!(f, " (#{})", earlier + 1),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Failed(Failure),
    Skipped,
    /// Another test's failure kept it from running. That is neither a pass nor its own failure.
    Blocked,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    pub message: String,
    /// The time limit that ended the test, the runner's or ours. It is zero if its length is not known.
    pub time_limit: Option<Duration>,
    /// The project's own frames of its stack, innermost first.
    pub frames: Vec<Line>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Failure {
        Failure { message: message.into(), time_limit: None, frames: Vec::new() }
    }

    /// The line of the test's own file at which it failed, or else the innermost one of the project.
    pub fn line_in(&self, test: &TestId) -> Option<&Line> {
        self.frames.iter().find(|frame| frame.file == test.file).or(self.frames.first())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    pub outcome: Outcome,
    pub duration: Duration,
}

/// What was made to wait.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HoldTarget {
    Source(SiteKey),
    Io { file: String, line: u32, phase: Phase, function: String },
}

/// Why no real machine could bring about a delay of a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Unreal {
    /// A timer ended the wait, and Node runs timers in the order in which they fall due.
    LateTimer,
    /// What was awaited is no promise.
    PlainValue,
}

/// One delay, or other disturbance, that really ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hold {
    pub target: HoldTarget,
    /// Which pass through the site, from 1.
    pub call: u32,
    pub ms: u32,
    /// The wait would have ended before the event loop turned.
    pub instant: bool,
    pub unreal: Option<Unreal>,
    /// The test that was running, where the runner tells. Its name is empty between tests.
    pub during: Option<TestId>,
    /// For a pinned forced delay, the file and line that called its function.
    pub caller: Option<(String, u32)>,
    pub origin: Origin,
}

impl Hold {
    pub fn phase(&self) -> Option<Phase> {
        if let HoldTarget::Io { phase, .. } = self.target { Some(phase) } else { None }
    }
}

/// Something that happened in at least one process of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    /// Tests ran in a browser.
    Browser,
    /// A linter or formatter ran as part of the command.
    Linter,
    /// Retries that the user has were turned off.
    Retries,
    /// A runner took the worker count that we asked for.
    Workers,
    /// `Math.random` was seeded.
    Random,
    /// The program drew real random values, although the run has a seed.
    Unseeded,
    /// Node has no data for the locale that was set.
    UnknownLocale,
    /// The date was moved.
    Calendar,
    /// Close writes were to get one modification time.
    FileTimes,
    /// A runner that can pick out files and tests gave the results.
    Hooked,
    /// An operation that started late threw an error that it would have thrown at once.
    Distorted,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Absent if a signal or our time limit ended the command.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub duration: Duration,
    /// Whether there are results per test.
    pub parsed: bool,
    /// Nothing ran, though the command passed: a cached result, say. It counts for nothing.
    pub void: bool,
    pub results: BTreeMap<TestId, TestResult>,
    /// The tests in the order in which they started.
    pub order: Vec<TestId>,
    pub holds: Vec<Hold>,
    /// In the order in which they happened.
    pub moments: Vec<Moment>,
    /// The test files that did anything that can be disturbed. An empty name stands for code outside them all.
    pub busy_files: BTreeSet<String>,
    /// The test files in which the date was set just before a new second or day. An empty name stands for any.
    pub moved_dates: BTreeSet<String>,
    /// What reached beyond the copy and the run's own processes, and how. With no name it is a whole file, and with no
    /// file it may be any.
    pub outside: BTreeMap<TestId, String>,
    /// The project's files that were loaded. Only a job's first run lists them.
    pub loaded: BTreeSet<String>,
    pub reached: BTreeSet<SiteKey>,
    /// The files and lines that started I/O.
    pub io_reached: BTreeSet<(String, u32)>,
    /// The files and lines that set a timer, read a clock or used a stream.
    pub points_reached: BTreeSet<(String, u32)>,
    /// The runners that started, each with the project-relative folder it ran in.
    pub runners: BTreeSet<(String, String)>,
    /// The sources of randomness that were seeded, where the runner can seed them apart.
    pub generators: BTreeSet<String>,
    /// The only locales that the runner can use, if it has no data of its own. Only a job's first run lists them.
    pub locales: Option<Vec<String>>,
    /// What the user should know about how the run was driven.
    pub notes: BTreeSet<String>,
    /// What the hooks saw or did.
    pub facts: BTreeSet<Fact>,
    /// The last lines of the command's output.
    pub tail: String,
    /// The path of the command's output, relative to the project's root.
    pub log: String,
}

impl Run {
    pub fn failure(&self, test: &TestId) -> Option<&Failure> {
        match &self.results.get(test)?.outcome {
            Outcome::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    pub fn failed(&self, test: &TestId) -> bool {
        self.failure(test).is_some()
    }

    pub fn passed(&self, test: &TestId) -> bool {
        self.results.get(test).is_some_and(|result| result.outcome == Outcome::Passed)
    }

    pub fn is_blocked(&self, test: &TestId) -> bool {
        self.results.get(test).is_some_and(|result| result.outcome == Outcome::Blocked)
    }

    pub fn failures(&self) -> impl Iterator<Item = &TestId> {
        self.results.keys().filter(|test| self.failed(test))
    }

    /// How `test` reaches outside the copy, if it or anything that it needs does.
    pub fn reach_outside(&self, test: &TestId) -> Option<&str> {
        let bears_on_it = |other: &TestId| other.file.is_empty() || test.file.is_empty() || test.overlaps(other);
        self.outside.iter().find(|(other, _)| bears_on_it(other)).map(|(_, what)| what.as_str())
    }

    /// What happened while `test` ran. Where the runner marks no test's start, that is known only if it ran alone.
    pub fn moments_of(&self, test: &TestId) -> Vec<&Moment> {
        let is_alone = self.tests().all(|other| other == test || other.is_whole_command());
        let is_unmarked = |moment: &Moment| moment.during.as_ref().is_none_or(|during| during.name.is_empty());
        let takes_all = is_alone && self.moments.iter().all(is_unmarked);
        self.moments.iter().filter(|moment| takes_all || moment.during.as_ref() == Some(test)).collect()
    }

    /// A copy that keeps only what concerns `test`.
    pub fn about(&self, test: &TestId) -> Run {
        let is_its = |during: &Option<TestId>| during.as_ref() == Some(test);
        Run {
            results: self.results.get(test).map(|result| (test.clone(), result.clone())).into_iter().collect(),
            order: vec![test.clone()],
            holds: self.holds.iter().filter(|hold| is_its(&hold.during)).cloned().collect(),
            moments: self.moments.iter().filter(|moment| is_its(&moment.during)).cloned().collect(),
            facts: self.facts.clone(),
            log: self.log.clone(),
            parsed: self.parsed,
            exit_code: self.exit_code,
            timed_out: self.timed_out,
            duration: self.duration,
            ..Run::default()
        }
    }

    /// The tests that passed or failed. The whole command is one only when it is all we know of.
    pub fn tests(&self) -> impl Iterator<Item = &TestId> {
        let ran = |test: &&TestId| self.failed(test) || self.passed(test) && !(self.parsed && test.is_whole_command());
        self.results.keys().filter(ran)
    }
}
