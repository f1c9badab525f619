//! The direction of each factor: its first indicator loads positively, or it follows another fit.

use std::collections::BTreeSet;

use super::{Cell, Kind, Model};

/// A factor of one group.
type Factor = (usize, usize);

/// The sign, for each parameter, that points every factor the right way and keeps the fit.
pub fn positive_signs(model: &Model, theta: &[f64]) -> Vec<f64> {
    // The usual case, which needs no families.
    let mut seen = BTreeSet::new();
    let mut firsts = loadings(model).filter(|(group, cell)| seen.insert((*group, cell.from)));
    if firsts.all(|(_, first)| first.at(theta) >= 0.0) {
        return vec![1.0; model.parameters];
    }
    signs_where(model, theta, |family, current| {
        let mut own = loadings(model).filter(|(group, cell)| family.contains(&(*group, cell.from)));
        own.next().is_some_and(|(_, first)| first.at(current) < 0.0)
    })
}

/// `theta` with each factor reflected whose first loading stays negative under [`positive_signs`].
/// Constraints make that another point, and often one near a better optimum. `None` if there is no
/// such factor.
pub fn reflect_reversed_factors(model: &Model, theta: &[f64]) -> Option<Vec<f64>> {
    let signs = positive_signs(model, theta);
    let oriented: Vec<f64> = theta
        .iter()
        .zip(signs)
        .map(|(value, sign)| value * sign)
        .collect();
    let mut visited = BTreeSet::new();
    let reversed: BTreeSet<Factor> = loadings(model)
        .filter(|(group, cell)| visited.insert((*group, cell.from)))
        .filter(|(_, first)| first.parameter().is_some() && first.at(&oriented) < 0.0)
        .map(|(group, first)| (group, first.from))
        .collect();
    // A parameter changes sign only if all of its cells do.
    let mut changes: Vec<Option<bool>> = vec![None; model.parameters];
    for (group, cell) in grouped_cells(model).filter(|_| !reversed.is_empty()) {
        if let Some(k) = cell.parameter() {
            *changes[k].get_or_insert(true) &=
                reversed.contains(&(group, cell.to)) != reversed.contains(&(group, cell.from));
        }
    }
    let reflect = |(&value, &changes): (&f64, &Option<bool>)| match changes {
        Some(true) => -value,
        _ => value,
    };
    (changes.contains(&Some(true))).then(|| oriented.iter().zip(&changes).map(reflect).collect())
}

/// `theta` with every factor pointing as it does at `reference`. All its loadings have a say, in
/// their indicators' standard deviations, because a weak one changes sign from sample to sample.
pub fn matching_signs(model: &Model, theta: &[f64], reference: &[f64]) -> Vec<f64> {
    let Some(implied) = model.implied(reference) else {
        return theta.to_vec();
    };
    let signs = signs_where(model, theta, |family, current| {
        let own = loadings(model).filter(|(group, cell)| family.contains(&(*group, cell.from)));
        let agreement = own.map(|(group, cell)| {
            let variance = implied[group].covariance[(cell.to, cell.to)];
            cell.at(current) * cell.at(reference) / variance
        });
        agreement.filter(|term| term.is_finite()).sum::<f64>() < 0.0
    });
    theta
        .iter()
        .zip(signs)
        .map(|(value, sign)| value * sign)
        .collect()
}

/// The signs that turn each family of tied factors that `is_reversed` at the values so far.
fn signs_where(
    model: &Model,
    theta: &[f64],
    is_reversed: impl Fn(&[Factor], &[f64]) -> bool,
) -> Vec<f64> {
    let mut families: Vec<Vec<Factor>> = Vec::new();
    let mut settled = BTreeSet::new();
    let free: Vec<(Factor, usize)> = loadings(model)
        .filter_map(|(group, cell)| Some(((group, cell.from), cell.parameter()?)))
        .collect();
    for (group, cell) in loadings(model) {
        if !settled.contains(&(group, cell.from)) {
            let family = tied_factors(&free, model.parameters, (group, cell.from));
            settled.extend(family.iter().copied());
            families.push(family);
        }
    }
    let mut signs = vec![1.0; model.parameters];
    let mut current = theta.to_vec();
    // Turning a factor turns its loadings on higher factors, which the next round mends.
    for _ in 0..families.len() {
        let mut turned = false;
        for family in &families {
            if is_reversed(family, &current) {
                let changing = reflection(model, family).unwrap_or_default();
                let mut reflected = current.clone();
                changing.iter().for_each(|&k| reflected[k] *= -1.0);
                if !changing.is_empty() && model.constraints_agree(&current, &reflected) {
                    changing.iter().for_each(|&k| signs[k] *= -1.0);
                    (current, turned) = (reflected, true);
                }
            }
        }
        if !turned {
            break;
        }
    }
    signs
}

fn grouped_cells(model: &Model) -> impl Iterator<Item = (usize, &Cell)> {
    (model.components.iter().enumerate())
        .flat_map(|(group, component)| component.cells.iter().map(move |cell| (group, cell)))
        .filter(|(_, cell)| !cell.is_zero())
}

fn loadings(model: &Model) -> impl Iterator<Item = (usize, &Cell)> {
    grouped_cells(model).filter(|(_, cell)| cell.kind == Kind::Loading)
}

/// The factors that equal loadings tie to `factor`, and so can only turn with it. `free` holds
/// each free loading's factor and parameter.
fn tied_factors(free: &[(Factor, usize)], parameters: usize, factor: Factor) -> Vec<Factor> {
    let mut family = vec![factor];
    let mut shared = vec![false; parameters];
    loop {
        let size = family.len();
        for (own, parameter) in free {
            shared[*parameter] |= family.contains(own);
        }
        for &(own, parameter) in free {
            if shared[parameter] && !family.contains(&own) {
                family.push(own);
            }
        }
        if family.len() == size {
            return family;
        }
    }
}

/// The parameters that change sign when `family` turns; `None` if a constraint forbids the turn.
fn reflection(model: &Model, family: &[Factor]) -> Option<Vec<usize>> {
    let mut changes: Vec<Option<bool>> = vec![None; model.parameters];
    for (group, cell) in grouped_cells(model) {
        let turns = family.contains(&(group, cell.to)) != family.contains(&(group, cell.from));
        let required = match cell.parameter() {
            Some(parameter) => *changes[parameter].get_or_insert(turns),
            None => false,
        };
        (turns == required).then_some(())?;
    }
    let changing = |&parameter: &usize| changes[parameter] == Some(true);
    Some((0..model.parameters).filter(changing).collect())
}
