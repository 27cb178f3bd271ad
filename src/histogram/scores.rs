//! What a histogram adds to the measurement: two rows of scores, and their tally.

use super::{Bins, Edges, Pending};
use crate::Error;
use crate::batch::{Batch, Values};
use crate::engine::{Stage, Transform};
use crate::simd::*;

/// The rows after the integrand's own: its observables, and its scores without a control variate, which
/// has no known integral over a bin.
pub(crate) const ROWS: usize = 2;

/// Writes the last of those rows, from values that have not been weighted yet.
pub(crate) fn weigh(
    batch: &Batch,
    dimension: usize,
    transform: Option<&dyn Transform>,
    values: &mut Values,
) -> Result<(), Error> {
    let (len, stride) = (values.len, values.stride);
    let (own, rest) = values.rows.split_at_mut(stride);
    let (observables, whole) = rest.split_at_mut(stride);
    let (own, observables, whole) = (&own[..len], &observables[..len], &mut whole[..len]);
    // A value that is ignored is NaN, and counts as zero.
    let is_lost = |(value, observable): (&f64, &f64)| (value.abs() > 0.0) & observable.is_nan();
    if !are_finite(observables)
        && let Some(sample) = own.iter().zip(observables).position(is_lost)
    {
        return Err(Error::NanObservable { x: batch.points(dimension).point(sample) });
    }
    match batch.weights.get(batch.used.clone()) {
        None => whole.copy_from_slice(own),
        Some(weights) => {
            vectorised!(_ => for ((whole, value), weight) in whole.iter_mut().zip(own).zip(weights) {
                *whole = value * weight;
            })
        }
    }
    let whole = &mut Values::new(len, whole, stride);
    transform.into_iter().for_each(|transform| transform.finish(batch, whole, true));
    Ok(())
}

/// The tally of those `rows`, from sample `first` of a stage.
pub(crate) fn tally(edges: &Edges, stage: &Stage, first: u64, rows: &[&[f64]]) -> Box<Bins> {
    let jumps = stage.plan.transform.iter().flat_map(|own| own.jumps(stage, first, rows[0].len()));
    let block =
        Pending { scores: rows[1].to_vec(), bins: edges.locate(rows[0]), jumps: jumps.collect() };
    Box::new(Bins::of(block, edges.bins(), stage.replicates()))
}
