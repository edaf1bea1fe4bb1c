//! What the probes of a trace report.

use super::token::Token;

#[derive(Debug)]
pub(crate) struct Sighting {
    pub probe: usize,
    pub seen: Seen,
}

#[derive(Debug)]
pub(crate) enum Seen {
    Records {
        count: u64,
        first: Vec<SeenRecord>,
    },
    /// Pairs of a group, and of something that goes into it.
    Members(Vec<(Token, Token)>),
    /// A step after the probe has failed on a record that it picked.
    Refused {
        step: &'static str,
        stage: usize,
        refusal: Refusal,
    },
}

#[derive(Debug)]
pub(crate) struct SeenRecord {
    pub json: String,
    pub tokens: Vec<Token>,
}

#[derive(Debug, Clone)]
pub(crate) enum Refusal {
    Bad(String),
    /// By `on-error`. Steps spare themselves a message then.
    Dropped,
}

impl Refusal {
    pub fn message(&self) -> Option<&str> {
        match self {
            Self::Bad(message) => Some(message),
            Self::Dropped => None,
        }
    }
}

/// The origins of the records that the latest probe has picked, in order.
#[derive(Debug, Default)]
pub(super) struct Watched {
    pub probe: usize,
    pub origins: Vec<u32>,
}

impl Sighting {
    /// The approximate memory that it holds.
    pub fn bytes(&self) -> usize {
        match &self.seen {
            Seen::Records { first, .. } => first.iter().map(|it| it.json.len() + 96).sum(),
            Seen::Members(members) => size_of_val(&members[..]),
            Seen::Refused { refusal, .. } => {
                size_of::<Self>() + refusal.message().map_or(0, str::len)
            }
        }
    }
}
