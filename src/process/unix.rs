//! Shells, signals and process groups on Unix.

use std::{
    fs, io,
    os::unix::{
        fs::{OpenOptionsExt, PermissionsExt},
        process::CommandExt,
    },
    path::Path,
    process::{Child, Command, Stdio},
};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessGroup};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

pub const INTERRUPTS: &[i32] = &[SIGINT, SIGTERM, SIGHUP, SIGQUIT];
/// A write past the file size limit must fail like any other, not end the program.
pub const IGNORED: &[i32] = &[SIGXFSZ];
pub const NOT_FOUND: &[i32] = &[126, 127];

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line);
    command
}

/// `word` as one argument of the user's shell.
pub fn quote(word: &str) -> String {
    // shell-words leaves these bare, and an interactive shell would expand them.
    if word.contains(['!', '{', '^']) {
        format!("'{}'", word.replace('\'', r"'\''"))
    } else {
        shell_words::quote(word).into()
    }
}

/// Writes a shell script that can be run.
pub fn write_script(path: &Path, text: &str) -> io::Result<()> {
    fs::write(path, text)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

/// Creates a file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<fs::File> {
    fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
}

pub fn grouped(command: Command) -> CommandWrap {
    let mut wrapped = CommandWrap::from(command);
    wrapped.wrap(ProcessGroup::leader());
    wrapped
}

/// Sends SIGTERM, and gives the groups that were signalled: the command's own, and those that its
/// descendants lead, as Turbo's tasks and Playwright's servers do.
pub fn ask_to_stop(child: &mut dyn ChildWrapper) -> Vec<i32> {
    let leader = child.id() as i32;
    if !exists(leader) {
        return Vec::new();
    }
    let all = processes();
    let mut groups = vec![leader];
    let is_ours = |groups: &[i32], pid: i32| all.iter().any(|one| one.pid == pid && groups.contains(&one.group));
    while let Some(next) =
        all.iter().find(|one| one.pid == one.group && !groups.contains(&one.group) && is_ours(&groups, one.parent))
    {
        groups.push(next.group);
    }
    groups.retain(|&group| signal(group, Signal::TERM));
    groups
}

pub fn is_running(child: &mut dyn ChildWrapper, groups: &[i32]) -> bool {
    let leader_runs = matches!(child.try_wait(), Ok(None));
    if !groups.iter().any(|&group| exists(group)) {
        return leader_runs;
    }
    // An orphan that nobody reaps, as in a container, still answers to signal 0.
    let all = processes();
    all.is_empty() || all.iter().any(|one| !one.zombie && groups.contains(&one.group))
}

pub fn kill(_child: &mut dyn ChildWrapper, groups: &[i32]) {
    for &group in groups {
        signal(group, Signal::KILL);
    }
}

pub fn set_stopped(group: u32, is_stopped: bool) {
    signal(group as i32, if is_stopped { Signal::STOP } else { Signal::CONT });
}

/// It has a group of its own, so that a signal to ours does not end it first.
pub fn start_guardian(group: u32) -> io::Result<Child> {
    let mut command = shell(&format!("read -r _; kill -s CONT -- -{group}"));
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

fn signal(group: i32, signal: Signal) -> bool {
    Pid::from_raw(group).is_some_and(|group| kill_process_group(group, signal).is_ok())
}

fn exists(group: i32) -> bool {
    Pid::from_raw(group).is_some_and(|group| test_kill_process_group(group).is_ok())
}

struct Process {
    pid: i32,
    parent: i32,
    group: i32,
    zombie: bool,
}

/// Every process, where /proc tells; otherwise none.
fn processes() -> Vec<Process> {
    let read = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let zombie = fields.next()? == "Z";
        Some(Process { pid, zombie, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}
