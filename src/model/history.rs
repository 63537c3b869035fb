//! What a team's saved runs show of its tests: the JSON of `history`, from which `why` can start.
//!
//! This is a stored format. Fields may be added, with a default; none may change or go.

use serde::{Deserialize, Serialize};

use super::{Sighting, TestId};

/// One file of results.
#[derive(Debug, Default)]
pub struct SavedRun {
    /// In milliseconds since 1970, if it says.
    pub started: Option<i64>,
    pub results: Vec<SavedResult>,
}

#[derive(Debug)]
pub struct SavedResult {
    /// Its text is that of the first failure.
    pub sighting: Sighting,
    /// What else tells it from a test of the same name: its class, suites or project.
    pub group: String,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Passed,
    Failed,
    PassedOnARetry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    /// It passed on a retry, or its failures stand apart.
    Intermittent,
    /// It failed run after run, and then passed.
    Mended,
    /// It failed run after run, up to the last.
    Broken,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub test: TestId,
    pub group: String,
    pub pattern: Pattern,
    pub runs: u32,
    /// It includes `passed_on_retry`.
    pub failed_runs: u32,
    pub passed_on_retry: u32,
    pub rate: f64,
    /// The commonest first.
    pub messages: Vec<Message>,
    /// The file of its last failure.
    pub last_failure: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    pub runs: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Records {
    pub history_version: u32,
    pub runs: u32,
    /// Otherwise the runs are in the order of their files' names.
    pub is_ordered_by_time: bool,
    /// By pattern, and then those that failed the most runs first.
    pub tests: Vec<Record>,
    pub skipped: Vec<Unread>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unread {
    pub file: String,
    pub reason: String,
}

impl Records {
    pub const VERSION: u32 = 1;
}
