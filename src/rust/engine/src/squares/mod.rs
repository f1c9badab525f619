//! Least squares on the thresholds, slopes and correlations of ordinal items.

mod clustered;
mod errors;
mod fit_test;
mod jacobian;
mod loss;
mod margin;
mod pair;
mod responses;
mod rough;
mod scaled;
mod start;
mod statistics;
mod thresholds;

use std::ops::Range;

use crate::control::Control;
use crate::data::{Moments, Roster, Sample, Study};
use crate::error::Result;
use crate::estimator::{Estimator, Fit, Fitted, Method, Options, REPRODUCED};
use crate::family::{Family, Residual};
use crate::inference::Covariance;
use crate::inference::identification::{check_identified, is_clearly_identified};
use crate::inference::indices::{Indices, Test, srmr};
use crate::inference::modification::ScoreParts;
use crate::linalg::rescale;
use crate::model::gaps::{absent_parameters, set_aside};
use crate::model::{Implied, Model, Start};
use crate::optimiser::{Goal, Loss, Position, Search};
use crate::search::groups::by_groups;
use crate::search::profile::Profile;
use crate::search::starts::{Restarts, numbered_start, search_starts};
use crate::search::{Best, Plan};
use clustered::Misfits;
use loss::LeastSquares;
use scaled::Linearised;

pub(crate) use responses::Responses;
pub(crate) use statistics::Statistics;

/// Each group's statistics. `ordinal` says which outcomes are.
pub fn statistics(
    study: &Study,
    ordinal: &[bool],
    joint: bool,
    control: Control,
) -> Result<Vec<Statistics>> {
    let of_group = |(group, sample): (usize, &Sample)| {
        sample.check_alone(group)?;
        sample.check_unborrowed(group)?;
        let data = Responses::new(study.roster()?, group, ordinal.len(), &sample.summary.mean);
        Statistics::new(&data, ordinal, &sample.summary, joint, control)
    };
    study.samples.iter().enumerate().map(of_group).collect()
}

pub struct Squares<'a> {
    study: &'a Study<'a>,
    roster: &'a Roster,
    statistics: Vec<Statistics>,
    options: &'a Options,
    control: Control<'a>,
}

impl<'a> Squares<'a> {
    /// Under maximum likelihood, it serves only for starts.
    pub fn new(
        model: &Model,
        study: &'a Study<'a>,
        options: &'a Options,
        control: Control<'a>,
    ) -> Result<Self> {
        let ordinal: Vec<bool> = model
            .families
            .iter()
            .map(|family| family.is_ordinal())
            .collect();
        let rough = |(group, sample): (usize, &Sample)| {
            sample.check_alone(group)?;
            let data = Responses::new(study.roster()?, group, ordinal.len(), &sample.summary.mean);
            rough::rough_statistics(data, &model.families, &sample.summary, control)
        };
        Ok(Self {
            statistics: match options.method.is_least_squares() {
                true => statistics(study, &ordinal, true, control)?,
                false => study
                    .samples
                    .iter()
                    .enumerate()
                    .map(rough)
                    .collect::<Result<_>>()?,
            },
            roster: study.roster()?,
            study,
            options,
            control,
        })
    }

    pub fn moments(&self) -> Vec<Moments> {
        let groups = self.statistics.iter();
        groups.map(|group| group.moments.clone()).collect()
    }

    fn loss<'m>(&'m self, model: &'m Model) -> Result<LeastSquares<'m>> {
        LeastSquares::new(model, &self.statistics, self.is_weighted(), self.control)
    }

    fn is_weighted(&self) -> bool {
        self.options.method != Method::Ulsmv
    }

    fn at<'m>(&'m self, (model, theta): Fitted<'m>) -> Result<Linearised<'m>> {
        Linearised::new(self.loss(model)?, theta)
    }

    /// The loss of a `wide` model for the statistics that a `narrow` one implies, and the parameters
    /// that fit those exactly, if there are any.
    pub fn reproduce<'m>(
        &'m self,
        wide: Fitted<'m>,
        narrow: Fitted,
    ) -> Result<Option<(LeastSquares<'m>, Vec<f64>)>> {
        let is_count = |family: &Family| family.residual() == Residual::Added;
        let point = (self.loss(narrow.0)?.evaluate(narrow.1)?)
            .filter(|_| !wide.0.families.iter().any(is_count));
        let Some((_, point)) = point else {
            return Ok(None);
        };
        let mut loss = self.loss(wide.0)?;
        for (residuals, point) in loss.residuals.iter_mut().zip(&point) {
            (residuals.iter_mut().zip(&point.values))
                .for_each(|(residual, value)| residual.statistic.value = *value);
        }
        let plan = self.options.plan.for_reproducing(wide.1);
        let found = attempt(&loss, &self.moments(), &plan, &self.unseen(wide.0), 0)?;
        Ok((found.filter(|found| found.value < REPRODUCED)).map(|found| (loss, found.theta)))
    }

    fn solve(&self, model: &Model, plan: &Plan, absent: &[usize]) -> Result<Best> {
        let (weighted, moments) = (self.is_weighted(), self.moments());
        let (statistics, samples, control) = (&self.statistics, &self.study.samples, self.control);
        let solve = |(model, plan): (&Model, &Plan), groups: Range<usize>, absent: &[usize]| {
            let loss = LeastSquares::new(model, &statistics[groups.clone()], weighted, control)?;
            search_starts(
                model,
                &samples[groups.clone()],
                (plan, Restarts::Thorough),
                control,
                |plan, number| attempt(&loss, &moments[groups.clone()], plan, absent, number),
            )
        };
        by_groups(
            (model, plan),
            control,
            |group, own| solve(own, group..group + 1, &[]),
            || solve((model, plan), 0..model.groups(), absent),
        )
    }
}

impl Estimator for Squares<'_> {
    fn fit(&self, model: &Model) -> Result<Fit> {
        let (study, samples) = (self.study, &self.study.samples);
        let absent = absent_parameters(model, samples);
        let best = self.solve(model, &self.options.plan, &absent)?;
        if self.options.plan.is_refit {
            return Fit::new(
                model,
                best,
                Covariance::none(),
                absent,
                (study, &self.moments()),
            );
        }
        let (theta, barrier) = (best.theta.clone(), best.barrier.as_ref());
        let linear = self.at((model, &theta))?;
        let covariance = linear.covariance(barrier)?;
        let indices = self.compute_indices(&linear, barrier, absent.len())?;
        let observed: Vec<Moments> = (model.implied(&theta).iter().flatten().zip(&self.statistics))
            .map(|(implied, found)| on_model_scale(&found.moments, &found.ordinal, implied))
            .collect();
        let fit = Fit::new(model, best, covariance, absent, (study, &observed))?;
        let (rotation, means) = (
            self.options.rotation(model)?,
            self.statistics[0].ordinal.contains(&false),
        );
        Ok(Fit {
            indices: Some(Indices {
                srmr: srmr(samples, &observed, &fit.implied, rotation.as_ref(), means),
                ..indices
            }),
            ..fit
        })
    }

    fn score_parts(&self, fitted: Fitted) -> Result<ScoreParts> {
        let linear = self.at(fitted)?;
        Ok(ScoreParts {
            gradient: linear.loss.gradient(&linear.point),
            information: linear.information,
            products: Some(linear.products),
        })
    }

    fn profile(&self, profile: &Profile) -> Result<Vec<f64>> {
        let parts = self.score_parts((profile.model, profile.theta))?;
        profile.limits(
            &self.loss(profile.model)?,
            &self.moments(),
            Some(parts),
            self.control,
        )
    }

    fn cluster_test(&self, wide: Fitted, narrow: Fitted) -> Result<Option<Test>> {
        let (found, narrow) = (self.reproduce(wide, narrow)?, self.at(narrow)?);
        let Some((misfits, (loss, theta))) = Misfits::new(self.roster, &narrow).zip(found) else {
            return Ok(None);
        };
        let wide = Linearised::new(loss, &theta)?;
        let [wide, narrow] = [&wide, &narrow].map(|linear| misfits.directions(linear, None));
        misfits.test([&wide?, &narrow?], self.control).map(Some)
    }

    fn scaled_test(&self, wide: Fitted, narrow: Fitted) -> Result<Option<Test>> {
        scaled::difference(&self.at(wide)?, &self.at(narrow)?).map(Some)
    }
}

/// A latent response has the mean and the variance that the model gives it.
pub fn on_model_scale(moments: &Moments, ordinal: &[bool], implied: &Implied) -> Moments {
    let (mut sample, model) = (moments.clone(), implied.joint(moments));
    let mut scales = vec![1.0; sample.mean.len()];
    for i in (0..ordinal.len()).filter(|&i| ordinal[i]) {
        (sample.mean[i], scales[i]) = (model.mean[i], implied.sigma()[(i, i)].sqrt());
    }
    sample.covariance = rescale(sample.covariance.as_ref(), &scales);
    sample
}

/// Checks that all parameters but those set `aside` are identified.
fn identify(loss: &LeastSquares, start: Start, aside: &[usize]) -> Result<()> {
    check_identified(loss.model, start, |theta| {
        let mut found = (loss.evaluate(theta)?)
            .map(|(_, point)| loss.metric(&point))
            .transpose()?;
        found.iter_mut().for_each(|found| set_aside(found, aside));
        Ok(found)
    })
}

/// `None` if the loss is not defined at this start.
fn attempt(
    loss: &LeastSquares,
    moments: &[Moments],
    plan: &Plan,
    absent: &[usize],
    number: usize,
) -> Result<Option<Best>> {
    let model = loss.model;
    let (mut start, region) = numbered_start(model, moments, plan, number)?;
    loss.start_thresholds(&mut start.theta)?;
    let Some(position) = Position::new(loss, start.theta.clone())? else {
        return Ok(None);
    };
    let metric = loss.metric(&position.point)?;
    if number == 0 && !is_clearly_identified(model, &start.theta, &metric) {
        identify(loss, start, absent)?;
    }
    let search = Search::new(
        loss,
        region.if_bounded(plan.bounded),
        Goal::Optimum,
        loss.control,
    );
    Ok(Some(Best::new(
        loss,
        search.minimise(position, Some(metric))?,
        &region,
    )))
}
