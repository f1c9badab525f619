//! The engine's results as plain R vectors, matrices and lists.

use extendr_api::{List, RMatrix, Robj, list};
use faer::MatRef;
use longfactor_engine::data::{Counts, Dropped, Moments};
use longfactor_engine::error::Error;
use longfactor_engine::estimator::Fit;
use longfactor_engine::inference::indices::{Indices, TestMethod};
use longfactor_engine::persons::Integrator;

/// R's missing value is one particular NaN.
fn or_missing(value: f64) -> f64 {
    if value.is_nan() {
        extendr_api::CanBeNA::na()
    } else {
        value
    }
}

pub fn reals(values: impl IntoIterator<Item = f64>) -> Robj {
    values
        .into_iter()
        .map(or_missing)
        .collect::<Vec<_>>()
        .into()
}

pub fn positions(positions: &[usize]) -> Robj {
    positions
        .iter()
        .map(|&i| i as i32 + 1)
        .collect::<Vec<_>>()
        .into()
}

pub fn matrix(matrix: MatRef<f64>) -> Robj {
    let mut target = RMatrix::<f64>::new(matrix.nrows(), matrix.ncols());
    if matrix.nrows() * matrix.ncols() > 0 {
        for (column, source) in target
            .data_mut()
            .chunks_mut(matrix.nrows())
            .zip(matrix.col_iter())
        {
            (column.iter_mut().zip(source.iter())).for_each(|(to, from)| *to = or_missing(*from));
        }
    }
    target.into()
}

/// Moments without the constant, which follows the `outcomes` outcomes.
pub fn moments(moments: &Moments, outcomes: usize) -> Robj {
    let (means, covariance) = moments.without_constant(outcomes);
    list!(cov = matrix(covariance.as_ref()), means = reals(means)).into()
}

pub fn counts(counts: &Counts) -> Robj {
    let total =
        |count: fn(&Dropped) -> usize| counts.dropped.iter().map(count).sum::<usize>() as f64;
    list!(
        persons = reals(counts.persons.iter().map(|&count| count as f64)),
        patterns = counts.patterns as f64,
        complete = counts.complete,
        empty = total(|dropped| dropped.empty),
        covariate = total(|dropped| dropped.covariate),
        incomplete = total(|dropped| dropped.incomplete)
    )
    .into()
}

fn indices(indices: &Indices) -> Robj {
    let method = match indices.method {
        TestMethod::ChiSquare => "chisq",
        TestMethod::Bartlett => "bartlett",
        TestMethod::Satterthwaite => "satterthwaite",
        TestMethod::Score => "score",
        TestMethod::SignFlip => "sign_flip",
    };
    let named = [
        ("saturated_log_likelihood", indices.saturated_log_likelihood),
        ("chisq", indices.test.chisq),
        ("chisq_unscaled", indices.test.unscaled),
        ("df", indices.test.df),
        ("chisq_swain", indices.chisq_swain),
        ("p_value", indices.p_value),
        ("baseline_chisq", indices.baseline.chisq),
        ("baseline_df", indices.baseline.df),
        ("cfi", indices.cfi),
        ("tli", indices.tli),
        ("rmsea", indices.rmsea),
        ("rmsea_low", indices.rmsea_interval[0]),
        ("rmsea_high", indices.rmsea_interval[1]),
        ("srmr", indices.srmr),
    ];
    let labels = [
        ("method", Robj::from(method)),
        ("robust", Robj::from(indices.is_robust)),
        ("calibrated", Robj::from(indices.is_calibrated)),
    ];
    let numbers = named.map(|(name, value)| (name, Robj::from(or_missing(value))));
    List::from_pairs(numbers.into_iter().chain(labels).collect::<Vec<_>>()).into()
}

fn integral((integrator, error): (Integrator, f64)) -> Robj {
    let kind = match integrator {
        Integrator::Normal | Integrator::Filter | Integrator::Product => "exact",
        Integrator::Quadrature { .. } => "quadrature",
        Integrator::Propagation(_) => "propagation",
    };
    list!(
        kind = kind,
        points = integrator.points().unwrap_or(0) as i32,
        error = error
    )
    .into()
}

pub fn fit(fit: &Fit, outcomes: usize) -> Robj {
    let each =
        |groups: &[Moments]| List::from_values(groups.iter().map(|group| moments(group, outcomes)));
    let boundaries = fit.boundaries.iter().map(|boundary| {
        list!(
            group = boundary.group as i32 + 1,
            nodes = positions(&boundary.nodes),
            parameters = positions(&boundary.parameters),
            crossed = boundary.crossed
        )
    });
    list!(
        theta = reals(fit.theta.iter().copied()),
        covariance = matrix(fit.covariance.matrix.as_ref()),
        undetermined = positions(&fit.covariance.undetermined),
        trace = fit.covariance.trace,
        log_likelihood = -fit.value,
        converged = fit.converged,
        iterations = fit.tally.iterations as i32,
        starts = fit.tally.starts as i32,
        passed_over = fit.tally.passed_over,
        replications = fit.tally.replications as i32,
        boundaries = List::from_values(boundaries),
        collapsed = positions(&fit.collapsed),
        repeated = positions(&fit.repeated),
        restrictions = fit.covariance.restrictions() as i32,
        binding = positions(&fit.covariance.binding()),
        absent = positions(&fit.absent),
        indices = fit.indices.as_ref().map_or(Robj::from(()), indices),
        integral = fit.integral.map_or(Robj::from(()), integral),
        sample = each(&fit.sample),
        implied = each(&fit.implied),
        counts = counts(&fit.counts)
    )
    .into()
}

pub fn failure(error: &Error) -> Robj {
    let (kind, group, at) = match error {
        Error::Cancelled => ("Cancelled".to_owned(), 0, Vec::new()),
        Error::Group {
            group,
            fault,
            nodes,
        } => (format!("{fault:?}"), *group, nodes.clone()),
        Error::Unidentified(parameters) => ("Unidentified".to_owned(), 0, parameters.clone()),
        Error::Unmet(constraints) => ("Unmet".to_owned(), 0, constraints.clone()),
        Error::Singular => ("Singular".to_owned(), 0, Vec::new()),
        Error::Unrotatable => ("Unrotatable".to_owned(), 0, Vec::new()),
        Error::RemoteOrigin => ("RemoteOrigin".to_owned(), 0, Vec::new()),
        Error::Overflow(order) => ("Overflow".to_owned(), 0, vec![*order]),
        Error::Invalid(_) => ("Invalid".to_owned(), 0, Vec::new()),
    };
    let (group, message) = (group as i32 + 1, error.to_string());
    list!(
        failure = list!(
            kind = kind,
            group = group,
            at = positions(&at),
            message = message
        )
    )
    .into()
}
