//! A mixture's solutions for one class, then two, and so on up to its own number.
//!
//! Each rung's best solutions are starts for the next, and a floor for it: a class that gains
//! nothing is no solution.

use super::collapse::{Collapse, own_parameters};
use super::effort::Effort;
use super::explorer::Explorer;
use super::findings::Findings;
use super::hunt::{Hunt, Smaller};
use super::partition::Places;
use crate::control::Control;
use crate::data::Sample;
use crate::error::{Error, Result};
use crate::model::{Bounds, Cell, Model, Start};
use crate::optimiser::{Goal, Loss, Position, Search};
use crate::persons::Membership;
use crate::persons::PersonLoss;
use crate::random::Stream;
use crate::search::Plan;

/// How many of a rung's solutions the next one builds on.
const PARENTS: usize = 3;

/// The log odds of a class that holds nobody.
const EMPTY: f64 = -30.0;

/// The model with only its last few classes.
pub struct Rung {
    pub model: Model,
    /// The whole model's number for each parameter.
    numbers: Vec<usize>,
    pub base: Start,
    region: Bounds,
    collapse: Collapse,
}

pub struct Ladder<'a> {
    /// From one class up.
    pub rungs: Vec<Rung>,
    bounded: bool,
    likeness: &'a [usize],
}

impl<'a> Ladder<'a> {
    pub fn new(loss: &PersonLoss, ground: Ground, plan: &'a Plan) -> Result<Self> {
        let (bounded, likeness) = (plan.bounded, &plan.likeness[..]);
        let (whole, classes) = (loss.model, loss.model.classes);
        let Ground {
            mut start,
            region,
            samples,
        } = ground;
        separate_constant_factors(whole, &mut start);
        let collapse = Collapse::new(whole, loss.roster, samples);
        if loss.roster.has_own_values() {
            // Moments at typical times know nothing of how the persons' times differ.
            let explorer = Explorer {
                loss: *loss,
                region: &region,
                bounded: true,
                base: &start.theta,
                collapse: &collapse,
            };
            let even = vec![vec![1.0 / classes as f64; loss.roster.persons]; classes];
            if let Some(theta) = explorer.fit_to(
                &even,
                &start.theta,
                if loss.has_typical_person() { 8 } else { 60 },
            )? {
                start.theta = explorer.inside(&theta, 0.05);
            }
        }
        let rung = |count: usize| {
            let (model, numbers) = whole.of_classes(classes - count..classes)?;
            let mut base = Start {
                theta: numbers.iter().map(|&k| start.theta[k]).collect(),
                variances: (start.variances.chunks(classes))
                    .flat_map(|group| group[classes - count..].to_vec())
                    .collect(),
            };
            Ok(Rung {
                region: base.enter(&model, bounded)?.marking_repeats(),
                collapse: collapse.for_model(&model),
                model,
                numbers,
                base,
            })
        };
        Ok(Self {
            rungs: (1..=classes).map(rung).collect::<Result<_>>()?,
            bounded,
            likeness,
        })
    }

    /// `loss` lends its persons, whatever its model.
    pub fn explorer<'s>(&'s self, classes: usize, loss: PersonLoss<'s>) -> Explorer<'s> {
        let rung = &self.rungs[classes - 1];
        Explorer {
            loss: PersonLoss {
                model: &rung.model,
                ..loss
            },
            region: &rung.region,
            bounded: self.bounded,
            base: &rung.base.theta,
            collapse: &rung.collapse,
        }
    }

    pub fn hunt<'s>(
        &'s self,
        explorer: Explorer<'s>,
        places: &'s Places,
        smaller: &'s [Smaller],
        noise: &mut Stream,
    ) -> Hunt<'s> {
        Hunt {
            likeness: &self.likeness[self.likeness.len() - explorer.loss.model.classes..],
            collapse: (smaller.first()).map_or_else(
                || explorer.collapse.clone(),
                |best| explorer.collapse.relative_to(best.value, &best.counts),
            ),
            explorer,
            places,
            smaller,
            seed: noise.seed(),
        }
    }

    /// A solution of the rung with `classes` classes, as one of the next rung.
    pub fn raise(&self, classes: usize, theta: &[f64], value: f64, counts: &[f64]) -> Smaller {
        let (lower, upper) = (&self.rungs[classes - 1], &self.rungs[classes]);
        let mut raised = upper.base.theta.clone();
        for (number, &value) in lower.numbers.iter().zip(theta) {
            raised[upper.numbers.partition_point(|other| other < number)] = value;
        }
        // With the last class's parameters, the new class is as proper as that one.
        let (model, own) = (&upper.model, own_parameters(&upper.model, 0));
        for group in 0..model.groups() {
            let [first, last] = [0, classes].map(|class| &model.classes_of(group)[class]);
            for cell in first.all_cells() {
                let same = last.all_cells().find(|other| other.place() == cell.place());
                let pair = cell.parameter().zip(same.and_then(Cell::parameter));
                if let Some((k, other)) = pair.filter(|(k, _)| own.contains(k)) {
                    raised[k] = raised[other];
                }
            }
            let mut log_odds = Membership::of(model, group, &raised).log_odds;
            log_odds.row_mut(0).fill(0.0);
            log_odds[(0, 0)] = EMPTY;
            Membership::impose(model, group, &log_odds, &mut raised);
        }
        Smaller {
            theta: raised,
            value,
            counts: [&[0.0], counts].concat(),
        }
    }

    /// The whole model's `theta` without its first class.
    pub fn lower(&self, theta: &[f64]) -> Vec<f64> {
        let numbers = &self.rungs[self.rungs.len() - 2].numbers;
        numbers.iter().map(|&k| theta[k]).collect()
    }

    /// The best solutions with a class fewer than the whole model has, raised to that model.
    pub fn climb(
        &self,
        loss: PersonLoss,
        places: &Places,
        effort: fn(usize) -> Effort,
        noise: &mut Stream,
    ) -> Result<Vec<Smaller>> {
        let single = self.explorer(1, loss);
        let landing = single
            .descend(single.base.to_vec())?
            .ok_or(Error::Singular)?;
        let mut smaller = vec![self.raise(1, &landing.theta, landing.value, &landing.counts)];
        for classes in 2..self.rungs.len() {
            let mut found = Findings::new(smaller[0].value);
            let hunt = self.hunt(self.explorer(classes, loss), places, &smaller, noise);
            hunt.run(&mut found, effort(classes))?;
            let landings = found.optima.iter().take(PARENTS).map(|one| &one.landing);
            smaller = match found.optima.is_empty() {
                true => vec![self.raise(
                    classes,
                    &smaller[0].theta,
                    smaller[0].value,
                    &smaller[0].counts,
                )],
                false => landings
                    .map(|one| self.raise(classes, &one.theta, one.value, &one.counts))
                    .collect(),
            };
        }
        Ok(smaller)
    }
}

/// Moves the free means of factors without variance half a typical standard deviation. Only those
/// means inform such a factor's loadings, so the information is singular where all are 0.
fn separate_constant_factors(model: &Model, start: &mut Start) {
    let mut is_moved = vec![false; model.parameters];
    let implied = model.implied(&start.theta).unwrap_or_default();
    for ((component, implied), typical) in
        (model.components.iter().zip(implied)).zip(&start.variances)
    {
        let has_free_loading = |node: usize| {
            (component.cells.iter())
                .any(|cell| cell.is_path() && cell.from == node && cell.moved_by().is_some())
        };
        for cell in (component.cells.iter()).filter(|cell| cell.from == model.nodes.constant()) {
            if let Some(k) = cell.parameter()
                && implied.covariance[(cell.to, cell.to)] == 0.0
                && has_free_loading(cell.to)
                && !std::mem::replace(&mut is_moved[k], true)
            {
                start.theta[k] += 0.5 * typical[cell.to].sqrt();
            }
        }
    }
}

/// Every class fitted to the whole sample, and the region that holds that start.
pub struct Ground<'a> {
    pub start: Start,
    region: Bounds,
    samples: &'a [Sample],
}

impl<'a> Ground<'a> {
    pub fn unfitted((start, region): (Start, Bounds), samples: &'a [Sample]) -> Self {
        Self {
            start,
            region,
            samples,
        }
    }

    /// `rough` is a loss in which each class has all of its group's data.
    pub fn new<L: Loss>(
        rough: &L,
        (mut start, region): (Start, Bounds),
        samples: &'a [Sample],
        control: Control,
    ) -> Result<Self> {
        let position = Position::new(rough, start.theta)?.ok_or(Error::Singular)?;
        let metric = rough.metric(&position.point)?;
        // A start is inside the region even for an unbounded fit, unless there is no inside.
        let bounds = region.if_bounded(region.contains(&position.theta));
        let search = Search::new(rough, bounds, Goal::Neighbourhood, control);
        start.theta = search.minimise(position, Some(metric))?.position.theta;
        Ok(Self {
            start,
            region,
            samples,
        })
    }
}
