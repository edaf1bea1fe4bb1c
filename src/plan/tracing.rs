//! What a plan has in addition for `keyfold trace`.
//!
//! Marks give each record and each group a token in a hidden field, which the job's own steps, sorts and
//! joins carry along like any other. Probes report the records that pass them: to trace backwards there is
//! one before each `reduce` and each output, and to trace forwards also one after each line.

use std::sync::Arc;

use super::request::TraceRequest;
use crate::data::{Schema, Zone};
use crate::expr::Expr;
use crate::operators::steps::{Chain, GroupKey, Mark, Picks, Probe, Reports, Tokens, Watch};
use crate::shuffle::row::KeyPart;

#[derive(Debug)]
pub(crate) struct TracePlan {
    pub request: TraceRequest,
    /// By the number that their tokens start with.
    pub marks: Vec<Marked>,
    /// By their ids.
    pub probes: Vec<ProbePlace>,
    /// The lines of the flow that join a table but take no fields from it.
    pub filtering_joins: Vec<usize>,
    pub watch: Arc<Watch>,
    zone: Zone,
    /// The key of the `reduce` whose records have no token yet, which they get after its `having`.
    unmarked: Option<GroupKey>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Marked {
    /// The records of the source that feeds this segment.
    Source(usize),
    /// The groups of the `reduce` that follows this probe.
    Groups(usize),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct ProbePlace {
    pub segment: usize,
    /// How many lines of the flow come before it.
    pub lines: usize,
}

impl TracePlan {
    pub(super) fn new(request: TraceRequest, zone: Zone) -> Self {
        let (marks, probes, filtering_joins, watch, unmarked) = Default::default();
        Self { request, marks, probes, filtering_joins, watch, zone, unmarked }
    }

    fn is_forward(&self) -> bool {
        self.request.condition.is_none()
    }

    fn tokens(&self, schema: &Schema) -> Tokens {
        self.unmarked.clone().map_or_else(|| Tokens::in_fields_of(schema), Tokens::OfGroup)
    }

    fn probe(&mut self, at: ProbePlace, schema: &Schema, picks: Picks, reports: Reports) -> Chain {
        let probe = Probe { id: self.probes.len(), picks, reports, watch: self.watch.clone() };
        self.probes.push(at);
        Chain::tracing([schema.clone(), schema.clone()], probe)
    }

    fn records(&self, schema: &Schema, shown: &Schema) -> Reports {
        let positions = schema.positions();
        let fields = shown.visible().map(|(_, field)| (positions[&*field.name], field.clone()));
        let (tokens, most, zone) = (self.tokens(schema), self.request.most, self.zone.clone());
        Reports::Records { fields: fields.collect(), tokens, most, zone }
    }

    pub(super) fn mark_source(&mut self, at: ProbePlace, schema: &Schema) -> Chain {
        self.marks.push(Marked::Source(at.segment));
        marking(schema, Mark::Records(self.marks.len() - 1))
    }

    /// `shown` has the line's own fields.
    pub(super) fn after_line(
        &mut self,
        at: ProbePlace,
        schema: &Schema,
        shown: &Schema,
    ) -> Option<Chain> {
        self.is_forward().then(|| {
            self.probe(at, schema, Picks::Watched(self.tokens(schema)), self.records(schema, shown))
        })
    }

    pub(super) fn at_output(
        &mut self,
        at: ProbePlace,
        schema: &Schema,
        (shown, condition): (&Schema, Expr),
    ) -> Chain {
        self.probe(at, schema, Picks::Where(condition), self.records(schema, shown))
    }

    pub(super) fn before_reduce(
        &mut self,
        at: ProbePlace,
        schema: &Schema,
        group: &[KeyPart],
    ) -> Chain {
        let (mark, tokens) = (self.marks.len(), self.tokens(schema));
        self.marks.push(Marked::Groups(self.probes.len()));
        let in_results = |(column, part): (usize, &KeyPart)| KeyPart { column, ..part.clone() };
        let results = Vec::from_iter(group.iter().enumerate().map(in_results));
        self.unmarked = Some(GroupKey::new(mark, &results));
        let key = GroupKey::new(mark, group);
        let picked = if self.is_forward() { tokens.clone() } else { Tokens::OfGroup(key.clone()) };
        self.probe(at, schema, Picks::Watched(picked), Reports::Members { key, tokens })
    }

    /// For the step that computes the expressions of a `reduce` or `scan`, which may refuse a record.
    pub(super) fn before_results(&mut self, at: ProbePlace, schema: &Schema) -> Option<Chain> {
        let picks = Picks::Watched(self.tokens(schema));
        self.is_forward().then(|| self.probe(at, schema, picks, Reports::Refusals))
    }

    pub(super) fn after_stage(&mut self, schema: &Schema) -> Option<Chain> {
        Some(marking(schema, Mark::Groups(self.unmarked.take()?)))
    }
}

fn marking(schema: &Schema, mark: Mark) -> Chain {
    Chain::tracing([schema.clone(), schema.clone().with_token()], mark)
}
