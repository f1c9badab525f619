//! Seeded random problems and a finite-difference check, for the tests.

use std::sync::LazyLock;

use faer::{Mat, MatRef};

use crate::control::{Control, Signals};
use crate::data::{Column, Roster, Sample, Table};
use crate::expression::Step;
use crate::family::{Family, Limits, Residual};
use crate::model::{Cell, Clock, Curve, Formula, Kind, Model, Nodes, Value};
use crate::optimiser::Loss;
use crate::random::Stream;
use crate::squares::{Responses, Statistics};

pub const FAMILIES: [Family; 8] = [
    Family::Normal,
    Family::Censored(Limits {
        lower: 0.0,
        upper: 2.0,
    }),
    Family::Probit,
    Family::Logit,
    Family::Poisson,
    Family::NegativeBinomial,
    Family::ZeroInflatedPoisson,
    Family::ZeroInflatedNegativeBinomial,
];

pub fn control() -> Control<'static> {
    static RUNNING: LazyLock<Signals> = LazyLock::new(Signals::default);
    Control::new(&RUNNING, false)
}

/// The entry `(i, j)` of a symmetric matrix of which only the lower triangle is filled.
pub fn lower(matrix: MatRef<f64>, i: usize, j: usize) -> f64 {
    matrix[(i.max(j), i.min(j))]
}

/// Checks `analytic(output, parameter)` against central differences of `function`.
pub fn assert_derivative(
    theta: &[f64],
    function: impl Fn(&[f64]) -> Vec<f64>,
    analytic: impl Fn(usize, usize) -> f64,
) {
    for k in 0..theta.len() {
        let step = 1e-5 * theta[k].abs().max(1.0);
        let shifted = |by: f64| {
            let mut moved = theta.to_vec();
            moved[k] += by;
            function(&moved)
        };
        for (i, (up, down)) in shifted(step).iter().zip(shifted(-step)).enumerate() {
            let (numeric, exact) = ((up - down) / (2.0 * step), analytic(i, k));
            assert!(
                (numeric - exact).abs() < 1e-5 * (1.0 + exact.abs()),
                "output {i}, parameter {k}: {exact} against {numeric}"
            );
        }
    }
}

pub fn assert_loss_derivatives(loss: &impl Loss, theta: &[f64]) {
    let at = |theta: &[f64]| loss.evaluate(theta).unwrap().unwrap();
    let point = at(theta).1;
    let (gradient, hessian) = (loss.gradient(&point), loss.hessian(&point).unwrap());
    assert_derivative(theta, |theta| vec![at(theta).0], |_, k| gradient[k]);
    assert_derivative(
        theta,
        |theta| loss.gradient(&at(theta).1),
        |i, k| lower(hessian.as_ref(), i, k),
    );
}

fn model_of(classes: usize, components: Vec<Vec<Cell>>) -> Model {
    let groups = components.len() / classes;
    let terms = (components.into_iter().enumerate())
        .flat_map(|(k, cells)| cells.into_iter().map(move |cell| (k, cell)));
    Model::new(NODES, groups, classes, terms.collect()).unwrap()
}

/// A cell with a new parameter.
fn free(theta: &mut Vec<f64>, (kind, to, from, start): (Kind, usize, usize, f64)) -> Cell {
    theta.push(start);
    let value = Value::Free {
        parameter: theta.len() - 1,
        factor: 1.0,
    };
    Cell {
        kind,
        to,
        from,
        value,
    }
}

fn own_loading(to: usize, from: usize) -> Cell {
    let value = Value::Own {
        column: 0,
        typical: 0.5,
    };
    Cell {
        kind: Kind::Loading,
        to,
        from,
        value,
    }
}

/// Three classes of [`random_cells`] in two groups, whose odds depend on a covariate. Odd seeds have
/// missing data, and seeds from 4 have loadings with each person's own value.
pub fn random_mixture(seed: u64) -> (Model, Vec<f64>, Roster, Vec<Sample>) {
    let mut noise = Stream::new(seed, 0);
    let (classes, mut theta) = random_cells(3, false, &mut noise);
    let mut components = [classes.clone(), classes].concat();
    for (k, cells) in components.iter_mut().enumerate() {
        // One leads straight to an outcome, and one through free loadings.
        cells.extend(
            [5, 9]
                .map(|to| own_loading(to, 11))
                .iter()
                .filter(|_| seed >= 4),
        );
        for from in [6, 8].into_iter().filter(|_| k % 3 < 2) {
            cells.push(free(
                &mut theta,
                (Kind::Membership, 0, from, 0.4 * noise.normal()),
            ));
        }
    }
    let (roster, samples) = random_data(&mut noise, [2, 150], seed % 2 == 1, seed >= 4, 0);
    (model_of(3, components), theta, roster, samples)
}

/// A [`random_mixture`] whose classes differ only in the factors 10 and 11, which nothing but
/// predictors explain. In every fourth, the last class also has its own residuals.
pub fn random_growth(seed: u64) -> (Model, Vec<f64>, Roster, Vec<Sample>) {
    let (model, mut theta, roster, samples) = random_mixture(seed % 8);
    let is_predictor = |node: usize| (6..9).contains(&node);
    let link = free(&mut theta, (Kind::Covariance, 11, 10, 0.05));
    let mut components = Vec::new();
    for (k, part) in model.components.iter().enumerate() {
        let [first, own] = [&model.components[0], part].map(|part| part.cells.iter());
        let is_own = |cell: &Cell| match cell.to {
            10.. => cell.is_path() || seed >= 8,
            _ => cell.is_variance() && k % 3 == 2 && seed % 4 == 3,
        };
        let cells = first
            .zip(own)
            .map(|(first, own)| if is_own(own) { *own } else { *first });
        let is_kept = |cell: &Cell| match cell.is_path() {
            true => cell.to < 10 || is_predictor(cell.from),
            false => cell.is_variance() || cell.to.max(cell.from) < 10,
        };
        let others = part.membership.iter().copied().chain([link]);
        components.push(cells.filter(is_kept).chain(others).collect());
    }
    (model_of(3, components), theta, roster, samples)
}

/// The same model with a path of every kind of formula, in `own` values or common ones. No path
/// leaves an outcome.
pub fn with_formulas(model: &Model, theta: &mut Vec<f64>, own: bool) -> Model {
    let mut terms = model.terms.clone();
    terms.retain(|(_, cell)| {
        !matches!(cell.kind, Kind::Loading | Kind::Regression) || cell.from >= 6
    });
    let curves = [
        (Curve::Linear, 9, 6),
        (Curve::Approach, 10, 9),
        (Curve::Before, 1, 9),
        (Curve::After, 3, 10),
        (Curve::Decay, 4, 10),
        (Curve::Renewal, 2, 9),
    ];
    for (k, (curve, to, from)) in curves.into_iter().enumerate() {
        let formula = Formula {
            curve,
            parameter: theta.len() + k / 2,
            column: own.then_some(0),
            typical: 0.7,
            clock: Clock {
                origin: 0.1,
                span: 1.0,
            },
            has_corner: true,
        };
        let cell = Cell {
            kind: Kind::Regression,
            to,
            from,
            value: Value::Formula(formula),
        };
        terms.extend((0..model.components.len()).map(|component| (component, cell)));
    }
    theta.extend([0.4, 0.45, 0.5]);
    model.with_terms(terms).unwrap()
}

/// Two groups of [`random_cells`]. Odd seeds have missing data; every third has a feedback loop.
pub fn random_problem_roster(seed: u64) -> (Model, Vec<f64>, Roster, Vec<Sample>) {
    let mut noise = Stream::new(seed, 0);
    let (groups, theta) = random_cells(2, seed.is_multiple_of(3), &mut noise);
    let (roster, samples) = random_data(&mut noise, [2, 600], seed % 2 == 1, false, 0);
    (model_of(1, groups), theta, roster, samples)
}

pub fn random_problem(seed: u64) -> (Model, Vec<f64>, Vec<Sample>) {
    let (model, theta, _, samples) = random_problem_roster(seed);
    (model, theta, samples)
}

/// Outcomes 0 to 5, the constant 6, covariates 7 and 8, and factors 9 to 11.
const NODES: Nodes = Nodes {
    outcomes: 6,
    predictors: 3,
    latents: 3,
};

/// Every kind of cell, with shared and scaled parameters.
fn random_cells(count: usize, feedback: bool, noise: &mut Stream) -> (Vec<Vec<Cell>>, Vec<f64>) {
    let loadings = [(1, 9), (2, 9), (3, 10), (4, 10), (2, 10), (9, 11), (10, 11)];
    let mut regressions = vec![(5, 4), (5, 9), (10, 9), (9, 7), (11, 8), (3, 7), (10, 0)];
    regressions.extend([(0, 6), (1, 6), (5, 6), (11, 6), (10, 6)]);
    regressions.extend(feedback.then_some((9, 5)));
    let variances = [0, 1, 2, 3, 4, 5, 9, 10, 11].map(|node| (node, node));
    let covariances = [(1, 0), (4, 1), (9, 10), (3, 11)];

    let mut theta = Vec::new();
    let mut groups: Vec<Vec<Cell>> = vec![Vec::new(); count];
    for (kind, places, centre, spread) in [
        (Kind::Loading, &loadings[..], 0.6, 0.1),
        (Kind::Regression, &regressions, 0.0, 0.2),
        (Kind::Covariance, &variances, 1.0, 0.1),
        (Kind::Covariance, &covariances, 0.0, 0.1),
    ] {
        let first = theta.len();
        for cells in &mut groups {
            for &(to, from) in places {
                if theta.len() == first || noise.normal() < 0.5 {
                    theta.push(centre + spread * noise.normal());
                }
                let value = Value::Free {
                    parameter: theta.len() - 1,
                    factor: if noise.normal() > 1.0 { 0.5 } else { 1.0 },
                };
                cells.push(Cell {
                    kind,
                    to,
                    from,
                    value,
                });
            }
        }
    }
    for cells in &mut groups {
        let value = Value::Fixed(1.0);
        cells.push(Cell {
            kind: Kind::Loading,
            to: 0,
            from: 9,
            value,
        });
    }
    (groups, theta)
}

/// Weighted persons in groups. The first `ordinal` outcomes have three categories.
fn random_data(
    noise: &mut Stream,
    [groups, rows]: [usize; 2],
    incomplete: bool,
    own: bool,
    ordinal: usize,
) -> (Roster, Vec<Sample>) {
    let weights: Vec<f64> = (0..rows).map(|_| 0.5 + noise.uniform()).collect();
    let times = Mat::from_fn(rows, 1, |_, _| noise.uniform());
    let mut score = |j: usize| match incomplete && j < 6 && noise.normal() > 0.8 {
        true => f64::NAN,
        false if j < ordinal => (1.0 + noise.normal()).round().clamp(0.0, 2.0),
        false => 0.3 + noise.normal(),
    };
    let scores: Vec<Vec<f64>> = (0..8)
        .map(|j| (0..rows).map(|_| score(j)).collect())
        .collect();
    let table = Table {
        columns: scores.iter().map(|column| Column::Real(column)).collect(),
        rows,
        own: own.then_some(times.as_ref()),
        outcomes: 6,
        weights: Some(&weights),
        clusters: None,
    };
    let members: Vec<Vec<u32>> = (0..groups as u32)
        .map(|group| (group..rows as u32).step_by(groups).collect())
        .collect();
    let groups = table.sort_groups(&members, false, control()).unwrap();
    (
        Roster::new(&table, &groups),
        table.samples(&groups, control()).unwrap(),
    )
}

/// Weighted, incomplete answers to six items with three categories, and two covariates.
pub fn random_responses(seed: u64) -> Responses {
    let (roster, _) = random_data(&mut Stream::new(seed, 1), [1, 120], true, false, 6);
    Responses::new(&roster, 0, 6, &[0.0; 9])
}

fn add_thresholds(cells: &mut Vec<Cell>, theta: &mut Vec<f64>, items: std::ops::Range<usize>) {
    for (to, from) in items.flat_map(|item| [(item, 0), (item, 1)]) {
        cells.push(free(theta, (Kind::Threshold, to, from, from as f64 - 0.4)));
    }
}

/// Two groups of [`random_cells`], in which four outcomes are ordinal and one has a fixed scale,
/// with one nonlinear constraint.
pub fn random_ordinal(seed: u64) -> (Model, Vec<f64>, Vec<Statistics>) {
    let mut noise = Stream::new(seed, 0);
    let (mut groups, mut theta) = random_cells(2, seed.is_multiple_of(3), &mut noise);
    let summary = &random_data(&mut noise, [1, 50], false, false, 0).1[0].summary;
    let statistics = (groups.iter_mut()).map(|cells| {
        add_thresholds(cells, &mut theta, 1..5);
        cells.push(Cell {
            kind: Kind::Scale,
            to: 2,
            from: 2,
            value: Value::Fixed(0.8),
        });
        let ordinal = [false, true, true, true, true, false];
        Statistics::new(
            &random_responses(noise.seed()),
            &ordinal,
            summary,
            true,
            control(),
        )
        .unwrap()
    });
    let statistics = statistics.collect();
    let mut model = model_of(1, groups);
    let ratio = vec![Step::Variable(8), Step::Variable(2), Step::Divide];
    model.constrain(&ratio.try_into().unwrap(), true).unwrap();
    (model, theta, statistics)
}

/// Five items of one family and a normal one on two factors, which covary and have a path between them
/// and covariates. With `own`, one loading is each person's own.
pub fn random_item_model(family: Family, classes: usize, own: bool) -> (Model, Vec<f64>, Roster) {
    let (mut theta, mut components) = (Vec::new(), Vec::new());
    let loadings = (0..6).map(|item| (Kind::Loading, item, 9 + item / 3, 0.5));
    let paths = [(10, 9), (9, 7), (2, 8)].map(|(to, from)| (Kind::Regression, to, from, 0.3));
    let covariances = [
        (9, 9, 1.1),
        (10, 10, 0.8),
        (9, 10, 0.2),
        (0, 0, 0.9),
        (5, 5, 1.2),
    ]
    .map(|(to, from, value)| (Kind::Covariance, to, from, value));
    let cells = loadings.chain(paths).chain(covariances);
    let mut cells: Vec<Cell> = cells.map(|cell| free(&mut theta, cell)).collect();
    cells.extend((1..5).map(|to| Cell {
        kind: Kind::Covariance,
        to,
        from: to,
        value: Value::Fixed(1.3),
    }));
    cells.extend(own.then(|| own_loading(4, 9)));
    if family.is_ordinal() {
        add_thresholds(&mut cells, &mut theta, 0..5);
    } else if family.residual() == Residual::Added {
        cells.retain(|cell| !cell.is_variance() || cell.to >= 5);
        for (to, (kind, from)) in
            (0..5).flat_map(|to| [(to, (Kind::Dispersion, 0)), (to, (Kind::Inflation, 1))])
        {
            cells.push(free(&mut theta, (kind, to, from, 0.2)));
        }
    }
    for class in 0..classes {
        let mut cells = cells.clone();
        cells.push(free(
            &mut theta,
            (Kind::Regression, 10, 6, 0.5 * class as f64),
        ));
        cells
            .extend((class + 1 < classes).then(|| free(&mut theta, (Kind::Membership, 0, 7, 0.3))));
        components.push(cells);
    }
    let families = [vec![family; 5], vec![Family::Normal]].concat();
    let (roster, _) = random_data(&mut Stream::new(2, 0), [1, 25], true, own, 5);
    (
        model_of(classes, components)
            .with_families(families)
            .unwrap(),
        theta,
        roster,
    )
}
