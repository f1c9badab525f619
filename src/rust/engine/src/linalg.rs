//! The few matrix operations that the engine needs, on top of faer.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{Accum, Col, ColRef, Mat, MatMut, MatRef, Par, Side};

use crate::control::Control;
use crate::error::Result;

/// `target += scale * left * right`.
pub fn add_product(target: MatMut<f64>, scale: f64, left: MatRef<f64>, right: MatRef<f64>) {
    matmul(target, Accum::Add, left, right, scale, Par::Seq);
}

/// The lower triangle of [`add_product`].
pub fn add_lower_product(target: MatMut<f64>, scale: f64, left: MatRef<f64>, right: MatRef<f64>) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(
        target,
        lower,
        Accum::Add,
        left,
        full,
        right,
        full,
        scale,
        Par::Seq,
    );
}

/// Products are cut into panels of this many columns, which threads share out.
const PANEL: usize = 128;

/// `left * right`, across threads.
pub fn product(left: MatRef<f64>, right: MatRef<f64>, control: Control) -> Result<Mat<f64>> {
    let mut target = Mat::zeros(left.nrows(), right.ncols());
    control.for_each(panels(target.as_mut()), |(first, panel)| {
        let columns = right.subcols(first, panel.ncols());
        add_product(panel, 1.0, left, columns);
    })?;
    Ok(target)
}

/// `target += columns * columns'`, across threads, for a symmetric `target`.
pub fn add_gram(target: &mut Mat<f64>, columns: MatRef<f64>, control: Control) -> Result<()> {
    add_lower_gram(target, columns, control)?;
    mirror(target);
    Ok(())
}

/// Copies the lower triangle onto the upper, in narrow bands that stay in the cache.
pub fn mirror(target: &mut Mat<f64>) {
    for first in (0..target.nrows()).step_by(8) {
        for j in first..target.nrows() {
            (first..j.min(first + 8)).for_each(|i| target[(i, j)] = target[(j, i)]);
        }
    }
}

/// The lower triangle of [`add_gram`].
pub fn add_lower_gram(target: &mut Mat<f64>, columns: MatRef<f64>, control: Control) -> Result<()> {
    control.for_each(panels(target.as_mut()), |(first, panel)| {
        let (own, later) = columns.get(first.., ..).split_at_row(panel.ncols());
        let (square, below) = panel.get_mut(first.., ..).split_at_row_mut(own.nrows());
        add_lower_product(square, 1.0, own, own.transpose());
        add_product(below, 1.0, later, own.transpose());
    })
}

/// Each panel with its first column's place.
fn panels(mut rest: MatMut<'_, f64>) -> Vec<(usize, MatMut<'_, f64>)> {
    let mut panels = Vec::new();
    while rest.ncols() > 0 {
        let width = PANEL.min(rest.ncols());
        let (panel, later) = rest.split_at_col_mut(width);
        panels.push((panels.len() * PANEL, panel));
        rest = later;
    }
    panels
}

/// Replaces logarithms by their exponentials relative to the largest, which it returns.
pub fn exponentiate(logs: &mut [f64]) -> f64 {
    let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    logs.iter_mut()
        .for_each(|log| *log = if *log == top { 1.0 } else { (*log - top).exp() });
    top
}

/// `target += scale * source`.
#[inline(always)]
pub fn add_scaled(target: &mut [f64], scale: f64, source: &[f64]) {
    for (t, s) in target.iter_mut().zip(source) {
        *t += scale * s;
    }
}

/// The sum is in whatever order is fastest, which is always the same one on one machine.
#[inline(always)]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    (left.iter().zip(right).map(|(l, r)| l.algebraic_mul(*r))).fold(0.0, f64::algebraic_add)
}

/// The trace of the product of two symmetric matrices.
pub fn trace(left: &Mat<f64>, right: &Mat<f64>) -> f64 {
    (0..left.ncols())
        .map(|j| dot(left.col_as_slice(j), right.col_as_slice(j)))
        .sum()
}

pub fn diagonal(matrix: MatRef<f64>) -> Vec<f64> {
    (0..matrix.nrows()).map(|i| matrix[(i, i)]).collect()
}

/// The rows and columns `keep` of a square matrix.
pub fn select(matrix: MatRef<f64>, keep: &[usize]) -> Mat<f64> {
    Mat::from_fn(keep.len(), keep.len(), |i, j| matrix[(keep[i], keep[j])])
}

/// The mean of a matrix and its transpose.
pub fn symmetric(matrix: MatRef<f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.nrows(), |i, j| {
        0.5 * (matrix[(i, j)] + matrix[(j, i)])
    })
}

/// `diag(scale) * matrix * diag(scale)`.
pub fn rescale(matrix: MatRef<f64>, scale: &[f64]) -> Mat<f64> {
    Mat::from_fn(scale.len(), scale.len(), |i, j| {
        matrix[(i, j)] * scale[i] * scale[j]
    })
}

/// The scale that gives a matrix a unit diagonal; 1 where the diagonal is not positive.
pub fn unit_scale(matrix: MatRef<f64>) -> Vec<f64> {
    let scale = |d: f64| if d > 0.0 { d.sqrt().recip() } else { 1.0 };
    diagonal(matrix).into_iter().map(scale).collect()
}

/// Eigenvalues in rising order, with their vectors. `None` if the matrix is not finite.
pub fn eigen(matrix: MatRef<f64>) -> Option<(Vec<f64>, Mat<f64>)> {
    let found = matrix.self_adjoint_eigen(Side::Lower).ok()?;
    let values = found.S().column_vector().iter().copied().collect();
    Some((values, found.U().to_owned()))
}

/// A matrix `R` with `R R' = matrix`, which may be singular.
pub fn square_root(matrix: MatRef<f64>) -> Option<Mat<f64>> {
    if let Some(factor) = Cholesky::new(matrix) {
        return Some(factor.lower().to_owned());
    }
    let scale = unit_scale(matrix);
    let (values, vectors) = eigen(rescale(matrix, &scale).as_ref())?;
    Some(Mat::from_fn(scale.len(), scale.len(), |i, j| {
        vectors[(i, j)] * values[j].max(0.0).sqrt() / scale[i]
    }))
}

pub struct Cholesky(Llt<f64>);

impl Cholesky {
    /// Reads the lower triangle. `None` unless it is finite and positive definite.
    pub fn new(matrix: MatRef<f64>) -> Option<Self> {
        matrix.llt(Side::Lower).ok().map(Self)
    }

    /// Factors the matrix with its diagonal raised by the fraction `ridge`; a zero becomes `ridge`.
    pub fn with_ridge(matrix: MatRef<f64>, ridge: f64) -> Option<Self> {
        let mut raised = matrix.to_owned();
        for d in raised.diagonal_mut().column_vector_mut().iter_mut() {
            *d += ridge * if *d > 0.0 { *d } else { 1.0 };
        }
        Self::new(raised.as_ref())
    }

    pub fn lower(&self) -> MatRef<'_, f64> {
        self.0.L()
    }

    pub fn log_determinant(&self) -> f64 {
        let pivots = self.lower().diagonal().column_vector();
        2.0 * pivots.iter().map(|pivot| pivot.ln()).sum::<f64>()
    }

    /// The smallest share of a diagonal entry of `matrix` that earlier rows leave unexplained.
    pub fn smallest_pivot(&self, matrix: MatRef<f64>) -> f64 {
        (0..matrix.nrows())
            .map(|i| self.lower()[(i, i)].powi(2) / matrix[(i, i)])
            .fold(1.0, f64::min)
    }

    pub fn inverse(&self) -> Mat<f64> {
        self.0.inverse()
    }

    pub fn solve(&self, right: MatRef<f64>) -> Mat<f64> {
        self.0.solve(right)
    }

    pub fn solve_vector(&self, right: &[f64]) -> Vec<f64> {
        let solution: Col<f64> = self.0.solve(ColRef::from_slice(right));
        solution.iter().copied().collect()
    }
}

/// The inverse of a positive semidefinite matrix, and the rows for which it is meaningless.
pub struct RidgeInverse {
    pub inverse: Mat<f64>,
    /// The rows that take part in a linear dependence.
    pub dependent: Vec<usize>,
}

impl RidgeInverse {
    /// Eigenvalues below `tolerance`, on a unit diagonal, count as zero.
    pub fn new(matrix: MatRef<f64>, tolerance: f64) -> Option<Self> {
        let inverse = Cholesky::with_ridge(matrix, tolerance)?.inverse();
        // tolerance * (matrix + tolerance)^-1 is nearly the projector on the null space.
        let shares: Vec<f64> = (unit_scale(matrix).iter().enumerate())
            .map(|(i, scale)| tolerance * inverse[(i, i)] / (scale * scale))
            .collect();
        let singular = shares.iter().sum::<f64>() > 0.5;
        let dependent = (0..shares.len())
            .filter(|&i| singular && shares[i] > 1e-5)
            .collect();
        Some(Self { inverse, dependent })
    }
}

/// Whether a matrix is positive definite by so wide a margin that rounding cannot explain it.
pub fn clearly_definite(matrix: MatRef<f64>) -> Option<Cholesky> {
    Cholesky::new(matrix).filter(|factor| factor.smallest_pivot(matrix) > 1e-7)
}

/// The rows of a positive semidefinite matrix that take part in a linear dependence.
pub fn dependent_rows(matrix: MatRef<f64>, tolerance: f64) -> Vec<usize> {
    if clearly_definite(matrix).is_some() {
        return Vec::new();
    }
    RidgeInverse::new(matrix, tolerance)
        .map_or_else(|| (0..matrix.nrows()).collect(), |found| found.dependent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::mat;

    #[test]
    fn dependence_is_found_in_any_units() {
        // The third variable is the sum of the first two; the fourth stands apart.
        let columns = mat![
            [1.0, 0.0, 1.0, 0.3],
            [0.0, 1.0, 1.0, 0.1],
            [0.0, 0.0, 0.0, 1.0]
        ];
        let gram = columns.transpose() * &columns;
        let scaled = rescale(gram.as_ref(), &[1e6, 1.0, 1e-6, 1.0]);
        assert_eq!(dependent_rows(scaled.as_ref(), 1e-11), [0, 1, 2]);
        let root = square_root(gram.as_ref()).unwrap();
        assert!((&root * root.transpose() - gram).norm_max() < 1e-12);
    }
}
