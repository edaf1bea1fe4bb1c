//! The built-in steps: one file for each step or family of steps, each listed in `registry`. `fields`
//! holds code that several steps share, `rewrite` optimizes neighbouring steps, and `json_items` is a
//! fused step that `rewrite` creates. `align` is the step that the planner puts after each of `inputs`,
//! and `mark` and `probe` are those that it adds for a trace.

pub(super) mod align;
mod assert;
mod case;
mod counter;
mod exec;
mod explode;
mod fields;
pub(super) mod filter;
mod join;
mod json_extract;
mod json_items;
mod kv_extract;
pub(super) mod mark;
mod parse;
pub(super) mod probe;
mod regex_extract;
mod registry;
mod reshape;
pub(crate) mod rewrite;
mod sample;
pub(super) mod set;
mod split;
mod tokenize;
mod trim;
mod unpivot;

pub(crate) use registry::{MapArgs, STEP_NAMES, StepArgs};
