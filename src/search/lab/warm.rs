//! Reads what a warm run made of each test's tries. `runtime/suite/series.cjs` makes them.

use super::splitting::{self, Parts};
use crate::model::{Failure, Outcome, Run, TestId, TestResult, Tried};

/// A try is made once. If it fails, a control follows, and then the try again.
const STAGES: u32 = 3;

pub enum Made {
    Passed(Run),
    Failed(Run),
    /// It passed when it was made again. What one execution leaves behind, such as a stored row, can satisfy the next.
    FailedOnce(Run),
    /// The control after it failed too.
    NotRepeatable,
    Missing,
}

pub struct Executions {
    parts: Parts,
    /// Something may have kept later tests from their tries.
    pub was_disrupted: bool,
}

impl Executions {
    /// With `may_be_cut_off`, an execution that never ended says nothing. Otherwise it took its process down.
    pub fn of(mut run: Run, may_be_cut_off: bool) -> Executions {
        let ended_the_process = || {
            let failure = Failure::new("it has no result: the runner's process ended while it ran");
            TestResult { outcome: Outcome::Failed(failure), duration: Default::default() }
        };
        let mut parts = Parts::new();
        let mut was_disrupted = run.timed_out;
        for Tried { test, execution, result } in std::mem::take(&mut run.tried) {
            let Some(result) = result.or_else(|| (!may_be_cut_off).then(ended_the_process)) else { continue };
            was_disrupted |= result.outcome != Outcome::Passed;
            // Twins, and a file that several projects run, have the same executions. A failure of any counts.
            let key = (test, execution);
            if parts.get(&key).is_none_or(|earlier| earlier.passed(&key.0)) {
                parts.insert(key.clone(), run.of_one(&key.0, Some(result)));
            }
        }
        splitting::share_out(&mut run, &mut parts);
        Executions { parts, was_disrupted }
    }

    pub fn take(&mut self, test: &TestId, index: usize) -> Made {
        let test = splitting::as_traced(test);
        let [first, control, again] =
            [0, 1, 2].map(|stage| self.parts.remove(&(test.clone(), index as u32 * STAGES + stage)));
        match (first, control, again) {
            (None, ..) => Made::Missing,
            (Some(run), ..) if !run.failed(&test) => Made::Passed(run),
            (_, Some(control), _) if !control.passed(&test) => Made::NotRepeatable,
            (Some(run), _, Some(again)) if again.passed(&test) => Made::FailedOnce(run),
            (Some(run), _, again) => Made::Failed(again.unwrap_or(run)),
        }
    }
}
