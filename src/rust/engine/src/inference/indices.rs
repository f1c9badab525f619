//! The test and the indices of fit. NaN stands for "not defined".

use faer::{Col, Mat};

use super::noncentral::noncentrality;
use super::quadratic_form::{QuadraticForm, compute_chisq_quantile, compute_chisq_tail};
use crate::data::{Moments, Sample};

/// A chi-square this little above its degrees of freedom is above them by rounding alone.
const ROUNDING: f64 = 1e-6;

/// The probability in each tail of the RMSEA's interval.
const INTERVAL_TAIL: f64 = 0.05;

/// A test at that level counts as accurate up to this size (Bradley, 1978).
const MAX_ACCURATE_SIZE: f64 = 1.5 * INTERVAL_TAIL;

#[derive(Clone, Copy)]
pub struct Test {
    /// The statistic to report, which for a robust estimator is scaled.
    pub chisq: f64,
    pub unscaled: f64,
    pub df: f64,
}

impl Test {
    /// For a model whose loss is `gap` above the saturated one's. A robust test is scaled by the gap
    /// in their `traces`.
    pub(crate) fn of_likelihoods(gap: f64, df: f64, traces: Option<f64>) -> Self {
        let (unscaled, scale) = (
            at_least(2.0 * gap, 0.0),
            traces
                .filter(|_| df > 0.0)
                .map_or(1.0, |traces| traces / df),
        );
        Self {
            chisq: if scale > 0.0 {
                unscaled / scale
            } else {
                f64::NAN
            },
            unscaled,
            df,
        }
    }
}

/// The chi-square on 2 df that has the same p-value.
impl From<QuadraticForm> for Test {
    fn from(form: QuadraticForm) -> Self {
        Self {
            chisq: -2.0 * form.compute_p_value().ln(),
            unscaled: form.statistic,
            df: 2.0,
        }
    }
}

/// The test that gives the p-value of fit.
#[derive(Clone, Copy, PartialEq)]
pub enum TestMethod {
    /// The reported statistic, against the chi-square distribution.
    ChiSquare,
    Bartlett,
    Satterthwaite,
    Score,
    SignFlip,
}

/// What the test of fit and the indices are computed from.
pub(crate) struct FitStatistics {
    pub test: Test,
    pub baseline: Test,
    /// The test for the p-value. With `None`, `test` is referred to the chi-square distribution.
    pub calibrated: Option<(TestMethod, QuadraticForm)>,
    /// For robust indices with missing data, `test` and `baseline` as complete data would give them.
    pub completed: Option<[Test; 2]>,
    /// For robust indices, the factors that turn the noncentralities of `test` and `baseline` into
    /// those of independent, unweighted, normal cases.
    pub scales: Option<[f64; 2]>,
    /// Where the saturated model has no maximum or overfits, the baseline's likelihood ratio
    /// against the model. The indices then come from the `calibrated` test.
    pub baseline_ratio: Option<f64>,
    pub persons: f64,
    pub group_count: usize,
}

pub struct Indices {
    pub test: Test,
    pub baseline: Test,
    pub p_value: f64,
    pub method: TestMethod,
    /// Whether the CFI, TLI and RMSEA are the robust ones.
    pub is_robust: bool,
    /// Whether they come from the chi-square that matches `p_value`, and not from `test`.
    pub is_calibrated: bool,
    pub saturated_log_likelihood: f64,
    /// The chi-square with Swain's small-sample correction.
    pub chisq_swain: f64,
    pub cfi: f64,
    pub tli: f64,
    pub rmsea: f64,
    /// The 90% interval.
    pub rmsea_interval: [f64; 2],
    pub srmr: f64,
}

impl FitStatistics {
    /// The chi-square that matches the calibrated test, if the indices are to use it: where the
    /// reported one is missing or overfits, or is significant only by its wrong reference.
    fn calibrate_chisq(
        &self,
        test: Test,
        (method, form): (TestMethod, QuadraticForm),
        p_value: f64,
    ) -> Option<f64> {
        let Test { chisq, df, .. } = test;
        let is_rejected = p_value < INTERVAL_TAIL;
        // Bartlett's correction gives the size of the uncorrected test.
        let is_accurate = || {
            let statistic = compute_chisq_quantile(INTERVAL_TAIL, df);
            let size = QuadraticForm { statistic, ..form }.compute_p_value();
            method == TestMethod::Bartlett && size <= MAX_ACCURATE_SIZE
        };
        let is_contradicted =
            !is_rejected && compute_chisq_tail(chisq, df) < INTERVAL_TAIL && !is_accurate();
        (is_contradicted || self.baseline_ratio.is_some()).then_some(())?;
        let quantile = compute_chisq_quantile(p_value.max(INTERVAL_TAIL), df);
        // A studentized statistic is bounded, so large misfit is measured by the ratio to the mean.
        let calibrated = match is_rejected {
            true => quantile.max(df * form.statistic / form.mean),
            false => quantile,
        };
        (chisq.is_nan() || calibrated < chisq).then_some(calibrated)
    }

    /// The SRMR, Swain's test and the saturated log-likelihood are left NaN.
    pub fn compute_indices(self) -> Indices {
        let [test, baseline] = self.completed.unwrap_or([self.test, self.baseline]);
        let df = test.df;
        let calibrated = (self.calibrated.filter(|_| df > 0.0))
            .map(|(method, form)| (method, form, form.compute_p_value()))
            .filter(|(.., p_value)| p_value.is_finite());
        let replacement =
            calibrated.and_then(|(method, form, p)| self.calibrate_chisq(test, (method, form), p));
        let chisq = replacement.unwrap_or(test.chisq);
        let [scale, baseline_scale] = self.scales.unwrap_or([1.0; 2]);
        // A baseline without a positive scaling factor has no scaled statistic.
        let unscaled_baseline = match baseline.chisq.is_nan() {
            true => baseline.unscaled,
            false => baseline_scale * baseline.chisq,
        };
        // The saturated model's overfit is part of the baseline's statistic too.
        let baseline_statistic = match (replacement, self.baseline_ratio) {
            (None, _) => unscaled_baseline,
            (Some(_), Some(ratio)) => ratio + scale * chisq,
            (Some(_), None) => unscaled_baseline - scale * (test.chisq - chisq),
        };
        let baseline_excess = baseline_statistic - baseline_scale * baseline.df;
        let excess = scale * at_least(chisq - df, 0.0);
        let rmsea = |excess: f64| (self.group_count as f64 * excess / (df * self.persons)).sqrt();
        // A mean-scaled statistic has more variance than its df say.
        let interval_df = match calibrated {
            Some((_, form, _)) if self.scales.is_some() => form.compute_effective_df().min(df),
            _ => df,
        }
        .max(1.0);
        let unit = df / interval_df;
        // A model without degrees of freedom has no misfit to measure.
        let if_tested = |index: f64, perfect: f64| match df > 0.0 || chisq.is_nan() {
            true => index,
            false => perfect,
        };
        let compute_limit = |below: f64| {
            let limit = unit * noncentrality(chisq / unit, interval_df, below);
            if_tested(rmsea(scale * limit), 0.0)
        };
        Indices {
            test: self.test,
            baseline: self.baseline,
            p_value: calibrated
                .map_or_else(|| compute_chisq_tail(self.test.chisq, df), |(.., p)| p),
            method: calibrated.map_or(TestMethod::ChiSquare, |(method, ..)| method),
            is_robust: self.scales.is_some(),
            is_calibrated: replacement.is_some(),
            saturated_log_likelihood: f64::NAN,
            chisq_swain: f64::NAN,
            cfi: match excess < ROUNDING {
                true => 1.0,
                false => 1.0 - excess / at_least(baseline_excess, excess),
            },
            tli: if_tested(
                1.0 - scale * (chisq / df - 1.0) * baseline.df / baseline_excess,
                1.0,
            ),
            rmsea: if_tested(rmsea(excess), 0.0),
            rmsea_interval: [1.0 - INTERVAL_TAIL, INTERVAL_TAIL].map(compute_limit),
            srmr: f64::NAN,
        }
    }
}

impl Indices {
    /// Keeps the degrees of freedom and the saturated log-likelihood, which need no solution.
    pub(crate) fn clear_statistics(&mut self) {
        (self.test.chisq, self.test.unscaled) = (f64::NAN, f64::NAN);
        [self.p_value, self.chisq_swain] = [f64::NAN; 2];
        [self.cfi, self.tli, self.rmsea, self.srmr] = [f64::NAN; 4];
        self.rmsea_interval = [f64::NAN; 2];
        (self.method, self.is_calibrated) = (TestMethod::ChiSquare, false);
    }
}

/// Swain's multiplier. Each group is taken to hold an equal share of the degrees of freedom.
pub(crate) fn swain(samples: &[Sample], df: f64) -> f64 {
    if df <= 0.0 {
        return 1.0;
    }
    let groups = samples.len() as f64;
    let (p, df) = ((samples[0].summary.mean.len() - 1) as f64, df / groups);
    let q = 0.5 * ((1.0 + 4.0 * p * (p + 1.0) - 8.0 * df).max(1.0).sqrt() - 1.0);
    let cubic = |x: f64| x * (2.0 * x * x + 3.0 * x - 1.0);
    let reciprocals: f64 = samples
        .iter()
        .map(|sample| 1.0 / (sample.persons - 1.0))
        .sum();
    1.0 - (cubic(p) - cubic(q)) / (12.0 * df) * reciprocals / groups
}

/// Bentler's SRMR, with the groups weighted by their size.
pub(crate) fn srmr(
    samples: &[Sample],
    observed: &[Moments],
    implied: &[Moments],
    rotation: Option<&Mat<f64>>,
    means: bool,
) -> f64 {
    let own = |group: usize| {
        standardised_residual(
            &samples[group],
            &observed[group],
            &implied[group],
            rotation,
            means,
        )
    };
    let total: f64 = (0..samples.len())
        .map(|group| samples[group].persons * own(group))
        .sum();
    total / samples.iter().map(|sample| sample.persons).sum::<f64>()
}

/// Like `max`, but NaN stays NaN.
pub(crate) fn at_least(value: f64, floor: f64) -> f64 {
    if value < floor { floor } else { value }
}

/// Bentler's SRMR for one group, with the outcomes rotated if there is a `rotation`.
fn standardised_residual(
    sample: &Sample,
    observed: &Moments,
    implied: &Moments,
    rotation: Option<&Mat<f64>>,
    means: bool,
) -> f64 {
    let (p, width) = (sample.outcomes, observed.mean.len());
    let mut covariance = observed.covariance.clone();
    let mut residual = Mat::from_fn(width, width, |i, j| {
        f64::from(sample.covers(i, j)) * (covariance[(i, j)] - implied.covariance[(i, j)])
    });
    let mut shift = Col::from_fn(width, |i| {
        f64::from(sample.has(i)) * (observed.mean[i] - implied.mean[i])
    });
    if let Some(rotation) = rotation {
        let mut full = Mat::<f64>::identity(width, width);
        full.get_mut(..p, ..p).copy_from(rotation);
        covariance = full.transpose() * covariance * &full;
        residual = full.transpose() * residual * &full;
        shift = full.transpose() * shift;
    }
    let variables = || (0..width).filter(|&i| i != p && !sample.is_idle(i));
    let (mut sum, mut count) = (0.0, 0.0);
    for i in variables() {
        for j in variables().take_while(|&j| j <= i) {
            sum += residual[(i, j)] / covariance[(i, i)] * residual[(i, j)] / covariance[(j, j)];
            count += f64::from(sample.covers(i, j));
        }
        if means {
            sum += shift[i].powi(2) / covariance[(i, i)];
            count += f64::from(sample.has(i));
        }
    }
    (sum / count).sqrt()
}
