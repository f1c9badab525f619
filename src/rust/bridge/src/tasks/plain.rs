//! The tasks that have no model.

use extendr_api::{List, Robj, list};
use faer::Mat;
use longfactor_engine::contrasts::{self, Method};
use longfactor_engine::echelon::Echelon;
use longfactor_engine::error::Result;
use longfactor_engine::family::{Family, Item};
use longfactor_engine::fit::{self, two_step};
use longfactor_engine::search::Uniqueness;
use serde::Deserialize;

use crate::encode;
use crate::job::{Host, work};
use crate::request::{Matrix, Positions};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contrasts {
    times: Vec<f64>,
    orders: usize,
    method: Method,
    inverse: bool,
}

impl Contrasts {
    pub fn run(self) -> Result<Robj> {
        let loadings = contrasts::loadings(&self.times, self.orders, self.method)?;
        let matrix = match self.inverse {
            true => contrasts::weights(&loadings),
            false => loadings,
        };
        Ok(list!(matrix = encode::matrix(matrix.as_ref())).into())
    }
}

/// The rows of a sparse matrix that are independent of the earlier ones.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IndependentRows {
    rows: Positions,
    columns: Positions,
    values: Vec<f64>,
    /// For each row, whether it is only tested, and so has no effect on the later ones.
    is_probe: Vec<bool>,
}

impl IndependentRows {
    pub fn run(self) -> Robj {
        let mut rows = vec![Vec::new(); self.is_probe.len()];
        for ((&row, &column), &value) in self.rows.0.iter().zip(&self.columns.0).zip(&self.values) {
            rows[row].push((column, value));
        }
        let mut echelon = Echelon::default();
        let independent: Vec<usize> = (0..rows.len())
            .filter(|&row| match self.is_probe[row] {
                true => echelon.is_independent(&rows[row]),
                false => echelon.insert(&rows[row]),
            })
            .collect();
        list!(rows = encode::positions(&independent)).into()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Moments {
    ordinal: Vec<bool>,
}

impl Moments {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let (ordinal, outcomes) = (&self.ordinal, self.ordinal.len());
        let work = work(host.rows(), outcomes) * if ordinal.contains(&true) { 100.0 } else { 1.0 };
        let found = host.with_data(work, |source, control| {
            fit::describe(source, ordinal, control)
        })?;
        let moments = found
            .moments
            .iter()
            .map(|group| encode::moments(group, outcomes));
        Ok(list!(
            moments = List::from_values(moments),
            thresholds = encode::reals(found.thresholds),
            converged = found.converged,
            counts = encode::counts(&found.counts)
        )
        .into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactorStart {
    correlations: Matrix,
    factors: usize,
    persons: f64,
}

impl FactorStart {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let search = Uniqueness {
            correlations: self.correlations.view(),
            factors: self.factors,
            persons: self.persons,
        };
        let work = 100.0 * work(0, search.correlations.nrows());
        let loadings = host.run(work, |control| search.loadings(control))?;
        Ok(list!(loadings = encode::matrix(loadings.as_ref())).into())
    }
}

/// The chance of each of an item's categories, by expected responses.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chances {
    family: Family,
    variance: f64,
    thresholds: Vec<f64>,
    expected: Vec<f64>,
}

impl Chances {
    pub fn run(self) -> Robj {
        let item = Item {
            family: self.family,
            variance: self.variance,
            labels: (0..self.thresholds.len()).collect(),
            values: self.thresholds,
        };
        let chances = Mat::from_fn(self.expected.len(), item.values.len() + 1, |i, score| {
            item.chance(score as f64, self.expected[i])
        });
        list!(chances = encode::matrix(chances.as_ref())).into()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TwoStep {
    predictors: Matrix,
    /// Classes by persons.
    likelihoods: Matrix,
    weights: Vec<f64>,
    clusters: Option<Vec<u32>>,
}

impl TwoStep {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let logit = two_step::TwoStep {
            predictors: self.predictors.view(),
            likelihoods: self.likelihoods.view(),
            weights: &self.weights,
            clusters: self.clusters,
        };
        let (classes, persons) = logit.likelihoods.shape();
        let work = work(persons, logit.predictors.nrows() * classes);
        let found = host.run(work, |control| logit.fit(control))?;
        Ok(list!(
            theta = encode::reals(found.theta),
            covariance = encode::matrix(found.covariance.matrix.as_ref()),
            undetermined = encode::positions(&found.covariance.undetermined),
            converged = found.converged
        )
        .into())
    }
}
