//! The part of a finding that a person fixes from: what failed, what overtook what, and how sure that is.

use std::fmt;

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
    /// About the least factor by which a slower processor breaks the test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<f64>,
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

impl Story {
    pub fn margin(&self) -> Option<Margin> {
        self.slowdown.map(Margin::Slowdown).or(self.margin_ms.map(Margin::Ms))
    }
}

/// How close a test is to breaking.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Margin {
    Ms(u32),
    Slowdown(f64),
}

impl Margin {
    /// On one scale for both kinds, which ends at ten.
    pub fn in_delays(self, max_delay_ms: u32) -> f64 {
        match self {
            Margin::Ms(ms) => f64::from(ms) / f64::from(max_delay_ms.max(1)),
            Margin::Slowdown(factor) => factor,
        }
    }
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Margin::Ms(ms) => write!(f, "about {ms} ms"),
            Margin::Slowdown(factor) => write!(f, "a processor about {factor} times slower"),
        }
    }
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
