//! Compares a passing execution of a test with a failing one, and finds the order that went the other way.

use crate::model::{Happening, Moment, Unreal};

/// A wait that ended before `overtaker` when the test passed, and did not when it failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inversion<'m> {
    pub wait: &'m Moment,
    pub overtaker: &'m Moment,
}

/// The earliest comes first, since later ones may only follow from it. The moments are those of `passing`.
pub fn between<'m>(passing: &[&'m Moment], failing: &[&Moment]) -> Vec<Inversion<'m>> {
    let place = |moment: &Moment| {
        failing.iter().position(|one| (one.what, &one.target, one.call) == (moment.what, &moment.target, moment.call))
    };
    let is_a_wait = |moment: &Moment| moment.what == Happening::Ended && moment.unreal != Some(Unreal::PlainValue);
    let can_overtake =
        |moment: &Moment| is_a_wait(moment) || matches!(moment.what, Happening::Fired | Happening::TestEnded);
    let inversion = |(at, &wait): (usize, &&'m Moment)| {
        let ended = place(wait).unwrap_or(usize::MAX);
        let is_ahead = |later: &&&Moment| can_overtake(later) && place(later).is_some_and(|place| place < ended);
        Some(Inversion { wait, overtaker: passing[at + 1..].iter().find(is_ahead)? })
    };
    passing.iter().enumerate().filter(|(_, moment)| is_a_wait(moment)).filter_map(inversion).collect()
}

#[cfg(test)]
mod tests {
    use Happening::*;

    use super::*;

    /// Each moment is told from the others by its call. The result holds those of each wait and its overtaker.
    fn inverted(passing: &[(Happening, u32)], failing: &[(Happening, u32)]) -> Vec<(u32, u32)> {
        let moment = |&(what, call): &(Happening, u32)| {
            let (target, at_ms, unreal, slept_ms, origin, during, execution) = Default::default();
            Moment { what, target, call, at_ms, unreal, slept_ms, origin, during, execution }
        };
        let [passing, failing] = [passing, failing].map(|script| script.iter().map(moment).collect::<Vec<_>>());
        let found = between(&Vec::from_iter(&passing), &Vec::from_iter(&failing));
        found.iter().map(|one| (one.wait.call, one.overtaker.call)).collect()
    }

    #[test]
    fn a_wait_that_comes_later_or_never_is_paired_with_what_overtook_it() {
        let passing = [(Ended, 1), (Ended, 2), (Fired, 3), (TestEnded, 4)];
        assert_eq!(inverted(&passing, &passing), []);
        assert_eq!(inverted(&passing, &[(Ended, 2), (Ended, 1), (Fired, 3), (TestEnded, 4)]), [(1, 2)]);
        assert_eq!(inverted(&passing, &[(Ended, 1), (Fired, 3), (TestEnded, 4)]), [(2, 3)]);
        assert_eq!(inverted(&passing[..2], &[(Ended, 1), (TestEnded, 4)]), []);
    }
}
