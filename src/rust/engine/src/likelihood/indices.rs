//! A normal model's tests against the saturated model, and its indices of fit.

use faer::Mat;

use super::Likelihood;
use super::sandwich::Traces;
use crate::control::Control;
use crate::data::Sample;
use crate::error::{Error, Result};
use crate::estimator::Fit;
use crate::inference::Covariance;
use crate::inference::bartlett::{BartlettCorrection, has_sparse_coverage};
use crate::inference::indices::{FitStatistics, Indices, Test, TestMethod, srmr, swain};
use crate::inference::quadratic_form::QuadraticForm;
use crate::linalg::{add_scaled, mirror, trace};
use crate::model::Model;
use crate::normal::{Density, NormalLoss, Prepared, Unstructured};
use crate::optimiser::Loss;
use crate::search::Best;

/// What the test of fit needs of the optimizer's result, before the factors' signs are set.
pub struct Solution {
    pub theta: Vec<f64>,
    /// The Hessian of the active bounds' barrier term.
    pub barrier: Option<Mat<f64>>,
    /// The number of active bounds and inequalities. Given these, each adds a df to the test.
    active_count: f64,
}

impl Solution {
    /// `covariance` is the inverse Hessian, and not a sandwich. Only the barrier informs the
    /// `absent` parameters, which is no restriction.
    pub fn new((best, covariance): &(Best, Covariance), absent: &[usize]) -> Self {
        let bound_count = (best.barrier.as_ref())
            .filter(|barrier| barrier.shape() == covariance.matrix.shape())
            .map_or(0.0, |barrier| {
                let mut symmetric = barrier.clone();
                mirror(&mut symmetric);
                (absent.iter()).for_each(|&k| symmetric.row_mut(k).fill(0.0));
                trace(&symmetric, &covariance.matrix)
            });
        Self {
            theta: best.theta.clone(),
            barrier: best.barrier.clone(),
            active_count: bound_count.max(0.0) + covariance.binding().len() as f64,
        }
    }
}

/// The loss of `state`, which holds the outcomes' covariances beside their slopes; NaN if undefined.
fn compute_loss(state: &Mat<f64>, sample: &Sample, control: Control) -> Result<f64> {
    let (covariances, slopes) = state.split_at_col(sample.outcomes);
    let result = Density::new(covariances, slopes).map(|density| density.fit(sample, control));
    Ok(result
        .transpose()?
        .flatten()
        .map_or(f64::NAN, |(loss, _)| loss))
}

impl Likelihood<'_> {
    /// The statistics of a likelihood fit. The p-value comes from the `score_test` if there is one,
    /// and otherwise from the corrected ratio. `baseline_ratio` is the baseline's against the model.
    pub(super) fn collect_statistics(
        &self,
        (model, solution): (&Model, &Solution),
        [test, baseline]: [Test; 2],
        completed: Option<[Test; 2]>,
        baseline_ratio: f64,
        correction: &BartlettCorrection,
        score_test: Option<(TestMethod, QuadraticForm)>,
    ) -> FitStatistics {
        let samples = &self.study.samples;
        let correct_ratio = || {
            let df = test.df + solution.active_count;
            (TestMethod::Bartlett, correction.apply(test.chisq, df))
        };
        // Without a saturated model's trace, the scores' variance gives the scale.
        let get_scale = |test: Test, df: f64| match test.unscaled / test.chisq {
            scale if scale.is_finite() => scale,
            _ => score_test.map_or(1.0, |(_, form)| form.mean / df),
        };
        let is_sparse = test.chisq.is_nan() || samples.iter().any(has_sparse_coverage);
        FitStatistics {
            test,
            baseline,
            completed,
            calibrated: Some(score_test.unwrap_or_else(correct_ratio)),
            scales: (self.is_robust(model)).then(|| {
                completed
                    .unwrap_or([test, baseline])
                    .map(|scaled| get_scale(scaled, test.df))
            }),
            baseline_ratio: (is_sparse && score_test.is_some()).then_some(baseline_ratio),
            persons: samples.iter().map(|sample| sample.persons).sum(),
            group_count: samples.len(),
        }
    }

    pub(super) fn compute_normal_indices(
        &self,
        model: &Model,
        solution: &Solution,
        fit: &Fit,
        data: &Prepared,
    ) -> Result<Indices> {
        let (options, control, is_robust) = (self.options, self.control, self.is_robust(model));
        let (samples, rotation) = (data.samples, options.rotation(model)?);
        let (fitted, barrier) = ((model, &solution.theta[..]), solution.barrier.as_ref());
        let is_sparse = samples
            .iter()
            .zip(&data.saturated)
            .any(|(sample, saturated)| {
                has_sparse_coverage(sample) || (saturated.value.is_none() && !sample.is_complete())
            });
        let correction = BartlettCorrection::new(samples);
        let groups = match is_robust || is_sparse || !correction.is_accurate() {
            true => self.split_groups(fitted)?,
            false => Vec::new(),
        };
        let p = model.nodes.outcomes;
        let (mut saturated, mut independent, mut traces) = (0.0, 0.0, [[0.0; 2]; 2]);
        // The saturated and the baseline model's loss in the completed data.
        let mut completed_losses = [0.0; 2];
        let (mut moments, mut baseline_df) = (0.0, 0.0);
        for (group, (sample, best)) in samples.iter().zip(&data.saturated).enumerate() {
            let baseline =
                Unstructured::independent(sample, &best.moments, rotation.as_ref(), control)?;
            saturated += best.value.unwrap_or(f64::NAN);
            independent += baseline.value.unwrap_or(f64::NAN);
            let observed = sample.observed_outcomes();
            let pairs = p * (p - 1) / 2 - sample.uncovered_pairs();
            let covariances = (pairs + observed * (1 + sample.covariates())) as f64;
            moments += covariances + f64::from(options.means) * observed as f64;
            // Every derivative has a variance, whichever waves have the item.
            baseline_df += covariances - if rotation.is_some() { p } else { observed } as f64;
            if is_robust && saturated.is_finite() {
                let of = Traces {
                    sample,
                    completed: &data.completed()[group],
                    roster: &groups[group].roster,
                    control,
                };
                let group_traces = control.map(2, |k| match k {
                    0 => of.saturated(best.state.as_ref()),
                    _ => of.independent(baseline.state.as_ref(), rotation.as_ref()),
                })?;
                for (k, state) in [&best.state, &baseline.state].into_iter().enumerate() {
                    add_scaled(&mut traces[k], 1.0, &group_traces[k]);
                    completed_losses[k] += compute_loss(state, of.completed, control)?;
                }
            }
        }
        let build_test = |value: f64, df: f64, trace: f64| {
            Test::of_likelihoods(
                value - saturated,
                df,
                is_robust.then_some(traces[0][0] - trace),
            )
        };
        let df = moments - fit.free_parameters() as f64;
        let test = build_test(fit.value, df, fit.covariance.trace);
        let has_clusters = groups
            .iter()
            .any(|group| !group.roster.clusters(None).is_empty());
        let score_test = if groups.is_empty() || df <= 0.0 || !fit.converged {
            None
        } else if has_clusters {
            (self.clusters(fitted)?.test(barrier)?).map(|form| (TestMethod::SignFlip, form))
        } else {
            (self.test_normal_scores(
                fitted,
                &groups,
                barrier,
                correction.count_coefficients(df),
            )?)
            .map(|form| (TestMethod::Score, form))
        };
        let is_completed = is_robust
            && !is_sparse
            && !samples.iter().all(Sample::is_complete)
            && !samples.iter().any(Sample::has_gaps);
        // Zhang and Savalei's (2023) statistics, from the fitted moments against the saturated ones.
        let test_completed = || -> Result<[Test; 2]> {
            let loss = NormalLoss::new(model, data.completed(), control);
            let (value, point) = loss.evaluate(&fit.theta)?.ok_or(Error::Singular)?;
            let mut information = loss.hessian(&point)?;
            mirror(&mut information);
            let model_trace = trace(&fit.covariance.matrix, &information);
            let models = [
                (value, df, model_trace),
                (completed_losses[1], baseline_df, traces[1][1]),
            ];
            Ok(models.map(|(value, df, trace)| {
                Test::of_likelihoods(value - completed_losses[0], df, Some(traces[0][1] - trace))
            }))
        };
        let completed = (is_completed.then(test_completed).transpose()?)
            .filter(|tests| tests.iter().all(|test| test.chisq.is_finite()));
        let statistics = self.collect_statistics(
            (model, solution),
            [test, build_test(independent, baseline_df, traces[1][0])],
            completed,
            2.0 * (independent - fit.value),
            &correction,
            score_test,
        );
        Ok(Indices {
            saturated_log_likelihood: -saturated,
            // Swain's correction counts persons, and so says nothing of few clusters.
            chisq_swain: match has_clusters {
                true => f64::NAN,
                false => test.chisq * swain(samples, df),
            },
            srmr: match saturated.is_finite() {
                true => srmr(
                    samples,
                    &data.moments,
                    &fit.implied,
                    rotation.as_ref(),
                    options.means,
                ),
                false => f64::NAN,
            },
            ..statistics.compute_indices()
        })
    }
}
