//! The log-determinant barrier that keeps covariance blocks positive definite.
//!
//! Each block has a dual matrix, its Lagrange multiplier. Taking the barrier's curvature from it
//! lets one Newton step follow a large cut in the barrier's weight.
//!
//! The logarithm alone is unbounded below, and would inflate any variance along which the loss is
//! bounded, as least squares on correlations is. A linear damping term (Wächter and Biegler, 2006)
//! gives the barrier a minimum.

use faer::{Mat, MatRef};

use crate::linalg::{Cholesky, add_scaled, dot, eigen, symmetric};
use crate::model::{Bounds, CovarianceBlock};
use crate::pairs::{add_traces, fill_lane};

/// A step goes at most this share of the way to the boundary.
const APPROACH: f64 = 0.995;

/// The barrier is least at this multiple of the typical variances. Nearer to them it would draw
/// different starts to the same local optimum.
const DAMPING_RANGE: f64 = 10.0;

struct BlockState<'a> {
    block: &'a CovarianceBlock,
    matrix: Mat<f64>,
    inverse: Mat<f64>,
    dual: Mat<f64>,
}

/// A block of one variance. Most blocks are such, and matrices would spend their time on allocation.
struct VarianceState<'a> {
    block: &'a CovarianceBlock,
    value: f64,
    dual: f64,
}

/// A step is cramped if it goes less than this share of its way.
const CRAMPED: f64 = 0.1;

pub struct Barrier<'a> {
    /// In units of log-likelihood.
    pub weight: f64,
    /// The damping term's derivative in each parameter, for a weight of 1.
    damping: Vec<f64>,
    bounds: &'a Bounds,
    /// The cramped steps since the weight last rose.
    cramped: usize,
    blocks: Vec<BlockState<'a>>,
    variances: Vec<VarianceState<'a>>,
}

impl<'a> Barrier<'a> {
    /// `None` unless `theta` is strictly inside the bounds.
    pub fn new(bounds: &'a Bounds, theta: &[f64], weight: f64) -> Option<Self> {
        let (mut blocks, mut variances) = (Vec::new(), Vec::new());
        for block in bounds.distinct_blocks() {
            if block.size() == 1 {
                let value = block.variance(theta)?;
                let dual = weight / value;
                variances.push(VarianceState { block, value, dual });
                continue;
            }
            let matrix = block.at(theta);
            let inverse = Cholesky::new(matrix.as_ref())?.inverse();
            blocks.push(BlockState {
                block,
                dual: weight * &inverse,
                matrix,
                inverse,
            });
        }
        Some(Self {
            weight,
            damping: compute_damping(bounds, theta),
            bounds,
            cramped: 0,
            blocks,
            variances,
        })
    }

    /// Also rescales the damping, so that it never holds a variance below its optimum.
    pub fn reduce_weight(&mut self, weight: f64, theta: &[f64]) {
        (self.weight, self.damping) = (weight, compute_damping(self.bounds, theta));
    }

    /// Under a faint barrier a search that has far to go can only creep along a curved boundary, so
    /// the weight rises again, up to `heaviest`.
    pub fn make_room(&mut self, share: f64, promise: f64, heaviest: f64) {
        self.cramped += usize::from(share < CRAMPED && promise > 100.0 * self.weight);
        if self.cramped == 3 {
            (self.weight, self.cramped) = (heaviest.min(0.03 * promise).max(self.weight), 0);
        }
    }

    pub fn value(&self, theta: &[f64]) -> Option<f64> {
        let matrices = (self.blocks.iter())
            .map(|state| Some(Cholesky::new(state.block.at(theta).as_ref())?.log_determinant()));
        let variances =
            (self.variances.iter()).map(|state| Some(state.block.variance(theta)?.ln()));
        let logs = matrices.chain(variances).sum::<Option<f64>>()?;
        Some(self.weight * (dot(&self.damping, theta) - logs))
    }

    pub fn add_gradient(&self, gradient: &mut [f64]) {
        add_scaled(gradient, self.weight, &self.damping);
        for state in &self.blocks {
            for term in &state.block.terms {
                let entry = state.inverse[(term.u, term.v)];
                gradient[term.parameter] -= 2.0 * self.weight * term.factor * entry;
            }
        }
        for state in &self.variances {
            for term in &state.block.terms {
                gradient[term.parameter] -= 2.0 * self.weight * term.factor / state.value;
            }
        }
    }

    /// Adds to the lower triangle of `hessian`.
    pub fn add_curvature(&self, hessian: &mut Mat<f64>) {
        for state in &self.blocks {
            let size = state.block.size();
            let mut inverse = vec![[0.0]; size * size];
            let mut dual = inverse.clone();
            fill_lane(&mut inverse, 0, &state.inverse);
            fill_lane(&mut dual, 0, &state.dual);
            add_traces(hessian, &state.block.terms, &inverse, &dual, size);
        }
        for state in &self.variances {
            let (inverse, dual) = ([[state.value.recip()]], [[state.dual]]);
            add_traces(hessian, &state.block.terms, &inverse, &dual, 1);
        }
    }

    /// The share of `step`, at most 1, that stays inside.
    pub fn longest_share(&self, step: &[f64]) -> f64 {
        let matrices = (self.blocks.iter())
            .map(|state| longest_share(state.matrix.as_ref(), state.block.change(step).as_ref()));
        let variances = (self.variances.iter())
            .map(|state| share_for(state.block.variance_change(step) / state.value));
        matrices.chain(variances).fold(1.0, f64::min)
    }

    /// Follows the parameters to `theta`, which lies some way along the Newton `step`.
    pub fn advance(&mut self, theta: &[f64], step: &[f64]) -> Option<()> {
        for state in &mut self.blocks {
            let target = self.weight * &state.inverse
                - &state.inverse * state.block.change(step) * &state.dual;
            let change = symmetric(target.as_ref()) - &state.dual;
            state.dual += longest_share(state.dual.as_ref(), change.as_ref()) * change;
            state.matrix = state.block.at(theta);
            state.inverse = Cholesky::new(state.matrix.as_ref())?.inverse();
        }
        for state in &mut self.variances {
            let target =
                (self.weight - state.block.variance_change(step) * state.dual) / state.value;
            let change = target - state.dual;
            state.dual += share_for(change / state.dual) * change;
            state.value = state.block.variance(theta)?;
        }
        Some(())
    }
}

/// The gradient of the sum of the variances, each divided by the larger of [`DAMPING_RANGE`]
/// times its typical value and its value at `theta`.
fn compute_damping(bounds: &Bounds, theta: &[f64]) -> Vec<f64> {
    let mut damping = vec![0.0; theta.len()];
    for block in bounds.distinct_blocks() {
        let matrix = block.at(theta);
        for term in block.terms.iter().filter(|term| term.u == term.v) {
            let typical = DAMPING_RANGE * block.typical_variances[term.u];
            if typical > 0.0 {
                damping[term.parameter] +=
                    2.0 * term.factor / typical.max(matrix[(term.u, term.u)]);
            }
        }
    }
    damping
}

/// The share of a step, at most 1, that is safe for a positive number with this relative change.
fn share_for(change: f64) -> f64 {
    APPROACH / f64::max(-change, APPROACH)
}

/// The share of `change`, at most 1, that keeps `matrix` safely positive definite.
fn longest_share(matrix: MatRef<f64>, change: MatRef<f64>) -> f64 {
    if Cholesky::new((APPROACH * matrix + change).as_ref()).is_some() {
        return 1.0;
    }
    let smallest = || {
        let factor = Cholesky::new(matrix)?;
        let mut relative = change.to_owned();
        (factor.lower()).solve_lower_triangular_in_place(relative.as_mut());
        (factor.lower()).solve_lower_triangular_in_place(relative.as_mut().transpose_mut());
        Some(eigen(relative.as_ref())?.0[0])
    };
    smallest().map_or(0.0, share_for)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_derivative, lower, random_problem};

    #[test]
    fn derivatives_match_finite_differences() {
        for seed in 0..6 {
            let (model, theta, _) = random_problem(seed);
            let mut bounds = Bounds::new(&model);
            (bounds.blocks.iter_mut()).for_each(|block| block.typical_variances.fill(20.0));
            let at = |theta: &[f64]| Barrier::new(&bounds, theta, 0.7).unwrap();
            let gradient_at = |theta: &[f64]| {
                let mut gradient = vec![0.0; theta.len()];
                at(theta).add_gradient(&mut gradient);
                gradient
            };
            let (gradient, mut hessian) =
                (gradient_at(&theta), Mat::zeros(theta.len(), theta.len()));
            at(&theta).add_curvature(&mut hessian);
            let value = |theta: &[f64]| vec![at(theta).value(theta).unwrap()];
            assert_derivative(&theta, value, |_, k| gradient[k]);
            assert_derivative(&theta, gradient_at, |i, k| lower(hessian.as_ref(), i, k));
        }
    }
}
