//! The caller's settings for a run, and the workspace built from them.

use std::path::PathBuf;

use super::cluster::Cluster;
use super::machine;
use super::monitor::Monitor;
use crate::error::{Code, Error, Result};
use crate::plan::{Plan, Resources};
use crate::shuffle::Workspace;
use crate::storage::Location;
use crate::storage::commit::StorageContext;

/// The caller's settings, which override the job's `resources`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    pub threads: Option<usize>,
    pub memory: Option<u64>,
    pub temp_dir: Option<PathBuf>,
    pub cache_size: Option<u64>,
    /// Where the job runs, if not on this machine.
    pub cluster: Option<Cluster>,
    pub storage: StorageContext,
    /// Whether the caller will write a file that quotes the input.
    pub quotes_input: bool,
    /// Whether the job may run programs.
    pub allows_exec: bool,
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let problem = if self.threads == Some(0) {
            "--threads must be at least 1"
        } else if self.memory.is_some_and(|memory| memory < Resources::MIN_MEMORY) {
            "--memory must be at least 32MiB (about 33.6MB); write a size such as 512MiB"
        } else {
            let temp_dir = self.temp_dir.as_deref();
            return temp_dir.map_or(Ok(()), |folder| Location::check_local(folder, "--temp-dir"));
        };
        Err(Error::new(Code::InvalidOption, problem))
    }

    pub fn threads(&self, plan: &Plan) -> usize {
        let threads = self.threads.or(plan.resources.threads).unwrap_or_else(machine::threads);
        threads.min(machine::max_threads())
    }

    /// The run's memory limit, in bytes.
    pub fn memory(&self, plan: &Plan) -> usize {
        let memory = self.memory.or(plan.resources.memory);
        let memory = memory.unwrap_or_else(|| machine::memory(self.threads(plan)) / 2);
        usize::try_from(memory.max(Resources::MIN_MEMORY)).unwrap_or(usize::MAX)
    }

    /// `listed_bytes` is the memory used by the list of input files.
    pub(super) fn workspace(
        &self,
        plan: &Plan,
        monitor: &Monitor,
        listed_bytes: usize,
    ) -> Workspace {
        let (resources, threads, memory) = (&plan.resources, self.threads(plan), self.memory(plan));
        let memory = memory - listed_bytes.min(memory / 2);
        let transfers = if plan.is_remote() { self.storage.s3.set_aside_memory(memory) } else { 0 };
        let temp_dir =
            self.temp_dir.clone().or(resources.temp_dir.clone()).unwrap_or_else(std::env::temp_dir);
        let cancelled = monitor.cancelled.clone();
        let mut space =
            Workspace::new(threads, memory - transfers, temp_dir, plan.tuning, cancelled);
        space.outputs = plan.outputs.len().max(1);
        space
    }
}
