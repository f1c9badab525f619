//! The one store of persons, with their groups, weights, clusters and own values.

use std::sync::OnceLock;

use faer::Mat;

use super::batch::{Batch, batches};
use super::{Block, Clusters, Pattern, Persons, Table};

/// Persons whose own values stand in for everyone's, where an average will do.
const DESIGNS: usize = 12;

/// Persons of one group who share their own values.
#[derive(Clone)]
pub struct Piece {
    pub block: Block,
    pub group: usize,
    /// Empty if the model has none.
    pub own: Vec<f64>,
    /// Each person's row in the table.
    pub rows: Vec<u32>,
    pub weights: Vec<f64>,
    pub clusters: Option<Vec<u32>>,
}

pub struct Person<'a> {
    /// The outcomes, with 0 for a missing one, and then the predictors.
    pub scores: &'a [f64],
    pub missing: &'a [usize],
    pub own: &'a [f64],
    pub weight: f64,
}

impl Piece {
    pub fn persons(&self) -> impl Iterator<Item = Person<'_>> {
        self.block.patterns.iter().flat_map(move |pattern| {
            pattern.rows.clone().map(move |r| Person {
                scores: self.block.rows.col_as_slice(r),
                missing: &pattern.missing,
                own: &self.own,
                weight: self.weights[r],
            })
        })
    }
}

#[derive(Clone)]
pub struct Roster {
    pub pieces: Vec<Piece>,
    pub persons: usize,
    /// The pieces again, side by side in vector lanes.
    batches: OnceLock<Vec<Batch>>,
}

impl Roster {
    pub fn new(table: &Table, groups: &[Persons]) -> Self {
        let mut pieces = Vec::new();
        for (group, persons) in groups.iter().enumerate() {
            let mut order = persons.iter();
            pieces.extend(table.blocks(persons).map(|block| {
                let rows: Vec<u32> = order.by_ref().take(block.rows.ncols()).collect();
                let own = table
                    .own
                    .iter()
                    .flat_map(|own| own.row(rows[0] as usize).iter());
                Piece {
                    block,
                    group,
                    own: own.copied().collect(),
                    weights: table.weights_of(&rows, persons),
                    clusters: table.clusters_of(&rows),
                    rows,
                }
            }));
        }
        Self::of(pieces)
    }

    fn of(pieces: Vec<Piece>) -> Self {
        Self {
            persons: pieces.iter().map(|piece| piece.rows.len()).sum(),
            pieces,
            batches: OnceLock::new(),
        }
    }

    /// One roster for each group, as if it were the only one.
    pub fn split(&self) -> Vec<Self> {
        let mut groups: Vec<Vec<Piece>> = Vec::new();
        for piece in self.pieces.iter().cloned() {
            groups.resize(groups.len().max(piece.group + 1), Vec::new());
            groups[piece.group].push(Piece { group: 0, ..piece });
        }
        groups.into_iter().map(Self::of).collect()
    }

    /// The clusters of one group, or of all.
    pub fn clusters(&self, group: Option<usize>) -> Clusters {
        let pieces = self.pieces.iter();
        let own = pieces.filter(|piece| group.is_none_or(|group| piece.group == group));
        Clusters::new(own.map(|piece| &piece.clusters))
    }

    /// Each group's weight in each of the `clusters`.
    pub fn cluster_weights(&self, clusters: &Clusters) -> Mat<f64> {
        let groups = self.pieces.last().map_or(0, |piece| piece.group + 1);
        let mut weights = Mat::zeros(groups, clusters.len());
        for piece in &self.pieces {
            let ids = piece.clusters.as_deref().unwrap_or_default();
            let own = faer::RowRef::from_slice(&piece.weights).as_mat();
            clusters.add(weights.subrows_mut(piece.group, 1), own, ids);
        }
        weights
    }

    pub fn has_own_values(&self) -> bool {
        self.pieces
            .first()
            .is_some_and(|piece| !piece.own.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = Person<'_>> {
        self.pieces.iter().flat_map(Piece::persons)
    }

    pub fn batches(&self) -> &[Batch] {
        self.batches.get_or_init(|| batches(&self.pieces))
    }

    /// Gives each piece new rows.
    pub fn replace_rows(&mut self, rows: Vec<Mat<f64>>) {
        (self.pieces.iter_mut().zip(rows)).for_each(|(piece, rows)| piece.block.rows = rows);
        self.batches.take();
    }

    /// The persons whose places are marked in `kept`.
    pub fn subset(&self, kept: &[bool]) -> Self {
        let mut marks = kept.iter();
        let part = |piece: &Piece| {
            let at: Vec<usize> = (0..piece.rows.len())
                .filter(|_| marks.next() == Some(&true))
                .collect();
            let (rows, place) = (&piece.block.rows, |r| at.partition_point(|&k| k < r));
            let patterns = piece.block.patterns.iter().filter_map(|pattern| {
                let rows = place(pattern.rows.start)..place(pattern.rows.end);
                (!rows.is_empty()).then(|| Pattern {
                    missing: pattern.missing.clone(),
                    weight: rows.len() as f64,
                    rows,
                })
            });
            (!at.is_empty()).then(|| Piece {
                block: Block {
                    rows: Mat::from_fn(rows.nrows(), at.len(), |i, r| rows[(i, at[r])]),
                    patterns: patterns.collect(),
                },
                group: piece.group,
                own: piece.own.clone(),
                rows: at.iter().map(|&r| piece.rows[r]).collect(),
                weights: at.iter().map(|&r| piece.weights[r]).collect(),
                clusters: None,
            })
        };
        Self::of(self.pieces.iter().filter_map(part).collect())
    }

    /// The own values of a few persons spread over the roster; one empty set if there are none.
    pub fn designs(&self) -> Vec<Vec<f64>> {
        if !self.has_own_values() {
            return vec![Vec::new()];
        }
        let spread = self
            .pieces
            .iter()
            .step_by(self.pieces.len().div_ceil(DESIGNS));
        spread.map(|piece| piece.own.clone()).collect()
    }
}
