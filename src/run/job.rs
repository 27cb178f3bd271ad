//! A run that can be watched, stopped, saved and resumed.

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;

use crate::engine::{Driver, Executor, Observer, SharedKernel, Worker};
use crate::{Checkpoint, Error, Estimator, Output};

/// A run that has been set up by [`Run::start`](crate::Run::start),
/// [`resume`](crate::Run::resume) or [`shard`](crate::Run::shard).
///
/// However it is stopped, resumed or spread over threads, it ends on the same bits.
///
/// ```
/// use mcquad::{Run, Status, instances};
/// use std::ops::ControlFlow;
///
/// let (run, pi) = (Run::new(10_000_000).seed(7), instances::pi());
/// let mut job = run.start(&pi)?;
/// let early = job.run_with(|_| ControlFlow::Break(()))?;
/// assert_eq!(early.status(), Status::Unfinished);
/// assert_eq!(job.run()?, run.estimate(&pi)?);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub struct Job<'e, E: ?Sized, Y = f64> {
    estimator: &'e E,
    driver: Driver<'e>,
    label: String,
    shared: Option<Box<SharedKernel<'e>>>,
    output: PhantomData<Y>,
}

impl<'e, E: Estimator<Y> + ?Sized, Y: Output> Job<'e, E, Y> {
    pub(crate) fn new(estimator: &'e E, driver: Driver<'e>, label: &str) -> Self {
        Self { estimator, driver, label: label.to_owned(), shared: None, output: PhantomData }
    }

    /// Spreads the work over the rayon pool that the job is run in.
    ///
    /// ```
    /// use mcquad::{Run, instances};
    ///
    /// let (run, pi) = (Run::new(10_000_000).seed(7), instances::pi());
    /// assert_eq!(run.start(&pi)?.parallel().run()?, run.estimate(&pi)?);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    #[cfg(feature = "rayon")]
    #[must_use]
    pub fn parallel(self) -> Self
    where
        E: Sync,
    {
        let estimator = self.estimator;
        Self { shared: Some(Box::new(move || estimator.kernel().evaluator)), ..self }
    }

    /// Runs to the end.
    ///
    /// # Errors
    /// Those of [`Estimator::estimate`].
    pub fn run(&mut self) -> Result<Y::Estimate, Error> {
        self.drive(None)
    }

    /// Runs until the end, or until `watch` breaks, and returns what it has.
    ///
    /// `watch` is called on this thread: a few times at the start, then about ten times a second,
    /// and after the last sample. It must wait for a slow integrand, or for a batch, to return. A set-up
    /// that was stopped is first replayed, and then gets as long again before the next call.
    pub fn run_with(
        &mut self,
        mut watch: impl FnMut(&Progress<'_, Y>) -> ControlFlow<()>,
    ) -> Result<Y::Estimate, Error> {
        let label = self.label.clone();
        self.drive(Some(&mut |driver| {
            watch(&Progress { driver, label: &label, output: PhantomData })
        }))
    }

    fn drive(&mut self, observer: Option<Observer>) -> Result<Y::Estimate, Error> {
        let worker = Worker { kernel: &self.estimator.kernel().evaluator, caller: None };
        let summary =
            self.driver.run(Executor { worker, shared: self.shared.as_deref() }, observer)?;
        Ok(Y::estimate(summary, self.driver.problem))
    }

    /// The state so far, to resume or to merge. See [`Checkpoint`] for an example.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint::of(&self.driver, &self.label)
    }
}

impl<E: ?Sized, Y> fmt::Debug for Job<'_, E, Y> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Job")
            .field("evaluations", &self.driver.evaluations())
            .finish_non_exhaustive()
    }
}

/// A running job, as the callback of [`Job::run_with`] sees it.
///
/// ```
/// use mcquad::{Run, instances};
/// use std::ops::ControlFlow;
///
/// let mut seen = Vec::new();
/// Run::new(1_000_000).start(&instances::pi())?.run_with(|progress| {
///     seen.push((progress.evaluations(), progress.estimate()));
///     ControlFlow::Continue(())
/// })?;
/// assert_eq!(seen.last().unwrap().0, 1_000_000);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub struct Progress<'a, Y = f64> {
    driver: &'a Driver<'a>,
    label: &'a str,
    output: PhantomData<Y>,
}

impl<Y: Output> Progress<'_, Y> {
    /// How many times the integrand has been called, before any resume too.
    pub fn evaluations(&self) -> u64 {
        self.driver.evaluations()
    }

    /// The running estimate.
    ///
    /// # Errors
    /// It may overflow or underflow an `f64`.
    pub fn estimate(&self) -> Result<Y::Estimate, Error> {
        Ok(Y::estimate(self.driver.running_summary()?, self.driver.problem))
    }

    /// The state so far, as [`Job::checkpoint`].
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint::of(self.driver, self.label)
    }
}

impl<Y> fmt::Debug for Progress<'_, Y> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Progress")
            .field("evaluations", &self.driver.evaluations())
            .finish_non_exhaustive()
    }
}
