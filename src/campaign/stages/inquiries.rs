//! The quick searches of a job. Each test has pins of its own in runs that they all share, and those may be the
//! scan's own runs.

use std::collections::{BTreeMap, BTreeSet};

use super::scan::Record;
use crate::{
    analysis::{
        holds,
        inquiry::{Inquiry, Progress},
    },
    model::{Culprit, Hold, Outcome, Phase, Pin, Run, SiteKind, TestId, Unreal},
    subject::Subject,
    trials::baseline::Baseline,
};

#[derive(Clone, Default)]
pub struct Inquiries(BTreeMap<TestId, Search>);

#[derive(Clone)]
struct Search {
    inquiry: Inquiry,
    /// Whether it may blame a timer that is late alone.
    late_timers: bool,
    /// A longer delay can reach a time limit, which is another failure unless the lead's was one too.
    hit_limit: bool,
    /// The runs in which the test failed, each with what it had asked.
    failing: Vec<(Vec<Culprit>, Run)>,
    other_passes: u32,
}

/// A culprit that has held in shared runs.
pub struct Found {
    pub test: TestId,
    pub culprit: Culprit,
    pub runs: Vec<Run>,
    /// Passes without the culprit, apart from the undisturbed ones.
    pub other_passes: u32,
}

/// A failing run to start from.
pub struct Lead<'l> {
    pub record: &'l Record,
    /// How many seeds the test had passed before it first failed.
    pub earlier_passes: u32,
    pub late_timers: bool,
}

impl Inquiries {
    /// Starts a search, if the test can be given pins of its own and nothing speaks against a plain race.
    pub fn open(&mut self, subject: &Subject, baseline: &Baseline, test: &TestId, lead: Lead) {
        let (run, usual) = (&lead.record.run, baseline.count(test));
        let is_repeat = self.0.get(test).is_some_and(|earlier| {
            earlier.late_timers >= lead.late_timers || earlier.inquiry.progress() != Progress::GaveUp
        });
        let has_twin = baseline.first().results.contains_key(&TestId { occurrence: 1, ..test.clone() });
        let is_slowdown = run.timed_out || holds::is_slowdown(test, run, baseline.first());
        if is_repeat || has_twin || is_slowdown || usual.failures > 0 || !baseline.can_select() {
            return;
        }
        let groups = candidates(subject, test, run, lead.late_timers);
        if groups.iter().any(|group| !group.is_empty()) {
            let mut inquiry = Inquiry::new(groups.clone(), usual.runs + lead.earlier_passes, subject.recipe.range.max);
            if holds::during(run, test).all(|hold| hold.unreal.is_none() && !subject.is_forced_hold(hold)) {
                inquiry.has_failed_under(&groups.concat());
            }
            let search = Search {
                inquiry,
                late_timers: lead.late_timers,
                hit_limit: run.failure(test).is_some_and(|failure| failure.time_limit.is_some()),
                failing: Vec::new(),
                other_passes: lead.earlier_passes,
            };
            self.0.insert(test.clone(), search);
        }
    }

    /// The pins that each open search wants in the next run.
    pub fn questions(&self) -> Vec<(TestId, Vec<Pin>)> {
        let question = |(test, search): (&TestId, &Search)| match search.inquiry.progress() {
            Progress::Asks(culprits) => Some((test.clone(), culprits.iter().map(Culprit::pin).collect())),
            _ => None,
        };
        self.0.iter().filter_map(question).collect()
    }

    /// Takes the answers out of `run`, and gives the tests that they were about.
    pub fn hear(&mut self, run: &mut Run) -> BTreeSet<TestId> {
        let asked: BTreeSet<_> = self.questions().into_iter().map(|(test, _)| test).collect();
        for (test, search) in self.0.iter_mut().filter(|(test, _)| asked.contains(test)) {
            search.hear(test, run.about(test));
            run.results.remove(test);
        }
        asked
    }

    /// Ends the searches that have a culprit.
    pub fn take_found(&mut self) -> Vec<Found> {
        let take = |(test, search): (&TestId, &mut Search)| {
            let Progress::Found(culprit) = search.inquiry.progress() else { return None };
            let (test, culprit) = (test.clone(), culprit.clone());
            let under_it = search.failing.drain(..).filter(|(asked, _)| asked[..] == [culprit.clone()]);
            let runs = under_it.map(|(_, run)| run).collect();
            search.inquiry.give_up();
            Some(Found { test, culprit, runs, other_passes: search.other_passes })
        };
        self.0.iter_mut().filter_map(take).collect()
    }

    /// The tests that a search has in hand.
    pub fn tests(&self) -> Vec<TestId> {
        self.0.keys().filter(|test| self.covers(test)).cloned().collect()
    }

    /// Whether a search has this test in hand.
    pub fn covers(&self, test: &TestId) -> bool {
        self.0.get(test).is_some_and(|search| search.inquiry.progress() != Progress::GaveUp)
    }
}

impl Search {
    fn hear(&mut self, test: &TestId, run: Run) {
        let Progress::Asks(asked) = self.inquiry.progress() else { return };
        let asked = asked.to_vec();
        match run.results.get(test).map(|result| &result.outcome) {
            Some(Outcome::Passed) => {
                self.other_passes += u32::from(asked.is_empty());
                self.inquiry.hear(false);
            }
            Some(Outcome::Failed(failure)) if self.hit_limit || failure.time_limit.is_none() => {
                self.failing.push((asked, run));
                self.inquiry.hear(true);
            }
            _ => self.inquiry.give_up(),
        }
    }
}

/// The disturbances of `test`, in groups that are tried apart. What can happen today comes first. Each has its full
/// length, unless the test saw it end: a longer one might then come too late to be noticed.
fn candidates(subject: &Subject, test: &TestId, run: &Run, late_timers: bool) -> Vec<Vec<Culprit>> {
    // The date can be set only once in a process, so one test cannot have a boundary of its own.
    let sets_the_date = |hold: &Hold| hold.phase().and_then(Phase::harmless_head_start).is_some();
    let is_delay = |hold: &Hold| hold.phase().is_none_or(|phase| phase.kind() == SiteKind::Io);
    let own = run.holds.iter().filter(|hold| hold.during.as_ref() == Some(test));
    let own: Vec<_> = own.filter(|hold| !subject.is_forced_hold(hold) && !sets_the_date(hold)).collect();
    let contested: Vec<_> = own.iter().filter(|hold| is_delay(hold) && holds::is_contested(hold, run, test)).collect();
    let group_of = |hold: &Hold| match hold.unreal {
        _ if !is_delay(hold) => Some(1),
        _ if !contested.is_empty() && !contested.contains(&&hold) => None,
        Some(Unreal::LateTimer) => late_timers.then_some(3),
        _ => Some(if hold.instant { 2 } else { 0 }),
    };
    let mut groups = vec![Vec::new(); 4];
    for hold in &own {
        let (Some(group), Some(mut culprit)) = (group_of(hold), subject.sources.culprit(hold)) else { continue };
        if culprit.phase.is_none_or(Phase::has_length) && !holds::ends_in_its_test(hold, run, test) {
            culprit.delay_ms = culprit.delay_ms.max(subject.recipe.range.max);
        }
        groups[group].push(culprit);
    }
    groups
}
