//! Where pins break a test only in company, looks for the earlier test whose work lands in it.

use super::{passes::Probe, scope};
use crate::{
    analysis::{effort, holds},
    model::{At, Cause, Selection, TestId},
    search::{
        experiment::{Disturbance, Experiment, Observation},
        lab::Stopped,
    },
};

/// Gives the least scope in which the pins of `failure` break the test, and the test that leaks.
pub async fn find(probe: &Probe<'_, '_, '_>, failure: &Observation) -> Result<(Selection, Option<TestId>), Stopped> {
    let (lab, test, run) = (probe.lab, &probe.base.test, &failure.run);
    let (pins, alone): (Vec<At>, _) = (failure.input.pins().cloned().collect(), scope::alone(test));
    if !scope::ladder(lab, test).contains(&alone)
        || failure.scope == alone
        || !scope::can_pass(lab, test, &alone).await?
    {
        return Ok((failure.scope.clone(), None));
    }
    let fails_in = async |scope: &Selection| {
        let narrower = Probe { base: Experiment::control(test, scope), ..*probe };
        Ok(narrower.first_failing(std::slice::from_ref(&pins)).await?.is_some()
            && scope::can_pass(lab, test, scope).await?)
    };
    if holds::during(run, test).next().is_some() && fails_in(&alone).await? {
        return Ok((alone, None));
    }
    let earlier: Vec<_> = run.order.iter().take_while(|one| *one != test).filter(|one| one.file == test.file).collect();
    let (disturbed, others): (Vec<&TestId>, Vec<_>) =
        earlier.iter().rev().partition(|one| run.holds.iter().any(|hold| hold.during.as_ref() == Some(one)));
    // A tick of the clock makes no work outlive its test. The earlier one has only warmed up the code.
    let can_leak = failure.input.disturbances().iter().map(Disturbance::cause).any(|cause| cause != Cause::Clock);
    for &leaker in disturbed.iter().chain(&others).take(effort::LEADS) {
        let pair = Selection::Tests(vec![leaker.clone(), test.clone()]);
        if fails_in(&pair).await? {
            return Ok((pair, can_leak.then(|| leaker.clone())));
        }
    }
    // The tests between the two may be what gives the work its time to land.
    let is_plain = disturbed.len() == 1 && holds::during(run, test).next().is_none();
    Ok((failure.scope.clone(), is_plain.then(|| disturbed[0].clone())))
}
