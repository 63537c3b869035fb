//! The result of a campaign: the JSON that users read, and the file that `prove` and `report` open.
//!
//! This is a stored format. Fields may be added, with a default; none may change or go.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Changed, Exit, FailOn, Finding, Recipe, Seed, TestId, Verdict};

/// The command that made a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    #[default]
    Test,
    Hunt,
    Tally,
    Why,
}

/// One seeded run of the suite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRow {
    pub run_index: u32,
    pub seed: Seed,
    pub exit_code: i32,
    pub duration_ms: u64,
    pub parsed: bool,
    pub total_passed: u32,
    pub total_failed: u32,
    /// What this run changed, for `hunt`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub varied: Option<String>,
}

/// A test that a seeded run or the search broke, and that is not known to fail undisturbed every time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlakyTest {
    #[serde(flatten)]
    pub test: TestId,
    /// Values of `runIndex`.
    pub passed_runs: Vec<u32>,
    pub failed_runs: Vec<u32>,
    pub flaky_rate: f64,
}

/// A test with one outcome throughout: `stable-pass` or `always-failing`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SettledTest {
    #[serde(flatten)]
    pub test: TestId,
    pub verdict: String,
    /// Values of `runIndex` in which it did not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missed_runs: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Analysis {
    pub total_tests: usize,
    pub flaky_tests: Vec<FlakyTest>,
    pub stable_tests: Vec<SettledTest>,
    pub always_failing_tests: Vec<SettledTest>,
}

impl Analysis {
    pub fn tests(&self) -> impl Iterator<Item = &TestId> {
        let settled = self.stable_tests.iter().chain(&self.always_failing_tests).map(|one| &one.test);
        settled.chain(self.flaky_tests.iter().map(|one| &one.test))
    }
}

/// How much of one package the tests reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PackageReach {
    /// Its folder; `.` for the root.
    pub package: String,
    pub sites: usize,
    pub reached: usize,
    /// Lines that started I/O.
    pub io_lines: usize,
    /// Lines that set a timer, read a clock or used a stream.
    #[serde(default)]
    pub clock_lines: usize,
}

/// How much of the suite the search went through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Explored {
    pub tests: usize,
    /// Every order of theirs that could have gone the other way was tried, or one broke them. It includes `idle`.
    pub in_full: usize,
    /// They have nothing to disturb.
    pub idle: usize,
    pub tries: usize,
}

impl std::ops::AddAssign for Explored {
    fn add_assign(&mut self, other: Explored) {
        self.tests += other.tests;
        self.in_full += other.in_full;
        self.idle += other.idle;
        self.tries += other.tries;
    }
}

/// The sources that a report is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SourceState {
    /// A digest of the files that got delays, whatever their line endings.
    pub digest: String,
    /// For each file that has any, its number of comments that switch delays off.
    pub ignore_comments: BTreeMap<String, u32>,
}

/// One part of a campaign that is split over a CI matrix, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: u32,
    pub base_seed: Seed,
    pub runs: Vec<RunRow>,
    pub analysis: Analysis,
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub command: Job,
    #[serde(default)]
    pub schedule_version: u32,
    #[serde(default)]
    pub settings: Recipe,
    #[serde(default)]
    pub fail_on: FailOn,
    /// Absent from a job that explores nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explored: Option<Explored>,
    #[serde(default)]
    pub reach: Vec<PackageReach>,
    /// The source files that the tests loaded, and that could get no delays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undisturbed_files: Vec<String>,
    /// What was dropped, turned off or could not be done.
    #[serde(default)]
    pub notes: Vec<String>,
    /// Why the work stopped early, if it did.
    #[serde(default)]
    pub cut_short: Option<String>,
    /// Why the absence of findings means nothing, if that is so.
    #[serde(default)]
    pub no_evidence: Option<String>,
    #[serde(default)]
    pub shard: Option<Shard>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<Changed>,
    /// Every run of the command, in all stages.
    #[serde(default)]
    pub total_runs: u32,
    #[serde(default)]
    pub duration_ms: u64,
    /// Absent from a job with no delays.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sources: Option<SourceState>,
    /// For `why`: how many failed tests it was given.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub sought: usize,
    /// For `why`: what it did to them, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmatched: Vec<Unmatched>,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// A failure that `why` could not bring about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unmatched {
    pub test: TestId,
    /// The causes that remain.
    pub left: String,
}

impl Report {
    pub const VERSION: u32 = 1;

    /// The findings that make the program exit 1.
    pub fn gating(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.gates(self.fail_on))
    }

    pub fn exit(&self) -> Exit {
        let broken = |finding: &Finding| finding.verdict == Verdict::DeterministicFail && !finding.is_excused();
        let is_broken = self.findings.iter().any(broken);
        // To a tally, a test that fails each time is a failure like any other, unless the gate is for flakes alone.
        let tallied = self.command == Job::Tally && is_broken;
        let minds_breakage = matches!(self.command, Job::Test | Job::Why) || self.changed.is_some();
        if self.gating().next().is_some() || tallied && matches!(self.fail_on, FailOn::Latent | FailOn::Fragile) {
            Exit::Found
        } else if minds_breakage && is_broken || tallied && self.fail_on == FailOn::Flaky {
            Exit::BrokenSuite
        } else if self.no_evidence.is_some() {
            Exit::Usage
        } else {
            Exit::Clean
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Cause;

    #[test]
    fn every_job_obeys_its_gate() {
        use {Exit::*, Verdict::*};
        let gates = [FailOn::Never, FailOn::Flaky, FailOn::Latent, FailOn::Any];
        for (command, verdict, expected) in [
            (Job::Test, Flaky, [Clean, Found, Found, Found]),
            (Job::Test, Latent, [Clean, Clean, Found, Found]),
            (Job::Test, Suspect, [Clean, Clean, Clean, Found]),
            (Job::Test, Artefact, [Clean, Clean, Clean, Found]),
            (Job::Test, DeterministicFail, [BrokenSuite, BrokenSuite, BrokenSuite, Found]),
            (Job::Hunt, EnvironmentDependent, [Clean, Clean, Clean, Found]),
            (Job::Tally, Flaky, [Clean, Found, Found, Found]),
            (Job::Tally, DeterministicFail, [Clean, BrokenSuite, Found, Found]),
        ] {
            let findings = vec![Finding::new(TestId::default(), verdict, Cause::Unknown)];
            let exit = |fail_on| Report { command, fail_on, findings: findings.clone(), ..Report::default() }.exit();
            assert_eq!(gates.map(exit), expected, "{command:?} {verdict:?}");
        }
    }
}
