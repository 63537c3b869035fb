//! Decides the outcome of `(the test command)`, which owns every failure outside a test.

use std::time::Duration;

use super::{Request, Runner, exits::RunnerExits};
use crate::model::{Fact, Failure, Outcome, Run, Selection, TestId};

/// How many lines of output stand in for a message: enough for an error and the top of its stack.
const TAIL_LINES: usize = 15;

/// What is known of a run besides its tests' results.
#[derive(Default)]
pub(super) struct Evidence {
    /// A failure that a runner reported, and that no test has taken as its own.
    pub fault: Option<Failure>,
    pub exits: RunnerExits,
    /// Whether the command has ever exited 0 on this same part of the suite.
    pub selection_has_passed: bool,
}

pub(super) fn outcome(run: &Run, request: &Request, evidence: &Evidence) -> Outcome {
    let selection = &request.condition.selection;
    let is_selected = selection.holder();
    // A test that has just failed explains what follows. One that fails anyway must hide nothing.
    let is_new = |test: &TestId| is_selected(test) && request.baseline.is_some_and(|run| !run.failed(test));
    if run.void || run.failures().any(is_new) {
        return Outcome::Blocked;
    }
    if let Some(failure) = evidence.fault.as_ref().or(evidence.exits.crash.as_ref()) {
        return Outcome::Failed(failure.clone());
    }
    if run.failures().next().is_some() && !run.timed_out {
        // The exit code says nothing now, so only a hook can vouch for the rest.
        let vouched = run.facts.contains(&Fact::Hooked) && !evidence.exits.any_unheard && request.baseline.is_some();
        return if vouched { Outcome::Passed } else { Outcome::Blocked };
    }
    if !evidence.exits.any_failed && (run.exit_code == Some(0) || fails_for_being_partial(run, selection, evidence)) {
        return Outcome::Passed;
    }
    let ending = ending(run, request.limit);
    Outcome::Failed(Failure {
        message: format!("{}\n{}", ending.message, last_lines(&run.tail)).trim().into(),
        ..ending
    })
}

/// Part of a suite can miss a coverage threshold, or leave a package with no tests. That is believed only if a
/// runner did leave tests out, every runner ended well, and this part has never passed.
pub(super) fn fails_for_being_partial(run: &Run, selection: &Selection, evidence: &Evidence) -> bool {
    let narrowed = *selection != Selection::All && Runner::all_in(run).next().is_some();
    let ended_well = !evidence.exits.any_failed && !evidence.exits.any_unheard;
    run.parsed
        && run.exit_code.is_some_and(|code| code != 0)
        && narrowed
        && ended_well
        && !evidence.selection_has_passed
}

/// How the command ended, as the failure of whatever that cut short.
pub(super) fn ending(run: &Run, limit: Option<Duration>) -> Failure {
    let limit = limit.unwrap_or(run.duration);
    let message = match (run.timed_out, run.exit_code) {
        (true, _) => format!("the run timed out after {}ms, and was ended", limit.as_millis()),
        (_, Some(code)) => format!("the command exited with code {code}"),
        (_, None) => "a signal ended the command".into(),
    };
    Failure { time_limit: run.timed_out.then_some(limit), ..Failure::new(message) }
}

pub(super) fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::model::{Condition, TestResult};

    /// One file of a Mocha suite: its test passes, and the command exits 1.
    struct Case {
        run: Run,
        baseline: Run,
        selection: Selection,
        evidence: Evidence,
    }

    fn fail(run: &mut Run) {
        let result = TestResult { outcome: Outcome::Failed(Failure::new("no")), duration: Duration::ZERO };
        run.results.insert(TestId::new("a.js", "x"), result);
    }

    fn decide(change: fn(&mut Case)) -> &'static str {
        let (runners, facts) = ([("mocha".into(), String::new())].into(), [Fact::Hooked].into());
        let run = Run { exit_code: Some(1), parsed: true, runners, facts, ..Run::default() };
        let selection = Selection::Files(vec!["a.js".into()]);
        let mut case = Case { run, baseline: Run::default(), selection, evidence: Evidence::default() };
        change(&mut case);
        let condition = Condition { selection: case.selection, ..Condition::default() };
        let (baseline, log) = (Some(&case.baseline), Path::new(""));
        match outcome(
            &case.run,
            &Request { condition: &condition, delays: None, baseline, limit: None, log },
            &case.evidence,
        ) {
            Outcome::Passed => "passes",
            Outcome::Failed(_) => "fails",
            _ => "is blocked",
        }
    }

    #[test]
    fn a_failing_exit_is_excused_only_when_running_a_part_explains_it() {
        assert_eq!(decide(|_| {}), "passes");
        assert_eq!(decide(|case| case.selection = Selection::All), "fails");
        assert_eq!(decide(|case| case.run.runners = [("tap".into(), String::new())].into()), "fails");
        assert_eq!(decide(|case| case.run.exit_code = None), "fails");
        assert_eq!(decide(|case| case.evidence.exits.any_failed = true), "fails");
        assert_eq!(decide(|case| case.evidence.exits.any_unheard = true), "fails");
        assert_eq!(decide(|case| case.evidence.selection_has_passed = true), "fails");
    }

    #[test]
    fn a_hidden_exit_code_hides_no_failure() {
        assert_eq!(
            decide(|case| (case.run.exit_code, case.evidence.fault) = (Some(0), Some(Failure::new("late")))),
            "fails"
        );
        assert_eq!(decide(|case| (case.run.exit_code, case.evidence.exits.any_failed) = (Some(0), true)), "fails");
    }

    #[test]
    fn only_a_new_failure_explains_a_fault() {
        fn with_fault(case: &mut Case) {
            fail(&mut case.run);
            case.evidence.fault = Some(Failure::new("late"));
        }
        assert_eq!(decide(with_fault), "is blocked");
        let beside_a_broken_test = |case: &mut Case| {
            with_fault(case);
            fail(&mut case.baseline);
        };
        assert_eq!(decide(beside_a_broken_test), "fails");
    }
}
