//! Writes one schedule into the sources, to stay until `restore`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{delays, restore};
use crate::{
    instrument::{Fill, Layout},
    model::{Event, Observer, Pin, Recipe, Seed, Site, Timing, listed},
    process::signals,
    project::{Edits, Owner, Project, Workspace, select},
    runner::Home,
    subject::Sources,
};

pub struct Injected {
    pub files: usize,
    pub forced: usize,
    pub natural: usize,
    pub workspace: Option<PathBuf>,
    /// What NODE_OPTIONS must hold for the I/O delays, if there are any.
    pub node_option: Option<String>,
}

/// With `pins`, only those sites go in.
pub fn run(directory: &Path, recipe: &Recipe, seed: Seed, pins: &[Pin], observer: Observer) -> Result<Injected> {
    let project = Project::open(directory)?;
    signals::catch();
    restore::repair(&project, !recipe.workspace, observer)?;
    let workspace = recipe.workspace.then(|| Workspace::copy_of(&project.root)).transpose()?;
    let root = workspace.as_ref().map_or(&project.root, |workspace| &workspace.root);
    // A finding's culprit may lie in another package.
    let selected =
        if pins.is_empty() { select::files(root, recipe) } else { select::files_with_siblings(root, recipe) };
    let sources = Sources::load(root, recipe, selected?, Layout::OwnLines, observer)?;
    sources.check_pins(pins)?;

    let timing = if pins.is_empty() { recipe.timing_of(seed) } else { Timing::Pinned(pins.to_vec()) };
    let delays = delays::of(&sources, recipe, &timing).expect("only an untouched run has no delays");
    let pinned: Vec<_> = pins.iter().filter_map(|pin| Some((sources.pinned_site(pin)?.key, pin))).collect();
    let fill = |site: &Site| match pinned.iter().find(|(key, _)| *key == site.key) {
        Some((_, pin)) => Fill::Delay(pin.ms),
        None if pins.is_empty() => Fill::Delay(delays.schedule.delay(site)),
        None => Fill::Omit,
    };
    let wanted = |path: &str| pins.is_empty() || pinned.iter().any(|(_, pin)| pin.place.file == path);
    let texts = sources.edits(&wanted, &fill, &delays.plan_for_text());
    let wanted_files = texts.len();
    let mut edits = Edits::begin(root, Owner::Inject);
    let refused = match edits.set(texts).and_then(|refused| Ok(signals::check().map(|()| refused)?)) {
        Ok(refused) => refused,
        Err(error) => return edits.restore().and(Err(error)),
    };
    if !refused.is_empty() {
        observer(Event::Note(format!("another program was writing {}, so no delays went there", listed(&refused))));
    }
    let files = wanted_files.saturating_sub(refused.len());

    let needs_preload = (recipe.io || delays.machine.is_some()) && (pins.is_empty() || pinned.len() < pins.len());
    let home = needs_preload.then(|| Home::install(root)).transpose()?;
    home.iter().try_for_each(|home| home.leave_plan(root, recipe, &delays))?;
    let (forced, natural): (Vec<_>, Vec<_>) = sources
        .files
        .iter()
        .filter(|file| !refused.contains(&file.path))
        .flat_map(|file| file.survey.sites())
        .filter(|site| fill(site) != Fill::Omit)
        .partition(|site| site.kind.is_forced());
    let node_option = home.map(|home| home.node_option());
    Ok(Injected {
        files,
        forced: forced.len(),
        natural: natural.len(),
        workspace: workspace.map(Workspace::keep),
        node_option,
    })
}
