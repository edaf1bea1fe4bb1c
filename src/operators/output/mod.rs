//! A job's `output`: routes records to parts, writes the parts to staged files, and commits them.
//!
//! Each worker's [`OutputEncoder`] turns consecutive records into a [`Fragment`]. The [`OutputWriter`]
//! takes the fragments in order and writes them under a hidden name. [`StagedOutput::commit`] gives the
//! whole output its real name in one step.
//!
//! `args`, `format` and `partition` bind the job-file keys. `encoder` runs in the workers, and uses
//! `reassembly` to choose the columns, `held` to buffer records and `hive` to name folders. `writer` writes a single file, and `directory`
//! a directory of parts, with the help of `counted` and `deferred`. `distributed` covers parts that
//! other processes write, and `shown` the records that tests, previews and diffs see.

mod args;
mod counted;
mod deferred;
mod directory;
mod distributed;
mod encoder;
mod format;
mod held;
mod hive;
mod partition;
mod reassembly;
mod shown;
mod writer;

use serde::{Deserialize, Serialize};

use self::args::PartitionArgs;
use self::directory::DirectoryWriter;
use self::encoder::PartId;
use self::format::{bind_format, check_other_fields, choose_format};
use self::partition::{Partition, bind_field_list};
use self::reassembly::Reassembly;
use crate::bind::{Binder, Bound, Located, Recovered, Reported};
use crate::data::{Field, OwnedValue, Schema, Zone};
use crate::error::Result;
use crate::formats::{FileFormat, OutputFormat};
use crate::shuffle::Workspace;
use crate::shuffle::row::KeyPart;
use crate::storage::Location;
use crate::storage::commit::{OutputFile, Overwrite, PendingCommit, StorageContext};
use crate::storage::hive::FolderSpelling;

pub(crate) use args::OutputArgs;
pub(crate) use distributed::{PartNumbering, PartWriter, RecordCounts, WrittenPart};
pub(crate) use encoder::{Fragment, OutputEncoder, PartBlock, PartSize};
pub(crate) use shown::ShownColumns;
pub(crate) use writer::{OutputWriter, StagedOutput};

/// What the output needs to know of the last stage.
#[derive(Debug, Clone, Default)]
pub(crate) struct Upstream {
    pub schema: Schema,
    /// Whether the job has no `key`, `reduce` or `scan` in any stage.
    pub map_only: bool,
    /// Whether the last stage has a `key`, even an invalid one.
    pub has_key: bool,
    /// The field of that `key` that a `scan` writes over, which leaves no key to partition by.
    pub replaced_key_field: Option<String>,
    /// The key's group parts, or its sort parts if there is no group, as columns of `schema`. Empty
    /// after a `reduce` with no group, and after a binding error.
    pub key: Vec<KeyPart>,
}

/// Output settings that the command line overrides.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct OutputOverrides {
    pub path: Option<Location>,
    pub overwrite: bool,
}

#[derive(Debug)]
pub(crate) struct Output {
    pub location: Location,
    pub is_directory: bool,
    overwrite: Overwrite,
    format: FileFormat,
    partition: Partition,
    /// The columns that `fields` names.
    chosen: Vec<usize>,
    /// Whether what `other-fields: keep` has kept is written too.
    keeps_others: bool,
    /// What is written in the records, rather than in folder names.
    written: Reassembly,
    /// The fields of the last stage.
    schema: Schema,
    map_only: bool,
    zone: Zone,
}

impl Output {
    pub fn bind(
        args: &Located<OutputArgs>,
        overrides: &OutputOverrides,
        upstream: &Upstream,
        binder: &mut Binder,
    ) -> Bound<Self> {
        let schema = &upstream.schema;
        let path = match (&overrides.path, &args.path) {
            (Some(path), _) => Ok(path.clone()),
            (None, Some(template)) => binder.location(template),
            (None, None) => Ok(Location::Stdio),
        };
        let is_directory = path.clone().and_then(|path| is_directory(&path, args, binder));
        let overwrite = bind_overwrite(args, overrides, binder);
        let partition = match &args.partition {
            Some(Recovered(Some(partition))) => Partition::bind(partition, upstream, binder),
            Some(Recovered(None)) => Err(Reported),
            None => Ok(Partition::None),
        };
        let chosen = match &args.fields {
            Some(names) => bind_field_list(names, names.place, schema, binder),
            None if schema.uncertain || !schema.broken.is_empty() => Err(Reported),
            None => Ok(schema.visible().map(|(column, _)| column).collect()),
        };
        let keeps_others = args.fields.is_none() && !schema.others.is_empty();
        let format = path.clone().and_then(|path| choose_format(args, &path, binder));
        let written = match (&chosen, &partition, format) {
            (Ok(_), Ok(partition), Ok(format)) if keeps_others => {
                check_other_fields(args, format.as_str(), &schema.others, binder).map(|()| {
                    let mut omitted = partition.columns();
                    omitted.retain(|&column| partition.names_folders_by(column));
                    Reassembly::of_record(schema, &omitted, Some(format.as_str()), &binder.zone)
                })
            }
            (Ok(chosen), Ok(partition), _) if !keeps_others => {
                written_columns(chosen, partition, args, binder)
                    .map(|columns| Reassembly::of_columns(&columns, schema, &binder.zone))
            }
            _ => Err(Reported),
        };
        let fields = written.as_ref().map(|it| it.fields.clone()).map_err(|_| Reported);
        Ok(Self {
            format: bind_format(args, format?, &path.clone()?, fields, binder)?,
            location: path?,
            is_directory: is_directory?,
            overwrite: overwrite?,
            partition: partition?,
            chosen: chosen?,
            written: written?,
            keeps_others,
            schema: schema.clone(),
            map_only: upstream.map_only,
            zone: binder.zone.clone(),
        })
    }

    /// Which fields of the last stage the output reads. `is_shown` adds those for [`show`](Self::show).
    pub fn live(&self, is_shown: bool) -> Vec<bool> {
        let mut live = vec![false; self.schema.len()];
        let shown = is_shown.then(|| self.shown());
        let read = [&self.written].into_iter().chain(&shown).flat_map(Reassembly::reads);
        let chosen = self.chosen.iter().copied().filter(|_| is_shown);
        for column in read.chain(chosen).chain(self.partition.columns()) {
            live[column] = true;
        }
        live
    }

    /// The chosen `fields` in their order, and whether others are kept.
    pub fn schema(&self) -> Schema {
        let fields = self.chosen.iter().map(|&column| self.schema.fields[column].clone());
        let others = Some(&self.schema.others).filter(|_| self.keeps_others).cloned();
        Schema { others: others.unwrap_or_default(), ..Schema::new(fields.collect()) }
    }

    /// Turns records of the last stage into those that a test compares, and returns their fields too.
    pub fn show(&self, records: &[Vec<OwnedValue>]) -> Result<(Vec<Field>, Vec<Vec<OwnedValue>>)> {
        shown::shown_records(&self.shown(), &self.schema, records)
    }

    /// The same as columns, for any number of records.
    pub fn shown_columns(&self) -> ShownColumns {
        ShownColumns::new(self.shown(), || {
            Reassembly::of_columns(&self.chosen, &self.schema, &self.zone)
        })
    }

    fn shown(&self) -> Reassembly {
        match self.keeps_others {
            true => Reassembly::of_record(&self.schema, &[], None, &self.zone),
            false => Reassembly::of_columns(&self.chosen, &self.schema, &self.zone),
        }
    }

    /// One line for `explain` and reports.
    pub fn describe(&self) -> String {
        let target = self.path().map_or("stdout".to_owned(), Location::to_string);
        let partition = self.partition.describe().map(|partition| format!(", {partition}"));
        format!("{} to {target}{}", self.format.description, partition.unwrap_or_default())
    }

    /// The output's file or folder. `None` for stdout.
    pub fn path(&self) -> Option<&Location> {
        Some(&self.location).filter(|location| **location != Location::Stdio)
    }

    /// The file name of a part of a directory.
    pub fn part_name(&self, number: usize) -> String {
        let phase = if self.map_only { 'm' } else { 'r' };
        format!("part-{phase}-{number:05}{}", self.format.part_extension)
    }

    /// A part's path within the directory.
    fn part_path(&self, PartId { folder, number }: &PartId) -> String {
        format!("{folder}{}", self.part_name(*number))
    }

    /// The number of parts for `partition: {range: N}`, whose boundaries the engine chooses.
    pub fn range_parts(&self) -> Option<usize> {
        match self.partition {
            Partition::Range { parts } => Some(parts as usize),
            _ => None,
        }
    }

    /// Checks that the output may be written, and starts staging it. `input_files` is the number of
    /// input files, which a map-only job needs in order to write a part for each.
    pub fn open<'p>(
        &'p self,
        input_files: usize,
        space: &'p Workspace,
        storage: &StorageContext,
    ) -> Result<OutputWriter<'p>> {
        if self.is_directory {
            let spelling = match &self.partition {
                Partition::Fields(fields) => FolderSpelling::new(fields, &self.zone),
                _ => FolderSpelling::default(),
            };
            let pending = PendingCommit::directory(
                &self.location,
                self.overwrite,
                spelling,
                &space.temp_dir,
                storage,
            )?;
            return Ok(OutputWriter::directory(
                self,
                DirectoryWriter::new(self, pending, input_files, space),
            ));
        }
        let file = OutputFile::create(&self.location, self.overwrite, storage)?;
        Ok(OutputWriter::stream(self, &*self.format.writer, Some(file), Some(space)))
    }

    /// Writes one stream to memory, whatever `path`, `partition` and `compression` say.
    pub fn open_in_memory(&self) -> OutputWriter<'_> {
        let format: &dyn OutputFormat = match &self.format.uncompressed {
            Some(format) => format,
            None => &*self.format.writer,
        };
        OutputWriter::stream(self, format, None, None)
    }
}

fn is_directory(location: &Location, args: &OutputArgs, binder: &mut Binder) -> Bound<bool> {
    match (*location == Location::Stdio, &args.partition) {
        (_, None) => Ok(location.ends_in_slash()),
        (true, Some(Recovered(None))) => Err(Reported),
        (true, Some(Recovered(Some(partition)))) => {
            let message = "a `partition` writes a directory of parts, which stdout cannot take";
            let help = "name the directory with `output.path` or --output";
            Err(binder.error(partition.place, message, help))
        }
        (false, Some(_)) => Ok(true),
    }
}

fn bind_overwrite(
    args: &OutputArgs,
    overrides: &OutputOverrides,
    binder: &mut Binder,
) -> Bound<Overwrite> {
    match &args.overwrite {
        // `--overwrite` does not turn `partitions` into a full overwrite: that would delete the folders
        // that this run does not write, such as those of other days.
        Some(Located { value: Overwrite::Partitions, place }) => match &args.partition {
            Some(Recovered(Some(Located { value: PartitionArgs::Fields(_), .. }) | None)) => {
                Ok(Overwrite::Partitions)
            }
            _ => {
                let message = "`overwrite: partitions` replaces Hive folders, and there are none";
                let help = "add `partition: {fields: [...]}`, or write `overwrite: true`";
                Err(binder.error(*place, message, help))
            }
        },
        _ if overrides.overwrite => Ok(Overwrite::Whole),
        written => Ok(written.as_deref().copied().unwrap_or(Overwrite::Never)),
    }
}

fn written_columns(
    chosen: &[usize],
    partition: &Partition,
    args: &OutputArgs,
    binder: &mut Binder,
) -> Bound<Vec<usize>> {
    let mut written = chosen.to_vec();
    written.retain(|&column| !partition.names_folders_by(column));
    match &args.partition {
        Some(Recovered(Some(partition))) if written.is_empty() => {
            let message = "every field names a folder, so none is left for the records";
            let help = "take a field out of `partition`, or add another to the output";
            Err(binder.error(partition.place, message, help))
        }
        _ => Ok(written),
    }
}
