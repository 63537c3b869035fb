//! The changes that `hunt` tries, one to a run.

use chrono::NaiveDate;

use crate::{
    analysis::calendar,
    model::{Cause, Dimension, Fact, Phase, RareDraw, Run, Seed, Selection, count},
    search::experiment::{Disturbance, Input},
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
const RARE_DRAWS: [RareDraw; 11] = [
    RareDraw::extreme(1, false, false),
    RareDraw::extreme(1, true, false),
    RareDraw::extreme(1, false, true),
    RareDraw::extreme(2, false, false),
    RareDraw::repeat(1),
    RareDraw::repeat(2),
    RareDraw::extreme(1, true, true),
    RareDraw::extreme(2, true, false),
    RareDraw::extreme(3, false, false),
    RareDraw::repeat(3),
    RareDraw::repeat(4),
];

/// Which changes to try.
pub struct Wanted<'w> {
    pub dimensions: &'w [Dimension],
    /// What they are tried on. One order and one worker count are tried on all that the job runs.
    pub part: &'w Selection,
    pub seed: Seed,
    pub thorough: bool,
    pub workers: u32,
    pub today: NaiveDate,
}

pub struct Change {
    pub(super) label: String,
    pub(super) scope: Selection,
    pub(super) input: Input,
}

impl Change {
    pub(super) fn cause(&self) -> Cause {
        self.input.variation().unwrap_or(Cause::Unknown)
    }

    /// What the tests must do for this change to reach them, where a run can tell.
    pub(super) fn needs(&self) -> Option<Phase> {
        match self.input.disturbances().first()? {
            Disturbance::Date(_) => Some(Phase::Date),
            Disturbance::RareDraw(_) => Some(Phase::Draw),
            _ => None,
        }
    }

    pub(super) fn zone(&self) -> Option<&Disturbance> {
        self.input.disturbances().iter().find(|one| matches!(one, Disturbance::Zone(_)))
    }

    pub(super) fn seed(&self) -> Option<Seed> {
        if let [Disturbance::Shuffled(seed) | Disturbance::Random(seed)] = self.input.disturbances() {
            Some(*seed)
        } else {
            None
        }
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
fn safe_on_other_dates(trials: &mut Trials, baseline: &Baseline, part: &Selection) -> Option<Selection> {
    let (first, is_in_it) = (baseline.first(), part.holder());
    let (reaching, safe): (Vec<_>, Vec<_>) =
        first.tests().filter(|test| is_in_it(test)).partition(|test| first.reach_outside(test).is_some());
    let Some(example) = reaching.first() else { return Some(part.clone()) };
    trials.note(format!(
        "the calendar is not tested on {} that could do harm with another date: {example} {}. `repro --date` allows that for one test",
        count(reaching.len(), "test"),
        first.reach_outside(example).unwrap_or_default()
    ));
    (baseline.can_select() && !safe.is_empty()).then(|| Selection::Tests(safe.into_iter().cloned().collect()))
}

/// The dimensions take turns, so that a budget which ends them early has touched each.
pub fn all(trials: &mut Trials, baseline: &Baseline, options: &Wanted) -> Vec<Change> {
    let wide = |fast: usize, thorough: usize| if options.thorough { thorough } else { fast };
    let change = |label, one| {
        let is_for_all = matches!(one, Disturbance::Reversed | Disturbance::Workers(2..));
        Change {
            label,
            scope: if is_for_all { baseline.whole() } else { options.part }.clone(),
            input: Input::Exactly(vec![one]),
        }
    };
    let asked = |dimension| options.dimensions.contains(&dimension);
    let seeds = |first: u32, count: usize| (first..).take(count).map(|step| options.seed.nth(step));
    let mut lists: Vec<Vec<Change>> = Vec::new();

    for (dimension, name) in [(Dimension::Order, "order"), (Dimension::Parallel, "parallel")] {
        if asked(dimension) && !baseline.can_select() {
            trials.note(format!("{name} is not tested: the command starts no runner that we can hook"));
        }
    }
    if asked(Dimension::Order) && baseline.can_select() && baseline.first().order.len() > 1 {
        // The reverse order alone swaps every pair. Shuffles add the cases in which a third test cleans up between them.
        let shuffles =
            seeds(0, wide(3, 10)).map(|seed| change(format!("order: shuffle {seed}"), Disturbance::Shuffled(seed)));
        lists.push([change("order: reversed".into(), Disturbance::Reversed)].into_iter().chain(shuffles).collect());
    }
    if asked(Dimension::Environment) {
        let zone = |zone: &&str| change(format!("TZ={zone}"), Disturbance::Zone((*zone).into()));
        let locale = |name: &String| change(format!("LC_ALL={name}"), Disturbance::Locale(name.clone()));
        lists.push(TIMEZONES[..wide(3, 7)].iter().map(zone).collect());
        let names = locales(baseline.first().locales.as_deref());
        if names.iter().all(|name| !name.contains('_')) {
            trials.note("this machine has no locale of any country, and the runner can use no other, so locales are hardly tested".into());
        }
        lists.push(names.iter().take(wide(3, 6)).map(locale).collect());
    }
    if asked(Dimension::Parallel) && baseline.can_select() {
        let workers = |count: u32| change(format!("workers: {count}"), Disturbance::Workers(count));
        lists.push((options.workers > 1).then_some(options.workers).into_iter().chain([1]).map(workers).collect());
    }
    // The seed that holds randomness still may itself be one that fails.
    if asked(Dimension::Seed) || !baseline.never_passed().is_empty() {
        let seeds = seeds(1, if asked(Dimension::Seed) { wide(12, 30) } else { 3 });
        lists.push(seeds.map(|seed| change(format!("random: seed {seed}"), Disturbance::Random(seed))).collect());
    }
    if asked(Dimension::Seed) && baseline.undisturbable_runner().is_none() {
        let rare = |draw: &RareDraw| change(format!("rare draw: {draw}"), Disturbance::RareDraw(*draw));
        lists.push(RARE_DRAWS[..wide(6, 11)].iter().map(rare).collect());
    }
    if let Some(scope) =
        asked(Dimension::Calendar).then(|| safe_on_other_dates(trials, baseline, options.part)).flatten()
    {
        let on = |day: calendar::Day| {
            let date = day.moment.and_utc().to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
            let input = Input::Exactly(vec![Disturbance::Date(date), Disturbance::Zone(day.timezone.into())]);
            Change { label: format!("date: {}", day.name), scope: scope.clone(), input }
        };
        lists.push(calendar::awkward_days(options.today).into_iter().map(on).collect());
    }
    if asked(Dimension::FileTimes) {
        lists.push(vec![change("equal file times".into(), Disturbance::SameFileTimes)]);
    }
    let mut turns: Vec<_> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, change)| change).collect()
}

/// Why the suite never felt this change, if that is so. Such a run must not pass for a clean result.
pub(super) fn why_unfelt(change: &Change, run: &Run) -> Option<&'static str> {
    Some(match change.cause() {
        Cause::Parallel if !run.facts.contains(&Fact::Workers) => {
            "parallel is not tested: this runner has no worker count that we can set"
        }
        Cause::Random if !run.facts.contains(&Fact::Random) => {
            "seed is not tested: the command starts no Node process that we can hook"
        }
        Cause::Random if run.facts.contains(&Fact::Browser) && !run.has_edges() => {
            "seed is not tested inside the browser"
        }
        Cause::Calendar | Cause::Clock
            if !run.facts.contains(&Fact::Calendar) && !run.facts.contains(&Fact::FileTimes) =>
        {
            "the calendar and file times are not tested: the command starts no Node process that we can hook"
        }
        _ if run.void => "no test runner started in some runs; a task cache may have answered instead",
        _ => return None,
    })
}
