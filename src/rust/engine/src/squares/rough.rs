//! Statistics that only have to start a likelihood. They cost less than the exact ones, exist for any
//! family, and leave out what an outcome's few scores cannot give.

use super::Responses;
use super::margin::Margin;
use super::pair::Pair;
use super::statistics::{Statistics, pair_places, without_idle};
use crate::control::Control;
use crate::data::Moments;
use crate::error::{Error, Result};
use crate::family::{Family, Link};

const LARGEST: f64 = 0.95;

/// Each is weighted by its number of persons, in its own unit.
pub fn rough_statistics(
    mut data: Responses,
    families: &[Family],
    summary: &Moments,
    control: Control,
) -> Result<Statistics> {
    for (scores, family) in data.outcomes.iter_mut().zip(families) {
        (scores.iter_mut()).for_each(|score| *score = family.response().rough_score(*score));
    }
    let (p, (used, data)) = (families.len(), without_idle(&data, summary));
    let ordinal: Vec<bool> = families.iter().map(|family| family.is_ordinal()).collect();
    let margins = control.map(p, |i| match Margin::new(&data, i, ordinal[i], control) {
        Err(Error::Cancelled) => Err(Error::Cancelled),
        found => Ok(found
            .ok()
            .map(|margin| (expected_responses(&margin), margin))),
    })?;
    let both = |[i, j]: [usize; 2]| {
        let each = data.outcomes[i]
            .iter()
            .zip(&data.outcomes[j])
            .zip(&data.weights);
        each.map(|((a, b), weight)| if (a + b).is_nan() { 0.0 } else { *weight })
    };
    let correlation = |at: [usize; 2]| {
        let ((first, a), (second, b)) = (margins[at[0]].as_ref()?, margins[at[1]].as_ref()?);
        if used.is_empty() && a.is_ordinal() && b.is_ordinal() {
            return Some((at, Pair::new(&data, [a, b])?.rho.clamp(-LARGEST, LARGEST)));
        }
        // To first order, cutting a response into categories shrinks its covariances as it does its variance.
        let mean = |x: &[f64], y: &[f64]| {
            both(at)
                .zip(x)
                .zip(y)
                .map(|((weight, x), y)| weight * x * y)
                .sum::<f64>()
                / both(at).sum::<f64>()
        };
        let kept = |own: &[f64], margin: &Margin| {
            mean(own, own).powf(if margin.is_ordinal() { 1.0 } else { 0.5 })
        };
        let rho = mean(first, second) / (kept(first, a) * kept(second, b));
        rho.is_finite().then(|| (at, rho.clamp(-LARGEST, LARGEST)))
    };
    let places = pair_places(p);
    let correlations = control.map(places.len(), |k| Ok(correlation(places[k])))?;
    let numbered = margins
        .iter()
        .enumerate()
        .filter_map(|(i, own)| Some((i, &own.as_ref()?.1)));
    let numbered: Vec<_> = numbered.collect();
    let mut found = Statistics::listed(
        (&data, &used),
        &numbered,
        correlations.into_iter().flatten(),
        &ordinal,
        summary,
    );
    let unit = |i: usize| match i < p {
        true => margins[i]
            .as_ref()
            .map_or(1.0, |own| own.1.deviation().powi(2)),
        false if i == p => 1.0,
        false => summary.covariance[(i, i)].recip(),
    };
    found.variances = (found.list.iter())
        .map(|one| {
            unit(one.row) * unit(one.column)
                / both([one.row, if one.column < p { one.column } else { one.row }]).sum::<f64>()
        })
        .collect();
    Ok(found)
}

/// Each person's expected standardised residual, and 0 where the score is missing.
fn expected_responses(margin: &Margin) -> Vec<f64> {
    let mut expected = vec![0.0; margin.scores.len()];
    for person in margin.persons() {
        expected[person] = match margin.is_ordinal() {
            true => -Link::Probit
                .interval(margin.point(person))
                .slope
                .iter()
                .sum::<f64>(),
            false => margin.point(person)[0],
        };
    }
    expected
}
