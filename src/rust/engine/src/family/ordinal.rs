//! An ordinal item: the score is the number of the interval that the latent response falls in.

use super::{Answer, Item, Link, Local, Residual, Response};
use crate::random::Stream;

pub struct Ordinal<const LOGIT: bool>;

impl<const LOGIT: bool> Ordinal<LOGIT> {
    const LINK: Link = if LOGIT { Link::Logit } else { Link::Probit };
}

/// The categories that an item's thresholds divide.
fn categories(item: &Item) -> impl Iterator<Item = usize> + '_ {
    let highest = item.labels.last().map_or(0, |below| below + 1);
    item.labels.iter().copied().chain([highest])
}

impl<const LOGIT: bool> Response for Ordinal<LOGIT> {
    fn residual(&self) -> Residual {
        if LOGIT {
            Residual::Shaped
        } else {
            Residual::Normal
        }
    }

    #[inline(always)]
    fn answer(&self, score: f64, item: &Item) -> Answer {
        let rank = item
            .labels
            .iter()
            .filter(|&&below| below < score as usize)
            .count();
        let places = [
            rank.checked_sub(1),
            (rank < item.labels.len()).then_some(rank),
        ];
        let end = |k: usize, none: f64| places[k].map_or(none, |place| item.values[place]);
        Answer {
            variance: item.variance,
            own: [end(0, f64::NEG_INFINITY), end(1, f64::INFINITY)],
            places,
            ..Answer::default()
        }
    }

    #[inline(always)]
    fn local(&self, answer: &Answer, expected: f64) -> Local {
        Self::LINK.local(answer, expected)
    }

    fn draw(&self, mut response: f64, item: &Item, noise: &mut Stream) -> f64 {
        if LOGIT {
            let chance = noise.uniform();
            response +=
                (item.variance / Self::LINK.variance()).sqrt() * (chance / (1.0 - chance)).ln();
        }
        let rank = item
            .values
            .iter()
            .take_while(|&&cut| response >= cut)
            .count();
        categories(item).nth(rank).unwrap_or(0) as f64
    }

    fn mean(&self, item: &Item, expected: f64, scores: &[f64]) -> f64 {
        let term = |k: usize| {
            scores
                .get(k)
                .map_or(f64::NAN, |own| own * item.chance(k as f64, expected))
        };
        categories(item).map(term).sum()
    }
}
