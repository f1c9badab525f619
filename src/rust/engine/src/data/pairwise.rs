//! Moments from each pair's available persons. They cost one pass, and serve only as starts.

use faer::Mat;

use super::block::centred_products;
use super::{COLLINEAR, Moments, Sample};
use crate::error::{Fault, Result};
use crate::linalg::Cholesky;

/// A covariance is shrunk as if this many further persons had shown none.
const DOUBT: f64 = 3.0;

impl Sample {
    /// They are positive definite. A variable that repeats another is refused.
    pub(crate) fn pairwise_moments(&self, group: usize) -> Result<Moments> {
        self.check_alone(group)?;
        let (p, summary) = (self.outcomes, &self.summary);
        let products = centred_products(&self.blocks, p, &summary.mean);
        let is_copy = |i: usize, j: usize| {
            let is_common = self.coverage[(i, j)] > 10.0 && !self.borrows(i) && !self.borrows(j);
            i != j
                && is_common
                && products[(i, j)].powi(2)
                    > (1.0 - COLLINEAR) * products[(i, i)] * products[(j, j)]
        };
        self.refuse(group, Fault::Collinear, |i| {
            i < p && (0..p).any(|j| is_copy(i, j))
        })?;
        let shrunk = |share: f64| Moments {
            mean: summary.mean.clone(),
            covariance: Mat::from_fn(products.nrows(), products.ncols(), |i, j| {
                let (low, high) = (i.min(j), i.max(j));
                if i == j || low >= p || high == p || self.borrows(low) || self.borrows(high) {
                    return summary.covariance[(i, j)];
                }
                share * products[(i, j)]
                    / (self.coverage[(if high < p { high } else { low }, low)] + DOUBT)
            }),
        };
        let is_definite = |share: &f64| {
            Cholesky::new(shrunk(*share).covariance_with_constant(p).as_ref()).is_some()
        };
        let share = [1.0, 0.8, 0.6, 0.4, 0.2, 0.1].into_iter().find(is_definite);
        Ok(shrunk(0.95 * share.unwrap_or(0.0)))
    }
}
