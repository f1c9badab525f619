//! Tests of least squares solutions by the signs of their clusters' misfits.

use faer::{Col, Mat, Row};

use super::scaled::Linearised;
use crate::control::Control;
use crate::data::Roster;
use crate::error::Result;
use crate::inference::indices::Test;
use crate::inference::quadratic_form::QuadraticForm;
use crate::inference::sign_flips::{Directions, SignFlips, is_affordable};

/// Each cluster's part in a solution's misfit, for the statistics of all groups in turn.
pub struct Misfits {
    pub saturated: Directions,
    /// What each group's statistics were multiplied by.
    roots: Vec<Col<f64>>,
    /// Each group's weight in each cluster.
    weights: Mat<f64>,
    design_effect: f64,
}

impl Misfits {
    /// `None` without clusters, or with too many statistics.
    pub fn new(roster: &Roster, linear: &Linearised) -> Option<Self> {
        let (all, statistics, point) =
            (roster.clusters(None), linear.loss.statistics, &linear.point);
        let count = statistics.iter().map(|found| found.list.len()).sum();
        (!all.is_empty() && is_affordable(count, all.len())).then_some(())?;
        let (mut scores, weights) = (Mat::zeros(count, all.len()), roster.cluster_weights(&all));
        let (mut roots, mut first) = (Vec::new(), 0);
        for (group, found) in statistics.iter().enumerate() {
            let (own, count) = (roster.clusters(Some(group)), found.list.len());
            let sizes: Row<f64> = weights
                .row(group)
                .iter()
                .copied()
                .filter(|&size| size > 0.0)
                .collect();
            // The errors are centred, so each cluster also takes its share of the whole misfit.
            let whole = Col::from_fn(count, |k| found.list[k].value - point[group].values[k]);
            let misfits = &found.cluster_errors + whole * (&sizes / sizes.sum());
            // The estimator's own weights depend on the clusters' signs, and these do not.
            let root = Col::from_fn(count, |k| misfits.row(k).norm_l2().recip());
            all.add(
                scores.subrows_mut(first, count),
                (root.as_diagonal() * misfits).as_ref(),
                own.ids(),
            );
            roots.push(root);
            first += count;
        }
        let effects = statistics.iter().flat_map(|found| &found.design_effects);
        Some(Self {
            saturated: Directions {
                scores,
                inverse: None,
            },
            roots,
            weights,
            design_effect: effects.sum::<f64>() / count as f64,
        })
    }

    /// With `barrier` the curvature of active bounds.
    pub fn directions(
        &self,
        linear: &Linearised,
        barrier: Option<&Mat<f64>>,
    ) -> Result<Directions> {
        let loss = &linear.loss;
        let misfits = &self.saturated.scores;
        let q = loss.model.parameters;
        let (mut scores, mut products) = (Mat::zeros(misfits.ncols(), q), Mat::zeros(q, q));
        let mut first = 0;
        for (group, root) in self.roots.iter().enumerate() {
            let roots: Vec<f64> = root.iter().copied().collect();
            let squares: Vec<f64> = roots.iter().map(|root| root * root).collect();
            let jacobian = linear.jacobian(group);
            scores += jacobian.after(
                &misfits.subrows(first, roots.len()).transpose().to_owned(),
                &roots,
            );
            jacobian.add_product(&mut products, &squares, jacobian);
            first += roots.len();
        }
        Ok(Directions {
            scores: scores.transpose().to_owned(),
            inverse: Some(linear.held_inverse(&products, barrier)?.matrix),
        })
    }

    pub fn test(&self, models: [&Directions; 2], control: Control) -> Result<Test> {
        self.compute_form(models, control).map(Test::from)
    }

    pub fn compute_form(
        &self,
        [wide, narrow]: [&Directions; 2],
        control: Control,
    ) -> Result<QuadraticForm> {
        let (weights, design_effect) = (self.weights.as_ref(), self.design_effect);
        SignFlips {
            wide,
            narrow,
            weights,
            design_effect,
        }
        .compute_form(control)
    }
}
