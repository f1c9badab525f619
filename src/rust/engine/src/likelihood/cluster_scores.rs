//! The likelihood's scores, summed within clusters that may span groups.

use faer::{Mat, MatRef};

use super::incomplete::SaturatedScores;
use super::sandwich::complete_cluster_scores;
use super::score_test::{invert_information, whiten};
use super::{expected_derivatives, metric_at};
use crate::data::{Roster, Sample};
use crate::error::{Error, Result};
use crate::inference::quadratic_form::QuadraticForm;
use crate::inference::sign_flips::{Directions, SignFlips, is_affordable};
use crate::linalg::trace;
use crate::normal::Information;
use crate::persons::simulate::redraw;
use crate::persons::{Pass, PersonLoss};
use crate::random::Stream;

/// An expected information without a closed form is the mean of at least this many persons'.
const DRAWN_PERSONS: usize = 20_000;

/// A model at its estimates, with the persons of all its groups.
pub struct ClusterScores<'a> {
    pub pass: Pass<'a>,
    pub roster: &'a Roster,
    pub samples: &'a [Sample],
}

impl ClusterScores<'_> {
    /// The test against the saturated model, with `barrier` the curvature of any active bounds.
    /// `None` without clusters, or with too many moments.
    pub fn test(&self, barrier: Option<&Mat<f64>>) -> Result<Option<QuadraticForm>> {
        let (all, nodes, samples) = (
            self.roster.clusters(None),
            self.pass.model.nodes,
            self.samples,
        );
        let count = SaturatedScores::count(nodes.outcomes, nodes.observed());
        let formed = |sample: &Sample| sample.is_complete() || SaturatedScores::suits(sample);
        if all.is_empty()
            || !is_affordable(count * samples.len(), all.len())
            || !samples.iter().all(formed)
        {
            return Ok(None);
        }
        let implied = self
            .pass
            .model
            .implied(self.pass.theta)
            .ok_or(Error::Singular)?;
        let mut saturated = Mat::zeros(count * samples.len(), all.len());
        for (group, roster) in self.roster.split().iter().enumerate() {
            let state = faer::concat![[implied[group].sigma(), implied[group].slopes()]];
            let Some(own) = self.whitened(state.as_ref(), &samples[group], roster)? else {
                return Ok(None);
            };
            let target = saturated.subrows_mut(group * count, count);
            all.add(
                target,
                own.as_ref(),
                self.roster.clusters(Some(group)).ids(),
            );
        }
        let informed = saturated.row_iter().filter(|row| row.norm_l2() > 1e-3);
        let design_effect = saturated.squared_norm_l2() / informed.count() as f64;
        let wide = Directions {
            scores: saturated,
            inverse: None,
        };
        self.flip([&wide, &self.directions(self, barrier)?], design_effect)
            .map(Some)
    }

    /// The test against a `wide` model, at parameters that give this one's moments.
    pub fn test_against(&self, wide: &Self, barrier: Option<&Mat<f64>>) -> Result<QuadraticForm> {
        let (wide, narrow) = (
            wide.directions(self, None)?,
            self.directions(self, barrier)?,
        );
        let design_effect =
            trace(&wide.scores, &wide.steps(self.pass.control)?) / wide.scores.nrows() as f64;
        self.flip([&wide, &narrow], design_effect)
    }

    fn flip(&self, [wide, narrow]: [&Directions; 2], design_effect: f64) -> Result<QuadraticForm> {
        let weights = self.roster.cluster_weights(&self.roster.clusters(None));
        SignFlips {
            wide,
            narrow,
            weights: weights.as_ref(),
            design_effect,
        }
        .compute_form(self.pass.control)
    }

    /// The expected information, as the products of the scores in data that are drawn from `truth`.
    /// Those of the persons themselves go with their misfit, and made the test reject too often.
    fn drawn_information(&self, truth: &Self) -> Result<Mat<f64>> {
        let Pass {
            model,
            theta,
            control,
            integrator,
            ..
        } = self.pass;
        let draws = (DRAWN_PERSONS).div_ceil(self.roster.persons);
        let mut total = Mat::zeros(theta.len(), theta.len());
        for draw in 0..draws {
            let mut roster = self.roster.clone();
            redraw(
                truth.pass.model,
                truth.pass.theta,
                &mut roster,
                &mut Stream::new(0, draw),
                control,
            )?;
            total += metric_at(
                &PersonLoss {
                    integrator,
                    ..PersonLoss::new(model, &roster, &[], control)
                },
                theta,
            )?;
        }
        Ok(total / draws as f64)
    }

    /// `truth` is the narrower model, which has this one's moments.
    fn directions(&self, truth: &Self, barrier: Option<&Mat<f64>>) -> Result<Directions> {
        let Pass {
            model,
            theta,
            control,
            ..
        } = self.pass;
        let information = match model.is_normal() {
            true => expected_derivatives((model, theta), self.samples, control)?.1,
            false => self.drawn_information(truth)?,
        };
        Ok(Directions {
            scores: self
                .pass
                .cluster_scores(self.roster, &vec![1.0; model.groups()])?,
            inverse: Some(invert_information(
                (model, theta),
                self.samples,
                information,
                barrier,
            )?),
        })
    }

    /// One group's saturated scores at `state`, where the expected information is the identity.
    fn whitened(
        &self,
        state: MatRef<f64>,
        sample: &Sample,
        roster: &Roster,
    ) -> Result<Option<Mat<f64>>> {
        if sample.is_complete() {
            return Ok(complete_cluster_scores(state, sample, roster));
        }
        let found = SaturatedScores::new(state, roster, Information::Expected, self.pass.control)?;
        Ok(whiten(
            found.products.cluster_sums().clone(),
            &found.information,
        ))
    }
}
