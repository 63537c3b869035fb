//! Numbers the tests of one name, so that a number means the same test in every run of a job.

use std::collections::HashMap;

use super::events::ReportedTest;
use crate::model::TestId;

/// For each name, the project of each of its occurrences. A runner can run one test under several projects, and a
/// result that is missing from one must not move another into its place.
#[derive(Default)]
pub(super) struct Occurrences(HashMap<TestId, Vec<Option<String>>>);

impl Occurrences {
    pub fn number(&mut self, tests: &mut [ReportedTest]) {
        let mut by_project: Vec<_> = tests.iter_mut().collect();
        by_project.sort_by(|one, other| one.project.cmp(&other.project));
        let mut seen: HashMap<(TestId, Option<String>), usize> = HashMap::new();
        for ReportedTest { test, project, .. } in by_project {
            let earlier = seen.entry((test.clone(), project.clone())).or_default();
            let known = self.0.entry(test.clone()).or_default();
            let place = (0..known.len()).filter(|&place| known[place] == *project).nth(*earlier);
            test.occurrence = place.unwrap_or(known.len()) as u32;
            known.extend(place.is_none().then(|| project.clone()));
            *earlier += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Outcome;

    #[test]
    fn a_project_keeps_its_number_when_another_has_no_result() {
        let mut occurrences = Occurrences::default();
        let mut numbers = |projects: &[&str]| {
            let reported = |project: &&str| ReportedTest {
                project: Some((*project).into()),
                ..ReportedTest::new(TestId::new("a.js", "it"), Outcome::Passed, 0.0)
            };
            let mut tests: Vec<_> = projects.iter().map(reported).collect();
            occurrences.number(&mut tests);
            tests.iter().map(|one| one.test.occurrence).collect::<Vec<_>>()
        };
        assert_eq!(numbers(&["wide", "narrow", "wide"]), [1, 0, 2]);
        assert_eq!(numbers(&["wide", "wide"]), [1, 2]);
        assert_eq!(numbers(&["dark", "narrow"]), [3, 0]);
    }
}
