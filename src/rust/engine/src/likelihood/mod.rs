//! Maximum likelihood: by missing patterns where that serves, and otherwise person by person.

mod canonical_draws;
mod cluster_scores;
mod footing;
mod free_means;
mod incomplete;
mod indices;
mod sandwich;
mod saturated;
mod score_test;
mod unstructured;

use faer::Mat;

use crate::control::Control;
use crate::data::{Moments, Sample, Source, Study};
use crate::error::{Error, Result};
use crate::estimator::{Estimator, Fit, Fitted, Method, Options, REPRODUCED};
use crate::inference::Covariance;
use crate::inference::indices::Test;
use crate::inference::modification::ScoreParts;
use crate::model::gaps::{absent_at, absent_parameters, clear};
use crate::model::{Formula, Model, Value};
use crate::normal::{Information, NormalLoss, Prepared};
use crate::optimiser::Loss;
use crate::persons::{Integrator, Pass, PersonLoss};
use crate::search::groups::by_groups;
use crate::search::profile::Profile;
use crate::search::{Best, Plan};
use crate::squares::Squares;
use cluster_scores::ClusterScores;
pub(crate) use footing::Footing;
use footing::solve_normal;
use free_means::FreeMeans;
use indices::Solution;

/// An absent parameter is given this share of the information that complete data would hold on it.
/// That is far above rounding error, and too little to pass through a bound to the others.
const STEADYING: f64 = 1e-8;

#[derive(Clone, Copy)]
pub(crate) struct Likelihood<'a> {
    pub study: &'a Study<'a>,
    pub options: &'a Options,
    pub control: Control<'a>,
}

impl Likelihood<'_> {
    /// Whether the errors are sandwich estimates.
    fn is_robust(&self, model: &Model) -> bool {
        self.options.method == Method::Mlr || model.classes > 1
    }

    fn by_patterns(
        &self,
        (model, plan): (&Model, &Plan),
        data: &Prepared,
        absent: &[usize],
    ) -> Result<(Best, Covariance)> {
        let loss = &pattern_loss(model, data, self.control);
        let solve = |(model, plan): (&Model, &Plan), data: &Prepared| {
            let loss = &pattern_loss(model, data, self.control);
            solve_normal(loss, (model, plan), data, &[Vec::new()], self.control)
        };
        let mut best = by_groups(
            (model, plan),
            self.control,
            |group, own| solve(own, &data.of_group(group)),
            || solve((model, plan), data),
        )?;
        if let Some(smooth) = &without_corners(model)? {
            exchange_hessians(&mut best, loss, &pattern_loss(smooth, data, self.control))?;
        }
        let covariance = self.covariance(loss, model, &mut best, absent)?;
        Ok((best, covariance))
    }

    /// The inverse of the Hessian, which is first made invertible in the `absent` parameters.
    fn covariance<L: Loss>(
        &self,
        loss: &L,
        model: &Model,
        best: &mut Best,
        absent: &[usize],
    ) -> Result<Covariance> {
        if self.options.plan.is_refit {
            return Ok(Covariance::none());
        }
        if !absent.is_empty() {
            let metric = metric_at(loss, &best.theta)?;
            (absent.iter()).for_each(|&k| best.hessian[(k, k)] += STEADYING * metric[(k, k)]);
        }
        best.covariance(model)
    }

    fn by_persons(
        &self,
        model: &Model,
        footing: &Footing,
        absent: &[usize],
    ) -> Result<(Best, Covariance)> {
        let loss = &footing.loss(model)?;
        let (mut best, reference) = footing.solve(loss)?;
        if let Some(model) = &without_corners(model)? {
            let exact = loss.exact_at(&best.theta)?;
            exchange_hessians(&mut best, &exact, &PersonLoss { model, ..exact })?;
        }
        let covariance = self.covariance(loss, model, &mut best, absent)?;
        Ok(match reference.filter(|_| !self.options.plan.is_refit) {
            Some(reference) => (best, covariance.against(&metric_at(loss, &reference)?)),
            None => (best, covariance),
        })
    }

    /// Leaves out of the search any means that have a closed form.
    fn by_moments(
        &self,
        model: &Model,
        data: &Prepared,
        absent: &[usize],
    ) -> Result<(Best, Covariance)> {
        let (plan, samples) = (&self.options.plan, data.samples);
        let Some(free) = FreeMeans::new(model, samples) else {
            return self.by_patterns((model, plan), data, absent);
        };
        let centred: Vec<Sample> = samples.iter().filter_map(Sample::without_means).collect();
        let smaller = (&free.model, &free.plan(plan));
        free.restore(
            self.by_patterns(smaller, &Prepared::of_moments(&centred), &[]),
            samples,
        )
    }

    /// The fit, with sandwich errors where they are due.
    fn finish(
        &self,
        model: &Model,
        (best, mut covariance): (Best, Covariance),
        absent: Vec<usize>,
        moments: &[Moments],
    ) -> Result<Fit> {
        if self.is_robust(model) && !self.options.plan.is_refit {
            let pass = Pass::new(model, &best.theta, self.control);
            covariance =
                covariance.sandwich(&pass.score_products(self.study.roster()?)?, self.control)?;
        }
        Fit::new(model, best, covariance, absent, (self.study, moments))
    }

    /// The parameters at which a `wide` normal model has the moments of a `narrow` one, if there are any.
    fn reproduce(&self, wide: Fitted, narrow: Fitted) -> Result<Option<Vec<f64>>> {
        let implied = narrow.0.implied(narrow.1).ok_or(Error::Singular)?;
        let moments: Vec<_> = (self.study.samples.iter().zip(implied))
            .map(|(sample, implied)| (implied.joint(&sample.summary), sample.persons))
            .collect();
        let study = &Study::new(Source::Moments(wide.0.outcomes(), &moments), self.control)?;
        let loss = NormalLoss::new(narrow.0, &study.samples, self.control);
        let least = loss.evaluate(narrow.1)?.ok_or(Error::Singular)?.0;
        let options = &(self.options).with_plan(self.options.plan.for_reproducing(wide.1));
        let found = Likelihood {
            study,
            options,
            ..*self
        }
        .fit(wide.0)?;
        Ok((found.value - least < REPRODUCED).then_some(found.theta))
    }

    /// With `uses_products`, the information is the outer product of the cases' scores.
    fn compute_score_parts(
        &self,
        (model, theta): Fitted,
        uses_products: bool,
    ) -> Result<ScoreParts> {
        let (samples, pass) = (&self.study.samples, Pass::new(model, theta, self.control));
        // Only one class of normal items has an expected information in closed form.
        let is_expected = model.classes == 1 && model.is_normal();
        let pass = pass.by(if is_expected {
            Integrator::of(model)
        } else {
            pass.integrator
        });
        let (gradient, mut information) = if model.needs_persons() {
            let roster = self.study.roster()?;
            let loss = PersonLoss {
                integrator: pass.integrator,
                ..PersonLoss::new(model, roster, samples, self.control)
            };
            let kind = if is_expected {
                Information::Expected
            } else {
                Information::Observed
            };
            let point = loss.evaluate(theta)?.ok_or(Error::Singular)?.1;
            let information = match uses_products {
                true => loss.metric(&point)?,
                false => pass.information(roster, kind)?,
            };
            (loss.gradient(&point), information)
        } else {
            expected_derivatives((model, theta), samples, self.control)?
        };
        let mut products = (self.is_robust(model) || !is_expected)
            .then(|| pass.score_products(self.study.roster()?))
            .transpose()?;
        if let Some(products) = products.as_mut().filter(|_| uses_products) {
            // Bessel's correction, because the projection is then fitted to these same scores.
            let case_count = self.study.roster()?.persons as f64;
            *products *= faer::Scale(
                case_count / (case_count - self.options.plan.given.len() as f64).max(1.0),
            );
        }
        let absent = absent_at(model, Some(theta), samples);
        (products.iter_mut().chain([&mut information])).for_each(|matrix| clear(matrix, &absent));
        Ok(ScoreParts {
            gradient,
            information,
            products,
        })
    }

    fn clusters<'m>(&'m self, (model, theta): Fitted<'m>) -> Result<ClusterScores<'m>> {
        Ok(ClusterScores {
            // Two models' scores must come from one integrator to be compared.
            pass: Pass::new(model, theta, self.control).by(match model.is_normal() {
                true => Integrator::for_results(model),
                false => Integrator::PROPAGATION,
            }),
            roster: self.study.roster()?,
            samples: &self.study.samples,
        })
    }
}

impl Estimator for Likelihood<'_> {
    fn fit(&self, model: &Model) -> Result<Fit> {
        let (samples, control) = (&self.study.samples, self.control);
        let absent = absent_parameters(model, samples);
        if model.needs_persons() {
            let footing = Footing::new(model, *self)?;
            let found = self.by_persons(model, &footing, &absent)?;
            let solution = Solution::new(&found, &absent);
            let mut fit = self.finish(model, found, absent, &footing.moments())?;
            if !model.is_normal() && !self.options.plan.is_refit {
                saturated::add_tests(self, model, &footing, &solution, &mut fit)?;
            }
            return Ok(fit);
        }
        let data = &Prepared::new(samples, control)?;
        let found = self.by_moments(model, data, &absent)?;
        if self.options.plan.is_refit {
            return self.finish(model, found, absent, &data.moments);
        }
        let solution = Solution::new(&found, &absent);
        let fit = self.finish(model, found, absent, &data.moments)?;
        Ok(Fit {
            indices: Some(self.compute_normal_indices(model, &solution, &fit, data)?),
            ..fit
        })
    }

    fn score_parts(&self, fitted: Fitted) -> Result<ScoreParts> {
        // Away from its optimum, the observed information depends on the parameterization, and a
        // test would depend on which group is the reference. The scores' products do not.
        self.compute_score_parts(fitted, fitted.0.classes == 1 && !fitted.0.is_normal())
    }

    fn profile(&self, profile: &Profile) -> Result<Vec<f64>> {
        let (model, control) = (profile.model, self.control);
        let robust = (self.options.method == Method::Mlr)
            .then(|| self.compute_score_parts((model, profile.theta), false))
            .transpose()?;
        if model.needs_persons() {
            let footing = Footing::new(model, *self)?;
            let profile = Profile {
                plan: &footing.plan,
                ..*profile
            };
            return profile.limits(
                &footing.loss(model)?.exact_at(profile.theta)?,
                &footing.moments(),
                robust,
                control,
            );
        }
        let data = &Prepared::new(&self.study.samples, control)?;
        profile.limits(
            &pattern_loss(model, data, control),
            &data.moments,
            robust,
            control,
        )
    }

    fn cluster_test(&self, wide: Fitted, narrow: Fitted) -> Result<Option<Test>> {
        let found = match wide.0.is_normal() {
            true => self.reproduce(wide, narrow)?,
            false => Squares::new(wide.0, self.study, self.options, self.control)?
                .reproduce(wide, narrow)?
                .map(|found| found.1),
        };
        let test = |theta: Vec<f64>| {
            (self.clusters(narrow)?).test_against(&self.clusters((wide.0, &theta))?, None)
        };
        Ok(found.map(test).transpose()?.map(Test::from))
    }
}

fn pattern_loss<'a>(model: &'a Model, data: &'a Prepared, control: Control<'a>) -> NormalLoss<'a> {
    NormalLoss {
        completed: data.completed(),
        ..NormalLoss::new(model, data.samples, control)
    }
}

/// The model whose Hessian gives the errors, if it has knots.
fn without_corners(model: &Model) -> Result<Option<Model>> {
    let smooth = |own| {
        Value::Formula(Formula {
            has_corner: false,
            ..own
        })
    };
    (model
        .formulas()
        .any(Formula::is_knot)
        .then(|| model.with_formulas(smooth)))
    .transpose()
}

/// Puts one loss's Hessian in the place of another's, and keeps what the constraints add.
fn exchange_hessians<L: Loss>(best: &mut Best, old: &L, new: &L) -> Result<()> {
    let at = |loss: &L| loss.hessian(&loss.evaluate(&best.theta)?.ok_or(Error::Singular)?.1);
    let change = at(new)? - at(old)?;
    best.hessian += change;
    Ok(())
}

fn metric_at<L: Loss>(loss: &L, theta: &[f64]) -> Result<Mat<f64>> {
    loss.metric(&loss.evaluate(theta)?.ok_or(Error::Singular)?.1)
}

/// The pattern loss's gradient and expected information.
fn expected_derivatives(
    (model, theta): Fitted,
    samples: &[Sample],
    control: Control,
) -> Result<(Vec<f64>, Mat<f64>)> {
    let loss = NormalLoss::new(model, samples, control);
    let (_, point) = loss.evaluate(theta)?.ok_or(Error::Singular)?;
    Ok((loss.gradient(&point), loss.metric(&point)?))
}
