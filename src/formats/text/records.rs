//! `text` input whose records are not simply its lines: it has `comment` or `record-start`.

use std::ops::Range;

use bumpalo::Bump;
use regex::Regex;

use crate::data::{Column, Failure, Values, excerpt};
use crate::error::Result;
use crate::formats::framing::line_ends::{after_last_line, is_line_end};
use crate::formats::framing::{
    CheckedText, Comment, Edge, FramedRecords, Framer, FramingError, PositionBuffer, TextChunk,
    TextChunker, TextSettings, TextWindow, line_ends,
};
use crate::formats::reader::{Chunk, InputFormat, ReadLimits, RecordSink, Splitter};
use crate::storage::InputFile;

#[derive(Debug)]
pub(super) struct RecordReader {
    pub settings: TextSettings,
    pub comment: Comment,
    /// Without it, each line is a record.
    pub record_start: Option<Regex>,
}

impl RecordReader {
    fn starts_record(&self, line: &str) -> bool {
        self.record_start.as_ref().is_none_or(|pattern| pattern.is_match(line))
    }

    /// Where the last line that starts a record begins. It searches from the end, so that the serial
    /// part of reading looks at only a few lines of each chunk.
    fn last_start(&self, mut text: &[u8]) -> Option<usize> {
        while let Some(&last) = text.last() {
            let line_end = if text.ends_with(b"\r\n") { 2 } else { usize::from(is_line_end(last)) };
            let lines = &text[..text.len() - line_end];
            let (before, line) = lines.split_at(after_last_line(lines));
            if !self.comment.starts(line) && self.starts_record(&String::from_utf8_lossy(line)) {
                return Some(before.len());
            }
            text = before;
        }
        None
    }
}

impl InputFormat for RecordReader {
    fn may_repeat_values(&self) -> bool {
        false
    }

    /// Finding the records is most of the work, so `line` is always built.
    fn prune_columns(&mut self, _live: &[bool]) {}

    fn open<'p>(&'p self, file: &'p InputFile, room: usize) -> Result<Box<dyn Splitter<'p> + 'p>> {
        let chunker = TextChunker::open(file, &self.settings, room)?;
        let limits = chunker.limits;
        Ok(chunker.split_by(RecordFramer { reader: self, limits, cuts: 0, has_no_start: false }))
    }
}

struct RecordFramer<'p> {
    reader: &'p RecordReader,
    limits: ReadLimits,
    /// How many windows have been cut at the start of a record.
    cuts: usize,
    /// Whether the file has ended, and no line of it starts a record.
    has_no_start: bool,
}

impl RecordFramer<'_> {
    #[cold]
    fn never_ends(&self) -> FramingError {
        let limit = bytesize::ByteSize(self.limits.record_bytes as u64);
        let option = if self.limits.is_by_memory { "--memory" } else { "`max-record-size`" };
        let problem = format!(
            "no further line matches `record-start` within {limit} from here; check the pattern, or if \
             a record is that large, raise {option}"
        );
        FramingError::new(0, problem)
    }
}

impl<'p> Framer<'p> for RecordFramer<'p> {
    fn frame(&mut self, window: TextWindow<'_>) -> FramedRecords {
        let lines = FramedRecords::of_lines(window);
        if self.reader.record_start.is_none() {
            return lines;
        }
        let last_start = self.reader.last_start(&window.text[..lines.length]);
        if window.edge == Edge::EndOfFile {
            self.has_no_start = self.cuts == 0 && last_start.is_none();
            return lines;
        }
        let length = last_start.unwrap_or(0);
        self.cuts += usize::from(length > 0);
        let is_endless = window.edge == Edge::Limit && length == 0 && lines.length > 0;
        FramedRecords { length, fault: is_endless.then(|| self.never_ends()) }
    }

    /// What precedes the first cut may lack a start, which at the end of a file is an error.
    fn can_end_here(&self) -> bool {
        self.cuts != 1
    }

    fn chunk(&mut self, piece: TextChunk<'p>) -> Box<dyn Chunk + 'p> {
        Box::new(RecordChunk { reader: self.reader, piece, has_no_start: self.has_no_start })
    }
}

struct RecordChunk<'p> {
    reader: &'p RecordReader,
    piece: TextChunk<'p>,
    has_no_start: bool,
}

struct RecordSpan {
    bytes: Range<usize>,
    /// Whether its lines are joined by LF already, with no comment among them.
    is_joined: bool,
}

impl RecordChunk<'_> {
    /// The records, and how many lines belong to none.
    fn records(&self, piece: &CheckedText<'_>) -> (Vec<RecordSpan>, u64) {
        let (bytes, mut ends) = (&*piece.bytes, PositionBuffer::empty());
        line_ends::find(bytes, &mut ends);
        let (mut records, mut skipped) = (Vec::<RecordSpan>::new(), 0);
        for line in line_ends::spans(bytes, &ends) {
            let text = match piece.is_valid() {
                true => piece.as_str()[line.clone()].into(),
                false => String::from_utf8_lossy(&bytes[line.clone()]),
            };
            match records.last_mut() {
                _ if self.reader.comment.starts(text.as_bytes()) => skipped += 1,
                Some(last) if !self.reader.starts_record(&text) => {
                    last.is_joined &= bytes[last.bytes.end..line.start] == *b"\n";
                    last.bytes.end = line.end;
                }
                None if text.trim().is_empty() && !self.reader.starts_record(&text) => skipped += 1,
                _ => records.push(RecordSpan { bytes: line, is_joined: true }),
            }
        }
        (records, skipped)
    }

    fn join<'a>(&self, lines: &str, arena: &'a Bump) -> &'a str {
        let lines = lines.split("\r\n").flat_map(|lines| lines.split(['\r', '\n']));
        let lines: Vec<_> =
            lines.filter(|line| !self.reader.comment.starts(line.as_bytes())).collect();
        arena.alloc_str(&lines.join("\n"))
    }
}

impl Chunk for RecordChunk<'_> {
    fn decode(&self, buffer: &[u8], sink: &mut dyn RecordSink) -> Result<u64> {
        let piece = self.piece.check(buffer);
        let ((records, skipped), mut arena) = (self.records(&piece), Bump::new());
        for records in records.chunks(self.reader.settings.limits.batch_rows) {
            let text = |record: &RecordSpan| match &piece.as_str()[record.bytes.clone()] {
                lines if record.is_joined => lines,
                lines => self.join(lines, &arena),
            };
            let texts: Vec<_> = records.iter().map(text).collect();
            let failure = self.has_no_start.then(|| {
                let first = excerpt(texts[0].lines().next().unwrap_or_default());
                Failure::new(
                    0,
                    format!("no line of this file matches `record-start`; the first is {first}"),
                )
            });
            let (column, span) =
                (Column::full(Values::Text(texts.into())), |row: usize| records[row].bytes.clone());
            piece.push(vec![column], Vec::from_iter(failure), records.len(), span, sink)?;
            arena.reset();
        }
        Ok(skipped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::framing::{random_settings, random_text, read};

    /// Each record's first line and text, and the number of skipped lines.
    fn model(text: &str, reader: &RecordReader) -> (Vec<(u64, String)>, u64) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (mut records, mut skipped) = (Vec::<(u64, String)>::new(), 0);
        for (number, line) in (1..).zip(text.lines()) {
            let is_start = reader.starts_record(line);
            if reader.comment.starts(line.as_bytes())
                || records.is_empty() && line.trim().is_empty() && !is_start
            {
                skipped += 1;
            } else if let Some((_, record)) = records.last_mut().filter(|_| !is_start) {
                *record += &format!("\n{line}");
            } else {
                records.push((number, line.to_owned()));
            }
        }
        (records, skipped)
    }

    #[test]
    fn records_do_not_depend_on_chunks() {
        let mut random = fastrand::Rng::with_seed(1);
        let patterns = ["^a", "é$", "^$"].map(|pattern| Regex::new(pattern).unwrap());
        for _ in 0..2000 {
            let text = random_text(&mut random, &["a", "é", "#", " ", "\n", "\r", "\r\n"], 60);
            let reader = RecordReader {
                settings: random_settings(&mut random, 1 << 20),
                comment: Comment(random.bool().then(|| "#".to_owned())),
                record_start: patterns.get(random.usize(..4)).cloned(),
            };
            let (wanted, skipped) = model(&text, &reader);
            let has_start = |(_, record): &(u64, String)| {
                record.split('\n').any(|line| reader.starts_record(line))
            };
            let is_good = wanted.iter().any(has_start);
            let wanted =
                wanted.into_iter().map(|(line, text)| (line, is_good.then(|| vec![Some(text)])));
            let found = read(&reader, text.as_bytes(), random.bool());
            assert_eq!(found.ending, Some(Ok(skipped)), "{text:?} with {reader:?}");
            let found: Vec<_> = found.records.into_iter().map(|it| (it.line, it.values)).collect();
            assert_eq!(found, wanted.collect::<Vec<_>>(), "{text:?} with {reader:?}");
        }
    }
}
