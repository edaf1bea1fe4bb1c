//! Takes the pieces of a run in order, and keeps its accounts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::data::OwnedValue;
use crate::error::{Code, Error, Result};
use crate::exec::{GroupCount, Piece};
use crate::output::{OutputWriter, RejectLog};
use crate::plan::{Meter, Plan};
use crate::report::{BUILT_IN_COUNTERS, BadRecord, Phase, Report, StepFlow};
use crate::steps::Tally;

pub(super) struct Ledger<'p> {
    plan: &'p Plan,
    /// `None` bears any number of bad records, and keeps them all in `borne`.
    pub rejects: Option<RejectLog>,
    borne: Vec<BadRecord>,
    pub input_files: u64,
    input_bytes: u64,
    input_records: u64,
    skipped_lines: u64,
    groups: GroupCount,
    /// The records at each step of each pass.
    passes: Vec<Tally>,
    own_counters: Tally,
    pub phases: Vec<Phase>,
    /// The records that a trial keeps.
    pub records: Vec<Vec<OwnedValue>>,
}

/// What another process counted in its share of one pass.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Accounts {
    input_bytes: u64,
    input_records: u64,
    skipped_lines: u64,
    groups: GroupCount,
    tally: Tally,
    pub bad_records: u64,
    first_bad_records: Vec<BadRecord>,
}

impl<'p> Ledger<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let plain = plan.counters.iter().filter(|counter| !counter.by);
        let counters: BTreeMap<_, _> = plain.map(|counter| (counter.name.clone(), 0)).collect();
        Self {
            plan,
            rejects: None,
            borne: Vec::new(),
            input_files: 0,
            input_bytes: 0,
            input_records: 0,
            skipped_lines: 0,
            groups: GroupCount::default(),
            passes: vec![Tally::default(); plan.passes.len()],
            own_counters: Tally { records: Vec::new(), counters },
            phases: Vec::new(),
            records: Vec::new(),
        }
    }

    /// Takes a piece of the pass numbered `pass`.
    pub fn take(
        &mut self,
        pass: usize,
        mut piece: Piece,
        output: Option<&OutputWriter<'_>>,
    ) -> Result<()> {
        self.input_bytes += piece.input_bytes;
        self.input_records += piece.input_records;
        self.skipped_lines += piece.skipped_lines;
        if self.plan.groups_pass == Some(pass) {
            self.groups.extend(piece.groups);
        }
        let counted = self.count_own(&mut piece.tally);
        self.passes[pass].merge(piece.tally);
        for record in piece.bad_records {
            match &mut self.rejects {
                Some(log) => log.add(record)?,
                None => self.borne.push(record),
            }
        }
        piece.error.map_or(counted, Err)?;
        self.records.append(&mut piece.records);
        output.zip(piece.fragment).map_or(Ok(()), |(output, fragment)| output.append(fragment))
    }

    /// Takes a piece of a table, where no record may be bad.
    pub fn take_of_table(&mut self, table: &str, mut piece: Piece) -> Result<()> {
        let outcome = match piece.bad_records.into_iter().next() {
            Some(BadRecord { source, step, error, .. }) => {
                let place = source.map_or(String::new(), |(file, line)| format!("{file}:{line}: "));
                Err(Error::new(Code::BadRecord, format!("{place}{step}: {error}")))
            }
            None => piece.error.map_or_else(|| self.count_own(&mut piece.tally), Err),
        };
        outcome.map_err(|error| error.at(format_args!("in the table `{table}`")))
    }

    /// What it has counted in the pass numbered `pass`, less `borne` earlier bad records.
    pub fn into_accounts(mut self, pass: usize, borne: u64) -> Accounts {
        let log = self.rejects.as_ref();
        Accounts {
            input_bytes: self.input_bytes,
            input_records: self.input_records,
            skipped_lines: self.skipped_lines,
            groups: self.groups,
            tally: Tally { counters: self.own_counters.counters, ..self.passes.swap_remove(pass) },
            bad_records: log.map_or(0, |log| log.count() - borne),
            first_bad_records: log.map_or(Vec::new(), |log| log.first().to_vec()),
        }
    }

    /// Takes the accounts of the next share of the pass numbered `pass`.
    pub fn absorb(&mut self, pass: usize, accounts: Accounts) -> Result<()> {
        let Accounts { input_bytes, input_records, skipped_lines, groups, tally, .. } = accounts;
        if let Some(log) = &mut self.rejects {
            log.absorb(accounts.bad_records, accounts.first_bad_records);
        }
        let counts =
            Piece { input_bytes, input_records, skipped_lines, groups, tally, ..Piece::default() };
        self.take(pass, counts, None)
    }

    /// Judges a limit on the share of bad records, once all the input is read.
    pub fn check_share(&self) -> Result<()> {
        self.rejects.as_ref().map_or(Ok(()), |log| log.check_share(self.input_records))
    }

    fn count_own(&mut self, tally: &mut Tally) -> Result<()> {
        self.own_counters
            .merge(Tally { records: Vec::new(), counters: std::mem::take(&mut tally.counters) });
        self.own_counters.check_limits(&self.plan.counters)
    }

    fn records_at(&self, meter: Meter) -> u64 {
        self.passes[meter.pass].records.get(meter.steps).copied().unwrap_or(0)
    }

    /// The accounts so far.
    pub fn report(&self, spilled_bytes: u64) -> Report {
        let plan = self.plan;
        let mut records = self.input_records;
        let steps = plan.flow.iter().map(|(line, meter)| StepFlow {
            stage: line.stage,
            name: line.name.to_owned(),
            detail: line.detail.clone(),
            records_in: std::mem::replace(&mut records, self.records_at(*meter)),
            records_out: records,
        });
        let steps = steps.collect();
        let (bad_records, first_bad_records) = match &self.rejects {
            Some(log) => (log.count(), log.first()),
            None => (self.borne.len() as u64, &self.borne[..]),
        };
        let built_in = [
            self.input_files,
            self.input_bytes,
            self.input_records,
            self.skipped_lines,
            bad_records,
            self.records_at(plan.map_output),
            self.groups.count,
            records,
            spilled_bytes,
        ];
        let built_in = BUILT_IN_COUNTERS.map(str::to_owned).into_iter().zip(built_in);
        Report {
            job: plan.name.clone(),
            counters: built_in.chain(self.own_counters.counters.clone()).collect(),
            phases: self.phases.clone(),
            steps,
            first_bad_records: first_bad_records.to_vec(),
            ..Report::default()
        }
    }
}
