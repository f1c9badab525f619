//! The variances that the covariates explain, and their sampling variation.
//!
//! A standardised value depends on the covariates' sample only through the variance of each node's
//! regression on them. Those variances follow the parameters as further estimates.

use faer::{ColRef, Mat, MatRef};

use crate::control::Control;
use crate::data::{Piece, ScoreProducts, Source, Study};
use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::model::{Implied, Model};
use crate::normal::NormalLoss;
use crate::optimiser::Loss;
use crate::persons::Pass;

/// The covariates' moments in one component.
#[derive(Clone, Copy)]
pub struct Covariates<'a> {
    pub mean: &'a [f64],
    pub covariance: MatRef<'a, f64>,
}

/// One component's nodes that depend on a covariate.
pub(super) struct Regressions {
    pub nodes: Vec<usize>,
    /// The place of the first one among all the explained variances.
    pub first: usize,
    /// Those nodes by covariates.
    slopes: Mat<f64>,
    /// The means and covariances of their predicted values.
    mean: faer::Col<f64>,
    covariance: Mat<f64>,
}

pub struct Explained {
    pub(super) components: Vec<Regressions>,
    pub(super) count: usize,
    classes: usize,
}

impl Explained {
    pub(super) fn new(model: &Model, implied: &[Implied], covariates: &[Covariates]) -> Self {
        let (mut components, mut count) = (Vec::new(), 0);
        for (implied, covariates) in implied.iter().zip(covariates) {
            let all = implied.node_slopes().get(.., 1..);
            let nodes: Vec<usize> = (0..all.nrows())
                .filter(|&node| all.row(node).iter().any(|&slope| slope != 0.0))
                .collect();
            let slopes = Mat::from_fn(nodes.len(), all.ncols(), |k, j| all[(nodes[k], j)]);
            components.push(Regressions {
                nodes,
                first: count,
                mean: &slopes * ColRef::from_slice(covariates.mean),
                covariance: &slopes * covariates.covariance * slopes.transpose(),
                slopes,
            });
            count += components.last().map_or(0, |part| part.nodes.len());
        }
        Self {
            components,
            count,
            classes: model.classes,
        }
    }

    /// The covariances of the parameters and then these variances, if the covariates are normal.
    /// `persons` holds each group's size.
    pub fn normal_covariance(&self, parameters: MatRef<f64>, persons: &[f64]) -> Mat<f64> {
        let mut joint = self.beside(parameters);
        for (part, persons) in self.components.iter().zip(persons) {
            let (first, size) = (parameters.nrows() + part.first, part.nodes.len());
            let own = Mat::from_fn(size, size, |i, j| {
                2.0 * part.covariance[(i, j)].powi(2) / persons
            });
            joint.submatrix_mut(first, first, size, size).copy_from(own);
        }
        joint
    }

    /// The same from the persons themselves, for covariates of any distribution. If the model is
    /// right, its estimates are uncorrelated with the covariates' moments. A `sandwich` does not
    /// assume so, and needs the normal model and its estimates.
    pub fn empirical_covariance(
        &self,
        parameters: MatRef<f64>,
        source: Source,
        sandwich: Option<(&Model, &[f64])>,
        control: Control,
    ) -> Result<Mat<f64>> {
        let (table, groups) = source.persons()?;
        let (roster, m, q) = (source.roster(false)?, self.count, parameters.nrows());
        let mut sizes = vec![0.0; groups.len()];
        for piece in &roster.pieces {
            sizes[piece.group] += piece.weights.iter().sum::<f64>();
        }
        let height = m + sandwich.map_or(0, |_| q);
        let mut products =
            ScoreProducts::new(height, roster.pieces.iter().map(|one| &one.clusters));
        let mut add = |piece: &Piece, scores: Option<Mat<f64>>| {
            let mut stacked = Mat::zeros(height, piece.rows.len());
            self.write_influences(&mut stacked, piece, table.outcomes, sizes[piece.group]);
            if let Some(scores) = scores {
                stacked.get_mut(m.., ..).copy_from(scores);
            }
            products.add(stacked.as_ref(), piece.clusters.as_deref(), control)
        };
        match sandwich {
            None => (roster.pieces.iter()).try_for_each(|piece| add(piece, None))?,
            Some((model, theta)) => Pass::new(model, theta, control)
                .visit(&roster.pieces, |seen| {
                    add(seen.piece, Some(seen.scores(None)))
                })?,
        }
        let (products, mut joint) = (products.finish(control)?, self.beside(parameters));
        joint.get_mut(q.., q..).copy_from(products.get(..m, ..m));
        if let Some((model, theta)) = sandwich {
            let samples = &Study::new(source, control)?.samples;
            let loss = NormalLoss::new(model, samples, control);
            let hessian = loss.hessian(&loss.evaluate(theta)?.ok_or(Error::Singular)?.1)?;
            let across =
                Covariance::held(model, theta, &hessian, None)?.matrix * products.get(m.., ..m);
            joint.get_mut(..q, q..).copy_from(&across);
            joint.get_mut(q.., ..q).copy_from(across.transpose());
        }
        Ok(joint)
    }

    /// The parameters' covariances, with zeros for these variances.
    fn beside(&self, parameters: MatRef<f64>) -> Mat<f64> {
        let q = parameters.nrows();
        let mut joint = Mat::zeros(q + self.count, q + self.count);
        joint.get_mut(..q, ..q).copy_from(parameters);
        joint
    }

    /// Variances by persons: the error that each person brings, in a group of total weight `size`.
    fn write_influences(&self, target: &mut Mat<f64>, piece: &Piece, outcomes: usize, size: f64) {
        let own = self.components.iter().skip(piece.group * self.classes);
        for part in own.take(self.classes) {
            let predicted = &part.slopes * piece.block.rows.get(outcomes + 1.., ..);
            for (person, weight) in piece.weights.iter().enumerate() {
                for k in 0..part.nodes.len() {
                    let square = (predicted[(k, person)] - part.mean[k]).powi(2);
                    target[(part.first + k, person)] =
                        weight * (square - part.covariance[(k, k)]) / size;
                }
            }
        }
    }
}
