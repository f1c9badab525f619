//! How far the Newton step is distrusted.

use faer::Mat;

/// The smallest blend above none. A Hessian that needs no more is positive semidefinite.
const LEAST_BLEND: f64 = 1e-5;

pub struct Damping {
    /// The metric's share in the blend with the Hessian.
    pub blend: f64,
    /// The share of the metric's diagonal that is added, where the metric itself is too flat.
    ridge: f64,
    /// The metric's recent diagonal, so that one that drops to 0 still has a scale.
    diagonal: Vec<f64>,
}

impl Damping {
    pub fn new(follow_metric: bool, parameters: usize) -> Self {
        Self {
            blend: f64::from(follow_metric),
            ridge: 0.0,
            diagonal: vec![0.0; parameters],
        }
    }

    pub fn add_ridge(&mut self, matrix: &mut Mat<f64>, metric: &Mat<f64>) {
        for (j, largest) in self.diagonal.iter_mut().enumerate() {
            *largest = f64::max(metric[(j, j)], 0.5 * *largest);
            let size = if *largest > 0.0 { *largest } else { 1.0 };
            matrix[(j, j)] += (self.ridge + 1e-8 * self.blend) * size;
        }
    }

    pub fn is_slight(&self) -> bool {
        self.blend <= LEAST_BLEND && self.ridge == 0.0
    }

    /// False when no more damping is to be had.
    pub fn tighten(&mut self) -> bool {
        if self.blend < 1.0 {
            self.blend = match self.blend {
                0.0 => LEAST_BLEND,
                blend => (3.0 * blend).clamp(0.01, 1.0),
            };
        } else {
            self.ridge = f64::max(1e-6, 30.0 * self.ridge);
        }
        self.ridge < 1e6
    }

    /// Adapts to a step of which `share` was taken.
    pub fn follow(&mut self, share: f64) {
        if share > 0.5 {
            self.ridge = if self.ridge > 1e-6 {
                self.ridge / 30.0
            } else {
                0.0
            };
            self.blend = if self.blend > 0.02 && self.blend < 1.0 {
                self.blend / 4.0
            } else {
                0.0
            };
        } else if share < 0.15 {
            self.tighten();
        }
    }
}
