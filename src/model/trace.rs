//! What happened in a test, and in which order.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Phase, SiteKey, SiteKind, TestId};

/// A line of a project's file, from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Line {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// What a wait is for, and who asked for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Origin {
    /// The request, the path or the timer's length.
    pub detail: Option<String>,
    /// The user's frames, innermost first.
    pub called_from: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Happening {
    /// An operation of Node's began, or a stream had a chunk.
    Started,
    /// The operation behind a wait ended.
    Ended,
    /// A timer fired.
    Fired,
    /// A disturbance began.
    Held,
    /// A delay ended.
    Released,
    TestEnded,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    pub what: Happening,
    /// Absent for the end of a test.
    pub target: Option<HoldTarget>,
    pub call: u32,
    /// On a clock that all processes of the run share.
    pub at_ms: f64,
    pub unreal: Option<Unreal>,
    /// The length of a timer that this test set, and that fires only once.
    pub slept_ms: Option<u32>,
    pub origin: Origin,
    pub during: Option<TestId>,
    pub execution: u32,
}

/// What was made to wait.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HoldTarget {
    Source(SiteKey),
    Io {
        file: String,
        line: u32,
        phase: Phase,
    },
    /// A page's, by its method and what stays the same of its path. The line is that of the step which caused it.
    Request {
        file: String,
        line: u32,
        phase: Phase,
        name: String,
    },
}

impl HoldTarget {
    pub fn phase(&self) -> Option<Phase> {
        if let HoldTarget::Io { phase, .. } | HoldTarget::Request { phase, .. } = self { Some(*phase) } else { None }
    }

    pub fn request(&self) -> Option<&str> {
        if let HoldTarget::Request { name, .. } = self { Some(name) } else { None }
    }

    pub fn is_an_edge(&self) -> bool {
        self.phase().is_some_and(|phase| phase.kind().is_an_edge())
    }

    /// Whether its milliseconds are a slowness, which can be more or less.
    pub fn has_length(&self) -> bool {
        self.phase().is_none_or(Phase::has_length)
    }

    /// Whether it makes a wait late, as opposed to a stall or a trick of a clock or a stream.
    pub fn is_a_wait(&self) -> bool {
        self.phase().is_none_or(|phase| phase.kind() == SiteKind::Io)
    }
}

/// What is done to one pass through one point.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At {
    pub target: HoldTarget,
    /// From 1 in each test.
    pub call: u32,
    pub ms: u32,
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
    /// The function that it is in, for a line with no injected text.
    pub function: String,
    pub execution: u32,
}

impl Hold {
    pub fn phase(&self) -> Option<Phase> {
        self.target.phase()
    }

    pub fn at(&self) -> At {
        At { target: self.target.clone(), call: self.call, ms: self.ms }
    }
}

/// A pass through a point that could have gone another way.
#[derive(Clone, Debug, PartialEq)]
pub struct Chance {
    pub target: HoldTarget,
    pub call: u32,
    /// When its wait began and ended, on the clock of the moments.
    pub span_ms: (f64, f64),
    pub instant: bool,
    pub unreal: Option<Unreal>,
    /// It is the other end of an operation than the one that is usually slow.
    pub is_unusual: bool,
    /// How soon after it each of the program's timers was due that a disturbance can reach, the first first.
    pub timers_ms: Vec<u32>,
    /// What its pin needs, where the phase alone does not tell.
    pub ms: Option<u32>,
    pub during: Option<TestId>,
    pub execution: u32,
}

impl Chance {
    pub fn at(&self, ms: u32) -> At {
        At { target: self.target.clone(), call: self.call, ms }
    }
}
