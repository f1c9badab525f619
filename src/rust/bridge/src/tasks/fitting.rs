//! The tasks that fit a model, or refit it.

use extendr_api::{Robj, list};
use longfactor_engine::derived::Reporter;
use longfactor_engine::error::Result;
use longfactor_engine::expression::Expression;
use longfactor_engine::fit::Job;
use longfactor_engine::fit::class_bootstrap::class_bootstrap;
use longfactor_engine::fit::resample::resample;
use serde::Deserialize;

use crate::encode;
use crate::job::{Host, LONG};
use crate::request::{Model, Positions, Rotated, Rows, Settings, invalid};

/// A model, how it is fitted, and its estimates if it has any.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Problem {
    model: Model,
    settings: Settings,
    theta: Vec<f64>,
    rotated: Option<Rotated>,
}

impl Problem {
    /// `passes` is roughly the job's work, in fits of the model.
    fn run<T: Send>(
        self,
        host: &Host,
        passes: f64,
        job: impl FnOnce(Job, &[f64], Reporter) -> Result<T> + Send,
    ) -> Result<T> {
        let (model, options, theta) = (&self.model.0, &self.settings.options(), &self.theta);
        let rotation = self.rotated.map(|own| own.parts(theta.len())).transpose()?;
        let rotation = rotation
            .as_ref()
            .map(|(sets, rotated)| (sets.as_slice(), rotated));
        let passes = match model.needs_persons() {
            true => LONG,
            false => passes * options.plan.starts.unwrap_or(1) as f64,
        };
        host.with_data(passes * host.work(model), |source, control| {
            job(
                Job {
                    model,
                    source,
                    options,
                    control,
                },
                theta,
                Reporter { model, rotation },
            )
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fit {
    problem: Problem,
}

impl Fit {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let outcomes = self.problem.model.0.outcomes();
        let fit = self.problem.run(host, 1.0, |job, _, _| job.fit())?;
        Ok(encode::fit(&fit, outcomes))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Modify {
    problem: Problem,
    held: Positions,
    candidates: Rows,
    /// How many of the candidates, in turn, each test frees.
    sizes: Vec<usize>,
    /// Whether a test of each constraint follows.
    release: bool,
}

impl Modify {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let candidates = self.candidates.terms();
        let (mut rest, mut tests) = (candidates.as_slice(), Vec::new());
        for size in self.sizes {
            let (test, later) = rest
                .split_at_checked(size)
                .ok_or_else(|| invalid("sizes"))?;
            tests.push(test);
            rest = later;
        }
        let growth = 1.0 + candidates.len() as f64 / self.problem.model.0.size() as f64;
        let found = self.problem.run(host, growth.powi(2), |job, theta, _| {
            job.score_tests(theta, &self.held.0, &tests, self.release)
        })?;
        let index = encode::reals(found.iter().map(|one| one.index));
        let change = encode::reals(found.iter().map(|one| one.expected_change));
        let df = encode::reals(found.iter().map(|one| one.df as f64));
        Ok(list!(index = index, df = df, change = change).into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Difference {
    problem: Problem,
    nested: Model,
    nested_theta: Vec<f64>,
    by_clusters: bool,
}

impl Difference {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let test = self.problem.run(host, LONG, |job, theta, _| {
            job.difference(
                theta,
                (&self.nested.0, &self.nested_theta),
                self.by_clusters,
            )
        })?;
        let (chisq, df) = test.map_or((f64::NAN, f64::NAN), |test| (test.chisq, test.df));
        Ok(list!(chisq = encode::reals([chisq]), df = encode::reals([df])).into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    problem: Problem,
    quantities: Vec<Expression>,
    critical: f64,
}

impl Profile {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let limits = self.problem.run(host, LONG, |job, theta, reporter| {
            job.profile(theta, reporter, &self.quantities, self.critical)
        })?;
        Ok(list!(limits = encode::reals(limits)).into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resample {
    problem: Problem,
    quantities: Vec<Expression>,
    draws: usize,
    afresh: bool,
}

impl Resample {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let estimates = self.problem.run(host, LONG, |job, theta, reporter| {
            resample(
                job,
                theta,
                reporter,
                &self.quantities,
                (self.draws, self.afresh),
            )
        })?;
        Ok(list!(estimates = encode::matrix(estimates.as_ref())).into())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClassBootstrap {
    problem: Problem,
    draws: usize,
}

impl ClassBootstrap {
    pub fn run(self, host: &Host) -> Result<Robj> {
        let statistics = (self.problem).run(host, LONG, |job, truth, _| {
            class_bootstrap(job, truth, self.draws)
        })?;
        Ok(list!(statistics = encode::reals(statistics)).into())
    }
}
