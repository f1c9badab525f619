//! The two yardsticks of fit, the saturated and the independence model, by accelerated EM.

use faer::Mat;

use super::Density;
use crate::control::Control;
use crate::data::{COLLINEAR, Moments, Sample};
use crate::error::{Fault, Result};
use crate::linalg::{
    Cholesky, add_product, dependent_rows, diagonal, rescale, symmetric, unit_scale,
};

const MOST_CYCLES: usize = 2000;

/// Where there is no maximum, this many cycles give moments that are good enough for the starts.
const ROUGH_CYCLES: usize = 20;

/// EM stops when a cycle gains less log-likelihood than this, for each person.
const LEAST_GAIN: f64 = 1e-11;

pub struct Unstructured {
    pub moments: Moments,
    /// The outcomes' covariances, given the predictors, beside their slopes.
    pub state: Mat<f64>,
    /// Minus the log-likelihood. `None` if it has no maximum, as when very few persons have
    /// some set of outcomes together.
    pub value: Option<f64>,
}

/// What the M step may estimate.
#[derive(Clone, Copy)]
enum Structure<'a> {
    Saturated,
    /// Outcomes, after the rotation if there is one, are unrelated to each other and to covariates.
    Independent(Option<&'a Mat<f64>>),
}

/// EM's state is one matrix: the outcomes' covariances beside their slopes on the predictors.
struct Em<'a> {
    sample: &'a Sample,
    structure: Structure<'a>,
    predictors: Mat<f64>,
    control: Control<'a>,
}

impl Unstructured {
    pub fn saturated(sample: &Sample, group: usize, control: Control) -> Result<Self> {
        sample.check(group)?;
        let mut found = Em::new(sample, Structure::Saturated, control).run(&sample.summary)?;
        for i in sample.stand_ins.iter().map(|stand_in| stand_in.outcome) {
            let borrowed = &sample.summary;
            (found.moments).set_apart(i, borrowed.mean[i], borrowed.covariance[(i, i)]);
        }
        if found.value.is_none() {
            let p = sample.outcomes;
            let covariance = found.moments.covariance_with_constant(p);
            let dependent = dependent_rows(covariance.as_ref(), 100.0 * COLLINEAR);
            if !dependent.is_empty()
                && sample.persons_with(&dependent) > 2.0 * dependent.len() as f64
            {
                return Err(Fault::Collinear.at(group, dependent));
            }
            // These moments still give the starts, for which they must not be singular.
            (0..p).for_each(|i| found.moments.covariance[(i, i)] *= 1.01);
        }
        Ok(found)
    }

    pub fn independent(
        sample: &Sample,
        saturated: &Moments,
        rotation: Option<&Mat<f64>>,
        control: Control,
    ) -> Result<Self> {
        Em::new(sample, Structure::Independent(rotation), control).run(saturated)
    }
}

impl<'a> Em<'a> {
    fn new(sample: &'a Sample, structure: Structure<'a>, control: Control<'a>) -> Self {
        Self {
            sample,
            structure,
            predictors: sample.predictor_products(),
            control,
        }
    }

    fn run(&self, start: &Moments) -> Result<Unstructured> {
        let p = self.sample.outcomes;
        let mut state = self.maximise(start);
        let value = if self.sample.is_complete() {
            let constant = p as f64 * (1.0 + std::f64::consts::TAU.ln());
            let factor = Cholesky::new(state.get(.., ..p));
            factor.map(|factor| 0.5 * self.sample.persons * (factor.log_determinant() + constant))
        } else {
            self.iterate(&mut state)?
        };
        Ok(Unstructured {
            moments: (self.sample.summary).with_regression(state.get(.., p..), state.get(.., ..p)),
            state,
            value,
        })
    }

    /// The M step: the best state for complete data that have these moments.
    fn maximise(&self, moments: &Moments) -> Mat<f64> {
        let (p, width) = (self.sample.outcomes, moments.mean.len());
        let mut state = Mat::<f64>::zeros(p, width);
        let (mut sigma, mut slopes) = state.split_at_col_mut(p);
        let outcomes = moments.covariance.get(..p, ..p);
        match self.structure {
            Structure::Saturated => {
                sigma.copy_from(outcomes);
                let cross = moments.covariance.get(p + 1.., ..p);
                let all = moments.covariance_with_constant(p);
                if let Some(covariates) = Cholesky::new(all.get(p + 1.., p + 1..)) {
                    let found = covariates.solve(cross);
                    add_product(sigma, -1.0, found.transpose(), cross);
                    (slopes.as_mut().get_mut(.., 1..)).copy_from(found.transpose());
                }
            }
            Structure::Independent(None) => sigma.diagonal_mut().copy_from(outcomes.diagonal()),
            Structure::Independent(Some(rotation)) => {
                let variances = diagonal((rotation.transpose() * outcomes * rotation).as_ref());
                let scaled = Mat::from_fn(p, p, |i, j| rotation[(i, j)] * variances[j]);
                add_product(sigma, 1.0, scaled.as_ref(), rotation.transpose());
            }
        }
        for i in 0..p {
            let explained: f64 = (1..width - p)
                .map(|j| slopes[(i, j)] * moments.mean[p + j])
                .sum();
            slopes[(i, 0)] = moments.mean[i] - explained;
        }
        state
    }

    /// The loss at `state`, and the next state. The E step is the loss's own derivative.
    fn step(&self, state: &Mat<f64>) -> Result<Option<(f64, Mat<f64>)>> {
        let (p, persons) = (self.sample.outcomes, self.sample.persons);
        let (sigma, slopes) = state.split_at_col(p);
        let Some((density, predictors)) =
            Density::new(sigma, slopes).zip(Cholesky::new(self.predictors.as_ref()))
        else {
            return Ok(None);
        };
        let Some((value, slope)) = density.fit(self.sample, self.control)? else {
            return Ok(None);
        };
        let pull = sigma * slope;
        let shift = predictors.solve(pull.get(.., p..).transpose());
        let mut residual = sigma.to_owned();
        add_product(residual.as_mut(), -1.0 / persons, pull.get(.., ..p), sigma);
        add_product(
            residual.as_mut(),
            -1.0 / persons,
            pull.get(.., p..),
            shift.as_ref(),
        );
        let residual = symmetric(residual.as_ref());
        let slopes = slopes - shift.transpose();
        let expected = (self.sample.summary).with_regression(slopes.as_ref(), residual.as_ref());
        Ok(Some((value, self.maximise(&expected))))
    }

    /// Varadhan and Roland's squared extrapolation, falling back on plain steps.
    fn iterate(&self, state: &mut Mat<f64>) -> Result<Option<f64>> {
        let p = self.sample.outcomes;
        let scale = unit_scale(state.get(.., ..p));
        // Lengths are taken over standardised covariances, so that units do not change the path.
        let length = |change: &Mat<f64>| rescale(change.get(.., ..p), &scale).norm_l2();
        let (mut last, mut reach) = (f64::INFINITY, 4.0);
        let has_maximum = !self.sample.has_equal_scores();
        for _ in 0..if has_maximum {
            MOST_CYCLES
        } else {
            ROUGH_CYCLES
        } {
            let Some((value, once)) = self.step(state)? else {
                return Ok(None);
            };
            let sigma = state.get(.., ..p);
            if !dependent_rows(sigma, COLLINEAR).is_empty() {
                return Ok(None);
            }
            if last - value < LEAST_GAIN * self.sample.persons {
                *state = once;
                return Ok(has_maximum.then_some(value));
            }
            last = value;
            let Some((value_once, twice)) = self.step(&once)? else {
                return Ok(None);
            };
            let first = &once - &*state;
            let second = &twice - &once - &first;
            let stride = (length(&first) / length(&second)).min(reach).max(1.0);
            let leap = &*state + 2.0 * stride * first + stride * stride * second;
            (*state, reach) = match self.step(&leap)? {
                Some((value, settled)) if value <= value_once => (settled, reach.max(4.0 * stride)),
                _ => (twice, f64::max(1.0, stride / 4.0)),
            };
        }
        Ok(None)
    }
}
