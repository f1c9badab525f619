//! Means that complete data determine in closed form.
//!
//! Where each group has as many intercepts of its own as outcomes, and only fixed paths lead on
//! from them, they fit the sample's means whatever the other parameters are. The search can then
//! leave them out, which more than halves the cost of factoring its Hessian.

use faer::linalg::solvers::DenseSolveCore;
use faer::{ColRef, Mat};

use crate::data::Sample;
use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::model::{Cell, Component, Implied, Model};
use crate::search::{Best, Plan};

pub struct FreeMeans {
    /// The model without its intercepts.
    pub model: Model,
    /// The whole model's number for each parameter that remains.
    kept: Vec<usize>,
    groups: Vec<Intercepts>,
}

struct Intercepts {
    parameters: Vec<usize>,
    estimates: Vec<f64>,
    /// Their derivatives in the outcomes' means.
    weights: Mat<f64>,
}

impl Intercepts {
    /// `uses` counts each parameter's cells in the whole model.
    fn new(component: &Component, sample: &Sample, uses: &[usize]) -> Option<Self> {
        let (p, constant) = (component.nodes.outcomes, component.nodes.constant());
        let free = component.cells.iter().filter(|cell| cell.from == constant);
        let free: Vec<(usize, &Cell)> = free
            .filter_map(|cell| Some((cell.parameter()?, cell)))
            .collect();
        (free.len() == p && free.iter().all(|&(k, _)| uses[k] == 1)).then_some(())?;
        // With every free path at 0, the effects are those of the fixed paths alone.
        let implied = Implied::new(component, &vec![0.0; uses.len()], &[])?;
        let sources =
            || (component.cells.iter()).filter(|cell| cell.from == constant && !cell.is_zero());
        let carries_means = |cell: &Cell| {
            cell.is_path()
                && cell.parameter().is_some()
                && sources().any(|source| implied.effects[(cell.from, source.to)] != 0.0)
        };
        (!component.cells.iter().any(carries_means)).then_some(())?;
        let ones = vec![1.0; uses.len()];
        let design = Mat::from_fn(p, p, |i, j| {
            implied.effects[(i, free[j].1.to)] * free[j].1.at(&ones)
        });
        let weights = design.partial_piv_lu().inverse();
        let error = (design * &weights - Mat::<f64>::identity(p, p)).norm_l2();
        let left = ColRef::from_slice(&sample.summary.mean[..p]) - implied.slopes().col(0);
        (error < 1e-10).then(|| Self {
            parameters: free.iter().map(|&(k, _)| k).collect(),
            estimates: (&weights * left).iter().copied().collect(),
            weights,
        })
    }
}

impl FreeMeans {
    /// `None` unless the model and the data allow it.
    pub fn new(model: &Model, samples: &[Sample]) -> Option<Self> {
        (model.nodes.predictors == 1
            && !model.is_constrained()
            && samples.iter().all(Sample::is_complete))
        .then_some(())?;
        let mut uses = vec![0; model.parameters];
        (model.cells().filter_map(Cell::parameter)).for_each(|k| uses[k] += 1);
        let groups: Vec<Intercepts> = (model.components.iter().zip(samples))
            .map(|(component, sample)| Intercepts::new(component, sample, &uses))
            .collect::<Option<_>>()?;
        let terms = model.terms.iter().copied();
        let terms = terms.filter(|(_, cell)| cell.from != model.nodes.constant());
        let (model, kept) = model.part([model.groups(), 1], terms.collect()).ok()?;
        Some(Self {
            model,
            kept,
            groups,
        })
    }

    pub fn plan(&self, whole: &Plan) -> Plan {
        whole.among(&self.kept)
    }

    fn in_whole(&self, parameters: &[usize]) -> Vec<usize> {
        parameters.iter().map(|&k| self.kept[k]).collect()
    }

    /// The smaller model's outcome, as the whole model's. Its Hessian is left as it is.
    pub fn restore(
        &self,
        found: Result<(Best, Covariance)>,
        samples: &[Sample],
    ) -> Result<(Best, Covariance)> {
        let (mut best, mut covariance) = found.map_err(|error| match error {
            Error::Unidentified(parameters) => Error::Unidentified(self.in_whole(&parameters)),
            other => other,
        })?;
        let count = self.kept.len() + self.groups.len() * self.model.nodes.outcomes;
        let (mut theta, mut matrix) = (vec![0.0; count], Mat::zeros(count, count));
        let mut place = |parameters: &[usize], values: &[f64], block: &Mat<f64>| {
            (parameters.iter().zip(values)).for_each(|(&k, &value)| theta[k] = value);
            for (&j, column) in parameters.iter().zip(block.col_iter()) {
                let target = matrix.col_as_slice_mut(j);
                (parameters.iter().zip(column.iter())).for_each(|(&i, &entry)| target[i] = entry);
            }
        };
        place(&self.kept, &best.theta, &covariance.matrix);
        let implied = self.model.implied(&best.theta).ok_or(Error::Singular)?;
        for ((group, implied), sample) in self.groups.iter().zip(implied).zip(samples) {
            let spread = &group.weights * implied.sigma() * group.weights.transpose();
            place(
                &group.parameters,
                &group.estimates,
                &(spread / sample.persons),
            );
        }
        best.barrier = best.barrier.map(|barrier| {
            let mut whole = Mat::zeros(count, count);
            for (&j, column) in self.kept.iter().zip(barrier.col_iter()) {
                (self.kept.iter().zip(column.iter()))
                    .for_each(|(&i, &entry)| whole[(i, j)] = entry);
            }
            whole
        });
        for boundary in &mut best.boundaries {
            boundary.parameters = self.in_whole(&boundary.parameters);
        }
        covariance.undetermined = self.in_whole(&covariance.undetermined);
        (best.theta, covariance.matrix, covariance.trace) = (theta, matrix, count as f64);
        Ok((best, covariance))
    }
}
