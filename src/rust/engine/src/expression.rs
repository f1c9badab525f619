//! Arithmetic in some variables, with first and second derivatives. Constraints, defined
//! parameters and profiled quantities are all evaluated here.

use std::f64::consts::{LN_2, LN_10};

use faer::{Col, Mat};
use serde::Deserialize;
use statrs::function::gamma::digamma;

use crate::error::{Error, Result};
use crate::gauss::{normal_below, normal_density};

/// One step in postfix order.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Constant(f64),
    Variable(usize),
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Call(Function),
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Abs,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Pnorm,
    Dnorm,
    Plogis,
    Gamma,
    Lgamma,
}

impl Function {
    /// The value and two derivatives.
    fn at(self, x: f64) -> [f64; 3] {
        let log = |x: f64, unit: f64| [x.ln(), x.recip(), -x.powi(-2)].map(|part| part / unit);
        let arc = || (1.0 - x * x).sqrt().recip();
        let trigamma = || (digamma(1.00001 * x) - digamma(0.99999 * x)) / (2e-5 * x);
        match self {
            Self::Abs => [x.abs(), x.signum(), 0.0],
            Self::Sqrt => power(x, 0.5),
            Self::Exp => [x.exp(); 3],
            Self::Expm1 => [x.exp_m1(), x.exp(), x.exp()],
            Self::Log => log(x, 1.0),
            Self::Log1p => [x.ln_1p(), (1.0 + x).recip(), -(1.0 + x).powi(-2)],
            Self::Log2 => log(x, LN_2),
            Self::Log10 => log(x, LN_10),
            Self::Sin => [x.sin(), x.cos(), -x.sin()],
            Self::Cos => [x.cos(), -x.sin(), -x.cos()],
            Self::Tan => [x.tan(), x.cos().powi(-2), 2.0 * x.tan() / x.cos().powi(2)],
            Self::Asin => [x.asin(), arc(), x * arc().powi(3)],
            Self::Acos => [x.acos(), -arc(), -x * arc().powi(3)],
            Self::Atan => {
                let slope = (1.0 + x * x).recip();
                [x.atan(), slope, -2.0 * x * slope * slope]
            }
            Self::Sinh => [x.sinh(), x.cosh(), x.sinh()],
            Self::Cosh => [x.cosh(), x.sinh(), x.cosh()],
            Self::Tanh => {
                let slope = x.cosh().powi(-2);
                [x.tanh(), slope, -2.0 * x.tanh() * slope]
            }
            Self::Pnorm => [normal_below(x), normal_density(x), -x * normal_density(x)],
            Self::Dnorm => [1.0, -x, x * x - 1.0].map(|part| part * normal_density(x)),
            Self::Plogis => {
                let p = (1.0 + (-x).exp()).recip();
                [p, p * (1.0 - p), p * (1.0 - p) * (1.0 - 2.0 * p)]
            }
            Self::Gamma => [1.0, digamma(x), digamma(x).powi(2) + trigamma()]
                .map(|part| part * libm::tgamma(x)),
            Self::Lgamma => [libm::lgamma(x), digamma(x), trigamma()],
        }
    }
}

/// `x` to the power `n`, with two derivatives. A whole power has them at 0 too.
fn power(x: f64, n: f64) -> [f64; 3] {
    [(1.0, n), (n, n - 1.0), (n * (n - 1.0), n - 2.0)].map(|(factor, n)| {
        if factor == 0.0 {
            0.0
        } else {
            factor * x.powf(n)
        }
    })
}

/// A value, with its derivatives in some variables.
pub struct Jet {
    pub value: f64,
    pub slope: Col<f64>,
    pub curvature: Mat<f64>,
}

impl Jet {
    /// A function of this one, from that function's value and two derivatives.
    fn chain(self, [value, first, second]: [f64; 3]) -> Self {
        // A constant has no derivatives, even where the function has none to give.
        if self.is_constant() {
            return Self { value, ..self };
        }
        Self {
            value,
            curvature: first * self.curvature + second * &self.slope * self.slope.transpose(),
            slope: first * self.slope,
        }
    }

    fn is_constant(&self) -> bool {
        self.slope.norm_max() == 0.0 && self.curvature.norm_max() == 0.0
    }

    fn call(self, function: Function) -> Self {
        let parts = function.at(self.value);
        self.chain(parts)
    }

    fn powf(self, n: f64) -> Self {
        let parts = power(self.value, n);
        self.chain(parts)
    }

    fn plus(self, sign: f64, other: Self) -> Self {
        Self {
            value: self.value + sign * other.value,
            slope: self.slope + sign * other.slope,
            curvature: self.curvature + sign * other.curvature,
        }
    }

    fn times(self, other: Self) -> Self {
        let across = &self.slope * other.slope.transpose();
        Self {
            value: self.value * other.value,
            slope: other.value * self.slope + self.value * other.slope,
            curvature: other.value * self.curvature
                + self.value * other.curvature
                + across.transpose()
                + across,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Vec<Step>")]
pub struct Expression {
    steps: Vec<Step>,
    /// The variables that it uses, in rising order.
    variables: Vec<usize>,
}

impl TryFrom<Vec<Step>> for Expression {
    type Error = Error;

    fn try_from(steps: Vec<Step>) -> Result<Self> {
        let depth = steps.iter().try_fold(0, |depth: usize, step| match step {
            Step::Constant(_) | Step::Variable(_) => Some(depth + 1),
            Step::Call(_) => (depth > 0).then_some(depth),
            _ => (depth > 1).then(|| depth - 1),
        });
        (depth == Some(1))
            .then(|| Self::of(steps))
            .ok_or_else(|| Error::Invalid("an unbalanced expression".into()))
    }
}

impl Expression {
    fn of(steps: Vec<Step>) -> Self {
        let mut variables: Vec<usize> = (steps.iter())
            .filter_map(|step| match step {
                Step::Variable(k) => Some(*k),
                _ => None,
            })
            .collect();
        variables.sort_unstable();
        variables.dedup();
        Self { steps, variables }
    }

    pub fn variables(&self) -> &[usize] {
        &self.variables
    }

    /// Replaces each variable by a multiple of another, or by that multiple alone. `None` if
    /// `meaning` has nothing for one of them.
    pub fn substitute(
        &self,
        meaning: impl Fn(usize) -> Option<(f64, Option<usize>)>,
    ) -> Option<Self> {
        let mut steps = Vec::new();
        for &step in &self.steps {
            let Step::Variable(k) = step else {
                steps.push(step);
                continue;
            };
            match meaning(k)? {
                (value, None) => steps.push(Step::Constant(value)),
                (1.0, Some(other)) => steps.push(Step::Variable(other)),
                (factor, Some(other)) => steps.extend([
                    Step::Constant(factor),
                    Step::Variable(other),
                    Step::Multiply,
                ]),
            }
        }
        Some(Self::of(steps))
    }

    pub fn value(&self, values: &[f64]) -> f64 {
        self.evaluate(values, &[]).value
    }

    /// With the derivatives in [`Expression::variables`]. What is not defined is NaN.
    pub fn at(&self, values: &[f64]) -> Jet {
        self.evaluate(values, &self.variables)
    }

    fn evaluate(&self, values: &[f64], varying: &[usize]) -> Jet {
        let count = varying.len();
        let leaf = |value: f64, variable: Option<usize>| Jet {
            value,
            slope: Col::from_fn(count, |k| f64::from(Some(varying[k]) == variable)),
            curvature: Mat::zeros(count, count),
        };
        let pop = |stack: &mut Vec<Jet>| stack.pop().unwrap_or_else(|| leaf(f64::NAN, None));
        let mut stack = Vec::new();
        for &step in &self.steps {
            let found = match step {
                Step::Constant(value) => leaf(value, None),
                Step::Variable(k) => leaf(values[k], Some(k)),
                Step::Call(function) => pop(&mut stack).call(function),
                _ => {
                    let (right, left) = (pop(&mut stack), pop(&mut stack));
                    match step {
                        Step::Add => left.plus(1.0, right),
                        Step::Subtract => left.plus(-1.0, right),
                        Step::Multiply => left.times(right),
                        Step::Divide => left.times(right.powf(-1.0)),
                        _ if right.is_constant() => left.powf(right.value),
                        _ => left.call(Function::Log).times(right).call(Function::Exp),
                    }
                }
            };
            stack.push(found);
        }
        pop(&mut stack)
    }
}

#[cfg(test)]
mod tests {
    use super::Function::*;
    use super::Step::*;
    use super::*;
    use crate::testing::assert_derivative;

    #[test]
    fn every_step_matches_finite_differences() {
        let functions = [
            Abs, Sqrt, Exp, Expm1, Log, Log1p, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan, Sinh,
            Cosh, Tanh, Pnorm, Dnorm, Plogis, Gamma, Lgamma,
        ];
        for function in functions {
            for operator in [Add, Subtract, Multiply, Divide, Power] {
                let steps = vec![
                    Variable(0),
                    Variable(1),
                    Constant(2.0),
                    Power,
                    Multiply,
                    Call(function),
                    Constant(3.0),
                    Add,
                    Variable(1),
                    operator,
                ];
                let (expression, at) = (Expression::try_from(steps).unwrap(), [0.7, 0.8]);
                let jet = expression.at(&at);
                assert_derivative(&at, |at| vec![expression.value(at)], |_, k| jet.slope[k]);
                let slope = |at: &[f64]| expression.at(at).slope.iter().copied().collect();
                assert_derivative(&at, slope, |i, k| jet.curvature[(i, k)]);
            }
        }
    }

    #[test]
    fn unbalanced_steps_are_refused() {
        for steps in [vec![], vec![Constant(1.0), Add], vec![Variable(0); 2]] {
            assert!(Expression::try_from(steps).is_err());
        }
    }
}
