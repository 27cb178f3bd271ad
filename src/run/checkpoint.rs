//! A run's saved state, and the checks on it before it is trusted.

use super::identity::Identity;
use crate::engine::{Driver, Results, Settings, State};
use crate::problem::Problem;
use crate::{Error, VegasMap};

/// All that a run needs to go on where it left off, from [`Job::checkpoint`](crate::Job::checkpoint).
///
/// With the `serde` feature it can be stored in [many formats](crate::manual::long_runs#formats),
/// and opens in every later release. The [manual](crate::manual::long_runs#the-checkpoint-format)
/// describes the fields.
///
/// ```
/// use mcquad::{Run, instances};
///
/// let pi = instances::pi();
/// let mut job = Run::new(10_000).seed(7).start(&pi)?;
/// job.run()?;
/// let longer = Run::new(30_000).seed(7);
/// assert_eq!(longer.resume(&pi, job.checkpoint())?.run()?, longer.estimate(&pi)?);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Checkpoint(pub(crate) Contents);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Contents {
    Record(Box<Record>),
    /// A version 1 file can be migrated only once its estimator is known.
    #[cfg(feature = "serde")]
    Version1(Box<crate::stored::checkpoint::Version1>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Record {
    pub label: String,
    pub identity: Identity,
    pub settings: Settings,
    pub results: Results,
    /// Absent if another revision of the sampling wrote it.
    pub cursor: Option<Cursor>,
}

/// What lets the same revision of the sampling go on to the same bits.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Cursor {
    pub state: State,
    /// A hash of the map that the estimator was given, if it was given one.
    pub map: u64,
}

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Checkpoint(otherwise())) }
}

fn map_hash(problem: &Problem) -> u64 {
    problem.map.as_ref().map_or(0, VegasMap::fingerprint)
}

impl Checkpoint {
    pub(crate) fn of(driver: &Driver, label: &str) -> Self {
        let (state, results) = (&driver.state, driver.results());
        // A run that took over finished work and added none stays as it was found.
        let is_idle = state.takeover.is_some_and(|takeover| takeover.end == state.set_up.first);
        let cursor = Cursor { state: state.clone(), map: map_hash(driver.problem) };
        Self(Contents::Record(Box::new(Record {
            label: label.to_owned(),
            identity: Identity::of(driver.problem, driver.outputs()),
            settings: driver.settings,
            results,
            cursor: (!is_idle).then_some(cursor),
        })))
    }

    /// Its contents, if they come from this problem.
    pub(crate) fn open(self, problem: &Problem, outputs: usize) -> Result<Record, Error> {
        let identity = Identity::of(problem, outputs);
        let record = match self.0 {
            Contents::Record(record) => *record,
            #[cfg(feature = "serde")]
            Contents::Version1(old) => old.migrate(problem, identity.clone())?,
        };
        record.identity.check_matches(&identity)?;
        record.check_sound(problem)?;
        require(
            record.cursor.as_ref().is_none_or(|cursor| cursor.map == map_hash(problem)),
            || "it comes from an estimator with another map".to_owned(),
        )?;
        Ok(record)
    }
}

impl Record {
    /// A resumed run may have a larger budget or a stricter tolerance, and no other change.
    pub(crate) fn check_fits(&self, label: &str, settings: &Settings) -> Result<(), Error> {
        let saved = self.settings;
        require(self.label == label, || format!("it is labelled {:?}, not {label:?}", self.label))?;
        require(saved.seed == settings.seed, || {
            format!("its seed is {}, not {}", saved.seed, settings.seed)
        })?;
        let count = saved.shard.1;
        require(
            saved.budget == settings.budget || (saved.budget < settings.budget && count == 1),
            || {
                format!(
                    "its budget is {}, not {}; only an unsharded run's may grow",
                    saved.budget, settings.budget
                )
            },
        )?;
        let keeps_tolerance = match (settings.tolerance, saved.tolerance) {
            (Some(new), Some(old)) => new.is_as_strict_as(&old) && count == 1,
            (new, old) => new == old,
        };
        require(keeps_tolerance, || {
            "a tolerance may be tightened, but not added, dropped or loosened".to_owned()
        })
    }

    pub(crate) fn into_driver(self, problem: &Problem, settings: Settings) -> Driver<'_> {
        let Self { identity, settings: saved, mut results, cursor, .. } = self;
        if let Some(cursor) = cursor {
            return Driver::resumed(problem, settings, cursor.state, results);
        }
        let has_ended = results.remaining == 0;
        if settings.shard.1 == 1
            && (!has_ended || settings.asks_more_than(&saved, results.evaluations))
        {
            results.remaining = settings.budget - results.evaluations;
        }
        Driver::taking_over(problem, identity.outputs, settings, results)
    }
}
