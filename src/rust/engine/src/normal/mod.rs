//! The normal loss: minus the log-likelihood of the outcomes, given the predictors.

mod curvature;
mod density;
mod prepared;
mod unstructured;
mod view;

use faer::Mat;

use crate::control::Control;
use crate::data::Sample;
use crate::error::Result;
use crate::model::Model;
use crate::optimiser::Loss;

use curvature::Curvature;
pub use curvature::Information;
pub use density::{Density, Solved, Sums};
pub use prepared::Prepared;
pub use unstructured::Unstructured;
pub use view::View;

/// Each component has its own sample: the groups are known.
pub struct NormalLoss<'a> {
    pub model: &'a Model,
    pub samples: &'a [Sample],
    /// The samples as they would be with nothing missing, whose information is cheap.
    pub completed: &'a [Sample],
    pub control: Control<'a>,
}

pub struct Point<'a> {
    pub views: Vec<View<'a>>,
    /// For each, the loss's derivative along each pair of basis vectors.
    projected: Vec<Mat<f64>>,
}

/// The lower triangle of the expected information, where each component has its group's sample
/// times its entry of `weights`. It is averaged over persons with the own values in `designs`.
pub fn expected_information(
    model: &Model,
    theta: &[f64],
    samples: &[Sample],
    weights: &[f64],
    designs: &[Vec<f64>],
    control: Control,
) -> Result<Option<Mat<f64>>> {
    let mut total = Mat::zeros(model.parameters, model.parameters);
    for own in designs {
        let Some(views) = View::all(model, theta, own) else {
            return Ok(None);
        };
        for (k, view) in views.iter().enumerate() {
            let (sample, weight) = (
                &samples[k / model.classes],
                weights[k] / designs.len() as f64,
            );
            (view.curvature()).add_sample(
                &mut total,
                sample,
                weight,
                Information::Expected,
                control,
            )?;
        }
    }
    Ok(Some(total))
}

impl<'a> NormalLoss<'a> {
    /// For `samples` that are complete, or whose metric is not needed.
    pub fn new(model: &'a Model, samples: &'a [Sample], control: Control<'a>) -> Self {
        Self {
            model,
            samples,
            completed: samples,
            control,
        }
    }

    /// The lower triangle of the information in `samples`.
    pub fn information(
        &self,
        point: &Point,
        samples: &[Sample],
        kind: Information,
    ) -> Result<Mat<f64>> {
        let mut total = Mat::zeros(self.model.parameters, self.model.parameters);
        for ((view, projected), sample) in point.views.iter().zip(&point.projected).zip(samples) {
            (view.curvature()).add_sample(&mut total, sample, 1.0, kind, self.control)?;
            if kind == Information::Observed {
                view.add_second_derivatives(&mut total, projected);
            }
        }
        Ok(total)
    }
}

impl<'a> Loss for NormalLoss<'a> {
    type Point = Point<'a>;

    fn persons(&self) -> f64 {
        self.samples.iter().map(|sample| sample.persons).sum()
    }

    fn model(&self) -> Option<&Model> {
        Some(self.model)
    }

    fn evaluate(&self, theta: &[f64]) -> Result<Option<(f64, Self::Point)>> {
        let Some(views) = View::all(self.model, theta, &[]) else {
            return Ok(None);
        };
        let (mut total, mut projected) = (0.0, Vec::new());
        for (view, sample) in views.iter().zip(self.samples) {
            let Some((value, slope)) = view.density.fit(sample, self.control)? else {
                return Ok(None);
            };
            total += value;
            projected.push(view.project(slope));
        }
        Ok(Some((total, Point { views, projected })))
    }

    fn gradient(&self, point: &Self::Point) -> Vec<f64> {
        let mut gradient = vec![0.0; self.model.parameters];
        for (view, projected) in point.views.iter().zip(&point.projected) {
            view.add_gradient(&mut gradient, projected);
        }
        gradient
    }

    fn hessian(&self, point: &Self::Point) -> Result<Mat<f64>> {
        self.information(point, self.samples, Information::Observed)
    }

    fn metric(&self, point: &Self::Point) -> Result<Mat<f64>> {
        self.information(point, self.completed, Information::Expected)
    }

    fn visibility(&self, point: &Self::Point) -> Vec<Vec<f64>> {
        point.views.iter().map(View::visibility).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_loss_derivatives, control, random_problem};

    #[test]
    fn gradient_and_hessian_match_finite_differences() {
        for seed in 0..24 {
            let (model, theta, samples) = random_problem(seed);
            let loss = NormalLoss::new(&model, &samples, control());
            assert_loss_derivatives(&loss, &theta);
        }
    }
}
