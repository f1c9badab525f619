//! One set of answers, integrated over the factors by adaptive Gauss-Hermite quadrature.

use faer::Mat;

use super::grid::Grid;
use super::reduced::{Reduced, Reduction};
use crate::data::Person;
use crate::family::{self, Answer, Curves, EXPECTED, Slopes, VARIANCE};
use crate::lanes::{LANES, Lanes, vectorised};
use crate::linalg::{Cholesky, add_lower_product, add_scaled, dot};

/// One person's answers and predictors, with what follows from them.
pub struct Answers {
    /// Each answered item, with its score.
    given: Vec<(usize, Answer)>,
    /// The predictors and then the posterior's mode, and a root of its covariance: they place the grid.
    centre: Vec<f64>,
    root: Mat<f64>,
    pub log_likelihood: f64,
    /// Its gradient in the reduced vector.
    pub scores: Vec<f64>,
    /// The predictors, and then the factors' posterior mean.
    pub mean: Vec<f64>,
    pub covariance: Mat<f64>,
}

/// What one model and one rule share between persons.
pub struct Integrand<'a> {
    pub reduction: &'a Reduction<'a>,
    pub reduced: &'a Reduced,
    pub grid: &'a Grid,
}

/// A person's grid, each in as many lanes as it has points.
#[derive(Default)]
pub struct Points {
    /// Factor by factor.
    factors: Vec<Lanes>,
    chances: Vec<Lanes>,
    /// Answer by answer.
    expected: Vec<Lanes>,
    locals: Vec<Slopes>,
}

/// A number in the reduced vector that moves a density's `argument` at the rate `size`, or else at
/// the rate of a `factor`.
struct Argument {
    place: usize,
    argument: usize,
    size: f64,
    factor: Option<usize>,
}

impl Points {
    /// `values` at the points, times the rate at which `own` moves its argument.
    #[inline(always)]
    fn times(&self, own: &Argument, chunk: usize, values: Lanes) -> Lanes {
        match own.factor {
            Some(factor) => values * self.factors[factor * self.chances.len() + chunk],
            None => values * own.size,
        }
    }
}

impl Answers {
    pub fn new(person: &Person, integrand: &Integrand, points: &mut Points) -> Self {
        let (items, d) = (&integrand.reduced.items, integrand.reduction.sources.len());
        let (scores, predictors) = person.scores.split_at(items.len());
        let seen = (0..items.len()).filter(|item| !person.missing.contains(item));
        let mut found = Self {
            given: (seen.map(|i| (i, items[i].response().answer(scores[i], &items[i])))).collect(),
            centre: [predictors, &vec![0.0; d]].concat(),
            root: Mat::identity(d, d),
            log_likelihood: 0.0,
            scores: vec![0.0; integrand.reduction.length],
            mean: Vec::new(),
            covariance: Mat::zeros(d, d),
        };
        found.adapt(integrand);
        vectorised(
            #[inline(always)]
            || found.integrate(integrand, points),
        );
        found
    }

    #[inline(always)]
    fn integrate(&mut self, integrand: &Integrand, points: &mut Points) {
        self.log_likelihood = self.fill(integrand, points);
        let (chunks, d) = (points.chances.len(), self.root.nrows());
        let mut arguments = Vec::new();
        for (a, locals) in points.locals.chunks_exact(chunks).enumerate() {
            self.list_arguments(a, integrand, &mut arguments);
            for own in &arguments {
                let mut sum = Lanes::ZERO;
                for (chunk, (local, &chance)) in locals.iter().zip(&points.chances).enumerate() {
                    sum += points.times(own, chunk, chance * local.slope[own.argument]);
                }
                self.scores[own.place] = sum.sum();
            }
        }
        self.mean = self.centre[..self.centre.len() - d].to_vec();
        for (j, own) in points.factors.chunks_exact(chunks).enumerate() {
            let mean = Lanes::dot(own, &points.chances).sum();
            self.mean.push(mean);
            for (k, other) in points.factors.chunks_exact(chunks).enumerate() {
                let mut sum = Lanes::ZERO;
                for ((&own, &other), &chance) in own.iter().zip(other).zip(&points.chances) {
                    sum += (own - Lanes::all(mean)) * other * chance;
                }
                self.covariance[(k, j)] = sum.sum();
            }
        }
    }

    /// Those of the answer with the number `a`.
    fn list_arguments(&self, a: usize, integrand: &Integrand, list: &mut Vec<Argument>) {
        let ((item, answer), known) = (&self.given[a], self.centre.len() - self.root.nrows());
        let layout = integrand.reduction.items[*item];
        let plain = |place, argument| Argument {
            place,
            argument,
            size: 1.0,
            factor: None,
        };
        list.clear();
        list.extend((0..2).filter_map(|k| Some(plain(layout.first + answer.places[k]?, 2 + k))));
        list.push(plain(layout.variance, VARIANCE));
        list.extend(self.centre.iter().enumerate().map(|(j, &size)| Argument {
            size,
            factor: j.checked_sub(known),
            ..plain(layout.first_slope() + j, EXPECTED)
        }));
    }

    /// Moves the grid to the posterior's mode. Where a density curves upwards, it counts as flat.
    fn adapt(&mut self, integrand: &Integrand) {
        let (d, reduced) = (self.root.nrows(), integrand.reduced);
        let known = self.centre.len() - d;
        let (mut best, mut step) = (f64::NEG_INFINITY, vec![0.0; d]);
        for _ in (0..200).take_while(|_| d > 0) {
            let mut gradient: Vec<f64> = self.centre[known..].iter().map(|x| -x).collect();
            let (mut log, mut curvature) =
                (-0.5 * dot(&gradient, &gradient), Mat::<f64>::identity(d, d));
            for (item, answer) in &self.given {
                let slopes = &reduced.values[integrand.reduction.items[*item].first_slope()..];
                let local =
                    (reduced.items[*item].response()).local(answer, dot(slopes, &self.centre));
                let loadings = &slopes[known..][..d];
                log += local.log;
                add_scaled(&mut gradient, local.slope[EXPECTED], loadings);
                for (j, loading) in loadings.iter().enumerate() {
                    let bend = -local.curve[EXPECTED][EXPECTED].min(0.0) * loading;
                    add_scaled(curvature.col_as_slice_mut(j), bend, loadings);
                }
            }
            if log < best {
                step.iter_mut().for_each(|part| *part *= 0.5);
                add_scaled(&mut self.centre[known..], -1.0, &step);
                continue;
            }
            let Some(factor) = Cholesky::new(curvature.as_ref()) else {
                break;
            };
            (best, step) = (log, factor.solve_vector(&gradient));
            let share = dot(&step, &step).sqrt().max(1.0).recip();
            step.iter_mut().for_each(|part| *part *= share);
            add_scaled(&mut self.centre[known..], 1.0, &step);
            if dot(&step, &gradient) < 1e-7 {
                (factor.lower().transpose()).solve_upper_triangular_in_place(self.root.as_mut());
                break;
            }
        }
    }

    /// Evaluates the answers on the grid, and returns the log-likelihood.
    #[inline(always)]
    fn fill(&self, integrand: &Integrand, points: &mut Points) -> f64 {
        let Integrand {
            reduction,
            reduced,
            grid,
        } = *integrand;
        let (d, chunks) = (self.root.nrows(), grid.logs.len());
        let (predictors, mode) = self.centre.split_at(self.centre.len() - d);
        let Points {
            factors,
            chances,
            expected,
            locals,
        } = points;
        chances.clone_from(&grid.logs);
        factors.resize(d * chunks, Lanes::ZERO);
        for (j, factor) in factors.chunks_exact_mut(chunks).enumerate() {
            factor.fill(Lanes::all(mode[j]));
            for (k, own) in grid.points.iter().enumerate().skip(j) {
                Lanes::add_scaled(factor, Lanes::all(self.root[(j, k)]), own);
            }
            for (log, &own) in chances.iter_mut().zip(&*factor) {
                *log -= own * own * 0.5;
            }
        }
        expected.resize(self.given.len() * chunks, Lanes::ZERO);
        locals.resize(expected.len(), Slopes::default());
        let each = expected
            .chunks_exact_mut(chunks)
            .zip(locals.chunks_exact_mut(chunks));
        for ((expected, locals), (item, answer)) in each.zip(&self.given) {
            let slopes = &reduced.values[reduction.items[*item].first_slope()..];
            expected.fill(Lanes::all(dot(slopes, predictors)));
            for (factor, &loading) in factors
                .chunks_exact(chunks)
                .zip(&slopes[predictors.len()..])
            {
                Lanes::add_scaled(expected, Lanes::all(loading), factor);
            }
            let answers = family::Answers::new(
                #[inline(always)]
                |_| *answer,
            );
            (reduced.items[*item].response()).slopes(&answers, expected, locals);
            for (log, local) in chances.iter_mut().zip(&*locals) {
                *log += local.log;
            }
        }
        let (tops, totals) = Lanes::normalise(chances);
        let top = tops.0.into_iter().fold(f64::NEG_INFINITY, f64::max);
        let shares = (tops - Lanes::all(top)).exp() * totals;
        let total = shares.sum();
        for chance in chances.iter_mut() {
            *chance = (*chance * shares * total.recip()).max(Lanes::all(1e-100));
        }
        // A density that is not defined spoils the sum of the logarithms, which the shares would hide.
        let spoilt: f64 = locals
            .iter()
            .step_by(chunks)
            .map(|local| local.log.0[0] * 0.0)
            .sum();
        top + total.ln() + spoilt + (0..d).map(|k| self.root[(k, k)].ln()).sum::<f64>()
    }

    /// Adds `weight` times minus the Hessian to the lower triangle of `information`, by Louis's
    /// identity. It counts only the reduced vector's numbers that `can_move`.
    pub fn add_information(
        &self,
        (integrand, points): (&Integrand, &mut Points),
        can_move: &[bool],
        weight: f64,
        information: &mut Mat<f64>,
    ) {
        vectorised(
            #[inline(always)]
            || {
                self.fill(integrand, points);
                let chunks = points.chances.len();
                let (mut arguments, mut places, mut spread) = (Vec::new(), Vec::new(), Vec::new());
                let (mut curves, mut roots) =
                    (vec![Curves::default(); chunks], points.chances.clone());
                for root in &mut roots {
                    *root = root.sqrt();
                }
                for (a, (item, answer)) in self.given.iter().enumerate() {
                    self.list_arguments(a, integrand, &mut arguments);
                    arguments.retain(|own| can_move[own.place]);
                    let (answers, own) = (
                        family::Answers::new(
                            #[inline(always)]
                            |_| *answer,
                        ),
                        a * chunks..(a + 1) * chunks,
                    );
                    (integrand.reduced.items[*item].response()).curves(
                        &answers,
                        &points.expected[own.clone()],
                        &mut curves,
                    );
                    for (k, one) in arguments.iter().enumerate() {
                        places.push(one.place);
                        for (chunk, local) in points.locals[own.clone()].iter().enumerate() {
                            let gap = points.times(one, chunk, local.slope[one.argument])
                                - Lanes::all(self.scores[one.place]);
                            spread.extend((gap * roots[chunk]).0);
                        }
                        for other in &arguments[..=k] {
                            let mut sum = Lanes::ZERO;
                            for (chunk, (curves, &chance)) in
                                curves.iter().zip(&points.chances).enumerate()
                            {
                                let bend = chance * curves.at(one.argument, other.argument);
                                sum += points.times(one, chunk, points.times(other, chunk, bend));
                            }
                            information[(one.place, other.place)] -= weight * sum.sum();
                        }
                    }
                }
                let spread =
                    faer::MatRef::from_column_major_slice(&spread, chunks * LANES, places.len());
                let mut lost = Mat::zeros(places.len(), places.len());
                add_lower_product(lost.as_mut(), weight, spread.transpose(), spread);
                for (j, &column) in places.iter().enumerate() {
                    let target = information.col_as_slice_mut(column);
                    (places.iter().zip(lost.col_as_slice(j)).skip(j))
                        .for_each(|(&row, own)| target[row] -= own);
                }
            },
        );
    }
}
