//! `and`, `or`, `not`, `is null` and `case`.

use crate::data::{Column, Type, Values};
use crate::expr::error::ExprResult;
use crate::expr::node::{Meaning, Node, Operation};
use crate::expr::site::CallSite;

/// Builds an `or` if `decisive` is true, and an `and` otherwise.
pub(crate) fn logic(
    site: &CallSite<'_>,
    decisive: bool,
    [left, right]: [Node; 2],
) -> ExprResult<Node> {
    let sides = vec![site.condition(left)?, site.condition(right)?];
    Ok(site.node(Operation::Logic { decisive }, Type::Bool, sides, false))
}

pub(crate) fn not(site: &CallSite<'_>, [value]: [Node; 1]) -> ExprResult<Node> {
    Ok(site
        .total(Type::Bool, [site.condition(value)?], |call| call.map(|truth: i64| Ok(truth ^ 1)))
        .with_meaning(Meaning::Not))
}

pub(crate) fn is_null(site: &CallSite<'_>, value: Vec<Node>) -> Node {
    site.total(Type::Bool, value, |call| {
        let mut truths = vec![0; call.rows];
        call.arguments[0].column.nulls.rows().for_each(|row| truths[row] = 1);
        Column::full(Values::Int(truths.into()))
    })
    .with_meaning(Meaning::IsNull)
}

pub(crate) fn case(site: &CallSite<'_>, has_subject: bool, parts: Vec<Node>) -> ExprResult<Node> {
    let mut parts = parts.into_iter();
    let mut tests: Vec<Node> = parts.by_ref().take(has_subject.into()).collect();
    let (mut results, mut otherwise) = (Vec::new(), Node::null(&site.span));
    while let Some(part) = parts.next() {
        match parts.next() {
            Some(result) => {
                tests.push(if has_subject { part } else { site.condition(part)? });
                results.push(result);
            }
            None => otherwise = part,
        }
    }
    results.push(otherwise);
    let mut tests = if has_subject { site.comparable(tests)? } else { tests }.into_iter();
    let (ty, results) = site.unify(results)?;
    let mut children: Vec<Node> = tests.by_ref().take(has_subject.into()).collect();
    for result in results {
        children.extend(tests.next().into_iter().chain([result]));
    }
    Ok(site.node(Operation::Case { has_subject }, ty, children, false))
}
