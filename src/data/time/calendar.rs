//! The Gregorian calendar, on days and microseconds since 1970.
//!
//! Plain integer arithmetic keeps it fast, and covers all of 9999-12-31, which many systems use
//! for "never" and `jiff`'s timestamps stop short of.

use std::ops::RangeInclusive;

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

/// The days of the years 1 to 9999.
pub(crate) const DATES: RangeInclusive<i64> = -719_162..=2_932_896;

/// The microseconds of the years 1678 to 2261, whose nanoseconds fit 64 bits.
pub(crate) const NANOS_RANGE: RangeInclusive<i64> = -106_650 * DAY..=106_651 * DAY - 1;

/// An instant in nanoseconds, if it is in [`NANOS_RANGE`].
#[inline]
pub(crate) fn join_nanos(micros: i64, nanos: i64) -> Option<i64> {
    NANOS_RANGE.contains(&micros).then(|| micros * 1000 + nanos)
}

/// Splits an instant in nanoseconds into microseconds and the remaining nanoseconds.
#[inline]
pub(crate) fn split_nanos(instant: i64) -> (i64, i64) {
    (instant.div_euclid(1000), instant.rem_euclid(1000))
}

const DAYS_IN_400_YEARS: i64 = 146_097;
/// The days from 0000-03-01 to 1970-01-01. Years that start in March have their leap day last.
pub(crate) const EPOCH_FROM_MARCH: i64 = 719_468;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Date {
    pub year: i64,
    pub month: u32,
    pub day: u32,
}

impl Date {
    /// The date, if it exists and is in the years 1 to 9999.
    #[inline]
    pub fn new(year: i64, month: u32, day: u32) -> Option<Self> {
        let exists = (1..=9999).contains(&year)
            && (1..=12).contains(&month)
            && (1..=days_in_month(year, month)).contains(&day);
        exists.then_some(Self { year, month, day })
    }

    #[inline]
    pub fn from_days(days: i64) -> Self {
        let from_march = days + EPOCH_FROM_MARCH;
        let era = from_march.div_euclid(DAYS_IN_400_YEARS);
        let quarter_days = 4 * from_march.rem_euclid(DAYS_IN_400_YEARS) as u32 + 3;
        let century = quarter_days / DAYS_IN_400_YEARS as u32;
        let in_century = (quarter_days % DAYS_IN_400_YEARS as u32) | 3;
        let day_of_year = in_century % 1461 / 4;
        let months_from_march = (5 * day_of_year + 2) / 153;
        let next_year = u32::from(months_from_march >= 10);
        Self {
            year: 400 * era + i64::from(100 * century + in_century / 1461 + next_year),
            month: months_from_march + 3 - 12 * next_year,
            day: day_of_year - (153 * months_from_march + 2) / 5 + 1,
        }
    }

    /// The days since 1970, for a year from -399 to a million.
    #[inline]
    pub fn days(self) -> i64 {
        let before_march = u32::from(self.month < 3);
        let year = (self.year + 400) as u32 - before_march;
        let day_of_year = (153 * (self.month + 12 * before_march - 3) + 2) / 5 + self.day - 1;
        let days = 365 * year + year / 4 - year / 100 + year / 400 + day_of_year;
        i64::from(days) - DAYS_IN_400_YEARS - EPOCH_FROM_MARCH
    }

    /// The months since January of the year 0.
    pub fn months(self) -> i64 {
        12 * self.year + i64::from(self.month) - 1
    }

    /// Adds months, clamping the day to the end of the month. `None` outside the years 1 to 9999.
    pub fn add_months(self, months: i64) -> Option<Self> {
        let months = self.months().checked_add(months)?;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) as u32 + 1);
        Self::new(year, month, self.day.min(days_in_month(year, month)))
    }

    /// The day of the year, counting from 1.
    pub fn day_of_year(self) -> i64 {
        self.days() - Self { month: 1, day: 1, ..self }.days() + 1
    }
}

#[inline]
fn days_in_month(year: i64, month: u32) -> u32 {
    const LENGTHS: [u8; 16] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0, 0, 0];
    let leap = (year & 3 == 0) & ((year % 25 != 0) | (year & 15 == 0));
    u32::from(LENGTHS[month as usize & 15]) + u32::from(leap & (month == 2))
}

/// From 0 for Monday to 6 for Sunday.
pub(crate) fn weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7)
}

/// The ISO 8601 year and week of a day: those of its week's Thursday.
pub(crate) fn iso_week(days: i64) -> (i64, i64) {
    let thursday = Date::from_days(days - weekday(days) + 3);
    (thursday.year, (thursday.day_of_year() - 1) / 7 + 1)
}

/// The Monday of the first week of an ISO 8601 year.
pub(crate) fn iso_year_start(year: i64) -> i64 {
    let fourth = Date { year, month: 1, day: 4 }.days();
    fourth - weekday(fourth)
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;

    use super::*;

    #[test]
    fn agrees_with_jiff() {
        let epoch = jiff::civil::date(1970, 1, 1);
        for days in DATES.step_by(367).chain(10_900..11_400).chain([*DATES.end()]) {
            let (date, expected) = (Date::from_days(days), epoch + days.days());
            let (month, day) = (expected.month() as u32, expected.day() as u32);
            assert_eq!(Some(date), Date::new(expected.year().into(), month, day));
            assert_eq!(date.days(), days);
            assert_eq!(days_in_month(date.year, month), expected.days_in_month() as u32);
            let week = expected.iso_week_date();
            assert_eq!(iso_week(days), (week.year().into(), week.week().into()));
        }
    }

    #[test]
    fn months_stop_at_their_end() {
        let date = Date { year: 2024, month: 1, day: 31 };
        assert_eq!(date.add_months(1), Date::new(2024, 2, 29));
        assert_eq!(date.add_months(-11), Date::new(2023, 2, 28));
        assert_eq!(date.add_months(i64::MAX), None);
    }
}
