//! What rerunning one test showed, for `repro` and `prove`.

use serde::Serialize;

use super::{Cause, Margin, TestId};

/// Reruns stop at the first that does not pass.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rerun {
    pub test: TestId,
    pub planned: u32,
    pub passed: u32,
    /// The test's own failure, in the run after the last that passed.
    pub failure: Option<String>,
    /// Why a run gave no result for it.
    pub absent: Option<String>,
    pub log: Option<String>,
}

impl Rerun {
    pub fn is_stable(&self) -> bool {
        self.passed == self.planned
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    pub cause: Cause,
    pub failures_before: u32,
    pub runs_before: u32,
    pub margin_before: Option<Margin>,
    /// Absent if nothing within the search's reach breaks the test now.
    pub margin_after: Option<Margin>,
    #[serde(flatten)]
    pub after: Rerun,
}

impl Proof {
    pub const MIN_RUNS: u32 = 30;

    /// ceil(3/p): a fault that shows at rate p survives this many runs less than 5% of the time.
    pub fn by_rule_of_three(failures: u32, runs: u32) -> u32 {
        runs.max(1).saturating_mul(3).div_ceil(failures.max(1))
    }
}
