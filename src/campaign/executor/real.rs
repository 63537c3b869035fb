//! The executor that writes the sources, starts the user's command, and keeps the logs of runs that fail.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{Logs, Workdir};
use crate::{
    model::{Observer, Outcome, Run, TestId, Timing, usage},
    process::Finished,
    project::{self, Project, watch::Watch},
    subject::Subject,
    trials::{Executor, Trial},
};

/// What cmd.exe, npm, pnpm, Yarn, Python, uv and Poetry print when there is nothing of that name to run.
const NO_SCRIPT: [&str; 9] = [
    "is not recognized as an internal or external command",
    "No module named pytest",
    "Failed to spawn: `",
    "Command not found: ",
    "Missing script:",
    "Could not read package.json",
    "ERR_PNPM_NO_SCRIPT",
    "Couldn't find a script named",
    "error Command \"",
];

pub struct RealExecutor<'a> {
    subject: &'a Subject,
    project: &'a Project,
    /// A trial that runs alone takes the first.
    workdirs: &'a mut [Workdir],
    observer: Observer<'a>,
    started: Instant,
    logs: &'a mut Logs,
    /// Absent for a copy, which nobody edits.
    watch: Option<Watch>,
    has_baseline: bool,
}

impl<'a> RealExecutor<'a> {
    pub fn new(
        subject: &'a Subject,
        project: &'a Project,
        workdirs: &'a mut [Workdir],
        logs: &'a mut Logs,
        observer: Observer<'a>,
        started: Instant,
    ) -> Self {
        let watch = workdirs[0].workspace.is_none().then(|| Watch::start(&project.root));
        RealExecutor { subject, project, workdirs, observer, started, logs, watch, has_baseline: false }
    }

    fn finish(&self, trial: &Trial, (mut run, finished): (Run, Finished), log: &Path) -> Result<Run> {
        if trial.baseline.is_none() {
            check_that_it_started(&self.subject.recipe.test_command, &run, &finished)?;
        }
        if trial.injection.exclusions.exit_code && trial.condition.timing != Timing::Untouched && !run.timed_out {
            run.results.entry(TestId::whole_command()).and_modify(|result| result.outcome = Outcome::Blocked);
        }
        if run.failures().next().is_some() {
            run.log = project::relative(&self.project.root, log).unwrap_or_default();
        } else {
            let _ = fs::remove_file(log);
        }
        Ok(run)
    }
}

impl Executor for RealExecutor<'_> {
    fn run(&mut self, trial: &Trial) -> Result<Run> {
        let log = self.logs.next_path();
        self.has_baseline = trial.baseline.is_some();
        let ended = self.workdirs[0].run(self.subject, trial, &log, self.observer)?;
        self.finish(trial, ended, &log)
    }

    fn width(&self) -> usize {
        self.workdirs.len()
    }

    fn run_side_by_side(&mut self, trials: &[Trial]) -> Result<Vec<Run>> {
        let jobs: Vec<_> = trials.iter().map(|trial| (trial, self.logs.next_path())).collect();
        let (subject, observer) = (self.subject, self.observer);
        let ended: Vec<_> = thread::scope(|scope| {
            let places = self.workdirs.iter_mut().zip(&jobs);
            let threads: Vec<_> = places
                .map(|(workdir, (trial, log))| scope.spawn(move || workdir.run(subject, trial, log, observer)))
                .collect();
            threads.into_iter().map(|one| one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        ended.into_iter().zip(jobs).map(|(ended, (trial, log))| self.finish(trial, ended?, &log)).collect()
    }

    fn changed_files(&mut self) -> Vec<String> {
        let (edits, Some(watch)) = (&self.workdirs[0].edits, &mut self.watch) else { return Vec::new() };
        if self.has_baseline { watch.changes(edits) } else { watch.first_changes(edits) }
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

fn check_that_it_started(command: &str, run: &Run, finished: &Finished) -> Result<()> {
    let lacks_script = |text: &str| NO_SCRIPT.iter().any(|words| text.contains(words));
    if run.parsed || run.exit_code == Some(0) || !(finished.command_not_found() || lacks_script(&run.tail)) {
        return Ok(());
    }
    let said = run.tail.lines().find(|line| line.contains("not found") || lacks_script(line));
    let notes: String = run.notes.iter().map(|note| format!("\nnote: {note}")).collect();
    Err(usage(
        format!("`{command}` could not be run: {}{notes}", said.or(run.tail.lines().last()).unwrap_or_default()),
        "install the project's dependencies, or give the command that runs its tests with --cmd",
    ))
}
