//! How exact an integral must be, and how exact it is.

use super::loss::ROUGHNESS;
use super::propagation::Accuracy;
use super::{Integrator, PersonLoss};
use crate::error::Result;
use crate::optimiser::Loss;

/// Two rules agree if their log-likelihoods are this close. The finer is then about ten times as close.
const AGREED: f64 = 0.02;

/// The same for each person with one factor, where more points cost little and steady the errors.
const ONE_FACTOR: f64 = 3e-7;

/// For each person, the gap between the finest rules beyond which propagation is the better one.
const PROPAGATED: f64 = 3e-3;

/// Propagation's error is at most about this share of its correction.
const UNCORRECTED: f64 = 0.06;

impl PersonLoss<'_> {
    /// This loss by the model's most exact integrator, with the first rule that the one before it
    /// bears out at `theta`.
    pub fn exact_at(self, theta: &[f64]) -> Result<Self> {
        let (mut loss, mut before) = (
            Self {
                integrator: Integrator::of(self.model),
                error: 0.0,
                ..self
            },
            None,
        );
        while let Some(integrator) = loss.integrator.finer() {
            let coarse = before.map_or_else(|| loss.value(theta), Ok)?;
            loss.integrator = integrator;
            loss.error = (*before.insert(loss.value(theta)?) - coarse).abs();
            let allowed = match integrator {
                Integrator::Quadrature { factors: 1, .. } => ONE_FACTOR * self.persons(),
                _ => AGREED.max(10.0 * ROUGHNESS * self.persons()),
            };
            if loss.error < allowed {
                break;
            }
        }
        // No grid follows items that are nearly steps in their factors.
        if loss.error > PROPAGATED * self.persons() {
            (loss.integrator, loss.error) = (Integrator::PROPAGATION, 0.0);
        }
        Ok(loss)
    }

    /// The integrator, and about how far off its log-likelihood is at `theta`.
    pub fn describe(self, theta: &[f64]) -> Result<(Integrator, f64)> {
        let Integrator::Propagation(accuracy) = self.integrator else {
            return Ok((self.integrator, self.error));
        };
        let integrator = Integrator::Propagation(Accuracy {
            correction: 0.0,
            ..accuracy
        });
        let plain = Self { integrator, ..self }.value(theta)?;
        Ok((
            self.integrator,
            UNCORRECTED * (self.value(theta)? - plain).abs(),
        ))
    }
}
