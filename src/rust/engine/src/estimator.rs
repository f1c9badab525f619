//! What is asked of an estimator, and what it gives back.

use faer::Mat;
use serde::Deserialize;

use crate::contrasts::gold_rotation;
use crate::data::{Counts, Moments, Study};
use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::inference::indices::{Indices, Test};
use crate::inference::modification::ScoreParts;
use crate::linalg::rescale;
use crate::model::{Boundary, Model, positive_signs};
use crate::persons::Integrator;
use crate::search::profile::Profile;
use crate::search::{Best, Plan, Tally};

/// A wider model that comes this close in its loss has reproduced the narrower one.
pub(crate) const REPRODUCED: f64 = 1e-3;

/// Classes are the same if no mean or covariance differs by this much, in standard deviations.
const SAME_CLASS: f64 = 0.005;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    Ml,
    /// Maximum likelihood, with sandwich errors and a scaled test.
    Mlr,
    /// Least squares on ordinal statistics, weighted by their precision.
    Wlsmv,
    Ulsmv,
}

impl Method {
    pub(crate) fn is_least_squares(self) -> bool {
        matches!(self, Self::Wlsmv | Self::Ulsmv)
    }
}

#[derive(Clone)]
pub struct Options {
    pub method: Method,
    /// Whether the data have means, and so whether means count as moments.
    pub means: bool,
    /// The waves' times, if the fit indices are to be taken among GOLD derivatives.
    pub derivative_times: Option<Vec<f64>>,
    pub plan: Plan,
}

impl Options {
    pub(crate) fn rotation(&self, model: &Model) -> Result<Option<Mat<f64>>> {
        (self.derivative_times.as_ref())
            .map(|times| gold_rotation(times, model.nodes.outcomes / times.len()))
            .transpose()
    }

    pub(crate) fn with_plan(&self, plan: Plan) -> Self {
        Self {
            plan,
            ..self.clone()
        }
    }
}

/// A model at its estimates.
pub type Fitted<'a> = (&'a Model, &'a [f64]);

/// A loss on one set of data, with all that depends on which loss it is.
pub(crate) trait Estimator {
    fn fit(&self, model: &Model) -> Result<Fit>;

    /// The derivatives that score tests need.
    fn score_parts(&self, fitted: Fitted) -> Result<ScoreParts>;

    /// See [`Profile::limits`].
    fn profile(&self, profile: &Profile) -> Result<Vec<f64>>;

    /// The test of `narrow` against `wide` by the signs of the clusters' scores. It is a score test,
    /// so `wide` is first fitted to the narrower model's moments; `None` if it cannot reproduce them.
    fn cluster_test(&self, wide: Fitted, narrow: Fitted) -> Result<Option<Test>>;

    /// The scaled test of `narrow` against `wide`, unless it follows from the two fits' results.
    fn scaled_test(&self, _wide: Fitted, _narrow: Fitted) -> Result<Option<Test>> {
        Ok(None)
    }
}

pub struct Fit {
    pub theta: Vec<f64>,
    pub covariance: Covariance,
    /// Minus the log-likelihood, or half the weighted sum of squares.
    pub value: f64,
    /// Whether it is a solution, with no class that has collapsed or repeats another.
    pub converged: bool,
    pub tally: Tally,
    pub boundaries: Vec<Boundary>,
    pub collapsed: Vec<usize>,
    /// Two classes that are the same, or none.
    pub repeated: Vec<usize>,
    /// The parameters that do not enter the likelihood. Their estimates and errors mean nothing.
    pub absent: Vec<usize>,
    /// `None` where there is no saturated model to compare with.
    pub indices: Option<Indices>,
    /// Unless the items are normal, the likelihood's integrator, and about how far off its value is.
    pub integral: Option<(Integrator, f64)>,
    /// Each group's sample moments, NaN for a pair that nobody has.
    pub sample: Vec<Moments>,
    /// Each component's moments, for a typical person.
    pub implied: Vec<Moments>,
    pub counts: Counts,
}

impl Fit {
    /// Those that enter the likelihood, less the equalities among them.
    pub(crate) fn free_parameters(&self) -> usize {
        self.theta.len() - self.absent.len() - self.covariance.restrictions()
    }

    /// Everything that does not depend on the estimator. `moments` are those of the study's groups.
    pub(crate) fn new(
        model: &Model,
        best: Best,
        mut covariance: Covariance,
        absent: Vec<usize>,
        (study, moments): (&Study, &[Moments]),
    ) -> Result<Self> {
        let signs = positive_signs(model, &best.theta);
        if signs.contains(&-1.0) {
            let signs = &signs[..covariance.matrix.nrows()];
            covariance.matrix = rescale(covariance.matrix.as_ref(), signs);
        }
        let implied = model.implied(&best.theta).ok_or(Error::Singular)?;
        let implied: Vec<Moments> = (implied.iter().enumerate())
            .map(|(k, implied)| implied.joint(&moments[k / model.classes]))
            .collect();
        let repeated = repeated_classes(model, &best.theta, &implied, moments);
        Ok(Self {
            theta: (best.theta.iter().zip(&signs))
                .map(|(value, sign)| value * sign)
                .collect(),
            covariance,
            value: best.value,
            converged: best.is_proper() && repeated.is_empty(),
            tally: best.tally,
            boundaries: best.boundaries,
            collapsed: best.collapsed,
            repeated,
            absent,
            indices: None,
            integral: best.integral,
            sample: (study.samples.iter().zip(moments))
                .map(|(sample, moments)| sample.blank_uncovered(moments.clone()))
                .collect(),
            implied,
            counts: study.counts(),
        })
    }
}

fn repeated_classes(
    model: &Model,
    theta: &[f64],
    implied: &[Moments],
    groups: &[Moments],
) -> Vec<usize> {
    let own_values = |class: usize| {
        model.components[class]
            .scaling
            .iter()
            .map(|cell| cell.at(theta))
    };
    let are_alike = |pair: &[usize; 2]| {
        own_values(pair[0])
            .zip(own_values(pair[1]))
            .all(|(a, b)| (a - b).abs() < SAME_CLASS)
            && (implied.chunks(model.classes).zip(groups)).all(|(classes, whole)| {
                let [a, b] = pair.map(|class| &classes[class]);
                let scale = crate::linalg::unit_scale(whole.covariance.as_ref());
                rescale((&a.covariance - &b.covariance).as_ref(), &scale).norm_max() < SAME_CLASS
                    && (0..scale.len())
                        .all(|i| (a.mean[i] - b.mean[i]).abs() * scale[i] < SAME_CLASS)
            })
    };
    let mut pairs = (0..model.classes).flat_map(|b| (0..b).map(move |a| [a, b]));
    pairs.find(are_alike).map_or(Vec::new(), Vec::from)
}
