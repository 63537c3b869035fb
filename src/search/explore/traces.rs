//! The main source of leads: one trace of each test, and a try of each order in it that could have gone the other way.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::Result;

use super::{
    by_itself, edges, failures, flips, load,
    walk::{Bounds, Walk},
};
use crate::{
    analysis::{Nature, effort, lengths},
    model::{At, Event, Explored, Fact, Selection, Shard, TestId, Timing, count},
    search::{
        case::{Case, Cases},
        experiment::{Disturbance, Experiment, Input, Observation},
        lab::{End, Lab, Purpose, Stopped, Tries},
        shrink::{self, scope},
    },
};

/// How many starts try the waits that overlap while no test runs.
const TRIES_BETWEEN_TESTS: usize = 2;
/// About what exploring a test costs, in plain runs of it.
const COST: u32 = 3;

pub struct Plan<'p> {
    pub judged: &'p Selection,
    /// The test files to explore before the others.
    pub first: &'p [String],
    pub shard: Option<Shard>,
    pub bounds: Bounds,
    /// Go on to no further part of the suite once a finding may gate.
    pub bail: bool,
}

/// Says how far it got, also when the runs give out.
pub fn run(lab: &Lab<'_, '_>, cases: &mut Cases, plan: &Plan) -> Result<Explored> {
    lab.put_text_in();
    let parts = parts(lab, plan);
    let explored = Cell::new(Explored { tests: parts.iter().map(Vec::len).sum(), ..Explored::default() });
    let (began, mut done) = (lab.trials().elapsed(), 0);
    let result = parts.iter().try_for_each(|tests| {
        if !lab.has_traces() || plan.bail && failures::any_gates(lab, cases) {
            return Ok(());
        }
        let all = explored.get().tests;
        let spent = if done == 0 { lab.baseline().first().duration * COST } else { lab.trials().elapsed() - began };
        lab.emit(Event::Exploring { tests: tests.len(), of: all });
        lab.trials().foresee(spent.mul_f64(if done == 0 { 1.0 } else { (all - done) as f64 / done as f64 }));
        done += tests.len();
        explore(lab, cases, tests, plan, parts.len() == 1 && plan.shard.is_none(), &explored)
    });
    lab.until_stopped(result)?;
    note_remote_tests(lab, &parts.concat(), plan.bounds);
    Ok(explored.get())
}

/// This job's tests, in whole files.
fn parts(lab: &Lab<'_, '_>, plan: &Plan) -> Vec<Vec<TestId>> {
    let baseline = lab.baseline();
    let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let is_judged = plan.judged.holder();
    for test in baseline.first().tests().filter(|test| is_judged(test)) {
        if !test.is_whole_command() || !baseline.first().parsed {
            files.entry((!plan.first.contains(&test.file), &test.file)).or_default().push(test.clone());
        }
    }
    let all = files.values().map(Vec::len).sum::<usize>().max(1);
    let in_time = |budget: Duration| (budget / effort::PARTS_IN_A_BUDGET).div_duration_f64(baseline.first().duration);
    let share = lab
        .trials()
        .time_budget()
        .map_or(1.0, |budget| in_time(budget).max(1.0 / f64::from(effort::PARTS_IN_A_BUDGET)));
    let size = ((share * all as f64) as usize).min(effort::TESTS_AT_A_TIME);

    let Shard { index, count } = plan.shard.unwrap_or(Shard { index: 1, count: 1 });
    let mut parts: Vec<Vec<TestId>> = Vec::new();
    for tests in files.into_values().skip(index as usize - 1).step_by(count as usize) {
        // Browser tests are slow, so the first files do not wait for the others.
        let is_alike = |part: &[TestId]| plan.first.contains(&part[0].file) == plan.first.contains(&tests[0].file);
        match parts.last_mut().filter(|part| part.len() + tests.len() <= size && (is_alike(part) || !lab.has_edges())) {
            Some(part) => part.extend(tests),
            None => parts.push(tests),
        }
    }
    parts
}

fn explore(
    lab: &Lab<'_, '_>,
    cases: &mut Cases,
    tests: &[TestId],
    plan: &Plan,
    is_all: bool,
    explored: &Cell<Explored>,
) -> Result<()> {
    let can_pass = |test: &&TestId| !lab.baseline().count(test).always() && !failures::is_settled(lab, cases, test);
    let mut tests: Vec<_> = tests.iter().filter(can_pass).cloned().collect();
    let is_whole = is_all && (*plan.judged == Selection::All || *plan.judged == lab.whole());
    let controls = controls(lab, cases, &tests, is_whole)?;
    if !lab.has_traces() {
        return Ok(());
    }
    let minds_routing = edges::set_aside_what_minds_routing(lab, cases, &tests, &controls)?;
    let mut between_tests = lab.take_chances_between_tests();
    // Those are a server's, and a late request stands for them.
    between_tests.retain(|_| !lab.has_only_edges());
    tests.retain(|test| !minds_routing.contains(test));
    edges::announce_tries(lab, &controls);
    lab.work_on(cases, &tests, async |case| {
        let mut own = Explored::default();
        let result = investigate(lab, case, controls.get(&case.test), plan.bounds, &mut own).await;
        case.is_explored_in_full = own.in_full > 0;
        own += explored.get();
        explored.set(own);
        result
    })?;
    try_between_tests(lab, &flips::between_tests(&between_tests, plan.bounds.reach.max_delay_ms), TRIES_BETWEEN_TESTS)?;
    try_between_tests(lab, &flips::at_teardown(&between_tests), 1)?;
    lab.take_chances_between_tests();
    failures::follow(lab, cases, plan.judged)?;
    let failing = lab.ledger().failing_tests();
    tests.iter().filter(|test| !failing.contains(test)).for_each(|test| lab.drop_traces_of(test));
    Ok(())
}

/// A traced control of each test that has passed one. If our text breaks any, that is mended first.
fn controls(
    lab: &Lab<'_, '_>,
    cases: &mut Cases,
    tests: &[TestId],
    is_whole: bool,
) -> Result<BTreeMap<TestId, Observation>> {
    let hurries = effort::is_worth_hurrying(lab.baseline().first()) && !lab.has_edges();
    // Tests take turns only when they are picked out by name.
    let scope_of = |test: &TestId| match lab.baseline().first().facts.contains(&Fact::Overlap) {
        true => scope::alone(test),
        false if is_whole => lab.whole(),
        false => scope::its_file(lab, test),
    };
    loop {
        let (since, passing) = (lab.starts(), RefCell::new(BTreeMap::new()));
        lab.work_on(cases, tests, async |Case { test, .. }| {
            let mut scope = scope_of(test);
            if hurries && lab.can_repeat(test) {
                let Tries { mut passed, end, .. } = lab.try_warm(test, &scope, vec![Vec::new()], false).await?;
                if let (End::AllPassed, Some(seen)) = (end, passed.pop()) {
                    passing.borrow_mut().insert(test.clone(), seen);
                    return Ok(());
                }
                scope = scope::its_file(lab, test);
            }
            let seen = lab.observe(Experiment::control(test, &scope), Purpose::Steer).await?;
            passing.borrow_mut().extend(seen.run.passed(test).then(|| (test.clone(), seen)));
            Ok(())
        })?;
        let is_a_casualty =
            |test: &TestId| lab.baseline().count(test).failures == 0 && !passing.borrow().contains_key(test);
        let has_casualties = tests.iter().any(is_a_casualty)
            || lab
                .ledger()
                .of(&TestId::whole_command())
                .any(|one| one.start > since && one.run.failures().any(is_a_casualty));
        if !has_casualties || lab.has_only_edges() || !lab.has_mended(&Timing::Quiet, since)? {
            return Ok(passing.into_inner());
        }
    }
}

async fn investigate(
    lab: &Lab<'_, '_>,
    case: &mut Case,
    control: Option<&Observation>,
    bounds: Bounds,
    explored: &mut Explored,
) -> Result<(), Stopped> {
    let test = &case.test.clone();
    let mut control = control.cloned();
    if control.is_none() {
        let home = scope::home(lab, test).await?;
        control = by_itself::trace_of(lab, &Experiment::control(test, &home), false).await?;
    }
    case.has_a_trace = control.is_some() && !lab.has_only_edges();
    by_itself::force_both_ways(lab, case).await?;
    if shrink::shown_nature(lab, case).is_some() {
        explored.in_full = 1;
    } else if let Some(control) = control.filter(|control| !control.run.moments.is_empty()) {
        let mut walk = Walk::new(lab, case, &control.run, bounds);
        explored.idle = usize::from(walk.is_idle());
        let result = walk.run(case).await;
        (explored.tries, explored.in_full) = (walk.tries, usize::from(walk.is_full && result.is_ok()));
        result?;
        let is_accused = shrink::shown_nature(lab, case).is_some_and(Nature::accuses);
        let may_run_again = bounds.allows_remote || !lab.baseline().first().is_remote(test);
        let is_near_a_limit = !control.run.near_a_limit.is_empty() && !walk.is_at_the_edges;
        if is_near_a_limit && !is_accused && may_run_again && !lab.ledger().flips(test) {
            load::slow_down(lab, case, lengths::WORST_MACHINE.into()).await?;
        }
    }
    failures::close(lab, case, 0).await
}

/// Such pins can break any test of the file, so the runs are of whole files, and their failures are followed later.
fn try_between_tests(lab: &Lab<'_, '_>, contested: &[(Option<&TestId>, At)], starts: usize) -> Result<()> {
    let files: Option<BTreeSet<_>> = contested.iter().map(|(during, _)| during.map(|one| one.file.clone())).collect();
    let scope = match (files, contested.first().and_then(|(during, _)| *during)) {
        (Some(files), Some(first)) if scope::its_file(lab, first) != lab.whole() => {
            Selection::Files(Vec::from_iter(files))
        }
        _ => lab.whole(),
    };
    let mut seen = BTreeSet::new();
    let pins: Vec<_> = contested.iter().map(|(_, at)| at).filter(|at| seen.insert(*at)).collect();
    for turn in 0..starts.min(pins.len()) {
        let some = pins.iter().skip(turn).step_by(starts).map(|&at| Disturbance::Throughout(at.clone()));
        lab.run_suite(&scope, &Input::Exactly(some.collect()))?;
    }
    Ok(())
}

fn note_remote_tests(lab: &Lab<'_, '_>, tests: &[TestId], bounds: Bounds) {
    let remote: Vec<_> = tests.iter().filter(|test| lab.baseline().first().is_remote(test)).collect();
    if let Some(example) = remote.first().filter(|_| !bounds.allows_remote) {
        lab.note(format!(
            "{} beyond this machine, such as {example}, got at most {} tries each; --allow-remote lifts that limit",
            count(remote.len(), "test") + " reaching",
            effort::REMOTE_TRIES
        ));
    }
}
