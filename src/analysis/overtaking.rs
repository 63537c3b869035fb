//! Reads from the order of a test's events what overtook its culprit, by how much, and which side to change.

use crate::model::{Happening, Line, Moment, Phase, Side, is_test_path};

/// A moment with its place in the user's code.
#[derive(Clone, Debug)]
pub struct Beat<'r> {
    pub moment: &'r Moment,
    /// Absent for the end of the test.
    pub place: Option<Line>,
}

impl Beat<'_> {
    pub fn is_same(&self, other: &Beat) -> bool {
        let same_request = self.request() == other.request();
        (self.moment.what, &self.place, self.moment.call) == (other.moment.what, &other.place, other.moment.call)
            && same_request
    }

    pub fn request(&self) -> Option<&str> {
        self.moment.target.as_ref()?.request()
    }

    /// Whether the program did it, and not we or the runner.
    pub fn is_the_programs(&self) -> bool {
        matches!(self.moment.what, Happening::Started | Happening::Ended | Happening::Fired)
    }

    /// A helper that only sleeps stands for its caller.
    pub fn line(&self) -> Option<&Line> {
        let caller = self.moment.origin.called_from.first().filter(|_| self.moment.what == Happening::Fired);
        caller.or(self.place.as_ref())
    }

    fn is_in_a_test(&self) -> bool {
        self.line().is_some_and(|line| is_test_path(&line.file))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overtaking {
    /// Its index in the failing run. It is the end of the test, if nothing else came between.
    pub overtaker: usize,
    pub margin_ms: f64,
    /// Absent if the test simply ran on, which is the fault of whoever did not wait.
    pub change: Option<Side>,
}

/// For a wait that was made late: what happened before it was released.
pub fn of_a_delay(failing: &[Beat]) -> Option<Overtaking> {
    let held = failing.iter().position(|beat| beat.moment.what == Happening::Held)?;
    let ends_it = |beat: &Beat| match beat.moment.what {
        Happening::Released => beat.moment.target == failing[held].moment.target,
        what => what == Happening::TestEnded,
    };
    let end = (held..failing.len()).find(|&at| ends_it(&failing[at])).unwrap_or(failing.len());
    let between = || (held..end).filter(|&at| failing[at].is_the_programs());
    let checked_early = failing.get(end).is_some_and(|beat| beat.moment.what == Happening::TestEnded);
    let in_sources = between().find(|&at| !failing[at].is_in_a_test());
    let waker = between().next_back();
    let overtaker = in_sources.or(if checked_early { waker } else { between().next() });
    let overtaker = overtaker.or(checked_early.then_some(end))?;
    let deciding = if checked_early { waker.unwrap_or(end) } else { overtaker };
    let side_of = |at: usize| if failing[at].is_in_a_test() { Side::Test } else { Side::Code };
    Some(Overtaking {
        overtaker,
        margin_ms: failing[deciding].moment.at_ms - failing[held].moment.at_ms,
        change: if checked_early { waker.map(side_of) } else { Some(Side::Code) },
    })
}

/// For a disturbance at the edge of a page: the step that did not wait for it, or that came too late after it.
pub fn at_an_edge(failing: &[Beat]) -> Option<Overtaking> {
    let held = failing.iter().position(|beat| beat.moment.what == Happening::Held)?;
    let (hold, phase) = (failing[held].moment, failing[held].moment.target.as_ref()?.phase()?);
    let ends_it = |beat: &Beat| match beat.moment.what {
        Happening::Released => (&beat.moment.target, beat.moment.call) == (&hold.target, hold.call),
        what => what == Happening::TestEnded,
    };
    let end = (held..failing.len()).find(|&at| ends_it(&failing[at])).unwrap_or(failing.len() - 1);
    let has_ended = |at: &usize| failing[*at].moment.what == Happening::Ended;
    let is_a_step = |at: &usize| has_ended(at) && failing[*at].request().is_none();
    let overtaker = match phase {
        Phase::LateStep => (end..failing.len()).find(is_a_step)?,
        Phase::LateAnswer => (held..end).rfind(|at| has_ended(at) && !is_a_step(at))?,
        _ => (held..end).rfind(is_a_step)?,
    };
    let lands = |beat: &Beat| beat.moment.what == Happening::Held && beat.moment.target != hold.target;
    let is_the_pages = phase == Phase::LateAnswer || failing[held..end].iter().any(lands);
    Some(Overtaking {
        overtaker,
        margin_ms: failing[overtaker.min(end)].moment.at_ms - hold.at_ms,
        change: Some(if is_the_pages { Side::Code } else { Side::Test }),
    })
}

/// For a stall: the first event after it that came ahead of one that it used to follow.
pub fn of_a_stall(passing: &[Beat], failing: &[Beat]) -> Option<Overtaking> {
    let held = failing.iter().position(|beat| beat.moment.what == Happening::Held)?;
    (held..failing.len()).filter(|&at| failing[at].is_the_programs()).find_map(|at| {
        let usually = passing.iter().position(|beat| beat.is_same(&failing[at]))?;
        let is_pending = |beat: &&Beat| beat.is_the_programs() && !failing[..at].iter().any(|done| done.is_same(beat));
        let overtaken = passing[..usually].iter().rfind(is_pending)?;
        let change = Some(if failing[at].is_in_a_test() { Side::Test } else { Side::Code });
        Some(Overtaking { overtaker: at, margin_ms: passing[usually].moment.at_ms - overtaken.moment.at_ms, change })
    })
}

#[cfg(test)]
mod tests {
    use Happening::*;

    use super::*;
    use crate::model::Origin;

    type Script<'s> = &'s [(Happening, u32, &'s str)];

    fn beats(script: Script) -> Vec<Beat<'static>> {
        let beat = |&(what, at, file): &(Happening, u32, &str)| {
            let (at_ms, origin) = (at.into(), Origin::default());
            let moment = Moment {
                what,
                target: None,
                call: 1,
                at_ms,
                unreal: None,
                slept_ms: None,
                execution: 0,
                origin,
                during: None,
            };
            Beat { moment: Box::leak(Box::new(moment)), place: Some(Line { file: file.into(), line: 1 }) }
        };
        script.iter().map(beat).collect()
    }

    fn brief(found: Option<Overtaking>) -> Option<(usize, u32, Option<Side>)> {
        found.map(|found| (found.overtaker, found.margin_ms as u32, found.change))
    }

    #[test]
    fn the_overtaker_of_a_delay_says_which_side_to_change() {
        let held = (Held, 10, "a.js");
        let cases: [(Script, _); 5] = [
            (&[held, (Fired, 30, "a.test.js"), (TestEnded, 31, "")], Some((1, 20, Some(Side::Test)))),
            (
                &[held, (Ended, 12, "b.js"), (Fired, 22, "a.test.js"), (TestEnded, 70, "")],
                Some((1, 12, Some(Side::Test))),
            ),
            (
                &[held, (Fired, 40, "a.test.js"), (Started, 41, "b.js"), (Released, 60, "a.js")],
                Some((2, 31, Some(Side::Code))),
            ),
            (&[held, (TestEnded, 11, "")], Some((1, 1, None))),
            (&[held, (Released, 60, "a.js"), (TestEnded, 61, "")], None),
        ];
        for (script, expected) in cases {
            assert_eq!(brief(of_a_delay(&beats(script))), expected, "{script:?}");
        }
    }

    #[test]
    fn a_stall_has_a_margin_only_if_it_changes_an_order() {
        let passing = beats(&[(Fired, 10, "a.js"), (Fired, 20, "b.js"), (Fired, 35, "a.test.js")]);
        let swapped = beats(&[(Fired, 10, "a.js"), (Held, 10, "b.js"), (Fired, 60, "a.test.js")]);
        assert_eq!(brief(of_a_stall(&passing, &swapped)), Some((2, 15, Some(Side::Test))));
        let only_later =
            beats(&[(Held, 0, "a.js"), (Fired, 60, "a.js"), (Fired, 70, "b.js"), (Fired, 85, "a.test.js")]);
        assert_eq!(of_a_stall(&passing, &only_later), None);
    }
}
