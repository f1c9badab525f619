//! Gauss's quadrature rules, and the normal distribution in one and two dimensions.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};
use std::sync::LazyLock;

use faer::Mat;

use crate::lanes::{Lanes, vectorised};
use crate::linalg::eigen;

/// Stands for an infinite threshold: no density reaches it, and arithmetic with it stays finite.
pub const FAR: f64 = 1e4;

pub fn normal_density(x: f64) -> f64 {
    (-0.5 * x * x).exp() / TAU.sqrt()
}

pub fn normal_below(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

/// Nodes with weights that sum to 1, by Golub and Welsch's method. `link` gives the recurrence.
fn gauss(points: usize, link: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    let jacobi = Mat::from_fn(points, points, |i, j| {
        if i == j + 1 { link(i as f64) } else { 0.0 }
    });
    // The eigenvectors would give the far nodes' tiny weights no correct digit, so the weights come
    // from the orthonormal polynomials.
    let weight = |node: f64| {
        let (mut before, mut value, mut squares) = (0.0, 1.0, 1.0);
        for k in (1..points).map(|k| k as f64) {
            (before, value) = (value, (node * value - link(k - 1.0) * before) / link(k));
            squares += value * value;
        }
        1.0 / squares
    };
    let rule = |(nodes, _): (Vec<f64>, _)| nodes.into_iter().map(|x| (x, weight(x))).collect();
    eigen(jacobi.as_ref()).map(rule).unwrap_or_default()
}

/// The rule for the standard normal distribution.
pub fn hermite(points: usize) -> Vec<(f64, f64)> {
    gauss(points, f64::sqrt)
}

/// The rule for the uniform distribution from -1 to 1.
pub static LEGENDRE: LazyLock<Vec<(f64, f64)>> =
    LazyLock::new(|| gauss(10, |k| k / (4.0 * k * k - 1.0).abs().sqrt()));

/// The standard bivariate normal distribution at one correlation.
pub struct Bivariate {
    pub rho: f64,
    /// The sine, half the squared secant and the weight of each angle in Sheppard's integral,
    /// panel by panel.
    angles: Vec<[Lanes; 3]>,
}

impl Bivariate {
    pub fn new(rho: f64) -> Self {
        // The integrand steepens towards a right angle, so each panel covers half of what is left.
        let (end, mut from, mut angles) = (rho.abs().asin(), 0.0, Vec::new());
        while from < end {
            let to = f64::min(end, 0.5 * (from + 0.25 * TAU));
            let mut panel = [Lanes::ZERO; 3];
            for (k, (node, weight)) in LEGENDRE.iter().enumerate() {
                let sine = (from + 0.5 * (node + 1.0) * (to - from)).sin();
                panel[0].0[k] = sine.copysign(rho);
                panel[1].0[k] = 0.5 / (1.0 - sine * sine);
                panel[2].0[k] = (weight * (to - from) / TAU).copysign(rho);
            }
            angles.push(panel);
            from = to;
        }
        Self { rho, angles }
    }

    /// The chance that both variables are below their limits.
    pub fn below(&self, a: f64, b: f64) -> f64 {
        normal_below(a) * normal_below(b) + self.excess(a, b)
    }

    /// What the correlation adds to that chance.
    pub fn excess(&self, a: f64, b: f64) -> f64 {
        if a.abs().max(b.abs()) > 0.5 * FAR {
            return 0.0;
        }
        vectorised(
            #[inline(always)]
            || {
                let mut sum = Lanes::ZERO;
                for &[sine, secant, weight] in &self.angles {
                    let exponent = (sine * (2.0 * a * b) - Lanes::all(a * a + b * b)) * secant;
                    sum += weight * exponent.exp();
                }
                sum.sum()
            },
        )
    }

    /// The density, which is also the derivative of [`Bivariate::below`] in the correlation.
    pub fn density(&self, a: f64, b: f64) -> f64 {
        if a.abs().max(b.abs()) > 0.5 * FAR {
            return 0.0;
        }
        let rest = 1.0 - self.rho * self.rho;
        ((2.0 * self.rho * a * b - a * a - b * b) / (2.0 * rest)).exp() / (TAU * rest.sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_derivative;

    #[test]
    fn the_finest_rule_is_right_in_its_tails() {
        // The mean of exp(t x - t² / 2) is 1, and for t = 10 nearly all of it lies beyond 7.
        let terms = (hermite(61).into_iter()).map(|(x, weight)| weight * (10.0 * x - 50.0).exp());
        assert!((terms.sum::<f64>() - 1.0).abs() < 1e-3);
    }

    #[test]
    fn the_distribution_has_sheppards_value_and_placketts_slope() {
        for rho in [-0.999, -0.6, 0.0, 0.3, 0.93, 0.99] {
            let orthant = 0.25 + f64::asin(rho) / TAU;
            assert!((Bivariate::new(rho).below(0.0, 0.0) - orthant).abs() < 1e-14);
            for (a, b) in [(0.3, 0.35), (-1.2, 1.1), (2.0, -0.4)] {
                let slope = Bivariate::new(rho).density(a, b);
                assert_derivative(
                    &[rho],
                    |at| vec![Bivariate::new(at[0]).below(a, b)],
                    |_, _| slope,
                );
            }
        }
    }
}
