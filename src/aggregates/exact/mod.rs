//! Arithmetic with no rounding until the end, so that the order of the values cannot matter.

mod rounding;
mod sum;

pub(super) use rounding::{big_ratio, big_ratio_root, ratio};
pub(super) use sum::{ExactSum, Term};
