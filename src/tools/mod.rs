//! Tools for writing jobs: validation, tests, `explain`, `preview`, `diff`, `trace`, `init` and the language server.

mod arguments;
pub(crate) mod diff;
mod explain;
mod find;
mod findings;
pub(crate) mod init;
pub(crate) mod lsp;
mod preview;
mod table;
pub(crate) mod testing;
mod trace;

use crate::bind::Diagnostic;
use crate::plan;
use crate::plan::spec::Spec;
use crate::plan::{Outline, PlanRequest};

pub(crate) use explain::explain;
pub(crate) use find::find_specs;
pub(crate) use findings::Finding;
pub(crate) use preview::{PreviewSize, preview};
pub(crate) use trace::TraceFormat;

/// Everything that can be determined about a job without data or param values.
#[derive(Debug)]
pub(crate) struct CheckedJob {
    pub outline: Outline,
    /// Every mistake, those in its tests included.
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) fn check(spec: &Spec) -> CheckedJob {
    let compiled = plan::compile(spec, &PlanRequest::default());
    let diagnostics = match compiled.plan {
        Ok(plan) => testing::prepare(spec, &compiled.outline, &plan.zone).err().unwrap_or_default(),
        Err(diagnostics) => diagnostics,
    };
    CheckedJob { outline: compiled.outline, diagnostics }
}

/// "1 record", "2 records".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
