//! A throwaway git repository, cut off from the user's own git settings.

// Each test file uses its own part of this.
#![allow(dead_code)]

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_flake-monster");
pub const TEST: &str = "it('saves', async () => {\n  await save(user);\n  expect(store.size).toBe(1);\n});\n";

pub struct Repo {
    home: tempfile::TempDir,
    pub root: PathBuf,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Outcome {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    /// `rule file:line` for each finding of the JSON on stdout.
    pub fn findings(&self) -> Vec<String> {
        let report: serde_json::Value = serde_json::from_str(&self.stdout).expect(&self.stderr);
        assert_eq!(report["version"], 1);
        let name = |one: &serde_json::Value| {
            format!("{} {}:{}", one["rule"].as_str().unwrap(), one["file"].as_str().unwrap(), one["line"])
        };
        report["findings"].as_array().unwrap().iter().map(name).collect()
    }
}

impl Repo {
    pub fn without_git() -> Repo {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("my project");
        fs::create_dir(&root).unwrap();
        fs::write(
            home.path().join("gitconfig"),
            "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        Repo { home, root }
    }

    pub fn empty() -> Repo {
        let repo = Repo::without_git();
        repo.git("init");
        repo
    }

    /// With one commit of these files.
    pub fn with(files: &[(&str, &str)]) -> Repo {
        let repo = Repo::empty();
        files.iter().for_each(|(path, text)| repo.write(path, text));
        repo.commit();
        repo
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).expect(path)
    }

    pub fn commit(&self) {
        self.git("add --all");
        self.git("commit --allow-empty -m change");
    }

    #[track_caller]
    pub fn git(&self, args: &str) -> Outcome {
        self.run(self.command("git", args), "").exits(0)
    }

    pub fn flake_monster(&self, args: &str) -> Outcome {
        self.flake_monster_in(".", args)
    }

    pub fn flake_monster_in(&self, folder: &str, args: &str) -> Outcome {
        let mut command = self.command(BINARY, args);
        command.current_dir(self.root.join(folder));
        self.run(command, "")
    }

    /// A command in the repository, with our binary first on PATH.
    pub fn command(&self, program: &str, args: &str) -> Command {
        let mut command = Command::new(program);
        // These tests may themselves run in a git hook.
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GIT_")) {
            command.env_remove(name);
        }
        let path = env::var_os("PATH").unwrap();
        let path = Path::new(BINARY).parent().map(PathBuf::from).into_iter().chain(env::split_paths(&path));
        command
            .args(shell_words::split(args).unwrap())
            .current_dir(&self.root)
            .env("PATH", env::join_paths(path).unwrap());
        command.env("GIT_CONFIG_GLOBAL", self.home.path().join("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("XDG_STATE_HOME", self.home.path().join("state"));
        command.env("GIT_CEILING_DIRECTORIES", self.home.path()).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, mut command: Command, input: &str) -> Outcome {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { code: output.status.code().unwrap(), stdout, stderr }
    }
}
