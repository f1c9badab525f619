//! The jobs that need data: a fit, and the tests and intervals that refit it. Only this module
//! chooses the estimator.

mod centred;
pub mod class_bootstrap;
pub mod resample;
pub mod two_step;

use crate::control::Control;
use crate::data::{Counts, Moments, Source, Study};
use crate::derived::Reporter;
use crate::error::{Error, Result};
use crate::estimator::{Estimator, Fit, Method, Options};
use crate::expression::Expression;
use crate::inference::identification::diagnose_singularity;
use crate::inference::indices::Test;
use crate::inference::modification::{Modification, ScoreTests};
use crate::likelihood::Likelihood;
use crate::model::{Model, Term};
use crate::normal::Unstructured;
use crate::search::profile::Profile;
use crate::search::{Plan, SAME_OPTIMUM};
use crate::squares::{Squares, statistics};
use centred::Centred;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub model: &'a Model,
    pub source: Source<'a>,
    pub options: &'a Options,
    pub control: Control<'a>,
}

impl Job<'_> {
    fn with_estimator<T>(self, run: impl FnOnce(&dyn Estimator) -> Result<T>) -> Result<T> {
        let (options, control) = (self.options, self.control);
        let mut study = self.model.study(self.source, control)?;
        match options.method {
            Method::Ml | Method::Mlr => {
                study.alike_together = !self.model.is_normal();
                run(&Likelihood {
                    study: &study,
                    options,
                    control,
                })
            }
            Method::Wlsmv | Method::Ulsmv => {
                run(&Squares::new(self.model, &study, options, control)?)
            }
        }
    }

    pub fn fit(self) -> Result<Fit> {
        let fit = self.fit_centred().map_err(|error| match error {
            Error::Singular => diagnose_singularity(self.model),
            other => other,
        })?;
        if self.options.plan.bounded || fit.absent.is_empty() || fit.boundaries.is_empty() {
            return Ok(fit);
        }
        // The solution is not improper if other values of the absent parameters would make it proper.
        let options = &self.options.with_plan(Plan {
            bounded: true,
            ..self.options.plan.clone()
        });
        match (Job { options, ..self }).fit_centred() {
            Ok(found) if found.boundaries.is_empty() && found.value < fit.value + SAME_OPTIMUM => {
                Ok(found)
            }
            Err(Error::Cancelled) => Err(Error::Cancelled),
            _ => Ok(fit),
        }
    }

    fn fit_centred(self) -> Result<Fit> {
        Centred::run(self, |job, centred| {
            let mut fit = job.with_estimator(|estimator| estimator.fit(job.model))?;
            if let Some(indices) = fit.indices.as_mut().filter(|_| !fit.converged) {
                indices.clear_statistics();
            }
            match centred {
                Some(centred) => centred.restore(fit, self.control),
                None => Ok(fit),
            }
        })
    }

    /// The score test of freeing each set of cells, and then perhaps of releasing each constraint.
    /// The parameters `held` stay on their boundary.
    pub fn score_tests(
        self,
        theta: &[f64],
        held: &[usize],
        freed: &[&[Term]],
        release: bool,
    ) -> Result<Vec<Modification>> {
        self.with_estimator(|estimator| {
            let tests = ScoreTests {
                model: self.model,
                theta,
                held,
                parts: |model: &Model, theta: &[f64]| estimator.score_parts((model, theta)),
            };
            let mut found = tests.freeing(freed)?;
            if release {
                found.extend(tests.releasing()?);
            }
            Ok(found)
        })
    }

    /// The test of a `narrow` model against this one: by the clusters' signs if `by_clusters`, and
    /// otherwise the estimator's own scaled one.
    pub fn difference(
        self,
        theta: &[f64],
        narrow: (&Model, &[f64]),
        by_clusters: bool,
    ) -> Result<Option<Test>> {
        self.with_estimator(|estimator| match by_clusters {
            true => estimator.cluster_test((self.model, theta), narrow),
            false => estimator.scaled_test((self.model, theta), narrow),
        })
    }

    /// Each expression's lower and upper limit in turn, at which the root of the chi-square is `critical`.
    pub fn profile(
        self,
        theta: &[f64],
        reporter: Reporter,
        expressions: &[Expression],
        critical: f64,
    ) -> Result<Vec<f64>> {
        let quantities = expressions.iter().map(|one| reporter.quantity(one));
        let profile = Profile {
            model: self.model,
            theta,
            quantities: &quantities.collect::<Result<Vec<_>>>()?,
            plan: &self.options.plan,
            critical,
        };
        self.with_estimator(|estimator| estimator.profile(&profile))
    }
}

/// What the data say without a model.
pub struct Description {
    /// Each group's, NaN for a pair that nobody has.
    pub moments: Vec<Moments>,
    /// Group by group, and outcome by outcome.
    pub thresholds: Vec<f64>,
    /// Whether the likelihood had a maximum.
    pub converged: bool,
    pub counts: Counts,
}

/// By maximum likelihood or, if some outcomes are `ordinal`, pair by pair.
pub fn describe(source: Source, ordinal: &[bool], control: Control) -> Result<Description> {
    let study = Study::new(source, control)?;
    let (mut moments, mut thresholds, mut converged) = (Vec::new(), Vec::new(), true);
    if ordinal.contains(&true) {
        for found in statistics(&study, ordinal, false, control)? {
            let cuts = found.list.iter().filter(|one| one.category.is_some());
            thresholds.extend(cuts.map(|one| one.value));
            moments.push(found.moments);
        }
    } else {
        for (group, sample) in study.samples.iter().enumerate() {
            let saturated = Unstructured::saturated(sample, group, control)?;
            converged &= saturated.value.is_some();
            moments.push(saturated.moments);
        }
    }
    Ok(Description {
        moments: (study.samples.iter().zip(moments))
            .map(|(sample, moments)| sample.blank_uncovered(moments))
            .collect(),
        thresholds,
        converged,
        counts: study.counts(),
    })
}
