//! The latent responses' moments and their basis, for each person of a batch.

use faer::Mat;

use crate::data::Batch;
use crate::family::{Item, Residual};
use crate::lanes::{LANES, Lanes};
use crate::model::{Component, Implied};

/// Added to the variance of a latent response without a normal residual, so that it can be
/// standardised even where exact scores determine it.
const NUGGET: f64 = 1e-6;

/// A vector's entries that are not 0, each with its row.
pub type Sparse = Vec<(usize, Lanes)>;

pub struct Scene {
    /// One for everyone, or one for each lane, with its basis.
    persons: Vec<(Implied, Mat<f64>)>,
    /// The normal parts' covariances, row by row.
    pub covariance: Vec<Lanes>,
    /// Each outcome's slopes on the predictors.
    pub slopes: Vec<Sparse>,
    /// Each basis vector's part in the outcomes, and its part in the predictors.
    pub vectors: Vec<[Sparse; 2]>,
}

#[inline(always)]
pub fn dot(sparse: &Sparse, dense: &[Lanes]) -> Lanes {
    let mut sum = Lanes::ZERO;
    for (row, entry) in sparse {
        sum += *entry * dense[*row];
    }
    sum
}

impl Scene {
    /// For the persons of a `batch`, or else for those without own values.
    pub fn new(
        component: &Component,
        theta: &[f64],
        items: &[Item],
        batch: Option<&Batch>,
    ) -> Option<Self> {
        let person = |k: usize| {
            let own: Vec<f64> = (batch
                .iter()
                .flat_map(|batch| &batch.own)
                .map(|own| own.0[k]))
            .collect();
            let implied = Implied::new(component, theta, &own)?;
            let basis = component.basis.vectors(&implied);
            Some((implied, basis))
        };
        let persons = (0..batch.map_or(1, |batch| batch.count)).map(person);
        let mut scene = Self {
            persons: persons.collect::<Option<_>>()?,
            covariance: Vec::new(),
            slopes: Vec::new(),
            vectors: Vec::new(),
        };
        let (p, predictors) = (items.len(), component.nodes.predictors);
        let lanes: [_; LANES] = std::array::from_fn(|k| scene.person(k));
        let covariance = |i: usize, j: usize| {
            let whole = Lanes::each(|k| lanes[k].0.covariance[(i, j)]);
            let own = match items[i].family.residual() {
                Residual::Shaped if i == j => items[i].variance,
                Residual::Added if i == j => 0.0,
                _ => return whole,
            };
            (whole - Lanes::all(own)).max(Lanes::ZERO) + Lanes::all(NUGGET)
        };
        let slopes = |i: usize| sparse(predictors, |j, k| lanes[k].0.effects[(i, p + j)]);
        let vector = |v: usize| {
            [(0, p), (p, predictors)]
                .map(|(first, count)| sparse(count, |i, k| lanes[k].1[(first + i, v)]))
        };
        let found = (
            (0..p * p).map(|at| covariance(at / p, at % p)).collect(),
            (0..p).map(slopes).collect(),
            (0..lanes[0].1.ncols()).map(vector).collect(),
        );
        (scene.covariance, scene.slopes, scene.vectors) = found;
        Some(scene)
    }

    pub fn person(&self, lane: usize) -> &(Implied, Mat<f64>) {
        &self.persons[lane.min(self.persons.len() - 1)]
    }
}

/// `entry` takes a row and a lane.
fn sparse(rows: usize, entry: impl Fn(usize, usize) -> f64) -> Sparse {
    let entries = (0..rows).map(|i| (i, Lanes::each(|k| entry(i, k))));
    entries.filter(|each| each.1 != Lanes::ZERO).collect()
}
