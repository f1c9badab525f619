//! Results that are found for a batch of persons at once, and asked for piece by piece.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use faer::Mat;

use crate::control::Control;
use crate::data::{Batch, Piece};
use crate::error::{Error, Result};
use crate::lanes::{LANES, Lanes};

/// A batch's log densities and their derivatives, with what else its kernel found.
#[derive(Default)]
pub struct Solved<T> {
    pub log: Lanes,
    pub scores: Vec<Lanes>,
    pub more: T,
}

pub struct Queue<T> {
    /// The persons of all the pieces.
    batches: Rc<[Batch]>,
    /// The results from batch number `first` on, as far as the last piece reaches.
    solved: VecDeque<Solved<T>>,
    first: usize,
    /// That piece's persons.
    persons: Range<usize>,
}

impl<T> Queue<T> {
    pub fn new(batches: Rc<[Batch]>) -> Self {
        Self {
            batches,
            solved: VecDeque::new(),
            first: 0,
            persons: 0..0,
        }
    }

    /// The next piece's log densities. `solve` gives `None` where the likelihood is not defined.
    pub fn advance(
        &mut self,
        piece: &Piece,
        control: Control,
        mut solve: impl FnMut(&Batch) -> Option<Solved<T>>,
    ) -> Result<Vec<f64>> {
        self.persons = self.persons.end..self.persons.end + piece.rows.len();
        self.solved.drain(..self.persons.start / LANES - self.first);
        self.first = self.persons.start / LANES;
        for batch in &self.batches[self.first + self.solved.len()..self.persons.end.div_ceil(LANES)]
        {
            control.check()?;
            self.solved.push_back(solve(batch).ok_or(Error::Singular)?);
        }
        Ok((self.each().map(|(solved, lane)| solved.log.0[lane])).collect())
    }

    /// Adds that piece's derivatives in some `parameters` to their rows of `scores`.
    pub fn add_scores(&self, parameters: &[usize], scores: &mut Mat<f64>) {
        for (r, (solved, lane)) in self.each().enumerate() {
            let column = scores.col_as_slice_mut(r);
            (parameters.iter().zip(&solved.scores)).for_each(|(&k, own)| column[k] += own.0[lane]);
        }
    }

    /// For each of that piece's persons, their batch's result and their lane.
    pub fn each(&self) -> impl Iterator<Item = (&Solved<T>, usize)> {
        (self.persons.clone())
            .map(|person| (&self.solved[person / LANES - self.first], person % LANES))
    }
}
