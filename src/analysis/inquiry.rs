//! The quick search for a lone culprit: one question for each run, so that many tests can share their runs.
//!
//! It gives up at any answer that a plain race would not give. The thorough search then starts afresh.

use super::effort;
use crate::model::{Culprit, Phase, SiteKind};

#[derive(Clone, Debug)]
pub struct Inquiry {
    /// What may yet be tried, the next last.
    pools: Vec<Pool>,
    /// The lone culprit that a better one is now being tried in place of, with its failures.
    fallback: Option<(Culprit, u32)>,
    /// Delays to try half as long again if nothing else holds, since the test may only just fail at their full length.
    /// It is absent once that has been tried.
    marginal: Option<Vec<Culprit>>,
    longest_ms: u32,
    /// How often in a row the next pool has broken the test.
    failures: u32,
    /// The runs without any culprit that the test has yet to pass.
    passes_owed: u32,
}

#[derive(Clone, Debug)]
struct Pool {
    culprits: Vec<Culprit>,
    /// It must hold the culprit if no pool before it does, so it is split without being tried whole.
    is_last_hope: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress<'i> {
    /// Run the test under these, which may be none.
    Asks(&'i [Culprit]),
    Found(&'i Culprit),
    GaveUp,
}

impl Inquiry {
    /// The likeliest group comes first. The test has passed this many runs already.
    pub fn new(groups: Vec<Vec<Culprit>>, passes: u32, longest_ms: u32) -> Inquiry {
        let groups = groups.into_iter().filter(|group| !group.is_empty()).rev();
        let pools = groups.enumerate().map(|(place, culprits)| Pool { culprits, is_last_hope: place == 0 }).collect();
        let passes_owed = effort::SHARED_PASSES.saturating_sub(passes);
        let mut inquiry =
            Inquiry { pools, fallback: None, marginal: Some(Vec::new()), longest_ms, failures: 0, passes_owed };
        inquiry.split_last_hope();
        inquiry
    }

    /// The test has failed under `culprits` and nothing less real.
    pub fn has_failed_under(&mut self, culprits: &[Culprit]) {
        if let Some(marginal) = &mut self.marginal {
            let delays = culprits.iter().filter(|one| one.phase.is_none_or(|phase| phase.kind() == SiteKind::Io));
            let longer =
                |one: &Culprit| Culprit { delay_ms: one.delay_ms.saturating_add(one.delay_ms / 2), ..one.clone() };
            *marginal = delays.map(longer).collect();
        }
    }

    pub fn progress(&self) -> Progress<'_> {
        match self.pools.last().map(|pool| &pool.culprits[..]) {
            None => Progress::GaveUp,
            Some(culprits) if self.failures < effort::SHARED_FAILURES => Progress::Asks(culprits),
            Some(_) if self.passes_owed > 0 => Progress::Asks(&[]),
            Some(culprits) => Progress::Found(&culprits[0]),
        }
    }

    /// Takes the answer to what [`Inquiry::progress`] asks.
    pub fn hear(&mut self, failed: bool) {
        match (self.failures >= effort::SHARED_FAILURES, failed) {
            (true, true) => self.give_up(),
            (true, false) => self.passes_owed = self.passes_owed.saturating_sub(1),
            (false, true) => self.narrow(),
            (false, false) => self.look_elsewhere(),
        }
        self.split_last_hope();
    }

    pub fn give_up(&mut self) {
        self.pools.clear();
    }

    fn narrow(&mut self) {
        let Some(pool) = self.pools.pop() else { return };
        self.has_failed_under(&pool.culprits);
        self.pools = vec![Pool { is_last_hope: true, ..pool }];
        let [culprit] = &mut self.pools[0].culprits[..] else { return };
        self.failures += 1;
        let better = milder(culprit).or_else(|| surer(culprit, self.longest_ms));
        if let Some(better) = better.filter(|_| self.fallback.is_none() && self.failures == 1) {
            self.fallback = Some((std::mem::replace(culprit, better), self.failures));
            self.failures = 0;
        }
    }

    fn look_elsewhere(&mut self) {
        self.pools.pop();
        if let Some((culprit, failures)) = self.fallback.take() {
            self.pools.push(Pool { culprits: vec![culprit], is_last_hope: true });
            self.failures = failures;
        }
        if let Some(culprits) = self.marginal.take_if(|culprits| self.pools.is_empty() && !culprits.is_empty()) {
            self.pools.push(Pool { culprits, is_last_hope: false });
            self.failures = 0;
        }
    }

    fn split_last_hope(&mut self) {
        let Some(mut pool) = self.pools.pop_if(|pool| pool.is_last_hope && pool.culprits.len() > 1) else { return };
        let first = pool.culprits.drain(..pool.culprits.len() / 2).collect();
        self.pools.extend([pool, Pool { culprits: first, is_last_hope: false }]);
    }
}

/// A commoner event in the place of `culprit`. If that breaks the test too, it is the truer cause.
pub fn milder(culprit: &Culprit) -> Option<Culprit> {
    let phase = culprit.phase.and_then(Phase::milder)?;
    let delay_ms = if phase.has_length() { culprit.delay_ms } else { 1 };
    Some(Culprit { phase: Some(phase), kind: phase.kind(), delay_ms, ..culprit.clone() })
}

/// The same delay at its full length, which is further from the edge at which the test only just fails.
fn surer(culprit: &Culprit, longest_ms: u32) -> Option<Culprit> {
    let is_short = culprit.phase.is_none_or(Phase::has_length) && culprit.delay_ms < longest_ms;
    is_short.then(|| Culprit { delay_ms: longest_ms, ..culprit.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn culprit(line: u32, phase: Option<Phase>) -> Culprit {
        let (file, function, excerpt, origin) = Default::default();
        let kind = phase.map_or(SiteKind::Await, Phase::kind);
        Culprit { file, line, column: 1, function, kind, delay_ms: 50, call: None, phase, excerpt, origin }
    }

    /// The culprit's line and phase, and how many runs it took.
    fn play(groups: Vec<Vec<Culprit>>, fails: impl Fn(&[Culprit]) -> bool) -> (Option<(u32, Option<Phase>)>, u32) {
        let (mut inquiry, mut runs) = (Inquiry::new(groups, effort::SHARED_PASSES - 1, 50), 0);
        loop {
            match inquiry.progress() {
                Progress::Asks(culprits) => inquiry.hear(fails(culprits)),
                Progress::Found(culprit) => return (Some((culprit.line, culprit.phase)), runs),
                Progress::GaveUp => return (None, runs),
            }
            runs += 1;
        }
    }

    fn lines(lines: std::ops::Range<u32>) -> Vec<Culprit> {
        lines.map(|line| culprit(line, None)).collect()
    }

    fn has(line: u32) -> impl Fn(&[Culprit]) -> bool {
        move |culprits| culprits.iter().any(|one| one.line == line)
    }

    #[test]
    fn one_culprit_among_sixteen_takes_four_runs_and_its_repeats() {
        for line in 0..16 {
            let (found, runs) = play(vec![lines(0..16)], has(line));
            assert_eq!(found, Some((line, None)));
            assert!(runs <= 4 + effort::SHARED_FAILURES + 1, "{runs} runs for {line}");
            assert_eq!(play(vec![lines(0..5), lines(5..16)], has(line)).0, Some((line, None)));
        }
    }

    #[test]
    fn anything_but_a_lone_steady_culprit_is_given_up() {
        assert_eq!(play(vec![lines(0..4)], |culprits| has(0)(culprits) && has(3)(culprits)).0, None);
        assert_eq!(play(vec![lines(0..4)], |_| true).0, None);
        assert_eq!(play(vec![lines(0..4)], |_| false).0, None);
        assert_eq!(play(Vec::new(), |_| true), (None, 0));
    }

    #[test]
    fn a_short_delay_is_kept_only_where_a_long_one_passes() {
        let short = || vec![vec![Culprit { delay_ms: 10, ..culprit(1, None) }]];
        let window = |culprits: &[Culprit]| culprits.iter().any(|one| one.delay_ms < 20);
        assert_eq!(play(short(), window), (Some((1, None)), effort::SHARED_FAILURES + 2));
        let mut inquiry = Inquiry::new(short(), effort::SHARED_PASSES, 50);
        (0..=effort::SHARED_FAILURES).for_each(|_| inquiry.hear(true));
        assert_eq!(inquiry.progress(), Progress::Found(&culprit(1, None)));
    }

    #[test]
    fn a_delay_that_only_just_breaks_the_test_is_made_longer_once() {
        let answers = |answers: &[bool]| {
            let mut inquiry = Inquiry::new(vec![lines(1..2)], effort::SHARED_PASSES, 50);
            answers.iter().for_each(|&failed| inquiry.hear(failed));
            inquiry
        };
        let longer = Culprit { delay_ms: 75, ..culprit(1, None) };
        assert_eq!(answers(&[true, false, true, true, true, true]).progress(), Progress::Found(&longer));
        assert_eq!(answers(&[true, false, true, false]).progress(), Progress::GaveUp);
        assert_eq!(answers(&[false]).progress(), Progress::GaveUp);
    }

    #[test]
    fn a_milder_cause_stands_only_if_it_breaks_the_test_too() {
        let stall = || vec![vec![culprit(1, Some(Phase::Stall))]];
        assert_eq!(play(stall(), has(1)).0, Some((1, Some(Phase::NextMs))));
        let needs_a_stall = |culprits: &[Culprit]| culprits.iter().any(|one| one.phase == Some(Phase::Stall));
        assert_eq!(play(stall(), needs_a_stall).0, Some((1, Some(Phase::Stall))));
    }
}
