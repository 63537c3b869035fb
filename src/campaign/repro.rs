//! `repro`: one test, under one condition, until it fails.

use anyhow::Result;

use super::{
    lookup,
    session::{Session, Setup},
    stages::{baseline, ordering, rerun},
    trials::Trials,
};
use crate::{
    analysis::order,
    model::{Condition, Rerun, Seed, Selection, TestId, usage},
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
    rerun::until_failure(trials, baseline.first(), &test, options.runs, &mut |trials, _| {
        let run = trials.run(&condition)?;
        if ordering::note_if_unfollowed(trials, &condition, &run) && !earlier.is_empty() && !run.failed(&test) {
            return Err(usage(
                "the runner did not run these tests in that order",
                "see docs/runners.md for what each runner can reorder",
            ));
        }
        Ok((run, None))
    })
}
