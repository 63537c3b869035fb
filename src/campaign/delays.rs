//! Turns the timing of a condition into the delays that the runner carries out.

use super::sources::Sources;
use crate::{
    model::{Recipe, Timing},
    runner::Delays,
    schedule::Schedule,
};

/// Nothing for an untouched run.
pub fn of(sources: &Sources, recipe: &Recipe, timing: &Timing) -> Option<Delays> {
    let (schedule, pins) = match timing {
        Timing::Untouched => return None,
        Timing::Quiet => (Schedule::quiet(recipe.range), Some(Default::default())),
        Timing::Pinned(pins) => (Schedule::quiet(recipe.range), Some(sources.pin_table(pins))),
        Timing::Seeded(seed) => (Schedule::new(*seed, recipe.range), None),
        Timing::Natural(seed) => (Schedule::new(*seed, recipe.range).natural(), None),
    };
    let slow = sources
        .sites()
        .map(|site| (site.key, schedule.delay(site)))
        .filter(|(_, ms)| pins.is_none() && *ms != recipe.range.min);
    let by_site = slow.map(|(key, ms)| (key.to_string(), ms)).collect();
    Some(Delays {
        schedule,
        pins,
        by_site,
        user_files: sources.user_files(),
        ignored_lines: sources.ignored_lines(),
        skip_linters: false,
    })
}
