//! `bad-records`: how many a job bears, and the file that lists them.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::commit::{Outpost, OutputFile, Parcel, ParcelWriter, locked};
use crate::bind::{Binder, Bound};
use crate::codec::Codec;
use crate::error::{Code, Error, Result};
use crate::report::BadRecord;
use crate::syntax::Located;

/// Records that cannot be read or that fail a `map` step.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "BadRecords")]
pub(crate) struct BadRecordsArgs {
    /// How many the job bears: a count, a share of the input records such as `0.1%`, or
    /// `unlimited`. Default: 0, so the first one fails the job.
    max: Option<Max>,
    /// A file that lists them in input order, one JSON line each. Every run that reads its input
    /// replaces it, failed or not. Default: none.
    path: Option<Located<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
enum Max {
    Count(u64),
    /// The fraction `part / whole`, exactly as it was written.
    Share {
        part: u64,
        whole: u64,
        written: String,
    },
    Unlimited,
}

impl Default for Max {
    fn default() -> Self {
        Self::Count(0)
    }
}

impl TryFrom<String> for Max {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let share = |percent: &str| {
            let (units, fraction) = percent.split_once('.').unwrap_or((percent, ""));
            let part = format!("{units}{fraction}").parse().ok()?;
            let whole = 10u64.checked_pow(fraction.len() as u32 + 2)?;
            (part <= whole).then(|| Self::Share { part, whole, written: text.clone() })
        };
        let max = match text.strip_suffix('%') {
            Some(percent) => share(percent.trim_end()),
            None if text == "unlimited" => Some(Self::Unlimited),
            None => text.parse().ok().map(Self::Count),
        };
        max.ok_or_else(|| {
            format!(
                "`max` is a count such as `10`, a share from `0%` to `100%`, or `unlimited`, \
                 not `{text}`"
            )
        })
    }
}

impl JsonSchema for Max {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "MaxBadRecords".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["integer", "string"],
            "minimum": 0,
            "pattern": r"^(unlimited|[0-9]+|[0-9]*\.?[0-9]+ *%)$",
        })
    }
}

/// How many bad records a job bears, and where they go. The default bears none.
#[derive(Debug, Clone, Default)]
pub(crate) struct BadRecords {
    pub path: Option<PathBuf>,
    max: Max,
}

impl BadRecords {
    pub fn bind(args: &Located<BadRecordsArgs>, binder: &mut Binder) -> Bound<Self> {
        let path = args.path.as_ref().map(|template| {
            let path = binder.path(template)?;
            if path.is_standard_stream() || path.ends_in_slash() {
                let message = format!("`bad-records.path` is one file, not `{}`", template.value);
                let help = "name one, such as `rejects.jsonl` or `/dev/stderr`";
                return Err(binder.error(template.place, message, help));
            }
            Ok(path.path)
        });
        Ok(Self { path: path.transpose()?, max: args.max.clone().unwrap_or_default() })
    }

    /// Whether so many do not fail the job yet.
    pub fn bears(&self, count: u64) -> bool {
        !matches!(self.max, Max::Count(max) if count > max)
    }

    /// Writes the rejects file for a log in another process.
    pub fn writer<'o>(&self, outpost: &'o Outpost) -> Result<RejectsWriter<'o>> {
        let codec = self.path.as_ref().and_then(|path| Codec::of_name(&path.to_string_lossy()));
        Ok(RejectsWriter { file: outpost.create("")?, codec })
    }

    /// Starts a run's log. Without `write_file`, `path` is left alone, as tests need.
    pub fn open(&self, write_file: bool) -> Result<RejectLog> {
        let file = self.path.as_ref().filter(|_| write_file).map(|path| {
            let codec = Codec::of_name(&path.to_string_lossy());
            Ok(RejectFile { file: OutputFile::replace(path)?, codec, lines: Vec::new() })
        });
        let file = Arc::new(Mutex::new(file.transpose()?));
        let mut open = locked(&OPEN_FILES);
        open.retain(|file| file.strong_count() > 0);
        open.push(Arc::downgrade(&file));
        Ok(RejectLog { max: self.max.clone(), count: 0, first: Vec::new(), file })
    }
}

/// The rejects files of this process, for [`publish_open_files`].
static OPEN_FILES: Mutex<Vec<Weak<Mutex<Option<RejectFile>>>>> = Mutex::new(Vec::new());

/// Publishes the bad records so far of runs that are stuck and will never do it themselves.
pub(super) fn publish_open_files() {
    for file in locked(&OPEN_FILES).iter().filter_map(Weak::upgrade) {
        // A file that is busy, or that is a pipe, may be the very thing that is stuck.
        let file = file.try_lock().ok().and_then(|mut file| file.take());
        if let Some(file) = file.filter(|file| file.file.is_staged()) {
            // The run is failing already, and for a reason that matters more.
            let _ = file.publish();
        }
    }
}

#[derive(Debug)]
struct RejectFile {
    file: OutputFile,
    codec: Option<Codec>,
    /// Those that have not been written yet.
    lines: Vec<u8>,
}

impl RejectFile {
    fn add(&mut self, bad: &BadRecord) -> Result<()> {
        const WORTH_A_WRITE: usize = 64 << 10;
        if self.lines.len() >= WORTH_A_WRITE {
            self.write_lines()?;
        }
        bad.write_json_line(&mut self.lines);
        Ok(())
    }

    fn write_lines(&mut self) -> Result<()> {
        let lines = std::mem::take(&mut self.lines);
        match self.codec {
            Some(codec) => self.file.write(&codec.member(&lines)?),
            None => self.file.write(&lines),
        }
    }

    fn publish(mut self) -> Result<()> {
        self.write_lines()?;
        self.file.commit()
    }
}

pub(crate) struct RejectsWriter<'o> {
    file: ParcelWriter<'o>,
    codec: Option<Codec>,
}

impl RejectsWriter<'_> {
    pub fn write(&mut self, lines: &[u8]) -> Result<()> {
        match self.codec {
            Some(codec) => self.file.write(&codec.member(lines)?),
            None => self.file.write(lines),
        }
    }

    pub fn finish(self) -> Result<Parcel> {
        self.file.finish()
    }
}

#[derive(Debug)]
pub(crate) struct RejectLog {
    max: Max,
    count: u64,
    first: Vec<BadRecord>,
    file: Arc<Mutex<Option<RejectFile>>>,
}

impl RejectLog {
    const MOST_KEPT: usize = 20;

    /// Takes the bad records in input order. It fails at the one that is one too many.
    pub fn add(&mut self, record: BadRecord) -> Result<()> {
        self.count += 1;
        if self.first.len() < Self::MOST_KEPT {
            self.first.push(record.abridged());
        }
        let mut file = locked(&self.file);
        if let Some(Err(error)) = file.as_mut().map(|file| file.add(&record)) {
            // It has a gap now, so it must not replace the previous one.
            *file = None;
            return Err(error);
        }
        match self.max {
            Max::Count(0) => {
                let advice = "to go on past such records, set `bad-records.max`";
                Err(Error::new(Code::BadRecord, format!("{record}\n  {advice}")))
            }
            Max::Count(max) if self.count > max => {
                let message = format!(
                    "{record}\n  this is bad record number {}, and `bad-records.max` is {max}",
                    self.count
                );
                Err(Error::new(Code::TooManyBadRecords, message))
            }
            _ => Ok(()),
        }
    }

    /// Counts records that another process has judged, and keeps the `first` of them.
    pub fn absorb(&mut self, count: u64, first: Vec<BadRecord>) {
        self.count += count;
        self.first.extend(first.into_iter().take(Self::MOST_KEPT - self.first.len()));
    }

    /// Where another process writes the file. A pipe or a device has no such place.
    pub fn outpost(&self) -> Option<Outpost> {
        locked(&self.file).as_ref()?.file.outpost()
    }

    /// Replaces the rejects file with one that was written at its outpost.
    pub fn publish_parcel(&self, parcel: Parcel) -> Result<()> {
        let draft = locked(&self.file).take().and_then(|file| file.file.close());
        draft.map_or(Ok(()), |mut draft| draft.adopt(None, parcel).and_then(|()| draft.commit()))
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// The first few, for reports.
    pub fn first(&self) -> &[BadRecord] {
        &self.first
    }

    /// Judges a `max` that is a share, once all the input has been read.
    pub fn check_share(&self, input_records: u64) -> Result<()> {
        let (Max::Share { part, whole, written }, [first, ..]) = (&self.max, self.first()) else {
            return Ok(());
        };
        let product = |one: u64, other: u64| u128::from(one) * u128::from(other);
        if product(self.count, *whole) <= product(input_records, *part) {
            return Ok(());
        }
        let message = format!(
            "{} of {input_records} input records are bad, and `bad-records.max` is {written}\n  \
             the first is {first}",
            self.count
        );
        Err(Error::new(Code::TooManyBadRecords, message))
    }

    /// Replaces the rejects file. Every run that read calls it, failed or not.
    pub fn publish(self) -> Result<()> {
        locked(&self.file).take().map_or(Ok(()), RejectFile::publish)
    }
}
