//! Jasmine: its command line and its API.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{
    model::RunnerChoice,
    runner::protocol::{Hook, ModuleLoad, Program},
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::Jasmine,
    hook: Hook {
        programs: &[Program { package: "jasmine", script: r"bin/jasmine\.js" }],
        modules: &[ModuleLoad { request: "jasmine", package: "jasmine" }],
        ..Hook::new("jasmine", "jasmine.cjs")
    },
    packages: &["jasmine", "jasmine-core"],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, OrdersFiles, OrdersTests],
};
