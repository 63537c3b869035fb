//! Writes what the preload needs to know about one run. `runtime/types.d.ts` describes the fields.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Home, Request};
use crate::{
    model::{Phase, Recipe, RunnerChoice, Selection},
    schedule::Schedule,
};

/// The delays of one run.
#[derive(Clone, Debug, Serialize)]
pub struct Delays {
    #[serde(flatten)]
    pub schedule: Schedule,
    /// Site key to call (0 for all) to milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pins: Option<BTreeMap<String, BTreeMap<u32, u32>>>,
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
}

impl Delays {
    /// The plan that text carries when it stays in the files, as after `inject`.
    pub fn plan_for_text(&self) -> String {
        json!(self).to_string()
    }
}

/// The key that the preload gives to one phase of the I/O that a line starts.
pub fn io_key(file: &str, line: u32, phase: Option<Phase>) -> String {
    format!("io:{}:{line}:{file}", phase.map_or("usual", Phase::as_str))
}

fn timing(root: &Path, recipe: &Recipe, delays: Option<&Delays>) -> Value {
    let mut plan = delays.map_or(json!({}), |delays| json!(delays));
    plan["root"] = json!(root.to_string_lossy());
    plan["injected"] = json!(delays.is_some());
    plan["io"] = json!(delays.is_some() && recipe.io);
    if let Some(delays) = delays {
        plan["delays"] = json!(delays.by_site);
        plan["userFiles"] = json!(delays.user_files);
        plan["ignoredLines"] = json!(delays.ignored_lines);
        plan["skipLinters"] = json!(delays.skip_linters);
    }
    plan
}

impl Home {
    /// Leaves a plan for runs that the user starts, after `inject`.
    pub fn leave_plan(&self, root: &Path, recipe: &Recipe, delays: &Delays) -> Result<()> {
        self.write_plan(&timing(root, recipe, Some(delays)))
    }
}

pub(super) fn for_run(root: &Path, recipe: &Recipe, request: &Request, events: &Path) -> Value {
    let absolute =
        |file: &str| file.split('/').fold(root.to_owned(), |path, part| path.join(part)).to_string_lossy().into_owned();
    let condition = request.condition;
    let mut plan = timing(root, recipe, request.delays);
    plan["events"] = json!(events.to_string_lossy());
    let files: Option<Vec<&str>> = match &condition.selection {
        Selection::All => None,
        Selection::Files(files) => Some(files.iter().map(String::as_str).collect()),
        Selection::Tests(tests) | Selection::Sequence(tests) => {
            plan["tests"] = tests.iter().map(|test| json!([absolute(&test.file), test.name])).collect();
            plan["ordered"] = json!(matches!(condition.selection, Selection::Sequence(_)));
            Some(tests.iter().map(|test| test.file.as_str()).collect())
        }
        Selection::Related(sources) => {
            plan["related"] = sources.iter().map(|file| absolute(file)).collect();
            None
        }
    };
    if let Some(mut files) = files {
        let mut seen = BTreeSet::new();
        files.retain(|file| seen.insert(*file));
        plan["files"] = files.into_iter().map(absolute).collect();
    }
    if let Some(workers) = condition.workers {
        plan["workers"] = json!(workers);
    }
    if let Some(seed) = condition.random {
        plan["random"] = json!(seed);
    }
    match recipe.runner {
        RunnerChoice::Auto => {}
        // FlakeMonster read these two through their TAP output.
        RunnerChoice::Tap => plan["runners"] = json!([RunnerChoice::NodeTest, RunnerChoice::Tape]),
        one => plan["runners"] = json!([one]),
    }
    plan
}
