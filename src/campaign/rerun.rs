//! Runs one test again and again, until it does not pass.

use anyhow::Result;

use crate::{
    model::{Event, Outcome, Rerun, Run, RunLine, Seed, TestId},
    trials::Trials,
};

/// Makes the run with this index, and gives it with its seed.
pub type Next<'n> = &'n mut dyn FnMut(&mut Trials, u32) -> Result<(Run, Option<Seed>)>;

pub fn until_failure(trials: &mut Trials, usual: &Run, test: &TestId, planned: u32, next: Next) -> Result<Rerun> {
    let mut rerun = Rerun { test: test.clone(), planned, ..Rerun::default() };
    trials.emit(Event::ScanStarted { runs: Some(planned), estimate: usual.duration * planned });
    for index in 0..planned {
        let (run, seed) = next(trials, index)?;
        // Tests of one name cannot be told apart on the command line.
        let twins = run.results.iter().filter(|(other, _)| other.selector() == test.selector());
        let own = twins.clone().find_map(|(twin, _)| run.failure(twin)).map(|failure| failure.message.clone());
        // A test's work can still throw after it has passed.
        let outside = run.failure(&TestId::whole_command()).filter(|_| !usual.failed(&TestId::whole_command()));
        rerun.failure = own.or(outside.map(|failure| format!("outside the test: {}", failure.message)));
        let line = RunLine {
            failed: usize::from(rerun.failure.is_some()),
            ..RunLine::of(&run, index + 1, Some(planned), seed)
        };
        trials.emit(Event::RunFinished(RunLine { void: line.failed == 0 && !run.passed(test), ..line }));
        if rerun.failure.is_some() || !run.passed(test) {
            let skipped = run.results.get(test).is_some_and(|result| result.outcome == Outcome::Skipped);
            rerun.absent =
                rerun.failure.is_none().then(|| if skipped { "it was skipped" } else { "it did not run" }.into());
            rerun.log = Some(run.log).filter(|log| !log.is_empty());
            break;
        }
        rerun.passed += 1;
    }
    Ok(rerun)
}
