//! `flake-monster inject`

use anyhow::Result;

use super::{
    flags::{self, DelayFlags, PlaceFlags, SeedFlag, SuiteFlags},
    say,
};
use crate::{
    campaign::inject,
    model::{Disturb, Exit, Pin, Recipe, count},
    process::quote,
    report::progress::Progress,
};

#[derive(clap::Args)]
pub struct Args {
    /// The files that get delays [default: every source file]
    globs: Vec<String>,
    #[command(flatten)]
    seed: SeedFlag,
    #[command(flatten)]
    place: PlaceFlags,
    #[command(flatten)]
    delays: DelayFlags,
    /// Inject only this delay: file:line:column[#call]=ms; may be repeated
    #[arg(long)]
    site: Vec<Pin>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (directory, config) = (super::working_directory()?, super::load_config()?);
    let recipe = Recipe {
        workspace: args.place.workspace,
        disturb: args.delays.disturb.unwrap_or(Disturb::Delays),
        ..flags::recipe(&directory, &config, &args.globs, &args.delays, &SuiteFlags::default())?
    };
    let seed = args.seed.choice(&config).draw();
    let progress = Progress::new(false, false, &super::trust::SECRETS);
    let injected = inject::run(&directory, &recipe, seed, &args.site, &|event| progress.show(event))?;

    let (delays, files) = (count(injected.forced + injected.natural, "delay"), count(injected.files, "file"));
    let seed = if args.site.is_empty() { format!(" (seed={seed})") } else { String::new() };
    if injected.files == 0 && injected.node_option.is_some() && !args.site.is_empty() {
        say("This needs no text in your files.");
    } else {
        say(&format!("Injected {delays} into {files}: {} forced, {} natural{seed}", injected.forced, injected.natural));
    }
    if let Some(option) = &injected.node_option {
        say(&format!(
            "For I/O, timers and the clock too, run your tests with:\n  NODE_OPTIONS={} {}",
            quote(option),
            recipe.test_command
        ));
    }
    match &injected.workspace {
        Some(path) => say(&format!("The workspace is at:\n{}", path.display())),
        None => say("To take them out: flake-monster restore"),
    }
    Ok(Exit::Clean)
}
