//! A count: its mean `m` is the exponential of the latent response. If it is `DISPERSED` by `d`, it is
//! negative binomial with variance `m + d m^2`. If it is `INFLATED`, a share of scores are 0 anyway.

use std::sync::LazyLock;

use statrs::function::gamma::ln_gamma;

use super::{Answer, Item, Local, Residual, Response};
use crate::elementary::{exp, ln, polynomial, smaller};
use crate::gauss::LEGENDRE;
use crate::random::Stream;

/// The labels of the item's two values.
const LABELS: [usize; 2] = [0, 1];

/// Sums over the numbers below a count are taken term by term up to this.
const SMALL: usize = 64;

/// Each small count's logarithm, with a half added, and that of its factorial.
static LOGS: LazyLock<[[f64; 2]; SMALL]> =
    LazyLock::new(|| std::array::from_fn(|k| logs(k as f64)));

fn logs(score: f64) -> [f64; 2] {
    [(score + 0.5).ln(), ln_gamma(score + 1.0)]
}

/// The sum of `log(1 + k dispersion)` over `k` below `score`, and its two derivatives. The gamma
/// function would lose them to rounding as the dispersion goes to 0.
fn rising(score: f64, dispersion: f64) -> [f64; 3] {
    let (mut sums, mut product) = ([0.0; 3], 1.0);
    for k in (1..SMALL.min(score as usize)).map(|k| k as f64) {
        let factor = 1.0 + k * dispersion;
        product *= factor;
        (sums[1], sums[2]) = (sums[1] + k / factor, sums[2] - (k / factor).powi(2));
    }
    sums[0] = ln(product);
    let mut add = |k: f64, weight: f64| {
        let slope = k / (1.0 + k * dispersion);
        let terms = [(k * dispersion).ln_1p(), slope, -slope * slope];
        (sums.iter_mut().zip(terms)).for_each(|(sum, term)| *sum += weight * term);
    };
    // The rest is an integral, with Euler and Maclaurin's correction at its ends.
    let (mut from, end) = (SMALL as f64 - 0.5, score - 0.5);
    for (edge, sign) in [(from, 1.0), (end, -1.0)]
        .into_iter()
        .filter(|_| end > SMALL as f64)
    {
        add(edge + 0.5, sign / 24.0);
        add(edge - 0.5, -sign / 24.0);
    }
    while from < end {
        let width = from.min(end - from);
        (LEGENDRE.iter())
            .for_each(|(node, weight)| add(from + 0.5 * (node + 1.0) * width, weight * width));
        from += width;
    }
    sums
}

/// `log(1 + x) / x`, and its two derivatives.
#[inline(always)]
fn damped(x: f64) -> [f64; 3] {
    if x < 0.02 {
        let second = polynomial(
            &[
                [-7.2, 56.0 / 9.0],
                [-5.25, 30.0 / 7.0],
                [-10.0 / 3.0, 2.4],
                [-1.5, 2.0 / 3.0],
            ],
            x,
        );
        let first = -0.5 * (x * second + 1.0 / ((1.0 + x) * (1.0 + x)));
        [1.0 / (1.0 + x) - x * first, first, second]
    } else {
        let (share, reciprocal) = (1.0 / (1.0 + x), 1.0 / x);
        let value = ln(1.0 + x) * reciprocal;
        let first = (share - value) * reciprocal;
        [value, first, -(share * share + 2.0 * first) * reciprocal]
    }
}

pub struct Count<const DISPERSED: bool, const INFLATED: bool>;

impl<const DISPERSED: bool, const INFLATED: bool> Count<DISPERSED, INFLATED> {
    /// The dispersion and the inflation, and their places.
    #[inline(always)]
    fn own(item: &Item) -> ([f64; 2], [Option<usize>; 2]) {
        let place = |has: bool, k: usize| {
            item.labels
                .iter()
                .position(|&label| has && label == LABELS[k])
        };
        let places = [place(DISPERSED, 0), place(INFLATED, 1)];
        (
            places.map(|place| place.map_or(0.0, |k| item.values[k])),
            places,
        )
    }
}

impl<const DISPERSED: bool, const INFLATED: bool> Response for Count<DISPERSED, INFLATED> {
    fn residual(&self) -> Residual {
        Residual::Added
    }

    #[inline(always)]
    fn answer(&self, score: f64, item: &Item) -> Answer {
        let (own, places) = Self::own(item);
        let [centre, factorial] = LOGS
            .get(score as usize)
            .copied()
            .unwrap_or_else(|| logs(score));
        let mut constant = if DISPERSED {
            rising(score, own[0])
        } else {
            [0.0; 3]
        };
        constant[0] -= factorial;
        let precision = if DISPERSED {
            score / (1.0 + own[0] * score)
        } else {
            score
        };
        Answer {
            score,
            variance: 0.0,
            own,
            places,
            constant,
            precision,
            centre,
        }
    }

    #[inline(always)]
    fn local(&self, answer: &Answer, expected: f64) -> Local {
        let Answer {
            score,
            own: [dispersion, inflation],
            constant,
            ..
        } = *answer;
        let mean = exp(smaller(expected, 50.0));
        let (mut log, mut slope, mut bend) = (
            constant[0] + score * expected - mean,
            [score - mean, 0.0],
            [-mean, 0.0, 0.0],
        );
        if DISPERSED {
            let ([value, first, second], share) =
                (damped(dispersion * mean), 1.0 / (1.0 + dispersion * mean));
            let shrunk = mean * share;
            log = constant[0] + score * expected - (score * dispersion + 1.0) * mean * value;
            slope = [
                (score - mean) * share,
                constant[1] - score * shrunk - mean * mean * first,
            ];
            bend = [
                -shrunk * share * (1.0 + dispersion * score),
                -slope[0] * shrunk,
                constant[2] + score * shrunk * shrunk - mean * mean * mean * second,
            ];
        }
        let (mut own, mut across) = (0.0, [0.0; 2]);
        if INFLATED {
            // For a score above 0, these are what a chance of 1 would give without the zeros.
            let (chance, zeros) = if score > 0.0 {
                (1.0, 0.0)
            } else {
                (exp(log), 1.0)
            };
            let total = zeros * inflation + (1.0 - inflation) * chance;
            let share = 1.0 / total;
            let counted = (1.0 - inflation) * chance * share;
            let (doubt, pull) = (counted * (1.0 - counted), -zeros * chance * share * share);
            log = ln(total) + if score > 0.0 { log } else { 0.0 };
            (own, across) = ((zeros - chance) * share, [pull * slope[0], pull * slope[1]]);
            bend = [
                counted * bend[0] + doubt * slope[0] * slope[0],
                counted * bend[1] + doubt * slope[0] * slope[1],
                counted * bend[2] + doubt * slope[1] * slope[1],
            ];
            slope = [counted * slope[0], counted * slope[1]];
        }
        Local {
            log,
            slope: [slope[0], 0.0, slope[1], own],
            curve: [
                [bend[0], 0.0, bend[1], across[0]],
                [0.0; 4],
                [bend[1], 0.0, bend[2], across[1]],
                [across[0], 0.0, across[1], -own * own],
            ],
        }
    }

    fn draw(&self, response: f64, item: &Item, noise: &mut Stream) -> f64 {
        let [dispersion, inflation] = Self::own(item).0;
        if INFLATED && noise.uniform() < inflation {
            return 0.0;
        }
        let mean = response.exp() * noise.unit_gamma(dispersion);
        noise.poisson(mean)
    }

    fn mean(&self, item: &Item, expected: f64, _: &[f64]) -> f64 {
        (1.0 - Self::own(item).0[1]) * expected.exp()
    }

    fn rough_score(&self, score: f64) -> f64 {
        (score + 0.5).ln()
    }
}
