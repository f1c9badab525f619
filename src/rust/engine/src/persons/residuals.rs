//! The sample moments of each class, to set beside those that the model implies.
//!
//! A person counts by their posterior, a missing score by its expectation, and a person with own
//! times as if they had the typical ones. With `r` the residuals and `S` their covariances, one EM
//! step would then change `S` by the mean of `rr' - S`, which is 0 on average if the model is right.

use faer::Mat;

use super::pass::Pass;
use crate::control::Control;
use crate::data::{Moments, Source};
use crate::error::{Error, Result};
use crate::linalg::add_product;
use crate::model::Model;
use crate::normal::{Sums, View};

/// For each component, the sample's and the model's joint moments of outcomes and predictors.
pub fn class_moments(
    model: &Model,
    theta: &[f64],
    source: Source,
    control: Control,
) -> Result<Vec<[Moments; 2]>> {
    let (p, width) = (model.nodes.outcomes, model.nodes.observed());
    // Sums of products of the residuals and predictors, less what the model expects of the residuals'.
    let mut products = vec![Mat::<f64>::zeros(width, width); model.components.len()];
    Pass::new(model, theta, control).visit(&source.roster(false)?.pieces, |seen| {
        let (piece, first) = (seen.piece, seen.piece.group * model.classes);
        for (class, component) in model.classes_of(piece.group).iter().enumerate() {
            let view = View::new(component, theta, &piece.own).ok_or(Error::Singular)?;
            let (weights, sigma) = (seen.chances.weights_in(class), view.implied.sigma());
            let (mut solved, mut sums) =
                (view.density.solve(&piece.block), Sums::new(&view.density));
            solved.reweigh(&piece.block, |r| weights[r]);
            sums.add(&piece.block, &solved);
            let (pull, predictors) = (
                sigma * sums.slope(&view.density),
                solved.weighted.get(p.., ..),
            );
            let (mut own, mut across, _, given) = products[first + class].split_at_mut(p, p);
            own -= pull.get(.., ..p) * sigma;
            across -= pull.get(.., p..);
            add_product(given, 1.0, predictors, predictors.transpose());
        }
        Ok(())
    })?;
    let implied = model.implied(theta).ok_or(Error::Singular)?;
    let of_component = |(products, implied): (Mat<f64>, crate::model::Implied)| {
        let mut expected = &products / products[(p, p)];
        let mut excess = expected.clone();
        expected.get_mut(..p, ..p).copy_from(implied.sigma());
        expected.get_mut(..p, p..).fill(0.0);
        excess.get_mut(p.., p..).fill(0.0);
        (excess.get_mut(p.., ..p)).copy_from(products.get(..p, p..).transpose() / products[(p, p)]);
        // This turns residuals into scores.
        let mut lift = Mat::<f64>::identity(width, width);
        lift.get_mut(..p, p..).copy_from(implied.slopes());
        [&expected + excess, expected].map(|raw| {
            let covariance = &raw - raw.col(p) * raw.row(p);
            Moments {
                mean: (&lift * raw.col(p)).iter().copied().collect(),
                covariance: &lift * covariance * lift.transpose(),
            }
        })
    };
    Ok(products
        .into_iter()
        .zip(implied)
        .map(of_component)
        .collect())
}
