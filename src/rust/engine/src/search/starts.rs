//! The search over starting values, for a model without classes.
//!
//! The first start comes from the data, and nearly always settles the fit. Random ones follow if
//! it does not converge, ends on a boundary or has a weak factor, where local optima are common.

use std::sync::OnceLock;

use faer::{ColRef, Mat};

use super::Plan;
use super::best::{Best, Tally};
use super::groups::{MANY_GROUPS, shared_parameters};
use crate::control::Control;
use crate::data::{Moments, Sample};
use crate::error::{Error, Result};
use crate::inference::identification::{
    check_identified, design_information, diagnose_singularity, is_clearly_identified,
};
use crate::linalg::mirror;
use crate::model::{Bounds, Formula, Model, Start, reflect_reversed_factors, weakest_factor};
use crate::normal::{NormalLoss, Prepared};
use crate::optimiser::{Goal, Loss, Position, Search};
use crate::random::Stream;

/// The most starts, and the most where a factor is weak.
const MOST_STARTS: usize = 9;
const MOST_WEAK_STARTS: usize = 40;
const MAX_INTEGRAL_STARTS: usize = 3;

/// How often a solution with reversed factors is reflected and searched again.
const MAX_REFLECTIONS: usize = 3;

/// A solution on a boundary must be the best of this many starts, and be reached twice.
const BOUNDARY_STARTS: usize = 5;

/// What a solution needs, inside the region and on its boundary: the strength below which a factor
/// is weak, and how many starts must then reach it, with two more for each that does not.
const WEAK: [(f64, usize); 2] = [(7.0, 5), (16.0, 13)];

/// Random starts run this many at a time on any machine, so that threads do not change the result.
const BATCH: usize = 2;
/// The squared distance, in information a person, that the rough search cannot resolve.
const SAME_LANDING: f64 = 5e-4;

/// From a poor start, this many steps along the metric come before Newton's.
pub const SCORING_STEPS: usize = 8;

/// A start that those steps leave this far behind the first is given up.
const BEHIND: f64 = 5.0;

/// Beyond this many missing patterns, a Hessian costs several steps without one.
const MANY_PATTERNS: usize = 20;

pub struct Problem<'a, L> {
    pub loss: &'a L,
    /// The loss for complete data at typical times, which is cheap and has nearly the same optimum.
    pub rough: &'a NormalLoss<'a>,
    pub data: &'a Prepared<'a>,
    /// Some persons' own values, as [`crate::data::Roster::designs`] gives them.
    pub designs: &'a [Vec<f64>],
    pub plan: &'a Plan,
}

/// Where the first start's rough search ended, and what the costly loss made of that.
/// A later start that lands there too has nothing new to find.
struct Landing {
    theta: Vec<f64>,
    metric: Mat<f64>,
    best: Best,
}

fn is_near([first, second]: [&[f64]; 2], metric: &Mat<f64>, persons: f64) -> bool {
    let difference = ColRef::from_slice(first) - ColRef::from_slice(second);
    difference.transpose() * metric * &difference < SAME_LANDING * persons
}

/// What makes a search try further starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Restarts {
    /// No convergence, a boundary, a weak factor or a knot.
    Thorough,
    /// Only no convergence. This is for an integral, whose surrogate has had the thorough search.
    OnFailure,
}

/// Makes `attempt`s, each with its plan and its number, until the best is settled.
pub fn search_starts(
    model: &Model,
    samples: &[Sample],
    (plan, restarts): (&Plan, Restarts),
    control: Control,
    attempt: impl Fn(&Plan, usize) -> Result<Option<Best>> + Sync,
) -> Result<Best> {
    let persons: Vec<f64> = samples.iter().map(|sample| sample.persons).collect();
    // Loadings with given starts are not shaken, so more starts would say nothing about them.
    // Those that many groups share are not left to any one group's sample.
    let shared = (model.groups() >= MANY_GROUPS).then(|| shared_parameters(model));
    let is_open = |k: usize| {
        plan.given.get(k).is_none_or(Option::is_none) && shared.as_ref().is_none_or(|own| !own[k])
    };
    let is_settled = |best: &Best, made: usize| {
        let Tally {
            starts,
            replications,
            ..
        } = best.tally;
        if restarts == Restarts::OnFailure {
            return best.converged || made >= MAX_INTEGRAL_STARTS;
        }
        // A knot may have an optimum between any two times.
        if model.formulas().any(Formula::is_knot) {
            return made >= MOST_STARTS && replications > 1 || made >= 2 * MOST_STARTS;
        }
        let is_held = plan.bounded && !best.boundaries.is_empty();
        let (weak, agreeing) = WEAK[usize::from(is_held)];
        if best.converged && weakest_factor(model, &best.theta, &persons, is_open) < weak {
            return replications >= agreeing + 2 * (starts - replications);
        }
        let confirmed = starts >= BOUNDARY_STARTS && replications > 1;
        made >= MOST_STARTS || best.converged && (!is_held || confirmed)
    };
    let most = plan.starts.unwrap_or(MOST_WEAK_STARTS);
    let mut best = attempt(plan, 0)?;
    for first in (1..most).step_by(BATCH) {
        let is_done = || {
            best.as_ref()
                .map_or(first >= MOST_STARTS, |best| is_settled(best, first))
        };
        if plan.starts.is_none() && is_done() {
            break;
        }
        let batch = control.map(BATCH.min(most - first), |k| attempt(plan, first + k))?;
        best = best
            .into_iter()
            .chain(batch.into_iter().flatten())
            .reduce(Best::merge);
    }
    let mut best = best.ok_or(Error::Singular)?;
    for _ in (0..MAX_REFLECTIONS).filter(|_| !plan.is_refit) {
        let Some(theta) = reflect_reversed_factors(model, &best.theta) else {
            break;
        };
        match attempt(&plan.starting_at(&theta), 1)? {
            Some(other) if !best.is_same(&other) && other.rank(&best).is_lt() => {
                best = best.merge(other);
            }
            _ => break,
        }
    }
    // Rounding error can hide a singular model from the factorization.
    match (!best.converged).then(|| diagnose_singularity(model)) {
        None | Some(Error::Singular) => best.check_constraints(model),
        Some(error) => Err(error),
    }
}

/// The start with this number, and the region that holds it. Only the first is not shaken.
pub fn numbered_start(
    model: &Model,
    moments: &[Moments],
    plan: &Plan,
    number: usize,
) -> Result<(Start, Bounds)> {
    let mut noise = (number > 0).then(|| Stream::new(0, number));
    let mut start = Start::new(model, moments, &plan.given, noise.as_mut());
    if let Some(noise) = &mut noise {
        start.jitter(model, |_| 0.1, noise);
    }
    let region = start.settle(model, moments, plan.bounded)?;
    Ok((start, region))
}

/// Searches on a loss without a surrogate. Steps along its metric screen each start, and `optimize`
/// takes the promising ones to their optimum.
pub struct DirectSearch<'a, L, F> {
    loss: &'a L,
    bounded: bool,
    control: Control<'a>,
    optimize: F,
    /// The first screened start, and its solution.
    first: OnceLock<(Vec<f64>, Best)>,
}

impl<'a, L: Loss, F> DirectSearch<'a, L, F>
where
    F: Fn(Vec<f64>, &Bounds) -> Result<Best>,
{
    pub fn new(loss: &'a L, bounded: bool, control: Control<'a>, optimize: F) -> Self {
        Self {
            loss,
            bounded,
            control,
            optimize,
            first: OnceLock::new(),
        }
    }

    /// `None` if the loss is not defined at `start`, or stays far above the first solution.
    pub fn attempt(&self, (start, region): (Start, Bounds), number: usize) -> Result<Option<Best>> {
        let Some(position) = Position::new(self.loss, start.theta)? else {
            return Ok(None);
        };
        let goal = Goal::Screen(SCORING_STEPS * if number == 0 { 1 } else { 2 });
        let search = Search::new(
            self.loss,
            region.if_bounded(self.bounded),
            goal,
            self.control,
        );
        let near = search.minimise(position, None)?.position;
        if let Some((theta, best)) = self.first.get() {
            if near.value > best.value + BEHIND {
                return Ok(None);
            }
            let mut metric = self.loss.metric(&near.point)?;
            mirror(&mut metric);
            // A knot's optima lie close together, so this nearness does not grow with the sample.
            if is_near([theta, &near.theta], &metric, 40.0) {
                return Ok(Some(best.clone()));
            }
        }
        self.finish(near.theta, &region, number).map(Some)
    }

    /// Finishes a screened start. Later starts are compared with the one whose `number` is 0.
    pub fn finish(&self, theta: Vec<f64>, region: &Bounds, number: usize) -> Result<Best> {
        let best = (self.optimize)(theta.clone(), region)?;
        if number == 0 && best.converged {
            self.first.get_or_init(|| (theta, best.clone()));
        }
        Ok(best)
    }
}

/// The search for a normal loss that has no rough form.
pub fn solve_directly<L: Loss + Sync>(
    loss: &L,
    model: &Model,
    data: &Prepared,
    plan: &Plan,
    control: Control,
) -> Result<Best> {
    let direct = DirectSearch::new(loss, plan.bounded, control, |theta, region| {
        let near = Position::new(loss, theta)?.ok_or(Error::Singular)?;
        let search = Search::new(
            loss,
            region.if_bounded(plan.bounded),
            Goal::Optimum,
            control,
        );
        Ok(Best::new(loss, search.minimise(near, None)?, region))
    });
    search_starts(
        model,
        data.samples,
        (plan, Restarts::Thorough),
        control,
        |plan, number| direct.attempt(numbered_start(model, &data.moments, plan, number)?, number),
    )
}

impl<L: Loss + Sync> Problem<'_, L> {
    pub fn solve(&self) -> Result<Best> {
        let first = OnceLock::new();
        let (model, control) = (self.rough.model, self.rough.control);
        search_starts(
            model,
            self.data.samples,
            (self.plan, Restarts::Thorough),
            control,
            |plan, number| self.attempt(plan, number, &first),
        )
    }

    /// `None` if the loss is not defined at this start.
    fn attempt(
        &self,
        plan: &Plan,
        number: usize,
        first: &OnceLock<Landing>,
    ) -> Result<Option<Best>> {
        let (model, control, samples) = (self.rough.model, self.rough.control, self.data.samples);
        let (start, region) = numbered_start(model, &self.data.moments, plan, number)?;
        let Some(position) = Position::new(self.rough, start.theta.clone())? else {
            return Ok(None);
        };
        let metric = self.rough.metric(&position.point)?;
        // The first step's metric settles the identification of nearly every model.
        let covered = || !samples.iter().any(Sample::has_gaps);
        if number == 0 && !(covered() && is_clearly_identified(model, &start.theta, &metric)) {
            check_identified(
                model,
                start,
                design_information(model, samples, self.designs, control),
            )?;
        }
        let bounds = region.if_bounded(self.plan.bounded);
        let exact = samples.iter().all(Sample::is_complete) && !model.needs_persons();
        let goal = if exact {
            Goal::Optimum
        } else {
            Goal::Neighbourhood
        };
        let near =
            Search::new(self.rough, bounds, goal, control).minimise(position, Some(metric))?;
        if exact {
            return Ok(Some(Best::new(self.rough, near, &region)));
        }
        if let Some(first) = first.get().filter(|first| {
            is_near(
                [&first.theta, &near.position.theta],
                &first.metric,
                self.loss.persons(),
            )
        }) {
            let mut best = first.best.clone();
            best.tally.iterations = near.iterations;
            return Ok(Some(best));
        }
        let search = Search::new(self.loss, bounds, Goal::Optimum, control);
        let patterns =
            (samples.iter().flat_map(|sample| &sample.blocks)).map(|block| block.patterns.len());
        let is_costly = model.needs_persons() || patterns.sum::<usize>() > MANY_PATTERNS;
        let position = match Position::new(self.loss, near.position.theta.clone())? {
            Some(position) if is_costly => search.approach(position)?,
            other => other,
        };
        let Some(position) = position else {
            return Ok(None);
        };
        let mut best = Best::new(self.loss, search.minimise(position, None)?, &region);
        best.tally.iterations += near.iterations;
        if number == 0 && best.converged && !best.boundaries.is_empty() {
            let mut metric = self.rough.metric(&near.position.point)?;
            mirror(&mut metric);
            first.get_or_init(|| Landing {
                theta: near.position.theta,
                metric,
                best: best.clone(),
            });
        }
        Ok(Some(best))
    }
}
