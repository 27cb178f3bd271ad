//! Long runs: their settings, jobs and checkpoints.

pub(crate) mod checkpoint;
pub(crate) mod identity;
mod job;
mod shards;
pub(crate) mod soundness;

pub use checkpoint::Checkpoint;
pub use job::{Job, Progress};

use crate::engine::{Driver, Settings, Tolerance};
use crate::kernel::Evaluator;
use crate::problem::Problem;
use crate::{Error, Estimator, Output, auto};
use checkpoint::Record;

/// A budget, with a seed and a tolerance if you want them, for any [`Estimator`].
///
/// With the `rayon` feature, `par_estimate` runs it on every core.
///
/// The setters cannot fail. The run checks them, and gives an error for a budget of zero, a
/// negative or NaN tolerance, a level outside (0, 1), or a minimum above the budget.
///
/// ```
/// use mcquad::{Run, Status, instances};
///
/// let pi = Run::new(1_000_000_000).seed(7).rel_tol(1e-3).estimate(&instances::pi())?;
/// assert_eq!(pi.status(), Status::Converged);
/// assert!(pi.evaluations() < 2_000_000);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Run {
    max_evaluations: u64,
    min_evaluations: Option<u64>,
    seed: Option<u64>,
    rel_tol: Option<f64>,
    abs_tol: Option<f64>,
    level: f64,
    label: String,
}

impl Run {
    /// A run that calls the integrand at most this often.
    pub fn new(max_evaluations: u64) -> Self {
        Self {
            max_evaluations,
            min_evaluations: None,
            seed: None,
            rel_tol: None,
            abs_tol: None,
            level: 0.95,
            label: String::new(),
        }
    }

    /// Fixes the random numbers. Without a seed, each run picks its own.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Stops once the interval's half-width is at most this fraction of the value.
    ///
    /// A value of zero can only meet [`abs_tol`](Self::abs_tol).
    ///
    /// Meeting either tolerance is enough. A run that has carried a caveat goes on until it has
    /// more than doubled its samples without one. A tolerance below the rounding error ends the run
    /// early, as [`NotConverged`](crate::Status::NotConverged). So does a tight one on a
    /// constant, whose error bar [allows for samples that differ](crate::manual::long_runs#when-a-run-stops).
    pub fn rel_tol(self, rel_tol: f64) -> Self {
        Self { rel_tol: Some(rel_tol), ..self }
    }

    /// Stops once the interval's half-width is at most this.
    pub fn abs_tol(self, abs_tol: f64) -> Self {
        Self { abs_tol: Some(abs_tol), ..self }
    }

    /// Keeps a tolerance from stopping the run before this many evaluations, unless it has
    /// spent its budget. A method that thins its points somewhere takes more, to make up for that.
    ///
    /// No error bar can allow for an event that no sample met. The default, 7,000 or the whole
    /// budget if that is less, meets one in a thousand. Raise it to seven times the odds against
    /// the rarest event that matters, or lower it for a costly integrand that holds no surprises.
    ///
    /// With [`Method::Adaptive`](crate::Method::Adaptive) the default is 256, unless it fills a
    /// histogram. It searches the range with this many evenly spaced points, so raise it if a
    /// narrower feature could matter.
    ///
    /// ```
    /// use mcquad::{Run, instances};
    ///
    /// let run = Run::new(1_000_000).min_evaluations(50_000).rel_tol(0.1);
    /// assert_eq!(run.estimate(&instances::pi())?.evaluations(), 50_000);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn min_evaluations(self, min_evaluations: u64) -> Self {
        Self { min_evaluations: Some(min_evaluations), ..self }
    }

    /// The confidence level of the interval that the tolerances bound. The default is 0.95.
    pub fn level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// Names the integrand and its parameters. A checkpoint cannot see inside a closure, but it
    /// is refused by a run with another label.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Runs the estimator on this thread.
    ///
    /// # Errors
    /// A bad setting, or those of [`Estimator::estimate`].
    pub fn estimate<Y: Output, E: Estimator<Y> + ?Sized>(
        &self,
        estimator: &E,
    ) -> Result<Y::Estimate, Error> {
        self.start(estimator)?.run()
    }

    /// As [`estimate`](Self::estimate), to the same bits, on every thread of the current rayon pool.
    ///
    /// ```
    /// use mcquad::{Run, instances};
    ///
    /// let (run, pi) = (Run::new(10_000_000).seed(7), instances::pi());
    /// assert_eq!(run.par_estimate(&pi)?, run.estimate(&pi)?);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    #[cfg(feature = "rayon")]
    pub fn par_estimate<Y: Output, E: Estimator<Y> + Sync + ?Sized>(
        &self,
        estimator: &E,
    ) -> Result<Y::Estimate, Error> {
        self.start(estimator)?.parallel().run()
    }

    /// A [`Job`] that has not sampled yet, for progress, stopping and checkpoints.
    pub fn start<'e, Y: Output, E: Estimator<Y> + ?Sized>(
        &self,
        estimator: &'e E,
    ) -> Result<Job<'e, E, Y>, Error> {
        Ok(self.job(estimator, self.settings(estimator.kernel().problem(), rand::random)?))
    }

    /// A [`Job`] that goes on from a [`Checkpoint`]. A run with no seed takes the checkpoint's.
    ///
    /// # Errors
    /// The checkpoint must be sound, and from a run with the same settings, except that the
    /// budget may now be larger and the tolerance stricter.
    pub fn resume<'e, Y: Output, E: Estimator<Y> + ?Sized>(
        &self,
        estimator: &'e E,
        checkpoint: Checkpoint,
    ) -> Result<Job<'e, E, Y>, Error> {
        let (record, settings) = self.opened(estimator, checkpoint)?;
        Ok(Job::new(
            estimator,
            record.into_driver(estimator.kernel().problem(), settings),
            &self.label,
        ))
    }

    /// A [`Job`] for part `index`, from zero, of `count`. Run it anywhere, and pass its
    /// checkpoint to [`merge`](Self::merge).
    ///
    /// Every part repeats the set-up. That of [`Method::Adaptive`](crate::Method::Adaptive) takes most
    /// of the budget, so name another method to divide a costly integral of one dimension.
    ///
    /// # Errors
    /// The run needs a seed, and cannot have a tolerance, since no part sees the whole error.
    ///
    /// ```
    /// use mcquad::{Run, instances};
    ///
    /// let (run, pi) = (Run::new(100_000).seed(7), instances::pi());
    /// let mut parts = Vec::new();
    /// for index in 0..3 {
    ///     let mut job = run.shard(&pi, index, 3)?;
    ///     job.run()?;
    ///     parts.push(job.checkpoint());
    /// }
    /// assert_eq!(run.merge(&pi, parts)?, run.estimate(&pi)?);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn shard<'e, Y: Output, E: Estimator<Y> + ?Sized>(
        &self,
        estimator: &'e E,
        index: u64,
        count: u64,
    ) -> Result<Job<'e, E, Y>, Error> {
        if index >= count {
            return Err(Error::invalid(
                "(index, count)",
                (index, count),
                "a shard's index must be below the count",
            ));
        }
        let seed = self.shared_seed()?;
        Ok(self.job(
            estimator,
            Settings {
                shard: (index, count),
                ..self.settings(estimator.kernel().problem(), || seed)?
            },
        ))
    }

    /// Joins finished shards, in any order, to the same bits as one process would give. It does
    /// not call the integrand.
    ///
    /// # Errors
    /// It names a shard that is missing, repeated or unfinished, and refuses one from another run.
    pub fn merge<Y: Output, E: Estimator<Y> + ?Sized>(
        &self,
        estimator: &E,
        shards: impl IntoIterator<Item = Checkpoint>,
    ) -> Result<Y::Estimate, Error> {
        self.shared_seed()?;
        let shards = shards
            .into_iter()
            .map(|shard| Ok(self.opened(estimator, shard)?.0))
            .collect::<Result<_, Error>>()?;
        Job::new(estimator, shards::join(estimator.kernel().problem(), shards)?, &self.label).run()
    }

    fn shared_seed(&self) -> Result<u64, Error> {
        if let Some(tolerance) = self.rel_tol.or(self.abs_tol) {
            return Err(Error::invalid(
                "tolerance",
                tolerance,
                "shards run to their budget, without a tolerance",
            ));
        }
        self.seed.ok_or_else(|| Error::invalid("seed", self.seed, "shards need a seed in common"))
    }

    fn settings(
        &self,
        problem: &Problem,
        default_seed: impl FnOnce() -> u64,
    ) -> Result<Settings, Error> {
        problem.check_method()?;
        let settings = Settings::new(
            "max_evaluations",
            self.max_evaluations,
            self.seed.unwrap_or_else(default_seed),
        )?;
        if let Some(least) = self.min_evaluations.filter(|&least| least > self.max_evaluations) {
            return Err(Error::invalid("min_evaluations", least, "it must not exceed the budget"));
        }
        let least = self.min_evaluations.unwrap_or_else(|| auto::min_evaluations(problem));
        Ok(Settings {
            tolerance: Tolerance::new(self.rel_tol, self.abs_tol, self.level, least)?,
            ..settings
        })
    }

    fn job<'e, Y: Output, E: Estimator<Y> + ?Sized>(
        &self,
        estimator: &'e E,
        settings: Settings,
    ) -> Job<'e, E, Y> {
        let Evaluator { problem, outputs, .. } = estimator.kernel().evaluator;
        Job::new(estimator, Driver::new(problem, outputs, settings), &self.label)
    }

    /// What a checkpoint holds, if it fits this run, and the settings under which it goes on.
    fn opened<Y: Output, E: Estimator<Y> + ?Sized>(
        &self,
        estimator: &E,
        checkpoint: Checkpoint,
    ) -> Result<(Record, Settings), Error> {
        let Evaluator { problem, outputs, .. } = estimator.kernel().evaluator;
        let record = checkpoint.open(problem, outputs)?;
        let settings = Settings {
            shard: record.settings.shard,
            ..self.settings(problem, || record.settings.seed)?
        };
        record.check_fits(&self.label, &settings)?;
        Ok((record, settings))
    }
}
