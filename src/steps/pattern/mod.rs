//! The regexes of steps.

use regex::Regex;

use crate::bind::{Binder, Bound};
use crate::syntax::{Diagnostic, Located};

pub(super) fn compile(pattern: &Located<String>, binder: &mut Binder) -> Bound<Regex> {
    Regex::new(pattern).map_err(|error| binder.report(explain(pattern, &error)))
}

fn explain(pattern: &Located<String>, error: &regex::Error) -> Diagnostic {
    let (reason, span) = match regex_syntax::parse(pattern) {
        Err(regex_syntax::Error::Parse(error)) => (error.kind().to_string(), *error.span()),
        Err(regex_syntax::Error::Translate(error)) => (error.kind().to_string(), *error.span()),
        _ => {
            return Diagnostic::new(pattern.place, format!("invalid regex: {error}"))
                .help("use smaller counts in `{...}`, or `[0-9]` and `[a-z]` for `\\d` and `\\w`");
        }
    };
    Diagnostic::new(pattern.place, format!("invalid regex: {reason}"))
        .within(span.start.offset..span.end.offset)
        .help("to match one of `\\.+*?()|[]{}^$` itself, put `\\` before it")
}
