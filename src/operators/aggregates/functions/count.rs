//! `count` and `count-if`.

use crate::data::{Type, Value};
use crate::operators::aggregates::accumulator::Accumulator;
use crate::operators::aggregates::aggregation::AggregateFunction;
use crate::operators::aggregates::definition::{AggregateDef, Argument};
use crate::shuffle::row::{INT_BYTES, RowReader, RowWriter};

pub(crate) const COUNT: AggregateDef = AggregateDef {
    name: "count",
    description: "The number of this field's values, or with `'*'` of the records.",
    argument: Argument::FieldOrRecords,
    options: &[],
    bind: |_| Ok(AggregateFunction::accumulating::<Count>(Type::Int)),
};

pub(super) const AGGREGATES: &[AggregateDef] = &[
    COUNT,
    AggregateDef {
        name: "count-if",
        description: "The number of records where this expression is true.",
        argument: Argument::Condition,
        options: &[],
        bind: |_| Ok(AggregateFunction::accumulating::<Count>(Type::Int)),
    },
];

#[derive(Debug, Default)]
pub(crate) struct Count(i64);

impl Accumulator for Count {
    type Input = ();

    #[inline]
    fn add(&mut self, (): ()) {
        self.0 += 1;
    }

    const ADD_TOTAL: Option<fn(&mut Self, i64, i64)> = Some(|state, _, count| state.0 += count);

    fn max_bytes(&self) -> usize {
        INT_BYTES
    }

    #[inline]
    fn write(&self, out: &mut RowWriter<'_>) {
        out.int(self.0);
    }

    #[inline]
    fn merge(&mut self, written: &mut RowReader<'_>) {
        self.0 += written.int();
    }

    fn result(&self, _: &Type) -> Option<Value<'static>> {
        Some(Value::Int(self.0))
    }
}
