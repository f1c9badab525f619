//! What a model without covariates expects of some nodes.

use faer::{Mat, MatRef};

use super::Derived;
use crate::error::{Error, Result};
use crate::model::{Implied, Model};

/// Differences are taken over this share of each parameter's standard error.
const STEP: f64 = 1e-3;

/// Every result runs over the components, and then over the nodes.
pub struct Means<'a> {
    pub model: &'a Model,
    /// An outcome's mean is that of its scores.
    pub nodes: &'a [usize],
    /// For each of those, the node whose value tells persons apart.
    pub guides: &'a [usize],
    /// For each outcome, what each of its categories counts.
    pub scores: &'a [Vec<f64>],
}

impl Means<'_> {
    /// Of everyone, or of the persons whose guide lies this many standard deviations from its mean.
    pub fn values(&self, theta: &[f64], distance: Option<f64>) -> Result<Vec<f64>> {
        let count = self.model.components.len();
        let mut found = vec![0.0; count * self.nodes.len()];
        for (k, component) in self.model.components.iter().enumerate() {
            let implied = Implied::new(component, theta, &[]).ok_or(Error::Singular)?;
            let (items, covariance) = (self.model.items(k, theta), &implied.covariance);
            for (n, (&node, &guide)) in self.nodes.iter().zip(self.guides).enumerate() {
                let pull = match covariance[(guide, guide)] {
                    variance if variance > 0.0 && distance.is_some() => {
                        covariance[(node, guide)] / variance.sqrt()
                    }
                    _ => 0.0,
                };
                let mean = implied.node_slopes()[(node, 0)] + distance.unwrap_or(0.0) * pull;
                let variance = covariance[(node, node)] - pull * pull;
                found[k + count * n] = (items.get(node)).map_or(mean, |item| {
                    item.expected_score(mean, variance, &self.scores[node])
                });
            }
        }
        Ok(found)
    }

    /// The Jacobian is by central differences, since an expected score is itself an integral.
    pub fn derive(&self, theta: &[f64], covariance: MatRef<f64>) -> Result<Derived> {
        let values = self.values(theta, None)?;
        let mut jacobian = Mat::zeros(theta.len(), values.len());
        let mut is_used = vec![false; theta.len()];
        (self.model.terms.iter().filter_map(|term| term.1.moved_by()))
            .for_each(|k| is_used[k] = true);
        for k in (0..theta.len()).filter(|&k| is_used[k]) {
            let step = (STEP * covariance[(k, k)].sqrt())
                .max(1e-9 * theta[k].abs())
                .max(1e-100);
            let moved = |by: f64| {
                let mut theta = theta.to_vec();
                theta[k] += by;
                self.values(&theta, None)
            };
            for (j, (up, down)) in moved(step)?.into_iter().zip(moved(-step)?).enumerate() {
                jacobian[(k, j)] = (up - down) / (2.0 * step);
            }
        }
        Ok(Derived { values, jacobian })
    }
}
