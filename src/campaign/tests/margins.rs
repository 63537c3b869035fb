//! What only a worse machine breaks, and how far each test is from breaking.

use super::{
    RACE, campaign, defaults,
    simulator::{Behaviour, Race, Simulator},
};
use crate::model::{Cause, Exit, FailOn, Margin, Report, Verdict};

fn search(tests: &[(&str, Behaviour)]) -> Report {
    campaign(&mut Simulator::new(tests, 1), &defaults(1))
}

#[test]
fn a_time_limit_beyond_the_longest_delay_is_fragile_and_gates_only_when_asked_to() {
    let report = search(&[("a.test.js::it", Behaviour::Hangs(Race { margin_ms: 300, ..RACE }))]);
    let [it] = &report.findings[..] else { panic!("{:#?}", report.findings) };
    assert_eq!((it.verdict, it.culprits[0].line, it.story.margin()), (Verdict::Fragile, 4, Some(Margin::Ms(300))));
    assert_eq!(report.exit(), Exit::Clean);
    assert_eq!(Report { fail_on: FailOn::Fragile, ..report }.exit(), Exit::Found);
}

#[cfg(unix)]
#[test]
fn a_slow_processor_is_tried_up_to_a_tenth_and_the_narrowest_margin_comes_first() {
    let report = search(&[
        ("a.test.js::far", Behaviour::Computes(8.0)),
        ("a.test.js::beyond", Behaviour::Computes(12.0)),
        ("a.test.js::near", Behaviour::Computes(2.5)),
    ]);
    let found = report.findings.iter().map(|one| (one.test.name.as_str(), one.verdict, one.cause, one.story.slowdown));
    assert_eq!(
        Vec::from_iter(found),
        [("near", Verdict::Fragile, Cause::Load, Some(3.0)), ("far", Verdict::Fragile, Cause::Load, Some(8.5))]
    );
    assert!(report.findings[0].replay.contains("--slowdown 10"), "{}", report.findings[0].replay);
}
