//! Bartlett's correction of the normal likelihood ratio, with missing data too.
//!
//! The saturated model is a sequence of regressions, each outcome on the predictors and on the
//! outcomes that more cases have. If a model keeps `c` of a regression's `k` coefficients, with `n`
//! cases, that regression adds `-n log B` to the ratio, where `B` is beta distributed with shapes
//! `(n - k) / 2` and `(k - c) / 2`. One `c` for all regressions gives the model's df. This is exact
//! for such models under monotone dropout, and to first order it is Bartlett's (1950) multiplier
//! for a model with `c - 1` factors.
//!
//! For other patterns `n` is an effective size. With independent variables, each triple of them
//! adds `n_abj (1 / n_ab n_aj + 1 / n_ab n_bj + 1 / n_aj n_bj) - 2 n_abj^2 / n_ab n_aj n_bj` to the
//! ratio's mean, where the subscripts count the cases that have those variables. With complete
//! data that is `1 / n`.

use faer::Mat;

use crate::data::Sample;
use crate::inference::quadratic_form::QuadraticForm;

/// The largest gap between a regression's coefficients per effective case and per observed case.
/// The effective size is a first-order result, whose relative error is of the order of that gap.
const MAX_RATIO_GAP: f64 = 0.05;

/// Above this many coefficients, twice that gap is allowed: the correction kept its level there
/// in simulations, and the score test would cost the sixth power of their number.
const MANY_COEFFICIENTS: f64 = 45.0;

/// One outcome's regression in the saturated model.
struct Regression {
    coefficient_count: f64,
    size: f64,
    effective_size: f64,
}

/// Whether some pair of outcomes has so few cases that a regression on all variables would have
/// more coefficients than residual df. The saturated model then overfits beyond this correction.
pub fn has_sparse_coverage(sample: &Sample) -> bool {
    let min_coverage = 2.0 * (sample.observed_outcomes() + sample.covariates()) as f64;
    let is_sparse =
        |i: usize, j: usize| sample.covers(i, j) && sample.coverage[(i, j)] < min_coverage;
    !sample.is_complete() && (0..sample.outcomes).any(|i| (0..=i).any(|j| is_sparse(i, j)))
}

pub struct BartlettCorrection(Vec<Regression>);

impl BartlettCorrection {
    pub fn new(samples: &[Sample]) -> Self {
        Self(samples.iter().flat_map(list_regressions).collect())
    }

    /// Always true for complete data and for monotone dropout.
    pub fn is_accurate(&self) -> bool {
        let is_large = (self.0.iter()).any(|one| one.coefficient_count > MANY_COEFFICIENTS);
        let max_gap = MAX_RATIO_GAP * if is_large { 2.0 } else { 1.0 };
        (self.0.iter()).all(|one| {
            one.coefficient_count * (one.effective_size.recip() - one.size.recip()) < max_gap
        })
    }

    /// The `c` that solves `sum(max(k - c, 0)) = df`. It is negative if variances are restricted too.
    pub fn count_coefficients(&self, df: f64) -> f64 {
        let mut counts: Vec<f64> = self.0.iter().map(|one| one.coefficient_count).collect();
        counts.sort_unstable_by(|a, b| b.total_cmp(a));
        let (mut total, mut kept_count) = (0.0, f64::NEG_INFINITY);
        for (index, count) in counts.iter().enumerate() {
            total += count;
            kept_count = kept_count.max((total - df) / (index + 1) as f64);
        }
        kept_count
    }

    /// The likelihood ratio `statistic` on `df` degrees of freedom, with its finite-sample cumulants.
    pub fn apply(&self, statistic: f64, df: f64) -> QuadraticForm {
        let (regressions, kept_count) = (&self.0, self.count_coefficients(df));
        let (mut mean, mut variance) = (0.0, 0.0);
        for regression in regressions
            .iter()
            .filter(|one| one.coefficient_count > kept_count)
        {
            let n = regression.effective_size;
            let [digamma, trigamma] = subtract_polygammas(
                0.5 * (n - regression.coefficient_count),
                0.5 * (regression.coefficient_count - kept_count),
            );
            mean += n * digamma;
            variance -= n * n * trigamma;
        }
        QuadraticForm::from_two_cumulants(statistic, mean, variance)
    }
}

/// The digamma and the trigamma function at `x + step`, less their values at `x`; NaN unless `x > 0`.
fn subtract_polygammas(mut x: f64, step: f64) -> [f64; 2] {
    if x <= 0.0 {
        return [f64::NAN; 2];
    }
    let (mut digamma, mut trigamma) = (0.0, 0.0);
    while x < 50.0 {
        digamma += x.recip() - (x + step).recip();
        trigamma += (x + step).powi(-2) - x.powi(-2);
        x += 1.0;
    }
    // From here on, digamma(x) is log(x - 1/2) within 1 / (24 x^2).
    let shifted = x - 0.5;
    [
        digamma + (step / shifted).ln_1p(),
        trigamma - step / (shifted * (shifted + step)),
    ]
}

fn list_regressions(sample: &Sample) -> Vec<Regression> {
    let (coverage, total) = (&sample.coverage, sample.persons);
    let predictor_count = 1.0 + sample.covariates() as f64;
    let mut order: Vec<usize> = (0..sample.outcomes).filter(|&i| sample.has(i)).collect();
    // Ties in an outcome's coverage are broken by that of its pairs.
    let keys: Vec<(f64, f64)> = (0..sample.outcomes)
        .map(|i| (coverage[(i, i)], coverage.col(i).sum()))
        .collect();
    order.sort_by(|&a, &b| (keys[b].0.total_cmp(&keys[a].0)).then(keys[b].1.total_cmp(&keys[a].1)));
    let is_complete = sample.is_complete();
    let build_regression = |(rank, &j): (usize, &usize)| {
        if is_complete {
            return Regression {
                coefficient_count: predictor_count + rank as f64,
                size: total,
                effective_size: total,
            };
        }
        let earlier: Vec<usize> = (order[..rank].iter().copied())
            .filter(|&a| sample.covers(a, j))
            .collect();
        let (n_j, all_missing) = (coverage[(j, j)], count_missing_triples(sample, j));
        let mut excess = predictor_count.powi(2) / n_j;
        for &a in &earlier {
            let (n_a, n_aj) = (coverage[(a, a)], coverage[(a, j)]);
            excess += 2.0 * predictor_count * compute_triple_excess(n_aj, [n_a, n_aj, n_j]);
            for &b in earlier.iter().filter(|&&b| sample.covers(a, b)) {
                let pairs = [coverage[(a, b)], n_aj, coverage[(b, j)]];
                let n_abj = total - n_a - coverage[(b, b)] - n_j + pairs.iter().sum::<f64>()
                    - all_missing[(a.max(b), a.min(b))];
                excess += compute_triple_excess(n_abj, pairs);
            }
        }
        let coefficient_count = predictor_count + earlier.len() as f64;
        Regression {
            coefficient_count,
            size: n_j,
            effective_size: coefficient_count.powi(2) / excess,
        }
    };
    order.iter().enumerate().map(build_regression).collect()
}

/// For a triple of variables that `joint` cases have, and whose `pairs` have these numbers of cases.
fn compute_triple_excess(joint: f64, pairs: [f64; 3]) -> f64 {
    joint * (pairs.iter().sum::<f64>() - 2.0 * joint) / pairs.iter().product::<f64>()
}

/// In the lower triangle, the cases that miss both outcomes and also `outcome`.
fn count_missing_triples(sample: &Sample, outcome: usize) -> Mat<f64> {
    let mut counts = Mat::<f64>::zeros(sample.outcomes, sample.outcomes);
    let patterns = sample.blocks.iter().flat_map(|block| &block.patterns);
    for pattern in patterns.filter(|pattern| pattern.missing.contains(&outcome)) {
        for (k, &b) in pattern.missing.iter().enumerate() {
            let column = counts.col_as_slice_mut(b);
            pattern.missing[k..]
                .iter()
                .for_each(|&a| column[a] += pattern.weight);
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Moments;

    #[test]
    fn complete_data_give_the_multiplier_of_factor_analysis() {
        // Bartlett (1950): n - 1 - (2p + 5) / 6 - 2m / 3 replaces n, for p variables and m factors.
        let (p, n) = (12, 5000.0);
        let moments = Moments {
            mean: (0..=p).map(|i| f64::from(i == p)).collect(),
            covariance: Mat::from_fn(p + 1, p + 1, |i, j| f64::from(i == j && i < p)),
        };
        let samples = [Sample::from_moments(moments, p, n).unwrap()];
        for (factor_count, df) in [(0.0, 66.0), (1.0, 55.0), (3.0, 36.0)] {
            let form = BartlettCorrection::new(&samples).apply(1.0, df);
            let expected = 1.0 + 29.0 / 6.0 + 2.0 * factor_count / 3.0;
            assert!((n - n * df / form.mean - expected).abs() < 0.01);
        }
    }
}
