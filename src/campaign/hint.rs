//! One line on the likely fix.

use crate::{
    analysis::Nature,
    model::{Cause, Finding, Phase, Timing, Verdict},
};

/// Failures whose own text shows a resource outside the process.
const EXTERNAL: &[(&str, &str)] = &[
    ("EADDRINUSE", "a port is in use: listen on port 0, and read the port back"),
    ("ECONNREFUSED", "a connection was refused: wait until the server is listening"),
    ("ECONNRESET", "a connection was reset: close the server only after its requests end"),
    ("ETIMEDOUT", "a network call timed out: give the test a local server"),
    ("ENOTFOUND", "a host name was not found: give the test a local server"),
    ("ENOENT", "a file is missing: await its write, and give each test a temp folder of its own"),
    ("EEXIST", "a file already exists: give each test a temp folder of its own"),
    ("ENOTEMPTY", "a folder is still being written: give each test a temp folder of its own"),
    ("EBUSY", "a file is in use: give each test a temp folder of its own"),
];

fn with_external(finding: &Finding, hint: String) -> String {
    match EXTERNAL.iter().find(|(code, _)| finding.message.contains(code)) {
        Some((_, advice)) => format!("{hint} The failure shows external I/O; {advice}."),
        None => hint,
    }
}

pub fn for_timing(finding: &Finding, nature: Option<Nature>) -> String {
    let first = finding.culprits.first();
    let hint = match (finding.verdict, nature) {
        (Verdict::Latent, Some(Nature::Unawaited)) => {
            format!("Nobody awaits this call of {}, which happens to finish at once; await it.", first.map_or("the function", |culprit| &culprit.function))
        }
        (Verdict::Latent, _) => "This wait is instant today, and the result depends on that; await the step that must come first, or discard a stale answer.".into(),
        (Verdict::Flaky, _) if finding.culprits.len() > 1 => "These slowdowns together open a path that neither does alone; after each wait, check that the state it acts on is still current.".into(),
        (Verdict::Flaky, _) if first.is_some_and(|culprit| culprit.phase == Some(Phase::Start)) => {
            "Something relies on this operation having happened without waiting for it; await it, or queue what follows behind it.".into()
        }
        (Verdict::Flaky, _) if first.is_some() => "Other code overtakes this wait; make that code await it, or check afterwards that its result is still current.".into(),
        (Verdict::Unexplained, _) if matches!(finding.trigger.condition.timing, Timing::Pinned(_)) => "It failed under the delays that --site names.".into(),
        (Verdict::Unexplained, _) => "It failed under delays; run again without --no-explain, or with a higher --max-runs, to find the line.".into(),
        (Verdict::Artefact, Some(Nature::Slowdown)) => "Our delays added up to a time limit; that is no race.".into(),
        (Verdict::Artefact, _) => "It fails only when the code pauses where it has no wait; there is nothing to fix.".into(),
        _ => return for_cause(finding),
    };
    with_external(finding, hint)
}

pub fn for_cause(finding: &Finding) -> String {
    let condition = &finding.trigger.condition;
    let hint = match (finding.cause, &finding.polluter, &finding.needs) {
        (_, Some(polluter), _) => format!("It is the victim of state that \"{}\" leaves behind; undo that in an afterEach.", polluter.name),
        (_, _, Some(setter)) => format!("It needs \"{}\" to run first; give it a set-up of its own.", setter.name),
        (Cause::Order, ..) => "It depends on the order of the tests; reset what they share before each one.".into(),
        (Cause::Timezone, ..) => format!("It fails in {}; use UTC, or name the time zone.", condition.timezone.as_deref().unwrap_or("this machine's time zone")),
        (Cause::Locale, ..) => format!("It fails under {}; name the locale in the call.", condition.locale.as_deref().unwrap_or("this machine's locale")),
        (Cause::Random, ..) => "It fails for some values of Math.random; handle those values, or pass in a seeded source.".into(),
        (Cause::Parallel, ..) if finding.verdict == Verdict::Inconclusive => "It failed beside other runs of the suite (--jobs) and passed alone; the runs may share a port or a file, or load may have broken it.".into(),
        (Cause::Parallel, ..) if condition.workers == Some(1) => "It fails when test files share one process or run in turn; reset what they share.".into(),
        (Cause::Parallel, ..) => "Test files that run side by side share something; give each its own files, ports and data.".into(),
        _ => match finding.verdict {
            Verdict::DeterministicFail => "It fails every time, undisturbed too; it is broken, not flaky.".into(),
            Verdict::Flaky => "It flips with nothing changed; `hunt` looks for the cause, and the clock or an outside service are likely ones.".into(),
            _ => "It failed, but no cause that we can name reproduces it; more runs may settle it.".into(),
        },
    };
    with_external(finding, hint)
}
