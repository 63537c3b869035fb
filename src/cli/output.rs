//! Where a campaign's report goes, and the exit code that follows from it.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use super::{say, trust::SECRETS, warn};
use crate::{
    campaign::{Keep, Setup},
    config::{Config, Searched},
    model::{Exit, FailOn, Observer, Recipe, Report, usage},
    process::{quote, signals},
    project::{self, Project, destination},
    report::{file, printable, progress::Progress, redaction, stored, summary},
};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct FormatFlags {
    /// What stdout gets
    #[arg(short, long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The same as --format json
    #[arg(long)]
    json: bool,
}

impl FormatFlags {
    pub fn is_json(&self) -> bool {
        self.json || self.format == Format::Json
    }

    pub fn progress(&self, verbose: bool) -> Progress {
        Progress::new(self.is_json(), verbose, &SECRETS)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    #[command(flatten)]
    pub format: FormatFlags,
    /// Also write a report: .json, .xml (JUnit), .md or .html; may be repeated
    #[arg(long, value_name = "FILE", value_parser = report_file)]
    report: Vec<ReportFile>,
    /// Which verdicts exit 1 [default: latent]
    #[arg(long, value_name = "VERDICT", ignore_case = true)]
    pub fail_on: Option<FailOn>,
}

#[derive(Clone)]
struct ReportFile {
    path: PathBuf,
    render: file::Render,
}

/// A mistake here must show before the campaign, not after it.
fn report_file(name: &str) -> Result<ReportFile, String> {
    let path = PathBuf::from(name);
    let render = file::format_of(&path).filter(|_| !name.ends_with(std::path::is_separator));
    let render = render.ok_or("end the file's name in .json, .xml (JUnit), .md or .html")?;
    destination::check(&path).map_err(|error| format!("it cannot be written: {error}; choose another place"))?;
    Ok(ReportFile { path, render })
}

impl OutputFlags {
    /// Applies the gate and the known flakes.
    pub fn judge(&self, report: &mut Report, config: &Config) {
        report.fail_on = self.fail_on.or(config.fail_on).unwrap_or(report.fail_on);
        for finding in &mut report.findings {
            let known = config.known_flakes.iter().find(|known| known.covers(&finding.test));
            finding.known = known.map(|known| known.reason.clone()).or(finding.known.take());
        }
    }

    /// Prints the report and writes its files. It is kept for `prove` in the project that holds `keep_in`.
    pub fn deliver(&self, mut report: Report, keep_in: Option<&Path>) -> Result<Exit> {
        redaction::report(&mut report, &SECRETS);
        let report = &report;
        say(&if self.format.is_json() { stored::json(report) } else { summary::text(report) });
        if let Some(reason) = &report.no_evidence {
            warn(&format!("error: {}", printable(reason)));
        }
        let kept = keep_in.map(|directory| {
            project::replace(&Project::last_report(&project::find_root(directory)), stored::json(report).as_bytes())
        });
        let written = self.report.iter().map(|file| destination::write(&file.path, &(file.render)(report)));
        let failures: Vec<_> =
            kept.into_iter().chain(written).filter_map(Result::err).map(|error| format!("{error:#}")).collect();
        ensure!(failures.is_empty(), "{}\nhelp: clear the way; any other report was written", failures.join("\n"));
        signals::check()?;
        Ok(report.exit())
    }
}

/// Tells of each known flake that `report` shows to have no use any more.
pub fn note_stale_entries(report: &mut Report, config: &Config, searched: Searched) {
    let notes: Vec<_> = config.known_flakes.iter().filter_map(|known| known.why_stale(report, searched)).collect();
    for note in notes.into_iter().filter(|note| !report.notes.contains(note)).collect::<Vec<_>>() {
        warn(&format!("note: {}", SECRETS.hide(&printable(&note))));
        report.notes.push(note);
    }
}

/// The report at `given`, or else the project's last. `purpose` ends the sentence "there is no report to …".
pub fn stored_report(root: &Path, given: Option<&Path>, purpose: &str) -> Result<Report> {
    let last = Project::last_report(root);
    if given.is_none() && !last.exists() {
        let help = "run `flake-monster test`, `hunt` or `tally` first, before the fix";
        return Err(usage(format!("there is no report to {purpose}"), help));
    }
    let report = stored::read(given.unwrap_or(&last))?;
    let Recipe { range, timeout_seconds, directory, .. } = &report.settings;
    let sound = range.min <= range.max && timeout_seconds.is_none_or(|seconds| seconds > 0.0 && seconds < 1e9);
    let folder = root.join(directory);
    if !sound || !dunce::canonicalize(&folder).is_ok_and(|real| real.starts_with(root) && real.is_dir()) {
        return Err(usage(
            "the report's settings do not fit this project",
            "run this in the project that the report is of",
        ));
    }
    Ok(report)
}

pub fn setup<'a>(directory: &Path, recipe: Recipe, observer: Observer<'a>) -> Setup<'a> {
    Setup { directory: directory.into(), recipe, program: program(), keep: Keep::Never, observer }
}

/// The words that start this very program from the user's shell.
fn program() -> String {
    const NAME: &str = "flake-monster";
    if let Ok(command) = env::var("FLAKE_MONSTER_COMMAND") {
        return command;
    }
    let Ok(own) = env::current_exe().and_then(dunce::canonicalize) else { return NAME.into() };
    let on_path = which::which(NAME).is_ok_and(|found| dunce::canonicalize(found).is_ok_and(|found| found == own));
    if on_path { NAME.into() } else { quote(&own.to_string_lossy()) }
}
