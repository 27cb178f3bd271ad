//! What carries a plan out: batches, threads, progress and stopping. It knows no method.

mod accumulation;
mod driver;
mod executor;
mod measurement;
mod oracle;
mod pace;
mod pipeline;
mod plan;
mod progress;
mod settings;
mod stage;
mod state;
mod stopping;

pub(crate) use accumulation::Accumulation;
pub(crate) use driver::{Driver, Observer, Review};
pub(crate) use executor::{Executor, SharedKernel, Worker};
pub(crate) use measurement::{
    LEAST_FOR_REPLICATES, Measurement, TYPICAL_REPLICATES, floor_power_of_two,
};
pub(crate) use oracle::{Interrupt, Oracle, Resumable};
pub(crate) use pipeline::Pipeline;
pub(crate) use plan::{Design, Measured, Plan, Transform};
pub(crate) use settings::{Settings, Tolerance};
pub(crate) use stage::Stage;
pub(crate) use state::{Results, State};
pub(crate) use stopping::Stopping;
