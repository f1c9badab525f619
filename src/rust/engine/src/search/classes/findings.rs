//! What the starts for one number of classes have found so far.

use super::collapse::Collapse;
use super::effort::{Effort, Landscape};
use super::explorer::Landing;

/// Descents that end this close in log-likelihood have found the same optimum.
const SAME_LANDING: f64 = 3e-3;

/// A solution is clear when it leads all others by this much, and has rivals within this much.
const CLEAR_LEAD: f64 = 8.0;
const RIVALRY: f64 = 2.0;

pub struct Optimum {
    pub landing: Landing,
    /// How many starts reached it, apart from those that began there.
    pub replications: usize,
}

pub struct Findings {
    /// The proper solutions, best first.
    pub optima: Vec<Optimum>,
    /// The best value with a class fewer. A solution must beat it.
    pub floor: f64,
    pub starts: usize,
    pub steps: usize,
    /// The best value at which a start collapsed.
    pub collapsed: f64,
    /// The best value at which a start was given up.
    abandoned: f64,
    rejected: Vec<f64>,
    /// The number of starts when the best solution was first reached.
    improved: usize,
}

impl Findings {
    pub fn new(floor: f64) -> Self {
        Self {
            optima: Vec::new(),
            floor,
            starts: 0,
            steps: 0,
            collapsed: f64::INFINITY,
            abandoned: f64::INFINITY,
            rejected: Vec::new(),
            improved: 0,
        }
    }

    /// The value of the solution with this rank from 0, or else the floor.
    pub fn value(&self, rank: usize) -> f64 {
        (self.optima.get(rank)).map_or(self.floor, |optimum| optimum.landing.value)
    }

    /// Counts one start. `origin` is the value of the solution that it changed, if any.
    pub fn add(&mut self, landing: Option<Landing>, origin: Option<f64>) {
        self.starts += 1;
        let Some(landing) = landing else { return };
        self.steps += landing.steps;
        let is_near = |value: f64| (value - landing.value).abs() < SAME_LANDING;
        let known = (self.optima.iter_mut()).find(|known| is_near(known.landing.value));
        if landing.collapsed {
            self.collapsed = self.collapsed.min(landing.value);
        } else if !landing.arrived {
            self.abandoned = self.abandoned.min(landing.value);
        } else if let Some(known) = known {
            known.replications += usize::from(!origin.is_some_and(is_near));
        } else if landing.value < self.floor - SAME_LANDING
            && !self.rejected.iter().copied().any(is_near)
        {
            let rank = self.rank_of(landing.value);
            if rank == 0 {
                self.improved = self.starts;
            }
            let replications = 1;
            self.optima.insert(
                rank,
                Optimum {
                    landing,
                    replications,
                },
            );
        }
    }

    fn rank_of(&self, value: f64) -> usize {
        (self.optima).partition_point(|known| known.landing.value < value)
    }

    /// Forgets the best solution, which has turned out to be none.
    pub fn reject_best(&mut self) {
        self.rejected.push(self.optima.remove(0).landing.value);
    }

    pub fn is_settled(&self, effort: Effort, collapse: &Collapse) -> bool {
        let Some(best) = self.optima.first() else {
            return self.starts >= effort.usual;
        };
        let value = best.landing.value;
        let is_fragile = collapse.is_fragile(&best.landing.counts);
        let landscape = if is_fragile || self.collapsed < value || self.rank_of(value + RIVALRY) > 2
        {
            Landscape::Rugged
        } else if self.value(1).min(self.abandoned).min(self.collapsed) < value + CLEAR_LEAD {
            Landscape::Contested
        } else {
            Landscape::Clear
        };
        let (starts, replications) = effort.needs(landscape);
        let is_old = self.starts >= starts.max(self.improved + starts / 2);
        self.starts >= effort.most || is_old && best.replications >= replications
    }
}
