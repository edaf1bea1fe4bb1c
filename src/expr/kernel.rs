//! Building blocks for kernels: typed views of their arguments, and loops over them.
//!
//! A loop also runs over null rows, which hold `0` or `""`, and resets their results afterwards. That keeps
//! the loop free of branches.

use std::borrow::Cow;

use bumpalo::Bump;

use crate::data::{Batch, Column, Nulls, Type, Value, Values};

/// The values of one node, for the rows that reach it.
#[derive(Clone)]
pub(super) struct Operand<'c, 'a> {
    /// Holds a single row if `constant`.
    pub column: Cow<'c, Column<'a>>,
    pub constant: bool,
    pub ty: &'a Type,
}

impl<'a> Operand<'_, 'a> {
    pub fn lane<T: Element<'a>>(&self) -> TypedOperand<'_, T> {
        let mask = if self.constant { 0 } else { usize::MAX };
        TypedOperand { values: T::view(&self.column), mask }
    }

    pub fn get(&self, row: usize) -> Value<'a> {
        self.column.get(if self.constant { 0 } else { row })
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.column.nulls.get(if self.constant { 0 } else { row })
    }

    /// Whether the values are stored as 64-bit integers.
    pub fn is_narrow(&self) -> bool {
        matches!(self.column.values, Values::Int(_))
    }

    pub fn borrowed(&self) -> Operand<'_, 'a> {
        Operand { column: Cow::Borrowed(&*self.column), ..*self }
    }

    pub fn take(&self, rows: &[u32]) -> Operand<'_, 'a> {
        let column = match self.constant {
            true => Cow::Borrowed(&*self.column),
            false => Cow::Owned(self.column.take(rows)),
        };
        Operand { column, ..*self }
    }

    pub fn into_column(self, rows: usize) -> Column<'a> {
        match self.constant {
            true => Column::repeat(self.ty, self.get(0), rows),
            false => self.column.into_owned(),
        }
    }
}

/// The rows in which any of the operands is null.
pub(super) fn any_null(operands: &[&Operand<'_, '_>], rows: usize) -> Nulls {
    let mut nulls = Nulls::default();
    for operand in operands.iter().filter(|operand| operand.column.nulls.any()) {
        if operand.constant {
            return Nulls::all(rows);
        } else if nulls.any() {
            operand.column.nulls.rows().for_each(|row| nulls.set(row));
        } else {
            nulls = operand.column.nulls.clone();
        }
    }
    nulls
}

/// A Rust type that values are computed in.
pub(super) trait Element<'a>: Copy + Default {
    fn view<'c>(column: &'c Column<'a>) -> Cow<'c, [Self]>;

    fn store(values: Vec<Self>) -> Values<'a>;
}

macro_rules! stored_as_is {
    ($element:ty, $variant:ident, $view:ident) => {
        impl<'a> Element<'a> for $element {
            fn view<'c>(column: &'c Column<'a>) -> Cow<'c, [Self]> {
                column.$view().into()
            }

            fn store(values: Vec<Self>) -> Values<'a> {
                Values::$variant(values.into())
            }
        }
    };
}

stored_as_is!(i64, Int, ints);
stored_as_is!(f64, Float, floats);
stored_as_is!(&'a str, Text, texts);

/// Any int or decimal. Results go back to 64 bits if all of them fit.
impl<'a> Element<'a> for i128 {
    fn view<'c>(column: &'c Column<'a>) -> Cow<'c, [Self]> {
        match &column.values {
            Values::Wide(values) => values.into(),
            _ => column.ints().iter().map(|&narrow| Self::from(narrow)).collect(),
        }
    }

    fn store(values: Vec<Self>) -> Values<'a> {
        if values.iter().all(|&value| i64::try_from(value).is_ok()) {
            Values::Int(values.iter().map(|&value| value as i64).collect())
        } else {
            Values::Wide(values)
        }
    }
}

/// A column of `values`, with the null rows reset to `0` or `""`.
pub(super) fn column<'a, T: Element<'a>>(mut values: Vec<T>, nulls: Nulls) -> Column<'a> {
    nulls.rows().for_each(|row| values[row] = T::default());
    Column::new(T::store(values), nulls)
}

/// An operand's values, in which a constant's one value stands for every row.
pub(super) struct TypedOperand<'c, T: Clone> {
    values: Cow<'c, [T]>,
    mask: usize,
}

impl<T: Copy> TypedOperand<'_, T> {
    #[inline]
    pub fn get(&self, row: usize) -> T {
        self.values[row & self.mask]
    }

    /// Combines two operands row by row, with a specialised loop when one is a constant.
    #[inline]
    pub fn zip<U: Copy, R>(
        &self,
        other: &TypedOperand<'_, U>,
        rows: usize,
        mut combine: impl FnMut(usize, T, U) -> R,
    ) -> Vec<R> {
        match (&*self.values, &*other.values) {
            (&[left], &[right]) => (0..rows).map(|row| combine(row, left, right)).collect(),
            (lefts, &[right]) => {
                lefts.iter().enumerate().map(|(row, &left)| combine(row, left, right)).collect()
            }
            (&[left], rights) => {
                rights.iter().enumerate().map(|(row, &right)| combine(row, left, right)).collect()
            }
            (lefts, rights) => {
                let pairs = lefts.iter().zip(rights).enumerate();
                pairs.map(|(row, (&left, &right))| combine(row, left, right)).collect()
            }
        }
    }
}

/// Why a row has no value.
#[derive(Debug)]
pub(super) enum RowError {
    Null,
    /// The result does not fit its type.
    Overflow,
    /// A bad record, with a message that names the value.
    Refused(String),
    /// Like `Refused`, but it fails the job.
    Fatal(String),
}

pub(super) type RowResult<T> = Result<T, RowError>;

/// Returns the float if it is finite, and an overflow error otherwise.
#[inline]
pub(super) fn finite(value: f64) -> RowResult<f64> {
    // Adding zero turns -0.0 into 0.0.
    if value.is_finite() { Ok(value + 0.0) } else { Err(RowError::Overflow) }
}

/// Refuses a result that would be this long. Each `replace` or `lpad` can multiply the length.
#[inline]
pub(super) fn check_length(bytes: usize) -> RowResult<()> {
    const LONGEST_RESULT: usize = 256 << 20;
    if bytes > LONGEST_RESULT {
        return Err(RowError::Refused("the result is longer than 256 MiB".to_owned()));
    }
    Ok(())
}

/// Appends to a result, unless that makes it too long.
#[inline]
pub(super) fn append(out: &mut Vec<u8>, text: &str) -> RowResult<()> {
    check_length(out.len() + text.len())?;
    out.extend_from_slice(text.as_bytes());
    Ok(())
}

/// The arena for the text computed for one batch. Once it is full the results are discarded, and the batch is
/// evaluated again in halves.
#[derive(Clone, Copy)]
pub(super) struct Arena<'a> {
    pub bump: &'a Bump,
    max_bytes: usize,
}

impl<'a> Arena<'a> {
    pub fn new(bump: &'a Bump, rows: usize) -> Self {
        // A `Bump` grows by doubling.
        Self { bump, max_bytes: if rows > 1 { 2 * Batch::MAX_BYTES } else { usize::MAX } }
    }

    #[inline]
    pub fn is_full(self) -> bool {
        self.bump.allocated_bytes() > self.max_bytes
    }

    /// Returns the text that `make` allocates in the arena, unless the arena is full.
    #[inline]
    pub fn text(self, make: impl FnOnce(&'a Bump) -> &'a str) -> &'a str {
        if self.is_full() { "" } else { make(self.bump) }
    }
}

/// One invocation of a kernel. Its loops return null for a row in which any argument is null.
pub(super) struct Call<'c, 'a> {
    /// At least one is not a constant.
    pub arguments: &'c [Operand<'c, 'a>],
    pub rows: usize,
    pub arena: Arena<'a>,
    /// The rows that produced no value although their arguments were not null, each with the reason.
    pub stops: Vec<(usize, RowError)>,
    /// Whether a row that fails only becomes null, so that its reason need not be worded.
    pub is_trial: bool,
}

impl<'c, 'a> Call<'c, 'a> {
    pub fn lane<T: Element<'a>>(&self, argument: usize) -> TypedOperand<'c, T> {
        self.arguments[argument].lane()
    }

    /// Takes away the arguments from `first` on, so that a null in them does not make the result null.
    pub fn nullable_from(&mut self, first: usize) -> &'c [Operand<'c, 'a>] {
        let nullable;
        (self.arguments, nullable) = self.arguments.split_at(first);
        nullable
    }

    /// Computes each row from the only argument.
    #[inline]
    pub fn map<A: Element<'a>, R: Element<'a>>(
        &mut self,
        mut compute: impl FnMut(A) -> RowResult<R>,
    ) -> Column<'a> {
        let lane = self.lane::<A>(0);
        let rows = lane.values.iter().enumerate();
        let values = rows.map(|(row, &value)| self.settle(row, compute(value))).collect();
        self.finish(values)
    }

    /// Computes each row from the two arguments.
    #[inline]
    pub fn zip<A: Element<'a>, B: Element<'a>, R: Element<'a>>(
        &mut self,
        mut compute: impl FnMut(A, B) -> RowResult<R>,
    ) -> Column<'a> {
        let (left, right) = (self.lane::<A>(0), self.lane::<B>(1));
        let values = left.zip(&right, self.rows, |row, a, b| self.settle(row, compute(a, b)));
        self.finish(values)
    }

    /// Computes each row from its row number.
    #[inline]
    pub fn each_row<R: Element<'a>>(
        &mut self,
        mut compute: impl FnMut(usize) -> RowResult<R>,
    ) -> Column<'a> {
        let values = (0..self.rows).map(|row| self.settle(row, compute(row))).collect();
        self.finish(values)
    }

    /// Makes each row's text by appending UTF-8 to an empty buffer.
    #[inline]
    pub fn each_text(
        &mut self,
        mut write: impl FnMut(usize, &mut Vec<u8>) -> RowResult<()>,
    ) -> Column<'a> {
        let (arena, mut buffer) = (self.arena, Vec::new());
        self.each_row(|row| {
            if arena.is_full() {
                return Ok("");
            }
            buffer.clear();
            write(row, &mut buffer)?;
            Ok(&*arena.bump.alloc_str(str::from_utf8(&buffer).expect("kernels write UTF-8")))
        })
    }

    /// Builds the result column from one value per row.
    pub fn finish<R: Element<'a>>(&mut self, values: Vec<R>) -> Column<'a> {
        let mut nulls = any_null(&self.arguments.iter().collect::<Vec<_>>(), self.rows);
        self.stops.retain(|&(row, _)| !nulls.get(row));
        self.stops.iter().for_each(|&(row, _)| nulls.set(row));
        column(values, nulls)
    }

    #[inline]
    fn settle<R: Default>(&mut self, row: usize, outcome: RowResult<R>) -> R {
        outcome.unwrap_or_else(|stop| {
            self.stop(row, stop);
            R::default()
        })
    }

    #[cold]
    fn stop(&mut self, row: usize, stop: RowError) {
        self.stops.push((row, stop));
    }
}
