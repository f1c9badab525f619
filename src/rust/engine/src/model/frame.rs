//! The same model, written about the middle of its data.
//!
//! A polynomial in ages, or a slope on the year of birth, makes parameters so nearly dependent that
//! no search can work with them. In the centred model the covariates have means of 0 and the growth
//! factors have orthogonal loadings: `h_centred = B h`, with `B` unit upper triangular. It has the
//! same parameters in the same cells. Where the constraints make the origin matter, there is none.

use faer::{Mat, MatRef};

use super::{Cell, Component, Formula, Kind, Model, Term, Value};
use crate::linalg::{add_scaled, dot};
use crate::random::Stream;

/// Growth factors are left alone while each has this share of its loadings' squares to itself, as
/// they have in a cubic from the first wave.
const DISTINCT: f64 = 1e-3;

/// The loadings of about this many persons decide `B`.
const DESIGNS: usize = 200;

/// A constant, plus some columns of own values that each have a weight.
pub type Combination = (f64, Vec<(usize, f64)>);

pub struct Frame<'a> {
    given: &'a Model,
    pub centred: Model,
    /// What is subtracted from each predictor.
    pub centres: Vec<f64>,
    /// The centred model's columns of own values.
    pub own: Vec<Combination>,
    pub growth: Vec<usize>,
    /// For each component, `B` and its inverse.
    bases: Vec<[Mat<f64>; 2]>,
}

/// The cells of one component that a frame changes.
struct Moved {
    /// The nodes, and then the log odds, by predictors.
    slopes: Mat<f64>,
    /// Among the growth factors.
    covariances: Mat<f64>,
    /// One for each of the component's scaling cells.
    scaling: Mat<f64>,
}

impl<'a> Frame<'a> {
    /// `None` if there is no need for one, or no such model. `own` has a row for each person.
    pub fn new(given: &'a Model, centres: &[f64], own: Option<MatRef<f64>>) -> Option<Self> {
        let growth = growth_factors(given);
        let orthogonal = |part: &Component| orthogonalise(part, &growth, own);
        let (bases, shares): (Vec<_>, Vec<f64>) = given.components.iter().map(orthogonal).unzip();
        let turns = shares.iter().any(|&share| share < DISTINCT);
        let shifts = centres.iter().any(|&centre| centre != 0.0);
        let attempt = |(turn, shift): (bool, bool)| {
            let mut frame = Self {
                given,
                centred: given.with_terms(Vec::new()).ok()?,
                centres: centres.iter().map(|c| c * f64::from(shift)).collect(),
                own: Vec::new(),
                growth: if turn { growth.clone() } else { Vec::new() },
                bases: if turn { bases.clone() } else { Vec::new() },
            };
            let terms = (0..given.components.len()).flat_map(|k| frame.centred_terms(k));
            let terms = terms.collect();
            frame.centred = given.with_terms(terms).ok()?;
            frame.is_equivalent().then_some(frame)
        };
        [(true, true), (true, false), (false, true)]
            .into_iter()
            .filter(|&(turn, shift)| (turns || !turn) && (shifts || !shift))
            .find_map(attempt)
    }

    fn centred_terms(&mut self, component: usize) -> Vec<Term> {
        let all = self.given.components[component].all_cells().copied();
        let (loadings, mut cells): (Vec<Cell>, Vec<Cell>) = all.partition(|cell| {
            cell.is_path() && !cell.is_scaling() && self.growth.contains(&cell.from)
        });
        for cell in &mut cells {
            if let Value::Own { column, .. }
            | Value::Formula(Formula {
                column: Some(column),
                ..
            }) = &mut cell.value
            {
                *column = self.column((0.0, vec![(*column, 1.0)]));
            }
        }
        let mut targets: Vec<usize> = loadings.iter().map(|cell| cell.to).collect();
        targets.sort_unstable();
        targets.dedup();
        for (j, from) in self.growth.clone().into_iter().enumerate() {
            for &to in &targets {
                let (mut typical, mut combination) = (0.0, (0.0, Vec::new()));
                for cell in loadings.iter().filter(|cell| cell.to == to) {
                    let place = self.growth.partition_point(|&node| node < cell.from);
                    let weight = self.bases[component][1][(place, j)];
                    typical += weight * cell.at(&[]);
                    match cell.value {
                        _ if weight == 0.0 => {}
                        Value::Own { column, .. } => combination.1.push((column, weight)),
                        _ => combination.0 += weight * cell.at(&[]),
                    }
                }
                let value = if combination.1.is_empty() {
                    Value::Fixed(typical)
                } else {
                    Value::Own {
                        column: self.column(combination),
                        typical,
                    }
                };
                let kind = Kind::Loading;
                cells.extend((value != Value::Fixed(0.0)).then_some(Cell {
                    kind,
                    to,
                    from,
                    value,
                }));
            }
        }
        cells.into_iter().map(|cell| (component, cell)).collect()
    }

    /// The centred model's column for a `combination`, which is added if it is new.
    fn column(&mut self, combination: Combination) -> usize {
        let known = self.own.iter().position(|other| *other == combination);
        self.own.extend(known.is_none().then_some(combination));
        known.unwrap_or(self.own.len() - 1)
    }

    pub fn to_centred(&self, theta: &[f64]) -> Vec<f64> {
        self.convert(theta, true).0
    }

    pub fn to_given(&self, theta: &[f64]) -> Vec<f64> {
        self.convert(theta, false).0
    }

    /// Whether the given model can take on the cells that a random centred one has.
    fn is_equivalent(&self) -> bool {
        let mut noise = Stream::new(3, 0);
        let centred: Vec<f64> = (0..self.given.parameters)
            .map(|_| 1.0 + noise.uniform())
            .collect();
        let (theta, wanted) = self.convert(&centred, false);
        let agree = |a: &Mat<f64>, b: &Mat<f64>| {
            let entries = a.col_iter().zip(b.col_iter());
            let mut pairs = entries.flat_map(|(a, b)| a.iter().zip(b.iter()));
            pairs.all(|(a, b)| (a - b).abs() <= 1e-10 * (a.abs() + b.abs()))
        };
        self.given.constraints_agree(&theta, &centred)
            && (self.given.components.iter().zip(wanted)).all(|(part, wanted)| {
                let found = self.moved(part, &theta);
                agree(&found.slopes, &wanted.slopes)
                    && agree(&found.covariances, &wanted.covariances)
                    && agree(&found.scaling, &wanted.scaling)
            })
    }

    /// Where a cell is in [`Moved`]: whether it is a slope, and its row and column.
    fn place(&self, cell: &Cell) -> Option<(bool, usize, usize)> {
        let nodes = self.given.nodes;
        if cell.is_path() {
            let predictors = nodes.constant()..nodes.observed();
            let row = match cell.kind {
                Kind::Membership => nodes.count(),
                _ => cell.to,
            };
            return (predictors.contains(&cell.from) && cell.formula().is_none())
                .then(|| (true, row, cell.from - predictors.start));
        }
        let [i, j] = [cell.to, cell.from].map(|node| self.growth.binary_search(&node).ok());
        Some((false, i?, j?))
    }

    fn moved(&self, part: &Component, theta: &[f64]) -> Moved {
        let mut slopes = Mat::zeros(part.nodes.count() + 1, part.nodes.predictors);
        let mut covariances = Mat::zeros(self.growth.len(), self.growth.len());
        for cell in part.cells.iter().chain(&part.membership) {
            match self.place(cell) {
                Some((true, i, j)) => slopes[(i, j)] += cell.at(theta),
                Some((false, i, j)) => {
                    covariances[(i, j)] += cell.at(theta);
                    covariances[(j, i)] = covariances[(i, j)];
                }
                None => {}
            }
        }
        Moved {
            slopes,
            covariances,
            scaling: Mat::from_fn(part.scaling.len(), 1, |k, _| part.scaling[k].at(theta)),
        }
    }

    /// The other model's parameters, and the cells that they should give. NaN is an unknown value.
    fn convert(&self, theta: &[f64], centring: bool) -> (Vec<f64>, Vec<Moved>) {
        let (target, sign) = match centring {
            true => (&self.centred, 1.0),
            false => (self.given, -1.0),
        };
        let mut all: Vec<Moved> = (target.components.iter())
            .map(|part| self.moved(part, theta))
            .collect();
        for (moved, bases) in all.iter_mut().zip(&self.bases) {
            let basis = &bases[usize::from(!centring)];
            let own = Mat::from_fn(self.growth.len(), moved.slopes.ncols(), |i, j| {
                moved.slopes[(self.growth[i], j)]
            });
            for (row, &node) in (basis * own).row_iter().zip(&self.growth) {
                moved.slopes.row_mut(node).copy_from(row);
            }
            moved.covariances = basis * &moved.covariances * basis.transpose();
        }
        for moved in &mut all {
            for (j, centre) in self
                .centres
                .iter()
                .enumerate()
                .filter(|each| *each.1 != 0.0)
            {
                let slopes = moved.slopes.col_as_slice(j).to_vec();
                add_scaled(moved.slopes.col_as_slice_mut(0), sign * centre, &slopes);
            }
        }
        pass_means_on(target, theta, &mut all);
        let mut converted = theta.to_vec();
        for (part, moved) in target.components.iter().zip(&mut all) {
            pass_to_thresholds(part, theta, moved);
            for (cell, value) in part.scaling.iter().zip(moved.scaling.col_as_slice(0)) {
                if let Value::Free { parameter, factor } = cell.value {
                    converted[parameter] = value / factor;
                }
            }
            for cell in part.cells.iter().chain(&part.membership) {
                if let (Value::Free { parameter, factor }, Some((slope, i, j))) =
                    (cell.value, self.place(cell))
                {
                    let matrix = if slope {
                        &moved.slopes
                    } else {
                        &moved.covariances
                    };
                    converted[parameter] = matrix[(i, j)] / factor;
                }
            }
        }
        (converted, all)
    }
}

/// A latent variable whose intercept is fixed passes any excess on to the intercepts of what it
/// explains. Components in which that intercept is free pass on as much, so that equal intercepts stay so.
fn pass_means_on(model: &Model, theta: &[f64], all: &mut [Moved]) {
    let nodes = model.nodes;
    let fixed: Vec<_> = (model
        .components
        .iter()
        .map(|part| fixed_intercepts(part, theta)))
    .collect();
    let excess = |all: &[Moved], k: usize, node: usize| all[k].slopes[(node, 0)] - fixed[k][node];
    for _ in 0..4 * nodes.latents {
        let mut places = (nodes.observed()..nodes.count())
            .flat_map(|node| (0..all.len()).map(move |k| (k, node)));
        let Some((leader, node)) = places.find(|&(k, node)| excess(all, k, node).abs() > 0.0)
        else {
            return;
        };
        let common = excess(all, leader, node);
        for (k, part) in model.components.iter().enumerate() {
            let is_free = fixed[k][node].is_nan();
            let passed = if is_free {
                common
            } else {
                excess(all, k, node)
            };
            let intercepts = all[k].slopes.col_as_slice_mut(0);
            intercepts[node] = if is_free {
                intercepts[node] - passed
            } else {
                fixed[k][node]
            };
            for cell in part
                .cells
                .iter()
                .filter(|cell| cell.is_path() && cell.from == node)
            {
                // An intercept cannot take over what differs between persons.
                intercepts[cell.to] += passed
                    * if cell.is_own() || cell.formula().is_some() {
                        f64::NAN
                    } else {
                        cell.at(theta)
                    };
            }
        }
    }
}

/// An ordinal item whose intercept is fixed takes any excess from its thresholds.
fn pass_to_thresholds(part: &Component, theta: &[f64], moved: &mut Moved) {
    let (fixed, wanted) = (
        fixed_intercepts(part, theta),
        moved.slopes.col(0).to_owned(),
    );
    for (k, cell) in part.scaling.iter().enumerate() {
        if cell.kind == Kind::Threshold && !fixed[cell.to].is_nan() {
            moved.scaling[(k, 0)] -= wanted[cell.to] - fixed[cell.to];
            moved.slopes[(cell.to, 0)] = fixed[cell.to];
        }
    }
}

/// Each node's; NaN if it is free.
fn fixed_intercepts(part: &Component, theta: &[f64]) -> Vec<f64> {
    let mut fixed = vec![0.0; part.nodes.count()];
    for cell in (part.cells.iter())
        .filter(|cell| cell.from == part.nodes.constant() && cell.formula().is_none())
    {
        fixed[cell.to] += cell
            .parameter()
            .map_or_else(|| cell.at(theta), |_| f64::NAN);
    }
    fixed
}

/// The latent variables that have a mean and known loadings, and that only predictors explain.
fn growth_factors(model: &Model) -> Vec<usize> {
    let nodes = model.nodes;
    let mut suited = vec![false; nodes.count()];
    for cell in model
        .cells()
        .filter(|cell| cell.from == nodes.constant() && cell.formula().is_none())
    {
        suited[cell.to] = cell.to >= nodes.observed();
    }
    for cell in model.cells().filter(|cell| cell.is_path()) {
        suited[cell.from] &= cell.moved_by().is_none();
        suited[cell.to] &= (nodes.constant()..nodes.observed()).contains(&cell.from);
    }
    let mut covariances = model
        .cells()
        .filter(|cell| !cell.is_path() && !cell.is_zero());
    let apart = covariances.all(|cell| suited[cell.to] == suited[cell.from]);
    (0..suited.len())
        .filter(|&node| apart && suited[node])
        .collect()
}

/// `B` and its inverse by Gram and Schmidt, and the least share that a factor has to itself.
fn orthogonalise(
    part: &Component,
    growth: &[usize],
    own: Option<MatRef<f64>>,
) -> ([Mat<f64>; 2], f64) {
    let designs: Vec<Vec<f64>> = own.map_or(vec![Vec::new()], |own| {
        let rows = own.row_iter().step_by(own.nrows().div_ceil(DESIGNS));
        rows.map(|row| row.iter().copied().collect()).collect()
    });
    let (count, nodes) = (growth.len(), part.nodes.count());
    let (mut basis, mut least) = (Mat::<f64>::identity(count, count), 1.0_f64);
    let mut earlier: Vec<Vec<f64>> = Vec::new();
    for (j, &factor) in growth.iter().enumerate() {
        let mut loadings = vec![0.0; nodes * designs.len()];
        for cell in part
            .cells
            .iter()
            .filter(|cell| cell.is_path() && cell.from == factor)
        {
            for (own, loadings) in designs.iter().zip(loadings.chunks_mut(nodes)) {
                loadings[cell.to] += cell.for_person(&[], own);
            }
        }
        let whole = dot(&loadings, &loadings);
        for (i, other) in earlier.iter().enumerate() {
            basis[(i, j)] = dot(other, &loadings) / dot(other, other).max(f64::MIN_POSITIVE);
            add_scaled(&mut loadings, -basis[(i, j)], other);
        }
        let share = dot(&loadings, &loadings) / whole;
        // What is left of a factor that repeats the others is rounding error, and no direction.
        if share < 1e-26 {
            loadings.fill(0.0);
            basis.col_mut(j).subrows_mut(0, j).fill(0.0);
        } else {
            least = least.min(share);
        }
        earlier.push(loadings);
    }
    let mut inverse = Mat::identity(count, count);
    basis.solve_unit_upper_triangular_in_place(inverse.as_mut());
    ([basis, inverse], least)
}
