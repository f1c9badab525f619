//! The test of fit and the indices of a least squares solution.

use faer::{ColRef, Mat};

use super::clustered::Misfits;
use super::jacobian::Jacobian;
use super::margin::Margin;
use super::pair::Pair;
use super::scaled::Linearised;
use super::statistics::{without_idle, write_influence};
use super::{Responses, Squares};
use crate::error::{Error, Result};
use crate::inference::bartlett::BartlettCorrection;
use crate::inference::indices::{FitStatistics, Indices, TestMethod};
use crate::inference::quadratic_form::QuadraticForm;
use crate::inference::score_test::{GroupScores, add_block, compute_score_test, is_large_sample};
use crate::inference::sign_flips::is_affordable;
use crate::optimiser::Loss;

impl Squares<'_> {
    /// All indices but the SRMR. `barrier` is the Hessian of the active bounds' barrier term.
    pub(super) fn compute_indices(
        &self,
        linear: &Linearised,
        barrier: Option<&Mat<f64>>,
        absent_count: usize,
    ) -> Result<Indices> {
        let reference = linear.test(absent_count)?;
        let test = reference.scaled();
        let score_test = match Misfits::new(self.roster, linear) {
            _ if test.df <= 0.0 => None,
            Some(misfits) => {
                let directions = misfits.directions(linear, barrier)?;
                let form = misfits.compute_form([&misfits.saturated, &directions], self.control)?;
                Some((TestMethod::SignFlip, form))
            }
            None => {
                (self.test_scores(linear, barrier, test.df)?).map(|form| (TestMethod::Score, form))
            }
        };
        let asymptotic_test = (TestMethod::Satterthwaite, reference.to_quadratic_form());
        let statistics = FitStatistics {
            test,
            baseline: linear.independence.scaled(),
            calibrated: score_test.or(Some(asymptotic_test)),
            scales: self.compute_design_effect().map(|effect| [effect; 2]),
            baseline_ratio: None,
            completed: None,
            persons: linear.loss.persons(),
            group_count: self.statistics.len(),
        };
        Ok(statistics.compute_indices())
    }

    /// The mean factor by which clusters and weights (Kish, 1965) inflate the statistics' variances.
    /// `None` without either.
    fn compute_design_effect(&self) -> Option<f64> {
        let effects = || {
            self.statistics
                .iter()
                .flat_map(|group| &group.design_effects)
        };
        let has_clusters = self.statistics[0].cluster_ids.is_some();
        let weights = || self.roster.pieces.iter().flat_map(|piece| &piece.weights);
        (has_clusters || weights().any(|&weight| weight != 1.0)).then_some(())?;
        let weight_effect =
            weights().map(|weight| weight * weight).sum::<f64>() / weights().sum::<f64>();
        Some(match has_clusters {
            true => weight_effect * effects().sum::<f64>() / effects().count() as f64,
            false => weight_effect,
        })
    }

    /// The score test over cases. `None` with clusters, or if the sample is large enough for the
    /// asymptotic test, or too large to hold. Also with covariates: a pair's information then comes
    /// from its observed scores, and vanishes if nobody has a rare combination of answers.
    fn test_scores(
        &self,
        linear: &Linearised,
        barrier: Option<&Mat<f64>>,
        df: f64,
    ) -> Result<Option<QuadraticForm>> {
        let sizes = || (self.study.samples.iter()).zip(&self.statistics);
        if self.statistics[0].cluster_ids.is_some()
            || linear.loss.model.nodes.predictors > 1
            || sizes().all(|(sample, group)| is_large_sample(sample.persons, group.list.len()))
            || !sizes().all(|(sample, group)| is_affordable(group.list.len(), sample.count))
        {
            return Ok(None);
        }
        let results = (self.control).map(self.statistics.len(), |group| {
            self.compute_scores(linear, group)
        })?;
        let mut information = Mat::zeros(linear.information.nrows(), linear.information.nrows());
        for (scores, block) in &results {
            add_block(&mut information, block, &scores.parameters);
        }
        let scores: Vec<_> = results.into_iter().map(|(scores, _)| scores).collect();
        let inverse = linear.held_inverse(&information, barrier)?.matrix;
        let coefficient_count = BartlettCorrection::new(&self.study.samples).count_coefficients(df);
        compute_score_test(&scores, &inverse, coefficient_count, self.control).map(Some)
    }

    /// Each case's part in a group's weighted residuals, and the group's part of `J'WJ`.
    ///
    /// A correlation's residual is one scoring step from its fitted value. That is linear in the
    /// cases, whereas the estimate less the fitted value has more variance than its error says.
    fn compute_scores(
        &self,
        linear: &Linearised,
        group: usize,
    ) -> Result<(GroupScores<Mat<f64>>, Mat<f64>)> {
        let (statistics, summary) = (&self.statistics[group], &self.study.samples[group].summary);
        let (p, fitted) = (statistics.ordinal.len(), &linear.point[group].values);
        let data = Responses::new(self.roster, group, p, &summary.mean);
        let data = &*without_idle(&data, summary).1;
        let margins = (self.control).map(p, |i| {
            Margin::new(data, i, statistics.ordinal[i], self.control)
        })?;
        let influences =
            (self.control).map(p, |i| margins[i].influence().ok_or(Error::Singular))?;
        let estimates: Vec<(usize, usize)> = (margins.iter().enumerate())
            .flat_map(|(i, margin)| (0..margin.estimates.len()).map(move |k| (i, k)))
            .collect();
        let total_weight: f64 = data.weights.iter().sum();
        let mut residuals = Mat::<f64>::zeros(data.weights.len(), statistics.list.len());
        let mut weights = vec![0.0; statistics.list.len()];
        for (k, statistic) in statistics.list.iter().enumerate() {
            self.control.check()?;
            let column = residuals.col_as_slice_mut(k);
            if let Some(&(outcome, estimate)) = estimates.get(k) {
                column.fill((statistic.value - fitted[k]) / total_weight);
                influences[outcome].add(|index| f64::from(index == estimate), 0, column);
                weights[k] = statistics.variances[k].recip();
            } else {
                let outcomes = [statistic.row, statistic.column];
                let pair_margins = outcomes.map(|i| &margins[i]);
                let scale = pair_margins[0].deviation() * pair_margins[1].deviation();
                if let Some(pair) = Pair::evaluate_at(data, pair_margins, fitted[k] / scale) {
                    write_influence(&pair, outcomes.map(|i| &influences[i]), 0, column);
                    weights[k] = pair.information / (scale * scale);
                }
            }
            (column.iter_mut().zip(&data.weights)).for_each(|(entry, weight)| *entry *= weight);
        }
        let entries = linear.jacobian(group).rows().flatten();
        let mut parameters: Vec<usize> = entries.map(|&(parameter, _)| parameter).collect();
        parameters.sort_unstable();
        parameters.dedup();
        let mut jacobian = Jacobian::new(parameters.len());
        jacobian.append(linear.jacobian(group), |k| {
            parameters.partition_point(|&other| other < k)
        });
        let mut information = Mat::zeros(parameters.len(), parameters.len());
        jacobian.add_product(&mut information, &weights, &jacobian);
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        let scores = GroupScores {
            saturated: ColRef::from_slice(&roots).as_diagonal() * residuals.transpose(),
            model: jacobian.after(&residuals, &weights).transpose().to_owned(),
            parameters,
        };
        Ok((scores, information))
    }
}
