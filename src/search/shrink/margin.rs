//! The last pass: a commoner event takes the place of a lone pin, the least length that breaks the test is found, and
//! the pins move away from that edge.

use super::passes::Probe;
use crate::{
    analysis::{
        lengths,
        overtaking::{self, Beat},
    },
    model::{At, HoldTarget, Phase, TestId},
    search::{experiment::Observation, lab::Stopped},
};

/// The shorter lengths that are tried, in sixteenths. Each is a start of its own for a test that cannot be repeated.
const WARM_STEPS: [u32; 8] = [1, 2, 3, 4, 6, 8, 10, 13];
const FRESH_STEPS: [u32; 2] = [6, 13];

pub struct Surest {
    /// The sets of pins to confirm, the best first. There are none if the test minds the moved date itself, as one does
    /// that compares it with a clock that we cannot move.
    pub sets: Vec<Vec<At>>,
    /// Absent where the trace tells it better, and for what has no length.
    pub margin_ms: Option<u32>,
}

pub async fn surest(probe: &Probe<'_, '_, '_>, failure: &Observation) -> Result<Surest, Stopped> {
    let (pins, max) = (Vec::from_iter(failure.input.pins().cloned()), probe.lab.subject.recipe.range.max);
    let sure = |sets: &[&Vec<At>], margin_ms| {
        let mut sets: Vec<_> = sets.iter().copied().cloned().collect();
        sets.dedup();
        Ok(Surest { sets, margin_ms })
    };
    let is_usual = |at: &At| !at.target.has_length() || at.ms <= lengths::usual_ms(&at.target, max);
    let half_as_long_again = &resized(&pins, |at| lengths::with_room(at.ms));
    if pins.iter().any(|at| at.target.is_an_edge()) {
        return sure(&[&pins], None);
    }
    if pins.iter().any(|at| at.target.phase().is_some_and(Phase::ends_at_an_event)) {
        return sure(&[half_as_long_again], None);
    }
    let (length, traced) = (longest(&pins), traced_margin(&probe.base.test, failure));
    let is_plain = traced.zip(length).is_some_and(|(margin, ms)| margin < 0.6 * f64::from(ms) || ms > max);
    let is_in_a_window = length.is_some_and(|ms| ms < lengths::outlasted_ms(max));

    let without_a_boundary: Vec<_> = pins.iter().map(without_its_boundary).collect();
    let mut probes = Vec::from_iter((without_a_boundary != pins).then(|| without_a_boundary.clone()));
    if let [lone] = &pins[..] {
        let commonest_last: Vec<_> = std::iter::successors(milder(lone), milder).collect();
        probes.extend(commonest_last.into_iter().rev().map(|at| vec![at]));
    }
    let steps = if probe.is_warm(&pins) { &WARM_STEPS[..] } else { &FRESH_STEPS[..] };
    let mut shorter: Vec<_> =
        steps.iter().map(|step| resized(&pins, |at| (at.ms / 16 * step + at.ms % 16 * step / 16).max(1))).collect();
    shorter.dedup();
    shorter.retain(|_| length.is_some() && traced.is_none() && !is_in_a_window);
    probes.extend(shorter.iter().cloned());
    probes.extend(
        (is_in_a_window && !is_plain).then(|| resized(&pins, |at| at.ms.max(lengths::usual_ms(&at.target, max)))),
    );

    let failing = probe.first_failing(&probes).await?.map(|seen| Vec::from_iter(seen.input.pins().cloned()));
    let measured = |ms: Option<u32>| ms.filter(|_| traced.is_none());
    match failing {
        Some(set) if set == without_a_boundary && set != pins => sure(&[], None),
        Some(set) if shorter.contains(&set) => {
            let usual = match set.iter().all(is_usual) {
                true => resized(&pins, |at| at.ms.min(lengths::longest_usual_ms(&at.target, max))),
                false => pins.clone(),
            };
            sure(&[&usual, &pins], measured(longest(&set)))
        }
        Some(set) => sure(&[&set, &pins], None),
        // In a cold process the sleep that it is to outlast can begin later.
        None if !pins.iter().all(is_usual) => sure(&[&pins, half_as_long_again], measured(length)),
        None if is_plain || is_in_a_window || length.is_none() => sure(&[&pins], measured(length)),
        None => sure(&[half_as_long_again, &pins], measured(length)),
    }
}

fn longest(pins: &[At]) -> Option<u32> {
    pins.iter().filter(|at| at.target.has_length()).map(|at| at.ms).max()
}

fn resized(pins: &[At], length: impl Fn(&At) -> u32) -> Vec<At> {
    pins.iter().map(|at| At { ms: if at.target.has_length() { length(at) } else { at.ms }, ..at.clone() }).collect()
}

/// How late a lone wait had to be, as far as its trace tells.
fn traced_margin(test: &TestId, failure: &Observation) -> Option<f64> {
    let [lone] = &Vec::from_iter(failure.input.pins())[..] else { return None };
    let beats: Vec<_> = failure.run.moments_of(test).into_iter().map(|moment| Beat { moment, place: None }).collect();
    // A trace does not show how long a child takes to start.
    let is_traced = lone.target.is_a_wait() && lone.target.phase() != Some(Phase::LateStart);
    overtaking::of_a_delay(&beats).filter(|_| is_traced).map(|found| found.margin_ms)
}

fn without_its_boundary(at: &At) -> At {
    At { ms: at.target.phase().and_then(Phase::harmless_head_start).unwrap_or(at.ms), ..at.clone() }
}

/// A commoner event that `at` includes. If that breaks the test too, it is the truer cause.
fn milder(at: &At) -> Option<At> {
    let HoldTarget::Io { file, line, phase } = &at.target else { return None };
    let phase = phase.milder()?;
    let target = HoldTarget::Io { file: file.clone(), line: *line, phase };
    Some(At { target, call: at.call, ms: if phase.has_length() { at.ms } else { 1 } })
}
