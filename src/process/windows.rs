//! Shells, signals and job objects on Windows.

use std::{io, os::windows::process::CommandExt, path::Path, process::Command};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};
use signal_hook::consts::{SIGBREAK, SIGINT, SIGTERM};

pub const INTERRUPTS: &[i32] = &[SIGINT, SIGTERM, SIGBREAK];
pub const IGNORED: &[i32] = &[];
pub const NOT_FOUND: &[i32] = &[9009];

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    command
}

/// `word` as one argument of the user's shell. A program halves the backslashes before a quote, and cmd.exe expands
/// `%NAME%` even between quotes.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c)) {
        return word.into();
    }
    let before_a_quote = |text: &str| text.to_owned() + &text[text.trim_end_matches('\\').len()..];
    let quoted = |part: &str| format!("\"{}\"", part.split('"').map(before_a_quote).collect::<Vec<_>>().join("\"\""));
    word.split('%').map(quoted).collect::<Vec<_>>().join("^%")
}

/// Windows runs no shell script, so none is written.
pub fn write_script(_path: &Path, _text: &str) -> io::Result<()> {
    Ok(())
}

/// A new file takes its folder's access list.
pub fn create_private(path: &Path) -> io::Result<std::fs::File> {
    std::fs::File::create(path)
}

pub fn grouped(command: Command) -> CommandWrap {
    let mut wrapped = CommandWrap::from(command);
    wrapped.wrap(JobObject);
    wrapped
}

/// Windows has no catchable signal for a job, so there is nothing to ask and nothing to wait for.
pub fn ask_to_stop(_child: &mut dyn ChildWrapper) -> Vec<i32> {
    Vec::new()
}

pub fn is_running(_child: &mut dyn ChildWrapper, _groups: &[i32]) -> bool {
    false
}

pub fn kill(child: &mut dyn ChildWrapper, _groups: &[i32]) {
    // It fails only if the job has already ended.
    let _ = child.start_kill();
}

pub fn set_stopped(_group: u32, _is_stopped: bool) {}

pub fn start_guardian(_group: u32) -> io::Result<std::process::Child> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "Windows cannot stop and continue a job"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_stays_text() {
        let quoted = ["a b", r#"say "hi""#, r"C:\a b\", "%PATH%"].map(super::quote);
        assert_eq!(quoted, [r#""a b""#, r#""say ""hi""""#, r#""C:\a b\\""#, r#"""^%"PATH"^%"""#]);
    }
}
