//! A normal distribution times one answer's density: its mass and its moments, in vector lanes.

use std::sync::LazyLock;

use super::link::finite;
use super::{Answers, Curves, Link, Response, Slopes};
use crate::gauss::hermite;
use crate::lanes::{LANES, Lanes, vectorised};

/// The points of the rule for a density that is no interval.
const POINTS: usize = 20;

#[derive(Clone, Copy, Default)]
pub struct Normal {
    pub mean: Lanes,
    pub variance: Lanes,
}

#[derive(Clone, Copy, Default)]
pub struct Tilted {
    pub log: Lanes,
    pub moments: Normal,
}

/// With `z` the standardised response. The own arguments are the residual variance, where that is no
/// part of the response, and the answer's two values.
#[derive(Clone, Default)]
pub struct Shape {
    pub log: Lanes,
    /// The means of `z^3` to `z^6`.
    pub powers: [Lanes; 4],
    /// For each own argument, the derivatives of the log mass and of the means of `z` to `z^4`.
    pub own: [[Lanes; 5]; 3],
    /// The log mass's second derivatives in them.
    pub curve: [[Lanes; 3]; 3],
}

impl Shape {
    /// Leaves only the persons with 1 in `mask`.
    #[inline(always)]
    pub fn keep(&mut self, mask: Lanes) {
        let own = self
            .own
            .as_flattened_mut()
            .iter_mut()
            .chain(self.curve.as_flattened_mut());
        for entry in own.chain(&mut self.powers) {
            *entry = entry.only(mask, 0.0);
        }
    }
}

/// An interval of a standard normal distribution.
struct Cut {
    sd: Lanes,
    ends: [Lanes; 2],
    log: Lanes,
    slope: [Lanes; 2],
    mean: Lanes,
    variance: Lanes,
}

impl Cut {
    #[inline(always)]
    fn new(answers: &Answers, cavity: &Normal) -> Self {
        let sd = cavity.variance.sqrt();
        let scale = Lanes::ONE / sd;
        let mut ends = [
            (answers.own[0] - cavity.mean) * scale,
            (answers.own[1] - cavity.mean) * scale,
        ];
        let (mut log, mut slope) = (Lanes::ZERO, [Lanes::ZERO; 2]);
        for k in 0..LANES {
            let own = finite([ends[0].0[k], ends[1].0[k]]);
            let found = Link::Probit.interval(own);
            (ends[0].0[k], ends[1].0[k], log.0[k]) = (own[0], own[1], found.log);
            (slope[0].0[k], slope[1].0[k]) = (found.slope[0], found.slope[1]);
        }
        let mean = (slope[0] + slope[1]) * -1.0;
        let variance = Lanes::ONE - (ends[0] - mean) * slope[0] - (ends[1] - mean) * slope[1];
        Self {
            sd,
            ends,
            log,
            slope,
            mean,
            variance,
        }
    }
}

pub fn truncate(answers: &Answers, cavity: &Normal) -> Tilted {
    vectorised(
        #[inline(always)]
        || {
            let cut = Cut::new(answers, cavity);
            let moments = Normal {
                mean: cavity.mean + cut.sd * cut.mean,
                variance: cavity.variance * cut.variance,
            };
            Tilted {
                log: cut.log,
                moments,
            }
        },
    )
}

pub fn truncated_shape(answers: &Answers, cavity: &Normal) -> Shape {
    vectorised(
        #[inline(always)]
        || {
            let cut = Cut::new(answers, cavity);
            let (scale, mut shape) = (Lanes::ONE / cut.variance.sqrt(), Shape::default());
            let edges = [
                (cut.ends[0] - cut.mean) * scale,
                (cut.ends[1] - cut.mean) * scale,
            ];
            // Integration by parts gives each moment from the two before it and the edges' powers.
            let (mut moments, mut powers) = ([Lanes::ONE; 7], [[Lanes::ONE; 6]; 2]);
            moments[1] = Lanes::ZERO;
            for n in 1..6 {
                (powers[0][n], powers[1][n]) =
                    (powers[0][n - 1] * edges[0], powers[1][n - 1] * edges[1]);
                let rim = powers[0][n] * cut.slope[0] + powers[1][n] * cut.slope[1];
                moments[n + 1] =
                    (moments[n - 1] * scale * n as f64 - moments[n] * cut.mean - rim) * scale;
            }
            shape.log = cut.log;
            shape.powers.copy_from_slice(&moments[3..]);
            let slopes = [cut.slope[0] / cut.sd, cut.slope[1] / cut.sd];
            for end in 0..2 {
                shape.own[1 + end][0] = slopes[end];
                for n in 1..5 {
                    shape.own[1 + end][n] = slopes[end] * (powers[end][n] - moments[n]);
                }
                shape.curve[1 + end][1 + end] =
                    slopes[end] * (cut.ends[end] / cut.sd + slopes[end]) * -1.0;
                shape.curve[1 + end][2 - end] = slopes[0] * slopes[1] * -1.0;
            }
            shape
        },
    )
}

/// A Gauss-Hermite rule about a guide, with the tilted distribution's chances. The cavity enters
/// only by its natural parameters, so its variance may be negative.
pub struct Nodes {
    points: [Lanes; POINTS],
    chances: [Lanes; POINTS],
    locals: [Slopes; POINTS],
    pub tilted: Tilted,
}

impl Nodes {
    pub fn new(
        response: &(impl Response + ?Sized),
        answers: &Answers,
        cavity: &Normal,
        guide: &Normal,
    ) -> Self {
        /// Each point, and its log weight over the normal density there.
        static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| {
            (hermite(POINTS)
                .into_iter()
                .map(|(x, weight)| (x, weight.ln() + 0.5 * x * x)))
            .collect()
        });
        vectorised(
            #[inline(always)]
            || {
                let (mut points, mut chances) = ([Lanes::ZERO; POINTS], [Lanes::ZERO; POINTS]);
                let (mut locals, sd) = ([Slopes::default(); POINTS], guide.variance.sqrt());
                for (point, rule) in points.iter_mut().zip(RULE.iter()) {
                    *point = guide.mean + sd * rule.0;
                }
                response.slopes(answers, &points, &mut locals);
                let rate = Lanes::all(0.5) / cavity.variance;
                for (k, rule) in RULE.iter().enumerate() {
                    let gap = points[k] - cavity.mean;
                    chances[k] = locals[k].log + Lanes::all(rule.1) - gap * gap * rate;
                }
                let (top, total) = Lanes::normalise(&mut chances);
                let (mut shift, mut square) = (Lanes::ZERO, Lanes::ZERO);
                for (&chance, rule) in chances.iter().zip(RULE.iter()) {
                    shift += chance * rule.0;
                    square += chance * (rule.0 * rule.0);
                }
                // A rule that has missed the distribution, or is too coarse for it, only shows the way.
                let spread = Lanes::each(
                    #[inline(always)]
                    |k| match shift.0[k].abs() > 3.0 {
                        true => 1.0,
                        false => square.0[k] - shift.0[k] * shift.0[k],
                    },
                );
                let tilted = Tilted {
                    log: top + (total * (guide.variance * rate * 2.0).abs().sqrt()).ln(),
                    moments: Normal {
                        mean: guide.mean + sd * shift,
                        variance: guide.variance * spread.max(Lanes::all(0.04)),
                    },
                };
                Self {
                    points,
                    chances,
                    locals,
                    tilted,
                }
            },
        )
    }

    pub fn shape(
        &self,
        response: &(impl Response + ?Sized),
        answers: &Answers,
        curved: bool,
    ) -> Shape {
        let mut curves = vec![Curves::default(); usize::from(curved) * POINTS];
        response.curves(answers, &self.points, &mut curves);
        vectorised(
            #[inline(always)]
            || {
                let (Tilted { log, moments }, mut shape) = (self.tilted, Shape::default());
                let scale = Lanes::ONE / moments.variance.sqrt();
                shape.log = log;
                for (local, &chance) in self.locals.iter().zip(&self.chances) {
                    for i in 0..3 {
                        shape.own[i][0] += chance * local.slope[1 + i];
                    }
                }
                for (k, local) in self.locals.iter().enumerate() {
                    let (z, mut power) = ((self.points[k] - moments.mean) * scale, self.chances[k]);
                    let gaps = [0, 1, 2].map(
                        #[inline(always)]
                        |i| local.slope[1 + i] - shape.own[i][0],
                    );
                    for n in 1..5 {
                        power *= z;
                        for (own, gap) in shape.own.iter_mut().zip(gaps) {
                            own[n] += power * gap;
                        }
                        shape.powers[n - 1] += power * z * z;
                    }
                    for (i, row) in shape.curve.iter_mut().enumerate().filter(|_| curved) {
                        for (j, entry) in row.iter_mut().enumerate() {
                            *entry +=
                                self.chances[k] * (curves[k].at(1 + i, 1 + j) + gaps[i] * gaps[j]);
                        }
                    }
                }
                shape
            },
        )
    }
}
