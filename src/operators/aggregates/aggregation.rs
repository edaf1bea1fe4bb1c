//! A bound aggregate, and the interfaces through which it is computed.

use std::fmt;
use std::sync::Arc;

use bumpalo::Bump;

use crate::data::scalar::float_to_decimal;
use crate::data::{Batch, Column, Failure, Field, Type, Value};
use crate::error::{Code, Error, Result};
use crate::expr::Expr;
use crate::shuffle::row::{Cursors, KeyPart, Position, Slots};

/// The most columns of a pivot that is one state of its group. Each group in a hash table takes a few bytes
/// and steps for every column, filled or not.
const NARROW_PIVOT: usize = 64;

/// An entry of `reduce` or `scan`: an aggregate with its argument and options.
#[derive(Debug, Clone)]
pub(crate) struct Aggregation {
    pub name: String,
    /// How it was written, such as "sum of `bytes`".
    pub description: String,
    pub function: AggregateFunction,
    /// The field that it aggregates, and that field's position. Counts of records have none.
    pub input: Option<(usize, Field)>,
    /// The second of two arguments.
    pub second: Option<(usize, Field)>,
    /// The argument of `count-if`.
    pub condition: Option<Expr>,
    /// Its `if`.
    pub filter: Option<Expr>,
    pub by: Option<KeyPart>,
    /// For a pivot, how many fields it gives. `by` is then each record's position among them.
    pub pivot_width: Option<usize>,
    pub round: Option<u8>,
}

/// An aggregate for one input type. Its constructors are in `functions`, `pick` and `sorted`.
#[derive(Clone)]
pub(crate) struct AggregateFunction {
    /// The result type, before `round` and `by` are applied.
    pub result: Type,
    pub method: Method,
    /// Creates the running aggregator for a `scan`, if the aggregate has a running value.
    pub running: Option<StartRunning>,
    /// Whether the result is one of the values, as that of `min` is.
    pub gives_input_value: bool,
    /// Whether the result depends on which values are equal, so that none may lose digits.
    pub compares_for_equality: bool,
}

pub(super) type StartSorted =
    Arc<dyn for<'p> Fn(&'p Aggregation) -> Box<dyn FinalAggregator + 'p> + Send + Sync>;

type StartRunning = fn(&Aggregation) -> Box<dyn RunningAggregator>;

#[derive(Clone)]
pub(crate) enum Method {
    /// From accumulators that the mappers fill.
    Accumulate(for<'p> fn(&'p Aggregation) -> Box<dyn PartialAggregator + 'p>),
    /// By keeping the row with the minimum key, which the mappers also do.
    Pick(Pick),
    /// From its distinct values in ascending order, each with its count. For a `quantile`, rows with
    /// a null come first, whose counts add up to the number of values.
    SortedValues { start: StartSorted, quantile: Option<Quantile> },
    /// From its values in the order of the group's records.
    OrderedRecords(StartSorted),
}

/// The fraction `at / whole` of the way through some sorted values.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Quantile {
    pub at: u64,
    pub whole: u64,
}

impl Quantile {
    /// The index of the value at or before it among `count`, and the remainder as a fraction of `whole`.
    pub fn place(self, count: u128) -> (u128, u128) {
        let (scaled, whole) = ((count - 1) * u128::from(self.at), u128::from(self.whole));
        (scaled / whole, scaled % whole)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pick {
    First,
    Last,
    Min,
    Max,
    MinBy,
    MaxBy,
}

impl AggregateFunction {
    pub(super) fn new(result: Type, method: Method) -> Self {
        Self {
            result,
            method,
            running: None,
            gives_input_value: false,
            compares_for_equality: false,
        }
    }
}

impl fmt::Debug for AggregateFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("result", &self.result).finish_non_exhaustive()
    }
}

/// Computes one entry's results from the rows of its lane.
pub(crate) trait FinalAggregator {
    /// Grows to `cells` cells by adding empty ones at the end. Zero discards all cells.
    fn resize(&mut self, cells: usize);

    /// Reads the next part of each row and merges it into the row's cell. `cells` never decreases.
    fn merge(&mut self, cells: &[u32], rows: &mut Cursors<'_>);

    /// Removes the first `cells` cells and returns their results, before `round` is applied.
    fn finish<'a>(
        &mut self,
        cells: usize,
        arena: &'a Bump,
        failures: &mut Vec<Failure>,
    ) -> Column<'a>;

    fn memory(&self) -> usize;
}

/// An aggregate whose partial results are computed in the mappers and can merge in any order.
pub(crate) trait PartialAggregator: FinalAggregator {
    /// Adds each record to its cell. `position` is the position of the first record.
    fn update(&mut self, cells: &[u32], batch: &Batch<'_>, position: Position) -> Result<()>;

    /// Whether a cell's result follows from the count of its records and the sum of their ints.
    fn takes_totals(&self) -> bool {
        false
    }

    /// Adds such a sum and count to each of the first cells.
    fn add_totals(&mut self, _totals: &mut dyn Iterator<Item = (i64, i64)>) {}

    /// Adds to `sizes` the maximum serialized size of each cell's accumulator, from cell `first` on.
    fn add_sizes(&self, first: usize, sizes: &mut [usize]);

    /// Serializes the accumulators from cell `first` on, for [`FinalAggregator::merge`].
    fn write(&self, first: usize, slots: &mut Slots<'_>);
}

/// Computes an aggregate up to and including each record of a `scan`.
pub(crate) trait RunningAggregator {
    /// Returns a result for each record. `starts` marks the records that start a group, and `taken`
    /// marks those that the entry aggregates.
    fn run<'a>(
        &mut self,
        entry: &Aggregation,
        batch: &Batch<'a>,
        starts: &[bool],
        taken: &[bool],
        arena: &'a Bump,
    ) -> Result<Column<'a>>;
}

impl Aggregation {
    pub(super) fn new(name: &str, description: String, function: AggregateFunction) -> Self {
        let (input, second, condition, filter, by, pivot_width, round) = Default::default();
        let name = name.to_owned();
        Self {
            name,
            description,
            function,
            input,
            second,
            condition,
            filter,
            by,
            pivot_width,
            round,
        }
    }

    pub fn column(&self) -> Option<usize> {
        self.input.as_ref().map(|(column, _)| *column)
    }

    pub fn input_type(&self) -> &Type {
        self.input.as_ref().map_or(&Type::Int, |(_, field)| &field.ty)
    }

    /// The width of a pivot whose columns are all in one state of their group.
    pub(super) fn narrow_pivot_width(&self) -> Option<usize> {
        let accumulates = matches!(self.function.method, Method::Accumulate(_));
        self.pivot_width.filter(|&width| accumulates && width <= NARROW_PIVOT)
    }

    /// What follows the group in the keys of its rows.
    pub(super) fn keyed_by(&self) -> Option<&KeyPart> {
        self.by.as_ref().filter(|_| self.narrow_pivot_width().is_none())
    }

    /// The type of a cell's result.
    pub fn cell_type(&self) -> Type {
        self.round.map_or_else(|| self.function.result.clone(), Type::Decimal)
    }

    /// Its field, or for a pivot any one of them.
    pub fn field(&self) -> Field {
        let ty = match self.by.as_ref().filter(|_| self.pivot_width.is_none()) {
            Some(by) => Type::Map(by.field.ty.clone().into(), self.cell_type().into()),
            None => self.cell_type(),
        };
        match &self.input {
            Some((_, input)) if self.function.gives_input_value && input.ty == ty => {
                input.renamed(&self.name)
            }
            _ => Field::new(&self.name, ty),
        }
    }

    pub(super) fn quantile(&self) -> Option<Quantile> {
        match self.function.method {
            Method::SortedValues { quantile, .. } => quantile,
            _ => None,
        }
    }

    /// Whether its result depends on the order of the group's records.
    pub fn is_ordered(&self) -> bool {
        matches!(
            self.function.method,
            Method::Pick(Pick::First | Pick::Last | Pick::MinBy | Pick::MaxBy)
                | Method::OrderedRecords(_)
        )
    }

    /// The columns that it reads, besides the key's.
    pub fn reads(&self) -> Vec<usize> {
        let mut reads: Vec<_> =
            self.filter.iter().chain(&self.condition).flat_map(Expr::reads).collect();
        reads.extend(self.second.as_ref().map(|(column, _)| *column));
        reads.extend(self.column().into_iter().chain(self.by.as_ref().map(|by| by.column)));
        reads
    }

    /// The rows where one of its expressions is true.
    pub fn matching(&self, condition: &Expr, batch: &Batch<'_>) -> Result<Vec<u32>> {
        let mut failures = Vec::new();
        let rows = condition.matching(batch, &mut failures);
        failures.first().map_or(Ok(rows), |failure| Err(self.error(&failure.message)))
    }

    /// Applies `round` to computed results.
    pub fn rounded<'a>(&self, column: Column<'a>, failures: &mut Vec<Failure>) -> Column<'a> {
        let Some(scale) = self.round else { return column };
        let mut rounded = Column::with_capacity(&self.cell_type(), column.len());
        for (row, &value) in column.floats().iter().enumerate() {
            let units = float_to_decimal(value, scale);
            if units.is_none() {
                let message =
                    format!("{value:e} does not fit a decimal({scale}); leave out `round`");
                failures.push(Failure::new(row, message));
            }
            rounded.push(units.filter(|_| !column.nulls.get(row)).map_or(Value::Null, Value::Wide));
        }
        rounded
    }

    /// The error for a result that could not be computed.
    #[cold]
    pub fn overflow(&self) -> String {
        let advice = match self.function.result {
            Type::Int => "; `cast` the field to decimal(0) or float first",
            Type::Decimal(_) => "; `cast` the field to float first",
            _ => "",
        };
        format!("the {} overflows {}{advice}", self.description, self.function.result)
    }

    pub fn error(&self, problem: impl fmt::Display) -> Error {
        Error::new(Code::BadValue, format!("entry `{}`: {problem}", self.name))
    }
}
