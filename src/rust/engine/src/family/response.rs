//! What a family must say about one score, and how that is spread over vector lanes.

use super::tilt::{self, Normal, Shape, Tilted};
use super::{Item, Residual};
use crate::lanes::{LANES, Lanes, vectorised};
use crate::random::Stream;

/// The arguments of a [`Local`]: the expected response, the residual variance, and then the two of
/// the item's values that a score depends on.
pub const EXPECTED: usize = 0;
pub const VARIANCE: usize = 1;

/// One score, with all that its density needs from the item.
#[derive(Clone, Copy, Default)]
pub struct Answer {
    pub score: f64,
    pub variance: f64,
    /// The two values that it depends on, and their places among the item's.
    pub own: [f64; 2],
    pub places: [Option<usize>; 2],
    /// What the log density has for any response, with two derivatives in the first of those values.
    pub constant: [f64; 3],
    /// The precision of a normal density about `centre` that is roughly this one; infinite if the
    /// score is the latent response itself.
    pub precision: f64,
    pub centre: f64,
}

/// One score's log density, with its derivatives in four arguments.
#[derive(Clone, Copy, Default)]
pub struct Local {
    pub log: f64,
    pub slope: [f64; 4],
    pub curve: [[f64; 4]; 4],
}

/// An [`Answer`] in each lane.
#[derive(Clone, Default)]
pub struct Answers {
    score: Lanes,
    variance: Lanes,
    pub own: [Lanes; 2],
    /// -1 for none.
    pub places: [Lanes; 2],
    constant: [Lanes; 3],
    pub precision: Lanes,
    pub centre: Lanes,
}

#[derive(Clone, Copy, Default)]
pub struct Slopes {
    pub log: Lanes,
    pub slope: [Lanes; 4],
}

/// The lower triangle of the second derivatives, by rows.
#[derive(Clone, Copy, Default)]
pub struct Curves([Lanes; 10]);

impl Curves {
    #[inline(always)]
    pub fn at(&self, i: usize, j: usize) -> Lanes {
        self.0[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)]
    }
}

impl Answers {
    #[inline(always)]
    pub fn new(answer: impl Fn(usize) -> Answer) -> Self {
        let mut all = Self::default();
        for k in 0..LANES {
            let one = answer(k);
            (all.score.0[k], all.variance.0[k]) = (one.score, one.variance);
            (all.precision.0[k], all.centre.0[k]) = (one.precision, one.centre);
            for i in 0..2 {
                all.own[i].0[k] = one.own[i];
                all.places[i].0[k] = one.places[i].map_or(-1.0, |place| place as f64);
            }
            for i in 0..3 {
                all.constant[i].0[k] = one.constant[i];
            }
        }
        all
    }

    /// All that a density reads.
    #[inline(always)]
    pub(super) fn lane(&self, k: usize) -> Answer {
        Answer {
            score: self.score.0[k],
            variance: self.variance.0[k],
            own: [self.own[0].0[k], self.own[1].0[k]],
            constant: [
                self.constant[0].0[k],
                self.constant[1].0[k],
                self.constant[2].0[k],
            ],
            precision: self.precision.0[k],
            ..Answer::default()
        }
    }
}

/// A family writes the first five methods. `answer` and `local` must be inlined, and `local` must
/// call only what is in [`crate::elementary`].
pub trait Response: Sync {
    fn residual(&self) -> Residual;

    fn answer(&self, score: f64, item: &Item) -> Answer;

    fn local(&self, answer: &Answer, expected: f64) -> Local;

    /// A score for this `response`, which holds the residual if that is normal.
    fn draw(&self, response: f64, item: &Item, noise: &mut Stream) -> f64;

    /// The expected score. `scores` holds what each category counts.
    fn mean(&self, item: &Item, expected: f64, scores: &[f64]) -> f64;

    /// The score on about the scale of its latent response, for starts.
    fn rough_score(&self, score: f64) -> f64 {
        score
    }

    fn answers(&self, scores: &Lanes, item: &Item) -> Answers {
        Answers::new(
            #[inline(always)]
            |k| self.answer(scores.0[k], item),
        )
    }

    /// Fills `found` with the density at each of `expected`.
    fn slopes(&self, answers: &Answers, expected: &[Lanes], found: &mut [Slopes]) {
        vectorised(
            #[inline(always)]
            || {
                for (expected, found) in expected.iter().zip(found) {
                    for k in 0..LANES {
                        let local = self.local(&answers.lane(k), expected.0[k]);
                        found.log.0[k] = local.log;
                        for i in 0..4 {
                            found.slope[i].0[k] = local.slope[i];
                        }
                    }
                }
            },
        );
    }

    fn curves(&self, answers: &Answers, expected: &[Lanes], found: &mut [Curves]) {
        vectorised(
            #[inline(always)]
            || {
                for (expected, found) in expected.iter().zip(found) {
                    for k in 0..LANES {
                        let [a, b, c, d] = self.local(&answers.lane(k), expected.0[k]).curve;
                        let lower = [a[0], b[0], b[1], c[0], c[1], c[2], d[0], d[1], d[2], d[3]];
                        for (target, value) in found.0.iter_mut().zip(lower) {
                            target.0[k] = value;
                        }
                    }
                }
            },
        );
    }

    /// The latent response's distribution, given the answers and the prior `cavity`. It is expected
    /// to be near `guide`.
    fn tilt(&self, answers: &Answers, cavity: &Normal, guide: &Normal) -> Tilted {
        match self.residual() {
            Residual::Normal => tilt::truncate(answers, cavity),
            _ => tilt::Nodes::new(self, answers, cavity, guide).tilted,
        }
    }

    /// The same with its higher moments and, if `curved`, its second derivatives.
    fn shape(&self, answers: &Answers, cavity: &Normal, guide: &Normal, curved: bool) -> Shape {
        match self.residual() {
            Residual::Normal => tilt::truncated_shape(answers, cavity),
            _ => tilt::Nodes::new(self, answers, cavity, guide).shape(self, answers, curved),
        }
    }
}
