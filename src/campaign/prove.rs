//! `prove`: reruns each finding of a report under the condition that broke it.

use anyhow::Result;

use super::{
    rerun,
    session::{Session, Setup},
};
use crate::{
    analysis::{Count, effort, lengths, order, sleeps::Reach},
    model::{
        Cause, Condition, Culprit, Event, FailOn, Finding, Outcome, Phase, Proof, Report, Rerun, Run, Seed, Selection,
        SiteKind, Timing, Verdict, secrets, usage,
    },
    schedule::{self, Schedule},
    search::{
        Cases, Lab,
        explore::{Bounds, traces},
        with_judge,
    },
    trials::{
        Trials,
        baseline::{self, Baseline},
        control::{self, Cleared},
        lookup,
    },
};

/// Artefacts, broken tests, and known or old flakes claim no flake to be fixed.
fn needs_proof(finding: &Finding, fail_on: FailOn) -> bool {
    let is_grave = matches!(
        finding.verdict,
        Verdict::Flaky | Verdict::Latent | Verdict::Unexplained | Verdict::EnvironmentDependent
    );
    !finding.is_excused() && (is_grave || finding.verdict == Verdict::Fragile && finding.gates(fail_on))
}

/// `setup` must hold the report's settings. `only` keeps to the findings that it names.
pub fn run(setup: Setup, report: &Report, only: &[String]) -> Result<Vec<Proof>> {
    let named = |finding: &&Finding| {
        only.is_empty() || only.iter().any(|name| !lookup::matches(name, [&finding.test].into_iter()).is_empty())
    };
    let mut findings: Vec<_> =
        report.findings.iter().filter(|one| needs_proof(one, report.fail_on)).filter(named).collect();
    // What does not gate may be left as it is, so it must not fail the proof of another finding.
    if !only.is_empty() || findings.is_empty() {
        let is_mild =
            |finding: &&Finding| finding.verdict.is_mild() || finding.is_old() && finding.verdict < Verdict::Fragile;
        findings.extend(
            report.findings.iter().filter(is_mild).filter(|one| !needs_proof(one, report.fail_on)).filter(named),
        );
    }
    if findings.is_empty() {
        return Err(usage(
            "the report has no flaky test to prove fixed",
            "reproduce the flake first, with `test`, `hunt` or `tally`; a proof needs a failure to compare with",
        ));
    }
    if report.schedule_version > schedule::VERSION {
        return Err(usage("the report's seeds come from a newer flake-monster", "upgrade, and try again"));
    }
    let mut session = Session::open(setup)?;
    if findings
        .iter()
        .any(|finding| finding.trigger.condition.timing != Timing::Untouched || finding.cause == Cause::Unknown)
    {
        session.load_sources(report.base_seed)?;
    }
    session.run(|trials| stages(trials, report, &findings))
}

pub(super) fn stages(trials: &mut Trials, report: &Report, findings: &[&Finding]) -> Result<Vec<Proof>> {
    // With every test skipped the suite has none, and that is a failed proof, not bad usage.
    let mut baseline = baseline::run_allowing_none(trials)?;
    let mut cleared = Cleared::default();
    let findings: Vec<_> = findings.iter().map(|finding| with_real_names(finding, baseline.first())).collect();
    findings.iter().map(|finding| prove(trials, &mut baseline, &mut cleared, report, finding)).collect()
}

/// A report hides the secrets in a test's name.
fn with_real_names(finding: &Finding, usual: &Run) -> Finding {
    let mut finding = finding.clone();
    let selected = finding.trigger.condition.selection.tests_mut();
    for shown in [&mut finding.test].into_iter().chain(selected).filter(|test| secrets::has_marks(&test.name)) {
        *shown = usual.results.keys().find(|test| test.is_shown_as(shown)).unwrap_or(shown).clone();
    }
    finding
}

fn prove(
    trials: &mut Trials,
    baseline: &mut Baseline,
    cleared: &mut Cleared,
    report: &Report,
    finding: &Finding,
) -> Result<Proof> {
    let (test, trigger, usual) = (&finding.test, &finding.trigger, baseline.first().clone());
    let planned = effort::proof_runs(Count { failures: trigger.failures, runs: trigger.runs });
    let after = Rerun { test: test.clone(), planned, ..Rerun::default() };
    let mut proof = Proof {
        cause: finding.cause,
        failures_before: trigger.failures,
        runs_before: trigger.runs,
        margin_before: finding.story.margin(),
        margin_after: None,
        after,
    };
    trials.emit(Event::Proving(proof.clone()));
    proof.after.absent = match usual.results.get(test).map(|result| &result.outcome) {
        None => Some("it is no longer in the suite".into()),
        Some(Outcome::Skipped) => Some("it is skipped".into()),
        Some(_) => why_undelayed(trials, report, finding),
    };
    if proof.after.absent.is_some() {
        return Ok(proof);
    }
    if let Some(failure) = usual.failure(test) {
        (proof.after.failure, proof.after.log) = (Some(failure.message.clone()), Some(usual.log.clone()));
        return Ok(proof);
    }

    let again = search_again(trials, baseline, finding)?;
    proof.margin_after = again.as_ref().and_then(|again| again.story.margin());
    if let Some(again) = again.filter(|again| is_still_there(finding, again)) {
        (proof.after.failure, proof.after.log) = (Some(again.message), again.log);
        return Ok(proof);
    }

    // A pause at the entry of a function that nobody awaits is the one forced delay that counts.
    let unawaited = finding.culprits.iter().any(|culprit| culprit.kind.is_forced());
    // A report from before sources were recorded does not say whether its findings needed a timer to be late.
    let late_timers = finding.verdict == Verdict::Suspect || report.sources.is_none();
    let (is_unreal, range) = (unawaited || late_timers, trials.subject.recipe.range);
    let usable = |seed: &Seed| !is_unreal || range.min > 0 || !Schedule::new(*seed, range).is_forced();
    let fresh = report.base_seed.nth(report.runs.iter().map(|row| row.run_index + 1).max().unwrap_or(0));
    let mut seeds = trigger.seeds.iter().copied().chain((0..).map(|step| fresh.nth(step))).filter(usable);
    let mut reached = false;
    proof.after = rerun::until_failure(trials, &usual, test, planned, &mut |trials, index| {
        let (seed, old) = (seeds.next().unwrap_or(fresh), (index as usize) < trigger.seeds.len());
        let (condition, seeded) = condition(&usual, finding, seed, old, is_unreal, index);
        let run = control::checked_run(trials, baseline, cleared, &condition)?;
        reached |= condition.timing == Timing::Untouched
            || !run.reached.is_empty()
            || !run.io_reached.is_empty()
            || !run.points_reached.is_empty();
        Ok((run, seeded.then_some(seed)))
    })?;
    // The control stage may have left the culprit out since.
    if let Some(reason) = why_undelayed(trials, report, finding).filter(|_| proof.after.is_stable()) {
        (proof.after.passed, proof.after.absent) = (0, Some(reason));
    } else if !reached {
        trials.note(format!("{test} no longer reaches any site, so its runs had no delays"));
    }
    Ok(proof)
}

/// A test that has become fragile is mended, unless the same line still breaks one that was fragile before, or its
/// sleep has only grown.
fn is_still_there(old: &Finding, new: &Finding) -> bool {
    let is_alike =
        |one: &Culprit| old.culprits.iter().any(|other| (&other.file, other.phase) == (&one.file, one.phase));
    let is_at_a_timer = |one: &Culprit| matches!(one.phase, Some(Phase::BeforeTimer | Phase::AfterTimer));
    match new.verdict {
        Verdict::Fragile if old.verdict == Verdict::Fragile => new.culprits.iter().any(is_alike),
        Verdict::Fragile => old.culprits.iter().any(is_at_a_timer) && new.culprits.iter().any(is_at_a_timer),
        verdict => verdict <= old.verdict.max(Verdict::Latent),
    }
}

/// Explores the test as it is now, and gives what breaks it. A longer sleep passes under
/// every seed and mends nothing, so what races it is held past it, however long it is.
fn search_again(trials: &mut Trials, baseline: &Baseline, old: &Finding) -> Result<Option<Finding>> {
    let is_timed = old.trigger.condition.timing != Timing::Untouched || old.cause == Cause::Unknown;
    if !is_timed || trials.subject.sources.user_files().is_empty() {
        return Ok(None);
    }
    let usual = Reach::usual(trials.subject.recipe.range.max);
    let reach = Reach {
        longest_sleep_ms: u32::MAX,
        late_timers: old.verdict == Verdict::Suspect,
        stalls: old.culprits.iter().any(|culprit| culprit.kind == SiteKind::Stall),
        ..usual
    };
    let judged = Selection::Tests([old.test.clone()].into_iter().chain(old.polluter.clone()).collect());
    let (lab, mut cases) = (&Lab::new(trials, baseline.clone()), Cases::default());
    let plan = traces::Plan {
        judged: &judged,
        first: &[],
        shard: None,
        bounds: Bounds { reach, allows_remote: false },
        bail: false,
    };
    traces::run(lab, &mut cases, &plan)?;
    let findings = with_judge(lab, |judge| judge.findings(&cases, &judged));
    let again = findings
        .into_iter()
        .find(|new| new.test == old.test && new.verdict <= old.verdict.clamp(Verdict::Fragile, Verdict::Suspect));
    for culprit in again.iter().filter(|again| is_still_there(old, again)).flat_map(|again| &again.culprits) {
        let is_long = culprit.delay_ms > lengths::with_room(usual.max_delay_ms);
        let is_past_a_sleep = is_long && old.verdict != Verdict::Fragile;
        let advice = if is_past_a_sleep {
            ". It still counts on a sleep, and a longer one only makes that rarer; wait for the work itself"
        } else {
            ""
        };
        lab.note(format!("{} at {} {}{advice}", old.test, culprit.place(), culprit.label()));
    }
    Ok(again)
}

/// Why passing runs would show only that the delays are off, if that is so.
fn why_undelayed(trials: &Trials, report: &Report, finding: &Finding) -> Option<String> {
    if finding.trigger.condition.timing == Timing::Untouched {
        return None;
    }
    let (sources, exclusions) = (&trials.subject.sources, &trials.injection.exclusions);
    let at_culprit = finding.culprits.iter().find_map(|culprit| {
        let left_out = exclusions.files.contains(&culprit.file)
            || exclusions.io && matches!(culprit.kind, SiteKind::Io | SiteKind::Stream)
            || exclusions.machine && culprit.phase.is_some() && culprit.kind != SiteKind::Io;
        let broken = left_out.then(|| format!("our text alone now breaks the suite in {}", culprit.file));
        broken.or_else(|| sources.why_undelayed(culprit))
    });
    let elsewhere = || {
        let (before, now) = (&report.sources.as_ref()?.ignore_comments, sources.state()?.ignore_comments);
        let more = now.values().sum::<u32>() > before.values().sum();
        let (path, _) = now.iter().find(|(path, comments)| more && before.get(*path) < Some(comments))?;
        Some(format!("{path} has a new comment that switches delays off"))
    };
    at_culprit.or_else(elsewhere).map(|reason| format!("{reason}, and a pass without the delays proves nothing"))
}

/// The condition of one run, and whether `seed` plays a part in it. A fix moves the sites, so old pins are of no use.
fn condition(usual: &Run, finding: &Finding, seed: Seed, old: bool, is_unreal: bool, index: u32) -> (Condition, bool) {
    let trigger = &finding.trigger;
    let mut condition = trigger.condition.clone();
    let shuffled = Selection::Sequence(order::shuffled(&usual.order, seed));
    match &trigger.condition.timing {
        Timing::Untouched | Timing::Quiet => {}
        // No seed stands for so bad a machine, so the pins are kept for as long as their lines are there.
        Timing::Pinned(_) if finding.verdict == Verdict::Fragile && index == 0 => return (condition, false),
        Timing::Seeded(_) if old => return (condition.with_timing(Timing::Seeded(seed)), true),
        _ if is_unreal => return (condition.with_timing(Timing::Seeded(seed)), true),
        _ => return (condition.with_timing(Timing::Realistic(seed)), true),
    }
    match finding.cause {
        // Every other run is the very order that failed.
        Cause::Order if index.is_multiple_of(2) => return (condition, false),
        Cause::Order => condition.selection = shuffled,
        Cause::Random | Cause::Unknown => {
            condition.random = Some(seed);
            condition.selection = if trigger.shuffle.is_some() { shuffled } else { condition.selection };
        }
        _ => return (condition, false),
    }
    (condition, true)
}
