//! `keyfold run`.

/// Run a job.
#[derive(Debug, clap::Args)]
pub(super) struct Args {}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    todo!()
}
