//! The turn of one matrix of loadings. In its `cells`, a row holds an item's loadings on orthogonal
//! factors of variance 1, and then its residual variance.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};

use super::axes::{Axes, DIFFERENCE};
use super::{Criterion, Optimum};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::linalg::{Cholesky, diagonal, dot, eigen};
use crate::random::Stream;

pub struct Rotation {
    pub criterion: Criterion,
    pub oblique: bool,
    /// Kaiser's normalisation: every item counts as if its communality were 1.
    pub normalise: bool,
    /// Whether Hendrickson and White's oblique step follows.
    pub promax: bool,
    pub starts: usize,
    /// The unit of each item's loadings, if it is not the item's standard deviation.
    pub units: Option<Vec<f64>>,
    /// Whether factors follow the order of their items, and not that of their explained variance.
    pub by_items: bool,
}

/// Axes, and the signed permutation of their factors.
pub type Choice = (Mat<f64>, Mat<f64>);

impl Rotation {
    /// The best choice from random starts.
    pub(super) fn best(&self, cells: MatRef<f64>, control: Control) -> Result<(Choice, Optimum)> {
        let (criterion, axes, replications) =
            self.search(self.weighted(cells).as_ref(), control)?;
        let order = self.arrangement(cells, &axes).ok_or(Error::Unrotatable)?;
        Ok(((axes, order), (criterion, replications)))
    }

    /// The choice whose loadings are next to `aim`, in the same order and direction.
    pub(super) fn near(&self, cells: MatRef<f64>, aim: MatRef<f64>) -> Option<Choice> {
        let standard = scaled_loadings(cells, |i| variance(cells, i));
        let aim = Mat::from_fn(aim.nrows(), aim.ncols(), |i, j| {
            aim[(i, j)] / variance(cells, i).sqrt()
        });
        let turn = Cholesky::new((standard.transpose() * &standard).as_ref())?
            .solve((standard.transpose() * &aim).as_ref());
        let start = match self.oblique {
            true => turn.partial_piv_lu().inverse().transpose().to_owned(),
            false => turn,
        };
        let (_, axes) = self.axes().minimise(self.weighted(cells).as_ref(), start)?;
        let order = matching(&(&standard * self.turn(cells, &axes)?), &aim);
        Some((axes, order))
    }

    /// The matrix that the loadings are multiplied by, and its derivative in each `wanted` cell.
    pub(super) fn settle(
        &self,
        cells: MatRef<f64>,
        (axes, order): Choice,
        wanted: impl Iterator<Item = (usize, usize)>,
    ) -> Option<(Mat<f64>, Vec<Mat<f64>>)> {
        let compliance = self
            .axes()
            .compliance(self.weighted(cells).as_ref(), &axes)?;
        let follow = |cells: MatRef<f64>, axes: &Mat<f64>| {
            (self.axes()).follow(self.weighted(cells).as_ref(), axes, &compliance)
        };
        let axes = follow(cells, &follow(cells, &axes)?)?;
        let solve = |cells: MatRef<f64>| Some(self.turn(cells, &follow(cells, &axes)?)? * &order);
        let turn = solve(cells)?;
        // One Newton step is exact to first order, so no search is repeated.
        let slope = |(i, j): (usize, usize)| {
            let power = if j < turn.ncols() { 0.5 } else { 1.0 };
            let (step, mut moved) = (
                DIFFERENCE * variance(cells, i).powf(power),
                cells.to_owned(),
            );
            moved[(i, j)] += step;
            Some((solve(moved.as_ref())? - &turn) / step)
        };
        let slopes = wanted.map(slope).collect::<Option<_>>()?;
        Some((turn, slopes))
    }

    fn axes(&self) -> Axes<'_> {
        Axes {
            criterion: &self.criterion,
            oblique: self.oblique,
        }
    }

    /// The loadings as the criterion sees them, free of the items' units.
    fn weighted(&self, cells: MatRef<f64>) -> Mat<f64> {
        let m = cells.ncols() - 1;
        scaled_loadings(cells, |i| match self.criterion {
            // The floor keeps a Heywood case from taking all the weight.
            Criterion::Principal => cells[(i, m)].max(0.005 * variance(cells, i)),
            _ if self.normalise => (variance(cells, i) - cells[(i, m)]).max(f64::MIN_POSITIVE),
            _ => (self.units.as_ref()).map_or_else(|| variance(cells, i), |own| own[i].powi(2)),
        })
    }

    /// The best criterion and axes, and the starts that reached them.
    fn search(&self, loadings: MatRef<f64>, control: Control) -> Result<(f64, Mat<f64>, usize)> {
        let m = loadings.ncols();
        let products = loadings.transpose() * loadings;
        let principal = eigen(products.as_ref()).ok_or(Error::Unrotatable)?.1;
        let found = control.map(self.starts, |start| {
            let mut noise = Stream::new(0, start);
            let random = Mat::from_fn(m, m, |_, _| noise.normal());
            let orthogonal = Axes {
                oblique: false,
                ..self.axes()
            };
            let axes = match start {
                0 => principal.reverse_cols().to_owned(),
                _ => &principal * orthogonal.retract(random),
            };
            Ok(self.axes().minimise(loadings, axes))
        })?;
        let values = || found.iter().flatten().map(|found| found.0);
        let least = values().fold(f64::INFINITY, f64::min);
        let is_best = |value: f64| value - least < 1e-7 * (1.0 + least.abs());
        let (value, axes) =
            (found.iter().flatten().find(|found| is_best(found.0))).ok_or(Error::Unrotatable)?;
        Ok((
            *value,
            axes.clone(),
            values().filter(|&value| is_best(value)).count(),
        ))
    }

    /// The matrix that the unrotated loadings are multiplied by.
    fn turn(&self, cells: MatRef<f64>, axes: &Mat<f64>) -> Option<Mat<f64>> {
        let turn = self.axes().turn(axes)?;
        if !self.promax {
            return Some(turn);
        }
        let simple = scaled_loadings(cells, |i| variance(cells, i)) * &turn;
        let (p, m) = simple.shape();
        let target = Mat::from_fn(p, m, |i, j| simple[(i, j)].powi(3) * simple[(i, j)].abs());
        let fitted = Cholesky::new((simple.transpose() * &simple).as_ref())?
            .solve((simple.transpose() * target).as_ref());
        let variances = diagonal(correlations(&fitted)?.as_ref());
        Some(turn * Mat::from_fn(m, m, |i, j| fitted[(i, j)] * variances[j].sqrt()))
    }

    /// A signed permutation: factors in order, with loadings of positive sum. A target keeps its
    /// own order and any sign that it states, and a general factor stays first.
    fn arrangement(&self, cells: MatRef<f64>, axes: &Mat<f64>) -> Option<Mat<f64>> {
        let turn = self.turn(cells, axes)?;
        let loadings = scaled_loadings(cells, |i| variance(cells, i)) * &turn;
        let explained = correlations(&turn)? * (loadings.transpose() * &loadings);
        let mut order: Vec<usize> = (0..turn.ncols()).collect();
        let kept = match self.criterion {
            Criterion::Target(_) | Criterion::Principal => order.len(),
            Criterion::Geomin { general, .. } => general,
            _ => 0,
        };
        let rank = |j: usize| match self.by_items {
            true => mean_place(loadings.col_as_slice(j)),
            false => -explained[(j, j)],
        };
        order[kept..].sort_by(|&a, &b| rank(a).total_cmp(&rank(b)));
        let sign = |j: usize| match &self.criterion {
            Criterion::Target(target) if target.col(j).iter().any(|aim| aim.abs() > 0.0) => 1.0,
            _ => loadings.col(j).sum().signum(),
        };
        Some(Mat::from_fn(order.len(), order.len(), |j, place| {
            f64::from(order[place] == j) * sign(j)
        }))
    }
}

/// The signed permutation that takes each column of `loadings` to the one of `aim` that is most like it.
fn matching(loadings: &Mat<f64>, aim: &Mat<f64>) -> Mat<f64> {
    let m = aim.ncols();
    let congruence = |(j, place): (usize, usize)| {
        let (own, other) = (loadings.col_as_slice(j), aim.col_as_slice(place));
        dot(own, other) / (dot(own, own) * dot(other, other)).sqrt()
    };
    let mut pairs: Vec<(usize, usize)> = (0..m * m).map(|k| (k % m, k / m)).collect();
    pairs.sort_by(|&a, &b| congruence(b).abs().total_cmp(&congruence(a).abs()));
    let mut order = Mat::<f64>::zeros(m, m);
    for (j, place) in pairs {
        if order.row(j).norm_max() == 0.0 && order.col(place).norm_max() == 0.0 {
            order[(j, place)] = congruence((j, place)).signum();
        }
    }
    order
}

/// The mean position of the loadings that are at least half of the largest.
fn mean_place(loadings: &[f64]) -> f64 {
    let largest = loadings.iter().fold(0.0, |most, own| own.abs().max(most));
    let large = || (0..loadings.len()).filter(|&i| loadings[i].abs() >= 0.5 * largest);
    large().sum::<usize>() as f64 / large().count() as f64
}

fn variance(cells: MatRef<f64>, item: usize) -> f64 {
    let m = cells.ncols() - 1;
    (0..m).map(|j| cells[(item, j)].powi(2)).sum::<f64>() + cells[(item, m)]
}

/// Each item's loadings over the root of its `variance`.
fn scaled_loadings(cells: MatRef<f64>, variance: impl Fn(usize) -> f64) -> Mat<f64> {
    let scales: Vec<f64> = (0..cells.nrows())
        .map(|i| variance(i).sqrt().recip())
        .collect();
    Mat::from_fn(cells.nrows(), cells.ncols() - 1, |i, j| {
        cells[(i, j)] * scales[i]
    })
}

fn correlations(turn: &Mat<f64>) -> Option<Mat<f64>> {
    Some(Cholesky::new((turn.transpose() * turn).as_ref())?.inverse())
}
