//! Rough covariances for the latent variables, built upwards from their indicators.

use faer::Mat;

use super::{Known, RIDGE};
use crate::data::Moments;
use crate::linalg::{Cholesky, add_scaled, dot};
use crate::model::bounds::connected_sets;
use crate::model::{Cell, Component, Kind};
use crate::random::Stream;

/// A factor starts with standardised loadings of at least this size, clear of the saddle at 0.
const LEAST_LOADING: f64 = 0.2;

/// The covariances of all nodes. Loadings get their starts on the way.
pub fn covariances(
    component: &Component,
    moments: &Moments,
    known: &mut Known,
    mut noise: Option<&mut Stream>,
) -> Mat<f64> {
    let (count, observed) = (component.nodes.count(), component.nodes.observed());
    let mut nodes = Mat::<f64>::zeros(count, count);
    (nodes.get_mut(..observed, ..observed)).copy_from(&moments.covariance);
    let mut loadings: Vec<Vec<&Cell>> = vec![Vec::new(); count];
    let mut factors_of = vec![0.0; count];
    let mut fixed_variance = vec![None; count];
    for cell in &component.cells {
        if cell.kind == Kind::Loading {
            loadings[cell.from].push(cell);
            factors_of[cell.to] += f64::from(!cell.is_zero());
        } else if cell.is_variance() {
            fixed_variance[cell.to] = known.get(cell).filter(|&value| value > 0.0);
        }
    }
    // A latent variable that no indicator reaches keeps this variance, and covaries with nothing.
    for latent in observed..count {
        nodes[(latent, latent)] = fixed_variance[latent].unwrap_or(1.0);
    }
    let all_fixed = |latent: usize| {
        loadings[latent]
            .iter()
            .all(|cell| cell.parameter().is_none())
    };
    let mut done: Vec<bool> = (0..count)
        .map(|node| loadings[node].iter().all(|cell| cell.is_zero()))
        .collect();
    loop {
        let ready =
            |&latent: &usize| !done[latent] && loadings[latent].iter().all(|cell| done[cell.to]);
        let (mut shapes, open): (Vec<usize>, Vec<usize>) = (observed..count)
            .filter(ready)
            .partition(|&latent| all_fixed(latent));
        if shapes.is_empty() && open.is_empty() {
            return nodes;
        }
        let mut has_shape = vec![false; count];
        for cell in shapes.iter().flat_map(|&latent| &loadings[latent]) {
            has_shape[cell.to] = true;
        }
        for latent in open {
            let cells = &loadings[latent];
            if cells.iter().all(|cell| has_shape[cell.to]) && extend_line(cells, known) {
                shapes.push(latent);
            } else {
                let standard =
                    standardised_loadings(cells, &nodes, &factors_of, noise.as_deref_mut());
                add_factor(&mut nodes, cells, &standard, fixed_variance[latent], known);
                done[latent] = true;
            }
        }
        let links = shapes.iter().flat_map(|&latent| &loadings[latent]);
        for set in connected_sets(count, links.map(|cell| (cell.from, cell.to))) {
            let (latents, indicators): (Vec<usize>, Vec<usize>) =
                set.iter().partition(|&&node| !done[node]);
            add_shapes(&mut nodes, &latents, &indicators, &loadings, known);
        }
        shapes.iter().for_each(|&latent| done[latent] = true);
    }
}

/// Starts a latent basis as the straight line through its fixed loadings, if two of them differ.
fn extend_line(cells: &[&Cell], known: &mut Known) -> bool {
    let mut fixed = (cells.iter().enumerate())
        .filter(|(_, cell)| cell.parameter().is_none())
        .map(|(k, cell)| (k as f64, cell.at(&[])));
    let ends = fixed.next().zip(fixed.next_back());
    let Some(((x0, y0), (x1, y1))) = ends.filter(|(first, last)| first.1 != last.1) else {
        return false;
    };
    for (k, cell) in cells.iter().enumerate() {
        known.offer(cell, y0 + (y1 - y0) * (k as f64 - x0) / (x1 - x0));
    }
    true
}

/// Gives `latent` the covariances of a weighted sum of `indicators`.
fn add_sum(nodes: &mut Mat<f64>, latent: usize, indicators: &[usize], weights: &[f64]) {
    let mut column = vec![0.0; nodes.nrows()];
    for (&indicator, &weight) in indicators.iter().zip(weights) {
        add_scaled(&mut column, weight, nodes.col_as_slice(indicator));
    }
    let variance: f64 = (indicators.iter().zip(weights))
        .map(|(&i, w)| w * column[i])
        .sum();
    // Rough covariances may give the sum no variance.
    let unrelated: f64 = (indicators.iter().zip(weights))
        .map(|(&i, w)| w * w * nodes[(i, i)])
        .sum();
    let mut choices = [variance, unrelated].into_iter().filter(|&own| own > 0.0);
    column[latent] = choices.next().unwrap_or(nodes[(latent, latent)]);
    for (node, value) in column.into_iter().enumerate() {
        nodes[(node, latent)] = value;
        nodes[(latent, node)] = value;
    }
}

/// Latent variables with known loadings, such as derivatives and growth factors, are estimated
/// together by weighted least squares.
fn add_shapes(
    nodes: &mut Mat<f64>,
    latents: &[usize],
    indicators: &[usize],
    loadings: &[Vec<&Cell>],
    known: &Known,
) {
    let mut design = Mat::<f64>::zeros(latents.len(), indicators.len());
    for (k, &latent) in latents.iter().enumerate() {
        for cell in &loadings[latent] {
            if let Ok(i) = indicators.binary_search(&cell.to) {
                design[(k, i)] += known.get(cell).unwrap_or(0.0);
            }
        }
    }
    let weighted = Mat::from_fn(latents.len(), indicators.len(), |k, i| {
        design[(k, i)] / nodes[(indicators[i], indicators[i])]
    });
    if let Some(factor) = Cholesky::with_ridge((&weighted * design.transpose()).as_ref(), RIDGE) {
        let weights = factor.solve(weighted.as_ref()).transpose().to_owned();
        for (k, &latent) in latents.iter().enumerate() {
            add_sum(nodes, latent, indicators, weights.col_as_slice(k));
        }
    }
}

/// One factor's standardised loadings, by least squares on its indicators' correlations.
fn standardised_loadings(
    cells: &[&Cell],
    nodes: &Mat<f64>,
    factors_of: &[f64],
    noise: Option<&mut Stream>,
) -> Vec<f64> {
    let count = cells.len();
    let scale: Vec<f64> = (cells.iter())
        .map(|cell| f64::from(!cell.is_zero()) / nodes[(cell.to, cell.to)].sqrt())
        .collect();
    let correlation = Mat::from_fn(count, count, |i, j| {
        f64::from(i != j) * nodes[(cells[i].to, cells[j].to)] * scale[i] * scale[j]
    });
    let with = |i: usize| correlation.col_as_slice(i);
    // Begin from the indicator that shares most with the others.
    let central =
        (0..count).max_by(|&i, &j| dot(with(i), with(i)).total_cmp(&dot(with(j), with(j))));
    let central = central.unwrap_or(0);
    let strongest = with(central)
        .iter()
        .fold(0.0, |most: f64, r| most.max(r.abs()));
    let anchor = if strongest > 0.0 {
        strongest.sqrt()
    } else {
        0.95
    };
    let mut loadings: Vec<f64> = with(central).iter().map(|r| r / anchor).collect();
    loadings[central] = anchor;
    for _ in 0..8 {
        for i in 0..count {
            let others = dot(&loadings, &loadings) - loadings[i].powi(2);
            if others > 1e-3 {
                loadings[i] = (dot(with(i), &loadings) / others).clamp(-0.95, 0.95);
            }
        }
    }
    if let Some(noise) = noise {
        (loadings.iter_mut()).for_each(|l| *l = (*l + 0.25 * noise.normal()).clamp(-0.9, 0.9));
    }
    let size = (dot(&loadings, &loadings) / count as f64).sqrt();
    let boost = f64::max(1.0, LEAST_LOADING / size.max(f64::EPSILON));
    // An indicator of several factors shares its common variance among them.
    (loadings.iter().zip(cells))
        .map(|(l, cell)| (boost * l).clamp(-0.95, 0.95) / factors_of[cell.to].max(1.0).sqrt())
        .collect()
}

/// Scales a factor to its known loadings or its fixed variance, and starts its other loadings.
fn add_factor(
    nodes: &mut Mat<f64>,
    cells: &[&Cell],
    standardised: &[f64],
    fixed_variance: Option<f64>,
    known: &mut Known,
) {
    let latent = cells[0].from;
    let indicators: Vec<usize> = cells.iter().map(|cell| cell.to).collect();
    let spread: Vec<f64> = indicators.iter().map(|&i| nodes[(i, i)].sqrt()).collect();
    let (mut cross, mut square, mut anchors) = (0.0, 0.0, 0.0);
    for (k, cell) in cells.iter().enumerate() {
        if let Some(value) = known.get(cell).filter(|&value| value != 0.0) {
            cross += standardised[k] * value / spread[k];
            square += (value / spread[k]).powi(2);
            anchors += 1.0;
        }
    }
    // The factor's standard deviation, negative if it must turn to suit its known loadings.
    let deviation = if square > 0.0 {
        let least = 0.5 * LEAST_LOADING * (anchors / square).sqrt();
        (cross / square).abs().max(least).copysign(cross)
    } else {
        (fixed_variance.unwrap_or(1.0).sqrt()).copysign(standardised[0])
    };
    for (k, cell) in cells.iter().enumerate() {
        known.offer(cell, standardised[k] * spread[k] / deviation);
    }
    let total = dot(standardised, standardised);
    let weights: Vec<f64> = (standardised.iter().zip(&spread))
        .map(|(loading, spread)| deviation * loading / (spread * total))
        .collect();
    add_sum(nodes, latent, &indicators, &weights);
    // The sum holds its indicators' errors; the factor does not.
    nodes[(latent, latent)] = deviation * deviation;
    for (k, &indicator) in indicators.iter().enumerate() {
        nodes[(indicator, latent)] = deviation * standardised[k] * spread[k];
        nodes[(latent, indicator)] = nodes[(indicator, latent)];
    }
}
