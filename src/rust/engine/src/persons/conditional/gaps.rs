//! The covariances that everyone shares, as persons with missing outcomes see them.
//!
//! With `P` the precision of all outcomes and `m` a person's missing ones, a vector is *completed*
//! by the entries in `m` that `P` takes to 0. The person's own precision then acts on it as `P` does.

use std::f64::consts::TAU;
use std::ops::Range;

use faer::{Mat, MatRef};

use crate::lanes::{Lanes, pair};
use crate::linalg::Cholesky;
use crate::normal::View;

/// A column without the zeros at its ends, which are most of it where residuals do not covary.
struct Band {
    first: usize,
    entries: Vec<f64>,
}

impl Band {
    fn all(matrix: MatRef<f64>) -> Vec<Self> {
        let band = |column: faer::ColRef<f64>| {
            let mut entries: Vec<f64> = column.iter().copied().collect();
            entries.truncate(entries.iter().rposition(|&x| x != 0.0).map_or(0, |k| k + 1));
            let first = entries.iter().take_while(|&&x| x == 0.0).count();
            entries.drain(..first);
            Self { first, entries }
        };
        matrix.col_iter().map(band).collect()
    }

    #[inline(always)]
    fn times(&self, vector: &[Lanes]) -> Lanes {
        Lanes::combine(&self.entries, &vector[self.first..])
    }
}

/// The parts of a density that a batch reads.
pub struct Shared {
    pub precision: Mat<f64>,
    columns: Vec<Band>,
    /// The columns of the precision's triangular root.
    root: Vec<Band>,
    /// See [`View::runs`]. Nothing is computed between two runs.
    runs: Vec<Range<usize>>,
    constant: f64,
}

impl Shared {
    pub fn new(view: &View) -> Option<Self> {
        let (density, precision) = (&view.density, view.density.precision.as_ref());
        Some(Self {
            runs: view.runs(),
            columns: Band::all(precision),
            root: Band::all(Cholesky::new(precision)?.lower()),
            constant: density.log_determinant + precision.nrows() as f64 * TAU.ln(),
            precision: precision.to_owned(),
        })
    }

    /// The squared length of completed residuals.
    #[inline(always)]
    pub fn distance(&self, completed: &[Lanes]) -> Lanes {
        let mut sum = Lanes::ZERO;
        for column in &self.root {
            let whitened = column.times(completed);
            sum += whitened * whitened;
        }
        sum
    }

    /// Adds `entry` times a vector to one row of a lower triangle.
    #[inline(always)]
    pub fn add_row(&self, triangle: &mut [Lanes], i: usize, entry: Lanes, vector: &[Lanes]) {
        let first = self.runs[i].start;
        Lanes::add_scaled(
            &mut triangle[pair(i, first)..=pair(i, i)],
            entry,
            &vector[first..],
        );
    }

    /// One entry of the precision times a vector.
    #[inline(always)]
    pub fn pull(&self, outcome: usize, vector: &[Lanes]) -> Lanes {
        self.columns[outcome].times(vector)
    }
}

/// The missing outcomes of one batch.
#[derive(Default)]
pub struct Gaps {
    places: Vec<usize>,
    /// For each, those of its run.
    runs: Vec<Range<usize>>,
    /// Minus `P[m, m]^-1` as a lower triangle, with 0 for an outcome that a person has.
    inverse: Vec<Lanes>,
    /// Minus twice the log density at the mean.
    pub constant: Lanes,
    column: Vec<Lanes>,
}

impl Gaps {
    /// Inverts by sweeping each person's missing outcomes. `None` if rounding ruins that.
    #[inline(always)]
    pub fn fill(&mut self, shared: &Shared, gaps: &[(usize, Lanes)]) -> Option<()> {
        self.places.clear();
        self.places.extend(gaps.iter().map(|gap| gap.0));
        if self.inverse.len() < pair(gaps.len(), 0) {
            self.inverse.resize(pair(gaps.len(), 0), Lanes::ZERO);
        }
        self.runs.clear();
        for run in (self.places).chunk_by(|&i, &j| shared.runs[i] == shared.runs[j]) {
            let (first, end) = (self.runs.len(), self.runs.len() + run.len());
            self.runs.resize(end, first..end);
            for (k, &i) in run.iter().enumerate() {
                let row = &mut self.inverse[pair(first + k, first)..];
                for (entry, &j) in row.iter_mut().zip(&run[..=k]) {
                    *entry = Lanes::all(shared.precision.col_as_slice(i)[j]);
                }
            }
        }
        (self.column).resize(self.column.len().max(gaps.len()), Lanes::ZERO);
        self.constant = Lanes::all(shared.constant);
        let (mut product, column) = (Lanes::ONE, &mut self.column[..]);
        for (k, (&(_, missing), run)) in gaps.iter().zip(&self.runs).enumerate() {
            for i in run.clone() {
                column[i] = self.inverse[pair(i, k)];
            }
            let pivot = column[k];
            pivot.is_between(0.0, f64::INFINITY).then_some(())?;
            let reciprocal = missing / pivot;
            for i in run.clone().filter(|&i| i != k) {
                let scaled = column[i] * reciprocal;
                let row = &mut self.inverse[pair(i, run.start)..=pair(i, i)];
                Lanes::add_scaled(row, scaled * -1.0, &column[run.start..]);
                self.inverse[pair(i, k)] = scaled;
            }
            self.inverse[pair(k, k)] = reciprocal * -1.0;
            product *= (pivot * TAU.recip()).only(missing, 1.0);
            if k + 1 == gaps.len() || !product.is_between(1e-100, 1e100) {
                self.constant += product.ln();
                product = Lanes::ONE;
            }
        }
        Some(())
    }

    /// `pull` gives an entry of the precision times the vector, and must be inlined.
    #[inline(always)]
    pub fn complete(&mut self, vector: &mut [Lanes], pull: impl Fn(usize, &[Lanes]) -> Lanes) {
        let pulls = &mut self.column[..self.places.len()];
        for (entry, &i) in pulls.iter_mut().zip(&self.places) {
            *entry = pull(i, vector);
        }
        for (k, (&i, run)) in self.places.iter().zip(&self.runs).enumerate() {
            let mut change = Lanes::ZERO;
            for other in run.clone() {
                change += self.inverse[pair(other, k)] * pulls[other];
            }
            vector[i] += change;
        }
    }

    /// Adds the covariances of the missing outcomes, given the others, to a lower triangle.
    #[inline(always)]
    pub fn add_unseen(&self, products: &mut [Lanes], weights: Lanes) {
        for (k, (&i, run)) in self.places.iter().zip(&self.runs).enumerate() {
            let row = &self.inverse[pair(k, run.start)..];
            for (&j, &entry) in self.places[run.start..=k].iter().zip(row) {
                products[pair(i, j)] -= entry * weights;
            }
        }
    }
}
