//! The files in `fixtures/logs` are what each runner printed for a suite in which "sums two" fails.

use std::{fs, io, path::Path};

use proptest::prelude::*;

use super::*;

fn sample(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/logs").join(name)).unwrap()
}

/// Each failure as "file | name | line", with the checkout's folder left out.
fn brief(input: impl Read) -> Vec<String> {
    let brief = |one: Sighting| {
        let line = one.frames.first().map(ToString::to_string).unwrap_or_default();
        format!("{} | {} | {line}", one.file.unwrap_or_default(), one.name).replace("/home/runner/work/shop/shop/", "")
    };
    read(input).unwrap().into_iter().map(brief).collect()
}

const SAMPLES: [(&str, &str); 11] = [
    ("ava.log", " | sums two | test/ava.js:4"),
    ("jest.log", "test/cart.test.js | cart > totals > sums two | test/cart.test.js:6"),
    ("mocha.log", " | cart > totals > sums two | test/cart.test.js:6"),
    ("mocha.xml", "test/cart.test.js | sums two | test/cart.test.js:6"),
    ("node-spec.log", "test/node.js | sums two | test/node.js:6"),
    ("node-tap.log", "test/node.js | cart > totals > sums two | test/node.js:6"),
    ("node.xml", " | sums two | test/node.js:6"),
    ("playwright.log", "test/a.spec.js | cart > sums two | test/a.spec.js:4"),
    ("tape.log", " | sums two | test/tape.js:4"),
    ("vitest.log", "test/cart.test.js | cart > totals > sums two | test/cart.test.js:6"),
    ("vitest.xml", "test/cart.test.js | cart > totals > sums two | test/cart.test.js:6"),
];

#[test]
fn each_runners_output_gives_its_one_failure() {
    for (name, expected) in SAMPLES {
        assert_eq!(brief(sample(name).as_bytes()), [expected], "{name}");
    }
}

#[test]
fn what_ci_and_shells_do_to_a_log_changes_nothing() {
    let time = "2026-03-02T09:15:04.1234567Z ";
    for (name, expected) in SAMPLES {
        let text = sample(name);
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let mut forms = vec![utf16, format!("\u{feff}{text}").into(), text.replace('\n', "\r\n").into()];
        let gh = format!("test (20)\tRun npm test\t{time}^[[31m");
        let others =
            ["\x1b[2m", "@shop/web:e2e: ", "2026-03-18T21:10:26.489682Z 01O ", "03:04:05  ", "web-1  | ", "#12 4.321 "];
        for prefix in [time, &gh, "[api] "].into_iter().chain(others).filter(|_| name.ends_with(".log")) {
            forms.push(text.lines().flat_map(|line| [prefix, line, "\x1b[0m\n"]).collect::<String>().into());
        }
        for (index, form) in forms.iter().enumerate() {
            assert_eq!(brief(&form[..]), [expected], "{name}, form {index}");
        }
    }
}

#[test]
fn programs_that_share_a_log_are_read_apart_whatever_their_counters_show() {
    let (mocha, tape) = (sample("mocha.log"), sample("tape.log"));
    let mut others = tape.lines();
    let both = (5..).zip(mocha.lines()).map(|(time, line)| {
        format!("[{time:>3}s] unit | {line}\n[{time:>3}s] api  | {}\n", others.next().unwrap_or_default())
    });
    let mut found = brief(format!("starting\n{}", both.collect::<String>()).as_bytes());
    found.sort();
    assert_eq!(found, [SAMPLES[2].1, SAMPLES[8].1]);
}

#[test]
fn packed_logs_are_read_and_one_that_is_cut_short_is_an_error() {
    use std::io::Write;
    let mut gz = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gz.write_all(sample("jest.log").as_bytes()).unwrap();
    let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    for (name, text) in
        [("0_test.txt", sample("jest.log")), ("test/1_Set up.txt", "ok".into()), ("test/2_Run.txt", sample("jest.log"))]
    {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    for packed in [gz.finish().unwrap(), zip.finish().unwrap().into_inner()] {
        assert_eq!(brief(&packed[..]), [SAMPLES[1].1]);
        assert!(read(&packed[..packed.len() / 2]).is_err());
    }
}

#[test]
fn jest_junit_has_titles_where_others_have_files() {
    let case = |name: &str, file: &str| {
        format!(
            r#"<testcase classname="{name}" name="{name}"><failure>Error: no&#10;    at Object.x ({file}:3:1)</failure></testcase>"#
        )
    };
    let cases =
        [case(" reads config.js", "a.test.js"), case("a.js works", "a.test.js"), case("a.js works", "b.test.js")];
    assert_eq!(
        brief(format!(r#"<testsuites><testsuite name="a.js">{}</testsuite></testsuites>"#, cases.concat()).as_bytes()),
        [" | reads config.js | a.test.js:3", " | a.js works | a.test.js:3", " | a.js works | b.test.js:3"]
    );
}

#[test]
fn tests_under_one_error_of_vitest_share_it() {
    let log = " FAIL  |unit| a.test.ts > one\n FAIL   unit  a.test.ts > two\nError: no\n ❯ a.test.ts:3:1\n FAIL  b.test.ts [ b.test.ts ]\nError: gone\n";
    assert_eq!(
        brief(log.as_bytes()),
        ["a.test.ts | one | a.test.ts:3", "a.test.ts | two | a.test.ts:3", "b.test.ts |  | "]
    );
}

#[test]
fn a_log_of_passes_and_chatter_has_no_failure() {
    let log = "PASS a.test.js\n  ● Console\n\n    console.log\n  1) a numbered step\nok 1 - fine\nnot ok 2 - later # TODO\n{\"level\":50}\n";
    assert_eq!(brief(log.as_bytes()), [""; 0]);
}

#[test]
fn an_endless_line_and_endless_failures_are_cut() {
    let failures: String = (0..1_000).map(|number| format!("not ok 1 - {number}\n  said {number}\n")).collect();
    let found = read(io::repeat(b'x').take(1 << 20).chain(&b"\n"[..]).chain(failures.as_bytes())).unwrap();
    assert_eq!((found.len(), found[0].text.as_str()), (MOST_FAILURES, "said 0\n"));
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn a_junit_file_cut_short_is_an_error(at in 60..sample("vitest.xml").trim_end().len()) {
        prop_assert!(read(&sample("vitest.xml").as_bytes()[..at]).is_err());
    }

    #[test]
    fn noise_before_a_log_hides_no_failure(noise in "[^<{\u{feff}]{0,200}", which in 0..SAMPLES.len()) {
        let (name, expected) = SAMPLES[which];
        prop_assume!(name.ends_with(".log"));
        let text = format!("noise: {}\n{}", noise.replace(['\n', '\r'], ""), sample(name));
        prop_assert_eq!(brief(text.as_bytes()), [expected]);
    }
}
