//! The best solution that some starts have reached.

use faer::Mat;

use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::linalg::{Cholesky, diagonal};
use crate::model::{Boundary, Bounds, Model};
use crate::optimiser::{Loss, Solution};
use crate::persons::Integrator;

/// Log-likelihoods this close count as the same optimum.
pub const SAME_OPTIMUM: f64 = 1e-3;

#[derive(Debug, Clone, Copy)]
pub struct Tally {
    pub starts: usize,
    /// How many of them reached the best solution.
    pub replications: usize,
    pub iterations: usize,
    /// Whether a start that collapsed had a higher likelihood.
    pub passed_over: bool,
}

#[derive(Clone)]
pub struct Best {
    pub theta: Vec<f64>,
    /// Minus the log-likelihood.
    pub value: f64,
    /// The loss's, and the bounds' curvature. Together they are the Lagrangian's.
    pub hessian: Mat<f64>,
    pub barrier: Option<Mat<f64>>,
    pub converged: bool,
    pub boundaries: Vec<Boundary>,
    /// Classes that hold too few persons, or have no variance left.
    pub collapsed: Vec<usize>,
    pub tally: Tally,
    /// Unless the items are normal, the integrator and about how far off its value is.
    pub integral: Option<(Integrator, f64)>,
}

impl Best {
    pub fn new<L: Loss>(loss: &L, solution: Solution<L::Point>, region: &Bounds) -> Self {
        let position = solution.position;
        let visibility = loss.visibility(&position.point);
        let rounded = region.round_to_boundary(&position.theta, &visibility, || {
            let information = solution.barrier.as_ref()? + &solution.hessian;
            Some(diagonal(
                Cholesky::new(information.as_ref())?.inverse().as_ref(),
            ))
        });
        Self {
            boundaries: region.boundaries(&rounded, &visibility),
            theta: position.theta,
            value: position.value,
            hessian: solution.hessian,
            barrier: solution.barrier,
            converged: solution.converged,
            collapsed: Vec::new(),
            integral: None,
            tally: Tally {
                starts: 1,
                replications: 1,
                iterations: solution.iterations,
                passed_over: false,
            },
        }
    }

    pub fn covariance(&self, model: &Model) -> Result<Covariance> {
        Covariance::held(model, &self.theta, &self.hessian, self.barrier.as_ref())
    }

    /// Refuses a solution that has failed because of the user's constraints.
    pub fn check_constraints(self, model: &Model) -> Result<Self> {
        let unmet = model.unmet_constraints(&self.theta, 1e-3);
        match self.converged || !self.collapsed.is_empty() || unmet.is_empty() {
            true => Ok(self),
            false => Err(Error::Unmet(unmet)),
        }
    }

    pub fn is_proper(&self) -> bool {
        self.converged && self.collapsed.is_empty()
    }

    fn standing(&self) -> (bool, bool) {
        (self.collapsed.is_empty(), self.converged)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.standing() == other.standing() && (self.value - other.value).abs() <= SAME_OPTIMUM
    }

    /// A proper solution comes before any other, whatever their likelihoods.
    pub fn rank(&self, other: &Self) -> std::cmp::Ordering {
        (other.standing().cmp(&self.standing())).then(self.value.total_cmp(&other.value))
    }

    /// The better of two, with both their tallies.
    pub fn merge(self, later: Self) -> Self {
        let same = self.is_same(&later);
        let (mut best, other) = match same || self.rank(&later).is_le() {
            true => (self, later),
            false => (later, self),
        };
        best.tally.starts += other.tally.starts;
        best.tally.iterations += other.tally.iterations;
        best.tally.replications += if same { other.tally.replications } else { 0 };
        best
    }
}
