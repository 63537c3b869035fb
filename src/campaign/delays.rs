//! Turns the timing of a condition into the delays that the runner carries out.

use crate::{
    model::{Disturb, Pin, Recipe, SiteKind, Timing},
    runner::Delays,
    schedule::{Machine, Schedule},
    subject::Sources,
};

/// Nothing for an untouched run.
pub fn of(sources: &Sources, recipe: &Recipe, timing: &Timing) -> Option<Delays> {
    let (schedule, pins) = match timing {
        Timing::Untouched => return None,
        Timing::Quiet => (Schedule::quiet(recipe.range), Some(Default::default())),
        Timing::Pinned(pins) => (Schedule::quiet(recipe.range), Some(sources.pin_table(pins))),
        Timing::Seeded(seed) => (Schedule::new(*seed, recipe.range), None),
        Timing::Realistic(seed) => (Schedule::new(*seed, recipe.range).natural(), None),
    };
    let slow = sources
        .sites()
        .map(|site| (site.key, schedule.delay(site)))
        .filter(|(_, ms)| pins.is_none() && *ms != recipe.range.min);
    let by_site = slow.map(|(key, ms)| (key.to_string(), ms)).collect();
    Some(Delays {
        schedule,
        pins,
        realistic: matches!(timing, Timing::Realistic(_)).then_some(true),
        unawaited_sites: sources
            .sites()
            .filter(|site| site.may_lack_an_await())
            .map(|site| site.key.to_string())
            .collect(),
        machine: machine(recipe, timing),
        by_site,
        user_files: sources.user_files(),
        ignored_lines: sources.ignored_lines(),
        skip_linters: false,
        is_at_the_edges: matches!(timing, Timing::Pinned(pins) if pins.iter().all(is_an_edge)),
    })
}

fn is_an_edge(pin: &Pin) -> bool {
    pin.phase.is_some_and(|phase| phase.kind().is_an_edge())
}

fn machine(recipe: &Recipe, timing: &Timing) -> Option<Machine> {
    match timing {
        Timing::Pinned(pins) if pins.iter().filter_map(|pin| pin.phase).any(|phase| phase.kind() != SiteKind::Io) => {
            Some(Machine::default())
        }
        _ if recipe.disturb == Disturb::Delays => None,
        Timing::Seeded(seed) | Timing::Realistic(seed) => Some(Machine::new(*seed)),
        Timing::Untouched | Timing::Quiet | Timing::Pinned(_) => Some(Machine::default()),
    }
}
