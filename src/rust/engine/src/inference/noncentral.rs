//! The noncentral chi-square distribution, as far as the RMSEA's interval needs it.

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc_inv;
use statrs::function::gamma::{checked_gamma_lr, ln_gamma};

/// Beyond this the normal limit is right to seven digits, and the series could run for ever.
const NEARLY_NORMAL: f64 = 1e8;

/// The probability below `statistic`, and its derivative in the noncentrality.
///
/// The distribution is a Poisson mixture of central ones, summed outwards from the mode.
fn distribution(statistic: f64, df: f64, noncentrality: f64) -> (f64, f64) {
    let (x, rate) = (0.5 * statistic, 0.5 * noncentrality);
    let mode = rate.floor();
    let shape = 0.5 * df + mode;
    let poisson = match rate > 0.0 {
        true => (mode * rate.ln() - rate - ln_gamma(mode + 1.0)).exp(),
        false => 1.0,
    };
    let central = checked_gamma_lr(shape, x).unwrap_or(0.0);
    // What the central probability loses when its shape grows by one.
    let drop = (shape * x.ln() - x - ln_gamma(shape + 1.0)).exp();
    let (mut probability, mut slope) = (0.0, 0.0);

    let (mut k, mut weight, mut below, mut loss) = (mode, poisson, central, drop);
    while weight > 1e-14 {
        probability += weight * below;
        slope -= 0.5 * weight * loss;
        k += 1.0;
        weight *= rate / k;
        below -= loss;
        loss *= x / (0.5 * df + k);
    }
    (k, weight, below, loss) = (mode, poisson, central, drop);
    while k > 0.0 && weight > 1e-14 {
        weight *= k / rate;
        loss *= (0.5 * df + k) / x;
        below += loss;
        k -= 1.0;
        probability += weight * below;
        slope -= 0.5 * weight * loss;
    }
    (probability, slope)
}

/// The noncentrality that puts `probability` below `statistic`, or 0 if none is small enough.
pub fn noncentrality(statistic: f64, df: f64, probability: f64) -> f64 {
    if !statistic.is_finite() {
        return f64::NAN;
    }
    if statistic > NEARLY_NORMAL {
        let excess = f64::max(statistic - df, 0.0);
        let deviation = 2.0 * (excess + 0.5 * df).sqrt();
        return f64::max(
            excess + SQRT_2 * erfc_inv(2.0 * probability) * deviation,
            0.0,
        );
    }
    if statistic <= 0.0 || distribution(statistic, df, 0.0).0 <= probability {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, 2.0 * statistic + 100.0);
    let mut guess = f64::max(statistic - df, 1.0);
    for _ in 0..100 {
        let (below, slope) = distribution(statistic, df, guess);
        if below > probability {
            low = guess;
        } else {
            high = guess;
        }
        let newton = guess - (below - probability) / slope;
        let next = if (low..=high).contains(&newton) {
            newton
        } else {
            0.5 * (low + high)
        };
        if (next - guess).abs() < 1e-7 * guess {
            return next;
        }
        guess = next;
    }
    guess
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_derivative;

    #[test]
    fn an_enormous_statistic_meets_the_series_and_ends() {
        let [below, above] = [0.0, 1.0].map(|more| noncentrality(NEARLY_NORMAL + more, 40.0, 0.95));
        assert!((above / below - 1.0).abs() < 1e-6);
        for statistic in [1e17, 1e40, 1e300] {
            assert!((noncentrality(statistic, 40.0, 0.05) / statistic - 1.0).abs() < 1e-6);
        }
    }

    #[test]
    fn probabilities_match_r() {
        // From R's pchisq(q, df, ncp).
        for (q, df, ncp, expected) in [
            (1.366, 2.0, 0.5, 0.415410149214),
            (494.281, 75.0, 360.0, 0.927863553351),
            (52000.000, 4745.0, 47500.0, 0.292191049262),
        ] {
            assert!((distribution(q, df, ncp).0 - expected).abs() < 1e-9);
            assert!((noncentrality(q, df, expected) / ncp - 1.0).abs() < 1e-6);
            let slope = distribution(q, df, ncp).1;
            assert_derivative(
                &[ncp],
                |at| vec![distribution(q, df, at[0]).0],
                |_, _| slope,
            );
        }
    }
}
