//! `flake-monster restore`

use std::{
    fmt,
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::Result;

use super::{say, warn};
use crate::{
    campaign::restore,
    model::{Exit, count, usage},
    process::signals,
    project::{
        Project,
        sweep::{Sweep, Swept},
    },
    report::{printable, traces},
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to restore [default: the project's root]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// List every trace, doubtful ones too, and ask before removing them
    #[arg(long)]
    recover: bool,
    /// With --recover, do not ask
    #[arg(short, long)]
    yes: bool,
    /// Accepted from FlakeMonster's command line; restoring is always in place
    #[arg(long, hide = true)]
    in_place: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let given = args.dir.as_ref().map(|dir| {
        let found = dunce::canonicalize(dir).ok().filter(|dir| dir.is_dir());
        found.ok_or_else(|| {
            usage(
                format!("--dir {}: there is no such folder", dir.display()),
                "give the folder that holds the injected files",
            )
        })
    });
    let given = given.transpose()?;
    let project = Project::open(&given.clone().map_or_else(super::working_directory, Ok)?)?;
    let folder = given.unwrap_or(project.root.clone());
    if args.recover {
        let sweep = Sweep::of(&folder);
        sweep.kept.iter().for_each(note);
        let has_traces = !sweep.files.is_empty() || !sweep.legacy.is_empty();
        if has_traces && !consents(&sweep, args.yes)? {
            project.tidy();
            return Ok(Exit::Clean);
        }
        // The journal may tell of files that a search passes by, such as those under node_modules.
        if !has_traces && !project.has_journal() {
            say("No traces found.");
            project.tidy();
            return Ok(if warn_of_unsearched(&sweep) { Exit::Found } else { Exit::Clean });
        }
    }

    signals::catch();
    let undone = restore::below(&project, &folder)?;
    undone.notes().iter().for_each(note);
    let sweep = Sweep::of(&folder);
    sweep.kept.iter().for_each(note);
    let Swept { changed, left, kept } = sweep.clean(args.recover)?;
    kept.iter().for_each(note);
    match undone.restored.files + undone.residue.cleaned.len() + changed + sweep.legacy.len() {
        0 if left.is_empty() => say("Nothing to restore."),
        files => say(&format!("Restored {}.", count(files, "file"))),
    }
    project.tidy();
    let unsearched = warn_of_unsearched(&sweep);
    for (file, traces) in &left {
        warn(&format!("warning: traces remain in {} ({traces})", printable(file)));
    }
    if !left.is_empty() {
        warn(if args.recover {
            "help: remove them by hand, then run `flake-monster restore` again"
        } else {
            "help: `flake-monster restore --recover` lists them"
        });
    }
    Ok(if unsearched || !left.is_empty() || !undone.residue.tainted.is_empty() { Exit::Found } else { Exit::Clean })
}

fn note(text: &impl fmt::Display) {
    warn(&format!("note: {}", printable(&text.to_string())));
}

/// Tells whether a source file is among what could not be searched.
fn warn_of_unsearched(sweep: &Sweep) -> bool {
    for name in sweep.unlisted_folders.iter().chain(&sweep.unreadable) {
        warn(&format!("warning: {} could not be read, so it was not searched", printable(name)));
    }
    !sweep.unreadable.is_empty()
}

/// Spells the choices as FlakeMonster did.
struct Question;

impl dialoguer::theme::Theme for Question {
    fn format_confirm_prompt(&self, out: &mut dyn fmt::Write, prompt: &str, _default: Option<bool>) -> fmt::Result {
        write!(out, "{prompt} (y/N) ")
    }
}

/// Lists the traces, and asks.
fn consents(sweep: &Sweep, yes: bool) -> Result<bool> {
    say(&traces::list(sweep));
    let agreed = if yes {
        true
    } else if io::stdin().is_terminal() && io::stderr().is_terminal() {
        dialoguer::Confirm::with_theme(&Question).with_prompt("Remove these lines?").default(false).interact()?
    } else {
        say("There is no terminal to ask on; add --yes to remove them.");
        false
    };
    if !agreed {
        say("Nothing was changed.");
    }
    Ok(agreed)
}
