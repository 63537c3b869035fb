//! Mocha: its command line, its parallel workers and its API.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{
    model::RunnerChoice,
    runner::protocol::{Hook, ModuleLoad, Program},
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::Mocha,
    hook: Hook {
        programs: &[Program {
            package: "mocha",
            script: r"bin/_?mocha(\.js)?|lib/cli/cli\.c?js|lib/nodejs/worker\.c?js",
        }],
        modules: &[ModuleLoad { request: "mocha", package: "mocha" }],
        ..Hook::new("mocha", "mocha.cjs")
    },
    packages: &["mocha"],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, OrdersFiles, OrdersTests, SetsWorkers, RepeatsTests],
};
