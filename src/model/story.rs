//! The part of a finding that a person fixes from: what failed, what overtook what, and how sure that is.

use serde::{Deserialize, Serialize};

use super::Line;

/// Any of these is null if it does not apply or could not be seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Story {
    pub failed_at: Option<Line>,
    /// What now runs before the culprit ends, and did not.
    pub overtaken_by: Option<Line>,
    /// About the least lateness that breaks the test.
    pub margin_ms: Option<u32>,
    /// Under the cause, as the replay brings it about.
    pub reproduced: Option<Tally>,
    pub undisturbed: Option<Tally>,
    /// Where the fix most likely belongs.
    pub change: Option<Side>,
    pub timeline: Option<Timeline>,
    /// The source of randomness that decides the test, where the runner has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generator: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub failed: u32,
    pub runs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Test,
    Code,
}

/// The events around the culprit, in a run that passed and in one that failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    pub passing: Vec<Step>,
    pub failing: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// Since the first step that is shown of its run.
    pub at_ms: u32,
    pub place: Option<Line>,
    /// "GET /api/orders ends"
    pub text: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Culprit,
    Overtaker,
    Outcome,
    Other,
}
