//! Tells in which ways one set of our own settings searches less than another.

use globset::GlobBuilder;

use crate::{
    config::Config,
    model::{FailOn, Mode, Recipe, SeedChoice, TopLevel},
};

/// What `test` does without a `runs` key.
const USUAL_RUNS: u32 = 10;
/// What `test` does without a `maxRuns` key.
const USUAL_MAX_RUNS: u32 = 300;

pub struct Weakening {
    /// The config key.
    pub key: &'static str,
    pub message: String,
    /// Otherwise it has honest uses, and only deserves a look.
    pub hides: bool,
}

pub fn between(old: &Config, new: &Config) -> Vec<Weakening> {
    let mut found = Vec::new();
    let mut add = |key, hides, message: String| found.push(Weakening { key, message, hides });
    for ((key, what, was), (.., is)) in amounts(old).into_iter().zip(amounts(new)) {
        if is < was {
            add(key, true, format!("{what} is lowered from {was} to {is}"));
        }
    }
    for ((key, message, was), (.., is)) in ranks(old).into_iter().zip(ranks(new)) {
        if is < was {
            add(key, true, message.into());
        }
    }

    let ((old_globs, old_negated), (new_globs, new_negated)) = (split_negated(old), split_negated(new));
    let excluded: Vec<_> = old.exclude.iter().map(String::as_str).chain(old_negated).collect();
    let exclusions = new.exclude.iter().map(|glob| ("exclude", glob.as_str()));
    for (key, glob) in exclusions.chain(new_negated.into_iter().map(|glob| ("include", glob))) {
        if !excluded.iter().any(|old| covers(old, glob)) {
            add(key, true, format!("{glob:?} is newly left without delays"));
        }
    }
    if narrows(&old_globs, &new_globs, |wide, narrow| covers(wide, narrow)) {
        add("include", true, "fewer files get delays".into());
    }
    if narrows(&old.only, &new.only, PartialEq::eq) {
        add("only", true, "fewer tests are run".into());
    }
    if narrows(&old.dimensions, &new.dimensions, PartialEq::eq) {
        add("dimensions", true, "`hunt` varies fewer things".into());
    }

    for known in &new.known_flakes {
        if !old.known_flakes.iter().any(|old| (&old.test, &old.file) == (&known.test, &known.file)) {
            add("knownFlakes", false, format!("{:?} is newly listed as a known flake", known.test));
        }
    }
    if matches!(new.seed, Some(SeedChoice::Fixed(_))) && new.seed != old.seed {
        add("seed", false, "the seed is fixed, so every run tries the same delays".into());
    }
    if old.test_command.is_some() && new.test_command != old.test_command {
        add("testCommand", false, "the test command is changed, and may run fewer tests".into());
    }
    found
}

fn amounts(config: &Config) -> [(&'static str, &'static str, u32); 5] {
    let usual = Recipe::default().range;
    [
        ("maxDelayMs", "the longest delay", config.max_delay_ms.unwrap_or(usual.max)),
        ("minDelayMs", "the shortest delay", config.min_delay_ms.unwrap_or(usual.min)),
        ("runs", "the number of runs", config.runs.unwrap_or(USUAL_RUNS)),
        ("maxRuns", "the limit on runs", config.max_runs.unwrap_or(USUAL_MAX_RUNS)),
        ("workers", "the number of workers that `hunt` tries", config.workers.map_or(2, |workers| workers.min(2))),
    ]
}

/// A higher rank searches more.
fn ranks(config: &Config) -> [(&'static str, &'static str, Option<usize>); 7] {
    fn rank<T: PartialEq, const N: usize>(value: T, weakest_first: [T; N]) -> Option<usize> {
        weakest_first.iter().position(|other| *other == value)
    }
    let usual = Recipe::default();
    let modes = [Mode::Natural, Mode::Light, Mode::Medium, Mode::Hardcore];
    let top_levels = [TopLevel::Off, TopLevel::Auto, TopLevel::On];
    let (on_is_more, on_is_less) = ([false, true], [true, false]);
    [
        ("mode", "the mode puts in fewer delays", rank(config.mode.unwrap_or(usual.mode), modes)),
        ("failOn", "fewer findings fail the run", rank(config.fail_on.unwrap_or_default(), FailOn::LAXEST_FIRST)),
        ("topLevel", "fewer modules get delays", rank(config.top_level.unwrap_or(usual.top_level), top_levels)),
        ("io", "I/O is no longer delayed", rank(config.io.unwrap_or(usual.io), on_is_more)),
        ("thorough", "`hunt` is no longer thorough", rank(config.thorough, on_is_more)),
        (
            "skipTryCatch",
            "try blocks get no forced delays",
            rank(config.skip_try_catch.unwrap_or(usual.skip_try_catch), on_is_less),
        ),
        (
            "skipGenerators",
            "generators get no forced delays",
            rank(config.skip_generators.unwrap_or(usual.skip_generators), on_is_less),
        ),
    ]
}

/// The globs of `include`, and those that it negates.
fn split_negated(config: &Config) -> (Vec<&str>, Vec<&str>) {
    let globs = config.include.iter().map(String::as_str);
    (
        globs.clone().filter(|glob| !glob.starts_with('!')).collect(),
        globs.filter_map(|glob| glob.strip_prefix('!')).collect(),
    )
}

/// An empty list stands for everything.
fn narrows<T>(old: &[T], new: &[T], covers: impl Fn(&T, &T) -> bool) -> bool {
    !new.is_empty() && (old.is_empty() || old.iter().any(|old| !new.iter().any(|new| covers(new, old))))
}

/// Whether `wide` takes in all that `narrow` does, judged by reading `narrow` as a path.
fn covers(wide: &str, narrow: &str) -> bool {
    let [wide, narrow] = [wide, narrow].map(|glob| glob.trim_start_matches("./").trim_end_matches('/'));
    // As a path, `**` must stand for more than one folder, or `*` would seem to cover it.
    let path = narrow.replace("**", "*/*");
    let matches = |pattern: &str| {
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(&path))
    };
    wide == narrow || matches(wide) || !wide.ends_with('*') && matches(&format!("{wide}/**"))
}
