//! The barrier and the springs together.

use faer::Mat;

use super::barrier::Barrier;
use super::springs::Springs;

/// What a search adds to its loss.
#[derive(Default)]
pub struct Restraints<'a> {
    pub barrier: Option<Barrier<'a>>,
    pub springs: Option<Springs<'a>>,
}

impl Restraints<'_> {
    /// The direction of steepest descent, given the loss's `gradient`.
    pub fn descent(&self, gradient: &[f64]) -> Vec<f64> {
        let mut descent = gradient.to_vec();
        (self.barrier.iter()).for_each(|barrier| barrier.add_gradient(&mut descent));
        (self.springs.iter()).for_each(|springs| springs.add_gradient(&mut descent));
        descent.iter().map(|slope| -slope).collect()
    }

    /// See [`Springs::add_curvature`] for `share`.
    pub fn add_curvature(&mut self, matrix: &mut Mat<f64>, share: f64) {
        (self.springs.iter_mut()).for_each(|springs| springs.add_curvature(matrix, share));
        (self.barrier.iter()).for_each(|barrier| barrier.add_curvature(matrix));
    }

    pub fn strain(&self) -> f64 {
        self.springs.as_ref().map_or(0.0, Springs::strain)
    }

    /// Follows the parameters to `theta`, which lies some way along `step`.
    pub fn advance(&mut self, theta: &[f64], step: &[f64]) -> bool {
        (self.barrier.as_mut()).is_none_or(|barrier| barrier.advance(theta, step).is_some())
            && (self.springs.as_mut()).is_none_or(|springs| springs.advance(theta).is_some())
    }
}
