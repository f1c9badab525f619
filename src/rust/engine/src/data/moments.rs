//! Joint means and covariances of outcomes and predictors.

use faer::{Mat, MatRef};

use crate::linalg::{add_product, select, square_root};

/// The constant has mean 1 and variance 0, and stands between outcomes and covariates.
#[derive(Clone)]
pub struct Moments {
    pub mean: Vec<f64>,
    pub covariance: Mat<f64>,
}

impl Moments {
    /// Inserts the constant into moments of `outcomes` outcomes followed by covariates.
    pub fn with_constant(mean: &[f64], covariance: MatRef<f64>, outcomes: usize) -> Self {
        let source = |i: usize| (i != outcomes).then(|| i - usize::from(i > outcomes));
        let width = mean.len() + 1;
        Self {
            mean: (0..width)
                .map(|i| source(i).map_or(1.0, |i| mean[i]))
                .collect(),
            covariance: Mat::from_fn(width, width, |i, j| {
                source(i).zip(source(j)).map_or(0.0, |at| covariance[at])
            }),
        }
    }

    /// The inverse of [`Moments::with_constant`].
    pub fn without_constant(&self, outcomes: usize) -> (Vec<f64>, Mat<f64>) {
        let keep: Vec<usize> = (0..self.mean.len()).filter(|&i| i != outcomes).collect();
        let mean = keep.iter().map(|&i| self.mean[i]).collect();
        (mean, select(self.covariance.as_ref(), &keep))
    }

    /// Whether a covariate is 0 for everyone, as the difference in sex is for identical twins.
    /// It then plays no part in this group.
    pub(crate) fn is_idle(&self, i: usize) -> bool {
        self.mean[i] == 0.0 && self.covariance[(i, i)] == 0.0
    }

    /// The covariance matrix with variance 1 for the constant and for idle covariates, which makes
    /// it invertible.
    pub(crate) fn covariance_with_constant(&self, constant: usize) -> Mat<f64> {
        let mut covariance = self.covariance.clone();
        for i in (constant..self.mean.len()).filter(|&i| i == constant || self.is_idle(i)) {
            covariance[(i, i)] = 1.0;
        }
        covariance
    }

    /// The joint moments of outcomes that have this regression on the predictors of `self`.
    pub(crate) fn with_regression(&self, slopes: MatRef<f64>, residual: MatRef<f64>) -> Self {
        let p = slopes.nrows();
        let mut joint = self.clone();
        let cross = slopes * self.covariance.get(p.., p..);
        let mut outcomes = joint.covariance.get_mut(..p, ..p);
        outcomes.copy_from(residual);
        add_product(outcomes, 1.0, cross.as_ref(), slopes.transpose());
        joint.covariance.get_mut(..p, p..).copy_from(&cross);
        (joint.covariance.get_mut(p.., ..p)).copy_from(cross.transpose());
        for (mean, row) in joint.mean.iter_mut().zip(slopes.row_iter()) {
            *mean = row.iter().zip(&self.mean[p..]).map(|(b, x)| b * x).sum();
        }
        joint
    }

    /// Rows with the cross-products of `persons` persons who have these moments.
    pub(super) fn equivalent_rows(&self, persons: f64) -> Option<Mat<f64>> {
        let varying: Vec<usize> = (0..self.mean.len())
            .filter(|&i| self.covariance[(i, i)] != 0.0)
            .collect();
        let root = square_root(select(self.covariance.as_ref(), &varying).as_ref())?;
        let mut rows = Mat::zeros(self.mean.len(), varying.len() + 1);
        rows.col_as_slice_mut(varying.len())
            .copy_from_slice(&self.mean);
        for j in 0..varying.len() {
            for (i, &variable) in varying.iter().enumerate() {
                rows[(variable, j)] = root[(i, j)];
            }
        }
        Some(rows * persons.sqrt())
    }
}
