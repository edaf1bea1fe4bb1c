//! Works backwards through a plan, and leaves out the fields that nothing reads.

use std::collections::BTreeMap;

use super::{Plan, Sink, SourceKind};

/// The rows of the `cached` pass keep all their fields, so that they serve whatever later stages read.
pub(super) fn prune(plan: &mut Plan, is_trial: bool, cached: Option<usize>) {
    // For each segment that is done: which of its input fields are read.
    let mut read: BTreeMap<usize, Vec<bool>> = BTreeMap::new();
    for index in (0..plan.segments.len()).rev() {
        let live = live_outputs(plan, index, &read, is_trial, cached);
        let mut live = plan.segments[index].chain.optimize(&live);
        let mut sources = plan.passes[plan.segments[index].pass].sources.iter();
        match sources.find(|source| source.segment == index).map(|source| &source.kind) {
            Some(&SourceKind::Input(input)) => plan.inputs[input].input.prune_columns(&live),
            Some(SourceKind::Exec(_)) => {}
            // A bad record that has no input text is shown by its fields.
            Some(&SourceKind::Unmatched(join)) if plan.can_reject(index) => {
                // Unmatched rows have only the fields that the join keeps for the segment they enter.
                let added = plan.join(join).join.record_fields.len()..;
                let merged = plan.segments[index].next[0];
                read.entry(merged).and_modify(|read| read[added].fill(true));
                live.fill(true);
            }
            Some(_) if plan.can_reject(index) => {
                plan.segments[index].chain.input().visible().for_each(|(at, _)| live[at] = true);
            }
            _ => {}
        }
        read.insert(index, live);
    }
}

fn live_outputs(
    plan: &mut Plan,
    index: usize,
    read: &BTreeMap<usize, Vec<bool>>,
    is_trial: bool,
    cached: Option<usize>,
) -> Vec<bool> {
    let segment = &plan.segments[index];
    let mut live = vec![false; segment.chain.output().len()];
    match &segment.sink {
        Some(Sink::Stop) => segment.chain.output().visible().for_each(|(at, _)| live[at] = true),
        Some(Sink::Output(output)) => live = plan.outputs[*output].output.live(is_trial),
        &Some(Sink::Exec(program)) => {
            plan.programs[program].program.pipe.columns.iter().for_each(|&at| live[at] = true);
        }
        Some(Sink::Table(table)) => {
            plan.joins_of(table).flat_map(|join| join.table_reads()).for_each(|at| live[at] = true);
        }
        &Some(Sink::Shuffle(shuffle)) => {
            let reader = plan.reader_of(shuffle).segment;
            let mut after = read[&reader].clone();
            if cached == Some(segment.pass) {
                plan.segments[reader].chain.input().visible().for_each(|(at, _)| after[at] = true);
            }
            live = plan.shuffles[shuffle].prune_columns(&after, live.len());
        }
        None => {
            for next in &segment.next {
                live.iter_mut().zip(&read[next]).for_each(|(live, is_read)| *live |= is_read);
            }
        }
    }
    live
}
