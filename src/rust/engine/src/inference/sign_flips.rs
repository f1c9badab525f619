//! A test of one model against a wider one that keeps its size with few clusters.
//!
//! Let `r_g` be cluster `g`'s whitened scores in the directions that only the wider model has, and
//! `K[g, h] = r_g' r_h`. If the model holds, the clusters' misfits are independent around 0, so the
//! sum of `K` off its diagonal is referred to what it would be if each `r_g` had a random sign.
//! With `K` less its diagonal as `D`, that distribution has mean 0, variance `2 tr(D^2)` and third
//! cumulant `8 tr(D^3)`, from which [`QuadraticForm`] gives the p-value.
//!
//! Each cluster also pulls the estimates towards itself, which moves some of `K[g, g]` off the
//! diagonal. That much is taken out of the sum first.

use faer::{ColRef, Mat, MatRef};

use super::quadratic_form::QuadraticForm;
use crate::control::Control;
use crate::error::Result;
use crate::linalg::{diagonal, dot, product, trace};

/// The clusters' scores may have this many entries in all.
const MOST_ENTRIES: usize = 20_000_000;

/// The multiple of its share by which the estimates shrink a cluster's `K[g, g]`, if its persons
/// are independent and if they are all alike. It would be 0 and 1 if only means were estimated;
/// these are from simulations of factor models.
const SHRINKAGE: [f64; 2] = [0.3, 1.6];

/// Whether the scores of so many clusters, in so many moments, are few enough to hold.
pub fn is_affordable(moments: usize, clusters: usize) -> bool {
    moments.saturating_mul(clusters) <= MOST_ENTRIES
}

/// A model's scores at the narrower model's moments.
pub struct Directions {
    /// Parameters by clusters.
    pub scores: Mat<f64>,
    /// The inverse information, within any constraints and active bounds; `None` for the identity.
    pub inverse: Option<Mat<f64>>,
}

impl Directions {
    /// How far each cluster would move the parameters.
    pub fn steps(&self, control: Control) -> Result<Mat<f64>> {
        match &self.inverse {
            Some(inverse) => product(inverse.as_ref(), self.scores.as_ref(), control),
            None => Ok(self.scores.clone()),
        }
    }
}

pub struct SignFlips<'a> {
    pub wide: &'a Directions,
    pub narrow: &'a Directions,
    /// Each group's weight in each cluster.
    pub weights: MatRef<'a, f64>,
    /// The wider model's variances over those with independent persons, on average.
    pub design_effect: f64,
}

/// The diagonals of `K` and of its square, and the trace of its cube.
struct Powers {
    first: Vec<f64>,
    second: Vec<f64>,
    third: f64,
}

impl SignFlips<'_> {
    pub fn compute_form(&self, control: Control) -> Result<QuadraticForm> {
        let left = faer::concat![[self.wide.scores], [self.narrow.scores]];
        let right = faer::concat![[self.wide.steps(control)?], [-self.narrow.steps(control)?]];
        let Powers {
            first,
            second,
            third,
        } = match left.ncols() <= left.nrows() {
            true => Powers::by_clusters(&left, &right, control)?,
            false => Powers::by_moments(&left, &right, control)?,
        };
        let whole: f64 = (left.row_iter().zip(right.row_iter()))
            .map(|(left, right)| left.sum() * right.sum())
            .sum();
        let square = second.iter().sum::<f64>() - dot(&first, &first);
        let cube = third - 3.0 * dot(&first, &second)
            + 2.0 * first.iter().map(|own| own.powi(3)).sum::<f64>();
        Ok(QuadraticForm {
            statistic: whole,
            mean: first.iter().sum::<f64>() + dot(&first, &self.shrinkage()),
            variance: 2.0 * square,
            third_cumulant: 8.0 * cube,
        })
    }

    /// A cluster that spans groups has the average of its shares in them.
    fn shrinkage(&self) -> Vec<f64> {
        let [independent, alike] = SHRINKAGE;
        let multiple = alike - (alike - independent) / self.design_effect.max(1.0);
        let totals: Vec<f64> = self.weights.row_iter().map(|group| group.sum()).collect();
        let of_cluster = |own: ColRef<f64>| {
            let shares = own.iter().zip(&totals).map(|(own, all)| own * own / all);
            multiple * shares.sum::<f64>() / own.sum()
        };
        self.weights.col_iter().map(of_cluster).collect()
    }
}

/// Both take `K` as `left' right`, and differ only in the size of the matrix that they form.
impl Powers {
    fn by_clusters(left: &Mat<f64>, right: &Mat<f64>, control: Control) -> Result<Self> {
        let gram = product(left.transpose(), right.as_ref(), control)?;
        let square = product(gram.as_ref(), gram.as_ref(), control)?;
        Ok(Self {
            first: diagonal(gram.as_ref()),
            second: diagonal(square.as_ref()),
            third: trace(&gram, &square),
        })
    }

    fn by_moments(left: &Mat<f64>, right: &Mat<f64>, control: Control) -> Result<Self> {
        let spread = product(right.as_ref(), left.transpose(), control)?;
        let square = product(spread.as_ref(), spread.as_ref(), control)?;
        let with_left = |other: &Mat<f64>| {
            (0..left.ncols())
                .map(|g| dot(left.col_as_slice(g), other.col_as_slice(g)))
                .collect()
        };
        Ok(Self {
            first: with_left(right),
            second: with_left(&product(spread.as_ref(), right.as_ref(), control)?),
            third: trace(&spread.transpose().to_owned(), &square),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use crate::testing::control;

    #[test]
    fn the_moments_are_those_of_every_pattern_of_signs() {
        // With 3 moments the products are formed by moments, and with 12 by clusters.
        for moments in [3, 12] {
            let mut noise = Stream::new(1, moments);
            let scores = Mat::from_fn(moments, 9, |_, _| 0.4 + noise.normal());
            let found = SignFlips {
                wide: &Directions {
                    scores: scores.clone(),
                    inverse: None,
                },
                narrow: &Directions {
                    scores: 2.0 * scores.subrows(0, 1),
                    inverse: Some(Mat::full(1, 1, 0.25)),
                },
                weights: Mat::ones(1, 9).as_ref(),
                design_effect: 1.0,
            }
            .compute_form(control())
            .unwrap();
            let residuals = scores.subrows(1, moments - 1);
            let flipped = |signs: usize| {
                let signs = faer::Col::from_fn(9, |g| [1.0, -1.0][signs >> g & 1]);
                (residuals * signs).squared_norm_l2() - residuals.squared_norm_l2()
            };
            let moment = |power| (0..512).map(|k| flipped(k).powi(power)).sum::<f64>() / 512.0;
            let moved = SHRINKAGE[0] * residuals.squared_norm_l2() / 9.0;
            assert!((found.statistic - found.mean - flipped(0) + moved).abs() < 1e-9);
            assert!((found.variance / moment(2) - 1.0).abs() < 1e-9);
            assert!((found.third_cumulant / moment(3) - 1.0).abs() < 1e-9);
        }
    }
}
