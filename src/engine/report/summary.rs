//! The few lines that end a run on stderr.

use super::{Report, StepFlow};

/// How much of a step's arguments is shown.
const MAX_CHARACTERS: usize = 48;

pub(super) fn render(report: &Report) -> String {
    let counters: Vec<_> =
        report.counters().map(|(name, value)| (printable(name), value)).collect();
    let name_width = counters.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let value_width = counters.iter().map(|(_, value)| value.to_string().len()).max().unwrap_or(0);
    let line = |(name, value): &(String, u64)| {
        format!("  {name:<width$}  {value:>value_width$}\n", width = name_width.min(40))
    };
    let lines: String = counters.iter().map(line).collect();
    let (job, steps) = (printable(&report.job), steps(&report.steps));
    format!("{job}: {} in {:.2} s\n{lines}{steps}", report.status(), report.seconds)
}

/// A table of the records that enter and leave each step.
fn steps(steps: &[StepFlow]) -> String {
    if steps.is_empty() {
        return String::new();
    }
    let mut rows = vec![["in", "out", "step"].map(str::to_owned)];
    rows.extend(
        steps.iter().map(|it| [it.records_in.to_string(), it.records_out.to_string(), label(it)]),
    );
    let [entering, leaving] =
        [0, 1].map(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
    let line = |[came, left, step]: &[String; 3]| {
        format!("  {came:>entering$}  {left:>leaving$}  {step}\n")
    };
    format!("\n{}", String::from_iter(rows.iter().map(line)))
}

fn label(step: &StepFlow) -> String {
    let title = step.branch.title().map_or(String::new(), |title| format!("[{title}] "));
    let detail = step.detail.split_whitespace().collect::<Vec<_>>().join(" ");
    let detail = match detail.char_indices().nth(MAX_CHARACTERS) {
        _ if detail.is_empty() => detail,
        Some((end, _)) => format!(": {}…", &detail[..end]),
        None => format!(": {detail}"),
    };
    printable(&format!("{title}{}{detail}", step.name))
}

/// Escapes control characters. Counter names can come from the data, which must not be able to fake a
/// line or control the terminal.
fn printable(name: &str) -> String {
    let escape = |character: char| match character.is_control() {
        true => character.escape_default().to_string(),
        false => character.to_string(),
    };
    name.chars().map(escape).collect()
}
