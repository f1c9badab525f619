//! What follows from the estimates: the table's terms, rotated if the model is exploratory, their
//! standardised values, and expressions in either. Each has a value and derivatives in the
//! parameters, which themselves never change.

pub mod explained;
pub mod means;
pub mod rotation;
pub mod standardised;

use faer::{Mat, MatRef};

use crate::control::Control;
use crate::error::Result;
use crate::expression::{Expression, Jet};
use crate::linalg::{add_scaled, product};
use crate::model::{Condition, Model, Value};
use crate::optimiser::Quantity;
use rotation::{Rotated, Rotator, Set};

/// A quantity that keeps less than this share of its parts' variances is set by the constraints.
const CANCELLED: f64 = 1e-10;

/// A matrix product does this many multiplications in the time of one that is looked up.
const DENSE_GAIN: usize = 30;

/// Some quantities, each with a column of derivatives in the estimates.
pub struct Derived {
    pub values: Vec<f64>,
    pub jacobian: Mat<f64>,
}

impl Derived {
    /// Expressions in some `values`. `add_slope` adds a multiple of one value's derivatives.
    fn of_expressions(
        expressions: &[Expression],
        values: &[f64],
        estimates: usize,
        add_slope: impl Fn(&mut [f64], f64, usize),
    ) -> Self {
        let mut jacobian = Mat::zeros(estimates, expressions.len());
        let value = |(k, expression): (usize, &Expression)| {
            let jet = expression.at(values);
            for (&variable, &slope) in expression.variables().iter().zip(jet.slope.iter()) {
                add_slope(jacobian.col_as_slice_mut(k), slope, variable);
            }
            jet.value
        };
        let values = expressions.iter().enumerate().map(value).collect();
        Self { values, jacobian }
    }

    /// Standard errors by the delta method; NaN for a quantity that moves with an `undetermined`
    /// parameter, or only with those that are `held`, or that the constraints set.
    pub fn errors(
        &self,
        covariance: MatRef<f64>,
        [undetermined, held]: [&[usize]; 2],
        control: Control,
    ) -> Result<Vec<f64>> {
        let moving = |k: usize| {
            let slopes = self.jacobian.col_as_slice(k).iter().copied().enumerate();
            slopes.filter(|each| each.1 != 0.0).collect::<Vec<_>>()
        };
        let moving: Vec<_> = (0..self.values.len()).map(moving).collect();
        // Most quantities move with only a few estimates, and then need no whole product.
        let pairs: usize = moving.iter().map(|own| own.len().pow(2)).sum();
        let weighted = (DENSE_GAIN * pairs > moving.len() * covariance.nrows().pow(2))
            .then(|| product(covariance, self.jacobian.as_ref(), control))
            .transpose()?;
        let mut own = crate::linalg::diagonal(covariance);
        held.iter().for_each(|&k| own[k] = 0.0);
        let error = |k: usize| {
            let slope = self.jacobian.col_as_slice(k);
            let pulled = |j: usize| match &weighted {
                Some(weighted) => weighted[(j, k)],
                None => moving[k].iter().map(|&(i, a)| a * covariance[(i, j)]).sum(),
            };
            let (variance, parts) = moving[k].iter().fold((0.0, 0.0), |sums, &(j, a)| {
                (sums.0 + a * pulled(j), sums.1 + a * a * own[j].abs())
            });
            let is_known = undetermined.iter().all(|&i| slope[i].abs() <= 1e-10);
            match is_known && parts > 0.0 && variance.abs() > CANCELLED * parts {
                true => variance.abs().sqrt(),
                false => f64::NAN,
            }
        };
        Ok((0..self.values.len()).map(error).collect())
    }
}

/// A model at some parameters, as it is reported.
#[derive(Clone, Copy)]
pub struct Solution<'a> {
    pub model: &'a Model,
    pub theta: &'a [f64],
    pub rotated: Option<&'a Rotated>,
}

impl Solution<'_> {
    /// The value of every term.
    pub fn terms(self) -> Vec<f64> {
        let terms = self.model.terms.iter();
        let mut values: Vec<f64> = terms.map(|(_, cell)| cell.at(self.theta)).collect();
        for rotated in self.rotated.iter() {
            (rotated.terms.iter().zip(&rotated.values)).for_each(|(&k, &value)| values[k] = value);
        }
        values
    }

    /// Expressions in the terms.
    pub fn define(self, expressions: &[Expression]) -> Derived {
        let add_slope = |target: &mut [f64], scale: f64, term: usize| {
            let slopes = self.rotated.and_then(|rotated| rotated.slopes(term));
            match (slopes, self.model.terms[term].1.value) {
                (Some(slopes), _) => add_scaled(target, scale, slopes),
                (_, Value::Free { parameter, factor }) => target[parameter] += scale * factor,
                _ => {}
            }
        };
        Derived::of_expressions(expressions, &self.terms(), self.theta.len(), add_slope)
    }

    /// The model in which each rotated term is a further parameter, with its parameters' values.
    pub fn as_reported(self) -> Result<(Model, Vec<f64>)> {
        let (mut terms, mut theta) = (self.model.terms.clone(), self.theta.to_vec());
        for rotated in self.rotated.iter() {
            for (&k, &value) in rotated.terms.iter().zip(&rotated.values) {
                terms[k].1.value = Value::Free {
                    parameter: theta.len(),
                    factor: 1.0,
                };
                theta.push(value);
            }
        }
        Ok((self.model.with_terms(terms)?, theta))
    }
}

/// How to report a model at other parameters than its estimates.
#[derive(Clone, Copy)]
pub struct Reporter<'a> {
    pub model: &'a Model,
    /// With the estimates' rotated terms, whose factors keep their order and direction.
    pub rotation: Option<(&'a [Set], &'a Rotated)>,
}

impl<'a> Reporter<'a> {
    fn with<T>(self, theta: &[f64], slopes: bool, report: impl Fn(Solution) -> T) -> Option<T> {
        let model = self.model;
        let rotated = (self.rotation).map(|(sets, reference)| {
            Rotator {
                sets,
                model,
                theta,
                slopes,
            }
            .near(reference)
        });
        let rotated = rotated.transpose().ok()?;
        Some(report(Solution {
            model,
            theta,
            rotated: rotated.as_ref(),
        }))
    }

    /// Expressions in the terms; `None` if there is no rotation at `theta`.
    pub(crate) fn values(self, theta: &[f64], expressions: &[Expression]) -> Option<Vec<f64>> {
        let terms = self.with(theta, false, |solution| solution.terms())?;
        Some(expressions.iter().map(|one| one.value(&terms)).collect())
    }

    /// An expression in the terms as a function of the parameters.
    pub(crate) fn quantity(self, expression: &'a Expression) -> Result<Box<Quantity<'a>>> {
        let is_rotated = |term: &usize| self.rotation.is_some_and(|own| own.1.terms.contains(term));
        if !expression.variables().iter().any(is_rotated) {
            let expression = self.model.in_parameters(expression)?;
            return Ok(Box::new(move |theta| {
                Some(Condition::new(&expression, theta))
            }));
        }
        Ok(Box::new(move |theta| {
            let found = self.with(theta, true, |own| {
                own.define(std::slice::from_ref(expression))
            })?;
            let jet = Jet {
                value: found.values[0],
                slope: found.jacobian.col(0).to_owned(),
                curvature: Mat::new(),
            };
            let parameters = (0..theta.len()).collect();
            Some(Condition { parameters, jet })
        }))
    }
}
