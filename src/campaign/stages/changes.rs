//! The changes that the broad scan tries, one to a run.

use chrono::NaiveDate;

use crate::{
    analysis::{calendar, order},
    model::{Cause, Condition, Dimension, Fact, Phase, RareDraw, Run, Seed, Selection, count},
    trials::{Trials, baseline::Baseline},
};

/// Behind, ahead by most of a day, and none; then a half hour, southern summer time, and the far west.
const TIMEZONES: [&str; 7] = [
    "America/Los_Angeles",
    "Pacific/Kiritimati",
    "UTC",
    "Asia/Kolkata",
    "Australia/Lord_Howe",
    "Europe/London",
    "Pacific/Pago_Pago",
];
/// Other separators, other case rules, and the usual one; then other digits, collation and date order.
const LOCALES: [&str; 6] = ["de_DE.UTF-8", "tr_TR.UTF-8", "en_US.UTF-8", "ar_EG.UTF-8", "sv_SE.UTF-8", "ja_JP.UTF-8"];

/// Most tests draw once, and look at the start of what they drew. Later ones serve a thorough hunt.
const RARE_DRAWS: [RareDraw; 7] = [
    RareDraw { nth: 1, high: false, last: false },
    RareDraw { nth: 1, high: true, last: false },
    RareDraw { nth: 1, high: false, last: true },
    RareDraw { nth: 2, high: false, last: false },
    RareDraw { nth: 1, high: true, last: true },
    RareDraw { nth: 2, high: true, last: false },
    RareDraw { nth: 3, high: false, last: false },
];

/// Which changes to try.
pub struct Wanted<'w> {
    pub dimensions: &'w [Dimension],
    pub seed: Seed,
    pub thorough: bool,
    pub workers: u32,
    pub today: NaiveDate,
}

pub struct Change {
    pub cause: Cause,
    pub label: String,
    pub condition: Condition,
    pub shuffle: Option<Seed>,
}

impl Change {
    /// What the tests must do for this change to reach them, where a run can tell.
    pub fn needs(&self) -> Option<Phase> {
        self.condition.date.as_ref().map(|_| Phase::Date).or(self.condition.rare_draw.map(|_| Phase::Draw))
    }
}

/// Those of `asked` that the runner can take.
pub fn within_reach(trials: &mut Trials, baseline: &Baseline, asked: &[Dimension]) -> Vec<Dimension> {
    let Some(runner) = baseline.undisturbable_runner() else { return asked.into() };
    let is_a_disturbance =
        |one: &Dimension| matches!(one, Dimension::Timing | Dimension::Calendar | Dimension::FileTimes);
    if asked.iter().any(is_a_disturbance) {
        trials.note(format!("timing, the calendar and file times are not tested: {runner} takes no such disturbances"));
    }
    asked.iter().copied().filter(|one| !is_a_disturbance(one)).collect()
}

/// Our usual ones, or where the runner has only the machine's, as many of those: first any of ours, and last plain C.
fn locales(installed: Option<&[String]>) -> Vec<String> {
    let Some(installed) = installed else { return LOCALES.map(String::from).into() };
    let rank = |name: &String| {
        let ours = LOCALES.iter().position(|one| one.split('.').next() == name.split('.').next());
        (name == "C" || name.starts_with("C."), ours.unwrap_or(LOCALES.len()))
    };
    let mut names: Vec<_> = installed.iter().filter(|name| *name != "POSIX").cloned().collect();
    names.sort_by_key(rank);
    names
}

/// The tests that reach nothing outside the copy. Code that takes a future date for today may delete what is in use.
fn safe_on_other_dates(trials: &mut Trials, baseline: &Baseline) -> Option<Selection> {
    let first = baseline.first();
    let (reaching, safe): (Vec<_>, Vec<_>) = first.tests().partition(|test| first.reach_outside(test).is_some());
    let Some(example) = reaching.first() else { return Some(baseline.condition.selection.clone()) };
    trials.note(format!(
        "the calendar is not tested on {} that could do harm with another date: {example} {}. `repro --date` allows that for one test",
        count(reaching.len(), "test"),
        first.reach_outside(example).unwrap_or_default()
    ));
    (baseline.can_select() && !safe.is_empty()).then(|| Selection::Tests(safe.into_iter().cloned().collect()))
}

/// The dimensions take turns, so that a budget which ends the scan early has touched each.
pub fn all(trials: &mut Trials, baseline: &Baseline, options: &Wanted) -> Vec<Change> {
    let base = baseline.condition.clone();
    let wide = |fast: usize, thorough: usize| if options.thorough { thorough } else { fast };
    let change = |cause, label, condition| Change { cause, label, condition, shuffle: None };
    let asked = |dimension| options.dimensions.contains(&dimension);
    let mut lists: Vec<Vec<Change>> = Vec::new();

    for (dimension, name) in [(Dimension::Order, "order"), (Dimension::Parallel, "parallel")] {
        if asked(dimension) && !baseline.can_select() {
            trials.note(format!("{name} is not tested: the command starts no runner that we can hook"));
        }
    }
    let usual = order::by_file(&baseline.first().order);
    if asked(Dimension::Order) && baseline.can_select() && usual.len() > 1 {
        // The reverse order alone swaps every pair. Shuffles add the cases in which a third test cleans up between them.
        let reversed = change(
            Cause::Order,
            "order: reversed".into(),
            base.with_selection(Selection::Sequence(usual.iter().rev().cloned().collect())),
        );
        let shuffles = (0..wide(3, 10) as u32).map(|step| options.seed.nth(step)).map(|seed| Change {
            shuffle: Some(seed),
            ..change(
                Cause::Order,
                format!("order: shuffle {seed}"),
                base.with_selection(Selection::Sequence(order::shuffled(&usual, seed))),
            )
        });
        lists.push([reversed].into_iter().chain(shuffles).collect());
    }
    if asked(Dimension::Environment) {
        let zone = |zone: &&str| {
            change(Cause::Timezone, format!("TZ={zone}"), Condition { timezone: Some((*zone).into()), ..base.clone() })
        };
        let locale = |name: &String| {
            change(Cause::Locale, format!("LC_ALL={name}"), Condition { locale: Some(name.clone()), ..base.clone() })
        };
        lists.push(TIMEZONES[..wide(3, 7)].iter().map(zone).collect());
        let names = locales(baseline.first().locales.as_deref());
        if names.iter().all(|name| !name.contains('_')) {
            trials.note("this machine has no locale of any country, and the runner can use no other, so locales are hardly tested".into());
        }
        lists.push(names.iter().take(wide(3, 6)).map(locale).collect());
    }
    if asked(Dimension::Parallel) && baseline.can_select() {
        let workers = |count: u32| {
            change(Cause::Parallel, format!("workers: {count}"), Condition { workers: Some(count), ..base.clone() })
        };
        lists.push((options.workers > 1).then_some(options.workers).into_iter().chain([1]).map(workers).collect());
    }
    // The seed that holds randomness still may itself be one that fails.
    if asked(Dimension::Seed) || !baseline.never_passed().is_empty() {
        let seeds =
            (1..=if asked(Dimension::Seed) { wide(12, 30) } else { 3 }).map(|step| options.seed.nth(step as u32));
        lists.push(
            seeds
                .map(|seed| {
                    change(
                        Cause::Random,
                        format!("random: seed {seed}"),
                        Condition { random: Some(seed), ..base.clone() },
                    )
                })
                .collect(),
        );
    }
    if asked(Dimension::Seed) && baseline.undisturbable_runner().is_none() {
        let rare = |draw: &RareDraw| {
            change(Cause::Random, format!("rare draw: {draw}"), Condition { rare_draw: Some(*draw), ..base.clone() })
        };
        lists.push(RARE_DRAWS[..wide(4, 7)].iter().map(rare).collect());
    }
    if let Some(selection) = asked(Dimension::Calendar).then(|| safe_on_other_dates(trials, baseline)).flatten() {
        let base = base.with_selection(selection);
        let on = |day: calendar::Day| {
            let (date, timezone) = (
                Some(day.moment.and_utc().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)),
                Some(day.timezone.into()),
            );
            change(Cause::Calendar, format!("date: {}", day.name), Condition { date, timezone, ..base.clone() })
        };
        lists.push(calendar::awkward_days(options.today).into_iter().map(on).collect());
    }
    if asked(Dimension::FileTimes) {
        lists.push(vec![change(
            Cause::Clock,
            "equal file times".into(),
            Condition { same_mtime: true, ..base.clone() },
        )]);
    }
    let mut turns: Vec<_> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, change)| change).collect()
}

/// Why the suite never felt this change, if that is so. Such a run must not pass for a clean result.
pub fn why_unfelt(change: &Change, run: &Run) -> Option<&'static str> {
    Some(match change.cause {
        Cause::Parallel if !run.facts.contains(&Fact::Workers) => {
            "parallel is not tested: this runner has no worker count that we can set"
        }
        Cause::Random if !run.facts.contains(&Fact::Random) => {
            "seed is not tested: the command starts no Node process that we can hook"
        }
        Cause::Random if run.facts.contains(&Fact::Browser) => "seed is not tested inside the browser",
        Cause::Calendar | Cause::Clock
            if !run.facts.contains(&Fact::Calendar) && !run.facts.contains(&Fact::FileTimes) =>
        {
            "the calendar and file times are not tested: the command starts no Node process that we can hook"
        }
        _ if run.void => "no test runner started in some runs; a task cache may have answered instead",
        _ => return None,
    })
}
