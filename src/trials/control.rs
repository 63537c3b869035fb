//! The control stage: the injected text with no yield at all, to tell our own damage from a finding.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{Trials, baseline::Baseline};
use crate::{
    analysis::{at_once, effort, narrow},
    model::{Condition, Disturb, Fact, Run, TestId, Timing},
};

/// How many times files at fault are looked for. Each search costs several runs, and finds every file that breaks
/// the same tests.
const SEARCHES_FOR_FILES: usize = 4;
/// Linters, module-level sites, the exit code, the clocks and I/O can each be left out once, and then comes a last run.
const OTHER_REMEDIES: usize = 6;

/// How much of our text a control run has shown to be harmless.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cleared {
    #[default]
    Nothing,
    Functions,
    TopLevelToo,
}

/// Runs `condition`. The first failure calls for the control run; if that shows damage and mends it,
/// the run is made again.
pub fn checked_run(
    trials: &mut Trials,
    baseline: &mut Baseline,
    cleared: &mut Cleared,
    condition: &Condition,
) -> Result<Run> {
    let run = trials.run(condition)?;
    let is_suspect = !casualties(baseline, &run).is_empty();
    if is_suspect && has_mended(trials, baseline, cleared, &condition.timing)? {
        trials.run(condition)
    } else {
        Ok(run)
    }
}

/// For a run under `timing` that had a new failure: makes the control run, unless an earlier one answers for that text.
/// True if it showed damage and mended it, so that the run is void.
pub fn has_mended(
    trials: &mut Trials,
    baseline: &mut Baseline,
    cleared: &mut Cleared,
    timing: &Timing,
) -> Result<bool> {
    let top_level = trials.subject.is_forced(timing) && trials.has_top_level_sites();
    let needed = if top_level { Cleared::TopLevelToo } else { Cleared::Functions };
    if *timing == Timing::Untouched || *cleared >= needed {
        return Ok(false);
    }
    trials.injection.top_level_when_quiet = top_level;
    let mended = control(trials, baseline);
    trials.injection.top_level_when_quiet = false;
    *cleared = needed;
    mended
}

/// The tests that fail in `run` and never have undisturbed.
pub fn casualties(baseline: &Baseline, run: &Run) -> BTreeSet<TestId> {
    run.failures().filter(|test| baseline.count(test).failures == 0).cloned().collect()
}

/// Whether anything had to be mended.
fn control(trials: &mut Trials, baseline: &mut Baseline) -> Result<bool> {
    for round in 0..SEARCHES_FOR_FILES + OTHER_REMEDIES {
        let run = trials.run(&baseline.with_timing(Timing::Quiet))?;
        let damage = casualties(baseline, &run);
        if damage.is_empty() || !is_ours(trials, baseline, &damage, &run)? {
            baseline.add(run);
            return Ok(round > 0);
        }
        let damage = Damage { baseline, run: &run, tests: &damage };
        if !damage.mend(trials, round < SEARCHES_FOR_FILES)? {
            let (test, message) = (damage.tests.iter())
                .find_map(|test| Some((test, &run.failure(test)?.message)))
                .expect("the damage is a failure");
            bail!(
                "the suite fails on our injected text even with no delay running, so nothing can be judged\n\
                 {test}: {message}\nlog: {}\n\
                 help: if the command has a lint, format, type or coverage step, give only the test runner with --cmd; \
                 if a test reads source text, --exclude those files",
                run.log
            );
        }
    }
    bail!("the control run kept failing in new ways\nhelp: give only the test runner with --cmd, or name fewer files")
}

/// A test that fails by chance can look like damage. Damage fails with our text and passes without, each time.
fn is_ours(trials: &mut Trials, baseline: &mut Baseline, damage: &BTreeSet<TestId>, damaged: &Run) -> Result<bool> {
    let mut steady = damage.clone();
    let lost = baseline.first().tests().filter(|test| damage.contains(test) || damaged.is_blocked(test)).count();
    let rounds = (0..effort::damage_rounds(lost, damaged.timed_out)).flat_map(|_| [Timing::Untouched, Timing::Quiet]);
    for timing in [Timing::Quiet].into_iter().chain(rounds) {
        let run = trials.run(&baseline.with_timing(timing.clone()))?;
        steady.retain(|test| run.failed(test) == (timing == Timing::Quiet));
        if timing == Timing::Untouched || steady.is_empty() {
            baseline.add(run);
        }
        if steady.is_empty() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Tests that our text alone broke in `run`.
struct Damage<'a> {
    baseline: &'a Baseline,
    run: &'a Run,
    tests: &'a BTreeSet<TestId>,
}

impl Damage<'_> {
    fn remains(&self, trials: &mut Trials) -> Result<bool> {
        let run = trials.run(&self.baseline.with_timing(Timing::Quiet))?;
        Ok(self.tests.iter().any(|test| run.failed(test)))
    }

    /// Takes the mildest step that may end the damage. False if there is none left.
    fn mend(&self, trials: &mut Trials, may_drop_files: bool) -> Result<bool> {
        let (run, usual) = (self.run, self.baseline.first());
        let only_exit_code = self.tests.iter().all(TestId::is_whole_command);
        if only_exit_code && run.facts.contains(&Fact::Linter) && !trials.injection.exclusions.linters {
            trials.injection.exclusions.linters = true;
            trials.note("the command's lint step rejects our injected text, so it is skipped in delayed runs; to save its time, give only the test runner with --cmd".into());
            return Ok(true);
        }
        if std::mem::take(&mut trials.injection.top_level_when_quiet) {
            if !self.remains(trials)? {
                trials.injection.exclusions.top_level_sites = true;
                trials.note(
                    "top-level `await` breaks this suite, so the module-level sites are dropped (--top-level off)"
                        .into(),
                );
                return Ok(true);
            }
            trials.injection.top_level_when_quiet = true;
        }
        let all_ran = usual.parsed && usual.tests().all(|test| run.passed(test) || run.failed(test));
        if only_exit_code && !run.timed_out && all_ran {
            trials.injection.exclusions.exit_code = true;
            trials.note("with our text in, the command fails after its tests pass, as a coverage threshold or lint step would, so only the tests' own results count; give only the test runner with --cmd to count crashes too".into());
            return Ok(true);
        }
        // Looking for the files behind a hang would cost the whole time limit at each step.
        Ok(!run.timed_out && self.drop_files_or_io(trials, may_drop_files)?)
    }

    fn drop_files_or_io(&self, trials: &mut Trials, may_drop_files: bool) -> Result<bool> {
        let (files, before) = (&trials.subject.sources.files, trials.injection.exclusions.files.clone());
        let suspects: Vec<_> =
            files.iter().map(|file| file.path.clone()).filter(|path| !before.contains(path)).collect();
        let mut remains_with_only = |kept: &[String]| {
            trials.injection.exclusions.files.extend(suspects.iter().filter(|path| !kept.contains(path)).cloned());
            let remains = self.remains(trials);
            trials.injection.exclusions.files = before.clone();
            remains
        };
        if remains_with_only(&[])? {
            if trials.recipe().disturb != Disturb::Delays {
                trials.injection.exclusions.machine = true;
                if !self.remains(trials)? {
                    trials.note("wrapping the clocks and streams breaks this suite, so only delays are tried (--disturb delays)".into());
                    return Ok(true);
                }
                trials.injection.exclusions.machine = false;
            }
            let had_io = trials.recipe().io;
            if had_io {
                trials.injection.exclusions.io = true;
                trials.note("wrapping Node's I/O breaks this suite, so I/O is not delayed (--no-io)".into());
            }
            return Ok(had_io);
        }
        let guilty = if may_drop_files {
            at_once(narrow(suspects.clone(), 1, async |kept: &[String]| remains_with_only(kept)))?
        } else {
            Vec::new()
        };
        let excluded = &mut trials.injection.exclusions.files;
        excluded.extend(guilty.iter().cloned());
        let some_left = files.iter().any(|file| !excluded.contains(&file.path) && !file.survey.sites().is_empty());
        if guilty.is_empty() || !some_left {
            return Ok(false);
        }
        let names = guilty.join(" and ");
        trials.note(format!("our text alone breaks the suite in {names}, so no delays go there (--exclude)"));
        Ok(true)
    }
}
