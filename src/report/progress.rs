//! Shows a campaign as it goes: a bar with the time left in a terminal, and plain lines in a pipe.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{printable, spell};
use crate::model::{Event, RunLine, Secrets, count};

pub struct Progress {
    bar: ProgressBar,
    /// Stdout is kept for a JSON object.
    json: bool,
    /// Pass the suite's own output on.
    verbose: bool,
    secrets: Secrets,
}

impl Progress {
    pub fn new(json: bool, verbose: bool, secrets: &Secrets) -> Progress {
        let drawn = io::stderr().is_terminal() && io::stdout().is_terminal() && !verbose;
        let bar = ProgressBar::with_draw_target(
            None,
            if drawn { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() },
        );
        Progress { bar, json, verbose, secrets: secrets.clone() }
    }

    pub fn show(&self, event: Event) {
        match event {
            Event::Prepared { files, sites, seed } => {
                self.line(&format!("Found {} in {} (seed={seed})", count(sites, "site"), count(files, "file")));
                self.spin("Running the suite undisturbed".into());
            }
            Event::Skipped(skipped) => self.warn("skipped", &format!("{}: {}", skipped.file, skipped.reason)),
            Event::Note(text) => self.warn("note", &text),
            Event::BaselineFinished { passed, failed, runners, elapsed } => {
                let runners = if runners.is_empty() { "by exit code".into() } else { runners.join(", ") };
                self.line(&format!("Baseline: {passed} passed, {failed} failed in {} ({runners})", spell(elapsed)));
            }
            Event::ScanStarted { runs, estimate } => self.start_bar(runs, estimate),
            Event::RunFinished(run) => {
                self.line(&run_line(&run));
                self.bar.inc(1);
            }
            Event::Trying(what) => self.line(&format!("{} {what}", style("Trying").bold())),
            Event::Exploring { tests, of } => {
                let part =
                    if tests == of { count(of, "test") } else { format!("{tests} more of {}", count(of, "test")) };
                self.line(&format!("Exploring {part}"));
            }
            Event::Explaining(test) => {
                let text = format!("Explaining {}", printable(&test.to_string()));
                if self.bar.is_hidden() { self.line(&text) } else { self.bar.set_message(self.secrets.hide(&text)) }
            }
            Event::TimeLeft(left) if self.bar.is_hidden() => self.line(&format!("Time left: about {}", spell(left))),
            Event::TimeLeft(left) => {
                self.restyle("{spinner} {prefix} {wide_msg}");
                self.bar.set_prefix(format!("About {} left.", spell(left)));
            }
            Event::Confirmed(finding) => {
                let places: Vec<_> = finding.culprits.iter().map(|culprit| culprit.place().to_string()).collect();
                let text = format!("{} {} ({})", finding.verdict, finding.test, places.join(", "));
                self.line(&format!("{} {}", style("Confirmed:").yellow().bold(), printable(&text)));
            }
            Event::Proving(proof) => self.line(&super::proof::plan(&proof)),
            Event::Output(bytes) if self.verbose => self.write(&bytes),
            Event::Output(_) => {}
            Event::Finished => self.bar.finish_and_clear(),
        }
    }

    fn start_bar(&self, runs: Option<u32>, estimate: Duration) {
        if runs != Some(1) {
            self.line(&format!(
                "Estimate: about {}{}",
                spell(estimate),
                runs.map(|runs| format!(" for {runs} runs")).unwrap_or_default()
            ));
        }
        let Some(runs) = runs else { return self.spin("Running until the time is up".into()) };
        self.restyle("{bar:30} {pos}/{len}, {eta} left  {wide_msg}");
        self.bar.set_message("");
        self.bar.set_length(runs.into());
        self.bar.reset();
    }

    fn spin(&self, message: String) {
        self.restyle("{spinner} {wide_msg}");
        self.bar.set_message(message);
    }

    fn restyle(&self, template: &str) {
        if self.bar.is_finished() {
            self.bar.reset();
        }
        self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(200));
        }
    }

    fn line(&self, text: &str) {
        self.write(format!("{}\n", self.secrets.hide(text)).as_bytes());
    }

    /// A closed pipe must not stop the work.
    fn write(&self, bytes: &[u8]) {
        let _ =
            self.bar.suspend(|| if self.json { io::stderr().write_all(bytes) } else { io::stdout().write_all(bytes) });
    }

    fn warn(&self, label: &str, text: &str) {
        let (label, text) = (style(label).yellow().for_stderr(), self.secrets.hide(&printable(text)));
        let _ = self.bar.suspend(|| writeln!(io::stderr(), "{label}: {text}"));
    }
}

fn run_line(run: &RunLine) -> String {
    let outcome = match run {
        RunLine { failed: 1.., .. } => style("FAIL").red().bold(),
        RunLine { void: true, .. } => style("VOID").yellow(),
        _ => style("PASS").green(),
    };
    let of = run.of.map(|of| format!("/{of}")).unwrap_or_default();
    let what = run
        .varied
        .clone()
        .or(run.seed.map(|seed| format!("seed={seed}")))
        .map(|what| format!(" ({what})"))
        .unwrap_or_default();
    let detail = match run {
        RunLine { timed_out: true, .. } => "timed out, ".into(),
        RunLine { failed: 1.., .. } => format!("{} failed, ", count(run.failed, "test")),
        RunLine { void: true, .. } => "nothing ran, ".into(),
        _ => String::new(),
    };
    format!("Run {}{of} {outcome}{what} {}", run.number, style(detail + &spell(run.elapsed)).dim())
}
