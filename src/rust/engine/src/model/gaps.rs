//! Designs with gaps: pairs of outcomes that nobody has together, and outcomes that nobody has, or
//! next to nobody.
//!
//! A parameter that only such moments depend on is absent from the likelihood. It stays free in the
//! search, since any fixed value would limit the other entries of a covariance matrix that must be
//! positive semidefinite. It counts for nothing afterwards.

use faer::Mat;

use super::{Cell, Component, Curve, Kind, Model};
use crate::control::Control;
use crate::data::{Sample, Source, StandIn, Study};
use crate::error::{Fault, Result};
use crate::family::Family;

/// For each node, the outcomes that depend on it: at `theta`, or else at any values.
fn descendants(component: &Component, theta: Option<&[f64]>) -> Vec<Vec<usize>> {
    let nodes = component.nodes;
    let mut causes = vec![Vec::new(); nodes.count()];
    let is_cut = |cell: &Cell| {
        cell.is_zero()
            || theta.is_some_and(|theta| cell.parameter().is_some() && cell.at(theta) == 0.0)
    };
    for path in (component.cells.iter()).filter(|cell| cell.is_path() && !is_cut(cell)) {
        causes[path.to].push(path.from);
    }
    let mut found = vec![Vec::new(); nodes.count()];
    for outcome in 0..nodes.outcomes {
        let mut open = vec![outcome];
        while let Some(node) = open.pop() {
            if found[node].last() != Some(&outcome) {
                found[node].push(outcome);
                open.extend(&causes[node]);
            }
        }
    }
    found
}

/// For each parameter, whether it moves the moments of some pair of outcomes that `counts`.
fn moving(
    model: &Model,
    theta: Option<&[f64]>,
    samples: &[Sample],
    counts: impl Fn(&Sample, usize, usize) -> bool,
) -> Vec<bool> {
    let mut moves = vec![false; model.parameters];
    for (k, component) in model.components.iter().enumerate() {
        let (sample, below) = (&samples[k / model.classes], descendants(component, theta));
        for cell in component.cells.iter().chain(&component.scaling) {
            let shows = |&i: &usize| match cell.is_path() {
                true => counts(sample, i, i),
                false => below[cell.from].iter().any(|&j| counts(sample, i, j)),
            };
            if let Some(parameter) = cell.parameter() {
                moves[parameter] |= below[cell.to].iter().any(shows);
            }
        }
    }
    moves
}

/// The parameters that would enter the likelihood of complete data, and do not enter this one.
pub(crate) fn absent_parameters(model: &Model, samples: &[Sample]) -> Vec<usize> {
    absent_at(model, None, samples)
}

/// Like [`absent_parameters`], but nothing passes through a free path that is 0 at `theta`, as the
/// paths that a score test frees are.
pub(crate) fn absent_at(model: &Model, theta: Option<&[f64]>, samples: &[Sample]) -> Vec<usize> {
    if !samples.iter().any(Sample::has_gaps) {
        return Vec::new();
    }
    let (could, does) = (
        moving(model, theta, samples, |_, _, _| true),
        moving(model, theta, samples, Sample::covers),
    );
    (0..model.parameters)
        .filter(|&k| could[k] && !does[k])
        .collect()
}

/// Removes the rounding error that is all of the `information` on the `absent` parameters.
pub(crate) fn clear(information: &mut Mat<f64>, absent: &[usize]) {
    for &k in absent {
        information.row_mut(k).fill(0.0);
        information.col_mut(k).fill(0.0);
    }
}

/// Like [`clear`], but leaves the `information` invertible.
pub(crate) fn set_aside(information: &mut Mat<f64>, absent: &[usize]) {
    clear(information, absent);
    absent.iter().for_each(|&k| information[(k, k)] = 1.0);
}

impl Model {
    /// The data, checked for this model. An outcome without moments borrows some.
    pub fn study<'a>(&self, source: Source<'a>, control: Control) -> Result<Study<'a>> {
        let mut study = Study::new(source, control)?;
        lend_moments(self, &mut study.samples)?;
        check_informed(self, &study.samples)?;
        Ok(study)
    }
}

/// Refuses an effect that only idle covariates could show.
fn check_informed(model: &Model, samples: &[Sample]) -> Result<()> {
    let is_idle = |(k, cell): &&super::Term| {
        !cell.is_scaling()
            && cell.from < model.nodes.observed()
            && samples[k / model.classes].is_idle(cell.from)
    };
    for (k, cell) in model.terms.iter().filter(is_idle) {
        let mut others =
            (model.terms.iter()).filter(|other| other.1.parameter() == cell.parameter());
        if cell.parameter().is_some() && others.all(|other| is_idle(&other)) {
            return Err(Fault::Constant.at(k / model.classes, vec![cell.from]));
        }
    }
    Ok(())
}

fn lend_moments(model: &Model, samples: &mut [Sample]) -> Result<()> {
    // Equal scores are no fault in an item with few values, whose chances cannot exceed 1.
    let is_continuous = |i: usize| model.families[i] == Family::Normal;
    let is_thin = |&(group, i): &(usize, usize)| {
        samples[group].is_thin(i) || !is_continuous(i) && samples[group].is_constant(i)
    };
    let (thin, lenders): (Vec<_>, Vec<_>) = places(samples).partition(is_thin);
    let continuous: Vec<_> = thin
        .iter()
        .copied()
        .filter(|place| is_continuous(place.1))
        .collect();
    if !continuous.is_empty() {
        check_bounded(model, samples, &continuous)?;
    }
    for &(group, outcome) in &thin {
        let lender = nearest_kin(model, (group, outcome), &lenders);
        let (mean, variance) = lender.map_or((0.0, 1.0), |(home, i)| {
            let moments = &samples[home].summary;
            (moments.mean[i], moments.covariance[(i, i)])
        });
        samples[group].borrow(StandIn { outcome, lender }, mean, variance);
    }
    Ok(())
}

/// Each group with each of its outcomes.
fn places(samples: &[Sample]) -> impl Iterator<Item = (usize, usize)> + '_ {
    (samples.iter().enumerate())
        .flat_map(|(group, sample)| (0..sample.outcomes).map(move |i| (group, i)))
}

/// The one of `lenders` that is most likely the same item as `place`, in another group or wave.
fn nearest_kin(
    model: &Model,
    place: (usize, usize),
    lenders: &[(usize, usize)],
) -> Option<(usize, usize)> {
    let cells = |(group, i): (usize, usize)| {
        let cells = model.components[group * model.classes].cells.iter();
        cells.filter(move |cell| cell.to == i && !cell.is_zero())
    };
    let own: Vec<&Cell> = cells(place).collect();
    let kinship = |other: (usize, usize)| {
        let alike =
            |cell: &&Cell| (own.iter()).any(|own| own.kind == cell.kind && own.value == cell.value);
        let shared = |free: bool| {
            cells(other)
                .filter(alike)
                .any(|cell| free == cell.parameter().is_some())
        };
        (other.1 == place.1, shared(true), shared(false))
    };
    (lenders.iter().copied())
        .map(|other| (kinship(other), other))
        .filter(|&(kinship, _)| kinship != (false, false, false))
        .max_by_key(|&(kinship, other)| (kinship, std::cmp::Reverse(other.1.abs_diff(place.1))))
        .map(|(_, other)| other)
}

/// Refuses a `thin` outcome whose few scores alone would have to set its residual variance or
/// covariances, since the residual could then shrink to nothing.
fn check_bounded(model: &Model, samples: &[Sample], thin: &[(usize, usize)]) -> Result<()> {
    let informed = moving(model, None, samples, |sample, i, j| {
        sample.covers(i, j) && !sample.is_thin(i) && !sample.is_thin(j)
    });
    let enters = moving(model, None, samples, Sample::covers);
    for (k, component) in model.components.iter().enumerate() {
        let group = k / model.classes;
        let is_loose = |&i: &usize| {
            let residuals = || {
                (component.cells.iter()).filter(move |cell| {
                    cell.kind == Kind::Covariance && (cell.to == i || cell.from == i)
                })
            };
            let is_serial = || {
                component
                    .basis
                    .formulas
                    .iter()
                    .any(|own| own.curve == Curve::Renewal)
            };
            !(residuals().any(|cell| cell.is_variance() && !cell.is_zero()) || is_serial())
                || (residuals().filter_map(Cell::parameter)).any(|k| enters[k] && !informed[k])
        };
        let loose: Vec<usize> = (thin.iter())
            .filter(|&&(home, i)| home == group && samples[group].has(i))
            .map(|&(_, i)| i)
            .filter(is_loose)
            .collect();
        if !loose.is_empty() {
            return Err(Fault::Unbounded.at(group, loose));
        }
    }
    Ok(())
}
