//! Knows each test runner by its config file, and what its keys set.

use super::limit::{AVA_TIMEOUT, Knob, MOCHA_TIMEOUT, PLAYWRIGHT_TIMEOUT, TAP_TIMEOUT, USUAL_TIMEOUT, duration};

/// Whose settings a file holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Jest,
    Vitest,
    /// Only its `test` key is Vitest's.
    Vite,
    Mocha,
    Ava,
    Tap,
    Playwright,
    Cypress,
    Webdriver,
    /// Scripts, and a key for each of several runners.
    Package,
}

impl Runner {
    pub fn of(path: &str) -> Option<Runner> {
        let name = path.rsplit('/').next()?;
        let extension = name.rsplit('.').next()?;
        let is_data =
            ["json", "jsonc", "yml", "yaml"].contains(&extension) || crate::syntax::Dialect::of(name).is_some();
        let is_config =
            is_data && name.split(['.', '-', '_']).any(|word| matches!(word, "config" | "conf" | "workspace"));
        match name.split(['.', '-', '_']).find(|word| !word.is_empty())? {
            "package" if name == "package.json" => Some(Runner::Package),
            "mocharc" if is_data => Some(Runner::Mocha),
            "mocha" if extension == "opts" => Some(Runner::Mocha),
            "taprc" => Some(Runner::Tap),
            "cypress" if name == "cypress.json" => Some(Runner::Cypress),
            "jest" if name == "jest-e2e.json" => Some(Runner::Jest),
            _ if is_config => name.split(['.', '-', '_']).find_map(Runner::named),
            _ => None,
        }
    }

    pub fn named(name: &str) -> Option<Runner> {
        Some(match name {
            "jest" => Runner::Jest,
            "vitest" => Runner::Vitest,
            "vite" => Runner::Vite,
            "mocha" | "_mocha" => Runner::Mocha,
            "ava" => Runner::Ava,
            "tap" => Runner::Tap,
            "playwright" => Runner::Playwright,
            "cypress" => Runner::Cypress,
            "wdio" => Runner::Webdriver,
            _ => return None,
        })
    }

    /// What `key` sets, inside the object that `parent` names.
    pub(super) fn knob(self, key: &str, parent: &str) -> Option<Knob> {
        use Runner::*;
        Some(Knob::Timeout(match (self, key) {
            (Vitest, "retry")
            | (Mocha | Playwright | Cypress | Webdriver, "retries")
            | (Webdriver, "specFileRetries") => {
                return Some(Knob::Retries);
            }
            (Jest | Vitest, "testTimeout") => USUAL_TIMEOUT,
            (Vitest, "hookTimeout" | "teardownTimeout") => 10_000.0,
            (Vitest, "timeout") if parent == "poll" => 1_000.0,
            (Mocha, "timeout" | "timeouts") => MOCHA_TIMEOUT,
            (Ava, "timeout") => AVA_TIMEOUT,
            (Tap, "timeout") => TAP_TIMEOUT,
            (Playwright, "timeout") if parent == "expect" => USUAL_TIMEOUT,
            (Playwright, "timeout") if parent == "webServer" => 60_000.0,
            (Playwright, "timeout" | "actionTimeout" | "navigationTimeout") => PLAYWRIGHT_TIMEOUT,
            (Cypress, "defaultCommandTimeout") => 4_000.0,
            (Cypress, "requestTimeout") => 5_000.0,
            (Cypress, "responseTimeout") => 30_000.0,
            (Cypress, "pageLoadTimeout" | "execTimeout" | "taskTimeout") => 60_000.0,
            (Webdriver, "timeout" | "waitforTimeout") => USUAL_TIMEOUT,
            _ => return None,
        }))
    }

    /// The milliseconds or the count in a value that is written as text. tap counts seconds.
    pub(super) fn value(self, knob: Knob, text: &str) -> Option<f64> {
        let number = if text == "false" { Some(0.0) } else { duration(text) };
        number.map(|number| knob.meaning(number) * if self == Runner::Tap { 1_000.0 } else { 1.0 })
    }
}
