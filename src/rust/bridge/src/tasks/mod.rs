//! The tasks that R can ask for. Each is one struct, which serde fills from R's list.

mod derived;
mod fitting;
mod persons;
mod plain;

use extendr_api::Robj;
use longfactor_engine::error::Result;
use serde::Deserialize;

use crate::job::Host;

/// R sends a list of one element, which is named by its task.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Contrasts(plain::Contrasts),
    IndependentRows(plain::IndependentRows),
    Moments(plain::Moments),
    FactorStart(plain::FactorStart),
    Chances(plain::Chances),
    ExpectedScores(persons::ExpectedScores),
    TwoStep(plain::TwoStep),
    Fit(fitting::Fit),
    Modify(fitting::Modify),
    Difference(fitting::Difference),
    Profile(fitting::Profile),
    Resample(fitting::Resample),
    ClassBootstrap(fitting::ClassBootstrap),
    Rotate(derived::Rotate),
    Define(derived::Define),
    Means(derived::Means),
    ItemCurve(derived::ItemCurve),
    Standardise(derived::Standardise),
    Strength(derived::Strength),
    Score(persons::Score),
    Residuals(persons::Residuals),
    Simulate(persons::Simulate),
}

impl Task {
    pub fn run(self, host: &Host) -> Result<Robj> {
        match self {
            Self::Contrasts(task) => task.run(),
            Self::IndependentRows(task) => Ok(task.run()),
            Self::Moments(task) => task.run(host),
            Self::FactorStart(task) => task.run(host),
            Self::Chances(task) => Ok(task.run()),
            Self::ExpectedScores(task) => task.run(host),
            Self::TwoStep(task) => task.run(host),
            Self::Fit(task) => task.run(host),
            Self::Modify(task) => task.run(host),
            Self::Difference(task) => task.run(host),
            Self::Profile(task) => task.run(host),
            Self::Resample(task) => task.run(host),
            Self::ClassBootstrap(task) => task.run(host),
            Self::Rotate(task) => task.run(host),
            Self::Define(task) => task.run(host),
            Self::Means(task) => task.run(host),
            Self::ItemCurve(task) => Ok(task.run()),
            Self::Standardise(task) => task.run(host),
            Self::Strength(task) => task.run(),
            Self::Score(task) => task.run(host),
            Self::Residuals(task) => task.run(host),
            Self::Simulate(task) => task.run(host),
        }
    }
}
