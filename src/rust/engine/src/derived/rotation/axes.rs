//! The search for the best axes, by gradient projection (Jennrich, 2001 and 2002).
//!
//! The columns of `T` are the new factors in terms of the old, and have length 1. The loadings
//! become `A T'^-1`, and the factors' correlations `T'T`.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};

use super::Criterion;
use crate::linalg::{Cholesky, add_scaled, dot, trace};

const MOST_STEPS: usize = 5000;
const TOLERANCE: f64 = 1e-5;
/// A step may rise as high as the worst of this many before it.
const MEMORY: usize = 8;
pub const DIFFERENCE: f64 = 1e-7;

#[derive(Clone, Copy)]
pub struct Axes<'a> {
    pub criterion: &'a Criterion,
    pub oblique: bool,
}

impl Axes<'_> {
    /// The nearest proper axes.
    pub fn retract(self, mut axes: Mat<f64>) -> Mat<f64> {
        for j in 0..axes.ncols() {
            let mut column = axes.col_as_slice(j).to_vec();
            for earlier in (0..j).filter(|_| !self.oblique) {
                let earlier = axes.col_as_slice(earlier);
                let shared = dot(&column, earlier);
                add_scaled(&mut column, -shared, earlier);
            }
            let length = dot(&column, &column).sqrt();
            (axes.col_as_slice_mut(j).iter_mut().zip(column))
                .for_each(|(entry, value)| *entry = value / length);
        }
        axes
    }

    /// `T'^-1`, or `None` if two axes have merged.
    pub fn turn(self, axes: &Mat<f64>) -> Option<Mat<f64>> {
        match self.oblique {
            true => Some(axes * Cholesky::new((axes.transpose() * axes).as_ref())?.inverse()),
            false => Some(axes.clone()),
        }
    }

    /// The criterion, and its gradient among proper axes.
    fn evaluate(self, loadings: MatRef<f64>, axes: &Mat<f64>) -> Option<(f64, Mat<f64>)> {
        let turn = self.turn(axes)?;
        let rotated = loadings * &turn;
        let (value, slope) = self.criterion.evaluate(rotated.as_ref());
        let (inner, m) = (slope.transpose() * rotated, axes.ncols());
        let gradient = if self.oblique {
            let free = turn * &inner;
            Mat::from_fn(m, m, |i, j| axes[(i, j)] * inner[(j, j)] - free[(i, j)])
        } else {
            axes * Mat::from_fn(m, m, |i, j| 0.5 * (inner[(j, i)] - inner[(i, j)]))
        };
        value.is_finite().then_some((value, gradient))
    }

    /// Descends with Barzilai and Borwein's step lengths. `None` unless it converges.
    pub fn minimise(self, loadings: MatRef<f64>, start: Mat<f64>) -> Option<(f64, Mat<f64>)> {
        let mut axes = self.retract(start);
        let (mut value, mut gradient) = self.evaluate(loadings, &axes)?;
        let (mut recent, mut length) = ([value; MEMORY], 0.3 / gradient.norm_l2());
        for step in 0..MOST_STEPS {
            let promise = gradient.squared_norm_l2();
            if promise < TOLERANCE * TOLERANCE {
                return Some((value, axes));
            }
            let ceiling = recent.into_iter().fold(value, f64::max);
            length = length.min(promise.sqrt().recip());
            let (next, found) = (0..40).find_map(|_| {
                let next = self.retract(&axes - length * &gradient);
                let found = (self.evaluate(loadings, &next))
                    .filter(|found| found.0 <= ceiling - 1e-4 * length * promise);
                length *= 0.4;
                Some((next, found?))
            })?;
            let (moved, change) = (&next - &axes, &found.1 - &gradient);
            length = match step % 2 {
                0 => trace(&moved, &moved) / trace(&moved, &change),
                _ => trace(&moved, &change) / trace(&change, &change),
            }
            .abs();
            (axes, (value, gradient)) = (next, found);
            recent[step % MEMORY] = value;
        }
        None
    }

    /// The pairs of axes that can turn towards each other.
    fn pairs(self, m: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..m * m)
            .map(move |k| (k % m, k / m))
            .filter(move |&(i, j)| i > j || self.oblique && i < j)
    }

    /// One number for each pair of axes, all 0 at a solution.
    fn conditions(self, loadings: MatRef<f64>, axes: &Mat<f64>) -> Option<faer::Col<f64>> {
        let local = axes.transpose() * self.evaluate(loadings, axes)?.1;
        Some(self.pairs(axes.ncols()).map(|at| local[at]).collect())
    }

    fn moved(self, axes: &Mat<f64>, angles: impl Iterator<Item = f64>) -> Mat<f64> {
        let mut change = Mat::<f64>::identity(axes.ncols(), axes.ncols());
        for ((i, j), angle) in self.pairs(axes.ncols()).zip(angles) {
            change[(i, j)] += angle;
            if !self.oblique {
                change[(j, i)] -= angle;
            }
        }
        self.retract(axes * change)
    }

    /// The inverse of the conditions' derivatives in the angles; `None` if the criterion is flat.
    pub fn compliance(self, loadings: MatRef<f64>, axes: &Mat<f64>) -> Option<Mat<f64>> {
        let here = self.conditions(loadings, axes)?;
        let mut stiffness = Mat::<f64>::zeros(here.nrows(), here.nrows());
        for (k, mut column) in stiffness.col_iter_mut().enumerate() {
            let turned = self.moved(axes, (0..).map(|l| f64::from(l == k) * DIFFERENCE));
            column.copy_from((self.conditions(loadings, &turned)? - &here) / DIFFERENCE);
        }
        let inverse = stiffness.partial_piv_lu().inverse();
        (inverse.is_all_finite() && inverse.norm_max() < 1e4).then_some(inverse)
    }

    /// One Newton step, from axes that suit nearly the same loadings.
    pub fn follow(
        self,
        loadings: MatRef<f64>,
        axes: &Mat<f64>,
        compliance: &Mat<f64>,
    ) -> Option<Mat<f64>> {
        let angles = compliance * self.conditions(loadings, axes)?;
        Some(self.moved(axes, angles.iter().map(|angle| -angle)))
    }
}
