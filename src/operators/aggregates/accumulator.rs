//! Partial aggregators that keep one small accumulator for each cell.

use bumpalo::Bump;

use super::aggregation::{Aggregation, FinalAggregator, PartialAggregator, RunningAggregator};
use super::exact::Term;
use crate::data::{Batch, Column, Failure, Nulls, Type, Value, Values};
use crate::error::Result;
use crate::shuffle::prefetch;
use crate::shuffle::row::{Cursors, Position, RowReader, RowWriter, Slots, float_to_ordered};

/// Above this total size the accumulators do not all fit in cache, so they are prefetched.
pub(super) const CACHED_BYTES: usize = 256 << 10;
/// How many records ahead.
const PREFETCH_DISTANCE: usize = 32;

/// The form in which an accumulator takes its values.
pub(crate) trait AccumulatorInput: Copy {
    /// Visits each non-null value together with the matching item of `with`.
    fn each<T>(column: &Column<'_>, with: impl Iterator<Item = T>, visit: impl FnMut(T, Self));
}

#[inline(always)]
pub(super) fn each_value<T, V>(
    values: impl IntoIterator<Item = V>,
    nulls: &Nulls,
    with: impl Iterator<Item = T>,
    mut visit: impl FnMut(T, V),
) {
    let pairs = with.zip(values);
    if nulls.any() {
        for (row, (item, value)) in pairs.enumerate() {
            if !nulls.get(row) {
                visit(item, value);
            }
        }
    } else {
        for (item, value) in pairs {
            visit(item, value);
        }
    }
}

/// For accumulators that only need to know that a value is present.
impl AccumulatorInput for () {
    #[inline(always)]
    fn each<T>(column: &Column<'_>, with: impl Iterator<Item = T>, visit: impl FnMut(T, Self)) {
        each_value(std::iter::repeat(()), &column.nulls, with, visit);
    }
}

/// An integer is passed unchanged, and a float as an integer that sorts in the same order.
impl AccumulatorInput for i128 {
    #[inline(always)]
    fn each<T>(column: &Column<'_>, with: impl Iterator<Item = T>, mut visit: impl FnMut(T, Self)) {
        let nulls = &column.nulls;
        match &column.values {
            Values::Int(ints) => each_value(
                ints,
                nulls,
                with,
                #[inline(always)]
                |item, &int| visit(item, int.into()),
            ),
            Values::Wide(wides) => each_value(wides, nulls, with, |item, &wide| visit(item, wide)),
            _ => each_value(column.floats(), nulls, with, |item, &x| {
                visit(item, float_to_ordered(x).into())
            }),
        }
    }
}

impl AccumulatorInput for Term {
    #[inline(always)]
    fn each<T>(column: &Column<'_>, with: impl Iterator<Item = T>, mut visit: impl FnMut(T, Self)) {
        match &column.values {
            Values::Float(floats) => {
                each_value(
                    floats,
                    &column.nulls,
                    with,
                    #[inline(always)]
                    |item, &x| visit(item, Term::of_float(x)),
                );
            }
            _ => i128::each(column, with, |item, integer| visit(item, Term::of_integer(integer))),
        }
    }
}

/// What an accumulator takes from each record: one value, or a pair.
pub(crate) trait RecordInput: Copy {
    /// Visits each record that has it, together with the matching item of `with`.
    fn each_record<T>(
        entry: &Aggregation,
        batch: &Batch<'_>,
        with: impl Iterator<Item = T>,
        visit: impl FnMut(T, Self),
    );
}

impl<V: AccumulatorInput> RecordInput for V {
    #[inline(always)]
    fn each_record<T>(
        entry: &Aggregation,
        batch: &Batch<'_>,
        with: impl Iterator<Item = T>,
        visit: impl FnMut(T, Self),
    ) {
        let every_record = Column::default();
        V::each(entry.column().map_or(&every_record, |column| &batch.columns[column]), with, visit);
    }
}

impl RecordInput for [Term; 2] {
    fn each_record<T>(
        entry: &Aggregation,
        batch: &Batch<'_>,
        with: impl Iterator<Item = T>,
        mut visit: impl FnMut(T, Self),
    ) {
        let (column, _) = entry.second.as_ref().expect("the aggregate takes two numbers");
        let mut seconds = vec![None; batch.len()];
        Term::each(&batch.columns[*column], seconds.iter_mut(), |slot, y| *slot = Some(y));
        Term::each_record(entry, batch, with.zip(seconds), |(item, second), x| {
            if let Some(y) = second {
                visit(item, [x, y]);
            }
        });
    }
}

/// The partial result of one cell, over its values so far.
pub(crate) trait Accumulator: Default {
    type Input: RecordInput;

    fn add(&mut self, value: Self::Input);

    /// Adds a value, and returns true, if that is quick and allocates nothing.
    #[inline(always)]
    fn try_add(&mut self, _value: Self::Input) -> bool {
        false
    }

    /// Adds the sum of `count` ints at once, if that is all that it needs of them.
    const ADD_TOTAL: Option<fn(&mut Self, i64, i64)> = None;

    /// The maximum number of bytes that [`write`](Self::write) needs.
    fn max_bytes(&self) -> usize;

    fn write(&self, out: &mut RowWriter<'_>);

    /// Merges in a serialized accumulator.
    fn merge(&mut self, written: &mut RowReader<'_>);

    /// `None` if the result does not fit its type.
    fn result(&self, input: &Type) -> Option<Value<'static>>;

    #[inline]
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// A float result, if it is finite.
pub(super) fn finite(value: f64) -> Option<Value<'static>> {
    value.is_finite().then_some(Value::Float(value))
}

pub(super) struct Accumulators<'p, S> {
    entry: &'p Aggregation,
    pub states: Vec<S>,
    pub heap_bytes: usize,
}

impl<'p, S: Accumulator> Accumulators<'p, S> {
    pub fn new(entry: &'p Aggregation) -> Self {
        Self { entry, states: Vec::new(), heap_bytes: 0 }
    }

    /// `cells` has each record's cell, and may have one to prefetch.
    #[inline(always)]
    fn add_all(&mut self, batch: &Batch<'_>, cells: impl Iterator<Item = (u32, Option<u32>)>) {
        let (states, mut heap_bytes) = (self.states.as_mut_slice(), self.heap_bytes);
        S::Input::each_record(
            self.entry,
            batch,
            cells,
            #[inline(always)]
            |(cell, later), value| {
                if let Some(later) = later {
                    prefetch(states, later as usize);
                    if !size_of::<S>().is_power_of_two() {
                        prefetch(states, later as usize + 1);
                    }
                }
                let state = &mut states[cell as usize];
                if !state.try_add(value) {
                    change(
                        state,
                        &mut heap_bytes,
                        #[inline(always)]
                        |state| state.add(value),
                    );
                }
            },
        );
        self.heap_bytes = heap_bytes;
    }

    /// Merges a serialized accumulator into that of `cell`.
    #[inline]
    pub fn merge_one(&mut self, cell: u32, written: &mut RowReader<'_>) {
        change(&mut self.states[cell as usize], &mut self.heap_bytes, |state| state.merge(written));
    }
}

#[inline(always)]
pub(super) fn change<S: Accumulator>(
    state: &mut S,
    heap_bytes: &mut usize,
    change: impl FnOnce(&mut S),
) {
    let before = state.heap_bytes();
    change(state);
    *heap_bytes = *heap_bytes + state.heap_bytes() - before;
}

impl<S: Accumulator> FinalAggregator for Accumulators<'_, S> {
    fn resize(&mut self, cells: usize) {
        if cells == 0 {
            self.heap_bytes = 0;
        }
        self.states.resize_with(cells, S::default);
    }

    fn merge(&mut self, cells: &[u32], rows: &mut Cursors<'_>) {
        rows.each(cells, |row, &cell| self.merge_one(cell, row));
    }

    fn finish<'a>(&mut self, cells: usize, _: &'a Bump, failures: &mut Vec<Failure>) -> Column<'a> {
        let mut results = Column::with_capacity(&self.entry.function.result, cells);
        for (cell, state) in self.states[..cells].iter().enumerate() {
            self.heap_bytes -= state.heap_bytes();
            results.push(state.result(self.entry.input_type()).unwrap_or_else(|| {
                failures.push(Failure::new(cell, self.entry.overflow()));
                Value::Null
            }));
        }
        self.states.drain(..cells);
        results
    }

    fn memory(&self) -> usize {
        self.states.capacity() * size_of::<S>() + self.heap_bytes
    }
}

impl<S: Accumulator> PartialAggregator for Accumulators<'_, S> {
    fn update(&mut self, cells: &[u32], batch: &Batch<'_>, _: Position) -> Result<()> {
        let matching =
            self.entry.condition.as_ref().map(|condition| self.entry.matching(condition, batch));
        let matching = matching
            .transpose()?
            .map(|rows| Vec::from_iter(rows.iter().map(|&row| cells[row as usize])));
        let cells = matching.as_deref().unwrap_or(cells);
        if size_of_val(&self.states[..]) <= CACHED_BYTES {
            self.add_all(batch, cells.iter().map(|&cell| (cell, None)));
        } else {
            let later =
                [cells.get(PREFETCH_DISTANCE..).unwrap_or_default(), &[0; PREFETCH_DISTANCE]]
                    .concat();
            self.add_all(
                batch,
                cells.iter().zip(&later).map(|(&cell, &later)| (cell, Some(later))),
            );
        }
        Ok(())
    }

    fn takes_totals(&self) -> bool {
        // A count of a field's values needs no sum, whatever the field's type.
        S::ADD_TOTAL.is_some() && (self.entry.column().is_none() || size_of::<S::Input>() > 0)
    }

    fn add_totals(&mut self, totals: &mut dyn Iterator<Item = (i64, i64)>) {
        let Some(add) = S::ADD_TOTAL else { return };
        for (state, (sum, count)) in self.states.iter_mut().zip(totals) {
            change(state, &mut self.heap_bytes, |state| add(state, sum, count));
        }
    }

    fn add_sizes(&self, first: usize, sizes: &mut [usize]) {
        sizes
            .iter_mut()
            .zip(&self.states[first..])
            .for_each(|(size, state)| *size += state.max_bytes());
    }

    fn write(&self, first: usize, slots: &mut Slots<'_>) {
        slots.fill(&self.states[first..], |out, state| state.write(out));
    }
}

impl<S: Accumulator> RunningAggregator for S {
    fn run<'a>(
        &mut self,
        entry: &Aggregation,
        batch: &Batch<'a>,
        starts: &[bool],
        taken: &[bool],
        _: &'a Bump,
    ) -> Result<Column<'a>> {
        let mut inputs = vec![None; starts.len()];
        S::Input::each_record(
            entry,
            batch,
            inputs.iter_mut().zip(taken),
            |(input, &taken), value| *input = taken.then_some(value),
        );
        let mut results = Column::with_capacity(&entry.function.result, starts.len());
        for (input, &starts_group) in inputs.into_iter().zip(starts) {
            if starts_group {
                *self = S::default();
            }
            if let Some(value) = input {
                self.add(value);
            }
            results.push(
                self.result(entry.input_type()).ok_or_else(|| entry.error(entry.overflow()))?,
            );
        }
        Ok(results)
    }
}
