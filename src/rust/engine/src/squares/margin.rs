//! One outcome alone: a probit regression if it is ordinal, and a linear one if not.

use std::f64::consts::SQRT_2;

use faer::Mat;
use statrs::function::erf::erfc_inv;

use super::Responses;
use crate::control::Control;
use crate::error::{Fault, Result};
use crate::family::Link;
use crate::gauss::{FAR, normal_below};
use crate::inference::Covariance;
use crate::linalg::{Cholesky, add_product, add_scaled, dot};
use crate::model::Bounds;
use crate::optimiser::{Goal, Loss, Position, Search};

pub struct Margin<'a> {
    data: &'a Responses,
    pub scores: &'a [f64],
    /// The categories that someone has; empty for a continuous outcome.
    pub categories: Vec<usize>,
    /// Each person's position among them, which for a missing score is past the last.
    pub ranks: Vec<usize>,
    /// The thresholds and then the slopes; or the intercept, the slopes and the residual variance.
    pub estimates: Vec<f64>,
    /// For a table, the ends of the categories, each with the chance of a response below it.
    pub cuts: Vec<[f64; 2]>,
}

/// The error that each person brings to a margin's estimates, before their weight.
pub struct Influence<'a> {
    pub margin: &'a Margin<'a>,
    /// By estimates: a row for each rank if the margin is a table, and otherwise for each person.
    rows: Mat<f64>,
}

impl Influence<'_> {
    /// Adds, for the persons from `first` on, each estimate's error times its `share`.
    pub fn add(&self, share: impl Fn(usize) -> f64, first: usize, column: &mut [f64]) {
        let add = |target: &mut [f64], first: usize| {
            for k in 0..self.rows.ncols() {
                add_scaled(target, share(k), &self.rows.col_as_slice(k)[first..]);
            }
        };
        if !self.margin.is_table() {
            return add(column, first);
        }
        let mut by_rank = vec![0.0; self.rows.nrows()];
        add(&mut by_rank, 0);
        (column.iter_mut().zip(&self.margin.ranks[first..]))
            .for_each(|(entry, &rank)| *entry += by_rank[rank]);
    }
}

impl<'a> Margin<'a> {
    pub fn new(
        data: &'a Responses,
        outcome: usize,
        ordinal: bool,
        control: Control,
    ) -> Result<Self> {
        let scores = &data.outcomes[outcome];
        let mut margin = Self {
            data,
            scores,
            categories: Vec::new(),
            ranks: Vec::new(),
            estimates: Vec::new(),
            cuts: Vec::new(),
        };
        let found = if ordinal {
            margin.fit_probit(control)?
        } else {
            margin.fit_linear()
        };
        margin.estimates = found.ok_or_else(|| Fault::Determined.at(data.group, vec![outcome]))?;
        if margin.is_table() {
            let cuts = [&[-FAR], &margin.estimates[..], &[FAR]].concat();
            margin.cuts = cuts.iter().map(|&cut| [cut, normal_below(cut)]).collect();
        }
        Ok(margin)
    }

    pub fn is_ordinal(&self) -> bool {
        !self.categories.is_empty()
    }

    /// Whether persons of one category are alike, as they are without covariates.
    pub fn is_table(&self) -> bool {
        self.is_ordinal() && self.data.covariates.ncols() == 0
    }

    pub fn persons(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.scores.len()).filter(|&person| !self.scores[person].is_nan())
    }

    /// The place of the first slope among the estimates.
    pub fn first_slope(&self) -> usize {
        self.categories.len().max(2) - 1
    }

    /// The standard deviation about the regression, which is 1 for a latent response.
    pub fn deviation(&self) -> f64 {
        self.estimates
            .last()
            .filter(|_| !self.is_ordinal())
            .map_or(1.0, |variance| variance.sqrt())
    }

    /// A person's two coordinates: the ends of their interval, or their standardised residual and
    /// its deviation.
    pub fn point(&self, person: usize) -> [f64; 2] {
        self.point_at(&self.estimates, person)
    }

    fn point_at(&self, estimates: &[f64], person: usize) -> [f64; 2] {
        let (cuts, slopes) = estimates.split_at(self.first_slope());
        let shift: f64 = (self.data.covariates.row(person).iter().zip(slopes))
            .map(|(x, b)| x * b)
            .sum();
        if !self.is_ordinal() {
            return [
                (self.scores[person] - cuts[0] - shift) / self.deviation(),
                self.deviation(),
            ];
        }
        let rank = self.ranks[person];
        let low = rank
            .checked_sub(1)
            .map_or(-FAR, |below| cuts[below] - shift);
        [low, cuts.get(rank).map_or(FAR, |cut| cut - shift)]
    }

    /// Passes on derivatives in a person's two ends, or in their mean and variance, to the
    /// estimates: `add` gets an estimate's place and its share.
    pub fn spread(
        &self,
        person: usize,
        [first, second]: [f64; 2],
        mut add: impl FnMut(usize, f64),
    ) {
        let slopes = self.first_slope();
        let location = if self.is_ordinal() {
            let rank = self.ranks[person];
            rank.checked_sub(1)
                .into_iter()
                .for_each(|below| add(below, first));
            (rank < slopes).then(|| add(rank, second));
            -first - second
        } else {
            add(0, first);
            add(slopes + self.data.covariates.ncols(), second);
            first
        };
        for (k, x) in self.data.covariates.row(person).iter().enumerate() {
            add(slopes + k, location * x);
        }
    }

    pub fn influence(&self) -> Option<Influence<'_>> {
        let count = match self.is_table() {
            true => self.categories.len() + 1,
            false => self.scores.len(),
        };
        // Each row's weight, and one of its persons.
        let mut members = vec![(0.0, None); count];
        for person in self.persons() {
            let row = if self.is_table() {
                self.ranks[person]
            } else {
                person
            };
            members[row] = (members[row].0 + self.data.weights[person], Some(person));
        }
        let mut scores = Mat::<f64>::zeros(count, self.estimates.len());
        for (row, person) in (0..count).filter_map(|row| Some((row, members[row].1?))) {
            let local = match self.is_ordinal() {
                true => Link::Probit.interval(self.point(person)).slope,
                false => normal_slopes(self.point(person), -self.point(person)[0]),
            };
            self.spread(person, local, |k, share| scores[(row, k)] += share);
        }
        let weighted = Mat::from_fn(count, scores.ncols(), |i, k| members[i].0 * scores[(i, k)]);
        let information = Cholesky::new((weighted.transpose() * &scores).as_ref())?;
        Some(Influence {
            margin: self,
            rows: scores * information.inverse(),
        })
    }

    fn fit_linear(&self) -> Option<Vec<f64>> {
        let (persons, width): (Vec<usize>, usize) =
            (self.persons().collect(), self.data.covariates.ncols() + 1);
        let origin = self.scores[*persons.first()?];
        let rows = Mat::from_fn(width + 1, persons.len(), |j, k| {
            let value = match j {
                0 => 1.0,
                _ if j == width => self.scores[persons[k]] - origin,
                _ => self.data.covariates[(persons[k], j - 1)],
            };
            value * self.data.weights[persons[k]].sqrt()
        });
        let products = &rows * rows.transpose();
        let cross = &products.col_as_slice(width)[..width];
        let mut estimates = Cholesky::new(products.get(..width, ..width))?.solve_vector(cross);
        let residual = products[(width, width)] - dot(&estimates, cross);
        estimates[0] += origin;
        estimates.push(residual / products[(0, 0)]);
        (residual > 1e-10 * products[(width, width)]).then_some(estimates)
    }

    fn fit_probit(&mut self, control: Control) -> Result<Option<Vec<f64>>> {
        let mut counts: Vec<f64> = Vec::new();
        for person in self.persons() {
            let category = self.scores[person] as usize;
            counts.resize(counts.len().max(category + 1), 0.0);
            counts[category] += self.data.weights[person];
        }
        self.categories = (0..counts.len())
            .filter(|&category| counts[category] > 0.0)
            .collect();
        if self.categories.len() < 2 {
            return Ok(None);
        }
        let rank = |&score: &f64| {
            self.categories
                .partition_point(|&category| (category as f64) < score || score.is_nan())
        };
        self.ranks = self.scores.iter().map(rank).collect();
        let total: f64 = counts.iter().sum();
        let cut = |&category: &usize| {
            -SQRT_2 * erfc_inv(2.0 * counts[..=category].iter().sum::<f64>() / total)
        };
        let mut estimates: Vec<f64> = self.categories[..self.first_slope()]
            .iter()
            .map(cut)
            .collect();
        if self.data.covariates.ncols() == 0 {
            return Ok(Some(estimates));
        }
        estimates.resize(estimates.len() + self.data.covariates.ncols(), 0.0);
        let Some(start) = Position::new(self, estimates)? else {
            return Ok(None);
        };
        let reference = self.metric(&start.point)?;
        let found =
            Search::new(self, Bounds::none(), Goal::Optimum, control).minimise(start, None)?;
        let lost = Covariance::new(&found.hessian)
            .against(&reference)
            .undetermined;
        Ok((found.converged && lost.is_empty()).then_some(found.position.theta))
    }
}

/// A log density's derivatives in an outcome's mean and variance, from that in its standardised
/// residual.
pub fn normal_slopes([residual, deviation]: [f64; 2], slope: f64) -> [f64; 2] {
    [
        -slope / deviation,
        -(slope * residual + 1.0) / (2.0 * deviation * deviation),
    ]
}

/// The probit regression's loss. A point is the gradient and the Hessian.
impl Loss for Margin<'_> {
    type Point = (Vec<f64>, Mat<f64>);

    fn persons(&self) -> f64 {
        self.scores.len() as f64
    }

    fn evaluate(&self, theta: &[f64]) -> Result<Option<(f64, Self::Point)>> {
        let (mut value, mut gradient) = (0.0, vec![0.0; theta.len()]);
        let mut left = Mat::<f64>::zeros(theta.len(), 2 * self.scores.len());
        let mut right = left.clone();
        for person in Margin::persons(self) {
            let (found, weight) = (
                Link::Probit.interval(self.point_at(theta, person)),
                self.data.weights[person],
            );
            value -= weight * found.log;
            self.spread(person, found.slope, |k, share| {
                gradient[k] -= weight * share
            });
            for (end, unit) in [[1.0, 0.0], [0.0, 1.0]].into_iter().enumerate() {
                self.spread(person, unit, |k, share| {
                    left[(k, 2 * person + end)] += weight * share
                });
                self.spread(person, found.curve[end], |k, share| {
                    right[(k, 2 * person + end)] += share
                });
            }
        }
        let mut hessian = Mat::zeros(theta.len(), theta.len());
        add_product(hessian.as_mut(), -1.0, left.as_ref(), right.transpose());
        Ok(value.is_finite().then_some((value, (gradient, hessian))))
    }

    fn gradient(&self, point: &Self::Point) -> Vec<f64> {
        point.0.clone()
    }

    fn hessian(&self, point: &Self::Point) -> Result<Mat<f64>> {
        Ok(point.1.clone())
    }

    fn metric(&self, point: &Self::Point) -> Result<Mat<f64>> {
        self.hessian(point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_loss_derivatives, control, random_responses};

    #[test]
    fn probit_derivatives_match_finite_differences() {
        let data = random_responses(1);
        let margin = Margin::new(&data, 0, true, control()).unwrap();
        assert_loss_derivatives(&margin, &[-0.6, 0.4, 0.2, -0.3]);
    }
}
