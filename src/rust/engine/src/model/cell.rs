//! The nodes, and the cells that link them.

use serde::Deserialize;

use super::Formula;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A path from a factor to its indicator. Only starts and signs tell it from a regression.
    Loading,
    /// A path from any node; from the constant, it is an intercept.
    Regression,
    Covariance,
    /// The cut in outcome `to`'s latent response above its category `from`.
    Threshold,
    /// The reciprocal of a latent response's standard deviation, which must be fixed.
    Scale,
    /// A count's own parameters. `from` is 0 for the one, and 1 for the other.
    Dispersion,
    Inflation,
    /// The slope of a class's log odds on the predictor `from`. It leads to no node.
    Membership,
    /// The parameter of some formulas, which `to` tells from the component's others. It leads to no node.
    Setting,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value {
    Fixed(f64),
    /// A column of each person's own values, such as their times. `typical` stands in for it
    /// where no person is meant. Only a path from a latent variable that nothing but predictors
    /// explain can have one.
    Own {
        column: usize,
        typical: f64,
    },
    /// `factor` times a parameter.
    Free {
        parameter: usize,
        factor: f64,
    },
    /// Only a path can have one.
    Formula(Formula),
}

/// The path `to <- from`, or their covariance. Cells in the same place add up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cell {
    pub kind: Kind,
    pub to: usize,
    pub from: usize,
    pub value: Value,
}

impl Cell {
    pub(crate) fn at(&self, theta: &[f64]) -> f64 {
        match self.value {
            Value::Fixed(value) | Value::Own { typical: value, .. } => value,
            Value::Free { parameter, factor } => factor * theta[parameter],
            Value::Formula(formula) => formula.for_person(theta, &[])[0],
        }
    }

    /// The value for a person who has the values `own`, which are empty for a typical person.
    pub(super) fn for_person(&self, theta: &[f64], own: &[f64]) -> f64 {
        match self.value {
            Value::Own { column, .. } if !own.is_empty() => own[column],
            Value::Formula(formula) => formula.for_person(theta, own)[0],
            _ => self.at(theta),
        }
    }

    pub(crate) fn parameter(&self) -> Option<usize> {
        match self.value {
            Value::Free { parameter, .. } => Some(parameter),
            _ => None,
        }
    }

    pub(crate) fn formula(&self) -> Option<&Formula> {
        match &self.value {
            Value::Formula(formula) => Some(formula),
            _ => None,
        }
    }

    /// Its own parameter, or its formula's.
    pub(crate) fn moved_by(&self) -> Option<usize> {
        self.parameter()
            .or(self.formula().map(|formula| formula.parameter))
    }

    /// The parameter that moves it for a person, and how fast.
    pub(crate) fn rate(&self, theta: &[f64], own: &[f64]) -> Option<(usize, f64)> {
        match self.value {
            Value::Free { parameter, factor } => Some((parameter, factor)),
            Value::Formula(formula) => Some((formula.parameter, formula.for_person(theta, own)[1])),
            _ => None,
        }
    }

    pub(crate) fn is_path(&self) -> bool {
        self.kind != Kind::Covariance
    }

    pub(crate) fn is_variance(&self) -> bool {
        !self.is_path() && self.to == self.from
    }

    pub(crate) fn is_own(&self) -> bool {
        matches!(self.value, Value::Own { .. })
            || self.formula().is_some_and(|own| own.column.is_some())
    }

    pub(crate) fn is_scaling(&self) -> bool {
        self.is_of_count() || matches!(self.kind, Kind::Threshold | Kind::Scale)
    }

    pub(crate) fn is_of_count(&self) -> bool {
        matches!(self.kind, Kind::Dispersion | Kind::Inflation)
    }

    /// Cells with the same place add up, whether they are loadings or regressions.
    pub(crate) fn place(&self) -> (Kind, usize, usize) {
        match self.kind {
            Kind::Loading => (Kind::Regression, self.to, self.from),
            Kind::Covariance => (self.kind, self.to.max(self.from), self.to.min(self.from)),
            _ => (self.kind, self.to, self.from),
        }
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.value == Value::Fixed(0.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nodes {
    pub outcomes: usize,
    /// The constant and the covariates.
    pub predictors: usize,
    pub latents: usize,
}

impl Nodes {
    pub(crate) fn constant(self) -> usize {
        self.outcomes
    }

    pub(crate) fn observed(self) -> usize {
        self.outcomes + self.predictors
    }

    pub(crate) fn count(self) -> usize {
        self.observed() + self.latents
    }
}
