//! One pass over the persons: their densities, posteriors, scores and information.

use faer::{Mat, MatRef};

use super::membership::{Chances, Membership, mix_scores};
use super::{Integral, Integrator};
use crate::control::Control;
use crate::data::{Piece, Roster, ScoreProducts, small_sample_factor};
use crate::error::{Error, Result};
use crate::linalg::add_gram;
use crate::model::Model;
use crate::normal::Information;

/// A model at one value of the parameters.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub model: &'a Model,
    pub theta: &'a [f64],
    pub control: Control<'a>,
    pub integrator: Integrator,
    /// The information that the integrals will be asked for.
    kind: Option<Information>,
}

/// A piece's persons under each class.
pub struct Seen<'s, 'a> {
    pub piece: &'s Piece,
    pub predictors: MatRef<'s, f64>,
    pub classes: &'s mut [Box<dyn Integral + 'a>],
    pub membership: &'s Membership,
    pub chances: Chances,
    /// Whether the next piece has other integrals.
    is_last: bool,
    parameters: usize,
}

impl<'a> Pass<'a> {
    pub fn new(model: &'a Model, theta: &'a [f64], control: Control<'a>) -> Self {
        Self {
            model,
            theta,
            control,
            integrator: Integrator::for_results(model),
            kind: None,
        }
    }

    pub fn by(self, integrator: Integrator) -> Self {
        Self { integrator, ..self }
    }

    /// Calls `visit` for each piece in turn. [`Error::Singular`] where the loss is not defined.
    pub fn visit(&self, pieces: &[Piece], mut visit: impl FnMut(Seen) -> Result<()>) -> Result<()> {
        let model = self.model;
        let is_shared = |a: &Piece, b: &Piece| self.integrator.has_lanes() || a.own == b.own;
        for run in pieces.chunk_by(|a, b| a.group == b.group && is_shared(a, b)) {
            let membership = &Membership::of(model, run[0].group, self.theta);
            let classes = (self.integrator).integrals(model, self.theta, run, self.kind);
            let mut classes = classes.ok_or(Error::Singular)?;
            for (k, piece) in run.iter().enumerate() {
                self.control.check()?;
                let logs = (classes.iter_mut())
                    .map(|class| class.see(piece, self.control))
                    .collect::<Result<Vec<_>>>()?;
                let logs = Mat::from_fn(logs.len(), piece.rows.len(), |class, r| logs[class][r]);
                let predictors = piece.block.rows.get(model.nodes.outcomes.., ..);
                visit(Seen {
                    chances: membership.chances(predictors, logs, &piece.weights),
                    classes: &mut classes,
                    is_last: k + 1 == run.len(),
                    parameters: self.theta.len(),
                    piece,
                    predictors,
                    membership,
                })?;
            }
        }
        Ok(())
    }

    /// A matrix over the parameters, to which `add` adds the share of some pieces.
    fn sum(
        &self,
        roster: &Roster,
        add: impl Fn(&[Piece], &mut Mat<f64>) -> Result<()> + Sync,
    ) -> Result<Mat<f64>> {
        let zeros = || Mat::<f64>::zeros(self.theta.len(), self.theta.len());
        let parts = self.control.map_ranges(roster.pieces.len(), |range| {
            let mut part = zeros();
            add(&roster.pieces[range], &mut part).map(|()| part)
        })?;
        Ok((parts.into_iter().reduce(|sum, part| sum + part)).unwrap_or_else(zeros))
    }

    /// The lower triangle, by Louis's identity: the information with the classes known, less what is
    /// lost with them.
    pub fn information(&self, roster: &Roster, kind: Information) -> Result<Mat<f64>> {
        self.louis(roster, kind, self.model.classes > 1)
    }

    /// The expected information with the classes known.
    pub fn complete_information(&self, roster: &Roster) -> Result<Mat<f64>> {
        self.louis(roster, Information::Expected, false)
    }

    fn louis(&self, roster: &Roster, kind: Information, is_lost: bool) -> Result<Mat<f64>> {
        let pass = Self {
            kind: Some(kind),
            ..self.by(self.integrator.in_full())
        };
        self.sum(roster, |pieces, total| {
            pass.visit(pieces, |seen| {
                if is_lost {
                    seen.scores(Some(total));
                }
                let (piece, chances) = (seen.piece, &seen.chances);
                (seen.membership).add_curvature(
                    total,
                    seen.predictors,
                    &chances.priors,
                    &piece.weights,
                );
                for (class, integral) in seen.classes.iter_mut().enumerate() {
                    integral.add_information(
                        piece,
                        &chances.weights_in(class),
                        kind,
                        total,
                        self.control,
                    )?;
                    if seen.is_last {
                        integral.finish(total);
                    }
                }
                Ok(())
            })
        })
    }

    /// The sums of products of the persons' or the clusters' weighted scores. Each group has the
    /// factor for its own number of clusters, as it has in the saturated model's trace.
    pub fn score_products(&self, roster: &Roster) -> Result<Mat<f64>> {
        let q = self.theta.len();
        if roster.clusters(None).is_empty() {
            return self.sum(roster, |pieces, total| {
                let mut products = ScoreProducts::new(q, []);
                self.visit(pieces, |seen| {
                    products.add(seen.scores(None).as_ref(), None, self.control)
                })?;
                products.finish(self.control).map(|part| *total += part)
            });
        }
        let roots: Vec<f64> = (0..self.model.groups())
            .map(|group| small_sample_factor(roster.clusters(Some(group)).len()).sqrt())
            .collect();
        let (mut products, sums) = (Mat::zeros(q, q), self.cluster_scores(roster, &roots)?);
        add_gram(&mut products, sums.as_ref(), self.control).map(|()| products)
    }

    /// Parameters by clusters, with each group's scores times its entry of `scales`.
    pub fn cluster_scores(&self, roster: &Roster, scales: &[f64]) -> Result<Mat<f64>> {
        let clusters = roster.clusters(None);
        let mut sums = Mat::zeros(self.theta.len(), clusters.len());
        self.visit(&roster.pieces, |seen| {
            let scores = scales[seen.piece.group] * seen.scores(None);
            let ids = seen.piece.clusters.as_deref().unwrap_or_default();
            clusters.add(sums.as_mut(), scores.as_ref(), ids);
            Ok(())
        })?;
        Ok(sums)
    }
}

impl Seen<'_, '_> {
    /// Parameters by persons: the derivatives of the log chance of being in `class` with these scores.
    pub fn class_scores(&self, class: usize) -> Mat<f64> {
        let mut scores = Mat::zeros(self.parameters, self.piece.rows.len());
        self.classes[class].add_scores(self.piece, &mut scores);
        (self.membership).add_scores(&mut scores, class, self.predictors, &self.chances.priors);
        scores
    }

    /// Parameters by persons, weighted. See [`mix_scores`] for `information`.
    pub fn scores(&self, information: Option<&mut Mat<f64>>) -> Mat<f64> {
        mix_scores(&self.chances, |class| self.class_scores(class), information)
    }
}
