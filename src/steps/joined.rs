//! A column's texts copied into one buffer, where vector code can work on many short ones at once.

use std::sync::LazyLock;

use crate::data::vector;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Upper,
    Lower,
}

/// What follows each text in the buffer.
pub(super) const TERMINATOR: u8 = b'\n';

#[derive(Debug, Default)]
pub(super) struct Joined {
    buffer: String,
    /// The position of each text's terminator.
    ends: Vec<usize>,
}

impl Joined {
    /// Replaces the contents with `texts`, changed to `case` if there is one.
    pub fn fill(&mut self, texts: &[&str], case: Option<Case>) {
        self.buffer.clear();
        self.ends.clear();
        for text in texts {
            match case {
                Some(case) if !text.is_ascii() => case.push_beyond_ascii(text, &mut self.buffer),
                _ => self.buffer.push_str(text),
            }
            self.ends.push(self.buffer.len());
            self.buffer.push(char::from(TERMINATOR));
        }
        match case {
            Some(Case::Upper) => self.buffer.make_ascii_uppercase(),
            Some(Case::Lower) => self.buffer.make_ascii_lowercase(),
            None => {}
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.buffer[std::mem::replace(&mut start, end + 1)..end])
    }

    /// The texts as lines, unless one holds a terminator itself.
    pub fn as_lines(&self) -> Option<&str> {
        let terminators = memchr::memchr_iter(TERMINATOR, self.buffer.as_bytes()).count();
        (terminators == self.ends.len()).then_some(&self.buffer)
    }
}

/// Replaces the contents of `cuts` with the position of each terminator in `lines`, and of each
/// `separator`, or without one of each byte of white space.
pub(super) fn find_cuts(lines: &[u8], separator: Option<u8>, cuts: &mut Vec<u32>) {
    match separator {
        Some(separator) => vector::positions(lines, [separator, TERMINATOR], cuts),
        None => vector::positions(lines, [b' ', b'\t', b'\r', b'\x0c', TERMINATOR], cuts),
    }
}

/// The characters of up to two bytes, which cover the alphabets of Europe.
const TABULATED: char = '\u{800}';

/// CJK ideographs, kana and Hangul, none of which has a case.
fn is_caseless(character: char) -> bool {
    matches!(character, '\u{2e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}')
}

impl Case {
    /// Appends `text` with the case of all but its ASCII letters changed.
    fn push_beyond_ascii(self, text: &str, out: &mut String) {
        let (table, start) = (self.table(), out.len());
        let mut copied = 0;
        let mut at = 0;
        loop {
            at += ascii_length(&text.as_bytes()[at..]);
            let Some(character) = text[at..].chars().next() else { break };
            let end = at + character.len_utf8();
            let single = table.get(character as usize).copied().flatten();
            if self == Self::Lower && character == 'Σ' {
                // Its lower case depends on whether it ends a word.
                out.truncate(start);
                return out.push_str(&text.to_lowercase());
            }
            if single != Some(character) && !is_caseless(character) {
                out.push_str(&text[copied..at]);
                match (single, self) {
                    (Some(single), _) => out.push(single),
                    (None, Self::Upper) => out.extend(character.to_uppercase()),
                    (None, Self::Lower) => out.extend(character.to_lowercase()),
                }
                copied = end;
            }
            at = end;
        }
        out.push_str(&text[copied..]);
    }

    /// What each tabulated character becomes, where that is a single character.
    fn table(self) -> &'static [Option<char>] {
        fn tabulate<I: ExactSizeIterator<Item = char>>(map: fn(char) -> I) -> Vec<Option<char>> {
            let single = |mut mapped: I| if mapped.len() == 1 { mapped.next() } else { None };
            ('\0'..TABULATED).map(map).map(single).collect()
        }
        static UPPER: LazyLock<Vec<Option<char>>> = LazyLock::new(|| tabulate(char::to_uppercase));
        static LOWER: LazyLock<Vec<Option<char>>> = LazyLock::new(|| tabulate(char::to_lowercase));
        match self {
            Self::Upper => &UPPER,
            Self::Lower => &LOWER,
        }
    }
}

/// How many bytes at the start are ASCII.
fn ascii_length(bytes: &[u8]) -> usize {
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let high = u64::from_le_bytes(*word) & 0x8080_8080_8080_8080;
        if high != 0 {
            return index * 8 + high.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| byte.is_ascii()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_cases_match_std(texts: &[String]) {
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let mut joined = Joined::default();
        joined.fill(&texts, Some(Case::Upper));
        assert!(joined.texts().eq(texts.iter().map(|text| text.to_uppercase())));
        joined.fill(&texts, Some(Case::Lower));
        assert!(joined.texts().eq(texts.iter().map(|text| text.to_lowercase())));
    }

    #[test]
    fn every_character_changes_case_as_in_the_standard_library() {
        let characters: Vec<char> = ('\0'..'\u{20000}').collect();
        assert_cases_match_std(&characters.chunks(7).map(String::from_iter).collect::<Vec<_>>());
    }

    #[test]
    fn mixed_texts_change_case_as_in_the_standard_library() {
        let alphabet: Vec<char> = "aaaaZZZZ  '\néÉßΣσİıŉﬁK小𐐀".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |length| (0..length).filter_map(|_| random.choice(&alphabet)).collect();
        assert_cases_match_std(&(0..2000).map(|index| text(index % 30)).collect::<Vec<_>>());
    }
}
