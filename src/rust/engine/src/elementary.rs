//! Functions without branches or calls, so that a loop over them runs in vector instructions. The
//! standard ones work on one number at a time, and would take most of an integral's time.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// Adding this leaves the nearest whole number in the low bits.
const ROUND: f64 = 1.5 * (1u64 << 52) as f64;
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The coefficients begin with the highest power. Odd and even ones form two chains, which a
/// processor works on side by side.
#[inline(always)]
pub fn polynomial<const PAIRS: usize>(coefficients: &[[f64; 2]; PAIRS], x: f64) -> f64 {
    let (square, [mut odd, mut even]) = (x * x, coefficients[0]);
    for pair in &coefficients[1..] {
        (odd, even) = (odd * square + pair[0], even * square + pair[1]);
    }
    odd * x + even
}

/// For `x` up to 700. The floor keeps products clear of subnormal numbers.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const SERIES: [[f64; 2]; 7] = {
        let (mut series, mut order, mut term) = ([[0.0; 2]; 7], 0, 1.0);
        while order < 14 {
            series[6 - order / 2][1 - order % 2] = term;
            order += 1;
            term /= order as f64;
        }
        series
    };
    let x = larger(x, -300.0);
    let shifted = x * LOG2_E + ROUND;
    let power = shifted - ROUND;
    polynomial(&SERIES, x - power * LN_2[0] - power * LN_2[1])
        * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

/// NaN unless `x` is positive.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const SERIES: [[f64; 2]; 5] = {
        let (mut series, mut order) = ([[0.0; 2]; 5], 0);
        while order < 10 {
            series[4 - order / 2][1 - order % 2] = 2.0 / (2 * order + 1) as f64;
            order += 1;
        }
        series
    };
    // x is a power of 2 times a number between the roots of 1/2 and 2.
    const LEAST: u64 = FRAC_1_SQRT_2.to_bits();
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - LEAST);
    let power = f64::from_bits(ROUND.to_bits() | bits >> 52) - (ROUND + 1023.0);
    let rest = f64::from_bits((bits & ((1 << 52) - 1)) + LEAST);
    let ratio = (rest - 1.0) / (rest + 1.0);
    let log = power * LN_2[0] + (power * LN_2[1] + ratio * polynomial(&SERIES, ratio * ratio));
    if x > 0.0 { log } else { f64::NAN }
}

/// The normal tail beyond `x`, over the density there, for `x` of at least 0. The polynomial is a
/// Chebyshev fit to `(x + 5)` times that ratio, in `(x - 5) / (x + 5)`.
#[inline(always)]
pub fn mills_ratio(x: f64) -> f64 {
    const SERIES: [[f64; 2]; 10] = [
        [-6.260512634736184e-9, -8.104496593199832e-8],
        [7.637977846326943e-8, 9.19524359704162e-7],
        [-8.141217989868119e-7, -6.755485103651344e-6],
        [9.959981685827277e-6, 4.168586352905171e-5],
        [-1.2472937184281066e-4, -1.4877804374425365e-4],
        [1.3658575171905446e-3, -1.999976427470707e-3],
        [-7.50328257196217e-3, 5.212550460742409e-2],
        [-0.17325473410635983, 0.413644715562569],
        [-0.7859110755459684, 1.2415470615789994],
        [-1.6678665951889629, 1.928081047153132],
    ];
    let reciprocal = 1.0 / (x + 5.0);
    polynomial(&SERIES, (x - 5.0) * reciprocal) * reciprocal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_the_standard_function() {
        for step in 0..32000 {
            let x = 0.00931 * f64::from(step);
            for x in [x, -x] {
                assert!((exp(x) / x.exp() - 1.0).abs() < 2e-15, "exp at {x}");
                assert!(
                    (ln(x.exp()) - x).abs() < 1e-15 * (1.0 + x.abs()),
                    "ln at {x}"
                );
            }
            let (x, tail) = (x / 12.0, 0.5 * libm::erfc(x / 12.0 * FRAC_1_SQRT_2));
            let density = (-0.5 * x * x).exp() / std::f64::consts::TAU.sqrt();
            assert!(
                (mills_ratio(x) * density / tail - 1.0).abs() < 3e-13,
                "at {x}"
            );
        }
    }
}
