//! Product rules for independent standard normal factors.

use std::sync::OnceLock;

use crate::gauss::hermite;
use crate::lanes::{LANES, Lanes};

/// By the number of factors, the points for each in ever finer rules.
pub const RULES: [&[usize]; 4] = [
    &[1],
    &[11, 17, 25, 41, 61],
    &[7, 11, 15, 21, 31, 45, 61],
    &[5, 7, 9, 13, 17],
];

const MOST_POINTS: usize = 61;

/// The points lie side by side in lanes. Those that fill the last ones have no weight.
pub struct Grid {
    /// By factor.
    pub points: Vec<Vec<Lanes>>,
    /// Each point's log weight over the normal density there.
    pub logs: Vec<Lanes>,
}

impl Grid {
    pub fn of(factors: usize, points: usize) -> &'static Self {
        type ByPoints = [OnceLock<Grid>; MOST_POINTS + 1];
        static GRIDS: [ByPoints; RULES.len()] =
            [const { [const { OnceLock::new() }; MOST_POINTS + 1] }; RULES.len()];
        GRIDS[factors][points].get_or_init(|| Self::new(factors, points))
    }

    fn new(factors: usize, points: usize) -> Self {
        let (rule, count) = (hermite(points), points.pow(factors as u32));
        let node = |k: usize, point: usize| rule[point / points.pow(k as u32) % points];
        let each = |value: &dyn Fn(usize) -> f64| {
            (0..count)
                .step_by(LANES)
                .map(|first| Lanes::each(|k| value(first + k)))
                .collect()
        };
        let log = |point: usize| match point < count {
            true => ((0..factors)
                .map(|k| node(k, point))
                .map(|(x, weight)| weight.ln() + 0.5 * x * x))
            .sum(),
            false => -1e300,
        };
        Self {
            points: (0..factors)
                .map(|k| each(&|point| node(k, point).0))
                .collect(),
            logs: each(&log),
        }
    }
}
