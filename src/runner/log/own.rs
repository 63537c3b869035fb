//! Reads our own JSON: a job's report, and the list that `history` gives.

use std::io::Read;

use anyhow::{Result, ensure};

use crate::model::{Finding, Pattern, Records, Report, SavedResult, SavedRun, Sighting, Standing, TestId, Verdict};

fn sighting(test: &TestId) -> Sighting {
    Sighting::new(Some(test.file.as_str()).filter(|file| !file.is_empty()), &test.name)
}

fn failure_of(finding: &Finding) -> Sighting {
    Sighting {
        text: finding.message.clone(),
        frames: finding.story.failed_at.iter().cloned().collect(),
        ..sighting(&finding.test)
    }
}

pub fn failures_of_a_report(input: impl Read) -> Result<Vec<Sighting>> {
    let report: Report = serde_json::from_reader(input)?;
    Ok(report.findings.iter().filter(|finding| finding.verdict != Verdict::Artefact).map(failure_of).collect())
}

/// Each test that failed now and then, with its commonest failure.
pub fn failures_of_a_history(input: impl Read) -> Result<Vec<Sighting>> {
    let records: Records = serde_json::from_reader(input)?;
    ensure!(records.history_version <= Records::VERSION, "a newer flake-monster wrote it");
    let tests = records.tests.into_iter().filter(|one| one.pattern == Pattern::Intermittent);
    Ok(tests
        .map(|one| Sighting {
            text: one.messages.into_iter().next().map(|first| first.text).unwrap_or_default(),
            ..sighting(&one.test)
        })
        .collect())
}

/// A job counts as one run, in which a flaky test both failed and passed.
pub fn run_of_a_report(input: impl Read) -> Result<SavedRun> {
    let report: Report = serde_json::from_reader(input)?;
    let result = |test: &TestId| {
        let finding = report.findings.iter().find(|finding| finding.test == *test);
        let standing = match finding.map(|finding| finding.verdict) {
            Some(Verdict::DeterministicFail) => Standing::Failed,
            Some(Verdict::Flaky | Verdict::Latent | Verdict::Unexplained) => Standing::PassedOnARetry,
            _ => Standing::Passed,
        };
        SavedResult { sighting: finding.map_or_else(|| sighting(test), failure_of), group: String::new(), standing }
    };
    Ok(SavedRun { started: None, results: report.analysis.tests().map(result).collect() })
}
