//! `keyfold spark-task`, which Spark's executors run. It is no command for people.

use std::io;

use crate::engine::spark;

/// Run one task of a job on Spark
#[derive(Debug, clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: Args) -> anyhow::Result<()> {
    Ok(spark::serve(io::stdin(), io::stdout())?)
}
