//! Tries each finding on the base commit: first by its own replay, which is quick and exact, and then by a search.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    time::{Instant, SystemTime},
};

use anyhow::{Result, bail};

use super::{Gate, replays};
use crate::{
    analysis::{lineage::Lineage, novelty},
    campaign::{hunt, reach, session::Session, test},
    model::{Cause, Condition, Event, Finding, Job, Report, Selection, TestId, Timing, Verdict, is_test_path, listed},
    process::signals,
    project::changes::Changes,
    search::{Cases, Lab, with_judge},
    trials::{
        Trials,
        baseline::{self, Baseline},
        control::Cleared,
    },
};

pub struct Comparison<'c> {
    pub gate: &'c Gate<'c>,
    pub lineage: &'c Lineage,
    pub deadline: Option<Instant>,
}

/// What the base has shown of one finding, with the words for that.
enum Ruling {
    New(String),
    Old(String),
    Open(String),
}

const ABSENT: &str = "the test is not there";
const PASSES: &str = "the test passes there, whatever breaks it here";

impl Comparison<'_> {
    pub fn run(&self, session: &mut Session, report: &mut Report) {
        let Report { findings, analysis, notes, settings, total_runs, .. } = report;
        let mut open = Vec::new();
        for finding in findings.iter_mut() {
            match finding.verdict {
                _ if self.lineage.homes(&finding.test).is_empty() => self.rule(finding, Ruling::New(ABSENT.into())),
                Verdict::Inconclusive | Verdict::Artefact => {
                    self.rule(finding, Ruling::Open("it was not tried there".into()))
                }
                _ => open.push(finding),
            }
        }
        if open.is_empty() {
            return;
        }
        let result = (|| {
            signals::check()?;
            session.tell(Event::Trying("the findings on the base commit".into()));
            let began = SystemTime::now();
            let changes = session.go_back(self.gate.base, settings.clone())?;
            if open.iter().any(|finding| is_timed(finding)) {
                session.load_sources(self.gate.seed)?;
            }
            session.run(|trials| {
                let result = self.stages(trials, &mut open, &analysis.tests().collect(), (&changes, began));
                *total_runs += trials.account().runs;
                result
            })
        })();
        if let Err(error) = result {
            let cause = error.to_string().lines().next().unwrap_or_default().to_owned();
            let note = format!(
                "the base commit could not be run in full ({cause}), so a finding left open gates only if the change touched its test or its culprit"
            );
            session.tell(Event::Note(note.clone()));
            notes.push(note);
        }
        for finding in open.into_iter().filter(|finding| finding.new.is_none()) {
            self.rule(finding, Ruling::Open("it could not be tried there".into()));
        }
    }

    fn rule(&self, finding: &mut Finding, ruling: Ruling) {
        let (is_new, reason) = match ruling {
            Ruling::New(reason) => (true, reason),
            Ruling::Old(reason) => (false, reason),
            Ruling::Open(reason) if self.lineage.touches(finding) => {
                (true, format!("{reason}, and the change touches its test or its culprit"))
            }
            Ruling::Open(reason) => {
                (false, format!("{reason}, and the change touches neither its test nor its culprit"))
            }
        };
        (finding.new, finding.on_base) = (Some(is_new), Some(reason));
    }

    fn stages(
        &self,
        trials: &mut Trials,
        open: &mut [&mut Finding],
        today: &BTreeSet<&TestId>,
        (changes, began): (&Changes, SystemTime),
    ) -> Result<()> {
        trials.end_after(self.deadline.map(|end| end.saturating_duration_since(Instant::now()) + trials.elapsed()));
        let (selection, random) =
            (replays::company(open, self.lineage), (self.gate.job == Job::Hunt).then_some(self.gate.seed));
        let mut baseline = baseline::run(trials, Condition { selection, random, ..Condition::default() }, &[])?;
        self.check_that_it_is_built(trials, &baseline, changes, began)?;
        baseline::rerun_failures(trials, &mut baseline)?;
        let usual = baseline.first().clone();
        let named = open.iter().flat_map(|finding| replays::tests_of(finding)).collect();
        let pairs =
            self.lineage.counterparts(&named, today, &usual.tests().chain([&TestId::whole_command()]).collect());

        let (mut cleared, mut unshown, mut unrunnable) = (Cleared::default(), Vec::new(), Vec::new());
        for finding in open.iter_mut() {
            match self.without_a_search(trials, (&mut baseline, &mut cleared), finding, &pairs)? {
                Some(ruling) => {
                    unrunnable.extend(matches!(ruling, Ruling::Open(_)).then(|| finding.test.to_string()));
                    self.rule(finding, ruling)
                }
                None => unshown.push(finding),
            }
        }
        let sought: Vec<_> = unshown.iter().map(|finding| (pairs[&finding.test].clone(), finding.cause)).collect();
        let found = self.search(trials, baseline, &sought)?;
        let cut_short = trials.account().cut_short.clone();
        for finding in unshown {
            let ruling = match found.iter().find(|old| old.test == pairs[&finding.test]) {
                Some(old) if novelty::is_as_bad(old, finding, &trials.subject.recipe) => Ruling::Old(what_of(old)),
                Some(old) if old.verdict <= Verdict::Fragile => Ruling::New(what_of(old)),
                _ if cut_short.is_some() => continue,
                _ => self.after_passes(finding),
            };
            self.rule(finding, ruling);
        }
        match cut_short {
            Some(reason) if open.iter().any(|finding| finding.new.is_none()) => bail!("{reason}"),
            _ if !unrunnable.is_empty() => bail!("it gives no verdict on {}", listed(&unrunnable)),
            _ => Ok(()),
        }
    }

    /// Nothing if only a search can tell.
    fn without_a_search(
        &self,
        trials: &mut Trials,
        (baseline, cleared): (&mut Baseline, &mut Cleared),
        finding: &Finding,
        pairs: &BTreeMap<TestId, TestId>,
    ) -> Result<Option<Ruling>> {
        let has_loaded =
            |file: &String| baseline.first().tests().any(|test| test.file == *file && baseline.first().passed(test));
        let Some(old) = pairs.get(&finding.test) else {
            let is_absent = self.lineage.homes(&finding.test).iter().all(has_loaded);
            return Ok(Some(if is_absent {
                Ruling::New(ABSENT.into())
            } else {
                Ruling::Open("its file does not run there".into())
            }));
        };
        let count = baseline.count(old);
        if finding.polluter.as_ref().is_some_and(|polluter| !pairs.contains_key(polluter)) && !count.always() {
            return Ok(Some(Ruling::New("its polluter is not there".into())));
        }
        let is_broken = finding.verdict == Verdict::DeterministicFail;
        let condition = replays::condition(finding, self.lineage, pairs, &trials.subject.recipe);
        let is_usual =
            |one: &Condition| *one == Condition { selection: one.selection.clone(), ..baseline.condition.clone() };
        match (count.always(), is_broken) {
            (true, false) if !condition.as_ref().is_some_and(is_usual) || finding.cause == Cause::Unknown => {
                return Ok(Some(Ruling::Open("the test always fails there".into())));
            }
            (true, _) => return Ok(Some(Ruling::Old("the test always fails there too".into()))),
            (false, true) => return Ok(Some(Ruling::New("the test passes there".into()))),
            _ if count.failures > 0 => return Ok(Some(Ruling::Old("the test fails by itself there at times".into()))),
            _ => {}
        }
        let Some(condition) = condition else { return Ok(None) };
        let runs = novelty::passes_needed(finding).unwrap_or(novelty::RERUNS_OF_A_RARE_FAILURE);
        if replays::fails(trials, (baseline, cleared), (finding, old), &condition, runs)? {
            return Ok(Some(Ruling::Old("the same thing breaks the test there".into())));
        }
        // An edit moves what a pin or a seed hits. A time zone or an order stays what it is.
        Ok((!is_timed(finding) && finding.cause != Cause::Random).then(|| self.after_passes(finding)))
    }

    fn after_passes(&self, finding: &Finding) -> Ruling {
        match novelty::passes_needed(finding) {
            Some(_) => Ruling::New(PASSES.into()),
            None => Ruling::Open("it fails too seldom for passes there to tell".into()),
        }
    }

    fn search(&self, trials: &mut Trials, baseline: Baseline, sought: &[(TestId, Cause)]) -> Result<Vec<Finding>> {
        let Gate { seed, allows_remote, .. } = *self.gate;
        let tests_with = |is_random| {
            Vec::from_iter(
                sought.iter().filter(|(_, cause)| is_random == (*cause == Cause::Random)).map(|(test, _)| test.clone()),
            )
        };
        let (random, timed) = (tests_with(true), tests_with(false));
        let all = Selection::Tests([random.clone(), timed.clone()].concat());
        let (lab, mut cases) = (&Lab::new(trials, baseline), Cases::default());
        if !random.is_empty() {
            hunt::try_other_draws(lab, &mut cases, seed, &Selection::Tests(random))?;
        }
        if !timed.is_empty() {
            let (seeds, judged) = (test::Plan { seed, ..Default::default() }, Selection::Tests(timed));
            lab.with_trials(|trials| trials.allow(Some(test::DEFAULT_MAX_RUNS)));
            test::search(
                lab,
                &mut cases,
                &test::Options { seeds, judged, explain: true, allows_remote, ..Default::default() },
            )?;
        }
        Ok(with_judge(lab, |judge| judge.findings(&cases, &all)))
    }

    /// The copy has today's build, which git does not know. Unless the command has made it anew, the tests ran today's code.
    fn check_that_it_is_built(
        &self,
        trials: &Trials,
        baseline: &Baseline,
        changes: &Changes,
        began: SystemTime,
    ) -> Result<()> {
        let is_stale = |file: &&String| {
            let modified = fs::metadata(trials.subject.root.join(file)).and_then(|found| found.modified());
            file.split('/').any(|part| reach::BUILD_FOLDERS.contains(&part)) && modified.is_ok_and(|time| time < began)
        };
        let stale: Vec<_> = baseline.first().loaded.iter().filter(is_stale).cloned().collect();
        if self.lineage.after.keys().any(|path| !is_test_path(path))
            && let Some(built) = changes.ignored(&stale)?.first()
        {
            bail!("its tests load {built}, which the command does not build anew");
        }
        Ok(())
    }
}

fn is_timed(finding: &Finding) -> bool {
    finding.trigger.condition.timing != Timing::Untouched || finding.cause == Cause::Unknown
}

fn what_of(old: &Finding) -> String {
    let margin = old.story.margin().map(|margin| format!(", with a margin of {margin}")).unwrap_or_default();
    format!("the test is {} there{margin}", old.verdict.to_string().replace('_', " "))
}
