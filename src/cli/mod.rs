//! The `keyfold` command: one file for each subcommand. Nothing below it prints or exits.

mod run;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, ErrorKind};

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
