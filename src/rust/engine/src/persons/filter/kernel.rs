//! Kalman's filter along a schedule, and the smoother back along it, which gives the derivatives.

use std::f64::consts::TAU;
use std::mem::take;

use super::number::Number;
use crate::data::Batch;
use crate::lanes::{Lanes, pair};
use crate::model::schedule::{Schedule, Step};
use crate::model::{Cell, Component, Value};

/// The information in the schedule's parameters. It is a lower triangle by rows, or empty.
pub type Curvature = Vec<Lanes>;
type Solved = crate::persons::queue::Solved<Curvature>;

/// A vector and a symmetric matrix over the slots. Going forward they are the means and covariances.
/// Going back they are `r` and `N`, of which the derivatives in those are `r` and `(r r' - N) / 2`.
struct State<N> {
    vector: Vec<N>,
    matrix: Vec<N>,
}

impl<N: Number> State<N> {
    #[inline(always)]
    fn clear(&mut self, slot: usize) {
        self.vector[slot].clear();
        for other in 0..self.vector.len() {
            self.matrix[pair(slot, other)].clear();
        }
    }

    /// Adds `path` times one slot to another, among the `held` ones.
    #[inline(always)]
    fn add_path(&mut self, [to, from]: [usize; 2], path: &N, held: &[usize]) {
        let mut entry = take(&mut self.vector[to]);
        entry.add_product(1.0, path, &self.vector[from]);
        self.vector[to] = entry;
        // The variance gains the path times the two slots' covariance, before that changes and after.
        self.add_entry([to, from], path, to);
        for &other in held.iter().filter(|&&other| other != to && other != from) {
            self.add_entry([to, from], path, other);
        }
        self.add_entry([to, from], path, from);
        self.add_entry([to, from], path, to);
    }

    #[inline(always)]
    fn add_entry(&mut self, [to, from]: [usize; 2], path: &N, other: usize) {
        let mut entry = take(&mut self.matrix[pair(to, other)]);
        entry.add_product(1.0, path, &self.matrix[pair(from, other)]);
        self.matrix[pair(to, other)] = entry;
    }
}

pub struct Kernel<'a, N> {
    schedule: &'a Schedule,
    theta: &'a [f64],
    outcomes: usize,
    /// Each of the model's parameters' place among the schedule's.
    places: Vec<usize>,
    state: State<N>,
    /// What the way back needs, and how much of it is in use.
    tape: Vec<N>,
    used: usize,
    /// Each path's value and two derivatives, in the order of the steps.
    paths: Vec<[Lanes; 3]>,
    scores: Vec<N>,
    spare: [N; 3],
}

impl<'a, N: Number> Kernel<'a, N> {
    pub fn new(component: &'a Component, theta: &'a [f64]) -> Option<Self> {
        let (schedule, mut places) = (component.schedule()?, vec![0; theta.len()]);
        (schedule.parameters.iter().enumerate()).for_each(|(place, &k)| places[k] = place);
        let zeros = |count: usize| vec![N::new(schedule.parameters.len()); count];
        Some(Self {
            schedule,
            theta,
            outcomes: component.nodes.outcomes,
            places,
            state: State {
                vector: zeros(schedule.slots),
                matrix: zeros(pair(schedule.slots, 0)),
            },
            tape: Vec::new(),
            used: 0,
            paths: Vec::new(),
            scores: zeros(schedule.parameters.len()),
            spare: [(); 3].map(|()| N::new(schedule.parameters.len())),
        })
    }

    pub fn parameters(&self) -> &'a [usize] {
        &self.schedule.parameters
    }

    #[inline(always)]
    fn place(&self, cell: &Cell) -> Option<usize> {
        cell.moved_by().map(|k| self.places[k])
    }

    /// A cell's value with two derivatives.
    #[inline(always)]
    fn read(&self, cell: &Cell, batch: &Batch) -> [Lanes; 3] {
        let mut found = [Lanes::ZERO; 3];
        match cell.value {
            Value::Fixed(value) => found[0] = Lanes::all(value),
            Value::Own { column, .. } => found[0] = batch.own[column],
            Value::Free { factor, .. } => {
                (found[0], found[1]) = (Lanes::all(cell.at(self.theta)), Lanes::all(factor))
            }
            Value::Formula(formula) => {
                let numbers = formula
                    .column
                    .map_or(Lanes::all(formula.typical), |k| batch.own[k]);
                let mut last = (f64::NAN, [0.0; 3]);
                for (k, x) in numbers.0.into_iter().enumerate() {
                    if x != last.0 {
                        last = (x, formula.at(self.theta[formula.parameter], x));
                    }
                    (0..3).for_each(|order| found[order].0[k] = last.1[order]);
                }
            }
        }
        found
    }

    /// Takes `count` more numbers of the tape, and returns the place of the first.
    #[inline(always)]
    fn extend(&mut self, count: usize) -> usize {
        self.used += count;
        if self.tape.len() < self.used {
            self.tape.resize(self.used, N::new(self.scores.len()));
        }
        self.used - count
    }

    /// `None` if somebody's score has no variance. With `expected`, the information is that of each
    /// score given those before it, and there are no scores. Otherwise it is the observed one, if the
    /// numbers carry slopes.
    #[inline(always)]
    pub fn solve(&mut self, batch: &Batch, expected: bool) -> Option<Solved> {
        let mut seen = vec![Lanes::ONE; self.outcomes];
        (batch.gaps.iter()).for_each(|&(i, missing)| seen[i] -= missing);
        let last = seen.iter().rposition(|&who| who != Lanes::ZERO);
        let is_last = |step: &(Step, _)| matches!(step.0, Step::Observe(_, i) if Some(i) == last);
        let steps = &self.schedule.steps[..self
            .schedule
            .steps
            .iter()
            .position(is_last)
            .map_or(0, |k| k + 1)];
        let triangle = pair(self.scores.len(), 0);
        let mut solved = Solved {
            more: vec![Lanes::ZERO; usize::from(expected) * triangle],
            ..Solved::default()
        };
        self.used = 0;
        self.paths.clear();
        for (step, others) in steps {
            self.forward((step, others), batch, &seen, &mut solved)?;
        }
        if expected {
            return Some(solved);
        }
        let State { vector, matrix } = &mut self.state;
        (vector.iter_mut().chain(matrix).chain(&mut self.scores)).for_each(N::clear);
        for (step, others) in steps.iter().rev() {
            self.backward((step, others), batch);
        }
        for (k, score) in self
            .scores
            .iter()
            .enumerate()
            .filter(|each| !each.1.slopes().is_empty())
        {
            solved.more.resize(triangle, Lanes::ZERO);
            Lanes::add_scaled(
                &mut solved.more[pair(k, 0)..][..=k],
                Lanes::all(-1.0),
                score.slopes(),
            );
        }
        solved.scores = self.scores.iter().map(N::value).collect();
        Some(solved)
    }

    #[inline(always)]
    fn forward(
        &mut self,
        (step, others): (&Step, &[usize]),
        batch: &Batch,
        seen: &[Lanes],
        solved: &mut Solved,
    ) -> Option<()> {
        match *step {
            Step::Open(slot) => self.state.clear(slot),
            Step::Covary(i, j, ref cell) => {
                let (parameter, [value, slope, _]) = (self.place(cell), self.read(cell, batch));
                self.state.matrix[pair(i, j)].add_simple(parameter, value, slope);
            }
            Step::Shift(slot, ref cell) => {
                let (parameter, path, x) = (
                    self.place(cell),
                    self.read(cell, batch),
                    batch.rows[cell.from],
                );
                self.state.vector[slot].add_simple(parameter, path[0] * x, path[1] * x);
                self.paths.push(path);
            }
            Step::Add(to, from, ref cell) => {
                let (parameter, path) = (self.place(cell), self.read(cell, batch));
                self.spare[0].clear();
                self.spare[0].add_simple(parameter, path[0], path[1]);
                self.state.add_path([to, from], &self.spare[0], others);
                self.paths.push(path);
                if parameter.is_some() {
                    let first = self.extend(others.len() + 2);
                    self.tape[first].set(1.0, &self.state.vector[from]);
                    for (kept, &slot) in self.tape[first + 1..]
                        .iter_mut()
                        .zip(others.iter().chain([&to]))
                    {
                        kept.set(1.0, &self.state.matrix[pair(from, slot)]);
                    }
                }
            }
            Step::Observe(slot, i) => {
                self.observe((slot, others), [batch.rows[i], seen[i]], solved)?
            }
        }
        Some(())
    }

    /// Conditions the `others` on a score, for those who have `seen` it. The tape gets its precision,
    /// its residual times that, and each other slot's slope on it.
    #[inline(always)]
    fn observe(
        &mut self,
        (slot, others): (usize, &[usize]),
        [score, seen]: [Lanes; 2],
        solved: &mut Solved,
    ) -> Option<()> {
        let first = self.extend(others.len() + 2);
        let ([precision, pull, gains @ ..], State { vector, matrix }) =
            (&mut self.tape[first..self.used], &mut self.state)
        else {
            return None;
        };
        let (mean, variance, residual) =
            (&vector[slot], &matrix[pair(slot, slot)], &mut self.spare[0]);
        let size = variance.value().only(seen, 1.0);
        size.is_between(0.0, f64::INFINITY).then_some(())?;
        let w = seen / size;
        [&mut *precision, &mut *pull, &mut *residual]
            .into_iter()
            .for_each(N::clear);
        precision.add_function(variance, w, w * w * -1.0);
        residual.add_function(mean, score - mean.value(), Lanes::all(-1.0));
        pull.add_product(1.0, residual, precision);
        solved.log -= ((size * TAU).ln() * seen + residual.value() * pull.value()) * 0.5;
        for (slopes, weight) in [(mean.slopes(), w), (variance.slopes(), w * w * 0.5)] {
            let wanted = if solved.more.is_empty() { &[] } else { slopes };
            for (k, &slope) in wanted.iter().enumerate() {
                Lanes::add_scaled(
                    &mut solved.more[pair(k, 0)..],
                    weight * slope,
                    &slopes[..=k],
                );
            }
        }
        for (k, (&i, gain)) in others.iter().zip(gains).enumerate() {
            vector[i].add_product(1.0, &matrix[pair(slot, i)], pull);
            gain.clear();
            gain.add_product(1.0, &matrix[pair(slot, i)], precision);
            for &j in &others[..=k] {
                let mut entry = take(&mut matrix[pair(i, j)]);
                entry.add_product(-1.0, gain, &matrix[pair(slot, j)]);
                matrix[pair(i, j)] = entry;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn backward(&mut self, (step, others): (&Step, &[usize]), batch: &Batch) {
        match *step {
            Step::Open(slot) => self.state.clear(slot),
            Step::Covary(i, j, ref cell) => {
                let Value::Free { parameter, factor } = cell.value else {
                    return;
                };
                let (score, weight) = (
                    &mut self.scores[self.places[parameter]],
                    factor * if i == j { 0.5 } else { 1.0 },
                );
                let State { vector, matrix } = &self.state;
                score.add_product(weight, &vector[i], &vector[j]);
                score.add_function(
                    &matrix[pair(i, j)],
                    matrix[pair(i, j)].value() * -weight,
                    Lanes::all(-weight),
                );
            }
            Step::Shift(slot, ref cell) => {
                let (path, x) = (self.paths.pop().unwrap_or_default(), batch.rows[cell.from]);
                if let Some(k) = self.place(cell) {
                    self.spare[0].clear();
                    self.spare[0].add_simple(cell.formula().map(|_| k), path[1] * x, path[2] * x);
                    self.scores[k].add_product(1.0, &self.spare[0], &self.state.vector[slot]);
                }
            }
            Step::Add(to, from, ref cell) => {
                let (parameter, path) = (self.place(cell), self.paths.pop().unwrap_or_default());
                if let Some(k) = parameter {
                    self.used -= others.len() + 2;
                    let ([rate, smoothed, slope], kept) =
                        (&mut self.spare, &self.tape[self.used..]);
                    smoothed.set(1.0, &kept[0]);
                    slope.clear();
                    for (covariance, &slot) in kept[1..].iter().zip(others.iter().chain([&to])) {
                        smoothed.add_product(1.0, covariance, &self.state.vector[slot]);
                        slope.add_product(-1.0, covariance, &self.state.matrix[pair(to, slot)]);
                    }
                    slope.add_product(1.0, smoothed, &self.state.vector[to]);
                    rate.clear();
                    rate.add_simple(cell.formula().map(|_| k), path[1], path[2]);
                    self.scores[k].add_product(1.0, rate, slope);
                }
                self.spare[0].clear();
                self.spare[0].add_simple(parameter, path[0], path[1]);
                self.state.add_path([from, to], &self.spare[0], others);
            }
            Step::Observe(slot, _) => {
                self.used -= others.len() + 2;
                let (kept, State { vector, matrix }) = (&self.tape[self.used..], &mut self.state);
                let (mut own, mut square) =
                    (take(&mut vector[slot]), take(&mut matrix[pair(slot, slot)]));
                square.set(1.0, &kept[0]);
                own.set(1.0, &kept[1]);
                for (gain, &i) in kept[2..].iter().zip(others) {
                    let mut entry = take(&mut matrix[pair(slot, i)]);
                    entry.clear();
                    for (other, &j) in kept[2..].iter().zip(others) {
                        entry.add_product(-1.0, other, &matrix[pair(i, j)]);
                    }
                    own.add_product(-1.0, gain, &vector[i]);
                    square.add_product(-1.0, gain, &entry);
                    matrix[pair(slot, i)] = entry;
                }
                (vector[slot], matrix[pair(slot, slot)]) = (own, square);
            }
        }
    }
}
