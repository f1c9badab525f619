//! The derivatives of the implied moments, as a thin matrix of basis vectors.
//!
//! In any cell, the derivative of the covariances is `u v' + v u'`, and that of the slopes is
//! `u w'`. Here `u` is a node's *effect* on the outcomes. For a covariance, `v` is another effect
//! and `w` is zero. For a path, `v` and `w` are its *origin*'s covariances with the outcomes and
//! slopes on the predictors. A basis vector stacks `v` on `w`, as a row of data does.
//! A formula has an effect of its own, which holds the formula's derivative as a factor.

use faer::Mat;

use super::{Cell, Formula, Implied, Nodes, Value};
use crate::pairs::Term;

#[derive(Clone, Copy)]
enum Vector {
    Effect(usize),
    Origin(usize),
    /// A node's effect times a derivative of the formula with this number.
    Scaled {
        node: usize,
        formula: usize,
        order: usize,
    },
}

pub struct Basis {
    nodes: Nodes,
    vectors: Vec<Vector>,
    /// One for each free cell, sorted by parameter.
    pub terms: Vec<Term>,
    pub cells: Vec<Cell>,
    pub(super) formulas: Vec<Formula>,
}

impl Basis {
    pub(super) fn new(nodes: Nodes, cells: &[Cell]) -> Self {
        let (mut vectors, mut formulas) = (Vec::new(), Vec::new());
        let mut places = vec![[None; 2]; nodes.count()];
        let mut place = |vectors: &mut Vec<Vector>, node: usize, origin: bool| {
            *places[node][usize::from(origin)].get_or_insert_with(|| {
                vectors.push(match origin {
                    true => Vector::Origin(node),
                    false => Vector::Effect(node),
                });
                vectors.len() - 1
            })
        };
        let mut sorted: Vec<&Cell> = cells.iter().collect();
        sorted.sort_by_key(|cell| cell.moved_by());
        let (terms, cells) = (sorted.into_iter())
            .filter_map(|cell| {
                let (u, parameter, factor) = match cell.value {
                    Value::Free { parameter, factor } => {
                        (place(&mut vectors, cell.to, false), parameter, factor)
                    }
                    Value::Formula(own) => {
                        let (node, formula) = (cell.to, formulas.len());
                        vectors.extend([1, 2].map(|order| Vector::Scaled {
                            node,
                            formula,
                            order,
                        }));
                        formulas.push(own);
                        (vectors.len() - 2, own.parameter, 1.0)
                    }
                    _ => return None,
                };
                let term = Term {
                    u,
                    v: place(&mut vectors, cell.from, cell.is_path()),
                    parameter,
                    factor: factor * if cell.is_variance() { 0.5 } else { 1.0 },
                };
                Some((term, *cell))
            })
            .unzip();
        Self {
            nodes,
            vectors,
            terms,
            cells,
            formulas,
        }
    }

    /// The factor that a basis vector holds.
    fn scale(&self, vector: usize, implied: &Implied) -> f64 {
        match self.vectors[vector] {
            Vector::Scaled { formula, order, .. } => implied.formulas[formula][order],
            _ => 1.0,
        }
    }

    /// The basis vectors, one in each column.
    pub fn vectors(&self, implied: &Implied) -> Mat<f64> {
        let p = self.nodes.outcomes;
        let mut matrix = Mat::zeros(self.nodes.observed(), self.vectors.len());
        for (k, vector) in self.vectors.iter().enumerate() {
            let (top, bottom) = matrix.col_as_slice_mut(k).split_at_mut(p);
            let column = match *vector {
                Vector::Effect(node) | Vector::Scaled { node, .. } => {
                    implied.effects.col_as_slice(node)
                }
                Vector::Origin(node) => {
                    for (j, slope) in bottom.iter_mut().enumerate() {
                        *slope = implied.effects[(node, p + j)];
                    }
                    implied.covariance.col_as_slice(node)
                }
            };
            top.copy_from_slice(&column[..p]);
            if let Vector::Scaled { .. } = vector {
                let scale = self.scale(k, implied);
                top.iter_mut().for_each(|entry| *entry *= scale);
            }
        }
        matrix
    }

    /// Adds the curvature that comes from the moments' own second derivatives to the lower triangle
    /// of `target`. `slope[(u, v)]` is the loss's derivative along `u v' + v u'`.
    pub fn add_second_derivatives(
        &self,
        target: &mut Mat<f64>,
        implied: &Implied,
        slope: &Mat<f64>,
    ) {
        // Changing cell `a` changes the effect and the origin of a path `b`. Each ordered pair is
        // one such change, and most are zero, because most nodes have no effect on each other.
        let cells = || self.terms.iter().zip(&self.cells);
        let mut origins: Vec<Vec<&Term>> = vec![Vec::new(); self.nodes.count()];
        for (term, cell) in cells().filter(|(_, cell)| cell.is_path()) {
            origins[cell.from].push(term);
            if cell.formula().is_some() {
                target[(term.parameter, term.parameter)] += slope[(term.u + 1, term.v)];
            }
        }
        for (origin, paths) in origins
            .iter()
            .enumerate()
            .filter(|(_, paths)| !paths.is_empty())
        {
            for (a, cell) in cells() {
                let along = implied.effects[(origin, cell.to)] * self.scale(a.u, implied);
                let across = match cell.is_path() {
                    true => 0.5 * implied.covariance[(cell.from, origin)],
                    false => implied.effects[(origin, cell.from)],
                };
                if along == 0.0 && across == 0.0 {
                    continue;
                }
                let (with_v, with_u) = (slope.col_as_slice(a.v), slope.col_as_slice(a.u));
                for b in paths {
                    let both_ways = if a.parameter == b.parameter { 2.0 } else { 1.0 };
                    target[(a.parameter.max(b.parameter), a.parameter.min(b.parameter))] +=
                        both_ways
                            * a.factor
                            * b.factor
                            * (along * with_v[b.u] + across * with_u[b.u]);
                }
            }
        }
    }
}
