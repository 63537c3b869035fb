//! Puts together the findings that one fix would mend.

use crate::model::{Finding, Line, Phase, Verdict, is_test_path};

pub struct Problem<'f> {
    pub lead: &'f Finding,
    /// The other tests that fail for the same culprit.
    pub others: Vec<&'f Finding>,
}

/// In the order of their first findings.
pub fn of<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Vec<Problem<'f>> {
    let mut problems: Vec<Problem> = Vec::new();
    for finding in findings {
        let own = signature(finding);
        match problems.iter_mut().find(|problem| own.is_some() && signature(problem.lead) == own) {
            Some(problem) => problem.others.push(finding),
            None => problems.push(Problem { lead: finding, others: Vec::new() }),
        }
    }
    problems
}

#[derive(PartialEq)]
struct Signature<'f> {
    verdict: Verdict,
    is_known: bool,
    new: Option<bool>,
    same_failure: Option<bool>,
    culprits: Vec<Blame<'f>>,
}

#[derive(PartialEq)]
struct Blame<'f> {
    place: Line,
    phase: Option<Phase>,
    request: Option<&'f str>,
    /// In the sources, since a shared helper can serve many races.
    caller: Option<&'f Line>,
}

fn signature(finding: &Finding) -> Option<Signature<'_>> {
    let culprits = finding.culprits.iter().map(|culprit| {
        let caller = culprit.origin.called_from.first().filter(|caller| !is_test_path(&caller.file));
        Blame { place: culprit.place(), phase: culprit.phase, request: culprit.request.as_deref(), caller }
    });
    (!finding.culprits.is_empty()).then(|| Signature {
        verdict: finding.verdict,
        is_known: finding.known.is_some(),
        new: finding.new,
        same_failure: finding.same_failure,
        culprits: culprits.collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cause, Culprit, Origin, SiteKind, TestId};

    fn finding(name: &str, caller: Option<&str>) -> Finding {
        let culprit = |caller: &str| Culprit {
            file: "src/api.js".into(),
            line: 2,
            column: 1,
            function: String::new(),
            kind: SiteKind::Await,
            delay_ms: 50,
            call: None,
            phase: None,
            request: None,
            excerpt: Default::default(),
            origin: Origin { detail: None, called_from: vec![Line { file: caller.into(), line: 1 }] },
        };
        let culprits = caller.map(culprit).into_iter().collect();
        Finding { culprits, ..Finding::new(TestId::new("a.test.js", name), Verdict::Flaky, Cause::Timing) }
    }

    #[test]
    fn one_line_is_one_problem_unless_different_code_calls_it() {
        let callers = [Some("a.test.js"), Some("src/a.js"), None, Some("b.test.js"), Some("src/b.js"), None];
        let findings: Vec<_> = (0..).zip(callers).map(|(name, caller)| finding(&format!("{name}"), caller)).collect();
        let names = |problem: &Problem| {
            [problem.lead].iter().chain(&problem.others).map(|one| one.test.name.clone()).collect::<String>()
        };
        assert_eq!(of(&findings).iter().map(names).collect::<Vec<_>>(), ["03", "1", "2", "4", "5"]);
    }
}
