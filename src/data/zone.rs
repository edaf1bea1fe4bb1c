//! Time zones, from the database that is built into the binary.

#[derive(Debug, Clone)]
pub(crate) struct Zone(jiff::tz::TimeZone);

impl Zone {
    pub const UTC: Self = Self(jiff::tz::TimeZone::UTC);

    /// The zone with this IANA name, or a message that says why there is none.
    pub fn named(name: &str) -> Result<Self, String> {
        todo!()
    }
}
