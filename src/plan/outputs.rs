//! Binds the places that records go to: the output, or the entries of `outputs`.

use super::branch::Branch;
use super::outline::{LineRole, OutlineBranch, OutlineLine};
use super::request::{PlanRequest, check_flag_names};
use super::spec::{Document, NamedOutputArgs};
use super::stage::{Stage, bind_stages};
use crate::bind::{Binder, Bound, Located, Merged, Place, Reported, section};
use crate::expr::Expr;
use crate::operators::join::TableSchemas;
use crate::operators::output::{Output, OutputArgs, OutputOverrides, Upstream};
use crate::shuffle::row::KeyPart;

/// The job's `output`, or an entry of its `outputs`.
pub(super) struct BoundOutput {
    pub branch: Branch,
    pub place: Place,
    /// Its own stages, which follow the trunk's.
    pub stages: Vec<Stage>,
    pub output: Bound<Output>,
    pub group: Vec<String>,
    /// The key by which its parts are cut, if they are cut by `range`.
    pub range_key: Option<Vec<KeyPart>>,
    /// Which of its records are traced backwards.
    pub traced: Option<Expr>,
}

pub(super) fn counter_name(output: &str) -> String {
    format!("output_records.{output}")
}

/// The outputs of a job whose own stages are `trunk`.
pub(super) struct OutputBinder<'a> {
    pub request: &'a PlanRequest,
    pub trunk: &'a [Stage],
    pub tables: &'a TableSchemas,
}

impl OutputBinder<'_> {
    /// The last of `branches` is the trunk. The line of a lone `output` is added to it.
    pub fn bind_all(
        &self,
        document: &Document,
        branches: &mut Vec<OutlineBranch>,
        binder: &mut Binder,
    ) -> Bound<Vec<BoundOutput>> {
        let named = section(&document.outputs)?;
        let (names, place) = named.map(|all| (all.names(), all.place)).unwrap_or_default();
        let flagged = self.request.outputs.iter().map(|(name, _)| name.as_deref());
        check_flag_names("output", flagged, &names, place, binder);
        let (lone, unwritten) = (section(&document.output)?, Located::default());
        let Some(all) = named else {
            let (args, trunk) = (lone.unwrap_or(&unwritten), branches.last_mut().ok_or(Reported)?);
            return Ok(vec![self.bind(args, Vec::new(), trunk, binder)]);
        };
        if let Some(lone) = lone {
            binder.error(lone.place, "a job has `output` or `outputs`, not both", "move it there");
        }
        if all.is_empty() {
            binder.error(
                all.place,
                "`outputs` is empty",
                "add one, as in `copy: {path: copy.csv}`",
            );
        }
        let input = &self.trunk.last().ok_or(Reported)?.output;
        let mut outputs = Vec::new();
        for (name, args) in all.iter() {
            let Some(NamedOutputArgs(Merged(args, Merged(first, further)))) = &args.0 else {
                outputs.push(Err(Reported));
                continue;
            };
            let (first, then, mut lines) = (first.into(), &further.then, Vec::new());
            let mut stages =
                bind_stages(&first, then, input.clone(), self.tables, &mut lines, binder);
            if stages.iter().all(Stage::is_empty) {
                stages.clear();
            }
            let mut branch = OutlineBranch { branch: Branch::Output(name.value.clone()), lines };
            outputs.push(Ok(self.bind(args, stages, &mut branch, binder)));
            branches.push(branch);
        }
        outputs.into_iter().collect()
    }

    fn bind(
        &self,
        args: &Located<OutputArgs>,
        stages: Vec<Stage>,
        outline: &mut OutlineBranch,
        binder: &mut Binder,
    ) -> BoundOutput {
        let all_stages = || self.trunk.iter().chain(&stages);
        let last = all_stages().last().expect("a job has its first stage");
        let upstream = Upstream {
            schema: last.output.clone(),
            map_only: !all_stages().any(Stage::is_keyed),
            has_key: last.key.is_some(),
            replaced_key_field: last.replaced_key_field(),
            key: last.output_key(),
        };
        let group = last.key.iter().flatten().flat_map(|key| &key.group);
        let group = group.map(|part| part.field.name.clone()).collect();
        let given = self.request.outputs.iter();
        let mut given = given.filter(|(name, _)| name.as_deref() == outline.branch.name());
        let (given, again) = (given.next(), given.next());
        if let Some((_, path)) = again {
            let message = format!("`--output` gives one output a second path, {path}");
            binder.error(args.place, message, "to write to several places, declare `outputs`");
        }
        let overrides = OutputOverrides {
            path: given.map(|(_, path)| path.clone()),
            overwrite: self.request.overwrite,
        };
        let output = Output::bind(args, &overrides, &upstream, binder);
        let (detail, schema) = match &output {
            Ok(output) => (output.describe(), output.schema()),
            Err(Reported) => (String::new(), upstream.schema),
        };
        let stage = if outline.branch == Branch::Trunk { self.trunk.len() } else { stages.len() };
        let line =
            OutlineLine::new(stage.max(1), LineRole::Output, "output", args.place, detail, schema);
        outline.lines.push(line);
        let is_ranged = output.as_ref().is_ok_and(|output| output.range_parts().is_some());
        let (branch, range_key) = (outline.branch.clone(), is_ranged.then_some(upstream.key));
        BoundOutput { branch, place: args.place, stages, output, group, range_key, traced: None }
    }
}
