//! The chance that a latent response falls between two thresholds.

use std::f64::consts::{PI, TAU};

use super::{Answer, EXPECTED, Local, VARIANCE};
use crate::elementary::{exp, larger, ln, mills_ratio, smaller};
use crate::gauss::FAR;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Probit,
    Logit,
}

/// The logarithm of an interval's probability, with its derivatives in the two ends.
#[derive(Clone, Copy, Default)]
pub struct Interval {
    pub log: f64,
    pub slope: [f64; 2],
    pub curve: [[f64; 2]; 2],
}

/// An infinite end becomes one that no density reaches, so that arithmetic with it stays finite.
#[inline(always)]
pub fn finite([low, high]: [f64; 2]) -> [f64; 2] {
    [
        larger(low, smaller(high, 0.0) - FAR),
        smaller(high, larger(low, 0.0) + FAR),
    ]
}

impl Link {
    #[inline(always)]
    pub fn variance(self) -> f64 {
        match self {
            Self::Probit => 1.0,
            Self::Logit => PI * PI / 3.0,
        }
    }

    /// The logarithm is NaN if the ends are out of order.
    #[inline(always)]
    pub fn interval(self, [low, high]: [f64; 2]) -> Interval {
        // The interval is turned to lie mostly above 0, and the density at its nearest point is
        // taken out of it, so that far tails keep their precision.
        let is_turned = low + high < 0.0;
        let (near, far) = if is_turned {
            (-high, -low)
        } else {
            (low, high)
        };
        let nearest = larger(near, 0.0);
        let (taken, mass, density, bend) = match self {
            Self::Probit => {
                let own = exp(0.5 * (nearest - near) * (nearest + near));
                let other = exp(0.5 * (nearest - far) * (nearest + far));
                let tail = own * mills_ratio(near.abs());
                let above = if near < 0.0 { TAU.sqrt() - tail } else { tail };
                let taken = 0.5 * (nearest * nearest + TAU.ln());
                (
                    taken,
                    above - other * mills_ratio(far.abs()),
                    [own, other],
                    [-near, -far],
                )
            }
            Self::Logit => {
                let (odds, other) = (exp(-near.abs()), exp(nearest - far));
                let own = 1.0 / (1.0 + odds);
                let below = 1.0 / (1.0 + if near < 0.0 { other } else { other * odds });
                let density = [
                    own * own * if near < 0.0 { odds } else { 1.0 },
                    other * below * below,
                ];
                let bend = [
                    (1.0 - 2.0 * own) * if near < 0.0 { -1.0 } else { 1.0 },
                    1.0 - 2.0 * below,
                ];
                (nearest, own - other * below, density, bend)
            }
        };
        let share = 1.0 / mass;
        let slope = [-density[0] * share, density[1] * share];
        let own = [
            slope[0] * (bend[0] - slope[0]),
            slope[1] * (bend[1] - slope[1]),
        ];
        let cross = -slope[0] * slope[1];
        let either = |turned: f64, kept: f64| if is_turned { turned } else { kept };
        Interval {
            log: ln(mass) - taken,
            slope: [either(-slope[1], slope[0]), either(-slope[0], slope[1])],
            curve: [
                [either(own[1], own[0]), cross],
                [cross, either(own[0], own[1])],
            ],
        }
    }

    /// The density of an answer whose own values are its interval's ends.
    #[inline(always)]
    pub fn local(self, answer: &Answer, expected: f64) -> Local {
        let precision = 1.0 / answer.variance;
        let (scale, rate) = ((self.variance() * precision).sqrt(), -0.5 * precision);
        let ends = finite([
            scale * (answer.own[0] - expected),
            scale * (answer.own[1] - expected),
        ]);
        let interval = self.interval(ends);
        // Derivatives in the two ends, as those in the four arguments.
        let along = |[low, high]: [f64; 2]| {
            [
                -scale * (low + high),
                rate * (ends[0] * low + ends[1] * high),
                scale * low,
                scale * high,
            ]
        };
        let (slope, [low, high]) = (
            along(interval.slope),
            [along(interval.curve[0]), along(interval.curve[1])],
        );
        let row = |i: usize| along([low[i], high[i]]);
        let mut curve = [row(0), row(1), row(2), row(3)];
        // The scale itself changes with the variance.
        for i in [EXPECTED, 2, 3] {
            curve[i][VARIANCE] += rate * slope[i];
            curve[VARIANCE][i] += rate * slope[i];
        }
        curve[VARIANCE][VARIANCE] += 3.0 * rate * slope[VARIANCE];
        Local {
            log: interval.log,
            slope,
            curve,
        }
    }
}
