//! Reads from one trace the orders that could have gone the other way, each as the pin that turns it.

use std::collections::BTreeSet;

use super::wide;
use crate::{
    analysis::{
        Nature, lengths,
        sleeps::{self, Reach},
    },
    model::{At, Chance, Disturb, Happening, HoldTarget, Phase, Run, SiteKind, TestId, Unreal},
    subject::Subject,
};

/// How long after a timer a wait ends that is to land in what the timer starts. Timers are not more exact than this.
const JUST_AFTER_MS: u32 = 3;
/// Long enough for a reader to take the first part of a chunk, or the first of two writes, by itself.
const GAP_MS: u32 = 10;
/// A boundary shows between a test's first reads of the date as well as between any.
const BOUNDARIES: usize = 2;
/// How many of the waits on a path that only a delay opens get a delay too.
const WAITS_ON_A_NEW_PATH: usize = 3;

/// Flips that may share a try, in the order in which they are tried: what can happen today comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Wait,
    /// A wait that is held past a sleep of the test's.
    PastASleep,
    Stall,
    /// A trick of a clock or a stream.
    Trick(Phase),
    /// The date can be set only once in a try.
    Boundary,
    /// One kind of disturbance at the edge of a page.
    Edge(Phase),
    /// A wait that is over at once today.
    Instant,
    /// A wait that ends just after the next. A plain delay is the simpler cause, where that will do.
    Overtaken,
    /// Two slownesses, of which the first opens the path that the second is on.
    Pair,
    /// It takes a worse machine.
    Wide,
    LateTimer,
}

impl Family {
    /// Whether it makes one operation late, and no more.
    pub fn is_a_lone_wait(self) -> bool {
        matches!(self, Family::Wait | Family::PastASleep | Family::Instant)
    }

    pub fn may_be_graver_than(self, shown: Nature) -> bool {
        match shown {
            Nature::Real => false,
            Nature::Instant | Nature::Unawaited => self < Family::Instant,
            Nature::Wide => self < Family::Wide,
            _ => self < Family::Pair || self == Family::Wide,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Flip {
    pub family: Family,
    pub pins: Vec<At>,
    /// When its wait is in flight, on the clock of the control.
    pub span_ms: Option<(f64, f64)>,
}

impl Flip {
    /// Whether any of `pins` is on a pass that it disturbs.
    pub fn is_among(&self, pins: &[At]) -> bool {
        self.pins.iter().any(|own| pins.iter().any(|at| (&at.target, at.call) == (&own.target, own.call)))
    }
}

pub fn of(subject: &Subject, control: &Run, test: &TestId, reach: Reach) -> Vec<Flip> {
    let (sources, max) = (&subject.sources, reach.max_delay_ms);
    let is_in_the_text = |chance: &&Chance| matches!(chance.target, HoldTarget::Source(_));
    let awaiting: BTreeSet<_> =
        control.chances.iter().filter(is_in_the_text).map(|one| sources.line_of(&one.target)).collect();
    // A delay of the `await` stands for a late end of the I/O that its line starts.
    let is_awaited =
        |target: &HoldTarget| target.phase() == Some(Phase::Finish) && awaiting.contains(&sources.line_of(target));
    let takes_unreal = subject.recipe.disturb != Disturb::Realistic;

    let fired = control.moments.iter().filter(|moment| moment.what == Happening::Fired);
    let firings: Vec<_> = fired.map(|moment| moment.at_ms).collect();

    let mut flips = Vec::new();
    let mut boundaries = [0, 0];
    let mut chances: Vec<_> = control.chances.iter().filter(|chance| !is_awaited(&chance.target)).collect();
    chances.sort_by_key(|chance| chance.is_unusual);
    for chance in &chances {
        let is_forced = sources.site_of(&chance.target).is_some_and(|site| site.kind.is_forced());
        let (family, ms) = match chance.target.phase() {
            _ if (is_forced || chance.unreal.is_some()) && !takes_unreal => continue,
            None if chance.unreal == Some(Unreal::LateTimer) => (Family::LateTimer, max),
            None if chance.instant || is_forced => (Family::Instant, max),
            None | Some(Phase::Start | Phase::Finish | Phase::LateStart | Phase::Emptied) => (Family::Wait, max),
            Some(Phase::RealSecond) => (Family::Boundary, chance.ms.unwrap_or(max)),
            Some(Phase::PortTaken) => (Family::Wide, lengths::widest_ms(max)),
            Some(Phase::Overtaken) => (Family::Overtaken, max),
            Some(phase @ (Phase::NewSecond | Phase::NewDay)) => {
                let count = &mut boundaries[usize::from(phase == Phase::NewDay)];
                *count += 1;
                if *count > BOUNDARIES { continue } else { (Family::Boundary, 1) }
            }
            Some(phase) if phase.kind() == SiteKind::Stall => (Family::Stall, lengths::stall_ms(max)),
            Some(phase @ (Phase::Merge | Phase::ExitFirst)) => (Family::Trick(phase), max),
            Some(phase @ (Phase::Split | Phase::LateWrite)) => (Family::Trick(phase), GAP_MS),
            Some(phase) => (Family::Trick(phase), 1),
        };
        let next_timer = chance.timers_ms.first().filter(|_| matches!(chance.target, HoldTarget::Source(_)));
        let in_a_window = next_timer.map(|timer| timer + JUST_AFTER_MS).filter(|ms| *ms < lengths::outlasted_ms(max));
        let span_ms = chance.target.is_a_wait().then(|| in_flight(chance.span_ms, ms, &firings));
        let pin = |ms| Flip { family, pins: vec![chance.at(ms)], span_ms };
        flips.extend([ms].into_iter().chain(in_a_window).map(pin));
    }
    for (moment, ms) in sleeps::racing(&control.moments_of(test), reach) {
        let Some(target) = moment.target.clone().filter(|target| !is_awaited(target)) else { continue };
        let pins = vec![At { target, call: moment.call, ms }];
        let is_instant = flips.iter().any(|flip: &Flip| flip.family == Family::Instant && flip.is_among(&pins));
        flips.push(Flip { family: if is_instant { Family::Instant } else { Family::PastASleep }, pins, span_ms: None });
    }
    flips.extend(wide::of(&chances, control, &flips, max));
    let mut seen = BTreeSet::new();
    flips.retain(|flip| flip.pins[0].ms > 0 && seen.insert(flip.pins.clone()));
    flips.sort_by_key(|flip| flip.family);
    flips
}

/// What a timer starts does not wait for a late operation, so beside a timer the delay is part of its flight.
fn in_flight((began, ended): (f64, f64), delay_ms: u32, firings: &[f64]) -> (f64, f64) {
    let late = ended + f64::from(delay_ms);
    (began, if firings.iter().any(|at| (ended..late).contains(at)) { late } else { ended })
}

/// For a try that passed: its pins with each wait that the control never came to.
pub fn on_new_paths(pins: &[At], tried: &Run, control: &Run, max_delay_ms: u32) -> Vec<Flip> {
    let mut known: BTreeSet<_> = control.moments.iter().flat_map(|moment| &moment.target).collect();
    known.extend(control.chances.iter().map(|chance| &chance.target));
    let within = tried.moments.iter().take_while(|moment| moment.what != Happening::TestEnded);
    let waits = within.filter(|moment| moment.what == Happening::Ended && moment.unreal != Some(Unreal::PlainValue));
    let new =
        waits.filter_map(|moment| Some((moment.target.as_ref().filter(|target| known.insert(target))?, moment.call)));
    let pair = |(target, call): (&HoldTarget, u32)| {
        let second = At { target: target.clone(), call, ms: max_delay_ms };
        Flip { family: Family::Pair, pins: pins.iter().cloned().chain([second]).collect(), span_ms: None }
    };
    new.take(WAITS_ON_A_NEW_PATH).map(pair).collect()
}

/// The real waits that were in flight beside another while no test ran, as when modules load side by side.
pub fn between_tests(chances: &[Chance], max_delay_ms: u32) -> Vec<(Option<&TestId>, At)> {
    let waits: Vec<_> =
        chances.iter().filter(|one| matches!(one.target, HoldTarget::Source(_)) && !one.instant).collect();
    let overlap = |one: &Chance, other: &Chance| {
        let is_another = one.target != other.target || one.call != other.call;
        is_another && one.during == other.during && one.span_ms.0 < other.span_ms.1 && other.span_ms.0 < one.span_ms.1
    };
    let contested = waits.iter().filter(|one| one.unreal.is_none() && waits.iter().any(|other| overlap(one, other)));
    contested.map(|one| (one.during.as_ref(), one.at(max_delay_ms))).collect()
}

/// The timers that files have left behind.
pub fn at_teardown(chances: &[Chance]) -> Vec<(Option<&TestId>, At)> {
    let left = chances.iter().filter(|one| one.target.phase() == Some(Phase::Teardown));
    left.filter_map(|one| Some((one.during.as_ref(), one.at(one.ms?)))).collect()
}
