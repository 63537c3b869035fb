//! Which delays of a run bear on a test, and what they stand for.

use std::{collections::BTreeSet, time::Duration};

use crate::model::{Fact, Happening, Hold, Moment, Run, Selection, TestId, Unreal};

/// More delays than this, all needed at once, are a slowdown and not a race.
pub const MOST_CULPRITS: usize = 3;
/// The share of a time limit that a test's usual time and our delays must fill for the time-out to be our doing.
/// It is below 1 because a loaded machine stretches both.
const SHARE_OF_LIMIT: f32 = 0.75;

/// What a set of disturbances stands for, the most real first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// What a real machine does.
    Real,
    /// A wait that is over at once today taking any time at all.
    Instant,
    /// An async call that nobody awaits not finishing at once.
    Unawaited,
    /// What a real machine does, if it is a worse one than `--max-delay` stands for.
    Wide,
    /// One timer being late alone.
    LateTimer,
    /// A yield that the code does not have.
    Forced,
    /// Our delays adding up to a time limit.
    Slowdown,
}

impl Nature {
    pub fn may_gate(self) -> bool {
        self < Nature::Wide
    }

    /// Whether its verdict says that the test has a fault, and so needs evidence beyond chance.
    pub fn accuses(self) -> bool {
        self <= Nature::Wide
    }

    pub fn is_an_artefact(self) -> bool {
        self > Nature::LateTimer
    }
}

/// What the code does at the place of a delay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Footing {
    /// It waits there already.
    Wait,
    /// It enters an async function that never waits, and whose promise its caller drops.
    UnawaitedCall,
    /// It runs straight on.
    NoWait,
}

/// The delays that ran during `test` or while its file loaded, and those whose test is not known.
pub fn during<'r>(run: &'r Run, test: &TestId) -> impl Iterator<Item = &'r Hold> {
    let is_its = move |hold: &&Hold| hold.during.as_ref().is_none_or(|during| test.overlaps(during));
    run.holds.iter().filter(move |hold| test.file.is_empty() || is_its(hold))
}

/// The delays of `run` that can touch `test` when only `scope` runs.
pub fn within<'r>(run: &'r Run, test: &TestId, scope: &Selection) -> Vec<&'r Hold> {
    match scope {
        Selection::Tests(_) => during(run, test).collect(),
        Selection::Files(_) if !test.file.is_empty() => {
            run.holds.iter().filter(|hold| hold.during.as_ref().is_none_or(|during| during.file == test.file)).collect()
        }
        _ => run.holds.iter().collect(),
    }
}

/// Whether the try that made `run` left work behind which the `control` had ended within the test.
pub fn leaves_work(run: &Run, control: &Run, test: &TestId) -> bool {
    let is_within = |moment: &&Moment| moment.what != Happening::TestEnded;
    let usual: Vec<_> = control.moments_of(test).into_iter().take_while(is_within).collect();
    run.moments_of(test).into_iter().skip_while(is_within).any(|late| match late.what {
        Happening::Released => true,
        Happening::Fired => usual.iter().any(|one| one.what == Happening::Fired && one.target == late.target),
        _ => false,
    })
}

/// Whether the date was set for `test`, or for an earlier one of its file.
pub fn moves_the_date(run: &Run, test: &TestId) -> bool {
    let in_its_file = |file: &String| test.file.is_empty() || *file == test.file || file.is_empty();
    run.moved_dates.iter().any(in_its_file)
}

/// Whether `test` hit a time limit that our delays account for. A hang far beyond them is a race.
pub fn is_slowdown(test: &TestId, run: &Run, baseline: &Run) -> bool {
    let Some(limit) = run.failure(test).and_then(|failure| failure.time_limit) else { return false };
    let length = |hold: &Hold| u64::from(hold.ms);
    let (usual, held) = match baseline.results.get(test).filter(|_| !run.timed_out) {
        Some(result) => (result.duration, during(run, test).map(length).sum()),
        None => (baseline.duration, run.holds.iter().map(length).sum()),
    };
    usual + Duration::from_millis(held) >= limit.mul_f32(SHARE_OF_LIMIT)
}

/// Whether the delays did no more than outlast a time limit of the code's or the test's own: a timer that is the first
/// thing to happen during one of them, and that does not fire before the test has ended in the `passing` run.
pub fn outlasts_a_limit(test: &TestId, run: &Run, passing: &Run) -> bool {
    let mut from_the_hold = run.moments_of(test).into_iter().skip_while(|moment| moment.what != Happening::Held);
    let first = from_the_hold.find(|moment| moment.what != Happening::Held);
    let mut usual = passing.moments_of(test).into_iter().take_while(|moment| moment.what != Happening::TestEnded);
    first.is_some_and(|timer| {
        let is_usual = |other: &Moment| other.what == Happening::Fired && other.target == timer.target;
        timer.what == Happening::Fired && !usual.any(is_usual)
    })
}

/// What the delays of `run`, which broke `test` and came from this many `culprits`, stand for.
pub fn nature(test: &TestId, run: &Run, culprits: usize, baseline: &Run, footing: &dyn Fn(&Hold) -> Footing) -> Nature {
    let own: Vec<_> = during(run, test).collect();
    let holds = if own.is_empty() { run.holds.iter().collect() } else { own };
    let places: BTreeSet<_> = holds.iter().map(|hold| &hold.target).collect();
    let any_on = |wanted: Footing| holds.iter().any(|hold| footing(hold) == wanted);
    let always_instant = |hold: &&Hold| {
        holds.iter().filter(|twin| (&twin.target, twin.call) == (&hold.target, hold.call)).all(|twin| twin.instant)
    };
    if places.len().max(culprits) > MOST_CULPRITS || is_slowdown(test, run, baseline) {
        Nature::Slowdown
    } else if run.facts.contains(&Fact::Distorted) || any_on(Footing::NoWait) {
        Nature::Forced
    } else if holds.iter().any(|hold| hold.unreal == Some(Unreal::LateTimer)) {
        Nature::LateTimer
    } else if any_on(Footing::UnawaitedCall) {
        Nature::Unawaited
    } else if holds.iter().any(always_instant) {
        Nature::Instant
    } else {
        Nature::Real
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Failure, HoldTarget, Outcome, Phase, SiteKey, TestResult};

    fn test() -> TestId {
        TestId::new("a.test.js", "saves")
    }

    fn hold(site: u64) -> Hold {
        let target = HoldTarget::Source(SiteKey(site));
        Hold {
            target,
            call: 1,
            ms: 50,
            instant: false,
            unreal: None,
            during: Some(test()),
            caller: None,
            origin: Default::default(),
            function: String::new(),
            execution: 0,
        }
    }

    fn failing(holds: Vec<Hold>, limit_ms: Option<u64>) -> Run {
        let failure = Failure { time_limit: limit_ms.map(Duration::from_millis), ..Failure::new("wrong") };
        let result = TestResult { outcome: Outcome::Failed(failure), duration: Duration::ZERO };
        Run { holds, results: [(test(), result)].into(), ..Run::default() }
    }

    #[test]
    fn a_failure_of_the_whole_command_may_come_from_any_delay() {
        let (run, scope) = (failing(vec![hold(1)], None), Selection::Files(vec![test().file]));
        assert_eq!(within(&run, &TestId::whole_command(), &scope).len(), 1);
        assert_eq!(within(&run, &TestId::new("b.test.js", "other"), &scope).len(), 0);
    }

    #[test]
    fn a_timer_that_only_the_delay_lets_fire_is_a_time_limit() {
        let with = |happenings: &[Happening]| {
            let target = HoldTarget::Io { file: "src/a.js".into(), line: 1, phase: Phase::BeforeTimer };
            let moment = |&what| Moment {
                what,
                target: Some(target.clone()),
                call: 1,
                at_ms: 0.0,
                unreal: None,
                slept_ms: None,
                execution: 0,
                origin: Default::default(),
                during: Some(test()),
            };
            Run { moments: happenings.iter().map(moment).collect(), ..failing(Vec::new(), None) }
        };
        use Happening::*;
        assert!(outlasts_a_limit(&test(), &with(&[Held, Fired, Released]), &with(&[Ended])));
        assert!(outlasts_a_limit(&test(), &with(&[Held, Fired, Released]), &with(&[Ended, TestEnded, Fired])));
        assert!(!outlasts_a_limit(&test(), &with(&[Held, Fired, Released]), &with(&[Ended, Fired])));
        assert!(!outlasts_a_limit(&test(), &with(&[Held, Ended, Fired]), &with(&[Ended])));
    }

    #[test]
    fn each_nature_has_its_delays() {
        let elsewhere = Hold { during: Some(TestId::new("a.test.js", "loads")), ..hold(9) };
        let cases = [
            ("a real wait", vec![hold(1)], None, Nature::Real),
            ("a forced delay in another test", vec![hold(1), elsewhere], None, Nature::Real),
            ("a mock", vec![Hold { instant: true, ..hold(1) }], None, Nature::Instant),
            ("a timer", vec![hold(1), Hold { unreal: Some(Unreal::LateTimer), ..hold(2) }], None, Nature::LateTimer),
            ("a dropped promise", vec![hold(1), hold(8)], None, Nature::Unawaited),
            ("a pause with no wait", vec![hold(8), hold(9)], None, Nature::Forced),
            ("many places at once", (1..=4).map(hold).collect(), None, Nature::Slowdown),
            ("a limit that the delay fills", vec![hold(1)], Some(60), Nature::Slowdown),
            ("a hang far beyond the delay", vec![hold(1)], Some(5000), Nature::Real),
        ];
        let footing = |hold: &Hold| match hold.target {
            HoldTarget::Source(SiteKey(8)) => Footing::UnawaitedCall,
            HoldTarget::Source(SiteKey(9)) => Footing::NoWait,
            _ => Footing::Wait,
        };
        for (name, holds, limit, expected) in cases {
            assert_eq!(nature(&test(), &failing(holds, limit), 1, &Run::default(), &footing), expected, "{name}");
        }
    }
}
