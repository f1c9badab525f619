//! The search for a mixture's best solution.

mod collapse;
pub mod effort;
pub(crate) mod explorer;
pub mod findings;
mod hunt;
pub mod ladder;
mod partition;
mod solve;

pub use solve::solve;
