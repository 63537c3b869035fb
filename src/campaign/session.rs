//! Opens a project for a job, gives the job a real executor, and puts every file back however it ends.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::Result;

use super::{
    executor::{Logs, RealExecutor, Workdir},
    restore,
};
use crate::{
    instrument::Layout,
    model::{Event, Observer, Recipe, Report, Seed, Verdict, listed},
    process::signals,
    project::{self, Project, Workspace, changes::Changes, select},
    subject::{Sources, Subject},
    trials::{SourcesChanged, Trials},
};

/// When a workspace outlives its campaign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    #[default]
    Never,
    OnFailure,
    Always,
}

#[derive(Clone)]
pub struct Setup<'a> {
    /// The working directory.
    pub directory: PathBuf,
    pub recipe: Recipe,
    /// How the user starts this program, for the commands that findings carry.
    pub program: String,
    pub keep: Keep,
    pub observer: Observer<'a>,
}

pub struct Session<'a> {
    /// A job prepares it before its stages run.
    pub subject: Subject,
    keep: Keep,
    observer: Observer<'a>,
    started: Instant,
    logs: Logs,
    workdirs: Vec<Workdir>,
    /// Last, so that the lock is held until the files are back.
    project: Project,
}

impl<'a> Session<'a> {
    pub fn open(setup: Setup<'a>) -> Result<Session<'a>> {
        let Setup { directory, recipe, program, keep, observer } = setup;
        let project = Project::open(&directory)?;
        signals::catch();
        restore::repair(&project, !recipe.workspace, observer)?;
        project::remove_abandoned();
        let (started, logs) = (Instant::now(), Logs::in_folder(project.log_folder()?));
        let workdir = Workdir::new(&project, &recipe)?;
        let subject = Subject { root: workdir.root.clone(), recipe, sources: Sources::none(&workdir.root), program };
        Ok(Session { subject, keep, observer, started, logs, workdirs: vec![workdir], project })
    }

    pub fn project_root(&self) -> &Path {
        &self.project.root
    }

    /// Adds copies of the project until this many runs fit side by side.
    pub fn widen(&mut self, jobs: usize) -> Result<()> {
        while self.workdirs.len() < jobs {
            self.workdirs.push(Workdir::new(&self.project, &self.subject.recipe)?);
        }
        Ok(())
    }

    pub fn load_sources(&mut self, seed: Seed) -> Result<()> {
        let Subject { root, recipe, .. } = &self.subject;
        let selected = select::files_with_siblings(root, recipe)?;
        let sources = Sources::load(root, recipe, selected, Layout::Inline, self.observer)?;
        let files = sources.files.iter().filter(|file| !file.survey.sites().is_empty()).count();
        if !sources.user_files().is_empty() {
            (self.observer)(Event::Prepared { files, sites: sources.sites().count(), seed });
        }
        self.subject.sources = sources;
        Ok(())
    }

    /// Makes ready for stages that have other settings and no sources yet.
    pub fn start_over(&mut self, recipe: Recipe) {
        (self.subject.recipe, self.subject.sources) = (recipe, Sources::none(&self.subject.root));
        self.started = Instant::now();
    }

    /// From now on the tests run in a copy of the commit at which this branch left `base`.
    pub fn go_back(&mut self, base: &str, recipe: Recipe) -> Result<Changes> {
        let recipe = Recipe { workspace: true, ..recipe };
        let (workdir, changes) = (Workdir::new(&self.project, &recipe)?, Changes::since(&self.project.root, base)?);
        workdir.workspace.iter().try_for_each(|copy| changes.undo_in(copy))?;
        (self.subject.root, self.keep) = (workdir.root.clone(), Keep::Never);
        self.workdirs = vec![workdir];
        self.start_over(recipe);
        Ok(changes)
    }

    pub fn tell(&self, event: Event) {
        (self.observer)(event);
    }

    pub fn forget_old_logs(&self) {
        self.logs.forget_old();
    }

    /// Runs the stages of a job and puts the files back.
    pub fn run<T>(&mut self, stages: impl FnOnce(&mut Trials) -> Result<T>) -> Result<T> {
        Ok(self.run_and_close(stages)?.0)
    }

    /// The same, for a job whose report also tells what putting the files back showed.
    pub fn report(&mut self, stages: impl FnOnce(&mut Trials) -> Result<Report>) -> Result<Report> {
        let (mut report, notes) = self.run_and_close(stages)?;
        report.notes.extend(notes);
        let is_broken = report.findings.iter().any(|finding| finding.verdict == Verdict::DeterministicFail);
        if is_broken && self.subject.recipe.workspace && !report.notes.iter().any(|note| note.contains("--in-place")) {
            let note = "the tests ran in a private copy. If those that always fail pass in your own folder, they depend on its path or on something beside it, and need --in-place";
            (self.observer)(Event::Note(note.into()));
            report.notes.push(note.into());
        }
        Ok(report)
    }

    fn run_and_close<T>(&mut self, stages: impl FnOnce(&mut Trials) -> Result<T>) -> Result<(T, Vec<String>)> {
        let Session { subject, project, workdirs, logs, observer, started, .. } = self;
        let mut executor = RealExecutor::new(subject, project, workdirs, logs, *observer, *started);
        let mut trials = Trials::new(subject, &mut executor, *observer);
        let result = stages(&mut trials).map_err(SourcesChanged::as_usage);
        let (injection, account) = trials.finish();
        (self.observer)(Event::Finished);

        let mut notes = self.restore()?;
        notes.extend(self.note_on_shared_files());
        let wanted = self.keep == Keep::Always || self.keep == Keep::OnFailure && account.any_failed;
        if let Some(workspace) = self.workdirs[0].workspace.take_if(|_| wanted) {
            let path = workspace.keep();
            self.workdirs[0].leave(&self.subject, &injection, &account.first_failing_timing)?;
            notes.push(format!("the workspace is kept, with its delays, at {}", path.display()));
        }
        notes.iter().for_each(|note| (self.observer)(Event::Note(note.clone())));
        Ok((result?, notes))
    }

    fn note_on_shared_files(&self) -> Option<String> {
        let workspaces = self.workdirs.iter().filter_map(|workdir| workdir.workspace.as_ref());
        let changed: BTreeSet<_> = workspaces.flat_map(Workspace::changed_originals).collect();
        let names = listed(&Vec::from_iter(changed));
        (!names.is_empty())
            .then(|| format!("the copy shares these files with you, and they were changed during the run: {names}"))
    }

    fn restore(&mut self) -> Result<Vec<String>> {
        let (workdir, sources) = (&mut self.workdirs[0], &self.subject.sources);
        if workdir.workspace.is_some() {
            return workdir.edits.restore().map(|_| Vec::new());
        }
        let skipped = sources.skipped.iter().map(|one| one.file.clone());
        let known = sources.user_files().into_iter().chain(skipped).collect();
        Ok(restore::undo(&self.project.root, &mut workdir.edits, Some(&known))?.notes())
    }
}
