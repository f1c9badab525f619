//! Random divisions of the persons into classes, from which a search starts.
//!
//! A person is placed by their scores, under one class, in the parameters that may differ between
//! classes, whitened by the information. Distances between such places depend on no unit, origin
//! or order, and they allow for missing scores and own times.

use faer::Mat;
use statrs::statistics::Statistics;

use crate::data::Roster;
use crate::linalg::{Cholesky, add_scaled, dot, eigen};
use crate::persons::Shares;
use crate::random::Stream;

/// In a fresh division, a person has this share of the nearest class.
const NEAREST_SHARE: f64 = 0.9;

const PURSUIT_STEPS: usize = 8;

pub struct Places {
    /// A column for each person.
    points: Mat<f64>,
    /// How many of the rows come from paths. The rest come from covariances.
    paths: usize,
    /// The persons by their distance from the centre, which makes draws independent of the rows' order.
    order: Vec<usize>,
    /// Each person's first principal component, if the classes may differ in the items' parameters.
    principal_scores: Option<Vec<f64>>,
}

/// The rows that one start looks at.
#[derive(Clone, Copy)]
struct Space<'a> {
    places: &'a Places,
    rows: [usize; 2],
}

impl Places {
    pub fn new(points: Mat<f64>, paths: usize, principal_scores: Option<Vec<f64>>) -> Self {
        let lengths: Vec<f64> = points.col_iter().map(|point| point.norm_l2()).collect();
        let mut order: Vec<usize> = (0..points.ncols()).collect();
        order.sort_unstable_by(|&a, &b| lengths[a].total_cmp(&lengths[b]));
        Self {
            points,
            paths,
            order,
            principal_scores,
        }
    }

    /// Marks about `count` persons, drawn at random.
    pub fn sample(&self, count: usize, noise: &mut Stream) -> Vec<bool> {
        let (mut kept, share) = (
            vec![false; self.order.len()],
            count as f64 / self.order.len() as f64,
        );
        (self.order.iter()).for_each(|&person| kept[person] = noise.uniform() < share);
        kept
    }

    pub fn subset(&self, kept: &[bool]) -> Self {
        let persons: Vec<usize> = (0..kept.len()).filter(|&person| kept[person]).collect();
        let point = |i, k: usize| self.points[(i, persons[k])];
        Self::new(
            Mat::from_fn(self.points.nrows(), persons.len(), point),
            self.paths,
            (self.principal_scores.as_ref())
                .map(|scores| persons.iter().map(|&person| scores[person]).collect()),
        )
    }

    fn space(&self, noise: &mut Stream) -> Space<'_> {
        let (all, chance) = (self.points.nrows(), noise.uniform());
        let rows = match self.paths {
            paths if paths > 0 && (paths == all || chance < 0.5) => [0, paths],
            paths if paths < all && chance > 0.8 => [paths, all],
            _ => [0, all],
        };
        Space { places: self, rows }
    }

    /// Divides the persons by their distances, which half the time are stretched along a random line.
    pub fn divide(&self, classes: usize, noise: &mut Stream) -> Shares {
        let space = self.space(noise);
        let along = space.projections(&space.line(&vec![1.0; self.order.len()], noise));
        let stretch = (3.0 * noise.uniform()).powi(2) * f64::from(noise.uniform() < 0.5);
        self.around_centres(classes, noise, |centre| {
            let mut distances = space.distances(space.of(centre));
            (distances.iter_mut().zip(&along)).for_each(|(distance, place)| {
                *distance += stretch * (place - along[centre]).powi(2)
            });
            distances
        })
    }

    /// Divides the persons along a line on which they look least normal. Distances alone would miss
    /// sharp modes in one item beside broad differences in the others.
    pub fn divide_at_modes(&self, classes: usize, noise: &mut Stream) -> Shares {
        let rows = [
            0,
            if self.paths > 0 {
                self.paths
            } else {
                self.points.nrows()
            },
        ];
        let along = Space { places: self, rows }.pursue(noise);
        self.divide_along(&along, classes, noise)
    }

    /// Divides the persons along the first principal component. One class's factor absorbs a
    /// difference in that direction, and whitening then hides it among the other parameters.
    pub fn divide_by_principal_scores(&self, classes: usize, noise: &mut Stream) -> Option<Shares> {
        Some(self.divide_along(self.principal_scores.as_ref()?, classes, noise))
    }

    fn divide_along(&self, along: &[f64], classes: usize, noise: &mut Stream) -> Shares {
        self.around_centres(classes, noise, |centre| {
            (along.iter().map(|place| (place - along[centre]).powi(2))).collect()
        })
    }

    /// Everyone goes to the nearest of some persons who lie apart (k-means++). `from` gives
    /// everyone's squared distance from one person.
    fn around_centres(
        &self,
        classes: usize,
        noise: &mut Stream,
        from: impl Fn(usize) -> Vec<f64>,
    ) -> Shares {
        let (mut nearest, mut distances) = (vec![0; self.order.len()], vec![1.0; self.order.len()]);
        for class in 0..classes {
            for (person, distance) in from(self.draw(&distances, noise)).into_iter().enumerate() {
                if class == 0 || distance < distances[person] {
                    (nearest[person], distances[person]) = (class, distance);
                }
            }
        }
        let rest = (1.0 - NEAREST_SHARE) / classes as f64;
        let share = |near: bool| rest + NEAREST_SHARE * f64::from(near);
        (0..classes)
            .map(|class| nearest.iter().map(|&near| share(near == class)).collect())
            .collect()
    }

    /// A person, with chances in proportion to `weights`.
    fn draw(&self, weights: &[f64], noise: &mut Stream) -> usize {
        self.order[noise.choose(self.order.iter().map(|&person| weights[person]))]
    }

    /// Gives the empty class `target` one side of a random cut through another class.
    pub fn split(&self, shares: &mut Shares, target: usize, noise: &mut Stream) {
        let space = self.space(noise);
        let sizes: Vec<f64> = (shares.iter())
            .map(|class| class.iter().sum::<f64>().sqrt())
            .collect();
        let donor = noise.choose(sizes.iter().copied());
        let along = space.projections(&space.line(&shares[donor], noise));
        let cut = along[self.draw(&shares[donor], noise)];
        for (person, &place) in along.iter().enumerate() {
            let moved = shares[donor][person] * if place >= cut { 0.98 } else { 0.02 };
            shares[target][person] = moved;
            shares[donor][person] -= moved;
        }
    }

    /// Gives the empty class `target` the neighbours of a person, at least `least` of them. The
    /// further a person lies from every class, the likelier they are to be chosen.
    pub fn gather(&self, shares: &mut Shares, target: usize, least: f64, noise: &mut Stream) {
        let (space, count) = (self.space(noise), self.order.len());
        let mut remoteness = vec![f64::NEG_INFINITY; count];
        for class in (0..shares.len()).filter(|&class| class != target) {
            let distances = space.distances(&space.centre(&shares[class]));
            (remoteness.iter_mut().zip(distances)).for_each(|(own, new)| *own = own.max(-new));
        }
        let log_uniform = |low: f64, high: f64, noise: &mut Stream| {
            (low * (high / low).max(1.0).powf(noise.uniform())).min(count as f64) as usize
        };
        let centre = ranked(&remoteness, log_uniform(1.0, count as f64, noise) - 1);
        let distances = space.distances(space.of(centre));
        let size = log_uniform(least, count as f64 / (2 * shares.len()) as f64, noise);
        let reach = distances[ranked(&distances, size - 1)];
        for person in (0..count).filter(|&person| distances[person] <= reach) {
            (shares.iter_mut().enumerate())
                .for_each(|(class, own)| own[person] = f64::from(class == target));
        }
    }
}

/// Each person's score on the first principal component of the standardized outcomes, with missing
/// values at their means.
pub fn compute_principal_scores(roster: &Roster, outcome_count: usize) -> Option<Vec<f64>> {
    let mut data = Mat::<f64>::zeros(roster.persons, outcome_count);
    for (row, person) in roster.iter().enumerate() {
        (0..outcome_count).for_each(|i| data[(row, i)] = person.scores[i]);
        (person.missing.iter()).for_each(|&i| data[(row, i)] = f64::NAN);
    }
    for i in 0..outcome_count {
        let column = data.col_as_slice_mut(i);
        let observed = || column.iter().filter(|value| !value.is_nan());
        let (mean, sd) = (observed().mean(), observed().std_dev());
        for value in column {
            *value = Some((*value - mean) / sd)
                .filter(|z| z.is_finite())
                .unwrap_or(0.0);
        }
    }
    let (_, vectors) = eigen((data.transpose() * &data).as_ref())?;
    Some(
        (&data * vectors.col(outcome_count - 1))
            .iter()
            .copied()
            .collect(),
    )
}

/// The place of the value that has `rank` smaller ones.
fn ranked(values: &[f64], rank: usize) -> usize {
    let mut places: Vec<usize> = (0..values.len()).collect();
    *(places.select_nth_unstable_by(rank, |&a, &b| values[a].total_cmp(&values[b]))).1
}

/// Empties `class`, whose persons go to the others in proportion to their shares.
pub fn dissolve(shares: &mut Shares, class: usize) {
    shares[class].fill(0.0);
    let mut totals = vec![f64::MIN_POSITIVE; shares[0].len()];
    (shares.iter()).for_each(|own| add_scaled(&mut totals, 1.0, own));
    for own in shares {
        (own.iter_mut().zip(&totals)).for_each(|(share, total)| *share /= total);
    }
}

impl<'a> Space<'a> {
    fn of(self, person: usize) -> &'a [f64] {
        &self.places.points.col_as_slice(person)[self.rows[0]..self.rows[1]]
    }

    fn each(self) -> impl Iterator<Item = &'a [f64]> {
        (0..self.places.order.len()).map(move |person| self.of(person))
    }

    fn centre(self, weights: &[f64]) -> Vec<f64> {
        let mut centre = vec![0.0; self.rows[1] - self.rows[0]];
        let scale = weights.iter().sum::<f64>().recip();
        (self.each().zip(weights))
            .for_each(|(at, weight)| add_scaled(&mut centre, scale * weight, at));
        centre
    }

    fn distances(self, from: &[f64]) -> Vec<f64> {
        let distance = |at: &[f64]| at.iter().zip(from).map(|(a, b)| (a - b).powi(2)).sum();
        self.each().map(distance).collect()
    }

    /// The direction between two persons, who are drawn by `weights`.
    fn line(self, weights: &[f64], noise: &mut Stream) -> Vec<f64> {
        let mut line = self.of(self.places.draw(weights, noise)).to_vec();
        add_scaled(&mut line, -1.0, self.of(self.places.draw(weights, noise)));
        let length = dot(&line, &line).sqrt().max(f64::MIN_POSITIVE);
        line.iter().map(|part| part / length).collect()
    }

    fn projections(self, line: &[f64]) -> Vec<f64> {
        self.each().map(|at| dot(at, line)).collect()
    }

    /// Everyone's place along a direction of extreme non-normality, by Hyvärinen's fixed-point
    /// iteration from a random line. Scores have means of 0.
    fn pursue(self, noise: &mut Stream) -> Vec<f64> {
        let points = self.places.points.get(self.rows[0]..self.rows[1], ..);
        let count = points.ncols() as f64;
        let mut line = self.line(&vec![1.0; points.ncols()], noise);
        if let Some(spread) = Cholesky::with_ridge((points * points.transpose()).as_ref(), 1e-8) {
            line = spread.solve_vector(&line);
            for _ in 0..PURSUIT_STEPS {
                let along = self.projections(&line);
                let scale = (count / dot(&along, &along)).sqrt();
                let (mut pull, mut bend) = (vec![0.0; line.len()], 0.0);
                for (at, place) in self.each().zip(along) {
                    let damping = (1.0 + (scale * place).powi(2)).sqrt().recip();
                    add_scaled(&mut pull, scale * place * damping, at);
                    bend += damping.powi(3) / count;
                }
                let before = std::mem::replace(&mut line, spread.solve_vector(&pull));
                add_scaled(&mut line, -bend * scale, &before);
            }
        }
        self.projections(&line)
    }
}
