//! The admissible region: every connected block of covariances is positive semidefinite.

mod block;
mod boundary;

use super::{Cell, Curve, Kind, Model, Value};
use crate::error::{Fault, Result};
use crate::linalg::{Cholesky, eigen, rescale};
use crate::pairs::Term;
pub use block::CovarianceBlock;
pub use boundary::Boundary;

/// A start keeps each block's eigenvalues, in the units of its variances, above this.
const START_MARGIN: f64 = 0.02;

/// A block that is singular by design is widened by this share, to give it an interior.
const WIDENING: f64 = 1e-11;

/// Without a limit, the barrier would push a threshold that no answer holds away for ever.
const WIDEST_GAP: f64 = 30.0;

/// The largest size of an autocorrelation, whose formulas have no derivatives at 1.
const STRONGEST: f64 = 0.9999;

#[derive(Clone)]
pub struct Bounds {
    pub blocks: Vec<CovarianceBlock>,
}

impl Bounds {
    /// The blocks that hold a free cell.
    pub fn new(model: &Model) -> Self {
        let mut blocks = Vec::new();
        for (group, component) in model.components.iter().enumerate() {
            let cells =
                || (component.cells.iter()).filter(|cell| !cell.is_path() && !cell.is_zero());
            let links = cells().map(|cell| (cell.to, cell.from));
            let sets = connected_sets(model.nodes.count(), links);
            let mut places = vec![(0, 0); model.nodes.count()];
            for nodes in sets {
                for (row, &node) in nodes.iter().enumerate() {
                    places[node] = (blocks.len(), row);
                }
                blocks.push(CovarianceBlock::new(group, nodes));
            }
            for cell in cells() {
                let ((block, u), (_, v)) = (places[cell.to], places[cell.from]);
                let half = if u == v { 0.5 } else { 1.0 };
                match cell.value {
                    Value::Fixed(value) | Value::Own { typical: value, .. } => {
                        blocks[block].constant[(u, v)] += half * value;
                        blocks[block].constant[(v, u)] += half * value;
                    }
                    Value::Free { parameter, factor } => blocks[block].terms.push(Term {
                        u,
                        v,
                        parameter,
                        factor: half * factor,
                    }),
                    Value::Formula(_) => {}
                }
            }
        }
        // A count's dispersion and inflation are at least 0 too. So is the gap between two thresholds
        // in a mixture, where a class may have no use for the category between them.
        for (group, component) in model.components.iter().enumerate() {
            let own = component.scaling.iter().filter(|cell| cell.is_of_count());
            blocks.extend(own.map(|cell| CovarianceBlock::of_sum(group, &[(cell, 1.0)])));
            for setting in &component.settings {
                let decays = |cell: &&Cell| {
                    (cell.formula()).is_some_and(|own| {
                        own.curve == Curve::Decay && Some(own.parameter) == setting.parameter()
                    })
                };
                for (path, sign) in component
                    .cells
                    .iter()
                    .find(decays)
                    .into_iter()
                    .flat_map(|path| [(path, 1.0), (path, -1.0)])
                {
                    let mut block = CovarianceBlock::of_sum(group, &[(setting, sign)]);
                    (block.nodes[0], block.constant[(0, 0)]) = (path.to, STRONGEST);
                    blocks.push(block);
                }
            }
            let cuts = (component.scaling.iter())
                .filter(|cell| cell.kind == Kind::Threshold && model.classes > 1);
            let pairs = cuts.clone().zip(cuts.skip(1));
            let gaps = pairs.filter(|(low, high)| low.to == high.to && low.from < high.from);
            for (low, high) in gaps {
                let mut rest = CovarianceBlock::of_sum(group, &[(high, -1.0), (low, 1.0)]);
                rest.constant[(0, 0)] += WIDEST_GAP;
                blocks.extend([
                    CovarianceBlock::of_sum(group, &[(high, 1.0), (low, -1.0)]),
                    rest,
                ]);
            }
        }
        blocks.retain(|block| !block.terms.is_empty());
        (blocks.iter_mut()).for_each(|block| block.terms.sort_by_key(|term| term.parameter));
        Self { blocks }
    }

    /// Marks each block that classes share, after its first, so that a search watches it once.
    pub fn marking_repeats(mut self) -> Self {
        for k in 0..self.blocks.len() {
            let (earlier, rest) = self.blocks.split_at_mut(k);
            let block = &mut rest[0];
            block.repeated = (earlier.iter())
                .any(|other| other.terms == block.terms && other.constant == block.constant);
        }
        self
    }

    pub fn distinct_blocks(&self) -> impl Iterator<Item = &CovarianceBlock> {
        self.blocks.iter().filter(|block| !block.repeated)
    }

    pub fn none() -> &'static Self {
        static NONE: Bounds = Bounds { blocks: Vec::new() };
        &NONE
    }

    /// This region if `bounded`, and otherwise one without limits.
    pub fn if_bounded(&self, bounded: bool) -> &Self {
        if bounded { self } else { Self::none() }
    }

    /// Draws a solution back from the boundary, where a new barrier could hardly move it.
    pub fn loosen(&self, theta: Vec<f64>, inside: &[f64]) -> Vec<f64> {
        self.blend(theta, inside, 1e-3)
    }

    /// Moves the covariances `share` of the way to those of `inside`.
    pub fn blend(&self, mut theta: Vec<f64>, inside: &[f64], share: f64) -> Vec<f64> {
        let before = theta.clone();
        for term in self.blocks.iter().flat_map(|block| &block.terms) {
            let k = term.parameter;
            theta[k] = before[k] + share * (inside[k] - before[k]);
        }
        theta
    }

    pub fn contains(&self, theta: &[f64]) -> bool {
        self.distinct_blocks().all(|block| match block.size() {
            1 => block.variance(theta).is_some(),
            _ => Cholesky::new(block.at(theta).as_ref()).is_some(),
        })
    }

    /// Moves `theta` well inside the region, and returns the region with an interior.
    /// `variances` holds a typical variance for each group's nodes.
    pub fn enter(&self, theta: &mut [f64], variances: &[Vec<f64>]) -> Result<Self> {
        let scales: Vec<Vec<f64>> = (self.blocks.iter())
            .map(|block| {
                let matrix = block.at(theta);
                (block.nodes.iter().enumerate())
                    .map(|(i, &node)| match matrix[(i, i)] {
                        own if own > 0.0 => own.sqrt().recip(),
                        _ => variances[block.group][node].sqrt().recip(),
                    })
                    .collect()
            })
            .collect();
        let mut region = self.clone();
        for block in &mut region.blocks {
            let typical = block.nodes.iter().map(|&node| variances[block.group][node]);
            block.typical_variances = typical.collect();
        }
        if (0..300).any(|_| !self.project(theta, &scales)) {
            return Ok(region);
        }
        for (block, scale) in region.blocks.iter_mut().zip(&scales) {
            let scaled = rescale(block.at(theta).as_ref(), scale);
            let smallest = eigen(scaled.as_ref()).map_or(f64::NAN, |(values, _)| values[0]);
            if smallest.is_nan() || smallest < -WIDENING / 2.0 {
                return Err(Fault::Inadmissible.at(block.group, block.nodes.clone()));
            }
            if smallest < WIDENING {
                block.widened = true;
                for (i, scale) in scale.iter().enumerate() {
                    block.constant[(i, i)] += WIDENING / (scale * scale);
                }
            }
        }
        Ok(region)
    }

    /// One round of alternating projections: raises small eigenvalues, then returns to the
    /// nearest parameters. False if no block needed it.
    fn project(&self, theta: &mut [f64], scales: &[Vec<f64>]) -> bool {
        let (mut pull, mut weight) = (vec![0.0; theta.len()], vec![0.0; theta.len()]);
        for (block, scale) in self.blocks.iter().zip(scales) {
            let mut shifted = rescale(block.at(theta).as_ref(), scale);
            (0..block.size()).for_each(|i| shifted[(i, i)] -= START_MARGIN);
            if Cholesky::new(shifted.as_ref()).is_some() {
                continue;
            }
            let Some((values, vectors)) = eigen(shifted.as_ref()) else {
                continue;
            };
            for term in &block.terms {
                let lift: f64 = (values.iter().zip(vectors.col_iter()))
                    .map(|(value, w)| (2.0 * START_MARGIN - value).max(0.0) * w[term.u] * w[term.v])
                    .sum();
                let slope = term.factor * scale[term.u] * scale[term.v];
                pull[term.parameter] += slope * lift;
                weight[term.parameter] += slope * slope * if term.u == term.v { 2.0 } else { 1.0 };
            }
        }
        for (value, (pull, &weight)) in theta.iter_mut().zip(pull.iter().zip(&weight)) {
            if weight > 0.0 {
                *value += pull / weight;
            }
        }
        weight.iter().any(|&weight| weight > 0.0)
    }
}

/// The sets of nodes that `links` connect. A node without a link is in none.
pub(super) fn connected_sets(
    count: usize,
    links: impl Iterator<Item = (usize, usize)>,
) -> Vec<Vec<usize>> {
    let mut sets: Vec<Vec<usize>> = vec![Vec::new(); count];
    let mut home: Vec<usize> = (0..count).collect();
    for (a, b) in links {
        for node in [a, b] {
            if sets[home[node]].is_empty() {
                sets[node].push(node);
            }
        }
        let (kept, merged) = (home[a].min(home[b]), home[a].max(home[b]));
        if kept != merged {
            let moved = std::mem::take(&mut sets[merged]);
            moved.iter().for_each(|&node| home[node] = kept);
            sets[kept].extend(moved);
        }
    }
    sets.retain(|set| !set.is_empty());
    sets.iter_mut().for_each(|set| set.sort_unstable());
    sets
}
