//! The sentences that JUnit, Markdown and HTML reports share. They hold users' text; each format escapes them.

use std::collections::BTreeSet;

use crate::model::{Cause, Finding, RareDraw, Report, Seed, Verdict, count};

/// A label and its text.
pub type Fact = (&'static str, String);

/// What limits the worth of the whole result, gravest first.
pub fn caveats(report: &Report) -> Vec<Fact> {
    let cut_short = report.cut_short.clone().filter(|reason| Some(reason) != report.no_evidence.as_ref());
    let shard =
        report.shard.map(|shard| format!("{}/{}, which tried only its share of the seeds", shard.index, shard.count));
    let notes = report.notes.iter().map(|note| ("Note", note.clone()));
    given([("No evidence", report.no_evidence.clone()), ("Cut short", cut_short), ("Shard", shard)])
        .chain(notes)
        .collect()
}

/// How much of each package the tests reached.
pub fn reach(report: &Report) -> impl Iterator<Item = Fact> {
    report.reach.iter().map(|reach| {
        let package = if reach.package == "." { String::new() } else { format!(" in {}", reach.package) };
        let lines = [("started I/O from", reach.io_lines), ("used a timer, a clock or a stream on", reach.clock_lines)];
        let did =
            lines.iter().filter(|(_, lines)| *lines > 0).map(|(did, lines)| format!("{did} {}", count(*lines, "line")));
        let did = Some(did.collect::<Vec<_>>().join(", and "))
            .filter(|did| !did.is_empty())
            .map(|did| format!(" They {did}."))
            .unwrap_or_default();
        ("Reach", format!("The tests reached {} of {}{package}.{did}", reach.reached, count(reach.sites, "site")))
    })
}

/// Whether the finding counts against the suite: it passes the gate, or the test is plainly broken.
pub fn counts(finding: &Finding, report: &Report) -> bool {
    finding.gates(report.fail_on) || finding.verdict == Verdict::DeterministicFail && finding.known.is_none()
}

/// "flaky", "latent (known)"
pub fn verdict(finding: &Finding) -> String {
    let word = match finding.verdict {
        Verdict::EnvironmentDependent => "not portable",
        Verdict::DeterministicFail => "always failing",
        other => other.as_str(),
    };
    format!("{word}{}", if finding.known.is_some() { " (known)" } else { "" })
}

/// What the verdict means, and how often the test failed.
pub fn evidence(finding: &Finding) -> String {
    let meaning = match finding.verdict {
        Verdict::Flaky => "It can fail today, with no change to the code.",
        Verdict::Latent => "It passes only because a wait happens to be instant.",
        Verdict::Unexplained => "It failed under delays, and the search for the cause was skipped or cut short.",
        Verdict::Suspect => "It fails only if one timer is late alone, which Node never does.",
        Verdict::EnvironmentDependent => "It always fails under some time zone or locale.",
        Verdict::DeterministicFail => "It always fails, undisturbed too.",
        Verdict::Inconclusive => "It flipped, and the evidence is too weak for a verdict.",
        Verdict::Artefact => "It failed only under something that no real machine does, or from our slowdown.",
    };
    let cause = match finding.cause {
        Cause::Unknown => String::new(),
        cause => {
            format!("; cause: {}, which reproduces it {:.0}% of the time", cause.as_str(), finding.confidence * 100.0)
        }
    };
    format!(
        "{meaning} Failed in {} of {}{cause}.",
        finding.trigger.failures,
        count(finding.trigger.runs as usize, "run")
    )
}

pub fn facts(finding: &Finding) -> impl Iterator<Item = Fact> {
    given([
        ("Known", finding.known.clone()),
        ("Date", finding.trigger.condition.date.clone()),
        ("Draw", finding.trigger.condition.rare_draw.map(RareDraw::describe)),
        (
            if finding.cause == Cause::Order { "Polluter" } else { "Leaked by" },
            finding.polluter.as_ref().map(ToString::to_string),
        ),
        ("Needs", finding.needs.as_ref().map(ToString::to_string)),
        ("Failing seeds", Some(seeds(&finding.trigger.seeds))),
        ("Hint", Some(finding.hint.clone())),
        ("Log", finding.log.clone()),
    ])
}

/// The shell commands that a finding carries.
pub fn commands(finding: &Finding) -> impl Iterator<Item = Fact> {
    given([("Replay", Some(finding.replay.clone())), ("Debug", finding.inject.clone())])
}

fn seeds(seeds: &[Seed]) -> String {
    const SHOWN: usize = 20;
    let seeds = BTreeSet::from_iter(seeds);
    let more = (seeds.len() > SHOWN).then(|| format!("and {} more", seeds.len() - SHOWN));
    seeds.iter().take(SHOWN).map(ToString::to_string).chain(more).collect::<Vec<_>>().join(", ")
}

fn given<const N: usize>(facts: [(&'static str, Option<String>); N]) -> impl Iterator<Item = Fact> {
    facts.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?)))
}
