//! `history`: reads what a team's CI has saved. A first pass finds the order of the runs and the tests that ever failed, and
//! a second follows only those. So memory holds one file, and a few numbers for each such test.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::Result;
use ignore::WalkBuilder;

use crate::{
    analysis::track::Track,
    model::{Record, Records, SavedResult, SavedRun, Standing, TestId, Unread, usage},
    runner::log,
};

const EXTENSIONS: [&str; 4] = ["xml", "json", "gz", "zip"];
/// How much of a failure's text stands for it.
const MESSAGE_LINES: usize = 4;
const MESSAGE_CHARACTERS: usize = 400;

/// A test, with its group.
type Key = (TestId, String);

pub fn run(inputs: &[PathBuf]) -> Result<Records> {
    let (mut files, mut skipped, mut tracks) = (Vec::new(), Vec::new(), BTreeMap::<Key, (Track, &Path)>::new());
    let paths = files_in(inputs);
    for path in &paths {
        let mut times = Vec::new();
        let result = read(path, &mut |run| {
            times.push(run.started);
            let failing = keyed(run).filter(|(_, result)| result.standing != Standing::Passed);
            failing.for_each(|(key, _)| _ = tracks.entry(key).or_insert_with(|| (Track::default(), path)));
        });
        match result {
            Ok(()) => files.push((times.into_iter().min().flatten(), path)),
            Err(error) => skipped.push(Unread { file: path.display().to_string(), reason: format!("{error:#}") }),
        }
    }
    if files.is_empty() {
        let cause = skipped
            .first()
            .map_or("there is no file to read".into(), |one| format!("{} cannot be read: {}", one.file, one.reason));
        return Err(usage(cause, "name the JUnit files or JSON reports that your CI has saved, or a folder of them"));
    }
    let is_ordered_by_time = files.iter().all(|(started, _)| started.is_some());
    if is_ordered_by_time {
        files.sort_by_key(|(started, _)| *started);
    }
    let mut runs = 0;
    for (_, path) in files {
        read(path, &mut |run| {
            runs += 1;
            for (key, SavedResult { sighting, standing, .. }) in keyed(run) {
                let Some((track, last_failure)) = tracks.get_mut(&key) else { continue };
                track.add(standing, &message_of(&sighting.text));
                *last_failure = if standing == Standing::Passed { last_failure } else { path };
            }
        })?;
    }
    let mut tests: Vec<_> = tracks.into_iter().filter(|(_, (track, _))| track.failed_runs > 0).map(record).collect();
    tests.sort_by_key(|one| (one.pattern, std::cmp::Reverse(one.failed_runs)));
    Ok(Records { history_version: Records::VERSION, runs, is_ordered_by_time, tests, skipped })
}

fn read(path: &Path, take: &mut dyn FnMut(SavedRun)) -> Result<()> {
    log::for_each_run(File::open(path)?, take)
}

/// Each file once, with `run-9` before `run-10`.
fn files_in(inputs: &[PathBuf]) -> Vec<PathBuf> {
    let below = |folder: &PathBuf| {
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(false)
            .filter_entry(|entry| !["node_modules", ".git"].iter().any(|name| entry.file_name() == *name));
        let is_wanted = |path: &PathBuf| {
            path.is_file()
                && path.extension().is_some_and(|own| EXTENSIONS.iter().any(|one| own.eq_ignore_ascii_case(one)))
        };
        Vec::from_iter(walk.build().flatten().map(ignore::DirEntry::into_path).filter(is_wanted))
    };
    let mut files: Vec<_> =
        inputs.iter().flat_map(|input| if input.is_dir() { below(input) } else { vec![input.clone()] }).collect();
    files.sort_by(|one, other| alphanumeric_sort::compare_path(one, other));
    files.dedup();
    files
}

fn keyed(run: SavedRun) -> impl Iterator<Item = (Key, SavedResult)> {
    let mut seen = HashMap::<Key, u32>::new();
    run.results.into_iter().map(move |result| {
        let test = TestId::new(result.sighting.file.clone().unwrap_or_default(), &result.sighting.name);
        let occurrence =
            *seen.entry((test.clone(), result.group.clone())).and_modify(|earlier| *earlier += 1).or_default();
        ((TestId { occurrence, ..test }, result.group.clone()), result)
    })
}

/// Reporters give a failure's first line twice: as its message, and at the head of its stack.
fn message_of(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().take(2 * MESSAGE_LINES).collect();
    lines.dedup_by(|later, earlier| later.ends_with(*earlier));
    lines.truncate(MESSAGE_LINES);
    lines.join("\n").chars().take(MESSAGE_CHARACTERS).collect()
}

fn record(((test, group), (track, last_failure)): (Key, (Track, &Path))) -> Record {
    let Track { runs, failed_runs, passed_on_retry, .. } = track;
    let (rate, last_failure) = (f64::from(failed_runs) / f64::from(runs), last_failure.display().to_string());
    Record {
        test,
        group,
        pattern: track.pattern(),
        runs,
        failed_runs,
        passed_on_retry,
        rate,
        messages: track.messages(),
        last_failure,
    }
}
