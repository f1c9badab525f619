//! The polychoric, polyserial or Pearson correlation of two outcomes, given their margins.

use faer::Mat;

use super::Responses;
use super::margin::{Margin, normal_slopes};
use crate::family::Link;
use crate::gauss::{Bivariate, FAR, normal_below, normal_density};

/// Correlations stop here, where a sparse table would take them to 1.
const LARGEST: f64 = 0.999;

pub struct Pair {
    pub rho: f64,
    /// The information about `rho`.
    pub information: f64,
    /// For each margin, how its estimates' errors carry over into `rho`'s score.
    pub carry: [Vec<f64>; 2],
    /// The score at each pair of ranks, if the pair is a table.
    cells: Option<Mat<f64>>,
}

/// Persons who give the same two answers.
#[derive(Clone, Copy, Default)]
struct Case {
    /// For each margin, a person who gives that answer.
    persons: [usize; 2],
    weight: f64,
}

/// A case's score in the correlation, and its derivatives in each margin's two coordinates.
type Slopes = (f64, [[f64; 2]; 2]);

impl Pair {
    /// `None` if nobody has both.
    pub fn new(data: &Responses, margins: [&Margin; 2]) -> Option<Self> {
        let is_table = margins.iter().all(|margin| margin.is_table());
        let cases = list_cases(data, margins);
        (!cases.is_empty()).then_some(())?;

        let score = |rho: f64| {
            let reader = Reader::new(margins, rho, is_table);
            let scores = cases
                .iter()
                .map(|case| (case.weight, reader.slopes(case.persons, false).0));
            scores.fold((0.0, 0.0), |(sum, squares), (weight, score)| {
                (sum + weight * score, squares + weight * score * score)
            })
        };
        let rho = filled_two_by_two(margins, &cases, is_table).unwrap_or_else(|| root(score));
        Self::from_cases(margins, rho, &cases)
    }

    /// The pair at a model's correlation `rho`. A table has its expected information, which unlike
    /// the observed one does not covary with the score.
    pub fn evaluate_at(data: &Responses, margins: [&Margin; 2], rho: f64) -> Option<Self> {
        let (rho, mut cases) = (rho.clamp(-LARGEST, LARGEST), list_cases(data, margins));
        if margins.iter().all(|margin| margin.is_table()) {
            let total_weight: f64 = cases.iter().map(|case| case.weight).sum();
            let [rows, columns] = margins.map(|margin| {
                let find_person = |rank| margin.ranks.iter().position(|&other| other == rank);
                (0..margin.categories.len())
                    .filter_map(find_person)
                    .collect::<Vec<_>>()
            });
            let reader = Reader::new(margins, rho, true);
            let build_case = |persons: [usize; 2]| Case {
                weight: total_weight * reader.compute_probability(persons)[0].max(0.0),
                persons,
            };
            cases = (rows
                .iter()
                .flat_map(|&i| columns.iter().map(move |&j| [i, j])))
            .map(build_case)
            .collect();
        }
        Self::from_cases(margins, rho, &cases)
    }

    fn from_cases(margins: [&Margin; 2], rho: f64, cases: &[Case]) -> Option<Self> {
        let [a, b] = margins;
        let is_table = a.is_table() && b.is_table();
        let reader = Reader::new(margins, rho, is_table);
        let mut pair = Self {
            rho,
            information: 0.0,
            carry: margins.map(|margin| vec![0.0; margin.estimates.len()]),
            cells: is_table.then(|| Mat::zeros(a.categories.len() + 1, b.categories.len() + 1)),
        };
        for &Case { persons, weight } in cases {
            let (score, local) = reader.slopes(persons, true);
            pair.information += weight * score * score;
            for (side, carry) in pair.carry.iter_mut().enumerate() {
                margins[side].spread(persons[side], local[side], |k, share| {
                    carry[k] += weight * score * share
                });
            }
            (pair.cells.iter_mut())
                .for_each(|cells| cells[(a.ranks[persons[0]], b.ranks[persons[1]])] = score);
        }
        (pair.information > 0.0).then_some(pair)
    }

    /// Writes the scores of the persons from `first` on, and 0 for one who lacks either outcome.
    pub fn write_scores(&self, margins: [&Margin; 2], first: usize, target: &mut [f64]) {
        let [a, b] = margins;
        if let Some(cells) = &self.cells {
            let ranks = a.ranks[first..].iter().zip(&b.ranks[first..]);
            return (target.iter_mut().zip(ranks)).for_each(|(own, (&i, &j))| *own = cells[(i, j)]);
        }
        let reader = Reader::new(margins, self.rho, false);
        for (person, target) in (first..).zip(target) {
            *target = match (a.scores[person] + b.scores[person]).is_nan() {
                true => 0.0,
                false => reader.slopes([person; 2], false).0,
            };
        }
    }
}

fn list_cases(data: &Responses, [a, b]: [&Margin; 2]) -> Vec<Case> {
    match a.is_table() && b.is_table() {
        true => tabulate([a, b], &data.weights),
        false => (a.persons().filter(|&person| !b.scores[person].is_nan()))
            .map(|person| Case {
                persons: [person; 2],
                weight: data.weights[person],
            })
            .collect(),
    }
}

fn tabulate([a, b]: [&Margin; 2], weights: &[f64]) -> Vec<Case> {
    let (rows, width) = (a.categories.len(), b.categories.len() + 1);
    let mut cells = vec![Case::default(); (rows + 1) * width];
    for (person, ((i, j), weight)) in a.ranks.iter().zip(&b.ranks).zip(weights).enumerate() {
        let cell = &mut cells[i * width + j];
        (cell.persons, cell.weight) = ([person; 2], cell.weight + weight);
    }
    let answered = cells
        .chunks(width)
        .take(rows)
        .flat_map(|row| &row[..width - 1]);
    answered.filter(|cell| cell.weight > 0.0).copied().collect()
}

/// A 2 by 2 table with one empty cell would give 1 or -1. As in lavaan and Mplus, that cell gets
/// half a person, and the margins are kept.
fn filled_two_by_two([a, b]: [&Margin; 2], cases: &[Case], is_table: bool) -> Option<f64> {
    (is_table && a.categories.len() == 2 && b.categories.len() == 2 && cases.len() == 3)
        .then_some(())?;
    let mut counts = [[0.0; 2]; 2];
    cases
        .iter()
        .for_each(|case| counts[a.ranks[case.persons[0]]][b.ranks[case.persons[1]]] = case.weight);
    let gain = if counts[0][0] * counts[1][1] == 0.0 {
        0.5
    } else {
        -0.5
    };
    let ends = |margin: &Margin, rank: usize| {
        [[-FAR, margin.estimates[0]], [margin.estimates[0], FAR]][rank]
    };
    Some(root(|rho| {
        let (bivariate, mut sums) = (Bivariate::new(rho), (0.0, 0.0));
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let count = f64::max(counts[i][j] + if i == j { gain } else { -gain }, 0.0);
            let (first, second) = (ends(a, i), ends(b, j));
            let chance = rectangle(first, second, |x, y| bivariate.below(x, y)).max(LEAST_CHANCE);
            let score = rectangle(first, second, |x, y| bivariate.density(x, y)) / chance;
            sums = (sums.0 + count * score, sums.1 + count * score * score);
        }
        sums
    }))
}

/// The correlation at which the summed score is 0, by secants inside a shrinking bracket.
/// `score` also gives the sum of squares, for the first step.
fn root(score: impl Fn(f64) -> (f64, f64)) -> f64 {
    let (mut low, mut high, mut rho) = (-LARGEST, LARGEST, 0.0);
    let mut last: Option<(f64, f64)> = None;
    for _ in 0..60 {
        let (sum, squares) = score(rho);
        *(if sum > 0.0 { &mut low } else { &mut high }) = rho;
        let slope = last.map_or(squares, |(before, its_sum)| {
            (its_sum - sum) / (rho - before)
        });
        let guess = rho + sum / slope;
        let next = if (low..=high).contains(&guess) && slope > 0.0 {
            guess
        } else {
            0.5 * (low + high)
        };
        if (next - rho).abs() < 1e-9 {
            return next;
        }
        (last, rho) = (Some((rho, sum)), next);
    }
    rho
}

/// Differences of the distribution function are noise below this.
const LEAST_CHANCE: f64 = 1e-14;

fn rectangle<T: Copy>(a: [T; 2], b: [T; 2], corner: impl Fn(T, T) -> f64) -> f64 {
    corner(a[1], b[1]) - corner(a[0], b[1]) - corner(a[1], b[0]) + corner(a[0], b[0])
}

/// The pair's log-likelihood at one correlation.
struct Reader<'a> {
    margins: [&'a Margin<'a>; 2],
    bivariate: Bivariate,
    /// For a table, the distribution function and the density at each pair of thresholds.
    corners: Option<[Mat<f64>; 2]>,
}

impl<'a> Reader<'a> {
    fn new(margins: [&'a Margin<'a>; 2], rho: f64, is_table: bool) -> Self {
        let ([a, b], bivariate) = (margins, Bivariate::new(rho));
        let grid = |corner: &dyn Fn([f64; 2], [f64; 2]) -> f64| {
            Mat::from_fn(a.cuts.len(), b.cuts.len(), |i, j| {
                corner(a.cuts[i], b.cuts[j])
            })
        };
        let corners = is_table.then(|| {
            [
                grid(&|[x, below], [y, other]| below * other + bivariate.excess(x, y)),
                grid(&|[x, _], [y, _]| bivariate.density(x, y)),
            ]
        });
        Self {
            margins,
            bivariate,
            corners,
        }
    }

    /// The margins' derivatives are 0 unless `whole`.
    fn slopes(&self, persons: [usize; 2], whole: bool) -> Slopes {
        let ([a, b], rho) = (self.margins, self.bivariate.rho);
        let (first, second) = (a.point(persons[0]), b.point(persons[1]));
        match (a.is_ordinal(), b.is_ordinal()) {
            (true, true) => self.polychoric(persons, [first, second], whole),
            (false, true) => polyserial(rho, first, second),
            (true, false) => {
                let (score, [continuous, ordinal]) = polyserial(rho, second, first);
                (score, [ordinal, continuous])
            }
            (false, false) => {
                let (x, y, rest) = (first[0], second[0], 1.0 - rho * rho);
                let score = rho / rest
                    + (x * y * (1.0 + rho * rho) - rho * (x * x + y * y)) / (rest * rest);
                (
                    score,
                    [
                        normal_slopes(first, (rho * y - x) / rest),
                        normal_slopes(second, (rho * x - y) / rest),
                    ],
                )
            }
        }
    }

    /// The probability of two ordinal answers, and its derivative in the correlation.
    fn compute_probability(&self, persons: [usize; 2]) -> [f64; 2] {
        match &self.corners {
            Some(corners) => {
                let [i, j] = [0, 1].map(|side| self.margins[side].ranks[persons[side]]);
                [0, 1].map(|k| rectangle([i, i + 1], [j, j + 1], |i, j| corners[k][(i, j)]))
            }
            None => {
                let [first, second] = [0, 1].map(|side| self.margins[side].point(persons[side]));
                [Bivariate::below, Bivariate::density].map(|function| {
                    rectangle(first, second, |x, y| function(&self.bivariate, x, y))
                })
            }
        }
    }

    fn polychoric(
        &self,
        persons: [usize; 2],
        [first, second]: [[f64; 2]; 2],
        whole: bool,
    ) -> Slopes {
        let [chance, slope] = self.compute_probability(persons);
        let rho = self.bivariate.rho;
        // An answer that this correlation all but rules out argues strongly for a weaker one.
        if chance < LEAST_CHANCE {
            return (-rho.signum() * 30.0 / (1.0 - rho * rho), [[0.0; 2]; 2]);
        }
        let edge = |at: f64, other: [f64; 2]| {
            let [low, high] =
                other.map(|end| normal_below((end - rho * at) / (1.0 - rho * rho).sqrt()));
            normal_density(at) * (high - low) / chance
        };
        let ends = |own: [f64; 2], other| {
            if whole {
                [-edge(own[0], other), edge(own[1], other)]
            } else {
                [0.0; 2]
            }
        };
        (slope / chance, [ends(first, second), ends(second, first)])
    }
}

fn polyserial(rho: f64, continuous: [f64; 2], ends: [f64; 2]) -> Slopes {
    let (z, rest) = (continuous[0], (1.0 - rho * rho).sqrt());
    let slope = Link::Probit
        .interval(ends.map(|end| (end - rho * z) / rest))
        .slope;
    let score = (slope[0] * (rho * ends[0] - z) + slope[1] * (rho * ends[1] - z)) / rest.powi(3);
    let residual = -rho * (slope[0] + slope[1]) / rest - z;
    (
        score,
        [
            normal_slopes(continuous, residual),
            slope.map(|end| end / rest),
        ],
    )
}
