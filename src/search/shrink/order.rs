//! Finds the other test in a fault of order.

use crate::{
    analysis::{bisect, narrow, order},
    model::{Selection, TestId},
    search::{
        case::Case,
        experiment::{Disturbance, Experiment, Input},
        lab::{Lab, Purpose, Stopped},
    },
};

/// A test that passes alone is a victim of one before it. One that fails alone needs another to run first.
pub async fn name_the_other(
    lab: &Lab<'_, '_>,
    case: &mut Case,
    failing: &Experiment,
    passing: &Experiment,
) -> Result<(), Stopped> {
    let test = &case.test.clone();
    let before_it = |experiment: &Experiment| -> Vec<_> {
        let baseline = lab.baseline();
        let tests = match experiment.condition(lab.subject, &baseline).selection {
            Selection::Sequence(tests) => tests,
            _ => order::by_file(&baseline.first().order),
        };
        tests.into_iter().take_while(|other| other != test).collect()
    };
    let after = |earlier: &[TestId]| failing.with(Input::Exactly(vec![Disturbance::After(earlier.to_vec())]));
    let run_after = async |earlier: &[TestId]| Ok(lab.observe(after(earlier), Purpose::Steer).await?.run);

    if run_after(&[]).await?.failed(test) {
        case.shortest = Some(after(&[]));
        case.needs = fewest(before_it(passing), async |some| Ok(run_after(some).await?.passed(test))).await?.pop();
        return Ok(());
    }
    let polluters = fewest(before_it(failing), async |some| Ok(run_after(some).await?.failed(test))).await?;
    case.polluter = polluters.last().cloned();
    case.shortest = case.polluter.is_some().then(|| after(&polluters));
    Ok(())
}

/// None if `holds` is not even true of them all.
async fn fewest(
    tests: Vec<TestId>,
    mut holds: impl AsyncFnMut(&[TestId]) -> Result<bool, Stopped>,
) -> Result<Vec<TestId>, Stopped> {
    let one = bisect(tests.clone(), &mut holds).await?;
    if !one.is_empty() || tests.len() < 2 {
        return Ok(one);
    }
    let several = narrow(tests, 1, &mut holds).await?;
    Ok(if holds(&several).await? { several } else { Vec::new() })
}
