//! The table of what can be done to a line that has no injected text: its I/O, its timers, its reads of a clock, its
//! streams, its random draws and the edges of its page. `runtime/disturb/` and `runtime/page/` carry them out.

use serde::{Deserialize, Serialize};

use super::{Cause, SiteKind};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Phase {
    Start,
    Finish,
    Overtaken,
    Stall,
    BeforeTimer,
    AfterTimer,
    NextMs,
    SameMs,
    Early,
    NewSecond,
    NewDay,
    Merge,
    Split,
    LateWrite,
    ExitFirst,
    LateStart,
    Emptied,
    Teardown,
    InTurn,
    AfterWrite,
    Exact,
    RealSecond,
    PortTaken,
    LateRequest,
    LateStep,
    LateAsset,
    LateAnswer,
    LateFrame,
    PageStall,
    AnswerLands,
    Date,
    FileTime,
    Draw,
    Load,
}

/// Each phase with its kind of site, and the end of the sentence "fails when …".
const TABLE: [(Phase, SiteKind, &str); 34] = [
    (Phase::Start, SiteKind::Io, "this I/O starts {ms} ms later"),
    (Phase::Finish, SiteKind::Io, "this I/O takes {ms} ms longer"),
    (Phase::Overtaken, SiteKind::Io, "this gets its answer just after the next call's, within {ms} ms"),
    (Phase::Stall, SiteKind::Stall, "the thread stalls for {ms} ms before this reads the clock"),
    (Phase::BeforeTimer, SiteKind::Stall, "the thread stalls for {ms} ms before this timer is set"),
    (Phase::AfterTimer, SiteKind::Stall, "the thread stalls for {ms} ms after this timer is set"),
    (Phase::NextMs, SiteKind::Clock, "a new millisecond begins before this reads the clock"),
    (Phase::SameMs, SiteKind::Clock, "this reads the same millisecond as the read before it"),
    (Phase::Early, SiteKind::Clock, "this timer fires 1 ms early by the clock"),
    (Phase::NewSecond, SiteKind::Clock, "a new second begins before this reads the clock"),
    (Phase::NewDay, SiteKind::Clock, "a new day begins before this reads the clock"),
    (Phase::Merge, SiteKind::Stream, "two chunks of this stream come as one"),
    (Phase::Split, SiteKind::Stream, "a long chunk of this stream comes as two"),
    (Phase::LateWrite, SiteKind::Stream, "this write arrives apart from the one before it"),
    (Phase::ExitFirst, SiteKind::Stream, "this child exits before its output is read"),
    (Phase::LateStart, SiteKind::Io, "this child or worker starts {ms} ms later"),
    (Phase::Emptied, SiteKind::Io, "this leaves the file empty for {ms} ms before it writes"),
    (Phase::Teardown, SiteKind::Io, "the worker lives {ms} ms longer, and this timer fires after its tests"),
    (Phase::InTurn, SiteKind::Stall, "the thread stalls for {ms} ms in a library's work while this waits"),
    (Phase::AfterWrite, SiteKind::Stall, "the child or worker stalls for {ms} ms after it has written this"),
    (Phase::Exact, SiteKind::Clock, "this timer fires exactly on time by the clock"),
    (Phase::RealSecond, SiteKind::Clock, "a new second begins, on the server's clock too, just before this"),
    (Phase::PortTaken, SiteKind::Port, "another program takes the port before this listens"),
    (Phase::LateRequest, SiteKind::Request, "{request} is up to {ms} ms late"),
    (Phase::LateStep, SiteKind::Step, "this step returns up to {ms} ms late, so that the page gets ahead"),
    (Phase::LateAsset, SiteKind::Request, "{request} is up to {ms} ms late"),
    (Phase::LateAnswer, SiteKind::Request, "{request} gets its answer just after a later one, within {ms} ms"),
    (Phase::LateFrame, SiteKind::Page, "the page's next frame after this step is up to {ms} ms late"),
    (Phase::PageStall, SiteKind::Page, "the page stalls for {ms} ms after this step"),
    (Phase::AnswerLands, SiteKind::Step, "the late answer lands just after this step"),
    (Phase::Date, SiteKind::Clock, "this reads that date"),
    (Phase::FileTime, SiteKind::Clock, "this sees two close writes with one modification time"),
    (Phase::Draw, SiteKind::Draw, "this draws that value"),
    (Phase::Load, SiteKind::Load, "this runs on a slower processor"),
];

impl Phase {
    /// The phases that `--site` takes. `hunt` brings about the rest, with flags of their own.
    pub fn pinnable() -> impl Iterator<Item = Phase> {
        TABLE.iter().map(|row| row.0).filter(|phase| *phase < Phase::Date)
    }

    pub fn kind(self) -> SiteKind {
        TABLE[self as usize].1
    }

    pub fn label(self, ms: u32) -> String {
        TABLE[self as usize].2.replace("{ms}", &ms.to_string())
    }

    pub fn cause(self) -> Cause {
        match self.kind() {
            SiteKind::Clock => Cause::Clock,
            SiteKind::Stream => Cause::Stream,
            SiteKind::Draw => Cause::Random,
            SiteKind::Port => Cause::Port,
            SiteKind::Load => Cause::Load,
            _ => Cause::Timing,
        }
    }

    /// Whether its milliseconds are a slowness, which can be more or less.
    pub fn has_length(self) -> bool {
        matches!(self.kind(), SiteKind::Io | SiteKind::Stall)
    }

    /// Whether its length only bounds the wait for some event, which a cold process gives later.
    pub fn ends_at_an_event(self) -> bool {
        self == Phase::Overtaken
    }

    /// A commoner event that this one includes. If that breaks the test too, it is the truer cause.
    pub fn milder(self) -> Option<Phase> {
        match self {
            Phase::Stall | Phase::NewSecond => Some(Phase::NextMs),
            Phase::NewDay => Some(Phase::NewSecond),
            Phase::Early => Some(Phase::Exact),
            Phase::Merge => Some(Phase::Finish),
            _ => None,
        }
    }

    /// For a phase that sets the date: a head start in milliseconds that moves it as far, and to no boundary.
    pub fn harmless_head_start(self) -> Option<u32> {
        match self {
            Phase::NewSecond | Phase::RealSecond => Some(1000),
            Phase::NewDay => Some(12 * 60 * 60 * 1000),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_order() {
        assert!(TABLE.into_iter().enumerate().all(|(place, (phase, ..))| phase as usize == place));
    }
}
