//! The statistics' sampling covariances `V`, in the smaller of two forms.

use faer::{ColRef, Mat, MatRef};

use super::jacobian::Jacobian;
use super::statistics::Statistics;
use crate::control::Control;
use crate::data::{Clusters, small_sample_factor};
use crate::error::Result;
use crate::linalg::{add_gram, add_lower_gram, diagonal, mirror, product};

/// Statistics are weighted this many at a time, so that their errors are never held twice.
const PANEL: usize = 512;

pub enum Errors {
    Covariances(Mat<f64>),
    /// `X` with `V = X'X`: a row for each person or cluster, where those are fewer than the statistics.
    Rows(Mat<f64>),
}

/// What a solution's errors and tests need of them, with `W` the weights.
pub struct Sandwich {
    /// `J'W V WJ`.
    pub products: Mat<f64>,
    /// `J'W V W V WJ`.
    pub squares: Mat<f64>,
    /// The trace of `WVWV` among the marked statistics, and among all.
    pub traces: [f64; 2],
}

impl Errors {
    /// Those of all groups' statistics in turn. `None` unless a cluster spans groups, since
    /// the groups are then independent.
    pub fn join_groups(groups: &[Statistics], control: Control) -> Result<Option<Self>> {
        let clusters = Clusters::new(groups.iter().map(|group| &group.cluster_ids));
        if clusters.len()
            == groups
                .iter()
                .map(|group| group.cluster_errors.ncols())
                .sum()
        {
            return Ok(None);
        }
        let count = groups.iter().map(|group| group.list.len()).sum();
        let (mut sums, mut offset) = (Mat::<f64>::zeros(count, clusters.len()), 0);
        for group in groups {
            let ids = group.cluster_ids.as_deref().unwrap_or_default();
            let factor = small_sample_factor(ids.len()) * (1.0 + group.size.recip());
            let errors = factor.sqrt() * &group.cluster_errors;
            clusters.add(
                sums.subrows_mut(offset, errors.nrows()),
                errors.as_ref(),
                ids,
            );
            offset += errors.nrows();
        }
        if clusters.len() < count {
            return Ok(Some(Self::Rows(sums.transpose().to_owned())));
        }
        let mut covariances = Mat::zeros(count, count);
        add_gram(&mut covariances, sums.as_ref(), control)?;
        Ok(Some(Self::Covariances(covariances)))
    }

    /// Multiplies `V` by `factor`.
    pub fn scale(&mut self, factor: f64) {
        match self {
            Self::Covariances(matrix) => *matrix *= factor,
            Self::Rows(rows) => *rows *= factor.sqrt(),
        }
    }

    pub fn variances(&self) -> Vec<f64> {
        match self {
            Self::Covariances(matrix) => diagonal(matrix.as_ref()),
            Self::Rows(rows) => rows.col_iter().map(|own| own.squared_norm_l2()).collect(),
        }
    }

    pub fn sandwich(
        &self,
        jacobian: &Jacobian,
        weights: &[f64],
        marked: &[bool],
        control: Control,
    ) -> Result<Sandwich> {
        let (Self::Covariances(matrix) | Self::Rows(matrix)) = self;
        let spread = jacobian.after(matrix, weights);
        let gram = |rows: MatRef<f64>| {
            let mut gram = Mat::zeros(rows.ncols(), rows.ncols());
            add_gram(&mut gram, rows.transpose(), control).map(|()| gram)
        };
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        if let Self::Rows(rows) = self {
            let (mut between, mut traces) = (Mat::zeros(rows.nrows(), rows.nrows()), [0.0; 2]);
            for (trace, is_marked) in traces.iter_mut().zip([true, false]) {
                let chosen: Vec<usize> = (0..marked.len())
                    .filter(|&k| marked[k] == is_marked)
                    .collect();
                for panel in chosen.chunks(PANEL) {
                    let mut weighted = Mat::zeros(rows.nrows(), panel.len());
                    for (mut column, &k) in weighted.col_iter_mut().zip(panel) {
                        column.copy_from(roots[k] * rows.col(k));
                    }
                    add_lower_gram(&mut between, weighted.as_ref(), control)?;
                }
                mirror(&mut between);
                *trace = between.squared_norm_l2();
            }
            let twice = product(between.as_ref(), spread.as_ref(), control)?;
            return Ok(Sandwich {
                products: gram(spread.as_ref())?,
                squares: product(spread.transpose(), twice.as_ref(), control)?,
                traces,
            });
        }
        let among: Vec<f64> = (weights.iter().zip(marked))
            .map(|(weight, &is_marked)| f64::from(is_marked) * weight)
            .collect();
        let trace = |weights: &[f64]| {
            let own = |k: usize| -> f64 {
                let column = matrix.col_as_slice(k)[..k].iter().zip(weights);
                let terms = column.map(|(entry, weight)| weight * entry * entry);
                let above = terms.fold(0.0, f64::algebraic_add);
                weights[k] * (2.0 * above + weights[k] * matrix[(k, k)].powi(2))
            };
            (0..weights.len()).map(own).sum()
        };
        Ok(Sandwich {
            products: jacobian.after(&spread.transpose().to_owned(), weights),
            squares: gram((ColRef::from_slice(&roots).as_diagonal() * &spread).as_ref())?,
            traces: [trace(&among), trace(weights)],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use crate::testing::control;

    #[test]
    fn both_forms_give_the_sandwich_of_the_whole_matrices() {
        let (noise, size) = (&mut Stream::new(1, 0), 9);
        let rows = Mat::from_fn(5, size, |_, _| noise.normal());
        let slopes = Mat::from_fn(size, 3, |_, _| noise.normal().max(0.0));
        let weights: Vec<f64> = (0..size).map(|_| 0.5 + noise.uniform()).collect();
        let mut jacobian = Jacobian::new(3);
        for row in slopes.row_iter() {
            (0..6).for_each(|k| jacobian.add(k % 3, 0.5 * row[k % 3]));
            jacobian.end_row();
        }
        let (whole, w) = (rows.transpose() * &rows, ColRef::from_slice(&weights));
        let (spread, weighted) = (w.as_diagonal() * &whole, w.as_diagonal() * &slopes);
        let trace = |n: usize| {
            (spread.get(..n, ..n) * spread.get(..n, ..n))
                .diagonal()
                .column_vector()
                .sum()
        };
        let marked: Vec<bool> = (0..size).map(|k| k < 4).collect();
        for errors in [Errors::Covariances(whole.clone()), Errors::Rows(rows)] {
            let found = (errors.sandwich(&jacobian, &weights, &marked, control())).unwrap();
            let half = weighted.transpose() * &whole;
            assert!((found.products - &half * &weighted).norm_max() < 1e-9);
            assert!((found.squares - &half * &spread * &weighted).norm_max() < 1e-9);
            assert!(
                (found.traces[0] - trace(4)).abs() + (found.traces[1] - trace(size)).abs() < 1e-9
            );
        }
    }
}
