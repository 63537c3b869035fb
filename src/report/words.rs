//! The sentences that the reports share. They hold users' text; each format escapes them.

use std::collections::BTreeSet;

use super::problems::Problem;
use crate::model::{Cause, Changed, Explored, Finding, Phase, RareDraw, Report, Seed, Side, Verdict, count, listed};

/// How many of a culprit's callers are named. JSON has more.
const CALLERS: usize = 3;

/// A label and its text.
pub type Fact = (&'static str, String);

/// What limits the worth of the whole result, gravest first.
pub fn caveats(report: &Report) -> Vec<Fact> {
    let cut_short = report.cut_short.clone().filter(|reason| Some(reason) != report.no_evidence.as_ref());
    let shard = report
        .shard
        .map(|shard| format!("{}/{}, which tried only its share of the files and seeds", shard.index, shard.count));
    let notes = report.notes.iter().map(|note| ("Note", note.clone()));
    given([("No evidence", report.no_evidence.clone()), ("Cut short", cut_short), ("Shard", shard)])
        .chain(unmatched(report))
        .chain(notes)
        .collect()
}

/// How much of each package the tests reached, and what they loaded that we could not disturb.
pub fn reach(report: &Report) -> impl Iterator<Item = Fact> {
    let files = &report.undisturbed_files;
    let undisturbed = (!files.is_empty()).then(|| {
        let number = count(files.len(), "file");
        ("Not disturbed", format!("The tests loaded {number} that could get no delays: {}.", listed(files)))
    });
    let packages = report.reach.iter().map(|reach| {
        let package = if reach.package == "." { String::new() } else { format!(" in {}", reach.package) };
        let lines = [("started I/O from", reach.io_lines), ("used a timer, a clock or a stream on", reach.clock_lines)];
        let did =
            lines.iter().filter(|(_, lines)| *lines > 0).map(|(did, lines)| format!("{did} {}", count(*lines, "line")));
        let did = Some(did.collect::<Vec<_>>().join(", and "))
            .filter(|did| !did.is_empty())
            .map(|did| format!(" They {did}."))
            .unwrap_or_default();
        let sites = match reach.sites {
            0 => format!("had no async code to reach{package}"),
            all => format!("reached {} of {}{package}", reach.reached, count(all, "site")),
        };
        ("Reach", format!("The tests {sites}.{did}"))
    });
    let explored = report.explored.map(|Explored { tests, in_full, idle, tries }| {
        let idle = if idle == 0 { String::new() } else { format!(" {idle} of them had nothing to disturb.") };
        let tries = if tries == 1 { "1 try".into() } else { format!("{tries} tries") };
        ("Explored", format!("{in_full} of {} explored in full, in {tries}.{idle}", count(tests, "test")))
    });
    let changed = report.changed.as_ref().map(|Changed { base, files, test_files }| {
        let base = base.as_ref().map(|commit| format!(" since {}", commit.chars().take(7).collect::<String>()));
        let tests = test_files.as_ref().map_or("any test".into(), |files| count(files.len(), "test file"));
        ("Change", format!("{} changed{}, which can affect {tests}.", count(*files, "file"), base.unwrap_or_default()))
    });
    changed.into_iter().chain(packages).chain(undisturbed).chain(explored)
}

/// Whether the finding counts against the suite: it passes the gate, or the test is plainly broken.
pub fn counts(finding: &Finding, report: &Report) -> bool {
    finding.gates(report.fail_on) || finding.verdict == Verdict::DeterministicFail && !finding.is_excused()
}

/// "flaky", "latent (known)"
pub fn verdict(finding: &Finding) -> String {
    let word = match finding.verdict {
        Verdict::EnvironmentDependent => "not portable".into(),
        Verdict::DeterministicFail => "always failing".into(),
        other => other.to_string(),
    };
    match finding.new {
        _ if finding.known.is_some() => format!("{word} (known)"),
        Some(is_new) => format!("{word} ({})", if is_new { "new" } else { "old" }),
        None => word,
    }
}

/// What the verdict means, and how often the test failed.
pub fn evidence(finding: &Finding) -> String {
    let meaning = match finding.verdict {
        Verdict::Flaky => "It can fail today, with no change to the code.",
        Verdict::Latent => "It passes only because a wait happens to be instant.",
        Verdict::Unexplained => "It failed under delays, and the search for the cause was skipped or cut short.",
        Verdict::Fragile => "It can fail today, on a slow or crowded machine.",
        Verdict::Suspect => "It fails only if one timer is late alone, which Node never does.",
        Verdict::EnvironmentDependent => "It always fails under some time zone or locale.",
        Verdict::DeterministicFail => "It always fails, undisturbed too.",
        Verdict::Inconclusive => "It flipped, and the evidence is too weak for a verdict.",
        Verdict::Artefact => "It failed only under something that no real machine does, or from our slowdown.",
    };
    format!("{meaning} {}.", tallies(finding))
}

/// "Cause: timing. It failed 5 of 5 times under that, and 0 of 6 undisturbed"
pub fn tallies(finding: &Finding) -> String {
    let (story, trigger) = (&finding.story, &finding.trigger);
    let cause = Some(finding.cause).filter(|cause| *cause != Cause::Unknown);
    let cause = cause.map(|cause| format!("Cause: {cause}. ")).unwrap_or_default();
    let undisturbed = story.undisturbed.filter(|tally| tally.runs > 0);
    let undisturbed = undisturbed.map(|tally| format!(", and {} of {} undisturbed", tally.failed, tally.runs));
    let failures = match story.reproduced {
        Some(tally) => format!("{} of {} under that", tally.failed, count(tally.runs as usize, "time")),
        None => format!("in {} of {}", trigger.failures, count(trigger.runs as usize, "run")),
    };
    format!("{cause}It failed {failures}{}", undisturbed.unwrap_or_default())
}

pub fn facts(finding: &Finding) -> impl Iterator<Item = Fact> {
    let (story, origins) = (&finding.story, || finding.culprits.iter().map(|culprit| &culprit.origin));
    let mut details: Vec<_> = origins().filter_map(|origin| origin.detail.as_deref()).collect();
    let mut callers: Vec<_> =
        origins().flat_map(|origin| origin.called_from.iter().take(CALLERS)).map(ToString::to_string).collect();
    details.dedup();
    callers.dedup();
    let likeness = |same| if same { "it fails just as the log says" } else { "this is another failure than the log's" };
    let overtaker = match finding.culprits.first().and_then(|culprit| culprit.phase) {
        Some(Phase::LateRequest | Phase::LateAsset | Phase::LateFrame | Phase::PageStall) => "Does not wait",
        Some(Phase::LateStep) => "Comes too late",
        _ => "Overtaken by",
    };
    let side = |side| if side == Side::Test { "the test" } else { "the code under test" };
    given([
        ("The log", finding.same_failure.map(|same| likeness(same).into())),
        ("Known", finding.known.clone()),
        ("On the base", finding.on_base.clone()),
        ("Fails at", story.failed_at.as_ref().map(ToString::to_string)),
        ("Disturbed", Some(details.join("; "))),
        ("Called from", Some(callers.join(", "))),
        (overtaker, story.overtaken_by.as_ref().map(ToString::to_string)),
        ("Margin", story.margin().map(|margin| margin.to_string())),
        ("Decided by", story.generator.clone()),
        ("Date", finding.trigger.condition.date.clone()),
        ("Draw", finding.trigger.condition.rare_draw.map(RareDraw::describe)),
        (
            if finding.cause == Cause::Order { "Polluter" } else { "Leaked by" },
            finding.polluter.as_ref().map(ToString::to_string),
        ),
        ("Needs", finding.needs.as_ref().map(ToString::to_string)),
        ("Failing seeds", Some(seeds(&finding.trigger.seeds))),
        ("Change", story.change.map(|change| side(change).into())),
        ("Hint", Some(finding.hint.clone())),
        ("Log", finding.log.clone()),
        ("Trace", finding.trace.clone()),
    ])
}

/// The facts of the first finding, and then the other tests.
pub fn facts_of_all(problem: &Problem) -> impl Iterator<Item = Fact> {
    let others = problem.others.iter().map(|other| {
        let place = other.story.failed_at.as_ref().map(|place| format!(", at line {}", place.line));
        ("Also breaks", format!("{} [{}]{}", other.test, other.id, place.unwrap_or_default()))
    });
    facts(problem.lead).chain(others)
}

/// What `why` could not reproduce, and what it tried.
pub fn unmatched(report: &Report) -> Vec<Fact> {
    let tests =
        report.unmatched.iter().flat_map(|one| [("Not reproduced", one.test.to_string()), ("Left", one.left.clone())]);
    let tried = (!report.unmatched.is_empty()).then(|| ("Tried", report.tried.join("; ")));
    tests.chain(tried).collect()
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
