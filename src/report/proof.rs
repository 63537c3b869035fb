//! The words of `repro` and `prove`.

use console::style;

use super::{indented, printable};
use crate::model::{Proof, Rerun};

/// The arithmetic behind the number of runs.
pub fn plan(proof: &Proof) -> String {
    let (failures, runs) = (proof.failures_before, proof.runs_before);
    let rate = f64::from(failures) / f64::from(runs.max(1));
    format!(
        "\nProving {} (cause: {})\np = {failures}/{runs} = {rate:.2}, so runs = max({}, ceil(3/p) = {}) = {}",
        printable(&proof.after.test.to_string()),
        proof.cause,
        Proof::MIN_RUNS,
        Proof::by_rule_of_three(failures, runs),
        proof.after.planned
    )
}

pub fn rerun(rerun: &Rerun) -> String {
    let (number, planned) = (rerun.passed + 1, rerun.planned);
    let log = rerun.log.as_ref().map(|log| format!("  Log: {log}")).unwrap_or_default();
    match (&rerun.failure, &rerun.absent) {
        (Some(message), _) => {
            format!("{} on run {number}/{planned}\n{}{log}", style("FAILED").red().bold(), indented(message, "  | "))
        }
        (_, Some(reason)) => format!("{}: {reason}", style("NOT PROVED").red().bold()),
        _ => style(format!("STABLE: {}/{planned} passed", rerun.passed)).green().bold().to_string(),
    }
}

pub fn outcome(proof: &Proof) -> String {
    let after = &proof.after;
    let failed = u32::from(after.failure.is_some());
    let test = printable(&after.test.to_string());
    let margin = proof.margin_before.map(|before| match proof.margin_after {
        Some(after) => format!("Margin: {before} before, and {after} now.\n"),
        None if after.is_stable() => format!("Margin: {before} before. Nothing that was tried breaks it now.\n"),
        None => String::new(),
    });
    format!(
        "\n{test}\nBefore: {}/{} failed. After: {failed}/{} failed.\n{}{}",
        proof.failures_before,
        proof.runs_before,
        after.passed + failed,
        margin.unwrap_or_default(),
        rerun(after)
    )
}
