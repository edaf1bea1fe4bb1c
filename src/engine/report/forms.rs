//! The file formats of a report.

use std::path::Path;

use serde_json::{Map, json};

use super::{Report, StepFlow, html, prometheus};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReportForm {
    Json,
    Html,
    Prometheus,
}

impl ReportForm {
    /// The form that a path's extension asks for.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Json),
            "html" | "htm" => Some(Self::Html),
            "prom" => Some(Self::Prometheus),
            _ => None,
        }
    }

    /// How many leading bytes of a file are needed to recognise a report.
    pub const START_BYTES: u64 = 512;

    /// Whether a file that begins with `start` is a report, or is empty.
    pub fn is_report(start: &[u8]) -> bool {
        let bare: Vec<_> =
            start.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let of_json = ["succeeded", "failed"].iter().any(|status| {
            let rest = bare.strip_prefix(format!(r#"{{"status":"{status}""#).as_bytes());
            let goes_on = [r#","error":null"#, r#","error":{"code":"#, r#","counters":{"#];
            rest.is_some_and(|rest| {
                rest == b"}" || goes_on.iter().any(|it| rest.starts_with(it.as_bytes()))
            })
        });
        let others = [html::HEAD, "# HELP keyfold_", "# TYPE keyfold_", "keyfold_success"];
        bare.is_empty() || of_json || others.iter().any(|it| start.starts_with(it.as_bytes()))
    }

    pub fn render(self, report: &Report) -> String {
        match self {
            Self::Json => render_json(report),
            Self::Html => html::render(report),
            Self::Prometheus => prometheus::render(report),
        }
    }
}

fn render_json(report: &Report) -> String {
    let error = report.error.as_ref();
    let counters: Map<_, _> =
        report.counters().map(|(name, value)| (name.to_owned(), value.into())).collect();
    let step = |step: &StepFlow| {
        json!({
            "branch": step.branch.title(),
            "stage": step.stage,
            "step": step.name,
            "detail": step.detail,
            "records_in": step.records_in,
            "records_out": step.records_out,
        })
    };
    let document = json!({
        "status": report.status(),
        "error": error.map(|error| json!({"code": error.code(), "message": error.to_string()})),
        "counters": counters,
        "seconds": report.seconds,
        "steps": Vec::from_iter(report.steps.iter().map(step)),
    });
    format!("{document:#}\n")
}
