//! A test that fails by itself is the best lead that there is. Its failing trace is compared with a passing one, and the
//! order that flipped is forced both ways.

use crate::{
    analysis::{
        Nature, effort,
        inversion::{self, Inversion},
        lengths,
    },
    model::{At, Happening, Moment, Selection, TestId},
    search::{
        case::{Case, Suspect},
        experiment::{Disturbance, Experiment, Input, Observation},
        judge::evidence,
        lab::{Lab, Purpose, Stopped},
        shrink::{self, confirm, scope},
    },
};

/// How many more undisturbed executions look for a trace of the other outcome.
const CONTROLS: usize = 6;
const INVERSIONS: usize = 2;
/// How far past its overtaker the wait ends.
const SLACK_MS: u32 = 100;

/// Whether [`force_both_ways`] has anything to do.
pub fn is_due(lab: &Lab<'_, '_>, test: &TestId, case: Option<&Case>) -> bool {
    let ledger = lab.ledger();
    let has_done_both = ledger.undisturbed_count(test).failures > 0 && ledger.of(test).any(|one| one.run.passed(test));
    !case.is_some_and(|case| case.has_compared_traces) && has_done_both && lab.has_traces()
}

pub async fn force_both_ways(lab: &Lab<'_, '_>, case: &mut Case) -> Result<(), Stopped> {
    let test = &case.test.clone();
    if !is_due(lab, test, Some(case)) {
        return Ok(());
    }
    case.has_compared_traces = true;
    // What was shown before it failed by itself needs more runs now.
    if let Some(suspect) = case.suspect.as_ref().filter(|_| shrink::shown_nature(lab, case).is_none()) {
        confirm::run(lab, suspect, effort::LEAST_FAILURES, Purpose::Evidence).await?;
    }
    if shrink::shown_nature(lab, case) == Some(Nature::Real) {
        return Ok(());
    }
    let control = Experiment::control(test, &where_it_flips(lab, test).await?);
    let (Some(passing), Some(failing)) = (trace_of(lab, &control, false).await?, trace_of(lab, &control, true).await?)
    else {
        return Ok(());
    };
    let far_ms = lengths::widest_ms(lab.subject.recipe.range.max);
    let wrap = if test.is_whole_command() { Disturbance::Throughout } else { Disturbance::At };
    let pin = |moment: &Moment, ms| {
        Some(Input::Exactly(vec![wrap(At { target: moment.target.clone()?, call: moment.call, ms })]))
    };
    let moments = passing.run.moments_of(test);
    for Inversion { wait, overtaker } in
        inversion::between(&moments, &failing.run.moments_of(test)).into_iter().take(INVERSIONS)
    {
        let Some(late) = pin(wait, (overtaker.at_ms - wait.at_ms) as u32 + SLACK_MS) else { continue };
        // A timer is made late by a stall before it is set.
        let mut opposite = pin(overtaker, far_ms).filter(|_| overtaker.what != Happening::TestEnded);
        if let Some(input) = opposite.clone()
            && lab.observe(control.with(input), Purpose::Evidence).await?.run.failed(test)
        {
            opposite = None;
        }
        let suspect = shrink::new_suspect(lab, control.with(late));
        for contrast in opposite.into_iter().chain([Input::CONTROL]) {
            let suspect = Suspect { contrast, ..suspect.clone() };
            if confirm::run(lab, &suspect, effort::LEAST_FAILURES, Purpose::Evidence).await?.is_shown {
                shrink::accept(lab, case, suspect);
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Which of two events comes first can depend on the test before, so a test keeps its file unless it has flipped alone.
async fn where_it_flips(lab: &Lab<'_, '_>, test: &TestId) -> Result<Selection, Stopped> {
    let (alone, its_file) = (scope::alone(test), scope::its_file(lab, test));
    let count = lab.ledger().controls_in(test, &alone);
    Ok(match count.failures > 0 && !count.always() {
        true => alone,
        false if scope::can_pass(lab, test, &its_file).await? => its_file,
        false => lab.whole(),
    })
}

/// An undisturbed execution with our text in, and with that outcome.
pub async fn trace_of(lab: &Lab<'_, '_>, control: &Experiment, fails: bool) -> Result<Option<Observation>, Stopped> {
    let known = |test: &TestId| evidence::undisturbed_trace(&lab.ledger(), test, fails);
    for _ in 0..CONTROLS {
        if known(&control.test).is_some() {
            break;
        }
        lab.observe(control.clone(), Purpose::Steer).await?;
    }
    Ok(known(&control.test))
}
