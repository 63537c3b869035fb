//! `test`: baseline, scan, confirm, explain, judge.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    session::{Session, Setup},
    stages::{
        confirm::SeededRuns,
        explain::{self, Explanations},
        judge,
        probes::Probes,
        reach,
        scan::{self, Scanned},
        tabulate,
    },
};
use crate::{
    model::{Cause, Condition, Disturb, Job, Report, Seed, Selection, Verdict, usage},
    project::{changes, select},
    runner::{Ability, RUNNERS, Runner},
    trials::{Trials, baseline, own_fault},
};

pub use super::stages::scan::Plan;

/// The runs that explanations may take unless `--max-runs` says otherwise.
pub const DEFAULT_MAX_RUNS: u32 = 300;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub scan: Plan,
    pub only: Vec<String>,
    /// Delay only the files changed since this commit.
    pub changed: Option<String>,
    pub explain: bool,
    pub max_runs: u32,
    /// The fingerprint of the sources that a replay command was made for.
    pub replay: Option<String>,
    pub random: Option<Seed>,
}

pub fn run(setup: Setup, options: &Options) -> Result<Report> {
    let (mut session, plan) = (Session::open(setup)?, &options.scan);
    if let Some(base) = &options.changed
        && !keep_to_changes(&mut session, base)?
    {
        return session.report(|trials| {
            trials.note(format!("no source file has changed since {base}, so there is nothing to test"));
            Ok(Report { shard: plan.shard, ..trials.report(Job::Test, plan.seed) })
        });
    }
    session.widen(plan.jobs)?;
    session.load_sources(plan.seed)?;
    if options.replay.is_none() && plan.pins.is_empty() {
        session.forget_old_logs();
    }
    session.report(|trials| stages(trials, options))
}

pub(super) fn stages(trials: &mut Trials, options: &Options) -> Result<Report> {
    let (subject, plan) = (trials.subject, &options.scan);
    check_sources(trials, options)?;
    trials.end_after(plan.time_budget);
    let related = options.changed.as_ref().map(|_| Selection::Related(subject.recipe.include.clone()));
    let condition =
        Condition { selection: related.unwrap_or_default(), random: options.random, ..Condition::default() };
    let mut baseline = baseline::run(trials, condition, &options.only)?;
    if let Some(runner) = baseline.undisturbable_runner() {
        return Err(takes_no_delays(runner));
    }
    baseline::rerun_failures(trials, &mut baseline)?;

    let before_scan = trials.account().runs;
    let Scanned { records, aimed, inquiries } =
        if baseline.any_passed() { scan::run(trials, &mut baseline, plan)? } else { Scanned::default() };
    let control_runs = trials.account().runs - before_scan - records.len() as u32;
    trials.allow(Some(options.max_runs.saturating_sub(control_runs)));

    let mut seeded = SeededRuns::new(subject, &records, aimed, BTreeSet::new());
    let mut probes = Probes::new(trials, &baseline);
    let mut explanations = Explanations::new();
    if options.explain && options.replay.is_none() && plan.pins.is_empty() {
        explanations = explain::run(&mut probes, &mut seeded, inquiries)?;
    }
    let mut findings = judge::findings(&probes, &seeded, &explanations);
    if options.replay.is_some() || !plan.pins.is_empty() {
        // The user asked for these very disturbances, whether or not a machine could bring them about.
        let open =
            findings.iter_mut().filter(|one| one.verdict == Verdict::Inconclusive && one.cause == Cause::Unknown);
        open.for_each(|finding| (finding.verdict, finding.cause) = (Verdict::Unexplained, Cause::Timing));
    }
    if !plan.pins.is_empty() {
        findings.iter_mut().for_each(|finding| judge::blame_the_pins(&probes, &seeded, finding));
    } else if !options.explain
        && findings.iter().any(|one| matches!(one.verdict, Verdict::Unexplained | Verdict::Inconclusive))
    {
        trials.cut_short("--no-explain skipped the search for causes".into());
    }

    let mut no_evidence = reach::why_silent(subject, &baseline, &records, !plan.pins.is_empty());
    // A change with no waits in it, or a fix that removed one, rightly leaves nothing to delay.
    let tests_ran = records.is_empty() || records.iter().any(|record| !record.run.void);
    if let Some(reason) = no_evidence.take_if(|_| tests_ran && (options.changed.is_some() || options.replay.is_some()))
    {
        trials.note(reason);
    }
    let unstarted = trials.account().cut_short.clone().filter(|_| records.is_empty() && baseline.any_passed());
    let no_evidence = no_evidence.or(unstarted.map(|reason| format!("no disturbed run was made: {reason}")));
    let ours = own_fault::find(trials, &baseline, &findings)?;
    let report = tabulate::run(trials.report(Job::Test, plan.seed), &records, findings, &ours);
    let report = Report { undisturbed_files: reach::undisturbed_files(trials, &baseline), ..report };
    let no_evidence = report.no_evidence.clone().or(no_evidence);
    Ok(Report { reach: reach::by_package(subject, &records), no_evidence, shard: plan.shard, ..report })
}

/// False if no source has changed.
fn keep_to_changes(session: &mut Session, base: &str) -> Result<bool> {
    let changed = changes::since(session.project_root(), base)?;
    let sources = select::files(session.project_root(), &session.subject.recipe)?.sources;
    session.subject.recipe.include = sources.into_iter().filter(|path| changed.contains(path)).collect();
    Ok(!session.subject.recipe.include.is_empty())
}

fn check_sources(trials: &mut Trials, options: &Options) -> Result<()> {
    let (sources, pins) = (&trials.subject.sources, &options.scan.pins);
    if let Some(fingerprint) = &options.replay {
        if *fingerprint != sources.fingerprint(pins) {
            trials.note("the sources have changed since this replay was made, so its delays may land elsewhere; `flake-monster prove` checks a fix".into());
        }
        return Ok(());
    }
    sources.check_pins(pins)?;
    let recipe = &trials.subject.recipe;
    let needs_no_sites = (recipe.io || recipe.disturb != Disturb::Delays) && !sources.user_files().is_empty();
    if sources.sites().next().is_none() && options.changed.is_none() && !needs_no_sites {
        let is_named = |runner: &&Runner| recipe.test_command.contains(runner.hook.name);
        if let Some(runner) = RUNNERS.iter().filter(is_named).find(|runner| !runner.can(Ability::TakesDisturbances)) {
            return Err(takes_no_delays(runner.hook.name));
        }
        return Err(usage(
            "there is nothing to delay: no source file has async code",
            "run it in the project's folder, or name the source files",
        ));
    }
    Ok(())
}

fn takes_no_delays(runner: &str) -> anyhow::Error {
    usage(
        format!("the tests run under {runner}, and `test` can delay only JavaScript and TypeScript"),
        "run `flake-monster hunt`, which varies their order, environment, workers and seeds",
    )
}
