//! Data drawn from a model.

use faer::{Col, Mat};

use super::Membership;
use crate::control::Control;
use crate::data::{Roster, Source};
use crate::error::{Error, Result};
use crate::family::{Item, Residual};
use crate::linalg::{Cholesky, square_root};
use crate::model::{Component, Implied, Model};
use crate::random::Stream;

/// New outcomes, and then the class counted from 1, for each row of the table; NaN for rows in
/// no group.
pub fn simulate(
    model: &Model,
    theta: &[f64],
    source: Source,
    seed: u64,
    control: Control,
) -> Result<Mat<f64>> {
    let (p, mut roster) = (model.nodes.outcomes, source.roster(false)?);
    let classes = redraw(
        model,
        theta,
        &mut roster,
        &mut Stream::new(seed, 0),
        control,
    )?;
    let mut drawn = Mat::full(source.persons()?.0.rows, p + 1, f64::NAN);
    let persons = roster
        .pieces
        .iter()
        .flat_map(|piece| piece.rows.iter().zip(piece.block.rows.col_iter()));
    for ((&row, scores), class) in persons.zip(classes) {
        (drawn.get_mut(row as usize, ..p)).copy_from(scores.get(..p).transpose());
        drawn[(row as usize, p)] = (class + 1) as f64;
    }
    Ok(drawn)
}

/// One component, ready to draw from.
struct Generator {
    implied: Implied,
    /// Of the covariances of the latent responses' normal parts.
    root: Mat<f64>,
    items: Vec<Item>,
}

impl Generator {
    fn new(model: &Model, component: &Component, theta: &[f64], own: &[f64]) -> Option<Self> {
        let (implied, items) = (
            Implied::new(component, theta, own)?,
            component.items(&model.families, theta),
        );
        let (mut normal, mut whole) = (implied.sigma().to_owned(), implied.sigma().to_owned());
        for (i, item) in items.iter().enumerate() {
            match item.family.residual() {
                Residual::Normal => {}
                Residual::Shaped => normal[(i, i)] -= item.variance,
                Residual::Added => whole[(i, i)] += 1.0,
            }
        }
        Cholesky::new(whole.as_ref())?;
        Some(Self {
            root: square_root(normal.as_ref())?,
            implied,
            items,
        })
    }

    /// `row` holds room for the outcomes, and then the predictors.
    fn draw(&self, row: &mut [f64], noise: &mut Stream) {
        let (scores, predictors) = row.split_at_mut(self.items.len());
        let responses = &self.root * Col::from_fn(scores.len(), |_| noise.normal())
            + self.implied.slopes() * faer::ColRef::from_slice(predictors);
        for (i, item) in self.items.iter().enumerate() {
            scores[i] = item.response().draw(responses[i], item, noise);
        }
    }
}

/// Replaces the observed outcomes by draws, and returns each person's class.
pub(crate) fn redraw(
    model: &Model,
    theta: &[f64],
    roster: &mut Roster,
    noise: &mut Stream,
    control: Control,
) -> Result<Vec<usize>> {
    let (mut classes, mut blocks) = (Vec::new(), Vec::new());
    for run in (roster.pieces).chunk_by(|a, b| a.group == b.group && a.own == b.own) {
        let membership = Membership::of(model, run[0].group, theta);
        let generators = (model.classes_of(run[0].group).iter())
            .map(|component| Generator::new(model, component, theta, &run[0].own))
            .collect::<Option<Vec<_>>>()
            .ok_or(Error::Singular)?;
        for piece in run {
            control.check()?;
            let mut rows = piece.block.rows.clone();
            let priors = membership.priors(rows.get(model.nodes.outcomes.., ..));
            for (r, person) in piece.persons().enumerate() {
                let class = noise.choose(priors.col_as_slice(r).iter().copied());
                let row = rows.col_as_slice_mut(r);
                generators[class].draw(row, noise);
                person.missing.iter().for_each(|&i| row[i] = 0.0);
                classes.push(class);
            }
            blocks.push(rows);
        }
    }
    roster.replace_rows(blocks);
    Ok(classes)
}
