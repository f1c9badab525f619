//! Normal items in the pass that a search repeats, through their distribution given some factors.
//!
//! A person's outcomes are `Bx + Zh + e`. Only the loadings `Z` are the person's own, and only the
//! factors `h` are a class's own, so no matrix over the outcomes is ever factorised for either.
//! By Fisher's identity, the gradient is that of the expected products of `e` with `e`, `x` and `h`.

mod factors;
mod gaps;

use faer::{ColRef, Mat};

use super::totals::Classes;
use crate::data::Batch;
use crate::lanes::{Lanes, pair};
use crate::model::Value;
use crate::model::given::Given;
use crate::normal::View;
use factors::{Class, Spread};
use gaps::{Gaps, Shared};

/// A [`Given`] at one value of the parameters.
pub struct Conditional<'a> {
    given: &'a Given,
    pub view: View<'a>,
    shared: Shared,
    /// The roots of the factors' distinct covariances, and which of them is each class's.
    roots: Vec<Mat<f64>>,
    spreads: Vec<usize>,
    inputs: Vec<Input>,
}

/// A way in which a factor enters a node: as itself, or through a person's departure from a
/// typical value.
struct Input {
    factor: usize,
    node: usize,
    /// The column of own values, and the typical one.
    own: Option<(usize, f64)>,
    /// The node's effects on the outcomes, and the precision times those, without their zeros.
    effects: [Vec<(usize, f64)>; 2],
    /// Whether a free path carries it on.
    is_carried: bool,
}

impl Input {
    #[inline(always)]
    fn weight(&self, own: &[Lanes]) -> Lanes {
        match self.own {
            Some((column, typical)) => own[column] - Lanes::all(typical),
            None => Lanes::ONE,
        }
    }
}

impl<'a> Conditional<'a> {
    /// `None` unless the outcomes and the factors each have proper covariances.
    pub fn new(given: &'a Given, theta: &[f64]) -> Option<Self> {
        let view = View::new(&given.component, theta, &[])?;
        let (mut roots, mut spreads) = (Vec::new(), Vec::new());
        for (_, cells) in &given.classes {
            let root = Spread::root(given.factors.len(), cells, theta)?;
            let known = roots.iter().position(|other| *other == root);
            spreads.push(known.unwrap_or(roots.len()));
            roots.extend(known.is_none().then_some(root));
        }
        let (cells, effects) = (&given.component.cells, &view.implied.effects);
        let p = given.component.nodes.outcomes;
        let pulled = &(&view.density.precision * effects.subrows(0, p));
        let input = |(source, node, own): (usize, usize, _)| Input {
            factor: given.factors.partition_point(|&factor| factor < source),
            effects: [effects, pulled].map(|matrix| {
                let column = matrix.col_as_slice(node)[..p].iter().copied().enumerate();
                column.filter(|each| each.1 != 0.0).collect()
            }),
            is_carried: (cells.iter().filter(|cell| cell.is_path()))
                .any(|cell| cell.moved_by().is_some() && effects[(cell.from, node)] != 0.0),
            node,
            own,
        };
        let departures = cells.iter().filter_map(|cell| match cell.value {
            Value::Own { column, typical } => Some((cell.from, cell.to, Some((column, typical)))),
            _ => None,
        });
        let selves = given.factors.iter().map(|&node| (node, node, None));
        Some(Self {
            inputs: selves.chain(departures).map(input).collect(),
            shared: Shared::new(&view)?,
            given,
            view,
            roots,
            spreads,
        })
    }
}

/// The sums of one [`Conditional`]'s classes. Matrices over the outcomes are held by columns.
pub struct Sums<'a> {
    model: &'a Conditional<'a>,
    theta: &'a [f64],
    classes: Vec<Class<'a>>,
    spreads: Vec<Spread>,
    /// The outcomes' slopes on the predictors, outcome by outcome.
    slopes: Vec<f64>,
    gaps: Gaps,
    /// The own values that the `loadings` are for.
    own: &'a [Lanes],
    /// `Z` and the precision times it.
    whole: [Vec<Lanes>; 2],
    /// `Z` and this batch's residuals, completed, and `M` and `b`.
    loadings: Vec<Lanes>,
    residuals: Vec<Lanes>,
    m: Vec<Lanes>,
    b: Vec<Lanes>,
    /// The first class's means of the factors, and their expectation over the classes less that.
    origin: Vec<Lanes>,
    centre: Vec<Lanes>,
    /// Since the loadings last changed: the weights, the factors' covariances and the products of
    /// `e` with the factors. They join the sums below only at the next change.
    pending: Lanes,
    scatter: Vec<Lanes>,
    with_factors: Vec<Lanes>,
    /// The weights, and the products of `e` with itself, the predictors and the inputs.
    weights: Lanes,
    products: Vec<Lanes>,
    with_predictors: Vec<Lanes>,
    with_inputs: Vec<Lanes>,
}

impl<'a> Sums<'a> {
    pub fn new(model: &'a Conditional<'a>, theta: &'a [f64]) -> Self {
        let (nodes, d) = (model.given.component.nodes, model.given.factors.len());
        let (p, zeros) = (nodes.outcomes, |count: usize| vec![Lanes::ZERO; count]);
        let slopes = model.view.implied.slopes();
        Self {
            classes: (model.given.classes.iter().zip(&model.spreads))
                .map(|(class, &spread)| Class::new(class, spread, [d, nodes.predictors], theta))
                .collect(),
            spreads: model.roots.iter().map(Spread::new).collect(),
            slopes: (slopes.row_iter().flat_map(|row| row.iter().copied())).collect(),
            gaps: Gaps::default(),
            own: &[],
            loadings: zeros(p * d),
            residuals: zeros(p),
            whole: [zeros(p * d), zeros(p * d)],
            m: zeros(d * d),
            b: zeros(d),
            origin: zeros(d),
            centre: zeros(d),
            pending: Lanes::ZERO,
            scatter: zeros(d * d),
            with_factors: zeros(p * d),
            weights: Lanes::ZERO,
            products: zeros(pair(p, 0)),
            with_predictors: zeros(p * nodes.predictors),
            with_inputs: zeros(p * model.inputs.len()),
            model,
            theta,
        }
    }

    /// Finds all that depends only on the persons' gaps and own values.
    #[inline(always)]
    fn fill(&mut self, batch: &'a Batch, [has_new_gaps, has_new_values]: [bool; 2]) -> Option<()> {
        let (shared, p, d) = (&self.model.shared, self.residuals.len(), self.b.len());
        if has_new_gaps {
            self.gaps.fill(shared, &batch.gaps)?;
        }
        self.own = &batch.own;
        for (k, whole) in self.whole.iter_mut().enumerate().filter(|_| has_new_values) {
            whole.fill(Lanes::ZERO);
            for input in &self.model.inputs {
                let weight = input.weight(self.own);
                for &(i, effect) in &input.effects[k] {
                    whole[input.factor * p + i] += weight * effect;
                }
            }
        }
        let [whole, pulled] = &self.whole;
        self.loadings.copy_from_slice(whole);
        for (i, loadings) in self.loadings.chunks_exact_mut(p).enumerate() {
            self.gaps.complete(
                loadings,
                #[inline(always)]
                |outcome, _| pulled[i * p + outcome],
            );
            for j in 0..=i {
                let entry = Lanes::dot(loadings, &pulled[j * p..]);
                (self.m[i * d + j], self.m[j * d + i]) = (entry, entry);
            }
        }
        for spread in &mut self.spreads {
            spread.fill(&self.m)?;
        }
        Some(())
    }

    /// Adds what is uncertain about the pending persons' factors and missing outcomes.
    #[inline(always)]
    fn settle(&mut self) {
        let (p, d) = (self.residuals.len(), self.b.len());
        for (j, loadings) in self.loadings.chunks_exact(p).enumerate() {
            for i in 0..p {
                let mut entry = Lanes::ZERO;
                for k in 0..d {
                    entry += self.scatter[j.max(k) * d + j.min(k)] * self.loadings[k * p + i];
                }
                (self.model.shared).add_row(&mut self.products, i, entry, loadings);
                self.with_factors[j * p + i] -= entry;
            }
        }
        let inputs = self.model.inputs.iter().zip(self.with_inputs.chunks_mut(p));
        for (input, sums) in inputs.filter(|each| each.0.is_carried) {
            let products = &self.with_factors[input.factor * p..];
            Lanes::add_scaled(sums, input.weight(self.own), products);
        }
        self.gaps.add_unseen(&mut self.products, self.pending);
        self.weights += std::mem::take(&mut self.pending);
        self.scatter.fill(Lanes::ZERO);
        self.with_factors.fill(Lanes::ZERO);
    }
}

impl<'a> Classes<'a> for Sums<'a> {
    #[inline(always)]
    fn see(&mut self, batch: &'a Batch, before: Option<&Batch>, logs: &mut [Lanes]) -> Option<()> {
        let has_new_gaps = before.is_none_or(|before| before.gaps != batch.gaps);
        let has_new_values = before.is_none() || self.own != batch.own;
        if has_new_gaps || has_new_values {
            if before.is_some() {
                self.settle();
            }
            self.fill(batch, [has_new_gaps, has_new_values])?;
        }
        let (shared, p) = (&self.model.shared, self.residuals.len());
        let (scores, predictors) = batch.rows.split_at(p);
        let slopes = self.slopes.chunks_exact(predictors.len());
        for ((residual, &score), slopes) in self.residuals.iter_mut().zip(scores).zip(slopes) {
            *residual = score - Lanes::combine(slopes, predictors);
        }
        for (j, loadings) in self.loadings.chunks_exact(p).enumerate() {
            self.origin[j] = self.classes[0].mean(j, predictors);
            Lanes::add_scaled(&mut self.residuals, self.origin[j] * -1.0, loadings);
        }
        self.gaps.complete(
            &mut self.residuals,
            #[inline(always)]
            |outcome, residuals| shared.pull(outcome, residuals),
        );
        for (b, pulled) in self.b.iter_mut().zip(self.whole[1].chunks_exact(p)) {
            *b = Lanes::dot(pulled, &self.residuals);
        }
        let common = self.gaps.constant + shared.distance(&self.residuals);
        for class in &mut self.classes {
            let known = [&self.m[..], &self.b, &self.origin];
            let added = class.see(&self.spreads[class.spread], known, predictors);
            logs[class.number] = (common + added) * -0.5;
        }
        Some(())
    }

    #[inline(always)]
    fn add(&mut self, batch: &Batch, weights: &[Lanes]) {
        let (p, mut total) = (self.residuals.len(), Lanes::ZERO);
        let predictors = &batch.rows[p..];
        self.centre.fill(Lanes::ZERO);
        for class in &self.classes {
            total += weights[class.number];
            Lanes::add_scaled(&mut self.centre, weights[class.number], &class.expected);
        }
        self.pending += total;
        for (centre, loadings) in self.centre.iter_mut().zip(self.loadings.chunks_exact(p)) {
            *centre = (*centre / total).only(total, 0.0);
            Lanes::add_scaled(&mut self.residuals, *centre * -1.0, loadings);
        }
        for class in &mut self.classes {
            let (spread, known) = (&self.spreads[class.spread], [&self.centre[..], predictors]);
            class.add(spread, weights[class.number], known, &mut self.scatter);
        }
        for (i, &residual) in self.residuals.iter().enumerate() {
            (self.model.shared).add_row(&mut self.products, i, residual * total, &self.residuals);
        }
        for (sums, &x) in self.with_predictors.chunks_exact_mut(p).zip(predictors) {
            Lanes::add_scaled(sums, x * total, &self.residuals);
        }
        for (j, sums) in self.with_factors.chunks_exact_mut(p).enumerate() {
            let expected = self.origin[j] + self.centre[j];
            Lanes::add_scaled(sums, expected * total, &self.residuals);
        }
    }

    #[inline(always)]
    fn add_gradient(&mut self, gradient: &mut [f64]) {
        self.settle();
        let (view, p) = (&self.model.view, self.residuals.len());
        let (precision, effects) = (&view.density.precision, &view.implied.effects);
        let pulled = |sums: &[Lanes]| {
            precision * Mat::from_fn(p, sums.len() / p, |i, j| -sums[j * p + i].sum())
        };
        let products: Vec<f64> = self.products.iter().map(|sum| sum.sum()).collect();
        let products = Mat::from_fn(p, p, |i, j| products[pair(i, j)]);
        let in_covariances = self.weights.sum() * precision - precision * products * precision;
        let slope = faer::concat![[in_covariances, pulled(&self.with_predictors)]];
        view.add_gradient(gradient, &view.project(slope));
        for (input, sums) in self.model.inputs.iter().zip(self.with_inputs.chunks(p)) {
            let Some(pull) = input.is_carried.then(|| pulled(sums)) else {
                continue;
            };
            for cell in view.component.cells.iter().filter(|cell| cell.is_path()) {
                let reach = effects[(cell.from, input.node)];
                if let Some((parameter, rate)) = cell.rate(self.theta, &[]).filter(|_| reach != 0.0)
                {
                    let onward = ColRef::from_slice(&effects.col_as_slice(cell.to)[..p]);
                    gradient[parameter] += rate * reach * (onward.transpose() * pull.col(0));
                }
            }
        }
        (self.classes.iter()).for_each(|class| class.add_gradient(self.theta, gradient));
    }
}
