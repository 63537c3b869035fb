//! Decides which test command may run. A report comes from CI or with a clone, so its word alone is not enough.

use std::{
    env,
    io::{self, IsTerminal},
    path::Path,
    sync::LazyLock,
};

use anyhow::{Context, Result};

use super::warn;
use crate::{
    config::Config,
    model::{Recipe, Secrets, secrets::has_marks, usage},
    project::{self, commands},
};

/// Those of the environment, and those that the command line or the project may add to it.
pub static SECRETS: LazyLock<Secrets> = LazyLock::new(|| {
    let directory = super::working_directory().unwrap_or_default();
    let root = project::find_root(&directory);
    let arguments = env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let configured = Config::find(&directory).ok().and_then(|config| config.test_command);
    let texts =
        arguments.chain(configured).chain(commands::settings(&root, &directory)).chain(commands::remembered(&root));
    let variables = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Secrets::new(variables, &texts.collect::<Vec<_>>())
});

/// The command that the user gave with `--cmd`. One that was copied from a report gets its secrets back.
pub fn given(command: &str, directory: &Path) -> Result<String> {
    let command = if has_marks(command) {
        known_as(command, directory).map_or_else(|| revealed(command), Ok)?
    } else {
        command.into()
    };
    if !own(directory).contains(&command) {
        // If it cannot be kept, a later replay asks.
        let _ = commands::remember(&project::find_root(directory), &command);
    }
    Ok(command)
}

/// The command that a report names, if it is the project's own, or the user has run it here or allows it now.
pub fn reported(command: &str, directory: &Path) -> Result<String> {
    if let Some(known) = known_as(command, directory) {
        return Ok(known);
    }
    let shown = command.escape_debug().to_string().replace("\\'", "'").replace("\\\"", "\"");
    let cause =
        format!("the report names a command that is not this project's, and that you have not run here:\n  {shown}");
    let help = "if you trust it, give it with --cmd; or give the project's own";
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(usage(cause, help));
    }
    warn(&format!("warning: {cause}"));
    let answer = dialoguer::Confirm::new().with_prompt("Run it?").default(false).interact();
    if answer.context("could not read the answer")? {
        given(command, directory)
    } else {
        Err(usage("nothing was run", help))
    }
}

fn own(directory: &Path) -> Vec<String> {
    let configured = Config::find(directory).ok().and_then(|config| config.test_command);
    let usual = [Recipe::default().test_command].into_iter().chain(configured);
    usual.chain(commands::own(&project::find_root(directory), directory)).collect()
}

fn known_as(shown: &str, directory: &Path) -> Option<String> {
    let mut known = own(directory).into_iter().chain(commands::remembered(&project::find_root(directory)));
    known.find(|command| command == shown || SECRETS.hide(command) == shown)
}

fn revealed(command: &str) -> Result<String> {
    SECRETS.reveal(command).ok_or_else(|| {
        usage(
            format!("a secret is hidden in `{command}`, and this machine does not have it"),
            "give the whole command with --cmd",
        )
    })
}
