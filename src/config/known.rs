//! The list of known flakes, and what a job shows of its entries.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Cause, Dimension, Finding, Report, TestId, secrets};

/// A test whose findings are reported without gating.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownFlake {
    /// The test's full name, or its last titles.
    pub test: String,
    /// Its file, relative to the project's root.
    pub file: Option<String>,
    #[schemars(length(min = 1))]
    pub reason: String,
    /// What breaks it. Only a job that tries this says that the flake is gone.
    pub cause: Option<Cause>,
}

/// What a job has looked for, and where.
#[derive(Clone, Copy)]
pub struct Searched<'s> {
    pub dimensions: &'s [Dimension],
    /// The user has not kept it to some tests.
    pub is_the_suite: bool,
}

impl KnownFlake {
    pub fn of(finding: &Finding, reason: String) -> KnownFlake {
        let file = Some(finding.test.file.clone()).filter(|file| !file.is_empty());
        KnownFlake { test: finding.test.name.clone(), file, reason, cause: Some(finding.cause) }
    }

    pub fn covers(&self, test: &TestId) -> bool {
        let named = test.name == self.test
            || test.name.ends_with(&format!(" > {}", self.test))
            || secrets::is_hidden_form(&self.test, &test.name);
        named && self.file.as_ref().is_none_or(|file| *file == test.file)
    }

    /// A note, if `report` shows that this entry has no use any more.
    pub fn why_stale(&self, report: &Report, searched: Searched) -> Option<String> {
        let is_complete = report.cut_short.is_none() && report.no_evidence.is_none() && report.shard.is_none();
        if !is_complete || !searched.is_the_suite || report.findings.iter().any(|finding| self.covers(&finding.test)) {
            return None;
        }
        let files = report.changed.as_ref().and_then(|changed| changed.test_files.as_ref());
        let is_searched =
            |file: Option<&String>| files.is_none_or(|files| file.is_some_and(|file| files.contains(file)));
        let name = self.file.as_ref().map_or(format!("{:?}", self.test), |file| format!("{:?} in {file}", self.test));
        let tests: Vec<_> = report.analysis.tests().filter(|test| self.covers(test)).collect();
        if tests.is_empty() {
            let note = format!(
                "the known flake {name} matches no test that ran; if it was renamed or deleted, mend the entry"
            );
            return is_searched(self.file.as_ref()).then_some(note);
        }
        let was_tried = self.dimension().is_some_and(|dimension| searched.dimensions.contains(&dimension));
        (was_tried && tests.iter().all(|test| is_searched(Some(&test.file))))
            .then(|| format!("the known flake {name} seems to be gone, since nothing broke it; remove the entry, so that it gates again"))
    }

    /// Nothing for a flake that came by itself, which any job can miss.
    fn dimension(&self) -> Option<Dimension> {
        Some(match self.cause {
            Some(Cause::Unknown) => return None,
            Some(Cause::Order) => Dimension::Order,
            Some(Cause::Timezone | Cause::Locale) => Dimension::Environment,
            Some(Cause::Random) => Dimension::Seed,
            Some(Cause::Parallel) => Dimension::Parallel,
            Some(Cause::Calendar) => Dimension::Calendar,
            None | Some(Cause::Timing | Cause::Clock | Cause::Stream | Cause::Load | Cause::Port) => Dimension::Timing,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Changed, SettledTest, Verdict};

    #[test]
    fn an_entry_is_called_stale_only_by_a_job_that_could_have_shown_its_flake() {
        let test = TestId::new("a.test.js", "cart > adds");
        let mut clean = Report::default();
        clean.analysis.stable_tests.push(SettledTest {
            test: test.clone(),
            verdict: String::new(),
            missed_runs: Vec::new(),
        });
        let entry = |name: &str, cause| KnownFlake {
            test: name.into(),
            file: Some(test.file.clone()),
            reason: String::new(),
            cause,
        };
        let said = |entry: KnownFlake, report: &Report| {
            let note = entry.why_stale(report, Searched { dimensions: &[Dimension::Timing], is_the_suite: true })?;
            ["gone", "matches no test"].into_iter().find(|words| note.contains(words))
        };
        assert_eq!(said(entry("adds", None), &clean), Some("gone"));
        assert_eq!(said(entry("totals", None), &clean), Some("matches no test"));
        assert_eq!(said(entry("adds", Some(Cause::Order)), &clean), None);

        let found =
            Report { findings: vec![Finding::new(test.clone(), Verdict::Fragile, Cause::Timing)], ..clean.clone() };
        let cut_short = Report { cut_short: Some(String::new()), ..clean.clone() };
        let changed = Some(Changed { test_files: Some(vec!["b.test.js".into()]), ..Changed::default() });
        let elsewhere = Report { changed, ..clean.clone() };
        assert_eq!([&found, &cut_short, &elsewhere].map(|report| said(entry("adds", None), report)), [None; 3]);
        assert_eq!(said(entry("totals", None), &elsewhere), None);
    }
}
