//! Who does the work: this thread, or the caller's rayon pool.

use crate::Error;
use crate::batch::Batch;
use crate::sampler::Worker;

pub(crate) type SharedScore<'a> = dyn Fn(&mut Batch<'_>) -> Result<(), Error> + Send + Sync + 'a;

#[derive(Clone, Copy)]
pub(crate) struct Crew<'a> {
    pub worker: Worker<'a>,
    /// The same scoring, if it may run on other threads.
    #[cfg_attr(not(feature = "rayon"), expect(dead_code, reason = "only rayon shares work"))]
    pub shared: Option<&'a SharedScore<'a>>,
}

impl Crew<'_> {
    pub(super) fn threads(&self) -> u64 {
        #[cfg(feature = "rayon")]
        if self.shared.is_some() {
            return rayon::current_num_threads() as u64;
        }
        1
    }

    pub(super) fn alone(self) -> Self {
        Self { shared: None, ..self }
    }

    /// Runs the tasks, and returns their results in order or the error of the earliest to fail.
    pub(super) fn map<T: Send>(
        &self,
        tasks: u64,
        task: impl Fn(Worker, u64) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        #[cfg(feature = "rayon")]
        if let Some(score) = self.shared {
            use rayon::prelude::*;
            let results: Vec<_> = (0..tasks as usize)
                .into_par_iter()
                .with_max_len(1)
                .map(|index| task(Worker { score, caller: None }, index as u64))
                .collect();
            return results.into_iter().collect();
        }
        (0..tasks).map(|index| task(self.worker, index)).collect()
    }
}
