//! `sum` and `mean`.

use std::borrow::Cow;
use std::num::NonZeroU64;

use num_bigint::BigInt;

use crate::data::{Type, Value};
use crate::operators::aggregates::accumulator::{Accumulator, finite};
use crate::operators::aggregates::aggregation::AggregateFunction;
use crate::operators::aggregates::definition::{AggregateDef, Argument};
use crate::operators::aggregates::exact::{ExactSum, Term, big_ratio, ratio};
use crate::shuffle::row::{INT_BYTES, RowReader, RowWriter, WIDE_BYTES};

pub(super) const AGGREGATES: &[AggregateDef] = &[
    AggregateDef {
        name: "sum",
        description: "The sum of this field, of the field's type. Only the final sum has to fit. A sum \
            of floats is the exact sum, rounded once.",
        argument: Argument::Number,
        options: &[],
        bind: |call| Ok(summing::<false>(call.input, call.input.clone())),
    },
    AggregateDef {
        name: "mean",
        description: "The exact mean of this field, rounded once to a float.",
        argument: Argument::Number,
        options: &[],
        bind: |call| Ok(summing::<true>(call.input, Type::Float)),
    },
];

fn summing<const IS_MEAN: bool>(input: &Type, result: Type) -> AggregateFunction {
    match input {
        Type::Float => AggregateFunction::accumulating::<FloatSum<IS_MEAN>>(result),
        _ => AggregateFunction::accumulating::<IntegerSum<IS_MEAN>>(result),
    }
}

/// A sum of ints, or of decimals in units of their last place. It takes sixteen bytes, so that four of them
/// share a cache line.
#[derive(Debug)]
pub(crate) enum IntegerSum<const IS_MEAN: bool> {
    /// `count` is one more than the number of values, which leaves zero to mark the other variant.
    Narrow {
        sum: i64,
        count: NonZeroU64,
    },
    Wide(Box<WideSum>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct WideSum {
    sum: i128,
    /// The true sum is `sum + wraps * 2^128`. Only the final sum has to fit.
    wraps: i64,
    count: i64,
}

impl<const IS_MEAN: bool> Default for IntegerSum<IS_MEAN> {
    fn default() -> Self {
        Self::Narrow { sum: 0, count: NonZeroU64::MIN }
    }
}

impl<const IS_MEAN: bool> IntegerSum<IS_MEAN> {
    #[inline]
    fn widened(&self) -> WideSum {
        match *self {
            Self::Narrow { sum, count } => {
                WideSum { sum: sum.into(), wraps: 0, count: count.get() as i64 - 1 }
            }
            Self::Wide(ref wide) => **wide,
        }
    }

    /// Adds the sum of `values` values, if all stays narrow.
    #[inline(always)]
    fn try_add_sum(&mut self, value: i128, values: i64) -> bool {
        if let Self::Narrow { sum, count } = self
            && let Some(more) = i64::try_from(value).ok().and_then(|value| sum.checked_add(value))
            && let Some(counted) = NonZeroU64::new(count.get().wrapping_add_signed(values))
        {
            (*sum, *count) = (more, counted);
            return true;
        }
        false
    }

    #[inline(always)]
    fn add_sum(&mut self, value: i128, values: i64) {
        if !self.try_add_sum(value, values) {
            self.add_wide(WideSum { sum: value, wraps: 0, count: values });
        }
    }

    #[cold]
    fn add_wide(&mut self, more: WideSum) {
        let old = self.widened();
        let (sum, has_wrapped) = old.sum.overflowing_add(more.sum);
        let wraps = old.wraps + more.wraps + if has_wrapped { more.sum.signum() as i64 } else { 0 };
        let new = WideSum { sum, wraps, count: old.count + more.count };
        match self {
            Self::Wide(wide) => **wide = new,
            Self::Narrow { .. } => *self = Self::Wide(new.into()),
        }
    }

    /// Takes out a value that was added.
    #[inline]
    pub fn remove(&mut self, value: i128) {
        self.add_sum(-value, -1);
    }
}

impl<const IS_MEAN: bool> Accumulator for IntegerSum<IS_MEAN> {
    type Input = i128;

    #[inline(always)]
    fn add(&mut self, value: i128) {
        self.add_sum(value, 1);
    }

    #[inline(always)]
    fn try_add(&mut self, value: i128) -> bool {
        self.try_add_sum(value, 1)
    }

    const ADD_TOTAL: Option<fn(&mut Self, i64, i64)> =
        Some(|state, sum, count| state.add_sum(sum.into(), count));

    fn max_bytes(&self) -> usize {
        if matches!(self, Self::Narrow { .. }) { 2 * INT_BYTES } else { WIDE_BYTES + 2 * INT_BYTES }
    }

    /// A negated count signals that `wraps` is written too, which is almost never needed.
    #[inline]
    fn write(&self, out: &mut RowWriter<'_>) {
        let WideSum { sum, wraps, count } = self.widened();
        out.wide(sum);
        if wraps == 0 {
            out.int(count);
        } else {
            out.int(-count);
            out.int(wraps);
        }
    }

    #[inline]
    fn merge(&mut self, written: &mut RowReader<'_>) {
        match (written.wide(), written.int()) {
            (sum, count @ 0..) => self.add_sum(sum, count),
            (sum, count) => self.add_wide(WideSum { sum, wraps: written.int(), count: -count }),
        }
    }

    #[inline]
    fn result(&self, input: &Type) -> Option<Value<'static>> {
        let WideSum { sum, wraps, count } = self.widened();
        let divisor = || count as u128 * 10u128.pow(input.scale().into());
        match (IS_MEAN, input) {
            _ if count == 0 => Some(Value::Null),
            (true, _) if wraps == 0 => finite(ratio(sum, divisor(), 0)),
            (true, _) => {
                finite(big_ratio(&((BigInt::from(wraps) << 128) + sum), &divisor().into(), 0))
            }
            _ if wraps != 0 => None,
            _ if let Ok(narrow) = i64::try_from(sum) => Some(Value::Int(narrow)),
            (_, Type::Int) => None,
            _ => (sum.unsigned_abs() <= Type::MAX_DECIMAL as u128).then_some(Value::Wide(sum)),
        }
    }

    #[inline(always)]
    fn heap_bytes(&self) -> usize {
        if matches!(self, Self::Narrow { .. }) { 0 } else { size_of::<WideSum>() + 16 }
    }
}

/// It takes half a cache line.
#[derive(Debug)]
#[repr(align(32))]
pub(crate) enum FloatSum<const IS_MEAN: bool> {
    /// The sum of values of similar magnitude, which is one [`Term`].
    Near {
        mantissa: i128,
        exponent: i32,
        count: i64,
    },
    Far(Box<(ExactSum, i64)>),
}

impl<const IS_MEAN: bool> Default for FloatSum<IS_MEAN> {
    #[inline]
    fn default() -> Self {
        Self::Near { mantissa: 0, exponent: 0, count: 0 }
    }
}

impl<const IS_MEAN: bool> FloatSum<IS_MEAN> {
    fn of(sum: ExactSum, count: i64) -> Self {
        match sum.as_term() {
            Some(Term { mantissa, exponent }) => Self::Near { mantissa, exponent, count },
            None => Self::Far((sum, count).into()),
        }
    }

    /// The sum, and the number of values.
    #[inline(always)]
    pub(super) fn parts(&self) -> (Cow<'_, ExactSum>, i64) {
        match *self {
            Self::Near { mantissa, exponent, count } => {
                (Cow::Owned(Term { mantissa, exponent }.into()), count)
            }
            Self::Far(ref far) => (Cow::Borrowed(&far.0), far.1),
        }
    }

    /// Adds the sum of `values` values.
    #[inline(always)]
    fn add_sum(&mut self, term: Term, values: i64) {
        if let Self::Near { mantissa, exponent, count } = self {
            if term.add_to(mantissa, *exponent) || term.mantissa == 0 {
                return *count += values;
            } else if *mantissa == 0 {
                return (*mantissa, *exponent, *count) =
                    (term.mantissa, term.exponent, *count + values);
            }
        }
        self.add_unlike(term, values);
    }

    #[inline(never)]
    fn add_unlike(&mut self, term: Term, values: i64) {
        if let Self::Far(far) = self {
            far.0.add(term);
            far.1 += values;
        } else {
            let (mut sum, count) = self.parts();
            sum.to_mut().add(term);
            *self = Self::of(sum.into_owned(), count + values);
        }
    }

    /// Takes out a value that was added.
    #[inline]
    pub fn remove(&mut self, value: f64) {
        self.add_sum(Term::of_float(-value), -1);
        if let Self::Far(far) = self {
            far.0.simplify();
            if far.0.as_term().is_some() {
                *self = Self::of(far.0.clone(), far.1);
            }
        }
    }
}

impl<const IS_MEAN: bool> Accumulator for FloatSum<IS_MEAN> {
    type Input = Term;

    #[inline(always)]
    fn add(&mut self, value: Term) {
        self.add_sum(value, 1);
    }

    #[inline(always)]
    fn try_add(&mut self, value: Term) -> bool {
        let Self::Near { mantissa, exponent, count } = self else { return false };
        let is_added = value.add_to(mantissa, *exponent);
        *count += i64::from(is_added);
        is_added
    }

    #[inline]
    fn max_bytes(&self) -> usize {
        self.parts().0.max_bytes() + INT_BYTES
    }

    #[inline]
    fn write(&self, out: &mut RowWriter<'_>) {
        let (sum, count) = self.parts();
        sum.write(out);
        out.int(count);
    }

    #[inline]
    fn merge(&mut self, written: &mut RowReader<'_>) {
        ExactSum::read(written, |term| self.add_sum(term, 0));
        match self {
            Self::Near { count, .. } => *count += written.int(),
            Self::Far(far) => far.1 += written.int(),
        }
    }

    #[inline]
    fn result(&self, _: &Type) -> Option<Value<'static>> {
        match self.parts() {
            (_, 0) => Some(Value::Null),
            (sum, count) => finite(sum.divided_by(if IS_MEAN { count as u128 } else { 1 })),
        }
    }

    #[inline(always)]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Near { .. } => 0,
            Self::Far(far) => size_of_val(&**far) + 16 + far.0.heap_bytes(),
        }
    }
}
