//! A real run: from files to committed outputs.

use std::path::Path;
use std::time::Instant;

use super::cache::CachedRun;
use super::exec;
use super::headers::plan_with_columns;
use super::local::LocalRun;
use super::metrics::RunMetrics;
use super::monitor::Monitor;
use super::pass::PassRunner;
use super::rejects::RejectLog;
use super::report::{Phase, Report};
use super::settings::Settings;
use super::spark;
use crate::error::{Code, Error, ErrorKind, Result};
use crate::operators::output::{OutputWriter, PartSize, StagedOutput};
use crate::plan::{Plan, PlanInput};
use crate::shuffle::Workspace;
use crate::storage::{InputFile, InputKind, Location};

/// The files of each of a plan's inputs.
pub(super) struct Inputs(pub Vec<Vec<InputFile>>);

impl Inputs {
    pub fn find(plan: &Plan, settings: &Settings) -> Result<Self> {
        let storage = &settings.storage;
        let mut found: Vec<_> = plan.inputs.iter().map(|_| Vec::new()).collect();
        // If both are missing, the job's own input is the one to report.
        let (tables, own): (Vec<_>, Vec<_>) =
            plan.inputs.iter().enumerate().partition(|(_, input)| input.is_table());
        for (index, PlanInput { branch, input }) in own.into_iter().chain(tables) {
            found[index] = input.find_files(&storage.s3).map_err(|error| branch.locate(error))?;
        }
        let inputs = Self(found);
        plan.check_found(inputs.all())?;
        storage.s3.expect_input(inputs.all().filter_map(|file| file.size).sum());
        if settings.quotes_input || plan.bad_records.path.is_some() {
            let stdin = Path::new("/dev/stdin");
            storage.note_inputs(inputs.all().map(InputFile::stored).filter_map(|file| {
                match file.kind {
                    InputKind::File(_) => file.path(),
                    InputKind::Stdin => stdin.is_file().then_some(stdin),
                    _ => None,
                }
            }));
        }
        Ok(inputs)
    }

    fn all(&self) -> impl Iterator<Item = &InputFile> + Clone {
        self.0.iter().flatten()
    }

    /// The approximate memory used by the file lists.
    pub fn bytes(&self) -> usize {
        let of_object =
            |file: &InputFile| if file.path().is_some() { 0 } else { 256 + file.name.len() };
        self.all().map(|file| size_of::<InputFile>() + file.name.len() + 16 + of_object(file)).sum()
    }
}

/// Runs a job. The report holds the error, if there is one.
pub(crate) fn run(plan: &Plan, settings: &Settings, monitor: &Monitor) -> Report {
    let (started, mut spilled_bytes, mut completed) = (Instant::now(), 0, None);
    let prepared = check(plan, settings).and_then(|()| Inputs::find(plan, settings));
    let prepared = prepared.and_then(|mut inputs| {
        let space = settings.workspace(plan, monitor, inputs.bytes());
        completed = plan_with_columns(plan, &mut inputs.0, false, &space, monitor)?;
        Ok((inputs, space))
    });
    let plan = completed.as_ref().unwrap_or(plan);
    let mut metrics = RunMetrics::new(plan);
    let staged = prepared.and_then(|(inputs, space)| {
        let staged = stage(plan, settings, inputs, &space, monitor, &mut metrics);
        spilled_bytes = space.spilled_bytes();
        staged
    });
    let mut report = metrics.report(spilled_bytes);

    let mut rejects = metrics.rejects.take();
    let committed = staged.and_then(|staged| {
        refuse_blank_input(&metrics, &staged)?;
        plan.checks.enforce(|name| report.counter(name))?;
        monitor.begin_commit()?;
        commit(plan, staged, &mut rejects, &mut report.phases)
    });
    (report.parts, report.error) =
        committed.map_or_else(|error| (Vec::new(), Some(error)), |parts| (parts, None));
    // The rejects file beside an output that this run may not replace belongs to that output.
    if report.error.as_ref().is_some_and(|error| error.kind() != ErrorKind::OutputExists) {
        // Ignore this error: the run is already failing for a more important reason.
        let _ = rejects.map(RejectLog::publish);
    }
    settings.storage.s3.discard_open_uploads();
    report.warnings.extend(settings.storage.take_warnings());
    Report { seconds: started.elapsed().as_secs_f64(), ..report }
}

pub(super) fn check(plan: &Plan, settings: &Settings) -> Result<()> {
    settings.check()?;
    exec::check_allowed(plan, settings.allows_exec)?;
    plan.check_stdin()?;
    plan.check_places()?;
    check_cache(plan, settings)?;
    match settings.cluster {
        Some(_) => spark::check_paths(plan)?,
        None => exec::check_installed(plan)?,
    }
    exec::check_files(plan)
}

fn check_cache(plan: &Plan, settings: &Settings) -> Result<()> {
    let problem = match &plan.cache {
        Some(_) if settings.cluster.is_some() => {
            "`cache` works only with --engine local; remove it, or pass --no-cache"
        }
        Some(cache) => return Location::check_local(&cache.folder, "--cache"),
        None if settings.cache_size.is_some() => "--cache-size needs a cache; add --cache DIR",
        None => return Ok(()),
    };
    Err(Error::new(Code::InvalidOption, problem))
}

fn stage(
    plan: &Plan,
    settings: &Settings,
    inputs: Inputs,
    space: &Workspace,
    monitor: &Monitor,
    metrics: &mut RunMetrics<'_>,
) -> Result<Vec<StagedOutput>> {
    let outputs = plan.outputs.iter().zip(plan.part_sources(&inputs.0));
    let outputs = outputs.map(|(it, sources)| it.output.open(sources, space, &settings.storage));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    if let Some(cluster) = &settings.cluster {
        let job = spark::SparkRun { plan, settings, cluster, space, monitor };
        return job.stage(inputs.0, outputs, metrics);
    }
    metrics.rejects = Some(RejectLog::open(&plan.bad_records, Some(&settings.storage))?);
    metrics.count_files(&inputs.0);
    let open = |cache| CachedRun::open((plan, cache), settings.cache_size, &inputs.0, monitor);
    let cache =
        plan.cache.as_ref().and_then(|it| open(it).map_err(|why| settings.storage.warn(why)).ok());
    let mut run = LocalRun::new(PassRunner::new(plan, space, monitor)?, inputs.0);
    run.cache = cache.as_ref();
    let ran = run.run(&outputs, metrics);
    if let Some((hits, warning)) = cache.map(|cache| cache.finish(ran.is_ok())) {
        metrics.cached_files = hits;
        warning.into_iter().for_each(|warning| settings.storage.warn(warning));
    }
    ran?;
    outputs.into_iter().map(OutputWriter::finish).collect()
}

fn refuse_blank_input(metrics: &RunMetrics<'_>, staged: &[StagedOutput]) -> Result<()> {
    let Some(PlanInput { branch, input }) = metrics.blank_source() else { return Ok(()) };
    for output in staged {
        if output.would_replace()? {
            let message = format!(
                "{branch} ({}) is empty, as a failed export leaves it, so the existing output \
                 stays; if an empty file is to be expected, set `allow-missing: true` on it",
                input.describe()
            );
            return Err(Error::new(Code::BadInput, message));
        }
    }
    Ok(())
}

fn commit(
    plan: &Plan,
    staged: Vec<StagedOutput>,
    rejects: &mut Option<RejectLog>,
    phases: &mut Vec<Phase>,
) -> Result<Vec<PartSize>> {
    let (started, mut parts) = (Instant::now(), Vec::new());
    for (planned, output) in plan.outputs.iter().zip(&staged) {
        let label = planned.branch.name().map_or(String::new(), |name| format!("{name}: "));
        parts.extend(
            output.parts().into_iter().map(|it| PartSize { name: label.clone() + &it.name, ..it }),
        );
    }
    // Publish the rejects first: an output must not appear without the list of records left out of it.
    StagedOutput::commit_all(staged, || rejects.take().map_or(Ok(()), RejectLog::publish))?;
    phases.push(Phase::since("commit", started));
    Ok(parts)
}
