//! The integral for normal items, which is a normal density.

use faer::Mat;

use super::Integral;
use crate::control::Control;
use crate::data::Piece;
use crate::error::Result;
use crate::linalg::dot;
use crate::model::Component;
use crate::normal::{Information, Solved, Sums, View};

pub struct Exact<'a> {
    view: View<'a>,
    solved: Solved,
    /// What the moments' own second derivatives need.
    sums: Option<Sums>,
}

impl<'a> Exact<'a> {
    pub fn new(component: &'a Component, theta: &[f64], own: &[f64]) -> Option<Self> {
        Some(Self {
            view: View::new(component, theta, own)?,
            solved: Solved::none(),
            sums: None,
        })
    }
}

impl Integral for Exact<'_> {
    fn see(&mut self, piece: &Piece, _: Control) -> Result<Vec<f64>> {
        self.solved = self.view.density.solve(&piece.block);
        Ok(self.solved.log_densities(&piece.block).collect())
    }

    fn add_scores(&self, piece: &Piece, scores: &mut Mat<f64>) {
        (self.view.curvature()).add_scores(scores, &piece.block, &self.solved);
    }

    fn expectations(&self, piece: &Piece, nodes: &[usize]) -> [Mat<f64>; 2] {
        let (implied, rows) = (&self.view.implied, &self.solved.weighted);
        let weights = Mat::from_fn(nodes.len(), rows.nrows(), |k, j| {
            match j < self.view.component.nodes.outcomes {
                true => implied.covariance[(nodes[k], j)],
                false => implied.effects[(nodes[k], j)],
            }
        });
        let with = weights.subcols(0, self.view.component.nodes.outcomes);
        let (pulled, mut variances) = (
            with * &self.view.density.precision,
            Mat::zeros(nodes.len(), rows.ncols()),
        );
        for (pattern, inverse) in
            (piece.block.patterns.iter()).zip(self.solved.inverses(&piece.block))
        {
            for (k, &node) in nodes.iter().enumerate() {
                // What the missing scores would have told is not known.
                let missed: Vec<f64> = pattern.missing.iter().map(|&i| pulled[(k, i)]).collect();
                let lost: f64 = (inverse
                    .clone()
                    .zip(&missed)
                    .map(|(row, own)| own * dot(row, &missed)))
                .sum();
                let told = pulled.row(k) * with.row(k).transpose() - lost;
                (variances.get_mut(k, pattern.rows.clone()))
                    .fill(implied.covariance[(node, node)] - told);
            }
        }
        [weights * rows, variances]
    }

    fn add_information(
        &mut self,
        piece: &Piece,
        weights: &[f64],
        kind: Information,
        target: &mut Mat<f64>,
        control: Control,
    ) -> Result<()> {
        self.solved.reweigh(&piece.block, |r| weights[r]);
        if kind == Information::Observed {
            (self
                .sums
                .get_or_insert_with(|| Sums::new(&self.view.density)))
            .add(&piece.block, &self.solved);
        }
        (self.view.curvature()).add_block(target, &piece.block, &self.solved, kind, control)
    }

    fn finish(&mut self, target: &mut Mat<f64>) {
        if let Some(sums) = self.sums.take() {
            let projected = self.view.project(sums.slope(&self.view.density));
            self.view.add_second_derivatives(target, &projected);
        }
    }
}
