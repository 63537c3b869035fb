//! Finds the retries and timeouts in a package script. The flags of other programs, such as curl, are not meant.

use super::{
    limit::{Knob, Limit, Reach, USUAL_TIMEOUT},
    runner::Runner,
};
use crate::lint::{
    finding::Hit,
    shell::{self, Command},
};

pub(super) fn limits<'a>(script: &str, owner: &str, hit: &Hit) -> Vec<Limit<'a>> {
    let commands = shell::commands(script);
    let mut limits = Vec::new();
    let mut add = |knob, name: &str, value| {
        limits.push(Limit {
            knob,
            name: name.into(),
            owner: owner.into(),
            value,
            reach: Reach::Script,
            hit: hit.clone(),
        });
    };
    let mut reruns = 0.0;
    for (index, command) in commands.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| &commands[index]);
        let is_again =
            owner.starts_with("test") && command.on_failure && before.is_some_and(|it| it.words == command.words);
        let Some((at, runner)) = runner_in(command) else {
            reruns += f64::from(is_again);
            continue;
        };
        let repeats = command.on_failure && before.and_then(runner_in).is_some_and(|(_, other)| other == runner);
        let wrapped = command.words[..at].iter().any(|word| matches!(word.as_str(), "retry" | "retry-cli"));
        let loops = command.words[0] == "until" || command.words[0] == "do" && script.contains("&& break");
        reruns += f64::from(repeats || wrapped || loops);

        // Cypress takes `--config retries=2,defaultCommandTimeout=9000`.
        let mut words = command.words[at + 1..].iter().flat_map(|word| word.split(',')).peekable();
        while let Some(word) = words.next() {
            let (flag, attached) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            let key = match (flag, runner) {
                ("-t", Some(Runner::Mocha | Runner::Tap)) | ("-T", Some(Runner::Ava)) => "timeout",
                ("--test-timeout", _) => "testTimeout",
                ("--hook-timeout", _) => "hookTimeout",
                ("--retry.count", _) => "retry",
                ("--no-timeout" | "--no-timeouts", _) => {
                    add(Knob::Timeout(USUAL_TIMEOUT), "timeout", Some(f64::INFINITY));
                    continue;
                }
                (_, Some(Runner::Cypress)) if attached.is_some() => {
                    flag.trim_start_matches("--config").trim_end_matches(".runMode")
                }
                _ => flag.strip_prefix("--").unwrap_or(""),
            };
            let knob = match key {
                "retry" | "retries" | "retryTimes" => Some(Knob::Retries),
                "testTimeout" if command.words.iter().any(|word| word == "--test") => {
                    Some(Knob::Timeout(f64::INFINITY))
                }
                _ => runner
                    .and_then(|runner| runner.knob(key, ""))
                    .or(matches!(key, "timeout" | "testTimeout").then_some(Knob::Timeout(USUAL_TIMEOUT))),
            };
            if let Some(knob) = knob {
                let value = attached.or(words.peek().copied()).unwrap_or("");
                add(knob, key, runner.unwrap_or(Runner::Jest).value(knob, value));
            }
        }
    }
    if reruns > 0.0 {
        add(Knob::Retries, "rerun", Some(reruns));
    }
    limits
}

/// The word at which a command starts tests, and the runner if it has a config of its own.
fn runner_in(command: &Command) -> Option<(usize, Option<Runner>)> {
    let words = &command.words;
    words.iter().enumerate().find_map(|(at, word)| {
        let program = word.rsplit('/').next()?.trim_end_matches(".js");
        let mut rest = words[at + 1..].iter().filter(|word| *word != "run");
        let runs_tests = match program {
            "node" | "tsx" => rest.any(|word| word == "--test"),
            "npm" | "pnpm" | "yarn" | "bun" | "deno" | "react-scripts" | "ng" => {
                rest.next().is_some_and(|word| word.starts_with("test"))
            }
            "playwright" => rest.next().is_some_and(|word| word == "test"),
            "tape" => true,
            _ => Runner::named(program).is_some_and(|runner| runner != Runner::Vite),
        };
        runs_tests.then(|| (at, Runner::named(program)))
    })
}

#[cfg(test)]
mod tests {
    use super::super::super::fixture::verdict;

    #[test]
    fn a_script_is_read_for_its_runners_flags() {
        let (retries, timeout) = ("retries-added", "timeout-raised");
        for (old, new, expected) in [
            ("vitest run", "vitest run --retry=3", retries),
            ("mocha", "c8 node_modules/.bin/mocha --retries 2", retries),
            ("playwright test --retries 1", "playwright test --retries 2", retries),
            ("cypress run", "cypress run --config video=false,retries=2", retries),
            ("jest", "jest || jest --onlyFailures", retries),
            ("jest", "for i in 1 2 3; do jest && break; done", retries),
            ("npm run unit", "npm run unit || npm run unit", retries),
            ("jest", "jest --testTimeout=30000", timeout),
            ("mocha -t 100", "mocha --timeout 200", timeout),
            ("node --test --test-timeout=100", "node --test --test-timeout=200", timeout),
            ("mocha --retries 2", "mocha --bail --retries=2", ""),
            ("node --test", "node --test --test-timeout=60000", "timeout-raised?"),
            ("mocha", "mocha --retries 0", ""),
            ("jest", "curl --retry 3 $URL && wait-on --timeout 60000 $URL && jest -t 9000", ""),
            ("jest", "jest --retries 2 # flake-monster-allow: the sandbox drops calls", ""),
        ] {
            let [before, after] = [old, new].map(|script| format!("{{ \"scripts\": {{ \"test\": \"{script}\" }} }}"));
            assert_eq!(verdict(&[("package.json", &before, &after)]), expected, "{new}");
        }
    }
}
