//! tape. Any script can load it, so it is caught as it loads its own classes.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{
    model::RunnerChoice,
    runner::protocol::{Hook, ModuleLoad},
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::Tape,
    hook: Hook {
        modules: &[
            ModuleLoad { request: "./lib/test", package: "tape" },
            ModuleLoad { request: "./lib/results", package: "tape" },
        ],
        ..Hook::new("tape", "tape.cjs")
    },
    packages: &[],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, OrdersFiles, OrdersTests, PrintsTap],
};
