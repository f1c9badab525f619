//! The diagonally weighted least squares loss on ordinal statistics.

use std::sync::OnceLock;

use faer::Mat;

use super::jacobian::Jacobian;
use super::statistics::{Statistic, Statistics};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::linalg::{add_product, diagonal};
use crate::model::{Cell, Component, Implied, Model, Value};
use crate::optimiser::Loss;

#[derive(Clone)]
pub struct Residual {
    pub statistic: Statistic,
    pub weight: f64,
    /// The outcomes whose standard deviations divide the entry. A place past them stands for 1.
    divisors: [usize; 2],
    pub thresholds: Vec<Cell>,
}

#[derive(Clone)]
pub struct LeastSquares<'a> {
    pub model: &'a Model,
    pub statistics: &'a [Statistics],
    /// For each component, one for each of its group's statistics.
    pub residuals: Vec<Vec<Residual>>,
    pub control: Control<'a>,
}

pub struct GroupPoint {
    pub implied: Implied,
    /// What the model says for each residual.
    pub values: Vec<f64>,
    /// The reciprocal of each outcome's standard deviation, and then 1.
    scales: Vec<f64>,
    derivatives: OnceLock<Derivatives>,
}

struct Derivatives {
    basis: Mat<f64>,
    jacobian: Jacobian,
    /// The derivatives of the logarithms of `scales`.
    log_scales: Mat<f64>,
}

impl<'a> LeastSquares<'a> {
    /// Unless `weighted`, every statistic counts alike.
    pub fn new(
        model: &'a Model,
        statistics: &'a [Statistics],
        weighted: bool,
        control: Control<'a>,
    ) -> Result<Self> {
        let p = model.nodes.outcomes;
        let mut residuals = Vec::new();
        for (k, component) in model.components.iter().enumerate() {
            let found = &statistics[k / model.classes];
            let mut own = Vec::new();
            for (&statistic, &variance) in found.list.iter().zip(&found.variances) {
                let cuts = component.own_cells(statistic.row).copied();
                let thresholds: Vec<Cell> = cuts
                    .filter(|cell| Some(cell.from) == statistic.category)
                    .collect();
                if statistic.category.is_some() && thresholds.is_empty() {
                    return Err(Error::Invalid("a category has no threshold".into()));
                }
                own.push(Residual {
                    statistic,
                    weight: if weighted {
                        variance.recip()
                    } else {
                        found.size
                    },
                    divisors: [statistic.row, statistic.column]
                        .map(|i| if i < p && found.ordinal[i] { i } else { p }),
                    thresholds,
                });
            }
            residuals.push(own);
        }
        Ok(Self {
            model,
            statistics,
            residuals,
            control,
        })
    }

    /// Each component's moments, with intercepts at its group's mean covariates.
    pub(super) fn implied(&self, theta: &[f64]) -> Option<Vec<Implied>> {
        let mut all = self.model.implied(theta)?;
        for (k, implied) in all.iter_mut().enumerate() {
            implied.move_origin(&self.statistics[k / self.model.classes].centres);
        }
        Some(all)
    }

    pub fn weights(&self, group: usize) -> Vec<f64> {
        self.residuals[group].iter().map(|own| own.weight).collect()
    }

    pub fn jacobian<'p>(&self, group: usize, point: &'p GroupPoint) -> &'p Jacobian {
        &self.derivatives(group, point).jacobian
    }

    fn derivatives<'p>(&self, group: usize, point: &'p GroupPoint) -> &'p Derivatives {
        (point.derivatives).get_or_init(|| {
            Derivatives::new(
                self.model,
                &self.model.components[group],
                &self.residuals[group],
                point,
            )
        })
    }

    /// Each residual times its weight.
    fn pulls(&self, group: usize, point: &GroupPoint) -> Vec<f64> {
        let pairs = self.residuals[group].iter().zip(&point.values);
        pairs
            .map(|(residual, value)| residual.weight * (value - residual.statistic.value))
            .collect()
    }

    /// The curvature that comes from the second derivatives of the model's values.
    fn add_second_order(&self, target: &mut Mat<f64>, group: usize, point: &GroupPoint) {
        let (p, found) = (self.model.nodes.outcomes, self.derivatives(group, point));
        let pulls = self.pulls(group, point);
        let mut slope = Mat::<f64>::zeros(p, self.model.nodes.observed());
        let mut between = Mat::<f64>::zeros(p + 1, p + 1);
        for ((residual, pull), value) in self.residuals[group].iter().zip(&pulls).zip(&point.values)
        {
            let (Statistic { row, column, .. }, [i, j]) = (residual.statistic, residual.divisors);
            let direct = pull * residual.sign() * point.scales[i] * point.scales[j];
            slope[(row, column)] += direct;
            if column < p {
                slope[(column, row)] += direct;
            }
            for (one, other) in [(i, j), (j, i)].into_iter().filter(|&(one, _)| one < p) {
                slope[(one, one)] -= pull * value * point.scales[one].powi(2);
                between[(one, one)] += pull * value;
                between[(one, other)] -= pull * value;
            }
        }
        let mut carried = Mat::<f64>::zeros(p + 1, target.ncols());
        let rows = (self.residuals[group].iter().zip(&pulls)).zip(found.jacobian.rows());
        for ((residual, pull), row) in rows {
            for &(k, slope) in row {
                (residual.divisors.iter()).for_each(|&i| carried[(i, k)] += pull * slope);
            }
        }
        add_product(
            carried.as_mut(),
            0.5,
            between.as_ref(),
            found.log_scales.as_ref(),
        );
        add_product(
            target.as_mut(),
            1.0,
            carried.transpose(),
            found.log_scales.as_ref(),
        );
        add_product(
            target.as_mut(),
            1.0,
            found.log_scales.transpose(),
            carried.as_ref(),
        );
        let projected = found.basis.subrows(0, p).transpose() * (slope * &found.basis);
        (self.model.components[group].basis).add_second_derivatives(
            target,
            &point.implied,
            &projected,
        );
    }
}

impl Residual {
    fn sign(&self) -> f64 {
        if self.statistic.category.is_some() {
            -1.0
        } else {
            1.0
        }
    }
}

impl Derivatives {
    fn new(
        model: &Model,
        component: &Component,
        residuals: &[Residual],
        point: &GroupPoint,
    ) -> Self {
        let (p, basis) = (
            model.nodes.outcomes,
            component.basis.vectors(&point.implied),
        );
        let mut log_scales = Mat::<f64>::zeros(p + 1, model.parameters);
        // A term's `u v' + v u'` reaches only the statistics of the outcomes that are in `u`.
        let mut reaching = vec![Vec::new(); p];
        for term in &component.basis.terms {
            let (u, v) = (basis.col_as_slice(term.u), basis.col_as_slice(term.v));
            for i in (0..p).filter(|&i| u[i] != 0.0) {
                let log = -term.factor * u[i] * v[i] * point.scales[i].powi(2);
                log_scales[(i, term.parameter)] += log;
                reaching[i].push((term.parameter, term.factor * u[i], v, log));
            }
        }
        let mut jacobian = Jacobian::new(model.parameters);
        for (residual, value) in residuals.iter().zip(&point.values) {
            let (Statistic { row, column, .. }, [i, j]) = (residual.statistic, residual.divisors);
            let scale = point.scales[i] * point.scales[j];
            for (own, other, divisor) in [(row, column, i), (column, row, j)] {
                let (direct, divided) = (scale * residual.sign(), value * f64::from(divisor < p));
                for &(parameter, u, v, log) in reaching.get(own).into_iter().flatten() {
                    jacobian.add(parameter, direct * u * v[other] + divided * log);
                }
            }
            for cell in &residual.thresholds {
                if let Value::Free { parameter, factor } = cell.value {
                    jacobian.add(parameter, factor * scale);
                }
            }
            jacobian.end_row();
        }
        Self {
            basis,
            jacobian,
            log_scales,
        }
    }
}

impl Loss for LeastSquares<'_> {
    type Point = Vec<GroupPoint>;

    fn persons(&self) -> f64 {
        self.statistics.iter().map(|group| group.size).sum()
    }

    fn model(&self) -> Option<&Model> {
        Some(self.model)
    }

    fn evaluate(&self, theta: &[f64]) -> Result<Option<(f64, Self::Point)>> {
        let (p, mut total, mut points) = (self.model.nodes.outcomes, 0.0, Vec::new());
        for (implied, residuals) in self
            .implied(theta)
            .into_iter()
            .flatten()
            .zip(&self.residuals)
        {
            let scales: Vec<f64> = (diagonal(implied.sigma())
                .iter()
                .map(|variance| variance.sqrt().recip()))
            .chain([1.0])
            .collect();
            let value_of = |residual: &Residual| {
                let (Statistic { row, column, .. }, [i, j]) =
                    (residual.statistic, residual.divisors);
                let entry = if column < p {
                    implied.covariance[(row, column)]
                } else {
                    implied.effects[(row, column)]
                };
                let threshold: f64 = residual.thresholds.iter().map(|cell| cell.at(theta)).sum();
                (threshold + residual.sign() * entry) * scales[i] * scales[j]
            };
            let values: Vec<f64> = residuals.iter().map(value_of).collect();
            total += (residuals.iter().zip(&values))
                .map(|(one, value)| 0.5 * one.weight * (value - one.statistic.value).powi(2))
                .sum::<f64>();
            if !scales.iter().all(|scale| scale.is_finite()) {
                return Ok(None);
            }
            points.push(GroupPoint {
                implied,
                values,
                scales,
                derivatives: OnceLock::new(),
            });
        }
        Ok((total.is_finite() && !points.is_empty()).then_some((total, points)))
    }

    fn gradient(&self, point: &Self::Point) -> Vec<f64> {
        let mut gradient = vec![0.0; self.model.parameters];
        for (group, point) in point.iter().enumerate() {
            for (row, pull) in (self.jacobian(group, point).rows()).zip(self.pulls(group, point)) {
                (row.iter()).for_each(|&(k, slope)| gradient[k] += pull * slope);
            }
        }
        gradient
    }

    fn hessian(&self, point: &Self::Point) -> Result<Mat<f64>> {
        let mut hessian = self.metric(point)?;
        (point.iter().enumerate())
            .for_each(|(group, point)| self.add_second_order(&mut hessian, group, point));
        Ok(hessian)
    }

    fn metric(&self, point: &Self::Point) -> Result<Mat<f64>> {
        let mut metric = Mat::zeros(self.model.parameters, self.model.parameters);
        for (group, point) in point.iter().enumerate() {
            self.control.check()?;
            let jacobian = self.jacobian(group, point);
            jacobian.add_product(&mut metric, &self.weights(group), jacobian);
        }
        Ok(metric)
    }

    fn visibility(&self, point: &Self::Point) -> Vec<Vec<f64>> {
        point
            .iter()
            .map(|group| {
                group
                    .implied
                    .visibility(&vec![0.0; self.model.nodes.outcomes])
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_loss_derivatives, control, random_ordinal};

    #[test]
    fn derivatives_match_finite_differences() {
        for seed in 0..6 {
            let (model, theta, statistics) = random_ordinal(seed);
            assert_loss_derivatives(
                &LeastSquares::new(&model, &statistics, true, control()).unwrap(),
                &theta,
            );
        }
    }
}
