//! A continuous item: the score is the latent response, or the limit that it has passed.

use std::f64::consts::TAU;

use serde::Deserialize;

use super::{Answer, Item, Link, Local, Residual, Response};
use crate::elementary::ln;
use crate::gauss::{normal_below, normal_density};
use crate::random::Stream;

/// Infinite where there is none.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub lower: f64,
    pub upper: f64,
}

impl Limits {
    pub const NONE: Self = Self {
        lower: f64::NEG_INFINITY,
        upper: f64::INFINITY,
    };
}

impl Response for Limits {
    fn residual(&self) -> Residual {
        Residual::Normal
    }

    #[inline(always)]
    fn answer(&self, score: f64, item: &Item) -> Answer {
        let (own, precision) = match score {
            _ if score <= self.lower => ([f64::NEG_INFINITY, self.lower], 0.0),
            _ if score >= self.upper => ([self.upper, f64::INFINITY], 0.0),
            _ => ([f64::NEG_INFINITY, f64::INFINITY], f64::INFINITY),
        };
        Answer {
            score,
            variance: item.variance,
            own,
            precision,
            centre: score,
            ..Answer::default()
        }
    }

    #[inline(always)]
    fn local(&self, answer: &Answer, expected: f64) -> Local {
        let mut local = Link::Probit.local(answer, expected);
        if answer.precision > 0.0 {
            let (gap, precision) = (answer.score - expected, 1.0 / answer.variance);
            let pull = gap * precision;
            local.log = -0.5 * (pull * gap + ln(TAU * answer.variance));
            local.slope = [pull, 0.5 * (pull * pull - precision), 0.0, 0.0];
            local.curve[0] = [-precision, -pull * precision, 0.0, 0.0];
            local.curve[1] = [
                -pull * precision,
                precision * (0.5 * precision - pull * pull),
                0.0,
                0.0,
            ];
        }
        local
    }

    fn draw(&self, response: f64, _: &Item, _: &mut Stream) -> f64 {
        response.max(self.lower).min(self.upper)
    }

    fn mean(&self, item: &Item, expected: f64, _: &[f64]) -> f64 {
        let sd = item.variance.sqrt();
        // What a limit takes from the mean, if it is this far beyond it.
        let cut = |gap: f64| match gap.is_finite() {
            true => sd * normal_density(gap / sd) - gap * normal_below(-gap / sd),
            false => 0.0,
        };
        expected + cut(expected - self.lower) - cut(self.upper - expected)
    }
}
