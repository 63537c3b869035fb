//! The flips that need a worse machine than `--max-delay` stands for. Each lasts until some pending timer is due.

use super::flips::{Family, Flip};
use crate::{
    analysis::lengths,
    model::{At, Chance, Happening, Phase, Run, SiteKind},
};

/// Each gets a try of its own.
const MOST_FLIPS: usize = 4;
const LEAST_SLACK_MS: u32 = 15;

/// `usual` are the flips of the same `chances` within `max_delay_ms`, or past a sleep.
pub fn of(chances: &[&Chance], control: &Run, usual: &[Flip], max_delay_ms: u32) -> Vec<Flip> {
    let widest = lengths::widest_ms(max_delay_ms);
    let is_stall = |chance: &Chance| chance.target.phase().is_some_and(|phase| phase.kind() == SiteKind::Stall);
    let is_real_wait = |chance: &Chance| {
        let is_plain = matches!(chance.target.phase(), None | Some(Phase::Start | Phase::Finish | Phase::LateStart));
        is_plain && !chance.instant && !chance.is_unusual && chance.unreal.is_none()
    };
    let past_its_timers = |chance: &&Chance| {
        let due = last_timer(chances, chance).filter(|due| *due > lengths::outlasted_ms(max_delay_ms))?;
        (is_stall(chance) || is_real_wait(chance)).then_some(())?;
        // A warm process may have the wait's result at hand.
        let ms = due + (chance.span_ms.1 - chance.span_ms.0) as u32 + LEAST_SLACK_MS.max(due / 8);
        let least = lengths::longest_usual_ms(&chance.target, max_delay_ms).saturating_add(1);
        has_anything_before(control, chance, due).then(|| chance.at(ms.max(least).min(widest)))
    };
    let mut pins: Vec<_> = chances.iter().filter_map(past_its_timers).collect();
    let is_tried =
        |at: &At| usual.iter().any(|flip| flip.family == Family::PastASleep && flip.is_among(std::slice::from_ref(at)));
    pins.retain(|at| !is_tried(at));
    let mut pins: Vec<_> = pins.iter().step_by(pins.len().div_ceil(MOST_FLIPS).max(1)).cloned().collect();
    // A wait that turns out to race a sleep gets the graver verdict.
    pins.sort_by_key(|at| !at.target.is_a_wait());
    // A bound on elapsed time has no timer, and the last read of the clock is the likeliest to end it.
    pins.extend(chances.iter().rfind(|one| one.target.phase() == Some(Phase::Stall)).map(|read| read.at(widest)));
    pins.into_iter().map(|at| Flip { family: Family::Wide, pins: vec![at], span_ms: None }).collect()
}

/// The limit on a child's start is mostly set just after that start.
fn last_timer(chances: &[&Chance], chance: &Chance) -> Option<u32> {
    let others = if chance.target.phase() == Some(Phase::LateStart) { chances } else { &[] };
    let later = others.iter().copied().filter(|other| other.span_ms.1 > chance.span_ms.1);
    later.chain([chance]).filter_map(|one| one.timers_ms.last().copied()).max()
}

/// Whether the timer can overtake anything. A sleep with nothing beside it only ends later.
fn has_anything_before(control: &Run, chance: &Chance, due_ms: u32) -> bool {
    let at_ms = chance.span_ms.1;
    let is_between = |other: f64| at_ms < other && other < at_ms + f64::from(due_ms) - 2.0;
    let is_own_sleep = chance.target.phase() == Some(Phase::AfterTimer) && chance.timers_ms.len() == 1;
    let mut moments = control.moments.iter().filter(|moment| moment.what != Happening::TestEnded);
    !is_own_sleep || moments.any(|moment| is_between(moment.at_ms))
}
