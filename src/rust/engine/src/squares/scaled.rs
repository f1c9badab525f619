//! Robust errors, and scaled and shifted tests, for a least squares solution.

use faer::Mat;

use super::errors::{Errors, Sandwich};
use super::jacobian::Jacobian;
use super::loss::{GroupPoint, LeastSquares};
use super::statistics::Statistic;
use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::inference::indices::Test;
use crate::inference::quadratic_form::QuadraticForm;
use crate::linalg::{self, add_scaled, diagonal, product};
use crate::model::Normals;
use crate::optimiser::Loss;

/// A least squares model, linearised at its solution.
pub struct Linearised<'a> {
    pub loss: LeastSquares<'a>,
    pub point: Vec<GroupPoint>,
    /// `J'WJ`.
    pub information: Mat<f64>,
    /// `J'W V WJ`, with `V` the statistics' sampling covariances.
    pub products: Mat<f64>,
    normals: Normals,
    /// `J'W V W V WJ`.
    squares: Mat<f64>,
    /// The test in which no parameter takes up any misfit.
    whole: Reference,
    /// The test that no outcome covaries with another, or with a covariate.
    pub independence: Reference,
}

/// A statistic with its degrees of freedom, and its reference distribution's mean and half its
/// variance.
#[derive(Clone, Copy, Default)]
pub struct Reference {
    statistic: f64,
    df: f64,
    trace: f64,
    square: f64,
}

impl Reference {
    /// Asparouhov and Muthén's form, which has the mean and variance of a chi-square.
    pub fn scaled(self) -> Test {
        let scale = (self.df / self.square).sqrt();
        let chisq = if self.df > 0.0 {
            scale * (self.statistic - self.trace) + self.df
        } else {
            self.statistic
        };
        Test {
            chisq,
            unscaled: self.statistic,
            df: self.df,
        }
    }

    /// The unscaled statistic against a multiple of a chi-square.
    pub fn to_quadratic_form(self) -> QuadraticForm {
        QuadraticForm::from_two_cumulants(self.statistic, self.trace, 2.0 * self.square)
    }

    /// Takes in a statistic that has this weight and variance, and misses by `misfit`.
    fn add(&mut self, weight: f64, variance: f64, misfit: f64) {
        self.statistic += weight * misfit * misfit;
        self.df += 1.0;
        self.trace += weight * variance;
    }
}

impl<'a> Linearised<'a> {
    pub fn new(loss: LeastSquares<'a>, theta: &[f64]) -> Result<Self> {
        let (q, constant) = (loss.model.parameters, loss.model.nodes.constant());
        let (_, point) = loss.evaluate(theta)?.ok_or(Error::Singular)?;
        let [mut products, mut squares] = [(); 2].map(|()| Mat::<f64>::zeros(q, q));
        let [mut whole, mut independence] = [Reference::default(); 2];
        let relates_two = |one: &Statistic| one.column != constant && one.column != one.row;
        let joint_errors = Errors::join_groups(loss.statistics, loss.control)?;
        let (mut joint_jacobian, mut square_traces) = (Jacobian::new(q), [0.0; 2]);
        let mut add_sandwich = |sandwich: Sandwich| {
            add_scaled(&mut square_traces, 1.0, &sandwich.traces);
            products += sandwich.products;
            squares += sandwich.squares;
        };
        let (mut joint_weights, mut joint_marked) = (Vec::new(), Vec::new());
        for (group, (point, found)) in point.iter().zip(loss.statistics).enumerate() {
            let (jacobian, weights) = (loss.jacobian(group, point), loss.weights(group));
            let marked: Vec<bool> = found.list.iter().map(relates_two).collect();
            for (k, statistic) in found.list.iter().enumerate() {
                whole.add(
                    weights[k],
                    found.variances[k],
                    point.values[k] - statistic.value,
                );
                if marked[k] {
                    independence.add(weights[k], found.variances[k], statistic.value);
                }
            }
            if joint_errors.is_some() {
                joint_jacobian.append(jacobian, |k| k);
                joint_weights.extend(weights);
                joint_marked.extend(marked);
            } else {
                add_sandwich((found.errors).sandwich(jacobian, &weights, &marked, loss.control)?);
            }
        }
        if let Some(errors) = joint_errors {
            add_sandwich(errors.sandwich(
                &joint_jacobian,
                &joint_weights,
                &joint_marked,
                loss.control,
            )?);
        }
        [independence.square, whole.square] = square_traces;
        let information = loss.metric(&point)?;
        Ok(Self {
            normals: Normals::new(loss.model, theta, &information),
            whole,
            independence,
            information,
            products,
            squares,
            loss,
            point,
        })
    }

    pub fn jacobian(&self, group: usize) -> &Jacobian {
        self.loss.jacobian(group, &self.point[group])
    }

    /// The inverse of `information` within the equality constraints, which alone count in a test.
    fn inverse(&self, information: &Mat<f64>) -> Result<Mat<f64>> {
        Ok(Covariance::within(self.normals.without_inequalities(), information, None)?.matrix)
    }

    /// The same within all that holds the solution, with `barrier` the curvature of any active bounds.
    pub fn held_inverse(
        &self,
        information: &Mat<f64>,
        barrier: Option<&Mat<f64>>,
    ) -> Result<Covariance> {
        let held = barrier.map(|barrier| information + barrier);
        Covariance::within(
            self.normals.clone(),
            held.as_ref().unwrap_or(information),
            None,
        )
    }

    /// The sandwich.
    pub fn covariance(&self, barrier: Option<&Mat<f64>>) -> Result<Covariance> {
        let bread = self.held_inverse(&self.information, barrier)?;
        bread.sandwich(&self.products, self.loss.control)
    }

    /// The test of fit, for a model of which this many parameters are `absent` from the loss.
    pub fn test(&self, absent: usize) -> Result<Reference> {
        let inverse = self.inverse(&self.information)?;
        let ratio = product(inverse.as_ref(), self.products.as_ref(), self.loss.control)?;
        let (trace, square) = traces(&ratio);
        Ok(Reference {
            df: self.whole.df - self.free() + absent as f64,
            trace: self.whole.trace - trace,
            square: self.whole.square - 2.0 * linalg::trace(&inverse, &self.squares) + square,
            ..self.whole
        })
    }

    fn free(&self) -> f64 {
        (self.information.nrows() - self.normals.equalities) as f64
    }
}

/// The traces of a matrix and of its square.
fn traces(matrix: &Mat<f64>) -> (f64, f64) {
    let square = (0..matrix.nrows())
        .map(|i| matrix.row(i) * matrix.col(i))
        .sum();
    (diagonal(matrix.as_ref()).iter().sum(), square)
}

/// Satorra's (2000) test of the second solution against the first, in which it is nested.
pub fn difference(larger: &Linearised, smaller: &Linearised) -> Result<Test> {
    let [q, narrow] = [larger, smaller].map(|linear| linear.information.nrows());
    let (mut own, mut shared) = (Mat::<f64>::zeros(q, q), Mat::<f64>::zeros(q, narrow));
    for (group, found) in larger.loss.statistics.iter().enumerate() {
        let (first, sizes) = (larger.jacobian(group), vec![found.size; found.list.len()]);
        first.add_product(&mut own, &sizes, first);
        first.add_product(&mut shared, &sizes, smaller.jacobian(group));
    }
    // How the larger model's parameters move when the smaller one's do.
    let map = larger.inverse(&own)? * shared;
    let within = smaller.inverse(&(map.transpose() * &larger.information * &map))?;
    let beyond = larger.inverse(&larger.information)? - &map * within * map.transpose();
    let (trace, square) = traces(&(beyond * &larger.products));
    let statistic = smaller.whole.statistic - larger.whole.statistic;
    Ok(Reference {
        statistic,
        df: larger.free() - smaller.free(),
        trace,
        square,
    }
    .scaled())
}
