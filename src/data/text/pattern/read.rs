//! Reading text by a pattern, as `strptime` does.

use super::{Item, MONTHS, Part, Pattern, PatternError, WEEKDAYS};
use crate::data::calendar::{self, DATES, DAY, Date, SECOND};
use crate::data::text::Fault;
use crate::data::text::time::{Cursor, Offset, Reading, require, time_of_day};

impl Pattern {
    /// A pattern to read with. It must give a date without a guess.
    pub fn for_reading(source: &str) -> Result<Self, PatternError> {
        let pattern = Self::new(source)?;
        match pattern.flaw() {
            None => Ok(pattern),
            Some((flaw, help)) => Err(PatternError {
                span: 0..source.len(),
                message: format!("the format `{source}` {flaw}"),
                help: help.to_owned(),
            }),
        }
    }

    /// Whether the text is a count of seconds, and so has no date of its own.
    pub(in crate::data::text) fn is_unix(&self) -> bool {
        self.items.contains(&Item::UnixSeconds)
    }

    fn flaw(&self) -> Option<(&'static str, &'static str)> {
        const MONTH_OR_MINUTE: &str = "`%m` is the month and `%M` the minute";
        let count = |wanted: &[Part]| {
            let parts = self.items.iter().filter_map(|item| match item {
                Item::Number { part, .. } => Some(*part),
                Item::MonthName { .. } => Some(Part::Month),
                _ => None,
            });
            parts.filter(|part| wanted.contains(part)).count()
        };
        let has = |part| count(&[part]) > 0;
        Some(if self.items.iter().all(|item| matches!(item, Item::Literal(_))) {
            ("has no `%` part", "write a pattern such as `'%d.%m.%Y %H:%M'`, `unix` or `unix-ms`")
        } else if self.is_unix() {
            return None;
        } else if has(Part::WeekFromSunday) || has(Part::WeekFromMonday) {
            ("has `%U` or `%W`, which cannot be read", "read ISO weeks, as in `%G-W%V-%u`")
        } else if has(Part::IsoYear) != has(Part::IsoWeek) {
            ("has only one of `%G` and `%V`", "an ISO week goes with its year: `%G-W%V`")
        } else if count(&[Part::Year, Part::YearOfCentury, Part::IsoYear]) == 0 {
            (
                "has no year",
                "add `%Y`; if the text has none, put one in: `set: {at: \"'2026 ' || at\"}`",
            )
        } else if has(Part::Day) && !has(Part::Month) {
            ("has a day but no month", MONTH_OR_MINUTE)
        } else if has(Part::Minute) && count(&[Part::Hour, Part::Hour12]) == 0 {
            ("has a minute but no hour", MONTH_OR_MINUTE)
        } else if has(Part::Second) && !has(Part::Minute) {
            ("has a second but no minute", MONTH_OR_MINUTE)
        } else if count(&[Part::Month]) > 1 || count(&[Part::Minute]) > 1 {
            ("has the month or the minute twice", MONTH_OR_MINUTE)
        } else if has(Part::Hour12) && !self.items.contains(&Item::Meridiem) {
            ("has a 12-hour clock without AM or PM", "add `%p`, or write `%H` for 24 hours")
        } else {
            return None;
        })
    }

    pub(in crate::data::text) fn read<'t>(&self, text: &'t [u8]) -> Result<Reading<'t>, Fault> {
        let mut cursor = Cursor(text);
        let mut found = Found::default();
        for &item in &self.items {
            found.read(item, &mut cursor)?;
        }
        cursor.end()?;
        if let Some((negative, seconds)) = found.unix {
            let micros = seconds * SECOND + found.fraction;
            let wall = if negative { -micros } else { micros };
            return Ok(Reading { wall, offset: Offset::Given(0) });
        }
        let days = found.days().ok_or(Fault::NoSuchDate)?;
        let time = time_of_day(found.hour()?, found.minute, found.second)?;
        Ok(Reading { wall: days * DAY + time + found.fraction, offset: found.offset })
    }
}

/// The parts that a text has given so far.
#[derive(Debug, Default)]
struct Found<'t> {
    year: i64,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    iso_year: i64,
    iso_week: Option<i64>,
    /// From 0 for Monday.
    weekday: i64,
    hour: i64,
    afternoon: Option<bool>,
    minute: i64,
    second: i64,
    fraction: i64,
    offset: Offset<'t>,
    /// Whether it is before 1970, and by how many seconds it differs.
    unix: Option<(bool, i64)>,
}

impl<'t> Found<'t> {
    #[inline]
    fn read(&mut self, item: Item, cursor: &mut Cursor<'t>) -> Result<(), Fault> {
        match item {
            Item::Literal(byte) if byte.is_ascii_whitespace() => {
                cursor.take_while(usize::MAX, u8::is_ascii_whitespace);
            }
            Item::Literal(byte) => require(cursor.eat_word(&[byte]))?,
            Item::Number { part, width, .. } => {
                cursor.eat(b' ');
                // A short year would silently be read as one in antiquity.
                let is_year = matches!(part, Part::Year | Part::YearOfCentury | Part::IsoYear);
                let least = if is_year { width } else { 1 };
                self.set(part, cursor.number(least.into(), width.into())?)?;
            }
            Item::MonthName { .. } => self.month = Some(read_name(cursor, &MONTHS)? + 1),
            Item::WeekdayName { .. } => self.weekday = read_name(cursor, &WEEKDAYS)?,
            Item::Meridiem => {
                let afternoon = cursor.eat_word(b"PM");
                require(afternoon || cursor.eat_word(b"AM"))?;
                self.afternoon = Some(afternoon);
            }
            Item::Fraction { .. } => self.fraction = cursor.fraction()?,
            Item::OptionalFraction => self.fraction = cursor.optional_fraction()?,
            Item::Offset { .. } => self.offset = Offset::Given(cursor.offset()?),
            Item::ZoneName => self.read_zone_name(cursor)?,
            Item::UnixSeconds => self.unix = Some((cursor.eat(b'-'), cursor.number(1, 12)?)),
        }
        Ok(())
    }

    #[inline]
    fn set(&mut self, part: Part, number: i64) -> Result<(), Fault> {
        match part {
            Part::Year => self.year = number,
            Part::YearOfCentury => self.year = number + if number < 69 { 2000 } else { 1900 },
            Part::IsoYear => self.iso_year = number,
            Part::Month => self.month = Some(number),
            Part::Day => self.day = Some(number),
            Part::DayOfYear => self.day_of_year = Some(number),
            Part::IsoWeek => self.iso_week = Some(number),
            Part::IsoWeekday if (1..=7).contains(&number) => self.weekday = number - 1,
            Part::WeekdayFromSunday if number < 7 => self.weekday = (number + 6) % 7,
            Part::Hour12 if !(1..=12).contains(&number) => return Err(Fault::NoSuchTime),
            Part::Hour | Part::Hour12 => self.hour = number,
            Part::Minute => self.minute = number,
            Part::Second => self.second = number,
            _ => return Err(Fault::NoSuchDate),
        }
        Ok(())
    }

    fn read_zone_name(&mut self, cursor: &mut Cursor<'t>) -> Result<(), Fault> {
        let name = cursor.take_while(usize::MAX, u8::is_ascii_alphabetic);
        let offset = match name {
            [] => Offset::Given(cursor.offset()?),
            b"Z" | b"UT" | b"UTC" | b"GMT" => Offset::Given(0),
            _ => Offset::Abbreviated(str::from_utf8(name).map_err(|_| Fault::Spelling)?),
        };
        // An offset in figures says more than a name.
        if matches!(self.offset, Offset::Absent) {
            self.offset = offset;
        }
        Ok(())
    }

    fn days(&self) -> Option<i64> {
        let date = |month: i64, day: i64| Date::new(self.year, month as u32, day as u32);
        match (self.iso_week, self.day_of_year) {
            (Some(week), _) => {
                let days = calendar::iso_year_start(self.iso_year) + 7 * (week - 1) + self.weekday;
                let exists = calendar::iso_week(days) == (self.iso_year, week);
                (exists && DATES.contains(&days)).then_some(days)
            }
            (None, Some(day)) => {
                let days = date(1, 1)?.days() + day - 1;
                (Date::from_days(days).year == self.year).then_some(days)
            }
            (None, None) => date(self.month.unwrap_or(1), self.day.unwrap_or(1)).map(Date::days),
        }
    }

    fn hour(&self) -> Result<i64, Fault> {
        match (self.afternoon, self.hour) {
            (Some(afternoon), ..=12) => Ok(self.hour % 12 + if afternoon { 12 } else { 0 }),
            (Some(false), _) => Err(Fault::NoSuchTime),
            _ => Ok(self.hour),
        }
    }
}

/// The position of the English name that comes next, in full or as its first three letters.
fn read_name(cursor: &mut Cursor<'_>, names: &[&str]) -> Result<i64, Fault> {
    let found = names.iter().position(|name| cursor.eat_word(&name.as_bytes()[..3]));
    let position = found.ok_or(Fault::Spelling)?;
    cursor.eat_word(&names[position].as_bytes()[3..]);
    Ok(position as i64)
}
