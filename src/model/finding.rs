//! What we say about one test, and the evidence for it.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::{Condition, Line, Origin, Phase, Pin, Place, Run, Seed, SiteKind, Story, TestId};

/// In the order in which reports list them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// Can fail today, with no change to the code.
    Flaky,
    /// Passes only because a wait happens to be instant.
    Latent,
    /// Failed under delays, and the later stages were skipped or ran out of budget.
    Unexplained,
    /// Can fail today, on a worse machine than `--max-delay` stands for.
    Fragile,
    /// Fails only if one timer is late alone, which is a race only if that timer stands in for an operation.
    Suspect,
    /// Always fails under some time zone or locale.
    EnvironmentDependent,
    /// Always fails, undisturbed too.
    DeterministicFail,
    /// It flipped, and the evidence is too weak.
    Inconclusive,
    /// Fails only under a yield that the code does not have, or from our own slowdown.
    Artefact,
}

impl Verdict {
    /// Whether it has a culprit and a replay, and yet does not gate by default.
    pub fn is_mild(self) -> bool {
        matches!(self, Verdict::Fragile | Verdict::Suspect)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Timing,
    Order,
    Timezone,
    Locale,
    Random,
    Parallel,
    Clock,
    Stream,
    Calendar,
    Load,
    Port,
    Unknown,
}

/// Which verdicts exit 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailOn {
    /// Flaky and unexplained tests
    Flaky,
    /// Those, and latent races
    #[default]
    Latent,
    /// Those, and tests that a worse machine breaks
    Fragile,
    /// Every finding, suspects and artefacts included
    Any,
    /// None
    Never,
}

impl FailOn {
    pub const LAXEST_FIRST: [FailOn; 5] = [FailOn::Never, FailOn::Flaky, FailOn::Latent, FailOn::Fragile, FailOn::Any];

    fn rank(self) -> Option<usize> {
        FailOn::LAXEST_FIRST.iter().position(|gate| *gate == self)
    }

    pub fn stricter(self, other: FailOn) -> FailOn {
        std::cmp::max_by_key(self, other, |gate| gate.rank())
    }
}

/// Lines of the user's file around a culprit, so that a report shows them anywhere.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    pub first_line: u32,
    pub lines: Vec<String>,
}

/// A place whose slowness breaks a test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Culprit {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
    pub kind: SiteKind,
    pub delay_ms: u32,
    /// Which pass through the site, from 1.
    #[serde(default)]
    pub call: Option<u32>,
    #[serde(default)]
    pub phase: Option<Phase>,
    /// What stays the same of a page's request from run to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    #[serde(default)]
    pub excerpt: Excerpt,
    #[serde(flatten)]
    pub origin: Origin,
}

impl Culprit {
    pub fn place(&self) -> Line {
        Line { file: self.file.clone(), line: self.line }
    }

    pub fn pin(&self) -> Pin {
        let place = Place { file: self.file.clone(), line: self.line, column: self.column };
        Pin { place, call: self.call, phase: self.phase, request: self.request.clone(), ms: self.delay_ms }
    }

    /// "fails when this takes 41 ms longer"
    pub fn label(&self) -> String {
        let (ms, request) = (self.delay_ms, self.origin.detail.as_ref().or(self.request.as_ref()));
        let what = match (self.kind, self.phase) {
            (_, Some(phase)) => phase.label(ms).replace("{request}", request.map_or("its request", String::as_str)),
            (kind, _) if kind.is_forced() => format!("the code pauses here for {ms} ms"),
            _ => format!("this takes {ms} ms longer"),
        };
        match self.call {
            Some(call) if call > 1 => format!("fails when {what}, on call {call}"),
            _ => format!("fails when {what}"),
        }
    }
}

/// What made a test fail, kept so that `prove` can do it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Trigger {
    pub condition: Condition,
    /// The seed of the shuffle in `condition`, if it has one.
    pub shuffle: Option<Seed>,
    /// The seeds under which it failed.
    pub seeds: Vec<Seed>,
    /// It failed in this many of `runs` runs.
    pub failures: u32,
    pub runs: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// What `replay` takes. It depends only on the test, so it is the same in every report.
    #[serde(default)]
    pub id: String,
    pub test: TestId,
    pub verdict: Verdict,
    pub cause: Cause,
    /// The share of runs under the cause in which the test failed.
    pub confidence: f64,
    pub seed: Option<Seed>,
    /// The test's own failure.
    pub message: String,
    pub hint: String,
    /// A shell command that exits 1 while the fault is there.
    pub replay: String,
    /// A shell command that injects the culprits alone.
    #[serde(default)]
    pub inject: Option<String>,
    pub culprits: Vec<Culprit>,
    /// The test that breaks this one by running first, or whose work outlives it and does.
    pub polluter: Option<TestId>,
    /// The test without which this one fails.
    #[serde(default)]
    pub needs: Option<TestId>,
    /// The output of a failing run, relative to the project's root.
    #[serde(default)]
    pub log: Option<String>,
    /// Playwright's trace of a failing run, beside the log. It holds cookies and tokens, so a report has only its path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    /// Why it is on the list of known flakes, which never gate.
    #[serde(default)]
    pub known: Option<String>,
    /// Under `--changed`: whether the change has brought it. An old one never gates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<bool>,
    /// What the base commit has shown of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_base: Option<String>,
    #[serde(default)]
    pub trigger: Trigger,
    #[serde(flatten)]
    pub story: Story,
    /// For `why`: whether it fails as the log says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_failure: Option<bool>,
}

impl Finding {
    /// A finding with no evidence attached yet.
    pub fn new(test: TestId, verdict: Verdict, cause: Cause) -> Finding {
        Finding {
            id: Finding::id_of(&test),
            test,
            verdict,
            cause,
            confidence: 0.0,
            seed: None,
            message: String::new(),
            hint: String::new(),
            replay: String::new(),
            inject: None,
            culprits: Vec::new(),
            polluter: None,
            needs: None,
            log: None,
            trace: None,
            known: None,
            new: None,
            on_base: None,
            trigger: Trigger::default(),
            story: Story::default(),
            same_failure: None,
        }
    }

    pub fn id_of(test: &TestId) -> String {
        format!("{:06x}", SipHasher13::new().hash(test.to_string().as_bytes()) >> 40)
    }

    /// Takes the message, the failing line and the log from a run in which the test failed.
    pub fn quote(&mut self, run: Option<&Run>) {
        let failure = run.and_then(|run| run.failure(&self.test));
        self.message = failure.map(|failure| failure.message.clone()).unwrap_or_default();
        self.story.failed_at = failure.and_then(|failure| failure.line_in(&self.test)).cloned();
        self.log = run.map(|run| run.log.clone());
        let folder = self.log.as_ref().and_then(|log| Some(log.rsplit_once('/')?.0));
        let recording = failure.and_then(|failure| failure.recording.as_ref());
        self.trace = folder.zip(recording).map(|(folder, name)| format!("{folder}/{name}"));
    }

    /// The words of `replay` that start this program, and those from its command on.
    pub fn replay_words(&self) -> Option<(Vec<String>, Vec<String>)> {
        let mut program = shell_words::split(&self.replay).ok()?;
        let command = program.iter().skip(1).position(|word| word == "test" || word == "repro")? + 1;
        let rest = program.split_off(command);
        Some((program, rest))
    }

    /// The short command, which works while this is the project's last report.
    pub fn replay_by_id(&self) -> Option<String> {
        let (program, words) = self.replay_words()?;
        let place = if words.iter().any(|word| word == "--in-place") { " --in-place" } else { "" };
        Some(format!("{} replay {}{place}", shell_words::join(program), self.id))
    }

    /// Whether `why` has named what brings about the failure that it was given.
    pub fn is_an_answer(&self) -> bool {
        self.same_failure != Some(false) && !matches!(self.verdict, Verdict::Inconclusive | Verdict::Artefact)
    }

    pub fn is_old(&self) -> bool {
        self.new == Some(false)
    }

    pub fn is_excused(&self) -> bool {
        self.known.is_some() || self.is_old()
    }

    /// Whether this finding makes the program exit 1.
    pub fn gates(&self, fail_on: FailOn) -> bool {
        !self.is_excused() && self.is_grave_for(fail_on)
    }

    pub fn is_grave_for(&self, fail_on: FailOn) -> bool {
        let laxest = match self.verdict {
            Verdict::Flaky | Verdict::Unexplained => FailOn::Flaky,
            Verdict::Latent => FailOn::Latent,
            // It has failed for real, just as this does.
            Verdict::Fragile | Verdict::Suspect | Verdict::EnvironmentDependent if self.same_failure == Some(true) => {
                FailOn::Flaky
            }
            Verdict::Fragile => FailOn::Fragile,
            _ => FailOn::Any,
        };
        fail_on.rank() >= laxest.rank()
    }

    /// Reports list what is old last, and the rest by verdict, and then the narrowest margin first.
    pub fn sort(findings: &mut [Finding], max_delay_ms: u32) {
        let width = |finding: &Finding| finding.story.margin().map_or(0.0, |margin| margin.in_delays(max_delay_ms));
        findings.sort_by(|a, b| {
            let by_margin = (a.is_old(), a.verdict).cmp(&(b.is_old(), b.verdict)).then(width(a).total_cmp(&width(b)));
            by_margin.then(b.confidence.total_cmp(&a.confidence)).then(a.test.cmp(&b.test))
        });
    }
}
