//! Who does the work: this thread, or the caller's rayon pool.

use crate::Error;
use crate::batch::CallerWords;
use crate::kernel::Evaluator;

/// Makes the estimator's kernel, on whichever thread needs one.
pub(crate) type SharedKernel<'a> = dyn Fn() -> Evaluator<'a> + Send + Sync + 'a;

/// What one thread needs to compute scores.
#[derive(Clone, Copy)]
pub(crate) struct Worker<'w, 'k> {
    pub kernel: &'w Evaluator<'k>,
    pub caller: Option<CallerWords<'w>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Executor<'w, 'k> {
    pub worker: Worker<'w, 'k>,
    /// Present if the work may go to other threads.
    #[cfg_attr(not(feature = "rayon"), expect(dead_code, reason = "only rayon shares work"))]
    pub shared: Option<&'w SharedKernel<'k>>,
}

impl Executor<'_, '_> {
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

    /// Into how many tasks to cut `count` items: up to `each` for a thread, if they have `least` items.
    pub(super) fn tasks(&self, count: u64, least: u64, each: u64) -> u64 {
        match self.threads() {
            1 => 1,
            threads => ((count / least / threads).clamp(1, each) * threads).min(count),
        }
    }

    /// Runs the tasks, and returns their results in order or the error of the earliest to fail. None
    /// starts once an earlier one has failed.
    pub(super) fn map<T: Send>(
        &self,
        tasks: u64,
        task: impl Fn(Worker, u64) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        #[cfg(feature = "rayon")]
        if let Some(kernel) = self.shared {
            use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

            use rayon::prelude::*;
            let failed = AtomicUsize::new(usize::MAX);
            let results: Vec<_> = (0..tasks as usize)
                .into_par_iter()
                .with_max_len(1)
                .filter(|&index| index < failed.load(Relaxed))
                .map(|index| {
                    let _recycling = crate::simd::Recycling::start();
                    task(Worker { kernel: &kernel(), caller: None }, index as u64)
                        .inspect_err(|_| _ = failed.fetch_min(index, Relaxed))
                })
                .collect();
            return results.into_iter().collect();
        }
        (0..tasks).map(|index| task(self.worker, index)).collect()
    }
}
