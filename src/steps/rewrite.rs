//! Moves work between neighbouring steps, where that is faster and changes no result.
//!
//! Every written step stays in the chain, so records are counted and rejected under its name.

use std::any::Any;

use super::Step;
use super::case::ChangeCase;
use super::tokenize::Tokenize;

/// It comes after liveness, on which the rules depend.
pub(super) fn apply(mut steps: &mut [Box<dyn Step>]) {
    while let Some((first, rest)) = steps.split_first_mut() {
        change_case_before_tokenizing(first, rest);
        steps = rest;
    }
}

/// One pass over a whole text is cheaper than one over each token.
fn change_case_before_tokenizing(first: &mut Box<dyn Step>, rest: &mut [Box<dyn Step>]) {
    if let Some(tokenize) = kind::<Tokenize>(first)
        && let Some(change) = rest.first_mut().and_then(kind::<ChangeCase>)
    {
        tokenize.take_over_case(|tokens| change.hand_over(tokens));
    }
}

fn kind<S: Step>(step: &mut Box<dyn Step>) -> Option<&mut S> {
    (step.as_mut() as &mut dyn Any).downcast_mut()
}
