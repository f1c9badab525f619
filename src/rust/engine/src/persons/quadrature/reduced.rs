//! A factor model reduced to its items: own values, residual variances, slopes on the predictors,
//! and loadings on independent standard normal factors.

use faer::{Col, Mat};

use crate::family::{Family, Item};
use crate::linalg::{Cholesky, square_root};
use crate::model::{Cell, Component, Implied, Model};

/// Where one item's numbers lie in the reduced vector: its own values, its residual variance, and
/// then its slopes on the predictors and on the factors.
#[derive(Clone, Copy)]
pub struct Layout {
    pub first: usize,
    pub variance: usize,
}

impl Layout {
    pub fn first_slope(self) -> usize {
        self.variance + 1
    }
}

pub struct Reduction<'a> {
    component: &'a Component,
    own: Vec<f64>,
    families: &'a [Family],
    pub items: Vec<Layout>,
    /// Each item's.
    labels: Vec<Vec<usize>>,
    /// The latent variables that have a variance of their own.
    pub sources: Vec<usize>,
    pub length: usize,
}

pub struct Reduced {
    /// Only its slopes, since `items` holds the rest.
    pub values: Vec<f64>,
    pub items: Vec<Item>,
    implied: Implied,
    /// Every node's slopes on the predictors and on the independent factors.
    pub slopes: Mat<f64>,
    root: Mat<f64>,
}

impl<'a> Reduction<'a> {
    /// `None` unless the items are independent given the factors.
    pub fn new(
        model: &'a Model,
        component: &'a Component,
        theta: &[f64],
        own: &[f64],
    ) -> Option<Self> {
        let (families, mut length) = (&model.families, 0);
        let sources = component.common_factors(families)?;
        let labels: Vec<_> = (component
            .items(families, theta)
            .into_iter()
            .map(|item| item.labels))
        .collect();
        let items = labels.iter().map(|labels| {
            let item = Layout {
                first: length,
                variance: length + labels.len(),
            };
            length = item.first_slope() + component.nodes.predictors + sources.len();
            item
        });
        Some(Self {
            component,
            own: own.to_vec(),
            families,
            items: items.collect(),
            labels,
            sources,
            length,
        })
    }

    /// The place of a cell that is one of the reduced vector's numbers.
    fn place(&self, cell: &Cell) -> Option<usize> {
        let item = self.items.get(cell.to)?;
        match cell.is_scaling() {
            true => Some(item.first + self.labels[cell.to].binary_search(&cell.from).ok()?),
            false => cell.is_variance().then_some(item.variance),
        }
    }

    fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.component.cells.iter().chain(&self.component.scaling)
    }

    /// A covariance cell's places among the sources, if it is between two of them.
    fn among_sources(&self, cell: &Cell) -> Option<(usize, usize)> {
        let place = |node: usize| self.sources.binary_search(&node).ok();
        place(cell.to)
            .zip(place(cell.from))
            .filter(|_| !cell.is_path())
    }

    pub fn at(&self, theta: &[f64]) -> Option<Reduced> {
        let (implied, d) = (
            Implied::new(self.component, theta, &self.own)?,
            self.sources.len(),
        );
        let (mut sources, mut values) = (Mat::<f64>::zeros(d, d), vec![0.0; self.length]);
        for cell in self.cells() {
            if let Some((i, j)) = self.among_sources(cell) {
                sources[(i, j)] += cell.at(theta);
                sources[(j, i)] = sources[(i, j)];
            }
        }
        let root = square_root(sources.as_ref())?;
        let effects = Mat::from_fn(implied.effects.nrows(), d, |node, k| {
            implied.effects[(node, self.sources[k])]
        });
        let slopes = faer::concat![[implied.node_slopes(), effects * &root]];
        for (item, row) in self.items.iter().zip(slopes.row_iter()) {
            (values[item.first_slope()..].iter_mut().zip(row.iter()))
                .for_each(|(value, slope)| *value = *slope);
        }
        (values.iter().all(|value| value.is_finite())).then_some(Reduced {
            values,
            items: self.component.items(self.families, theta),
            implied,
            slopes,
            root,
        })
    }

    /// The reduced vector by parameters; `None` unless the factors' covariances are positive
    /// definite.
    pub fn jacobian(&self, reduced: &Reduced, theta: &[f64]) -> Option<Mat<f64>> {
        let (slopes, root) = (&reduced.slopes, &reduced.root);
        let (predictors, d) = (self.component.nodes.predictors, self.sources.len());
        let mut inverse = Mat::<f64>::identity(d, d);
        Cholesky::new((root * root.transpose()).as_ref())?
            .lower()
            .solve_lower_triangular_in_place(inverse.as_mut());
        let mut jacobian = Mat::zeros(self.length, theta.len());
        for cell in self.cells() {
            let Some((parameter, factor)) = cell.rate(theta, &self.own) else {
                continue;
            };
            let column = jacobian.col_as_slice_mut(parameter);
            let mut add = |first: usize, change: Mat<f64>| {
                for (item, row) in self.items.iter().zip(change.row_iter()) {
                    (column[item.first_slope() + first..]
                        .iter_mut()
                        .zip(row.iter()))
                    .for_each(|(entry, change)| *entry += factor * change);
                }
            };
            if let Some(place) = self.place(cell) {
                column[place] += factor;
            } else if let Some((i, j)) = self.among_sources(cell) {
                // A Cholesky factor changes by itself times the lower half of the whitened change.
                let half = Mat::from_fn(d, d, |k, l| {
                    let whitened =
                        inverse[(k, i)] * inverse[(l, j)] + inverse[(k, j)] * inverse[(l, i)];
                    whitened
                        * if i == j { 0.5 } else { 1.0 }
                        * if k == l { 0.5 } else { f64::from(k > l) }
                });
                add(predictors, slopes.get(.., predictors..) * half);
            } else if cell.is_path() {
                add(
                    0,
                    reduced.implied.effects.col(cell.to) * slopes.row(cell.from),
                );
            }
        }
        Some(jacobian)
    }

    /// Adds the reduced vector's own curvature, for a loss with this `slope` in it. That is small
    /// beside the likelihood's, and cheap to take from central differences of the exact Jacobian.
    pub fn add_second_order(
        &self,
        target: &mut Mat<f64>,
        reduced: &Reduced,
        theta: &[f64],
        slope: &Col<f64>,
    ) {
        let spread = |node: usize| match reduced.implied.covariance[(node, node)] {
            variance if variance > 0.0 => variance.sqrt(),
            _ => 1.0,
        };
        let mut units = vec![0.0; theta.len()];
        for cell in self.cells().filter(|cell| self.place(cell).is_none()) {
            let power = if cell.is_path() { -1 } else { 1 };
            let unit = spread(cell.to) * spread(cell.from).powi(power);
            cell.parameter().iter().for_each(|&k| units[k] = unit);
            if let Some(formula) = cell.formula() {
                let rate = formula.for_person(theta, &self.own)[1].abs();
                // A step must not cross a knot's corner, unless it is on it.
                let unit = if formula.is_knot() {
                    1e-2 * formula.clock.span
                } else {
                    0.1 * unit / rate
                };
                let known = &mut units[formula.parameter];
                if unit.is_finite() && (*known == 0.0 || unit < *known) {
                    *known = unit;
                }
            }
        }
        for (k, unit) in units.into_iter().enumerate().filter(|each| each.1 > 0.0) {
            let gradient = |by: f64| {
                let mut theta = theta.to_vec();
                theta[k] += by;
                Some(self.jacobian(&self.at(&theta)?, &theta)?.transpose() * slope)
            };
            // A step must be small beside the distance to a singular covariance matrix.
            let mut steps = (0..8).map(|halvings| 1e-5 * unit * 0.1_f64.powi(halvings));
            let is_safe = |step: &f64| {
                [100.0, -100.0]
                    .iter()
                    .all(|far| gradient(far * step).is_some())
            };
            let Some(step) = steps.find(is_safe) else {
                continue;
            };
            if let Some((up, down)) = gradient(step).zip(gradient(-step)) {
                let mut column = target.col_mut(k);
                column += (up - down) / (2.0 * step);
            }
        }
    }
}
