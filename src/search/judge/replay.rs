//! Spells the shell commands that a finding carries. Each pins all that it needs.

use clap::ValueEnum;

use crate::{
    analysis::effort,
    model::{Condition, Disturb, Finding, Mode, Recipe, RunnerChoice, Selection, Timing, TopLevel},
    process::quote,
    subject::Subject,
};

/// Sets the finding's replay, and its `inject` command if it has culprits, from its trigger.
pub fn attach(subject: &Subject, recipe: &Recipe, finding: &mut Finding) {
    let Condition { timing, selection, .. } = &finding.trigger.condition;
    let pins = match timing {
        Timing::Untouched | Timing::Quiet => return finding.replay = repro(subject, recipe, finding),
        Timing::Pinned(pins) => &pins[..],
        Timing::Seeded(_) | Timing::Realistic(_) => &[],
    };
    let mode = if matches!(timing, Timing::Realistic(_)) { Mode::Natural } else { recipe.mode };
    let mut replay = Line::new(subject, "test");
    replay.scope(recipe, mode).suite(recipe).conditions(&finding.trigger.condition);
    match selection {
        Selection::All => {}
        Selection::Files(files) => files.iter().for_each(|file| _ = replay.flag("only", file)),
        Selection::Tests(tests) | Selection::Sequence(tests) => {
            tests.iter().for_each(|test| _ = replay.flag("only", test.selector()))
        }
    }
    let disturb = if matches!(timing, Timing::Realistic(_)) && recipe.disturb == Disturb::All {
        Disturb::Realistic
    } else {
        recipe.disturb
    };
    replay.choice("disturb", disturb);
    let mut inject = Line::new(subject, "inject");
    inject.scope(recipe, mode);
    if pins.iter().any(|pin| pin.phase.is_some()) {
        inject.choice("disturb", disturb);
    }
    for pin in pins {
        replay.flag("site", pin);
        inject.flag("site", pin);
    }
    replay
        .flag("runs", 1)
        .flag("seed", finding.seed.unwrap_or_default())
        .flag("min-delay", recipe.range.min)
        .flag("max-delay", recipe.range.max);
    finding.replay = replay.flag("replay", subject.sources.fingerprint(pins)).0.join(" ");
    finding.inject = (!pins.is_empty()).then(|| inject.0.join(" "));
}

fn repro(subject: &Subject, recipe: &Recipe, finding: &Finding) -> String {
    let trigger = &finding.trigger;
    let mut line = Line::new(subject, "repro");
    line.0.push(quote(&finding.test.selector()));
    line.suite(recipe).conditions(&trigger.condition);
    match (&finding.polluter, &trigger.condition.selection, trigger.shuffle) {
        (Some(polluter), Selection::Sequence(tests), _) => tests
            .iter()
            .filter(|test| **test != finding.test || *test == polluter)
            .for_each(|test| _ = line.flag("after", test.selector())),
        (.., Some(seed)) => _ = line.flag("shuffle-seed", seed),
        (_, Selection::Tests(_), _) => {}
        (_, Selection::Sequence(tests), _) if tests.len() == 1 => {}
        (_, Selection::Sequence(_), _) => line.0.push("--reverse".into()),
        _ => line.0.push("--with-suite".into()),
    }
    line.flag("runs", effort::replay_runs(finding.confidence, finding.cause)).0.join(" ")
}

struct Line(Vec<String>);

impl Line {
    fn new(subject: &Subject, command: &str) -> Line {
        Line(vec![subject.program.clone(), command.into()])
    }

    fn flag(&mut self, name: &str, value: impl ToString) -> &mut Line {
        let value = value.to_string();
        self.0.push(format!("--{name}{}{}", if value.starts_with('-') { "=" } else { " " }, quote(&value)));
        self
    }

    fn choice(&mut self, name: &str, value: impl ValueEnum) -> &mut Line {
        self.flag(name, value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default())
    }

    /// Which files get which sites.
    fn scope(&mut self, recipe: &Recipe, mode: Mode) -> &mut Line {
        let up = "../".repeat(recipe.directory.split('/').filter(|part| !part.is_empty()).count());
        let from_here = |glob: &str| {
            glob.strip_prefix(&format!("{}/", recipe.directory))
                .map_or(format!("{up}{glob}"), |rest| format!("./{rest}"))
        };
        self.0.extend(recipe.include.iter().map(|glob| {
            quote(&glob.strip_prefix('!').map_or(from_here(glob), |rest| format!("!{}", from_here(rest))))
        }));
        for glob in &recipe.exclude {
            self.flag("exclude", if glob.contains('/') { from_here(glob) } else { glob.clone() });
        }
        if recipe.top_level != TopLevel::Auto {
            self.choice("top-level", recipe.top_level);
        }
        self.0.extend((!recipe.io).then(|| "--no-io".into()));
        self.choice("mode", mode)
    }

    /// How the tests are run and read.
    fn suite(&mut self, recipe: &Recipe) -> &mut Line {
        if recipe.runner != RunnerChoice::Auto {
            self.choice("runner", recipe.runner);
        }
        self.optional("junit", recipe.junit.as_ref()).optional("timeout", recipe.timeout_seconds);
        self.0.extend((!recipe.workspace).then(|| "--in-place".into()));
        self.flag("cmd", &recipe.test_command)
    }

    fn conditions(&mut self, condition: &Condition) -> &mut Line {
        self.optional("timezone", condition.timezone.as_ref()).optional("locale", condition.locale.as_ref());
        self.optional("date", condition.date.as_ref()).optional("rare-draw", condition.rare_draw);
        self.0.extend(condition.same_mtime.then(|| "--same-mtime".into()));
        self.optional("slowdown", condition.slowdown);
        self.optional("workers", condition.workers).optional("random-seed", condition.random)
    }

    fn optional(&mut self, name: &str, value: Option<impl ToString>) -> &mut Line {
        match value {
            Some(value) => self.flag(name, value),
            None => self,
        }
    }
}
