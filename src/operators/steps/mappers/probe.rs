//! The step that reports some of the records that pass it, which the planner adds for a trace.

use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use foldhash::HashSet;

use crate::data::scalar::record_to_json;
use crate::data::{Batch, Field, Zone};
use crate::error::{Code, Error, Result};
use crate::expr::Expr;
use crate::operators::join::JoinTables;
use crate::operators::steps::kernel::{Kernel, Next};
use crate::operators::steps::sighting::{Seen, SeenRecord, Sighting, Watched};
use crate::operators::steps::step::Step;
use crate::operators::steps::token::{GroupKey, Token, Tokens};

/// What all the probes of a plan look for. It changes between runs, and between the passes of one.
#[derive(Debug, Default)]
pub(crate) struct Watch(RwLock<Watchlist>);

#[derive(Debug, Default)]
pub(crate) struct Watchlist {
    pub tokens: HashSet<Token>,
    /// The probes that pass nothing on, as the run has no use for what follows them.
    pub last_probes: Vec<usize>,
}

impl Watch {
    fn read(&self) -> RwLockReadGuard<'_, Watchlist> {
        self.0.read().expect("no worker has panicked")
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, Watchlist> {
        self.0.write().expect("no worker has panicked")
    }
}

/// Which records a probe reports.
#[derive(Debug)]
pub(crate) enum Picks {
    /// Those that have a token on the watchlist.
    Watched(Tokens),
    Where(Expr),
}

/// What it says about them.
#[derive(Debug)]
pub(crate) enum Reports {
    /// Their number, and for the first `most` these fields and their tokens.
    Records { fields: Vec<(usize, Field)>, tokens: Tokens, most: usize, zone: Zone },
    /// The groups that they go into.
    Members { key: GroupKey, tokens: Tokens },
    /// Only that the next step refuses them, which every probe does.
    Refusals,
}

#[derive(Debug)]
pub(crate) struct Probe {
    pub id: usize,
    pub picks: Picks,
    pub reports: Reports,
    pub watch: Arc<Watch>,
}

impl Probe {
    fn pick(&self, batch: &Batch<'_>, list: &Watchlist) -> Result<Vec<u32>> {
        let mut rows = Vec::new();
        match &self.picks {
            Picks::Where(condition) => {
                let mut failures = Vec::new();
                rows = condition.matching(batch, &mut failures);
                if let Some(failure) = failures.iter().min_by_key(|failure| failure.row) {
                    let message = format!("`--where` fails on a record: {}", failure.message);
                    return Err(Error::new(Code::InvalidOption, message));
                }
            }
            Picks::Watched(_) if list.tokens.is_empty() => {}
            Picks::Watched(tokens) => tokens.each(batch, |row, token| {
                if list.tokens.contains(&token) && rows.last() != Some(&row) {
                    rows.push(row);
                }
            }),
        }
        Ok(rows)
    }

    fn report(&self, batch: &Batch<'_>, rows: &[u32]) -> Option<Seen> {
        Some(match &self.reports {
            Reports::Refusals => return None,
            Reports::Members { key, tokens } => {
                let (picked, mut members) = (batch.take(rows), Vec::new());
                let groups = key.tokens(&picked);
                tokens.each(&picked, |row, token| members.push((groups[row as usize], token)));
                members.dedup();
                Seen::Members(members)
            }
            Reports::Records { fields, tokens, most, zone } => {
                let shown = batch.take(&rows[..rows.len().min(*most)]);
                let (columns, fields): (Vec<_>, Vec<_>) =
                    fields.iter().map(|(at, it)| (shown.columns[*at].clone(), it.clone())).unzip();
                let record = |row| SeenRecord {
                    json: record_to_json(&fields, &columns, row, zone),
                    tokens: Vec::new(),
                };
                let mut first: Vec<_> = (0..shown.len()).map(record).collect();
                tokens.each(&shown, |row, token| first[row as usize].tokens.push(token));
                Seen::Records { count: rows.len() as u64, first }
            }
        })
    }
}

impl Step for Probe {
    fn can_reject(&self) -> bool {
        false
    }

    fn prune_columns(&mut self, live: &[bool]) -> Vec<bool> {
        let mut columns = match &self.picks {
            Picks::Watched(tokens) => tokens.reads(),
            Picks::Where(condition) => Vec::from_iter(condition.reads()),
        };
        match &self.reports {
            Reports::Records { fields, tokens, .. } => {
                columns.extend(fields.iter().map(|(column, _)| *column).chain(tokens.reads()));
            }
            Reports::Members { key, tokens } => {
                columns.extend(key.reads().into_iter().chain(tokens.reads()));
            }
            Reports::Refusals => {}
        }
        let mut read = live.to_vec();
        columns.into_iter().for_each(|column| read[column] = true);
        read
    }

    fn kernel<'p>(&'p self, _: &'p JoinTables) -> Box<dyn Kernel + 'p> {
        Box::new(self)
    }
}

impl Kernel for &Probe {
    fn push(&mut self, batch: Batch<'_>, next: &mut Next<'_, '_>) -> Result<()> {
        let list = self.watch.read();
        let (rows, is_last) = (self.pick(&batch, &list)?, list.last_probes.contains(&self.id));
        // Reporting may add to the list.
        drop(list);
        if let Some(seen) = (!rows.is_empty()).then(|| self.report(&batch, &rows)).flatten() {
            next.report(Sighting { probe: self.id, seen })?;
        }
        if is_last {
            return Ok(());
        }
        let origins = rows.iter().map(|&row| batch.origins[row as usize]).collect();
        next.push_watched(batch, Watched { probe: self.id, origins })
    }
}
