//! node-tap. Any script may turn out to hold its tests, so every process is watched.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{
    model::RunnerChoice,
    runner::protocol::{Hook, Program},
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::NodeTap,
    hook: Hook {
        programs: &[Program { package: "tap", script: r"bin/run\.js|dist/esm/run\.mjs" }],
        watches: true,
        ..Hook::new("node-tap", "nodetap.cjs")
    },
    packages: &["tap", "libtap", "@tapjs/.+"],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, SetsWorkers],
};
