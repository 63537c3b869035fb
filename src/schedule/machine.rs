//! What a seed does to the clock and to streams, beside its delays. Its stalls are drawn in `runtime/disturb/stall.cjs`.

use serde::Serialize;

use crate::model::{Phase, Seed};

/// With nothing set, the runtime only follows pins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Machine {
    #[serde(skip_serializing_if = "Option::is_none")]
    clock: Option<Phase>,
    /// Which read of the date, from 1, is the first of the new second or day.
    #[serde(skip_serializing_if = "Option::is_none")]
    crossing_read: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chunks: Option<Phase>,
}

/// Consecutive seeds walk this list. A stall or a delay in the same run can hide any of these, so each comes up at
/// least twice, and a new day is a new second too.
const CYCLE: [(Phase, Option<u32>, Phase); 10] = [
    (Phase::Early, None, Phase::Merge),
    (Phase::SameMs, None, Phase::Split),
    (Phase::NewSecond, Some(2), Phase::LateWrite),
    (Phase::Early, None, Phase::ExitFirst),
    (Phase::NewDay, Some(2), Phase::Merge),
    (Phase::SameMs, None, Phase::LateWrite),
    (Phase::Early, None, Phase::Split),
    (Phase::NewSecond, Some(3), Phase::Merge),
    (Phase::NewSecond, Some(2), Phase::ExitFirst),
    (Phase::SameMs, None, Phase::ExitFirst),
];

impl Machine {
    pub fn new(seed: Seed) -> Machine {
        let (clock, crossing_read, chunks) = CYCLE[seed.0 as usize % CYCLE.len()];
        Machine { clock: Some(clock), crossing_read, chunks: Some(chunks) }
    }
}
