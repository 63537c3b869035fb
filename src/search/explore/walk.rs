//! Tries every flip of one test, and follows each failure, until one gates or none is left.

use super::{
    edges,
    flips::{self, Family, Flip},
    tries::{self, Allowance, Try},
};
use crate::{
    analysis::{Nature, effort, holds, sleeps::Reach},
    model::{At, Happening, HoldTarget, Run, Selection},
    runner::Ability,
    search::{
        case::Case,
        experiment::{Experiment, Fidelity, Input, Observation},
        lab::{End, Lab, Purpose, Stopped, Tries},
        shrink::{self, scope},
    },
};

/// How many tries that left work behind are made again with the tests that come after.
const LEAKS: usize = 2;

/// What every test of a job is explored with.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub reach: Reach,
    pub allows_remote: bool,
}

pub struct Walk<'w, 'l, 'a> {
    lab: &'w Lab<'l, 'a>,
    control: &'w Run,
    bounds: Bounds,
    scope: Selection,
    waiting: Vec<Flip>,
    /// Those that a warm process never came to, since only a first execution takes their path.
    first_time_only: Vec<Flip>,
    fresh_tries_left: usize,
    has_paired: bool,
    /// The test drives a page, and only its edges are disturbed.
    pub is_at_the_edges: bool,
    leaking: Vec<Vec<At>>,
    pub tries: usize,
    /// Nothing has been left out so far.
    pub is_full: bool,
}

impl<'w, 'l, 'a> Walk<'w, 'l, 'a> {
    pub fn new(lab: &'w Lab<'l, 'a>, case: &Case, control: &'w Run, bounds: Bounds) -> Self {
        let can_repeat = lab.runner_can(Ability::RepeatsTests);
        let at_the_edges = edges::flips(control);
        let is_at_the_edges = !at_the_edges.is_empty();
        Walk {
            lab,
            control,
            bounds,
            scope: scope::alone(&case.test),
            waiting: if is_at_the_edges {
                at_the_edges
            } else {
                flips::of(lab.subject, control, &case.test, bounds.reach)
            },
            is_at_the_edges,
            first_time_only: Vec::new(),
            fresh_tries_left: match (is_at_the_edges, can_repeat) {
                (true, _) => effort::PAGE_TRIES,
                (_, true) => effort::FALLBACK_TRIES,
                (_, false) => effort::COLD_TRIES,
            },
            has_paired: false,
            leaking: Vec::new(),
            tries: 0,
            is_full: control.has_more_chances.is_empty(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }

    pub async fn run(&mut self, case: &mut Case) -> Result<(), Stopped> {
        let (lab, test) = (self.lab, &case.test.clone());
        let (mut leads, mut put_off) = (0, None);
        while let Some((mut tries, is_warm)) = self.next_tries(case) {
            let Tries { failed_opening, passed, end } = self.make(case, &tries, is_warm).await?;
            if failed_opening.is_some() {
                tries.remove(0);
                self.tries += 1;
                put_off = failed_opening;
            }
            self.tries += passed.len() + usize::from(matches!(end, End::Failed(_)));
            tries.iter().zip(&passed).for_each(|(one, seen)| self.learn(case, one, seen));
            let mut unmade: Vec<_> = tries.into_iter().skip(passed.len()).collect();
            if let End::Failed(failure) = end {
                if is_warm || !self.has_moved_home(case).await? {
                    let is_a_pair = unmade[0].flips.iter().any(|flip| flip.family == Family::Pair);
                    let followed = shrink::follow_a_try(lab, case, &failure, &passed, is_a_pair).await?;
                    unmade[0].flips.retain(|flip| !flip.is_among(&followed));
                    unmade.iter_mut().for_each(|one| one.flips.retain(|flip| flip.pins != followed));
                    leads += 1;
                }
                if is_warm {
                    lab.try_repeating_again(test);
                }
            }
            self.waiting.extend(unmade.into_iter().filter(|one| !one.is_extra).flat_map(|one| one.flips));
            self.waiting.sort_by_key(|flip| flip.family);
            if let Some(nature) = shrink::shown_nature(lab, case) {
                self.waiting.retain(|flip| flip.family.may_be_graver_than(nature));
                if nature.may_gate() {
                    (self.first_time_only, self.leaking) = Default::default();
                }
            }
            if leads >= effort::LEADS {
                break;
            }
        }
        if let Some(failure) = put_off.filter(|_| leads == 0) {
            shrink::follow_a_try(lab, case, &failure, &[], false).await?;
        }
        self.is_full &= self.waiting.iter().chain(&self.first_time_only).all(|flip| flip.family == Family::Wide);
        self.is_full |= shrink::shown_nature(lab, case).is_some_and(Nature::may_gate);
        for pins in std::mem::take(&mut self.leaking) {
            let with_the_next =
                Experiment { test: test.clone(), scope: scope::its_file(lab, test), input: Input::own(&pins) };
            lab.observe(with_the_next, Purpose::Leak).await?;
        }
        Ok(())
    }

    fn next_tries(&mut self, case: &Case) -> Option<(Vec<Try>, bool)> {
        let is_warm = self.lab.can_repeat(&case.test) && !self.waiting.is_empty();
        let mut allowance = match (self.is_at_the_edges, is_warm) {
            (true, _) => Allowance::Sparing(self.fresh_tries_left),
            (_, true) => Allowance::Warm(effort::warm_tries(busy_time(case, self.control))),
            (_, false) => Allowance::Fresh(self.fresh_tries_left),
        };
        if !is_warm {
            self.waiting.append(&mut self.first_time_only);
            self.waiting.sort_by_key(|flip| flip.family);
        }
        if !self.bounds.allows_remote && self.lab.baseline().first().is_remote(&case.test) {
            allowance = Allowance::Fresh(effort::REMOTE_TRIES.saturating_sub(self.tries).min(self.fresh_tries_left));
        }
        let max_delay_ms = self.bounds.reach.max_delay_ms;
        let is_opening = self.tries == 0 && matches!(allowance, Allowance::Warm(_));
        let opening = is_opening.then(|| tries::opening(&self.waiting, max_delay_ms)).flatten();
        let (mut tries, left) = tries::share_out(std::mem::take(&mut self.waiting), allowance, max_delay_ms);
        tries.splice(..0, opening);
        self.is_full &= left.iter().all(|flip| flip.family == Family::Wide);
        (!tries.is_empty()).then_some((tries, is_warm))
    }

    async fn make(&mut self, case: &Case, tries: &[Try], is_warm: bool) -> Result<Tries, Stopped> {
        if is_warm {
            let sets = tries.iter().map(Try::pins).collect();
            return self.lab.try_warm(&case.test, &self.scope, sets, leaves_a_question(tries)).await;
        }
        let inputs: Vec<_> = tries.iter().map(|one| Input::own(&one.pins())).collect();
        let made = self.lab.try_fresh(&Experiment::control(&case.test, &self.scope), &inputs, Purpose::Steer).await?;
        self.fresh_tries_left = self.fresh_tries_left.saturating_sub(made.passed.len());
        Ok(made)
    }

    /// A failure in a fresh process may only show that the test needs more company.
    async fn has_moved_home(&mut self, case: &Case) -> Result<bool, Stopped> {
        let home = scope::home(self.lab, &case.test).await?;
        let has_moved = home != self.scope;
        if has_moved {
            self.lab.try_repeating_again(&case.test);
            self.scope = home;
        }
        Ok(has_moved)
    }

    /// Takes in a try that the test did not fail.
    fn learn(&mut self, case: &Case, made: &Try, seen: &Observation) {
        if made.is_extra {
            return;
        }
        let (run, pins) = (&seen.run, made.pins());
        let was_missed = |flip: &&Flip| run.holds.iter().all(|hold| hold.target != flip.pins[0].target);
        let is_a_wait = |flip: &&Flip| {
            flip.family.is_a_lone_wait()
                || flip.family == Family::Wide && matches!(flip.pins[0].target, HoldTarget::Source(_))
        };
        let missed: Vec<_> = made.flips.iter().filter(is_a_wait).filter(was_missed).cloned().collect();
        match seen.fidelity {
            Fidelity::Warm => self.first_time_only.extend(missed),
            _ => self.is_full &= missed.is_empty() && run.passed(&case.test),
        }
        if self.is_at_the_edges {
            let is_paired = made.flips.iter().any(|flip| flip.family == Family::Pair);
            self.waiting.extend(edges::landings(&pins, run).into_iter().filter(|_| !is_paired));
            return;
        }
        let is_real = made.flips.iter().all(|flip| flip.family < Family::Instant);
        if is_real && self.leaking.len() < LEAKS && holds::leaves_work(run, self.control, &case.test) {
            self.leaking.push(pins.clone());
        }
        if !self.has_paired && seen.fidelity == Fidelity::Warm && matches!(&pins[..], [lone] if lone.target.is_a_wait())
        {
            let pairs = flips::on_new_paths(&pins, run, self.control, self.bounds.reach.max_delay_ms);
            self.has_paired = !pairs.is_empty();
            self.waiting.extend(pairs);
        }
    }
}

/// Whether the first of `tries` is an opening whose failure would not say enough. It has several flips, or one that
/// concerns a mock while the others may yet show something graver.
fn leaves_a_question(tries: &[Try]) -> bool {
    let may_be_graver = tries[1..].iter().flat_map(|one| &one.flips).any(|flip| flip.family < Family::Instant);
    tries[0].is_extra && (tries[0].flips.len() > 1 || tries[0].flips[0].family == Family::Instant && may_be_graver)
}

/// About how long an execution keeps the processor: its time, less the gaps that end with a timer.
fn busy_time(case: &Case, control: &Run) -> std::time::Duration {
    let slept =
        control.moments.iter().filter(|one| one.what == Happening::Fired).filter_map(|one| one.slept_ms).sum::<u32>();
    let whole = control.results.get(&case.test).map(|result| result.duration).unwrap_or_default();
    whole.saturating_sub(std::time::Duration::from_millis(slept.into()))
}
