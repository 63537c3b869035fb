//! The flags that several commands share, and how they combine with the config file.

use std::{path::Path, time::Duration};

use anyhow::Result;

use crate::{
    config::Config,
    model::{DelayRange, Disturb, Mode, Recipe, RunnerChoice, SeedChoice, TopLevel, usage},
    project::{self, python},
};

/// The longest that a JavaScript timer can wait, with room to lengthen a delay.
const MAX_DELAY_MS: u32 = 1 << 30;

/// Where delays go, and how long they are.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Delays")]
pub struct DelayFlags {
    /// How many forced delays go in [default: medium]
    #[arg(short, long, ignore_case = true)]
    mode: Option<Mode>,
    /// The shortest delay [default: 0]
    #[arg(long, value_name = "MS")]
    min_delay: Option<u32>,
    /// The longest delay [default: 50, and 1000 at the edges of a page]
    #[arg(long, value_name = "MS")]
    max_delay: Option<u32>,
    /// Leave these files alone
    #[arg(short, long, value_name = "GLOB", num_args = 1.., action = clap::ArgAction::Append)]
    exclude: Vec<String>,
    /// Whether module-level statements get forced delays [default: auto]
    #[arg(long, value_name = "WHEN", ignore_case = true)]
    top_level: Option<TopLevel>,
    /// Do not delay Node's own I/O
    #[arg(long)]
    no_io: bool,
    /// Which disturbances a seed stands for [default: all]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    pub disturb: Option<Disturb>,
}

#[derive(clap::Args, Default)]
pub struct PlaceFlags {
    /// Work on the project's own files, and put them back (the default of `inject`)
    #[arg(long, overrides_with = "workspace")]
    pub in_place: bool,
    /// Work on a private copy in the temp folder (the default of jobs that run tests)
    #[arg(long, overrides_with = "in_place")]
    pub workspace: bool,
}

/// How the tests are run and read.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "The suite")]
pub struct SuiteFlags {
    /// The shell command that runs the tests [default: npm test, or pytest in a Python project]
    #[arg(short, long, value_name = "COMMAND")]
    pub cmd: Option<String>,
    /// Whose results count [default: auto]
    #[arg(long, ignore_case = true)]
    runner: Option<RunnerChoice>,
    /// Read results from the JUnit XML files that the command writes
    #[arg(long, value_name = "GLOB")]
    junit: Option<String>,
    /// End a run after this long [default: from the baseline and the delays]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<f64>,
    /// Stream the suite's own output
    #[arg(long)]
    pub verbose: bool,
    #[command(flatten)]
    pub place: PlaceFlags,
}

#[derive(clap::Args)]
pub struct SeedFlag {
    /// The first seed [default: auto]
    #[arg(short, long, value_name = "N|auto", allow_negative_numbers = true)]
    seed: Option<SeedChoice>,
}

impl SeedFlag {
    pub fn choice(&self, config: &Config) -> SeedChoice {
        self.seed.or(config.seed).unwrap_or_default()
    }
}

#[derive(clap::Args)]
pub struct RemoteFlag {
    /// Try tests that reach another machine as often as any other
    #[arg(long)]
    allow_remote: bool,
}

impl RemoteFlag {
    pub fn is_allowed(&self, config: &Config) -> bool {
        self.allow_remote || config.allow_remote
    }
}

#[derive(clap::Args)]
pub struct ChangedFlag {
    /// Search the tests that a change since this commit can affect, and fail only for new flakes [default: HEAD]
    #[arg(long = "changed", value_name = "REF", num_args = 0..=1, default_missing_value = "HEAD")]
    pub base: Option<String>,
}

fn seconds(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|seconds| *seconds > 0.0 && *seconds < 1e9)
        .ok_or_else(|| "give a number of seconds above 0".into())
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    parsed.ok().filter(|time| !time.is_zero()).ok_or_else(|| "give a time such as 90s, 10m or 1h".into())
}

pub fn at_least_one(text: &str) -> Result<u32, String> {
    text.parse().ok().filter(|number| *number > 0).ok_or_else(|| "give a whole number, at least 1".into())
}

impl SuiteFlags {
    /// Sets in `recipe` what these flags give.
    pub fn apply(&self, recipe: &mut Recipe, directory: &Path) -> Result<()> {
        if let Some(command) = &self.cmd {
            recipe.test_command = super::trust::given(command, directory)?;
        }
        recipe.runner = self.runner.unwrap_or(recipe.runner);
        recipe.junit = self.junit.clone().or(recipe.junit.take());
        recipe.timeout_seconds = self.timeout.or(recipe.timeout_seconds);
        recipe.workspace = !self.place.in_place;
        Ok(())
    }
}

/// Flags win over the config file, and that over the defaults.
pub fn recipe(
    directory: &Path,
    config: &Config,
    globs: &[String],
    delays: &DelayFlags,
    suite: &SuiteFlags,
) -> Result<Recipe> {
    let (root, usual) = (project::find_root(directory), Recipe::default());
    let range = DelayRange {
        min: delays.min_delay.or(config.min_delay_ms).unwrap_or(usual.range.min),
        max: delays.max_delay.or(config.max_delay_ms).unwrap_or(usual.range.max),
    };
    if range.min > range.max {
        let cause = format!("the minimum delay ({} ms) is above the maximum delay ({} ms)", range.min, range.max);
        return Err(usage(cause, "lower --min-delay, or raise --max-delay"));
    }
    if range.max > MAX_DELAY_MS {
        return Err(usage(format!("a delay of {} ms is longer than a timer can wait", range.max), "lower --max-delay"));
    }
    // A config above the project speaks of the project as if it stood at its root.
    let home =
        config.path.as_deref().and_then(Path::parent).filter(|folder| folder.starts_with(&root)).unwrap_or(&root);
    let (include, base) = if globs.is_empty() { (&config.include[..], home) } else { (globs, directory) };
    let excluded =
        config.exclude.iter().map(|glob| (glob, home)).chain(delays.exclude.iter().map(|glob| (glob, directory)));
    let mut exclude: Vec<String> = excluded
        .map(|(glob, base)| {
            if glob.contains('/') { from_root(&root, base, glob).map(|glob| anchored(&glob)) } else { Ok(glob.clone()) }
        })
        .collect::<Result<_>>()?;
    exclude.sort();
    exclude.dedup();
    let pytest = || python::is_meant(&root, directory).then(|| python::test_command(&root, directory));
    let mut recipe = Recipe {
        test_command: config.test_command.clone().or(suite.cmd.clone()).or_else(pytest).unwrap_or(usual.test_command),
        directory: project::relative(&root, directory).unwrap_or_default(),
        runner: config.runner.unwrap_or_default(),
        junit: config.junit.clone(),
        timeout_seconds: config.timeout,
        workspace: usual.workspace,
        mode: delays.mode.or(config.mode).unwrap_or_default(),
        range,
        page_delay_ms: delays.max_delay.or(config.max_delay_ms).unwrap_or(usual.page_delay_ms),
        include: include.iter().map(|glob| from_root(&root, base, glob)).collect::<Result<_>>()?,
        exclude,
        top_level: delays.top_level.or(config.top_level).unwrap_or_default(),
        io: !delays.no_io && config.io.unwrap_or(usual.io),
        disturb: delays.disturb.or(config.disturb).unwrap_or_default(),
        skip_try_catch: config.skip_try_catch.unwrap_or(usual.skip_try_catch),
        skip_generators: config.skip_generators.unwrap_or(usual.skip_generators),
    };
    suite.apply(&mut recipe, directory)?;
    if recipe.test_command.trim().is_empty() {
        return Err(usage("the test command is empty", "give the command that runs the tests with --cmd"));
    }
    Ok(recipe)
}

/// An exclusion with no `/` would apply at any depth.
fn anchored(glob: &str) -> String {
    if glob.contains('/') { glob.into() } else { format!("./{glob}") }
}

/// `glob`, which starts at `base`, as it reads from the root.
fn from_root(root: &Path, base: &Path, glob: &str) -> Result<String> {
    if let Some(negated) = glob.strip_prefix('!') {
        return Ok(format!("!{}", from_root(root, base, negated)?));
    }
    let path = project::without_dots(&base.join(glob));
    let inside = project::relative(root, &path).map(|inside| if inside.is_empty() { ".".into() } else { inside });
    inside.ok_or_else(|| {
        usage(
            format!("{glob} lies outside the project, {}", root.display()),
            "run flake-monster in the project that holds those files",
        )
    })
}
