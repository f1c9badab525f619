//! One connected block of covariances, as a linear function of the parameters.

use faer::Mat;

use crate::model::{Cell, Value};
use crate::pairs::Term;

/// The covariances among `nodes`: a constant plus a term for each free cell.
#[derive(Clone)]
pub struct CovarianceBlock {
    pub(super) group: usize,
    pub(super) nodes: Vec<usize>,
    pub(super) constant: Mat<f64>,
    pub terms: Vec<Term>,
    /// A typical variance for each node, or 0 where the data's units are not known.
    pub typical_variances: Vec<f64>,
    pub(super) widened: bool,
    pub(super) repeated: bool,
}

impl CovarianceBlock {
    pub(super) fn new(group: usize, nodes: Vec<usize>) -> Self {
        Self {
            group,
            constant: Mat::zeros(nodes.len(), nodes.len()),
            typical_variances: vec![0.0; nodes.len()],
            nodes,
            terms: Vec::new(),
            widened: false,
            repeated: false,
        }
    }

    /// The sum of some of one item's cells, each with a weight.
    pub(super) fn of_sum(group: usize, cells: &[(&Cell, f64)]) -> Self {
        let mut block = Self::new(group, vec![cells[0].0.to]);
        for &(cell, weight) in cells {
            match cell.value {
                Value::Free { parameter, factor } => block.terms.push(Term {
                    u: 0,
                    v: 0,
                    parameter,
                    factor: 0.5 * weight * factor,
                }),
                _ => block.constant[(0, 0)] += weight * cell.at(&[]),
            }
        }
        block
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn at(&self, theta: &[f64]) -> Mat<f64> {
        self.add_terms(self.constant.clone(), theta)
    }

    /// How the block changes along `step`.
    pub fn change(&self, step: &[f64]) -> Mat<f64> {
        self.add_terms(Mat::zeros(self.size(), self.size()), step)
    }

    /// The value of a block of one variance, if it is positive.
    pub fn variance(&self, theta: &[f64]) -> Option<f64> {
        let value = self.constant[(0, 0)] + self.variance_change(theta);
        (value > 0.0 && value.is_finite()).then_some(value)
    }

    pub fn variance_change(&self, step: &[f64]) -> f64 {
        let change = |term: &Term| 2.0 * term.factor * step[term.parameter];
        self.terms.iter().map(change).sum()
    }

    fn add_terms(&self, mut matrix: Mat<f64>, theta: &[f64]) -> Mat<f64> {
        for term in &self.terms {
            matrix[(term.u, term.v)] += term.factor * theta[term.parameter];
            matrix[(term.v, term.u)] += term.factor * theta[term.parameter];
        }
        matrix
    }
}
