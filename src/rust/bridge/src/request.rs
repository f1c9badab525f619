//! The parts that requests are made of. R counts from 1, and the engine from 0.

use extendr_api::prelude::Rfloat;
use faer::{Mat, MatRef};
use longfactor_engine::derived::rotation::{self, Criterion};
use longfactor_engine::error::{Error, Result};
use longfactor_engine::estimator::{Method, Options};
use longfactor_engine::expression::Expression;
use longfactor_engine::family::Family;
use longfactor_engine::model::{self, Cell, Clock, Curve, Formula, Kind, Nodes, Term, Value};
use longfactor_engine::search::Plan;
use serde::Deserialize;

pub fn invalid(what: &str) -> Error {
    Error::Invalid(what.to_owned())
}

pub fn position(index: i32) -> Result<usize> {
    usize::try_from(i64::from(index) - 1).map_err(|_| invalid("position"))
}

/// R's indices as the engine's.
#[derive(Deserialize)]
#[serde(try_from = "Vec<i32>")]
pub struct Positions(pub Vec<usize>);

impl TryFrom<Vec<i32>> for Positions {
    type Error = Error;

    fn try_from(indices: Vec<i32>) -> Result<Self> {
        indices
            .into_iter()
            .map(position)
            .collect::<Result<_>>()
            .map(Self)
    }
}

/// Numbers among which NA is NaN.
#[derive(Deserialize)]
#[serde(from = "Vec<Rfloat>")]
pub struct Reals(pub Vec<f64>);

impl From<Vec<Rfloat>> for Reals {
    fn from(values: Vec<Rfloat>) -> Self {
        Self(values.iter().map(|value| value.0).collect())
    }
}

/// Its size, and its entries column by column.
#[derive(Deserialize)]
pub struct Matrix((usize, usize), Reals);

impl Matrix {
    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.1.0, self.0.0, self.0.1)
    }
}

/// Rows of the parameter table, column by column.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rows {
    kind: Vec<Kind>,
    to: Positions,
    from: Positions,
    component: Positions,
    /// The number of the parameter, or else of the column of own values; 0 for none.
    parameter: Vec<usize>,
    own: Option<Vec<usize>>,
    value: Vec<f64>,
    /// The rows that are formulas. Their `parameter` is the formula's, and their `value` the typical number.
    formulas: Option<Formulas>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Formulas {
    rows: Positions,
    curves: Vec<Curve>,
    clock: Clock,
}

impl Rows {
    pub fn terms(&self) -> Vec<Term> {
        let term = |k: usize| {
            let own = self.own.as_ref().and_then(|own| own[k].checked_sub(1));
            let value = match (self.parameter[k].checked_sub(1), own, self.value[k]) {
                (Some(parameter), _, factor) => Value::Free { parameter, factor },
                (None, Some(column), typical) => Value::Own { column, typical },
                (None, None, value) => Value::Fixed(value),
            };
            let (kind, to, from) = (self.kind[k], self.to.0[k], self.from.0[k]);
            (
                self.component.0[k],
                Cell {
                    kind,
                    to,
                    from,
                    value,
                },
            )
        };
        let mut terms: Vec<Term> = (0..self.kind.len()).map(term).collect();
        for formulas in self.formulas.iter() {
            for (&k, &curve) in formulas.rows.0.iter().zip(&formulas.curves) {
                terms[k].1.value = Value::Formula(Formula {
                    curve,
                    parameter: self.parameter[k].saturating_sub(1),
                    column: self.own.as_ref().and_then(|own| own[k].checked_sub(1)),
                    typical: self.value[k],
                    clock: formulas.clock,
                    has_corner: true,
                });
            }
        }
        terms
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Constraint {
    expression: Expression,
    is_equality: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Specification {
    rows: Rows,
    nodes: Nodes,
    groups: usize,
    classes: usize,
    /// Every outcome's, unless all are normal.
    families: Option<Vec<Family>>,
    constraints: Option<Vec<Constraint>>,
}

#[derive(Deserialize)]
#[serde(try_from = "Specification")]
pub struct Model(pub model::Model);

impl TryFrom<Specification> for Model {
    type Error = Error;

    fn try_from(given: Specification) -> Result<Self> {
        let mut model =
            model::Model::new(given.nodes, given.groups, given.classes, given.rows.terms())?;
        if let Some(families) = given.families {
            model = model.with_families(families)?;
        }
        for constraint in given.constraints.iter().flatten() {
            model.constrain(&constraint.expression, constraint.is_equality)?;
        }
        Ok(Self(model))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    estimator: Method,
    bounded: bool,
    means: bool,
    starts: Option<usize>,
    seed: u64,
    given: Reals,
    likeness: Positions,
    derivative_times: Option<Vec<f64>>,
}

impl Settings {
    pub fn options(self) -> Options {
        let given = self.given.0.into_iter();
        Options {
            method: self.estimator,
            means: self.means,
            derivative_times: self.derivative_times,
            plan: Plan {
                bounded: self.bounded,
                given: given
                    .map(|start| start.is_finite().then_some(start))
                    .collect(),
                starts: self.starts,
                seed: self.seed,
                likeness: self.likeness.0,
                is_refit: false,
            },
        }
    }
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum RotationMethod {
    None,
    Varimax,
    Promax,
    Oblimin,
    Quartimin,
    Geomin,
    Bigeomin,
    Target,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Set {
    components: Positions,
    factors: Vec<Positions>,
    items: Positions,
    units: Option<Vec<f64>>,
    by_items: bool,
    method: RotationMethod,
    oblique: bool,
    normalise: bool,
    epsilon: f64,
    gamma: f64,
    pub starts: usize,
    target: Option<Matrix>,
}

impl Set {
    fn set(&self) -> Result<rotation::Set> {
        let promax = self.method == RotationMethod::Promax;
        let target = || self.target.as_ref().ok_or_else(|| invalid("target"));
        let rotation = rotation::Rotation {
            criterion: match self.method {
                RotationMethod::None => Criterion::Principal,
                RotationMethod::Varimax | RotationMethod::Promax => Criterion::Varimax,
                RotationMethod::Oblimin | RotationMethod::Quartimin => {
                    Criterion::Oblimin { gamma: self.gamma }
                }
                RotationMethod::Geomin | RotationMethod::Bigeomin => Criterion::Geomin {
                    epsilon: self.epsilon,
                    general: usize::from(self.method == RotationMethod::Bigeomin),
                },
                RotationMethod::Target => Criterion::Target(target()?.view().to_owned()),
            },
            oblique: self.oblique && !promax,
            normalise: self.normalise,
            promax,
            starts: self.starts,
            units: self.units.clone(),
            by_items: self.by_items,
        };
        let factors = self.factors.iter().map(|own| own.0.clone());
        Ok(rotation::Set {
            rotation,
            blocks: self.components.0.iter().copied().zip(factors).collect(),
            items: self.items.0.clone(),
        })
    }
}

pub fn sets(given: &[Set]) -> Result<Vec<rotation::Set>> {
    given.iter().map(Set::set).collect()
}

/// A rotation, and what it gave at the estimates.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rotated {
    sets: Vec<Set>,
    rows: Positions,
    values: Vec<f64>,
    jacobian: Option<Matrix>,
}

impl Rotated {
    pub fn parts(self, parameters: usize) -> Result<(Vec<rotation::Set>, rotation::Rotated)> {
        let unknown = || Mat::full(parameters, self.values.len(), f64::NAN);
        let rotated = rotation::Rotated {
            jacobian: self
                .jacobian
                .map_or_else(unknown, |own| own.view().to_owned()),
            terms: self.rows.0,
            values: self.values,
        };
        Ok((sets(&self.sets)?, rotated))
    }
}
