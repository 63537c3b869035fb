//! Runs the user's test command once under a plan, and says what each test did.
//!
//! `hooked` lists the runners that we hook; their hooks report in one
//! language, which `protocol` defines. `tap`, `bun` and `junit` read the output of anything else, and `log`
//! that of a run made elsewhere.

mod browser;
mod bun;
mod events;
mod exits;
mod home;
mod hooked;
mod junit;
pub mod log;
mod occurrences;
mod plan;
mod protocol;
mod reconcile;
mod recordings;
mod splitter;
mod stack;
mod tap;
#[cfg(test)]
mod tests;
mod whole_command;

use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Result;

use crate::{
    model::{Condition, Enclosure, Event, Fact, Observer, Recipe, Run, RunnerChoice, Selection, TestId},
    process::{self, Finished, Job, Slowdown},
};

use events::RunnerEvents;
pub use home::Home;
use home::Inherited;
pub use hooked::{Ability, Advice, JAVASCRIPT, RUNNERS, Runner};
use occurrences::Occurrences;
pub use plan::{Delays, io_key};
use protocol::Plan;

/// One run to make.
pub struct Request<'a> {
    pub condition: &'a Condition,
    /// Absent when the sources are untouched.
    pub delays: Option<&'a Delays>,
    /// The run that says which tests to expect.
    pub baseline: Option<&'a Run>,
    pub limit: Option<Duration>,
    pub log: &'a Path,
}

/// The test command of one tree.
pub struct Suite {
    root: PathBuf,
    /// Absent in the user's own tree.
    enclosure: Option<Enclosure>,
    home: Home,
    pages: Option<browser::Listener>,
    /// The parts of the suite on which the command has exited 0.
    passed: Vec<Selection>,
    occurrences: Occurrences,
}

impl Suite {
    pub fn install(root: &Path, enclosure: Option<Enclosure>) -> Result<Suite> {
        let (pages, passed, occurrences) = Default::default();
        Ok(Suite { root: root.into(), enclosure, home: Home::install(root)?, pages, passed, occurrences })
    }

    /// What injected text must carry to find the preload by itself.
    pub fn preload(&self) -> PathBuf {
        self.home.preload()
    }

    /// The address to which pages can send their events.
    pub fn listen_for_pages(&mut self) -> Result<String> {
        Ok(match &self.pages {
            Some(pages) => pages.url.clone(),
            None => self.pages.insert(browser::Listener::start()?).url.clone(),
        })
    }

    /// The plan that text carries during a campaign. It leads to the preload. With `for_pages` it also holds those
    /// delays and an address for events, since a page can load no preload.
    pub fn plan_for_text(&mut self, for_pages: Option<&Delays>) -> Result<String> {
        let report = for_pages.map(|_| self.listen_for_pages()).transpose()?;
        let preload = Some(self.preload().to_string_lossy().into());
        Ok(protocol::to_json(&Plan { preload, report, ..for_pages.unwrap_or(&plan::NO_DELAYS).plan() }))
    }

    pub fn run(&mut self, recipe: &Recipe, request: &Request, observer: Observer) -> Result<(Run, Finished)> {
        let folder = self.home.new_event_folder()?;
        self.home.write_plan(&plan::for_run(&self.root, self.enclosure.as_ref(), recipe, request, &folder))?;
        let directory = self.root.join(&recipe.directory);
        let relocation = self.enclosure.as_ref().map(|copy| &copy.relocation);
        let inward = |text: &str| relocation.map_or(text.into(), |relocation| relocation.inward(text));
        let env = self.home.environment(request.condition, recipe.runner, Inherited(self.enclosure.as_ref()));
        let job = Job {
            command: &hooked::pytest::keeping_the_plugin(&inward(&recipe.test_command)),
            directory: &directory,
            env: &env,
            limit: request.limit,
            log: request.log,
            slowdown: request
                .condition
                .slowdown
                .map(|factor| Slowdown { factor, from: plan::slows_from(request, &folder) }),
        };
        let (mut tap, mut bun) = (tap::Reader::default(), bun::Reader::default());
        let started = SystemTime::now();
        let mut finished = process::run(&job, &mut |piece, stdout| {
            if stdout {
                tap.feed(piece);
            }
            bun.feed(piece, stdout);
            observer(Event::Output(piece.to_vec()));
        })?;

        let mut events = RunnerEvents::new(&self.root);
        events.read_folder(&folder);
        recordings::keep(&mut events.tests, request.log);
        if events.run.facts.contains(&Fact::Browser) && !events.run.has_edges() {
            events.run.outside.entry(TestId::default()).or_insert("drives a browser".into());
        }
        if let Some(lines) = self.pages.as_ref().map(browser::Listener::take).filter(|lines| !lines.is_empty()) {
            events.read(lines.as_bytes());
            events.run.facts.insert(Fact::Browser);
        }
        if !events.tests.is_empty() {
            events.run.facts.insert(Fact::Hooked);
        }
        if let Some(glob) = &recipe.junit {
            junit::read(&directory, &inward(glob), started, &mut events);
        }
        if recipe.junit.is_none()
            && matches!(recipe.runner, RunnerChoice::Auto | RunnerChoice::Bun | RunnerChoice::None)
        {
            bun.finish(&recipe.directory, &mut events);
        }
        if events.tests.is_empty()
            && matches!(recipe.runner, RunnerChoice::Auto | RunnerChoice::Tap | RunnerChoice::Tape | RunnerChoice::None)
        {
            tap.finish(recipe.runner == RunnerChoice::Tap, &mut events);
        }
        if let Some(relocation) = relocation {
            events.reword(&|text| relocation.outward(text));
            finished.tail = relocation.outward(&finished.tail);
        }
        self.occurrences.number(&mut events.tests);
        let selection = &request.condition.selection;
        let has_passed = self.passed.contains(selection);
        if !has_passed && finished.exit_code == Some(0) {
            self.passed.push(selection.clone());
        }
        Ok((reconcile::run(events, &finished, request, has_passed), finished))
    }
}

impl Drop for Suite {
    fn drop(&mut self) {
        self.home.remove();
    }
}
