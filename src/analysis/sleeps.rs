//! Which waits race a sleep of the test's, and how late each must be to end just after it.

use super::lengths;
use crate::model::{Happening, HoldTarget, Moment, Unreal, is_test_path};

/// Each gets a try of its own.
const MOST_WAITS: usize = 16;
/// How far past the sleep a wait ends at least. In a test that runs alone and cold, the sleep can start this much later.
const LEAST_SLACK_MS: u32 = 100;

/// What to try on the sleeps of one test.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub max_delay_ms: u32,
    /// A longer sleep is taken to be safe.
    pub longest_sleep_ms: u32,
    /// Whether a wait for a timer may be late too.
    pub late_timers: bool,
    /// Whether the thread may stall before a timer of the sources is set.
    pub stalls: bool,
}

impl Reach {
    pub fn usual(max_delay_ms: u32) -> Reach {
        let longest_sleep_ms = lengths::widest_ms(max_delay_ms);
        Reach { max_delay_ms, longest_sleep_ms, late_timers: false, stalls: false }
    }
}

/// The length of the timer, if a test's own line set it and it ran to its end. A time limit that guards a test is
/// cleared first, and one that polls is short or repeats.
fn sleep_of(moment: &Moment) -> Option<u32> {
    let Some(HoldTarget::Io { file, .. }) = &moment.target else { return None };
    let by_a_test = is_test_path(file) || moment.origin.called_from.first().is_some_and(|by| is_test_path(&by.file));
    moment.slept_ms.filter(|_| by_a_test)
}

/// Each with its delay in milliseconds.
pub fn racing<'m>(moments: &[&'m Moment], reach: Reach) -> Vec<(&'m Moment, u32)> {
    let reached = lengths::outlasted_ms(reach.max_delay_ms)..=reach.longest_sleep_ms;
    let sleeps = moments.iter().filter_map(|one| Some((one.at_ms, sleep_of(one).filter(|ms| reached.contains(ms))?)));
    let can_be_late = |moment: &Moment| match (moment.what, moment.unreal) {
        (Happening::Started | Happening::Ended, None) => true,
        (Happening::Ended, Some(Unreal::LateTimer)) => reach.late_timers,
        (Happening::Fired, _) => reach.stalls && sleep_of(moment).is_none(),
        _ => false,
    };
    let mut found: Vec<(&Moment, u32)> = Vec::new();
    for (woke, length) in sleeps {
        // The work may end just before the sleep begins.
        let earliest = woke - f64::from(length) - 2.0 * f64::from(reach.max_delay_ms);
        let racers = moments.iter().filter(|one| can_be_late(one) && (earliest..woke).contains(&one.at_ms));
        for &moment in racers {
            let needed = length.max((woke - moment.at_ms) as u32);
            if !found.iter().any(|(other, _)| (&other.target, other.call) == (&moment.target, moment.call)) {
                found.push((moment, needed + LEAST_SLACK_MS.max(needed / 5)));
            }
        }
    }
    let spread = found.len().div_ceil(MOST_WAITS).max(1);
    let mut chosen: Vec<_> = found.into_iter().rev().step_by(spread).collect();
    chosen.reverse();
    chosen
}

/// Whether a sleep ended while something was held back. If none did, the delay raced no sleep, and was only too long.
/// A timer that does not run out within the `passing` execution is a time limit.
pub fn was_outlasted(moments: &[&Moment], passing: Option<&[&Moment]>, max_delay_ms: u32) -> bool {
    let runs_out = |sleep: &Moment, usual: &[&Moment]| {
        let mut within = usual.iter().take_while(|one| one.what != Happening::TestEnded);
        within.any(|one| (&one.target, one.slept_ms) == (&sleep.target, sleep.slept_ms))
    };
    let is_a_sleep = |moment: &Moment| {
        sleep_of(moment).is_some_and(|ms| ms >= lengths::outlasted_ms(max_delay_ms))
            && passing.is_none_or(|usual| runs_out(moment, usual))
    };
    let mut open = 0;
    with_own_delays(moments).any(|moment| {
        open += i32::from(moment.what == Happening::Held) - i32::from(moment.what == Happening::Released);
        open > 0 && is_a_sleep(moment)
    })
}

/// Leaves out the end of any delay that an earlier test left running.
fn with_own_delays<'m>(moments: &[&'m Moment]) -> impl Iterator<Item = &'m Moment> {
    let began_here = |end: &Moment| {
        moments.iter().any(|one| one.what == Happening::Held && (&one.target, one.call) == (&end.target, end.call))
    };
    moments.iter().copied().filter(move |moment| moment.what != Happening::Released || began_here(moment))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Origin, Phase};

    fn moment(what: Happening, at_ms: f64, file: &str, slept_ms: Option<u32>) -> Moment {
        let target = HoldTarget::Io { file: file.into(), line: at_ms as u32, phase: Phase::Finish };
        Moment {
            what,
            target: Some(target),
            call: 1,
            at_ms,
            unreal: None,
            slept_ms,
            execution: 0,
            origin: Origin::default(),
            during: None,
        }
    }

    fn delays(wait_at: f64, sleeper: &str, sleep_ms: u32) -> Vec<u32> {
        let wait = moment(Happening::Ended, wait_at, "src/a.js", None);
        let sleep = moment(Happening::Fired, 1000.0 + f64::from(sleep_ms), sleeper, Some(sleep_ms));
        racing(&[&wait, &sleep], Reach::usual(50)).into_iter().map(|(_, ms)| ms).collect()
    }

    #[test]
    fn a_wait_is_held_past_a_sleep_of_the_test_that_it_races() {
        assert_eq!(delays(1002.0, "a.test.js", 150), [250]);
        assert_eq!(delays(950.0, "a.test.js", 150), [300]);
    }

    #[test]
    fn other_timers_and_other_waits_get_no_longer_delay() {
        for (wait_at, sleeper, sleep_ms) in [
            (1002.0, "src/b.js", 150),
            (1002.0, "a.test.js", 20),
            (1002.0, "a.test.js", 501),
            (500.0, "a.test.js", 150),
        ] {
            assert_eq!(delays(wait_at, sleeper, sleep_ms), [0; 0], "{wait_at} {sleeper} {sleep_ms}");
        }
    }

    #[test]
    fn a_sleep_is_outlasted_only_while_a_delay_runs() {
        let [held, released] = [Happening::Held, Happening::Released].map(|what| moment(what, 0.0, "src/a.js", None));
        let sleep = moment(Happening::Fired, 0.0, "a.test.js", Some(100));
        assert!(was_outlasted(&[&held, &sleep, &released], None, 50));
        assert!(!was_outlasted(&[&held, &released, &sleep], None, 50));
        assert!(was_outlasted(&[&moment(Happening::Released, 0.0, "src/b.js", None), &held, &sleep], None, 50));
    }

    #[test]
    fn a_time_limit_and_a_mere_yield_are_no_sleeps() {
        let [held, ended] = [Happening::Held, Happening::TestEnded].map(|what| moment(what, 0.0, "src/a.js", None));
        let [sleep, short] = [100, 1].map(|ms| moment(Happening::Fired, 0.0, "a.test.js", Some(ms)));
        assert!(was_outlasted(&[&held, &sleep], Some(&[&sleep, &ended]), 50));
        assert!(!was_outlasted(&[&held, &sleep], Some(&[&short, &ended, &sleep]), 50));
        assert!(!was_outlasted(&[&held, &short], Some(&[&short, &ended]), 50));
    }
}
