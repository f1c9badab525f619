//! What any estimator may say about a solution: its errors, its tests and its fit.

pub(crate) mod bartlett;
pub(crate) mod identification;
pub mod indices;
pub mod modification;
mod noncentral;
pub(crate) mod quadratic_form;
pub(crate) mod score_test;
pub(crate) mod sign_flips;

use faer::Mat;

use crate::control::Control;
use crate::error::{Error, Result};
use crate::linalg::{
    Cholesky, RidgeInverse, add_product, clearly_definite, eigen, product, rescale, symmetric,
    trace, unit_scale,
};
use crate::model::{Model, Normals};

/// The information across a constraint, which changes no result, is one of these multiples of that along it.
const ACROSS: [f64; 3] = [1e2, 1e4, 1e6];

/// A parameter is set by the constraints if they leave it less than this share of its variance.
const SET: f64 = 1e-8;

/// Information, on a unit diagonal, counts as singular when an eigenvalue is below this.
const SINGULAR: f64 = 1e-12;

/// A Hessian, on a unit diagonal, is clearly not flat when no eigenvalue is nearer 0 than this.
const CURVED: f64 = 1e-7;

/// The sampling covariances of the estimates.
pub struct Covariance {
    pub matrix: Mat<f64>,
    /// Parameters along which the likelihood is flat. Their rows of `matrix` mean nothing.
    pub undetermined: Vec<usize>,
    /// The sandwich times the information has this trace, which scales likelihood ratios.
    pub trace: f64,
    /// The constraints that hold the estimates.
    pub(crate) normals: Normals,
}

impl Covariance {
    pub(crate) fn none() -> Self {
        Self {
            matrix: Mat::new(),
            undetermined: Vec::new(),
            trace: f64::NAN,
            normals: Normals::none(0),
        }
    }

    /// With `products` the sums of products of the scores.
    pub(crate) fn sandwich(self, products: &Mat<f64>, control: Control) -> Result<Self> {
        let half = product(products.as_ref(), self.matrix.as_ref(), control)?;
        Ok(Self {
            trace: trace(&self.matrix, products),
            matrix: symmetric(product(self.matrix.as_ref(), half.as_ref(), control)?.as_ref()),
            ..self
        })
    }

    /// Also finds the parameters that run off without limit, as when a predictor separates two
    /// classes, by how little they keep of the information `reference`. A sandwich hides them.
    pub(crate) fn against(self, reference: &Mat<f64>) -> Self {
        let reference = Self::new(&self.normals.stiffen(reference, 1.0)).matrix;
        let lost = |&k: &usize| {
            self.undetermined.contains(&k) || self.matrix[(k, k)] > 1e6 * reference[(k, k)]
        };
        Self {
            undetermined: (0..reference.nrows()).filter(lost).collect(),
            ..self
        }
    }

    /// The inverse of `information` within a model's constraints at `theta`, and within the bounds
    /// whose curvature is `barrier`.
    pub(crate) fn held(
        model: &Model,
        theta: &[f64],
        information: &Mat<f64>,
        barrier: Option<&Mat<f64>>,
    ) -> Result<Self> {
        Self::within(
            Normals::new(model, theta, information),
            information,
            barrier,
        )
    }

    pub(crate) fn within(
        normals: Normals,
        information: &Mat<f64>,
        barrier: Option<&Mat<f64>>,
    ) -> Result<Self> {
        if normals.sources.is_empty() {
            return Ok(Self::bounded(information, barrier));
        }
        // The Lagrangian's Hessian need be positive definite only along the constraints.
        let invert =
            |stiffness: f64| Self::bounded(&normals.stiffen(information, stiffness), barrier);
        let mut found = (ACROSS.into_iter().map(invert))
            .find(|inverse| inverse.undetermined.is_empty())
            .unwrap_or_else(|| invert(ACROSS[0]));
        let before = crate::linalg::diagonal(found.matrix.as_ref());
        let reach = &found.matrix * &normals.columns;
        let release = releases(&normals.columns, &reach)?;
        add_product(
            found.matrix.as_mut(),
            -1.0,
            reach.as_ref(),
            release.transpose(),
        );
        let set: Vec<usize> = (0..before.len())
            .filter(|&k| found.matrix[(k, k)] < SET * before[k])
            .collect();
        crate::model::gaps::clear(&mut found.matrix, &set);
        Ok(Self {
            trace: found.trace - normals.sources.len() as f64,
            normals,
            ..found
        })
    }

    /// The number of equality constraints that do not repeat others.
    pub fn restrictions(&self) -> usize {
        self.normals.equalities
    }

    /// The inequalities that hold as equalities.
    pub fn binding(&self) -> Vec<usize> {
        let sources = &self.normals.sources[self.normals.equalities..];
        sources.iter().map(|source| source.0).collect()
    }

    /// For a loss's `hessian` and the bounds' curvature. Beside a steep bound every other direction
    /// looks flat, so none counts as flat unless the loss itself has such a direction.
    fn bounded(hessian: &Mat<f64>, barrier: Option<&Mat<f64>>) -> Self {
        let Some(barrier) = barrier else {
            return Self::new(hessian);
        };
        let information = hessian + barrier;
        let found = Self::new(&information);
        let is_curved = || {
            let scaled = rescale(hessian.as_ref(), &unit_scale(hessian.as_ref()));
            eigen(scaled.as_ref())
                .is_some_and(|(values, _)| values.iter().all(|value| value.abs() > CURVED))
        };
        let exact = (!found.undetermined.is_empty() && is_curved())
            .then(|| Cholesky::new(information.as_ref()));
        match exact.flatten() {
            None => found,
            Some(factor) => Self {
                matrix: factor.inverse(),
                undetermined: Vec::new(),
                ..found
            },
        }
    }

    pub(crate) fn new(information: &Mat<f64>) -> Self {
        let (information, count) = (information.as_ref(), information.nrows());
        let found = match clearly_definite(information) {
            Some(factor) => Some((factor.inverse(), Vec::new())),
            // Rounding can leave a flat direction slightly negative, which a wider ridge absorbs.
            None => [SINGULAR, 1e-9, 1e-6].into_iter().find_map(|tolerance| {
                let ridged = RidgeInverse::new(information, tolerance)?;
                let exact = Cholesky::new(information).filter(|_| ridged.dependent.is_empty());
                Some((
                    exact.map_or(ridged.inverse, |factor| factor.inverse()),
                    ridged.dependent,
                ))
            }),
        };
        let (matrix, undetermined) =
            found.unwrap_or_else(|| (Mat::zeros(count, count), (0..count).collect()));
        Self {
            matrix,
            undetermined,
            trace: count as f64,
            normals: Normals::none(count),
        }
    }
}

/// The cheapest move that changes each constraint alone by 1. `reach` is the inverse of the
/// information times the `normals`.
fn releases(normals: &Mat<f64>, reach: &Mat<f64>) -> Result<Mat<f64>> {
    let factor = Cholesky::with_ridge((normals.transpose() * reach).as_ref(), 1e-14);
    let release = factor.ok_or(Error::Singular)?.solve(reach.transpose());
    Ok(release.transpose().to_owned())
}
