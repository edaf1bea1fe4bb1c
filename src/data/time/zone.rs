//! Time zones, from the database that is built into the binary.
//!
//! Instants, wall-clock times and offsets are all in microseconds.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::calendar::{DATES, DAY, SECOND};
use crate::data::messages::{excerpt, nearest};

/// Offsets before this instant, the start of 2100, come from a table.
const TABLE_END: i64 = 4_102_444_800 * SECOND;

/// A time zone. UTC has no rules, so a typical job does no lookups.
#[derive(Debug, Clone)]
pub(crate) struct Zone(Option<Arc<Rules>>);

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(|rules| &rules.zone) == other.0.as_ref().map(|rules| &rules.zone)
    }
}

#[derive(Debug)]
struct Rules {
    zone: TimeZone,
    /// The instants at which the offset changes.
    changes: Vec<i64>,
    /// The offset before each change, and the one after the last.
    offsets: Vec<i64>,
}

/// The instants that correspond to a wall-clock time in a zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WallTime {
    Once(i64),
    Repeated {
        earlier: i64,
        later: i64,
    },
    /// The clocks skipped this time. `later` is when they would have shown it without the jump.
    Skipped {
        later: i64,
    },
}

impl Zone {
    pub const UTC: Self = Self(None);

    /// The zone with this IANA name, or a message that says why there is none.
    pub fn named(name: &str) -> Result<Self, String> {
        if name.eq_ignore_ascii_case("UTC") {
            return Ok(Self::UTC);
        }
        match TimeZoneDatabase::bundled().get(name) {
            Ok(zone) if !zone.is_unknown() => Ok(Self(Some(Arc::new(Rules::new(zone))))),
            _ => Err(unknown_zone(name)),
        }
    }

    pub fn name(&self) -> &str {
        self.0.as_ref().and_then(|rules| rules.zone.iana_name()).unwrap_or("UTC")
    }

    /// How far the clocks are ahead of UTC at an instant.
    #[inline]
    pub fn offset_at(&self, instant: i64) -> i64 {
        self.0.as_ref().map_or(0, |rules| rules.offset_at(instant))
    }

    /// The wall-clock time at an instant.
    #[inline]
    pub fn wall(&self, instant: i64) -> i64 {
        instant.saturating_add(self.offset_at(instant))
    }

    /// The date at an instant, as days since 1970.
    #[inline]
    pub fn day_of(&self, instant: i64) -> i64 {
        self.wall(instant).div_euclid(DAY)
    }

    /// Whether an instant is a valid `timestamp`: it is in the years 1 to 9999, in this zone or in UTC.
    #[inline]
    pub fn holds(&self, instant: i64) -> bool {
        const INSTANTS: std::ops::Range<i64> = *DATES.start() * DAY..(*DATES.end() + 1) * DAY;
        INSTANTS.contains(&instant) || INSTANTS.contains(&self.wall(instant))
    }

    /// Finds the instants of a wall-clock time in or near the years 1 to 9999.
    #[inline]
    pub fn locate(&self, wall: i64) -> WallTime {
        // No offset reaches a day, and no zone changes its offset twice in two days.
        let (before, after) = (self.offset_at(wall - DAY), self.offset_at(wall + DAY));
        if before == after {
            return WallTime::Once(wall - before);
        }
        let applies = |offset| self.offset_at(wall - offset) == offset;
        match (applies(before), applies(after)) {
            (true, true) => WallTime::Repeated { earlier: wall - before, later: wall - after },
            (true, false) => WallTime::Once(wall - before),
            (false, true) => WallTime::Once(wall - after),
            (false, false) => WallTime::Skipped { later: wall - before },
        }
    }

    /// Converts a computed wall-clock time to an instant. A repeated time gives the earlier instant, and a
    /// skipped time gives one after the jump.
    #[inline]
    pub fn instant(&self, wall: i64) -> i64 {
        match self.locate(wall) {
            WallTime::Once(instant)
            | WallTime::Repeated { earlier: instant, .. }
            | WallTime::Skipped { later: instant } => instant,
        }
    }

    /// Whether the zone goes by `abbreviation`, such as `CEST`, at an instant.
    pub fn is_called(&self, abbreviation: &str, instant: i64) -> bool {
        self.0.as_ref().is_some_and(|rules| {
            let info = rules.zone.to_offset_info(nearest_timestamp(instant));
            info.abbreviation().eq_ignore_ascii_case(abbreviation)
        })
    }
}

impl Rules {
    fn new(zone: TimeZone) -> Self {
        let mut changes = Vec::new();
        let mut offsets = vec![offset_by_rule(&zone, i64::MIN)];
        for change in zone.following(Timestamp::MIN) {
            let instant = change.timestamp().as_microsecond();
            if instant >= TABLE_END {
                break;
            }
            changes.push(instant);
            offsets.push(i64::from(change.offset().seconds()) * SECOND);
        }
        Self { zone, changes, offsets }
    }

    #[inline]
    fn offset_at(&self, instant: i64) -> i64 {
        if instant < TABLE_END {
            self.offsets[self.changes.partition_point(|&change| change <= instant)]
        } else {
            offset_by_rule(&self.zone, instant)
        }
    }
}

#[cold]
fn offset_by_rule(zone: &TimeZone, instant: i64) -> i64 {
    i64::from(zone.to_offset(nearest_timestamp(instant)).seconds()) * SECOND
}

fn nearest_timestamp(instant: i64) -> Timestamp {
    let limit = if instant < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second(instant.div_euclid(SECOND)).unwrap_or(limit)
}

fn unknown_zone(typed: &str) -> String {
    let database = TimeZoneDatabase::bundled();
    let names: Vec<String> = database.available().map(|name| name.as_str().to_owned()).collect();
    let names = || names.iter().map(String::as_str);
    let city = format!("/{}", typed.replace(' ', "_").to_lowercase());
    let by_city = names().find(|name| name.to_lowercase().ends_with(&city));
    let by_spelling = || nearest(typed, names().filter(|name| name.contains('/')));
    let advice = match by_city.or_else(by_spelling) {
        Some(name) => format!("did you mean `{name}`?"),
        None => "write an IANA name such as `Europe/Berlin`, `America/New_York` or `UTC`".into(),
    };
    format!("unknown time zone {}; {advice}", excerpt(typed))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::time::calendar::{Date, HOUR, MINUTE};

    #[test]
    fn every_instant_near_a_change_is_found_from_its_wall_time() {
        for name in ["Europe/Berlin", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca"] {
            let zone = Zone::named(name).unwrap();
            let rules = zone.0.as_ref().unwrap();
            let steps = [-HOUR, -1, 0, 29 * MINUTE, 2 * HOUR, 40_000 * DAY];
            for instant in rules.changes.iter().flat_map(|change| steps.map(|step| change + step)) {
                assert_eq!(zone.offset_at(instant), offset_by_rule(&rules.zone, instant));
                match zone.locate(zone.wall(instant)) {
                    WallTime::Once(found) => assert_eq!(found, instant),
                    WallTime::Repeated { earlier, later } => {
                        assert!(earlier < later && [earlier, later].contains(&instant));
                    }
                    WallTime::Skipped { .. } => panic!("{name} skips {instant}"),
                }
            }
        }
    }

    #[test]
    fn a_skipped_time_moves_past_the_jump() {
        let zone = Zone::named("Europe/Berlin").unwrap();
        let wall = Date { year: 2024, month: 3, day: 31 }.days() * DAY + 150 * MINUTE;
        assert_eq!(zone.wall(zone.instant(wall)), wall + HOUR);
    }

    #[test]
    fn an_unknown_name_gets_the_nearest() {
        assert!(Zone::named("Europe/Berlim").unwrap_err().contains("mean `Europe/Berlin`"));
        assert!(Zone::named("new york").unwrap_err().contains("mean `America/New_York`"));
        assert!(Zone::named("Etc/Unknown").is_err());
    }
}
