//! Failures among runs, and whether two such counts really differ.

use std::ops::Add;

use crate::model::{Run, Tally, TestId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub failures: u32,
    pub runs: u32,
}

impl Count {
    /// Runs in which the test was skipped or kept from running count for nothing.
    pub fn of<'a>(test: &TestId, runs: impl IntoIterator<Item = &'a Run>) -> Count {
        runs.into_iter().filter(|run| run.failed(test) || run.passed(test)).map(|run| run.failed(test)).collect()
    }

    pub fn rate(self) -> f64 {
        if self.runs == 0 { 0.0 } else { f64::from(self.failures) / f64::from(self.runs) }
    }

    pub fn always(self) -> bool {
        self.runs > 0 && self.failures == self.runs
    }

    /// How often luck alone would put this many of all the failures on this side: a one-sided Fisher's exact test.
    pub fn chance_against(self, other: Count) -> f64 {
        let total = self + other;
        let ln_choose = |n: u32, k: u32| (0..k).map(|i| f64::from(n - i).ln() - f64::from(i + 1).ln()).sum::<f64>();
        let chance_of = |here: u32| {
            (ln_choose(self.runs, here) + ln_choose(other.runs, total.failures - here)
                - ln_choose(total.runs, total.failures))
            .exp()
        };
        (self.failures..=self.runs.min(total.failures)).map(chance_of).sum()
    }
}

impl From<Count> for Tally {
    fn from(count: Count) -> Tally {
        Tally { failed: count.failures, runs: count.runs }
    }
}

impl Add for Count {
    type Output = Count;

    fn add(self, other: Count) -> Count {
        Count { failures: self.failures + other.failures, runs: self.runs + other.runs }
    }
}

/// Each item is one run, and whether it failed.
impl FromIterator<bool> for Count {
    fn from_iter<I: IntoIterator<Item = bool>>(runs: I) -> Count {
        runs.into_iter().fold(Count::default(), |count, failed| count + Count { failures: failed.into(), runs: 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chance_is_that_of_fishers_test() {
        let count = |(failures, runs)| Count { failures, runs };
        for (one, other, expected) in [((3, 3), (0, 3), 0.05), ((2, 2), (0, 3), 0.1), ((0, 0), (0, 0), 1.0)] {
            assert!((count(one).chance_against(count(other)) - expected).abs() < 1e-9, "{one:?} against {other:?}");
        }
    }
}
