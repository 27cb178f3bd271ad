//! A run's saved state, and the checks on it before it is trusted.

use crate::Error;
use crate::driver::{Driver, Settings, State};
use crate::plan::Stage;
use crate::problem::Problem;

/// Covers the layout and also the sampling itself: a run can only resume on the same points.
const VERSION: u32 = 1;

/// All that a run needs to go on where it left off, from [`Job::checkpoint`](crate::Job::checkpoint).
///
/// With the `serde` feature it can be stored in any self-describing format, such as JSON, and
/// round-trips exactly. `docs/long-runs.md` describes the fields.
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
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct Checkpoint {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "known_version"))]
    version: u32,
    label: String,
    fingerprint: u64,
    outputs: usize,
    pub(crate) settings: Settings,
    state: State,
}

#[cfg(feature = "serde")]
fn known_version<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match serde::Deserialize::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(serde::de::Error::custom(format!(
            "unknown checkpoint version {other}: this release reads version {VERSION}"
        ))),
    }
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Checkpoint(otherwise())) }
}

impl Checkpoint {
    pub(crate) fn of(driver: &Driver, label: &str) -> Self {
        Self {
            version: VERSION,
            label: label.to_owned(),
            fingerprint: driver.problem.fingerprint(),
            outputs: driver.sampler.outputs(),
            settings: driver.settings,
            state: driver.state.clone(),
        }
    }

    /// The driver that goes on from here under `settings`, which may ask for more than before.
    pub(crate) fn into_driver<'p>(
        self,
        problem: &'p Problem,
        outputs: usize,
        label: &str,
        settings: Settings,
    ) -> Result<Driver<'p>, Error> {
        let saved = self.settings;
        require(self.label == label, || format!("it is labelled {:?}, not {label:?}", self.label))?;
        require(saved.seed == settings.seed, || {
            format!("its seed is {}, not {}", saved.seed, settings.seed)
        })?;
        require((self.fingerprint, self.outputs) == (problem.fingerprint(), outputs), || {
            "it comes from an estimator with other bounds, outputs or method".to_owned()
        })?;
        let (index, count) = saved.shard;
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
        })?;

        let impossible = |part: &'static str| move || format!("its {part} has impossible contents");
        let State { plan, ledger, next_check } = self.state;
        require(index < count, impossible("shard"))?;
        require(plan.is_possible(problem, outputs, saved.budget), impossible("plan"))?;
        let mut driver = Driver::at_stage(
            problem,
            outputs,
            Settings { shard: saved.shard, ..settings },
            plan,
            None,
        );
        let (design, samples, forest) = (driver.sampler.design, driver.samples(), &ledger.forest);
        let pending = (ledger.pending.len() / outputs) as u64;
        let ledger_is_possible = forest.is_possible(design.block_len(), outputs, design.replicates)
            && forest.start == samples.start
            && forest.end.checked_add(pending).is_some_and(|position| position <= samples.end)
            && if driver.keeps_scores() { forest.end == 0 } else { pending < design.block_len() }
            && ledger.pending.len().is_multiple_of(outputs)
            && ledger.pending.iter().all(|score| score.is_finite())
            && ledger.outermost.is_sorted()
            && ledger
                .outermost
                .iter()
                .all(|sample| (forest.end..forest.end + pending).contains(sample));
        require(ledger_is_possible, impossible("ledger"))?;
        (driver.state.ledger, driver.state.next_check) = (ledger, next_check);
        Ok(driver)
    }
}

/// Joins the drivers of every finished shard of one run into that of the whole run.
pub(crate) fn join_shards<'p>(mut shards: Vec<Driver<'p>>) -> Result<Driver<'p>, Error> {
    shards.sort_by_key(|shard| shard.settings.shard);
    let count = shards
        .first()
        .ok_or_else(|| Error::Checkpoint("there are no shards to merge".to_owned()))?
        .settings
        .shard
        .1;
    for (expected, shard) in (0..).zip(&shards) {
        let index = shard.settings.shard.0;
        require(shard.settings.shard.1 == count, || {
            format!("shard {index} is one of {}, not of {count}", shard.settings.shard.1)
        })?;
        require(index >= expected, || format!("shard {index} of {count} is repeated"))?;
        require(index == expected, || format!("shard {expected} of {count} is missing"))?;
        let is_finished = shard.stage == Stage::Measure && shard.position() == shard.samples().end;
        require(is_finished || shard.problem.volume.is_zero(), || {
            format!("shard {index} of {count} is unfinished")
        })?;
        require(shard.state.plan == shards[0].state.plan, || {
            format!("shard {index} learned other values than shard 0, so its integrand differs")
        })?;
    }
    require(shards.len() as u64 == count, || {
        format!("shard {} of {count} is missing", shards.len())
    })?;

    let mut whole = shards.remove(0);
    whole.settings.shard = (0, 1);
    for shard in shards {
        let (joined, next) = (&mut whole.state.ledger, shard.state.ledger);
        joined.forest.append(next.forest);
        (joined.pending, joined.outermost) = (next.pending, next.outermost);
    }
    Ok(whole)
}
