//! Intervals from the profile likelihood, inside the bounds.
//!
//! For a function `g` of the parameters and a target `t`, the loss gains `k (g - t)^2 / 2`. Its
//! minimum is a point on the profile of `g`, so `g = t` need not be met exactly.
//!
//! For a robust estimator, the rise in the loss along a step `d` from the estimates is divided by
//! `d'Bd / d'Hd`, with `B` the scores' products and `H` the information. Inside the bounds this is
//! the function's sandwich variance over its plain one, and on a bound it is the same ratio in the
//! model that the bound leaves.

use faer::{ColRef, Mat};

use super::Plan;
use super::starts::numbered_start;
use crate::control::Control;
use crate::data::Moments;
use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::inference::modification::ScoreParts;
use crate::linalg::mirror;
use crate::model::{Bounds, Condition, Curve, Formula, Kind, Model, Normals, Value};
use crate::optimiser::{Goal, Loss, Position, Pull, Quantity, Search, Solution};

/// The spring is this many times as stiff as the likelihood.
const STIFFNESS: f64 = 30.0;

/// A root may be this far past the critical one, if the tangent and the chord then lead back to limits
/// that differ by less than `BENT` standard errors. The tangent's error is a fortieth of that or less.
const NEAR: f64 = 0.1;
const BENT: f64 = 0.008;

/// Shares of a loading's start: one at which it has a usable error, and one that a search hardly leaves.
const AWAKE: f64 = 0.3;
const ASLEEP: f64 = 0.05;

/// Beyond this rate, times the range of time, an exponential curve is a step.
const MAX_RATE: f64 = 50.0;

pub struct Profile<'a> {
    pub model: &'a Model,
    pub theta: &'a [f64],
    pub quantities: &'a [Box<Quantity<'a>>],
    pub plan: &'a Plan,
    /// The root of the chi-square that an interval's ends have.
    pub critical: f64,
}

/// What scales a robust estimator's loss.
struct Scale {
    information: Mat<f64>,
    products: Mat<f64>,
}

impl Scale {
    fn new(mut parts: ScoreParts) -> Option<Self> {
        mirror(&mut parts.information);
        Some(Self {
            information: parts.information,
            products: parts.products?,
        })
    }

    fn along(&self, from: &[f64], to: &[f64]) -> f64 {
        let step = ColRef::from_slice(to) - ColRef::from_slice(from);
        let length = |matrix: &Mat<f64>| step.transpose() * matrix * &step;
        let ratio = length(&self.products) / length(&self.information);
        if ratio > 0.0 { ratio } else { 1.0 }
    }
}

/// What every limit of one fit shares.
struct Ground<'a, L> {
    loss: &'a L,
    scale: Option<Scale>,
    region: Bounds,
    inside: Vec<f64>,
    moments: &'a [Moments],
    value: f64,
    covariance: Mat<f64>,
}

impl Profile<'_> {
    /// Each quantity's lower and upper limit in turn; NaN for one that is not found. `moments` are
    /// the groups', and `robust` holds a robust estimator's derivatives.
    pub fn limits<L: Loss + Sync>(
        &self,
        loss: &L,
        moments: &[Moments],
        robust: Option<ScoreParts>,
        control: Control,
    ) -> Result<Vec<f64>> {
        let (inside, region) = numbered_start(self.model, moments, self.plan, 0)?;
        let (value, _) = loss.evaluate(self.theta)?.ok_or(Error::Singular)?;
        let awake = self.awake(self.theta, &inside.theta, AWAKE);
        let metric = loss.metric(&loss.evaluate(&awake)?.ok_or(Error::Singular)?.1)?;
        // An inequality may let go along the profile.
        let normals = Normals::new(self.model, &awake, &metric).without_inequalities();
        let ground = Ground {
            loss,
            scale: robust.and_then(Scale::new),
            region,
            inside: inside.theta,
            moments,
            value,
            covariance: Covariance::within(normals, &metric, None)?.matrix,
        };
        control.map_counted(2 * self.quantities.len(), |k, control| {
            let found = self.limit(
                &ground,
                &*self.quantities[k / 2],
                [-1.0, 1.0][k % 2],
                control,
            )?;
            Ok(found.unwrap_or(f64::NAN))
        })
    }

    /// A loading of 0 may act only through its square, and then has no slope by which to leave.
    fn awake(&self, theta: &[f64], inside: &[f64], below: f64) -> Vec<f64> {
        let mut awake = theta.to_vec();
        for cell in self.model.cells().filter(|cell| cell.kind == Kind::Loading) {
            if let Value::Free { parameter: k, .. } = cell.value
                && theta[k].abs() < below * inside[k].abs()
            {
                awake[k] = AWAKE * inside[k];
            }
        }
        awake
    }

    /// The formula of a quantity that is one rate or knot, and nothing else.
    fn find_shape(&self, parameters: &[usize], value: f64) -> Option<&Formula> {
        self.model.formulas().find(|formula| {
            (formula.is_knot() || formula.curve == Curve::Approach)
                && parameters == [formula.parameter]
                && value == self.theta[formula.parameter]
        })
    }

    /// The better of `solution` and one from fresh starts with the `shape` at its target. The growth
    /// factors have a pole at a rate of 0, which no search can cross.
    fn retry_from_target<L: Loss>(
        &self,
        (ground, search): (&Ground<L>, &Search<L>),
        (shape, pull): (&Formula, Pull),
        solution: Solution<L::Point>,
    ) -> Result<Solution<L::Point>> {
        let mut plan = self.plan.clone();
        plan.given = vec![None; self.model.parameters];
        plan.given[shape.parameter] = Some(pull.target);
        let start = numbered_start(self.model, ground.moments, &plan, 0)?.0;
        let Some(start) = Position::new(ground.loss, start.theta)? else {
            return Ok(solution);
        };
        let other = search.minimise(start, None)?;
        let merit = |at: &Position<L::Point>| {
            at.value + 0.5 * pull.stiffness * (at.theta[shape.parameter] - pull.target).powi(2)
        };
        Ok(match merit(&other.position) < merit(&solution.position) {
            true => other,
            false => solution,
        })
    }

    fn limit<L: Loss>(
        &self,
        ground: &Ground<L>,
        quantity: &Quantity,
        side: f64,
        control: Control,
    ) -> Result<Option<f64>> {
        let at = |theta: &[f64]| quantity(theta).filter(Condition::is_finite);
        let (Some(Condition { jet: estimate, .. }), Some(Condition { parameters, jet })) = (
            at(self.theta),
            at(&self.awake(self.theta, &ground.inside, AWAKE)),
        ) else {
            return Ok(None);
        };
        let covariance = crate::linalg::select(ground.covariance.as_ref(), &parameters);
        let mut variance = jet.slope.transpose() * &covariance * &jet.slope;
        if jet.curvature.nrows() > 0 {
            let bend = &jet.curvature * &covariance;
            variance += 0.5 * (&bend * &bend).diagonal().column_vector().sum();
        }
        let error = variance.max(0.0).sqrt();
        if error == 0.0 {
            return Ok(Some(estimate.value));
        }
        let (loss, mut theta) = (ground.loss, self.theta.to_vec());
        let shape = self.find_shape(&parameters, estimate.value);
        let aim = 1.012 * self.critical;
        // Each end of the bracket is a pull, in standard errors, with the root that it led to.
        let (mut near, mut far, mut pull) = ([0.0; 2], None::<[f64; 2]>, aim);
        let mut reached = estimate.value;
        for round in 0..60 {
            let start =
                (ground.region).loosen(self.awake(&theta, &ground.inside, ASLEEP), &ground.inside);
            let Some(start) = Position::new(loss, start)? else {
                return Ok(None);
            };
            let bounds = ground.region.if_bounded(self.plan.bounded);
            let target = estimate.value + side * pull * error * (1.0 + 1.0 / STIFFNESS);
            let stiffness = STIFFNESS / (error * error);
            let penalty = Pull {
                quantity,
                target,
                stiffness,
            };
            let search = Search {
                pull: Some(penalty),
                ..Search::new(loss, bounds, Goal::Refinement, control)
            };
            let mut solution = search.minimise(start, None)?;
            if let Some(shape) = shape.filter(|shape| {
                !solution.converged || !shape.is_knot() && target * estimate.value < 0.0
            }) {
                solution = self.retry_from_target((ground, &search), (shape, penalty), solution)?;
            }
            let found = &solution.position;
            let Some(Condition { jet, .. }) = quantity(&found.theta) else {
                return Ok(None);
            };
            let scale =
                (ground.scale.as_ref()).map_or(1.0, |scale| scale.along(self.theta, &found.theta));
            let root = (2.0 * (found.value - ground.value) / scale).max(0.0).sqrt();
            let is_unbounded = |shape: &Formula| match shape.is_knot() {
                true => (jet.value - estimate.value).abs() > shape.clock.span,
                false => jet.value.abs() * shape.clock.span > MAX_RATE,
            };
            if root < self.critical && shape.is_some_and(is_unbounded) {
                return Ok(Some(side * f64::INFINITY));
            }
            let stuck = root < self.critical && (jet.value - reached).abs() < 1e-5 * error;
            if stuck && far.is_none() || (root - self.critical).abs() < 2e-4 {
                return Ok(solution.converged.then_some(jet.value));
            }
            // The spring's force is the profile's slope. Where the chord bears that out, it leads back.
            let (past, force) = (root - self.critical, stiffness * (target - jet.value));
            let (tangent, chord) = (root * scale / force, (jet.value - estimate.value) / root);
            let is_straight =
                (0.0..NEAR).contains(&past) && past * (tangent - chord).abs() < BENT * error;
            if is_straight && solution.converged {
                return Ok(Some(jet.value - past * tangent));
            }
            if root < self.critical {
                (near, reached) = ([pull, root], jet.value);
                theta.clone_from(&found.theta);
            } else {
                far = Some([pull, root]);
            }
            pull = match far {
                None => pull * (aim / root).min(3.0),
                // The profile jumps here, between two local optima.
                Some(far) if far[0] - near[0] < 1e-4 => return Ok(Some(reached)),
                Some(far) if round > 8 => 0.5 * (near[0] + far[0]),
                Some(far) => {
                    let aim = aim.min(0.9 * self.critical + 0.1 * far[1]);
                    near[0] + (far[0] - near[0]) * (aim - near[1]) / (far[1] - near[1])
                }
            };
        }
        Ok(None)
    }
}
