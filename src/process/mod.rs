//! Starts other programs. No other layer does.
//!
//! A test command leads its own process group, and nothing of that group outlives [`run`].

mod capture;
pub mod signals;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod throttle;
mod tool;

use std::{
    ffi::OsString,
    io,
    path::Path,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use process_wrap::std::ChildWrapper;

pub use capture::Listener;
pub use system::{quote, write_script};
pub use throttle::{CAN_SLOW_DOWN, Slowdown};
pub use tool::{ask, git, git_with_input};

const POLL: Duration = Duration::from_millis(2);
/// How long a group has to end by itself after a catchable signal.
const GRACE: Duration = Duration::from_secs(2);

/// A shell command to run.
pub struct Job<'a> {
    pub command: &'a str,
    pub directory: &'a Path,
    /// Variables to set, or with no value to remove.
    pub env: &'a [(&'a str, Option<OsString>)],
    pub limit: Option<Duration>,
    /// Receives the start and the end of the output.
    pub log: &'a Path,
    pub slowdown: Option<Slowdown>,
}

pub struct Finished {
    /// Absent if a signal ended the command.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub duration: Duration,
    /// The last lines of the output.
    pub tail: String,
}

impl Finished {
    /// Whether the shell could not find or start a program.
    pub fn command_not_found(&self) -> bool {
        self.exit_code.is_some_and(|code| system::NOT_FOUND.contains(&code))
    }
}

/// Runs `job` to its end, its time limit or an interrupt. Memory stays bounded whatever it prints.
pub fn run(job: &Job, listener: Listener) -> Result<Finished> {
    signals::check()?;
    let start = Instant::now();
    let mut command = system::shell(job.command);
    command.current_dir(job.directory);
    for (name, value) in job.env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = system::grouped(command).spawn().with_context(|| format!("could not start `{}`", job.command))?;
    let mut group = Group(child);
    let mut output = capture::Capture::start(group.0.as_mut(), job.log, listener)?;
    let mut throttle = job.slowdown.as_ref().map(|how| throttle::Throttle::of(group.0.id(), how)).transpose()?;
    let status = loop {
        output.pump(POLL)?;
        throttle.iter_mut().for_each(throttle::Throttle::tick);
        let status = group.0.try_wait()?;
        let overdue = job.limit.is_some_and(|limit| start.elapsed() > limit);
        if status.is_some() || overdue || signals::check().is_err() {
            break status;
        }
    };
    let duration = start.elapsed();
    drop(throttle);
    drop(group);
    let tail = output.finish()?;
    signals::check()?;
    Ok(Finished { exit_code: status.and_then(|status| status.code()), timed_out: status.is_none(), duration, tail })
}

/// Ends the whole group when dropped, so that an error or a panic leaves nothing running.
struct Group(Box<dyn ChildWrapper>);

impl Group {
    fn end(&mut self) -> io::Result<()> {
        let start = Instant::now();
        let stragglers = system::ask_to_stop(self.0.as_mut());
        while start.elapsed() < GRACE && !signals::repeated() && system::is_running(self.0.as_mut(), &stragglers) {
            thread::sleep(POLL);
        }
        system::kill(self.0.as_mut(), &stragglers);
        self.0.wait().map(drop)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // An error here means that there was nothing left to wait for.
        let _ = self.end();
    }
}
