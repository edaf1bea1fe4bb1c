//! Leads a run through its stages, and takes their results into the ledger.

use std::path::{self, Path};
use std::time::Instant;

use serde::de::DeserializeOwned;

use super::Cluster;
use super::frames::{self, encode};
use super::orders::{Cuts, Goal, Order, Outcome, Product, Share, Shipment};
use super::pass::SAMPLE_KEY_BYTES;
use super::session::{Session, Shuffled, Stage};
use super::shares::{self, Sizing, cut_rule};
use crate::engine::driver::phase_name;
use crate::engine::ledger::Ledger;
use crate::engine::{Monitor, Settings};
use crate::error::{Code, Error, Result};
use crate::formats::{InputFile, Location, Stretch};
use crate::output::{Numbering, Output, OutputWriter, Staged, WrittenPart};
use crate::plan::{Plan, Shuffle};
use crate::report::Phase;
use crate::store::{Sample, Workspace};

/// The tasks of an executor share its machine, so none can take half of that, as a local run does.
const TASK_MEMORY: u64 = 512 << 20;
const LEAST_SAMPLE_KEYS: usize = 32;

/// Refuses the standard streams, before anything is opened.
pub(in crate::engine) fn check_paths(plan: &Plan) -> Result<()> {
    let tables = plan.tables.iter().map(|table| &table.input);
    let mut paths = [&plan.input].into_iter().chain(tables).flat_map(|input| &input.paths);
    if paths.any(|path| path.is_standard_stream()) {
        return Err(unshared("stdin", "name files with `paths`, --input or --table"));
    }
    if plan.output.as_ref().and_then(Output::target).is_none() {
        return Err(unshared("stdout", "name a file or folder with `output.path` or --output"));
    }
    Ok(())
}

fn unshared(what: &str, advice: &str) -> Error {
    let message = format!("--engine spark cannot use {what}, which executors do not see; {advice}");
    Error::new(Code::InvalidOption, message)
}

/// An executor has a working directory of its own.
fn absolute(path: &Path) -> Result<path::PathBuf> {
    path::absolute(path).map_err(|cause| Error::io(format_args!("find {}", path.display()), &cause))
}

fn for_executors(mut files: Vec<InputFile>) -> Result<Vec<InputFile>> {
    for file in &mut files {
        if file.size.is_none() {
            return Err(unshared(&format!("the pipe or device {}", file.name), "name a file"));
        }
        if let Location::Path(path) = &mut file.location {
            *path = absolute(path)?;
        }
    }
    Ok(files)
}

pub(in crate::engine) struct Run<'r> {
    pub plan: &'r Plan,
    pub settings: &'r Settings,
    pub cluster: &'r Cluster,
    pub space: &'r Workspace,
    pub monitor: &'r Monitor,
}

impl Run<'_> {
    /// Does on the cluster all that comes before the commit.
    pub fn stage(
        self,
        files: Vec<InputFile>,
        table_files: Vec<Vec<InputFile>>,
        writer: OutputWriter<'_>,
        ledger: &mut Ledger<'_>,
    ) -> Result<Staged> {
        let (plan, resources, started) = (self.plan, &self.plan.resources, Instant::now());
        let files = for_executors(files)?;
        let table_files = table_files.into_iter().map(for_executors).collect::<Result<_>>()?;
        let not_a_file = |what| unshared(&format!("a pipe or device as {what}"), "name a file");
        let output = writer.outpost().ok_or_else(|| not_a_file("the output"))?;
        let log = plan.bad_records.open(true)?;
        let rejects = log.outpost();
        if rejects.is_none() && plan.bad_records.path.is_some() {
            return Err(not_a_file("`bad-records.path`"));
        }

        self.monitor.begin("start Spark", None);
        let session = Session::start(self.cluster, &plan.name, self.monitor)?;
        ledger.phases.push(phase("start Spark", started));
        (ledger.rejects, ledger.input_files) = (Some(log), files.len() as u64);
        let temp_dir = self.settings.temp_dir.as_ref().or(resources.temp_dir.as_ref());
        let shipment = Shipment {
            recipe: self.cluster.recipe.clone(),
            table_files,
            threads: self.settings.threads.or(resources.threads).unwrap_or(session.cpus_per_task),
            memory: self.settings.memory.or(resources.memory).unwrap_or(TASK_MEMORY),
            temp_dir: temp_dir.map(|folder| absolute(folder)).transpose()?,
            output,
            rejects,
        };
        let sizing = Sizing { slots: session.slots, most_task_bytes: self.cluster.task_bytes };
        let output = plan.output.as_ref().expect("the plan of a run is whole");
        let mut conductor =
            Conductor { run: self, output, session, shipment, sizing, ledger, latest: None };
        let written = conductor.run_passes(files);
        let listed = conductor.write_rejects();
        let (parts, counted_parts) = written?;
        listed.and_then(|()| writer.adopt(parts, counted_parts))
    }
}

fn phase(name: &str, started: Instant) -> Phase {
    Phase { name: name.to_owned(), seconds: started.elapsed().as_secs_f64() }
}

struct Conductor<'r, 'l, 'p> {
    run: Run<'r>,
    output: &'r Output,
    session: Session<'r>,
    shipment: Shipment,
    sizing: Sizing,
    ledger: &'l mut Ledger<'p>,
    /// What the last stage with a shuffle left there, with the bad records so far.
    latest: Option<Shuffled>,
}

impl Conductor<'_, '_, '_> {
    /// Gives the parts that were written, and under `records` the number of all the parts.
    fn run_passes(&mut self, files: Vec<InputFile>) -> Result<(Vec<WrittenPart>, usize)> {
        let input_files = files.len();
        let mut shares = self.split(files)?;
        for shuffle in self.run.plan.passes.iter().filter_map(|pass| pass.shuffle.as_ref()) {
            shares = self.shuffle(shares, shuffle)?;
        }
        let (numberings, counted_parts) = self.number(&shares, input_files)?;
        let most_parts = self.output.most_parts(input_files).unwrap_or(usize::MAX);
        let writers = most_parts.min(shares.len().max(self.sizing.slots)).max(1);
        let numberings = numberings.into_iter().chain(std::iter::repeat(Numbering::default()));
        for (share, numbering) in shares.iter_mut().zip(numberings) {
            share.goal = Goal::Output { numbering, writers };
        }

        let mut parts = Vec::new();
        self.run_pass(&shares, writers, |product| parts.extend(product.parts))?;
        self.ledger.check_share()?;
        if shares.iter().any(|share| !share.owns_parts) {
            let orders = (0..writers).map(|writer| (writer, Order::Write));
            let written = self.ask::<Vec<WrittenPart>>("write", self.latest, orders)?;
            parts.extend(written.into_iter().flatten());
        }
        Ok((parts, counted_parts))
    }

    fn split(&mut self, files: Vec<InputFile>) -> Result<Vec<Share>> {
        let bytes = self.sizing.task_bytes(files.iter().filter_map(|file| file.size).sum());
        let is_large =
            |file: &InputFile| file.codec().is_none() && file.size > Some(bytes + bytes / 2);
        let large = files.iter().filter(|file| is_large(file));
        let orders = large.map(|file| Order::Survey { file: file.clone(), bytes });
        let mut surveys = self.ask::<Vec<Stretch>>("survey", None, orders.enumerate())?.into_iter();
        let surveyed = files.into_iter().map(|file| {
            let stretches = if is_large(&file) { surveys.next() } else { None };
            (file, stretches.unwrap_or_default())
        });
        Ok(shares::of_files(surveyed, bytes, self.output))
    }

    /// Runs a pass that ends in `shuffle`, and gives the shares of the next.
    fn shuffle(&mut self, mut shares: Vec<Share>, shuffle: &Shuffle) -> Result<Vec<Share>> {
        let (plan, pass) = (self.run.plan, shares[0].pass);
        let sample_keys = (Sample::MOST_KEYS / shares.len().max(4)).max(LEAST_SAMPLE_KEYS);
        shares.iter_mut().for_each(|share| share.goal = Goal::Shuffle { sample_keys });
        let (_, sampling) = cut_rule(plan, pass, shuffle);
        let most_bytes = Sample::MOST_KEYS * SAMPLE_KEY_BYTES;
        let (mut sample, mut bytes) = (Sample::new(sampling, Sample::MOST_KEYS, most_bytes, 0), 0);
        self.run_pass(&shares, shares.len(), |product| {
            product.sample.iter().for_each(|more| sample.merge(more));
            bytes += product.shuffled_bytes;
        })?;

        let tasks = self.sizing.tasks(bytes);
        let (next, cuts) = shares::of_ranges(plan, pass + 1, &sample, tasks, self.output);
        if shares.len() > 1 || next.len() > 1 {
            let stage = Stage { name: "cut", input: self.latest, partitions: Some(next.len()) };
            let orders = (0..shares.len()).map(|index| (index, Order::Cut));
            self.run_stage::<()>(stage, &cuts, orders)?;
        }
        Ok(next)
    }

    /// Where a part ends depends on all the records before it, so the last pass is first run only
    /// to count them. It meets the same errors again when it writes.
    fn number(&mut self, shares: &[Share], input_files: usize) -> Result<(Vec<Numbering>, usize)> {
        if !self.output.needs_numbering() {
            return Ok((Vec::new(), 0));
        }
        let outcomes = self.ask::<Outcome>("count", self.latest, orders(shares))?;
        let counts: Vec<_> = outcomes.into_iter().map(|outcome| outcome.product.counts).collect();
        Ok(self.output.number(&counts, input_files))
    }

    /// Runs the shares of a pass into so many `partitions`, and accounts for them in order.
    fn run_pass(
        &mut self,
        shares: &[Share],
        partitions: usize,
        mut keep: impl FnMut(Product),
    ) -> Result<()> {
        let (plan, input) = (self.run.plan, self.latest);
        let name = &phase_name(plan, shares[0].pass);
        let stage = Stage { name, input, partitions: Some(partitions) };
        let outcomes = self.run_stage::<Outcome>(stage, &Cuts::new(), orders(shares))?;
        for (share, mut outcome) in shares.iter().zip(outcomes) {
            let borne = self.bad_records();
            if borne > 0 && !plan.bad_records.bears(borne + outcome.accounts.bad_records) {
                // The share did not know of the bad records before it, and went past the fatal one.
                let again = Order::Pass(Share { borne, ..share.clone() });
                let again = self.ask(name, input, [(share.index, again)])?.pop();
                outcome = again.ok_or_else(frames::damaged)?;
            }
            let counted = self.ledger.absorb(share.pass, outcome.accounts);
            counted
                .and(outcome.error.map_or(Ok(()), |(code, text)| Err(Error::new(code, text))))?;
            keep(outcome.product);
        }
        Ok(())
    }

    fn bad_records(&self) -> u64 {
        self.ledger.rejects.as_ref().map_or(0, |log| log.count())
    }

    fn write_rejects(&mut self) -> Result<()> {
        let count = self.bad_records();
        let listed = self.latest.filter(|_| count > 0 && self.shipment.rejects.is_some());
        let Some(input) = listed else { return Ok(()) };
        let order = (input.aside(), Order::Rejects { count });
        let parcel = self.ask("rejects", listed, [order])?.pop().ok_or_else(frames::damaged)?;
        self.ledger.rejects.as_ref().map_or(Ok(()), |log| log.publish_parcel(parcel))
    }

    /// Runs a stage only for its answers.
    fn ask<T: DeserializeOwned>(
        &mut self,
        name: &str,
        input: Option<Shuffled>,
        orders: impl IntoIterator<Item = (usize, Order)>,
    ) -> Result<Vec<T>> {
        self.run_stage(Stage { name, input, partitions: None }, &Cuts::new(), orders)
    }

    /// Each order comes with the partition of the input that its task reads.
    fn run_stage<T: DeserializeOwned>(
        &mut self,
        stage: Stage<'_>,
        cuts: &Cuts,
        orders: impl IntoIterator<Item = (usize, Order)>,
    ) -> Result<Vec<T>> {
        let orders = orders.into_iter().map(|(partition, order)| Ok((partition, encode(&order)?)));
        let (orders, started) = (orders.collect::<Result<Vec<_>>>()?, Instant::now());
        if orders.is_empty() {
            return Ok(Vec::new());
        }
        self.run.monitor.begin(stage.name, None);
        let ran = self.session.run(stage, &encode(&(&self.shipment, cuts))?, &orders);
        self.ledger.phases.push(phase(stage.name, started));
        let (results, shuffled) = ran?;
        self.latest = shuffled.or(self.latest);
        let answer = |result: Vec<u8>| {
            let (spilled_bytes, answer): (u64, T) = frames::decode(&result)?;
            self.run.space.count_spilled(spilled_bytes as usize);
            Ok(answer)
        };
        results.into_iter().map(answer).collect()
    }
}

fn orders(shares: &[Share]) -> impl Iterator<Item = (usize, Order)> {
    shares.iter().map(|share| (share.index, Order::Pass(share.clone())))
}
