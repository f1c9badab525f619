//! One group's thresholds, slopes and correlations, with their sampling covariances (Muthén, 1984).

use std::borrow::Cow;

use faer::{ColRef, Mat};

use super::Responses;
use super::errors::Errors;
use super::margin::{Influence, Margin};
use super::pair::Pair;
use crate::control::Control;
use crate::data::{Clusters, Moments, ScoreProducts};
use crate::error::{Fault, Result};

/// Persons' influences are formed this many at a time, and each task takes this many statistics.
const CHUNK: usize = 1024;
const TASK: usize = 32;

/// A statistic estimates an entry of the outcomes' covariances beside their slopes, over the
/// standard deviation of each ordinal outcome that it involves.
#[derive(Clone, Copy)]
pub struct Statistic {
    pub row: usize,
    pub column: usize,
    /// For a threshold, the category below it. The entry is then subtracted from the threshold.
    pub category: Option<usize>,
    pub value: f64,
}

pub struct Statistics {
    pub ordinal: Vec<bool>,
    pub list: Vec<Statistic>,
    /// Their sampling variances, and their covariances if those are asked for.
    pub variances: Vec<f64>,
    pub errors: Errors,
    /// The error that each cluster brings to them, a column each; none without clusters.
    pub cluster_errors: Mat<f64>,
    /// Those clusters, in ascending order.
    pub cluster_ids: Option<Vec<u32>>,
    /// With clusters, each one's variance over that with independent persons.
    pub design_effects: Vec<f64>,
    /// The predictors at which the thresholds and intercepts are taken, with 0 for the constant.
    pub centres: Vec<f64>,
    /// The persons' total weight, less 1.
    pub size: f64,
    /// Joint moments, in which a latent response has residual variance 1 and mean 0, and a
    /// pair that nobody has covaries 0.
    pub moments: Moments,
}

/// The covariates that are not idle, and the data with only those.
pub fn without_idle<'a>(
    data: &'a Responses,
    summary: &Moments,
) -> (Vec<usize>, Cow<'a, Responses>) {
    let (p, all) = (data.outcomes.len(), data.covariates.ncols());
    let used: Vec<usize> = (0..all).filter(|k| !summary.is_idle(p + 1 + k)).collect();
    let mut narrowed = Cow::Borrowed(data);
    if used.len() < all {
        narrowed.to_mut().covariates = Mat::from_fn(data.weights.len(), used.len(), |i, k| {
            data.covariates[(i, used[k])]
        });
    }
    (used, narrowed)
}

/// Each pair of `p` outcomes, the later first.
pub fn pair_places(p: usize) -> Vec<[usize; 2]> {
    (0..p)
        .flat_map(|j| (j + 1..p).map(move |i| [i, j]))
        .collect()
}

impl Statistics {
    /// Those of some margins, each with its outcome, and of their `correlations`, without errors.
    pub fn listed(
        (data, used): (&Responses, &[usize]),
        margins: &[(usize, &Margin)],
        correlations: impl Iterator<Item = ([usize; 2], f64)>,
        ordinal: &[bool],
        summary: &Moments,
    ) -> Self {
        let (p, mut list) = (ordinal.len(), Vec::new());
        let (mut state, mut deviations) =
            (Mat::<f64>::identity(p, summary.mean.len()), vec![1.0; p]);
        for &(row, margin) in margins {
            let slopes = margin.first_slope();
            deviations[row] = margin.deviation();
            list.extend(margin.estimates.iter().enumerate().map(|(k, &value)| {
                Statistic {
                    row,
                    column: k
                        .checked_sub(slopes)
                        .map_or(p, |j| used.get(j).map_or(row, |j| p + 1 + j)),
                    category: margin.categories.get(k).copied().filter(|_| k < slopes),
                    value,
                }
            }));
        }
        list.extend(correlations.map(|([row, column], rho)| {
            state[(column, row)] = rho * deviations[row] * deviations[column];
            Statistic {
                row,
                column,
                category: None,
                value: state[(column, row)],
            }
        }));
        for statistic in list.iter().filter(|statistic| statistic.category.is_none()) {
            state[(statistic.row, statistic.column)] = statistic.value;
        }
        let centres = [&[0.0], &summary.mean[p + 1..]].concat();
        let shifts = state.get(.., p..) * ColRef::from_slice(&centres);
        (0..p).for_each(|i| state[(i, p)] -= shifts[i]);
        Self {
            ordinal: ordinal.to_vec(),
            list,
            variances: Vec::new(),
            errors: Errors::Covariances(Mat::new()),
            cluster_errors: Mat::new(),
            cluster_ids: None,
            design_effects: Vec::new(),
            centres,
            size: data.weights.iter().sum::<f64>() - 1.0,
            moments: summary.with_regression(state.get(.., p..), state.get(.., ..p)),
        }
    }

    /// `summary` holds the predictors' moments. The `joint` covariances take half of the time.
    pub fn new(
        data: &Responses,
        ordinal: &[bool],
        summary: &Moments,
        joint: bool,
        control: Control,
    ) -> Result<Self> {
        let (p, (used, data)) = (ordinal.len(), without_idle(data, summary));
        let (data, places) = (&*data, pair_places(p));
        let margins = control.map(p, |i| Margin::new(data, i, ordinal[i], control))?;
        let influences = control.map(p, |i| {
            (margins[i].influence()).ok_or_else(|| Fault::Determined.at(data.group, vec![i]))
        })?;
        let pairs = control.map(places.len(), |k| {
            Ok(Pair::new(data, places[k].map(|i| &margins[i])))
        })?;
        let pairs: Vec<([usize; 2], Pair)> = (places.into_iter().zip(pairs))
            .filter_map(|(at, pair)| Some((at, pair?)))
            .collect();
        let (numbered, correlations): (Vec<_>, _) = (
            margins.iter().enumerate().collect(),
            pairs.iter().map(|(at, pair)| (*at, pair.rho)),
        );
        let found = Self::listed((data, &used), &numbered, correlations, ordinal, summary);
        let estimates: Vec<(usize, usize)> = (margins.iter().enumerate())
            .flat_map(|(i, margin)| (0..margin.estimates.len()).map(move |k| (i, k)))
            .collect();
        let write = |k: usize, first: usize, column: &mut [f64]| match estimates.get(k) {
            Some(&(i, k)) => influences[i].add(|own| f64::from(own == k), first, column),
            None => {
                let (at, pair) = &pairs[k - estimates.len()];
                write_influence(pair, at.map(|i| &influences[i]), first, column)
            }
        };
        found.with_errors(data, joint, write, control)
    }

    /// `write` adds one statistic's influences, from some person on, to a column of zeros.
    fn with_errors(
        mut self,
        data: &Responses,
        joint: bool,
        write: impl Fn(usize, usize, &mut [f64]) + Sync,
        control: Control,
    ) -> Result<Self> {
        let (count, persons) = (self.list.len(), data.weights.len());
        let is_kept = joint && data.clusters.is_none() && persons < count;
        let (mut products, mut chunk) = (
            ScoreProducts::new(count, [&data.clusters]),
            Mat::<f64>::new(),
        );
        self.variances = vec![0.0; count];
        let step = if is_kept { persons } else { CHUNK };
        for (first, weights) in (0..).step_by(step).zip(data.weights.chunks(step)) {
            chunk.resize_with(weights.len(), count, |_, _| 0.0);
            let mut columns: Vec<_> = chunk.col_iter_mut().zip(&mut self.variances).collect();
            control.for_each(
                columns.chunks_mut(TASK).enumerate().collect(),
                |(task, own)| {
                    let mut values = vec![0.0; weights.len()];
                    for (k, (column, variance)) in own.iter_mut().enumerate() {
                        write(TASK * task + k, first, &mut values);
                        (values.iter_mut().zip(weights)).for_each(|(own, weight)| *own *= weight);
                        column.copy_from(ColRef::from_slice(&values));
                        **variance += column.squared_norm_l2();
                        values.fill(0.0);
                    }
                },
            )?;
            if joint && !is_kept {
                let ids = data.clusters.as_ref().map(|ids| &ids[first..]);
                products.add(chunk.transpose(), ids, control)?;
            }
        }
        if !joint {
            return Ok(self);
        }
        self.cluster_errors = products.cluster_sums().clone();
        self.cluster_ids =
            (data.clusters.is_some()).then(|| Clusters::new([&data.clusters]).ids().to_vec());
        self.design_effects = (self.cluster_errors.row_iter().zip(&self.variances))
            .map(|(own, unclustered)| own.squared_norm_l2() / unclustered)
            .collect();
        self.errors = if is_kept {
            Errors::Rows(chunk)
        } else if (1..count).contains(&self.cluster_errors.ncols()) {
            Errors::Rows(products.cluster_roots().transpose().to_owned())
        } else {
            Errors::Covariances(products.finish(control)?)
        };
        self.errors.scale(1.0 + self.size.recip());
        self.variances = self.errors.variances();
        Ok(self)
    }
}

/// The error that each person from `first` on brings to a pair's covariance.
pub fn write_influence(pair: &Pair, influences: [&Influence; 2], first: usize, column: &mut [f64]) {
    let margins = influences.map(|own| own.margin);
    pair.write_scores(margins, first, column);
    let deviations = margins[0].deviation() * margins[1].deviation();
    (column.iter_mut()).for_each(|score| *score *= deviations / pair.information);
    for ((margin, influence), carry) in margins.iter().zip(influences).zip(&pair.carry) {
        let share = |k: usize| {
            let is_variance = !margin.is_ordinal() && k + 1 == margin.estimates.len();
            let direct = match is_variance {
                true => pair.rho / (2.0 * margin.estimates[k]),
                false => 0.0,
            };
            deviations * (direct - carry[k] / pair.information)
        };
        influence.add(share, first, column);
    }
}
