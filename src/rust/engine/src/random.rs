//! Random numbers: one ChaCha stream for each start or draw, whichever thread runs it.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Gamma, Poisson, StandardNormal};

pub struct Stream(ChaCha8Rng);

impl Stream {
    pub fn new(seed: u64, stream: usize) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(stream as u64);
        Self(generator)
    }

    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// A place among `weights`, with chances in proportion to them.
    pub fn choose(&mut self, weights: impl Iterator<Item = f64> + Clone) -> usize {
        let mut left = self.uniform() * weights.clone().sum::<f64>();
        let reached = weights.into_iter().position(|weight| {
            left -= weight;
            left < 0.0
        });
        reached.unwrap_or(0)
    }

    pub fn seed(&mut self) -> u64 {
        self.0.random()
    }

    /// With mean 1.
    pub fn unit_gamma(&mut self, variance: f64) -> f64 {
        Gamma::new(variance.recip(), variance).map_or(1.0, |gamma| self.0.sample(gamma))
    }

    pub fn poisson(&mut self, mean: f64) -> f64 {
        Poisson::new(mean).map_or(mean.round(), |poisson| self.0.sample(poisson))
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }
}
