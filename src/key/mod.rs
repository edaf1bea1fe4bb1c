//! Keys: their parts, and an encoding whose byte order is the key order.

mod args;

pub(crate) use args::{Compare, Key, KeyArgs, KeyPart, Limit};
