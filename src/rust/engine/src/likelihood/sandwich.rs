//! The traces that scale the likelihood ratio test when the data are not normal, or are weighted
//! or clustered (Yuan and Bentler's statistic, in the form that Mplus uses).

use std::collections::BTreeMap;
use std::f64::consts::FRAC_1_SQRT_2;

use faer::{Mat, MatRef};

use super::expected_derivatives;
use super::incomplete::SaturatedScores;
use crate::control::Control;
use crate::data::{Piece, Roster, Sample, small_sample_factor};
use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::linalg::{Cholesky, diagonal, dot, mirror, trace};
use crate::model::gaps::{absent_parameters, set_aside};
use crate::model::{Cell, Kind, Model, Nodes, Value};
use crate::normal::NormalLoss;
use crate::optimiser::Loss;
use crate::persons::Pass;

/// One group's data. Each result is two traces: of the sandwich times the information, and times the
/// information of `completed`.
pub struct Traces<'a> {
    pub sample: &'a Sample,
    /// Complete data with the saturated model's moments.
    pub completed: &'a Sample,
    pub roster: &'a Roster,
    pub control: Control<'a>,
}

impl Traces<'_> {
    /// `state` holds the outcomes' covariances beside their slopes. NaN if the model is too large.
    pub fn saturated(&self, state: MatRef<f64>) -> Result<[f64; 2]> {
        if self.sample.is_complete() {
            return Ok([self.complete(state).ok_or(Error::Singular)?; 2]);
        }
        if !SaturatedScores::suits(self.sample) {
            return Ok([f64::NAN; 2]);
        }
        SaturatedScores::compute_traces(state, (self.sample, self.roster), self.control)
    }

    /// For the model in which the outcomes, after any `rotation`, are independent.
    pub fn independent(&self, state: MatRef<f64>, rotation: Option<&Mat<f64>>) -> Result<[f64; 2]> {
        let (p, width) = state.shape();
        let identity = Mat::identity(p, p);
        let rotation = rotation.unwrap_or(&identity);
        let mut written = Written::default();
        for (k, variance) in
            diagonal((rotation.transpose() * state.get(.., ..p) * rotation).as_ref())
                .into_iter()
                .enumerate()
        {
            written.free(Kind::Covariance, width + k, width + k, variance);
            written.free(Kind::Regression, k, p, state[(k, p)]);
            for (i, &weight) in rotation
                .col(k)
                .iter()
                .enumerate()
                .filter(|&(_, &weight)| weight != 0.0)
            {
                written.fix(Kind::Loading, i, width + k, weight);
            }
        }
        let Written { cells, theta } = written;
        let nodes = Nodes {
            outcomes: self.sample.outcomes,
            predictors: self.sample.predictors(),
            latents: p,
        };
        let (model, samples) = (
            &Model::new(
                nodes,
                1,
                1,
                cells.into_iter().map(|cell| (0, cell)).collect(),
            )?,
            std::slice::from_ref(self.sample),
        );
        let loss = NormalLoss::new(model, samples, self.control);
        let mut hessian = loss.hessian(&loss.evaluate(&theta)?.ok_or(Error::Singular)?.1)?;
        set_aside(&mut hessian, &absent_parameters(model, samples));
        let products = Pass::new(model, &theta, self.control).score_products(self.roster)?;
        let sandwich = Covariance::new(&hessian).sandwich(&products, self.control)?;
        let completed = std::slice::from_ref(self.completed);
        let mut information = expected_derivatives((model, &theta), completed, self.control)?.1;
        mirror(&mut information);
        Ok([sandwich.trace, trace(&sandwich.matrix, &information)])
    }

    /// With nothing missing, the information is the identity in whitened scores.
    fn complete(&self, state: MatRef<f64>) -> Option<f64> {
        let (p, weight) = (self.sample.outcomes, self.sample.persons);
        let whitener = Whitener::new(state, self.sample)?;
        if self
            .roster
            .pieces
            .iter()
            .any(|piece| piece.clusters.is_some())
        {
            let clusters = whitener.cluster_scores(self.roster);
            let factor = small_sample_factor(clusters.len());
            return Some(factor * clusters.map(|own| dot(&own, &own)).sum::<f64>());
        }
        let mut trace = 0.0;
        for piece in &self.roster.pieces {
            let rows = whitener.rows(piece);
            for (r, &own) in piece.weights.iter().enumerate() {
                let (distance, leverage) = (
                    rows.get(..p, r).squared_norm_l2(),
                    rows.get(p.., r).squared_norm_l2(),
                );
                trace += own
                    * own
                    * (distance * leverage
                        + (distance * (distance - 2.0) + p as f64) / (2.0 * weight));
            }
        }
        Some(trace)
    }
}

/// The coordinates of complete data in which the saturated model's information is the identity.
pub(super) struct Whitener<'a> {
    state: MatRef<'a, f64>,
    sample: &'a Sample,
    /// Of the residuals' covariances, and of the predictors' products.
    factors: [Cholesky; 2],
}

impl<'a> Whitener<'a> {
    pub fn new(state: MatRef<'a, f64>, sample: &'a Sample) -> Option<Self> {
        let factors = [
            Cholesky::new(state.get(.., ..sample.outcomes))?,
            Cholesky::new(sample.predictor_products().as_ref())?,
        ];
        Some(Self {
            state,
            sample,
            factors,
        })
    }

    /// Whitened residuals above whitened predictors.
    pub fn rows(&self, piece: &Piece) -> Mat<f64> {
        let (p, mut rows) = (self.sample.outcomes, piece.block.rows.clone());
        let (mut residuals, predictors) = rows.split_at_row_mut(p);
        residuals -= self.state.get(.., p..) * predictors.as_ref();
        for (factor, part) in self.factors.iter().zip([residuals, predictors]) {
            factor.lower().solve_lower_triangular_in_place(part);
        }
        rows
    }

    /// Each cluster's scores in turn: for the covariances, and then for the slopes.
    fn cluster_scores(&self, roster: &Roster) -> impl ExactSizeIterator<Item = Vec<f64>> {
        let ((p, width), persons) = (self.state.shape(), self.sample.persons);
        let mut clusters = BTreeMap::<u32, (f64, Vec<f64>)>::new();
        for piece in &roster.pieces {
            let (rows, ids) = (self.rows(piece), piece.clusters.iter().flatten());
            for ((row, &id), own) in rows.col_iter().zip(ids).zip(&piece.weights) {
                let (total, columns) = clusters.entry(id).or_default();
                *total += own;
                columns.extend(row.iter().map(|entry| entry * own.sqrt()));
            }
        }
        clusters.into_values().map(move |(total, columns)| {
            let rows = MatRef::from_column_major_slice(&columns, width, columns.len() / width);
            let sums = rows.get(..p, ..) * rows.transpose();
            let mut scores = Vec::with_capacity(SaturatedScores::count(p, width));
            let scale = persons.sqrt().recip();
            for j in 0..p {
                scores.push((sums[(j, j)] - total) * scale * FRAC_1_SQRT_2);
                scores.extend(sums.col_as_slice(j)[j + 1..].iter().map(|sum| sum * scale));
            }
            (p..width).for_each(|j| scores.extend(sums.col_as_slice(j)));
            scores
        })
    }
}

/// Complete data's whitened scores in the saturated model at `state`, a column for each cluster.
pub(super) fn complete_cluster_scores(
    state: MatRef<f64>,
    sample: &Sample,
    roster: &Roster,
) -> Option<Mat<f64>> {
    let scores: Vec<Vec<f64>> = Whitener::new(state, sample)?
        .cluster_scores(roster)
        .collect();
    Some(Mat::from_fn(scores.first()?.len(), scores.len(), |k, g| {
        scores[g][k]
    }))
}

#[derive(Default)]
struct Written {
    cells: Vec<Cell>,
    theta: Vec<f64>,
}

impl Written {
    fn free(&mut self, kind: Kind, to: usize, from: usize, estimate: f64) {
        let value = Value::Free {
            parameter: self.theta.len(),
            factor: 1.0,
        };
        self.cells.push(Cell {
            kind,
            to,
            from,
            value,
        });
        self.theta.push(estimate);
    }

    fn fix(&mut self, kind: Kind, to: usize, from: usize, value: f64) {
        self.cells.push(Cell {
            kind,
            to,
            from,
            value: Value::Fixed(value),
        });
    }
}
