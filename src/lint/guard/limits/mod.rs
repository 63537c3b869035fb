//! Blocks retries that are added and timeouts that are raised, wherever they are set.

mod in_commands;
mod in_configs;
mod in_tests;
mod limit;
mod runner;

use super::{Action, Advice, Comparison, Hit, Objection, Source, comparison::Test, is_test_file, unmatched};
use limit::{Knob, Limit, Reach, USUAL_TIMEOUT};
use runner::Runner;

static RETRIES: Advice = Advice {
    id: "retries-added",
    why: "a retry turns the failure into a pass, and the fault stays",
    instead: "find the cause with `flake-monster hunt`, and fix that",
};
static TIMEOUT: Advice = Advice {
    id: "timeout-raised",
    why: "a longer wait makes the failure rarer and slower, and the fault stays",
    instead: "find what is slow or never ends, and fix that",
};

/// Whether a file that is not a test can set limits: a runner's config or set-up file, or a `package.json`.
pub fn may_be_set_in(path: &str) -> bool {
    Runner::of(path).is_some() || is_set_up(path)
}

fn is_set_up(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    name.contains("setup")
        && ["jest", "test"].iter().any(|word| name.contains(word))
        && crate::syntax::Dialect::of(path).is_some()
}

fn limits<'a>(side: &'a Option<Source>) -> Vec<Limit<'a>> {
    let Some(source) = side else { return Vec::new() };
    match (Runner::of(source.path), source.script()) {
        (Some(runner), _) => in_configs::limits(source, runner),
        (_, Some(tree)) if is_test_file(source.path) || is_set_up(source.path) => in_tests::limits(tree),
        _ => Vec::new(),
    }
}

pub fn check<'a>(change: &Comparison<'a>) -> Vec<Objection<'a>> {
    let old: Vec<_> = change.files.iter().map(|file| limits(&file.before)).collect();
    let new: Vec<_> = change.files.iter().map(|file| limits(&file.after)).collect();
    let changed = |these: &[Vec<Limit<'a>>], those: &[Vec<Limit<'a>>]| -> Vec<(usize, Limit<'a>)> {
        let of_file = |file: usize| unmatched(these[file].clone(), those[file].iter().map(Limit::key), Limit::key);
        (0..these.len()).flat_map(|file| of_file(file).into_iter().map(move |limit| (file, limit))).collect()
    };
    let mut gone = changed(&old, &new);
    let mut objections = Vec::new();
    for (file, limit) in changed(&new, &old) {
        if let Some(index) = gone.iter().position(|(_, old)| old.key() == limit.key()) {
            // It moved to another file as it was.
            gone.remove(index);
            continue;
        }
        let mut earlier = Vec::new();
        if let Reach::Tests(scope) = limit.reach {
            let governs = |test: &Test<'a>| {
                governing(&new[file], &limit, test).is_some_and(|one| one.hit.range == limit.hit.range)
            };
            let tests = change.pairs_within(file, scope).filter(|(test, _)| governs(test)).filter_map(|(_, old)| old);
            earlier.extend(tests.map(|test| governing(&old[test.file], &limit, test).cloned()));
        }
        // With no limit of its own before, it may be one that moved here, as from package.json to a config file.
        if earlier.iter().all(Option::is_none) {
            let same_slot =
                |(other, old): &(usize, Limit)| *other == file && old.name == limit.name && old.owner == limit.owner;
            let moved = |(_, old): &(usize, Limit)| {
                // What one test gives up, another may not take.
                let of_tests = matches!((old.reach, limit.reach), (Reach::Tests(_), Reach::Tests(_)));
                !of_tests
                    && old.is_retries() == limit.is_retries()
                    && (old.amount() == limit.amount() || old.value > limit.value)
            };
            if let Some(index) = gone.iter().position(same_slot).or_else(|| gone.iter().position(moved)) {
                earlier = vec![Some(gone.remove(index).1)];
            } else if earlier.is_empty() && (limit.is_retries() || was_there(&limit, &change.files[file].before)) {
                let encloses = |old: &&Limit| {
                    matches!(old.reach, Reach::Project)
                        && old.name == limit.name
                        && old.owner != limit.owner
                        && limit.owner.starts_with(&old.owner)
                };
                earlier.push(old[file].iter().find(encloses).cloned());
            }
        }
        let verdict = earlier.iter().filter_map(|old| judge(&limit, old.as_ref())).min();
        if let Some(((action, message), source)) = verdict.zip(change.files[file].after.as_ref()) {
            let advice = if limit.is_retries() { &RETRIES } else { &TIMEOUT };
            objections.push(Objection { source, hit: Hit { message, ..limit.hit }, advice, action });
        }
    }
    objections
}

/// The innermost limit on `test` of the same sort as `like`.
fn governing<'b, 'a>(limits: &'b [Limit<'a>], like: &Limit, test: &Test<'a>) -> Option<&'b Limit<'a>> {
    let size = |limit: &Limit<'a>| match limit.reach {
        Reach::Tests(scope) if limit.is_retries() == like.is_retries() && scope.holds(test.declaration.call) => {
            Some(scope.range().len())
        }
        _ => None,
    };
    limits.iter().rev().filter(|limit| size(limit).is_some()).min_by_key(|limit| size(limit))
}

/// Whether what a new timeout applies to ran before without it. New code may choose its own timeout.
fn was_there(limit: &Limit, before: &Option<Source>) -> bool {
    let Some(before) = before else { return matches!(limit.reach, Reach::Project) };
    match limit.reach {
        Reach::Project => true,
        Reach::Script => before.text.contains(&format!("\"{}\"", limit.owner)),
        Reach::Call(call) => {
            before.script().is_some_and(|tree| tree.calls().any(|old| in_tests::is_same_call(old, call)))
        }
        Reach::Tests(_) => false,
    }
}

fn judge(new: &Limit, old: Option<&Limit>) -> Option<(Action, String)> {
    let show = |value: f64| match new.knob {
        Knob::Retries => value.to_string(),
        _ if value.is_infinite() => "no limit".into(),
        _ => format!("{value} ms"),
    };
    let what = if new.is_retries() { "retries are" } else { "a timeout is" };
    let from = if old.is_some() { "from" } else { "from the default of" };
    match (old.map_or(Some(new.knob.unset()), |old| old.value), new.value) {
        _ if old.is_some_and(|old| old.amount() == new.amount()) => None,
        (Some(0.0), is) if is != Some(0.0) => Some((Action::Block, "retries are added".into())),
        (Some(was), Some(is)) if is > was => {
            Some((Action::Block, format!("{what} raised {from} {} to {}", show(was), show(is))))
        }
        // node:test and tape have no limit of their own, but the command line may set one.
        (Some(was), Some(is)) if old.is_none() && was.is_infinite() && is > USUAL_TIMEOUT => {
            Some((Action::Warn, format!("a timeout of {} is added", show(is))))
        }
        (Some(_), Some(_)) => None,
        _ => Some((Action::Warn, format!("{what} changed, by an amount that only running the code would tell"))),
    }
}
