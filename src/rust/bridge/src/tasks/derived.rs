//! The tasks that start from a fit's estimates.

use extendr_api::{List, Robj, list};
use longfactor_engine::derived::explained::Covariates;
use longfactor_engine::derived::rotation::Rotator;
use longfactor_engine::derived::{Solution, means};
use longfactor_engine::error::Result;
use longfactor_engine::expression::Expression;
use longfactor_engine::model::weakest_factor;
use serde::Deserialize;

use crate::encode;
use crate::job::Host;
use crate::request::{Matrix, Model, Positions, Reals, Rotated, Set, sets};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Estimates {
    pub model: Model,
    theta: Vec<f64>,
    rotated: Option<Rotated>,
}

impl Estimates {
    pub fn with<T>(self, run: impl FnOnce(Solution) -> Result<T>) -> Result<T> {
        let parts = self
            .rotated
            .map(|own| own.parts(self.theta.len()))
            .transpose()?;
        run(Solution {
            model: &self.model.0,
            theta: &self.theta,
            rotated: parts.as_ref().map(|parts| &parts.1),
        })
    }
}

/// The estimates' sampling covariances, and the parameters that have none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Uncertainty {
    covariance: Matrix,
    undetermined: Positions,
    held: Positions,
}

impl Uncertainty {
    fn unknown(&self) -> [&[usize]; 2] {
        [&self.undetermined.0, &self.held.0]
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rotate {
    estimates: Estimates,
    sets: Vec<Set>,
    errors: bool,
}

impl Rotate {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let (model, theta) = (&self.estimates.model.0, &self.estimates.theta);
        // A start takes about a hundred steps, and the errors one for each parameter.
        let starts = self.sets.first().map_or(0, |set| set.starts);
        let steps = 100 * starts + 20 * usize::from(self.errors) * theta.len();
        let work = (steps * theta.len().pow(2) / model.outcomes()) as f64 / 2.0;
        let rotator = Rotator {
            sets: &sets(&self.sets)?,
            model,
            theta,
            slopes: self.errors,
        };
        let (found, optima) = host.run(work, |control| rotator.best(control))?;
        Ok(list!(
            rows = encode::positions(&found.terms),
            values = encode::reals(found.values),
            jacobian = if self.errors {
                encode::matrix(found.jacobian.as_ref())
            } else {
                Default::default()
            },
            criterion = encode::reals(optima.iter().map(|one| one.0)),
            replications = optima.iter().map(|one| one.1 as i32).collect::<Vec<_>>()
        )
        .into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Define {
    estimates: Estimates,
    uncertainty: Uncertainty,
    definitions: Vec<Expression>,
}

impl Define {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let found = self
            .estimates
            .with(|solution| Ok(solution.define(&self.definitions)))?;
        let (covariance, unknown) = (
            self.uncertainty.covariance.view(),
            self.uncertainty.unknown(),
        );
        let errors = host.run(0.0, |control| found.errors(covariance, unknown, control))?;
        Ok(list!(
            values = encode::reals(found.values),
            errors = encode::reals(errors)
        )
        .into())
    }
}

/// It also gives the values of persons who lie `distance` standard deviations below and above the mean.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Means {
    estimates: Estimates,
    uncertainty: Uncertainty,
    nodes: Positions,
    guides: Positions,
    scores: Vec<Vec<f64>>,
    distance: f64,
}

impl Means {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let (theta, covariance) = (&self.estimates.theta, self.uncertainty.covariance.view());
        let means = means::Means {
            model: &self.estimates.model.0,
            nodes: &self.nodes.0,
            guides: &self.guides.0,
            scores: &self.scores,
        };
        let found = means.derive(theta, covariance)?;
        let errors = host.run(0.0, |control| {
            found.errors(covariance, self.uncertainty.unknown(), control)
        })?;
        Ok(list!(
            values = encode::reals(found.values),
            errors = encode::reals(errors),
            low = encode::reals(means.values(theta, Some(-self.distance))?),
            high = encode::reals(means.values(theta, Some(self.distance))?)
        )
        .into())
    }
}

/// One outcome's expected scores, at latent responses with these `means` and one `variance`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemCurve {
    estimates: Estimates,
    /// Its component and its node.
    place: Positions,
    scores: Vec<f64>,
    means: Vec<f64>,
    variance: f64,
}

impl ItemCurve {
    pub fn run(self) -> Robj {
        let items = (self.estimates.model.0).items(self.place.0[0], &self.estimates.theta);
        let score = |&mean: &f64| {
            let item = items.get(self.place.0[1]);
            item.map_or(mean, |item| {
                item.expected_score(mean, self.variance, &self.scores)
            })
        };
        list!(scores = encode::reals(self.means.iter().map(score))).into()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CovariateMoments {
    means: Reals,
    cov: Matrix,
}

/// Without data, the errors take the covariates to be normal, in groups of size `persons`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standardise {
    estimates: Estimates,
    uncertainty: Uncertainty,
    definitions: Vec<Expression>,
    wanted: Positions,
    covariates: Vec<CovariateMoments>,
    persons: Vec<f64>,
    sandwich: bool,
}

impl Standardise {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let covariates: Vec<Covariates> = (self.covariates.iter())
            .map(|own| Covariates {
                mean: &own.means.0,
                covariance: own.cov.view(),
            })
            .collect();
        let (parameters, data) = (self.uncertainty.covariance.view(), host.data.as_ref());
        let (found, errors) = self.estimates.with(|solution| {
            host.run(host.work(solution.model), |control| {
                let found = solution.standardise(&covariates, &self.wanted.0, &self.definitions)?;
                let sandwich = self.sandwich.then_some((solution.model, solution.theta));
                let covariance = match data {
                    None => found.explained.normal_covariance(parameters, &self.persons),
                    Some(data) => data.with_source(control, |source| {
                        (found.explained)
                            .empirical_covariance(parameters, source, sandwich, control)
                    })?,
                };
                let errors = (found.derived).errors(
                    covariance.as_ref(),
                    self.uncertainty.unknown(),
                    control,
                )?;
                Ok((found, errors))
            })
        })?;
        let totals = (found.totals.iter()).map(|total| encode::matrix(total.as_ref()));
        Ok(list!(
            totals = List::from_values(totals),
            values = encode::reals(found.derived.values),
            errors = encode::reals(errors)
        )
        .into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Strength {
    estimates: Estimates,
    persons: Vec<f64>,
}

impl Strength {
    pub fn run(self) -> Result<Robj> {
        let (model, theta) = self.estimates.with(|solution| solution.as_reported())?;
        Ok(list!(weakest = weakest_factor(&model, &theta, &self.persons, |_| true)).into())
    }
}
