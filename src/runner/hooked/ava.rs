//! AVA. Its tests run in worker threads, which are known only by the data that they are given.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{
    model::RunnerChoice,
    runner::protocol::{Hook, Program},
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::Ava,
    hook: Hook {
        programs: &[Program { package: "ava", script: r"(entrypoints/)?cli\.m?js" }],
        watches: true,
        ..Hook::new("ava", "ava.cjs")
    },
    packages: &["ava"],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, OrdersFiles, SetsWorkers, RepeatsTests],
};
