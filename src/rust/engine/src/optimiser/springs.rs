//! Constraints in a search, by the method of multipliers.
//!
//! A constraint with value `c`, multiplier `m` and stiffness `k` adds `(f^2 - m^2) / 2k` to the loss,
//! where its force `f` is `m + kc`, and for an inequality at most 0. Whenever the search has nearly
//! come to rest, `m` becomes `f`. The stiffness is a multiple of the reciprocal of the constraint's
//! sampling variance, so it follows the data's units.

use faer::Mat;

use crate::linalg::diagonal;
use crate::model::{Condition, Conditions, Model};

const STIFFEST: f64 = 1e4;

/// Constraints that are still strained after this many new multipliers cannot be met.
const MOST_ROUNDS: usize = 40;

/// A function of the parameters.
pub type Quantity<'a> = dyn Fn(&[f64]) -> Option<Condition> + Sync + 'a;

/// Adds `stiffness (quantity - target)^2 / 2` to the loss. It has no multiplier, so it need not be met.
#[derive(Clone, Copy)]
pub struct Pull<'a> {
    pub quantity: &'a Quantity<'a>,
    pub target: f64,
    pub stiffness: f64,
}

pub struct Springs<'a> {
    model: &'a Model,
    pull: Option<Pull<'a>>,
    /// Where the search stands. The pull comes last.
    here: Conditions<'a>,
    multipliers: Vec<f64>,
    /// Empty until the loss's curvature has set them.
    stiffnesses: Vec<f64>,
    /// The multiple of the reciprocal variances.
    rigidity: f64,
    rounds: usize,
}

fn conditions<'a>(model: &'a Model, pull: Option<Pull>, theta: &[f64]) -> Option<Conditions<'a>> {
    let mut found = Conditions::new(model, theta)?;
    if let Some(pull) = pull {
        let mut pulled = (pull.quantity)(theta)?;
        pulled.jet.value -= pull.target;
        found.each.push(pulled);
    }
    found.each.iter().all(Condition::is_finite).then_some(found)
}

impl<'a> Springs<'a> {
    /// `None` unless every constraint is defined at `theta`.
    pub fn new(
        model: &'a Model,
        pull: Option<Pull<'a>>,
        theta: &[f64],
        rigidity: f64,
    ) -> Option<Self> {
        let here = conditions(model, pull, theta)?;
        Some(Self {
            model,
            pull,
            multipliers: vec![0.0; here.each.len()],
            stiffnesses: Vec::new(),
            here,
            rigidity,
            rounds: 0,
        })
    }

    fn constraints(&self) -> usize {
        self.multipliers.len() - usize::from(self.pull.is_some())
    }

    fn force(&self, k: usize, condition: &Condition) -> f64 {
        let force = self.multipliers[k] + self.stiffnesses[k] * condition.jet.value;
        match self.here.is_equality(k) {
            true => force,
            false => force.min(0.0),
        }
    }

    fn forces(&self) -> Vec<f64> {
        let each = self.here.each.iter().enumerate();
        each.map(|(k, condition)| self.force(k, condition))
            .collect()
    }

    fn energy_of(&self, conditions: &Conditions) -> f64 {
        let own = |(k, condition)| {
            (self.force(k, condition).powi(2) - self.multipliers[k].powi(2)) / self.stiffnesses[k]
        };
        0.5 * conditions.each.iter().enumerate().map(own).sum::<f64>()
    }

    pub fn energy(&self) -> f64 {
        self.energy_of(&self.here)
    }

    pub fn energy_at(&self, theta: &[f64]) -> Option<f64> {
        Some(self.energy_of(&conditions(self.model, self.pull, theta)?))
    }

    /// How far the constraints are from being met, in units of log-likelihood.
    pub fn strain(&self) -> f64 {
        let forces = self.forces();
        let own = |k: usize| (forces[k] - self.multipliers[k]).powi(2) / self.stiffnesses[k];
        (0..self.constraints()).map(own).sum()
    }

    /// By how much the loss may still rise as the constraints are met.
    pub fn debt(&self) -> f64 {
        let owed = self.here.each.iter().zip(self.forces());
        owed.map(|(one, force)| (force * one.jet.value).abs()).sum()
    }

    pub fn add_gradient(&self, gradient: &mut [f64]) {
        (self.here.each.iter().zip(self.forces()))
            .for_each(|(condition, force)| condition.add_slope(gradient, force));
    }

    /// Adds to the lower triangle of the loss's curvature, with `share` of the second derivatives.
    pub fn add_curvature(&mut self, matrix: &mut Mat<f64>, share: f64) {
        if self.stiffnesses.is_empty() {
            let information = diagonal(matrix.as_ref());
            let stiffness = |condition: &Condition| match condition.variance(&information) {
                0.0 => self.rigidity,
                variance => self.rigidity / variance,
            };
            let constraints = self.here.each[..self.constraints()].iter().map(stiffness);
            self.stiffnesses = (constraints.chain(self.pull.map(|pull| pull.stiffness))).collect();
        }
        for (k, force) in self.forces().into_iter().enumerate() {
            if force != 0.0 || self.here.is_equality(k) {
                self.here.each[k].add_curvature(matrix, self.stiffnesses[k], 0.0);
            }
        }
        if share > 0.0 {
            self.add_bend(matrix, share);
        }
    }

    /// With a `share` of 1, this makes the loss's Hessian that of the Lagrangian.
    pub fn add_bend(&self, matrix: &mut Mat<f64>, share: f64) {
        let forces: Vec<f64> = self.forces().iter().map(|force| share * force).collect();
        (self.here.each.iter().zip(&forces))
            .filter(|(condition, _)| condition.jet.curvature.nrows() > 0)
            .for_each(|(condition, &force)| condition.add_curvature(matrix, 0.0, force));
        self.here.add_scale_curvature(matrix, &forces);
    }

    pub fn is_calibrated(&self) -> bool {
        !self.stiffnesses.is_empty()
    }

    /// Takes the forces as the new multipliers. False if that has been tried often enough.
    pub fn tighten(&mut self) -> bool {
        let (forces, count) = (self.forces(), self.constraints());
        self.multipliers[..count].copy_from_slice(&forces[..count]);
        self.rigidity = STIFFEST.min(10.0 * self.rigidity);
        self.stiffnesses.clear();
        self.rounds += 1;
        self.rounds < MOST_ROUNDS
    }

    pub fn advance(&mut self, theta: &[f64]) -> Option<()> {
        self.here = conditions(self.model, self.pull, theta)?;
        Some(())
    }
}
