//! A lead for a failure that no disturbance explains: work that an earlier test left running.

use crate::model::{Happening, Moment, Run, TestId};

/// A timer that outlived another test and fired in `test` before it failed, with the test that set it. There is none
/// if `test` has also failed where that test did not run.
pub fn stray_timer<'r>(test: &TestId, runs: impl Iterator<Item = &'r Run>) -> Option<(TestId, &'r Moment)> {
    let failing: Vec<_> = runs.filter(|run| run.failed(test)).collect();
    let mut strays = failing.iter().flat_map(|run| strays_in(test, run));
    strays.find(|(setter, _)| failing.iter().all(|run| run.passed(setter) || run.failed(setter)))
}

fn strays_in<'r>(test: &TestId, run: &'r Run) -> impl Iterator<Item = (TestId, &'r Moment)> {
    let before_its_end = run.moments_of(test).into_iter().take_while(|moment| moment.what != Happening::TestEnded);
    before_its_end.filter_map(move |timer| {
        let setter = TestId::new(&test.file, timer.set_by.as_ref()?);
        // A test that holds this one is still running, and its timers are no leak.
        let has_ended = |end: &&Moment| end.what == Happening::TestEnded && end.at_ms <= timer.at_ms;
        run.moments_of(&setter).iter().any(has_ended).then_some((setter, timer))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{
        Failure,
        Happening::{Fired, TestEnded},
        Outcome, TestResult,
    };

    fn named(name: &str) -> TestId {
        TestId::new("a.test.js", name)
    }

    /// Each step is what happened and in which test. "early" has set every timer, and "late" fails.
    fn run(steps: &[(Happening, &str)]) -> Run {
        let moment = |(at, &(what, during)): (u32, &(Happening, &str))| Moment {
            what,
            target: None,
            call: 1,
            at_ms: at.into(),
            unreal: None,
            slept_ms: None,
            set_by: (what == Fired).then(|| "early".into()),
            overlapped: false,
            origin: Default::default(),
            during: Some(named(during)),
        };
        let result = |&(_, name): &(Happening, &str)| {
            let outcome =
                if name == "late" { Outcome::Failed(Failure::new("no".to_string())) } else { Outcome::Passed };
            (named(name), TestResult { outcome, duration: Default::default() })
        };
        Run {
            moments: (0..).zip(steps).map(moment).collect(),
            results: steps.iter().map(result).collect(),
            ..Run::default()
        }
    }

    fn setter(runs: &[Run]) -> Option<String> {
        stray_timer(&named("late"), runs.iter()).map(|(setter, _)| setter.name)
    }

    #[test]
    fn a_timer_is_a_lead_only_between_the_end_of_its_test_and_the_failure() {
        assert_eq!(setter(&[run(&[(TestEnded, "early"), (Fired, "late"), (TestEnded, "late")])]).unwrap(), "early");
        assert_eq!(setter(&[run(&[(TestEnded, "early"), (TestEnded, "late"), (Fired, "late")])]), None);
        assert_eq!(setter(&[run(&[(Fired, "late"), (TestEnded, "late"), (TestEnded, "early")])]), None);
    }

    #[test]
    fn a_failure_without_the_other_test_clears_its_timer() {
        assert_eq!(setter(&[run(&[(TestEnded, "early"), (Fired, "late")]), run(&[(TestEnded, "late")])]), None);
    }
}
