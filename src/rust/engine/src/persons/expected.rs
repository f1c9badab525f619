//! Each class's mean scores, in the items' own terms.

use faer::{ColRef, Mat};

use super::pass::Pass;
use crate::control::Control;
use crate::data::Source;
use crate::error::{Error, Result};
use crate::model::{Implied, Model};

/// Outcomes by components: the mean that the model expects of everyone, and the mean of the scores
/// that there are. A person counts by their posterior. `scores` holds what each category counts.
pub fn mean_scores(
    (model, theta): (&Model, &[f64]),
    source: Source,
    scores: &[Vec<f64>],
    control: Control,
) -> Result<[Mat<f64>; 2]> {
    let (p, count) = (model.nodes.outcomes, model.components.len());
    let [mut expected, mut everyone, mut observed, mut answered] =
        [(); 4].map(|()| Mat::<f64>::zeros(p, count));
    Pass::new(model, theta, control).visit(&source.roster(false)?.pieces, |seen| {
        for class in 0..model.classes {
            let (k, weights) = (
                seen.piece.group * model.classes + class,
                seen.chances.weights_in(class),
            );
            let implied = Implied::new(&model.components[k], theta, &seen.piece.own)
                .ok_or(Error::Singular)?;
            let (items, mut before) = (model.items(k, theta), vec![(f64::NAN, 0.0); p]);
            for (person, weight) in seen.piece.persons().zip(weights) {
                let means = implied.slopes() * ColRef::from_slice(&person.scores[p..]);
                for (i, item) in items.iter().enumerate() {
                    if before[i].0 != means[i] {
                        before[i] = (
                            means[i],
                            item.expected_score(means[i], implied.sigma()[(i, i)], &scores[i]),
                        );
                    }
                    expected[(i, k)] += weight * before[i].1;
                    everyone[(i, k)] += weight;
                    if !person.missing.contains(&i) {
                        let score = person.scores[i];
                        observed[(i, k)] +=
                            weight * scores[i].get(score as usize).unwrap_or(&score);
                        answered[(i, k)] += weight;
                    }
                }
            }
        }
        Ok(())
    })?;
    let mean = |(sums, sizes): (Mat<f64>, Mat<f64>)| {
        Mat::from_fn(p, count, |i, k| sums[(i, k)] / sizes[(i, k)])
    };
    Ok([(expected, everyone), (observed, answered)].map(mean))
}
