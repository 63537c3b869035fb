//! Runs the binary in scratch projects, as a user would.
#![allow(dead_code, reason = "each test file uses a part")]

mod scratch;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

pub use scratch::*;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_flake-monster");

/// The `bin` of a Python environment with `tests/tools/requirements.txt`, installed on first use.
pub fn python_tools() -> &'static Path {
    static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
        let (requirements, folder) =
            (in_repository("tests/tools/requirements.txt"), in_repository("tests/tools/.venv"));
        let lock = fs::File::open(&requirements).unwrap();
        lock.lock().unwrap();
        let (wanted, marker) = (fs::read(&requirements).unwrap(), folder.join("installed.txt"));
        if fs::read(&marker).ok().as_ref() != Some(&wanted) {
            let made = Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder).status();
            assert!(made.expect("the tests need Python 3.11 or later").success(), "`python3 -m venv` failed");
            Ran::of(Command::new(folder.join("bin/pip")).args(["install", "--quiet", "-r"]).arg(&requirements))
                .exits(0);
            fs::write(marker, wanted).unwrap();
        }
        folder.join("bin")
    });
    &INSTALLED
}

/// Held by tests of races with real timers, whose margins another test's load would eat.
pub fn quiet_machine() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, code, "{}", self.output());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.output().contains(text), "{text:?} is not in:\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.output()))
    }
}

/// The finding for the test whose name ends with `title`.
#[track_caller]
pub fn finding<'a>(report: &'a Value, title: &str) -> &'a Value {
    let named = |finding: &&Value| finding["test"]["name"].as_str().unwrap().ends_with(title);
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(named)
        .unwrap_or_else(|| panic!("no finding for {title:?} in {report:#}"))
}

impl Project {
    /// A command in the project, with the binary and the project's own tools on PATH.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let first = [Path::new(BINARY).parent().unwrap().to_owned(), self.root.join("node_modules/.bin")];
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("PATH", path).envs([("NO_COLOR", "1"), ("TZ", "UTC"), ("LC_ALL", "C")]);
        command.env("XDG_STATE_HOME", self.root.with_file_name("state"));
        // Node parses these certificates at every start, which can take longer than a whole fixture's tests.
        command.env_remove("NODE_EXTRA_CA_CERTS");
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(BINARY).args(args))
    }

    pub fn shell(&self, line: &str) -> Ran {
        Ran::of(self.command("sh").args(["-c", line]))
    }
}
