//! flake-monster finds flaky JavaScript and TypeScript tests. `docs/architecture.md` maps the layers.
//!
//! The command line is the only interface.

mod analysis;
mod campaign;
mod cli;
mod config;
mod instrument;
mod lint;
mod model;
mod process;
mod project;
mod report;
mod runner;
mod schedule;
mod search;
mod stamp;
mod subject;
mod syntax;
mod trials;

pub use cli::main;

/// Property tests try the same cases on every run. With PROPTEST_CASES set, they fuzz that many new ones.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    if std::env::var_os("PROPTEST_CASES").is_some() {
        return proptest::test_runner::Config { failure_persistence: None, ..Default::default() };
    }
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
