//! The tests inside a job file.

mod case;
mod diff;
mod files;
mod junit;

use std::time::Instant;

use self::case::TestCase;
use crate::bind::Diagnostic;
use crate::engine::Trial;
use crate::engine::report::Report;
use crate::plan::spec::{Spec, TestArgs};
use crate::plan::{Plan, PlanRequest};
use crate::tuning::Tuning;
use crate::{engine, plan};

pub(crate) use case::prepare;
pub(crate) use junit::junit;

#[derive(Debug)]
pub(crate) struct Verdict {
    pub name: String,
    /// `FILE:LINE:COLUMN`.
    pub address: String,
    /// How the result differs from what the test expects, one line each. Empty if it passed.
    pub differences: Vec<String>,
    pub seconds: f64,
}

/// One job file's tests, or why they could not be run.
#[derive(Debug)]
pub(crate) struct Suite {
    pub file: String,
    pub verdicts: Result<Vec<Verdict>, String>,
}

pub(crate) fn run(spec: &Spec, tuning: Tuning, allows_exec: bool) -> Suite {
    let verdicts =
        verdicts(spec, tuning, allows_exec).map_err(|mistakes| spec.render(&mistakes, false));
    Suite { file: spec.path.display().to_string(), verdicts }
}

fn verdicts(
    spec: &Spec,
    tuning: Tuning,
    allows_exec: bool,
) -> Result<Vec<Verdict>, Vec<Diagnostic>> {
    let compiled = plan::compile(spec, &PlanRequest::default());
    let cases = prepare(spec, &compiled.outline, &compiled.plan?.zone)?;
    let run = |mut case: TestCase<'_>| {
        case.input.allows_exec = allows_exec;
        run_case(spec, case, tuning)
    };
    cases.into_iter().map(run).collect()
}

fn run_case(
    spec: &Spec,
    mut case: TestCase<'_>,
    tuning: Tuning,
) -> Result<Verdict, Vec<Diagnostic>> {
    let started = Instant::now();
    let plan = plan::compile(spec, &PlanRequest { tuning, ..case.request }).plan?;
    // The refusal is no failure of the job, which a test might expect.
    engine::check_exec_allowed(&plan, case.input.allows_exec).map_err(|refusal| {
        vec![Diagnostic::from_sentence(plan.programs[0].place, &refusal.to_string())]
    })?;
    // A missing file is no failure of the job either.
    let files =
        case.files.find_inputs().and_then(|inputs| Ok((inputs, case.files.read_expected()?)));
    let differences = match files {
        Ok((inputs, expected)) => {
            // The first entry for an input is the one that counts.
            case.input.files.splice(..0, inputs);
            comparer(spec, case.args, expected.as_deref(), &plan, &engine::trial(&plan, case.input))
        }
        Err(error) => vec![error.to_string()],
    };
    Ok(Verdict {
        name: case.args.name.value.clone(),
        address: spec.address(case.args.name.place),
        differences,
        seconds: started.elapsed().as_secs_f64(),
    })
}

/// `expected` is the content of `expect-file`.
fn comparer(
    spec: &Spec,
    test: &TestArgs,
    expected: Option<&[u8]>,
    plan: &Plan,
    trial: &Trial,
) -> Vec<String> {
    let mut differences = Vec::new();
    let failure = trial.report.error.as_ref().map(ToString::to_string);
    match (test.error.as_deref(), failure) {
        (None, Some(failure)) => return vec![format!("the job failed: {failure}")],
        (Some(part), None) => {
            differences.push(format!("expected an error with `{part}`, but the job succeeded"));
        }
        (Some(part), Some(failure)) if !failure.contains(part) => {
            differences.push(format!("expected an error with `{part}`, but it was: {failure}"));
        }
        _ => {}
    }
    if let Some(expected) = &test.expect {
        differences.extend(diff::records(&spec.tree, expected, trial, &plan.zone));
    }
    if let Some(expected) = expected.or(test.expect_text.as_ref().map(|text| text.as_bytes())) {
        differences.extend(diff::bytes(expected, &trial.text));
    }
    let counters = test.counters.iter().flat_map(|counters| counters.iter());
    differences
        .extend(counters.filter_map(|(name, count)| check_counter(&trial.report, name, *count)));
    differences
}

/// The counter's name is known to be valid, so one that the run does not have was never counted.
fn check_counter(report: &Report, name: &str, expected: u64) -> Option<String> {
    let found = report.counter(name).unwrap_or(0);
    (found != expected).then(|| format!("counter `{name}`: expected {expected}, found {found}"))
}
