//! The nonparametric bootstrap.

use std::collections::BTreeMap;

use faer::Mat;

use super::Job;
use crate::data::Source;
use crate::derived::Reporter;
use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::model::{matching_classes, matching_signs};
use crate::random::Stream;

/// The parameters and then the `expressions`, by draws; NaN for a draw without a proper solution.
/// Clusters are drawn whole, and otherwise persons are drawn within their groups. Each draw starts
/// at the estimates `reference`, and takes their factors' directions and their classes' labels.
/// With `afresh`, it has the model's whole search instead.
pub fn resample(
    job: Job,
    reference: &[f64],
    reporter: Reporter,
    expressions: &[Expression],
    (draws, afresh): (usize, bool),
) -> Result<Mat<f64>> {
    let (model, (table, groups)) = (job.model, job.source.persons()?);
    let options = &match afresh {
        true => job.options.clone(),
        false => job.options.with_plan(job.options.plan.refitting(reference)),
    };
    // A unit lists its members, each with their group; a stratum lists its units.
    let mut strata: Vec<BTreeMap<u32, Vec<(usize, u32)>>> = vec![BTreeMap::new(); groups.len()];
    for (group, persons) in groups.iter().enumerate() {
        for person in persons.iter() {
            let (stratum, unit) = table
                .clusters
                .map_or((group, person), |ids| (0, ids[person as usize] as u32));
            strata[stratum]
                .entry(unit)
                .or_default()
                .push((group, person));
        }
    }
    let strata: Vec<Vec<_>> = strata
        .iter()
        .map(|units| units.values().collect())
        .collect();
    let estimates = job.control.map_counted(draws, |draw, control| {
        let (mut noise, mut members) = (
            Stream::new(options.plan.seed, draw),
            vec![Vec::new(); groups.len()],
        );
        for units in &strata {
            for _ in 0..units.len() {
                let unit = units[(noise.uniform() * units.len() as f64) as usize];
                unit.iter()
                    .for_each(|&(group, person)| members[group].push(person));
            }
        }
        let source = Source::Persons(table, &table.sort_groups(&members, false, control)?);
        let fit = match (Job {
            model,
            source,
            options,
            control,
        })
        .fit()
        {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            fit => fit.ok().filter(|fit| fit.converged),
        };
        Ok(fit.and_then(|fit| {
            let theta = matching_classes(model, fit.theta, reference);
            let mut theta = matching_signs(model, &theta, reference);
            fit.absent.iter().for_each(|&k| theta[k] = f64::NAN);
            theta.extend(reporter.values(&theta, expressions)?);
            Some(theta)
        }))
    })?;
    Ok(Mat::from_fn(
        model.parameters + expressions.len(),
        draws,
        |k, draw| estimates[draw].as_ref().map_or(f64::NAN, |theta| theta[k]),
    ))
}
