//! The `keyfold` command: one file for each subcommand. Nothing below it prints or exits.

mod run;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Code, Error, ErrorKind, Result};
use crate::tuning::Tuning;

/// Runs batch jobs declared in YAML.
#[derive(Debug, Parser)]
#[command(name = "keyfold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Run(run::Args),
}

/// The whole command, from its arguments to its exit code.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(args),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let kind = error.downcast_ref::<Error>().map_or(ErrorKind::Environment, Error::kind);
    if kind != ErrorKind::ClosedPipe {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(kind.exit_code())
}

/// The sizes that `KEYFOLD_TUNING` sets, which tests use to reach every boundary with little data.
fn tuning() -> Result<Tuning> {
    let tuning: Tuning = std::env::var("KEYFOLD_TUNING")
        .unwrap_or_default()
        .parse()
        .map_err(|why| Error::new(Code::InvalidOption, format!("KEYFOLD_TUNING: {why}")))?;
    if tuning.portable {
        crate::data::vector::force_portable();
    }
    Ok(tuning)
}
