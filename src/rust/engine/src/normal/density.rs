//! One normal distribution, evaluated on rows with missing outcomes.
//!
//! With `P` the precision of all outcomes and `m` a pattern's missing ones, the precision of the
//! rest is `P - P[, m] P[m, m]^-1 P[m, ]`. So a pattern costs only its small missing block.

use std::f64::consts::TAU;
use std::slice::ChunksExact;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use crate::control::Control;
use crate::data::{Block, Sample};
use crate::error::Result;
use crate::linalg::{Cholesky, add_product, add_scaled, dot};

pub struct Density {
    pub precision: Mat<f64>,
    pub log_determinant: f64,
    slopes: Mat<f64>,
}

/// A block's rows, seen through a density.
pub struct Solved {
    /// Each row's residuals times its pattern's precision, above its predictors.
    pub weighted: Mat<f64>,
    /// Each pattern's weight.
    pub weights: Vec<f64>,
    /// Each row's squared Mahalanobis distance.
    distances: Vec<f64>,
    factors: PatternFactors,
}

/// What depends on a block's patterns and the covariances alone.
#[derive(Default)]
struct PatternFactors {
    /// `P[m, m]^-1` for each pattern in turn.
    inverses: Vec<f64>,
    /// Minus twice each pattern's log density at its mean; NaN if rounding has ruined it.
    constants: Vec<f64>,
}

impl Solved {
    pub fn none() -> Self {
        Self {
            weighted: Mat::new(),
            weights: Vec::new(),
            distances: Vec::new(),
            factors: PatternFactors::default(),
        }
    }

    /// Minus the log-likelihood.
    fn value(&self) -> f64 {
        0.5 * (dot(&self.weights, &self.factors.constants) + self.distances.iter().sum::<f64>())
    }

    /// Each row's log density, where the rows are persons.
    pub fn log_densities<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = f64> + 'a {
        (block.patterns.iter().zip(&self.factors.constants)).flat_map(|(pattern, constant)| {
            (self.distances[pattern.rows.clone()].iter())
                .map(move |distance| -0.5 * (constant + distance))
        })
    }

    /// Weights each row, for the derivatives. Rows that are not persons must weigh alike.
    pub fn reweigh(&mut self, block: &Block, weight: impl Fn(usize) -> f64) {
        for (pattern, total) in block.patterns.iter().zip(&mut self.weights) {
            let mut sum = 0.0;
            for r in pattern.rows.clone() {
                let scale = weight(r).sqrt();
                (self.weighted.col_as_slice_mut(r).iter_mut()).for_each(|entry| *entry *= scale);
                sum += weight(r);
            }
            *total *= sum / pattern.rows.len() as f64;
        }
    }

    /// The columns of each pattern's `P[m, m]^-1`.
    pub fn inverses<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = ChunksExact<'a, f64>> {
        self.factors.inverses(block)
    }
}

impl PatternFactors {
    fn inverses<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = ChunksExact<'a, f64>> {
        let mut rest = self.inverses.as_slice();
        block.patterns.iter().map(move |pattern| {
            let size = pattern.missing.len();
            let (inverse, later) = rest.split_at(size * size);
            rest = later;
            inverse.chunks_exact(size.max(1))
        })
    }
}

/// Sums over blocks, from which the derivatives in a density's moments follow.
pub struct Sums {
    pub weight: f64,
    products: Mat<f64>,
    /// The weighted sum of `P[m, m]^-1`, each in its place.
    unseen: Mat<f64>,
}

impl Sums {
    pub fn new(density: &Density) -> Self {
        let (p, predictors) = density.slopes.shape();
        Self {
            weight: 0.0,
            products: Mat::zeros(p, p + predictors),
            unseen: Mat::zeros(p, p),
        }
    }

    pub fn add(&mut self, block: &Block, solved: &Solved) {
        let rows = solved.weighted.as_ref();
        let residuals = rows.subrows(0, self.unseen.nrows());
        add_product(self.products.as_mut(), -1.0, residuals, rows.transpose());
        let patterns = block.patterns.iter().zip(&solved.weights);
        for ((pattern, weight), inverse) in patterns.zip(solved.inverses(block)) {
            self.weight += weight;
            for (&j, entries) in pattern.missing.iter().zip(inverse) {
                let column = self.unseen.col_as_slice_mut(j);
                for (&i, entry) in pattern.missing.iter().zip(entries) {
                    column[i] += weight * entry;
                }
            }
        }
    }

    /// Twice the loss's derivative in the covariances, beside its derivative in the slopes.
    pub fn slope(mut self, density: &Density) -> Mat<f64> {
        let precision = &density.precision;
        for j in 0..precision.ncols() {
            add_scaled(
                self.products.col_as_slice_mut(j),
                self.weight,
                precision.col_as_slice(j),
            );
        }
        if self.unseen.diagonal().column_vector().sum() > 0.0 {
            let covariances = self.products.get_mut(.., ..precision.ncols());
            add_product(
                covariances,
                -1.0,
                (precision * self.unseen).as_ref(),
                precision.as_ref(),
            );
        }
        self.products
    }
}

impl Density {
    /// `None` unless `sigma` is positive definite.
    pub fn new(sigma: MatRef<f64>, slopes: MatRef<f64>) -> Option<Self> {
        let factor = Cholesky::new(sigma)?;
        Some(Self {
            precision: factor.inverse(),
            log_determinant: factor.log_determinant(),
            slopes: slopes.to_owned(),
        })
    }

    pub fn solve(&self, block: &Block) -> Solved {
        let (p, mut factors) = (self.precision.nrows(), PatternFactors::default());
        for pattern in &block.patterns {
            let log_determinant =
                self.log_determinant + self.push_inverse(&pattern.missing, &mut factors.inverses);
            (factors.constants)
                .push(log_determinant + (p - pattern.missing.len()) as f64 * TAU.ln());
        }
        let count = block.rows.ncols();
        let mut weighted = block.rows.clone();
        let mut residuals = block.rows.get(..p, ..).to_owned();
        add_product(
            residuals.as_mut(),
            -1.0,
            self.slopes.as_ref(),
            block.rows.get(p.., ..),
        );
        let weigh = |weighted: &mut Mat<f64>, residuals: &Mat<f64>| {
            matmul(
                weighted.get_mut(..p, ..),
                Accum::Replace,
                &self.precision,
                residuals,
                1.0,
                Par::Seq,
            );
        };
        // A missing residual is replaced by its expectation, which the precision takes to 0.
        if !factors.inverses.is_empty() {
            for pattern in block
                .patterns
                .iter()
                .filter(|pattern| !pattern.missing.is_empty())
            {
                for r in pattern.rows.clone() {
                    let row = residuals.col_as_slice_mut(r);
                    pattern.missing.iter().for_each(|&i| row[i] = 0.0);
                }
            }
            weigh(&mut weighted, &residuals);
            for (pattern, inverse) in block.patterns.iter().zip(factors.inverses(block)) {
                for r in pattern.rows.clone() {
                    let (row, gaps) = (residuals.col_as_slice_mut(r), weighted.col_as_slice(r));
                    for (&i, entries) in pattern.missing.iter().zip(inverse.clone()) {
                        row[i] = -(pattern.missing.iter().zip(entries))
                            .map(|(&j, entry)| entry * gaps[j])
                            .sum::<f64>();
                    }
                }
            }
        }
        weigh(&mut weighted, &residuals);
        Solved {
            distances: (0..count)
                .map(|r| dot(weighted.col_as_slice(r), residuals.col_as_slice(r)))
                .collect(),
            weighted,
            weights: block
                .patterns
                .iter()
                .map(|pattern| pattern.weight)
                .collect(),
            factors,
        }
    }

    /// Appends `P[m, m]^-1` by bordering, and returns the log determinant of `P[m, m]`.
    /// The blocks are many and tiny, so a library call for each would cost more than the work.
    fn push_inverse(&self, missing: &[usize], inverses: &mut Vec<f64>) -> f64 {
        let (first, size) = (inverses.len(), missing.len());
        inverses.resize(first + size * size, 0.0);
        let (mut log_determinant, mut product) = (0.0, 1.0);
        for (k, &i) in missing.iter().enumerate() {
            let (earlier, rest) = inverses[first..].split_at_mut(k * size);
            let (border, column) = (&mut rest[..=k], self.precision.col_as_slice(i));
            let mut pivot = column[i];
            for ((entry, known), &j) in border
                .iter_mut()
                .zip(earlier.chunks_exact(size))
                .zip(missing)
            {
                *entry = (known[..k].iter().zip(missing))
                    .map(|(inverse, &l)| inverse * column[l])
                    .sum();
                pivot -= *entry * column[j];
            }
            border[k] = -1.0;
            let reciprocal = if pivot > 0.0 { pivot.recip() } else { f64::NAN };
            for (known, entry) in earlier.chunks_exact_mut(size).zip(&*border) {
                add_scaled(known, entry * reciprocal, border);
            }
            border.iter_mut().for_each(|entry| *entry *= -reciprocal);
            product *= reciprocal;
            if !(1e-100..1e100).contains(&product) {
                (log_determinant, product) = (log_determinant - product.ln(), 1.0);
            }
        }
        log_determinant - product.ln()
    }

    /// A sample's loss, and its [`Sums::slope`]; `None` if the loss is not finite.
    pub fn fit(&self, sample: &Sample, control: Control) -> Result<Option<(f64, Mat<f64>)>> {
        let parts = control.map_ranges(sample.blocks.len(), |range| {
            let (mut value, mut sums) = (0.0, Sums::new(self));
            for block in &sample.blocks[range] {
                control.check()?;
                let solved = self.solve(block);
                value += solved.value();
                sums.add(block, &solved);
            }
            Ok((value, sums))
        })?;
        let total = parts.into_iter().reduce(|(value, mut sums), (more, part)| {
            sums.weight += part.weight;
            sums.products += part.products;
            sums.unseen += part.unseen;
            (value + more, sums)
        });
        Ok((total.filter(|(value, _)| value.is_finite()))
            .map(|(value, sums)| (value, sums.slope(self))))
    }
}
