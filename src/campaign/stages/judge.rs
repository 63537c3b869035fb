//! The last stage of a search for races: a finding for each test that failed. It makes no run.

use std::collections::BTreeSet;

use super::{
    confirm::SeededRuns,
    explain::{self, Explanation, Explanations},
    narrow::Pinned,
    probes::Probes,
    story,
};
use crate::{
    analysis::{Count, Nature},
    campaign::{command, hint},
    model::{Cause, Culprit, Finding, Phase, TestId, Timing, Trigger, Verdict},
};

pub fn findings(probes: &Probes, seeded: &SeededRuns, explanations: &Explanations) -> Vec<Finding> {
    let tests = seeded.failing_tests(probes.baseline.runs());
    let crowded = seeded.scan.iter().filter_map(|record| record.beside_others.as_ref()).flat_map(|run| run.failures());
    let crowded: BTreeSet<_> = crowded.filter(|test| !tests.contains(test)).collect();
    let judged = tests.iter().map(|test| finding(probes, seeded, test, explanations.get(test)));
    judged.chain(crowded.into_iter().map(|test| only_beside_others(probes, seeded, test))).collect()
}

/// Two runs of one suite may rightly fight over a port, so this does not gate. It may also be a race that only load
/// brings out, so it is not dropped.
fn only_beside_others(probes: &Probes, seeded: &SeededRuns, test: &TestId) -> Finding {
    let tries = seeded.scan.iter().filter_map(|record| Some((record, record.beside_others.as_deref()?)));
    let failing: Vec<_> = tries.filter(|(_, run)| run.failed(test)).collect();
    let (record, run) = failing[0];
    let (failures, runs) = (failing.len() as u32, (failing.len() + seeded.scan.len()) as u32);
    let seeds = failing.iter().map(|(record, _)| record.seed).collect();

    let mut finding = Finding::new(test.clone(), Verdict::Inconclusive, Cause::Parallel);
    finding.quote(Some(run));
    (finding.seed, finding.confidence) = (Some(record.seed), Count { failures, runs }.rate());
    let condition = probes.baseline.with_timing(record.timing.clone());
    finding.trigger = Trigger { condition, shuffle: None, seeds, failures, runs };
    finding.hint = hint::for_cause(&finding, probes.baseline.advice(test));
    command::attach(probes.trials, &mut finding);
    finding
}

pub fn finding(probes: &Probes, seeded: &SeededRuns, test: &TestId, explanation: Option<&Explanation>) -> Finding {
    let evidence = explain::evidence(probes, seeded, test, explanation);
    let (verdict, cause) = evidence.judge();
    let pinned = explanation.and_then(|explanation| explanation.pinned.as_ref());
    let pinned = pinned.filter(|_| evidence.names_culprits() && cause == Cause::Timing);
    let mut failing: Vec<_> = seeded.records().filter(|record| record.run.failed(test)).collect();
    failing.sort_by_key(|record| seeded.realism(record, test));
    let scanned = Count::of(test, seeded.scan.iter().map(|record| &record.run));
    let delayed = if scanned.failures > 0 { scanned } else { evidence.natural };
    let by_itself = evidence.undisturbed.failures > 0 && pinned.is_none();
    let measured = if by_itself { evidence.undisturbed + delayed } else { delayed };
    let pinned_runs = pinned.iter().flat_map(|pinned| pinned.runs.iter().rev());
    let mut runs = pinned_runs.chain(failing.iter().map(|record| &record.run)).chain(probes.undisturbed(test));

    let mut finding = Finding::new(test.clone(), verdict, cause);
    finding.quote(runs.find(|run| run.failed(test)));
    finding.confidence = pinned.map_or(measured, |pinned| Count::of(test, &pinned.runs)).rate();
    finding.culprits = pinned.map(|pinned| with_excerpts(probes, &pinned.culprits)).unwrap_or_default();
    finding.cause = cause_of(&finding);
    finding.polluter = pinned.and_then(|pinned| pinned.leaked_by.clone());
    finding.story.undisturbed = Some(evidence.undisturbed.into());
    finding.story.reproduced = pinned.map(|pinned| Count::of(test, &pinned.runs).into());
    if let Some(run) = pinned.and_then(|pinned| pinned.runs.iter().rfind(|run| run.failed(test))) {
        let passing = probes.undisturbed(test).filter(|run| run.passed(test) && !run.moments_of(test).is_empty());
        story::tell(&probes.trials.subject.sources, &mut finding, run, passing.last());
    }
    let leads = if by_itself { &[] } else { &failing[..] };
    finding.seed = leads.first().map(|record| record.seed);
    let condition = match (pinned, leads.first()) {
        (Some(pinned), _) => {
            let timing = Timing::Pinned(pinned.culprits.iter().map(Culprit::pin).collect());
            probes.baseline.with_timing(timing).with_selection(pinned.selection.clone())
        }
        (None, Some(record)) => probes.baseline.with_timing(record.timing.clone()),
        (None, None) => probes.baseline.condition.clone(),
    };
    let is_all = condition.selection == *probes.whole();
    let condition = if is_all { condition.with_selection(probes.baseline.asked.clone()) } else { condition };
    let by_seed = leads.iter().filter(|record| !matches!(record.timing, Timing::Pinned(_)));
    let seeds = by_seed.map(|record| record.seed).collect();
    finding.trigger = Trigger { condition, shuffle: None, seeds, failures: measured.failures, runs: measured.runs };
    finding.hint = hint::for_timing(&finding, evidence.pinned.map(|(_, nature)| nature));
    command::attach(probes.trials, &mut finding);
    finding
}

/// Under `--site` there is nothing to search for: the pins are the culprits.
pub fn blame_the_pins(probes: &Probes, seeded: &SeededRuns, finding: &mut Finding) {
    let failing = seeded.scan.iter().find(|record| record.run.failed(&finding.test));
    let Some(record) = failing.filter(|_| finding.verdict == Verdict::Unexplained) else { return };
    let sources = &probes.trials.subject.sources;
    let mut seen = BTreeSet::new();
    let held = record.run.holds.iter().filter_map(|hold| sources.culprit(hold));
    let culprits: Vec<_> = held.filter(|culprit| seen.insert((culprit.pin().place, culprit.phase))).collect();
    finding.culprits = with_excerpts(probes, &culprits);
    let pinned = Pinned::new(probes.whole().clone(), culprits, vec![record.run.clone()]);
    let nature = pinned.nature(probes, &finding.test);
    finding.verdict = match nature {
        _ if finding.culprits.is_empty() => Verdict::Unexplained,
        Nature::Real => Verdict::Flaky,
        Nature::Instant | Nature::Unawaited => Verdict::Latent,
        Nature::LateTimer => Verdict::Suspect,
        Nature::Forced | Nature::Slowdown => Verdict::Unexplained,
    };
    finding.cause = cause_of(finding);
    story::tell(sources, finding, &record.run, None);
    finding.hint = hint::for_timing(finding, Some(nature));
}

/// Where a slowness is needed as well, that is what to mend.
fn cause_of(finding: &Finding) -> Cause {
    let causes = finding.culprits.iter().map(|culprit| culprit.phase.map_or(Cause::Timing, Phase::cause));
    causes.min().unwrap_or(finding.cause)
}

fn with_excerpts(probes: &Probes, culprits: &[Culprit]) -> Vec<Culprit> {
    culprits.iter().map(|culprit| probes.trials.subject.sources.with_excerpt(culprit.clone())).collect()
}
