//! Classes that are no finding: the likelihood rewards them for something other than a subgroup.

use crate::data::{Roster, Sample};
use crate::model::{Cell, Model};
use crate::normal::View;
use crate::persons::{Point, Watch};

/// A class needs this many persons, and one more for each parameter that it has to itself.
const LEAST_PERSONS: f64 = 5.0;

/// A class with decisive evidence needs only this many persons, and one more for each of its
/// class-specific parameters per outcome.
const MIN_SUPPORTED_PERSONS: f64 = 8.0;

/// Evidence is decisive if the BIC falls by this much (Kass and Raftery, 1995).
const DECISIVE_BIC: f64 = 10.0;

/// Up to this multiple of those persons, a class with variances of its own invites accidents.
const FRAGILE: f64 = 6.0;

/// A class has no variance left when some outcome, given the others, keeps less than this share
/// of its variance in the whole sample. Beyond it the likelihood rises without limit.
const LEAST_VARIANCE: f64 = 1e-6;

/// An ordinal item whose residual has less than this share of its variance is a step in its factor.
const LEAST_RESIDUAL: f64 = 0.005;

/// Rounding to steps of 1 adds this variance. A class with less sits on a single answer.
const ROUNDING_VARIANCE: f64 = 1.0 / 12.0;

/// A rare answer has less variance than that in any class, so the class must also be this much
/// narrower than the sample.
const NARROWER: f64 = 0.2;

/// A search that has lost this share of what a class needs will not recover it.
const HOPELESS: f64 = 0.4;

/// The steps between answers are read from about this many persons.
const STEP_PERSONS: usize = 5000;

#[derive(Clone)]
pub struct Collapse {
    least_persons: Vec<f64>,
    min_supported_persons: Vec<f64>,
    /// How many classes may have fewer than `least_persons`. One more may where the loss is below
    /// `decisive_value`.
    small_class_count: usize,
    decisive_value: f64,
    has_own_variances: bool,
    /// For each outcome, the least variance given the others, and the least variance.
    least_variances: Vec<[f64; 2]>,
}

impl Collapse {
    pub fn new(model: &Model, roster: &Roster, samples: &[Sample]) -> Self {
        let least = |i: usize| {
            // A borrowed variance sets no limit.
            let own =
                |sample: &Sample| f64::from(!sample.borrows(i)) * sample.summary.covariance[(i, i)];
            let whole = samples.iter().map(own).fold(f64::INFINITY, f64::min);
            let rounding = ROUNDING_VARIANCE * step_between_answers(roster, i).powi(2);
            [LEAST_VARIANCE * whole, rounding.min(NARROWER * whole)]
        };
        let limits = Self {
            least_persons: Vec::new(),
            min_supported_persons: Vec::new(),
            small_class_count: 0,
            decisive_value: f64::NEG_INFINITY,
            has_own_variances: false,
            least_variances: (0..model.nodes.outcomes).map(least).collect(),
        };
        limits.for_model(model)
    }

    /// The limits for another model of the same data.
    pub fn for_model(&self, model: &Model) -> Self {
        let own = own_parameters(model, 0);
        let parameter_count = |class| own_parameters(model, class).len() as f64;
        let least = |class| LEAST_PERSONS + parameter_count(class);
        let supported = |class| {
            let per_outcome = parameter_count(class) / model.nodes.outcomes as f64;
            least(class).min(MIN_SUPPORTED_PERSONS + per_outcome)
        };
        Self {
            least_persons: (0..model.classes).map(least).collect(),
            min_supported_persons: (0..model.classes).map(supported).collect(),
            has_own_variances: model.class_cells(0).any(|cell| {
                cell.is_variance() && cell.parameter().is_some_and(|k| own.contains(&k))
            }),
            ..self.clone()
        }
    }

    /// The limits given the best solution with one class fewer, whose loss is `value` and whose
    /// classes have these `counts`. Its small classes stay, and a decisive gain admits one more.
    pub fn relative_to(&self, value: f64, counts: &[f64]) -> Self {
        let added_parameters = self.least_persons[0] - LEAST_PERSONS;
        let penalty = added_parameters * counts.iter().sum::<f64>().ln() + DECISIVE_BIC;
        let is_small = |&k: &usize| {
            (self.min_supported_persons[k]..self.least_persons[k]).contains(&counts[k])
        };
        Self {
            small_class_count: (0..counts.len()).filter(is_small).count(),
            decisive_value: value - 0.5 * penalty,
            ..self.clone()
        }
    }

    /// The limits for a refit, whose classes the original fit has already judged.
    pub fn for_refit(&self) -> Self {
        Self {
            small_class_count: self.least_persons.len(),
            ..self.clone()
        }
    }

    pub fn least_persons(&self, class: usize) -> f64 {
        self.least_persons[class]
    }

    /// Whether a class is so small that chance could give a part of it a tiny variance.
    pub fn is_fragile(&self, counts: &[f64]) -> bool {
        let is_small = |(count, least): (&f64, &f64)| *count < FRAGILE * least;
        self.has_own_variances && counts.iter().zip(&self.least_persons).any(is_small)
    }

    /// The classes that have less than `share` of the persons or the variance that they need.
    pub fn classes(&self, point: &Point, share: f64) -> Vec<usize> {
        let counts = &point.counts;
        let is_narrow = |view: &View| {
            (self.least_variances.iter().enumerate()).any(|(i, [given_others, alone])| {
                view.density.precision[(i, i)] * given_others > 1.0
                    || view.implied.sigma()[(i, i)] < share * alone
            })
        };
        // No class is narrower than it is given its factors.
        let is_wide = !point.given.is_empty() && !point.given.iter().any(is_narrow);
        let views = if is_wide { &[] } else { point.views() };
        let is_small = |k: usize| counts[k] < share * self.least_persons[k];
        let allowed = self.small_class_count + usize::from(point.value() < self.decisive_value);
        let small_count = (0..counts.len()).filter(|&k| is_small(k)).count();
        let has_collapsed = |&k: &usize| {
            counts[k] < share * self.min_supported_persons[k]
                || is_small(k) && small_count > allowed
                || views.iter().skip(k).step_by(counts.len()).any(is_narrow)
                || (point.residual_shares.iter().skip(k).step_by(counts.len()))
                    .any(|&own| own < share * LEAST_RESIDUAL)
        };
        (0..counts.len())
            .filter(|_| counts.len() > 1)
            .filter(has_collapsed)
            .collect()
    }
}

impl Watch for Collapse {
    fn is_hopeless(&self, point: &Point) -> bool {
        !self.classes(point, HOPELESS).is_empty()
    }
}

/// The parameters that no other class has.
pub fn own_parameters(model: &Model, class: usize) -> Vec<usize> {
    let mut own = vec![false; model.parameters];
    let others = (0..model.classes).filter(|&other| other != class);
    for k in std::iter::once(class).chain(others) {
        let cells = model.class_cells(k);
        (cells.filter_map(Cell::parameter)).for_each(|parameter| own[parameter] = k == class);
    }
    (0..own.len()).filter(|&parameter| own[parameter]).collect()
}

/// The median step between an outcome's common answers; 0 if most persons give none of those.
fn step_between_answers(roster: &Roster, outcome: usize) -> f64 {
    let persons = roster.iter().step_by(roster.persons.div_ceil(STEP_PERSONS));
    let mut scores: Vec<f64> = persons
        .filter(|person| !person.missing.contains(&outcome))
        .map(|person| person.scores[outcome])
        .collect();
    scores.sort_unstable_by(f64::total_cmp);
    let common: Vec<&[f64]> = (scores.chunk_by(|a, b| a == b))
        .filter(|same| same.len() > 1.max(scores.len() / 200))
        .collect();
    let mut steps: Vec<f64> = common
        .array_windows()
        .map(|[low, high]| high[0] - low[0])
        .collect();
    steps.sort_unstable_by(f64::total_cmp);
    let covered: usize = common.iter().map(|same| same.len()).sum();
    let median = steps.get(steps.len() / 2).copied();
    median.filter(|_| 2 * covered > scores.len()).unwrap_or(0.0)
}
