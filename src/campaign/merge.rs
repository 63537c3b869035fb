//! Merges the reports of a campaign's shards into the verdicts of one run.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use anyhow::Result;

use crate::{
    analysis::History,
    model::{Cause, Finding, PackageReach, Report, TestId, Timing, Verdict, usage},
};

/// Each report comes with the name of its file.
pub fn reports(mut parts: Vec<(String, Report)>) -> Result<Report> {
    parts.sort_by_key(|(_, part)| part.shard.map(|shard| shard.index));
    let Some((first_name, first)) = parts.first().cloned() else {
        return Err(usage("there is no report to read", "name the shards' JSON files"));
    };
    let campaign = |report: &Report| {
        (
            report.command,
            report.base_seed,
            report.schedule_version,
            report.shard.map(|shard| shard.count),
            report.settings.mode,
            report.settings.range,
        )
    };
    if let Some((name, _)) = parts.iter().find(|(_, part)| campaign(part) != campaign(&first)) {
        return Err(usage(
            format!("{name} and {first_name} are not shards of one campaign"),
            "give every shard the same --seed, --runs, --mode, delay range and shard count",
        ));
    }
    let digests = || parts.iter().filter_map(|(name, part)| Some((name, &part.sources.as_ref()?.digest)));
    if let Some(((one, _), (other, _))) = digests().zip(digests().skip(1)).find(|(one, other)| one.1 != other.1) {
        return Err(usage(
            format!("{one} and {other} are of different sources, so their runs cannot be compared"),
            "run every shard on the same commit, or give `report` one file at a time",
        ));
    }
    parts.dedup_by(|one, other| one.1 == other.1);
    if let Some([(one, _), (other, _)]) = parts.windows(2).find(|pair| pair[0].1.shard == pair[1].1.shard) {
        return Err(usage(
            format!("{one} and {other} are two results for the same seeds, so they cannot be merged"),
            "give one report for each shard, or give `report` one file at a time",
        ));
    }
    let mut merged = Report {
        runs: Vec::new(),
        findings: Vec::new(),
        notes: Vec::new(),
        shard: None,
        total_runs: 0,
        explored: None,
        ..first.clone()
    };
    let present: BTreeSet<_> = parts.iter().map(|(_, part)| part.shard.map(|shard| shard.index)).collect();

    let (mut history, mut findings, mut reach) =
        (History::default(), BTreeMap::new(), BTreeMap::<String, PackageReach>::new());
    for (_, part) in &parts {
        history.add_analysis(&part.analysis, &part.runs);
        merged.runs.extend(part.runs.iter().cloned());
        merged.notes.extend(part.notes.iter().filter(|note| !merged.notes.contains(note)).cloned().collect::<Vec<_>>());
        merged.cut_short = merged.cut_short.take().or(part.cut_short.clone());
        merged.fail_on = merged.fail_on.stricter(part.fail_on);
        if let Some(explored) = part.explored {
            *merged.explored.get_or_insert_default() += explored;
        }
        merged.total_runs += part.total_runs;
        merged.duration_ms = merged.duration_ms.max(part.duration_ms);
        part.findings.iter().for_each(|finding| add(&mut findings, finding));
        for one in &part.reach {
            let most = reach.entry(one.package.clone()).or_insert_with(|| one.clone());
            most.clock_lines = most.clock_lines.max(one.clock_lines);
            (most.reached, most.io_lines) = (most.reached.max(one.reached), most.io_lines.max(one.io_lines));
        }
    }
    // A test that always fails on one machine and passes on another is not simply broken.
    for finding in findings.values_mut().filter(|finding| finding.verdict == Verdict::DeterministicFail) {
        if parts.iter().any(|(_, part)| part.analysis.stable_tests.iter().any(|stable| stable.test == finding.test)) {
            (finding.verdict, finding.cause) = (Verdict::Flaky, Cause::Unknown);
            finding.hint = "It always failed in one shard and passed in another; compare their machines.".into();
        }
    }
    merged.runs.sort_by_key(|row| row.run_index);
    let findings: Vec<_> = findings.into_values().collect();
    merged.analysis = history.analysis(&findings);
    merged.findings = findings.into_iter().map(|finding| recount(finding, &merged)).collect();
    Finding::sort(&mut merged.findings, first.settings.range.max);
    merged.reach = reach.into_values().collect();

    // The seeds of a shard that tested nothing were not tried, whatever the others found.
    let has_results = |part: &Report| {
        part.runs.iter().any(|row| row.parsed) || part.explored.is_some_and(|explored| explored.in_full > 0)
    };
    let idle = |(name, part): &(String, Report)| {
        let lacks_results = !has_results(part) && has_results(&merged) && part.findings.is_empty();
        let reason = part.no_evidence.clone().or(lacks_results.then(|| "it ran no test".into()))?;
        Some(if parts.len() > 1 { format!("{name}: {reason}") } else { reason })
    };
    merged.no_evidence = parts.iter().find_map(idle);
    let count = first.shard.map_or(0, |shard| shard.count);
    let missing: Vec<_> = (1..=count)
        .filter(|index| !present.contains(&Some(*index)))
        .take(100)
        .map(|index| format!("{index}/{count}"))
        .collect();
    if !missing.is_empty() {
        let gap = format!("missing shard {}: its seeds and files were not tried", missing.join(", "));
        (merged.cut_short, merged.no_evidence) = (Some(gap.clone()), Some(gap));
    }
    Ok(merged)
}

/// The graver verdict stands, and between equals the one that names a line.
fn add(findings: &mut BTreeMap<TestId, Finding>, finding: &Finding) {
    let weight = |finding: &Finding| (finding.is_old(), finding.verdict, finding.culprits.is_empty());
    match findings.entry(finding.test.clone()) {
        Entry::Vacant(slot) => drop(slot.insert(finding.clone())),
        Entry::Occupied(mut slot) => {
            let mut other = finding.clone();
            if weight(finding) < weight(slot.get()) {
                other = slot.insert(other);
            }
            slot.get_mut().trigger.seeds.extend(other.trigger.seeds);
        }
    }
}

/// Gives a finding the failure rate of all shards together.
fn recount(mut finding: Finding, merged: &Report) -> Finding {
    if let Some(flaky) = merged
        .analysis
        .flaky_tests
        .iter()
        .find(|flaky| flaky.test == finding.test && !flaky.failed_runs.is_empty())
        .filter(|_| finding.trigger.condition.timing != Timing::Untouched && finding.cause != Cause::Unknown)
    {
        finding.trigger.failures = flaky.failed_runs.len() as u32;
        finding.trigger.runs = (flaky.failed_runs.len() + flaky.passed_runs.len()) as u32;
    }
    finding
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Exit, FailOn, Shard, SourceState};

    fn part(shard: Option<u32>, digest: &str, flaky: bool) -> (String, Report) {
        let findings = flaky.then(|| Finding::new(TestId::new("a.test.js", "it"), Verdict::Flaky, Cause::Timing));
        let report = Report {
            shard: shard.map(|index| Shard { index, count: 2 }),
            sources: Some(SourceState { digest: digest.into(), ..SourceState::default() }),
            findings: findings.into_iter().collect(),
            ..Report::default()
        };
        (if flaky { "bad.json" } else { "good.json" }.into(), report)
    }

    #[test]
    fn every_input_counts_or_the_error_says_why_it_cannot() {
        let mut lenient = part(Some(1), "a", false);
        lenient.1.fail_on = FailOn::Never;
        let mut idle = part(Some(2), "a", false);
        idle.1.no_evidence = Some("no delay ran".into());
        let cases = [
            (vec![part(Some(1), "a", false), idle], Ok(Exit::Usage)),
            (vec![part(Some(1), "a", false), part(Some(2), "a", true)], Ok(Exit::Found)),
            (vec![lenient, part(Some(2), "a", true)], Ok(Exit::Found)),
            (vec![part(None, "a", true), part(None, "a", true)], Ok(Exit::Found)),
            (vec![part(None, "a", false), part(None, "a", true)], Err("the same seeds")),
            (
                vec![part(Some(1), "a", false), part(Some(2), "a", false), part(Some(1), "a", true)],
                Err("the same seeds"),
            ),
            (vec![part(Some(1), "a", false), part(Some(2), "b", true)], Err("different sources")),
        ];
        for (parts, expected) in cases {
            match (reports(parts), expected) {
                (Ok(merged), Ok(exit)) => assert_eq!(merged.exit(), exit),
                (Err(error), Err(cause)) => assert!(error.to_string().contains(cause), "{error}"),
                (merged, _) => panic!("{merged:?} is not {expected:?}"),
            }
        }
    }
}
