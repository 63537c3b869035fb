//! One line on the likely fix.

use crate::{
    analysis::Nature,
    model::{Cause, Finding, Line, Phase, Side, Timing, Verdict, is_test_path},
    runner::{Advice, JAVASCRIPT},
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

const PORT: &str = "A port that has been released is anyone's; listen on port 0 and read the port back, or try another when it is in use.";

fn with_external(finding: &Finding, hint: String) -> String {
    match EXTERNAL.iter().find(|(code, _)| finding.message.contains(code)) {
        Some((_, advice)) => format!("{hint} The failure shows external I/O; {advice}."),
        None => hint,
    }
}

/// What may be behind a failure that nothing here brings about. `said` is its text.
pub fn for_unmatched(said: &str) -> String {
    let outside = "a service, a file or a port outside the process; another version of Node or of a dependency; \
        CI's own settings; a change since that run; or a rarer race, which another --seed may find";
    match EXTERNAL.iter().find(|(code, _)| said.contains(code)) {
        Some((_, advice)) => format!("{outside}. The log points outside the process; {advice}."),
        None => format!("{outside}."),
    }
}

pub fn for_timing(finding: &Finding, nature: Option<Nature>) -> String {
    let first = finding.culprits.iter().find(|one| one.phase == Some(Phase::AnswerLands)).or(finding.culprits.first());
    let verdict = if finding.verdict == Verdict::Fragile { Verdict::Flaky } else { finding.verdict };
    let hint = match (verdict, nature) {
        (Verdict::Flaky, _) if finding.cause == Cause::Port => return PORT.into(),
        (Verdict::Flaky | Verdict::Latent, _) if let Some(leaker) = &finding.polluter => {
            format!("Work that \"{}\" starts outlives it and lands in this test; make that test wait for the work, or cancel it.", leaker.name)
        }
        (Verdict::Latent, Some(Nature::Unawaited)) => {
            format!("Nobody awaits this call of {}, which happens to finish at once; await it.", first.map_or("the function", |culprit| &culprit.function))
        }
        (Verdict::Flaky | Verdict::Latent, _) if let Some(place) = where_the_test_ran_on(finding) => {
            format!("The test goes on at {place} without waiting for this; await the work there, or poll for its result.")
        }
        (Verdict::Latent, _) => "This wait is instant today, and the result depends on that; await the step that must come first, or discard a stale answer.".into(),
        (Verdict::Suspect, _) => "It fails only if this timer is late while others are not, which Node never does. If the timer stands in for real work, such as a request, this is a race; if it is just a timer, there is nothing to fix.".into(),
        (Verdict::Flaky, _) if let Some(advice) = first.and_then(|culprit| culprit.phase).and_then(for_phase) => advice.into(),
        (Verdict::Flaky, _) if finding.culprits.len() > 1 => "These slowdowns together open a path that neither does alone; after each wait, check that the state it acts on is still current.".into(),
        (Verdict::Flaky, _) if first.is_some_and(|culprit| culprit.phase == Some(Phase::Start)) => {
            "Something relies on this operation having happened without waiting for it; await it, or queue what follows behind it.".into()
        }
        (Verdict::Flaky, _) if first.is_some() => "Other code overtakes this wait; make that code await it, or check afterwards that its result is still current.".into(),
        (Verdict::Unexplained, _) if matches!(finding.trigger.condition.timing, Timing::Pinned(_)) => "It failed under the delays that --site names.".into(),
        (Verdict::Unexplained, _) => "It failed under delays; to find the line, run again without --no-explain, or with a higher --max-runs or --time-budget.".into(),
        (Verdict::Artefact, Some(Nature::Slowdown)) => "Our delays added up to a time limit; that is no race.".into(),
        (Verdict::Artefact, _) => "It fails only under something that no real machine does, such as a pause where the code has no wait; there is nothing to fix.".into(),
        _ => return for_cause(finding, &JAVASCRIPT),
    };
    with_external(finding, hint)
}

fn where_the_test_ran_on(finding: &Finding) -> Option<&Line> {
    let is_a_delay = matches!(&finding.culprits[..], [one] if matches!(one.phase, None | Some(Phase::Start | Phase::Finish | Phase::Overtaken)));
    let place = finding.story.overtaken_by.as_ref().filter(|place| is_test_path(&place.file));
    place.filter(|_| is_a_delay && finding.story.change == Some(Side::Test))
}

/// Nothing for slow I/O, which has the hints of any slow wait.
fn for_phase(phase: Phase) -> Option<&'static str> {
    Some(match phase {
        Phase::Start | Phase::Finish => return None,
        Phase::Overtaken => {
            "Answers can come in another order than their requests; discard one that is no longer the latest."
        }
        Phase::Stall => {
            "A busy machine can pause the program here, and the result depends on how little time passes; fake the clock, or drop the upper bound on elapsed time."
        }
        Phase::BeforeTimer | Phase::AfterTimer => {
            "A busy machine can pause the program here, and a wait of fixed length then ends before the work that it stands for; wait for the work itself, or use fake timers."
        }
        Phase::NextMs => {
            "Two reads of the clock are taken to be equal; read it once and reuse the value, or fake the clock."
        }
        Phase::SameMs => {
            "Two reads of the clock are taken to differ, but a fast machine makes both in one millisecond; fake the clock and move it on, or use a counter."
        }
        Phase::Early => {
            "Node can run a timer 1 ms early by the clock; allow for that in the lower bound, or use fake timers."
        }
        Phase::NewSecond | Phase::NewDay => {
            "Two reads of the clock can fall on either side of a boundary; read it once and reuse the value, or fake the clock."
        }
        Phase::Merge | Phase::Split | Phase::LateWrite => {
            "A stream carries bytes, and its chunks are not messages; gather them, and split on a delimiter or a length."
        }
        Phase::ExitFirst => "A child can exit before its output has been read; wait for its 'close' event, not 'exit'.",
        Phase::LateStart => "A busy machine starts a child or a worker late; wait until it says that it is ready.",
        Phase::AfterWrite => "The child or worker says this before it is ready for what follows; say it last.",
        Phase::Emptied => {
            "Whoever reads the file meanwhile finds it empty; write another file and rename it, or read only once the write has ended."
        }
        Phase::Teardown => {
            "This timer outlives its test, and can fire when the environment has gone; clear it in the clean-up, or use fake timers."
        }
        Phase::InTurn => {
            "A library does its work in slices, and on a busy machine a timer gets between them; wait for the result itself, as `findBy` does."
        }
        Phase::Exact => "A sleep can end exactly on time by the clock; allow for equal times, or use fake timers.",
        Phase::RealSecond => {
            "The server has a clock of its own, and a second can begin between two steps; take both times from one reading, or allow a second between them."
        }
        Phase::LateRequest => {
            "The test goes on while this request is under way; assert with `await expect(locator)`, which retries, on what its answer shows, or start `page.waitForResponse()` before the step that sends it."
        }
        Phase::LateAsset => {
            "The page is there before this file has loaded, so what the test does is lost; disable the control until it works, or `await expect(locator)` on a sign that it does."
        }
        Phase::LateStep => {
            "On a busy machine the page gets ahead of the test here; start a wait such as `page.waitForResponse()` before the step that causes it, and hold the page's timers with `page.clock`."
        }
        Phase::LateAnswer => {
            "Answers can come in another order than their requests; have the page discard one that is no longer the latest."
        }
        Phase::AnswerLands => {
            "Loaded data overwrites what the test has typed; keep the form disabled until it has loaded, or `await expect(field).toHaveValue()` before typing."
        }
        Phase::LateFrame | Phase::PageStall => {
            "The test reads the page once, and a busy page is not ready by then; assert with `await expect(locator)`, which retries, in place of a read or `waitForTimeout()`."
        }
        Phase::PortTaken | Phase::Date | Phase::FileTime | Phase::Draw | Phase::Load => return None,
    })
}

pub fn for_cause(finding: &Finding, advice: &Advice) -> String {
    let condition = &finding.trigger.condition;
    let hint = match (finding.cause, &finding.polluter, &finding.needs) {
        (_, Some(polluter), _) => format!("It is the victim of state that \"{}\" leaves behind; {}.", polluter.name, advice.undo),
        (_, _, Some(setter)) => format!("It needs \"{}\" to run first; {}.", setter.name, advice.set_up),
        (Cause::Order, ..) => "It depends on the order of the tests; reset what they share before each one.".into(),
        (Cause::Timezone, ..) => format!("It fails in {}; {}.", condition.timezone.as_deref().unwrap_or("this machine's time zone"), advice.timezone),
        (Cause::Locale, ..) => format!("It fails under {}; {}.", condition.locale.as_deref().unwrap_or("this machine's locale"), advice.locale),
        (Cause::Load, ..) => "It computes for a good part of a time limit, and a starved machine needs all of it; give it less work, or a limit that only a hang reaches.".into(),
        (Cause::Calendar, ..) => format!("It fails when today is {}; fake the date in the test, or mend the date arithmetic.", condition.date.as_deref().unwrap_or("today")),
        (Cause::Clock, ..) if condition.same_mtime => "Two close writes can get the same modification time; compare the size or the content too, or set the time with utimes.".into(),
        (Cause::Random, ..) if let Some(draw) = condition.rare_draw => format!("It fails when {}; handle that value, or pass in a seeded source.", draw.describe()),
        (Cause::Random, ..) => format!("It fails for some values of {}; {}.", finding.story.generator.as_deref().unwrap_or(advice.generators), advice.randomness),
        (Cause::Parallel, ..) if finding.verdict == Verdict::Inconclusive => "It failed beside other runs of the suite (--jobs) and passed alone; the runs may share a port or a file, or load may have broken it.".into(),
        (Cause::Parallel, ..) if condition.workers == Some(1) => "It fails when test files share one process or run in turn; reset what they share.".into(),
        (Cause::Parallel, ..) => advice.workers.into(),
        _ => match finding.verdict {
            Verdict::DeterministicFail => "It fails every time, undisturbed too; it is broken, not flaky.".into(),
            Verdict::Flaky => "It flips with nothing changed; `hunt` looks for the cause, and the clock or an outside service are likely ones.".into(),
            _ => "It failed, but no cause that we can name reproduces it; more runs may settle it.".into(),
        },
    };
    with_external(finding, hint)
}
