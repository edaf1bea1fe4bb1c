//! The flags of the commands that run a job on all its input.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::allow_exec::AllowExec;
use crate::bind::ByteSize;
use crate::error::{Code, Error, Result};
use crate::job::{RunOptions, split_name};
use crate::storage::s3::hide_credentials;

#[derive(Debug, clap::Args)]
pub(super) struct JobFlags {
    /// Read this file, directory or glob in place of `input.paths`; `-` is stdin. With `inputs`,
    /// name the input (repeatable)
    #[arg(long, value_name = "[NAME=]PATH")]
    pub input: Vec<PathBuf>,
    /// Read a table from this path in place of its `paths` (repeatable)
    #[arg(long, value_name = "NAME=PATH")]
    table: Vec<OsString>,
    /// Give a param its value (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    param: Vec<String>,
    #[command(flatten)]
    allow_exec: AllowExec,
    /// Worker threads [default: the CPUs that the process may use]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The memory budget, such as 512MiB [default: half of what the process may use]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// The folder for spill files [default: the system's temporary folder]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

impl JobFlags {
    pub fn options(&self) -> Result<RunOptions> {
        let mut options = RunOptions::default().allow_exec(self.allow_exec.is_given());
        options.tuning = super::tuning()?;
        for path in &self.input {
            options = options.input(path);
        }
        for table in &self.table {
            let (name, path) = name_and_value("--table", "PATH", table)?;
            options = options.table(name, path);
        }
        for param in &self.param {
            let (name, value) = name_and_value("--param", "VALUE", param.as_ref())?;
            options = options.param(name, value.to_string_lossy());
        }
        if let Some(threads) = self.threads {
            options = options.threads(threads);
        }
        if let Some(ByteSize(bytes)) = self.memory {
            options = options.memory(bytes);
        }
        if let Some(path) = &self.temp_dir {
            options = options.temp_dir(path);
        }
        Ok(options)
    }
}

/// These flags are split here and not by clap, so that an error in them is still written to the reports.
fn name_and_value<'t>(flag: &str, value: &str, text: &'t OsStr) -> Result<(String, &'t OsStr)> {
    split_name(text).ok_or_else(|| {
        let text = text.to_string_lossy();
        let message = format!("{flag} takes NAME={value}, not `{}`", hide_credentials(&text));
        Error::new(Code::InvalidOption, message)
    })
}
