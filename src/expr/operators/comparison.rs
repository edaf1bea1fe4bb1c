//! `= != < <= > >=`, `between` and `is distinct from`.

use crate::data::{Column, Type, Values};
use crate::expr::compare::{any_true, compare, truths};
use crate::expr::error::ExprResult;
use crate::expr::kernel::{any_null, column};
use crate::expr::node::{Meaning, Node};
use crate::expr::parse::Comparison;
use crate::expr::parse::Comparison::{Greater, Less, NotEqual};
use crate::expr::site::CallSite;

pub(crate) fn comparison(
    site: &CallSite<'_>,
    test: Comparison,
    sides: Vec<Node>,
) -> ExprResult<Node> {
    let node = site.total(Type::Bool, site.comparable(sides)?, move |call| {
        compare(test, &call.arguments[0], &call.arguments[1], call.rows)
    });
    Ok(node.with_meaning(Meaning::Compare(test)))
}

pub(crate) fn between(site: &CallSite<'_>, parts: Vec<Node>) -> ExprResult<Node> {
    let node = site.total(Type::Bool, site.comparable(parts)?, |call| {
        let (value, limits) = (&call.arguments[0], &call.arguments[1..]);
        let below = compare(Less, value, &limits[0], call.rows);
        let above = compare(Greater, value, &limits[1], call.rows);
        let outside = any_true([below, above].into_iter(), call.rows);
        column(outside.ints().iter().map(|truth| truth ^ 1).collect(), outside.nulls)
    });
    Ok(node.with_meaning(Meaning::Between))
}

pub(crate) fn is_distinct(site: &CallSite<'_>, sides: Vec<Node>) -> ExprResult<Node> {
    Ok(site.total(Type::Bool, site.comparable(sides)?, |call| {
        let (left, right) = (&call.arguments[0], &call.arguments[1]);
        let mut truths = truths(NotEqual, left, right, call.rows);
        for row in any_null(&[left, right], call.rows).rows() {
            truths[row] = i64::from(left.is_null(row) != right.is_null(row));
        }
        Column::full(Values::Int(truths.into()))
    }))
}
