//! Runs the `run:` steps of `action.yml` as GitHub's runner would, against a stand-in for its API.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::common::{BINARY, Project, Ran, in_repository, tools};

pub fn action() -> Value {
    let mut parse = Command::new(tools().join(".bin/js-yaml"));
    Ran::of(parse.arg(in_repository("action.yml"))).exits(0).json()
}

/// A pull request, and the machine that runs its jobs.
pub struct GitHub {
    /// The runner's own files.
    pub machine: Project,
    /// Variables that every step gets. An empty one counts as unset.
    pub env: BTreeMap<&'static str, String>,
    server: Child,
}

/// What a job left behind.
pub struct Job {
    /// Of all steps, with the exit code of the last that ran.
    pub log: Ran,
    pub outputs: BTreeMap<String, String>,
    pub summary: String,
    /// Each `uses:` step that was reached: its action, and its `path`.
    pub used: BTreeMap<String, String>,
}

impl GitHub {
    pub fn new(comments: &[Value]) -> GitHub {
        let event = json!({ "pull_request": { "number": 7 } }).to_string();
        let machine = Project::new(&[("comments.json", &json!(comments).to_string()), ("event.json", &event)]);
        let mut server = machine.command("node");
        server.arg(in_repository("tests/shipping/github.cjs")).arg("comments.json");
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let address = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let file = |name: &str| machine.root.join(name).display().to_string();
        let env = BTreeMap::from([
            ("FLAKE_MONSTER_BINARY", BINARY.into()),
            ("GITHUB_ACTION_PATH", in_repository("").display().to_string()),
            ("GITHUB_API_URL", address),
            ("GITHUB_EVENT_NAME", "pull_request".into()),
            ("GITHUB_EVENT_PATH", file("event.json")),
            ("GITHUB_OUTPUT", file("output")),
            ("GITHUB_PATH", file("path")),
            ("GITHUB_REPOSITORY", "acme/shop".into()),
            ("GITHUB_STEP_SUMMARY", file("summary")),
            ("RUNNER_TEMP", file("")),
        ]);
        GitHub { machine, env, server }
    }

    pub fn comments(&self) -> Vec<String> {
        let comments: Vec<Value> = serde_json::from_str(&self.machine.read("comments.json")).unwrap();
        comments.iter().map(|comment| comment["body"].as_str().unwrap().into()).collect()
    }

    pub fn run(&self, workspace: &Project, inputs: &[(&str, &str)]) -> Job {
        let action = action();
        let mut context = BTreeMap::from([("github.token".to_owned(), "writer".to_owned())]);
        for (name, input) in action["inputs"].as_object().unwrap() {
            context.insert(format!("inputs.{name}"), expand(&input["default"], &context));
        }
        for (name, value) in inputs {
            context.insert(format!("inputs.{name}"), (*value).into()).expect("an input of the action");
        }
        self.machine.write("summary", "");
        let (mut log, mut used) = (Ran { code: 0, stdout: String::new(), stderr: String::new() }, BTreeMap::new());
        for step in action["runs"]["steps"].as_array().unwrap() {
            let condition = step["if"].as_str().map(|text| text.split_once(" == ").expect("a comparison"));
            if log.code != 0 || condition.is_some_and(|(name, value)| context[name] != value.trim_matches('\'')) {
                continue;
            }
            if let Some(name) = step["uses"].as_str() {
                used.insert(name.split('@').next().unwrap().into(), expand(&step["with"]["path"], &context));
                continue;
            }
            self.machine.write("output", "");
            let mut bash = workspace.command("bash");
            bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"].as_str().unwrap()]);
            bash.envs(&self.env).env("GITHUB_WORKSPACE", &workspace.root);
            bash.envs(step["env"].as_object().unwrap().iter().map(|(name, value)| (name, expand(value, &context))));
            let ran = Ran::of(&mut bash);
            log = Ran { code: ran.code, stdout: log.stdout + &ran.stdout, stderr: log.stderr + &ran.stderr };
            for line in self.machine.read("output").lines() {
                let (name, value) = line.split_once('=').expect("an output on one line");
                context.insert(format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap()), value.into());
            }
        }
        let outputs = action["outputs"].as_object().unwrap().iter();
        let outputs = outputs.map(|(name, output)| (name.clone(), expand(&output["value"], &context))).collect();
        Job { log, outputs, summary: self.machine.read("summary"), used }
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        // Waiting closes the server's input, which ends it.
        let _ = self.server.wait();
    }
}

impl Job {
    /// The workflow commands that the runner would act on.
    pub fn annotations(&self) -> Vec<&str> {
        let (mut found, mut paused_until) = (Vec::new(), None);
        for line in self.log.stdout.lines().filter(|line| line.trim_start().starts_with("::")) {
            match (&paused_until, line.strip_prefix("::stop-commands::")) {
                (None, Some(token)) => paused_until = Some(format!("::{token}::")),
                (None, None) => found.push(line),
                (Some(end), _) if end == line => paused_until = None,
                _ => {}
            }
        }
        found
    }
}

fn expand(template: &Value, context: &BTreeMap<String, String>) -> String {
    let value = |found: &Captures| context.get(&found[1]).cloned().unwrap_or_default();
    Regex::new(r"\$\{\{ (\S+) \}\}").unwrap().replace_all(template.as_str().unwrap(), value).into()
}
