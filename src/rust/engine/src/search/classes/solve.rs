//! A mixture from start to finish: the search, the exact solution, and the order of its classes.

use super::effort::Effort;
use super::explorer::{Explorer, Landing};
use super::findings::Findings;
use super::hunt::Smaller;
use super::ladder::Ladder;
use super::partition::Places;
use crate::error::{Error, Result};
use crate::model::{Model, Value};
use crate::optimiser::Loss;
use crate::persons::PersonLoss;
use crate::random::Stream;
use crate::search::Plan;
use crate::search::{Best, Tally};

/// Above twice this many persons, the search begins on a random sample of about this many.
const SAMPLE_PERSONS: usize = 3000;

/// How many of the sample's solutions go on to everyone.
const FINALISTS: usize = 4;

/// How many solutions may fail Newton's method before the search gives up.
const MOST_FINISHES: usize = 8;

/// The best solution, with its classes in order.
pub fn solve(loss: &PersonLoss, ladder: &Ladder, plan: &Plan) -> Result<Best> {
    let (model, classes) = (loss.model, loss.model.classes);
    let explorer = ladder.explorer(classes, *loss);
    let given = plan.given.iter().zip(explorer.base);
    let given: Vec<f64> = given.map(|(given, base)| given.unwrap_or(*base)).collect();
    // A resample starts at the estimates, which keeps its classes in their places.
    if plan.is_refit {
        let collapse = &explorer.collapse.for_refit();
        let explorer = Explorer {
            collapse,
            ..explorer
        };
        let near = explorer
            .descend(explorer.inside(&given, 0.02))?
            .ok_or(Error::Singular)?;
        return explorer.finish(near.theta)?.ok_or(Error::Singular);
    }
    let mut solver = Solver {
        ladder,
        explorer,
        places: &explorer.places()?,
        given: (plan.given.iter().any(Option::is_some)).then(|| explorer.inside(&given, 0.0)),
        likeness: &plan.likeness,
        noise: Stream::new(plan.seed, 0),
    };
    let effort = (plan.starts).map_or(Effort::full(classes), Effort::at_least);
    let best = solver.search(Effort::light, effort)?;
    if best.is_proper() {
        return Ok(best);
    }
    // Only a full search, for every number of classes, may say that the data do not hold these.
    let mut again = solver.search(Effort::full, Effort::stubborn(classes))?;
    again.tally.starts += best.tally.starts;
    again.tally.passed_over |= best.tally.passed_over && !again.is_proper();
    again.check_constraints(model)
}

struct Solver<'a> {
    ladder: &'a Ladder<'a>,
    explorer: Explorer<'a>,
    places: &'a Places,
    /// The user's own start.
    given: Option<Vec<f64>>,
    likeness: &'a [usize],
    noise: Stream,
}

impl Solver<'_> {
    /// `below` gives the effort for each smaller number of classes.
    fn search(&mut self, below: fn(usize) -> Effort, mut effort: Effort) -> Result<Best> {
        let explorer = self.explorer;
        let (smaller, mut found) = if explorer.loss.roster.persons > 2 * SAMPLE_PERSONS {
            let scouted = self.scout(below, effort.for_sample())?;
            effort = effort.after_sample();
            scouted
        } else {
            let smaller =
                (self.ladder).climb(explorer.loss, self.places, below, &mut self.noise)?;
            let found = Findings::new(smaller[0].value);
            (smaller, found)
        };
        let hunt = (self.ladder).hunt(explorer, self.places, &smaller, &mut self.noise);
        let explorer = hunt.get_explorer();
        if let Some(given) = &self.given {
            found.add(explorer.descend(given.clone())?, None);
        }
        let (mut confirmed, mut unconverged) = (None, None);
        for _ in 0..MOST_FINISHES {
            hunt.run(&mut found, effort)?;
            let Some(optimum) = found.optima.first() else {
                break;
            };
            let mut best = explorer.finish(self.in_order(explorer, &optimum.landing)?)?;
            (best.iter_mut()).for_each(|best| best.tally.replications = optimum.replications);
            if best.as_ref().is_some_and(Best::is_proper) {
                confirmed = best;
                break;
            }
            // A descent may have stopped at a saddle, from which Newton's method goes on to collapse.
            found.reject_best();
            unconverged = unconverged.or(best.filter(|best| best.collapsed.is_empty()));
        }
        let mut best = match confirmed.or(unconverged) {
            Some(best) => best,
            None => with_empty_class(explorer, &smaller[0])?,
        };
        best.tally = Tally {
            starts: found.starts,
            iterations: found.steps + best.tally.iterations,
            passed_over: found.collapsed < best.value - 0.01,
            ..best.tally
        };
        Ok(best)
    }

    /// Searches a sample, and takes its best solutions, with as many classes and with one fewer,
    /// on to everyone.
    fn scout(
        &mut self,
        below: fn(usize) -> Effort,
        effort: Effort,
    ) -> Result<(Vec<Smaller>, Findings)> {
        let (ladder, explorer, noise) = (self.ladder, self.explorer, &mut self.noise);
        let (loss, classes) = (explorer.loss, explorer.loss.model.classes);
        let kept = self.places.sample(SAMPLE_PERSONS, noise);
        let roster = &loss.roster.subset(&kept);
        let (scout, places) = (
            ladder.explorer(classes, PersonLoss { roster, ..loss }),
            &self.places.subset(&kept),
        );
        let smaller = ladder.climb(scout.loss, places, below, noise)?;
        let mut rough = Findings::new(smaller[0].value);
        ladder
            .hunt(scout, places, &smaller, noise)
            .run(&mut rough, effort)?;
        let (lower, theta) = (
            ladder.explorer(classes - 1, loss),
            ladder.lower(&smaller[0].theta),
        );
        let landing = lower
            .descend(lower.inside(&theta, 0.01))?
            .filter(|landing| !landing.collapsed);
        let theta = landing.map_or(theta, |landing| landing.theta);
        let (floor, point) = lower.loss.evaluate(&theta)?.ok_or(Error::Singular)?;
        let raised = ladder.raise(classes - 1, &theta, floor, &point.counts);
        let collapse = &explorer.collapse.relative_to(floor, &raised.counts);
        let (explorer, mut found) = (
            Explorer {
                collapse,
                ..explorer
            },
            Findings::new(floor),
        );
        for optimum in rough.optima.iter().take(FINALISTS) {
            let start = explorer.inside(&optimum.landing.theta, 0.01);
            found.add(explorer.race(start, found.value(0), &[])?, None);
        }
        Ok((vec![raised], found))
    }

    /// Puts classes that are alike in order of rising size. The reference class may change, so the
    /// model is fitted to the reordered posteriors, from the swapped parameters or else afresh.
    fn in_order(&self, explorer: Explorer, landing: &Landing) -> Result<Vec<f64>> {
        let likeness = self.likeness;
        let mut order: Vec<usize> = (0..likeness.len()).collect();
        for kind in likeness {
            let places: Vec<usize> = (0..likeness.len())
                .filter(|&k| likeness[k] == *kind)
                .collect();
            let mut sorted = places.clone();
            sorted.sort_by(|&a, &b| landing.counts[a].total_cmp(&landing.counts[b]));
            (places.iter().zip(sorted)).for_each(|(&place, class)| order[place] = class);
        }
        if order.is_sorted() {
            return Ok(landing.theta.clone());
        }
        let mut shares = explorer.loss.posteriors(&landing.theta)?;
        let shares = order
            .iter()
            .map(|&k| std::mem::take(&mut shares[k]))
            .collect();
        let permuted = permute_classes(explorer.loss.model, &landing.theta, &order);
        for start in [&explorer.inside(&permuted, 0.0), explorer.base] {
            let fitted = explorer.fit_to(&shares, start, 100)?;
            if let Some(other) = fitted
                .map(|theta| explorer.descend(theta))
                .transpose()?
                .flatten()
                && !other.collapsed
                && other.value < landing.value + 0.01
            {
                return Ok(other.theta);
            }
        }
        Ok(landing.theta.clone())
    }
}

/// `theta` in which each class's free cells have the values of the class at its index in `order`.
fn permute_classes(model: &Model, theta: &[f64], order: &[usize]) -> Vec<f64> {
    let (mut permuted, classes) = (theta.to_vec(), model.classes_of(0));
    for (class, &source) in classes.iter().zip(order) {
        for cell in class.all_cells() {
            if let Value::Free { parameter, factor } = cell.value
                && let Some(other) =
                    (classes[source].all_cells()).find(|other| other.place() == cell.place())
            {
                permuted[parameter] = other.at(theta) / factor;
            }
        }
    }
    permuted
}

/// What stands in where no further class is proper, so that the likelihood never falls.
fn with_empty_class(explorer: Explorer, smaller: &Smaller) -> Result<Best> {
    let loss = &explorer.loss.exact_at(&smaller.theta)?;
    let (value, point) = loss.evaluate(&smaller.theta)?.ok_or(Error::Singular)?;
    Ok(Best {
        boundaries: Vec::new(),
        hessian: loss.hessian(&point)?,
        theta: smaller.theta.clone(),
        value,
        barrier: None,
        integral: None,
        converged: false,
        collapsed: vec![0],
        tally: Tally {
            starts: 0,
            replications: 0,
            iterations: 0,
            passed_over: false,
        },
    })
}
