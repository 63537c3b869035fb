//! What to run and where delays may go: all that a later replay or proof must repeat.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Seed, Timing};

/// How many forced delays go in. Natural delays are part of every mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Also yield at the top of each async function and module
    Light,
    /// Also yield before each statement of async code, except return and throw
    #[default]
    Medium,
    /// Also yield before every statement of async code
    Hardcore,
    /// Only lengthen waits that the code already has
    Natural,
}

/// Whether module-level statements get forced delays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TopLevel {
    /// In files that Node loads as ES modules, unless that breaks the suite
    #[default]
    Auto,
    /// In every file with import or export
    On,
    /// Nowhere
    Off,
}

/// Which disturbances a seed stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Disturb {
    /// Delays, stalls, the clock and streams
    #[default]
    All,
    /// The same, less what no real machine does: forced delays and timers that are late alone
    Realistic,
    /// Delays alone
    Delays,
}

/// Whose results count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RunnerChoice {
    #[default]
    Auto,
    Jest,
    Vitest,
    Mocha,
    NodeTest,
    Ava,
    Playwright,
    Tape,
    Tap,
    Jasmine,
    NodeTap,
    Bun,
    Pytest,
    /// Nothing of ours is loaded into the runner
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DelayRange {
    #[serde(rename = "minDelayMs")]
    pub min: u32,
    #[serde(rename = "maxDelayMs")]
    pub max: u32,
}

impl Default for DelayRange {
    fn default() -> Self {
        DelayRange { min: 0, max: 50 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Recipe {
    pub test_command: String,
    /// Where the command runs, relative to the project's root; empty at the root.
    pub directory: String,
    pub runner: RunnerChoice,
    pub junit: Option<String>,
    pub timeout_seconds: Option<f64>,
    /// Whether the tests run in a private copy.
    pub workspace: bool,
    pub mode: Mode,
    #[serde(flatten)]
    pub range: DelayRange,
    /// What takes the place of the longest delay at the edges of a page.
    pub page_delay_ms: u32,
    /// Globs relative to the root. Without any, every source file below `directory`.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub top_level: TopLevel,
    pub io: bool,
    /// A report that does not say is from a release that had only delays.
    #[serde(default = "only_delays")]
    pub disturb: Disturb,
    pub skip_try_catch: bool,
    pub skip_generators: bool,
}

impl Recipe {
    pub fn disturbs_edges(&self) -> bool {
        self.io && self.disturb != Disturb::Delays
    }

    pub fn timing_of(&self, seed: Seed) -> Timing {
        if self.disturb == Disturb::Realistic { Timing::Realistic(seed) } else { Timing::Seeded(seed) }
    }
}

fn only_delays() -> Disturb {
    Disturb::Delays
}

impl Default for Recipe {
    fn default() -> Self {
        Recipe {
            test_command: "npm test".into(),
            directory: String::new(),
            runner: RunnerChoice::Auto,
            junit: None,
            timeout_seconds: None,
            workspace: true,
            mode: Mode::default(),
            range: DelayRange::default(),
            page_delay_ms: 1_000,
            include: Vec::new(),
            exclude: Vec::new(),
            top_level: TopLevel::Auto,
            io: true,
            disturb: Disturb::All,
            skip_try_catch: false,
            skip_generators: true,
        }
    }
}
