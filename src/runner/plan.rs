//! Builds the plans that the runtime reads.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::LazyLock,
    time::SystemTime,
};

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{
    Home, Request,
    hooked::{Ability, RUNNERS, Runner},
    protocol::{self, CopyPlan, Plan, RunPlan, TestTries, Wanted},
};
use crate::{
    analysis::lengths,
    model::{At, DelayRange, Enclosure, HoldTarget, Phase, Recipe, Run, Selection, TestId, is_test_path},
    schedule::{Machine, Schedule},
};

/// Site key to call (0 for all) to milliseconds.
type PinTable = BTreeMap<String, BTreeMap<u32, u32>>;

/// The delays of one run.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Delays {
    #[serde(flatten)]
    pub schedule: Schedule,
    /// Site key to call (0 for all) to milliseconds. When present, nothing else is delayed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pins: Option<BTreeMap<String, BTreeMap<u32, u32>>>,
    /// Leaves out the delays of timers and of plain values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub realistic: Option<bool>,
    #[serde(skip)]
    pub unawaited_sites: Vec<String>,
    /// Absent if the run has delays alone.
    #[serde(skip)]
    pub machine: Option<Machine>,
    /// Site key to milliseconds.
    #[serde(skip)]
    pub by_site: BTreeMap<String, u32>,
    /// The files whose I/O can be delayed.
    #[serde(skip)]
    pub user_files: Vec<String>,
    #[serde(skip)]
    pub ignored_lines: BTreeMap<String, Vec<(u32, u32)>>,
    #[serde(skip)]
    pub skip_linters: bool,
    /// All its pins are at the edges of a page.
    #[serde(skip)]
    pub is_at_the_edges: bool,
}

/// The delays of a run whose sources are untouched.
pub(super) static NO_DELAYS: LazyLock<Delays> = LazyLock::new(|| Delays {
    schedule: Schedule::quiet(DelayRange::default()),
    pins: None,
    realistic: None,
    unawaited_sites: Vec::new(),
    machine: None,
    by_site: BTreeMap::new(),
    user_files: Vec::new(),
    ignored_lines: BTreeMap::new(),
    skip_linters: false,
    is_at_the_edges: false,
});

impl Delays {
    /// The plan that text carries when it stays in the files, as after `inject`.
    pub fn plan_for_text(&self) -> String {
        protocol::to_json(&self.plan())
    }

    pub(super) fn plan(&self) -> Plan<'_> {
        Plan { schedule: self, delays: None, preload: None, report: None }
    }
}

/// The key that the preload gives to one phase of the I/O that a line starts.
pub fn io_key(file: &str, line: u32, phase: Option<Phase>, request: Option<&str>) -> String {
    let request = request.map(|name| format!("({name})")).unwrap_or_default();
    format!("io:{}{request}:{line}:{file}", phase.map_or("usual", Into::into))
}

impl Home {
    /// Leaves a plan for runs that the user starts, after `inject`.
    pub fn leave_plan(&self, root: &Path, recipe: &Recipe, delays: &Delays) -> Result<()> {
        self.write_plan(&delays_only(root, recipe, Some(delays)))
    }
}

fn delays_only<'a>(root: &Path, recipe: &Recipe, delays: Option<&'a Delays>) -> RunPlan<'a> {
    let injected = delays.is_some();
    let delays = delays.unwrap_or(&NO_DELAYS);
    RunPlan {
        protocol: protocol::VERSION,
        engine: Plan { delays: Some(&delays.by_site), ..delays.plan() },
        root: root.to_string_lossy().into(),
        injected,
        io: injected && recipe.io,
        user_files: &delays.user_files,
        test_files: delays.user_files.iter().map(String::as_str).filter(|file| is_test_path(file)).collect(),
        ignored_lines: &delays.ignored_lines,
        skip_linters: delays.skip_linters,
        is_at_the_edges: delays.is_at_the_edges,
        hooks: RUNNERS.iter().filter(|runner| runner.is_chosen_by(recipe.runner)).map(|runner| &runner.hook).collect(),
        runner_packages: RUNNERS.iter().flat_map(|runner| runner.packages).copied().collect(),
        events: None,
        selection: Wanted::default(),
        workers: None,
        locale: None,
        timezone: None,
        page_delay_ms: recipe.page_delay_ms,
        random: None,
        generator_seeds: BTreeMap::new(),
        machine: delays.machine,
        rare_draw: None,
        date_shift_ms: None,
        refuses_outside: false,
        outside_files: None,
        coarse_file_times: false,
        worst_machine: lengths::WORST_MACHINE,
        stall_ms: lengths::stall_ms(recipe.range.max),
        slows_from: None,
        is_first_run: false,
        tries: Vec::new(),
        warm: false,
        settles: false,
        unawaited_sites: &delays.unawaited_sites,
        copy: None,
    }
}

pub(super) fn for_run<'a>(
    root: &Path,
    enclosure: Option<&Enclosure>,
    recipe: &Recipe,
    request: &Request<'a>,
    events: &Path,
) -> RunPlan<'a> {
    // A title may hold a path.
    let located = |test: &TestId| {
        (absolute(root, &test.file), enclosure.map_or(test.name.clone(), |copy| copy.relocation.inward(&test.name)))
    };
    let tries = &request.condition.tries;
    let by_test = tries.by_test.iter().map(|(test, sets)| {
        let (file, name) = located(test);
        let pins = sets.iter().map(|pins| pin_table(pins)).collect();
        TestTries { file, name, pins, has_opening: tries.with_an_opening.contains(test) }
    });
    RunPlan {
        copy: enclosure.map(copy_plan),
        tries: by_test.collect(),
        warm: tries.is_warm,
        settles: !tries.by_test.is_empty() && !tries.lets_work_leak,
        events: Some(events.to_string_lossy().into()),
        selection: wanted(root, &request.condition.selection, &located),
        workers: request.condition.workers,
        locale: request.condition.locale.clone(),
        timezone: request.condition.timezone.clone(),
        random: request.condition.random,
        generator_seeds: request.condition.generator_seeds.clone(),
        rare_draw: request.condition.rare_draw,
        date_shift_ms: request.condition.date.as_deref().and_then(ms_until),
        refuses_outside: request.condition.refuses_outside(),
        outside_files: request.baseline.map(|baseline| outside_files(root, baseline)),
        coarse_file_times: request.condition.same_mtime,
        slows_from: slows_from(request, events).map(|mark| mark.to_string_lossy().into()),
        is_first_run: request.baseline.is_none(),
        ..delays_only(root, recipe, request.delays)
    }
}

/// The file that a slowed run's first test creates, where the runner marks the start of each.
pub(super) fn slows_from(request: &Request, events: &Path) -> Option<PathBuf> {
    let marks_starts = request.baseline.is_some_and(|run| Runner::any_can_in(run, Ability::RepeatsTests));
    (request.condition.slowdown.is_some() && marks_starts).then(|| events.join("slow"))
}

fn pin_table(pins: &[At]) -> PinTable {
    let mut table = PinTable::new();
    for At { target, call, ms } in pins {
        let key = match target {
            HoldTarget::Source(key) => key.to_string(),
            HoldTarget::Io { file, line, .. } | HoldTarget::Request { file, line, .. } => {
                io_key(file, *line, target.phase(), target.request())
            }
        };
        table.entry(key).or_default().insert(*call, *ms);
    }
    table
}

fn copy_plan(Enclosure { folder, temp, relocation, made, .. }: &Enclosure) -> CopyPlan {
    let [folder, temp, tree, original] =
        [folder, temp, &relocation.copy, &relocation.original].map(|path| path.to_string_lossy().into_owned());
    let made_ms = made.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1000.0;
    CopyPlan { folder, temp, tree, original, made_ms }
}

fn outside_files(root: &Path, baseline: &Run) -> Vec<String> {
    let files: BTreeSet<_> = baseline.outside.keys().map(|test| &test.file).collect();
    files.into_iter().map(|file| if file.is_empty() { String::new() } else { absolute(root, file) }).collect()
}

fn ms_until(date: &str) -> Option<f64> {
    let now = DateTime::<Utc>::from(SystemTime::now());
    Some((DateTime::parse_from_rfc3339(date).ok()?.to_utc() - now).num_milliseconds() as f64)
}

fn absolute(root: &Path, file: &str) -> String {
    file.split('/').fold(root.to_owned(), |path, part| path.join(part)).to_string_lossy().into_owned()
}

fn wanted(root: &Path, selection: &Selection, located: &dyn Fn(&TestId) -> (String, String)) -> Wanted {
    let absolute = |file: &str| absolute(root, file);
    let distinct = |files: Vec<&String>| {
        let mut seen = BTreeSet::new();
        Some(files.into_iter().filter(|file| seen.insert(*file)).map(|file| absolute(file)).collect())
    };
    match selection {
        Selection::All => Wanted::default(),
        Selection::Files(files) => Wanted { files: distinct(files.iter().collect()), ..Wanted::default() },
        Selection::Tests(tests) | Selection::Sequence(tests) => Wanted {
            files: distinct(tests.iter().map(|test| &test.file).collect()),
            tests: Some(tests.iter().map(located).collect()),
            ordered: matches!(selection, Selection::Sequence(_)),
        },
    }
}
