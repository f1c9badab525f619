//! Runs the engine on other threads while R's own thread shows progress and watches for Ctrl-C.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use extendr_api::prelude::*;
use longfactor_engine::control::{Control, Signals};
use longfactor_engine::data::Source;
use longfactor_engine::error::{Error, Result};
use longfactor_engine::model::Model;

use crate::data::Data;
use crate::request::invalid;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Below this much work a job is over before threads would pay, or an interrupt be wanted.
const SMALL_JOB: f64 = 2e6;

/// The work of a job that is never small.
pub const LONG: f64 = f64::INFINITY;

/// One iteration's work: a pair of parameters for each row, and a factorisation.
pub fn work(rows: usize, parameters: usize) -> f64 {
    (parameters as f64).powi(2) * (rows as f64 + parameters as f64 / 3.0) + rows as f64
}

/// What R lends to every task.
pub struct Host<'a> {
    pub data: Option<Data<'a>>,
    /// 0 for one on each core.
    pub threads: usize,
    /// Takes the progress, and says whether to stop.
    pub interrupted: Function,
}

impl Host<'_> {
    pub fn rows(&self) -> usize {
        self.data.as_ref().map_or(0, Data::rows)
    }

    pub fn work(&self, model: &Model) -> f64 {
        work(self.rows(), model.size())
    }

    /// Like [`Host::run`], for a job that needs the data.
    pub fn with_data<T: Send>(
        &self,
        work: f64,
        job: impl FnOnce(Source, Control) -> Result<T> + Send,
    ) -> Result<T> {
        let data = self.data.as_ref().ok_or_else(|| invalid("data"))?;
        self.run(work, |control| {
            data.with_source(control, |source| job(source, control))
        })
    }

    /// `work` is roughly the number of operations in one iteration.
    pub fn run<T: Send>(
        &self,
        work: f64,
        job: impl FnOnce(Control) -> Result<T> + Send,
    ) -> Result<T> {
        let signals = &Signals::default();
        if work < SMALL_JOB {
            return job(Control::new(signals, false));
        }
        let mut workers = Vec::new();
        let pool = (rayon::ThreadPoolBuilder::new().num_threads(self.threads))
            .spawn_handler(|worker| {
                workers.push(std::thread::Builder::new().spawn(|| worker.run())?);
                Ok(())
            })
            .build()
            .map_err(|error| invalid(&error.to_string()))?;
        let parallel = pool.current_num_threads() > 1;
        let (sender, receiver) = channel();
        let result = pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(job(Control::new(signals, parallel)))));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(invalid("the job ended early"));
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                }
                let [done, planned] =
                    [&signals.done, &signals.planned].map(|n| n.load(Ordering::Relaxed) as f64);
                let answer = self
                    .interrupted
                    .call(pairlist!(done = done, planned = planned))
                    .ok();
                if answer.and_then(|answer| answer.as_bool()) != Some(false) {
                    signals.cancelled.store(true, Ordering::Relaxed);
                    return Err(Error::Cancelled);
                }
            }
        });
        // A thread that outlived the call could leave a forked child waiting on it for ever.
        drop(pool);
        for worker in workers {
            worker.join().map_err(|_| invalid("a thread panicked"))?;
        }
        result
    }
}
