//! A job's `input`, or one of its tables: which files, in which format, with which fields. `args` holds
//! the job-file keys, `extra_fields` adds the `folders` and `source` fields, and `condition` applies `where`.
//! Both get their batches through a `relay`.

mod args;
mod condition;
mod extra_fields;
mod relay;
#[cfg(all(test, feature = "parquet"))]
mod tests;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use self::args::OtherFieldsArg;
use self::condition::Condition;
use self::extra_fields::ExtraFields;
use crate::bind::{Binder, Bound, Located, Place, Reported};
use crate::data::Schema;
use crate::error::{Code, Error, Result};
use crate::expr::{Expr, ValueRange};
use crate::formats::{FileColumn, FormatName, InputFormat, ReadLimits, ReadRequest, Splitter};
use crate::storage::codec::Codec;
use crate::storage::discovery::{
    FileFilter, Glob, PathComparison, find_wanted_files, strip_archive_extension, would_read,
};
use crate::storage::s3::S3Client;
use crate::storage::{InputFile, Location, PathPattern, hive};

pub(crate) use args::InputArgs;

#[derive(Debug)]
pub(crate) struct Input {
    /// `--input` and `--table` replace these.
    pub paths: Vec<PathPattern>,
    format: &'static str,
    allow_missing: bool,
    /// Whether it keeps columns that only its files can name.
    pub keeps_columns: bool,
    pub reader: Box<dyn InputFormat>,
    extra_fields: ExtraFields,
    condition: Option<Condition>,
}

impl Input {
    /// Returns a schema even if binding fails, with whatever is known of the fields. `columns` are those
    /// of its files, if they have been read.
    pub fn bind(
        args: &Located<InputArgs>,
        columns: &[FileColumn],
        binder: &mut Binder,
    ) -> (Schema, Bound<Self>) {
        let paths = bind_paths(args, binder);
        let (format, mistakes) = (
            args.format
                .as_deref()
                .copied()
                .or_else(|| implied_format(args))
                .unwrap_or(FormatName::DEFAULT),
            binder.diagnostics.len(),
        );
        let keep = args.other_fields.as_ref().filter(|it| it.value == OtherFieldsArg::Keep);
        let mut request = ReadRequest {
            format: format.as_str(),
            place: args.place,
            fields: args.fields.clone(),
            keeps_others: keep.is_some(),
            columns: columns.to_vec(),
            limits: limits(args, binder),
            schema: Schema::uncertain(),
        };
        let reader = args.1.bind(format, &mut request, binder);
        let mut schema = request.schema;
        if let Some(keep) = keep.filter(|_| schema.others.is_empty()) {
            let message = format!("the `{}` format has no other fields to keep", format.as_str());
            let help = "set `format` to that of the files: `csv`, `tsv`, `jsonl`, `json`, `parquet` or `xlsx`";
            binder.error(keep.place, message, help);
        }
        let is_valid = binder.diagnostics.len() == mistakes && schema.broken.is_empty();
        let extra_fields = ExtraFields::bind(args, &mut schema, binder);
        let condition = args.condition.as_ref().map(|it| Expr::bind_condition(it, &schema, binder));
        let input = paths.and_then(|paths| {
            Ok(Self {
                paths,
                format: format.as_str(),
                allow_missing: args.allow_missing,
                keeps_columns: schema.others.has_columns,
                reader: if is_valid { reader? } else { return Err(Reported) },
                extra_fields: extra_fields?,
                condition: condition.transpose()?.map(|expr| Condition::new(expr, &schema)),
            })
        });
        (schema, input)
    }

    /// Leaves out the records, of `schema`, for which `condition` is not true as well. Mistakes in it are
    /// reported at `place`.
    pub fn narrow(
        &mut self,
        condition: &str,
        schema: &Schema,
        place: Place,
        binder: &mut Binder,
    ) -> Bound<()> {
        let mut bind = |value| Expr::bind_condition(&Located { value, place }, schema, binder);
        let mut expr = bind(condition.to_owned())?;
        if let Some(own) = &self.condition {
            // The line breaks end any comment.
            expr = bind(format!("({}\n) and ({condition}\n)", own.expr.source()))?;
        }
        self.condition = Some(Condition::new(expr, schema));
        Ok(())
    }

    /// An input that is handed its files.
    pub fn without_paths(format: &'static str, reader: Box<dyn InputFormat>) -> Self {
        let extra_fields = ExtraFields::default();
        Self {
            paths: Vec::new(),
            format,
            allow_missing: true,
            keeps_columns: false,
            reader,
            extra_fields,
            condition: None,
        }
    }

    /// `live` marks the fields that are read downstream. The others are still validated, but their
    /// columns may be left unbuilt.
    pub fn prune_columns(&mut self, live: &[bool]) {
        let mut live = live.to_vec();
        self.condition.iter().flat_map(|it| it.expr.reads()).for_each(|at| live[at] = true);
        let (own, extra) = live.split_at(live.len() - self.extra_fields.len());
        self.reader.prune_columns(own);
        self.extra_fields.prune_columns(extra);
    }

    /// Whether input that holds only white space should be treated as a failed export.
    pub fn needs_text(&self) -> bool {
        !self.allow_missing && self.reader.is_never_blank()
    }

    /// One line for `explain` and reports, such as "csv from data/*.csv".
    pub fn describe(&self) -> String {
        let show = |entry: &PathPattern| match &entry.location {
            Location::Stdio => "stdin".to_owned(),
            other => other.to_string(),
        };
        let paths: Vec<_> = self.paths.iter().map(show).collect();
        let condition = self.condition.as_ref().map(|it| format!(" where {}", it.expr.source()));
        format!("{} from {}{}", self.format, paths.join(", "), condition.unwrap_or_default())
    }

    /// What `where` may save it from reading, for `explain`.
    pub fn strategy(&self) -> Vec<String> {
        let reads = self.condition.as_ref().map_or(Vec::new(), |it| it.expr.reads());
        let by_path = reads.iter().any(|&at| self.extra_fields.is_from_path(at));
        let by_statistics =
            self.reader.has_statistics() && reads.iter().any(|&at| at < self.extra_fields.first);
        let savings = [
            by_path.then_some("opens no file whose path rules it out"),
            by_statistics.then_some("skips the row groups that their statistics rule out"),
        ];
        savings.into_iter().flatten().map(str::to_owned).collect()
    }

    /// The files in input order, less those that are [ruled out](Self::rules_out).
    pub fn find_files(&self, s3: &S3Client) -> Result<Vec<InputFile>> {
        let reads = self.condition.as_ref().map(|it| it.expr.reads());
        // The keys of the folders of the files that are ruled out, if any file is.
        let keys = RefCell::new(None::<BTreeSet<String>>);
        let is_wanted = &|file: &InputFile| {
            let is_ruled_out = self.rules_out(file);
            if is_ruled_out {
                let found = hive::folders_of(Path::new(&file.name)).map(|(key, _)| key);
                keys.borrow_mut().get_or_insert_default().extend(found);
            }
            !is_ruled_out
        };
        let has_name =
            |reads: &Vec<usize>| reads.iter().any(|&at| self.extra_fields.has_file_name(at));
        let filter = FileFilter {
            is_wanted,
            goes_by_folder: reads.as_ref().is_some_and(|it| !has_name(it)),
        };
        let files = find_wanted_files(&self.paths, self.allow_missing, s3, filter)?;
        match keys.take().zip(reads).filter(|_| files.is_empty()) {
            Some((keys, reads)) => self.check_folder_keys(&keys, &reads).map(|()| files),
            None => Ok(files),
        }
    }

    /// A folder that no path has is null, so a `where` on a wrong key would silently empty the input.
    fn check_folder_keys(&self, found: &BTreeSet<String>, reads: &[usize]) -> Result<()> {
        let mut wanted = reads.iter().filter_map(|&at| self.extra_fields.folder_key(at));
        let is_absent = |key: &&str| found.iter().all(|it| !it.eq_ignore_ascii_case(key));
        let Some(key) = wanted.find(is_absent) else { return Ok(()) };
        let others: String = found.iter().map(|key| format!(" `{key}=`")).collect();
        let others = if others.is_empty() { " none" } else { &others };
        let message = format!(
            "`where` rules out every file, as no path has a folder `{key}=`; the paths have{others}; \
             correct `folders`, or its `column`"
        );
        Err(Error::new(Code::BadInput, message))
    }

    /// All that it takes from the file's name, as text.
    pub fn facts_in_name(&self, file: &InputFile) -> String {
        format!("{:?}", (file.codec(), self.extra_fields.ranges(file)))
    }

    /// Whether the file's path alone shows that none of its records meets `where`.
    pub fn rules_out(&self, file: &InputFile) -> bool {
        self.condition_in(file).is_some_and(|(expr, fields)| !expr.prospect(&fields).may_hold)
    }

    /// `where`, with what the file's path says of each field. `None` if it reads a folder that is bad.
    fn condition_in(&self, file: &InputFile) -> Option<(&Expr, Vec<ValueRange>)> {
        let condition = self.condition.as_ref()?;
        let (fields, faults) = self.extra_fields.ranges(file);
        let is_sound = !faults.iter().any(|fault| condition.depends_on(fault));
        is_sound.then_some((&condition.expr, fields))
    }

    /// Whether this input would read a file at `path`, which need not exist. If `is_folder`, whether it
    /// would read a file inside `path`.
    pub fn would_read(&self, path: &Location, is_folder: bool, by: PathComparison) -> bool {
        self.paths.iter().any(|entry| would_read(entry, path, is_folder, by))
    }

    pub fn open<'p>(
        &'p self,
        file: &'p InputFile,
        room: usize,
    ) -> Result<Box<dyn Splitter<'p> + 'p>> {
        let mut splitter = self.reader.open(file, room)?;
        if let Some((condition, fields)) = self.condition_in(file) {
            splitter.skip_ruled_out(condition, fields);
        }
        let splitter = self.extra_fields.add_to(splitter, file);
        Ok(match &self.condition {
            Some(condition) => relay::through(condition, splitter),
            None => splitter,
        })
    }

    /// The same as if the input had no `where`.
    pub fn open_unfiltered<'p>(
        &'p self,
        file: &'p InputFile,
        room: usize,
    ) -> Result<Box<dyn Splitter<'p> + 'p>> {
        Ok(self.extra_fields.add_to(self.reader.open(file, room)?, file))
    }
}

/// The format that the extensions of all the paths stand for, if the input asks for more than lines.
fn implied_format(args: &InputArgs) -> Option<FormatName<ReadRequest>> {
    let keeps_others = args.other_fields.as_deref() == Some(&OtherFieldsArg::Keep);
    let paths = args.paths.as_ref().filter(|_| args.fields.is_some() || keeps_others)?;
    let mut formats = paths.iter().map(|path| {
        let name = strip_archive_extension(path).unwrap_or(path);
        FormatName::<ReadRequest>::of_extension(Codec::format_extension(name))
    });
    let first = formats.next()??;
    formats.all(|other| other.map(FormatName::as_str) == Some(first.as_str())).then_some(first)
}

fn bind_paths(args: &InputArgs, binder: &mut Binder) -> Bound<Vec<PathPattern>> {
    let Some(paths) = &args.paths else { return Ok(vec![PathPattern::STDIN]) };
    if paths.is_empty() {
        let help = "name a file, a directory or a glob, or remove `paths` to read stdin";
        return Err(binder.error(paths.place, "`paths` is empty", help));
    }
    // Bind every entry first, so that all errors are reported: collecting into a `Result` stops at one.
    let bound: Vec<_> = paths.iter().map(|path| bind_path(path, binder)).collect();
    bound.into_iter().collect()
}

fn bind_path(template: &Located<String>, binder: &mut Binder) -> Bound<PathPattern> {
    let path = binder.path_pattern(template)?;
    let help = "list each alternative as an entry of `paths`";
    Glob::parse(&path).map_err(|problem| binder.error(template.place, problem, help))?;
    Ok(path)
}

/// The maximum `max-record-size`. Offsets within a chunk are 32-bit.
const LARGEST_RECORD_LIMIT: u64 = 2 << 30;

fn limits(args: &InputArgs, binder: &mut Binder) -> ReadLimits {
    let mut limits = ReadLimits::new(&binder.tuning);
    if let Some(size) = &args.max_record_size {
        if (1..=LARGEST_RECORD_LIMIT).contains(&size.0) {
            limits.record_bytes = size.0 as usize;
        } else {
            let help = "write a size from `1B` to `2GiB`";
            binder.error(size.place, "`max-record-size` is out of range", help);
        }
    }
    limits
}
