//! Follows the failures that came in runs of many tests: seeded ones, and those in which another test's work leaked.

use anyhow::Result;

use super::by_itself;
use crate::{
    analysis::{Nature, effort, holds},
    model::{Cause, Selection, TestId, Verdict},
    search::{
        case::{Case, Cases},
        experiment::{Experiment, Input, Observation},
        judge::evidence,
        lab::{Lab, Purpose, Stopped},
        shrink::{self, scope},
    },
};

/// Whether no further lead could change the verdict on `test`.
pub fn is_settled(lab: &Lab<'_, '_>, cases: &Cases, test: &TestId) -> bool {
    let Some(case) = cases.get(test).filter(|case| case.suspect.is_some()) else { return false };
    let ruling = shrink::with_judge(lab, |judge| judge.verdict(case));
    ruling.is_some_and(|(verdict, cause)| {
        cause != Cause::Unknown && !verdict.is_mild() && verdict < Verdict::Inconclusive
    })
}

pub fn any_gates(lab: &Lab<'_, '_>, cases: &Cases) -> bool {
    let failing = lab.ledger().failing_tests();
    failing.iter().any(|test| is_settled(lab, cases, test))
}

pub fn follow(lab: &Lab<'_, '_>, cases: &mut Cases, judged: &Selection) -> Result<()> {
    let has_leads = |test: &TestId| {
        let followed_until = cases.get(test).map_or(0, |case| case.followed_until);
        let is_new = |one: &Observation| one.start > followed_until && one.input.variation().is_none();
        !lab.baseline().count(test).always() && lab.ledger().disturbed_failures(test).iter().any(is_new)
    };
    let (mut open, is_judged) = (lab.ledger().failing_tests(), judged.holder());
    open.retain(|test| {
        let has_work = || has_leads(test) || by_itself::is_due(lab, test, cases.get(test));
        is_judged(test) && !is_settled(lab, cases, test) && has_work()
    });
    lab.work_on(cases, &open, async |case| follow_one(lab, case).await)
}

async fn follow_one(lab: &Lab<'_, '_>, case: &mut Case) -> Result<(), Stopped> {
    let (test, subject) = (&case.test.clone(), lab.subject);
    by_itself::force_both_ways(lab, case).await?;
    let has_flipped_before = lab.ledger().flips(test);
    let mut leads = lab.ledger().disturbed_failures(test);
    leads.retain(|one| one.start > case.followed_until && one.input.variation().is_none());
    let (slowdowns, mut leads): (Vec<_>, Vec<_>) =
        leads.into_iter().partition(|one| holds::is_slowdown(test, &one.run, lab.baseline().first()));
    case.dismissal = case.dismissal.or((!slowdowns.is_empty() && leads.is_empty()).then_some(Nature::Slowdown));
    let realism = |lead: &Observation| evidence::realism(subject, test, lead);
    leads.sort_by_cached_key(|lead| {
        let hit_limit = lead.run.failure(test).is_some_and(|failure| failure.time_limit.is_some());
        (realism(lead), hit_limit, holds::during(&lead.run, test).count())
    });

    // The exploration has tried all that is real about such a run, and a test that flips needs no seed to fail.
    let is_covered =
        |lead: &Observation| case.is_explored_in_full && (realism(lead) == Nature::Forced || has_flipped_before);
    let has_suspect = shrink::shown_nature(lab, case).is_some();
    let is_usual = |lead: &Observation| {
        effort::fails_as_a_rule(lab.ledger().undisturbed_count(test)) && holds::during(&lead.run, test).next().is_none()
    };
    let is_of_use =
        |lead: &&Observation| !is_covered(lead) && !is_usual(lead) && (!has_suspect || realism(lead) == Nature::Real);
    for lead in leads.iter().filter(is_of_use).take(effort::LEADS).collect::<Vec<_>>() {
        if !shrink::shown_nature(lab, case).is_some_and(Nature::may_gate) {
            shrink::follow_a_run(lab, case, lead).await?;
        }
    }
    let is_only_forced = !leads.is_empty() && leads.iter().all(|lead| realism(lead) == Nature::Forced);
    if is_only_forced && case.dismissal.is_none() && shrink::shown_nature(lab, case).is_none() {
        let fails_again = leads.len() > 1 || fails_again(lab, test, &leads[0]).await?;
        case.dismissal = fails_again.then_some(Nature::Forced);
    }
    close(lab, case, u32::MAX).await
}

/// One failure under forced delays could be chance. A second under the same ones is not.
async fn fails_again(lab: &Lab<'_, '_>, test: &TestId, lead: &Observation) -> Result<bool, Stopped> {
    let again = Experiment { test: test.clone(), scope: scope::its_file(lab, test), input: lead.input.clone() };
    Ok(lab.observe(again, Purpose::Aside).await?.run.failed(test))
}

/// Ends the work on a case. A failure that nothing has explained may have come by itself, and then has a cause of that
/// kind. Failures in the runs of other tests count as followed only up to the start `shared_until`.
pub async fn close(lab: &Lab<'_, '_>, case: &mut Case, shared_until: u32) -> Result<(), Stopped> {
    let test = &case.test.clone();
    let is_its_own = |one: &Observation| {
        one.start <= shared_until
            || one.input.variation() == Some(Cause::Load)
            || one.run.results.len() == 1 && one.input != Input::CONTROL
    };
    let (own, others): (Vec<_>, Vec<_>) = lab
        .ledger()
        .disturbed_failures(test)
        .into_iter()
        .filter(|one| one.start > case.followed_until)
        .partition(is_its_own);
    let is_unexplained = case.dismissal.is_none() && shrink::shown_nature(lab, case).is_none();
    if is_unexplained && !own.is_empty() {
        shrink::look_for_a_plain_failure(lab, test).await?;
    }
    by_itself::force_both_ways(lab, case).await?;
    case.followed_until = others.iter().map(|one| one.start - 1).min().unwrap_or(lab.starts());
    Ok(())
}
