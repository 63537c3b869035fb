//! Orders of tests that a runner can follow: a file's tests stay together, and so do a block's.

use std::{collections::HashMap, hash::Hasher};

use siphasher::sip::SipHasher13;

use crate::model::{Seed, TestId};

/// Each file, block and test takes its place from its own name, so the order for a seed is the same
/// whatever order `tests` came in, and survives the addition of other tests.
pub fn shuffled(tests: &[TestId], seed: Seed) -> Vec<TestId> {
    let mut tests = tests.to_vec();
    tests.sort_by_cached_key(|test| {
        let mut hasher = SipHasher13::new_with_keys(seed.0.into(), 0);
        let place = |name: &str| {
            hasher.write(name.as_bytes());
            hasher.write(&[0]);
            hasher.finish()
        };
        ([test.file.as_str()].into_iter().chain(test.titles()).map(place).collect::<Vec<_>>(), test.occurrence)
    });
    tests
}

/// `tests` with each file's together, as they would run on one worker.
pub fn by_file(tests: &[TestId]) -> Vec<TestId> {
    let mut firsts = HashMap::new();
    for (index, test) in tests.iter().enumerate() {
        firsts.entry(&test.file).or_insert(index);
    }
    let mut grouped = tests.to_vec();
    grouped.sort_by_key(|test| firsts[&test.file]);
    grouped
}

/// Whether a run kept to the order of files that was asked, and to the order within each file.
pub fn followed(asked: &[TestId], actual: &[TestId]) -> (bool, bool) {
    let places: HashMap<_, _> =
        asked.iter().enumerate().rev().map(|(place, test)| ((&test.file, &test.name), place)).collect();
    let placed: Vec<_> = actual
        .iter()
        .filter(|test| test.occurrence == 0)
        .filter_map(|test| Some((&test.file, *places.get(&(&test.file, &test.name))?)))
        .collect();
    // A parent starts before its subtests, whatever was asked.
    let nested = |a: usize, b: usize| asked[b].name.starts_with(&format!("{} > ", asked[a].name));
    let kept = |same_file: bool| {
        placed
            .windows(2)
            .all(|pair| (pair[0].0 == pair[1].0) != same_file || pair[0].1 < pair[1].1 || nested(pair[0].1, pair[1].1))
    };
    (kept(false), kept(true))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn suite() -> Vec<TestId> {
        ["a", "b", "c"]
            .iter()
            .flat_map(|file| ["x > 1", "x > 2", "y > 1", "z"].map(|name| TestId::new(*file, name)))
            .collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn a_shuffle_depends_on_the_seed_alone_and_keeps_files_whole(seed: u32, given in Just(suite()).prop_shuffle()) {
            let order = shuffled(&given, Seed(seed));
            prop_assert_eq!(&order, &shuffled(&suite(), Seed(seed)));
            prop_assert_eq!(&order, &by_file(&order));
        }
    }

    #[test]
    fn released_seeds_keep_their_orders() {
        let order: Vec<_> = shuffled(&suite(), Seed(1)).iter().take(5).map(ToString::to_string).collect();
        assert_eq!(order, ["a > y > 1", "a > z", "a > x > 1", "a > x > 2", "b > y > 1"]);
    }

    #[test]
    fn a_runner_that_keeps_its_own_order_is_noticed() {
        let reversed: Vec<_> = suite().into_iter().rev().collect();
        let files_only: Vec<_> = suite().chunks(4).rev().flatten().cloned().collect();
        assert_eq!(
            [&reversed, &files_only, &suite()].map(|actual| followed(&reversed, actual)),
            [(true, true), (true, false), (false, false)]
        );
    }
}
