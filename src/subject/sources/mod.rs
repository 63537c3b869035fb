//! The files that get delays, parsed once for a whole campaign.

mod culprits;
mod state;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use rayon::prelude::*;

use crate::{
    instrument::{DroppedCall, Fill, Layout, Source, Survey, language_of, with_deep_stack},
    model::{
        Event, Hold, HoldTarget, Line, Mode, Observer, PackageReach, Pin, Recipe, Run, Site, SiteKey, Skipped, usage,
    },
    project::{Edit, Packages, select::Selected, sweep::Traced},
    runner::io_key,
    syntax::{MAX_BYTES, Refusal},
};

/// Packages that put the code under test in a page.
const BROWSER_DRIVERS: &[&str] = &[
    "playwright",
    "puppeteer",
    "cypress",
    "karma",
    "webdriver",
    "@wdio",
    "testcafe",
    "@web/test-runner",
    "@vitest/browser",
];

pub struct SourceFile {
    pub path: String,
    package: String,
    bytes: Vec<u8>,
    pub survey: Box<dyn Survey>,
}

#[derive(Default)]
pub struct Sources {
    root: PathBuf,
    pub files: Vec<SourceFile>,
    /// Tests, which get no delays in their text, but whose I/O may be slow.
    others: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub uses_browser: bool,
    by_key: HashMap<SiteKey, (usize, usize)>,
}

impl Sources {
    /// For a job with no delays. It can still quote a line.
    pub fn none(root: &Path) -> Sources {
        Sources { root: root.into(), ..Sources::default() }
    }

    pub fn load(
        root: &Path,
        recipe: &Recipe,
        selected: Selected,
        layout: Layout,
        observer: Observer,
    ) -> Result<Sources> {
        for glob in &selected.unmatched {
            observer(Event::Note(format!("{glob} matches no file")));
        }
        let mut packages = Packages::new(root);
        let placed: Vec<_> = selected.sources.into_iter().map(|path| (packages.of(&path), path)).collect();
        let read = |((package, in_module_package), path): ((String, bool), String)| match read(
            root,
            &path,
            in_module_package,
            recipe,
            layout,
            observer,
        ) {
            Ok((bytes, survey)) => rayon::iter::Either::Left(SourceFile { path, package, bytes, survey }),
            Err(reason) => rayon::iter::Either::Right(Skipped { file: path, reason }),
        };
        let (mut files, skipped): (Vec<_>, Vec<_>) = with_deep_stack(|| placed.into_par_iter().partition_map(read));
        skipped.iter().for_each(|one| observer(Event::Skipped(one.clone())));

        let mut dropped: HashSet<String> =
            files.iter().flat_map(|file| file.survey.dropped_calls()).map(|call| call.function.clone()).collect();
        if files.iter().flat_map(|file| file.survey.sites()).any(|site| site.waitless) {
            let calls: Vec<_> =
                with_deep_stack(|| selected.tests.par_iter().flat_map(|path| dropped_calls(root, path)).collect());
            dropped.extend(calls.into_iter().map(|call| call.function));
        }
        let mut by_key = HashMap::new();
        for (index, file) in files.iter_mut().enumerate() {
            file.survey.mark_unawaited(&|name| recipe.mode != Mode::Natural && dropped.contains(name));
            by_key.extend(file.survey.sites().iter().enumerate().map(|(place, site)| (site.key, (index, place))));
        }
        let others = selected.tests;
        Ok(Sources {
            root: root.into(),
            files,
            others,
            skipped,
            uses_browser: packages.depend_on(BROWSER_DRIVERS),
            by_key,
        })
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.files.iter().flat_map(|file| file.survey.sites())
    }

    pub fn site(&self, key: SiteKey) -> Option<(&SourceFile, &Site)> {
        self.by_key.get(&key).map(|&(file, place)| (&self.files[file], &self.files[file].survey.sites()[place]))
    }

    pub fn site_of(&self, target: &HoldTarget) -> Option<&Site> {
        let HoldTarget::Source(key) = target else { return None };
        Some(self.site(*key)?.1)
    }

    pub fn user_files(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).chain(self.others.iter().cloned()).collect()
    }

    /// For each file that has any, the first and last lines of each part that is left alone.
    pub fn ignored_lines(&self) -> BTreeMap<String, Vec<(u32, u32)>> {
        let parts =
            |file: &SourceFile| file.survey.ignored_lines().iter().map(|lines| lines.clone().into_inner()).collect();
        self.files
            .iter()
            .filter(|file| !file.survey.ignored_lines().is_empty())
            .map(|file| (file.path.clone(), parts(file)))
            .collect()
    }

    /// The texts of the files that `wanted` admits.
    pub fn edits(
        &self,
        wanted: &(dyn Fn(&str) -> bool + Sync),
        fill: &(dyn Fn(&Site) -> Fill + Sync),
        plan: &str,
    ) -> Vec<Edit<'_>> {
        let edit = |file: &'_ SourceFile| file.survey.render(&file.bytes, fill, plan);
        let files = self.files.par_iter().filter(|file| wanted(&file.path));
        files.filter_map(|file| Some(Edit { path: &file.path, original: &file.bytes, text: edit(file)? })).collect()
    }

    /// The site that a pin names. Any other place on a line stands for the I/O that the line starts.
    pub fn pinned_site(&self, pin: &Pin) -> Option<&Site> {
        let file = self.files.iter().find(|file| file.path == pin.place.file).filter(|_| pin.phase.is_none())?;
        file.survey.sites().iter().rfind(|site| (site.line, site.column) == (pin.place.line, pin.place.column))
    }

    /// Pins as the delay function reads them: site key to call (0 for all) to milliseconds.
    pub fn pin_table(&self, pins: &[Pin]) -> BTreeMap<String, BTreeMap<u32, u32>> {
        let mut table: BTreeMap<String, BTreeMap<u32, u32>> = BTreeMap::new();
        for pin in pins {
            let key = self.pinned_site(pin).map_or_else(
                || io_key(&pin.place.file, pin.place.line, pin.phase, pin.request.as_deref()),
                |site| site.key.to_string(),
            );
            table.entry(key).or_default().insert(pin.call.unwrap_or(0), pin.ms);
        }
        table
    }

    pub fn check_pins(&self, pins: &[Pin]) -> Result<()> {
        let known = self.user_files();
        match pins.iter().find(|pin| !known.contains(&pin.place.file)) {
            Some(pin) => Err(usage(
                format!("--site {pin}: {} is not among the files that get delays", pin.place.file),
                "give its path from the project's root",
            )),
            None => Ok(()),
        }
    }

    fn bytes(&self, path: &str) -> std::borrow::Cow<'_, [u8]> {
        let known = self.files.iter().find(|file| file.path == path);
        known.map_or_else(|| fs::read(self.root.join(path)).unwrap_or_default().into(), |file| (&file.bytes).into())
    }

    /// Whether this delay stood at the entry of a function that finishes at once, and whose promise its caller dropped.
    pub fn is_unawaited(&self, hold: &Hold) -> bool {
        let Some(site) = self.site_of(&hold.target).filter(|site| site.may_lack_an_await()) else {
            return false;
        };
        // A page gives no caller, and the name must do.
        let Some((path, line)) = &hold.caller else { return hold.during.is_none() };
        self.dropped_calls(path).iter().any(|call| call.function == site.function && call.lines.contains(line))
    }

    pub fn drops_a_result_at(&self, place: &Line) -> bool {
        self.dropped_calls(&place.file).iter().any(|call| call.lines.contains(&place.line))
    }

    fn dropped_calls(&self, path: &str) -> Vec<DroppedCall> {
        let known = self.files.iter().find(|file| file.path == path).map(|file| file.survey.dropped_calls().to_vec());
        known.unwrap_or_else(|| with_deep_stack(|| dropped_calls(&self.root, path)))
    }

    /// What `run` reached of each package.
    pub fn reach(&self, run: &Run) -> Vec<PackageReach> {
        let (reached, points, io) = (&run.reached, &run.points_reached, &run.io_reached);
        let mut packages: BTreeMap<&str, PackageReach> = BTreeMap::new();
        for file in &self.files {
            let reach = packages
                .entry(&file.package)
                .or_insert_with(|| PackageReach { package: file.package.clone(), ..Default::default() });
            reach.sites += file.survey.sites().len();
            reach.reached += file.survey.sites().iter().filter(|site| reached.contains(&site.key)).count();
            reach.clock_lines += points.iter().filter(|(path, _)| *path == file.path).count();
            reach.io_lines += io.iter().filter(|(path, _)| *path == file.path).count();
        }
        packages.into_values().filter(|reach| reach.sites + reach.io_lines + reach.clock_lines > 0).collect()
    }
}

/// Delays that are already in the file, with no journal to tell of them, are taken out first.
fn read(
    root: &Path,
    path: &str,
    in_module_package: bool,
    recipe: &Recipe,
    layout: Layout,
    observer: Observer,
) -> Result<(Vec<u8>, Box<dyn Survey>), String> {
    let file = root.join(path);
    let unreadable = |error: std::io::Error| format!("it cannot be read ({error})");
    if fs::metadata(&file).map_err(unreadable)?.len() > MAX_BYTES as u64 {
        return Err(Refusal::TooLarge.to_string());
    }
    let mut bytes = fs::read(&file).map_err(unreadable)?;
    if crate::stamp::may_hold_traces(&bytes)
        && let Some(traced) = Traced::read(root, file)
    {
        let doubtful = traced.traces.iter().filter(|trace| trace.doubtful).count();
        if traced.clean(false).map_err(|error| format!("{error:#}"))? > doubtful {
            return Err("it holds traces of earlier delays; run `flake-monster restore --recover`".into());
        }
        bytes = traced.cleaned(false);
        if bytes != traced.source {
            observer(Event::Note(format!("removed earlier delays from {path}")));
        }
    }
    let language = language_of(path).ok_or("its language is unknown")?;
    let survey = language.survey(&Source { path, bytes: &bytes, in_module_package }, recipe, layout)?;
    Ok((bytes, survey))
}

fn dropped_calls(root: &Path, path: &str) -> Vec<DroppedCall> {
    let file = language_of(path).zip(fs::read(root.join(path)).ok());
    file.map(|(language, bytes)| language.dropped_calls(path, &bytes)).unwrap_or_default()
}
