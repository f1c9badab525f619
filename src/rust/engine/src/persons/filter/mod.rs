//! The density of normal items score by score, whose cost grows only in proportion to the visits.

mod kernel;
mod number;

use std::rc::Rc;

use faer::Mat;

use super::Integral;
use super::queue::Queue;
use super::totals::Scorer;
use crate::control::Control;
use crate::data::{Batch, Piece};
use crate::error::Result;
use crate::lanes::{Lanes, vectorised};
use crate::model::Component;
use crate::normal::Information;
use kernel::Curvature;
pub(super) use kernel::Kernel;
use number::{Dual, Number};

pub struct Filter<'a, N> {
    kernel: Kernel<'a, N>,
    queue: Queue<Curvature>,
    expected: bool,
}

/// One component's integral, which will be asked for this `kind` of information.
pub fn integral<'a>(
    component: &'a Component,
    theta: &'a [f64],
    batches: Rc<[Batch]>,
    kind: Option<Information>,
) -> Option<Box<dyn Integral + 'a>> {
    let (queue, expected) = (Queue::new(batches), kind == Some(Information::Expected));
    Some(match kind {
        Some(_) => Box::new(Filter::<Dual> {
            kernel: Kernel::new(component, theta)?,
            queue,
            expected,
        }),
        None => Box::new(Filter::<Lanes> {
            kernel: Kernel::new(component, theta)?,
            queue,
            expected,
        }),
    })
}

impl<N: Number> Integral for Filter<'_, N> {
    fn see(&mut self, piece: &Piece, control: Control) -> Result<Vec<f64>> {
        self.queue.advance(piece, control, |batch| {
            vectorised(
                #[inline(always)]
                || self.kernel.solve(batch, self.expected),
            )
        })
    }

    fn add_scores(&self, _: &Piece, scores: &mut Mat<f64>) {
        self.queue.add_scores(self.kernel.parameters(), scores);
    }

    /// It has forgotten the nodes, so it is used only where none is asked for.
    fn expectations(&self, piece: &Piece, nodes: &[usize]) -> [Mat<f64>; 2] {
        [(); 2].map(|()| Mat::full(nodes.len(), piece.rows.len(), f64::NAN))
    }

    fn add_information(
        &mut self,
        _: &Piece,
        weights: &[f64],
        _: Information,
        target: &mut Mat<f64>,
        _: Control,
    ) -> Result<()> {
        let parameters = self.kernel.parameters();
        for ((solved, lane), weight) in self.queue.each().zip(weights) {
            let mut entries = solved.more.iter();
            for (k, &a) in parameters.iter().enumerate() {
                for (&b, entry) in parameters[..=k].iter().zip(&mut entries) {
                    target[(a.max(b), a.min(b))] += weight * entry.0[lane];
                }
            }
        }
        Ok(())
    }
}

impl Scorer for Kernel<'_, Lanes> {
    fn parameters(&self) -> &[usize] {
        Kernel::parameters(self)
    }

    #[inline(always)]
    fn score(&mut self, batch: &Batch) -> Option<(Lanes, Vec<Lanes>)> {
        let solved = self.solve(batch, false)?;
        Some((solved.log, solved.scores))
    }
}
