//! Shares out a test's flips among the tries that it can have.
//!
//! Delays that run together cancel out, so neighbours in the trace get different tries, and those far apart share one.

use std::collections::BTreeMap;

use super::flips::{Family, Flip};
use crate::model::At;

/// The slownesses of one try add up to at most this many of the longest delay, to stay clear of the test's time limit.
const LONGEST_IN_DELAYS: u32 = 10;
/// A warm test gets up to this many times its tries, where that is needed to keep each short.
const MOST_EXTRA: usize = 3;

#[derive(Clone, Copy, Debug)]
pub enum Allowance {
    Warm(usize),
    Fresh(usize),
    /// As few as keep the flips apart, up to this many. Each takes a browser most of a second.
    Sparing(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Try {
    pub flips: Vec<Flip>,
    /// Each of its flips has another try too.
    pub is_extra: bool,
}

impl Try {
    pub fn pins(&self) -> Vec<At> {
        self.flips.iter().flat_map(|flip| flip.pins.clone()).collect()
    }

    fn slowness_ms(&self) -> u32 {
        self.flips.iter().flat_map(|flip| &flip.pins).filter(|at| at.target.has_length()).map(|at| at.ms).sum()
    }

    /// Whether it delays a wait that was in flight together with that of `flip`, so that their order would stay.
    fn cancels(&self, flip: &Flip) -> bool {
        let overlaps = |one: (f64, f64)| flip.span_ms.is_some_and(|other| one.0 <= other.1 && other.0 <= one.1);
        self.flips.iter().filter_map(|one| one.span_ms).any(overlaps)
    }

    fn has_room_for(&self, flip: &Flip, most_ms: u32) -> bool {
        let clashes = |other: &Flip| {
            other.family == flip.family && matches!(flip.family, Family::Boundary | Family::Wide)
                || other.is_among(&flip.pins)
        };
        let own = Try { flips: vec![flip.clone()], is_extra: false }.slowness_ms();
        self.flips.is_empty() || self.slowness_ms().saturating_add(own) <= most_ms && !self.flips.iter().any(clashes)
    }
}

/// The tries, and the flips for which there is no room. `flips` are in the order of their families.
pub fn share_out(flips: Vec<Flip>, allowance: Allowance, max_delay_ms: u32) -> (Vec<Try>, Vec<Flip>) {
    let (wanted, most) = match allowance {
        Allowance::Warm(count) => (count, count * MOST_EXTRA),
        Allowance::Fresh(count) => (count, count),
        Allowance::Sparing(count) => (0, count),
    };
    let mut lanes: BTreeMap<Family, Vec<Flip>> = BTreeMap::new();
    flips.into_iter().for_each(|flip| lanes.entry(lane_of(flip.family, allowance)).or_default().push(flip));
    let lanes: Vec<_> = lanes.into_iter().collect();
    let counts = counts(&lanes, allowance, wanted);
    let mut spare = most.saturating_sub(counts.iter().sum());

    let most_ms = most_ms(max_delay_ms);
    let (mut all, mut left) = (Vec::new(), Vec::new());
    for ((_, flips), count) in lanes.into_iter().zip(counts) {
        let mut tries = vec![Try::default(); count];
        for (turn, flip) in flips.into_iter().enumerate() {
            let from_its_turn = (0..tries.len()).map(|step| (turn + step) % tries.len());
            let with_room: Vec<_> = from_its_turn.filter(|&at| tries[at].has_room_for(&flip, most_ms)).collect();
            let apart = with_room.iter().find(|&&at| !tries[at].cancels(&flip));
            match apart.or(with_room.first().filter(|_| spare == 0)) {
                Some(&at) => tries[at].flips.push(flip),
                None if spare > 0 => {
                    spare -= 1;
                    tries.push(Try { flips: vec![flip], is_extra: false });
                }
                None => left.push(flip),
            }
        }
        all.extend(tries.into_iter().filter(|one| !one.flips.is_empty()));
    }
    (all, left)
}

fn most_ms(max_delay_ms: u32) -> u32 {
    max_delay_ms.saturating_mul(LONGEST_IN_DELAYS).min(max_delay_ms.max(1_000))
}

/// For a process's first execution: every wait late at once. Later ones may find the result of that work in place already.
pub fn opening(flips: &[Flip], max_delay_ms: u32) -> Option<Try> {
    let mut longest: BTreeMap<_, &Flip> = BTreeMap::new();
    for flip in flips.iter().filter(|flip| flip.family.is_a_lone_wait()) {
        let kept = longest.entry((&flip.pins[0].target, flip.pins[0].call)).or_insert(flip);
        *kept = std::cmp::max_by_key(*kept, flip, |one| one.pins[0].ms);
    }
    let mut all = Try::default();
    for flip in flips.iter().rev().filter(|flip| longest.values().any(|kept| kept == flip)) {
        if all.has_room_for(flip, most_ms(max_delay_ms).saturating_mul(2)) {
            all.flips.push(flip.clone());
        }
    }
    (flips.len() > 1 && !all.flips.is_empty()).then_some(Try { is_extra: true, ..all })
}

/// Fresh tries are few, so there the families that seldom hide each other share them.
fn lane_of(family: Family, allowance: Allowance) -> Family {
    match (allowance, family) {
        (Allowance::Warm(_) | Allowance::Sparing(_), _)
        | (_, Family::PastASleep | Family::Wide | Family::LateTimer | Family::Edge(_)) => family,
        (_, Family::Wait | Family::Instant | Family::Pair) => Family::Wait,
        (_, Family::Stall) => Family::Stall,
        (_, Family::Trick(_) | Family::Boundary | Family::Overtaken) => Family::Boundary,
    }
}

/// Each lane gets what it needs at least, for as long as there are tries. The rest go where they are most crowded,
/// and to waits before all, which hide each other most.
fn counts(lanes: &[(Family, Vec<Flip>)], allowance: Allowance, wanted: usize) -> Vec<usize> {
    let least = |(place, (family, flips)): (usize, &(Family, Vec<Flip>))| match (allowance, family) {
        (Allowance::Warm(_), Family::PastASleep | Family::Boundary | Family::Pair | Family::Wide) => flips.len(),
        (Allowance::Sparing(_), Family::Pair) => flips.len(),
        (Allowance::Warm(_) | Allowance::Sparing(_), _) => 1,
        (Allowance::Fresh(_), _) => usize::from(place < wanted),
    };
    let mut counts: Vec<_> = lanes.iter().enumerate().map(least).collect();
    let is_beyond = |family: Family| matches!((allowance, family), (Allowance::Warm(_), Family::Wide));
    let taken = lanes.iter().zip(&counts).filter(|(lane, _)| !is_beyond(lane.0)).map(|(_, count)| count).sum();
    for _ in taken..wanted {
        let can_use_more = |&at: &usize| counts[at] < lanes[at].1.len() && !matches!(lanes[at].0, Family::Trick(_));
        let weight = |at: usize| if matches!(lanes[at].0, Family::Wait | Family::Instant) { 400 } else { 100 };
        let crowding = |&at: &usize| weight(at) * lanes[at].1.len() / counts[at].max(1);
        let Some(at) = (0..lanes.len()).rev().filter(can_use_more).max_by_key(crowding) else { break };
        counts[at] += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{HoldTarget, SiteKey};

    fn flips(families: &[Family]) -> Vec<Flip> {
        let pin = |call| vec![At { target: HoldTarget::Source(SiteKey(1)), call, ms: 50 }];
        (1..).zip(families).map(|(call, &family)| Flip { family, pins: pin(call), span_ms: None }).collect()
    }

    fn calls(tries: &[Try]) -> Vec<Vec<u32>> {
        tries.iter().map(|one| one.pins().iter().map(|at| at.call).collect()).collect()
    }

    #[test]
    fn neighbours_get_different_tries_and_what_may_gate_comes_first() {
        let families = [Family::LateTimer, Family::Wait, Family::Wait, Family::Wait, Family::Wait];
        assert_eq!(calls(&share_out(flips(&families), Allowance::Warm(3), 50).0), [vec![2, 4], vec![3, 5], vec![1]]);
        let (tries, left) = share_out(flips(&families), Allowance::Fresh(1), 50);
        assert_eq!((calls(&tries), left.len()), (vec![vec![2, 3, 4, 5]], 1));
    }

    #[test]
    fn a_wait_is_held_past_a_sleep_even_where_tries_are_few() {
        let mut all = flips(&[Family::Wait, Family::PastASleep, Family::Stall, Family::Wide]);
        all[1].pins[0] = At { ms: 250, ..all[0].pins[0].clone() };
        let (tries, _) = share_out(all, Allowance::Fresh(3), 50);
        assert!(tries.iter().any(|one| one.slowness_ms() == 250), "{tries:?}");
    }

    #[test]
    fn waits_that_were_in_flight_together_get_tries_of_their_own() {
        let spans = [(0.0, 5.0), (1.0, 4.0), (6.0, 7.0)];
        let waits =
            flips(&[Family::Wait; 3]).into_iter().zip(spans).map(|(flip, span)| Flip { span_ms: Some(span), ..flip });
        assert_eq!(calls(&share_out(waits.collect(), Allowance::Warm(1), 50).0), [vec![1, 3], vec![2]]);
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn no_flip_is_lost_and_no_try_is_too_long(
            families in prop::collection::vec(prop::sample::select(vec![Family::Wait, Family::Stall, Family::Boundary, Family::LateTimer]), 0..150),
            count in 1..8usize,
        ) {
            let (tries, left) = share_out(flips(&families), Allowance::Fresh(count), 50);
            prop_assert_eq!(calls(&tries).concat().len() + left.len(), families.len());
            prop_assert!(tries.len() <= count && tries.iter().all(|one| one.slowness_ms() <= 500));
        }
    }
}
