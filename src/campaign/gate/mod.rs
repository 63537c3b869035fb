//! `--changed`: keeps a job to the tests that a change can affect, and then tries its findings on the base commit.

mod base;
mod replays;
pub mod scope;

use std::time::{Duration, Instant};

use anyhow::Result;

use super::session::Session;
use crate::{
    analysis::effort,
    model::{Affected, Changed, Finding, Job, Report, Seed},
    project::changes::Changes,
};

pub struct Gate<'g> {
    pub base: &'g str,
    pub job: Job,
    pub seed: Seed,
    pub time_budget: Option<Duration>,
    pub allows_remote: bool,
}

impl Gate<'_> {
    /// `search` is the job itself, with its share of the time budget.
    pub fn run(
        &self,
        session: &mut Session,
        search: impl FnOnce(&mut Session, Affected, Option<Duration>) -> Result<Report>,
    ) -> Result<Report> {
        let (started, changes) = (Instant::now(), Changes::since(session.project_root(), self.base)?);
        let (affected, lineage) = (changes.affected(&session.subject.recipe)?, changes.lineage()?);
        let mut report = if affected.is_nothing() {
            session.report(|trials| Ok(scope::report_of_no_tests(trials, self.job, self.seed)))?
        } else {
            search(session, affected, self.time_budget.map(effort::share_before_the_base))?
        };
        let searched = report.changed.take().unwrap_or_default();
        report.changed = Some(Changed { base: changes.commit.clone(), files: changes.count(), ..searched });
        let deadline = self.time_budget.and_then(|budget| started.checked_add(budget));
        base::Comparison { gate: self, lineage: &lineage, deadline }.run(session, &mut report);
        report.duration_ms = report.duration_ms.max(started.elapsed().as_millis() as u64);
        Finding::sort(&mut report.findings, report.settings.range.max);
        Ok(report)
    }
}
