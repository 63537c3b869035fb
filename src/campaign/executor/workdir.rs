//! One tree in which the suite runs: the project itself, or a copy.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Injection, Trial};
use crate::{
    analysis::effort,
    campaign::{delays, subject::Subject},
    instrument::Fill,
    model::{Observer, Run, Site, SiteKind, Timing},
    process::Finished,
    project::{Edits, Owner, Workspace},
    runner::{Delays, Request, Suite},
};

/// Fields drop in order: the files are restored before a copy is removed.
pub struct Workdir {
    pub edits: Edits,
    suite: Suite,
    pub workspace: Option<Workspace>,
    pub root: PathBuf,
}

impl Workdir {
    pub fn new(project: &Path, copy: bool) -> Result<Workdir> {
        let workspace = copy.then(|| Workspace::copy_of(project)).transpose()?;
        let root = workspace.as_ref().map_or(project, |workspace| &workspace.root).to_owned();
        Ok(Workdir { edits: Edits::begin(&root, Owner::Campaign), suite: Suite::install(&root)?, workspace, root })
    }

    pub fn run(&mut self, subject: &Subject, trial: &Trial, log: &Path, observer: Observer) -> Result<(Run, Finished)> {
        let Trial { condition, injection, baseline, time_left } = *trial;
        let recipe = injection.exclusions.applied_to(&subject.recipe);
        let own_pins = condition.own_pins.iter().map(|(test, pins)| (test.clone(), subject.sources.pin_table(pins)));
        let delays = delays::of(&subject.sources, &recipe, &condition.timing).map(|delays| Delays {
            skip_linters: injection.exclusions.linters,
            own_pins: own_pins.collect(),
            ..delays
        });
        let changed = self.write(subject, trial, delays.as_ref())?;
        let asked = recipe.timeout_seconds.map(std::time::Duration::from_secs_f64);
        let limit = asked.or(baseline.map(|baseline| effort::hang_limit(baseline, recipe.range)));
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
        let Some(delays) = delays else { return self.edits.set(Vec::new()) };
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
