//! The start of a file, which is all that `init` looks at.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::Result;
use crate::formats::text_readers::{Padding, binary_format};
use crate::formats::{BinaryFormat, ByteStream, InputFile, Location};

pub(super) const SAMPLE_BYTES: u64 = 4 << 20;

pub(super) enum Content {
    /// With a file that can be opened again, as a pipe cannot.
    Binary(BinaryFormat, InputFile),
    Text(Sample),
}

pub(super) struct Sample {
    /// Whole lines, unless the first is longer than a sample.
    pub text: String,
    pub is_whole_file: bool,
    /// What the job has to be told: `None` for UTF-8, and for a file with a byte order mark.
    pub encoding: Option<&'static Encoding>,
    pub is_encoding_guessed: bool,
}

impl Sample {
    /// The lines that are not blank.
    pub fn lines(&self) -> impl Iterator<Item = &str> + Clone {
        self.text.split(['\r', '\n']).filter(|line| !line.trim_ascii().is_empty())
    }

    /// How many lines it has, less those of nothing but `padding` at its end.
    pub fn line_count(&self, padding: Padding) -> usize {
        let filled = &self.text[..padding.trim_end(self.text.as_bytes()).len()];
        filled.replace("\r\n", "\n").split_terminator(['\r', '\n']).count()
    }
}

pub(super) fn read(file: &InputFile, given: Option<&'static Encoding>) -> Result<Content> {
    let mut stream = ByteStream::open(file)?;
    let mut bytes = Vec::new();
    let read = stream.by_ref().take(SAMPLE_BYTES).read_to_end(&mut bytes);
    read.map_err(|cause| file.read_error(&cause))?;
    if let Some(format) = BinaryFormat::of_start(&bytes) {
        let mut file = file.clone();
        if file.size.is_none() {
            stream.read_to_end(&mut bytes).map_err(|cause| file.read_error(&cause))?;
            file.location = Location::Memory(bytes.into());
        }
        return Ok(Content::Binary(format, file));
    }
    if let Some(advice) = binary_format(&bytes) {
        return Err(file.unreadable(format_args!("this is not a file of text: {advice}")));
    }

    let is_whole_file = (bytes.len() as u64) < SAMPLE_BYTES;
    let encoding = match Encoding::for_bom(&bytes) {
        Some(_) => None,
        None => given.or_else(|| guess_encoding(&bytes, is_whole_file)),
    };
    let mut text = encoding.unwrap_or(UTF_8).decode(&bytes).0.into_owned();
    if let Some(end) = text.rfind(['\r', '\n']).filter(|_| !is_whole_file) {
        text.truncate(end + 1);
    }
    Ok(Content::Text(Sample {
        text,
        is_whole_file,
        encoding,
        is_encoding_guessed: given.is_none(),
    }))
}

/// `None` for UTF-8. Any bytes are valid in windows-1252, so that guess at least runs.
fn guess_encoding(bytes: &[u8], is_whole_file: bool) -> Option<&'static Encoding> {
    match (bytes, std::str::from_utf8(bytes)) {
        ([1..=0x7f, 0, 1..=0x7f, 0, ..], _) => Some(UTF_16LE),
        ([0, 1..=0x7f, 0, 1..=0x7f, ..], _) => Some(UTF_16BE),
        (_, Err(error)) if is_whole_file || error.error_len().is_some() => Some(WINDOWS_1252),
        _ => None,
    }
}
