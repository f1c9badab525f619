//! Equalities and inequalities among the parameters: the user's, and fixed total variances.

use std::borrow::Cow;

use faer::Mat;

use super::{Implied, Kind, Model};
use crate::expression::{Expression, Jet};
use crate::linalg::{add_product, add_scaled, dot};

/// An inequality binds within this many standard errors of its limit.
const BINDING: f64 = 1e-4;

/// A constraint repeats others if they leave less than this share of its normal's square.
const REPEATED: f64 = 1e-10;

/// `expression` is 0 or, in an inequality, at least 0.
#[derive(Clone)]
pub struct Constraint {
    pub expression: Expression,
    pub is_equality: bool,
}

/// A function of the parameters at one point.
pub struct Condition {
    pub parameters: Vec<usize>,
    /// Its curvature may be empty, if that is not known.
    pub jet: Jet,
}

impl Condition {
    /// The variables of `expression` are parameters.
    pub fn new(expression: &Expression, theta: &[f64]) -> Self {
        Self {
            parameters: expression.variables().to_vec(),
            jet: expression.at(theta),
        }
    }

    /// The variance that it would have if the parameters were independent, with this `information`.
    pub fn variance(&self, information: &[f64]) -> f64 {
        let spread = |a: usize| match information[self.parameters[a]].abs() {
            0.0 => 0.0,
            own => own.recip(),
        };
        let (slope, curvature) = (&self.jet.slope, &self.jet.curvature);
        let bent = 0..curvature.nrows();
        let second = bent.clone().flat_map(|a| bent.clone().map(move |b| (a, b)));
        let first = (0..slope.nrows()).map(|a| slope[a].powi(2) * spread(a));
        first
            .chain(second.map(|(a, b)| 0.5 * curvature[(a, b)].powi(2) * spread(a) * spread(b)))
            .sum()
    }

    pub fn add_slope(&self, target: &mut [f64], weight: f64) {
        (self.parameters.iter().zip(self.jet.slope.iter()))
            .for_each(|(&k, slope)| target[k] += weight * slope);
    }

    /// Adds `stiffness` times the slope's square and `force` times the curvature to a lower triangle.
    pub fn add_curvature(&self, target: &mut Mat<f64>, stiffness: f64, force: f64) {
        let (slope, curvature) = (&self.jet.slope, &self.jet.curvature);
        for (b, &j) in self.parameters.iter().enumerate() {
            for (a, &i) in self.parameters.iter().enumerate().skip(b) {
                let bend = if curvature.nrows() > 0 {
                    curvature[(a, b)]
                } else {
                    0.0
                };
                target[(i, j)] += stiffness * slope[a] * slope[b] + force * bend;
            }
        }
    }

    pub fn is_finite(&self) -> bool {
        let jet = &self.jet;
        jet.value.is_finite() && jet.slope.is_all_finite() && jet.curvature.is_all_finite()
    }
}

/// A model's constraints at one point: the user's, and then the total variances.
pub struct Conditions<'a> {
    model: &'a Model,
    pub each: Vec<Condition>,
    /// The components that fix a total variance, each with its moments and its basis.
    scaled: Vec<(usize, Implied, Mat<f64>)>,
}

impl<'a> Conditions<'a> {
    /// `None` where the model has no moments.
    pub fn new(model: &'a Model, theta: &[f64]) -> Option<Self> {
        let mut each: Vec<Condition> = (model.constraints.iter())
            .map(|constraint| Condition::new(&constraint.expression, theta))
            .collect();
        let mut scaled = Vec::new();
        for (k, component) in model.components.iter().enumerate() {
            if component.scales().next().is_none() {
                continue;
            }
            let implied = Implied::new(component, theta, &[])?;
            let basis = component.basis.vectors(&implied);
            for (i, precision) in component.scales() {
                let mut slope = vec![0.0; model.parameters];
                for term in &component.basis.terms {
                    slope[term.parameter] +=
                        2.0 * precision * term.factor * basis[(i, term.u)] * basis[(i, term.v)];
                }
                let parameters: Vec<usize> =
                    (0..slope.len()).filter(|&k| slope[k] != 0.0).collect();
                let jet = Jet {
                    value: precision * implied.covariance[(i, i)] - 1.0,
                    slope: parameters.iter().map(|&k| slope[k]).collect(),
                    curvature: Mat::new(),
                };
                each.push(Condition { parameters, jet });
            }
            scaled.push((k, implied, basis));
        }
        Some(Self {
            model,
            each,
            scaled,
        })
    }

    pub fn is_equality(&self, k: usize) -> bool {
        (self.model.constraints.get(k)).is_none_or(|constraint| constraint.is_equality)
    }

    /// Adds the total variances' curvature, which their jets lack, each times its entry of `forces`.
    pub fn add_scale_curvature(&self, target: &mut Mat<f64>, forces: &[f64]) {
        let mut forces = forces.iter().skip(self.model.constraints.len());
        for (k, implied, basis) in &self.scaled {
            let component = &self.model.components[*k];
            let mut weights = faer::Col::<f64>::zeros(basis.nrows());
            (component.scales().zip(&mut forces))
                .for_each(|((i, precision), force)| weights[i] += 2.0 * precision * force);
            let projected = basis.transpose() * (weights.as_diagonal() * basis);
            (component.basis).add_second_derivatives(target, implied, &projected);
        }
    }
}

/// The directions in which the constraints hold the parameters at some point.
#[derive(Clone)]
pub struct Normals {
    /// A column for each constraint that holds and does not repeat others, equalities first. Its
    /// square is on the scale of the information.
    pub columns: Mat<f64>,
    /// Each column's constraint, and the number that its derivatives were multiplied by.
    pub sources: Vec<(usize, f64)>,
    pub equalities: usize,
}

impl Normals {
    pub fn none(parameters: usize) -> Self {
        Self {
            columns: Mat::zeros(parameters, 0),
            sources: Vec::new(),
            equalities: 0,
        }
    }

    /// Only the diagonal of `information` is used, to put the parameters on one scale.
    pub fn new(model: &Model, theta: &[f64], information: &Mat<f64>) -> Self {
        let mut normals = Self::none(model.parameters);
        let Some(conditions) = Conditions::new(model, theta).filter(|_| model.is_constrained())
        else {
            return normals;
        };
        let diagonal = crate::linalg::diagonal(information.as_ref());
        let units = crate::linalg::unit_scale(information.as_ref());
        let mut order: Vec<usize> = (0..conditions.each.len()).collect();
        order.sort_by_key(|&k| !conditions.is_equality(k));
        let (mut columns, mut earlier) = (Vec::new(), Vec::<Vec<f64>>::new());
        for k in order {
            let (condition, is_equality) = (&conditions.each[k], conditions.is_equality(k));
            let limit = BINDING * condition.variance(&diagonal).sqrt();
            let mut column = vec![0.0; model.parameters];
            condition.add_slope(&mut column, 1.0);
            let mut left: Vec<f64> = column.iter().zip(&units).map(|(a, b)| a * b).collect();
            let whole = dot(&left, &left);
            for other in &earlier {
                let shared = dot(other, &left);
                if shared != 0.0 {
                    add_scaled(&mut left, -shared, other);
                }
            }
            let own = dot(&left, &left);
            if own > REPEATED * whole && (is_equality || condition.jet.value <= limit) {
                earlier.push(left.iter().map(|part| part / own.sqrt()).collect());
                normals.sources.push((k, whole.sqrt().recip()));
                normals.equalities += usize::from(is_equality);
                columns.push(column);
            }
        }
        normals.columns = Mat::from_fn(model.parameters, columns.len(), |i, k| {
            columns[k][i] * normals.sources[k].1
        });
        normals
    }

    pub fn without_inequalities(&self) -> Self {
        Self {
            columns: self.columns.subcols(0, self.equalities).to_owned(),
            sources: self.sources[..self.equalities].to_vec(),
            equalities: self.equalities,
        }
    }

    /// The lower triangle of `information`, with enough across the constraints to invert it.
    pub fn stiffen<'a>(&self, information: &'a Mat<f64>, stiffness: f64) -> Cow<'a, Mat<f64>> {
        let (mut whole, columns) = (Cow::Borrowed(information), self.columns.as_ref());
        if !self.sources.is_empty() {
            add_product(
                whole.to_mut().as_mut(),
                stiffness,
                columns,
                columns.transpose(),
            );
        }
        whole
    }
}

impl super::Component {
    /// Each outcome whose total variance is fixed, with the reciprocal of that variance.
    fn scales(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        let scales = self.scaling.iter().filter(|cell| cell.kind == Kind::Scale);
        scales.map(|cell| (cell.to, cell.at(&[]).powi(2)))
    }
}

impl Model {
    pub(crate) fn is_constrained(&self) -> bool {
        !self.constraints.is_empty() || self.terms.iter().any(|term| term.1.kind == Kind::Scale)
    }

    /// The user's constraints that are off by more than this `share` of their terms, or undefined.
    pub(crate) fn unmet_constraints(&self, theta: &[f64], share: f64) -> Vec<usize> {
        let is_met = |Constraint {
                          expression,
                          is_equality,
                      }: &Constraint| {
            let jet = expression.at(theta);
            let terms = expression.variables().iter().zip(jet.slope.iter());
            let slack = share
                * terms
                    .map(|(&k, slope)| (theta[k] * slope).abs())
                    .sum::<f64>();
            jet.value >= -slack && (!is_equality || jet.value <= slack)
        };
        (0..self.constraints.len())
            .filter(|&k| !is_met(&self.constraints[k]))
            .collect()
    }

    /// Whether the user's constraints have the same values at two points.
    pub(crate) fn constraints_agree(&self, one: &[f64], other: &[f64]) -> bool {
        self.constraints.iter().all(|constraint| {
            let [a, b] = [one, other].map(|theta| constraint.expression.value(theta));
            a == b || (a - b).abs() <= 1e-10 * (a.abs() + b.abs())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_derivative, lower, random_ordinal};

    #[test]
    fn derivatives_match_finite_differences() {
        for seed in 0..6 {
            let (model, theta, _) = random_ordinal(seed);
            let at = |theta: &[f64]| Conditions::new(&model, theta).unwrap();
            let forces = [0.7, -1.1, 0.4];
            let value = |theta: &[f64]| {
                let values: Vec<f64> = at(theta).each.iter().map(|one| one.jet.value).collect();
                vec![dot(&values, &forces)]
            };
            let slope = |theta: &[f64]| {
                let mut slope = vec![0.0; theta.len()];
                (at(theta).each.iter().zip(forces))
                    .for_each(|(one, force)| one.add_slope(&mut slope, force));
                slope
            };
            let (found, mut curvature) = (at(&theta), Mat::zeros(theta.len(), theta.len()));
            assert_eq!(found.each.len(), forces.len());
            found.each[0].add_curvature(&mut curvature, 0.0, forces[0]);
            found.add_scale_curvature(&mut curvature, &forces);
            assert_derivative(&theta, value, |_, k| slope(&theta)[k]);
            assert_derivative(&theta, slope, |i, k| lower(curvature.as_ref(), i, k));
        }
    }
}
