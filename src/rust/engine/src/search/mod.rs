//! Searches that take many runs of the optimiser: over starts, over classes, and along a profile.

mod best;
pub(crate) mod classes;
mod factors;
pub(crate) mod groups;
pub(crate) mod profile;
pub(crate) mod starts;

pub use best::Tally;
pub(crate) use best::{Best, SAME_OPTIMUM};
pub use factors::Uniqueness;

#[derive(Clone)]
pub struct Plan {
    pub bounded: bool,
    /// The user's starting values, by parameter.
    pub given: Vec<Option<f64>>,
    /// How many starts to try. Without a number, the solutions decide.
    pub starts: Option<usize>,
    /// For a mixture's random starts, and for resampling.
    pub seed: u64,
    /// Classes with the same number here are specified alike, and may change places.
    pub likeness: Vec<usize>,
    /// Whether this refits data like those that gave `given`, and needs only the estimates.
    pub is_refit: bool,
}

impl Plan {
    /// One search from `theta`.
    pub(crate) fn starting_at(&self, theta: &[f64]) -> Self {
        Self {
            given: theta.iter().copied().map(Some).collect(),
            starts: Some(1),
            ..self.clone()
        }
    }

    /// One search from the `estimates`.
    pub fn refitting(&self, estimates: &[f64]) -> Self {
        Self {
            is_refit: true,
            ..self.starting_at(estimates)
        }
    }

    /// For a part of the model, whose parameters have these `numbers` in the whole.
    pub(crate) fn among(&self, numbers: &[usize]) -> Self {
        Self {
            given: numbers.iter().map(|&k| *self.given.get(k)?).collect(),
            ..self.clone()
        }
    }

    /// For a fit to a narrower model's moments, which may lie on the wider one's boundary.
    pub(crate) fn for_reproducing(&self, estimates: &[f64]) -> Self {
        Self {
            bounded: false,
            ..self.refitting(estimates)
        }
    }
}
