//! Newton's method for any loss, inside the admissible region and the constraints.
//!
//! Where the Hessian is indefinite or a poor guide, it is blended with the loss's metric. The
//! barrier comes on only when a step would leave the region, and is then faded out.

mod barrier;
mod damping;
mod line_search;
mod loss;
mod progress;
mod restraints;
mod secant;
mod springs;

use faer::Mat;

use crate::control::Control;
use crate::error::Result;
use crate::linalg::{Cholesky, add_scaled, dot};
use crate::model::{Bounds, Model};
use barrier::Barrier;
use damping::Damping;
pub use loss::{Loss, ROUNDING};
use progress::Progress;
use restraints::Restraints;
pub use secant::Descent;
use springs::Springs;
pub use springs::{Pull, Quantity};

const MOST_ITERATIONS: usize = 300;
const MOST_IDLE: usize = 10;

/// The barrier's first and last weight, for each person.
const FIRST_WEIGHT: f64 = 1e-3;
const LAST_WEIGHT: f64 = 1e-10;
const FAINT_WEIGHT: f64 = 2e-5;

/// For each person, the gain within which an integral's Hessian is kept for the steps, and for the errors.
const KEPT: f64 = 0.02;
const UNCHANGED: f64 = 1e-8;

/// At a solution, the Newton step promises less than this gain for each person.
const TOLERANCE: f64 = 1e-12;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Optimum,
    /// The optimum next to the start, which a strong barrier might push the search away from.
    Refinement,
    /// A point near the optimum and clear of the boundary, from which to start a costlier loss.
    Neighbourhood,
    /// Only the least value, next to the start.
    Value,
    /// This many cheap steps along the metric.
    Screen(usize),
}

/// Where a search stands.
pub struct Position<P> {
    pub theta: Vec<f64>,
    pub value: f64,
    pub point: P,
}

impl<P> Position<P> {
    pub fn new<L: Loss<Point = P>>(loss: &L, theta: Vec<f64>) -> Result<Option<Self>> {
        Ok(loss.evaluate(&theta)?.map(|(value, point)| Self {
            theta,
            value,
            point,
        }))
    }
}

pub struct Solution<P> {
    pub position: Position<P>,
    /// That of the loss, and of the constraints times their multipliers.
    pub hessian: Mat<f64>,
    /// The bounds' curvature, which is all but infinite across an active one; `None` if the search
    /// never met them. With the Hessian it makes that of the Lagrangian.
    pub barrier: Option<Mat<f64>>,
    pub iterations: usize,
    /// The gradient vanishes, given the active bounds, and no direction curves downwards.
    pub converged: bool,
}

pub struct Search<'a, L> {
    pub loss: &'a L,
    pub bounds: &'a Bounds,
    pub goal: Goal,
    pub control: Control<'a>,
    pub pull: Option<Pull<'a>>,
}

/// The curvature at one position, each part computed when first needed.
struct Curvature {
    hessian: Option<Mat<f64>>,
    metric: Option<Mat<f64>>,
}

impl<'a, L: Loss> Search<'a, L> {
    pub fn new(loss: &'a L, bounds: &'a Bounds, goal: Goal, control: Control<'a>) -> Self {
        Self {
            loss,
            bounds,
            goal,
            control,
            pull: None,
        }
    }

    /// `None` if a constraint is not defined at `theta`. Soft springs let a rough start move freely
    /// at first, and stiff ones keep a good start from drifting off.
    fn restraints(&self, theta: &[f64], stiff: bool) -> Option<Restraints<'a>> {
        let is_needed = |model: &&Model| model.is_constrained() || self.pull.is_some();
        let springs = match self.loss.model().filter(is_needed) {
            Some(model) => Some(Springs::new(
                model,
                self.pull,
                theta,
                if stiff { 100.0 } else { 1.0 },
            )?),
            None => None,
        };
        Some(Restraints {
            barrier: None,
            springs,
        })
    }

    /// `metric` is the metric at `start`, if the first step should follow it.
    pub fn minimise(
        &self,
        start: Position<L::Point>,
        metric: Option<Mat<f64>>,
    ) -> Result<Solution<L::Point>> {
        let persons = self.loss.persons();
        let (weights, tolerance, most) = match self.goal {
            Goal::Optimum => ([FIRST_WEIGHT, LAST_WEIGHT], TOLERANCE, MOST_ITERATIONS),
            Goal::Refinement => (
                [1e-3 * FIRST_WEIGHT, LAST_WEIGHT],
                TOLERANCE,
                MOST_ITERATIONS,
            ),
            Goal::Value => (
                [1e-3 * FIRST_WEIGHT, 100.0 * LAST_WEIGHT],
                1e-3 / persons,
                MOST_ITERATIONS,
            ),
            Goal::Neighbourhood => ([FIRST_WEIGHT; 2], 0.1 * FIRST_WEIGHT, MOST_ITERATIONS),
            Goal::Screen(steps) => ([0.1 * FIRST_WEIGHT; 2], TOLERANCE, steps),
        };
        let tolerance = tolerance + 1e-4 * self.loss.roughness();
        let ([first_weight, last_weight], tolerance) =
            (weights.map(|each| each * persons), tolerance * persons);
        // Each group's blocks are informed only by that group's persons.
        let groups = self.loss.model().map_or(1, Model::groups) as f64;
        let first_weight = last_weight.max(first_weight / groups);
        let screening = matches!(self.goal, Goal::Screen(_));
        let exact = matches!(self.goal, Goal::Optimum | Goal::Refinement);
        let mut stride = 1.0;
        let mut here = start;
        let mut damping = Damping::new(screening || metric.is_some(), here.theta.len());
        let mut curvature = Curvature {
            hessian: None,
            metric,
        };
        let restraints = self.restraints(
            &here.theta,
            matches!(self.goal, Goal::Refinement | Goal::Value),
        );
        let most = if restraints.is_some() { most } else { 0 };
        let mut held = restraints.unwrap_or_default();
        let (mut iterations, mut converged, mut stale) = (0, false, false);
        // What the steps have promised since the curvature was taken, and what the last one did.
        let (mut drift, mut before, mut idle) = (0.0, f64::INFINITY, 0);
        let mut progress = Progress::default();
        while iterations < most && !self.loss.is_degenerate(&here.point) {
            iterations += 1;
            let Some(factor) = self.factor(&here, &mut curvature, &mut held, &mut damping)? else {
                break;
            };
            let (gradient, strain) = (self.loss.gradient(&here.point), held.strain());
            let (step, promise) = loop {
                let descent = held.descent(&gradient);
                let mut step = factor.solve_vector(&descent);
                step.iter_mut().for_each(|change| *change *= stride);
                let promise = dot(&step, &descent);
                match &mut held.barrier {
                    Some(barrier)
                        if barrier.weight > last_weight && promise + strain < barrier.weight =>
                    {
                        // Once the barrier is faint the active bounds are settled, and it can fade fast.
                        let cut = if barrier.weight < FAINT_WEIGHT * persons {
                            0.01
                        } else {
                            0.1
                        };
                        barrier.reduce_weight(
                            f64::max(last_weight, cut * barrier.weight),
                            &here.theta,
                        );
                    }
                    _ => break (step, promise),
                }
            };
            if held.barrier.is_none() && !self.bounds.contains(&moved(&here.theta, 1.05, &step)) {
                held.barrier = Barrier::new(self.bounds, &here.theta, first_weight);
                if held.barrier.is_some() {
                    continue;
                }
                break;
            }
            if strain > tolerance && promise < tolerance.max(0.1 * strain) {
                if held.springs.as_mut().is_some_and(Springs::tighten) {
                    continue;
                }
                break;
            }
            if promise < tolerance && (damping.is_slight() || !exact) {
                // The last step doubles the right digits, and needs no new Hessian.
                let is_free = held.barrier.is_none() && held.springs.is_none();
                if self.goal == Goal::Optimum && is_free && promise > 0.01 * tolerance {
                    here =
                        Position::new(self.loss, moved(&here.theta, 1.0, &step))?.unwrap_or(here);
                }
                converged = true;
                break;
            }
            // An integral's gradient is too rough to lead off a saddle.
            let error = self.loss.roughness() * persons;
            let is_unresolved = !screening && damping.blend == 1.0 && promise < error;
            idle += usize::from(error > 0.0 && promise < tolerance || is_unresolved);
            if idle > MOST_IDLE || error > 0.0 && progress.has_stalled(here.value, promise, error) {
                break;
            }
            let Some((next, share)) =
                self.line_search(&here, &step, promise, &held, damping.is_slight())?
            else {
                if damping.tighten() {
                    continue;
                }
                break;
            };
            damping.follow(share);
            if screening {
                damping.blend = 1.0;
                stride = if share == 1.0 {
                    f64::min(1.5 * stride, 4.0)
                } else {
                    1.0
                };
            }
            here = next;
            // While a faint barrier fades, the steps are too small to change the loss's curvature.
            let fading = held
                .barrier
                .as_ref()
                .is_some_and(|barrier| barrier.weight > last_weight);
            stale =
                fading && damping.is_slight() && share > 0.5 && promise < FAINT_WEIGHT * persons;
            // An integral's Hessian costs many steps, and serves while they shrink fast.
            drift += promise;
            stale |= self.loss.roughness() > 0.0
                && damping.is_slight()
                && share > 0.9
                && (drift < KEPT * persons || !exact)
                && promise < 0.3 * before;
            before = promise;
            if !stale {
                (drift, before) = (0.0, f64::INFINITY);
                (curvature.hessian, curvature.metric) = (None, None);
            }
            if !held.advance(&here.theta, &step) {
                break;
            }
            if let Some(barrier) = held.barrier.as_mut().filter(|_| exact) {
                barrier.make_room(share, promise, FIRST_WEIGHT * persons);
            }
        }
        // A point on a profile needs no errors.
        let exact = exact && self.pull.is_none();
        let mut hessian = match curvature.hessian {
            _ if !exact => Mat::new(),
            Some(hessian)
                if !stale || self.loss.roughness() > 0.0 && drift < UNCHANGED * persons =>
            {
                hessian
            }
            _ => self.loss.hessian(&here.point)?,
        };
        (held
            .springs
            .iter()
            .filter(|springs| exact && springs.is_calibrated()))
        .for_each(|springs| springs.add_bend(&mut hessian, 1.0));
        let barrier = held.barrier.filter(|_| exact).map(|barrier| {
            let mut curvature = Mat::zeros(hessian.nrows(), hessian.nrows());
            barrier.add_curvature(&mut curvature);
            curvature
        });
        Ok(Solution {
            position: here,
            hessian,
            barrier,
            iterations,
            converged,
        })
    }

    /// Factors the damped curvature, damping it further until it is positive definite.
    fn factor(
        &self,
        here: &Position<L::Point>,
        curvature: &mut Curvature,
        held: &mut Restraints,
        damping: &mut Damping,
    ) -> Result<Option<Cholesky>> {
        let count = here.theta.len();
        loop {
            self.control.check()?;
            if damping.blend < 1.0 && curvature.hessian.is_none() {
                curvature.hessian = Some(self.loss.hessian(&here.point)?);
            }
            if damping.blend > 0.0 && curvature.metric.is_none() {
                curvature.metric = Some(self.loss.step_metric(&here.point)?);
            }
            let mut matrix = Mat::<f64>::zeros(count, count);
            for (share, part) in [
                (1.0 - damping.blend, &curvature.hessian),
                (damping.blend, &curvature.metric),
            ] {
                if let Some(part) = part.as_ref().filter(|_| share > 0.0) {
                    for j in 0..count {
                        add_scaled(
                            &mut matrix.col_as_slice_mut(j)[j..],
                            share,
                            &part.col_as_slice(j)[j..],
                        );
                    }
                }
            }
            (curvature.metric.iter()).for_each(|metric| damping.add_ridge(&mut matrix, metric));
            held.add_curvature(&mut matrix, 1.0 - damping.blend);
            match Cholesky::new(matrix.as_ref()) {
                None if damping.tighten() => {}
                found => return Ok(found),
            }
        }
    }
}

fn moved(theta: &[f64], share: f64, step: &[f64]) -> Vec<f64> {
    let mut moved = theta.to_vec();
    add_scaled(&mut moved, share, step);
    moved
}
