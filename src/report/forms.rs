//! The files that a report can be written as.

use std::path::Path;

use serde_json::{Map, json};

use super::{Report, html, prometheus};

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
    let document = json!({
        "status": report.status(),
        "error": error.map(|error| json!({"code": error.code(), "message": error.to_string()})),
        "counters": counters,
        "seconds": report.seconds,
    });
    format!("{document:#}\n")
}
