//! The bridge between R and the engine: decode a request, run it, encode the answer.

mod data;
mod encode;
mod job;
mod request;
mod tasks;

use std::panic::{AssertUnwindSafe, catch_unwind};

use extendr_api::prelude::*;
use longfactor_engine::error::Error as EngineError;

/// The system allocator hands each large matrix back to the kernel, which cost a quarter of a fit.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The one entry point. A failure is returned as a value, for R to raise: extendr would pass
/// its message to R as a printf format.
#[extendr]
fn engine(request: Robj, data: Robj, threads: i32, interrupted: Function) -> Robj {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let (task, held) = (
            data::decode::<tasks::Task>(&request)?,
            data::Held::new(&data),
        );
        task.run(&job::Host {
            data: held.data()?,
            threads: threads as usize,
            interrupted,
        })
    }));
    outcome
        .unwrap_or_else(|_| Err(EngineError::Invalid("panic".into())))
        .unwrap_or_else(|error| encode::failure(&error))
}

extendr_module! {
    mod longfactor;
    fn engine;
}
