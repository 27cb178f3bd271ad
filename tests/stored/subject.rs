//! One interface to estimators of every type, so that they fit in a table.

use std::marker::PhantomData;
use std::ops::ControlFlow;

use mcquad::{
    Checkpoint, Error, Estimate, EstimateVec, Estimates, Estimator, Histogram, Output, Run,
};

/// The result of a run with any number of outputs.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub estimates: Vec<Estimate>,
    /// Row after row. It is empty for one output.
    pub covariance: Vec<f64>,
}

impl From<Estimate> for Outcome {
    fn from(estimate: Estimate) -> Self {
        Self { estimates: vec![estimate], covariance: Vec::new() }
    }
}

impl<const K: usize> From<Estimates<K>> for Outcome {
    fn from(estimates: Estimates<K>) -> Self {
        Self { estimates: estimates.to_vec(), covariance: estimates.covariance().concat() }
    }
}

impl From<EstimateVec> for Outcome {
    fn from(all: EstimateVec) -> Self {
        let pairs = (0..all.len()).flat_map(|i| (0..all.len()).map(move |j| (i, j)));
        let covariance = pairs.map(|(i, j)| all.covariance(i, j).unwrap()).collect();
        Self { estimates: all.to_vec(), covariance }
    }
}

impl From<Histogram> for Outcome {
    fn from(all: Histogram) -> Self {
        let estimates = [&[all.total(), all.below()], all.bins(), &[all.above()]].concat();
        Self { estimates, covariance: Vec::new() }
    }
}

pub trait Subject {
    /// Makes a whole run or shard, and gives its result and a checkpoint from every step.
    fn watch(&self, run: &Run, shard: Option<(u64, u64)>) -> (Outcome, Vec<Checkpoint>);

    /// Resumes a run or a shard, and gives its result and its last checkpoint.
    fn finish(&self, run: &Run, saved: Checkpoint) -> Result<(Outcome, Checkpoint), Error>;

    fn merge(&self, run: &Run, shards: Vec<Checkpoint>) -> Result<Outcome, Error>;
}

struct Typed<E, Y>(E, PhantomData<Y>);

impl<E: Estimator<Y>, Y: Output<Estimate: Into<Outcome>>> Subject for Typed<E, Y> {
    fn watch(&self, run: &Run, shard: Option<(u64, u64)>) -> (Outcome, Vec<Checkpoint>) {
        let job = match shard {
            Some((index, count)) => run.shard(&self.0, index, count),
            None => run.start(&self.0),
        };
        let mut job = job.unwrap();
        let mut saved = vec![job.checkpoint()];
        let result = job.run_with(|progress| {
            saved.push(progress.checkpoint());
            ControlFlow::Continue(())
        });
        saved.push(job.checkpoint());
        (result.unwrap().into(), saved)
    }

    fn finish(&self, run: &Run, saved: Checkpoint) -> Result<(Outcome, Checkpoint), Error> {
        let mut job = run.resume(&self.0, saved)?;
        Ok((job.run()?.into(), job.checkpoint()))
    }

    fn merge(&self, run: &Run, shards: Vec<Checkpoint>) -> Result<Outcome, Error> {
        run.merge(&self.0, shards).map(Into::into)
    }
}

pub fn subject<Y: Output<Estimate: Into<Outcome>> + 'static>(
    estimator: impl Estimator<Y> + 'static,
) -> Box<dyn Subject> {
    Box::new(Typed(estimator, PhantomData))
}
