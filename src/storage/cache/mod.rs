//! A disposable store of checksummed files, each under a `key` that is a hash of all it depends on.
//!
//! `folder` finds and adds each `entry`, `cleanup` removes them, and `content` identifies input files.

mod cleanup;
mod content;
mod entry;
mod folder;
mod key;

pub(crate) use content::Content;
pub(crate) use entry::{Entry, Frame};
pub(crate) use folder::{Cache, Draft};
pub(crate) use key::Key;
