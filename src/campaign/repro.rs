//! `repro`: one test, under one condition, until it fails.

use anyhow::Result;

use super::{
    rerun,
    session::{Session, Setup},
};
use crate::{
    analysis::order,
    model::{Condition, Fact, Rerun, Run, Seed, Selection, TestId, usage},
    trials::{Trials, baseline, lookup, ordering},
};

/// What runs beside the test.
pub enum Company {
    /// These tests, in this order, and then it; it runs alone after none.
    After(Vec<String>),
    Suite,
    Shuffled(Seed),
    Reversed,
}

pub struct Options {
    pub test: String,
    pub company: Company,
    pub runs: u32,
    /// Its selection is set here.
    pub condition: Condition,
}

pub fn run(setup: Setup, options: &Options) -> Result<Rerun> {
    Session::open(setup)?.run(|trials| stages(trials, options))
}

pub(super) fn stages(trials: &mut Trials, options: &Options) -> Result<Rerun> {
    let earlier = if let Company::After(names) = &options.company { &names[..] } else { &[] };
    let names = [earlier, std::slice::from_ref(&options.test)].concat();
    let exact = matches!(options.company, Company::After(_))
        && matches!(lookup::exact(&names, &trials.subject.root), Some(Selection::Tests(_)));
    let baseline = baseline::run(trials, Condition::default(), if exact { &names } else { &[] })?;
    let tests: Vec<TestId> = names.iter().map(|name| lookup::one(name, baseline.first())).collect::<Result<_>>()?;
    let (test, usual) = (tests[earlier.len()].clone(), order::by_file(&baseline.first().order));
    let selection = match options.company {
        Company::After(_) if !earlier.is_empty() => Selection::Sequence(tests),
        Company::After(_) if baseline.can_select() && !test.file.is_empty() => Selection::Tests(tests),
        Company::After(_) | Company::Suite => Selection::All,
        Company::Shuffled(seed) => Selection::Sequence(order::shuffled(&usual, seed)),
        Company::Reversed => Selection::Sequence(usual.into_iter().rev().collect()),
    };
    if matches!(selection, Selection::Sequence(_)) {
        ordering::require(&baseline)?;
    }
    let condition = options.condition.with_selection(selection);
    check_installed(&condition, baseline.first())?;
    if condition != baseline.condition && baseline.first().failed(&test) {
        trials.note(format!("{test} failed in the plain run that came first; its log is {}", baseline.first().log));
    }
    rerun::until_failure(trials, baseline.first(), &test, options.runs, &mut |trials, index| {
        let run = if index == 0 && condition == baseline.condition {
            baseline.first().clone()
        } else {
            trials.run(&condition)?
        };
        check_obeyed(&condition, &run)?;
        if ordering::note_if_unfollowed(trials, &condition.selection, &run) && !earlier.is_empty() && !run.failed(&test)
        {
            return Err(usage(
                "the runner did not run these tests in that order",
                "see docs/runners.md for what each runner can reorder",
            ));
        }
        Ok((run, None))
    })
}

/// A runner with no data of its own ignores a locale that the machine lacks.
fn check_installed(condition: &Condition, first: &Run) -> Result<()> {
    let plain = |name: &str| name.to_lowercase().replace('-', "");
    match condition.locale.as_ref().zip(first.locales.as_ref()) {
        Some((locale, installed)) if !installed.iter().any(|name| plain(name) == plain(locale)) => Err(usage(
            format!("--locale has no effect: this machine has no {locale}, and the runner can use no other"),
            "install it, or give one that `locale -a` lists",
        )),
        _ => Ok(()),
    }
}

/// A pass under a setting that never took effect would clear the test of a fault that it was not tried for.
fn check_obeyed(condition: &Condition, run: &Run) -> Result<()> {
    let lacks = |fact| !run.facts.contains(&fact) && run.failures().next().is_none();
    if run.facts.contains(&Fact::UnknownLocale) {
        return Err(usage("--locale has no effect: Node knows no such language", "give one such as de_DE.UTF-8"));
    }
    let cause = if condition.workers.is_some() && lacks(Fact::Workers) {
        "--workers has no effect: this runner has no worker count that we can set"
    } else if condition.random.is_some() && lacks(Fact::Random) && run.parsed {
        "--random-seed has no effect: the command starts no Node process that we can hook"
    } else if condition.date.is_some() && lacks(Fact::Calendar) || condition.same_mtime && lacks(Fact::FileTimes) {
        "--date and --same-mtime have no effect: the command starts no Node process that we can hook"
    } else {
        return Ok(());
    };
    Err(usage(cause, "leave the flag out, or give the runner itself with --cmd"))
}
