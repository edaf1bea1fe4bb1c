//! The step that appends a token to each record, which the planner adds for a trace.

use crate::data::{Batch, Column, Values};
use crate::error::Result;
use crate::operators::join::JoinTables;
use crate::operators::steps::kernel::{Kernel, Next};
use crate::operators::steps::step::Step;
use crate::operators::steps::token::{GroupKey, Token};

#[derive(Debug)]
pub(crate) enum Mark {
    /// The first step after a source, with the number that its tokens start with.
    Records(usize),
    Groups(GroupKey),
}

impl Step for Mark {
    fn can_reject(&self) -> bool {
        false
    }

    fn prune_columns(&mut self, live: &[bool]) -> Vec<bool> {
        let mut read = live[..live.len() - 1].to_vec();
        if let Self::Groups(key) = self {
            key.reads().into_iter().for_each(|column| read[column] = true);
        }
        read
    }

    fn kernel<'p>(&'p self, _: &'p JoinTables) -> Box<dyn Kernel + 'p> {
        Box::new(self)
    }
}

impl Kernel for &Mark {
    fn push(&mut self, mut batch: Batch<'_>, next: &mut Next<'_, '_>) -> Result<()> {
        let tokens = match self {
            Mark::Records(mark) => {
                let Token(first) = Token::of_record(*mark, next.source());
                batch.origins.iter().map(|&row| first + i128::from(row)).collect()
            }
            Mark::Groups(key) => key.tokens(&batch).into_iter().map(|Token(it)| it).collect(),
        };
        batch.columns.push(Column::full(Values::Wide(tokens)));
        next.push(batch)
    }
}
