//! Starts for exploratory factors.
//!
//! Given the unique variances, the best loadings are eigenvectors (Lawley), so a search over those
//! variances alone is cheap enough to repeat. A weak last factor needs that: it has many optima.

use faer::{Mat, MatRef};

use crate::control::Control;
use crate::error::{Error, Result};
use crate::linalg::{eigen, rescale};
use crate::model::Bounds;
use crate::optimiser::{Goal, Loss, Position, Search};
use crate::random::Stream;

const LEAST_UNIQUE: f64 = 0.002;
const RANDOM_STARTS: usize = 40;

/// A parameter is the logarithm of what a unique variance has above the least.
pub struct Uniqueness<'a> {
    pub correlations: MatRef<'a, f64>,
    pub factors: usize,
    pub persons: f64,
}

pub struct Spectrum {
    unique: Vec<f64>,
    /// Those of the correlations over the unique deviations, in rising order.
    values: Vec<f64>,
    vectors: Mat<f64>,
    /// How many of them the factors leave.
    left: usize,
}

impl Spectrum {
    /// The derivative of each unique variance's logarithm in its parameter.
    fn slopes(&self) -> Vec<f64> {
        self.unique
            .iter()
            .map(|unique| 1.0 - LEAST_UNIQUE / unique)
            .collect()
    }
}

impl Loss for Uniqueness<'_> {
    type Point = Spectrum;

    fn persons(&self) -> f64 {
        self.persons
    }

    fn evaluate(&self, theta: &[f64]) -> Result<Option<(f64, Spectrum)>> {
        let unique: Vec<f64> = theta.iter().map(|log| LEAST_UNIQUE + log.exp()).collect();
        let scale: Vec<f64> = unique.iter().map(|unique| unique.sqrt().recip()).collect();
        Ok(
            eigen(rescale(self.correlations, &scale).as_ref()).map(|(values, vectors)| {
                let left = (values.len() - self.factors).max(values.partition_point(|&v| v < 1.0));
                // The eigenvalues' product stands in for their logarithms, which indefinite input lacks.
                let kept: f64 = values[left..].iter().map(|value| value.ln() + 1.0).sum();
                let misfit = values[..left].iter().sum::<f64>()
                    + kept
                    + unique.iter().map(|unique| unique.ln()).sum::<f64>();
                (
                    0.5 * self.persons * misfit,
                    Spectrum {
                        unique,
                        values,
                        vectors,
                        left,
                    },
                )
            }),
        )
    }

    fn gradient(&self, at: &Spectrum) -> Vec<f64> {
        let along = |i: usize| -> f64 {
            (0..at.left)
                .map(|j| (1.0 - at.values[j]) * at.vectors[(i, j)].powi(2))
                .sum()
        };
        (at.slopes().iter().enumerate())
            .map(|(i, slope)| 0.5 * self.persons * slope * along(i))
            .collect()
    }

    fn hessian(&self, at: &Spectrum) -> Result<Mat<f64>> {
        self.metric(at)
    }

    fn metric(&self, at: &Spectrum) -> Result<Mat<f64>> {
        let rest = at.vectors.subcols(0, at.left);
        let (projector, slopes, gradient) =
            (rest * rest.transpose(), at.slopes(), self.gradient(at));
        // The gradient on the diagonal keeps a step towards a Heywood case at about 1.
        Ok(Mat::from_fn(slopes.len(), slopes.len(), |i, j| {
            0.5 * self.persons * slopes[i] * slopes[j] * projector[(i, j)].powi(2)
                + f64::from(i == j) * 0.5 * gradient[i].abs()
        }))
    }
}

impl Uniqueness<'_> {
    /// Standardised loadings near the best.
    pub fn loadings(&self, control: Control) -> Result<Mat<f64>> {
        let p = self.correlations.nrows();
        let descend = |theta: Vec<f64>, steps: usize, control: Control| {
            let search = Search::new(self, Bounds::none(), Goal::Screen(steps), control);
            let start = Position::new(self, theta)?.ok_or(Error::Singular)?;
            Ok(search.minimise(start, None)?.position)
        };
        let mut best = descend(vec![0.5_f64.ln(); p], 3, control)?;
        let last = &best.point.values[p - self.factors - 1..];
        if last[1] / last[0] < 1.0 + 4.0 * (p as f64 / self.persons).sqrt() {
            let found = control.map_counted(RANDOM_STARTS, |number, control| {
                let (mut noise, mut theta) = (Stream::new(2, number), best.theta.clone());
                if number > 0 {
                    theta
                        .iter_mut()
                        .for_each(|log| *log = (0.1 + 0.8 * noise.uniform()).ln());
                    // Most rival optima give one item a factor of its own.
                    theta[number % p] = 0.03_f64.ln();
                }
                descend(theta, 30, control)
            })?;
            best = found
                .into_iter()
                .min_by(|a, b| a.value.total_cmp(&b.value))
                .unwrap_or(best);
        }
        let at = best.point;
        Ok(Mat::from_fn(p, self.factors, |i, j| {
            let size = f64::max(at.values[p - 1 - j] - 1.0, 0.05);
            at.vectors[(i, p - 1 - j)] * (at.unique[i] * size).sqrt()
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_derivative;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let correlations = Mat::from_fn(7, 7, |i, j| 0.6_f64.powi(i.abs_diff(j) as i32));
        let loss = Uniqueness {
            correlations: correlations.as_ref(),
            factors: 2,
            persons: 50.0,
        };
        let theta: Vec<f64> = (0..7).map(|i| -0.3 - 0.2 * f64::from(i)).collect();
        let at = |theta: &[f64]| loss.evaluate(theta).unwrap().unwrap();
        let gradient = loss.gradient(&at(&theta).1);
        assert_derivative(&theta, |theta| vec![at(theta).0], |_, k| gradient[k]);
    }
}
