//! JSON text: checking it, and finding values in it without building a tree.

/// Checks that `text` is one JSON value, at most 200 levels deep, and gives it without the white
/// space around it.
pub(crate) fn validate(text: &str) -> Result<&str, String> {
    todo!()
}

/// Appends valid JSON text, less the white space outside strings.
pub(crate) fn write_compact(out: &mut Vec<u8>, json: &str) {
    todo!()
}

/// What a valid JSON scalar converts from: a string's contents, or the spelling of a number or
/// boolean. `None` for `null`; an error for an array or object.
pub(crate) fn scalar_text<'a>(
    json: &'a str,
    arena: &'a bumpalo::Bump,
) -> Result<Option<&'a str>, String> {
    todo!()
}

/// The inside of a string, with its escapes replaced.
pub(crate) fn unescape<'a>(escaped: &str, arena: &'a bumpalo::Bump) -> &'a str {
    todo!()
}

/// The items of a valid array.
pub(crate) struct Items<'t>(&'t str);

impl<'t> Items<'t> {
    pub fn of(json: &'t str) -> Option<Self> {
        todo!()
    }
}

impl<'t> Iterator for Items<'t> {
    type Item = &'t str;

    fn next(&mut self) -> Option<&'t str> {
        todo!()
    }
}
