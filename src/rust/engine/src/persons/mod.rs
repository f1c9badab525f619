//! The likelihood person by person.
//!
//! An [`Integral`] gives one class's density of some persons' scores. All else is written once, above
//! it: groups, classes, weights, clusters, own times, scores and posteriors.

mod accuracy;
mod conditional;
mod exact;
pub mod expected;
mod filter;
mod integrator;
mod loss;
mod membership;
mod pass;
mod propagation;
mod quadrature;
mod queue;
pub mod residuals;
pub mod scores;
pub mod simulate;
mod totals;

use faer::Mat;

use crate::control::Control;
use crate::data::Piece;
use crate::error::Result;
use crate::normal::Information;

pub use integrator::Integrator;
pub(crate) use loss::{PersonLoss, Point, Watch};
pub(crate) use membership::{Chances, Membership, Slope, mix_scores};
pub(crate) use pass::Pass;
pub(crate) use totals::Shares;

/// One component at one value of the parameters, for persons who share their own values. Each
/// method but `see` is about the piece that it saw last.
pub(crate) trait Integral {
    /// Each person's log density.
    fn see(&mut self, piece: &Piece, control: Control) -> Result<Vec<f64>>;

    /// Adds each person's derivatives of it to their column of `scores`.
    fn add_scores(&self, piece: &Piece, scores: &mut Mat<f64>);

    /// The posterior means and variances of some nodes, by persons.
    fn expectations(&self, piece: &Piece, nodes: &[usize]) -> [Mat<f64>; 2];

    /// Adds the weighted persons' information to the lower triangle of `target`. It may leave a
    /// part to `finish`, and only `see` may follow it.
    fn add_information(
        &mut self,
        piece: &Piece,
        weights: &[f64],
        kind: Information,
        target: &mut Mat<f64>,
        control: Control,
    ) -> Result<()>;

    fn finish(&mut self, _target: &mut Mat<f64>) {}
}
