//! The tail probability of a nonnegative quadratic form, from its first three cumulants.

use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_ur;

/// A chi-square with this many degrees of freedom is as good as normal.
const MAX_DF: f64 = 1e6;

/// Above this effective df, 0 is 7 standard deviations below the mean and the support is immaterial.
const MAX_DF_NEAR_ORIGIN: f64 = 100.0;

/// A statistic, with the cumulants of its null distribution.
#[derive(Clone, Copy, Debug, Default)]
pub struct QuadraticForm {
    pub statistic: f64,
    pub mean: f64,
    pub variance: f64,
    pub third_cumulant: f64,
}

impl QuadraticForm {
    /// For a multiple of a chi-square with this `mean` and `variance` (Satterthwaite, 1946).
    pub fn from_two_cumulants(statistic: f64, mean: f64, variance: f64) -> Self {
        Self {
            statistic,
            mean,
            variance,
            third_cumulant: 2.0 * variance * variance / mean,
        }
    }

    /// The df of the multiple of a chi-square that has the same mean and variance.
    pub fn compute_effective_df(self) -> f64 {
        2.0 * self.mean * self.mean / self.variance
    }

    /// The statistic on the scale of the shifted chi-square with the same cumulants, and its df.
    fn to_shifted_chisq(self) -> (f64, f64) {
        let df = (8.0 * self.variance.powi(3) / self.third_cumulant.max(0.0).powi(2)).min(MAX_DF);
        let z = (self.statistic - self.mean) / self.variance.sqrt();
        (df + z * (2.0 * df).sqrt(), df)
    }

    /// By Wood's (1989) scaled F distribution, or by the scaled beta distribution that continues it
    /// where the skewness is below a gamma's. Both start at 0, as the statistic does. Where
    /// neither has these cumulants, by the shifted chi-square. NaN unless `variance` is positive.
    pub fn compute_p_value(self) -> f64 {
        if !(self.variance > 0.0 && self.statistic.is_finite()) {
            return f64::NAN;
        }
        let x = self.statistic.max(0.0) / self.mean;
        let k2 = self.variance / self.mean.powi(2);
        let k3 = self.third_cumulant.max(0.0) / self.mean.powi(3);
        let (s1, s2) = (4.0 * k2 * k2 + k3 * (k2 - 1.0), k3 - 2.0 * k2 * k2);
        let (a, b) = (
            2.0 * (k3 + k2 - k2 * k2) / s1,
            3.0 + 2.0 * k2 * (k2 + 1.0) / s2,
        );
        let is_near_origin = self.mean > 0.0 && self.compute_effective_df() < MAX_DF_NEAR_ORIGIN;
        let scale = s1 / s2;
        let tail = match is_near_origin && a > 0.0 && a < MAX_DF_NEAR_ORIGIN && b.abs() < MAX_DF {
            true if s2 > 0.0 => checked_beta_reg(b, a, scale / (scale + x)).ok(),
            true => checked_beta_reg(1.0 - a - b, a, (1.0 + x / scale).max(0.0)).ok(),
            false => None,
        };
        tail.unwrap_or_else(|| {
            let (chisq, df) = self.to_shifted_chisq();
            compute_chisq_tail(chisq, df)
        })
    }
}

/// The probability above `statistic`; NaN unless `df` is positive.
pub fn compute_chisq_tail(statistic: f64, df: f64) -> f64 {
    match statistic <= 0.0 && df > 0.0 {
        true => 1.0,
        false => checked_gamma_ur(0.5 * df, 0.5 * statistic).unwrap_or(f64::NAN),
    }
}

/// The chi-square that has the probability `tail` above it, by bisection. `tail` is at least 0.001.
pub fn compute_chisq_quantile(tail: f64, df: f64) -> f64 {
    let (mut low, mut high) = (0.0, 2.0 * df + 20.0);
    for _ in 0..50 {
        let middle = 0.5 * (low + high);
        match compute_chisq_tail(middle, df) > tail {
            true => low = middle,
            false => high = middle,
        }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From the first three moments about 0.
    fn build_form(statistic: f64, [m1, m2, m3]: [f64; 3]) -> QuadraticForm {
        QuadraticForm {
            statistic,
            mean: m1,
            variance: m2 - m1 * m1,
            third_cumulant: m3 - 3.0 * m1 * m2 + 2.0 * m1.powi(3),
        }
    }

    #[test]
    fn tails_are_exact_for_beta_beta_prime_and_chisq() {
        // Beta(1, 4) has the tail (1 - x)^4, and beta prime (1, 6) has (1 + x)^-6.
        let beta = build_form(0.3, [1.0 / 5.0, 2.0 / 30.0, 6.0 / 210.0]);
        assert!((beta.compute_p_value() - 0.7f64.powi(4)).abs() < 1e-9);
        let beta_prime = build_form(0.3, [1.0 / 5.0, 2.0 / 20.0, 6.0 / 60.0]);
        assert!((beta_prime.compute_p_value() - 1.3f64.powi(-6)).abs() < 1e-9);
        // A chi-square on 2 df has the tail exp(-x / 2).
        let chisq = QuadraticForm::from_two_cumulants(9.0, 6.0, 36.0);
        assert!((chisq.compute_p_value() - (-1.5f64).exp()).abs() < 1e-9);
        assert!((compute_chisq_quantile(0.05, 2.0) + 2.0 * 0.05f64.ln()).abs() < 1e-9);
    }
}
