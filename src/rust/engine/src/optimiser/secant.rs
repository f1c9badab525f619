//! A descent that needs no Hessian, for trying many starts.
//!
//! Its first steps follow the loss's metric, which for a mixture makes them EM steps. Later ones
//! correct that metric by damped BFGS updates. It can be stopped, compared and resumed.

use faer::Mat;

use super::barrier::Barrier;
use super::{Loss, Position, Restraints, Search, moved};
use crate::error::Result;
use crate::linalg::{Cholesky, add_scaled, dot, mirror};

/// The barrier's first weight for each person, and its limits in units of log-likelihood. A heavier
/// one would outweigh a small class.
const FIRST_WEIGHT: f64 = 1e-4;
const HEAVIEST: f64 = 0.3;
const LIGHTEST: f64 = 1e-4;

/// An approach ends after this many steps, or after one that promises this little for each person.
const APPROACH_STEPS: usize = 16;
const APPROACHED: f64 = 1e-12;

pub struct Descent<'a, P> {
    pub position: Position<P>,
    /// The gain that the latest step promised, with what the barrier and the springs still hold back.
    pub promise: f64,
    pub steps: usize,
    /// How many more steps take the metric afresh.
    fresh: usize,
    curvature: Mat<f64>,
    /// `None` before the first step.
    held: Option<Restraints<'a>>,
}

impl<P> Descent<'_, P> {
    pub fn new(position: Position<P>, metric_steps: usize) -> Self {
        Self {
            position,
            promise: f64::INFINITY,
            steps: 0,
            fresh: metric_steps.max(1),
            curvature: Mat::new(),
            held: None,
        }
    }

    /// Learns from the `change` in the gradient over `step`, and stays positive definite (Powell).
    fn update(&mut self, step: &[f64], mut change: Vec<f64>) {
        let expected: Vec<f64> = (0..step.len())
            .map(|j| dot(self.curvature.col_as_slice(j), step))
            .collect();
        let (before, mut after) = (dot(step, &expected), dot(step, &change));
        if after < 0.2 * before {
            let kept = 0.8 * before / (before - after);
            (change.iter_mut().zip(&expected))
                .for_each(|(change, expected)| *change = kept * *change + (1.0 - kept) * expected);
            after = 0.2 * before;
        }
        for j in (0..step.len()).filter(|_| before > 0.0) {
            let column = self.curvature.col_as_slice_mut(j);
            add_scaled(column, change[j] / after, &change);
            add_scaled(column, -expected[j] / before, &expected);
        }
    }
}

impl<'a, L: Loss> Search<'a, L> {
    /// A position from which Newton's method needs only one Hessian, if the metric is nearly that
    /// and no bound or constraint is in the way. Otherwise it is `start`, or one on the way.
    pub fn approach(&self, start: Position<L::Point>) -> Result<Option<Position<L::Point>>> {
        let (theta, mut state) = (start.theta.clone(), Descent::new(start, 1));
        let is_free = self.loss.model().is_none_or(|own| !own.is_constrained());
        while is_free
            && state.steps < APPROACH_STEPS
            && state.promise > APPROACHED * self.loss.persons()
            && self.descend(&mut state)?
        {
            if (state.held.as_ref()).is_some_and(|held| held.barrier.is_some()) {
                return Position::new(self.loss, theta);
            }
        }
        Ok(Some(state.position))
    }

    /// Takes one step. False if there is none to take.
    pub fn descend(&self, state: &mut Descent<'a, L::Point>) -> Result<bool> {
        self.control.check()?;
        let (here, is_fresh) = (&state.position, state.fresh > 0);
        if self.loss.is_degenerate(&here.point) {
            return Ok(false);
        }
        if is_fresh {
            state.curvature = self.loss.step_metric(&here.point)?;
            mirror(&mut state.curvature);
            state.fresh -= 1;
        }
        state.steps += 1;
        let gradient = self.loss.gradient(&here.point);
        let Some(mut held) = (state.held.take()).or_else(|| self.restraints(&here.theta, true))
        else {
            return Ok(false);
        };
        let direction = self.direction(state, &mut held, &gradient);
        let search = |(step, promise): &(Vec<f64>, f64)| {
            self.line_search(&state.position, step, *promise, &held, false)
        };
        let found = direction.as_ref().map(search).transpose()?.flatten();
        let Some(((step, promise), (next, share))) = direction.zip(found) else {
            (state.fresh, state.held) = (1, Some(held));
            return Ok(!is_fresh);
        };
        state.promise = promise + held.barrier.as_ref().map_or(0.0, |barrier| barrier.weight);
        let mut change = self.loss.gradient(&next.point);
        add_scaled(&mut change, -1.0, &gradient);
        let taken: Vec<f64> = step.iter().map(|part| share * part).collect();
        state.update(&taken, change);
        state.position = next;
        let mut goes_on = held.advance(&state.position.theta, &step);
        (held.barrier.iter_mut()).for_each(|barrier| barrier.make_room(share, promise, HEAVIEST));
        if let Some(springs) = &mut held.springs {
            state.promise += springs.debt();
            goes_on &= promise >= 0.3 * springs.strain() || springs.tighten();
        }
        state.held = Some(held);
        Ok(goes_on)
    }

    /// The step and the gain that it promises, with the barrier raised or lightened as they ask.
    fn direction(
        &self,
        state: &Descent<'a, L::Point>,
        held: &mut Restraints<'a>,
        gradient: &[f64],
    ) -> Option<(Vec<f64>, f64)> {
        let theta = &state.position.theta;
        loop {
            if let Some(barrier) = &mut held.barrier
                && state.promise < 2.0 * barrier.weight
                && barrier.weight != LIGHTEST
            {
                barrier.reduce_weight(f64::max(LIGHTEST, 0.1 * barrier.weight), theta);
            }
            let mut matrix = state.curvature.clone();
            held.add_curvature(&mut matrix, 0.0);
            let descent = held.descent(gradient);
            // The ridge keeps an approximate gradient's error from driving a flat direction.
            let ridge = 1e-10 + 10.0 * self.loss.roughness().min(1e-5);
            let step = Cholesky::with_ridge(matrix.as_ref(), ridge)?.solve_vector(&descent);
            if held.barrier.is_some() || self.bounds.contains(&moved(theta, 1.05, &step)) {
                let promise = dot(&step, &descent);
                return Some((step, promise));
            }
            let weight = HEAVIEST.min(FIRST_WEIGHT * self.loss.persons());
            held.barrier = Some(Barrier::new(self.bounds, theta, weight)?);
        }
    }
}
