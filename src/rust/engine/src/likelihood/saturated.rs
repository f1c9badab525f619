//! The test of fit where every item has a normal latent response: against free thresholds, slopes and
//! covariances, by the same likelihood.

use super::indices::Solution;
use super::score_test::Group;
use super::unstructured::{Structure, Unstructured};
use super::{Footing, Likelihood};
use crate::data::Moments;
use crate::error::{Error, Result};
use crate::estimator::Fit;
use crate::family::Residual;
use crate::inference::bartlett::{BartlettCorrection, has_sparse_coverage};
use crate::inference::indices::{Indices, Test, TestMethod, srmr};
use crate::inference::quadratic_form::{QuadraticForm, compute_chisq_tail};
use crate::inference::score_test::is_large_sample;
use crate::inference::sign_flips::is_affordable;
use crate::model::{Bounds, Model};
use crate::optimiser::{Goal, Position, Search};
use crate::persons::{Integrator, PersonLoss};
use crate::search::Best;
use crate::squares::on_model_scale;

/// The saturated model's information grows with the fifth power of this.
const MOST_OUTCOMES: usize = 50;

/// An unstructured model at its maximum.
struct Maximum {
    value: f64,
    parameters: f64,
    trace: f64,
    moments: Option<Vec<Moments>>,
}

/// The groups share no parameter, so each is maximized alone.
fn maximize_groups(
    likelihood: &Likelihood,
    groups: &[Group],
    structure: Structure,
) -> Result<Maximum> {
    let maxima = (likelihood.control).map(groups.len(), |index| {
        maximize_group(likelihood, &groups[index], structure)
    })?;
    let total = maxima.into_iter().reduce(|total, next| Maximum {
        value: total.value + next.value,
        parameters: total.parameters + next.parameters,
        trace: total.trace + next.trace,
        moments: (total.moments.zip(next.moments)).map(|(first, second)| [first, second].concat()),
    });
    total.ok_or(Error::Singular)
}

/// Its value is NaN if it has no maximum, or is too large.
fn maximize_group(likelihood: &Likelihood, group: &Group, structure: Structure) -> Result<Maximum> {
    let (ref model, theta) = group.build_unstructured(structure)?;
    let (control, region) = (likelihood.control, &Bounds::new(model));
    let loss = &PersonLoss {
        integrator: match structure {
            Structure::Independent => Integrator::Product,
            _ => Integrator::PROPAGATION,
        },
        ..PersonLoss::new(model, &group.roster, &[], control)
    };
    let mut maximum = Maximum {
        value: f64::NAN,
        parameters: model.parameters as f64,
        trace: f64::NAN,
        moments: None,
    };
    let start = (model.nodes.outcomes <= MOST_OUTCOMES)
        .then(|| Position::new(loss, theta))
        .transpose()?;
    let Some(start) = start.flatten() else {
        return Ok(maximum);
    };
    let is_robust = likelihood.is_robust(model);
    let goal = if is_robust {
        Goal::Refinement
    } else {
        Goal::Value
    };
    let best = Best::new(
        loss,
        Search::new(loss, region, goal, control).minimise(start, None)?,
        region,
    );
    if !best.converged {
        return Ok(maximum);
    }
    if is_robust {
        let products = loss.pass(&best.theta).score_products(loss.roster)?;
        maximum.trace = best.covariance(model)?.sandwich(&products, control)?.trace;
    }
    let implied = model.implied(&best.theta).ok_or(Error::Singular)?;
    Ok(Maximum {
        value: best.value,
        moments: Some(vec![implied[0].joint(&group.sample.summary)]),
        ..maximum
    })
}

/// Gives a fit its indices and its sample moments, if its model has a saturated one.
pub fn add_tests(
    likelihood: &Likelihood,
    model: &Model,
    footing: &Footing,
    solution: &Solution,
    fit: &mut Fit,
) -> Result<()> {
    let (samples, fitted) = (&likelihood.study.samples, (model, &solution.theta[..]));
    let is_latent_normal = model
        .families
        .iter()
        .all(|family| family.residual() == Residual::Normal);
    if !is_latent_normal || model.classes > 1 || model.has_own_values() {
        return Ok(());
    }
    let groups = likelihood.split_groups(fitted)?;
    let saturated = maximize_groups(likelihood, &groups, Structure::Saturated)?;
    let independent = maximize_groups(likelihood, &groups, Structure::Independent)?;
    // The same integrator has nearly the same error in both models.
    let loss = PersonLoss {
        integrator: Integrator::PROPAGATION,
        ..footing.loss(model)?
    };
    let value = loss.value(&fit.theta)?;
    let test = |value: f64, parameters: f64, trace: f64| {
        let scale = likelihood
            .is_robust(model)
            .then_some(saturated.trace - trace);
        Test::of_likelihoods(
            value - saturated.value,
            saturated.parameters - parameters,
            scale,
        )
    };
    let own = test(value, fit.free_parameters() as f64, fit.covariance.trace);
    let baseline = test(independent.value, independent.parameters, independent.trace);
    let ordinal: Vec<bool> = model
        .families
        .iter()
        .map(|family| family.is_ordinal())
        .collect();
    let implied = model.implied(&fit.theta).ok_or(Error::Singular)?;
    let observed: Vec<Moments> = (saturated
        .moments
        .unwrap_or_else(|| footing.moments())
        .iter()
        .zip(&implied))
    .map(|(moments, implied)| on_model_scale(moments, &ordinal, implied))
    .collect();
    let rotation = likelihood.options.rotation(model)?;
    let correction = BartlettCorrection::new(samples);
    let score_test = match fit.converged && own.df > 0.0 && model.nodes.outcomes <= MOST_OUTCOMES {
        true => test_scores(
            likelihood,
            (model, solution),
            &groups,
            own.chisq.is_finite(),
            correction.count_coefficients(own.df),
        ),
        false => Ok(None),
    };
    // The score test replaces a likelihood ratio that overfits. Where it is the more significant,
    // nearly collinear answers have left it a direction with too little information to whiten.
    let is_inflated = |(method, form): &(TestMethod, QuadraticForm)| {
        *method == TestMethod::Score
            && form.compute_p_value() < compute_chisq_tail(own.chisq, own.df)
    };
    let score_test = score_test.map(|test| test.filter(|test| !is_inflated(test)));
    let statistics = likelihood.collect_statistics(
        (model, solution),
        [own, baseline],
        None,
        2.0 * (independent.value - fit.value),
        &correction,
        // The fit stands even if the scores are undefined at the fitted moments.
        score_test.or_else(|error| {
            matches!(error, Error::Singular)
                .then_some(None)
                .ok_or(error)
        })?,
    );
    fit.indices = Some(Indices {
        saturated_log_likelihood: value - fit.value - saturated.value,
        srmr: srmr(
            samples,
            &observed,
            &fit.implied,
            rotation.as_ref(),
            ordinal.contains(&false),
        ),
        ..statistics.compute_indices()
    });
    fit.sample = (samples
        .iter()
        .zip(observed)
        .map(|(sample, own)| sample.blank_uncovered(own)))
    .collect();
    Ok(())
}

/// The score test over clusters or cases. `None` if it is too large, or if the likelihood ratio
/// exists (`has_ratio`) and the sample is large enough for it.
fn test_scores(
    likelihood: &Likelihood,
    (model, solution): (&Model, &Solution),
    groups: &[Group],
    has_ratio: bool,
    coefficient_count: f64,
) -> Result<Option<(TestMethod, QuadraticForm)>> {
    let (study, barrier) = (likelihood.study, solution.barrier.as_ref());
    let fitted = (model, &solution.theta[..]);
    let cluster_count = study.roster()?.clusters(None).len();
    if cluster_count > 0 {
        let data = (&study.samples[..], study.roster()?);
        let (saturated, theta) = Unstructured::at(fitted, data, Structure::Saturated)?;
        if !is_affordable(theta.len(), cluster_count) {
            return Ok(None);
        }
        let unrestricted = likelihood.clusters((&saturated, &theta))?;
        let form = (likelihood.clusters(fitted)?).test_against(&unrestricted, barrier)?;
        return Ok(Some((TestMethod::SignFlip, form)));
    }
    let saturated = (groups.iter())
        .map(|group| group.build_unstructured(Structure::Enclosing))
        .collect::<Result<Vec<_>>>()?;
    let is_large = groups.iter().zip(&saturated).all(|(group, (_, theta))| {
        is_large_sample(group.sample.persons, theta.len()) && !has_sparse_coverage(group.sample)
    });
    if is_large && has_ratio && !likelihood.is_robust(model) {
        return Ok(None);
    }
    let form =
        likelihood.test_latent_scores(fitted, groups, &saturated, barrier, coefficient_count)?;
    Ok(form.map(|form| (TestMethod::Score, form)))
}
