//! Progress, as facts. Campaigns emit events and never print; reporters choose the words.

use std::time::Duration;

use super::{Finding, Proof, Run, Seed, TestId};

/// A file that was left out for its content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    pub file: String,
    pub reason: String,
}

/// One finished run of a scan.
#[derive(Clone, Debug)]
pub struct RunLine {
    /// From 1.
    pub number: u32,
    /// Absent under a time budget.
    pub of: Option<u32>,
    pub seed: Option<Seed>,
    pub varied: Option<String>,
    pub failed: usize,
    /// It counts for nothing.
    pub void: bool,
    pub timed_out: bool,
    pub elapsed: Duration,
}

impl RunLine {
    pub fn of(run: &Run, number: u32, of: Option<u32>, seed: Option<Seed>) -> RunLine {
        let failed = run.failures().count();
        RunLine {
            number,
            of,
            seed,
            varied: None,
            failed,
            void: run.void,
            timed_out: run.timed_out,
            elapsed: run.duration,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    /// The sources were read.
    Prepared {
        files: usize,
        sites: usize,
        seed: Seed,
    },
    Skipped(Skipped),
    /// The suite ran once undisturbed; time limits derive from `elapsed`.
    BaselineFinished {
        passed: usize,
        failed: usize,
        runners: Vec<String>,
        elapsed: Duration,
    },
    /// A scan begins, or begins again after the control run dropped sites.
    ScanStarted {
        runs: Option<u32>,
        estimate: Duration,
    },
    RunFinished(RunLine),
    /// `why` is starting on these disturbances.
    Trying(String),
    /// The search is starting on this many more tests, of `of` in all.
    Exploring {
        tests: usize,
        of: usize,
    },
    /// Runs are now being spent on this test.
    Explaining(TestId),
    /// About how long the rest of the exploration will take.
    TimeLeft(Duration),
    /// A culprit has been named. The report will hold this finding too.
    Confirmed(Box<Finding>),
    /// Something was dropped, turned off or could not be done.
    Note(String),
    /// A piece of the suite's own output.
    Output(Vec<u8>),
    /// `prove` is starting on this test.
    Proving(Proof),
    /// No more runs will start.
    Finished,
}

/// Receives events, from any thread.
pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);
