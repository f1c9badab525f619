//! Simulated data for an expected information, which do not depend on the order of the rows or the
//! items, or on the items' units and directions. The random numbers are assigned to cases and items
//! in an order that follows from their properties.

use faer::{Col, Mat};

use crate::data::Roster;
use crate::error::{Error, Result};
use crate::estimator::Fitted;
use crate::family::Item;
use crate::linalg::{Cholesky, rescale, unit_scale};
use crate::random::Stream;

/// Sort keys are rounded to this many steps a unit, so that rounding error breaks no tie.
const KEY_RESOLUTION: f64 = 1e9;

pub struct CanonicalDraws {
    items: Vec<Item>,
    /// The latent responses' means, as outcomes by cases.
    means: Mat<f64>,
    /// Its product with its transpose is the latent responses' covariance matrix.
    root: Mat<f64>,
    /// The cases, in the order in which they get random numbers.
    case_order: Vec<usize>,
}

impl CanonicalDraws {
    /// For a model of one group and one class, whose latent responses are normal.
    pub fn new((model, theta): Fitted, roster: &Roster) -> Result<Self> {
        let implied = &model.implied(theta).ok_or(Error::Singular)?[0];
        let (p, scales) = (model.nodes.outcomes, unit_scale(implied.sigma()));
        let correlations = rescale(implied.sigma(), &scales);
        let skewness: Vec<f64> = (0..p).map(|i| compute_skewness(roster, i)).collect();
        let mut order: Vec<usize> = (0..p).collect();
        order.sort_by_key(|&i| [skewness[i].abs(), correlations.col(i).norm_l2()].map(round_key));
        let signs: Vec<f64> = skewness
            .iter()
            .map(|&value| if round_key(value) < 0 { -1.0 } else { 1.0 })
            .collect();
        let sorted = Mat::from_fn(p, p, |a, b| {
            signs[order[a]] * signs[order[b]] * correlations[(order[a], order[b])]
        });
        let factor = Cholesky::new(sorted.as_ref()).ok_or(Error::Singular)?;
        let mut root = Mat::<f64>::zeros(p, p);
        for (rank, &i) in order.iter().enumerate() {
            (root.row_mut(i)).copy_from(signs[i] / scales[i] * factor.lower().row(rank));
        }

        let mut means = Mat::<f64>::zeros(p, roster.persons);
        for (mut mean, case) in means.col_iter_mut().zip(roster.iter()) {
            let predictors = faer::ColRef::from_slice(&case.scores[p..]);
            mean.copy_from(implied.slopes() * predictors);
        }
        let centres: Vec<f64> = (means.row_iter())
            .map(|row| row.sum() / roster.persons as f64)
            .collect();
        // Cases with equal keys have the same missing values, means and weight.
        let keys: Vec<i64> = (roster.iter().zip(means.col_iter()))
            .map(|(case, mean)| {
                let observed = order
                    .iter()
                    .enumerate()
                    .filter(|(_, i)| !case.missing.contains(i));
                let terms = observed.map(|(rank, &i)| {
                    (rank as f64 + 2.5).ln() * (1.0 + signs[i] * scales[i] * (mean[i] - centres[i]))
                });
                round_key(case.weight + terms.sum::<f64>())
            })
            .collect();
        let mut case_order: Vec<usize> = (0..roster.persons).collect();
        case_order.sort_by_key(|&case| keys[case]);
        Ok(Self {
            items: model.items(0, theta),
            means,
            root,
            case_order,
        })
    }

    /// Replaces the observed outcomes of `roster`, which has the cases that `new` was given.
    pub fn redraw(&self, roster: &mut Roster, rng: &mut Stream) {
        let mut responses = self.means.clone();
        for &case in &self.case_order {
            let mut response = responses.col_mut(case);
            response += &self.root * Col::from_fn(self.items.len(), |_| rng.normal());
        }
        let (mut blocks, mut offset) = (Vec::new(), 0);
        for piece in &roster.pieces {
            let mut rows = piece.block.rows.clone();
            for (r, case) in piece.persons().enumerate() {
                for (i, item) in self.items.iter().enumerate() {
                    if !case.missing.contains(&i) {
                        rows[(i, r)] = item.response().draw(responses[(i, offset + r)], item, rng);
                    }
                }
            }
            offset += rows.ncols();
            blocks.push(rows);
        }
        roster.replace_rows(blocks);
    }
}

fn round_key(value: f64) -> i64 {
    (value * KEY_RESOLUTION).round() as i64
}

/// Of an outcome's observed values; NaN if they are all equal.
fn compute_skewness(roster: &Roster, outcome: usize) -> f64 {
    let observed = roster
        .iter()
        .filter(|case| !case.missing.contains(&outcome));
    let values: Vec<f64> = observed.map(|case| case.scores[outcome]).collect();
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let compute_moment = |power| {
        values
            .iter()
            .map(|value| (value - mean).powi(power))
            .sum::<f64>()
            / count
    };
    compute_moment(3) / compute_moment(2).powf(1.5)
}
