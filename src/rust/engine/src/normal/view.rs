//! One component at one value of the parameters: its moments, density and derivatives.

use std::ops::Range;
use std::sync::OnceLock;

use faer::Mat;

use super::curvature::Weighted;
use super::{Curvature, Density};
use crate::linalg::dot;
use crate::model::{Component, Implied, Model};

pub struct View<'a> {
    pub component: &'a Component,
    pub implied: Implied,
    pub density: Density,
    basis: Mat<f64>,
    weighted: OnceLock<Weighted>,
}

impl<'a> View<'a> {
    /// For a person with the values `own`; `None` unless the covariances are positive definite.
    pub fn new(component: &'a Component, theta: &[f64], own: &[f64]) -> Option<Self> {
        let implied = Implied::new(component, theta, own)?;
        Some(Self {
            component,
            density: Density::new(implied.sigma(), implied.slopes())?,
            basis: component.basis.vectors(&implied),
            implied,
            weighted: OnceLock::new(),
        })
    }

    /// Every component's view.
    pub fn all(model: &'a Model, theta: &[f64], own: &[f64]) -> Option<Vec<Self>> {
        (model
            .components
            .iter()
            .map(|component| Self::new(component, theta, own)))
        .collect()
    }

    /// Turns derivatives in the moments into those along each pair of basis vectors.
    pub fn project(&self, slope: Mat<f64>) -> Mat<f64> {
        self.basis.subrows(0, slope.nrows()).transpose() * (slope * &self.basis)
    }

    /// For each outcome, its run of outcomes. Two runs neither covary nor would with other parameters.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let p = self.density.precision.nrows();
        let span = |column: &[f64]| {
            let is_used = |entry: &f64| *entry != 0.0;
            Some(column.iter().position(is_used)?..column.iter().rposition(is_used)? + 1)
        };
        let spans: Vec<_> = (0..self.basis.ncols())
            .map(|k| span(&self.basis.col_as_slice(k)[..p]))
            .collect();
        let moved = self.component.basis.terms.iter().filter_map(|term| {
            let (u, v) = (spans[term.u].as_ref()?, spans[term.v].as_ref()?);
            Some(u.start.min(v.start)..u.end.max(v.end))
        });
        let held = (0..p).filter_map(|j| span(self.density.precision.col_as_slice(j)));
        let mut ends: Vec<usize> = (1..=p).collect();
        (moved.chain(held)).for_each(|own| ends[own.start] = ends[own.start].max(own.end));
        let mut runs = Vec::new();
        while runs.len() < p {
            let (first, mut end) = (runs.len(), runs.len() + 1);
            while let Some(&further) = ends[first..end].iter().max().filter(|&&own| own > end) {
                end = further;
            }
            runs.resize(end, first..end);
        }
        runs
    }

    pub fn add_gradient(&self, gradient: &mut [f64], projected: &Mat<f64>) {
        for term in &self.component.basis.terms {
            gradient[term.parameter] += term.factor * projected[(term.u, term.v)];
        }
    }

    pub fn add_second_derivatives(&self, target: &mut Mat<f64>, projected: &Mat<f64>) {
        (self.component.basis).add_second_derivatives(target, &self.implied, projected);
    }

    pub fn curvature(&self) -> Curvature<'_> {
        Curvature {
            density: &self.density,
            terms: &self.component.basis.terms,
            basis: &self.basis,
            weighted: (self.weighted).get_or_init(|| Weighted::new(&self.density, &self.basis)),
        }
    }

    /// For each node, `u'Pu`: how strongly a unit of its variance shows in the outcomes.
    pub fn visibility(&self) -> Vec<f64> {
        let (precision, effects) = (&self.density.precision, &self.implied.effects);
        let weighted = precision * effects.subrows(0, precision.nrows());
        (0..effects.ncols())
            .map(|node| dot(weighted.col_as_slice(node), effects.col_as_slice(node)))
            .collect()
    }
}
