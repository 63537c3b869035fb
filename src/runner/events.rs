//! Reads what the hooks and the delay function wrote during a run: one JSON object to a line.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{BufRead, BufReader},
    path::Path,
    time::Duration,
};

use super::{
    exits::{Process, RunnerExits},
    protocol::{self, During, Execution, Fault, Held, Offered, RuntimeEvent, Status, TestEnded, Traced},
    stack,
};
use crate::model::{
    Chance, Fact, Failure, Hold, HoldTarget, Line, Moment, Origin, Outcome, Run, SiteKey, TestId, TestResult, Tried,
};

/// These bound the memory of one run. The search takes a large suite in parts that stay well within them.
const MAX_HOLDS: usize = 200_000;
const MAX_MOMENTS: usize = 300_000;

/// One result as a runner gave it, before equal titles are numbered.
pub(super) struct ReportedTest {
    pub test: TestId,
    /// Tells apart the runs of one file under several of a runner's projects.
    pub project: Option<String>,
    pub result: TestResult,
}

impl ReportedTest {
    pub fn new(test: TestId, outcome: Outcome, ms: f64) -> ReportedTest {
        ReportedTest { test, project: None, result: TestResult { outcome, duration: duration(ms) } }
    }
}

fn duration(ms: f64) -> Duration {
    Duration::try_from_secs_f64(ms / 1000.0).unwrap_or_default()
}

fn failure(message: String, time_limit_ms: Option<f64>) -> Failure {
    Failure { time_limit: time_limit_ms.map(duration), ..Failure::new(message) }
}

/// All that the runners reported, not yet squared with the exit code.
pub(super) struct RunnerEvents<'a> {
    root: &'a Path,
    pub run: Run,
    pub tests: Vec<ReportedTest>,
    pub began: Vec<(u64, TestId)>,
    /// Failures outside any test, by file; the file is empty if it is not known.
    pub faults: BTreeMap<String, Failure>,
    pub exits: RunnerExits,
    /// Files that ran as a process of their own, and whether it passed.
    pub files: BTreeMap<String, bool>,
    /// The folders of packages whose test script ran.
    pub scripts: BTreeSet<String>,
    functions: BTreeMap<String, String>,
}

impl<'a> RunnerEvents<'a> {
    pub fn new(root: &'a Path) -> Self {
        let (run, functions) = Default::default();
        RunnerEvents {
            root,
            run,
            tests: Vec::new(),
            began: Vec::new(),
            faults: BTreeMap::new(),
            exits: RunnerExits::default(),
            files: BTreeMap::new(),
            scripts: BTreeSet::new(),
            functions,
        }
    }

    pub fn read_folder(&mut self, folder: &Path) {
        let paths: BTreeSet<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        for file in paths.iter().filter(|path| path.is_file()).flat_map(File::open) {
            self.read(BufReader::new(file));
        }
    }

    /// A line that a kill cut short is passed over.
    pub fn read(&mut self, text: impl BufRead) {
        let mut process = Process::default();
        for line in text.split(b'\n').map_while(Result::ok) {
            match serde_json::from_slice(&line) {
                Ok(RuntimeEvent::Hello { protocol }) if protocol != protocol::VERSION => {
                    self.run.notes.insert(format!(
                        "a process loaded the preload of another flake-monster (protocol {protocol}, not {}), so its events are not read; take that preload out of NODE_OPTIONS",
                        protocol::VERSION
                    ));
                    return;
                }
                Ok(event) => {
                    process.see(&event);
                    self.take(event);
                }
                Err(_) => {}
            }
        }
        process.add_to(&mut self.exits);
    }

    pub fn relative(&self, path: &str) -> String {
        Path::new(path)
            .strip_prefix(self.root)
            .map_or(path.into(), |inside| inside.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }

    /// Passes every name, message and detail through `new`.
    pub fn reword(&mut self, new: &dyn Fn(&str) -> String) {
        let Run { holds, moments, chances, tried, notes, outside, .. } = &mut self.run;
        let holds = holds.iter_mut().map(|hold| (&mut hold.during, &mut hold.origin));
        let traced = holds.chain(moments.iter_mut().map(|moment| (&mut moment.during, &mut moment.origin)));
        let traced =
            traced.flat_map(|(during, origin)| during.iter_mut().map(|test| &mut test.name).chain(&mut origin.detail));
        let results = self.tests.iter_mut().flat_map(|ReportedTest { test, result, .. }| {
            let message =
                if let Outcome::Failed(failure) = &mut result.outcome { Some(&mut failure.message) } else { None };
            [&mut test.name].into_iter().chain(message)
        });
        let offered = chances.iter_mut().flat_map(|chance| &mut chance.during);
        let began = self.began.iter_mut().map(|(_, test)| test).chain(offered);
        let began = began.chain(tried.iter_mut().map(|one| &mut one.test)).map(|test| &mut test.name);
        let faults = self.faults.values_mut().chain(&mut self.exits.crash).map(|failure| &mut failure.message);
        traced.chain(results).chain(began).chain(faults).chain(outside.values_mut()).for_each(|text| *text = new(text));
        *notes = notes.iter().map(|note| new(note)).collect();
    }

    fn take(&mut self, event: RuntimeEvent) {
        match event {
            RuntimeEvent::Hello { .. } | RuntimeEvent::Uncaught { .. } | RuntimeEvent::Exit { .. } => {}
            RuntimeEvent::Runner { name, directory } => {
                self.run.runners.insert((name, self.relative(&directory)));
            }
            RuntimeEvent::Script { manifest } => drop(
                self.scripts
                    .insert(self.relative(&manifest).trim_end_matches("package.json").trim_end_matches('/').into()),
            ),
            RuntimeEvent::Began { file, name, at, execution } => {
                let test = TestId::new(self.relative(&file), name);
                match execution {
                    Some(execution) => self.run.tried.push(Tried { test, execution, result: None }),
                    None => self.began.push((at, test)),
                }
            }
            RuntimeEvent::Test(ended) => {
                let reported = self.reported(ended);
                self.tests.push(reported);
            }
            RuntimeEvent::Tried(Execution { ended, execution }) => {
                let ReportedTest { test, result, .. } = self.reported(ended);
                match self.run.tried.iter_mut().rfind(|one| one.execution == execution && one.test == test) {
                    Some(begun) if begun.result.is_none() => begun.result = Some(result),
                    _ => self.run.tried.push(Tried { test, execution, result: Some(result) }),
                }
            }
            RuntimeEvent::File { file, ok } => drop(self.files.insert(self.relative(&file), ok)),
            RuntimeEvent::Fault(Fault { file, message, time_limit_ms }) => {
                self.faults.entry(self.relative(&file)).or_insert(failure(message.trim().into(), time_limit_ms));
            }
            RuntimeEvent::Reach { key } => match target_of(&key) {
                Some(HoldTarget::Source(key)) => drop(self.run.reached.insert(key)),
                Some(HoldTarget::Io { file, line, .. } | HoldTarget::Request { file, line, .. }) => {
                    self.run.io_reached.insert((file, line));
                }
                None => {}
            },
            RuntimeEvent::Point { file, line } => drop(self.run.points_reached.insert((file, line))),
            RuntimeEvent::Function { key, name } => drop(self.functions.insert(key, name)),
            RuntimeEvent::Hold(held) => self.hold(held),
            RuntimeEvent::Moment(traced) => self.moment(traced),
            RuntimeEvent::Chance(offered) => self.chance(offered),
            RuntimeEvent::MoreChances(during) => self.run.has_more_chances.extend(self.during(&during)),
            RuntimeEvent::NearALimit(during) => self.run.near_a_limit.extend(self.during(&during)),
            RuntimeEvent::Busy { file } => drop(self.run.busy_files.insert(self.relative(&file.unwrap_or_default()))),
            RuntimeEvent::MovedDate { file } => {
                self.run.moved_dates.insert(self.relative(&file.unwrap_or_default()));
            }
            RuntimeEvent::Outside { what, is_remote, during } => {
                let test = self.during(&during).unwrap_or_default();
                if is_remote == Some(true) {
                    self.run.remote.insert(test.clone());
                }
                self.run.outside.entry(test).or_insert(what);
            }
            RuntimeEvent::Loaded { files } => {
                let files: Vec<_> = files.iter().map(|file| self.relative(file)).collect();
                self.run.loaded.extend(files);
            }
            RuntimeEvent::Generator { name } => drop(self.run.generators.insert(name)),
            RuntimeEvent::Locales { names } => self.run.locales = Some(names),
            RuntimeEvent::Note { text } => drop(self.run.notes.insert(text)),
            RuntimeEvent::Unfit { name, message } => {
                self.run.notes.insert(format!(
                    "the hook for {name} does not fit this version ({message}); the run went on without it"
                ));
            }
            RuntimeEvent::Retries => {
                self.fact(Fact::Retries);
                self.run.notes.insert("the runner's retries are turned off: they hide what we look for".into());
            }
            RuntimeEvent::Linter => self.fact(Fact::Linter),
            RuntimeEvent::Browser => self.fact(Fact::Browser),
            RuntimeEvent::Edges => self.fact(Fact::Edges),
            RuntimeEvent::EdgesLost { message } => {
                self.fact(Fact::EdgesLost);
                self.run.notes.insert(format!("our hooks do not fit this version of Playwright ({message})"));
            }
            RuntimeEvent::Workers => self.fact(Fact::Workers),
            RuntimeEvent::Overlap => self.fact(Fact::Overlap),
            RuntimeEvent::Random => self.fact(Fact::Random),
            RuntimeEvent::Unseeded => self.fact(Fact::Unseeded),
            RuntimeEvent::UnknownLocale => self.fact(Fact::UnknownLocale),
            RuntimeEvent::Calendar => self.fact(Fact::Calendar),
            RuntimeEvent::FileTimes => self.fact(Fact::FileTimes),
            RuntimeEvent::Distorted => self.fact(Fact::Distorted),
        }
    }

    fn reported(&self, ended: TestEnded) -> ReportedTest {
        let TestEnded { file, name, status, ms, message, stack, project, time_limit_ms, recording } = ended;
        let outcome = match status {
            Status::Pass => Outcome::Passed,
            Status::Fail => Outcome::Failed(Failure {
                frames: self.frames(&stack.unwrap_or_default()),
                recording,
                ..failure(message, time_limit_ms)
            }),
            Status::Skip => Outcome::Skipped,
        };
        ReportedTest { project, ..ReportedTest::new(TestId::new(self.relative(&file), name), outcome, ms) }
    }

    fn hold(&mut self, held: Held) {
        let Held { key, call, ms, instant, unreal, during, caller, detail, called_from } = held;
        let Some(target) = target_of(&key).filter(|_| self.run.holds.len() < MAX_HOLDS) else { return };
        self.run.holds.push(Hold {
            target,
            call,
            ms: ms.round() as u32,
            instant,
            unreal,
            during: self.during(&during),
            caller: caller.map(|caller| (caller.file, caller.line)),
            origin: Origin { detail, called_from: called_from.unwrap_or_default() },
            function: self.functions.get(&key).cloned().unwrap_or_default(),
            execution: during.execution.unwrap_or_default(),
        });
    }

    fn moment(&mut self, traced: Traced) {
        let Traced { what, key, call, at, unreal, slept_ms, detail, called_from, during } = traced;
        if self.run.moments.len() < MAX_MOMENTS {
            self.run.moments.push(Moment {
                what,
                target: key.and_then(|key| target_of(&key)),
                call: call.unwrap_or_default(),
                at_ms: at as f64 / 1000.0,
                unreal,
                slept_ms,
                origin: Origin { detail, called_from: called_from.unwrap_or_default() },
                during: self.during(&during),
                execution: during.execution.unwrap_or_default(),
            });
        }
    }

    fn chance(&mut self, offered: Offered) {
        let Offered { key, call, at, began, instant, unreal, unusual, timers_ms, ms, during } = offered;
        let (Some(target), test) = (target_of(&key), self.during(&during)) else { return };
        if self.run.chances.len() >= MAX_MOMENTS {
            return self.run.has_more_chances.extend(test);
        }
        self.run.chances.push(Chance {
            target,
            call,
            span_ms: (began.unwrap_or(at) / 1000.0, at / 1000.0),
            instant: instant.unwrap_or_default(),
            unreal,
            is_unusual: unusual.unwrap_or_default(),
            timers_ms,
            ms,
            during: test,
            execution: during.execution.unwrap_or_default(),
        });
    }

    fn during(&self, During { file, test, .. }: &During) -> Option<TestId> {
        file.as_ref().map(|file| TestId::new(self.relative(file), test.as_deref().unwrap_or_default()))
    }

    /// Those of a stack that lie in the project.
    pub fn frames(&self, text: &str) -> Vec<Line> {
        let frames = text.lines().filter_map(stack::frame).map(|one| Line { file: self.relative(&one.file), ..one });
        frames.filter(|frame| Path::new(&frame.file).is_relative() && self.root.join(&frame.file).is_file()).collect()
    }

    fn fact(&mut self, fact: Fact) {
        self.run.facts.insert(fact);
    }
}

fn target_of(key: &str) -> Option<HoldTarget> {
    let Some(rest) = key.strip_prefix("io:") else { return SiteKey::parse(key).map(HoldTarget::Source) };
    let (phase, rest) = rest.split_once(':')?;
    let (line, file) = rest.split_once(':')?;
    let (file, line) = (file.into(), line.parse().ok()?);
    Some(match phase.strip_suffix(')').and_then(|named| named.split_once('(')) {
        Some((phase, name)) => HoldTarget::Request { file, line, phase: phase.parse().ok()?, name: name.into() },
        None => HoldTarget::Io { file, line, phase: phase.parse().ok()? },
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = r#"{"e":"test","file":"/p/a.js","name":"x","status":"fail","ms":-1e300,"message":"m"}
{"e":"hold","key":"io:start:3:a:b.js","call":1,"ms":4.5,"instant":false,"file":"/p/a.js"}
{"e":"reach","key":"00ff"}
{"e":"script","manifest":"/p/package.json"}"#;

    #[test]
    fn events_of_another_version_are_named_and_not_read() {
        let mut events = RunnerEvents::new(Path::new("/p"));
        events.read(format!("{{\"e\":\"hello\",\"protocol\":0}}\n{SAMPLE}").as_bytes());
        assert!(events.tests.is_empty());
        assert!(events.run.notes.first().unwrap().contains("protocol 0"));
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn a_damaged_line_costs_that_line_alone(noise: Vec<u8>, at in 0..SAMPLE.len()) {
            let mut events = RunnerEvents::new(Path::new("/p"));
            events.read(&[&SAMPLE.as_bytes()[..at], &noise, &SAMPLE.as_bytes()[at..], b"\n", SAMPLE.as_bytes()].concat()[..]);
            prop_assert_eq!(events.tests.last().map(|one| &one.test), Some(&TestId::new("a.js", "x")));
            prop_assert_eq!(events.run.holds.last().map(|hold| hold.ms), Some(5));
        }
    }
}
