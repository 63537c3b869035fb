//! `flake-monster init`

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};

use super::{load_config, say, warn, working_directory};
use crate::{
    model::Exit,
    project::setup::{Part, Project},
};

#[derive(clap::Args)]
pub struct Args {
    /// Add a git pre-commit hook that runs `guard` (Husky's, if the project has it)
    #[arg(long)]
    git_hook: bool,
    /// Add a Claude Code hook that runs `guard` before `git commit`
    #[arg(long)]
    claude_hook: bool,
    /// Add the fix-flake skill for coding agents
    #[arg(long)]
    skill: bool,
    /// Add a section on flaky tests to AGENTS.md
    #[arg(long)]
    agents_md: bool,
    /// Add all four without asking
    #[arg(short, long, visible_alias = "all")]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let project = Project::find(&working_directory()?, load_config()?.path)?;
    let offers = [
        (Part::GitHook, args.git_hook, "a git pre-commit hook that blocks hidden flakes"),
        (Part::ClaudeHook, args.claude_hook, "a Claude Code hook that does the same before `git commit`"),
        (Part::Skill, args.skill, "the fix-flake skill for coding agents"),
        (Part::AgentsSection, args.agents_md, "a section on flaky tests in AGENTS.md"),
    ];
    let has_chosen = args.yes || offers.iter().any(|(_, flag, _)| *flag);
    let asks = !has_chosen && io::stdin().is_terminal() && io::stderr().is_terminal();
    let mut edits = vec![project.plan(Part::Config)?];
    for (part, flag, description) in offers {
        if flag {
            edits.push(project.plan(part)?);
        } else if args.yes || asks {
            // What was not asked for by name must not keep the rest from being set up.
            match project.plan(part) {
                Ok(edit) if args.yes || !edit.changes() || confirm(description)? => edits.push(edit),
                Ok(_) => {}
                Err(error) => warn(&format!("warning: not adding {description}: {error:#}")),
            }
        }
    }
    say(&match project.runners()[..] {
        [] => "No test runner found in package.json.".to_owned(),
        ref runners => format!("Test runner: {}", runners.join(", ")),
    });
    for edit in edits {
        let verb = if !edit.changes() {
            "unchanged"
        } else if edit.is_new() {
            "created"
        } else {
            "updated"
        };
        edit.apply()?;
        say(&format!("{verb:>9}  {}", edit.path.strip_prefix(&project.root).unwrap_or(&edit.path).display()));
        edit.note.inspect(|note| warn(&format!("note: {note}")));
    }
    if !has_chosen && !asks {
        say("For more, run again with --git-hook, --claude-hook, --skill, --agents-md, or --yes for all four.");
    }
    Ok(Exit::Clean)
}

fn confirm(description: &str) -> Result<bool> {
    let prompt = dialoguer::Confirm::new().with_prompt(format!("Add {description}?")).default(true);
    prompt.interact().context("could not read the answer; nothing was changed")
}
