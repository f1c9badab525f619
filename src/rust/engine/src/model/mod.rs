//! The model: paths and covariances among nodes, for each class of each group. It knows no estimator.
//!
//! Nodes are numbered outcomes first, then predictors (the constant, then covariates), then
//! latent variables. With `A` the paths, `S` the covariances and `E = (I - A)^-1`, the nodes have
//! covariance `E S E'` given the predictors, and the predictors' columns of `E` are their slopes.

mod basis;
mod bounds;
mod cell;
mod component;
mod constraints;
mod formula;
mod frame;
pub(crate) mod gaps;
pub(crate) mod given;
mod implied;
mod labels;
pub(crate) mod schedule;
mod signs;
mod start;
mod weak;

use std::ops::Range;
use std::sync::OnceLock;

use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::family::{Family, Item, Residual};

pub(crate) use basis::Basis;
pub use bounds::Boundary;
pub(crate) use bounds::{Bounds, CovarianceBlock};
pub use cell::{Cell, Kind, Nodes, Value};
pub(crate) use component::Component;
pub use constraints::Constraint;
pub(crate) use constraints::{Condition, Conditions, Normals};
pub use formula::{Clock, Curve, Formula};
pub(crate) use frame::Frame;
pub(crate) use implied::Implied;
pub(crate) use labels::matching_classes;
pub(crate) use signs::{matching_signs, positive_signs, reflect_reversed_factors};
pub(crate) use start::Start;
pub use weak::weakest_factor;

/// A cell with its component. Each group's classes are numbered in turn.
pub type Term = (usize, Cell);

pub struct Model {
    pub(crate) nodes: Nodes,
    /// Every cell, in the order of the parameter table.
    pub(crate) terms: Vec<Term>,
    pub(crate) components: Vec<Component>,
    pub(crate) parameters: usize,
    pub(crate) classes: usize,
    /// One for each outcome.
    pub(crate) families: Vec<Family>,
    /// In the parameters.
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) divisions: OnceLock<Vec<Vec<given::Division>>>,
}

impl Model {
    /// A model of normal outcomes, without constraints.
    pub fn new(nodes: Nodes, groups: usize, classes: usize, terms: Vec<Term>) -> Result<Self> {
        let predictors = nodes.outcomes..nodes.observed();
        let mut sources: Vec<bool> = (0..nodes.count())
            .map(|node| node >= nodes.observed())
            .collect();
        for (_, cell) in &terms {
            let is_cause = matches!(cell.kind, Kind::Loading | Kind::Regression);
            if let Some(is_source) = sources.get_mut(cell.to).filter(|_| is_cause) {
                *is_source &= predictors.contains(&cell.from);
            }
        }
        let misplaced = |cell: &Cell| match cell.kind {
            _ if cell.is_scaling() => cell.to >= nodes.outcomes,
            Kind::Membership => !predictors.contains(&cell.from),
            Kind::Setting => cell.from > 0 || cell.parameter().is_none(),
            _ => {
                cell.to.max(cell.from) >= nodes.count()
                    || predictors.contains(&cell.to)
                    || (!cell.is_path() && predictors.contains(&cell.from))
                    || (cell.is_path() && cell.to == cell.from)
                    || match cell.value {
                        Value::Own { .. } => !(cell.is_path() && sources[cell.from]),
                        Value::Formula(_) => !cell.is_path(),
                        _ => false,
                    }
            }
        };
        let mut components = vec![Vec::new(); groups * classes];
        for &(k, cell) in &terms {
            (components.get_mut(k).filter(|_| !misplaced(&cell)))
                .ok_or_else(|| Error::Invalid(format!("misplaced {cell:?}")))?
                .push(cell);
        }
        let last = terms.iter().filter_map(|(_, cell)| cell.moved_by()).max();
        Ok(Self {
            nodes,
            classes,
            parameters: last.map_or(0, |last| last + 1),
            components: (components.into_iter())
                .map(|cells| Component::new(nodes, cells))
                .collect(),
            terms,
            families: vec![Family::Normal; nodes.outcomes],
            constraints: Vec::new(),
            divisions: OnceLock::new(),
        })
    }

    pub fn with_families(mut self, families: Vec<Family>) -> Result<Self> {
        if families.len() != self.nodes.outcomes {
            return Err(Error::Invalid("families".into()));
        }
        self.families = families;
        if !self.is_normal() {
            for part in &mut self.components {
                part.folded = part.fold(&self.families).map(Box::new);
            }
        }
        Ok(self)
    }

    /// The variables of `expression` are terms.
    pub fn constrain(&mut self, expression: &Expression, is_equality: bool) -> Result<()> {
        self.constraints.push(Constraint {
            expression: self.in_parameters(expression)?,
            is_equality,
        });
        Ok(())
    }

    /// An expression in the terms as one in the parameters.
    pub(crate) fn in_parameters(&self, expression: &Expression) -> Result<Expression> {
        let meaning = |term: usize| match self.terms.get(term)?.1.value {
            Value::Free { parameter, factor } => Some((factor, Some(parameter))),
            Value::Fixed(value) | Value::Own { typical: value, .. } => Some((value, None)),
            Value::Formula(_) => None,
        };
        (expression.substitute(meaning)).ok_or_else(|| Error::Invalid("no such term".into()))
    }

    /// The same model with other cells, in which the parameters keep their numbers.
    pub(crate) fn with_terms(&self, terms: Vec<Term>) -> Result<Self> {
        Ok(Self {
            constraints: self.constraints.clone(),
            ..Self::new(self.nodes, self.groups(), self.classes, terms)?
                .with_families(self.families.clone())?
        })
    }

    /// The model of some `terms`, and this model's number for each of its parameters. It keeps the
    /// constraints that are among those alone.
    pub(crate) fn part(
        &self,
        [groups, classes]: [usize; 2],
        mut terms: Vec<Term>,
    ) -> Result<(Self, Vec<usize>)> {
        let mut numbers: Vec<usize> = terms.iter().filter_map(|term| term.1.parameter()).collect();
        numbers.sort_unstable();
        numbers.dedup();
        for (_, cell) in &mut terms {
            if let Value::Free { parameter, .. } | Value::Formula(Formula { parameter, .. }) =
                &mut cell.value
            {
                *parameter = numbers.partition_point(|number| number < parameter);
            }
        }
        let renumber = |constraint: &Constraint| {
            let meaning = |k: usize| Some((1.0, Some(numbers.binary_search(&k).ok()?)));
            Some(Constraint {
                expression: constraint.expression.substitute(meaning)?,
                ..*constraint
            })
        };
        let model = Self {
            constraints: self.constraints.iter().filter_map(renumber).collect(),
            ..Self::new(self.nodes, groups, classes, terms)?.with_families(self.families.clone())?
        };
        Ok((model, numbers))
    }

    /// The [`Model::part`] that is the mixture of the classes `kept`.
    pub(crate) fn of_classes(&self, kept: Range<usize>) -> Result<(Self, Vec<usize>)> {
        let keep = |&(k, cell): &Term| {
            let (group, class) = (k / self.classes, k % self.classes);
            (kept.contains(&class) && (kept.len() > 1 || cell.kind != Kind::Membership))
                .then(|| (group * kept.len() + class - kept.start, cell))
        };
        self.part(
            [self.groups(), kept.len()],
            self.terms.iter().filter_map(keep).collect(),
        )
    }

    /// The [`Model::part`] that is one group.
    pub(crate) fn of_group(&self, group: usize) -> Result<(Self, Vec<usize>)> {
        let own = self
            .terms
            .iter()
            .filter(|term| term.0 / self.classes == group);
        let terms = own.map(|&(k, cell)| (k % self.classes, cell));
        self.part([1, self.classes], terms.collect())
    }

    /// One group's classes.
    pub(crate) fn classes_of(&self, group: usize) -> &[Component] {
        &self.components[group * self.classes..][..self.classes]
    }

    /// Each group's [`given::divisions`].
    pub(crate) fn divisions(&self) -> &[Vec<given::Division>] {
        let groups = self.components.chunks(self.classes);
        (self.divisions).get_or_init(|| groups.map(given::divisions).collect())
    }

    /// One class's cells in every group.
    pub(crate) fn class_cells(&self, class: usize) -> impl Iterator<Item = &Cell> {
        let components = self.components.iter().skip(class).step_by(self.classes);
        components.flat_map(Component::all_cells)
    }

    pub fn is_normal(&self) -> bool {
        self.families.iter().all(|&family| family == Family::Normal)
    }

    pub(crate) fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.cells().filter_map(Cell::formula)
    }

    pub(crate) fn has_own_values(&self) -> bool {
        self.cells().any(Cell::is_own)
    }

    /// Whether a parameter acts through persons' own values, so that no typical person shows it.
    pub(crate) fn has_own_formulas(&self) -> bool {
        self.formulas().any(|formula| formula.column.is_some())
    }

    /// The same model, in which each formula is replaced by what `change` makes of it.
    pub(crate) fn with_formulas(&self, change: impl Fn(Formula) -> Value) -> Result<Self> {
        let mut terms = self.terms.clone();
        for (_, cell) in &mut terms {
            cell.value = cell.formula().copied().map_or(cell.value, &change);
        }
        self.with_terms(terms)
    }

    /// Whether the likelihood needs more than each missing pattern's moments.
    pub fn needs_persons(&self) -> bool {
        self.classes > 1 || self.has_own_values() || !self.is_normal()
    }

    pub fn items(&self, component: usize, theta: &[f64]) -> Vec<Item> {
        self.components[component].items(&self.families, theta)
    }

    pub fn classes(&self) -> usize {
        self.classes
    }

    pub fn outcomes(&self) -> usize {
        self.nodes.outcomes
    }

    pub fn groups(&self) -> usize {
        self.components.len() / self.classes
    }

    /// The order of the largest matrix that a fit works with.
    pub fn size(&self) -> usize {
        self.parameters.max(self.nodes.count())
    }

    /// Every path and covariance.
    pub(crate) fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.components.iter().flat_map(|part| &part.cells)
    }

    /// See [`Implied::visibility`]. A count's noise counts as 1 on the scale of logarithms.
    pub(crate) fn visibility(&self, theta: &[f64]) -> Vec<Vec<f64>> {
        let added = self
            .families
            .iter()
            .map(|family| family.residual() == Residual::Added);
        let added: Vec<f64> = added.map(f64::from).collect();
        (self
            .implied(theta)
            .iter()
            .flatten()
            .map(|own| own.visibility(&added)))
        .collect()
    }

    /// For each threshold, intercept and path from an outcome or factor, the change that moves the
    /// latent responses by about one standard deviation. Infinite for any other parameter.
    pub(crate) fn compute_units(&self, theta: &[f64]) -> Vec<f64> {
        let mut units = vec![f64::INFINITY; self.parameters];
        let moments = self.implied(theta).into_iter().flatten();
        for ((component, implied), visibility) in
            (self.components.iter().zip(moments)).zip(self.visibility(theta))
        {
            for cell in component.cells.iter().chain(&component.scaling) {
                let source_variance = match cell.kind {
                    Kind::Threshold => 1.0,
                    Kind::Regression if cell.from == self.nodes.constant() => 1.0,
                    Kind::Loading | Kind::Regression => implied.covariance[(cell.from, cell.from)],
                    _ => continue,
                };
                if let Some(k) = cell.parameter() {
                    units[k] = units[k].min((visibility[cell.to] * source_variance).sqrt().recip());
                }
            }
        }
        units
    }

    /// In each component, the least share that a fixed residual has in its ordinal item's variance.
    /// It can fall to 0 only by loadings that grow without limit. Empty without ordinal items.
    pub(crate) fn least_residual_shares(&self, theta: &[f64]) -> Vec<f64> {
        let is_ordinal = |i: usize| {
            self.families
                .get(i)
                .is_some_and(|family| family.is_ordinal())
        };
        let implied = (0..self.nodes.outcomes)
            .any(is_ordinal)
            .then(|| self.implied(theta));
        let least = |(implied, part): (Implied, &Component)| {
            let fixed = (part.cells.iter()).filter(|cell| {
                cell.is_variance()
                    && cell.parameter().is_none()
                    && !cell.is_zero()
                    && is_ordinal(cell.to)
            });
            fixed
                .map(|cell| cell.at(theta) / implied.sigma()[(cell.to, cell.to)])
                .fold(1.0, f64::min)
        };
        (implied
            .flatten()
            .into_iter()
            .flatten()
            .zip(&self.components))
        .map(least)
        .collect()
    }

    /// Each component's implied moments for a typical person; `None` where a feedback loop has no equilibrium.
    pub(crate) fn implied(&self, theta: &[f64]) -> Option<Vec<Implied>> {
        (self.components.iter())
            .map(|component| Implied::new(component, theta, &[]))
            .collect()
    }
}
