//! One tree in which the suite runs: the project itself, or a copy.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;

use super::sources::Sources;
use crate::{
    instrument::Fill,
    model::{Condition, Observer, Recipe, Run, Site, SiteKind, Timing, TopLevel},
    process::Finished,
    project::{Edits, Owner, Workspace},
    runner::{Delays, Request, Suite},
    schedule::Schedule,
};

/// What the control stage has learnt about how much of our text this suite can bear.
#[derive(Clone, Debug, Default)]
pub struct Care {
    pub left_alone: BTreeSet<String>,
    pub skip_linters: bool,
    /// Each schedule is written into the text, for code that runs where the preload cannot go.
    pub baked: bool,
    /// Whether a quiet run has the module-level sites, as a forced one does.
    pub quiet_top_level: bool,
}

/// What all benches of a campaign share.
pub struct Context<'a> {
    pub recipe: &'a Recipe,
    pub sources: &'a Sources,
    pub care: &'a Care,
    pub baseline: Option<&'a Run>,
    pub limit: Option<Duration>,
    pub observer: Observer<'a>,
}

/// Fields drop in order: the files are restored before a copy is removed.
pub struct Bench {
    pub edits: Edits,
    suite: Suite,
    pub workspace: Option<Workspace>,
    pub root: PathBuf,
}

impl Bench {
    pub fn new(project: &Path, copy: bool) -> Result<Bench> {
        let workspace = copy.then(|| Workspace::copy_of(project)).transpose()?;
        let root = workspace.as_ref().map_or(project, |workspace| &workspace.root).to_owned();
        Ok(Bench { edits: Edits::begin(&root, Owner::Campaign), suite: Suite::install(&root)?, workspace, root })
    }

    pub fn run(&mut self, context: &Context, condition: &Condition, log: &Path) -> Result<(Run, Finished)> {
        let delays = delays(context.sources, context.recipe, &condition.timing)
            .map(|delays| Delays { skip_linters: context.care.skip_linters, ..delays });
        let changed = self.write(context, &condition.timing, delays.as_ref())?;
        let request =
            Request { condition, delays: delays.as_ref(), baseline: context.baseline, limit: context.limit, log };
        let (mut run, finished) = self.suite.run(context.recipe, &request, context.observer)?;
        run.notes.extend(
            changed
                .iter()
                .map(|file| format!("{file} was changed meanwhile, so it gets no new delays; the change is kept")),
        );
        Ok((run, finished))
    }

    /// Leaves these delays in the text, as `inject` would.
    pub fn leave(&mut self, context: &Context, timing: &Timing) -> Result<()> {
        self.edits.restore()?;
        self.edits = Edits::begin(&self.root, Owner::Inject);
        let Some(delays) = delays(context.sources, context.recipe, timing) else { return Ok(()) };
        let fill = |site: &Site| {
            if site.kind == SiteKind::TopLevel { Fill::Omit } else { Fill::Delay(delays.schedule.delay(site)) }
        };
        let wanted = |path: &str| !context.care.left_alone.contains(path);
        self.edits.set(context.sources.edits(&wanted, &fill, &delays.plan_for_text())).map(drop)
    }

    /// The text is the same for every seed unless it is baked, so most runs write nothing.
    fn write(&mut self, context: &Context, timing: &Timing, delays: Option<&Delays>) -> Result<Vec<String>> {
        let Some(delays) = delays else { return self.edits.set(Vec::new()) };
        let Context { recipe, sources, care, .. } = context;
        // Even an `await` that never runs makes a module asynchronous, so other runs go without these.
        let top_level = recipe.top_level != TopLevel::Off
            && match timing {
                Timing::Quiet => care.quiet_top_level,
                Timing::Pinned(pins) => {
                    pins.iter().filter_map(|pin| sources.pinned_site(pin)).any(|site| site.kind == SiteKind::TopLevel)
                }
                _ => delays.schedule.is_forced(),
            };
        let fill = |site: &Site| match site.kind {
            SiteKind::TopLevel if !top_level => Fill::Omit,
            _ if care.baked => Fill::Delay(delays.schedule.delay(site)),
            _ => Fill::FromPlan,
        };
        let plan = self.suite.plan_for_text(care.baked.then_some(delays))?;
        self.edits.set(sources.edits(&|path| !care.left_alone.contains(path), &fill, &plan))
    }
}

/// Nothing for an untouched run.
pub fn delays(sources: &Sources, recipe: &Recipe, timing: &Timing) -> Option<Delays> {
    let (schedule, pins) = match timing {
        Timing::Untouched => return None,
        Timing::Quiet => (Schedule::quiet(recipe.range), Some(Default::default())),
        Timing::Pinned(pins) => (Schedule::quiet(recipe.range), Some(sources.pin_table(pins))),
        Timing::Seeded(seed) => (Schedule::new(*seed, recipe.range), None),
        Timing::Natural(seed) => (Schedule::new(*seed, recipe.range).natural(), None),
    };
    let slow = sources
        .sites()
        .map(|site| (site.key, schedule.delay(site)))
        .filter(|(_, ms)| pins.is_none() && *ms != recipe.range.min);
    let by_site = slow.map(|(key, ms)| (key.to_string(), ms)).collect();
    Some(Delays {
        schedule,
        pins,
        by_site,
        user_files: sources.user_files(),
        ignored_lines: sources.ignored_lines(),
        skip_linters: false,
    })
}
