//! Measures of how far loadings are from a simple pattern (Browne, 2001).

use faer::{Mat, MatRef};

#[derive(Clone)]
pub enum Criterion {
    /// No rotation: each factor in turn explains all that it can.
    Principal,
    Varimax,
    /// With `gamma` 0 this is quartimin.
    Oblimin {
        gamma: f64,
    },
    /// The first `general` factors are left out, which gives bi-geomin.
    Geomin {
        epsilon: f64,
        general: usize,
    },
    /// NaN leaves a loading unspecified.
    Target(Mat<f64>),
}

impl Criterion {
    /// The value to minimise, and its derivatives in the loadings.
    pub fn evaluate(&self, loadings: MatRef<f64>) -> (f64, Mat<f64>) {
        let (p, m) = loadings.shape();
        let square = |i: usize, j: usize| loadings[(i, j)] * loadings[(i, j)];
        let mut value = 0.0;
        let slope = match self {
            Self::Principal => Mat::from_fn(p, m, |i, j| {
                value -= (m - j) as f64 * square(i, j);
                -2.0 * (m - j) as f64 * loadings[(i, j)]
            }),
            Self::Varimax => {
                let columns: Vec<f64> = loadings.col_iter().map(|c| c.squared_norm_l2()).collect();
                Mat::from_fn(p, m, |i, j| {
                    let spread = square(i, j) - columns[j] / p as f64;
                    value -= spread * spread / 4.0;
                    -loadings[(i, j)] * spread
                })
            }
            Self::Oblimin { gamma } => {
                let rows: Vec<f64> = (0..p).map(|i| (0..m).map(|j| square(i, j)).sum()).collect();
                let columns: Vec<f64> = loadings.col_iter().map(|c| c.squared_norm_l2()).collect();
                let total: f64 = columns.iter().sum();
                Mat::from_fn(p, m, |i, j| {
                    let others = rows[i] - square(i, j) - gamma * (total - columns[j]) / p as f64;
                    value += square(i, j) * others / 4.0;
                    loadings[(i, j)] * others
                })
            }
            &Self::Geomin { epsilon, general } => {
                let count = (m - general) as f64;
                let mean = |i| {
                    let product: f64 = (general..m).map(|j| square(i, j) + epsilon).product();
                    product.powf(count.recip())
                };
                let means: Vec<f64> = (0..p).map(mean).collect();
                value = means.iter().sum();
                Mat::from_fn(p, m, |i, j| match j < general {
                    true => 0.0,
                    false => 2.0 * loadings[(i, j)] * means[i] / (count * (square(i, j) + epsilon)),
                })
            }
            Self::Target(target) => Mat::from_fn(p, m, |i, j| {
                let gap = loadings[(i, j)] - target[(i, j)];
                let gap = if gap.is_nan() { 0.0 } else { gap };
                value += gap * gap;
                2.0 * gap
            }),
        };
        (value, slope)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use crate::testing::assert_derivative;

    #[test]
    fn slopes_match_finite_differences() {
        let mut noise = Stream::new(3, 0);
        let loadings: Vec<f64> = (0..21).map(|_| 0.5 * noise.normal()).collect();
        let target = Mat::from_fn(7, 3, |i, j| if i % 3 == j { f64::NAN } else { 0.1 });
        for criterion in [
            Criterion::Principal,
            Criterion::Varimax,
            Criterion::Oblimin { gamma: -0.4 },
            Criterion::Geomin {
                epsilon: 0.01,
                general: 0,
            },
            Criterion::Geomin {
                epsilon: 0.01,
                general: 1,
            },
            Criterion::Target(target),
        ] {
            let at = |all: &[f64]| criterion.evaluate(MatRef::from_column_major_slice(all, 7, 3));
            let slope = at(&loadings).1;
            assert_derivative(
                &loadings,
                |all| vec![at(all).0],
                |_, k| slope[(k % 7, k / 7)],
            );
        }
    }
}
