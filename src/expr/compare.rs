//! Compares two columns, row by row.

use super::exact::power_of_ten;
use super::kernel::{Element, Operand, any_null, column};
use super::parse::Comparison;
use super::parse::Comparison::{Equal, Greater, GreaterOrEqual, LessOrEqual, NotEqual};
use crate::data::{Column, Values, same_bytes};

/// Compares values prepared by [`CallSite::comparable`](super::site::CallSite::comparable).
pub(crate) fn compare<'a>(
    test: Comparison,
    left: &Operand<'_, 'a>,
    right: &Operand<'_, 'a>,
    rows: usize,
) -> Column<'a> {
    column(truths(test, left, right, rows), any_null(&[left, right], rows))
}

/// The `or` of some conditions.
pub(super) fn any_true<'a>(
    conditions: impl Iterator<Item = Column<'a>>,
    rows: usize,
) -> Column<'a> {
    let (mut truths, mut unknown) = (vec![0; rows], vec![false; rows]);
    for condition in conditions {
        truths.iter_mut().zip(condition.ints()).for_each(|(any, truth)| *any |= truth);
        condition.nulls.rows().for_each(|row| unknown[row] = true);
    }
    let nulls = truths.iter().zip(unknown).map(|(&truth, unknown)| unknown && truth == 0).collect();
    Column::new(Values::Int(truths.into()), nulls)
}

/// The result for each row, ignoring nulls.
pub(super) fn truths<'a>(
    test: Comparison,
    left: &Operand<'_, 'a>,
    right: &Operand<'_, 'a>,
    rows: usize,
) -> Vec<i64> {
    // Two loops per type are enough: the other comparisons swap the operands or invert the result.
    let (left, right) =
        if matches!(test, Greater | LessOrEqual) { (right, left) } else { (left, right) };
    let invert = matches!(test, NotEqual | LessOrEqual | GreaterOrEqual);
    let (pair, is_equality) =
        (OperandPair { left, right, rows, invert }, matches!(test, Equal | NotEqual));
    let (left_scale, right_scale) = (left.ty.scale(), right.ty.scale());
    match (&left.column.values, is_equality) {
        (Values::Text(_), true) => pair.test(|a: &str, b| same_bytes(a.as_bytes(), b.as_bytes())),
        (Values::Text(_), false) => pair.test(|a: &str, b| a < b),
        (Values::Float(_), true) => pair.test(|a: f64, b| a == b),
        (Values::Float(_), false) => pair.test(|a: f64, b| a < b),
        _ if left_scale != right_scale || !left.is_narrow() || !right.is_narrow() => {
            let a_factor = power_of_ten(right_scale.saturating_sub(left_scale));
            let b_factor = power_of_ten(left_scale.saturating_sub(right_scale));
            // Only one side is scaled up. If it saturates, it is beyond any value of the other side.
            pair.test(|a: i128, b| {
                let order = a.saturating_mul(a_factor).cmp(&b.saturating_mul(b_factor));
                if is_equality { order.is_eq() } else { order.is_lt() }
            })
        }
        (_, true) => pair.test(|a: i64, b| a == b),
        (_, false) => pair.test(|a: i64, b| a < b),
    }
}

struct OperandPair<'p, 'a> {
    left: &'p Operand<'p, 'a>,
    right: &'p Operand<'p, 'a>,
    rows: usize,
    invert: bool,
}

impl<'a> OperandPair<'_, 'a> {
    fn test<T: Element<'a>>(&self, holds: impl Fn(T, T) -> bool) -> Vec<i64> {
        let (left, right) = (self.left.lane(), self.right.lane());
        left.zip(&right, self.rows, |_, a, b| i64::from(holds(a, b) != self.invert))
    }
}
