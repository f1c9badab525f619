//! The labels of a mixture's classes, which a refit may exchange.

use super::{Cell, Implied, Kind, Model, Value};

/// `theta` with its classes in the places of those that they most resemble at `reference`.
pub fn matching_classes(model: &Model, mut theta: Vec<f64>, reference: &[f64]) -> Vec<f64> {
    let Some(targets) = model.implied(reference).filter(|_| model.classes > 1) else {
        return theta;
    };
    let gap = |theta: &[f64]| -> f64 {
        (model.implied(theta)).map_or(f64::INFINITY, |classes| {
            let pairs = classes.iter().zip(&targets);
            pairs
                .map(|(own, target)| distance(own, target, &targets))
                .sum()
        })
    };
    let pairs = || (0..model.classes).flat_map(|a| (0..a).map(move |b| [a, b]));
    loop {
        let current = gap(&theta);
        let mut others = pairs().filter_map(|pair| exchanged(model, &theta, pair));
        match others.find(|other| gap(other) < current) {
            Some(closer) => theta = closer,
            None => return theta,
        }
    }
}

/// Between two classes' intercepts and covariances, in the standard deviations of `all`.
fn distance(own: &Implied, target: &Implied, all: &[Implied]) -> f64 {
    let p = own.sigma().nrows();
    let variances: Vec<f64> = (0..p)
        .map(|i| all.iter().map(|class| class.sigma()[(i, i)]).sum::<f64>() / all.len() as f64)
        .collect();
    let (spread, level) = (own.sigma() - target.sigma(), own.slopes() - target.slopes());
    let of_outcome = |i: usize| {
        let covariances = (0..p).map(|j| 0.5 * spread[(i, j)].powi(2) / variances[j]);
        (level[(i, 0)].powi(2) + covariances.sum::<f64>()) / variances[i]
    };
    (0..p).map(of_outcome).sum()
}

/// The same mixture with two classes exchanged; `None` if they are not specified alike.
fn exchanged(model: &Model, theta: &[f64], [a, b]: [usize; 2]) -> Option<Vec<f64>> {
    // The component whose values another takes.
    let source = |k: usize| {
        let class = k % model.classes;
        k - class + [class, b, a][usize::from(class == a) + 2 * usize::from(class == b)]
    };
    let value = |k: usize, place: &Cell, theta: &[f64]| -> f64 {
        (model.components[k].all_cells())
            .filter(|cell| cell.place() == place.place())
            .map(|cell| cell.at(theta))
            .sum()
    };
    // Log odds are against the last class, whichever that now is.
    let wanted = |k: usize, place: &Cell| {
        let last = value(
            source(k - k % model.classes + model.classes - 1),
            place,
            theta,
        );
        value(source(k), place, theta) - f64::from(place.kind == Kind::Membership) * last
    };
    let cells = || model.terms.iter().map(|(k, cell)| (*k, cell));
    let mut found = theta.to_vec();
    for (class, cell) in cells() {
        if let Value::Free { parameter, factor } = cell.value {
            found[parameter] = wanted(class, cell) / factor;
        }
    }
    let is_met = |class: usize, place: &Cell| {
        let wanted = wanted(class, place);
        (value(class, place, &found) - wanted).abs() <= 1e-12 * wanted.abs()
    };
    (cells().all(|(class, place)| is_met(class, place) && is_met(source(class), place)))
        .then_some(found)
        .filter(|found| model.unmet_constraints(found, 1e-5).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Nodes;

    /// Three classes with means 0 to 2, a shared variance 3, and log odds 4 and 5.
    fn mixture(first_mean: Value) -> Model {
        let free = |parameter| Value::Free {
            parameter,
            factor: 1.0,
        };
        let cell = |kind, to, from, value| Cell {
            kind,
            to,
            from,
            value,
        };
        let class = |k: usize| {
            let mean = if k == 0 { first_mean } else { free(k) };
            let mut cells = vec![
                cell(Kind::Regression, 0, 1, mean),
                cell(Kind::Covariance, 0, 0, free(3)),
            ];
            cells.extend((k < 2).then(|| cell(Kind::Membership, 0, 1, free(4 + k))));
            cells.into_iter().map(move |cell| (k, cell))
        };
        let nodes = Nodes {
            outcomes: 1,
            predictors: 1,
            latents: 0,
        };
        Model::new(nodes, 1, 3, (0..3).flat_map(class).collect()).unwrap()
    }

    #[test]
    fn classes_return_to_their_places_with_their_odds() {
        let reference = [0.0, 3.0, 6.0, 1.0, 0.0, 0.0];
        let rotated = vec![6.5, 0.5, 3.5, 2.0, 1.0, 0.25];
        let free = mixture(Value::Free {
            parameter: 0,
            factor: 1.0,
        });
        let found = matching_classes(&free, rotated, &reference);
        assert_eq!(found, [0.5, 3.5, 6.5, 2.0, -0.75, -1.0]);
    }

    #[test]
    fn classes_that_are_specified_differently_stay() {
        let theta = vec![0.0, -1.0, 6.0, 1.0, 0.5, 0.5];
        let reference = [0.0, 3.0, 6.0, 1.0, 0.0, 0.0];
        let found = matching_classes(&mixture(Value::Fixed(0.0)), theta.clone(), &reference);
        assert_eq!(found, theta);
    }
}
