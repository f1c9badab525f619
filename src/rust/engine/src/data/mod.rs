//! The data. A [`Table`] is read where it lies, a `Roster` holds its persons for every loss, and a
//! [`Sample`] compresses one group of them for the normal loss.
//!
//! A row holds the outcomes and then the predictors, of which the first is the constant 1.
//! Persons who miss the same outcomes form a pattern. The loss needs only a pattern's
//! cross-products, so a large pattern is stored as a few rows that have the same cross-products.

mod batch;
mod block;
mod clusters;
mod moments;
mod pairwise;
mod roster;
mod stand_in;
mod study;
mod table;

use faer::Mat;

use crate::error::{Fault, Result};
use crate::linalg::{add_product, dependent_rows, square_root};

pub(crate) use batch::{Batch, batches};
pub(crate) use block::{Block, Pattern};
pub(crate) use clusters::{Clusters, ScoreProducts, small_sample_factor};
pub use moments::Moments;
pub(crate) use roster::{Person, Piece, Roster};
pub(crate) use stand_in::{StandIn, relate_stand_ins};
pub use study::{Counts, Source, Study};
pub use table::{Column, Dropped, Persons, Table};

/// Variables count as collinear when their correlation matrix has an eigenvalue below this.
pub(crate) const COLLINEAR: f64 = 1e-10;

#[derive(Clone)]
pub struct Sample {
    pub(crate) outcomes: usize,
    pub(crate) blocks: Vec<Block>,
    /// The persons' total weight.
    pub persons: f64,
    pub count: usize,
    /// Moments of outcomes and predictors. With missing data they are those of each outcome's
    /// available cases, and an outcome covaries with nothing.
    pub(crate) summary: Moments,
    /// For each pair of outcomes, the number of persons who have both.
    pub(crate) coverage: Mat<f64>,
    pub(crate) stand_ins: Vec<StandIn>,
}

impl Sample {
    /// Complete data from their moments, which have divisor `persons`.
    pub fn from_moments(moments: Moments, outcomes: usize, persons: f64) -> Option<Self> {
        let rows = moments.equivalent_rows(persons)?;
        let patterns = vec![Pattern {
            missing: Vec::new(),
            weight: persons,
            rows: 0..rows.ncols(),
        }];
        Some(Self {
            outcomes,
            blocks: vec![Block { rows, patterns }],
            persons,
            count: persons.round() as usize,
            summary: moments,
            coverage: Mat::full(outcomes, outcomes, persons),
            stand_ins: Vec::new(),
        })
    }

    /// Complete data with the same summary, but for means of 0.
    pub(crate) fn without_means(&self) -> Option<Self> {
        let moments = Moments {
            mean: (0..self.summary.mean.len())
                .map(|i| f64::from(i == self.outcomes))
                .collect(),
            covariance: self.summary.covariance.clone(),
        };
        Self::from_moments(moments, self.outcomes, self.persons)
    }

    fn from_blocks(blocks: Vec<Block>, outcomes: usize, summary: Moments, count: usize) -> Self {
        let patterns = || blocks.iter().flat_map(|block| &block.patterns);
        let persons = patterns().map(|pattern| pattern.weight).sum();
        let mut both_missing = Mat::<f64>::zeros(outcomes, outcomes);
        for pattern in patterns() {
            for &j in &pattern.missing {
                for &i in &pattern.missing {
                    both_missing[(i, j)] += pattern.weight;
                }
            }
        }
        let coverage = Mat::from_fn(outcomes, outcomes, |i, j| {
            persons - both_missing[(i, i)] - both_missing[(j, j)] + both_missing[(i, j)]
        });
        Self {
            outcomes,
            blocks,
            persons,
            count,
            summary,
            coverage,
            stand_ins: Vec::new(),
        }
    }

    pub fn patterns(&self) -> usize {
        self.blocks.iter().map(|block| block.patterns.len()).sum()
    }

    pub(crate) fn predictors(&self) -> usize {
        self.summary.mean.len() - self.outcomes
    }

    pub(crate) fn is_idle(&self, variable: usize) -> bool {
        variable > self.outcomes && self.summary.is_idle(variable)
    }

    /// The covariates that are not idle.
    pub(crate) fn covariates(&self) -> usize {
        (self.outcomes + 1..self.summary.mean.len())
            .filter(|&i| !self.is_idle(i))
            .count()
    }

    pub fn is_complete(&self) -> bool {
        (0..self.outcomes).all(|i| self.coverage[(i, i)] == self.persons)
    }

    /// Whether anyone has both variables, counted over outcomes and predictors.
    pub(crate) fn covers(&self, i: usize, j: usize) -> bool {
        let (low, high) = (i.min(j), i.max(j));
        // Everyone has the predictors.
        let other = if high < self.outcomes { high } else { low };
        low >= self.outcomes || self.coverage[(other, low)] > 1e-10 * self.persons
    }

    /// How many persons have every one of `variables`.
    pub(crate) fn persons_with(&self, variables: &[usize]) -> f64 {
        (self.blocks.iter().flat_map(|block| &block.patterns))
            .filter(|pattern| !pattern.missing.iter().any(|i| variables.contains(i)))
            .map(|pattern| pattern.weight)
            .sum()
    }

    pub(crate) fn uncovered_pairs(&self) -> usize {
        let below = |i| (0..i).filter(|&j| !self.covers(i, j)).count();
        (0..self.outcomes).map(below).sum()
    }

    /// Whether there is an outcome, or a pair of them, that nobody has.
    pub(crate) fn has_gaps(&self) -> bool {
        (0..self.outcomes).any(|j| (j..self.outcomes).any(|i| !self.covers(i, j)))
    }

    /// How many of the outcomes somebody has.
    pub(crate) fn observed_outcomes(&self) -> usize {
        (0..self.outcomes).filter(|&i| self.has(i)).count()
    }

    /// Sets the moments that the data do not give to NaN.
    pub(crate) fn blank_uncovered(&self, mut moments: Moments) -> Moments {
        for j in 0..self.outcomes {
            for i in (0..self.outcomes).filter(|&i| !self.covers(i, j)) {
                moments.covariance[(i, j)] = f64::NAN;
            }
        }
        for &StandIn { outcome, .. } in &self.stand_ins {
            moments.mean[outcome] = f64::NAN;
            moments.covariance.row_mut(outcome).fill(f64::NAN);
            moments.covariance.col_mut(outcome).fill(f64::NAN);
        }
        moments
    }

    /// Rows with the predictors' sums of squares and products.
    pub(crate) fn predictor_rows(&self) -> Mat<f64> {
        let products = self.predictor_products();
        square_root(products.as_ref()).unwrap_or(products)
    }

    /// The predictors' sums of squares and products, with 1 for an idle one's square.
    pub(crate) fn predictor_products(&self) -> Mat<f64> {
        let mut products = Mat::zeros(self.predictors(), self.predictors());
        for block in &self.blocks {
            let predictors = block.rows.get(self.outcomes.., ..);
            add_product(products.as_mut(), 1.0, predictors, predictors.transpose());
        }
        for k in (0..products.nrows()).filter(|k| self.is_idle(self.outcomes + k)) {
            products[(k, k)] = 1.0;
        }
        products
    }

    /// Refuses data that no normal model can be fitted to.
    pub(crate) fn check(&self, group: usize) -> Result<()> {
        let too_few = self.count < self.summary.mean.len();
        self.refuse(group, Fault::TooFewPersons, |_| too_few)?;
        self.check_alone(group)?;
        self.check_independent(group, 0)
    }

    /// Refuses a variable that is unusable by itself, and covariates that repeat each other.
    pub(crate) fn check_alone(&self, group: usize) -> Result<()> {
        let (mean, variance) = (&self.summary.mean, |i| self.summary.covariance[(i, i)]);
        self.refuse(group, Fault::TooFewPersons, |_| self.count < 2)?;
        self.refuse(group, Fault::Unobserved, |i| {
            !self.has(i) && !self.borrows(i)
        })?;
        self.refuse(group, Fault::Infinite, |i| {
            !(mean[i] + variance(i)).is_finite()
        })?;
        self.refuse(group, Fault::Constant, |i| {
            self.is_constant(i) && !self.is_idle(i)
        })?;
        self.check_independent(group, self.outcomes)
    }

    /// Refuses an outcome that has no moments of its own.
    pub(crate) fn check_unborrowed(&self, group: usize) -> Result<()> {
        self.refuse(group, Fault::Unobserved, |i| !self.has(i))?;
        self.refuse(group, Fault::Constant, |i| self.borrows(i))
    }

    pub(crate) fn is_constant(&self, i: usize) -> bool {
        self.summary.covariance[(i, i)].sqrt() <= 1e-13 * self.summary.mean[i].abs()
    }

    fn check_independent(&self, group: usize, first: usize) -> Result<()> {
        let covariance = self.summary.covariance_with_constant(self.outcomes);
        let dependent = dependent_rows(covariance.get(first.., first..), COLLINEAR);
        self.refuse(group, Fault::Collinear, |i| {
            dependent.iter().any(|k| first + k == i)
        })
    }

    fn refuse(&self, group: usize, fault: Fault, test: impl Fn(usize) -> bool) -> Result<()> {
        let nodes: Vec<usize> = (0..self.summary.mean.len())
            .filter(|&i| i != self.outcomes && test(i))
            .collect();
        match nodes.is_empty() {
            true => Ok(()),
            false => Err(fault.at(group, nodes)),
        }
    }
}
