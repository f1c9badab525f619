//! The moments that one group's cells imply.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};

use super::{Component, Nodes};
use crate::data::Moments;
use crate::linalg::add_scaled;

pub struct Implied {
    nodes: Nodes,
    /// Entry `(i, j)` is the total effect of node `j` on node `i`.
    pub effects: Mat<f64>,
    /// The covariances of all nodes, given the predictors.
    pub covariance: Mat<f64>,
    /// For each of the basis's formulas, its value and two derivatives.
    pub(super) formulas: Vec<[f64; 3]>,
}

impl Implied {
    /// `own` holds one person's own values, or nothing for a typical person.
    pub fn new(component: &Component, theta: &[f64], own: &[f64]) -> Option<Self> {
        let n = component.nodes.count();
        let order = component.causal_order.as_ref();

        let mut effects = Mat::<f64>::identity(n, n);
        if let Some(paths) = order {
            for path in paths.iter().rev() {
                add_column(
                    &mut effects,
                    path.from,
                    path.for_person(theta, own),
                    path.to,
                );
            }
        } else {
            for path in component.cells.iter().filter(|cell| cell.is_path()) {
                effects[(path.to, path.from)] -= path.for_person(theta, own);
            }
            effects = effects.partial_piv_lu().inverse();
            effects.is_all_finite().then_some(())?;
        }

        let mut covariance = Mat::<f64>::zeros(n, n);
        for cell in component.cells.iter().filter(|cell| !cell.is_path()) {
            let mut add = |to, from| {
                let target = covariance.col_as_slice_mut(to);
                add_scaled(
                    target,
                    cell.for_person(theta, own),
                    effects.col_as_slice(from),
                );
            };
            add(cell.to, cell.from);
            if cell.to != cell.from {
                add(cell.from, cell.to);
            }
        }
        if let Some(paths) = order {
            for path in paths {
                add_column(
                    &mut covariance,
                    path.to,
                    path.for_person(theta, own),
                    path.from,
                );
            }
        } else {
            covariance = covariance * effects.transpose();
        }
        Some(Self {
            nodes: component.nodes,
            effects,
            covariance,
            formulas: (component.basis.formulas.iter())
                .map(|formula| formula.for_person(theta, own))
                .collect(),
        })
    }

    /// The outcomes' covariances, given the predictors.
    pub fn sigma(&self) -> MatRef<'_, f64> {
        (self.covariance).get(..self.nodes.outcomes, ..self.nodes.outcomes)
    }

    /// Every node's regression on the predictors.
    pub fn node_slopes(&self) -> MatRef<'_, f64> {
        (self.effects).subcols(self.nodes.outcomes, self.nodes.predictors)
    }

    /// The outcomes' regression on the predictors.
    pub fn slopes(&self) -> MatRef<'_, f64> {
        self.node_slopes().subrows(0, self.nodes.outcomes)
    }

    /// For each node, the shares of the outcomes' variances that a unit of its variance makes, summed.
    /// `added` holds the variance that each family adds to its latent response's.
    pub fn visibility(&self, added: &[f64]) -> Vec<f64> {
        let share = |node: usize, i: usize| match self.covariance[(i, i)] + added[i] {
            variance if variance > 0.0 => self.effects[(i, node)].powi(2) / variance,
            _ => 0.0,
        };
        (0..self.nodes.count())
            .map(|node| (0..self.nodes.outcomes).map(|i| share(node, i)).sum())
            .collect()
    }

    /// Makes the intercepts those at the predictors `centres`, of which the constant's is 0.
    pub fn move_origin(&mut self, centres: &[f64]) {
        let constant = self.nodes.constant();
        for (j, &centre) in centres.iter().enumerate().filter(|each| *each.1 != 0.0) {
            add_column(&mut self.effects, constant, centre, constant + j);
        }
    }

    /// Joint moments of outcomes and predictors, with the predictors as in `sample`.
    pub fn joint(&self, sample: &Moments) -> Moments {
        sample.with_regression(self.slopes(), self.sigma())
    }
}

/// Adds `scale` times column `source` to a different column, `target`.
fn add_column(matrix: &mut Mat<f64>, target: usize, scale: f64, source: usize) {
    let (mut to, from) = matrix.two_cols_mut(target, source);
    faer::zip!(&mut to, &from).for_each(|faer::unzip!(to, from)| *to += scale * *from);
}
