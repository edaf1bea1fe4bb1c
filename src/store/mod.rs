//! Memory, sorting and spilling: rows of bytes go in, and come out in key order.

mod budget;

pub(crate) use budget::{Budget, Reservation};
