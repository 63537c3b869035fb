//! Shrinks a failing set to the fewest items that still fail.

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

/// `items` must be known to fail, and keep their order. Only a failure ever shrinks the set, so a
/// lucky pass costs time and never a wrong answer. Before an item is declared needed, the pass
/// without it is seen `repeats` times. One culprit among n takes at most 2·log₂ n runs.
pub async fn narrow<T: Clone, E>(
    mut items: Vec<T>,
    repeats: u32,
    mut fails: impl AsyncFnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    let mut parts = 2;
    while items.len() > 1 {
        parts = parts.min(items.len());
        let tries = if parts == items.len() { repeats } else { 1 };
        let without =
            |part: usize| [&items[..part * items.len() / parts], &items[(part + 1) * items.len() / parts..]].concat();
        let mut smaller = None;
        for part in (0..tries).flat_map(|_| (0..parts).rev()) {
            let rest = without(part);
            if fails(&rest).await? {
                smaller = Some(rest);
                break;
            }
        }
        match smaller {
            Some(rest) => (items, parts) = (rest, (parts - 1).max(2)),
            None if parts == items.len() => break,
            None => parts *= 2,
        }
    }
    Ok(items)
}

/// The same in log₂ n runs and one more, if one item alone is to blame. It takes the half that it has not tried on
/// trust, so the result is checked. It is empty if no item fails alone.
pub async fn bisect<T: Clone, E>(
    items: Vec<T>,
    mut fails: impl AsyncFnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    let (mut left, mut has_failed) = (&items[..], false);
    while left.len() > 1 {
        let (first, second) = left.split_at(left.len() / 2);
        has_failed = fails(second).await?;
        left = if has_failed { second } else { first };
    }
    if left.is_empty() || has_failed || fails(left).await? {
        return Ok(left.into());
    }
    Ok(Vec::new())
}

/// The result of a search whose questions are all answered at once.
pub fn at_once<T>(search: impl Future<Output = T>) -> T {
    match pin!(search).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("the search waited for an answer"),
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn one_culprit_among_200_takes_a_logarithmic_number_of_runs() {
        for culprit in 0..200 {
            let mut runs = 0;
            let found = narrow((0..200).collect(), 2, async |items: &[u32]| {
                runs += 1;
                Ok::<_, Infallible>(items.contains(&culprit))
            });
            assert_eq!(at_once(found), Ok(vec![culprit]));
            assert!(runs <= 16, "{runs} runs for {culprit}");
        }
    }

    #[test]
    fn bisection_names_one_of_500_in_ten_runs_and_none_of_a_pair() {
        for planted in (0..500).map(|one| vec![one]).chain([vec![3, 400]]) {
            let mut runs = 0;
            let found = at_once(bisect((0..500).collect(), async |items: &[u32]| {
                runs += 1;
                Ok::<_, Infallible>(planted.iter().all(|one| items.contains(one)))
            }));
            assert!(runs <= 10, "{runs} runs for {planted:?}");
            assert_eq!(found, Ok(if planted.len() == 1 { planted } else { Vec::new() }));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn planted_culprits_are_found_under_a_noisy_oracle(planted in prop::collection::btree_set(0..60u32, 1..=2), noise: u64) {
            let mut luck = fastrand::Rng::with_seed(noise);
            // Three runs in ten pass although they should fail.
            let oracle = async |items: &[u32]| Ok::<_, Infallible>(planted.iter().all(|one| items.contains(one)) && luck.u8(..10) >= 3);
            prop_assert_eq!(at_once(narrow((0..60).collect(), 10, oracle)), Ok(planted.iter().copied().collect()));
        }
    }
}
