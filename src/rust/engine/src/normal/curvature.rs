//! The normal loss's curvature in one group's cells, summed over missing patterns.

use std::slice::ChunksExact;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::density::{Density, Solved};
use crate::control::Control;
use crate::data::{Block, Sample};
use crate::error::Result;
use crate::linalg::{add_product, add_scaled};
use crate::pairs::{Term, add_traces, fill_lane};

#[derive(Clone, Copy, PartialEq)]
pub enum Information {
    Observed,
    Expected,
}

/// The basis as one density sees it.
pub struct Weighted {
    /// `U'P`, with `U` the outcomes' rows of the basis and `P` their precision.
    basis: Mat<f64>,
    /// `U'PU`.
    products: Mat<f64>,
}

impl Weighted {
    pub fn new(density: &Density, basis: &Mat<f64>) -> Self {
        let outcomes = basis.subrows(0, density.precision.nrows());
        let basis = outcomes.transpose() * &density.precision;
        Self {
            products: &basis * outcomes,
            basis,
        }
    }
}

pub struct Curvature<'a> {
    pub(super) density: &'a Density,
    pub(super) terms: &'a [Term],
    pub(super) basis: &'a Mat<f64>,
    pub(super) weighted: &'a Weighted,
}

impl Curvature<'_> {
    /// Adds `weight` times a sample's curvature to the lower triangle of `target`, without the
    /// moments' own second derivatives.
    pub fn add_sample(
        &self,
        target: &mut Mat<f64>,
        sample: &Sample,
        weight: f64,
        kind: Information,
        control: Control,
    ) -> Result<()> {
        let add = |target: &mut Mat<f64>, blocks: &[Block]| {
            blocks.iter().try_for_each(|block| {
                let mut solved = self.density.solve(block);
                solved.reweigh(block, |_| weight);
                self.add_block(target, block, &solved, kind, control)
            })
        };
        if sample.blocks.len() == 1 {
            return add(target, &sample.blocks);
        }
        let size = target.nrows();
        let parts = control.map_ranges(sample.blocks.len(), |range| {
            let mut part = Mat::zeros(size, size);
            add(&mut part, &sample.blocks[range]).map(|()| part)
        })?;
        parts.iter().for_each(|part| *target += part);
        Ok(())
    }

    pub fn add_block(
        &self,
        target: &mut Mat<f64>,
        block: &Block,
        solved: &Solved,
        kind: Information,
        control: Control,
    ) -> Result<()> {
        if self.terms.is_empty() {
            return Ok(());
        }
        pulp::Arch::new().dispatch(Pass {
            curvature: self,
            target,
            block,
            solved,
            kind,
            control,
        })
    }

    /// Adds each person's derivatives of the log density to their column of `scores`.
    pub fn add_scores(&self, scores: &mut Mat<f64>, block: &Block, solved: &Solved) {
        let rows = self.basis.transpose() * &solved.weighted;
        let mut unseen = Mat::zeros(self.basis.ncols(), 0);
        let mut expected = vec![0.0; self.terms.len()];
        for (pattern, inverse) in block.patterns.iter().zip(solved.inverses(block)) {
            self.fill_unseen(&mut unseen, &pattern.missing, inverse);
            for (expected, term) in expected.iter_mut().zip(self.terms) {
                *expected = self.weighted.products[(term.u, term.v)];
            }
            for (k, &i) in pattern.missing.iter().enumerate() {
                let (left, right) = (unseen.col_as_slice(k), self.weighted.basis.col_as_slice(i));
                for (expected, term) in expected.iter_mut().zip(self.terms) {
                    *expected -= left[term.u] * right[term.v];
                }
            }
            for r in pattern.rows.clone() {
                let (row, column) = (rows.col_as_slice(r), scores.col_as_slice_mut(r));
                for (term, expected) in self.terms.iter().zip(&expected) {
                    column[term.parameter] += term.factor * (row[term.u] * row[term.v] - expected);
                }
            }
        }
    }

    /// Sets `unseen` to `W P[m, m]^-1`, with `W` the columns `m` of `U'P`. The pattern's own
    /// `U'PU` is the full one less `unseen W'`.
    #[inline(always)]
    fn fill_unseen(&self, unseen: &mut Mat<f64>, missing: &[usize], inverse: ChunksExact<f64>) {
        unseen.resize_with(self.basis.ncols(), missing.len(), |_, _| 0.0);
        for (k, entries) in inverse.enumerate() {
            let column = unseen.col_as_slice_mut(k);
            column.fill(0.0);
            for (&i, &entry) in missing.iter().zip(entries) {
                add_scaled(column, entry, self.weighted.basis.col_as_slice(i));
            }
        }
    }
}

/// One pass over a block, which pulp compiles for each kind of vector instruction.
struct Pass<'a> {
    curvature: &'a Curvature<'a>,
    target: &'a mut Mat<f64>,
    block: &'a Block,
    solved: &'a Solved,
    kind: Information,
    control: Control<'a>,
}

impl pulp::WithSimd for Pass<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Result<()> {
        match self.block.patterns.len() {
            0..3 => self.run::<1>(),
            _ => self.run::<4>(),
        }
    }
}

impl Pass<'_> {
    #[inline(always)]
    fn run<const LANES: usize>(self) -> Result<()> {
        let Self {
            curvature,
            block,
            solved,
            ..
        } = self;
        let (p, size) = (curvature.density.precision.nrows(), curvature.basis.ncols());
        let (mut g, mut x) = (
            curvature.weighted.products.clone(),
            curvature.weighted.products.clone(),
        );
        let mut g_lanes = vec![[0.0; LANES]; size * size];
        let mut x_lanes = g_lanes.clone();
        let (mut unseen, mut missed) = (Mat::<f64>::zeros(size, 0), Mat::<f64>::zeros(size, 0));
        // In expectation the residuals drop out, and the rows' products gain n G.
        let (first, share) = match self.kind {
            Information::Observed => (0, -0.5),
            Information::Expected => (p, 0.5),
        };
        let rows = curvature.basis.get(first.., ..).transpose() * solved.weighted.get(first.., ..);
        for (k, (pattern, inverse)) in block
            .patterns
            .iter()
            .zip(solved.inverses(block))
            .enumerate()
        {
            curvature.fill_unseen(&mut unseen, &pattern.missing, inverse);
            g.copy_from(&curvature.weighted.products);
            missed.resize_with(size, pattern.missing.len(), |_, _| 0.0);
            for (k, &i) in pattern.missing.iter().enumerate() {
                (missed.col_as_slice_mut(k))
                    .copy_from_slice(curvature.weighted.basis.col_as_slice(i));
            }
            add_product(g.as_mut(), -1.0, unseen.as_ref(), missed.transpose());
            let own = rows.get(.., pattern.rows.clone());
            matmul(
                x.as_mut(),
                Accum::Replace,
                own,
                own.transpose(),
                1.0,
                Par::Seq,
            );
            for j in 0..size {
                add_scaled(
                    x.col_as_slice_mut(j),
                    share * solved.weights[k],
                    g.col_as_slice(j),
                );
            }
            let lane = k % LANES;
            fill_lane(&mut g_lanes, lane, &g);
            fill_lane(&mut x_lanes, lane, &x);
            if lane + 1 < LANES {
                if k + 1 < block.patterns.len() {
                    continue;
                }
                for entry in &mut x_lanes {
                    entry[lane + 1..].fill(0.0);
                }
            }
            self.control.check()?;
            add_traces(self.target, curvature.terms, &g_lanes, &x_lanes, size);
        }
        Ok(())
    }
}
