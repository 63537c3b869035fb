//! Turns a seed into delays. A schedule is a pure function of seed, delay range and site.
//!
//! Released seeds keep their meaning: any change to a number or a hash here, or to how
//! `runtime/engine/` draws from them, needs a new [`VERSION`] beside the old one.

mod classic;
mod machine;
mod overtake;
mod pair;
mod sparse;
mod step;

use std::hash::Hasher;

use serde::Serialize;
use siphasher::sip::SipHasher13;

use crate::model::{DelayRange, Seed, Site};

pub use machine::Machine;

/// Saved in reports.
pub const VERSION: u32 = 1;

/// How a schedule spends its delays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Shape {
    /// Percent of sites that are slow.
    share: u32,
    /// A slow site's delay lies between these percents of the range.
    low: u32,
    high: u32,
    /// Percent of a slow site's calls that are delayed.
    chance: u32,
    /// Percent by which one call's delay may fall short of its site's.
    spread: u32,
    /// How many delays may run at once; 0 for any number.
    limit: u32,
    /// Wait out a delay even when nothing else is going on.
    patient: bool,
    /// End a delay just after the next timer.
    step: bool,
    /// Whether every forced site is slow too.
    #[serde(skip)]
    forced: bool,
}

/// Consecutive seeds walk this list, so any ten runs try every shape.
const CYCLE: [Shape; 10] = [
    overtake::MOST,
    overtake::EVERY,
    classic::DENSE,
    pair::SHAPE,
    overtake::HALF,
    step::SHAPE,
    classic::SPARSE,
    overtake::PATIENT,
    sparse::SHAPE,
    overtake::SHORTER,
];

/// Percent of never-awaited functions that start late, in every shape.
const UNAWAITED_SHARE: u32 = 70;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Schedule {
    #[cfg_attr(test, ts(as = "u32"))]
    seed: Seed,
    min: u32,
    max: u32,
    #[serde(flatten)]
    shape: Shape,
    /// Whether forced sites yield at all.
    #[serde(skip)]
    yields: bool,
}

impl Schedule {
    pub fn new(seed: Seed, range: DelayRange) -> Schedule {
        Schedule { seed, min: range.min, max: range.max, shape: CYCLE[seed.0 as usize % CYCLE.len()], yields: true }
    }

    /// The same schedule with no forced delay.
    pub fn natural(self) -> Schedule {
        Schedule { yields: false, ..self }
    }

    /// A schedule that delays nothing.
    pub fn quiet(range: DelayRange) -> Schedule {
        let shape = Shape { share: 0, limit: 0, ..overtake::EVERY };
        Schedule { seed: Seed(0), min: 0, max: range.max, shape, yields: false }
    }

    /// Whether forced delays run throughout the code.
    pub fn is_forced(&self) -> bool {
        self.yields && (self.shape.forced || self.min > 0)
    }

    /// The longest that one pass through `site` waits, in milliseconds.
    pub fn delay(&self, site: &Site) -> u32 {
        let mut hasher = SipHasher13::new_with_keys(self.seed.0.into(), VERSION.into());
        hasher.write(&site.key.0.to_le_bytes());
        let hash = hasher.finish();
        let (pick, length) = (hash as u32 % 100, (hash >> 32) % 1001);
        let Shape { share, low, high, forced, .. } = self.shape;
        let (share, low, high) = match site.kind.is_forced() {
            true if !self.yields => return 0,
            true if site.unawaited => (UNAWAITED_SHARE, 80, 100),
            true if forced => (share, 0, 100),
            true => (0, 0, 0),
            false => (share, low, high),
        };
        let hundred_thousandths = u64::from(low) * 1000 + u64::from(high - low) * length;
        let extra = (u64::from(self.max - self.min) * hundred_thousandths + 50_000) / 100_000;
        self.min + if pick < share { extra as u32 } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{SiteKey, SiteKind};

    fn site(kind: SiteKind, position: u32) -> Site {
        let key = SiteKey::new("src/user.js", "loadUser", kind.is_forced(), position);
        Site {
            key,
            kind,
            line: 1,
            column: 1,
            function: String::new(),
            waitless: false,
            unawaited: false,
            returns_a_promise: false,
        }
    }

    #[test]
    fn released_seeds_keep_their_delays() {
        assert_eq!(site(SiteKind::Await, 0).key.to_string(), "1d20869058e7");
        let delays = |kind| {
            (0..10)
                .map(|seed| Schedule::new(Seed(seed), DelayRange::default()).delay(&site(kind, 0)))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            [delays(SiteKind::Await), delays(SiteKind::Statement)],
            [[49, 50, 48, 46, 50, 49, 47, 47, 48, 37], [0, 0, 29, 0, 0, 0, 26, 0, 0, 0]]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn delays_stay_in_range(seed: u32, a: u32, b: u32, position: u32, forced: bool) {
            let range = DelayRange { min: a.min(b), max: a.max(b) };
            let kind = if forced { SiteKind::Statement } else { SiteKind::Await };
            let delay = Schedule::new(Seed(seed), range).delay(&site(kind, position));
            prop_assert!((range.min..=range.max).contains(&delay));
        }
    }
}
