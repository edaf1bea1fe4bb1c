//! A mistake at some bytes of an expression.

use std::ops::Range;

use crate::syntax::{Diagnostic, Place};

/// Bytes of an expression's text.
pub(super) type Span = Range<usize>;

pub(super) type Checked<T> = Result<T, Mistake>;

/// Boxed, so that the frames of the recursive parser stay small.
#[derive(Debug)]
pub(super) struct Mistake(Box<Diagnostic>);

impl Mistake {
    pub fn new(span: &Span, message: impl Into<String>) -> Self {
        Self(Box::new(Diagnostic::new(Place::default(), message).within(span.clone())))
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    /// `place` is that of the whole expression.
    pub fn at(self, place: Place) -> Diagnostic {
        Diagnostic { place, ..*self.0 }
    }
}
