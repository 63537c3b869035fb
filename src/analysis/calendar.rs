//! The days on which date arithmetic goes wrong. All lie ahead, since a real clock never runs back.

use chrono::{Datelike, Days, Months, NaiveDate, NaiveDateTime, Weekday};

/// Its clocks change at 2 in the morning, on the second Sunday of March and the first Sunday of November.
const ZONE_WITH_SUMMER_TIME: &str = "America/Los_Angeles";
/// About noon in that zone, by UTC.
const NOON_THERE: u32 = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Day {
    pub name: &'static str,
    /// In UTC.
    pub moment: NaiveDateTime,
    pub timezone: &'static str,
}

/// Each time zone also has an ordinary day. A test that fails on every day of a zone minds the zone, or compares the
/// date with a clock that we cannot move, and says nothing about the calendar.
pub fn awkward_days(today: NaiveDate) -> Vec<Day> {
    let next = |wanted: &dyn Fn(NaiveDate) -> bool| today.iter_days().skip(1).find(|day| wanted(*day)).unwrap_or(today);
    let on = |month, day| next(&|date| (date.month(), date.day()) == (month, day));
    let sunday = |month, nth| {
        next(&|date| NaiveDate::from_weekday_of_month_opt(date.year(), month, Weekday::Sun, nth) == Some(date))
    };
    let ordinary = next(&|date| date.weekday() == Weekday::Wed && (12..=25).contains(&date.day()));
    let day = |name, date: NaiveDate, hour, minute, timezone| Day {
        name,
        moment: date.and_hms_opt(hour, minute, 0).unwrap_or_default(),
        timezone,
    };
    vec![
        day("the 31st", next(&|date| date.day() == 31 && date.month() != 12), 12, 0, "UTC"),
        day("29 February", on(2, 29), 12, 0, "UTC"),
        day("the last minute of a year", on(12, 31), 23, 59, "UTC"),
        day("the first minute of a year", on(1, 1), 0, 0, "UTC"),
        day("a year from now", today + Months::new(12) + Days::new(1), 12, 0, "UTC"),
        day("another day", ordinary, 12, 0, "UTC"),
        day("the day on which clocks go forward", sunday(3, 2), NOON_THERE, 0, ZONE_WITH_SUMMER_TIME),
        day("the day on which clocks go back", sunday(11, 1), NOON_THERE, 0, ZONE_WITH_SUMMER_TIME),
        day("another day", ordinary, NOON_THERE, 0, ZONE_WITH_SUMMER_TIME),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_day_is_the_next_of_its_kind() {
        let days = awkward_days(NaiveDate::from_ymd_opt(2026, 12, 31).unwrap());
        assert_eq!(
            days.iter().map(|day| day.moment.to_string()).collect::<Vec<_>>(),
            [
                "2027-01-31 12:00:00",
                "2028-02-29 12:00:00",
                "2027-12-31 23:59:00",
                "2027-01-01 00:00:00",
                "2028-01-01 12:00:00",
                "2027-01-13 12:00:00",
                "2027-03-14 20:00:00",
                "2027-11-07 20:00:00",
                "2027-01-13 20:00:00",
            ]
        );
    }
}
