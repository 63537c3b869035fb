//! `--report`: each format is read back by a real parser, and users' text must come out as it went in.

mod common;

use std::{fs, process::Command};

use common::{Project, Ran, finding, in_repository};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

const RACE: &str = "races/instant-mock-order";
const SCAN: [&str; 8] = ["test", "src", "--cmd", "node --test", "--seed", "1", "--runs", "5"];
const HOSTILE: [&str; 5] = [
    "</pre></code></script><img src=x onerror=console.log(1)><script>console.log(2)</script>",
    "a | b \\| c `d` ```` *e* __f__ ~~g~~ [h](i) ![j](k) $l$ \\",
    "]]> <!-- \"double\" 'single' &amp; &#0;",
    "@someone #12 https://example.com www.example.com",
    "né 🙂 \u{202e} end",
];

fn flaky(name: &str) -> Value {
    let excerpt = json!({ "firstLine": 1, "lines": ["```", "await load();", name] });
    let culprit = json!({
        "file": "src/<b>|.js", "line": 2, "column": 1, "function": "load", "kind": "await", "delayMs": 9, "excerpt": excerpt,
        "calledFrom": [{ "file": "src/caller.js", "line": name.len() }],
    });
    let step = |at: u32, role: &str| json!({ "atMs": at, "place": null, "text": name, "role": role });
    let timeline = json!({ "passing": [step(0, "culprit"), step(10, "outcome")], "failing": [step(20, "culprit")] });
    json!({
        "test": { "file": "a.test.js", "name": name }, "verdict": "flaky", "cause": "order", "confidence": 1.0, "seed": 8,
        "message": format!("```\n{name}"), "hint": name, "replay": format!("run {name}"), "culprits": [culprit], "polluter": null,
        "timeline": timeline,
    })
}

/// Seeds 7, 8 and 9. Each finding's test passes, fails and then does not run.
fn report(findings: Vec<Value>) -> Value {
    let run = |index: u32| {
        json!({
            "runIndex": index, "seed": 7 + index, "exitCode": 0, "durationMs": 1, "parsed": true, "totalPassed": 1, "totalFailed": 0,
        })
    };
    let row = |one: &Value| json!({ "file": "a.test.js", "name": one["test"]["name"], "passedRuns": [0], "failedRuns": [1], "flakyRate": 0.5 });
    let analysis = json!({
        "totalTests": findings.len() + 1,
        "flakyTests": findings.iter().map(row).collect::<Vec<_>>(),
        "stableTests": [{ "file": "b.test.js", "name": "steady", "verdict": "stable-pass" }],
        "alwaysFailingTests": [],
    });
    json!({ "version": 1, "baseSeed": 7, "runs": [run(0), run(1), run(2)], "analysis": analysis, "findings": findings })
}

fn hostile() -> Value {
    let mut report = report(HOSTILE.map(flaky).into());
    report["notes"] = json!(HOSTILE);
    report["settings"] = json!({ "testCommand": HOSTILE[0], "minDelayMs": 0, "maxDelayMs": 50 });
    report["runs"][0]["varied"] = json!(HOSTILE[0]);
    report
}

/// A project that holds `report` as `out.xml`, `out.md` and `out.html`.
fn converted(report: &Value, exit: i32) -> Project {
    let project = Project::new(&[("in.json", &report.to_string())]);
    project.run(&["report", "in.json", "--report=out.xml", "--report=out.md", "--report=out.html"]).exits(exit);
    project
}

/// Each test case's name, and the element that gives its outcome.
fn cases(xml: &str) -> Vec<(String, String)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|case| {
        let outcome = case.first_element_child().map_or("passed", |child| child.tag_name().name());
        (case.attribute("name").unwrap().into(), outcome.into())
    });
    cases.collect()
}

#[test]
fn one_campaign_writes_every_format_into_new_folders() {
    let project = Project::fixture(RACE);
    let files = ["r.json", "out/a/r.xml", "out/r.md", "out/R.HTML"];
    let flags = files.map(|file| format!("--report={file}"));
    let printed =
        project.run(&[&SCAN[..], &["--json"], &flags.each_ref().map(String::as_str)].concat()).exits(1).json();
    assert_eq!(serde_json::from_str::<Value>(&project.read(files[0])).unwrap(), printed);
    let expected = [("the greeting uses the name", "failure"), ("the profile has a name", "passed")];
    assert_eq!(cases(&project.read(files[1])), expected.map(|(name, outcome)| (name.into(), outcome.into())));
    let replay = finding(&printed, "uses the name")["replay"].as_str().unwrap();
    for file in &files[1..] {
        let text = html_escape::decode_html_entities(&project.read(file)).into_owned();
        for part in ["1 latent", "src/profile.js:10", "await api.getUser", "The tests reached", replay] {
            assert!(text.contains(part), "{file} lacks {part:?}:\n{text}");
        }
    }
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_any_test_runs() {
    let project = Project::fixture(RACE);
    project.write("folder.md/file", "");
    let before = project.snapshot();
    for (file, words) in [
        ("report.pdf", ".json, .xml (JUnit), .md or .html"),
        ("report", ".json, .xml (JUnit), .md or .html"),
        ("new.md/", ".json, .xml (JUnit), .md or .html"),
        ("folder.md", "cannot be written"),
        ("package.json/deep/report.md", "cannot be written"),
    ] {
        project.run(&["test", "--cmd", "touch ran", "--report", "new/fine.md", "--report", file]).exits(3).says(words);
    }
    assert_eq!(project.snapshot(), before);
    assert!(!project.root.join("new").exists());
}

#[test]
fn one_failed_file_does_not_lose_the_others() {
    let project = Project::fixture(RACE);
    let command = "touch blocked; node --test";
    let ran = project.run(&[
        "tally",
        "--in-place",
        "--runs",
        "1",
        "--cmd",
        command,
        "--report=blocked/r.md",
        "--report=r.xml",
    ]);
    ran.exits(2).says("could not write blocked/r.md");
    assert_eq!(cases(&project.read("r.xml")).len(), 2);
}

#[test]
fn junit_fails_what_counts_against_the_suite_and_skips_the_rest() {
    for (field, value, fail_on, exit, outcome) in [
        ("verdict", "latent", "latent", 1, "failure"),
        ("verdict", "latent", "flaky", 0, "skipped"),
        ("verdict", "artefact", "latent", 0, "skipped"),
        ("verdict", "deterministic_fail", "never", 4, "failure"),
        ("known", "tracked", "latent", 0, "skipped"),
    ] {
        let mut report = report(vec![flaky("it")]);
        (report["findings"][0][field], report["failOn"]) = (json!(value), json!(fail_on));
        assert_eq!(cases(&converted(&report, exit).read("out.xml"))[0].1, outcome, "{value} under {fail_on}");
    }
    let mut empty = report(vec![]);
    empty["noEvidence"] = json!("no delay ran");
    assert!(cases(&converted(&empty, 3).read("out.xml")).iter().any(|(_, outcome)| outcome == "error"));
}

#[test]
fn every_format_shows_what_limits_the_result() {
    let mut one = flaky("it");
    one["known"] = json!("tracked elsewhere");
    (one["polluter"], one["needs"]) = (json!({ "name": "the polluter" }), json!({ "name": "the setter" }));
    let mut report = report(vec![one]);
    (report["notes"], report["cutShort"]) = (json!(["retries are off"]), json!("time ran out"));
    report["noEvidence"] = json!("no delay ran");
    report["reach"] = json!([{ "package": "web", "sites": 9, "reached": 4, "ioLines": 1 }]);
    let project = converted(&report, 3);
    let facts = ["tracked elsewhere", "the polluter", "the setter", "retries are off", "time ran out", "no delay ran"];
    for file in ["out.xml", "out.md", "out.html"] {
        for fact in facts.iter().chain(&["4 of 9 sites in web"]) {
            assert!(project.read(file).contains(fact), "{file} lacks {fact:?}");
        }
    }
}

#[test]
fn xml_keeps_users_text_and_drops_what_it_cannot_hold() {
    let mut findings = HOSTILE.map(flaky).to_vec();
    findings.push(flaky("nul\0 bell\x07 \x1b[31mred\x1b[0m \u{ffff}"));
    let names: Vec<_> =
        cases(&converted(&report(findings), 1).read("out.xml")).into_iter().map(|case| case.0).collect();
    for title in HOSTILE.iter().chain(&["nul bell red \u{fffd}"]) {
        assert!(names.iter().any(|name| name == title), "{title:?} is not in {names:?}");
    }
}

#[test]
fn markdown_makes_no_markup_of_users_text() {
    let mut report = hostile();
    report["notes"].as_array_mut().unwrap().push(json!("two\n\n# lines"));
    let markdown = converted(&report, 1).read("out.md");
    let (mut prose, mut code, mut cells, mut headings) = (String::new(), String::new(), 0, 0);
    let mut in_code = false;
    for event in
        Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH)
    {
        match event {
            Event::Text(text) => if in_code { &mut code } else { &mut prose }.push_str(&text),
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::Start(Tag::TableCell) => cells += 1,
            Event::Start(Tag::Heading { .. }) => headings += 1,
            Event::Start(Tag::Paragraph | Tag::Strong | Tag::List(_) | Tag::Item) => {}
            Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow) => {}
            Event::End(_) => in_code = false,
            other => panic!("{other:?} in:\n{markdown}"),
        }
    }
    assert_eq!((cells, headings), (6 * (HOSTILE.len() + 1), HOSTILE.len() + 1));
    assert!(!prose.contains("@someone") && !prose.contains("#12") && !markdown.contains("> https://"), "{prose}");
    for title in HOSTILE {
        // In a note, the table, the heading and the hint.
        assert_eq!(prose.replace('\u{200b}', "").matches(title).count(), 4, "{title:?} in:\n{markdown}");
        assert!(code.contains(&format!("run {title}\n")), "{title:?} in:\n{code}");
    }
}

#[test]
fn the_page_of_a_large_suite_stays_small_and_says_what_it_left_out() {
    let mut report = report(vec![flaky("the one")]);
    let stable = (0..40_000).map(|number| json!({ "name": format!("test {number}"), "verdict": "stable-pass" }));
    report["analysis"]["stableTests"] = stable.collect();
    let project = converted(&report, 1);
    assert!(fs::metadata(project.root.join("out.html")).unwrap().len() < 2_000_000);
    assert!(project.read("out.html").contains("40000 tests that never failed (the first 16666;"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_hostile_titles_as_text_and_copies_the_commands() {
    let project = converted(&hostile(), 1);
    let mut open = Command::new("node");
    open.arg(in_repository("tests/shipping/page.cjs")).arg(which::which("chromium").expect("chromium on PATH"));
    common::tools();
    let seen = Ran::of(open.arg(project.root.join("out.html"))).exits(0).json();
    assert_eq!((&seen["events"], &seen["foreign"]), (&json!([]), &json!(0)), "something ran or loaded");
    let holds = |list: &str, item: Value| assert!(seen[list].as_array().unwrap().contains(&item), "{item} in {seen:#}");
    holds("grid", json!(["Test", format!("7{}", HOSTILE[0]), "8", "9"]));
    holds("grid", json!(["b.test.js > steady", "✓", "✓", "✓"]));
    for title in HOSTILE {
        holds("grid", json!([format!("a.test.js > {title} flaky"), "✓", "✗", "–"]));
        holds("titles", json!(format!("a.test.js > {title}")));
        holds("copied", json!(format!("run {title}")));
        holds("timelines", json!({ "sideBySide": true, "steps": ([title; 3]), "bars": [0, 5, 10] }));
        assert!(seen["text"].as_str().unwrap().contains(&format!("Note: {title}")));
    }
}
