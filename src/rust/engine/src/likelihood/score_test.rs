//! The casewise scores and the expected information for the likelihood's score test of fit.

use faer::{ColRef, Mat};

use super::canonical_draws::CanonicalDraws;
use super::incomplete::SaturatedScores;
use super::sandwich::Whitener;
use super::{Likelihood, expected_derivatives};
use crate::control::Control;
use crate::data::{Roster, Sample};
use crate::error::{Error, Result};
use crate::estimator::Fitted;
use crate::inference::Covariance;
use crate::inference::quadratic_form::QuadraticForm;
use crate::inference::score_test::{GroupScores, ScoreKernel, add_block, compute_score_test};
use crate::inference::sign_flips::is_affordable;
use crate::linalg::{Cholesky, add_lower_gram, mirror, product, select, trace};
use crate::model::gaps::{absent_at, clear};
use crate::model::{Model, Normals};
use crate::normal::Information;
use crate::persons::{Integrator, Pass};
use crate::random::Stream;

/// An expected information without a closed form is simulated from this many cases for each moment.
const DRAWS_PER_MOMENT: usize = 20;

/// Fewer draws than this, over all groups, would miss the rare response patterns of a small model.
const MIN_DRAW_COUNT: usize = 2000;

/// The step of a finite difference, in standard errors of a single case.
const DIFFERENCE_STEP: f64 = 1e-6;

/// One group's cases under the part of the model that belongs to it.
pub struct Group<'a> {
    pub model: Model,
    pub theta: Vec<f64>,
    /// The whole model's index of each parameter.
    pub parameters: Vec<usize>,
    pub sample: &'a Sample,
    pub roster: Roster,
}

impl<'a> Likelihood<'a> {
    pub(super) fn split_groups(&self, (model, theta): Fitted) -> Result<Vec<Group<'a>>> {
        let build_group = |(index, roster): (usize, Roster)| {
            let (model, parameters) = model.of_group(index)?;
            Ok(Group {
                theta: parameters.iter().map(|&k| theta[k]).collect(),
                sample: &self.study.samples[index],
                model,
                parameters,
                roster,
            })
        };
        let rosters = self.study.roster()?.split();
        rosters.into_iter().enumerate().map(build_group).collect()
    }

    /// For normal outcomes. `None` if the scores are too many to hold.
    pub(super) fn test_normal_scores(
        &self,
        fitted: Fitted,
        groups: &[Group],
        barrier: Option<&Mat<f64>>,
        coefficient_count: f64,
    ) -> Result<Option<QuadraticForm>> {
        let (nodes, control) = (fitted.0.nodes, self.control);
        let moment_count = SaturatedScores::count(nodes.outcomes, nodes.observed());
        let is_feasible = |group: &Group| match group.sample.is_complete() {
            true => is_affordable(group.theta.len(), group.roster.persons),
            false => {
                SaturatedScores::suits(group.sample)
                    && is_affordable(moment_count, group.roster.persons)
            }
        };
        if !groups.iter().all(is_feasible) {
            return Ok(None);
        }
        let scores = control.map(groups.len(), |index| {
            let group = &groups[index];
            let pass = Pass::new(&group.model, &group.theta, control);
            Ok(GroupScores {
                saturated: NormalKernel::new(group, control)?,
                model: collect_scores(pass, &group.roster)?,
                parameters: group.parameters.clone(),
            })
        })?;
        let information = expected_derivatives(fitted, &self.study.samples, control)?.1;
        let inverse = invert_information(fitted, &self.study.samples, information, barrier)?;
        compute_score_test(&scores, &inverse, coefficient_count, control).map(Some)
    }

    /// For outcomes with normal latent responses. `saturated` holds each group's saturated model at
    /// the fitted moments. `None` if the scores are too many to hold.
    pub(super) fn test_latent_scores(
        &self,
        fitted: Fitted,
        groups: &[Group],
        saturated: &[(Model, Vec<f64>)],
        barrier: Option<&Mat<f64>>,
        coefficient_count: f64,
    ) -> Result<Option<QuadraticForm>> {
        let control = self.control;
        let mut sizes = groups.iter().zip(saturated);
        if !sizes.all(|(group, (_, theta))| is_affordable(theta.len(), group.roster.persons)) {
            return Ok(None);
        }
        let results = control.map(groups.len(), |index| {
            let (model, theta) = &saturated[index];
            let draw_count = (DRAWS_PER_MOMENT * theta.len()).max(MIN_DRAW_COUNT / groups.len());
            compute_latent_scores(&groups[index], (model, theta), draw_count, control)
        })?;
        let mut information = Mat::zeros(fitted.1.len(), fitted.1.len());
        for (scores, block) in &results {
            add_block(&mut information, block, &scores.parameters);
        }
        let scores: Vec<_> = results.into_iter().map(|(scores, _)| scores).collect();
        let inverse = invert_information(fitted, &self.study.samples, information, barrier)?;
        let form = compute_score_test(&scores, &inverse, coefficient_count, control)?;
        let scale = 1.0 - compute_explained_fraction(groups, &scores, &inverse, control)?;
        Ok(Some(QuadraticForm {
            statistic: form.statistic / scale.max(f64::EPSILON),
            ..form
        }))
    }
}

/// The inverse of `information` within the constraints, and the bounds whose Hessian is `barrier`.
pub fn invert_information(
    (model, theta): Fitted,
    samples: &[Sample],
    mut information: Mat<f64>,
    barrier: Option<&Mat<f64>>,
) -> Result<Mat<f64>> {
    clear(&mut information, &absent_at(model, Some(theta), samples));
    let normals = Normals::new(model, theta, &information);
    if let Some(barrier) = barrier {
        information += barrier;
    }
    Ok(Covariance::within(normals, &information, None)?.matrix)
}

/// Parameters by cases, weighted.
fn collect_scores(pass: Pass, roster: &Roster) -> Result<Mat<f64>> {
    let (mut scores, mut offset) = (Mat::zeros(pass.theta.len(), roster.persons), 0);
    pass.visit(&roster.pieces, |block| {
        let columns = block.scores(None);
        (scores.subcols_mut(offset, columns.ncols())).copy_from(&columns);
        offset += columns.ncols();
        Ok(())
    })?;
    Ok(scores)
}

fn list_weights(roster: &Roster) -> Vec<f64> {
    roster.iter().map(|case| case.weight).collect()
}

/// Weighted `scores` divided by the roots of their weights, so that their products estimate the information.
fn to_information_scale(scores: &Mat<f64>, roster: &Roster) -> Mat<f64> {
    let scales: Vec<f64> = roster
        .iter()
        .map(|case| case.weight.sqrt().recip())
        .collect();
    scores * ColRef::from_slice(&scales).as_diagonal()
}

/// Premultiplies `scores` by the inverse Cholesky factor of `information`. The ridge serves moments
/// that no case has, which have neither information nor scores.
pub fn whiten(mut scores: Mat<f64>, information: &Mat<f64>) -> Option<Mat<f64>> {
    let factor = Cholesky::with_ridge(information.as_ref(), 1e-10)?;
    (factor.lower()).solve_lower_triangular_in_place(scores.as_mut());
    Some(scores)
}

/// A group's scores, and its part of the model's information. The saturated information is the
/// products of the scores of data simulated from the fitted moments, with the group's missing values.
fn compute_latent_scores(
    group: &Group,
    (saturated, moments): Fitted,
    draw_count: usize,
    control: Control,
) -> Result<(GroupScores<Mat<f64>>, Mat<f64>)> {
    let pass = Pass::new(saturated, moments, control).by(Integrator::PROPAGATION);
    let draws = CanonicalDraws::new((saturated, moments), &group.roster)?;
    let copy_count = draw_count.div_ceil(group.roster.persons);
    let parts = control.map_ranges(copy_count, |copies| {
        let (mut sum, mut roster) = (
            Mat::zeros(moments.len(), moments.len()),
            group.roster.clone(),
        );
        for copy in copies {
            draws.redraw(&mut roster, &mut Stream::new(0, copy));
            let scores = collect_scores(pass.by(Integrator::for_search(saturated)), &roster)?;
            add_lower_gram(
                &mut sum,
                to_information_scale(&scores, &roster).as_ref(),
                control,
            )?;
        }
        Ok(sum)
    })?;
    let sum = parts.into_iter().reduce(|sum, part| sum + part);
    let mut information = sum.ok_or(Error::Singular)? / copy_count as f64;
    mirror(&mut information);

    let model_pass = Pass::new(&group.model, &group.theta, control).by(Integrator::PROPAGATION);
    let model = collect_scores(model_pass, &group.roster)?;
    let steps: Vec<f64> = (model.row_iter().zip(&group.theta))
        .map(|(scores, value)| {
            let error = group.sample.persons.sqrt() / scores.norm_l2();
            DIFFERENCE_STEP * error.min(1e3 * (1.0 + value.abs()))
        })
        .collect();
    let jacobian = group.differentiate_moments(&steps)?;
    let half = product(information.as_ref(), jacobian.as_ref(), control)?;
    let scores = GroupScores {
        saturated: whiten(collect_scores(pass, &group.roster)?, &information)
            .ok_or(Error::Singular)?,
        parameters: group.parameters.clone(),
        model,
    };
    Ok((
        scores,
        product(jacobian.transpose(), half.as_ref(), control)?,
    ))
}

/// The fraction of the residual scores' variance that the model's scores explain, and that the
/// estimates therefore remove from the statistic. It is 0 for the true information. A simulated
/// one has sampling error, and ignores that dropout depends on earlier scores.
///
/// With `L` the inner products of the model's scores in the metric `inverse`, it is the sum of
/// `K[i, j] L[i, j]` over distinct cases, divided by the trace of `K`.
fn compute_explained_fraction(
    groups: &[Group],
    scores: &[GroupScores<Mat<f64>>],
    inverse: &Mat<f64>,
    control: Control,
) -> Result<f64> {
    let mut products = Mat::<f64>::zeros(inverse.nrows(), inverse.nrows());
    let (mut explained, mut total) = (0.0, 0.0);
    for (group, scores) in groups.iter().zip(scores) {
        let [saturated, model] = [&scores.saturated, &scores.model]
            .map(|part| to_information_scale(part, &group.roster));
        let cross = product(model.as_ref(), saturated.transpose(), control)?;
        let block = select(inverse.as_ref(), &scores.parameters);
        explained += trace(
            &block,
            &product(cross.as_ref(), cross.transpose(), control)?,
        );
        let leverages = scores.compute_leverages(&model, inverse, control)?;
        for (norm, leverage) in saturated.compute_diagonal().into_iter().zip(leverages) {
            explained -= (norm - leverage) * leverage;
            total += norm - leverage;
        }
        let gram = product(model.as_ref(), model.transpose(), control)?;
        add_block(&mut products, &gram, &scores.parameters);
    }
    let ratio = product(inverse.as_ref(), products.as_ref(), control)?;
    Ok((explained - trace(&ratio.transpose().to_owned(), &ratio)) / total)
}

/// The whitened saturated scores of normal outcomes.
enum NormalKernel {
    Incomplete(Mat<f64>),
    /// With whitened residuals `z` and predictors `x`, the scores are `(zz' - I) / sqrt(2n)` and
    /// `zx'`. Their inner products follow from those of `z` and `x`, so they are never formed.
    Complete {
        residuals: Mat<f64>,
        predictors: Mat<f64>,
        weights: Vec<f64>,
        total_weight: f64,
    },
}

impl NormalKernel {
    fn new(group: &Group, control: Control) -> Result<Self> {
        let (sample, roster) = (group.sample, &group.roster);
        let implied = group.model.implied(&group.theta).ok_or(Error::Singular)?;
        let state = faer::concat![[implied[0].sigma(), implied[0].slopes()]];
        if !sample.is_complete() {
            let (scores, information) =
                SaturatedScores::collect(state.as_ref(), roster, Information::Expected, control)?;
            return (whiten(scores, &information).map(Self::Incomplete)).ok_or(Error::Singular);
        }
        let whitener = Whitener::new(state.as_ref(), sample).ok_or(Error::Singular)?;
        let (mut rows, mut offset) = (Mat::zeros(state.ncols(), roster.persons), 0);
        for piece in &roster.pieces {
            (rows.subcols_mut(offset, piece.rows.len())).copy_from(whitener.rows(piece));
            offset += piece.rows.len();
        }
        let (residuals, predictors) = rows.split_at_row(sample.outcomes);
        Ok(Self::Complete {
            residuals: residuals.to_owned(),
            predictors: predictors.to_owned(),
            weights: list_weights(roster),
            total_weight: sample.persons,
        })
    }
}

impl ScoreKernel for NormalKernel {
    fn compute_diagonal(&self) -> Vec<f64> {
        match self {
            Self::Incomplete(scores) => scores.compute_diagonal(),
            Self::Complete {
                residuals,
                predictors,
                weights,
                total_weight,
            } => {
                let p = residuals.nrows() as f64;
                let norms =
                    (residuals.compute_diagonal().into_iter()).zip(predictors.compute_diagonal());
                (norms.zip(weights))
                    .map(|((z, x), w)| w * w * (z * x + (z * (z - 2.0) + p) / (2.0 * total_weight)))
                    .collect()
            }
        }
    }

    fn compute_sum(&self) -> f64 {
        match self {
            Self::Incomplete(scores) => scores.compute_sum(),
            Self::Complete {
                residuals,
                predictors,
                weights,
                total_weight,
            } => {
                let weighted = residuals * ColRef::from_slice(weights).as_diagonal();
                let mut products = &weighted * residuals.transpose();
                (0..products.nrows()).for_each(|i| products[(i, i)] -= total_weight);
                products.squared_norm_l2() / (2.0 * total_weight)
                    + (weighted * predictors.transpose()).squared_norm_l2()
            }
        }
    }

    fn compute_gram(&self, cases: &[usize], control: Control) -> Result<Mat<f64>> {
        match self {
            Self::Incomplete(scores) => scores.compute_gram(cases, control),
            Self::Complete {
                residuals,
                predictors,
                weights,
                total_weight,
            } => {
                let p = residuals.nrows() as f64;
                let z = residuals.compute_gram(cases, control)?;
                let x = predictors.compute_gram(cases, control)?;
                Ok(Mat::from_fn(cases.len(), cases.len(), |i, j| {
                    let covariances = z[(i, j)].powi(2) - z[(i, i)] - z[(j, j)] + p;
                    weights[cases[i]]
                        * weights[cases[j]]
                        * (z[(i, j)] * x[(i, j)] + covariances / (2.0 * total_weight))
                }))
            }
        }
    }
}
