//! What the optimiser needs of a function.

use faer::Mat;

use crate::error::Result;
use crate::model::Model;

/// The relative error of a value that loses no digits to cancellation.
pub const ROUNDING: f64 = 1e-13;

/// Matrices over parameters have only their lower triangle filled.
pub trait Loss {
    /// What an evaluation keeps for the derivatives.
    type Point;

    /// The loss is a sum over this many persons, and in units of log-likelihood.
    fn persons(&self) -> f64;
    /// The model whose constraints every search keeps.
    fn model(&self) -> Option<&Model> {
        None
    }
    /// By how much, for each person, an approximate value may disagree with its gradient.
    fn roughness(&self) -> f64 {
        0.0
    }
    /// The rounding error of the value at `point`, for each person.
    fn rounding(&self, _: &Self::Point) -> f64 {
        ROUNDING
    }
    /// `None` where the loss is not defined.
    fn evaluate(&self, theta: &[f64]) -> Result<Option<(f64, Self::Point)>>;
    fn gradient(&self, point: &Self::Point) -> Vec<f64>;
    fn hessian(&self, point: &Self::Point) -> Result<Mat<f64>>;
    /// A cheap positive semidefinite stand-in for the Hessian.
    fn metric(&self, point: &Self::Point) -> Result<Mat<f64>>;
    /// The largest change in each parameter that one step may make; empty for no limits.
    fn step_limits(&self, _: &Self::Point) -> Vec<f64> {
        Vec::new()
    }
    /// The metric with enough on its diagonal that a step in one parameter keeps to its limit.
    fn step_metric(&self, point: &Self::Point) -> Result<Mat<f64>> {
        let (mut metric, limits) = (self.metric(point)?, self.step_limits(point));
        if !limits.is_empty() {
            for (k, (derivative, limit)) in self.gradient(point).iter().zip(limits).enumerate() {
                metric[(k, k)] += derivative.abs() / limit;
            }
        }
        Ok(metric)
    }
    /// For each component's nodes, how strongly a unit of variance shows in the outcomes.
    fn visibility(&self, _: &Self::Point) -> Vec<Vec<f64>> {
        Vec::new()
    }
    /// Whether the search has gone somewhere that can hold no solution.
    fn is_degenerate(&self, _: &Self::Point) -> bool {
        false
    }
}
