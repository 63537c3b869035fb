//! One tree in which the suite runs: the project itself, or a copy.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use crate::{
    analysis::effort,
    campaign::delays,
    instrument::Fill,
    model::{Observer, Recipe, Run, Site, SiteKind, Timing},
    process::Finished,
    project::{Edits, Owner, Project, Workspace, sweep::Sweep},
    runner::{Delays, Request, Runner, Suite},
    subject::Subject,
    trials::{Injection, Trial},
};

/// Fields drop in order: the files are restored before a copy is removed.
pub struct Workdir {
    pub edits: Edits,
    suite: Suite,
    pub workspace: Option<Workspace>,
    pub root: PathBuf,
}

impl Workdir {
    pub fn new(project: &Project, recipe: &Recipe) -> Result<Workdir> {
        let workspace = recipe.workspace.then(|| Workspace::copy_of(&project.root)).transpose()?;
        let root = workspace.as_ref().map_or(&project.root, |workspace| &workspace.root).clone();
        if workspace.is_some() && project.has_journal() {
            // The delays of an earlier `inject` stay in the user's files, but an undisturbed run must have none.
            Sweep::of(&root).clean(false)?;
        }
        let enclosure = workspace.as_ref().map(|copy| copy.enclosure(&recipe.test_command, &recipe.directory));
        let suite = Suite::install(&root, enclosure)?;
        Ok(Workdir { edits: Edits::begin(&root, Owner::Campaign), suite, workspace, root })
    }

    /// In a copy, each run starts from the files as the job's first run left them.
    pub fn run(&mut self, subject: &Subject, trial: &Trial, log: &Path, observer: Observer) -> Result<(Run, Finished)> {
        if trial.baseline.is_some() {
            self.ensure_checkpoint()?;
        }
        if let Some(workspace) = &mut self.workspace {
            let rewritten = workspace.rewind(&|path| self.edits.holds_ours(path))?;
            self.edits.restore_only(&(&rewritten & &self.edits.paths()))?;
        }
        let (mut run, finished) = self.run_as_it_is(subject, trial, log, observer)?;
        if let Some(workspace) = self.workspace.as_ref().filter(|_| run.failures().next().is_some()) {
            let output = String::from_utf8_lossy(&fs::read(log)?).into_owned();
            let gap = trial.baseline.is_none().then(|| workspace.gap_shown_by(&output, &subject.recipe.directory));
            run.notes.extend(gap.flatten().map(|gap| {
                format!("the tests run in a private copy, and may fail only there: {gap}. --in-place runs them in your own files")
            }));
            fs::write(log, workspace.with_the_users_paths(&output))?;
        }
        self.ensure_checkpoint()?;
        Ok((run, finished))
    }

    fn ensure_checkpoint(&mut self) -> Result<()> {
        self.workspace.iter_mut().filter(|copy| !copy.has_checkpoint()).try_for_each(Workspace::take_checkpoint)
    }

    fn run_as_it_is(
        &mut self,
        subject: &Subject,
        trial: &Trial,
        log: &Path,
        observer: Observer,
    ) -> Result<(Run, Finished)> {
        let Trial { condition, injection, baseline, time_left } = *trial;
        let recipe = injection.exclusions.applied_to(&subject.recipe);
        let delays = delays::of(&subject.sources, &recipe, &condition.timing)
            .map(|delays| Delays { skip_linters: injection.exclusions.linters, ..delays });
        let changed = self.write(subject, trial, delays.as_ref())?;
        let asked = recipe.timeout_seconds.map(std::time::Duration::from_secs_f64);
        let limit = asked.or(baseline.map(|baseline| effort::hang_limit(baseline, recipe.range)));
        let limit =
            limit.zip(baseline).map(|(limit, usual)| limit + effort::time_for(&condition.tries, usual)).or(limit);
        let limit = limit.map(|limit| limit.mul_f64(condition.slowdown.unwrap_or(1.0)));
        let limit = limit.into_iter().chain(time_left).min();
        let request = Request { condition, delays: delays.as_ref(), baseline, limit, log };
        let (mut run, finished) = self.suite.run(&recipe, &request, observer)?;
        let note =
            |file| format!("another program wrote {file} or has it open, so it gets no new delays; any change is kept");
        run.notes.extend(changed.iter().map(note));
        Ok((run, finished))
    }

    /// Leaves these delays in the text, as `inject` would.
    pub fn leave(&mut self, subject: &Subject, injection: &Injection, timing: &Timing) -> Result<()> {
        self.edits.restore()?;
        self.edits = Edits::begin(&self.root, Owner::Inject);
        let Some(delays) = delays::of(&subject.sources, &subject.recipe, timing) else { return Ok(()) };
        let fill = |site: &Site| {
            if site.kind == SiteKind::TopLevel { Fill::Omit } else { Fill::Delay(delays.schedule.delay(site)) }
        };
        let wanted = |path: &str| !injection.exclusions.files.contains(path);
        self.edits.set(subject.sources.edits(&wanted, &fill, &delays.plan_for_text())).map(drop)
    }

    /// The text is the same for every seed unless it carries the schedule, so most runs write nothing.
    fn write(&mut self, subject: &Subject, trial: &Trial, delays: Option<&Delays>) -> Result<Vec<String>> {
        // A page that is disturbed at its edges is built and served just as the user has it.
        let explores_edges =
            !trial.condition.tries.by_test.is_empty() && trial.baseline.is_some_and(Runner::has_only_edges);
        let Some(delays) = delays.filter(|delays| !delays.is_at_the_edges && !explores_edges) else {
            return self.edits.set(Vec::new());
        };
        let (sources, injection) = (&subject.sources, trial.injection);
        // Even an `await` that never runs makes a module asynchronous, so other runs go without these.
        let top_level = !injection.exclusions.top_level_sites
            && match &trial.condition.timing {
                Timing::Quiet => injection.top_level_when_quiet,
                Timing::Pinned(pins) => {
                    pins.iter().filter_map(|pin| sources.pinned_site(pin)).any(|site| site.kind == SiteKind::TopLevel)
                }
                _ => delays.schedule.is_forced(),
            };
        let fill = |site: &Site| match site.kind {
            SiteKind::TopLevel if !top_level => Fill::Omit,
            _ if injection.schedule_in_text => Fill::Delay(delays.schedule.delay(site)),
            _ => Fill::FromPlan,
        };
        let plan = self.suite.plan_for_text(injection.schedule_in_text.then_some(delays))?;
        self.edits.set(sources.edits(&|path| !injection.exclusions.files.contains(path), &fill, &plan))
    }
}
