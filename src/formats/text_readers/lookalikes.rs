//! Files that are taken for UTF-8 text by mistake, and what to tell the user about each.

/// How much of a file's first line [`passes_for_text`] looks at.
pub(super) const FIRST_BYTES: usize = 512;

/// What to do about a file that is valid UTF-8 by accident, so that none of its records would be bad.
pub(super) fn passes_for_text(first_line: &[u8]) -> Option<&'static str> {
    const UTF16_BYTES: usize = 16;
    let mut pairs = first_line.windows(4).take(UTF16_BYTES);
    let is_utf16 = pairs.all(|pair| unmarked_utf16(pair).is_some());
    tar_archive(first_line).or(unmarked_utf16(first_line).filter(|_| is_utf16))
}

/// What to do about text with a NUL in every other byte, as UTF-16 has when it is read as UTF-8.
pub(super) fn unmarked_utf16(text: &[u8]) -> Option<&'static str> {
    matches!(text, [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..])
        .then_some("it looks like UTF-16: set `encoding` to `utf-16le` or `utf-16be`")
}

/// What to do about a file that starts like one of the binary files that are taken for text.
pub(crate) fn binary_format(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        [0x1f, 0x8b, ..] => "it looks like gzip, which is read from files that end in `.gz`",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "it looks like zstd, which is read from files that end in `.zst`"
        }
        [b'P', b'K', 3, 4, ..] => {
            "it looks like a zip archive or a workbook; unpack it, or save the sheet as CSV"
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] => "it looks like Parquet; set `format: parquet`",
        [b'S', b'E', b'Q', 6, ..] => "it looks like a SequenceFile; set `format: sequence-file`",
        _ => return tar_archive(start),
    })
}

fn tar_archive(start: &[u8]) -> Option<&'static str> {
    const MAGIC_AT: usize = 257;
    let magic = start.get(MAGIC_AT..)?;
    (magic.starts_with(b"ustar\0") || magic.starts_with(b"ustar  \0"))
        .then_some("it looks like a tar archive; unpack it, or pipe its files in with `tar -xOf`")
}
