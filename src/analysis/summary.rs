//! Tabulates a job's seeded runs: which test passed and failed in which run.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Analysis, Finding, FlakyTest, Run, RunRow, Seed, SettledTest, TestId, Verdict};

const STABLE: &str = "stable-pass";
const ALWAYS_FAILING: &str = "always-failing";

pub fn row(run_index: u32, seed: Seed, run: &Run) -> RunRow {
    let failed = run.failures().count() as u32;
    RunRow {
        run_index,
        seed,
        exit_code: run.exit_code.unwrap_or(if run.timed_out { 124 } else { 1 }),
        duration_ms: run.duration.as_millis() as u64,
        parsed: run.parsed,
        total_passed: run.tests().count() as u32 - failed,
        total_failed: failed,
        varied: None,
    }
}

#[derive(Default)]
pub struct History {
    runs: BTreeSet<u32>,
    /// For each test, the runs in which it ran, and whether it failed.
    tests: BTreeMap<TestId, BTreeMap<u32, bool>>,
}

impl History {
    pub fn add_run(&mut self, index: u32, run: &Run) {
        self.runs.insert(index);
        for test in run.tests() {
            self.tests.entry(test.clone()).or_default().insert(index, run.failed(test));
        }
    }

    /// Takes in a table made earlier, from the runs in `rows`.
    pub fn add_analysis(&mut self, analysis: &Analysis, rows: &[RunRow]) {
        self.runs.extend(rows.iter().map(|row| row.run_index));
        for settled in analysis.stable_tests.iter().chain(&analysis.always_failing_tests) {
            let ran = rows.iter().map(|row| row.run_index).filter(|index| !settled.missed_runs.contains(index));
            self.tests
                .entry(settled.test.clone())
                .or_default()
                .extend(ran.map(|index| (index, settled.verdict == ALWAYS_FAILING)));
        }
        for flaky in &analysis.flaky_tests {
            let runs = flaky
                .passed_runs
                .iter()
                .map(|&index| (index, false))
                .chain(flaky.failed_runs.iter().map(|&index| (index, true)));
            self.tests.entry(flaky.test.clone()).or_default().extend(runs);
        }
    }

    /// Lists tests that may have been in no run.
    pub fn add_tests<'t>(&mut self, tests: impl Iterator<Item = &'t TestId>) {
        tests.for_each(|test| _ = self.tests.entry(test.clone()).or_default());
    }

    /// A test that has a verdict is listed by that too, whatever it did in these runs.
    pub fn analysis(mut self, findings: &[Finding]) -> Analysis {
        let with = |wanted: &dyn Fn(Verdict) -> bool| -> BTreeSet<_> {
            findings.iter().filter(|finding| wanted(finding.verdict)).map(|finding| &finding.test).collect()
        };
        let broken = with(&|verdict| verdict == Verdict::DeterministicFail);
        let accused = with(&|verdict| verdict <= Verdict::Suspect);
        self.add_tests(broken.union(&accused).copied());
        let mut analysis = Analysis { total_tests: self.tests.len(), ..Analysis::default() };
        for (test, runs) in self.tests {
            let with = |outcome: bool| {
                runs.iter().filter(|(_, failed)| **failed == outcome).map(|(index, _)| *index).collect::<Vec<_>>()
            };
            let missed_runs = self.runs.iter().copied().filter(|index| !runs.contains_key(index)).collect();
            if broken.contains(&test) {
                analysis.always_failing_tests.push(SettledTest { test, verdict: ALWAYS_FAILING.into(), missed_runs });
            } else if with(true).is_empty() && !accused.contains(&test) {
                analysis.stable_tests.push(SettledTest { test, verdict: STABLE.into(), missed_runs });
            } else {
                let flaky_rate = with(true).len() as f64 / runs.len().max(1) as f64;
                analysis.flaky_tests.push(FlakyTest {
                    test,
                    passed_runs: with(false),
                    failed_runs: with(true),
                    flaky_rate,
                });
            }
        }
        analysis.flaky_tests.sort_by(|a, b| b.flaky_rate.total_cmp(&a.flaky_rate));
        analysis
    }
}
