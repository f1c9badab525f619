//! The models without factors against which items with normal latent responses are tested.

use faer::Mat;

use super::score_test::Group;
use crate::data::{Roster, Sample};
use crate::error::{Error, Result};
use crate::estimator::Fitted;
use crate::model::{Cell, Kind, Model, Nodes, Value};

/// Which model without factors is meant.
#[derive(Clone, Copy, PartialEq)]
pub enum Structure {
    /// Nothing covaries.
    Independent,
    /// Without the thresholds of empty categories, which have no estimates.
    Saturated,
    /// With every threshold, so that it has the fitted model's distribution.
    Enclosing,
}

/// A model without factors, and its start.
#[derive(Default)]
pub struct Unstructured {
    terms: Vec<(usize, Cell)>,
    theta: Vec<f64>,
}

impl Unstructured {
    fn add(
        &mut self,
        group: usize,
        (kind, to, from): (Kind, usize, usize),
        start: f64,
        is_free: bool,
    ) {
        let free = Value::Free {
            parameter: self.theta.len(),
            factor: 1.0,
        };
        self.theta.extend(is_free.then_some(start));
        let value = if is_free { free } else { Value::Fixed(start) };
        self.terms.push((
            group,
            Cell {
                kind,
                to,
                from,
                value,
            },
        ));
    }

    /// The model, and its parameters at the moments of `model`.
    pub fn at(
        fitted @ (model, _): Fitted,
        data: (&[Sample], &Roster),
        structure: Structure,
    ) -> Result<(Model, Vec<f64>)> {
        let Self { terms, theta } = Self::collect_terms(fitted, data, structure)?;
        let nodes = Nodes {
            latents: 0,
            ..model.nodes
        };
        let unstructured = Model::new(nodes, model.groups(), 1, terms)?;
        Ok((unstructured.with_families(model.families.clone())?, theta))
    }

    fn collect_terms(
        (model, theta): Fitted,
        (samples, roster): (&[Sample], &Roster),
        structure: Structure,
    ) -> Result<Self> {
        let (mut found, p) = (Self::default(), model.nodes.outcomes);
        let related = structure != Structure::Independent;
        for (group, implied) in model
            .implied(theta)
            .ok_or(Error::Singular)?
            .iter()
            .enumerate()
        {
            let (sample, items) = (&samples[group], model.items(group, theta));
            let joint = implied.joint(&sample.summary);
            let covariance = if related {
                implied.sigma()
            } else {
                joint.covariance.as_ref()
            };
            let scale = |i: usize| {
                if items[i].family.is_ordinal() {
                    covariance[(i, i)].sqrt().recip()
                } else {
                    1.0
                }
            };
            for (i, item) in items.iter().enumerate() {
                let (is_ordinal, has) = (item.family.is_ordinal(), sample.has(i));
                let intercept = if related {
                    implied.slopes()[(i, 0)]
                } else {
                    joint.mean[i]
                };
                found.add(
                    group,
                    (Kind::Regression, i, p),
                    f64::from(!is_ordinal) * intercept,
                    has && !is_ordinal,
                );
                let mut given = vec![false; item.labels.last().map_or(0, |below| below + 2)];
                let persons = roster
                    .pieces
                    .iter()
                    .filter(|piece| piece.group == group)
                    .flat_map(|piece| piece.persons());
                let keeps_all = structure == Structure::Enclosing;
                for person in persons
                    .take_while(|_| is_ordinal && !keeps_all)
                    .filter(|person| !person.missing.contains(&i))
                {
                    (given.get_mut(person.scores[i] as usize).into_iter())
                        .for_each(|own| *own = true);
                }
                // A category that nobody has gets no room.
                for (&below, cut) in item.labels.iter().zip(&item.values) {
                    if given[below] && given[below + 1..].contains(&true)
                        || keeps_all && is_ordinal && has
                    {
                        found.add(
                            group,
                            (Kind::Threshold, i, below),
                            (cut - intercept) * scale(i),
                            true,
                        );
                    }
                }
                for j in (p + 1..model.nodes.observed()).filter(|&j| related && !sample.is_idle(j))
                {
                    found.add(
                        group,
                        (Kind::Regression, i, j),
                        implied.effects[(i, j)] * scale(i),
                        has,
                    );
                }
                for j in (0..=i).filter(|&j| related || j == i) {
                    let is_free = sample.covers(i, j) && (i != j || !is_ordinal);
                    found.add(
                        group,
                        (Kind::Covariance, i, j),
                        covariance[(i, j)] * scale(i) * scale(j),
                        is_free,
                    );
                }
            }
        }
        Ok(found)
    }
}

impl Group<'_> {
    pub(super) fn build_unstructured(&self, structure: Structure) -> Result<(Model, Vec<f64>)> {
        let data = (std::slice::from_ref(self.sample), &self.roster);
        Unstructured::at((&self.model, &self.theta), data, structure)
    }

    /// The derivatives of the enclosing saturated model's parameters in this model's, by forward
    /// differences of `steps`.
    pub(super) fn differentiate_moments(&self, steps: &[f64]) -> Result<Mat<f64>> {
        let data = (std::slice::from_ref(self.sample), &self.roster);
        let evaluate = |theta: &[f64]| {
            Unstructured::collect_terms((&self.model, theta), data, Structure::Enclosing)
                .map(|unstructured| unstructured.theta)
        };
        let (base, mut theta) = (evaluate(&self.theta)?, self.theta.clone());
        let mut jacobian = Mat::zeros(base.len(), theta.len());
        for (k, &step) in steps.iter().enumerate() {
            theta[k] += step;
            for (i, (moved, base)) in evaluate(&theta)?.iter().zip(&base).enumerate() {
                jacobian[(i, k)] = (moved - base) / step;
            }
            theta[k] = self.theta[k];
        }
        Ok(jacobian)
    }
}
