//! Whether the data could tell the parameters apart, whatever their values.
//!
//! A model is locally identified if its expected information has full rank at any one point.
//! It is not if the rank falls short at random points. A mixture is checked with its classes known.

use faer::Mat;

use super::SINGULAR;
use crate::control::Control;
use crate::data::Sample;
use crate::error::{Error, Fault, Result};
use crate::family::Residual;
use crate::linalg::{clearly_definite, dependent_rows, diagonal, rescale};
use crate::model::gaps::{absent_parameters, set_aside};
use crate::model::{Bounds, Cell, Implied, Model, Normals, Start};
use crate::normal::expected_information;
use crate::random::Stream;

const RANDOM_POINTS: usize = 3;

/// The `information` at `theta`, with what the equality constraints add to it.
fn constrained(model: &Model, theta: &[f64], information: &Mat<f64>) -> Mat<f64> {
    let normals = Normals::new(model, theta, information);
    normals
        .without_inequalities()
        .stiffen(information, 1.0)
        .into_owned()
}

/// Whether the `information` at one point settles the matter, as it does for nearly every model.
pub fn is_clearly_identified(model: &Model, theta: &[f64], information: &Mat<f64>) -> bool {
    match model.is_constrained() {
        true => clearly_definite(constrained(model, theta, information).as_ref()).is_some(),
        false => clearly_definite(information.as_ref()).is_some(),
    }
}

/// `information` gives the expected information at a point, if the loss is defined there.
pub fn check_identified(
    model: &Model,
    mut start: Start,
    information: impl Fn(&[f64]) -> Result<Option<Mat<f64>>>,
) -> Result<()> {
    // Means far from zero make slopes and intercepts look dependent, so draw small ones.
    for cell in model
        .cells()
        .filter(|cell| cell.from == model.nodes.constant())
    {
        cell.parameter().iter().for_each(|&k| start.theta[k] = 0.0);
    }
    let bounds = Bounds::new(model);
    let mut fewest: Option<Vec<usize>> = None;
    for draw in 0..RANDOM_POINTS {
        start.jitter(model, |_| 0.2, &mut Stream::new(1, draw));
        // An inadmissible point serves as well, if the loss is defined there.
        bounds.enter(&mut start.theta, &start.variances).ok();
        let Some(information) = information(&start.theta)? else {
            continue;
        };
        let dependent = dependent_rows(
            constrained(model, &start.theta, &information).as_ref(),
            SINGULAR,
        );
        if dependent.is_empty() {
            return Ok(());
        }
        if fewest
            .as_ref()
            .is_none_or(|fewest| dependent.len() < fewest.len())
        {
            fewest = Some(dependent);
        }
    }
    fewest.map_or(Ok(()), |parameters| Err(Error::Unidentified(parameters)))
}

/// The outcomes that the model makes linearly dependent at a random point, as an error. Any other
/// failure to evaluate the loss stays [`Error::Singular`].
pub fn diagnose_singularity(model: &Model) -> Error {
    let (outcomes, rng) = (model.nodes.outcomes, &mut Stream::new(1, 0));
    // Variances near 1 and other values near 0 are admissible.
    let mut theta: Vec<f64> = (0..model.parameters).map(|_| 0.1 * rng.normal()).collect();
    let variances = model.cells().filter(|cell| cell.is_variance());
    (variances.filter_map(Cell::parameter)).for_each(|k| theta[k] = 1.0 + rng.uniform());
    let diagnose = |(k, implied): (usize, Implied)| {
        let mut covariance = implied.sigma().to_owned();
        for i in (0..outcomes).filter(|&i| model.families[i].residual() == Residual::Added) {
            covariance[(i, i)] += 1.0;
        }
        let dependent = dependent_rows(covariance.as_ref(), SINGULAR);
        (!dependent.is_empty()).then(|| Fault::SingularModel.at(k, dependent))
    };
    match model.implied(&theta) {
        None => Fault::SingularModel.at(0, Vec::new()),
        Some(implied) => (implied.into_iter().enumerate())
            .find_map(diagnose)
            .unwrap_or(Error::Singular),
    }
}

/// The normal model's information in data of this design. `designs` holds some persons' own
/// values, as for [`expected_information`].
pub fn design_information<'a>(
    model: &'a Model,
    samples: &'a [Sample],
    designs: &'a [Vec<f64>],
    control: Control<'a>,
) -> impl Fn(&[f64]) -> Result<Option<Mat<f64>>> + 'a {
    let centred: Vec<Sample> = samples.iter().filter_map(Sample::without_means).collect();
    let weights = vec![1.0; model.components.len()];
    let absent = absent_parameters(model, samples);
    move |theta| {
        let expected =
            |samples| expected_information(model, theta, samples, &weights, designs, control);
        let Some(mut information) = expected(&centred)? else {
            return Ok(None);
        };
        if samples.iter().any(Sample::has_gaps) {
            let whole = diagonal(information.as_ref());
            information = expected(samples)?.unwrap_or(information);
            // What is left of a parameter that only an unobserved pair informs is rounding error.
            let informed = |k: usize| f64::from(information[(k, k)] > SINGULAR * whole[k]);
            let keep: Vec<f64> = (0..whole.len()).map(informed).collect();
            information = rescale(information.as_ref(), &keep);
            set_aside(&mut information, &absent);
        }
        for cell in model.components.iter().flat_map(|part| &part.membership) {
            cell.parameter()
                .iter()
                .for_each(|&k| information[(k, k)] = 1.0);
        }
        Ok(Some(information))
    }
}
