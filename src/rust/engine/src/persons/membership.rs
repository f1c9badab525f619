//! The chance of each class before the outcomes are seen: a multinomial logit on the predictors.

use faer::{Mat, MatRef};

use crate::linalg::{add_product, exponentiate};
use crate::model::{Model, Value};

/// `factor` times a parameter is the slope of one class's log odds on one predictor.
pub struct Slope {
    pub class: usize,
    pub predictor: usize,
    pub parameter: usize,
    pub factor: f64,
}

/// That of one group.
pub struct Membership {
    /// Classes by predictors.
    pub log_odds: Mat<f64>,
    slopes: Vec<Slope>,
}

/// Classes by persons.
pub struct Chances {
    pub priors: Mat<f64>,
    pub posteriors: Mat<f64>,
    pub weights: Vec<f64>,
    /// Minus the persons' weighted log-likelihood.
    pub value: f64,
    log_densities: Mat<f64>,
}

impl Chances {
    /// Puts shares in the place of the posteriors, which gives the loss of EM's second step.
    pub fn assign(&mut self, share: impl Fn(usize, usize) -> f64) {
        let (classes, persons) = self.priors.shape();
        self.posteriors = Mat::from_fn(classes, persons, share);
        let joint = |k, r| self.log_densities[(k, r)] + self.priors[(k, r)].ln();
        let places = (0..persons).flat_map(|r| (0..classes).map(move |k| (k, r)));
        let each = places.map(|(k, r)| self.weights[r] * self.posteriors[(k, r)] * joint(k, r));
        self.value = -each.sum::<f64>();
    }

    /// Each person's weight times their posterior.
    pub fn weights_in(&self, class: usize) -> Vec<f64> {
        let posteriors = self.posteriors.row(class).iter();
        posteriors.zip(&self.weights).map(|(a, b)| a * b).collect()
    }
}

impl Membership {
    pub fn new(classes: usize, predictors: usize, slopes: Vec<Slope>, theta: &[f64]) -> Self {
        let mut log_odds = Mat::zeros(classes, predictors);
        for slope in &slopes {
            log_odds[(slope.class, slope.predictor)] += slope.factor * theta[slope.parameter];
        }
        Self { log_odds, slopes }
    }

    pub fn of(model: &Model, group: usize, theta: &[f64]) -> Self {
        let slopes = Self::slopes(model, group);
        Self::new(model.classes, model.nodes.predictors, slopes, theta)
    }

    fn slopes(model: &Model, group: usize) -> Vec<Slope> {
        let mut slopes = Vec::new();
        for (class, component) in model.classes_of(group).iter().enumerate() {
            for cell in &component.membership {
                if let Value::Free { parameter, factor } = cell.value {
                    let predictor = cell.from - model.nodes.constant();
                    slopes.push(Slope {
                        class,
                        predictor,
                        parameter,
                        factor,
                    });
                }
            }
        }
        slopes
    }

    /// Writes the parameters that give a group these log odds, with the last class as the reference.
    pub fn impose(model: &Model, group: usize, log_odds: &Mat<f64>, theta: &mut [f64]) {
        for slope in Self::slopes(model, group) {
            let column = log_odds.col(slope.predictor);
            theta[slope.parameter] =
                (column[slope.class] - column[model.classes - 1]) / slope.factor;
        }
    }

    /// Whether the priors differ between persons.
    pub fn varies(&self) -> bool {
        self.slopes.iter().any(|slope| slope.predictor > 0)
    }

    pub fn priors(&self, predictors: MatRef<f64>) -> Mat<f64> {
        let varies = self.varies();
        let distinct = predictors.subcols(0, if varies { predictors.ncols() } else { 1 });
        let mut priors = &self.log_odds * distinct;
        for r in 0..priors.ncols() {
            let column = priors.col_as_slice_mut(r);
            exponentiate(column);
            let total: f64 = column.iter().sum();
            column.iter_mut().for_each(|chance| *chance /= total);
        }
        Mat::from_fn(priors.nrows(), predictors.ncols(), |k, r| {
            priors[(k, if varies { r } else { 0 })]
        })
    }

    /// Bayes' rule, from each person's log density in each class.
    pub fn chances(
        &self,
        predictors: MatRef<f64>,
        log_densities: Mat<f64>,
        weights: &[f64],
    ) -> Chances {
        let (priors, mut value) = (self.priors(predictors), 0.0);
        let mut posteriors = log_densities.clone();
        for (r, weight) in weights.iter().enumerate() {
            let column = posteriors.col_as_slice_mut(r);
            let top = exponentiate(column);
            (column.iter_mut().zip(priors.col_as_slice(r)))
                .for_each(|(joint, prior)| *joint *= prior);
            let total: f64 = column.iter().sum();
            column.iter_mut().for_each(|joint| *joint /= total);
            value -= weight * (top + total.ln());
        }
        Chances {
            priors,
            posteriors,
            log_densities,
            weights: weights.to_vec(),
            value,
        }
    }

    pub fn add_gradient(&self, gradient: &mut [f64], predictors: MatRef<f64>, chances: &Chances) {
        let gap = |k, r| chances.weights[r] * (chances.priors[(k, r)] - chances.posteriors[(k, r)]);
        let sums = Mat::from_fn(chances.priors.nrows(), chances.weights.len(), gap)
            * predictors.transpose();
        self.add_derivatives(gradient, |class, predictor| sums[(class, predictor)]);
    }

    /// `in_log_odds` gives the derivative in a class's slope on a predictor.
    pub fn add_derivatives(&self, gradient: &mut [f64], in_log_odds: impl Fn(usize, usize) -> f64) {
        for slope in &self.slopes {
            gradient[slope.parameter] += slope.factor * in_log_odds(slope.class, slope.predictor);
        }
    }

    /// Adds each person's derivatives of their log prior for `class` to their column of `scores`.
    pub fn add_scores(
        &self,
        scores: &mut Mat<f64>,
        class: usize,
        predictors: MatRef<f64>,
        priors: &Mat<f64>,
    ) {
        for slope in &self.slopes {
            let own = f64::from(slope.class == class);
            for r in 0..priors.ncols() {
                scores[(slope.parameter, r)] += slope.factor
                    * (own - priors[(slope.class, r)])
                    * predictors[(slope.predictor, r)];
            }
        }
    }

    /// Adds the curvature with the classes known to the lower triangle of `target`.
    pub fn add_curvature(
        &self,
        target: &mut Mat<f64>,
        predictors: MatRef<f64>,
        priors: &Mat<f64>,
        weights: &[f64],
    ) {
        for a in &self.slopes {
            for b in self.slopes.iter().filter(|b| b.parameter >= a.parameter) {
                let own = f64::from(a.class == b.class);
                let person = |r: usize| {
                    let covariance =
                        weights[r] * priors[(a.class, r)] * (own - priors[(b.class, r)]);
                    covariance * predictors[(a.predictor, r)] * predictors[(b.predictor, r)]
                };
                target[(b.parameter, a.parameter)] +=
                    a.factor * b.factor * (0..priors.ncols()).map(person).sum::<f64>();
            }
        }
    }
}

/// Averages each class's `scores` under the posteriors, which gives the persons' weighted scores.
/// The scores' posterior variance, the information lost with the class, leaves `information`.
pub fn mix_scores(
    chances: &Chances,
    mut scores: impl FnMut(usize) -> Mat<f64>,
    mut information: Option<&mut Mat<f64>>,
) -> Mat<f64> {
    let (posteriors, mut mean) = (&chances.posteriors, scores(0));
    let mut seen: Vec<f64> = posteriors.row(0).iter().copied().collect();
    // Welford's update, which needs one product for each class after the first.
    for class in 1..posteriors.nrows() {
        let mut gaps = scores(class);
        for (r, seen) in seen.iter_mut().enumerate() {
            let total = *seen + posteriors[(class, r)];
            let share = if total > 0.0 {
                posteriors[(class, r)] / total
            } else {
                0.0
            };
            let spread = (chances.weights[r] * share * *seen).sqrt();
            for (gap, mean) in gaps
                .col_as_slice_mut(r)
                .iter_mut()
                .zip(mean.col_as_slice_mut(r))
            {
                let change = *gap - *mean;
                *mean += share * change;
                *gap = spread * change;
            }
            *seen = total;
        }
        if let Some(information) = &mut information {
            add_product(information.as_mut(), -1.0, gaps.as_ref(), gaps.transpose());
        }
    }
    for (mut own, &weight) in mean
        .col_iter_mut()
        .zip(&chances.weights)
        .filter(|&(_, &weight)| weight != 1.0)
    {
        own *= weight;
    }
    mean
}
