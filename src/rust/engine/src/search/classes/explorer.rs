//! One mixture on one set of persons: from a division of them to the nearest optimum.

use faer::Mat;

use super::collapse::{Collapse, own_parameters};
use super::partition::{Places, compute_principal_scores};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::linalg::{Cholesky, select};
use crate::model::{Bounds, Cell, Kind, Model};
use crate::optimiser::{Descent, Goal, Loss, Position, Search};
use crate::persons::Membership;
use crate::persons::Shares;
use crate::persons::{PersonLoss, Point};
use crate::search::Best;

/// A descent has arrived when a step promises less log-likelihood than this.
const ARRIVED: f64 = 3e-4;
const MOST_STEPS: usize = 150;

/// After this many steps, a descent is expected to gain at most this multiple of its next step.
const PATIENCE: usize = 5;
const HOPE: f64 = 30.0;

/// Within this log-likelihood of a known optimum, the class sizes show whether a descent will end there.
const NEAR: f64 = 0.2;

/// Where a descent ended.
#[derive(Clone)]
pub struct Landing {
    pub theta: Vec<f64>,
    pub value: f64,
    pub counts: Vec<f64>,
    pub collapsed: bool,
    /// False if it was given up as too far behind.
    pub arrived: bool,
    pub steps: usize,
}

impl Landing {
    /// Whether a point is just short of this one, with classes of the same sizes in any order.
    fn is_near(&self, value: f64, counts: &[f64]) -> bool {
        let [own, other] = [&self.counts[..], counts].map(|counts| {
            let mut sorted = counts.to_vec();
            sorted.sort_unstable_by(f64::total_cmp);
            sorted
        });
        (0.0..NEAR).contains(&(value - self.value))
            && (own.iter().zip(other)).all(|(own, other)| (own - other).abs() < 0.25 * own.sqrt())
    }
}

#[derive(Clone, Copy)]
pub struct Explorer<'a> {
    pub loss: PersonLoss<'a>,
    pub region: &'a Bounds,
    pub bounded: bool,
    /// A point well inside the region, with every class fitted to the whole sample.
    pub base: &'a [f64],
    pub collapse: &'a Collapse,
}

impl<'a> Explorer<'a> {
    pub fn with(self, control: Control<'a>) -> Self {
        let loss = PersonLoss {
            control,
            ..self.loss
        };
        Self { loss, ..self }
    }

    fn search<'s>(&'s self, loss: &'s PersonLoss<'s>, goal: Goal) -> Search<'s, PersonLoss<'s>> {
        Search::new(
            loss,
            self.region.if_bounded(self.bounded),
            goal,
            loss.control,
        )
    }

    fn watched(&self) -> PersonLoss<'a> {
        PersonLoss {
            watch: Some(self.collapse),
            ..self.loss
        }
    }

    fn collapsed(&self, point: &Point) -> Vec<usize> {
        self.collapse.classes(point, 1.0)
    }

    /// Draws the covariances at least `share` of the way to the base, until they are inside the region.
    pub fn inside(&self, theta: &[f64], share: f64) -> Vec<f64> {
        let blends =
            [share, 0.3, 1.0].map(|share| self.region.blend(theta.to_vec(), self.base, share));
        let found = blends.into_iter().find(|blend| self.region.contains(blend));
        found.unwrap_or_else(|| theta.to_vec())
    }

    /// `theta` after `steps` towards the best fit to `shares`; `None` where the loss is not defined.
    pub fn fit_to(&self, shares: &Shares, theta: &[f64], steps: usize) -> Result<Option<Vec<f64>>> {
        let (model, mut theta) = (self.loss.model, theta.to_vec());
        let size = |class: usize| shares[class].iter().sum::<f64>().max(0.1).ln();
        let log_odds = Mat::from_fn(model.classes, model.nodes.predictors, |class, j| match j {
            0 => size(class),
            _ => 0.0,
        });
        (0..model.groups())
            .for_each(|group| Membership::impose(model, group, &log_odds, &mut theta));
        let loss = &PersonLoss {
            assigned: Some(shares),
            ..self.loss
        };
        let Some(start) = Position::new(loss, theta)? else {
            return Ok(None);
        };
        let (search, mut state) = (self.search(loss, Goal::Optimum), Descent::new(start, 3));
        while state.steps < steps && state.promise > ARRIVED && search.descend(&mut state)? {}
        Ok(Some(state.position.theta))
    }

    /// Descends from `theta` to the nearest optimum.
    pub fn descend(&self, theta: Vec<f64>) -> Result<Option<Landing>> {
        self.race(theta, f64::INFINITY, &[])
    }

    /// Like [`Explorer::descend`], but stops once it is about to reach one of the `known` optima,
    /// or cannot hope to reach the value `bar`.
    pub fn race(&self, theta: Vec<f64>, bar: f64, known: &[&Landing]) -> Result<Option<Landing>> {
        let loss = &self.watched();
        let Some(start) = Position::new(loss, theta)? else {
            return Ok(None);
        };
        let search = self.search(loss, Goal::Optimum);
        let mut state = Descent::new(start, 2);
        let (mut promises, mut arrived) = ([f64::INFINITY; 2], true);
        while state.steps < MOST_STEPS && search.descend(&mut state)? {
            promises = [promises[1], state.promise];
            let promise = promises[0].max(promises[1]);
            if promise < ARRIVED {
                break;
            }
            let (here, steps) = (&state.position, state.steps);
            let mut near = known.iter().filter(|_| promise < NEAR);
            if let Some(&same) = near.find(|known| known.is_near(here.value, &here.point.counts)) {
                return Ok(Some(Landing {
                    steps,
                    ..same.clone()
                }));
            }
            if state.steps >= PATIENCE && state.position.value - HOPE * promise > bar {
                arrived = false;
                break;
            }
        }
        let Position {
            theta,
            value,
            point,
        } = state.position;
        Ok(Some(Landing {
            collapsed: !self.collapsed(&point).is_empty(),
            counts: point.counts,
            theta,
            value,
            arrived,
            steps: state.steps,
        }))
    }

    /// Newton's method from near an optimum. `None` if the loss is not defined at `theta`.
    pub fn finish(&self, theta: Vec<f64>) -> Result<Option<Best>> {
        match self.newton(theta, Goal::Refinement)? {
            // Under a faint barrier, a search can only creep along a curved boundary.
            Some(stuck) if !stuck.converged && stuck.collapsed.is_empty() => {
                let again = self.newton(self.inside(&stuck.theta, 0.05), Goal::Optimum)?;
                Ok(again.filter(Best::is_proper).or(Some(stuck)))
            }
            found => Ok(found),
        }
    }

    fn newton(&self, theta: Vec<f64>, goal: Goal) -> Result<Option<Best>> {
        let loss = &match self.watched().exact_at(&theta) {
            Err(Error::Singular) => return Ok(None),
            found => found?,
        };
        let Some(start) = Position::new(loss, theta)? else {
            return Ok(None);
        };
        let solution = self.search(loss, goal).minimise(start, None)?;
        Ok(Some(Best {
            collapsed: self.collapsed(&solution.position.point),
            ..Best::new(loss, solution, self.region)
        }))
    }

    /// The persons' places, under the class that has most parameters to itself.
    pub fn places(&self) -> Result<Places> {
        let whole = self.loss.model;
        let richest = (0..whole.classes).max_by_key(|&class| {
            let is_cell = |k: &&usize| whole.cells().any(|cell| cell.moved_by() == Some(**k));
            own_parameters(whole, class).iter().filter(is_cell).count()
        });
        let class = richest.unwrap_or(0);
        let ((model, numbers), own) = (
            whole.of_classes(class..class + 1)?,
            own_parameters(whole, class),
        );
        let base: Vec<f64> = numbers.iter().map(|&k| self.base[k]).collect();
        let loss = PersonLoss {
            model: &model,
            ..self.loss
        };
        let (_, point) = loss.evaluate(&base)?.ok_or(Error::Singular)?;
        let mut differing: Vec<usize> = (0..numbers.len())
            .filter(|&k| own.contains(&numbers[k]))
            .collect();
        if differing.is_empty() {
            differing.extend(0..numbers.len());
        }
        let is_path = |model: &Model, k: usize| {
            (model.cells()).any(|cell: &Cell| cell.is_path() && cell.moved_by() == Some(k))
        };
        differing.sort_by_key(|&k| !is_path(&model, k));
        let mut metric = loss.metric(&point)?;
        crate::linalg::mirror(&mut metric);
        let information = select(metric.as_ref(), &differing);
        let factor = Cholesky::with_ridge(information.as_ref(), 1e-10).ok_or(Error::Singular)?;
        let mut person = 0;
        let mut points = Mat::zeros(differing.len(), loss.roster.persons);
        loss.pass(&base).visit(&loss.roster.pieces, |seen| {
            let scores = seen.scores(None);
            for (scores, weight) in scores.col_iter().zip(&seen.piece.weights) {
                let point = points.col_as_slice_mut(person).iter_mut();
                (point.zip(&differing)).for_each(|(entry, &k)| *entry = scores[k] / weight);
                person += 1;
            }
            Ok(())
        })?;
        (factor.lower()).solve_lower_triangular_in_place(points.as_mut());
        let paths = differing.partition_point(|&k| is_path(&model, k));
        let outcome_count = whole.nodes.outcomes;
        let differs_in_items = whole.class_cells(class).any(|cell| {
            (cell.kind == Kind::Threshold || cell.is_path())
                && cell.to < outcome_count
                && cell.parameter().is_some_and(|k| own.contains(&k))
        });
        let principal_scores =
            differs_in_items.then(|| compute_principal_scores(loss.roster, outcome_count));
        Ok(Places::new(points, paths, principal_scores.flatten()))
    }
}
