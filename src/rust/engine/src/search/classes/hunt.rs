//! The search for the best solution with one number of classes.
//!
//! A start is a division of the persons. It is drawn afresh, or it changes an earlier solution:
//! one with a class fewer gains a class, or one with as many has a class dissolved and formed
//! elsewhere. Starts run in rounds, and each round builds on the best solutions so far.

use super::collapse::{Collapse, own_parameters};
use super::effort::Effort;
use super::explorer::{Explorer, Landing};
use super::findings::Findings;
use super::partition::{Places, dissolve};
use crate::error::{Error, Result};
use crate::model::{Cell, Kind, Model};
use crate::random::Stream;

/// Rounds have this many starts on any machine, so that threads do not change the result. The
/// first two have half as many, since they cannot yet cut a start short.
const ROUND: usize = 8;

/// Starts change this many of the best solutions, if those are this close to the very best.
const POOL: usize = 8;
const POOL_MARGIN: f64 = 6.0;

/// Every fourth start looks for sharp modes, and another follows the first principal component,
/// until this many of each have.
const DIRECTED_STARTS: usize = 8;

/// A solution with a class fewer, in a model whose first class is empty.
pub struct Smaller {
    pub theta: Vec<f64>,
    pub value: f64,
    /// The expected number of persons in each class.
    pub counts: Vec<f64>,
}

pub struct Hunt<'a> {
    pub explorer: Explorer<'a>,
    /// The explorer's limits, relative to the best of `smaller`.
    pub collapse: Collapse,
    pub places: &'a Places,
    /// Classes with the same number here are specified alike.
    pub likeness: &'a [usize],
    /// Best first.
    pub smaller: &'a [Smaller],
    pub seed: u64,
}

/// A solution, and the class of it that a start forms anew.
struct Change<'a> {
    theta: &'a [f64],
    class: usize,
    value: f64,
}

impl Hunt<'_> {
    pub fn get_explorer(&self) -> Explorer<'_> {
        Explorer {
            collapse: &self.collapse,
            ..self.explorer
        }
    }

    /// Makes starts until `found` is settled.
    pub fn run(&self, found: &mut Findings, effort: Effort) -> Result<()> {
        while !found.is_settled(effort, self.explorer.collapse) {
            let round = match found.starts {
                _ if effort.is_for_value => 1,
                0..ROUND => ROUND / 2,
                _ => ROUND,
            };
            let bar = match effort.is_for_value {
                true => found.value(0),
                false => found.value(POOL - 1).min(found.value(0) + POOL_MARGIN),
            };
            let count = round.min(effort.most - found.starts);
            let landings = self
                .explorer
                .loss
                .control
                .map_counted(count, |k, control| {
                    self.attempt(
                        self.get_explorer().with(control),
                        found,
                        found.starts + k,
                        bar,
                    )
                })?;
            (landings.into_iter()).for_each(|(landing, origin)| found.add(landing, origin));
        }
        Ok(())
    }

    /// What a start changes; `None` for a fresh one. Better solutions and smaller classes are favoured.
    fn choose_change<'s>(&'s self, found: &'s Findings, noise: &mut Stream) -> Option<Change<'s>> {
        let pool = found.optima.len().min(POOL) * usize::from(self.likeness.len() > 2);
        let chances = [1, self.smaller.len().min(1), 2 * pool.min(1)];
        let by_rank = |count: usize| (1..=count).map(|rank| (rank as f64).recip());
        match noise.choose(chances.iter().map(|&chance| chance as f64)) {
            1 => {
                let &Smaller {
                    ref theta, value, ..
                } = &self.smaller[noise.choose(by_rank(self.smaller.len()))];
                Some(Change {
                    theta,
                    class: 0,
                    value,
                })
            }
            2 => {
                let landing = &found.optima[noise.choose(by_rank(pool))].landing;
                Some(Change {
                    theta: &landing.theta,
                    class: noise.choose(landing.counts.iter().map(|count| count.sqrt().recip())),
                    value: landing.value,
                })
            }
            _ => None,
        }
    }

    /// Where the start with this number lands, and the value of the solution that it changed. It
    /// is given up once it cannot hope to reach `bar`.
    fn attempt(
        &self,
        explorer: Explorer,
        found: &Findings,
        number: usize,
        bar: f64,
    ) -> Result<(Option<Landing>, Option<f64>)> {
        let (model, noise) = (explorer.loss.model, &mut Stream::new(self.seed, number));
        let change = self.choose_change(found, noise);
        let directed = match number % 4 {
            _ if number >= 4 * DIRECTED_STARTS => None,
            1 => Some(self.places.divide_at_modes(model.classes, noise)),
            2 => self.places.divide_by_principal_scores(model.classes, noise),
            _ => None,
        };
        let change = change.filter(|_| directed.is_none());
        let is_principal = directed.is_some() && number % 4 == 2;
        let (mut theta, mut shares) = match change {
            None => (
                explorer.base.to_vec(),
                directed.unwrap_or_else(|| self.places.divide(model.classes, noise)),
            ),
            Some(Change { theta, class, .. }) => {
                let mut shares = match explorer.loss.posteriors(theta) {
                    Err(Error::Singular) => return Ok((None, None)),
                    shares => shares?,
                };
                dissolve(&mut shares, class);
                if noise.uniform() < 0.5 {
                    self.places.split(&mut shares, class, noise);
                } else {
                    let least = explorer.collapse.least_persons(class);
                    self.places.gather(&mut shares, class, least, noise);
                }
                let mut theta = theta.to_vec();
                (own_parameters(model, class).into_iter())
                    .for_each(|k| theta[k] = explorer.base[k]);
                (theta, shares)
            }
        };
        // Classes that are not specified alike may each suit the other's persons better.
        let [a, b] = [(); 2].map(|()| noise.choose(self.likeness.iter().map(|_| 1.0)));
        if self.likeness[a] != self.likeness[b] {
            shares.swap(a, b);
            theta.copy_from_slice(explorer.base);
        }
        if is_principal {
            theta = explorer.fit_to(&shares, &theta, 3)?.unwrap_or(theta);
            shrink_class_loadings(model, &mut theta);
        }
        let start = explorer.fit_to(&shares, &explorer.inside(&theta, 0.05), 2)?;
        let known: Vec<&Landing> = found.optima.iter().map(|known| &known.landing).collect();
        let landing = start
            .map(|theta| explorer.race(theta, bar, &known))
            .transpose()?;
        Ok((landing.flatten(), change.map(|change| change.value)))
    }
}

/// Moves the class-specific loadings close to 0. One class's loadings describe the difference
/// between the classes, and may have the wrong signs within them.
fn shrink_class_loadings(model: &Model, theta: &mut [f64]) {
    for class in 0..model.classes {
        let is_loading = |k: &usize| {
            (model.class_cells(class))
                .any(|cell: &Cell| cell.kind == Kind::Loading && cell.parameter() == Some(*k))
        };
        let parameters = own_parameters(model, class);
        (parameters.into_iter().filter(is_loading)).for_each(|k| theta[k] *= 0.05);
    }
}
