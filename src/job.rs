//! The library: load a job, run it, and read its counters.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::engine::report::Report;
use crate::engine::{Monitor, Settings};
use crate::error::Result;
use crate::plan::spec::{Document, Spec};
use crate::plan::{CacheRequest, ParamSource, Plan, PlanRequest, PlanSource};
use crate::storage::commit::StorageContext;
use crate::storage::{Location, PathPattern};
use crate::tuning::Tuning;
use crate::{engine, plan};

/// A job file that has been read and checked.
#[derive(Debug)]
pub struct Job {
    spec: Spec,
}

impl Job {
    /// Reads a job file and checks it, as `keyfold validate` does. It opens no data.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or is invalid. The message shows each error with its location.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let job = Self::read(path.as_ref())?;
        job.compile(&PlanRequest::default())?;
        Ok(job)
    }

    /// Reads a job file without checking it. The run checks it, because run options may fix its errors.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Ok(Self { spec: Spec::read(path)? })
    }

    /// Runs the job and commits its outputs, as `keyfold run` does. It prints nothing but an
    /// output whose path is `-`, and handles no signals.
    ///
    /// # Errors
    ///
    /// If the job fails. An output file or directory is then left as it was.
    pub fn run(&self, options: &RunOptions) -> Result<Report> {
        let mut report =
            engine::run(&self.plan(options)?, &options.settings(), &Monitor::default());
        report.error.take().map_or(Ok(report), Err)
    }

    pub(crate) fn name(&self) -> String {
        self.spec.name()
    }

    pub(crate) fn plan(&self, options: &RunOptions) -> Result<Plan> {
        self.compile(&options.request(&self.spec)?)
    }

    /// What another process needs to make the same plan.
    pub(crate) fn plan_source(&self, options: &RunOptions) -> Result<PlanSource> {
        Ok(PlanSource::new(&self.spec, options.request(&self.spec)?))
    }

    fn compile(&self, request: &PlanRequest) -> Result<Plan> {
        plan::compile(&self.spec, request).plan.map_err(|mistakes| self.spec.error(&mistakes))
    }
}

/// What the flags of `keyfold run` set. Relative paths start at the working directory.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct RunOptions {
    inputs: Vec<PathBuf>,
    tables: Vec<(String, PathBuf)>,
    outputs: Vec<PathBuf>,
    params: Vec<(String, String)>,
    overwrite: bool,
    no_sync: bool,
    allow_exec: Option<bool>,
    threads: Option<usize>,
    memory: Option<u64>,
    temp_dir: Option<PathBuf>,
    cache: Option<CacheRequest>,
    cache_size: Option<u64>,
    pub(crate) tuning: Tuning,
}

impl RunOptions {
    /// Adds a file, directory or glob to read in place of the job's `input.paths`. For a job with
    /// `inputs`, write `NAME=PATH`.
    pub fn input(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.push(path.into());
        self
    }

    /// Adds a file, directory or glob to read in place of the paths of the table `name`.
    pub fn table(mut self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.tables.push((name.into(), path.into()));
        self
    }

    /// Writes here in place of the job's `output.path`. For a job with `outputs`, write `NAME=PATH`, and
    /// call it once for each output to move.
    pub fn output(mut self, path: impl Into<PathBuf>) -> Self {
        self.outputs.push(path.into());
        self
    }

    /// Gives a param its value, as text of the param's type.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.params.push((name.into(), value.into()));
        self
    }

    /// Replaces an existing output, even if the job does not say so.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Reports success without waiting for the output to reach the disk.
    pub fn no_sync(mut self, no_sync: bool) -> Self {
        self.no_sync = no_sync;
        self
    }

    /// Whether the job may run the programs of its `exec` steps. By default it may only if the variable
    /// `KEYFOLD_ALLOW_EXEC` is `1`.
    pub fn allow_exec(mut self, allow_exec: bool) -> Self {
        self.allow_exec = Some(allow_exec);
        self
    }

    /// The maximum number of worker threads.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// The memory budget in bytes, at least 32 MiB.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    /// The folder for spill files.
    pub fn temp_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.temp_dir = Some(path.into());
        self
    }

    /// Keeps each input file's share of the first stage's work in this folder, in place of the job's `cache`.
    pub fn cache(mut self, path: impl Into<PathBuf>) -> Self {
        self.cache = Some(CacheRequest::In(path.into()));
        self
    }

    /// Reads every file, even if the job has a `cache`.
    pub fn no_cache(mut self) -> Self {
        self.cache = Some(CacheRequest::Off);
        self
    }

    /// The most that the cache may hold, in bytes.
    pub fn cache_size(mut self, bytes: u64) -> Self {
        self.cache_size = Some(bytes);
        self
    }

    pub(crate) fn request(&self, spec: &Spec) -> Result<PlanRequest> {
        let has = |key: fn(&Document) -> bool| spec.document.as_ref().is_some_and(key);
        let tables = self
            .tables
            .iter()
            .map(|(name, path)| Ok((name.clone(), PathPattern::from_flag(path)?)));
        Ok(PlanRequest {
            params: ParamSource::Given { values: self.params.clone(), use_env: true },
            inputs: named(&self.inputs, has(|it| it.inputs.is_some()), PathPattern::from_flag)?,
            tables: tables.collect::<Result<_>>()?,
            outputs: named(&self.outputs, has(|it| it.outputs.is_some()), Location::from_flag)?,
            overwrite: self.overwrite,
            tuning: self.tuning,
            cache: self.cache.clone().unwrap_or(CacheRequest::OfJob),
            ..PlanRequest::default()
        })
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            threads: self.threads,
            memory: self.memory,
            temp_dir: self.temp_dir.clone(),
            cache_size: self.cache_size,
            storage: StorageContext::new(self.no_sync),
            allows_exec: self.allow_exec.unwrap_or_else(variable_allows_exec),
            ..Settings::default()
        }
    }
}

pub(crate) fn variable_allows_exec() -> bool {
    std::env::var_os("KEYFOLD_ALLOW_EXEC").is_some_and(|value| value == "1")
}

/// Splits `NAME=PATH`.
pub(crate) fn split_name(text: &OsStr) -> Option<(String, &OsStr)> {
    let bytes = text.as_bytes();
    let equals = memchr::memchr(b'=', bytes).filter(|&equals| equals > 0)?;
    Some((
        String::from_utf8_lossy(&bytes[..equals]).into(),
        OsStr::from_bytes(&bytes[equals + 1..]),
    ))
}

/// Reads paths that start with a name, if the job `has_names`. Otherwise `=` is part of the path, as in
/// a Hive folder.
fn named<T>(
    paths: &[PathBuf],
    has_names: bool,
    read: fn(&Path) -> Result<T>,
) -> Result<Vec<(Option<String>, T)>> {
    let split = |path: &PathBuf| match split_name(path.as_os_str()).filter(|_| has_names) {
        Some((name, path)) => Ok((Some(name), read(Path::new(path))?)),
        None => Ok((None, read(path)?)),
    };
    paths.iter().map(split).collect()
}
