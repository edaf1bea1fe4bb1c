//! Compiles a job file to a typed plan. `spec` reads the file, `compile` binds it and `lower`, with
//! `builder`, makes the `graph` of passes.
//!
//! Binding resolves every name and type, stage by stage as they were written. Lowering then turns
//! the stages into passes, each of which takes records from its sources through chains of steps to
//! sorts, programs, tables and outputs. `liveness` works backwards to find which fields each has to carry, and
//! `caching` what the first pass depends on. `tracing` adds the steps of a trace.

mod bad_records;
mod branch;
mod builder;
mod caching;
mod checks;
mod compile;
mod graph;
mod kept_union;
pub(crate) mod literal;
mod liveness;
mod lower;
mod outline;
mod outputs;
mod overlap;
mod programs;
mod request;
mod resources;
mod shuffle;
mod source;
mod sources;
pub(crate) mod spec;
mod stage;
mod tracing;

use std::path::Path;

use self::checks::Checks;
use crate::data::Zone;
use crate::operators::input::Input;
use crate::operators::join::Join;
use crate::operators::output::Output;
use crate::operators::steps::CounterName;
use crate::storage::{InputFile, Location};
use crate::tuning::Tuning;

pub(crate) use bad_records::{BadRecords, Max};
pub(crate) use branch::Branch;
pub(crate) use caching::{CachePlan, CachedPass, CachedSource};
pub(crate) use graph::{
    CountPoint, FlowLine, Pass, RejectScope, Segment, Sink, Source, SourceKind,
};
pub(crate) use outline::{LineRole, Outline, OutlineBranch, OutlineLine};
pub(crate) use programs::{Division, PlanProgram};
pub(crate) use request::{CacheRequest, Extent, ParamSource, PlanRequest, TraceRequest};
pub(crate) use resources::Resources;
pub(crate) use shuffle::{RecordSort, Shuffle};
pub(crate) use source::{PlanSource, compile};
pub(crate) use tracing::{Marked, TracePlan};

#[derive(Debug)]
pub(crate) struct Plan {
    pub name: String,
    job_file: Location,
    imports: Vec<Location>,
    pub zone: Zone,
    pub tuning: Tuning,
    /// Those of the tables, then the job's own.
    pub inputs: Vec<PlanInput>,
    /// Empty if the plan was asked to stop early.
    pub outputs: Vec<PlanOutput>,
    /// In running order. Each shuffle is filled by one pass and read by one later pass.
    pub passes: Vec<Pass>,
    pub segments: Vec<Segment>,
    pub shuffles: Vec<Shuffle>,
    pub programs: Vec<PlanProgram>,
    pub bad_records: BadRecords,
    pub checks: Checks,
    pub counters: Vec<CounterName>,
    pub resources: Resources,
    pub cache: Option<CachePlan>,
    pub trace: Option<TracePlan>,
    pub flow: Vec<FlowLine>,
    pub reject_scopes: Vec<RejectScope>,
    /// Where the records that leave the first stage's `map` are counted.
    pub map_output: CountPoint,
    /// The segment that the first stage's groups enter, if it has any.
    pub groups_segment: Option<usize>,
    /// Set if an input keeps its columns, so that the plan depends on the headers of its files.
    pub source: Option<PlanSource>,
}

#[derive(Debug)]
pub(crate) struct PlanInput {
    pub branch: Branch,
    pub input: Input,
}

impl PlanInput {
    pub fn is_table(&self) -> bool {
        matches!(self.branch, Branch::Table(_))
    }
}

#[derive(Debug)]
pub(crate) struct PlanOutput {
    pub branch: Branch,
    pub output: Output,
    /// The `group` fields of its last stage.
    pub group: Vec<String>,
}

impl PlanOutput {
    /// The counter of its own records, if it has a name.
    pub fn counter(&self) -> Option<String> {
        self.branch.name().map(outputs::counter_name)
    }
}

/// A join, and its place in the plan.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PlanJoin<'p> {
    pub join: &'p Join,
    /// The point just before it.
    pub at: CountPoint,
}

impl Plan {
    /// The segments of a pass, with their indexes.
    pub fn segments_of(&self, pass: usize) -> impl Iterator<Item = (usize, &Segment)> {
        self.segments.iter().enumerate().filter(move |(_, segment)| segment.pass == pass)
    }

    /// The sinks of a pass, each with the index of its segment.
    pub fn sinks(&self, pass: usize) -> impl Iterator<Item = (usize, &Sink)> {
        self.segments_of(pass).filter_map(|(index, segment)| Some((index, segment.sink.as_ref()?)))
    }

    /// All the joins. One that feeds another comes before it.
    pub fn joins(&self) -> impl Iterator<Item = PlanJoin<'_>> {
        self.segments.iter().enumerate().flat_map(|(segment, it)| {
            let joins = it.chain.joins();
            joins.map(move |(steps, join)| PlanJoin { join, at: CountPoint { segment, steps } })
        })
    }

    pub fn joins_in(&self, pass: usize) -> impl Iterator<Item = PlanJoin<'_>> {
        self.joins().filter(move |it| self.segments[it.at.segment].pass == pass)
    }

    pub fn joins_of<'p>(&'p self, table: &'p str) -> impl Iterator<Item = &'p Join> {
        self.joins().map(|it| it.join).filter(move |join| join.table == table)
    }

    pub fn join(&self, id: usize) -> PlanJoin<'_> {
        self.joins().find(|it| it.join.id == id).expect("a plan refers only to its own joins")
    }

    /// The sources whose records can reach a join.
    pub fn sources_of(
        &self,
        PlanJoin { at, .. }: PlanJoin<'_>,
    ) -> impl Iterator<Item = &Source> + use<'_> {
        let sources = self.passes[self.segments[at.segment].pass].sources.iter();
        sources.filter(move |source| self.leads_to(source.segment, at.segment))
    }

    /// The point after all the steps of a segment.
    pub fn end_of(&self, segment: usize) -> CountPoint {
        CountPoint { segment, steps: self.segments[segment].chain.steps().len() }
    }

    /// How many files each output has parts for if it is map-only, given the files of each input.
    /// What a program prints is one file. The rows that a join adds at the end go with the last file, so
    /// they need one.
    pub fn part_sources(&self, files: &[Vec<InputFile>]) -> Vec<usize> {
        let of_output = |segment: &Segment| {
            let (mut count, mut least) = (0, 0);
            for source in &self.passes[segment.pass].sources {
                match source.kind {
                    SourceKind::Input(input) => count += files[input].len(),
                    SourceKind::Exec(_) => count += 1,
                    SourceKind::Unmatched(_) => least = 1,
                    SourceKind::Rows(_) | SourceKind::Shuffle(_) => {}
                }
            }
            count.max(least)
        };
        let mut counts = vec![0; self.outputs.len()];
        for segment in &self.segments {
            if let Some(Sink::Output(output)) = segment.sink {
                counts[output] = of_output(segment);
            }
        }
        counts
    }

    /// The working directory of its programs.
    pub fn folder(&self) -> &Path {
        programs::folder_of(self.job_file.local().unwrap_or(Path::new("")))
    }

    /// The program whose records enter a segment, if they are a program's.
    pub fn program_before(&self, segment: usize) -> Option<&PlanProgram> {
        let mut sources = self.passes[self.segments[segment].pass].sources.iter();
        match sources.find(|source| source.segment == segment)?.kind {
            SourceKind::Exec(program) => Some(&self.programs[program]),
            _ => None,
        }
    }

    /// The indexes of the programs that a pass feeds.
    pub fn programs_in(&self, pass: usize) -> impl Iterator<Item = usize> {
        self.sinks(pass).filter_map(|(_, sink)| match *sink {
            Sink::Exec(program) => Some(program),
            _ => None,
        })
    }

    /// Whether the groups of a shuffle are divided among the processes of a program.
    pub fn divides_groups(&self, shuffle: &Shuffle) -> bool {
        self.programs.iter().any(|it| match it.division {
            Division::BetweenGroups(index) => std::ptr::eq(&self.shuffles[index], shuffle),
            Division::Nowhere | Division::BetweenRecords => false,
        })
    }

    /// Whether records pass from segment `from` to segment `to`, or these are the same.
    pub fn leads_to(&self, from: usize, to: usize) -> bool {
        from == to || self.segments[from].next.iter().any(|&next| self.leads_to(next, to))
    }

    /// Whether a step of this segment, or of one that it feeds, can reject a record.
    pub fn can_reject(&self, segment: usize) -> bool {
        let Segment { chain, next, .. } = &self.segments[segment];
        chain.can_reject() || next.iter().any(|&next| self.can_reject(next))
    }

    /// The name of the output that has the stage with this number among its own.
    pub fn output_of_stage(&self, stage: usize) -> Option<&str> {
        match &self.reject_scopes.iter().find(|scope| scope.number == stage)?.branch {
            Branch::Output(name) => Some(name),
            _ => None,
        }
    }

    /// The source that reads a shuffle.
    pub fn reader_of(&self, shuffle: usize) -> &Source {
        let mut sources = self.passes.iter().flat_map(|pass| &pass.sources);
        let reader =
            sources.find(|it| matches!(it.kind, SourceKind::Shuffle(read) if read == shuffle));
        reader.expect("every shuffle is read")
    }

    /// The number of parts, if the rows of a shuffle go straight to an output that is cut by `range`.
    pub fn range_parts(&self, shuffle: usize) -> Option<usize> {
        match self.segments[self.reader_of(shuffle).segment].sink {
            Some(Sink::Output(output)) => self.outputs[output].output.range_parts(),
            _ => None,
        }
    }

    /// Whether the records that leave a segment go on to a `reduce` or a `scan`.
    pub fn feeds_aggregation(&self, segment: usize) -> bool {
        let Segment { next, sink, .. } = &self.segments[segment];
        match *sink {
            Some(Sink::Shuffle(shuffle)) => {
                !matches!(self.shuffles[shuffle], Shuffle::Records(_))
                    || self.feeds_aggregation(self.reader_of(shuffle).segment)
            }
            Some(Sink::Exec(program)) => {
                let mut sources = self.passes.iter().flat_map(|pass| &pass.sources);
                let reads =
                    |it: &Source| matches!(it.kind, SourceKind::Exec(read) if read == program);
                sources.any(|source| reads(source) && self.feeds_aggregation(source.segment))
            }
            _ => next.iter().any(|&next| self.feeds_aggregation(next)),
        }
    }
}
