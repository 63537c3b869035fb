//! Runs git or another tool, for its answer.

use std::{
    io::{self, Write},
    path::Path,
    process::{Command, Stdio},
    thread,
};

use anyhow::Result;

use crate::model::usage;

pub struct ToolOutput {
    pub success: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Runs git in `directory`. It is an error only if git cannot be started.
pub fn git(directory: &Path, args: &[&str]) -> Result<ToolOutput> {
    git_with_input(directory, args, b"")
}

/// [`git`], with `input` on its stdin.
pub fn git_with_input(directory: &Path, args: &[&str], input: &[u8]) -> Result<ToolOutput> {
    ask("git", directory, args, input)
        .map_err(|error| usage(format!("could not run git: {error}"), "install git, and put it on PATH"))
}

/// Runs `program` in `directory`, with `input` on its stdin.
pub fn ask(program: &str, directory: &Path, args: &[&str], input: &[u8]) -> io::Result<ToolOutput> {
    let mut command = Command::new(program);
    command.args(args).current_dir(directory).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = command.spawn().and_then(|mut child| {
        thread::scope(|scope| {
            // git answers while it reads, so one thread doing both would block on a full pipe.
            if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })
    })?;
    let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    Ok(ToolOutput { success: output.status.success(), stdout: output.stdout, stderr })
}
