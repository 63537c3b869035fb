//! Chooses which of a test's failing runs to narrow, and lets other tests share the result.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Case, Inquiry};
use crate::{
    analysis::{Count, Nature},
    campaign::{
        culprits::{Pinned, Search, holds_during, is_forced},
        scan::Record,
        session::Session,
    },
    model::{Cause, Hold, Selection, TestId, Verdict},
};

/// How many of a test's failing runs are followed before giving up.
const LEADS: usize = 3;
/// A test that fails at rate p shows it within 2.4/p runs, 9 times in 10. This many serve for one in five.
const PLAIN_RERUNS: usize = 12;

impl Inquiry<'_, '_> {
    pub(super) fn explain(&mut self, test: &TestId) -> Result<Case> {
        let confirming = std::mem::take(&mut self.confirming);
        let mut leads: Vec<&Record> =
            self.scan.iter().chain(&confirming).filter(|record| record.run.failed(test)).collect();
        let all = leads.len();
        leads.retain(|lead| !self.search.is_slowdown(test, &lead.run));
        leads.sort_by_key(|lead| {
            (
                lead.run.failure(test).and_then(|failure| failure.time_limit).is_some(),
                holds_during(&lead.run, test).count(),
            )
        });
        let (forced, natural): (Vec<&Record>, Vec<&Record>) =
            leads.iter().partition(|lead| self.was_forced(lead, test));
        let slowdown = all > 0 && leads.is_empty();
        let pinned = self.follow_leads(test, &natural, &forced);
        self.confirming = confirming;
        let case = Case { pinned: pinned?, slowdown, complete: true };

        if self.evidence(test, &case).judge().0 == Verdict::Inconclusive {
            self.look_for_plain_failure(test)?;
        }
        Ok(case)
    }

    fn follow_leads(&mut self, test: &TestId, natural: &[&Record], forced: &[&Record]) -> Result<Option<Pinned>> {
        let scopes = self.search.scopes(test);
        let real = |session: &Session, hold: &Hold| !hold.instant && !is_forced(session, hold);
        let holds = |search: &Search, pinned: &Option<Pinned>, natures: &[Nature]| {
            pinned.as_ref().is_some_and(|pinned| {
                natures.contains(&search.nature(test, pinned))
                    && Count::of(test, &pinned.runs).exceeds(Count::of(test, search.undisturbed(test)))
            })
        };
        // A race that can happen today comes before one that cannot yet.
        let has = |lead: &&&Record, instant: bool| holds_during(&lead.run, test).any(|hold| hold.instant == instant);
        for lead in natural
            .iter()
            .filter(|lead| has(lead, false))
            .take(LEADS - 1)
            .filter(|_| natural.iter().any(|lead| has(&lead, true)))
        {
            let pinned = self.search.follow(test, lead, &scopes[..1], &real)?;
            if holds(&self.search, &pinned, &[Nature::Real]) {
                return Ok(pinned);
            }
        }
        let mut best = None;
        // Runs of more than the test are dear, so they come last, and for one lead.
        let alone = natural.iter().take(LEADS).map(|lead| (lead, &scopes[..1]));
        for (lead, scopes) in alone.chain(natural.first().map(|lead| (lead, &scopes[1..]))) {
            let pinned = self.search.follow(test, lead, scopes, &|_, _| true)?;
            if holds(&self.search, &pinned, &[Nature::Real, Nature::Instant]) {
                return Ok(pinned);
            }
            if holds(&self.search, &pinned, &[Nature::Slowdown]) {
                best = pinned;
                break;
            }
            best = pinned.or(best);
        }
        let unawaited =
            |session: &Session, hold: &Hold| session.sources.site_of(hold).is_some_and(|site| site.unawaited);
        let leads: Vec<_> = forced
            .iter()
            .filter(|lead| holds_during(&lead.run, test).any(|hold| unawaited(self.search.session, hold)))
            .take(2)
            .collect();
        for lead in leads {
            let pinned = self.search.follow(test, lead, &scopes[..1], &unawaited)?;
            if holds(&self.search, &pinned, &[Nature::Unawaited]) {
                return Ok(pinned);
            }
        }
        Ok(best)
    }

    /// Delays do not explain the failure, so see whether it comes by itself.
    fn look_for_plain_failure(&mut self, test: &TestId) -> Result<()> {
        let rate = (self.count(test, false) + self.count(test, true)).rate();
        let reruns = ((2.4 / rate).ceil() as usize).min(PLAIN_RERUNS);
        for scope in self.search.scopes(test) {
            if self.search.passes_in(test, &scope)? {
                for _ in 0..reruns {
                    if Count::of(test, self.search.undisturbed(test)).failures == 0 {
                        self.search.add_quiet_run(&scope)?;
                    }
                }
                break;
            }
        }
        Ok(())
    }

    /// Tries one test's culprits on the others that failed where those delays ran, all in the same runs.
    pub(super) fn share(&mut self, pinned: &Pinned) -> Result<()> {
        let targets: BTreeSet<_> = pinned.runs.iter().flat_map(|run| &run.holds).map(|hold| &hold.target).collect();
        let met = |record: &Record, test: &TestId| {
            targets.iter().all(|target| holds_during(&record.run, test).any(|hold| hold.target == **target))
        };
        let open = self.cases.iter().filter(|(_, case)| !case.complete).map(|(test, _)| test);
        let steady = open.filter(|test| Count::of(test, self.search.undisturbed(test)).failures == 0);
        let mut others: Vec<TestId> = steady
            .filter(|test| {
                self.records()
                    .any(|record| record.run.failed(test) && !self.was_forced(record, test) && met(record, test))
            })
            .cloned()
            .collect();
        let few = others.len() <= 3
            && matches!(pinned.selection, Selection::Tests(_))
            && others.iter().all(|test| !test.file.is_empty());
        let selection = if few { Selection::Tests(others.clone()) } else { self.files_of(&others) };
        let mut shared = Pinned { selection, culprits: pinned.culprits.clone(), runs: Vec::new() };
        while shared.runs.len() < 3 && !others.is_empty() {
            let run = self.search.run_pinned(&shared.culprits, &shared.selection)?;
            others.retain(|test| run.failed(test));
            shared.runs.push(run);
        }
        for test in others {
            let case = Case { pinned: Some(shared.clone()), slowdown: false, complete: true };
            if self.search.passes_in(&test, &shared.selection)?
                && matches!(self.evidence(&test, &case).judge(), (Verdict::Flaky | Verdict::Latent, Cause::Timing))
            {
                self.cases.insert(test, case);
            }
        }
        Ok(())
    }
}
