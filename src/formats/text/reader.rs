//! `text` input: each line is the field `line`.

use crate::data::{Column, Values};
use crate::error::Result;
use crate::formats::framing::line_ends::next_line;
use crate::formats::framing::{
    LineFramer, Lines, PositionBuffer, TextChunker, TextSettings, line_ends,
};
use crate::formats::reader::{Chunk, InputFormat, RecordSink, Splitter};
use crate::storage::InputFile;

#[derive(Debug)]
pub(crate) struct TextReader {
    settings: TextSettings,
    is_live: bool,
}

impl TextReader {
    pub fn new(settings: TextSettings) -> Self {
        Self { settings, is_live: true }
    }
}

impl InputFormat for TextReader {
    fn may_repeat_values(&self) -> bool {
        false
    }

    fn prune_columns(&mut self, live: &[bool]) {
        self.is_live = live[0];
    }

    fn open<'p>(&'p self, file: &'p InputFile, room: usize) -> Result<Box<dyn Splitter<'p> + 'p>> {
        Ok(TextChunker::open(file, &self.settings, room)?.split_by(LineFramer(self)))
    }
}

impl Chunk for Lines<'_, TextReader> {
    fn decode(&self, buffer: &[u8], sink: &mut dyn RecordSink) -> Result<u64> {
        let piece = self.piece.check(buffer);
        let mut ends = PositionBuffer::empty();
        line_ends::find(&piece.bytes, &mut ends);
        let mut first = 0;
        for ends in ends.chunks(self.reader.settings.limits.batch_rows) {
            let column = match self.reader.is_live {
                true => Column::full(Values::Text(slice_lines(piece.as_str(), first, ends).into())),
                false => Column::default(),
            };
            let after = |row: usize| next_line(&piece.bytes, ends[row] as usize);
            let span = |row: usize| row.checked_sub(1).map_or(first, after)..ends[row] as usize;
            piece.push(vec![column], Vec::new(), ends.len(), span, sink)?;
            first = after(ends.len() - 1);
        }
        Ok(0)
    }
}

fn slice_lines<'t>(text: &'t str, mut start: usize, ends: &[u32]) -> Vec<&'t str> {
    let line = move |&end: &u32| {
        let line = &text[start..end as usize];
        start = next_line(text.as_bytes(), end as usize);
        line
    };
    ends.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::framing::{Reading, Record, random_settings, random_text, read};

    fn model(text: &str, settings: &TextSettings) -> Reading {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines: Vec<_> = (1..).zip(text.lines()).collect();
        let is_blank =
            |line: &str| settings.padding.trim_end(format!("{line}\n").as_bytes()).is_empty();
        let blank =
            lines.iter().rev().take_while(|(_, line)| settings.skip_footer > 0 && is_blank(line));
        let footer = settings.skip_footer as usize + blank.count();
        let kept = lines[..lines.len().saturating_sub(footer)].iter();
        let mut reading = Reading::default();
        for &(line, text) in kept.skip(settings.skip_lines as usize) {
            if text.len() > settings.limits.record_bytes {
                let file = InputFile { name: "f".to_owned(), ..InputFile::stdin() };
                reading.ending = Some(Err(settings.limits.too_large(&file, line).to_string()));
                return reading;
            }
            let values = Some(vec![Some(text.to_owned())]);
            reading.records.push(Record { line, text: text.to_owned(), values });
        }
        reading.ending = Some(Ok((lines.len() - reading.records.len()) as u64));
        reading
    }

    #[test]
    fn lines_do_not_depend_on_chunks_margins_or_encoding() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text =
                random_text(&mut random, &["a", "é\u{fffd}", "word ", "\n", "\r", "\r\n"], 80);
            let limit = random.usize(1..80);
            let mut settings = random_settings(&mut random, limit);
            if random.bool() {
                (settings.skip_lines, settings.skip_footer) = (random.u64(..4), random.u64(..4));
            }
            if random.bool() {
                settings.padding = crate::formats::framing::Padding::with("a");
            }
            let marked = format!("\u{feff}{text}");
            let bytes = match random.u8(..4) {
                0 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                1 => marked.into_bytes(),
                _ => text.clone().into_bytes(),
            };
            let found = read(&TextReader::new(settings), &bytes, random.bool());
            assert_eq!(found, model(&text, &settings), "{text:?} with {settings:?}");
        }
    }
}
