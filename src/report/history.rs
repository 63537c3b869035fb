//! The text of `history`.

use console::style;

use super::{indented, printable};
use crate::model::{Pattern, Record, Records, count};

/// How many tests of one pattern are listed. JSON has all.
const SHOWN: usize = 50;
const MESSAGES: usize = 3;

pub fn text(records: &Records) -> String {
    let with = |pattern| Vec::from_iter(records.tests.iter().filter(|one| one.pattern == pattern));
    let mut out = String::new();
    for (pattern, heading) in [
        (Pattern::Intermittent, "Both failed and passed"),
        (Pattern::Mended, "Broke and was mended"),
        (Pattern::Broken, "Broken in the last runs"),
    ] {
        let tests = with(pattern);
        if !tests.is_empty() {
            out += &format!("{}\n", style(heading).bold().underlined());
            out.extend(tests.iter().take(SHOWN).map(|one| entry(one)));
            out += &if tests.len() > SHOWN {
                format!("  and {} more (--json lists them)\n\n", tests.len() - SHOWN)
            } else {
                "\n".into()
            };
        }
    }
    let order = if records.is_ordered_by_time { "their times" } else { "their files' names" };
    let skipped = if records.skipped.is_empty() {
        String::new()
    } else {
        format!(" {} could not be read.", count(records.skipped.len(), "file"))
    };
    let intermittent = with(Pattern::Intermittent).len();
    let headline = format!(
        "In {}, in the order of {order}, {} failed now and then.{skipped}",
        count(records.runs as usize, "run"),
        count(intermittent, "test")
    );
    out += &style(headline).bold().to_string();
    if intermittent > 0 {
        out += "\nTo look for the causes, save this with --json, and give that file to `flake-monster why`.";
    }
    out
}

fn entry(record: &Record) -> String {
    let Record { test, group, runs, failed_runs, passed_on_retry, rate, .. } = record;
    let group = if group.is_empty() { String::new() } else { format!(" [{group}]") };
    let retries = if *passed_on_retry == 0 {
        String::new()
    } else {
        format!(", and passed on a retry in {passed_on_retry} of them")
    };
    let percent = format!("{:.*}%", if *rate < 0.01 { 2 } else { 0 }, 100.0 * rate);
    let mut out = format!("  {}{}\n", style(printable(&test.to_string())).bold(), printable(&group));
    out += &format!(
        "    Failed in {failed_runs} of {} ({percent}){retries}; last in {}\n",
        count(*runs as usize, "run"),
        printable(&record.last_failure)
    );
    if record.pattern == Pattern::Intermittent {
        for message in record.messages.iter().take(MESSAGES) {
            out +=
                &indented(&message.text, "          | ").replacen("          ", &format!("{:>8}x ", message.runs), 1);
        }
    }
    out
}
