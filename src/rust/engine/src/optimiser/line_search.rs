//! The backtracking line search that Newton's method and the quasi-Newton descent share.

use super::springs::Springs;
use super::{Loss, Position, ROUNDING, Restraints, Search, moved};
use crate::error::Result;
use crate::linalg::dot;

/// A step's change in the slope along it, over its promise, is 1 at the optimum and 2 as far beyond.
const OVERSHOT: f64 = 1.5;

impl<L: Loss> Search<'_, L> {
    /// Backtracks along `step` to a sufficient gain. Returns the position, and the share of
    /// `step` that leads there.
    pub(super) fn line_search(
        &self,
        here: &Position<L::Point>,
        step: &[f64],
        promise: f64,
        held: &Restraints,
        is_undamped: bool,
    ) -> Result<Option<(Position<L::Point>, f64)>> {
        let (barrier, springs) = (held.barrier.as_ref(), held.springs.as_ref());
        let bounded = |at: &Position<L::Point>| {
            let penalty = barrier.map_or(Some(0.0), |barrier| barrier.value(&at.theta));
            penalty.map_or(f64::INFINITY, |penalty| at.value + penalty)
        };
        let merit = |at: &Position<L::Point>| {
            let energy = springs.map_or(Some(0.0), |springs| springs.energy_at(&at.theta));
            energy.map_or(f64::INFINITY, |energy| bounded(at) + energy)
        };
        // Near the solution the gain is smaller than the loss's own error.
        let each = self.loss.rounding(&here.point) + self.loss.roughness();
        let error = ROUNDING * here.value.abs() + each * self.loss.persons();
        let ceiling = bounded(here) + springs.map_or(0.0, Springs::energy) + error;
        let inside = barrier.map_or(1.0, |barrier| barrier.longest_share(step));
        let limits = self.loss.step_limits(&here.point).into_iter().zip(step);
        let longest = (limits.map(|(limit, change)| limit / change.abs())).fold(inside, f64::min);
        // An integral's error may hide a step so far past the optimum that the next one comes back.
        // The gradient still shows it. A damped step is let go, since only a whole one ends the damping.
        let is_watched = self.loss.roughness() > 0.0 && is_undamped && promise < error;
        let slope = |at: &Position<L::Point>| dot(&self.loss.gradient(&at.point), step);
        let mut share = 1.0;
        while share > 1e-4 {
            let length = share * longest;
            let trial = Position::new(self.loss, moved(&here.theta, length, step))?;
            if let Some(trial) = trial
                && merit(&trial) <= ceiling - 0.05 * length * promise
                && !(is_watched && share > 0.3 && slope(&trial) - slope(here) > OVERSHOT * promise)
            {
                return Ok(Some((trial, length)));
            }
            share *= 0.4;
        }
        Ok(None)
    }
}
