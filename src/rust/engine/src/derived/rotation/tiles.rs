//! How a model's terms change when its factors turn.
//!
//! If a block's loadings become `ΛM`, its factors become `M⁻¹η`. The terms between two blocks, or
//! between a block and one other node, form a tile `V`, which becomes `L V R`.

use std::collections::{HashMap, HashSet};

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};

use super::Set;
use crate::model::{Kind, Model, Value};

/// Each term by its component and place.
pub struct Places(HashMap<(usize, (Kind, usize, usize)), usize>);

impl Places {
    pub fn new(model: &Model) -> Self {
        let terms = model.terms.iter().enumerate();
        Self(terms.map(|(k, own)| ((own.0, own.1.place()), k)).collect())
    }

    pub fn find(&self, component: usize, kind: Kind, to: usize, from: usize) -> Option<usize> {
        let (to, from) = match kind {
            Kind::Covariance => (to.max(from), to.min(from)),
            _ => (to, from),
        };
        self.0.get(&(component, (kind, to, from))).copied()
    }
}

pub struct Tile {
    is_covariance: bool,
    /// The sets of its rows and of its columns.
    pub sets: [Option<usize>; 2],
    pub terms: Mat<Option<usize>>,
    /// The places of the terms that the rotation reports.
    pub turned: Vec<(usize, usize)>,
}

impl Tile {
    /// Every tile that a rotation changes, each once.
    pub fn all(model: &Model, places: &Places, sets: &[Set]) -> Vec<Self> {
        let mut members = HashMap::new();
        for (s, set) in sets.iter().enumerate() {
            for (component, factors) in &set.blocks {
                members.extend(
                    factors
                        .iter()
                        .map(|&node| ((*component, node), (s, factors))),
                );
            }
        }
        let (mut seen, mut tiles) = (HashSet::new(), Vec::new());
        for (k, (component, cell)) in model.terms.iter().enumerate() {
            let (kind, to, from) = cell.place();
            let ends = [to, from].map(|node| members.get(&(*component, node)));
            let is_link = matches!(kind, Kind::Regression | Kind::Covariance);
            if !is_link || ends == [None; 2] || seen.contains(&k) {
                continue;
            }
            let [rows, columns] = [(ends[0], &to), (ends[1], &from)]
                .map(|(end, node)| end.map_or(std::slice::from_ref(node), |own| own.1));
            let terms = Mat::from_fn(rows.len(), columns.len(), |i, j| {
                places.find(*component, kind, rows[i], columns[j])
            });
            let entries = || (0..columns.len()).flat_map(|j| (0..rows.len()).map(move |i| (i, j)));
            let is_free = |at| terms[at].is_some_and(|k| model.terms[k].1.moved_by().is_some());
            let (moves, set) = (entries().any(is_free), ends.map(|end| end.map(|own| own.0)));
            // The block that sets the scale keeps its variances of 1.
            let correlates = rows == columns && set[0].is_some_and(|s| sets[s].is_oblique());
            let turned: Vec<_> = entries()
                .filter(|&at| terms[at].is_some_and(|k| seen.insert(k)))
                .filter(|at| moves || correlates && at.0 != at.1)
                .collect();
            if !turned.is_empty() {
                tiles.push(Self {
                    is_covariance: kind == Kind::Covariance,
                    sets: set,
                    terms,
                    turned,
                });
            }
        }
        tiles
    }

    /// `L` and `R`, given each set's turn.
    pub fn sides(&self, turns: &[Turn]) -> [Mat<f64>; 2] {
        let side = |end: usize, of: &dyn Fn(&Turn) -> MatRef<f64>| {
            self.sets[end].map_or_else(|| Mat::identity(1, 1), |s| of(&turns[s]).to_owned())
        };
        [
            side(0, &|turn| turn.inverse.as_ref()),
            side(1, &|turn| match self.is_covariance {
                true => turn.inverse.transpose(),
                false => turn.matrix.as_ref(),
            }),
        ]
    }
}

/// The values of some terms, with 0 where there is none.
pub fn values(terms: &Mat<Option<usize>>, model: &Model, theta: &[f64]) -> Mat<f64> {
    Mat::from_fn(terms.nrows(), terms.ncols(), |i, j| {
        terms[(i, j)].map_or(0.0, |k| model.terms[k].1.at(theta))
    })
}

/// The place, the parameter and the multiple of each of them that is free.
pub fn free<'a>(
    terms: &'a Mat<Option<usize>>,
    model: &'a Model,
) -> impl Iterator<Item = ((usize, usize), usize, f64)> + 'a {
    let (rows, columns) = terms.shape();
    (0..rows * columns).filter_map(move |k| {
        let at = (k % rows, k / rows);
        match model.terms[terms[at]?].1.value {
            Value::Free { parameter, factor } => Some((at, parameter, factor)),
            _ => None,
        }
    })
}

/// `M`.
#[derive(Clone)]
pub struct Turn {
    pub matrix: Mat<f64>,
    inverse: Mat<f64>,
}

impl Turn {
    pub fn new(matrix: Mat<f64>) -> Self {
        let inverse = matrix.partial_piv_lu().inverse();
        Self { matrix, inverse }
    }
}
