//! What one run of the suite showed.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{Chance, Hold, Line, Moment, SiteKey, TestId};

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
    /// The name of the runner's own trace of it, in the folder of the run's log.
    pub recording: Option<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Failure {
        Failure { message: message.into(), time_limit: None, frames: Vec::new(), recording: None }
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

/// One execution of a test in a warm run.
#[derive(Clone, Debug, PartialEq)]
pub struct Tried {
    pub test: TestId,
    /// What its holds, moments and chances carry.
    pub execution: u32,
    /// Absent if it began and never ended.
    pub result: Option<TestResult>,
}

/// Something that happened in at least one process of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    /// Tests ran in a browser.
    Browser,
    /// The requests and steps of the pages can be disturbed from outside them.
    Edges,
    /// A private hook that this takes is missing.
    EdgesLost,
    /// A linter or formatter ran as part of the command.
    Linter,
    /// Retries that the user has were turned off.
    Retries,
    /// A runner took the worker count that we asked for.
    Workers,
    /// Tests ran at the same time in one thread.
    Overlap,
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
    /// In the order in which the tests passed them. Only a control has any.
    pub chances: Vec<Chance>,
    /// The tests that had more chances than are kept.
    pub has_more_chances: BTreeSet<TestId>,
    /// The tests that kept the thread busy for a tenth or more of some time limit.
    pub near_a_limit: BTreeSet<TestId>,
    /// A warm run has these, and no results.
    pub tried: Vec<Tried>,
    /// The test files that did anything that can be disturbed. An empty name stands for code outside them all.
    pub busy_files: BTreeSet<String>,
    /// The test files in which the date was set just before a new second or day. An empty name stands for any.
    pub moved_dates: BTreeSet<String>,
    /// What reached beyond the copy and the run's own processes, and how. With no name it is a whole file, and with no
    /// file it may be any.
    pub outside: BTreeMap<TestId, String>,
    /// Those of them that reached beyond this machine.
    pub remote: BTreeSet<TestId>,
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

    pub fn has_edges(&self) -> bool {
        self.facts.contains(&Fact::Edges) && !self.facts.contains(&Fact::EdgesLost)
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
        let takes_all = test.is_whole_command() || is_alone && self.moments.iter().all(is_unmarked);
        self.moments.iter().filter(|moment| takes_all || moment.during.as_ref() == Some(test)).collect()
    }

    /// A run of `test` alone, with the facts of this one and no trace yet.
    pub fn of_one(&self, test: &TestId, result: Option<TestResult>) -> Run {
        Run {
            results: result.map(|result| (test.clone(), result)).into_iter().collect(),
            has_more_chances: self.has_more_chances.get(test).into_iter().cloned().collect(),
            near_a_limit: self.near_a_limit.get(test).into_iter().cloned().collect(),
            moved_dates: self.moved_dates.iter().filter(|file| **file == test.file).cloned().collect(),
            facts: self.facts.clone(),
            log: self.log.clone(),
            parsed: self.parsed,
            exit_code: self.exit_code,
            duration: self.duration,
            ..Run::default()
        }
    }

    /// Whether `test`, or anything that it needs, reaches beyond this machine.
    pub fn is_remote(&self, test: &TestId) -> bool {
        self.remote.iter().any(|other| other.file.is_empty() || test.overlaps(other))
    }

    /// The tests that passed or failed. The whole command is one only when it is all we know of.
    pub fn tests(&self) -> impl Iterator<Item = &TestId> {
        let ran = |test: &&TestId| self.failed(test) || self.passed(test) && !(self.parsed && test.is_whole_command());
        self.results.keys().filter(ran)
    }
}
