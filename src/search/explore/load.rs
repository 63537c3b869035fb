//! A slow processor, for a test that keeps the thread busy for a good part of some time limit.

use crate::{
    analysis::{Nature, effort},
    model::Margin,
    process::CAN_SLOW_DOWN,
    search::{
        case::{Case, Suspect},
        experiment::{Disturbance, Experiment, Input},
        lab::{Lab, Purpose, Stopped},
        shrink::{self, confirm, scope},
    },
};

/// The margins that are told apart. All tests try the same ones, so that they share their runs.
const STEPS: [f64; 11] = [1.5, 2.0, 3.0, 4.0, 5.5, 7.0, 8.5, 10.0, 14.0, 20.0, 28.0];

pub async fn slow_down(lab: &Lab<'_, '_>, case: &mut Case, most: f64) -> Result<(), Stopped> {
    let test = &case.test.clone();
    if !CAN_SLOW_DOWN {
        lab.note("a slow processor is not tried, since this system cannot stop and continue a process".into());
        return Ok(());
    }
    let slower = |factor| Input::Exactly(vec![Disturbance::Slowdown(factor)]);
    let worst = Experiment { test: test.clone(), scope: scope::ladder(lab, test).remove(0), input: slower(most) };
    let mut suspect = shrink::new_suspect(lab, worst);
    if !lab.observe(suspect.experiment.clone(), Purpose::Aside).await?.run.failed(test) {
        return Ok(());
    }
    suspect.experiment.scope = scope::home(lab, test).await?;
    let evidence = confirm::run(lab, &suspect, effort::LEAST_FAILURES, Purpose::Aside).await?;
    if !evidence.is_shown || shrink::shown_nature(lab, case).is_some_and(|shown| shown <= Nature::Wide) {
        return Ok(());
    }
    let (experiment, mut open) = (suspect.experiment.clone(), &STEPS[..STEPS.partition_point(|step| *step < most)]);
    let suspect = case.suspect.insert(Suspect { margin: Some(Margin::Slowdown(most)), ..suspect });
    while let Some(&factor) = open.get(open.len() / 2) {
        if lab.observe(experiment.with(slower(factor)), Purpose::Aside).await?.run.failed(test) {
            (suspect.margin, open) = (Some(Margin::Slowdown(factor)), &open[..open.len() / 2]);
        } else {
            open = &open[open.len() / 2 + 1..];
        }
    }
    Ok(())
}
