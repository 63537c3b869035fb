//! Gathers the reports of `why`'s attempts into one.

use std::collections::BTreeMap;

use crate::{
    analysis::History,
    model::{Finding, Job, Report, Sighting, TestId, Unmatched},
    search::judge::hint,
};

pub struct Answers {
    sought: Vec<(TestId, Sighting)>,
    findings: BTreeMap<TestId, Finding>,
    history: History,
    report: Report,
}

impl Answers {
    /// `first` is the report of the runs that found the tests.
    pub fn new(sought: Vec<(TestId, Sighting)>, first: Report) -> Answers {
        let report = Report { command: Job::Why, ..first };
        Answers { sought, findings: BTreeMap::new(), history: History::default(), report }
    }

    /// The failures with no answer yet.
    pub fn open(&self) -> Vec<(TestId, Sighting)> {
        let is_open = |test| !self.findings.get(test).is_some_and(Finding::is_an_answer);
        self.sought.iter().filter(|(test, _)| is_open(test)).cloned().collect()
    }

    pub fn is_cut_short(&self) -> bool {
        self.report.cut_short.is_some()
    }

    pub fn cut_short(&mut self, reason: String) {
        self.report.cut_short.get_or_insert(reason);
    }

    pub fn note(&mut self, note: String) {
        self.report.notes.extend((!self.report.notes.contains(&note)).then_some(note));
    }

    /// `tried` is absent for an attempt that was made again to explain other failures than the log's.
    pub fn add(&mut self, tried: Option<String>, mut part: Report) {
        let (mut is_of_use, is_same) = (false, tried.is_some());
        for mut finding in std::mem::take(&mut part.findings) {
            let Some((_, seen)) = self.sought.iter().find(|(test, _)| *test == finding.test) else { continue };
            finding.same_failure = seen.tells_how().then_some(is_same);
            let is_better = |old: &Finding| !old.is_an_answer() && finding.verdict < old.verdict;
            if self.findings.get(&finding.test).is_none_or(is_better) {
                is_of_use = true;
                self.findings.insert(finding.test.clone(), finding);
            }
        }
        shift(&mut part, self.report.runs.last().map_or(0, |row| row.run_index + 1));
        self.history.add_analysis(&part.analysis, &part.runs);
        part.notes.into_iter().for_each(|note| self.note(note));

        let all = &mut self.report;
        // A proof needs delays as long as those that broke a test.
        if is_of_use && part.settings.range.max >= all.settings.range.max {
            all.settings = part.settings;
        }
        all.tried.extend(tried.map(|what| match &part.no_evidence {
            Some(reason) => format!("{what} (to no effect: {reason})"),
            None => what,
        }));
        all.runs.extend(part.runs);
        all.total_runs += part.total_runs;
        all.cut_short = all.cut_short.take().or(part.cut_short);
        all.sources = all.sources.take().or(part.sources);
    }

    pub fn finish(self, duration_ms: u64) -> Report {
        let tests = |pairs: &[(TestId, Sighting)]| pairs.iter().cloned().collect::<BTreeMap<_, _>>();
        let left = |(test, seen): (TestId, Sighting)| Unmatched { test, left: hint::for_unmatched(&seen.text) };
        let (sought, unmatched) = (tests(&self.sought).len(), tests(&self.open()).into_iter().map(left).collect());
        let mut findings: Vec<_> = self.findings.into_values().collect();
        Finding::sort(&mut findings, self.report.settings.range.max);
        findings.sort_by_key(|finding| finding.same_failure == Some(false));
        let analysis = self.history.analysis(&findings);
        Report { findings, analysis, sought, unmatched, duration_ms, ..self.report }
    }
}

/// Numbers the runs of `part` from `first`.
fn shift(part: &mut Report, first: u32) {
    let analysis = &mut part.analysis;
    let flaky = analysis.flaky_tests.iter_mut().flat_map(|one| one.passed_runs.iter_mut().chain(&mut one.failed_runs));
    let settled = analysis.stable_tests.iter_mut().chain(&mut analysis.always_failing_tests);
    let rows = part.runs.iter_mut().map(|row| &mut row.run_index);
    rows.chain(flaky).chain(settled.flat_map(|one| &mut one.missed_runs)).for_each(|index| *index += first);
}
