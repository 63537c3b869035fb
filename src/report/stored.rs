//! A report as JSON, and back.

use std::{fs, path::Path};

use anyhow::Result;

use crate::model::{Finding, Report, usage};

pub fn json(report: &Report) -> String {
    serde_json::to_string(report).expect("a report has only string keys")
}

pub fn read(path: &Path) -> Result<Report> {
    let help = "give a JSON report from `test`, `hunt` or `tally`";
    let bad = |cause: String| usage(format!("{}: {cause}", path.display()), help);
    let text = fs::read_to_string(path).map_err(|error| bad(error.to_string()))?;
    let value: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| bad(format!("it is not JSON ({error})")))?;
    if value["version"].as_u64().is_some_and(|version| version > Report::VERSION.into()) {
        return Err(usage(format!("{}: a newer flake-monster wrote it", path.display()), "upgrade, and try again"));
    }
    let mut report: Report =
        serde_json::from_value(value).map_err(|error| bad(format!("it is not a report ({error})")))?;
    report.findings.iter_mut().for_each(|finding| finding.id = Finding::id_of(&finding.test));
    Ok(report)
}
