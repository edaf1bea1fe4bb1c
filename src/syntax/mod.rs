//! The vocabulary that the arguments of steps, formats and aggregates are written in.
//!
//! These types are read by the deserializer in `spec`, which gives every scalar as the text that
//! was typed. Serde's `untagged`, `tag` and `flatten` buffer values and so lose both that text's
//! type and its place: use [`ShortOr`] and plain structs.

mod collections;
mod diagnostic;
mod located;
mod scalars;

pub(crate) use collections::{Entries, LIST, List, SHORT_OR, ShortOr};
pub(crate) use diagnostic::{Diagnostic, nearest};
pub(crate) use located::{LOCATED, Located, Place, RECOVERED, Recovered};
pub(crate) use scalars::{ByteSize, Separator};
