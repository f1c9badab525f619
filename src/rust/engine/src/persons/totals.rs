//! The loss and its gradient in vector lanes. A search evaluates them thousands of times, and this is
//! many times as fast as a `Pass`, to which a test ties it.

use super::membership::Membership;
use crate::control::Control;
use crate::data::Batch;
use crate::lanes::Lanes;
use crate::linalg::add_scaled;
use crate::model::Model;

/// For each class, each person's chance of being in it, in the roster's order.
pub type Shares = Vec<Vec<f64>>;

pub struct Totals {
    pub value: f64,
    pub gradient: Vec<f64>,
    /// The expected number of persons in each component.
    pub counts: Vec<f64>,
    /// Empty unless they were asked for.
    pub posteriors: Shares,
}

impl Totals {
    pub fn new(model: &Model) -> Self {
        Self {
            value: 0.0,
            gradient: vec![0.0; model.parameters],
            counts: vec![0.0; model.components.len()],
            posteriors: vec![Vec::new(); model.classes],
        }
    }

    /// `None` if any part is.
    pub fn joined(parts: Vec<Option<Self>>) -> Option<Self> {
        let parts: Vec<Self> = parts.into_iter().collect::<Option<_>>()?;
        parts.into_iter().reduce(Self::followed_by)
    }

    fn followed_by(mut self, later: Self) -> Self {
        self.value += later.value;
        add_scaled(&mut self.gradient, 1.0, &later.gradient);
        add_scaled(&mut self.counts, 1.0, &later.counts);
        (self.posteriors.iter_mut().zip(later.posteriors)).for_each(|(own, more)| own.extend(more));
        self
    }
}

/// What a pass needs besides the persons.
pub struct Summation<'a> {
    pub model: &'a Model,
    pub theta: &'a [f64],
    /// Shares that take the place of the posteriors, which gives the loss of EM's second step.
    pub assigned: Option<&'a Shares>,
    pub keep_posteriors: bool,
    pub control: Control<'a>,
}

/// Some of one group's classes, which sum their derivatives over batches. Each has its own entry of
/// `logs` and `weights`. The first two methods must be inlined.
pub trait Classes<'a> {
    /// Gives their log densities; `None` where those cannot be had.
    fn see(&mut self, batch: &'a Batch, before: Option<&Batch>, logs: &mut [Lanes]) -> Option<()>;

    /// Adds the batch that it has just seen.
    fn add(&mut self, batch: &Batch, weights: &[Lanes]);

    fn add_gradient(&mut self, gradient: &mut [f64]);
}

/// One class whose kernel gives each person's scores.
pub struct Scored<K> {
    class: usize,
    kernel: K,
    scores: Vec<Lanes>,
    sums: Vec<Lanes>,
}

/// The `score` method must be inlined.
pub trait Scorer {
    /// The model's number for each of its scores.
    fn parameters(&self) -> &[usize];

    /// A batch's log densities and their derivatives.
    fn score(&mut self, batch: &Batch) -> Option<(Lanes, Vec<Lanes>)>;
}

impl<K: Scorer> Scored<K> {
    pub fn all(kernels: Vec<K>) -> Vec<Self> {
        let one = |(class, kernel): (usize, K)| Self {
            sums: vec![Lanes::ZERO; kernel.parameters().len()],
            scores: Vec::new(),
            class,
            kernel,
        };
        kernels.into_iter().enumerate().map(one).collect()
    }
}

impl<K: Scorer> Classes<'_> for Scored<K> {
    #[inline(always)]
    fn see(&mut self, batch: &Batch, _: Option<&Batch>, logs: &mut [Lanes]) -> Option<()> {
        (logs[self.class], self.scores) = self.kernel.score(batch)?;
        Some(())
    }

    #[inline(always)]
    fn add(&mut self, _: &Batch, weights: &[Lanes]) {
        Lanes::add_scaled(&mut self.sums, weights[self.class], &self.scores);
    }

    fn add_gradient(&mut self, gradient: &mut [f64]) {
        (self.kernel.parameters().iter().zip(&self.sums))
            .for_each(|(&k, sum)| gradient[k] -= sum.sum());
    }
}

impl Summation<'_> {
    /// Adds some batches of one group. `None` where the loss is not defined, or the job is cancelled.
    pub fn add<'b>(
        &self,
        totals: &mut Totals,
        batches: &'b [Batch],
        classes: Vec<impl Classes<'b>>,
    ) -> Option<()> {
        pulp::Arch::new().dispatch(Run {
            summation: self,
            batches,
            totals,
            classes,
        })
    }
}

/// That work, in a form that pulp compiles for each kind of vector instruction.
struct Run<'a, 'b, C> {
    summation: &'a Summation<'a>,
    batches: &'b [Batch],
    totals: &'a mut Totals,
    classes: Vec<C>,
}

impl<'b, C: Classes<'b>> pulp::WithSimd for Run<'_, 'b, C> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Option<()> {
        let (summation, totals, mut classes) = (self.summation, self.totals, self.classes);
        let membership = &Membership::of(summation.model, self.batches[0].group, summation.theta);
        let (count, width) = membership.log_odds.shape();
        let (p, varies) = (summation.model.nodes.outcomes, membership.varies());
        let mut in_log_odds = vec![Lanes::ZERO; count * width];
        let log_odds = membership.log_odds.transpose().to_owned();
        let [mut priors, mut log_priors, mut shares, mut counts] =
            [(); 4].map(|()| vec![Lanes::ZERO; count]);
        let (mut value, mut before) = (Lanes::ZERO, None::<&Batch>);
        for batch in self.batches {
            summation.control.check().ok()?;
            let predictors = &batch.rows[p..];
            for own in &mut classes {
                own.see(batch, before, &mut shares)?;
            }
            if varies || before.is_none() {
                for (k, log) in log_priors.iter_mut().enumerate() {
                    *log = Lanes::combine(log_odds.col_as_slice(k), predictors);
                }
                priors.copy_from_slice(&log_priors);
                let (top, total) = Lanes::normalise(&mut priors);
                let log_total = top + total.ln();
                for log in &mut log_priors {
                    *log -= log_total;
                }
            }
            before = Some(batch);
            for (share, &prior) in shares.iter_mut().zip(&log_priors) {
                *share += prior;
                // This adds nothing, but lets a density that is not finite spoil the value.
                value += *share * 0.0;
            }
            if let Some(assigned) = summation.assigned {
                for (share, assigned) in shares.iter_mut().zip(assigned) {
                    let assigned = Lanes::padded(&assigned[batch.first..]);
                    value -= batch.weights * assigned * *share;
                    *share = assigned;
                }
            } else {
                let (top, total) = Lanes::normalise(&mut shares);
                value -= batch.weights * top;
                totals.value -= match batch.weights == Lanes::ONE {
                    true => total.0.iter().product::<f64>().ln(),
                    false => (batch.weights * total.ln()).sum(),
                };
            }
            if summation.keep_posteriors {
                for (kept, share) in totals.posteriors.iter_mut().zip(&shares) {
                    kept.extend(&share.0[..batch.count]);
                }
            }
            for (k, sums) in in_log_odds.chunks_exact_mut(width).enumerate() {
                Lanes::add_scaled(sums, batch.weights * (priors[k] - shares[k]), predictors);
                shares[k] *= batch.weights;
                counts[k] += shares[k];
            }
            for own in &mut classes {
                own.add(batch, &shares);
            }
        }
        totals.value += value.sum();
        let own = &mut totals.counts[self.batches[0].group * count..];
        (own.iter_mut().zip(counts)).for_each(|(total, count)| *total += count.sum());
        for own in &mut classes {
            own.add_gradient(&mut totals.gradient);
        }
        membership.add_derivatives(&mut totals.gradient, |k, j| {
            in_log_odds[k * width + j].sum()
        });
        (totals.value + totals.gradient.iter().sum::<f64>())
            .is_finite()
            .then_some(())
    }
}
