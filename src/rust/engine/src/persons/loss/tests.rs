use super::*;
use crate::model::{Cell, Kind, Term};
use crate::normal::NormalLoss;
use crate::persons::propagation::Accuracy;
use crate::testing::{
    FAMILIES, assert_derivative, assert_loss_derivatives, control, random_growth,
    random_item_model, random_mixture, random_problem_roster, with_formulas,
};

fn assert_same(ours: &[f64], theirs: &[f64]) {
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        assert!(
            (ours - theirs).abs() < 1e-8 * (1.0 + theirs.abs()),
            "{ours} against {theirs}"
        );
    }
}

#[test]
fn derivatives_match_finite_differences_and_the_lanes_match_a_pass() {
    for seed in 0..8 {
        let (model, theta, roster, samples) = random_mixture(seed);
        let mut loss = PersonLoss::new(&model, &roster, &samples, control());
        assert_loss_derivatives(&loss, &theta);
        let even = vec![vec![1.0 / 3.0; roster.persons]; 3];
        for assigned in [None, Some(&even)] {
            loss.assigned = assigned;
            let fast = loss.point(&theta, true).unwrap().unwrap().totals;
            let slow = loss
                .over(&theta, &roster.pieces, 0, false)
                .unwrap()
                .0
                .unwrap();
            assert_same(&[fast.value], &[slow.value]);
            assert_same(&fast.gradient, &slow.gradient);
            assert_same(&fast.counts, &slow.counts);
            assert_same(&fast.posteriors.concat(), &slow.posteriors.concat());
        }
    }
}

#[test]
fn classes_that_share_their_outcomes_given_factors_match_a_pass() {
    for seed in 0..16 {
        let (model, mut theta, roster, samples) = random_growth(seed);
        let loss = PersonLoss::new(&model, &roster, &samples, control());
        assert_eq!(model.divisions()[0][0][0].factors, [10, 11]);
        assert_eq!(
            model.divisions()[0][0].len(),
            1 + usize::from(seed % 4 == 3)
        );
        let parameter = |node: usize| {
            let is_it = |cell: &&Cell| cell.is_variance() && cell.to == node;
            model.cells().find(is_it).unwrap().parameter().unwrap()
        };
        // Inside the bounds, with a factor all but flat, and beyond its bound.
        for (variance, is_given) in [(0.8, true), (0.02, true), (-0.01, seed % 8 < 4)] {
            theta[parameter(11)] = variance;
            let fast = loss.point(&theta, true).unwrap().unwrap();
            let slow = loss.by_pass(&theta, false).unwrap().0.unwrap();
            assert_eq!(!fast.given.is_empty(), is_given);
            assert_same(&[fast.totals.value], &[slow.value]);
            assert_same(&fast.totals.gradient, &slow.gradient);
            assert_same(&fast.totals.posteriors.concat(), &slow.posteriors.concat());
        }
    }
}

#[test]
fn outcomes_that_covary_only_in_runs_match_a_pass() {
    for (seed, kept, runs) in [(5, 0, 6), (7, 1, 5), (13, 1, 5)] {
        let (model, mut theta, roster, samples) = random_growth(seed);
        let is_kept = |(_, cell): &Term| match cell.kind {
            Kind::Covariance => cell.to > 9 || cell.to < 6 && cell.to <= cell.from.max(kept),
            _ => cell.from >= 6,
        };
        let terms: Vec<Term> = model.terms.iter().copied().filter(is_kept).collect();
        // A covariance that is 0 at this point still has a derivative.
        let link = terms
            .iter()
            .find(|term| term.1.place() == (Kind::Covariance, 1, 0));
        (link.filter(|_| seed > 8).iter()).for_each(|own| theta[own.1.parameter().unwrap()] = 0.0);
        let model = model.with_terms(terms).unwrap();
        let loss = PersonLoss::new(&model, &roster, &samples, control());
        let fast = loss.point(&theta, false).unwrap().unwrap();
        let slow = loss.by_pass(&theta, false).unwrap().0.unwrap();
        assert_eq!(fast.given[0].runs().chunk_by(|a, b| a == b).count(), runs);
        assert_same(&[fast.totals.value], &[slow.value]);
        assert_same(&fast.totals.gradient, &slow.gradient);
    }
}

#[test]
fn the_pattern_loss_is_the_same_loss() {
    for seed in 0..6 {
        let (model, theta, roster, samples) = random_problem_roster(seed);
        let persons = PersonLoss::new(&model, &roster, &samples, control());
        let patterns = NormalLoss::new(&model, &samples, control());
        let (ours, here) = persons.evaluate(&theta).unwrap().unwrap();
        let (theirs, there) = patterns.evaluate(&theta).unwrap().unwrap();
        assert_same(&[ours], &[theirs]);
        assert_same(&persons.gradient(&here), &patterns.gradient(&there));
        let hessians = [
            persons.hessian(&here).unwrap(),
            patterns.hessian(&there).unwrap(),
        ];
        for j in 0..theta.len() {
            assert_same(
                &hessians[0].col_as_slice(j)[j..],
                &hessians[1].col_as_slice(j)[j..],
            );
        }
    }
}

#[test]
fn formulas_match_finite_differences_and_the_filter_matches_whole_matrices() {
    for seed in 2..8 {
        let (model, mut theta, roster, _) = random_mixture(seed);
        let model = with_formulas(&model, &mut theta, seed >= 4);
        let [whole, filter] =
            [Integrator::Normal, Integrator::Filter].map(|own| by(&model, &roster, own));
        assert_same(
            &[filter.value(&theta).unwrap()],
            &[whole.value(&theta).unwrap()],
        );
        assert_loss_derivatives(&filter, &theta);
        let gradient =
            |loss: PersonLoss| loss.point(&theta, false).unwrap().unwrap().totals.gradient;
        assert_same(&gradient(whole), &gradient(filter));
        let [ours, theirs] = [whole, filter].map(|loss| {
            loss.pass(&theta)
                .information(&roster, Information::Observed)
                .unwrap()
        });
        for j in 0..theta.len() {
            assert_same(&ours.col_as_slice(j)[j..], &theirs.col_as_slice(j)[j..]);
        }
    }
}

#[test]
fn formulas_match_finite_differences_in_both_integrals() {
    for own in [false, true] {
        let (model, mut theta, roster) = random_item_model(FAMILIES[1], 2, own);
        let model = with_formulas(&model, &mut theta, own);
        let plain = Integrator::Propagation(Accuracy {
            tolerance: 1e-11,
            correction: 0.0,
        });
        for integrator in [
            plain,
            Integrator::Quadrature {
                factors: 2,
                rule: 6,
            },
        ] {
            assert_loss_derivatives(&by(&model, &roster, integrator), &theta);
        }
    }
}

/// Every family, without classes and with classes and own values.
fn item_problems() -> impl Iterator<Item = (Model, Vec<f64>, Roster)> {
    let cases = FAMILIES
        .into_iter()
        .flat_map(|family| [(family, 1, false), (family, 2, true)]);
    (cases.skip(2)).map(|(family, classes, own)| random_item_model(family, classes, own))
}

fn by<'a>(model: &'a Model, roster: &'a Roster, integrator: Integrator) -> PersonLoss<'a> {
    PersonLoss {
        integrator,
        ..PersonLoss::new(model, roster, &[], control())
    }
}

#[test]
fn quadrature_matches_finite_differences() {
    for (model, theta, roster) in item_problems() {
        assert_loss_derivatives(
            &by(
                &model,
                &roster,
                Integrator::Quadrature {
                    factors: 2,
                    rule: 4,
                },
            ),
            &theta,
        );
    }
}

#[test]
fn propagation_matches_finite_differences_and_nearly_matches_quadrature() {
    for (model, theta, roster) in item_problems() {
        let [plain, corrected] = [0.0, 1.0].map(|correction| {
            by(
                &model,
                &roster,
                Integrator::Propagation(Accuracy {
                    tolerance: 1e-11,
                    correction,
                }),
            )
        });
        assert_loss_derivatives(&plain, &theta);
        let (value, point) = corrected.evaluate(&theta).unwrap().unwrap();
        assert_derivative(
            &theta,
            |at| vec![corrected.value(at).unwrap()],
            |_, k| point.totals.gradient[k],
        );
        let slow = corrected
            .over(&theta, &roster.pieces, 0, false)
            .unwrap()
            .0
            .unwrap();
        assert_same(&point.totals.gradient, &slow.gradient);
        let exact = by(&model, &roster, Integrator::for_results(&model))
            .value(&theta)
            .unwrap();
        assert!(
            (value - exact).abs() < 1e-3 * roster.persons as f64,
            "{value} against {exact}"
        );
    }
}

#[test]
fn a_product_matches_finite_differences() {
    for (model, theta, roster) in item_problems() {
        let is_fixed = |term: &Term| term.1.is_path() || term.1.to < model.nodes.outcomes;
        let model = model
            .with_terms(model.terms.iter().copied().filter(is_fixed).collect())
            .unwrap();
        assert_eq!(Integrator::of(&model), Integrator::Product);
        assert_loss_derivatives(&by(&model, &roster, Integrator::Product), &theta);
    }
}
