//! Detects a search that cycles because an approximate integral's gradient disagrees with its value.

/// A search has stalled after this many iterations without progress.
const MAX_STALLED_ITERATIONS: usize = 15;

pub struct Progress {
    min_value: f64,
    min_predicted_reduction: f64,
    stalled_iterations: usize,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            min_value: f64::INFINITY,
            min_predicted_reduction: f64::INFINITY,
            stalled_iterations: 0,
        }
    }
}

impl Progress {
    /// Records one iteration. It makes progress if `value` falls by more than the loss's `error`,
    /// or if `predicted_reduction` halves.
    pub fn has_stalled(&mut self, value: f64, predicted_reduction: f64, error: f64) -> bool {
        self.stalled_iterations += 1;
        if value < self.min_value - error {
            // The predicted reductions at a worse point say nothing of the rate here.
            (self.min_value, self.min_predicted_reduction) = (value, f64::INFINITY);
        }
        if predicted_reduction < 0.5 * self.min_predicted_reduction {
            (self.min_predicted_reduction, self.stalled_iterations) = (predicted_reduction, 0);
        }
        self.stalled_iterations > MAX_STALLED_ITERATIONS
    }
}
