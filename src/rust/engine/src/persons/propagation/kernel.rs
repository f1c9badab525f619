//! One component's log-likelihood and scores, for a batch of persons at once.

use std::rc::Rc;

use super::Accuracy;
use super::correction::{Derivatives, correct};
use super::scene::{Scene, dot};
use super::sites::{Posterior, Site};
use crate::data::Batch;
use crate::family::{EXPECTED, Item, Residual, Shape, Slopes};
use crate::lanes::{Lanes, vectorised};
use crate::model::{Cell, Component, Model, Value};
use crate::pairs::Term;

/// `factor` times a parameter is an item's residual variance, or its value at `place`.
pub struct OwnTerm {
    pub place: Option<f64>,
    pub parameter: usize,
    pub factor: f64,
}

impl OwnTerm {
    /// How fast it moves each of an answer's own arguments.
    #[inline(always)]
    pub fn rates(&self, places: [f64; 2]) -> [f64; 3] {
        let rate = |is_moved: bool| if is_moved { self.factor } else { 0.0 };
        let place = self.place.unwrap_or(f64::NAN);
        [
            rate(self.place.is_none()),
            rate(places[0] == place),
            rate(places[1] == place),
        ]
    }
}

/// Its terms count only the component's own parameters.
pub struct Kernel<'a> {
    pub component: &'a Component,
    theta: &'a [f64],
    items: Vec<Item>,
    /// The model's number for each of those.
    pub parameters: Vec<usize>,
    pub terms: Vec<Term>,
    /// By item.
    pub own: Vec<Vec<OwnTerm>>,
    /// That of persons without own values.
    common: Rc<Scene>,
    /// `None` if nothing is random, so that there is nothing to integrate.
    accuracy: Option<Accuracy>,
}

pub type Solved = crate::persons::queue::Solved<Found>;

pub struct Found {
    pub scene: Rc<Scene>,
    pub detail: Option<(Posterior, Vec<Shape>, Derivatives)>,
}

impl<'a> Kernel<'a> {
    pub fn new(
        model: &Model,
        component: &'a Component,
        theta: &'a [f64],
        accuracy: Option<Accuracy>,
    ) -> Option<Self> {
        let items = component.items(&model.families, theta);
        let cells = component.cells.iter().chain(&component.scaling);
        let mut parameters: Vec<usize> = cells.filter_map(Cell::moved_by).collect();
        parameters.sort_unstable();
        parameters.dedup();
        let local = |parameter: usize| parameters.partition_point(|&k| k < parameter);
        let is_own = |cell: &&Cell| {
            let is_apart =
                |item: &Item| accuracy.is_none() || item.family.residual() == Residual::Shaped;
            cell.is_variance() && items.get(cell.to).is_some_and(is_apart)
        };
        let basis = component.basis.terms.iter().zip(&component.basis.cells);
        let terms = (basis.filter(|each| !is_own(&each.1)))
            .map(|(term, _)| Term {
                parameter: local(term.parameter),
                ..*term
            })
            .collect();
        let mut own: Vec<Vec<OwnTerm>> = items.iter().map(|_| Vec::new()).collect();
        for cell in component
            .cells
            .iter()
            .filter(is_own)
            .chain(&component.scaling)
        {
            if let Value::Free { parameter, factor } = cell.value {
                let place = items[cell.to]
                    .labels
                    .partition_point(|&label| label < cell.from);
                let place = (!cell.is_variance()).then_some(place as f64);
                own[cell.to].push(OwnTerm {
                    place,
                    parameter: local(parameter),
                    factor,
                });
            }
        }
        let common = Rc::new(Scene::new(component, theta, &items, None)?);
        Some(Self {
            component,
            theta,
            items,
            parameters,
            terms,
            own,
            common,
            accuracy,
        })
    }

    /// With `curved`, the result holds what the information needs.
    pub fn solve(&self, batch: &Batch, curved: bool) -> Option<Solved> {
        let scene = match batch.own.is_empty() {
            true => self.common.clone(),
            false => Rc::new(Scene::new(
                self.component,
                self.theta,
                &self.items,
                Some(batch),
            )?),
        };
        let scores = vec![Lanes::ZERO; self.parameters.len()];
        let mut solved = Solved {
            log: Lanes::ZERO,
            scores,
            more: Found {
                scene,
                detail: None,
            },
        };
        vectorised(
            #[inline(always)]
            || self.fill(&mut solved, batch, curved),
        );
        Some(solved)
    }

    #[inline(always)]
    fn fill(&self, solved: &mut Solved, batch: &Batch, curved: bool) {
        let (p, scene) = (self.items.len(), &*solved.more.scene);
        let (predictors, mut gaps) = (&batch.rows[p..], batch.gaps.iter().peekable());
        let (mut sites, mut in_means) = (
            Vec::with_capacity(self.accuracy.map_or(0, |_| p)),
            vec![Lanes::ZERO; p],
        );
        for (i, item) in self.items.iter().enumerate() {
            let is_seen = gaps
                .next_if(|gap| gap.0 == i)
                .map_or(Lanes::ONE, |gap| Lanes::ONE - gap.1);
            if is_seen == Lanes::ZERO {
                continue;
            }
            let (answers, expected) = (
                item.response().answers(&batch.rows[i], item),
                dot(&scene.slopes[i], predictors),
            );
            if self.accuracy.is_some() {
                sites.push(Site::new(i, answers, expected, is_seen));
                continue;
            }
            let mut found = [Slopes::default()];
            item.response().slopes(&answers, &[expected], &mut found);
            let slope = found[0].slope.map(
                #[inline(always)]
                |slope| slope.only(is_seen, 0.0),
            );
            solved.log += found[0].log.only(is_seen, 0.0);
            in_means[i] = slope[EXPECTED];
            self.add_own(&mut solved.scores, i, answers.places, &slope[1..]);
        }
        // Twice the derivative in the covariances, times each basis vector.
        let mut pulled: Vec<Vec<Lanes>> = Vec::new();
        if let Some(accuracy) = self.accuracy {
            let mut posterior = Posterior::new(sites, scene);
            posterior.settle(&self.items, accuracy.tolerance);
            let (log, shapes) = posterior.finish(&self.items, curved);
            let (correction, found) = correct(&posterior, &shapes, accuracy.correction);
            solved.log = log + correction;
            let (n, mut places) = (shapes.len(), vec![None; p]);
            for (a, site) in posterior.sites.iter().enumerate() {
                (in_means[site.item], places[site.item]) = (found.in_means[a], Some(a));
                self.add_own(
                    &mut solved.scores,
                    site.item,
                    posterior.places(a),
                    &found.in_own[a],
                );
            }
            pulled.resize(scene.vectors.len(), Vec::new());
            for term in &self.terms {
                if pulled[term.v].is_empty() {
                    let mut column = vec![Lanes::ZERO; p];
                    for &(i, entry) in &scene.vectors[term.v][0] {
                        let row =
                            places[i].map_or(&[][..], |a| &found.in_covariances[a * n..][..n]);
                        for (site, &slope) in posterior.sites.iter().zip(row) {
                            column[site.item] += entry * slope;
                        }
                    }
                    pulled[term.v] = column;
                }
            }
            solved.more.detail = Some((posterior, shapes, found));
        }
        for term in &self.terms {
            let ([effect, _], [_, slopes]) = (&scene.vectors[term.u], &scene.vectors[term.v]);
            let mut score = pulled.get(term.v).map_or(
                Lanes::ZERO,
                #[inline(always)]
                |own| dot(effect, own),
            );
            if !slopes.is_empty() {
                score += dot(effect, &in_means) * dot(slopes, predictors);
            }
            solved.scores[term.parameter] += score * term.factor;
        }
    }

    #[inline(always)]
    fn add_own(&self, scores: &mut [Lanes], item: usize, places: [Lanes; 2], slopes: &[Lanes]) {
        for term in &self.own[item] {
            scores[term.parameter] += Lanes::each(
                #[inline(always)]
                |k| {
                    let rates = term.rates([places[0].0[k], places[1].0[k]]);
                    rates[0] * slopes[0].0[k]
                        + rates[1] * slopes[1].0[k]
                        + rates[2] * slopes[2].0[k]
                },
            );
        }
    }
}
