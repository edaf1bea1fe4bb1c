//! Checks that a job does not write where it reads, or write two things to one place.

use super::{Branch, Plan, PlanOutput};
use crate::bind::{Binder, Place};
use crate::error::{Code, Error, Result};
use crate::storage::discovery::{PathComparison, first_within, refuse_own_stdout};
use crate::storage::{InputFile, Location, PathPattern};

const ELSEWHERE: &str = "write it somewhere else";
const ELSEWHERE_OR_NARROW: &str = "write it somewhere else, or narrow `paths`";
const OUTPUT: &str = "output";
const REJECTS: &str = "rejects file";

struct Overlap {
    /// The output that is in the wrong place. `None` is the rejects file.
    output: Option<usize>,
    message: String,
    help: &'static str,
}

impl Plan {
    fn reads(&self, path: &Location, is_folder: bool, by: PathComparison) -> bool {
        self.inputs.iter().any(|it| it.input.would_read(path, is_folder, by))
    }

    /// The paths of the outputs, each with its index.
    fn output_paths(&self) -> impl Iterator<Item = (usize, &Location)> {
        self.outputs.iter().enumerate().filter_map(|(index, it)| Some((index, it.output.path()?)))
    }

    /// The paths that the job writes, each with the index of its output, or `None` for the rejects.
    fn written(&self) -> impl Iterator<Item = (Option<usize>, &Location)> {
        let outputs = self.output_paths().map(|(index, path)| (Some(index), path));
        outputs.chain(self.bad_records.path.iter().map(|path| (None, path)))
    }

    pub fn writes_stdout(&self) -> bool {
        self.outputs.iter().any(|it| it.output.path().is_none())
    }

    /// Why a file other than an output cannot be written at `path`, if there is a conflict.
    fn conflict(&self, what: &str, path: &Location, by: PathComparison) -> Option<String> {
        let problem = if self.reads(path, false, by) {
            "would also be read as input"
        } else if self.output_paths().any(|(_, output)| by.is_within(path, output)) {
            "is in the output's place"
        } else {
            return None;
        };
        Some(format!("the {what} {path} {problem}"))
    }

    fn overlaps(&self, by: PathComparison) -> Vec<Overlap> {
        let mut overlaps = Vec::new();
        for (output, path) in self.written().filter(|(_, path)| by.is_within(path, &self.job_file))
        {
            let message = format!("the {} {path} is the job file itself", kind_of(output));
            overlaps.push(Overlap { output, message, help: ELSEWHERE });
        }
        for (output, path) in self.written() {
            if let Some(import) = self.imports.iter().find(|import| by.is_within(import, path)) {
                let message = format!(
                    "the {} {path} would replace the imported file {import}",
                    kind_of(output)
                );
                overlaps.push(Overlap { output, message, help: ELSEWHERE });
            }
        }
        for (index, path) in self.output_paths() {
            let PlanOutput { branch, output: written, .. } = &self.outputs[index];
            let (output, is_folder) = (Some(index), written.is_directory);
            if self.reads(path, is_folder, by)
                || (is_folder && self.reads(&path.join(&written.part_name(0)), false, by))
            {
                let message = format!("the output {path} would also be read as input");
                overlaps.push(Overlap { output, message, help: ELSEWHERE_OR_NARROW });
            }
            let mut earlier = self.output_paths().take_while(|(other, _)| *other < index);
            let meets = |other: &Location| by.is_within(path, other) || by.is_within(other, path);
            if let Some((other, theirs)) = earlier.find(|(_, other)| meets(other)) {
                let other = &self.outputs[other].branch;
                let message = format!("{branch} at {path} is in the place of {other} at {theirs}");
                overlaps.push(Overlap { output, message, help: "give each a place of its own" });
            }
        }
        let rejects =
            self.bad_records.path.as_ref().and_then(|path| self.conflict(REJECTS, path, by));
        overlaps.extend(rejects.map(|message| Overlap { output: None, message, help: ELSEWHERE }));
        overlaps
    }

    /// Reports the overlaps that are evident from the path names alone. `outputs` and `rejects` are
    /// their places in the job file.
    pub(super) fn refuse_overlaps(&self, outputs: &[Place], rejects: Place, binder: &mut Binder) {
        let mut printed =
            self.outputs.iter().zip(outputs).filter(|(it, _)| it.output.path().is_none());
        if let (Some((first, _)), Some((second, &place))) = (printed.next(), printed.next()) {
            let message = format!("both {} and {} go to stdout", first.branch, second.branch);
            binder.error(place, message, "give one of them a `path`");
        }
        if binder.params.declared.iter().all(|param| param.value.is_some()) {
            for Overlap { output, message, help } in self.overlaps(PathComparison::Names) {
                binder.error(output.map_or(rejects, |index| outputs[index]), message, help);
            }
        }
    }

    /// Fails on an overlap that only shows once links are resolved.
    pub fn check_places(&self) -> Result<()> {
        self.overlaps(PathComparison::Places).first().map_or(
            Ok(()),
            |Overlap { message, help, .. }| {
                Err(Error::new(Code::InvalidSpec, format!("{message}; {help}")))
            },
        )
    }

    /// Whether `path` is, or lies in, something that the job writes.
    pub fn writes_over(&self, path: &Location) -> bool {
        self.written().any(|(_, written)| PathComparison::Places.is_within(path, written))
    }

    /// Fails if a report at `path` would be read, or would replace something that the job writes.
    pub fn check_report(&self, path: &Location) -> Result<()> {
        let by = PathComparison::Places;
        let rejects = self.bad_records.path.as_ref().filter(|rejects| by.is_within(path, rejects));
        let is_rejects = rejects.map(|_| format!("the report {path} is the rejects file"));
        match self.conflict("report", path, by).or(is_rejects) {
            Some(message) => {
                Err(Error::new(Code::InvalidOption, format!("{message}; {ELSEWHERE}")))
            }
            None => Ok(()),
        }
    }

    /// Fails if the job would overwrite or append to one of the input files that were found.
    pub fn check_found<'f>(
        &self,
        files: impl Iterator<Item = &'f InputFile> + Clone,
    ) -> Result<()> {
        if self.writes_stdout() {
            refuse_own_stdout(files.clone())?;
        }
        for (what, path) in self.written().map(|(output, path)| (kind_of(output), path)) {
            if let Some(InputFile { name, .. }) = first_within(files.clone(), path) {
                let message =
                    format!("the {what} {path} would also be read as input, as {name} is");
                return Err(Error::new(
                    Code::InvalidSpec,
                    format!("{message}; {ELSEWHERE_OR_NARROW}"),
                ));
            }
        }
        Ok(())
    }

    /// Whether it reads or writes at `s3://`.
    pub fn is_remote(&self) -> bool {
        let read = self.inputs.iter().flat_map(|it| &it.input.paths).map(|entry| &entry.location);
        read.chain(self.written().map(|(_, path)| path)).any(|path| path.url().is_some())
    }

    /// Checks that stdin has at most one reader, which is known only once the command line is applied.
    pub fn check_stdin(&self) -> Result<()> {
        let mut readers =
            self.inputs.iter().filter(|it| it.input.paths.iter().any(PathPattern::is_stdin));
        let (flag, name) = match readers.clone().rfind(|it| it.branch != Branch::Trunk) {
            _ if readers.nth(1).is_none() => return Ok(()),
            Some(it) if it.is_table() => ("table", it.branch.name().unwrap_or_default()),
            named => ("input", named.and_then(|it| it.branch.name()).unwrap_or_default()),
        };
        let message = format!(
            "stdin can be read only once; give the {flag} `{name}` its `paths`, or pass \
             `--{flag} {name}=PATH`"
        );
        Err(Error::new(Code::InvalidOption, message))
    }
}

fn kind_of(output: Option<usize>) -> &'static str {
    if output.is_some() { OUTPUT } else { REJECTS }
}
