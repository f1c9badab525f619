//! Factors that explain little more than sampling error does.

use super::{Cell, Kind, Model};

/// The least strength among the factors with a free loading that `counts`.
///
/// A factor's strength is its indicators' ratios of signal to noise, summed, times the root of its
/// group's `persons`. The best indicator is left out, since a weak factor often turns into that one.
pub fn weakest_factor(
    model: &Model,
    theta: &[f64],
    persons: &[f64],
    counts: impl Fn(usize) -> bool,
) -> f64 {
    let mut weakest = f64::INFINITY;
    for (group, implied) in model.implied(theta).iter().flatten().enumerate() {
        let cells = model.components[group].cells.iter();
        let mut loadings: Vec<&Cell> = cells
            .filter(|cell| cell.kind == Kind::Loading && !cell.is_zero())
            .collect();
        loadings.sort_by_key(|cell| cell.from);
        let variance = |node: usize| implied.covariance[(node, node)];
        let ratio = |cell: &&Cell| {
            let signal = cell.at(theta).powi(2) * variance(cell.from);
            signal / f64::max(variance(cell.to) - signal, 0.0)
        };
        for factor in loadings.chunk_by(|a, b| a.from == b.from) {
            if factor.len() > 1
                && factor
                    .iter()
                    .any(|cell| cell.parameter().is_some_and(&counts))
            {
                let mut ratios: Vec<f64> = factor.iter().map(ratio).collect();
                ratios.sort_unstable_by(|a, b| b.total_cmp(a));
                weakest = weakest
                    .min(ratios[1..].iter().sum::<f64>() * persons[group / model.classes].sqrt());
            }
        }
    }
    weakest
}
