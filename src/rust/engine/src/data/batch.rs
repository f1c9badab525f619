//! Persons side by side, a few at a time, for the pass that a search repeats most.

use std::array::from_fn;

use super::Piece;
use crate::lanes::{LANES, Lanes};

/// Consecutive persons of one group. Lanes beyond the last repeat that person, with no weight.
#[derive(Clone)]
pub struct Batch {
    pub group: usize,
    /// The first person's place in the roster, and how many there are.
    pub first: usize,
    pub count: usize,
    /// The outcomes, with 0 for a missing one, and then the predictors.
    pub rows: Vec<Lanes>,
    /// Each outcome that somebody lacks, with 1 for those who do.
    pub gaps: Vec<(usize, Lanes)>,
    pub own: Vec<Lanes>,
    pub weights: Lanes,
}

pub fn batches(pieces: &[Piece]) -> Vec<Batch> {
    let (mut found, mut first) = (Vec::new(), 0);
    for group in pieces.chunk_by(|a, b| a.group == b.group) {
        let persons: Vec<_> = group.iter().flat_map(Piece::persons).collect();
        for chunk in persons.chunks(LANES) {
            let person = |k: usize| &chunk[k.min(chunk.len() - 1)];
            let mut missed: Vec<usize> = (chunk.iter())
                .flat_map(|person| person.missing.iter().copied())
                .collect();
            missed.sort_unstable();
            missed.dedup();
            let lacking = |i: usize| Lanes(from_fn(|k| f64::from(person(k).missing.contains(&i))));
            found.push(Batch {
                group: group[0].group,
                first,
                count: chunk.len(),
                rows: (0..chunk[0].scores.len())
                    .map(|i| Lanes(from_fn(|k| person(k).scores[i])))
                    .collect(),
                gaps: missed.into_iter().map(|i| (i, lacking(i))).collect(),
                own: (0..chunk[0].own.len())
                    .map(|i| Lanes(from_fn(|k| person(k).own[i])))
                    .collect(),
                weights: Lanes(from_fn(|k| chunk.get(k).map_or(0.0, |one| one.weight))),
            });
            first += chunk.len();
        }
    }
    found
}
