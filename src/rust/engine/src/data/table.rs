//! Raw scores, read where they lie and sorted by missing pattern.

use std::collections::HashMap;

use faer::{Mat, MatRef};

use super::block::{BLOCK_ROWS, available_moments, pack};
use super::{Block, Moments, Sample};
use crate::control::Control;
use crate::error::{Fault, Result};
use crate::linalg::add_product;

/// Persons are read this many at a time.
const CHUNK: usize = 512;

const PATTERN_BATCH: usize = 4096;

/// A variable as R stores it: missing is NaN, or the smallest integer.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Real(&'a [f64]),
    Integer(&'a [i32]),
}

impl Column<'_> {
    pub(crate) fn scores(self, persons: &[u32]) -> Vec<f64> {
        let mut scores = vec![0.0; persons.len()];
        self.read(persons, |i, score| scores[i] = score);
        scores
    }

    /// Calls `visit` with each person's position in `persons` and score, NaN if missing.
    #[inline(always)]
    fn read(self, persons: &[u32], mut visit: impl FnMut(usize, f64)) {
        let persons = persons.iter().map(|&person| person as usize).enumerate();
        match self {
            Self::Real(scores) => persons.for_each(|(i, person)| visit(i, scores[person])),
            Self::Integer(scores) => persons.for_each(|(i, person)| match scores[person] {
                i32::MIN => visit(i, f64::NAN),
                score => visit(i, f64::from(score)),
            }),
        }
    }
}

/// Columns of one length: the outcomes, then the covariates.
pub struct Table<'a> {
    pub columns: Vec<Column<'a>>,
    pub rows: usize,
    /// Each row's own values, for the cells that have them.
    pub own: Option<MatRef<'a, f64>>,
    pub outcomes: usize,
    /// Positive sampling weights, on any scale.
    pub weights: Option<&'a [f64]>,
    /// Each row's cluster, from 1.
    pub clusters: Option<&'a [i32]>,
}

/// How many persons were left out, by cause.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Dropped {
    pub empty: usize,
    pub covariate: usize,
    pub incomplete: usize,
}

/// Rows of a table, by missing pattern.
#[derive(Clone)]
pub struct Persons {
    /// Each pattern's missing outcomes, and its persons.
    patterns: Vec<(Vec<usize>, Vec<u32>)>,
    pub dropped: Dropped,
    /// Scales the weights to sum to the group's number of persons.
    weight_scale: f64,
}

impl Persons {
    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        (self.patterns.iter()).flat_map(|(_, persons)| persons.iter().copied())
    }
}

impl Table<'_> {
    fn width(&self) -> usize {
        self.columns.len() + 1
    }

    /// Where a column goes in a row, which has the constant before the covariates.
    fn position(&self, column: usize) -> usize {
        column + usize::from(column >= self.outcomes)
    }

    /// Sorts the `members` of each group by pattern, and leaves out those who cannot be used.
    pub fn sort_groups(
        &self,
        members: &[Vec<u32>],
        listwise: bool,
        control: Control,
    ) -> Result<Vec<Persons>> {
        (members.iter())
            .map(|rows| self.sort(rows, listwise, control))
            .collect()
    }

    /// The same persons, with those who have the same scores next to each other.
    pub(crate) fn alike_together(&self, mut persons: Persons) -> Persons {
        for (_, members) in &mut persons.patterns {
            let rows = self.gather(members);
            let mut order: Vec<usize> = (0..members.len()).collect();
            order.sort_by(|&a, &b| {
                let [a, b] = [a, b].map(|r| rows.col_as_slice(r).iter().map(|x| x.to_bits()));
                a.cmp(b)
            });
            *members = order.iter().map(|&r| members[r]).collect();
        }
        persons
    }

    pub(super) fn weights_of(&self, rows: &[u32], persons: &Persons) -> Vec<f64> {
        let weight = |&row: &u32| {
            self.weights
                .map_or(1.0, |weights| persons.weight_scale * weights[row as usize])
        };
        rows.iter().map(weight).collect()
    }

    fn total_weight(&self, rows: &[u32], persons: &Persons) -> f64 {
        self.weights.map_or(rows.len() as f64, |_| {
            self.weights_of(rows, persons).iter().sum()
        })
    }

    pub(super) fn clusters_of(&self, rows: &[u32]) -> Option<Vec<u32>> {
        (self.clusters).map(|ids| rows.iter().map(|&row| ids[row as usize] as u32).collect())
    }

    fn sort(&self, members: &[u32], listwise: bool, control: Control) -> Result<Persons> {
        let words = self.columns.len().div_ceil(64);
        let mut found: HashMap<Vec<u64>, Vec<u32>> = HashMap::new();
        let mut complete = Vec::new();
        let mut masks = vec![0u64; CHUNK * words];
        for chunk in members.chunks(CHUNK) {
            control.check()?;
            masks.fill(0);
            for (j, column) in self.columns.iter().enumerate() {
                column.read(chunk, |i, score| {
                    masks[i * words + j / 64] |= u64::from(score.is_nan()) << (j % 64);
                });
            }
            for (&person, mask) in chunk.iter().zip(masks.chunks(words)) {
                if mask.iter().all(|&word| word == 0) {
                    complete.push(person);
                } else if let Some(persons) = found.get_mut(mask) {
                    persons.push(person);
                } else {
                    found.insert(mask.to_vec(), vec![person]);
                }
            }
        }
        let mut dropped = Dropped::default();
        let mut patterns = Vec::from_iter((!complete.is_empty()).then_some((Vec::new(), complete)));
        for (mask, persons) in found {
            let missing: Vec<usize> = (0..self.columns.len())
                .filter(|j| mask[j / 64] >> (j % 64) & 1 == 1)
                .collect();
            let outcomes = missing.partition_point(|&j| j < self.outcomes);
            if outcomes == self.outcomes {
                dropped.empty += persons.len();
            } else if outcomes < missing.len() {
                dropped.covariate += persons.len();
            } else if listwise {
                dropped.incomplete += persons.len();
            } else {
                patterns.push((missing, persons));
            }
        }
        // Neighbours then lack much the same outcomes, and a batch pays for all that any of it lacks.
        patterns.sort_unstable_by(|(a, _), (b, _)| a.iter().rev().cmp(b.iter().rev()));
        let mut persons = Persons {
            patterns,
            dropped,
            weight_scale: 1.0,
        };
        if self.weights.is_some() {
            let rows: Vec<u32> = persons.iter().collect();
            persons.weight_scale = rows.len() as f64 / self.total_weight(&rows, &persons);
        }
        Ok(persons)
    }

    /// One column for each person, with 0 for missing scores.
    pub(crate) fn gather(&self, persons: &[u32]) -> Mat<f64> {
        let mut rows = Mat::zeros(self.width(), persons.len());
        rows.row_mut(self.outcomes).fill(1.0);
        for (j, column) in self.columns.iter().enumerate() {
            let mut row = rows.row_mut(self.position(j));
            column.read(persons, |i, score| {
                row[i] = if score.is_nan() { 0.0 } else { score };
            });
        }
        rows
    }

    /// Every person's own row, in the order of [`Persons::iter`]. With own values, a block is one person.
    pub(crate) fn blocks<'a>(&'a self, persons: &'a Persons) -> impl Iterator<Item = Block> + 'a {
        let size = if self.own.is_some() { 1 } else { BLOCK_ROWS };
        let pieces = persons.patterns.iter().flat_map(move |(missing, members)| {
            (members.chunks(size))
                .map(move |chunk| (missing, chunk.len() as f64, self.gather(chunk)))
        });
        pack(pieces, size)
    }

    /// Each group's data, with each large pattern reduced to its cross-products.
    pub fn samples(&self, groups: &[Persons], control: Control) -> Result<Vec<Sample>> {
        (groups.iter().enumerate())
            .map(|(group, persons)| self.sample(persons, group, control))
            .collect()
    }

    fn sample(&self, persons: &Persons, group: usize, control: Control) -> Result<Sample> {
        let mut blocks = Vec::new();
        // In batches, so that only one batch is ever held twice.
        for batch in persons.patterns.chunks(PATTERN_BATCH) {
            let rows = control.map(batch.len(), |k| {
                self.pattern_rows(&batch[k].1, persons, group, control)
            })?;
            let pieces = batch.iter().zip(rows);
            let pieces = pieces.map(|((missing, members), rows)| {
                (missing, self.total_weight(members, persons), rows)
            });
            blocks.extend(pack(pieces, BLOCK_ROWS));
        }
        let summary = available_moments(&blocks, self.outcomes, self.width());
        let count = persons
            .patterns
            .iter()
            .map(|(_, members)| members.len())
            .sum();
        Ok(Sample::from_blocks(blocks, self.outcomes, summary, count))
    }

    fn pattern_rows(
        &self,
        members: &[u32],
        persons: &Persons,
        group: usize,
        control: Control,
    ) -> Result<Mat<f64>> {
        if members.len() <= self.width() {
            let mut rows = self.gather(members);
            if self.weights.is_some() {
                for (mut row, weight) in rows.col_iter_mut().zip(self.weights_of(members, persons))
                {
                    row *= weight.sqrt();
                }
            }
            return Ok(rows);
        }
        let moments = self.moments(members, control)?;
        let infinite = || {
            let overflows = |&i: &usize| !moments.covariance[(i, i)].is_finite();
            Fault::Infinite.at(group, (0..self.width()).filter(overflows).collect())
        };
        (moments.equivalent_rows(self.total_weight(members, persons)))
            .filter(|rows| rows.is_all_finite())
            .ok_or_else(infinite)
    }

    /// Sums run about the first person's scores, so a large mean costs no precision.
    fn moments(&self, members: &[u32], control: Control) -> Result<Moments> {
        let (width, constant) = (self.width(), self.outcomes);
        let first = self.gather(&members[..1]);
        let origin = first.col_as_slice(0);
        let parts = control.map_ranges(members.len().div_ceil(CHUNK), |chunks| {
            let mut products = Mat::<f64>::zeros(width, width);
            let mut scores = Mat::<f64>::zeros(members.len().min(CHUNK), width);
            for chunk in members.chunks(CHUNK).take(chunks.end).skip(chunks.start) {
                control.check()?;
                for (j, column) in self.columns.iter().enumerate() {
                    let shift = origin[self.position(j)];
                    let target = scores.col_as_slice_mut(self.position(j));
                    column.read(chunk, |i, score| {
                        target[i] = if score.is_nan() { 0.0 } else { score - shift };
                    });
                }
                scores.col_mut(constant).fill(1.0);
                if let Some(weights) = self.weights {
                    let roots: Vec<f64> = chunk
                        .iter()
                        .map(|&row| weights[row as usize].sqrt())
                        .collect();
                    for j in 0..width {
                        (scores.col_as_slice_mut(j).iter_mut().zip(&roots))
                            .for_each(|(score, root)| *score *= root);
                    }
                }
                let used = scores.subrows(0, chunk.len());
                add_product(products.as_mut(), 1.0, used.transpose(), used);
            }
            Ok(products)
        })?;
        let total = (parts.iter()).fold(Mat::<f64>::zeros(width, width), |sum, part| sum + part);
        let average = |i, j| total[(i, j)] / total[(constant, constant)];
        let offset = |i| average(i, constant);
        Ok(Moments {
            mean: (0..width)
                .map(|i| {
                    if i == constant {
                        1.0
                    } else {
                        origin[i] + offset(i)
                    }
                })
                .collect(),
            covariance: Mat::from_fn(width, width, |i, j| average(i, j) - offset(i) * offset(j)),
        })
    }
}
