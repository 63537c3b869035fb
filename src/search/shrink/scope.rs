//! Finds how little of the suite a test can run with.

use crate::{
    analysis::effort,
    model::{Selection, TestId},
    search::{
        experiment::Experiment,
        lab::{Lab, Purpose, Stopped},
    },
};

pub fn alone(test: &TestId) -> Selection {
    Selection::Tests(vec![TestId::new(&test.file, &test.name)])
}

/// The test's file, or all that the job runs where that is no more.
pub fn its_file(lab: &Lab<'_, '_>, test: &TestId) -> Selection {
    let baseline = lab.baseline();
    let is_of_whole_files = !matches!(baseline.whole(), Selection::Tests(_) | Selection::Sequence(_));
    let has_other_files = baseline.first().order.iter().any(|one| one.file != test.file);
    if is_of_whole_files && has_other_files && baseline.can_select() && !test.file.is_empty() {
        Selection::Files(vec![test.file.clone()])
    } else {
        baseline.whole().clone()
    }
}

/// From the test alone to all that the job runs.
pub fn ladder(lab: &Lab<'_, '_>, test: &TestId) -> Vec<Selection> {
    let can_be_alone = lab.baseline().can_select() && !test.file.is_empty();
    let mut scopes: Vec<_> = can_be_alone.then(|| alone(test)).into_iter().collect();
    scopes.extend([its_file(lab, test), lab.whole()]);
    scopes.dedup();
    scopes
}

/// Whether `test` can pass, undisturbed, when only `scope` runs.
pub async fn can_pass(lab: &Lab<'_, '_>, test: &TestId, scope: &Selection) -> Result<bool, Stopped> {
    let tries = effort::tries_in_a_part(lab.baseline().count(test));
    for _ in 0..tries {
        let count = lab.ledger().controls_in(test, scope);
        if count.failures < count.runs || count.runs as usize >= tries {
            break;
        }
        lab.observe(Experiment::control(test, scope), Purpose::Evidence).await?;
    }
    Ok(lab.ledger().passes_in(test, scope))
}

/// The least of the ladder in which `test` can pass.
pub async fn home(lab: &Lab<'_, '_>, test: &TestId) -> Result<Selection, Stopped> {
    for scope in ladder(lab, test) {
        if can_pass(lab, test, &scope).await? {
            return Ok(scope);
        }
    }
    Ok(lab.whole())
}
