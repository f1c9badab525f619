//! The score test of fit for independent cases, with its null cumulants estimated from the cases.
//!
//! Let `r_i` be case `i`'s whitened score in the saturated model, less its projection on the model's
//! directions, and `K[i, j] = r_i' r_j`. The statistic is the sum of `K`. Given `K` up to the signs
//! of the `r_i`, its mean is `tr(K)`; with `D` the off-diagonal part of `K`, its variance is
//! `2 tr(D^2)` and its third cumulant `8 tr(D^3)`. None of these assumes normal data or many cases
//! for each moment, and the saturated model is never estimated.

use faer::Mat;

use super::quadratic_form::QuadraticForm;
use crate::control::Control;
use crate::error::Result;
use crate::linalg::{add_gram, dot, product, select, trace};

/// `D` is formed for a sample of this many cases, and this many more for each group.
const SAMPLE_SIZE: [usize; 2] = [256, 16];

/// With this many cases for each moment, asymptotic reference distributions are accurate.
const LARGE_SAMPLE_RATIO: f64 = 20.0;

/// Whether a group is so large that the score test's finite-sample cumulants are not needed.
pub fn is_large_sample(case_count: f64, moment_count: usize) -> bool {
    case_count >= LARGE_SAMPLE_RATIO * moment_count as f64
}

/// The inner products of one group's whitened scores in the saturated model.
pub trait ScoreKernel: Send + Sync {
    /// Each case's with itself.
    fn compute_diagonal(&self) -> Vec<f64>;
    /// The sum over all pairs of cases.
    fn compute_sum(&self) -> f64;
    /// Those among `cases`.
    fn compute_gram(&self, cases: &[usize], control: Control) -> Result<Mat<f64>>;
}

/// Moments by cases.
impl ScoreKernel for Mat<f64> {
    fn compute_diagonal(&self) -> Vec<f64> {
        self.col_iter().map(|case| case.squared_norm_l2()).collect()
    }

    fn compute_sum(&self) -> f64 {
        (self * faer::Col::<f64>::ones(self.ncols())).squared_norm_l2()
    }

    fn compute_gram(&self, cases: &[usize], control: Control) -> Result<Mat<f64>> {
        let columns = Mat::from_fn(self.nrows(), cases.len(), |k, i| self[(k, cases[i])]);
        let mut gram = Mat::zeros(cases.len(), cases.len());
        add_gram(&mut gram, columns.transpose(), control).map(|()| gram)
    }
}

/// One group's weighted casewise scores at the fitted moments.
pub struct GroupScores<K> {
    pub saturated: K,
    /// The model's scores: `parameters` by cases.
    pub model: Mat<f64>,
    /// The indices of the model's parameters that occur in this group.
    pub parameters: Vec<usize>,
}

impl<K> GroupScores<K> {
    /// Each column of `scores` as a quadratic form in this group's block of `inverse`.
    pub fn compute_leverages(
        &self,
        scores: &Mat<f64>,
        inverse: &Mat<f64>,
        control: Control,
    ) -> Result<Vec<f64>> {
        let block = select(inverse.as_ref(), &self.parameters);
        let steps = product(block.as_ref(), scores.as_ref(), control)?;
        let leverage = |i: usize| dot(steps.col_as_slice(i), scores.col_as_slice(i));
        Ok((0..scores.ncols()).map(leverage).collect())
    }
}

/// Adds a group's `block` to the rows and columns `indices` of `target`.
pub fn add_block(target: &mut Mat<f64>, block: &Mat<f64>, indices: &[usize]) {
    for (column, &j) in block.col_iter().zip(indices) {
        (column.iter().zip(indices)).for_each(|(entry, &i)| target[(i, j)] += entry);
    }
}

/// `inverse` is the model's inverse information, in the metric that whitened the saturated scores.
///
/// The model fits about `coefficient_count` coefficients to each outcome in a group of `n` cases. The
/// residuals then have `n - coefficient_count` df, and the statistic gets Bessel's correction for that.
pub fn compute_score_test<K: ScoreKernel>(
    groups: &[GroupScores<K>],
    inverse: &Mat<f64>,
    coefficient_count: f64,
    control: Control,
) -> Result<QuadraticForm> {
    let mut gradient = faer::Col::<f64>::zeros(inverse.nrows());
    let (mut statistic, mut inflated_mean, mut diagonal) = (0.0, 0.0, Vec::new());
    for group in groups {
        let sums = &group.model * faer::Col::<f64>::ones(group.model.ncols());
        (group.parameters.iter().zip(sums.iter())).for_each(|(&k, sum)| gradient[k] += sum);
        statistic += group.saturated.compute_sum();
        let leverages = group.compute_leverages(&group.model, inverse, control)?;
        let (norms, first) = (group.saturated.compute_diagonal(), diagonal.len());
        diagonal.extend((norms.iter().zip(leverages)).map(|(norm, part)| (norm - part).max(0.0)));
        let case_count = norms.len() as f64;
        let residual_df = (case_count - coefficient_count.max(0.0)).max(1.0);
        inflated_mean += diagonal[first..].iter().sum::<f64>() * case_count / residual_df;
    }
    let mean: f64 = diagonal.iter().sum();
    statistic = (statistic - gradient.transpose() * inverse * &gradient) * mean / inflated_mean;

    let sample = sample_by_size(&diagonal, SAMPLE_SIZE[0] + SAMPLE_SIZE[1] * groups.len());
    let cases: Vec<usize> = sample.iter().map(|&(case, _)| case).collect();
    let mut off_diagonal = compute_residual_gram(groups, inverse, &cases, control)?;
    let roots: Vec<f64> = sample.iter().map(|(_, weight)| weight.sqrt()).collect();
    for (j, root) in roots.iter().enumerate() {
        let column = off_diagonal.col_as_slice_mut(j);
        (column.iter_mut().zip(&roots)).for_each(|(entry, other)| *entry *= root * other);
        column[j] = 0.0;
    }
    let mut square = Mat::zeros(cases.len(), cases.len());
    add_gram(&mut square, off_diagonal.as_ref(), control)?;
    // Ratio estimators, which are exact if every case is sampled or `K` has rank 1.
    let totals = sum_distinct_products(diagonal.iter().copied());
    let estimates = sum_distinct_products(sample.iter().map(|&(i, weight)| weight * diagonal[i]));
    Ok(QuadraticForm {
        statistic,
        mean,
        variance: 2.0 * off_diagonal.squared_norm_l2() * totals[0] / estimates[0],
        third_cumulant: 8.0 * trace(&off_diagonal, &square) * totals[1] / estimates[1],
    })
}

/// `K` among `cases`, which are ascending indices over all groups' cases.
fn compute_residual_gram<K: ScoreKernel>(
    groups: &[GroupScores<K>],
    inverse: &Mat<f64>,
    cases: &[usize],
    control: Control,
) -> Result<Mat<f64>> {
    let mut gram = Mat::<f64>::zeros(cases.len(), cases.len());
    let mut model = Mat::<f64>::zeros(inverse.nrows(), cases.len());
    let mut offset = 0;
    for group in groups {
        let [start, end] = [offset, offset + group.model.ncols()]
            .map(|limit| cases.partition_point(|&case| case < limit));
        let members: Vec<usize> = cases[start..end].iter().map(|case| case - offset).collect();
        (gram.get_mut(start..end, start..end))
            .copy_from(group.saturated.compute_gram(&members, control)?);
        for (column, &case) in (start..).zip(&members) {
            (group.parameters.iter().zip(group.model.col_as_slice(case)))
                .for_each(|(&k, &score)| model[(k, column)] = score);
        }
        offset += group.model.ncols();
    }
    let steps = product(inverse.as_ref(), model.as_ref(), control)?;
    Ok(gram - product(model.transpose(), steps.as_ref(), control)?)
}

/// A systematic sample of at most `count` indices with probability proportional to `sizes`, in
/// ascending order, each with the reciprocal of that probability. It is taken in order of size, so
/// that it does not depend on the order of the data's rows.
fn sample_by_size(sizes: &[f64], count: usize) -> Vec<(usize, f64)> {
    let mut order: Vec<usize> = (0..sizes.len()).filter(|&i| sizes[i] > 0.0).collect();
    order.sort_unstable_by(|&i, &j| sizes[i].total_cmp(&sizes[j]));
    let cumulative: Vec<f64> = (order.iter())
        .scan(0.0, |sum, &i| {
            *sum += sizes[i];
            Some(*sum)
        })
        .collect();
    let mut sample = Vec::new();
    while let Some(&largest) = order.last().filter(|_| sample.len() < count) {
        let remaining = count - sample.len();
        let interval = cumulative[order.len() - 1] / remaining as f64;
        if sizes[largest] >= interval || order.len() <= remaining {
            sample.push((largest, 1.0));
            order.pop();
        } else {
            sample.extend((0..remaining).map(|k| {
                let index =
                    order[cumulative.partition_point(|&sum| sum < (k as f64 + 0.5) * interval)];
                (index, interval / sizes[index])
            }));
        }
    }
    sample.sort_unstable_by_key(|&(index, _)| index);
    sample
}

/// The sums of the products of all pairs, and of all triples, of distinct `values`.
fn sum_distinct_products(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let [_, pairs, triples] = values.fold([0.0; 3], |[singles, pairs, triples], value| {
        [
            singles + value,
            pairs + value * singles,
            triples + value * pairs,
        ]
    });
    [pairs, triples]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use crate::testing::control;

    /// Two groups whose first moment is one shared parameter's direction, and the residual scores.
    fn simulate_groups(case_count: usize) -> (QuadraticForm, Mat<f64>) {
        let mut rng = Stream::new(1, case_count);
        let groups = [(); 2].map(|()| {
            let saturated = Mat::from_fn(3, case_count, |_, _| rng.normal() * rng.normal());
            GroupScores {
                model: saturated.subrows(0, 1).to_owned(),
                parameters: vec![0],
                saturated,
            }
        });
        let residuals = Mat::from_fn(6, 2 * case_count, |k, i| {
            let (group, case) = (i / case_count, i % case_count);
            let scores = &groups[group].saturated;
            f64::from(k / 3 == group) * scores[(k % 3, case)]
                - f64::from(k % 3 == 0) * 0.5 * scores[(0, case)]
        });
        let form = compute_score_test(&groups, &Mat::full(1, 1, 0.5), 1.0, control()).unwrap();
        (form, residuals)
    }

    #[test]
    fn cumulants_match_the_enumeration_of_all_signs() {
        let (form, residuals) = simulate_groups(5);
        let deviation = |bits: usize| {
            let signs = faer::Col::from_fn(10, |i| [1.0, -1.0][bits >> i & 1]);
            (&residuals * signs).squared_norm_l2() - residuals.squared_norm_l2()
        };
        let moment = |power| (0..1024).map(|k| deviation(k).powi(power)).sum::<f64>() / 1024.0;
        assert!((form.statistic * 5.0 / 4.0 - form.mean - deviation(0)).abs() < 1e-9);
        assert!((form.mean / residuals.squared_norm_l2() - 1.0).abs() < 1e-9);
        assert!((form.variance / moment(2) - 1.0).abs() < 1e-9);
        assert!((form.third_cumulant / moment(3) - 1.0).abs() < 1e-9);
    }

    #[test]
    fn sampled_cumulants_are_close_to_those_of_all_cases() {
        let (form, residuals) = simulate_groups(600);
        let mut gram = residuals.transpose() * &residuals;
        gram.diagonal_mut().fill(0.0);
        assert!((form.variance / (2.0 * gram.squared_norm_l2()) - 1.0).abs() < 0.05);
        assert!((form.third_cumulant / (8.0 * trace(&gram, &(&gram * &gram))) - 1.0).abs() < 0.15);
    }
}
