//! Starting values from the sample moments.
//!
//! Every step follows the data's units, as Newton's method does, so the whole fit is
//! independent of them.

mod latents;

use faer::Mat;

use super::{Bounds, Cell, Component, Kind, Model, Value};
use crate::data::Moments;
use crate::error::Result;
use crate::linalg::{Cholesky, diagonal, dot, select};
use crate::random::Stream;

/// A residual variance starts at no less than this share of its node's variance.
const LEAST_RESIDUAL: f64 = 0.05;

/// A count's dispersion and inflation start here.
const OF_COUNT: f64 = 0.2;

/// Keeps least squares solvable where the model is not identified.
const RIDGE: f64 = 1e-12;

#[derive(Clone)]
pub struct Start {
    pub theta: Vec<f64>,
    /// A typical variance for each group's nodes.
    pub variances: Vec<Vec<f64>>,
}

/// Parameters that have a start. The first cell to reach a shared path decides it.
struct Known(Vec<Option<f64>>);

impl Known {
    fn get(&self, cell: &Cell) -> Option<f64> {
        match cell.value {
            Value::Fixed(value) | Value::Own { typical: value, .. } => Some(value),
            Value::Free { parameter, factor } => self.0[parameter].map(|value| factor * value),
            Value::Formula(formula) => {
                self.0[formula.parameter].map(|value| formula.at(value, formula.typical)[0])
            }
        }
    }

    fn offer(&mut self, cell: &Cell, value: f64) {
        if let Value::Free { parameter, factor } = cell.value {
            self.0[parameter].get_or_insert(value / factor);
        }
    }
}

impl Start {
    /// `moments` are the groups', and `given` holds the user's own starts. `noise` shakes the loadings, for another attempt.
    /// Intercepts are left to [`Start::settle`].
    pub fn new(
        model: &Model,
        moments: &[Moments],
        given: &[Option<f64>],
        mut noise: Option<&mut Stream>,
    ) -> Self {
        let mut known = Known(given.to_vec());
        known.0.resize(model.parameters, None);
        // Moments cannot start a formula. Another attempt moves each knot, now far and now a little.
        let mut is_set = vec![false; model.parameters];
        for formula in model
            .formulas()
            .filter(|own| !std::mem::replace(&mut is_set[own.parameter], true))
        {
            let start = known.0[formula.parameter].get_or_insert(0.0);
            if let Some(noise) = noise.as_deref_mut().filter(|_| formula.is_knot()) {
                *start += 0.3 * formula.clock.span * (2.0 * noise.uniform() - 1.0).powi(3);
            }
        }
        let mut offers = vec![(0.0, 0.0); model.parameters];
        let mut variances = Vec::new();
        for (k, component) in model.components.iter().enumerate() {
            let moments = &moments[k / model.classes];
            let nodes = latents::covariances(component, moments, &mut known, noise.as_deref_mut());
            let mut paths: Vec<Vec<&Cell>> = vec![Vec::new(); component.nodes.count()];
            for cell in component.cells.iter().filter(|cell| cell.is_path()) {
                if cell.from != component.nodes.constant() {
                    paths[cell.to].push(cell);
                }
            }
            for into_node in &paths {
                regress(
                    into_node,
                    &nodes,
                    &mut known,
                    component.causal_order.is_some(),
                );
            }
            offer_covariances(component, &paths, &nodes, &known, &mut offers);
            (component.scaling.iter().filter(|cell| cell.is_of_count()))
                .for_each(|cell| known.offer(cell, OF_COUNT));
            let mut typical = diagonal(nodes.as_ref());
            typical[component.nodes.constant()] = 1.0;
            variances.push(typical);
        }
        let theta = (known.0.iter().zip(offers))
            .map(|(known, (sum, count))| known.unwrap_or(sum / f64::max(count, 1.0)))
            .collect();
        Self { theta, variances }
    }

    /// Moves each parameter by about its first cell's `spread`, in standardised units.
    pub fn jitter(&mut self, model: &Model, spread: impl Fn(&Cell) -> f64, noise: &mut Stream) {
        let mut moved = vec![false; model.parameters];
        for (component, variance) in model.components.iter().zip(&self.variances) {
            for cell in &component.cells {
                let Value::Free { parameter, factor } = cell.value else {
                    continue;
                };
                if std::mem::replace(&mut moved[parameter], true) {
                    continue;
                }
                let (to, from) = (variance[cell.to].sqrt(), variance[cell.from].sqrt());
                let (value, shake) = (&mut self.theta[parameter], spread(cell) * noise.normal());
                match cell.kind {
                    _ if cell.is_variance() => *value *= shake.exp(),
                    Kind::Covariance => *value += 0.3 * shake * to * from / factor,
                    _ => *value += shake * to / from / factor,
                }
            }
        }
    }

    /// Moves inside the bounds, and returns the region with an interior. If there is no such
    /// region, that is an error only for a `bounded` fit.
    pub fn enter(&mut self, model: &Model, bounded: bool) -> Result<Bounds> {
        let bounds = Bounds::new(model);
        match bounds.enter(&mut self.theta, &self.variances) {
            Err(error) if bounded => Err(error),
            region => Ok(region.unwrap_or(bounds)),
        }
    }

    /// Like [`Start::enter`], and then fits the intercepts.
    pub fn settle(&mut self, model: &Model, moments: &[Moments], bounded: bool) -> Result<Bounds> {
        let region = self.enter(model, bounded)?;
        self.fit_intercepts(model, moments);
        Ok(region)
    }

    /// Sets the free intercepts by generalised least squares, given all other parameters.
    fn fit_intercepts(&mut self, model: &Model, moments: &[Moments]) -> Option<()> {
        let (constant, p) = (model.nodes.constant(), model.nodes.outcomes);
        let mut place = vec![None; model.parameters];
        let mut intercepts = Vec::new();
        for cell in model.cells().filter(|cell| cell.from == constant) {
            if let Some(parameter) = cell.parameter().filter(|&k| place[k].is_none()) {
                place[parameter] = Some(intercepts.len());
                intercepts.push(parameter);
            }
        }
        if intercepts.is_empty() {
            return Some(());
        }
        let count = intercepts.len();
        let mut products = Mat::<f64>::zeros(count + 1, count + 1);
        let components = model.components.iter().enumerate();
        for ((k, component), implied) in components.zip(model.implied(&self.theta)?) {
            let moments = &moments[k / model.classes];
            // The last column is what the intercepts have to explain.
            let mut design = Mat::<f64>::zeros(p, count + 1);
            for (i, slopes) in implied.slopes().row_iter().enumerate() {
                let expected: f64 = slopes
                    .iter()
                    .zip(&moments.mean[p..])
                    .map(|(b, x)| b * x)
                    .sum();
                design[(i, count)] = moments.mean[i] - expected;
            }
            for cell in component.cells.iter().filter(|cell| cell.from == constant) {
                if let Value::Free { parameter, factor } = cell.value {
                    let mut column = design.col_mut(place[parameter]?);
                    column += factor * implied.effects.get(..p, cell.to);
                }
            }
            let factor = Cholesky::new(moments.covariance.get(..p, ..p))?;
            (factor.lower()).solve_lower_triangular_in_place(design.as_mut());
            products += design.transpose() * &design;
        }
        let solution = Cholesky::with_ridge(products.get(..count, ..count), RIDGE)?
            .solve_vector(&products.col_as_slice(count)[..count]);
        for (parameter, change) in intercepts.into_iter().zip(solution) {
            self.theta[parameter] += change;
        }
        Some(())
    }
}

/// Starts the unknown `paths` into one node at their least-squares values.
fn regress(paths: &[&Cell], nodes: &Mat<f64>, known: &mut Known, recursive: bool) {
    let open: Vec<&Cell> = (paths.iter().copied())
        .filter(|path| known.get(path).is_none())
        .collect();
    if open.is_empty() {
        return;
    }
    let origins: Vec<usize> = open.iter().map(|path| path.from).collect();
    let target: Vec<f64> = (open.iter())
        .map(|path| {
            nodes[(path.to, path.from)] - explained(paths, known, |from| nodes[(from, path.from)])
        })
        .collect();
    // Estimated factors can look collinear, and least squares overstates a feedback loop.
    let slopes = [RIDGE, 0.1, 1.0, 10.0].into_iter().find_map(|ridge| {
        let factor = Cholesky::with_ridge(select(nodes.as_ref(), &origins).as_ref(), ridge)?;
        let slopes = factor.solve_vector(&target);
        (dot(&slopes, &target) < nodes[(open[0].to, open[0].to)]).then_some(slopes)
    });
    let caution = if recursive { 1.0 } else { 0.5 };
    for (k, path) in open.iter().enumerate() {
        known.offer(
            path,
            slopes.as_ref().map_or(0.0, |slopes| caution * slopes[k]),
        );
    }
}

/// The sum over the known `paths` of each one's value times `with` its origin.
fn explained(paths: &[&Cell], known: &Known, with: impl Fn(usize) -> f64) -> f64 {
    (paths.iter())
        .filter_map(|path| Some(known.get(path)? * with(path.from)))
        .sum()
}

/// Adds each free covariance's start, what its nodes' paths leave, to the (sum, count) `offers`.
fn offer_covariances(
    component: &Component,
    paths: &[Vec<&Cell>],
    nodes: &Mat<f64>,
    known: &Known,
    offers: &mut [(f64, f64)],
) {
    let residual = |i: usize, j: usize| {
        let with_j = |k: usize| nodes[(k, j)] - explained(&paths[j], known, |l| nodes[(k, l)]);
        with_j(i) - explained(&paths[i], known, with_j)
    };
    let mut variance: Vec<f64> = (0..paths.len())
        .map(|i| {
            residual(i, i)
                .min(nodes[(i, i)])
                .max(LEAST_RESIDUAL * nodes[(i, i)])
        })
        .collect();
    let estimated = variance.clone();
    for cell in component.cells.iter().filter(|cell| cell.is_variance()) {
        variance[cell.to] = known.get(cell).unwrap_or(variance[cell.to]).max(0.0);
    }
    let indicates = |i: usize| paths[i].iter().any(|path| path.kind == Kind::Loading);
    for cell in component.cells.iter().filter(|cell| !cell.is_path()) {
        let (Value::Free { parameter, factor }, i, j) = (cell.value, cell.to, cell.from) else {
            continue;
        };
        let start = if i == j {
            variance[i]
        } else if indicates(i) || indicates(j) {
            0.0
        } else {
            let correlation = residual(i, j) / (estimated[i].sqrt() * estimated[j].sqrt());
            correlation.clamp(-0.95, 0.95) * variance[i].sqrt() * variance[j].sqrt()
        };
        offers[parameter].0 += start / factor;
        offers[parameter].1 += 1.0;
    }
}
