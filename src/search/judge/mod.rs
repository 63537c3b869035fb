//! Says what follows from the ledger. Nothing here makes a run.

pub(super) mod evidence;
pub mod hint;
pub mod replay;
mod story;
mod verdict;

use std::collections::BTreeSet;

use evidence::Evidence;
use verdict::Ruling;

use super::{
    case::{Case, Cases},
    experiment::{Disturbance, Experiment, Fidelity, Input, Observation},
    ledger::{self, Ledger},
};
use crate::{
    analysis::{Count, Nature, holds},
    model::{
        At, Cause, Culprit, Finding, Hold, HoldTarget, Line, Margin, Phase, Recipe, Run, Seed, Selection, TestId,
        Timing, Trigger, Verdict,
    },
    subject::Subject,
};

pub struct Judge<'j> {
    pub subject: &'j Subject,
    /// The subject's, less what the suite cannot bear.
    pub recipe: Recipe,
    pub ledger: &'j Ledger,
}

impl Judge<'_> {
    /// A finding for each of the `judged` tests that has failed.
    pub fn findings(&self, cases: &Cases, judged: &Selection) -> Vec<Finding> {
        let tests = self.ledger.failing_tests().into_iter().filter(judged.holder());
        let of = |test: TestId| match cases.get(&test) {
            Some(case) => self.finding(case),
            None => self.finding(&Case { test, ..Case::default() }),
        };
        tests.filter_map(of).collect()
    }

    pub(super) fn verdict(&self, case: &Case) -> Option<(Verdict, Cause)> {
        verdict::rule(self.subject, self.ledger, case).map(|ruling| (ruling.verdict, ruling.cause))
    }

    pub(super) fn finding(&self, case: &Case) -> Option<Finding> {
        let Ruling { verdict, cause, evidence } = verdict::rule(self.subject, self.ledger, case)?;
        let mut finding = Finding::new(case.test.clone(), verdict, cause);
        finding.story.undisturbed = Some(self.ledger.undisturbed_count(&case.test).into());
        (finding.polluter, finding.needs) = (case.polluter.clone(), case.needs.clone());
        finding.story.generator = case.generator.clone();
        let failing = match (&evidence, &case.suspect) {
            (Some(evidence), Some(suspect)) => {
                self.rest_on(&mut finding, evidence);
                self.set_margin(&mut finding, suspect.margin);
                case.shortest.as_ref().unwrap_or(&suspect.experiment).clone()
            }
            _ => self.rest_on_a_failure(&mut finding)?,
        };
        self.set_trigger(&mut finding, &failing);
        let is_timed = failing.input.variation().is_none() && failing.input != Input::CONTROL;
        finding.hint = if is_timed && cause != Cause::Parallel {
            hint::for_timing(&finding, evidence.map(|evidence| evidence.nature).or(case.dismissal))
        } else {
            hint::for_cause(&finding, self.ledger.baseline.advice(&case.test))
        };
        replay::attach(self.subject, &self.recipe, &mut finding);
        Some(finding)
    }

    fn rest_on(&self, finding: &mut Finding, evidence: &Evidence) {
        let test = &finding.test.clone();
        let Some(Observation { run, input, .. }) = evidence.runs.iter().rfind(|one| one.run.failed(test)) else {
            return;
        };
        finding.quote(Some(run));
        finding.confidence = evidence.count.rate();
        finding.story.reproduced = (*input != Input::CONTROL).then(|| evidence.count.into());
        (finding.trigger.failures, finding.trigger.runs) = (evidence.count.failures, evidence.count.runs);
        if input.pins().next().is_none() {
            let lines = holds::during(run, test).take(holds::MOST_CULPRITS);
            finding.culprits = lines.filter_map(|hold| self.culprit(hold)).collect();
            return;
        }
        let culprit = |at: &At| {
            let mut held = holds::during(run, test).chain(&run.holds);
            let culprit = match held.find(|hold| (&hold.target, hold.call) == (&at.target, at.call)) {
                Some(hold) => self.culprit(hold)?,
                None => self.subject.sources.with_excerpt(self.subject.sources.culprit_at(at)?),
            };
            Some(Culprit { delay_ms: at.ms, ..culprit })
        };
        finding.culprits = input.pins().filter_map(culprit).collect();
        let passing = evidence::passing_trace(self.ledger, test);
        story::tell(&self.subject.sources, finding, run, passing.as_ref().map(|one| one.run.as_ref()));
    }

    /// A slow processor slows every line, so its culprit is the one at which the test fails, or else the test's first.
    fn set_margin(&self, finding: &mut Finding, margin: Option<Margin>) {
        match margin {
            Some(Margin::Ms(ms)) => finding.story.margin_ms = Some(ms),
            Some(Margin::Slowdown(factor)) => {
                let sources = &self.subject.sources;
                let Line { file, line } =
                    finding.story.failed_at.clone().unwrap_or_else(|| sources.start_of(&finding.test));
                let at = At { target: HoldTarget::Io { file, line, phase: Phase::Load }, call: 1, ms: 0 };
                finding.culprits = Vec::from_iter(sources.culprit_at(&at).map(|culprit| sources.with_excerpt(culprit)));
                finding.story.slowdown = Some(factor);
            }
            None => {}
        }
    }

    /// Quotes the failure that says most, and gives the experiment that it came from.
    fn rest_on_a_failure(&self, finding: &mut Finding) -> Option<Experiment> {
        let test = &finding.test.clone();
        let undisturbed = self.ledger.undisturbed(test).into_iter().find(|one| one.run.failed(test));
        let mut disturbed = self.ledger.disturbed_failures(test);
        disturbed.sort_by_key(|one| !evidence::stands_alone(self.subject, self.ledger, test, one));
        let crowded = self.ledger.of(test).find(|one| one.fidelity == Fidelity::Crowded && one.run.failed(test));
        let seen = undisturbed.or(disturbed.into_iter().next()).or(crowded)?;
        finding.quote(Some(&seen.run));
        let is_whole = |one: &Observation| one.input == seen.input || one.scope == *self.ledger.baseline.whole();
        let is_alike = |one: &Observation| seen.input == Input::CONTROL || one.input != Input::CONTROL;
        let count = ledger::count(test, &self.ledger.of(test).filter(is_whole).filter(is_alike).collect::<Vec<_>>());
        finding.confidence = count.rate();
        (finding.trigger.failures, finding.trigger.runs) = (count.failures, count.runs);
        let scope = if seen.input == Input::CONTROL { self.ledger.baseline.whole().clone() } else { seen.scope };
        Some(Experiment { test: test.clone(), scope, input: seen.input })
    }

    /// A proof must outlast the share of seeds that fail, and not the rate under one of them.
    fn set_trigger(&self, finding: &mut Finding, failing: &Experiment) {
        let (test, is_random) = (&failing.test, finding.cause == Cause::Random);
        let condition = failing.condition(self.subject, &self.ledger.baseline);
        let shuffle = failing.input.disturbances().iter().find_map(|one| match one {
            Disturbance::Shuffled(seed) => Some(*seed),
            _ => None,
        });
        let mut inputs = Vec::new();
        let mut seeded: Vec<(Seed, bool)> = Vec::new();
        for one in
            self.ledger.of(test).filter(|one| one.fidelity == Fidelity::Fresh || finding.cause == Cause::Parallel)
        {
            let Some(seed) = self.seed_of(&one.input, is_random).filter(|_| !inputs.contains(&one.input)) else {
                continue;
            };
            seeded.push((seed, one.run.failed(test)));
            inputs.push(one.input);
        }
        let is_seeded = is_random || failing.input.variation().is_none() && failing.input != Input::CONTROL;
        let seeds: Vec<_> = seeded.iter().filter(|(_, failed)| *failed && is_seeded).map(|(seed, _)| *seed).collect();
        let by_seed: Count = seeded.iter().map(|(_, failed)| *failed).collect();
        let Trigger { failures, runs, .. } = finding.trigger;
        let Count { failures, runs } = if seeds.is_empty() { Count { failures, runs } } else { by_seed };
        let own = if is_random { condition.random } else { self.seed_of(&failing.input, false) };
        finding.seed = own.or(shuffle).or(seeds.first().copied());
        // Runs under one seed say nothing of how the test does when left alone.
        finding.story.undisturbed = finding.story.undisturbed.filter(|_| !is_random);
        finding.trigger = Trigger { condition, shuffle, seeds, failures, runs };
    }

    /// The seed of its draws, or else of its delays.
    fn seed_of(&self, input: &Input, of_draws: bool) -> Option<Seed> {
        match (input, input.disturbances()) {
            (Input::Scheduled(Timing::Seeded(seed) | Timing::Realistic(seed)), _) if !of_draws => Some(*seed),
            (_, [Disturbance::Random(seed)]) if of_draws => Some(*seed),
            (Input::Exactly(_), [] | [Disturbance::RareDraw(_)]) if of_draws => self.ledger.baseline.condition.random,
            _ => None,
        }
    }

    fn culprit(&self, hold: &Hold) -> Option<Culprit> {
        Some(self.subject.sources.with_excerpt(self.subject.sources.culprit(hold)?))
    }

    /// For a replay: the user asked for these very disturbances, whether or not a machine could bring them about, so
    /// there is nothing to search for. Any pins are the culprits.
    pub fn take_as_asked(&self, finding: &mut Finding) {
        let test = &finding.test.clone();
        let is_open = matches!(finding.verdict, Verdict::Unexplained | Verdict::Inconclusive);
        let Some(seen) = self.ledger.disturbed_failures(test).into_iter().next().filter(|_| is_open) else { return };
        (finding.verdict, finding.cause) = (Verdict::Unexplained, Cause::Timing);
        let nature =
            matches!(seen.input, Input::Scheduled(Timing::Pinned(_))).then(|| self.blame_the_pins(finding, &seen.run));
        finding.hint = hint::for_timing(finding, nature);
    }

    fn blame_the_pins(&self, finding: &mut Finding, run: &Run) -> Nature {
        let mut seen = BTreeSet::new();
        let held: Vec<_> = run.holds.iter().filter(|hold| seen.insert(&hold.target)).collect();
        finding.culprits = held.iter().filter_map(|hold| self.culprit(hold)).collect();
        let pins: Vec<_> = held.iter().map(|hold| hold.at()).collect();
        let nature = evidence::nature_under(self.subject, self.ledger, &finding.test, run, &pins);
        if !held.is_empty() && !nature.is_an_artefact() {
            finding.verdict = verdict::of_nature(nature);
        }
        finding.cause = held.iter().map(|hold| Disturbance::At(hold.at()).cause()).min().unwrap_or(finding.cause);
        story::tell(&self.subject.sources, finding, run, None);
        nature
    }
}
