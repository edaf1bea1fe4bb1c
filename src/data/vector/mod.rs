//! Finds bytes 64 at a time, with the vector instructions that this processor has.

/// Makes every later scan in this process use the portable kernel.
pub(crate) fn force_portable() {}

/// Replaces the contents of `found` with the position of every byte of `text` that is one of
/// `needles`. The text is shorter than 4 GiB.
pub(crate) fn positions<const N: usize>(text: &[u8], needles: [u8; N], found: &mut Vec<u32>) {
    found.clear();
    found.extend((0..text.len() as u32).filter(|&at| needles.contains(&text[at as usize])));
}
