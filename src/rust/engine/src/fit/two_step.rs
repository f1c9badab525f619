//! Bakk and Kuha's two-step estimator: predictors of classes whose likelihoods are held fixed.

use faer::{Mat, MatRef};

use crate::control::Control;
use crate::data::ScoreProducts;
use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::model::Bounds;
use crate::optimiser::{Goal, Loss, Position, Search};
use crate::persons::{Chances, Membership, Slope, mix_scores};

pub struct TwoStep<'a> {
    /// Predictors by persons, the constant first.
    pub predictors: MatRef<'a, f64>,
    /// Classes by persons: each class's likelihood of a person's scores, up to a factor per person.
    pub likelihoods: MatRef<'a, f64>,
    pub weights: &'a [f64],
    pub clusters: Option<Vec<u32>>,
}

pub struct LogOdds {
    /// For each class but the last in turn, its slope on each predictor.
    pub theta: Vec<f64>,
    pub covariance: Covariance,
    pub converged: bool,
}

impl TwoStep<'_> {
    pub fn fit(&self, control: Control) -> Result<LogOdds> {
        let start = Position::new(self, vec![0.0; self.parameters()])?.ok_or(Error::Singular)?;
        let metric = self.metric(&start.point)?;
        let search = Search::new(self, Bounds::none(), Goal::Optimum, control);
        let solution = search.minimise(start, Some(metric.clone()))?;
        let scores = self.scores(&solution.position.point, None);
        let mut products = ScoreProducts::new(self.parameters(), [&self.clusters]);
        products.add(scores.as_ref(), self.clusters.as_deref(), control)?;
        Ok(LogOdds {
            covariance: Covariance::new(&solution.hessian)
                .against(&metric)
                .sandwich(&products.finish(control)?, control)?,
            theta: solution.position.theta,
            converged: solution.converged,
        })
    }

    fn parameters(&self) -> usize {
        (self.likelihoods.nrows() - 1) * self.predictors.nrows()
    }

    fn scores(
        &self,
        (membership, chances): &(Membership, Chances),
        information: Option<&mut Mat<f64>>,
    ) -> Mat<f64> {
        let of_class = |class| {
            let mut scores = Mat::zeros(self.parameters(), self.predictors.ncols());
            membership.add_scores(&mut scores, class, self.predictors, &chances.priors);
            scores
        };
        mix_scores(chances, of_class, information)
    }
}

impl Loss for TwoStep<'_> {
    type Point = (Membership, Chances);

    fn persons(&self) -> f64 {
        self.predictors.ncols() as f64
    }

    fn evaluate(&self, theta: &[f64]) -> Result<Option<(f64, Self::Point)>> {
        let ((classes, persons), width) = (self.likelihoods.shape(), self.predictors.nrows());
        let slope = |parameter| Slope {
            class: parameter / width,
            predictor: parameter % width,
            parameter,
            factor: 1.0,
        };
        let membership =
            Membership::new(classes, width, (0..theta.len()).map(slope).collect(), theta);
        let logs = Mat::from_fn(classes, persons, |k, r| self.likelihoods[(k, r)].ln());
        let chances = membership.chances(self.predictors, logs, self.weights);
        Ok((chances.value.is_finite()).then_some((chances.value, (membership, chances))))
    }

    fn gradient(&self, (membership, chances): &Self::Point) -> Vec<f64> {
        let mut gradient = vec![0.0; self.parameters()];
        membership.add_gradient(&mut gradient, self.predictors, chances);
        gradient
    }

    fn hessian(&self, point: &Self::Point) -> Result<Mat<f64>> {
        let mut hessian = self.metric(point)?;
        self.scores(point, Some(&mut hessian));
        Ok(hessian)
    }

    fn metric(&self, (membership, chances): &Self::Point) -> Result<Mat<f64>> {
        let mut metric = Mat::zeros(self.parameters(), self.parameters());
        membership.add_curvature(
            &mut metric,
            self.predictors,
            &chances.priors,
            &chances.weights,
        );
        Ok(metric)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use crate::testing::assert_loss_derivatives;

    #[test]
    fn derivatives_match_finite_differences() {
        let mut noise = Stream::new(1, 0);
        let predictors = Mat::from_fn(2, 50, |j, _| if j == 0 { 1.0 } else { noise.normal() });
        let likelihoods = Mat::from_fn(3, 50, |_, _| noise.uniform());
        let loss = TwoStep {
            predictors: predictors.as_ref(),
            likelihoods: likelihoods.as_ref(),
            weights: &(0..50).map(|_| 0.5 + noise.uniform()).collect::<Vec<_>>(),
            clusters: None,
        };
        assert_loss_derivatives(&loss, &[0.3, -0.5, 0.1, 0.8]);
    }
}
