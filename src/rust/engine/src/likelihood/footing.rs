//! The starts of a likelihood over persons, from what the data say without it.

use faer::Mat;

use super::Likelihood;
use crate::control::Control;
use crate::data::{Moments, Sample};
use crate::error::{Error, Result};
use crate::inference::identification::{
    check_identified, design_information, is_clearly_identified,
};
use crate::model::gaps::{absent_parameters, set_aside};
use crate::model::{Bounds, Formula, Model, Start};
use crate::normal::{NormalLoss, Prepared};
use crate::optimiser::{Goal, Loss, Position, Search};
use crate::persons::{Integrator, PersonLoss};
use crate::search::classes::ladder::{Ground, Ladder};
use crate::search::starts::{
    DirectSearch, Problem, Restarts, SCORING_STEPS, numbered_start, search_starts, solve_directly,
};
use crate::search::{Best, Plan, classes};
use crate::squares::Squares;

/// A fit changes its integrator's rule at most this often.
const MOST_RULES: usize = 3;

/// A cheap loss with nearly the same optimum.
enum Rough<'a> {
    /// The normal loss for complete data at typical times.
    Normal(Prepared<'a>),
    Squares(Squares<'a>),
}

pub struct Footing<'a> {
    likelihood: Likelihood<'a>,
    rough: Rough<'a>,
    pub plan: Plan,
}

impl<'a> Footing<'a> {
    pub fn new(model: &Model, likelihood: Likelihood<'a>) -> Result<Self> {
        let Likelihood {
            study,
            options,
            control,
        } = likelihood;
        let is_ample = |sample: &Sample| sample.is_complete() && sample.count > 2 * sample.outcomes;
        Ok(Self {
            likelihood,
            rough: match model.is_normal() {
                true if model.has_own_values() && !study.samples.iter().all(is_ample) => {
                    Rough::Normal(Prepared::pairwise(&study.samples)?)
                }
                true => Rough::Normal(Prepared::new(&study.samples, control)?),
                false => Rough::Squares(Squares::new(model, study, options, control)?),
            },
            plan: Plan {
                // An integral needs factors with a proper covariance matrix.
                bounded: options.plan.bounded || !model.is_normal(),
                ..options.plan.clone()
            },
        })
    }

    /// Each group's.
    pub fn moments(&self) -> Vec<Moments> {
        match &self.rough {
            Rough::Normal(data) => data.moments.clone(),
            Rough::Squares(squares) => squares.moments(),
        }
    }

    pub fn loss<'m>(&'m self, model: &'m Model) -> Result<PersonLoss<'m>> {
        let completed = match &self.rough {
            Rough::Normal(data) => data.completed(),
            Rough::Squares(_) => &[],
        };
        let Likelihood { study, control, .. } = self.likelihood;
        Ok(PersonLoss::new(model, study.roster()?, completed, control))
    }

    /// The rungs of a search for classes. The model is checked for identification on the way.
    pub fn ladder(&self, loss: &PersonLoss) -> Result<Ladder<'_>> {
        let (model, control) = (loss.model, loss.control);
        if !loss.has_typical_person() {
            let ground =
                Ground::unfitted(self.checked_start(loss)?, &self.likelihood.study.samples);
            return Ladder::new(loss, ground, &self.plan);
        }
        let data = match &self.rough {
            Rough::Squares(squares) => {
                return Ladder::new(loss, squares.ground(model, &self.plan)?, &self.plan);
            }
            Rough::Normal(data) => data,
        };
        let samples = (0..model.components.len()).map(|k| {
            let (group, first) = (k / model.classes, data.samples[0].persons);
            let persons = 100.0 * data.samples[group].persons / first;
            Sample::from_moments(data.moments[group].clone(), model.nodes.outcomes, persons)
        });
        let samples = &samples.collect::<Option<Vec<_>>>().ok_or(Error::Singular)?;
        let start = numbered_start(model, &data.moments, &self.plan, 0)?;
        let ground = Ground::new(
            &NormalLoss::new(model, samples, control),
            start,
            data.samples,
            control,
        )?;
        let ladder = Ladder::new(loss, ground, &self.plan)?;
        if !self.plan.is_refit {
            let (base, designs) = (
                ladder.rungs[model.classes - 1].base.clone(),
                loss.roster.designs(),
            );
            check_identified(
                model,
                base,
                design_information(model, data.samples, &designs, control),
            )?;
        }
        Ok(ladder)
    }

    /// A start without a rough search, for a model that these persons' own values must identify.
    fn checked_start(&self, loss: &PersonLoss) -> Result<(Start, Bounds)> {
        let (model, plan) = (loss.model, &self.plan);
        let (start, region) = match &self.rough {
            Rough::Normal(data) => numbered_start(model, &data.moments, plan, 0)?,
            Rough::Squares(squares) => squares.direct_start(model, plan, 0)?,
        };
        let absent = absent_parameters(model, &self.likelihood.study.samples);
        let information = |theta: &[f64]| {
            let found = loss
                .evaluate(theta)?
                .map(|own| loss.metric(&own.1))
                .transpose()?;
            Ok(found.map(|mut information| {
                set_aside(&mut information, &absent);
                information
            }))
        };
        let is_clear = |own: Mat<f64>| is_clearly_identified(model, &start.theta, &own);
        if !plan.is_refit && !information(&start.theta)?.is_some_and(is_clear) {
            check_identified(model, start.clone(), information)?;
        }
        Ok((start, region))
    }

    /// The first start of an integral. Least squares give it, unless the likelihood is not defined
    /// there or, with definition variables, is higher at the direct start.
    fn integral_start(&self, loss: &PersonLoss, squares: &Squares) -> Result<(Vec<f64>, Bounds)> {
        let (model, plan) = (loss.model, &self.plan);
        if loss.has_typical_person() {
            let start = squares.start(model, plan)?;
            if loss.evaluate(&start.0)?.is_some() {
                return Ok(start);
            }
        }
        let (start, region) = self.checked_start(loss)?;
        if plan.is_refit {
            return Ok((start.theta, region));
        }
        let typical = match squares.typical_start(model, plan, &start.theta) {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            // A typical person need not identify the model.
            result => result.ok().filter(|theta| region.contains(theta)),
        };
        let mut positions = Vec::new();
        for theta in typical.into_iter().chain([start.theta]) {
            positions.extend(Position::new(loss, theta)?);
        }
        let best = positions
            .into_iter()
            .min_by(|a, b| a.value.total_cmp(&b.value));
        let search = Search::new(loss, &region, Goal::Screen(SCORING_STEPS), loss.control);
        let near = search
            .minimise(best.ok_or(Error::Singular)?, None)?
            .position
            .theta;
        if !model.formulas().any(Formula::is_knot) {
            return Ok((near, region));
        }
        // Least squares hold a knot fixed, so its local optima are searched on the cheaper integral.
        let optimize = |theta, region: &Bounds| {
            let start = Position::new(loss, theta)?.ok_or(Error::Singular)?;
            let search = Search::new(loss, region, Goal::Neighbourhood, loss.control);
            Ok(Best::new(loss, search.minimise(start, None)?, region))
        };
        let best = self.search_integral(
            (loss, squares),
            (plan, Restarts::Thorough),
            (&near, &region),
            optimize,
        )?;
        Ok((best.theta, region))
    }

    /// The multistart of an integral. `optimize` takes the first start `theta`, and any later one,
    /// to its optimum.
    fn search_integral(
        &self,
        (loss, squares): (&PersonLoss, &Squares),
        restarts: (&Plan, Restarts),
        (theta, region): (&[f64], &Bounds),
        optimize: impl Fn(Vec<f64>, &Bounds) -> Result<Best> + Sync,
    ) -> Result<Best> {
        let (model, samples) = (loss.model, &self.likelihood.study.samples);
        let direct = DirectSearch::new(loss, self.plan.bounded, loss.control, optimize);
        search_starts(
            model,
            samples,
            restarts,
            loss.control,
            |plan, number| match number {
                0 => direct.finish(theta.to_vec(), region, 0).map(Some),
                _ => direct.attempt(squares.direct_start(model, plan, number)?, number),
            },
        )
    }

    /// The best solution and, if a parameter could run off without limit, a point at which the
    /// loss's metric shows how much information to expect.
    pub fn solve(&self, loss: &PersonLoss) -> Result<(Best, Option<Vec<f64>>)> {
        let (model, plan, control) = (loss.model, &self.plan, loss.control);
        if model.classes > 1 {
            let ladder = &self.ladder(loss)?;
            let mut best = classes::solve(loss, ladder, plan)?;
            if !model.is_normal() && !plan.is_refit {
                best.integral = Some(loss.exact_at(&best.theta)?.describe(&best.theta)?);
            }
            // A threshold that runs off takes its own metric with it.
            let reference = if model.is_normal() {
                &best.theta
            } else {
                &ladder.rungs[model.classes - 1].base.theta
            };
            return Ok((best.clone(), Some(reference.clone())));
        }
        let squares = match &self.rough {
            Rough::Squares(squares) => squares,
            Rough::Normal(data) if !loss.has_typical_person() => {
                self.checked_start(loss)?;
                return Ok((solve_directly(loss, model, data, plan, control)?, None));
            }
            Rough::Normal(data) => {
                let best =
                    solve_normal(loss, (model, plan), data, &loss.roster.designs(), control)?;
                return Ok((best, None));
            }
        };
        let (theta, region) = self.integral_start(loss, squares)?;
        // A number of `starts` from the user applies to the surrogate, if there is one.
        let has_surrogate = loss.has_typical_person() || model.formulas().any(Formula::is_knot);
        let plan = &Plan {
            starts: plan.starts.filter(|&count| count == 1 || !has_surrogate),
            ..plan.clone()
        };
        let optimize = |theta, region: &Bounds| refine(loss, theta, region);
        let best = self.search_integral(
            (loss, squares),
            (plan, Restarts::OnFailure),
            (&theta, &region),
            optimize,
        )?;
        // Far from the data, the scores' products say nothing of the information.
        let is_near = loss
            .evaluate(&theta)?
            .is_some_and(|own| own.0 < best.value + loss.persons());
        Ok((best, is_near.then_some(theta)))
    }
}

/// Newton's method on an integral, by a rule that is fine enough where it ends.
fn refine(loss: &PersonLoss, mut theta: Vec<f64>, region: &Bounds) -> Result<Best> {
    // Far from the solution a grid may be badly off, and propagation's derivatives still agree.
    if loss.integrator.points().is_none()
        && Integrator::of(loss.model).points().is_some()
        && let Some(start) = Position::new(loss, theta.clone())?
    {
        theta = Search::new(loss, region, Goal::Neighbourhood, loss.control)
            .minimise(start, None)?
            .position
            .theta;
    }
    let (mut loss, mut iterations, mut rounds) = (loss.exact_at(&theta)?, 0, 0);
    loop {
        let position = Position::new(&loss, theta)?.ok_or(Error::Singular)?;
        let solution =
            Search::new(&loss, region, Goal::Refinement, loss.control).minimise(position, None)?;
        let (mut best, used) = (Best::new(&loss, solution, region), loss.integrator.points());
        (iterations, rounds) = (iterations + best.tally.iterations, rounds + 1);
        // A grid that has stalled has met items that are nearly steps in their factors.
        if !best.converged && used.is_some_and(|points| points > 1) {
            (loss.integrator, loss.error) = (Integrator::PROPAGATION, 0.0);
            (theta, rounds) = (best.theta, MOST_RULES - 1);
            continue;
        }
        let needed = loss.exact_at(&best.theta)?;
        let wanted = needed.integrator.points();
        if wanted.is_some() == used.is_some() && wanted <= used || rounds == MOST_RULES {
            best.integral = Some(
                PersonLoss {
                    error: needed.error,
                    ..loss
                }
                .describe(&best.theta)?,
            );
            best.tally.iterations = iterations;
            return Ok(best);
        }
        (loss, theta) = (needed, best.theta);
    }
}

/// A model without classes, by any normal `loss`. `designs` are as for [`Problem`].
pub fn solve_normal<L: Loss + Sync>(
    loss: &L,
    (model, plan): (&Model, &Plan),
    data: &Prepared,
    designs: &[Vec<f64>],
    control: Control,
) -> Result<Best> {
    let rough = &NormalLoss::new(model, data.completed(), control);
    Problem {
        loss,
        rough,
        data,
        designs,
        plan,
    }
    .solve()
}
