//! The one loss over persons: minus the weighted log-likelihood of a mixture in each group.

use std::sync::OnceLock;

use faer::{ColRef, Mat};

use super::Integrator;
use super::conditional::{Conditional, Sums};
use super::filter;
use super::membership::Membership;
use super::pass::Pass;
use super::totals::{Scored, Shares, Summation, Totals};
use crate::control::Control;
use crate::data::{Batch, Piece, Roster, Sample};
use crate::error::{Error, Result};
use crate::lanes::Lanes;
use crate::linalg::{add_lower_gram, add_scaled};
use crate::model::Model;
use crate::normal::{Information, View, expected_information};
use crate::optimiser::{Loss, ROUNDING};

/// A pass is shared among threads in parts of at least this many batches.
const PART: usize = 16;

/// How far, for each person, the value of an approximate integral may disagree with its gradient.
pub const ROUGHNESS: f64 = 1e-6;

/// Says whether a search has gone where no solution lies.
pub trait Watch: Sync {
    fn is_hopeless(&self, point: &Point) -> bool;
}

#[derive(Clone, Copy)]
pub struct PersonLoss<'a> {
    pub model: &'a Model,
    pub roster: &'a Roster,
    /// Each group's sample as it would be with nothing missing.
    pub completed: &'a [Sample],
    pub control: Control<'a>,
    /// Shares that take the place of the posteriors. The Hessian does not allow for them.
    pub assigned: Option<&'a Shares>,
    pub watch: Option<&'a dyn Watch>,
    pub integrator: Integrator,
    /// How far off its rule may be, if that has been measured.
    pub error: f64,
}

pub struct Point<'a> {
    model: &'a Model,
    theta: Vec<f64>,
    /// Those of the outcomes given some factors, if the loss came from them.
    pub given: Vec<View<'a>>,
    views: OnceLock<Vec<View<'a>>>,
    totals: Totals,
    /// The expected number of persons in each class.
    pub counts: Vec<f64>,
    /// In each component of a mixture, see [`Model::least_residual_shares`].
    pub residual_shares: Vec<f64>,
}

impl<'a> Point<'a> {
    pub fn value(&self) -> f64 {
        self.totals.value
    }

    /// Each component's, for a typical person; empty unless the items are normal.
    pub fn views(&self) -> &[View<'a>] {
        (self.views).get_or_init(|| View::all(self.model, &self.theta, &[]).unwrap_or_default())
    }
}

impl<'a> PersonLoss<'a> {
    pub fn new(
        model: &'a Model,
        roster: &'a Roster,
        completed: &'a [Sample],
        control: Control<'a>,
    ) -> Self {
        Self {
            model,
            roster,
            completed,
            control,
            assigned: None,
            watch: None,
            error: 0.0,
            integrator: Integrator::for_search(model),
        }
    }

    pub fn pass<'t>(&self, theta: &'t [f64]) -> Pass<'t>
    where
        'a: 't,
    {
        Pass::new(self.model, theta, self.control).by(self.integrator)
    }

    /// Whether a typical person's moments are a cheap and fair guide to this loss.
    pub fn has_typical_person(&self) -> bool {
        match self.integrator {
            Integrator::Normal => !self.model.has_own_formulas(),
            _ => !self.model.has_own_values(),
        }
    }

    pub fn value(&self, theta: &[f64]) -> Result<f64> {
        Ok(self.evaluate(theta)?.ok_or(Error::Singular)?.0)
    }

    pub fn posteriors(&self, theta: &[f64]) -> Result<Shares> {
        Ok(self
            .point(theta, true)?
            .ok_or(Error::Singular)?
            .totals
            .posteriors)
    }

    fn point(&self, theta: &[f64], posteriors: bool) -> Result<Option<Point<'a>>> {
        let (model, is_tried) = (self.model, self.integrator.tries_factors(self.model));
        let summation = &Summation {
            model,
            theta,
            assigned: self.assigned,
            keep_posteriors: posteriors,
            control: self.control,
        };
        let ways = is_tried.then(|| model.divisions().iter().map(Vec::len).max());
        for way in 0..ways.flatten().unwrap_or(0) {
            if let Some(point) = self.by_factors(summation, way)? {
                return Ok(Some(point));
            }
        }
        let views = match self.integrator {
            Integrator::Normal | Integrator::Filter => View::all(model, theta, &[]),
            _ => Some(Vec::new()),
        };
        let Some(views) = views else {
            return Ok(None);
        };
        let totals = match self.integrator.without_factors(model) {
            Integrator::Normal | Integrator::Quadrature { .. } => self.by_pass(theta, false)?.0,
            Integrator::Filter => self.in_lanes(|totals, batches| {
                let classes = model.classes_of(batches[0].group).iter();
                let kernels = classes.map(|class| filter::Kernel::<Lanes>::new(class, theta));
                summation.add(
                    totals,
                    batches,
                    Scored::all(kernels.collect::<Option<_>>()?),
                )
            })?,
            other => self.in_lanes(|totals, batches| {
                let kernels = other.kernels(model, batches[0].group, theta)?;
                summation.add(totals, batches, Scored::all(kernels))
            })?,
        };
        Ok(totals.map(|totals| Point {
            views: views.into(),
            ..self.with_totals(theta, totals)
        }))
    }

    /// By each group's division with this number, or its last. `None` where that does not serve.
    fn by_factors(&self, summation: &Summation, way: usize) -> Result<Option<Point<'a>>> {
        let theta = summation.theta;
        let groups = self.model.divisions().iter().map(|ways| {
            let division = ways.get(way).or(ways.last())?.iter();
            division
                .map(|given| Conditional::new(given, theta))
                .collect()
        });
        let Some(groups) = groups.collect::<Option<Vec<Vec<_>>>>() else {
            return Ok(None);
        };
        let totals = self.in_lanes(|totals, batches| {
            let sums = groups[batches[0].group]
                .iter()
                .map(|own| Sums::new(own, theta));
            summation.add(totals, batches, sums.collect())
        })?;
        Ok(totals.map(|totals| Point {
            given: groups.into_iter().flatten().map(|own| own.view).collect(),
            ..self.with_totals(theta, totals)
        }))
    }

    fn with_totals(&self, theta: &[f64], totals: Totals) -> Point<'a> {
        let mut counts = vec![0.0; self.model.classes];
        (totals.counts.chunks(counts.len())).for_each(|own| add_scaled(&mut counts, 1.0, own));
        Point {
            model: self.model,
            theta: theta.to_vec(),
            given: Vec::new(),
            views: OnceLock::new(),
            totals,
            counts,
            residual_shares: match self.model.classes {
                1 => Vec::new(),
                _ => self.model.least_residual_shares(theta),
            },
        }
    }

    /// `add` takes some batches of one group.
    fn in_lanes(
        &self,
        add: impl Fn(&mut Totals, &'a [Batch]) -> Option<()> + Sync,
    ) -> Result<Option<Totals>> {
        let batches = self.roster.batches();
        let part = match self.integrator {
            Integrator::Propagation(_) => 1,
            _ => PART,
        };
        let parts = (self.control).map_ranges(batches.len().div_ceil(part), |range| {
            let own = part * range.start..batches.len().min(part * range.end);
            let mut totals = Totals::new(self.model);
            let found = (batches[own].chunk_by(|a, b| a.group == b.group))
                .try_for_each(|own| add(&mut totals, own));
            self.control.check().map(|()| found.map(|()| totals))
        })?;
        Ok(Totals::joined(parts))
    }

    /// The totals and, if asked for, the `products` of the scores with the classes known.
    fn by_pass(&self, theta: &[f64], products: bool) -> Result<(Option<Totals>, Mat<f64>)> {
        let pieces = &self.roster.pieces;
        let parts = self.control.map_ranges(pieces.len(), |range| {
            let first = pieces[..range.start].iter().map(|piece| piece.rows.len());
            self.over(theta, &pieces[range], first.sum(), products)
        })?;
        let (totals, parts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Ok((
            Totals::joined(totals),
            (parts.into_iter().reduce(|sum, part| sum + part)).unwrap_or_else(Mat::new),
        ))
    }

    /// The same for `pieces`, which begin at person `first`.
    fn over(
        &self,
        theta: &[f64],
        pieces: &[Piece],
        mut first: usize,
        products: bool,
    ) -> Result<(Option<Totals>, Mat<f64>)> {
        let size = usize::from(products) * theta.len();
        let mut totals = Totals::new(self.model);
        let mut products = Mat::zeros(size, size);
        let visited = self.pass(theta).visit(pieces, |mut seen| {
            let count = seen.piece.rows.len();
            if let Some(assigned) = self.assigned {
                seen.chances.assign(|class, r| assigned[class][first + r]);
            }
            first += count;
            totals.value += seen.chances.value;
            for class in 0..self.model.classes {
                let (scores, weights) = (seen.class_scores(class), seen.chances.weights_in(class));
                let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
                (0..count).for_each(|r| {
                    add_scaled(&mut totals.gradient, -weights[r], scores.col_as_slice(r))
                });
                let weighted = scores.subrows(0, size) * ColRef::from_slice(&roots).as_diagonal();
                add_lower_gram(&mut products, weighted.as_ref(), self.control)?;
                totals.counts[seen.piece.group * self.model.classes + class] +=
                    weights.iter().sum::<f64>();
                totals.posteriors[class].extend(seen.chances.posteriors.row(class).iter());
            }
            Ok(())
        });
        let is_defined = (totals.value + totals.gradient.iter().sum::<f64>()).is_finite();
        match visited {
            Err(Error::Singular) => Ok((None, products)),
            other => other.map(|()| (is_defined.then_some(totals), products)),
        }
    }
}

impl<'a> Loss for PersonLoss<'a> {
    type Point = Point<'a>;

    fn persons(&self) -> f64 {
        self.roster.persons as f64
    }

    fn model(&self) -> Option<&Model> {
        Some(self.model)
    }

    fn roughness(&self) -> f64 {
        match self.integrator {
            Integrator::Normal | Integrator::Filter | Integrator::Product => 0.0,
            _ => ROUGHNESS.max(self.error / self.persons()),
        }
    }

    /// Taking the items given their factors subtracts large terms from each other.
    fn rounding(&self, point: &Self::Point) -> f64 {
        ROUNDING * if point.given.is_empty() { 1.0 } else { 200.0 }
    }

    fn evaluate(&self, theta: &[f64]) -> Result<Option<(f64, Self::Point)>> {
        Ok((self.point(theta, false)?).map(|point| (point.totals.value, point)))
    }

    fn gradient(&self, point: &Self::Point) -> Vec<f64> {
        point.totals.gradient.clone()
    }

    fn hessian(&self, point: &Self::Point) -> Result<Mat<f64>> {
        (self
            .pass(&point.theta)
            .by(self.integrator.for_curvature(self.model, &point.theta)))
        .information(self.roster, Information::Observed)
    }

    /// The information with the classes known, along which a step is EM's.
    fn metric(&self, point: &Self::Point) -> Result<Mat<f64>> {
        if !self.model.is_normal() {
            return Ok(self.by_pass(&point.theta, true)?.1);
        }
        if !self.has_typical_person() {
            return self.pass(&point.theta).complete_information(self.roster);
        }
        let (model, completed, counts) = (self.model, self.completed, &point.totals.counts);
        let weights: Vec<f64> = (counts.iter().enumerate())
            .map(|(k, count)| count / completed[k / model.classes].persons)
            .collect();
        let designs = self.roster.designs();
        let expected = expected_information(
            model,
            &point.theta,
            completed,
            &weights,
            &designs,
            self.control,
        );
        let mut metric = expected?.ok_or(Error::Singular)?;
        // Everyone is given their group's shares, on rows with the predictors' products.
        for (group, counts) in counts.chunks(model.classes).enumerate() {
            let persons = counts.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            let rows =
                (persons / completed[group].persons).sqrt() * completed[group].predictor_rows();
            let priors = Mat::from_fn(model.classes, rows.ncols(), |k, _| counts[k] / persons);
            let ones = vec![1.0; rows.ncols()];
            (Membership::of(model, group, &point.theta)).add_curvature(
                &mut metric,
                rows.as_ref(),
                &priors,
                &ones,
            );
        }
        Ok(metric)
    }

    /// The likelihood of a rare answer is nearly flat, so an unlimited step can strand a threshold
    /// where its gradient vanishes.
    fn step_limits(&self, point: &Self::Point) -> Vec<f64> {
        match self.model.is_normal() {
            true => Vec::new(),
            false => self.model.compute_units(&point.theta),
        }
    }

    fn visibility(&self, point: &Self::Point) -> Vec<Vec<f64>> {
        if self.model.is_normal() {
            return point.views().iter().map(View::visibility).collect();
        }
        self.model.visibility(&point.theta)
    }

    fn is_degenerate(&self, point: &Self::Point) -> bool {
        self.watch.is_some_and(|watch| watch.is_hopeless(point))
    }
}

#[cfg(test)]
mod tests;
