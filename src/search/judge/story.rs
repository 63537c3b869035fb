//! Tells from the traces of a failing and a passing run what went wrong. It makes no run.

use crate::{
    analysis::overtaking::{self, Beat, Overtaking},
    model::{
        Culprit, Finding, Happening, HoldTarget, Line, Phase, Role, Run, Side, SiteKind, Step, TestId, Timeline,
        Unreal, is_test_path,
    },
    subject::Sources,
};

/// How many steps of a run are kept before the culprit, and in all.
const STEPS_BEFORE: usize = 2;
const STEPS: usize = 12;
const UNNAMED: &str = "a wait";

/// `failing` ran under the culprits of `finding` alone.
pub fn tell(sources: &Sources, finding: &mut Finding, failing: &Run, passing: Option<&Run>) {
    let Some(culprit) = finding.culprits.first() else { return };
    let passing = passing.map(|run| beats(sources, run, &finding.test)).unwrap_or_default();
    let beats = beats(sources, failing, &finding.test);
    let overtaking = match culprit.kind {
        SiteKind::Stall => overtaking::of_a_stall(&passing, &beats),
        SiteKind::Clock | SiteKind::Stream | SiteKind::Draw | SiteKind::Port => None,
        kind if kind.is_an_edge() => overtaking::at_an_edge(&beats),
        _ => overtaking::of_a_delay(&beats),
    };
    let story = &mut finding.story;
    // Without a trace of the test, nothing tells who should have waited.
    story.change = side_to_change(sources, culprit, overtaking, failing).filter(|_| !beats.is_empty());
    let Some(found) = overtaking else { return };
    story.overtaken_by = line_to_blame(&beats[found.overtaker], culprit).or(story.failed_at.clone());
    story.margin_ms = Some((found.margin_ms.round() as u32).clamp(1, culprit.delay_ms.max(1)));
    let teller = Teller { culprit, overtaker: &beats[found.overtaker], failed_at: story.failed_at.as_ref() };
    story.timeline = teller.timeline(&passing, &beats);
}

fn beats<'r>(sources: &Sources, run: &'r Run, test: &TestId) -> Vec<Beat<'r>> {
    let moments = run.moments_of(test).into_iter();
    // The timer behind such a wait has a moment of its own.
    let moments = moments.filter(|moment| moment.unreal != Some(Unreal::LateTimer));
    moments.map(|moment| Beat { moment, place: moment.target.as_ref().and_then(|one| sources.line_of(one)) }).collect()
}

/// Where both sides go through one helper, its caller is what tells them apart.
fn line_to_blame(overtaker: &Beat, culprit: &Culprit) -> Option<Line> {
    let line = overtaker.line()?;
    let caller = overtaker.moment.origin.called_from.first().filter(|caller| !is_test_path(&caller.file));
    Some(caller.filter(|_| *line == culprit.place()).unwrap_or(line).clone())
}

fn side_to_change(sources: &Sources, culprit: &Culprit, overtaking: Option<Overtaking>, run: &Run) -> Option<Side> {
    let test_reads_a_clock = run.points_reached.iter().any(|(file, _)| is_test_path(file));
    let code_drops_it = |line: &Line| !is_test_path(&line.file) && sources.drops_a_result_at(line);
    let is_the_codes = match (culprit.kind, overtaking.map(|found| found.change)) {
        _ if is_test_path(&culprit.file) && !culprit.kind.is_an_edge() => false,
        (_, Some(Some(side))) => side == Side::Code,
        (_, Some(None)) => [culprit.place()].iter().chain(&culprit.origin.called_from).any(code_drops_it),
        (SiteKind::Stream, None) => true,
        // Both reads are the code's. Whether it should keep the first, or the test asks too much, only a person can tell.
        (SiteKind::Clock, None) if culprit.phase == Some(Phase::NextMs) && !test_reads_a_clock => return None,
        _ => false,
    };
    Some(if is_the_codes { Side::Code } else { Side::Test })
}

struct Teller<'t> {
    culprit: &'t Culprit,
    overtaker: &'t Beat<'t>,
    failed_at: Option<&'t Line>,
}

impl Teller<'_> {
    fn timeline(&self, passing: &[Beat], failing: &[Beat]) -> Option<Timeline> {
        let held = failing.iter().position(|beat| beat.moment.what == Happening::Held)?;
        let is_stall = self.culprit.kind == SiteKind::Stall || self.culprit.phase == Some(Phase::PageStall);
        // A delay takes the place of its wait's own end, which comes just before it.
        let shown: Vec<_> = (failing.iter().enumerate())
            .filter(|(at, beat)| is_stall || *at > held || !self.is_culprits_end(beat))
            .filter(|(_, beat)| is_stall || beat.moment.what != Happening::Held)
            .collect();
        let first = shown.iter().position(|(at, _)| *at >= held)?.saturating_sub(STEPS_BEFORE);
        let shown: Vec<_> = shown[first..].iter().map(|(_, beat)| *beat).collect();
        let in_both = |beat: &Beat| shown.iter().any(|other| other.is_same(beat)) || self.is_culprits_end(beat);
        let usual: Vec<_> = passing.iter().skip_while(|beat| !in_both(beat)).collect();
        let mut failing = self.steps(&shown, true);
        if failing.iter().all(|step| step.role != Role::Culprit) {
            let text = format!("{} is still pending", self.culprit.origin.detail.as_deref().unwrap_or(UNNAMED));
            let at_ms = failing.last().map_or(0, |step| step.at_ms);
            failing.push(Step { at_ms, place: Some(self.culprit.place()), text, role: Role::Culprit });
        }
        (!usual.is_empty()).then(|| Timeline { passing: self.steps(&usual, false), failing })
    }

    fn is_culprits_end(&self, beat: &Beat) -> bool {
        let ends = matches!(beat.moment.what, Happening::Ended | Happening::Fired | Happening::Released);
        let starts = beat.moment.what == Happening::Started && self.culprit.phase == Some(Phase::Start);
        let is_there = match self.culprit.kind {
            SiteKind::Request => beat.request() == self.culprit.request.as_deref(),
            SiteKind::Page => beat.moment.target.as_ref().and_then(HoldTarget::phase) == self.culprit.phase,
            _ => beat.place == Some(self.culprit.place()) && beat.request().is_none(),
        };
        (ends || starts) && is_there && self.culprit.call.is_none_or(|call| call == beat.moment.call)
    }

    /// The steps that matter are all kept, and the others for as long as there is room.
    fn steps(&self, beats: &[&Beat], failed: bool) -> Vec<Step> {
        let began = beats.first().map_or(0.0, |beat| beat.moment.at_ms);
        let mut steps: Vec<_> = beats.iter().map(|beat| self.step(beat, began, failed)).collect();
        steps.dedup_by(|later, earlier| {
            later.role != Role::Overtaker && (&later.place, &later.text) == (&earlier.place, &earlier.text)
        });
        let mut room = STEPS.saturating_sub(steps.iter().filter(|step| step.role != Role::Other).count());
        steps.retain(|step| step.role != Role::Other || room.checked_sub(1).inspect(|left| room = *left).is_some());
        steps
    }

    fn step(&self, beat: &Beat, began: f64, failed: bool) -> Step {
        let own = self.is_culprits_end(beat);
        let detail = beat.moment.origin.detail.as_ref().or(self.culprit.origin.detail.as_ref().filter(|_| own));
        let what = detail.map_or(UNNAMED, String::as_str);
        let verb = match self.culprit.phase {
            Some(Phase::Start | Phase::LateRequest) => "starts",
            Some(Phase::LateFrame) => "comes",
            _ => "ends",
        };
        let text = match beat.moment.what {
            Happening::Started => format!("{what} starts"),
            Happening::Ended => format!("{what} ends"),
            Happening::Fired => format!("{what} fires"),
            Happening::Released => format!("{what} {verb}, late"),
            Happening::Held => format!("the thread stalls for {} ms", self.culprit.delay_ms),
            Happening::TestEnded => format!("the test {}", if failed { "fails" } else { "passes" }),
        };
        let (place, role) = match beat.moment.what {
            Happening::TestEnded => (self.failed_at.filter(|_| failed), Role::Outcome),
            what if own || what == Happening::Held => (beat.line(), Role::Culprit),
            _ if beat.is_same(self.overtaker) => (beat.line(), Role::Overtaker),
            _ => (beat.line(), Role::Other),
        };
        Step { at_ms: (beat.moment.at_ms - began).round() as u32, place: place.cloned(), text, role }
    }
}
