//! A job may not write where it reads, nor write two things to one place.

use std::path::{Path, absolute};

use super::Plan;
use crate::bind::{Binder, JobPath};
use crate::error::{Code, Error, Result};
use crate::formats::{InputFile, Location};
use crate::input::Input;
use crate::remote::Url;
use crate::syntax::Place;

const ELSEWHERE: &str = "write it somewhere else";

impl Plan {
    fn inputs(&self) -> impl Iterator<Item = &Input> {
        [&self.input].into_iter().chain(self.tables.iter().map(|table| &table.input))
    }

    fn reads(&self, path: &Path, is_folder: bool) -> bool {
        self.inputs().any(|input| input.would_read(path, is_folder))
    }

    /// What stands against writing a file beside the output.
    fn conflict(&self, what: &str, path: &Path) -> Option<String> {
        let target = self.output.as_ref().and_then(|output| output.target());
        let problem = if self.reads(path, false) {
            "would also be read as input"
        } else if target.is_some_and(|(target, _)| is_within(path, target)) {
            "is in the output's place"
        } else {
            return None;
        };
        Some(format!("the {what} {} {problem}", path.display()))
    }

    pub(super) fn refuse_overlaps(
        &self,
        job_file: &Path,
        output: Place,
        rejects: Place,
        binder: &mut Binder,
    ) {
        let target = self.output.as_ref().and_then(|output| output.target()).map(|(path, _)| path);
        for (what, path, place) in [
            ("output", target, output),
            ("rejects file", self.bad_records.path.as_deref(), rejects),
        ] {
            if let Some(path) = path.filter(|path| is_same_file(path, job_file)) {
                let message = format!("the {what} {} is the job file itself", path.display());
                binder.error(place, message, ELSEWHERE);
            }
        }
        if let Some(written) = &self.output
            && let Some((path, is_folder)) = written.target()
            && (self.reads(path, is_folder)
                || (is_folder && self.reads(&path.join(written.part_name(0)), false)))
        {
            let message = format!("the output {} would also be read as input", path.display());
            binder.error(output, message, format!("{ELSEWHERE}, or narrow `paths`"));
        }
        if let Some(message) =
            self.bad_records.path.as_ref().and_then(|path| self.conflict("rejects file", path))
        {
            binder.error(rejects, message, ELSEWHERE);
        }
    }

    /// Fails if a report at `path` would be read, or would replace something that the job writes.
    pub fn check_report(&self, path: &Path) -> Result<()> {
        let rejects = self.bad_records.path.as_ref().filter(|rejects| is_within(path, rejects));
        let is_rejects =
            rejects.map(|_| format!("the report {} is the rejects file", path.display()));
        match self.conflict("report", path).or(is_rejects) {
            Some(message) => {
                Err(Error::new(Code::InvalidOption, format!("{message}; {ELSEWHERE}")))
            }
            None => Ok(()),
        }
    }

    /// Fails if one of the objects that were found is in the output. Without a listing, the planner
    /// cannot tell that of every glob.
    pub fn check_found<'f>(&self, files: impl Iterator<Item = &'f InputFile>) -> Result<()> {
        let Some(output) = self.output.as_ref().and_then(|output| output.target()) else {
            return Ok(());
        };
        let (Some(folder), true) = (Url::of(output.0), output.1) else { return Ok(()) };
        for file in files {
            if matches!(&file.location, Location::Object(object) if object.url.below(&folder).is_some())
            {
                let message = format!(
                    "the output {folder} would also be read as input, as {} is; {ELSEWHERE}, or \
                     narrow `paths`",
                    file.name
                );
                return Err(Error::new(Code::InvalidSpec, message));
            }
        }
        Ok(())
    }

    /// Whether it reads or writes at `s3://`.
    pub fn is_remote(&self) -> bool {
        let read = self.inputs().flat_map(|input| &input.paths).map(|entry| entry.path.as_path());
        let output = self.output.as_ref().and_then(|output| output.target()).map(|(path, _)| path);
        read.chain(output)
            .chain(self.bad_records.path.as_deref())
            .any(|path| Url::of(path).is_some())
    }

    /// Who reads stdin is settled only by the command line.
    pub fn check_stdin(&self) -> Result<()> {
        let refuse = |message| Err(Error::new(Code::InvalidOption, message));
        let reads_stdin = |input: &Input| input.paths.iter().any(JobPath::is_standard_stream);
        match self.tables.iter().rfind(|table| reads_stdin(&table.input)) {
            Some(table) if self.inputs().filter(|input| reads_stdin(input)).count() > 1 => {
                refuse(format!(
                    "stdin can be read only once; give the table `{0}` its `paths`, or pass `--table {0}=PATH`",
                    table.name
                ))
            }
            _ => Ok(()),
        }
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.is_file()
        && matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

/// Whether `path` is `place` or lies in it. Any number of things can be written to a device.
fn is_within(path: &Path, place: &Path) -> bool {
    match (Url::of(path), Url::of(place)) {
        (Some(url), Some(place)) => return url.below(&place).is_some(),
        (None, None) => {}
        _ => return false,
    }
    let is_device = place.metadata().is_ok_and(|place| !place.is_file() && !place.is_dir());
    !is_device
        && matches!((absolute(path), absolute(place)), (Ok(path), Ok(place)) if path.starts_with(&place))
}
