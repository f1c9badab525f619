//! The bootstrap likelihood ratio test of one more class.

use super::Job;
use super::centred::Centred;
use crate::error::{Error, Result};
use crate::likelihood::{Footing, Likelihood};
use crate::persons::PersonLoss;
use crate::persons::simulate::redraw;
use crate::random::Stream;
use crate::search::classes::effort::Effort;
use crate::search::classes::explorer::Explorer;
use crate::search::classes::findings::Findings;
use crate::search::classes::ladder::Ladder;

/// Twice the log-likelihood ratio in each draw from `truth`, without its first class; NaN where
/// that model has no proper solution. Each person keeps their missing pattern, times and covariates.
/// The plan's starts are those of each draw.
pub fn class_bootstrap(job: Job, truth: &[f64], draws: usize) -> Result<Vec<f64>> {
    Centred::run(
        job,
        |Job {
             model,
             source,
             options,
             control,
         },
         centred| {
            let truth = centred.map_or(truth.to_vec(), |centred| centred.frame.to_centred(truth));
            let (study, plan) = (&model.study(source, control)?, &options.plan);
            let footing = Footing::new(
                model,
                Likelihood {
                    study,
                    options,
                    control,
                },
            )?;
            let whole = footing.loss(model)?;
            let ladder = &footing.ladder(&whole)?;
            let (null, truth) = (
                &ladder.rungs[model.classes - 2].model,
                &ladder.lower(&truth),
            );
            let effort = Effort::for_value(plan.starts.unwrap_or(1));
            control.map_counted(draws, |draw, control| {
                let (mut noise, mut roster) = (Stream::new(plan.seed, draw), whole.roster.clone());
                redraw(null, truth, &mut roster, &mut noise, control)?;
                let loss = PersonLoss::new(model, &roster, whole.completed, control);
                match statistic(ladder, loss, truth, effort, &mut noise) {
                    Err(Error::Singular) => Ok(f64::NAN),
                    found => found,
                }
            })
        },
    )
}

fn statistic(
    ladder: &Ladder,
    loss: PersonLoss,
    truth: &[f64],
    effort: Effort,
    noise: &mut Stream,
) -> Result<f64> {
    let classes = loss.model.classes;
    let [lower, upper] = [classes - 1, classes].map(|count| ladder.explorer(count, loss));
    let collapse = &lower.collapse.for_refit();
    let (places, mut found) = (&upper.places()?, Findings::new(f64::INFINITY));
    let start = lower.inside(truth, 0.01);
    found.add(Explorer { collapse, ..lower }.descend(start)?, None);
    if classes > 2 {
        ladder
            .hunt(lower, places, &[], noise)
            .run(&mut found, effort)?;
    }
    let null = &found.optima.first().ok_or(Error::Singular)?.landing;
    let smaller = [ladder.raise(classes - 1, &null.theta, null.value, &null.counts)];
    let mut found = Findings::new(null.value);
    ladder
        .hunt(upper, places, &smaller, noise)
        .run(&mut found, effort)?;
    Ok(2.0 * (found.floor - found.value(0)))
}
