//! Many groups that share no parameter.
//!
//! A start for all of them reaches the best solution only if it does so in each, which grows ever
//! less likely. So each gets a search of its own, and their solutions side by side are the whole model's.

use faer::Mat;

use super::{Best, Plan, Tally};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Boundary, Model};

/// From this many groups on.
pub const MANY_GROUPS: usize = 4;

/// For each parameter, whether several groups have it.
pub fn shared_parameters(model: &Model) -> Vec<bool> {
    let (mut owners, mut shared) = (vec![None; model.parameters], vec![false; model.parameters]);
    for (component, cell) in &model.terms {
        if let Some(k) = cell.moved_by() {
            shared[k] |=
                *owners[k].get_or_insert(component / model.classes) != component / model.classes;
        }
    }
    shared
}

/// The solution of a model without classes. `alone` searches one group, given its number and its
/// own model, and `whole` searches all at once.
pub fn by_groups(
    (model, plan): (&Model, &Plan),
    control: Control,
    alone: impl Fn(usize, (&Model, &Plan)) -> Result<Best> + Sync,
    whole: impl FnOnce() -> Result<Best>,
) -> Result<Best> {
    if model.groups() < MANY_GROUPS
        || plan.starts == Some(1)
        || !model.constraints.is_empty()
        || shared_parameters(model).contains(&true)
    {
        return whole();
    }
    let found = control.map(model.groups(), |group| {
        let (own, numbers) = model.of_group(group)?;
        Ok((alone(group, (&own, &plan.among(&numbers)))?, numbers))
    });
    match found {
        Ok(found) => Ok(side_by_side(&found, model.parameters)),
        Err(Error::Cancelled) => Err(Error::Cancelled),
        // Only the whole model's error has the right numbers for parameters and groups.
        Err(_) => whole(),
    }
}

/// Each group's solution comes with its parameters' numbers among all `count`. The tally is that of
/// the group whose starts agreed least.
fn side_by_side(groups: &[(Best, Vec<usize>)], count: usize) -> Best {
    let all = || groups.iter().map(|group| &group.0);
    let misses = |own: &Tally| (own.starts - own.replications, own.starts);
    let (mut theta, mut boundaries) = (vec![0.0; count], Vec::new());
    let (mut hessian, mut barrier) = (Mat::zeros(count, count), None);
    for (group, (own, numbers)) in groups.iter().enumerate() {
        (numbers.iter().zip(&own.theta)).for_each(|(&k, &value)| theta[k] = value);
        place(&mut hessian, &own.hessian, numbers);
        if let Some(own) = &own.barrier {
            place(
                barrier.get_or_insert_with(|| Mat::zeros(count, count)),
                own,
                numbers,
            );
        }
        boundaries.extend(own.boundaries.iter().map(|boundary| Boundary {
            group,
            parameters: boundary.parameters.iter().map(|&k| numbers[k]).collect(),
            ..boundary.clone()
        }));
    }
    let hardest = all().map(|own| own.tally).max_by_key(misses);
    Best {
        value: all().map(|own| own.value).sum(),
        converged: all().all(|own| own.converged),
        tally: hardest.unwrap_or(groups[0].0.tally),
        collapsed: Vec::new(),
        integral: None,
        theta,
        hessian,
        barrier,
        boundaries,
    }
}

fn place(whole: &mut Mat<f64>, part: &Mat<f64>, numbers: &[usize]) {
    for (&j, column) in numbers.iter().zip(part.col_iter()) {
        (numbers.iter().zip(column.iter())).for_each(|(&i, &entry)| whole[(i, j)] = entry);
    }
}
