//! One execution of one simulated test: its waits in turn, beside a sleep that one of them may race.

use super::{SOURCE, subject};
use crate::{
    model::{Chance, Happening, Hold, HoldTarget, Moment, Origin, Phase, Run, Site, SiteKind, TestId, Unreal},
    subject::Subject,
};

/// The lines of [`SOURCE`] that await. Every test passes each of them [`CALLS`] times.
pub const WAITS: [u32; 6] = [2, 3, 4, 5, 6, 7];
pub const CALLS: u32 = 2;
const WAIT_MS: f64 = 1.0;

/// One wait that breaks a test when it is late enough.
#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub line: u32,
    pub call: u32,
    /// The length of the test's sleep, which begins as that wait would end.
    pub margin_ms: u32,
    /// The share of executions in which that lateness is enough.
    pub reliability: f64,
    /// The share of executions in which the wait is that late with nothing done to it.
    pub by_itself: f64,
    /// The wait is for a mock.
    pub instant: bool,
    /// The wait is for a timer.
    pub timer: bool,
}

pub struct Execution<'e> {
    pub test: &'e TestId,
    pub id: u32,
    pub race: Option<Race>,
    pub is_control: bool,
    /// The delay of one pass through a site, which may be a wait for a timer.
    pub delay: &'e dyn Fn(&Site, u32, bool) -> u32,
    /// The stall before the test sets its sleep.
    pub stall_ms: u32,
}

#[derive(Default)]
pub struct Ending {
    pub has_lost_its_race: bool,
    pub had_a_forced_delay: bool,
    pub held_ms: u32,
}

pub fn sites() -> impl Iterator<Item = &'static Site> {
    subject().sources.files.iter().filter(|file| file.path == SOURCE).flat_map(|file| file.survey.sites())
}

pub fn sleep_of(test: &TestId) -> HoldTarget {
    HoldTarget::Io { file: test.file.clone(), line: 1, phase: Phase::BeforeTimer }
}

impl Execution<'_> {
    /// Adds its trace to `run`.
    pub fn play(&self, luck: &mut fastrand::Rng, run: &mut Run) -> Ending {
        let (mut ending, mut now, mut moments) = (Ending::default(), 0.0, Vec::new());
        for (site, call) in (1..=CALLS).flat_map(|call| sites().map(move |site| (site, call))) {
            let is_a_wait = site.kind == SiteKind::Await;
            let kind = self.race.filter(|race| is_a_wait && race.line == site.line);
            let (instant, is_a_timer) = kind.map_or((false, false), |race| (race.instant, race.timer));
            let (target, unreal) = (HoldTarget::Source(site.key), is_a_timer.then_some(Unreal::LateTimer));
            let ms = (self.delay)(site, call, is_a_timer);
            let moment = |what, at_ms| Moment { unreal, call, ..self.moment(what, Some(target.clone()), at_ms) };
            let began = now;
            now += if is_a_wait { WAIT_MS } else { 0.0 };

            let mut woke = None;
            if let Some(race) = kind.filter(|race| race.call == call) {
                let due = now + f64::from(race.margin_ms + self.stall_ms);
                now += if luck.f64() < race.by_itself { 2.0 * f64::from(race.margin_ms) } else { 0.0 };
                let sleep = self.moment(Happening::Fired, Some(sleep_of(self.test)), due);
                moments.push(Moment { slept_ms: Some(race.margin_ms), ..sleep });
                woke = (now + f64::from(ms) >= due && luck.f64() < race.reliability).then_some(due);
            }
            moments.extend(is_a_wait.then(|| moment(Happening::Ended, now)));
            if is_a_wait && self.is_control {
                let (target, span_ms, during, execution) = (target.clone(), (began, now), self.during(), self.id);
                run.chances.push(Chance {
                    target,
                    call,
                    span_ms,
                    instant,
                    unreal,
                    is_unusual: false,
                    timers_ms: Vec::new(),
                    ms: None,
                    during,
                    execution,
                });
            }
            if ms > 0 {
                moments.extend([moment(Happening::Held, now), moment(Happening::Released, now + f64::from(ms))]);
                let (during, caller, origin, function) = (self.during(), None, Origin::default(), String::new());
                let hold =
                    Hold { target, call, ms, instant, unreal, during, caller, origin, function, execution: self.id };
                ending.had_a_forced_delay |= Subject::is_forced_hold(subject(), &hold);
                ending.held_ms += ms;
                run.holds.push(hold);
                now += f64::from(ms);
            }
            if let Some(woke) = woke {
                ending.has_lost_its_race = true;
                moments.push(self.moment(Happening::TestEnded, None, woke));
                break;
            }
        }
        let last = moments.iter().map(|one| one.at_ms).fold(now, f64::max);
        moments.extend((!ending.has_lost_its_race).then(|| self.moment(Happening::TestEnded, None, last)));
        moments.sort_by(|one, other| one.at_ms.total_cmp(&other.at_ms));
        run.moments.extend(moments);
        ending
    }

    pub fn moment(&self, what: Happening, target: Option<HoldTarget>, at_ms: f64) -> Moment {
        let (origin, during, execution) = (Origin::default(), self.during(), self.id);
        Moment { what, target, call: 1, at_ms, unreal: None, slept_ms: None, origin, during, execution }
    }

    fn during(&self) -> Option<TestId> {
        Some(self.test.clone())
    }
}
