//! Starts for thresholds, and for the means that fixed thresholds imply.

use super::loss::LeastSquares;
use super::statistics::Statistic;
use crate::data::Moments;
use crate::error::{Error, Result};
use crate::model::{Cell, Kind, Value};

impl LeastSquares<'_> {
    /// Gives each ordinal outcome the mean at which a fixed threshold of its own fits its statistic.
    pub fn locate(&self, theta: &[f64], moments: &mut [Moments]) -> Result<()> {
        let implied = self.implied(theta).ok_or(Error::Singular)?;
        for (k, (residuals, implied)) in self.residuals.iter().zip(implied).enumerate() {
            for residual in residuals {
                let Statistic { row, value, .. } = residual.statistic;
                if let [
                    cell @ Cell {
                        value: Value::Fixed(_),
                        ..
                    },
                ] = residual.thresholds[..]
                {
                    let spread = implied.sigma()[(row, row)].abs().sqrt();
                    moments[k / self.model.classes].mean[row] = cell.at(theta) - value * spread;
                }
            }
        }
        Ok(())
    }

    /// Starts each threshold where it fits its statistics best, given the other starts.
    pub fn start_thresholds(&self, theta: &mut [f64]) -> Result<()> {
        let mut offers = vec![(0.0, 0.0); theta.len()];
        for (residuals, implied) in self
            .residuals
            .iter()
            .zip(self.implied(theta).ok_or(Error::Singular)?)
        {
            for residual in residuals {
                let (row, found) = (residual.statistic.row, residual.statistic.value);
                if let Some(Value::Free { parameter, factor }) =
                    residual.thresholds.first().map(|cell| cell.value)
                {
                    offers[parameter].0 += (found * implied.sigma()[(row, row)].abs().sqrt()
                        + implied.slopes()[(row, 0)])
                        / factor;
                    offers[parameter].1 += 1.0;
                }
            }
        }
        (theta
            .iter_mut()
            .zip(offers)
            .filter(|(_, offer)| offer.1 > 0.0))
        .for_each(|(value, (sum, count))| *value = sum / count);
        // Waves that lack a category may have left its thresholds out of order.
        for component in &self.model.components {
            let cuts = component
                .scaling
                .iter()
                .filter(|cell| cell.kind == Kind::Threshold);
            for (low, high) in cuts
                .clone()
                .zip(cuts.skip(1))
                .filter(|(low, high)| low.to == high.to)
            {
                if let (Value::Free { parameter, factor }, true) =
                    (high.value, high.at(theta) <= low.at(theta))
                {
                    theta[parameter] = (low.at(theta) + 0.2) / factor;
                }
            }
        }
        Ok(())
    }
}
