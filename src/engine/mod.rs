//! What carries a run out: the pipeline, the schedule of stages, threads and stopping.

mod accumulation;
mod candidates;
mod driver;
mod executor;
mod exploring;
mod measurement;
mod pace;
mod pipeline;
mod schedule;
mod settings;
mod stages;
mod standing;
mod state;
mod stopping;
mod surveying;

pub(crate) use accumulation::Accumulation;
pub(crate) use driver::{Driver, Observer};
pub(crate) use executor::{Executor, SharedKernel, Worker};
#[cfg(feature = "serde")]
pub(crate) use measurement::Measurement;
pub(crate) use schedule::{Phase, Schedule};
pub(crate) use settings::{Settings, Tolerance};
pub(crate) use stages::LEAST_TRAINING;
#[cfg(feature = "serde")]
pub(crate) use state::Takeover;
pub(crate) use state::{Results, State};
pub(crate) use stopping::Stopping;
