//! Says whether the delays reached the tests, since a pass without them proves nothing.

use std::collections::BTreeSet;

use crate::{
    model::{PackageReach, Run},
    project::select,
    runner::{Ability, Runner},
    search::{Lab, explore::seeds::Row},
    subject::Subject,
};

/// Where tests often load a built copy of the sources from.
pub const BUILD_FOLDERS: [&str; 4] = ["dist", "build", "lib", "out"];

pub fn by_package(lab: &Lab, rows: &[Row]) -> Vec<PackageReach> {
    let reach = &lab.ledger().reach;
    let is_built_without_us = lab.has_only_edges() && reach.reached.is_empty();
    if rows.is_empty() && reach.busy_files.is_empty() || is_built_without_us {
        Vec::new()
    } else {
        lab.subject.sources.reach(reach)
    }
}

/// The sources that the tests loaded, that the user has not left out, and that got no delays.
pub fn undisturbed_files(lab: &Lab) -> Vec<String> {
    let (Subject { root, recipe, sources, .. }, baseline) = (lab.subject, lab.baseline());
    let dropped = &lab.trials().injection.exclusions.files;
    let covered: BTreeSet<_> = sources.user_files().into_iter().filter(|file| !dropped.contains(file)).collect();
    let was_chosen = |file: &String| dropped.contains(file) || sources.skipped.iter().any(|one| one.file == *file);
    let is_owed = select::source_filter(root, recipe);
    let loaded = baseline.first().loaded.iter().filter(|file| !covered.contains(*file));
    loaded.filter(|file| was_chosen(file) || is_owed(file)).cloned().collect()
}

/// Why passing runs would prove nothing, if that is so.
pub fn why_silent(lab: &Lab, rows: &[Row], pinned: bool) -> Option<String> {
    let (subject, ledger) = (lab.subject, lab.ledger());
    let runs = || rows.iter().map(|row| &row.run);
    let Run { io_reached, points_reached, .. } = &ledger.reach;
    let reach = by_package(lab, rows);
    let sites: usize = reach.iter().map(|one| one.sites).sum();
    let reached = reach.iter().any(|one| one.reached + one.io_lines + one.clock_lines > 0);
    let wants_edges =
        Runner::any_can_in(ledger.baseline.first(), Ability::DrivesPages) && subject.recipe.disturbs_edges();
    let reason = if wants_edges && !lab.has_edges() && ledger.baseline.any_passed() {
        "the pages' requests and steps could not be disturbed, since our hooks do not fit this version of Playwright; update flake-monster, or give --disturb delays to be content with the delays in the sources".into()
    } else if rows.is_empty() {
        return None;
    } else if runs().all(|run| run.void) {
        "no test runner started in any delayed run; a task cache may have answered instead, so turn it off or give the runner itself with --cmd".into()
    } else if pinned {
        let unreached = runs().all(|run| run.holds.is_empty());
        unreached.then_some("no delay ran: the tests never reached the places that --site names")?.into()
    } else if reached
        || lab.has_edges() && !ledger.reach.busy_files.is_empty()
        || sites == 0 && (!io_reached.is_empty() || !points_reached.is_empty())
    {
        return None;
    } else if sites == 0 {
        "no delay ran: the sources have no async code, start no I/O and read no clock; if the tests load other files, name those"
            .into()
    } else {
        let here = subject.root.join(&subject.recipe.directory);
        let advice = match BUILD_FOLDERS.into_iter().find(|folder| here.join(folder).is_dir()) {
            Some(folder) => {
                format!("{folder}/; build as part of --cmd, or name those files: flake-monster test '{folder}/**/*.js'")
            }
            None => "built or mocked copies of these files; name the files that they do load".into(),
        };
        format!("no delay ran: the tests reached none of the {sites} sites. They may load {advice}")
    };
    Some(reason)
}
