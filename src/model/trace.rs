//! What happened in a test, and in which order.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{HoldTarget, TestId, Unreal};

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
    /// A later pass through the same site began before this one ended.
    pub overlapped: bool,
    pub origin: Origin,
    pub during: Option<TestId>,
}
