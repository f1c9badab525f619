//! The integral in any number of dimensions, by expectation propagation with a pairwise correction.

mod correction;
mod information;
mod kernel;
mod scene;
mod sites;

use std::rc::Rc;

use faer::{Col, ColRef, Mat};

use super::Integral;
use super::queue::Queue;
use super::totals::Scorer;
use crate::control::Control;
use crate::data::{Batch, Piece};
use crate::error::Result;
use crate::lanes::Lanes;
use crate::normal::Information;
use information::Sums;
use kernel::Found;
pub(super) use kernel::Kernel;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Accuracy {
    /// Sweeps stop when none moves a response by this many standard deviations.
    pub tolerance: f64,
    /// The share of the correction that is made.
    pub correction: f64,
}

impl Accuracy {
    /// What is left after the last sweep is about a tenth of its move.
    pub const USUAL: Self = Self {
        tolerance: 2e-3,
        correction: 1.0,
    };
    /// For a search whose best solution is finished afterwards.
    pub const ROUGH: Self = Self {
        tolerance: 3e-2,
        correction: 1.0,
    };
    /// For results person by person, which must not depend on who else is in the batch.
    pub const FULL: Self = Self {
        tolerance: 1e-8,
        correction: 1.0,
    };
}

/// A kernel that is asked about one piece after another.
pub struct Propagation<'a> {
    kernel: Kernel<'a>,
    queue: Queue<Found>,
    curved: bool,
    sums: Option<Sums>,
}

impl<'a> Propagation<'a> {
    pub(super) fn new(kernel: Kernel<'a>, batches: Rc<[Batch]>, curved: bool) -> Self {
        Self {
            kernel,
            queue: Queue::new(batches),
            curved,
            sums: None,
        }
    }
}

impl Integral for Propagation<'_> {
    fn see(&mut self, piece: &Piece, control: Control) -> Result<Vec<f64>> {
        self.queue.advance(piece, control, |batch| {
            self.kernel.solve(batch, self.curved)
        })
    }

    fn add_scores(&self, _: &Piece, scores: &mut Mat<f64>) {
        self.queue.add_scores(&self.kernel.parameters, scores);
    }

    /// Both follow from the log-likelihood's derivatives in the responses' means.
    fn expectations(&self, piece: &Piece, nodes: &[usize]) -> [Mat<f64>; 2] {
        let mut found = [(); 2].map(|()| Mat::zeros(nodes.len(), piece.rows.len()));
        for (r, (solved, lane)) in self.queue.each().enumerate() {
            let Some((posterior, _, slopes)) = &solved.more.detail else {
                continue;
            };
            let (implied, n) = (&solved.more.scene.person(lane).0, posterior.sites.len());
            let predictors =
                ColRef::from_slice(&piece.block.rows.col_as_slice(r)[self.kernel.own.len()..]);
            let (in_means, in_covariances) = (
                Col::from_fn(n, |a| slopes.in_means[a].0[lane]),
                Mat::from_fn(n, n, |a, b| slopes.in_covariances[a * n + b].0[lane]),
            );
            for (k, &node) in nodes.iter().enumerate() {
                let with = Col::from_fn(n, |a| implied.covariance[(posterior.sites[a].item, node)]);
                let shift = with.transpose() * &in_means;
                found[0][(k, r)] = implied.node_slopes().row(node) * predictors + shift;
                found[1][(k, r)] = implied.covariance[(node, node)]
                    + with.transpose() * &in_covariances * &with
                    - shift * shift;
            }
        }
        found
    }

    fn add_information(
        &mut self,
        piece: &Piece,
        weights: &[f64],
        _: Information,
        target: &mut Mat<f64>,
        control: Control,
    ) -> Result<()> {
        let (kernel, mut sums) = (&self.kernel, self.sums.take());
        for (r, (solved, lane)) in self.queue.each().enumerate() {
            control.check()?;
            let (implied, basis) = solved.more.scene.person(lane);
            let sums =
                sums.get_or_insert_with(|| Sums::new(kernel.parameters.len(), basis.ncols()));
            let predictors = &piece.block.rows.col_as_slice(r)[kernel.own.len()..];
            sums.add(kernel, (solved, lane), predictors, weights[r]);
            if r + 1 == weights.len() {
                sums.add_second_derivatives(kernel, implied, target);
            }
        }
        self.sums = sums;
        Ok(())
    }

    fn finish(&mut self, target: &mut Mat<f64>) {
        if let Some(sums) = self.sums.take() {
            sums.finish(&self.kernel, target);
        }
    }
}

impl Scorer for Kernel<'_> {
    fn parameters(&self) -> &[usize] {
        &self.parameters
    }

    #[inline(always)]
    fn score(&mut self, batch: &Batch) -> Option<(Lanes, Vec<Lanes>)> {
        let solved = self.solve(batch, false)?;
        Some((solved.log, solved.scores))
    }
}
