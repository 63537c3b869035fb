//! `test`: the baseline, the exploration of every test's trace, and a few seeds.

use std::time::Duration;

use anyhow::Result;

use super::{
    gate::{
        Gate,
        scope::{self, Scope},
    },
    reach,
    session::{Session, Setup},
    tabulate,
};
use crate::{
    analysis::sleeps::Reach,
    model::{Affected, Condition, Disturb, Explored, Job, Report, Seed, Selection, Shard, Verdict, usage},
    runner::{Ability, RUNNERS, Runner},
    search::{
        Cases, Lab,
        explore::{
            self, Bounds,
            seeds::{Row, Seeds},
            traces,
        },
        with_judge,
    },
    trials::{Trials, baseline, own_fault},
};

pub use crate::search::explore::seeds::Plan;

/// The starts of the command that the search may take unless `--max-runs` says otherwise.
pub const DEFAULT_MAX_RUNS: u32 = 300;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub seeds: Plan,
    pub time_budget: Option<Duration>,
    pub jobs: usize,
    pub only: Vec<String>,
    /// The tests to search, of those that run.
    pub judged: Selection,
    /// Absent if the job is not about a change.
    pub affected: Option<Affected>,
    pub explain: bool,
    pub max_runs: u32,
    pub allows_remote: bool,
    /// The fingerprint of the sources that a replay command was made for.
    pub replay: Option<String>,
    pub random: Option<Seed>,
}

impl Options {
    /// Whether the user has named the disturbances, so that there is nothing to search for.
    fn is_a_replay(&self) -> bool {
        self.replay.is_some() || !self.seeds.pins.is_empty()
    }
}

/// `base` keeps the job to what has changed since the branch left that commit.
pub fn run(setup: Setup, options: &Options, base: Option<&str>) -> Result<Report> {
    let mut session = Session::open(setup)?;
    let Some(base) = base else { return in_session(&mut session, options) };
    let Options { time_budget, allows_remote, .. } = *options;
    let gate = Gate { base, job: Job::Test, seed: options.seeds.seed, time_budget, allows_remote };
    let report = gate.run(&mut session, |session, affected, time_budget| {
        in_session(session, &Options { affected: Some(affected), time_budget, ..options.clone() })
    })?;
    Ok(Report { shard: options.seeds.shard, ..report })
}

fn in_session(session: &mut Session, options: &Options) -> Result<Report> {
    session.widen(options.jobs)?;
    session.load_sources(options.seeds.seed)?;
    if !options.is_a_replay() {
        session.forget_old_logs();
    }
    session.report(|trials| stages(trials, options))
}

pub(super) fn stages(trials: &mut Trials, options: &Options) -> Result<Report> {
    let plan = &options.seeds;
    check_sources(trials, options)?;
    trials.end_after(options.time_budget);
    let condition = Condition { random: options.random, ..Condition::default() };
    let scope = match Scope::settle(trials, condition, &options.only, options.affected.as_ref(), false) {
        Ok(scope) if scope.is_empty() => return Ok(scope::report_of_no_tests(trials, Job::Test, plan.seed)),
        Ok(scope) => scope,
        Err(error) => return trials.report_without_a_baseline(error, Job::Test, plan.seed),
    };
    let (changed, mut baseline) = (scope.changed(), scope.baseline);
    if let Some(runner) = baseline.undisturbable_runner() {
        return Err(takes_no_delays(runner));
    }
    baseline::rerun_failures(trials, &mut baseline)?;
    trials.allow(Some(options.max_runs));

    let (lab, mut cases) = (&Lab::new(trials, baseline), Cases::default());
    let (explored, rows) = search(lab, &mut cases, options)?;
    let mut findings = with_judge(lab, |judge| judge.findings(&cases, &options.judged));
    if options.is_a_replay() {
        with_judge(lab, |judge| findings.iter_mut().for_each(|finding| judge.take_as_asked(finding)));
    } else if !options.explain
        && findings.iter().any(|one| matches!(one.verdict, Verdict::Unexplained | Verdict::Inconclusive))
    {
        lab.cut_short("--no-explain skipped the search for causes".into());
    }

    let no_evidence = why_no_evidence(lab, options, explored, &rows);
    let (baseline, undisturbed_files, reach) =
        (lab.baseline(), reach::undisturbed_files(lab), reach::by_package(lab, &rows));
    let ours = lab.with_trials(|trials| {
        trials.allow(None);
        own_fault::find(trials, baseline.whole(), baseline.first(), &findings)
    })?;
    let report = tabulate::run(lab.trials().report(Job::Test, plan.seed), baseline.first(), &rows, findings, &ours);
    let no_evidence = report.no_evidence.clone().or(no_evidence);
    Ok(Report { explored, reach, undisturbed_files, no_evidence, shard: plan.shard, changed, ..report })
}

/// The sources of leads for a fault of timing.
pub(super) fn search(lab: &Lab, cases: &mut Cases, options: &Options) -> Result<(Option<Explored>, Vec<Row>)> {
    let (plan, judged) = (&options.seeds, &options.judged);
    let explores = options.explain && !options.is_a_replay();
    let bounds = Bounds { reach: Reach::usual(lab.subject.recipe.range.max), allows_remote: options.allows_remote };
    let first = options.affected.as_ref().map_or(&[][..], |affected| &affected.changed_test_files);
    let traced = traces::Plan { judged, first, shard: plan.shard, bounds, bail: plan.bail };
    let explored = explores.then(|| traces::run(lab, cases, &traced)).transpose()?;

    let is_answered =
        matches!(judged, Selection::Tests(tests) if tests.iter().all(|test| explore::is_settled(lab, cases, test)));
    if !lab.baseline().any_passed() || is_answered {
        return Ok((explored, Vec::new()));
    }
    let seeds = Seeds { lab, plan, followed: explores.then_some(judged), is_traced: explores };
    Ok((explored, seeds.run(cases)?))
}

fn why_no_evidence(lab: &Lab, options: &Options, explored: Option<Explored>, rows: &[Row]) -> Option<String> {
    let mut silence = reach::why_silent(lab, rows, !options.seeds.pins.is_empty());
    // A change with no waits in it, or a fix that removed one, rightly leaves nothing to delay.
    let may_be_idle = options.affected.is_some() || options.replay.is_some();
    if let Some(reason) = silence.take_if(|reason| may_be_idle && reason.starts_with("no delay ran")) {
        lab.note(reason);
    }
    let is_undisturbed =
        rows.is_empty() && explored.is_none_or(|explored| explored.tries == 0) && lab.baseline().any_passed();
    let cut_short =
        lab.trials().account().cut_short.clone().map(|reason| format!("no disturbed run was made: {reason}"));
    let idle_shard = options.seeds.shard.map(|Shard { index, count }| {
        format!("shard {index}/{count} gets no seed and no test with anything to disturb; raise --runs to {count}, or use fewer shards")
    });
    // Failures that the base has too do not gate, so a suite that cannot run at all would pass.
    let only_fails = !lab.baseline().any_passed() && !lab.baseline().never_passed().is_empty();
    let broken = (options.affected.is_some() && only_fails).then(|| baseline::NONE_PASSED.into());
    broken.or(silence).or(cut_short.or(idle_shard).filter(|_| is_undisturbed))
}

fn check_sources(trials: &mut Trials, options: &Options) -> Result<()> {
    let (sources, pins) = (&trials.subject.sources, &options.seeds.pins);
    if let Some(fingerprint) = &options.replay {
        if *fingerprint != sources.fingerprint(pins) {
            trials.note("the sources have changed since this replay was made, so its delays may land elsewhere; `flake-monster prove` checks a fix".into());
        }
        return Ok(());
    }
    sources.check_pins(pins)?;
    let recipe = &trials.subject.recipe;
    let needs_no_sites = (recipe.io || recipe.disturb != Disturb::Delays) && !sources.user_files().is_empty();
    if sources.sites().next().is_none() && options.affected.is_none() && !needs_no_sites {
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
