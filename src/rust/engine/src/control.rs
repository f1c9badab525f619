//! Cancellation, and parallel work whose result does not depend on the number of threads.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::error::{Error, Result};

/// Work is cut into this many parts on any machine, so that sums are added in one order.
const PARTS: usize = 8;

/// What a job shares with the thread that watches it.
#[derive(Default)]
pub struct Signals {
    pub cancelled: AtomicBool,
    /// Starts or draws that are finished, and those planned so far.
    pub done: AtomicUsize,
    pub planned: AtomicUsize,
}

#[derive(Clone, Copy)]
pub struct Control<'a> {
    signals: &'a Signals,
    parallel: bool,
    /// False inside a counted task, which neither counts nor splits its own work.
    counted: bool,
}

impl<'a> Control<'a> {
    /// With `parallel`, work spreads over the rayon pool that the job runs in.
    pub fn new(signals: &'a Signals, parallel: bool) -> Self {
        Self {
            signals,
            parallel,
            counted: true,
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        if self.signals.cancelled.load(Ordering::Relaxed) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }

    /// Like [`Control::map`], for long tasks that count as progress. Each runs on one thread.
    pub(crate) fn map_counted<T: Send>(
        self,
        count: usize,
        task: impl Fn(usize, Self) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let step = usize::from(self.counted);
        let inner = Self {
            parallel: false,
            counted: false,
            ..self
        };
        (self.signals.planned).fetch_add(step * count, Ordering::Relaxed);
        self.map(count, |index| {
            let result = task(index, inner);
            self.signals.done.fetch_add(step, Ordering::Relaxed);
            result
        })
    }

    /// Runs `task` for each index below `count`, and returns the results in order.
    pub(crate) fn map<T: Send>(
        self,
        count: usize,
        task: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let checked = |index| self.check().and_then(|()| task(index));
        if self.parallel && count > 1 {
            (0..count)
                .into_par_iter()
                .with_max_len(count.div_ceil(64))
                .map(checked)
                .collect()
        } else {
            (0..count).map(checked).collect()
        }
    }

    pub(crate) fn for_each<T: Send>(self, items: Vec<T>, task: impl Fn(T) + Sync) -> Result<()> {
        let checked = |item| self.check().map(|()| task(item));
        if self.parallel && items.len() > 1 {
            items.into_par_iter().with_max_len(1).try_for_each(checked)
        } else {
            items.into_iter().try_for_each(checked)
        }
    }

    /// Runs `task` on a few consecutive ranges that cover `0..count`.
    pub(crate) fn map_ranges<T: Send>(
        self,
        count: usize,
        task: impl Fn(Range<usize>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let parts = count.clamp(1, if self.counted { PARTS } else { 1 });
        self.map(parts, |part| {
            task(part * count / parts..(part + 1) * count / parts)
        })
    }
}
