//! Shares out a pass among tasks: files by their sizes, and sorted rows by a sample of their keys.

use super::orders::{Cuts, Goal, Share};
use crate::formats::{InputFile, Stretch};
use crate::key::KeyPrefix;
use crate::output::Output;
use crate::plan::{Plan, Shuffle};
use crate::store::{Sample, Sampling};

/// With less to do, a task costs more to start than it saves.
const LEAST_TASK_BYTES: u64 = 4 << 20;
const MOST_FILES_PER_TASK: usize = 256;
/// The driver's sample could not place more cuts than this well.
const MOST_RANGES: usize = Sample::MOST_KEYS / 4;

#[derive(Debug, Clone, Copy)]
pub(super) struct Sizing {
    /// How many tasks the cluster runs at once.
    pub slots: usize,
    pub most_task_bytes: u64,
}

impl Sizing {
    /// Into how many tasks so many bytes are cut: where they suffice, whole rounds of the slots.
    pub fn tasks(self, bytes: u64) -> usize {
        let needed = bytes.div_ceil(self.most_task_bytes).max(1) as usize;
        let worthwhile = (bytes / LEAST_TASK_BYTES) as usize;
        needed.next_multiple_of(self.slots).min(worthwhile).max(needed)
    }

    pub fn task_bytes(self, bytes: u64) -> u64 {
        bytes.div_ceil(self.tasks(bytes) as u64).max(1)
    }
}

impl Share {
    fn new(pass: usize, index: usize, stream: usize, source: usize) -> Self {
        let (files, stretch, goal) = (Vec::new(), None, Goal::default());
        Self { pass, index, stream, source, owns_parts: false, files, stretch, borne: 0, goal }
    }
}

/// The shares of the first pass, from each file with its stretches. There is at least one.
pub(super) fn of_files(
    files: impl Iterator<Item = (InputFile, Vec<Stretch>)>,
    task_bytes: u64,
    output: &Output,
) -> Vec<Share> {
    let (mut shares, mut stream, mut filled) = (Vec::<Share>::new(), 0, 0);
    for (source, (file, stretches)) in files.enumerate() {
        if stretches.len() > 1 {
            for stretch in stretches {
                let share = Share::new(0, shares.len(), stream, source);
                shares.push(Share { files: vec![file.clone()], stretch: Some(stretch), ..share });
                stream += 1;
            }
            continue;
        }
        let size = file.size.unwrap_or(0);
        let has_room = |last: &&mut Share| {
            last.stretch.is_none()
                && last.files.len() < MOST_FILES_PER_TASK
                && filled + size / 2 <= task_bytes
        };
        if let Some(last) = shares.last_mut().filter(has_room) {
            last.files.push(file);
            filled += size;
        } else {
            shares.push(Share { files: vec![file], ..Share::new(0, shares.len(), stream, source) });
            filled = size;
        }
        stream += 1;
    }
    if shares.is_empty() {
        shares.push(Share::new(0, 0, 0, 0));
    }
    mark_owners(&mut shares, output);
    shares
}

/// Which rows the shuffle that ends `pass` keeps in one range, and what its sample weighs.
///
/// After the first pass a record's position depends on the order in which blocks arrived, so it
/// may differ between two attempts of a task. No cut may then fall between positions.
pub(super) fn cut_rule<'p>(
    plan: &Plan,
    pass: usize,
    shuffle: &'p Shuffle,
) -> (&'p KeyPrefix, Sampling) {
    match range_parts(plan, pass + 1) {
        Some(_) => (shuffle.part_prefix(), shuffle.part_sampling()),
        None if pass == 0 => (shuffle.task_prefix(), Sampling::Rows),
        None => (shuffle.part_prefix(), Sampling::Rows),
    }
}

/// The number of parts, if `pass` is the last and writes them by `range`.
fn range_parts(plan: &Plan, pass: usize) -> Option<usize> {
    plan.output.as_ref()?.range_parts().filter(|_| pass + 1 == plan.passes.len())
}

/// The shares of a later pass, about so many `tasks`, and the keys between them.
pub(super) fn of_ranges(
    plan: &Plan,
    pass: usize,
    sample: &Sample,
    tasks: usize,
    output: &Output,
) -> (Vec<Share>, Cuts) {
    let parts = range_parts(plan, pass).unwrap_or(1);
    let part_cuts = sample.cuts(parts);
    let mut cuts = part_cuts.clone();
    // A part that one task can write alone is spared a shuffle, which is worth a larger task.
    if parts == 1 || tasks > 2 * parts {
        cuts.extend(sample.cuts(tasks.min(MOST_RANGES)));
        cuts.sort_unstable();
        cuts.dedup();
    }
    let part_at = |cut: &Vec<u8>| part_cuts.partition_point(|start| start <= cut);
    let sources = [0].into_iter().chain(cuts.iter().map(part_at));
    let share = |(index, source)| Share::new(pass, index, index, source);
    let mut shares: Vec<_> = sources.enumerate().map(share).collect();
    mark_owners(&mut shares, output);
    (shares, cuts)
}

fn mark_owners(shares: &mut [Share], output: &Output) {
    let can_own =
        output.has_parts_in_order() && (output.keeps_sources_apart() || shares.len() == 1);
    for of_one_source in shares.chunk_by_mut(|one, next| one.source == next.source) {
        if let [alone] = of_one_source {
            alone.owns_parts = can_own;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_fill_the_slots_unless_they_would_be_tiny() {
        let sizing = Sizing { slots: 8, most_task_bytes: 128 << 20 };
        let tasks = [0, 3, 20, 500, 1100].map(|mebibytes: u64| sizing.tasks(mebibytes << 20));
        assert_eq!(tasks, [1, 1, 5, 8, 16]);
    }
}
