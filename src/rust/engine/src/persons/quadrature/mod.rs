//! The integral for items that are independent given a few factors, by adaptive Gauss-Hermite
//! quadrature. Derivatives hold each person's grid still, so they are as accurate as the rule.

mod answers;
mod grid;
mod reduced;

use faer::{Col, ColRef, Mat};

use super::Integral;
use crate::control::Control;
use crate::data::{Person, Piece};
use crate::error::Result;
use crate::linalg::{add_product, mirror};
use crate::model::{Component, Model};
use crate::normal::Information;
use answers::{Answers, Integrand, Points};
use grid::Grid;
pub use grid::RULES;
use reduced::{Reduced, Reduction};

pub struct Quadrature<'a> {
    reduction: Reduction<'a>,
    reduced: Reduced,
    /// The reduced vector by parameters; `None` if the factors' covariances are singular.
    jacobian: Option<Mat<f64>>,
    theta: &'a [f64],
    grid: &'static Grid,
    points: Points,
    /// The piece's distinct answers, and which of them each person has.
    answers: Vec<Answers>,
    places: Vec<usize>,
    /// Minus the Hessian and the gradient of the weighted persons so far, in the reduced vector.
    sums: Option<(Mat<f64>, Col<f64>)>,
}

impl<'a> Quadrature<'a> {
    pub fn new(
        model: &'a Model,
        component: &'a Component,
        theta: &'a [f64],
        own: &[f64],
        points: usize,
    ) -> Option<Self> {
        let reduction = Reduction::new(model, component, theta, own)?;
        let reduced = reduction.at(theta)?;
        Some(Self {
            jacobian: reduction.jacobian(&reduced, theta),
            grid: Grid::of(reduction.sources.len(), points),
            points: Points::default(),
            reduction,
            reduced,
            theta,
            answers: Vec::new(),
            places: Vec::new(),
            sums: None,
        })
    }

    /// A column for each person, from one for each set of answers.
    fn by_person(&self, left: &Mat<f64>, column: impl Fn(&Answers) -> &[f64]) -> Mat<f64> {
        let right = Mat::from_fn(left.ncols(), self.answers.len(), |i, k| {
            column(&self.answers[k])[i]
        });
        let each = left * right;
        Mat::from_fn(each.nrows(), self.places.len(), |i, r| {
            each[(i, self.places[r])]
        })
    }
}

impl Integral for Quadrature<'_> {
    fn see(&mut self, piece: &Piece, control: Control) -> Result<Vec<f64>> {
        let integrand = &Integrand {
            reduction: &self.reduction,
            reduced: &self.reduced,
            grid: self.grid,
        };
        let mut before: Option<Person> = None;
        (self.answers, self.places) = (Vec::new(), Vec::new());
        for person in piece.persons() {
            control.check()?;
            if before.is_none_or(|other| {
                (other.scores, other.missing) != (person.scores, person.missing)
            }) {
                (self.answers).push(Answers::new(&person, integrand, &mut self.points));
            }
            self.places.push(self.answers.len() - 1);
            before = Some(person);
        }
        Ok(self
            .places
            .iter()
            .map(|&k| self.answers[k].log_likelihood)
            .collect())
    }

    fn add_scores(&self, _: &Piece, scores: &mut Mat<f64>) {
        match &self.jacobian {
            Some(jacobian) => {
                *scores += self.by_person(&jacobian.transpose().to_owned(), |one| &one.scores);
            }
            None => scores.as_mut().fill(f64::NAN),
        }
    }

    fn expectations(&self, _: &Piece, nodes: &[usize]) -> [Mat<f64>; 2] {
        let slopes = &self.reduced.slopes;
        let rows = Mat::from_fn(nodes.len(), slopes.ncols(), |k, j| slopes[(nodes[k], j)]);
        let loadings = rows.get(.., rows.ncols() - self.reduction.sources.len()..);
        let variance = |k: usize, r: usize| {
            loadings.row(k) * &self.answers[self.places[r]].covariance * loadings.row(k).transpose()
        };
        [
            self.by_person(&rows, |one| &one.mean),
            Mat::from_fn(nodes.len(), self.places.len(), variance),
        ]
    }

    fn add_information(
        &mut self,
        _: &Piece,
        weights: &[f64],
        _: Information,
        _: &mut Mat<f64>,
        control: Control,
    ) -> Result<()> {
        let integrand = &Integrand {
            reduction: &self.reduction,
            reduced: &self.reduced,
            grid: self.grid,
        };
        let (size, rows) = (
            self.reduction.length,
            self.jacobian.iter().flat_map(Mat::row_iter),
        );
        let mut can_move: Vec<bool> = rows
            .map(|row| row.iter().any(|&slope| slope != 0.0))
            .collect();
        can_move.resize(size, false);
        let (information, slope) =
            (self.sums).get_or_insert_with(|| (Mat::zeros(size, size), Col::zeros(size)));
        let mut totals = vec![0.0; self.answers.len()];
        (self.places.iter().zip(weights)).for_each(|(&k, weight)| totals[k] += weight);
        for (answers, weight) in self.answers.iter().zip(totals) {
            control.check()?;
            answers.add_information(
                (integrand, &mut self.points),
                &can_move,
                weight,
                information,
            );
            *slope -= weight * ColRef::from_slice(&answers.scores);
        }
        Ok(())
    }

    fn finish(&mut self, target: &mut Mat<f64>) {
        if let Some(((mut information, slope), jacobian)) =
            self.sums.take().zip(self.jacobian.as_ref())
        {
            mirror(&mut information);
            let half = information * jacobian;
            add_product(target.as_mut(), 1.0, jacobian.transpose(), half.as_ref());
            (self.reduction).add_second_order(target, &self.reduced, self.theta, &slope);
        }
    }
}
