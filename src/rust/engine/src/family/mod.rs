//! How an item's score follows from its latent response. A family alone knows its density, its
//! derivatives, its draws and its expected score; weights, classes and factors are no concern of it.

mod continuous;
mod count;
mod link;
mod ordinal;
mod response;
mod tilt;

use std::sync::LazyLock;

use serde::Deserialize;

use crate::gauss::hermite;
pub use continuous::Limits;
use count::Count;
pub(crate) use link::Link;
pub(crate) use response::{Answer, Answers, Curves, EXPECTED, Local, Response, Slopes, VARIANCE};
pub(crate) use tilt::{Normal, Shape};

/// The families by the names that a request uses.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Normal,
    Censored(Limits),
    Probit,
    Logit,
    Poisson,
    NegativeBinomial,
    ZeroInflatedPoisson,
    ZeroInflatedNegativeBinomial,
}

/// Where a family's residual lies.
#[derive(Clone, Copy, PartialEq)]
pub enum Residual {
    /// It is a normal part of the latent response, and so may covary with others.
    Normal,
    /// It has the item's residual variance, and the family's own shape.
    Shaped,
    /// The family adds noise of its own, and any residual variance is a further, normal part.
    Added,
}

impl Family {
    pub(crate) fn response(&self) -> &dyn Response {
        match self {
            Self::Normal => &Limits::NONE,
            Self::Censored(limits) => limits,
            Self::Probit => &ordinal::Ordinal::<false>,
            Self::Logit => &ordinal::Ordinal::<true>,
            Self::Poisson => &Count::<false, false>,
            Self::NegativeBinomial => &Count::<true, false>,
            Self::ZeroInflatedPoisson => &Count::<false, true>,
            Self::ZeroInflatedNegativeBinomial => &Count::<true, true>,
        }
    }

    pub fn is_ordinal(self) -> bool {
        matches!(self, Self::Probit | Self::Logit)
    }

    pub(crate) fn residual(self) -> Residual {
        self.response().residual()
    }
}

/// One item's own parameters.
#[derive(Clone)]
pub struct Item {
    pub family: Family,
    /// That of its residual.
    pub variance: f64,
    /// Its thresholds, or its dispersion and inflation.
    pub values: Vec<f64>,
    /// Rising numbers that say which each value is. A threshold's is the category below it.
    pub labels: Vec<usize>,
}

impl Item {
    pub(crate) fn response(&self) -> &dyn Response {
        self.family.response()
    }

    /// The density of a score, or its probability.
    pub fn chance(&self, score: f64, expected: f64) -> f64 {
        let response = self.response();
        response
            .local(&response.answer(score, self), expected)
            .log
            .exp()
    }

    /// The expected score where the latent response has this mean and this whole variance.
    /// `scores` holds what each category of an ordinal item counts.
    pub fn expected_score(&self, mean: f64, variance: f64, scores: &[f64]) -> f64 {
        let response = self.response();
        let own = match response.residual() {
            Residual::Normal => variance,
            Residual::Shaped => self.variance,
            Residual::Added => 0.0,
        };
        let (item, spread) = (
            Self {
                variance: own,
                ..self.clone()
            },
            (variance - own).max(0.0).sqrt(),
        );
        let term = |(node, weight): (f64, f64)| {
            weight * response.mean(&item, mean + spread * node, scores)
        };
        static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| hermite(40));
        match spread > 0.0 {
            true => RULE.iter().copied().map(term).sum(),
            false => term((0.0, 1.0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use crate::testing::{FAMILIES, assert_derivative};

    fn item(family: Family, [variance, first, second]: [f64; 3]) -> Item {
        let (values, labels) = (vec![first, second], vec![0, 1]);
        Item {
            family,
            variance,
            values,
            labels,
        }
    }

    #[test]
    fn derivatives_match_finite_differences() {
        for family in FAMILIES {
            let large = (family.residual() == Residual::Added).then_some(90.0);
            for score in [0.0, 1.0, 2.0].into_iter().chain(large) {
                for at in [[0.3, 1.4, 0.2, 0.6], [-1.0, 0.5, 0.004, 0.3]] {
                    let response = family.response();
                    let answer =
                        |at: &[f64]| response.answer(score, &item(family, [at[1], at[2], at[3]]));
                    // The derivatives in the item's values, from those in the two that the score has.
                    let places = answer(&at).places;
                    let spread = |own: [f64; 4]| {
                        let of = |place| {
                            (0..2)
                                .filter(|&k| places[k] == Some(place))
                                .map(|k| own[2 + k])
                                .sum()
                        };
                        [own[0], own[1], of(0), of(1)]
                    };
                    let local = |at: &[f64]| response.local(&answer(at), at[0]);
                    let (found, rows) = (local(&at), local(&at).curve.map(spread));
                    assert_derivative(&at, |at| vec![local(at).log], |_, k| spread(found.slope)[k]);
                    let curve = |i: usize, k: usize| spread(rows.map(|row| row[k]))[i];
                    assert_derivative(&at, |at| spread(local(at).slope).to_vec(), curve);
                }
            }
        }
    }

    #[test]
    fn draws_have_the_expected_score() {
        let noise = &mut Stream::new(1, 0);
        for family in FAMILIES {
            let item = item(family, [0.5, 0.2, 0.6]);
            let sd = if family.residual() == Residual::Shaped {
                0.3_f64
            } else {
                0.8
            }
            .sqrt();
            let draw = |_| {
                family
                    .response()
                    .draw(0.4 + sd * noise.normal(), &item, noise)
            };
            let mean = (0..100_000).map(draw).sum::<f64>() / 1e5;
            let expected = item.expected_score(0.4, 0.8, &[0.0, 1.0, 2.0]);
            assert!(
                (mean - expected).abs() < 0.03,
                "{family:?}: {mean} against {expected}"
            );
        }
    }

    #[test]
    fn large_counts_have_chances_that_sum_to_one() {
        for dispersion in [1e-9, 0.01, 0.7] {
            let item = item(Family::ZeroInflatedNegativeBinomial, [0.0, dispersion, 0.2]);
            let total: f64 = (0..20_000)
                .map(|score| item.chance(f64::from(score), 6.0))
                .sum();
            assert!((total - 1.0).abs() < 1e-7, "{total}");
        }
    }
}
