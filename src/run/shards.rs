//! Joining the shards of one run.

use std::collections::BTreeMap;

use super::checkpoint::{Record, require};
use super::soundness::impossible;
use crate::Error;
use crate::engine::{Driver, Results, Settings};
use crate::problem::Problem;

/// The driver of the whole run, from every one of its finished shards.
pub(super) fn join(problem: &Problem, mut shards: Vec<Record>) -> Result<Driver<'_>, Error> {
    shards.sort_by_key(|shard| shard.settings.shard);
    check_complete(&shards)?;
    let (settings, outputs) =
        (Settings { shard: (0, 1), ..shards[0].settings }, shards[0].identity.outputs);
    let states = shards
        .iter()
        .map(|shard| Some(&shard.cursor.as_ref()?.state).filter(|state| state.takeover.is_none()));
    let Some(states) = Option::<Vec<_>>::from_iter(states) else {
        let results = joined_results(shards, settings.budget)?;
        return Ok(Driver::taking_over(problem, outputs, settings, results));
    };
    for (index, state) in states.iter().enumerate() {
        require(state.set_up == states[0].set_up, || learned_otherwise(index))?;
    }
    let mut whole = shards.remove(0).into_driver(problem, settings);
    for cursor in shards.into_iter().filter_map(|shard| shard.cursor) {
        whole.state.accumulation.append(cursor.state.accumulation);
    }
    Ok(whole)
}

fn learned_otherwise(index: usize) -> String {
    format!("shard {index} learned other values than an earlier one, so its integrand differs")
}

fn check_complete(shards: &[Record]) -> Result<(), Error> {
    require(!shards.is_empty(), || "there are no shards to merge".to_owned())?;
    let count = shards[0].settings.shard.1;
    for (expected, shard) in (0..).zip(shards) {
        let (index, own_count) = shard.settings.shard;
        require(own_count == count, || {
            format!("shard {index} is one of {own_count}, not of {count}")
        })?;
        require(index >= expected, || format!("shard {index} of {count} is repeated"))?;
        require(index == expected, || format!("shard {expected} of {count} is missing"))?;
        require(shard.results.remaining == 0, || {
            format!("shard {index} of {count} is unfinished")
        })?;
    }
    require(shards.len() as u64 == count, || {
        format!("shard {} of {count} is missing", shards.len())
    })
}

/// For shards of which some were sampled by another revision.
fn joined_results(shards: Vec<Record>, budget: u64) -> Result<Results, Error> {
    let repeated = shards.iter().map(|shard| shard.results.repeated).max().unwrap_or(0);
    let mut whole = Results {
        evaluations: repeated,
        repeated,
        remaining: 0,
        stopped_early: false,
        segments: Vec::new(),
        bounds: Vec::new(),
    };
    let mut offsets = BTreeMap::new();
    for (index, Record { results, .. }) in shards.into_iter().enumerate() {
        let sum = whole.evaluations.checked_add(results.evaluations - results.repeated);
        whole.evaluations = sum.ok_or_else(|| impossible("count of evaluations"))?;
        for segment in results.segments.iter().filter(|segment| !segment.counts.is_empty()) {
            let first = offsets.entry(segment.design).or_insert_with(|| segment.offsets.clone());
            require(*first == segment.offsets, || learned_otherwise(index))?;
        }
        whole.segments.extend(results.segments);
        whole.bounds.resize(
            whole.bounds.len().max(results.bounds.len()),
            [f64::NEG_INFINITY, f64::INFINITY],
        );
        for ([least, most], own) in whole.bounds.iter_mut().zip(results.bounds) {
            (*least, *most) = (least.max(own[0]), most.min(own[1]));
        }
    }
    // A shard that was saved during the set-up spends its share of the rest of that too, on a set-up
    // of its own. Like any set-up that shards repeat, this does not count twice.
    whole.evaluations = whole.evaluations.min(budget);
    Ok(whole)
}
