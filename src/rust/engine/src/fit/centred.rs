//! A fit that is made in a [`Frame`], and reported in the user's own terms.

use faer::Mat;

use super::Job;
use crate::control::Control;
use crate::data::{Column, Source, Table};
use crate::error::{Error, Result};
use crate::estimator::{Fit, Options};
use crate::linalg::{product, symmetric};
use crate::model::{Bounds, Frame, Implied, Model};
use crate::search::Plan;

/// A covariate is centred if its mean lies this many standard deviations from 0.
const REMOTE: f64 = 20.0;

/// The user's parameters must give back each variance within this share.
const LOST: f64 = 1e-3;

pub struct Centred<'a> {
    given: &'a Model,
    pub frame: Frame<'a>,
    /// For each predictor, its centred scores if it has a centre.
    predictors: Vec<Option<Vec<f64>>>,
    own: Option<Mat<f64>>,
}

impl<'a> Centred<'a> {
    /// Calls `run` with the same job in the centred frame, or as it is if it needs none.
    pub fn run<T>(job: Job, run: impl FnOnce(Job, Option<&Centred>) -> T) -> T {
        let persons = job.source.persons().ok();
        let Some(centred) = Centred::new(job.model, persons.map(|persons| persons.0)) else {
            return run(job, None);
        };
        let persons = persons.map(|(table, groups)| (centred.table(table), groups));
        let job = Job {
            model: &centred.frame.centred,
            source: (persons.as_ref())
                .map_or(job.source, |(table, groups)| Source::Persons(table, groups)),
            options: &centred.options(job.options),
            ..job
        };
        run(job, Some(&centred))
    }

    /// `None` where the model serves as it is. Moments have no `table`.
    fn new(given: &'a Model, table: Option<&Table>) -> Option<Self> {
        let mut centres = vec![0.0; given.nodes.predictors];
        let mut predictors = vec![None; centres.len()];
        if let Some(table) = table.filter(|_| centres.len() > 1) {
            let everyone: Vec<u32> = (0..table.rows as u32).collect();
            for (j, column) in (1..).zip(&table.columns[table.outcomes..]) {
                let scores = column.scores(&everyone);
                let known = || scores.iter().filter(|score| score.is_finite());
                let count = known().count() as f64;
                let mean = known().sum::<f64>() / count;
                let variance = known().map(|score| (score - mean).powi(2)).sum::<f64>() / count;
                // A constant keeps its value, by which it is recognised.
                if (REMOTE..1e13).contains(&(mean.abs() / variance.sqrt())) {
                    centres[j] = mean;
                    predictors[j] = Some(scores);
                }
            }
        }
        let own = table.and_then(|table| table.own);
        let frame = Frame::new(given, &centres, own)?;
        for (scores, centre) in predictors.iter_mut().zip(&frame.centres) {
            scores
                .iter_mut()
                .flatten()
                .for_each(|score| *score -= centre);
        }
        let own = own.filter(|_| !frame.own.is_empty()).map(|own| {
            Mat::from_fn(own.nrows(), frame.own.len(), |row, k| {
                let (constant, parts) = &frame.own[k];
                (parts.iter()).fold(*constant, |sum, &(j, weight)| sum + weight * own[(row, j)])
            })
        });
        Some(Self {
            given,
            frame,
            predictors,
            own,
        })
    }

    fn table<'t>(&'t self, given: &Table<'t>) -> Table<'t> {
        let mut columns = given.columns.clone();
        for (column, scores) in columns[given.outcomes..]
            .iter_mut()
            .zip(&self.predictors[1..])
        {
            *column = scores.as_deref().map_or(*column, Column::Real);
        }
        Table {
            columns,
            own: self.own.as_ref().map(Mat::as_ref).or(given.own),
            ..*given
        }
    }

    fn options(&self, given: &Options) -> Options {
        let start = |k: usize| {
            given
                .plan
                .given
                .get(k)
                .copied()
                .flatten()
                .unwrap_or(f64::NAN)
        };
        let starts: Vec<f64> = (0..self.given.parameters).map(start).collect();
        let starts = self.frame.to_centred(&starts).into_iter();
        given.with_plan(Plan {
            given: starts
                .map(|start| start.is_finite().then_some(start))
                .collect(),
            ..given.plan.clone()
        })
    }

    pub fn restore(&self, mut fit: Fit, control: Control) -> Result<Fit> {
        let (theta, p) = (self.frame.to_given(&fit.theta), self.given.nodes.outcomes);
        let implied = self.given.implied(&theta).ok_or(Error::Singular)?;
        let exact = (self.frame.centred.implied(&fit.theta)).ok_or(Error::Singular)?;
        let is_kept = |(found, exact): (&Implied, &Implied)| {
            (0..p).all(|i| {
                (found.sigma()[(i, i)] - exact.sigma()[(i, i)]).abs()
                    <= LOST * exact.sigma()[(i, i)]
            })
        };
        if !implied.iter().zip(&exact).all(is_kept) {
            return Err(Error::RemoteOrigin);
        }
        if fit.covariance.matrix.nrows() > 0 {
            let jacobian = self.jacobian(&fit, &theta);
            let half = product(jacobian.as_ref(), fit.covariance.matrix.as_ref(), control)?;
            let whole = product(half.as_ref(), jacobian.transpose(), control)?;
            let flat = std::mem::take(&mut fit.covariance.undetermined);
            fit.covariance.matrix = symmetric(whole.as_ref());
            fit.covariance.undetermined = (0..theta.len())
                .filter(|&i| flat.iter().any(|&k| jacobian[(i, k)] != 0.0))
                .collect();
        }
        // The centred model decides whether the growth factors are on a boundary, since the user's
        // may only look dependent. The user's names what is held there.
        let has_growth =
            |nodes: &[usize]| nodes.iter().any(|node| self.frame.growth.contains(node));
        let visibility = self.given.visibility(&theta);
        for named in Bounds::new(self.given).boundaries(&theta, &visibility) {
            let mut found = (fit.boundaries.iter_mut()).filter(|_| has_growth(&named.nodes));
            if let Some(same) = found.find(|one| one.group == named.group && has_growth(&one.nodes))
            {
                (same.nodes, same.parameters) = (named.nodes, named.parameters);
            }
        }
        for moments in fit.sample.iter_mut().chain(&mut fit.implied) {
            crate::linalg::add_scaled(&mut moments.mean[p..], 1.0, &self.frame.centres);
        }
        Ok(Fit { theta, ..fit })
    }

    /// The user's parameters are linear in each centred one, so a difference of any size is exact.
    fn jacobian(&self, fit: &Fit, given: &[f64]) -> Mat<f64> {
        let mut jacobian = Mat::identity(given.len(), given.len());
        let cells = self.given.terms.iter().map(|(_, cell)| cell);
        let involved = cells.filter(|cell| cell.is_path() || self.frame.growth.contains(&cell.to));
        let mut parameters: Vec<usize> = involved.filter_map(|cell| cell.parameter()).collect();
        parameters.sort_unstable();
        parameters.dedup();
        for k in parameters {
            let size = fit.theta[k].abs() + fit.covariance.matrix[(k, k)].abs().sqrt();
            let (mut moved, step) = (fit.theta.clone(), if size > 0.0 { size } else { 1.0 });
            moved[k] += step;
            let changes = self.frame.to_given(&moved).into_iter().zip(given);
            (jacobian.col_as_slice_mut(k).iter_mut().zip(changes))
                .for_each(|(slope, (after, before))| *slope = (after - before) / step);
        }
        jacobian
    }
}
