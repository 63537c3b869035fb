//! Reads the flags with which a package script, a shell script or a workflow starts `test` or `hunt`.

use std::ops::Range;

use serde_json::{Map, Value, json};

use crate::{
    config::Config,
    lint::{
        shell,
        source::{Content, Source},
    },
};

const PROGRAM: &str = "flake-monster";
/// The flags that take a value, and the config keys that say the same.
const KEYS: &[(&str, &str)] = &[
    ("--max-delay", "maxDelayMs"),
    ("--min-delay", "minDelayMs"),
    ("--mode", "mode"),
    ("-m", "mode"),
    ("--runs", "runs"),
    ("-r", "runs"),
    ("--max-runs", "maxRuns"),
    ("--top-level", "topLevel"),
    ("--fail-on", "failOn"),
    ("--seed", "seed"),
    ("-s", "seed"),
    ("--cmd", "testCommand"),
    ("-c", "testCommand"),
    ("--workers", "workers"),
];
/// The flags after which a word is a glob, and not their value.
const SWITCHES: &[&str] =
    &["--workspace", "--in-place", "--verbose", "--json", "--bail", "--no-explain", "--no-io", "--thorough"];

/// One start of `test` or `hunt`.
pub struct Invocation {
    pub range: Range<usize>,
    pub words: Vec<String>,
}

pub fn may_be_in(path: &str) -> bool {
    [".yml", ".yaml", ".sh"].iter().any(|ending| path.ends_with(ending))
        || path.rsplit('/').next() == Some("package.json")
}

pub fn invocations(source: &Source) -> Vec<Invocation> {
    if let Content::Json(tree) = &source.content {
        let scripts = tree.root().walk().filter(|node| node.parent().parent().parent().name() == "scripts");
        return scripts.flat_map(|node| in_script(node.text().unwrap_or(""), node.range())).collect();
    }
    let (mut found, mut start) = (Vec::new(), 0);
    let lines: Vec<_> = source.text.split_inclusive('\n').collect();
    for (index, line) in lines.iter().enumerate() {
        let range = start..start + line.trim_end().len();
        start += line.len();
        if !line.split('#').next().is_some_and(|code| code.contains(PROGRAM)) {
            continue;
        }
        if line.trim_start_matches([' ', '-']).starts_with("uses:") {
            found.push(Invocation { range, words: action_inputs(line, &lines[index + 1..]) });
            continue;
        }
        let continued = lines[index..]
            .windows(2)
            .take_while(|pair| pair[0].trim_end().ends_with('\\') || pair[1].trim_start().starts_with("--"));
        let whole = std::iter::once(*line).chain(continued.map(|pair| pair[1]));
        let script: Vec<_> = whole.map(|line| line.trim().trim_end_matches('\\')).collect();
        found.extend(in_script(&script.join(" "), range));
    }
    found
}

fn in_script(script: &str, range: Range<usize>) -> Vec<Invocation> {
    let starts = |pair: &[String]| pair[0].contains(PROGRAM) && ["test", "hunt"].contains(&pair[1].as_str());
    let read = |command: shell::Command| {
        let at = command.words.windows(2).position(starts)?;
        Some(Invocation { range: range.clone(), words: command.words[at + 2..].to_vec() })
    };
    shell::commands(script).into_iter().filter_map(read).collect()
}

/// The inputs of the step that `uses` belongs to, as the flags that the Action makes of them.
fn action_inputs(uses: &str, following: &[&str]) -> Vec<String> {
    let indent = uses.len() - uses.trim_start_matches([' ', '-']).len();
    let step =
        following.iter().take_while(|line| line.trim().is_empty() || line.len() - line.trim_start().len() >= indent);
    let mut words = Vec::new();
    for (name, value) in step.filter_map(|line| line.split(" #").next()?.trim().split_once(':')) {
        let value = value.trim().trim_matches(['"', '\'']);
        let split = || shell::commands(value).into_iter().flat_map(|command| command.words);
        match name {
            "globs" => drop(words.splice(0..0, split())),
            "args" => words.extend(split()),
            "fail-on-flake" if value == "false" => words.push("--fail-on=never".into()),
            _ => words.push(format!("--{name}={value}")),
        }
    }
    words
}

impl Invocation {
    /// Its flags as a config. A value that only the shell could work out counts as not given.
    pub fn settings(&self) -> Config {
        let (mut object, mut flag) = (Map::new(), "");
        let (mut include, mut exclude, mut only) = (Vec::new(), Vec::new(), Vec::new());
        for word in &self.words {
            let mut value = Some(word.as_str());
            if word.starts_with('-') {
                (flag, value) = word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
                object.extend((flag == "--no-io").then(|| ("io".into(), false.into())));
                object.extend((flag == "--thorough").then(|| ("thorough".into(), true.into())));
                flag = if SWITCHES.contains(&flag) { "" } else { flag };
            }
            let Some(value) = value else { continue };
            match flag {
                "" => include.push(value),
                "--exclude" | "-e" => {
                    exclude.push(value);
                    continue;
                }
                "--only" => only.push(value),
                _ => object.extend(
                    KEYS.iter().find(|(name, _)| *name == flag).map(|(_, key)| ((*key).into(), setting(value))),
                ),
            }
            flag = "";
        }
        object.extend(
            [("include", include), ("exclude", exclude), ("only", only)].map(|(key, list)| (key.into(), list.into())),
        );
        object.retain(|key, value| Config::parse(&json!({ key: value }).to_string()).is_ok());
        Config::parse(&Value::Object(object).to_string()).unwrap_or_default()
    }
}

fn setting(word: &str) -> Value {
    word.parse::<u32>().map_or_else(|_| word.into(), Value::from)
}
