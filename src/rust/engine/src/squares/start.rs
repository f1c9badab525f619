//! Least squares as the start of a likelihood.

use super::{Squares, identify};
use crate::error::{Error, Fault, Result};
use crate::family::Residual;
use crate::model::gaps::absent_parameters;
use crate::model::{Bounds, Cell, Kind, Model, Start, Value};
use crate::search::Plan;
use crate::search::classes::ladder::Ground;
use crate::search::starts::numbered_start;

impl<'a> Squares<'a> {
    /// The model of the rough scores, with the same parameters. Half of a count's variance is taken
    /// to be its own noise.
    fn rough_model(&self, model: &Model) -> Result<Model> {
        let mut terms = model.terms.clone();
        for k in 0..model.components.len() {
            let moments = &self.statistics[k / model.classes].moments;
            let counts = (0..model.nodes.outcomes)
                .filter(|&i| model.families[i].residual() == Residual::Added);
            terms.extend(counts.map(|i| {
                let value = Value::Fixed(0.5 * moments.covariance[(i, i)]);
                (
                    k,
                    Cell {
                        kind: Kind::Covariance,
                        to: i,
                        from: i,
                        value,
                    },
                )
            }));
        }
        // Without their cells, a count's own parameters have no bounds to push them.
        terms.retain(|term| !term.1.is_of_count());
        Ok(Model {
            parameters: model.parameters,
            ..model.with_terms(terms)?
        })
    }

    /// The parameters that no statistic shows, though the likelihood may.
    pub(super) fn unseen(&self, model: &Model) -> Vec<usize> {
        let mut shown = vec![false; model.parameters];
        for (k, component) in model.components.iter().enumerate() {
            let list = &self.statistics[k / model.classes].list;
            let is_shown = |cell: &&Cell| {
                cell.kind == Kind::Threshold
                    && list
                        .iter()
                        .any(|one| (one.row, one.category) == (cell.to, Some(cell.from)))
            };
            let reaches = self.find_informed_nodes(model, k);
            let is_informed =
                |cell: &&Cell| cell.is_path() || reaches[cell.to] && reaches[cell.from];
            let cells = (component.cells.iter().filter(is_informed))
                .chain(component.scaling.iter().filter(is_shown));
            cells
                .filter_map(Cell::moved_by)
                .for_each(|k| shown[k] = true);
        }
        let absent = absent_parameters(model, &self.study.samples);
        (0..shown.len())
            .filter(|k| !shown[*k] || absent.contains(k))
            .collect()
    }

    /// For each node of a component, false if all the outcomes that it reaches lack statistics only
    /// because the covariates separate their few scores. The likelihood still informs its variance.
    fn find_informed_nodes(&self, model: &Model, component: usize) -> Vec<bool> {
        let group = component / model.classes;
        let (list, sample) = (&self.statistics[group].list, &self.study.samples[group]);
        let mut is_separated: Vec<bool> = (0..model.nodes.outcomes)
            .map(|i| sample.has(i) && !sample.borrows(i))
            .collect();
        list.iter().for_each(|one| is_separated[one.row] = false);
        if !is_separated.contains(&true) {
            return vec![true; model.nodes.count()];
        }
        let mut informed: Vec<bool> = is_separated.iter().map(|separated| !separated).collect();
        informed.resize(model.nodes.count(), false);
        let paths = || {
            model.components[component]
                .cells
                .iter()
                .filter(|cell| cell.is_path())
        };
        while let Some(path) = paths().find(|path| informed[path.to] && !informed[path.from]) {
            informed[path.from] = true;
        }
        informed
    }

    /// A model may seem unidentified only because an outcome had no statistics.
    fn cause(&self, error: Error) -> Error {
        let mut groups = self.statistics.iter().zip(&self.study.samples).enumerate();
        let lacking = groups.find_map(|(group, (found, sample))| {
            let lacks = |&i: &usize| sample.has(i) && !found.list.iter().any(|one| one.row == i);
            let i = (0..found.ordinal.len()).find(lacks)?;
            Some(
                if sample.borrows(i) {
                    Fault::Constant
                } else {
                    Fault::Determined
                }
                .at(group, vec![i]),
            )
        });
        lacking
            .filter(|_| matches!(error, Error::Unidentified(_)))
            .unwrap_or(error)
    }

    /// A start from the statistics alone, without a search.
    pub fn direct_start(
        &self,
        model: &Model,
        plan: &Plan,
        number: usize,
    ) -> Result<(Start, Bounds)> {
        let (mut start, region) = numbered_start(model, &self.moments(), plan, number)?;
        if !plan.is_refit || model.classes > 1 {
            let (rough, mut moments) = (self.rough_model(model)?, self.moments());
            let loss = self.loss(&rough)?;
            loss.locate(&start.theta, &mut moments)?;
            start.settle(model, &moments, plan.bounded)?;
            loss.start_thresholds(&mut start.theta)?;
        }
        Ok((start, region))
    }

    /// The start of a search for classes.
    pub fn ground(&self, model: &Model, plan: &Plan) -> Result<Ground<'a>> {
        let rough = &self.rough_model(model)?;
        let loss = self.loss(rough)?;
        let (start, region) = self.direct_start(model, plan, 0)?;
        if !plan.is_refit {
            identify(&loss, start.clone(), &self.unseen(model))
                .map_err(|error| self.cause(error))?;
        }
        let own = start.theta.clone();
        let mut ground = Ground::new(&loss, (start, region), &self.study.samples, self.control)?;
        restore_counts(model, &own, &mut ground.start.theta);
        Ok(ground)
    }

    /// The same for a typical person, with each formula held at its value at `theta`.
    pub fn typical_start(&self, model: &Model, plan: &Plan, theta: &[f64]) -> Result<Vec<f64>> {
        let constant = Model {
            parameters: model.parameters,
            ..model.with_formulas(|formula| Value::Fixed(formula.for_person(theta, &[])[0]))?
        };
        let plan = Plan {
            starts: Some(1),
            ..plan.clone()
        };
        let mut start = self.start(&constant, &plan)?.0;
        (model.formulas()).for_each(|formula| start[formula.parameter] = theta[formula.parameter]);
        Ok(start)
    }

    /// The start of a likelihood without classes, and the region that holds it.
    pub fn start(&self, model: &Model, plan: &Plan) -> Result<(Vec<f64>, Bounds)> {
        let (inside, region) = numbered_start(model, &self.moments(), plan, 0)?;
        if plan.is_refit {
            return Ok((inside.theta, region));
        }
        let found = (self.solve(&self.rough_model(model)?, plan, &self.unseen(model)))
            .map_err(|error| self.cause(error))?;
        let mut theta = found.theta;
        restore_counts(model, &inside.theta, &mut theta);
        if !found.boundaries.is_empty() || !region.contains(&theta) {
            theta = region.blend(theta, &inside.theta, 0.05);
            region.enter(&mut theta, &inside.variances)?;
        }
        Ok((theta, region))
    }
}

/// Gives the counts' own parameters their `starts` again, since no statistic holds them.
fn restore_counts(model: &Model, starts: &[f64], theta: &mut [f64]) {
    let own = model.terms.iter().filter(|term| term.1.is_of_count());
    (own.filter_map(|term| term.1.parameter())).for_each(|k| theta[k] = starts[k]);
}
