//! All that Rust and the runtime tell each other: plans go out, and events come back.
//!
//! `runtime/protocol.d.ts` is printed from these types, and `tsc` checks the runtime against it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Delays;
use crate::{
    model::{Happening, Line, RareDraw, Seed, Unreal},
    schedule::Machine,
};

/// Raise it with any change that the other side could misread.
pub const VERSION: u32 = 2;

/// What the delay engine needs. Injected text carries one, for places that the preload cannot reach.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Plan<'a> {
    #[serde(flatten)]
    pub schedule: &'a Delays,
    /// Site key to delay, for text that does not carry its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delays: Option<&'a BTreeMap<String, u32>>,
    /// The path of the preload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preload: Option<String>,
    /// Where a page sends its events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

/// What the preload needs to know about one run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct RunPlan<'a> {
    #[cfg_attr(test, ts(type = "Version"))]
    pub protocol: u32,
    #[serde(flatten)]
    pub engine: Plan<'a>,
    pub root: String,
    /// Whether any delay is to run, or to be counted.
    pub injected: bool,
    pub io: bool,
    /// The project files whose lines can be named as the caller of something.
    pub user_files: &'a [String],
    /// Those of them that are tests or their helpers.
    pub test_files: Vec<&'a str>,
    /// The first and last line of each stretch that the user asks us to leave alone.
    pub ignored_lines: &'a BTreeMap<String, Vec<(u32, u32)>>,
    /// Whether linters and the like are passed over, because our text trips them.
    pub skip_linters: bool,
    /// The pins are at the edges of a page, so the runner is hooked in a debugging session too.
    pub is_at_the_edges: bool,
    /// The runners that may be hooked.
    pub hooks: Vec<&'static Hook>,
    /// Patterns for the names of every runner's packages, hooked or not.
    pub runner_packages: Vec<&'static str>,
    /// The folder for event files; absent in a debugging session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<String>,
    #[serde(flatten)]
    pub selection: Wanted,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workers: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locale: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    /// Seeds `Math.random` and `crypto`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(as = "Option<u32>"))]
    pub random: Option<Seed>,
    /// Seeds that single generators get in place of `random`.
    #[cfg_attr(test, ts(as = "BTreeMap<String, u32>"))]
    pub generator_seeds: BTreeMap<String, Seed>,
    /// Present if stalls, the clock and streams are disturbed too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rare_draw: Option<RareDraw>,
    /// How far the date is moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_shift_ms: Option<f64>,
    /// The date is far ahead and the user did not name it, so nothing may reach outside the copy.
    pub refuses_outside: bool,
    /// The test files that reached outside the copy in the baseline. An empty name stands for code outside them all.
    /// Absent until there is a baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_files: Option<Vec<String>>,
    pub coarse_file_times: bool,
    /// The worst machine that is tried is this many times slower than the usual one.
    pub worst_machine: u32,
    /// The length of a seed's stalls.
    pub stall_ms: u32,
    /// The usual length of a hold at the edge of a page.
    pub page_delay_ms: u32,
    /// The processor is slow once this file exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slows_from: Option<String>,
    /// In a job's first run, each process also tells what does not change, such as the files that it loads.
    pub is_first_run: bool,
    pub tries: Vec<TestTries>,
    /// Each test of `tries` runs again and again in its process, with its idle sleeps skipped.
    pub warm: bool,
    /// The runner waits for what a disturbed test has left running.
    pub settles: bool,
    /// The keys of the sites at the entry of a function that some caller does not await.
    pub unawaited_sites: &'a [String],
    /// Absent in the user's own tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<CopyPlan>,
}

/// The private copy that the run is made in.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CopyPlan {
    /// All that is in this folder goes with the job.
    pub folder: String,
    pub temp: String,
    /// The copy of `original`.
    pub tree: String,
    pub original: String,
    /// When it was begun, since 1970.
    pub made_ms: f64,
}

/// The sets of pins that one test gets, one for each execution.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TestTries {
    pub file: String,
    pub name: String,
    pub pins: Vec<BTreeMap<String, BTreeMap<u32, u32>>>,
    /// The other sets are tried even if the first breaks the test.
    pub has_opening: bool,
}

/// When the preload calls a runner's file. `runtime/runners/index.cjs` says which export each field leads to.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Hook {
    pub name: &'static str,
    /// Its file in `runtime/runners/`.
    pub file: &'static str,
    pub programs: &'static [Program],
    /// The flag of Node's that starts it.
    pub node_flag: Option<&'static str>,
    pub modules: &'static [ModuleLoad],
    /// Whether it must look into every other process and thread for itself.
    pub watches: bool,
}

impl Hook {
    pub const fn new(name: &'static str, file: &'static str) -> Hook {
        Hook { name, file, programs: &[], node_flag: None, modules: &[], watches: false }
    }
}

/// An entry script of a runner.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Program {
    pub package: &'static str,
    /// A pattern for its whole path within the package.
    pub script: &'static str,
}

/// A `require` that shows that a runner is in use.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ModuleLoad {
    pub request: &'static str,
    /// The package that it must lead into.
    pub package: &'static str,
}

/// The part of the suite to run, by absolute paths; all of it by default.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Wanted {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// Each test's file and name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Vec<(String, String)>>,
    /// Whether `tests` is also the order to run them in.
    pub ordered: bool,
}

/// One line of an event file, or of a page's messages.
#[derive(Deserialize)]
#[serde(tag = "e", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum RuntimeEvent {
    /// Opens each event file. No version may change it.
    Hello {
        protocol: u32,
    },
    Runner {
        name: String,
        directory: String,
    },
    /// A package's test script started a process.
    Script {
        manifest: String,
    },
    Began {
        file: String,
        name: String,
        /// Microseconds on a clock that all processes share.
        #[cfg_attr(test, ts(type = "number"))]
        at: u64,
        /// Only in a warm run.
        #[cfg_attr(test, ts(optional))]
        execution: Option<u32>,
    },
    Test(TestEnded),
    Tried(Execution),
    /// A test file that had a process of its own has ended.
    File {
        file: String,
        ok: bool,
    },
    Fault(Fault),
    /// An exception reached the top of a runner's process. The runner may yet survive it.
    Uncaught {
        message: String,
    },
    /// A runner's process is ending.
    Exit {
        ok: bool,
    },
    Reach {
        key: String,
    },
    /// A line set a timer, read a clock or used a stream for the first time.
    Point {
        file: String,
        line: u32,
    },
    /// Names the function that started the I/O with this key.
    Function {
        key: String,
        name: String,
    },
    Hold(Held),
    Moment(Traced),
    Chance(Offered),
    /// The rest of this test's chances are not told.
    MoreChances(During),
    /// This test kept the thread busy for a tenth or more of some time limit.
    NearALimit(During),
    /// This test file, or a process that runs none, did something that can be disturbed.
    Busy {
        #[cfg_attr(test, ts(optional))]
        file: Option<String>,
    },
    /// The date was set just before a boundary.
    MovedDate {
        #[cfg_attr(test, ts(optional))]
        file: Option<String>,
    },
    /// This test, file or process reaches beyond the copy and the run's own processes.
    Outside {
        /// "connects to localhost:5432"
        what: String,
        /// It lies beyond this machine.
        #[cfg_attr(test, ts(optional))]
        is_remote: Option<bool>,
        #[serde(flatten)]
        during: During,
    },
    Loaded {
        files: Vec<String>,
    },
    /// One of several sources of randomness has been seeded.
    Generator {
        name: String,
    },
    /// The runner can use only these locales.
    Locales {
        names: Vec<String>,
    },
    /// Advice for the user.
    Note {
        text: String,
    },
    /// A hook threw, and the run went on without it.
    Unfit {
        name: String,
        message: String,
    },
    /// A page's requests and its test's steps are followed.
    Edges,
    EdgesLost {
        message: String,
    },
    Linter,
    Retries,
    Browser,
    Workers,
    Overlap,
    Random,
    Unseeded,
    UnknownLocale,
    Calendar,
    FileTimes,
    Distorted,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct TestEnded {
    pub file: String,
    pub name: String,
    pub status: Status,
    pub ms: f64,
    pub message: String,
    /// The frames of a failure, one to a line.
    pub stack: Option<String>,
    pub project: Option<String>,
    /// The runner's time limit, if that is what failed it.
    pub time_limit_ms: Option<f64>,
    /// The file of the runner's own trace.
    pub recording: Option<String>,
}

/// One execution of a test in a warm run has ended.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Execution {
    #[serde(flatten)]
    pub ended: TestEnded,
    pub execution: u32,
}

/// A failure outside any test.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Fault {
    /// Empty if it is not known.
    pub file: String,
    pub message: String,
    pub time_limit_ms: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Status {
    Pass,
    Fail,
    Skip,
}

/// The file and the test that were running.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct During {
    pub file: Option<String>,
    pub test: Option<String>,
    pub execution: Option<u32>,
}

/// A delay has begun.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Held {
    pub key: String,
    pub call: u32,
    pub ms: f64,
    /// The wait would have ended before the event loop turned.
    pub instant: bool,
    pub unreal: Option<Unreal>,
    #[serde(flatten)]
    pub during: During,
    pub caller: Option<Line>,
    pub detail: Option<String>,
    pub called_from: Option<Vec<Line>>,
}

/// One step in the order of a test's events.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Traced {
    pub what: Happening,
    pub key: Option<String>,
    pub call: Option<u32>,
    /// Microseconds on a clock that all processes share.
    #[cfg_attr(test, ts(type = "number"))]
    pub at: u64,
    pub unreal: Option<Unreal>,
    /// The length of a timer that this test set, and that fires only once.
    pub slept_ms: Option<u32>,
    pub detail: Option<String>,
    pub called_from: Option<Vec<Line>>,
    #[serde(flatten)]
    pub during: During,
}

/// A pass through a point that could have gone another way.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Offered {
    pub key: String,
    pub call: u32,
    /// In microseconds, on the clock of the moments.
    pub at: f64,
    /// When its wait began, if it is the end of one.
    pub began: Option<f64>,
    pub instant: Option<bool>,
    pub unreal: Option<Unreal>,
    /// It is the other end of an operation than the one that is usually slow.
    pub unusual: Option<bool>,
    pub timers_ms: Vec<u32>,
    pub ms: Option<u32>,
    #[serde(flatten)]
    pub during: During,
}

pub fn to_json(plan: &impl Serialize) -> String {
    serde_json::to_string(plan).expect("every key of a plan is text or a number")
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    use ts_rs::{Config, TS};

    use super::*;

    fn declared<T: TS>() -> String {
        let text = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&Config::default()));
        text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }

    #[test]
    fn the_pytest_plugin_speaks_this_version() {
        let channel = include_str!("../../runtime/runners/python/flake_monster_pytest/channel.py");
        assert!(channel.lines().any(|line| line == format!("VERSION = {VERSION}")));
    }

    #[test]
    fn the_runtime_declares_the_same_protocol() {
        let expected = [
            "// Printed from src/runner/protocol.rs by `UPDATE_PROTOCOL=1 cargo test --lib protocol`.\n".into(),
            format!("export type Version = {VERSION};\n"),
            declared::<Plan>(),
            declared::<RunPlan>(),
            declared::<Hook>(),
            declared::<Program>(),
            declared::<ModuleLoad>(),
            declared::<RuntimeEvent>(),
            declared::<TestEnded>(),
            declared::<Fault>(),
            declared::<Status>(),
            declared::<During>(),
            declared::<Held>(),
            declared::<Traced>(),
            declared::<Happening>(),
            declared::<Line>(),
            declared::<TestTries>(),
            declared::<Offered>(),
            declared::<Execution>(),
            declared::<CopyPlan>(),
            declared::<Unreal>(),
            declared::<Machine>(),
            declared::<RareDraw>(),
            declared::<crate::model::Phase>(),
        ]
        .join("\n");
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/protocol.d.ts");
        if env::var_os("UPDATE_PROTOCOL").is_some() {
            fs::write(&path, &expected).unwrap();
        }
        let found = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        assert!(found == expected, "the two sides differ: rerun with UPDATE_PROTOCOL=1, then fix what tsc reports");
    }
}
