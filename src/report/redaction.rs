//! Takes the secrets out of a result before any format sees it. Paths stay, since a replay needs them.

use crate::{
    model::{Finding, Record, Records, Report, Rerun, Secrets, TestId},
    process::quote,
};

pub fn report(report: &mut Report, secrets: &Secrets) {
    let Report { notes, cut_short, no_evidence, tried, unmatched, settings, analysis, findings, .. } = report;
    let texts = notes.iter_mut().chain(cut_short).chain(no_evidence).chain(tried).chain([&mut settings.test_command]);
    hide_each(texts, secrets);
    let flaky = analysis.flaky_tests.iter_mut().map(|one| &mut one.test);
    let settled = analysis.stable_tests.iter_mut().chain(&mut analysis.always_failing_tests).map(|one| &mut one.test);
    hide_names(flaky.chain(settled).chain(unmatched.iter_mut().map(|one| &mut one.test)), secrets);
    findings.iter_mut().for_each(|one| finding(one, secrets));
}

pub fn records(records: &mut Records, secrets: &Secrets) {
    hide_each(records.skipped.iter_mut().map(|one| &mut one.reason), secrets);
    for Record { test, group, messages, .. } in &mut records.tests {
        hide_each(messages.iter_mut().map(|one| &mut one.text).chain([group]), secrets);
        hide_names([test], secrets);
    }
}

pub fn rerun(rerun: &mut Rerun, secrets: &Secrets) {
    hide_each(rerun.failure.iter_mut().chain(&mut rerun.absent), secrets);
    hide_names([&mut rerun.test], secrets);
}

fn finding(finding: &mut Finding, secrets: &Secrets) {
    let Finding { id, test, message, hint, replay, inject, culprits, polluter, needs, known, trigger, story, .. } =
        finding;
    let code = culprits.iter_mut().flat_map(|one| one.origin.detail.iter_mut().chain(&mut one.excerpt.lines));
    let steps = story.timeline.iter_mut().flat_map(|both| both.passing.iter_mut().chain(&mut both.failing));
    hide_each([message, hint].into_iter().chain(known).chain(code).chain(steps.map(|step| &mut step.text)), secrets);
    let selected = trigger.condition.selection.tests_mut();
    hide_names([&mut *test].into_iter().chain(polluter).chain(needs).chain(selected), secrets);
    [replay].into_iter().chain(inject).for_each(|line| hide_in_command(line, secrets));
    *id = Finding::id_of(test);
}

fn hide_each<'t>(texts: impl IntoIterator<Item = &'t mut String>, secrets: &Secrets) {
    texts.into_iter().for_each(|text| *text = secrets.hide(text));
}

fn hide_names<'t>(tests: impl IntoIterator<Item = &'t mut TestId>, secrets: &Secrets) {
    for test in tests.into_iter().filter(|test| test.name != test.file) {
        test.name = secrets.hide_in_name(&test.name);
    }
}

/// Each argument is hidden as what it is, so that the command still reads as one of ours.
fn hide_in_command(line: &mut String, secrets: &Secrets) {
    let Ok(words) = shell_words::split(line) else { return *line = secrets.hide(line) };
    let before = [""].into_iter().chain(words.iter().map(String::as_str));
    let hide = |(flag, word): (&str, &String)| match word.split_once("::") {
        Some((file, name)) if ["repro", "--only", "--after"].contains(&flag) && name != file => {
            format!("{file}::{}", secrets.hide_in_name(name))
        }
        _ if flag == "--cmd" => secrets.hide(word),
        _ => word.clone(),
    };
    let hidden: Vec<_> = before.zip(&words).map(hide).collect();
    if hidden != words {
        *line = hidden.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    }
}
