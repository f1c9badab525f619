//! Results person by person. Each has a row for each row of the table, NaN if it is in no group.

use faer::Mat;

use super::Integrator;
use super::pass::{Pass, Seen};
use crate::control::Control;
use crate::data::Source;
use crate::error::Result;
use crate::model::Model;

pub struct Scorer<'a> {
    pub model: &'a Model,
    pub theta: &'a [f64],
    pub source: Source<'a>,
    pub control: Control<'a>,
}

impl Scorer<'_> {
    /// The expected values of the nodes `latents` over all classes, their standard deviations, and
    /// then the posteriors.
    pub fn expectations(&self, latents: &[usize]) -> Result<Mat<f64>> {
        self.by_person(
            2 * latents.len() + self.model.classes,
            !latents.is_empty(),
            |seen| {
                let (shares, classes) = (&seen.chances.posteriors, seen.classes.iter());
                let found: Vec<_> = classes
                    .map(|class| class.expectations(seen.piece, latents))
                    .collect();
                let average = |of: &dyn Fn(usize, usize, [f64; 2]) -> f64| {
                    Mat::from_fn(latents.len(), shares.ncols(), |k, r| {
                        let each = found.iter().zip(shares.col_as_slice(r));
                        each.map(|(own, share)| share * of(k, r, [own[0][(k, r)], own[1][(k, r)]]))
                            .sum::<f64>()
                    })
                };
                let means = average(&|_, _, [mean, _]| mean);
                let mut errors =
                    average(&|k, r, [mean, variance]| variance + (mean - means[(k, r)]).powi(2));
                faer::zip!(&mut errors).for_each(|faer::unzip!(own)| *own = own.abs().sqrt());
                faer::concat![[means], [errors], [shares]]
            },
        )
    }

    /// The derivatives of each person's weighted log-likelihood in the parameters.
    pub fn derivatives(&self) -> Result<Mat<f64>> {
        self.by_person(self.theta.len(), false, |seen| seen.scores(None))
    }

    /// `columns` gives `width` results for each person of a piece.
    fn by_person(
        &self,
        width: usize,
        needs_nodes: bool,
        columns: impl Fn(&Seen) -> Mat<f64> + Sync,
    ) -> Result<Mat<f64>> {
        let pass = Pass::new(self.model, self.theta, self.control);
        let pass = match self.model.is_normal() && !needs_nodes {
            true => pass,
            false => pass.by(Integrator::for_scores(self.model)),
        };
        let pieces = self.source.roster(!self.model.is_normal())?.pieces;
        let parts = self.control.map_ranges(pieces.len(), |range| {
            let mut part = Vec::new();
            pass.visit(&pieces[range], |seen| {
                part.push(columns(&seen));
                Ok(())
            })?;
            Ok(part)
        })?;
        let mut found = Mat::full(self.source.persons()?.0.rows, width, f64::NAN);
        for (piece, columns) in pieces.iter().zip(parts.iter().flatten()) {
            for (&row, column) in piece.rows.iter().zip(columns.col_iter()) {
                found.row_mut(row as usize).copy_from(column.transpose());
            }
        }
        Ok(found)
    }
}
