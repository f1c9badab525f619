//! The tasks that pass over the persons once.

use extendr_api::{List, Robj, list};
use longfactor_engine::control::Control;
use longfactor_engine::data::Source;
use longfactor_engine::error::Result;
use longfactor_engine::model::Model;
use longfactor_engine::persons::expected::mean_scores;
use longfactor_engine::persons::residuals::class_moments;
use longfactor_engine::persons::scores::Scorer;
use longfactor_engine::persons::simulate::simulate;
use serde::Deserialize;

use super::derived::Estimates;
use crate::encode;
use crate::job::{Host, LONG};
use crate::request::Positions;

/// Runs `job` on the model as it is reported.
fn pass<T: Send>(
    estimates: Estimates,
    host: &Host,
    job: impl FnOnce(&Model, &[f64], Source, Control) -> Result<T> + Send,
) -> Result<T> {
    let (model, theta) = estimates.with(|solution| solution.as_reported())?;
    let work = host.work(&model) * if model.is_normal() { 1.0 } else { LONG };
    host.with_data(work, |source, control| job(&model, &theta, source, control))
}

/// Expectations of the nodes `latents` or, without any, the log-likelihood's derivatives.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Score {
    estimates: Estimates,
    latents: Option<Positions>,
}

impl Score {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let scores = pass(self.estimates, host, |model, theta, source, control| {
            let scorer = Scorer {
                model,
                theta,
                source,
                control,
            };
            match &self.latents {
                Some(latents) => scorer.expectations(&latents.0),
                None => scorer.derivatives(),
            }
        })?;
        Ok(list!(scores = encode::matrix(scores.as_ref())).into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Residuals {
    estimates: Estimates,
}

impl Residuals {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let outcomes = self.estimates.model.0.outcomes();
        let found = pass(self.estimates, host, class_moments)?;
        let each = |k: usize| {
            List::from_values(found.iter().map(|own| encode::moments(&own[k], outcomes)))
        };
        Ok(list!(sample = each(0), implied = each(1)).into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Simulate {
    estimates: Estimates,
    seed: u64,
}

impl Simulate {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let drawn = pass(self.estimates, host, |model, theta, source, control| {
            simulate(model, theta, source, self.seed, control)
        })?;
        Ok(list!(drawn = encode::matrix(drawn.as_ref())).into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedScores {
    estimates: Estimates,
    /// For each outcome, what each of its categories counts.
    scores: Vec<Vec<f64>>,
}

impl ExpectedScores {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let [expected, observed] = pass(self.estimates, host, |model, theta, source, control| {
            mean_scores((model, theta), source, &self.scores, control)
        })?
        .map(|means| encode::matrix(means.as_ref()));
        Ok(list!(expected = expected, observed = observed).into())
    }
}
