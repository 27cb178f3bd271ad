//! A look far into the tails of normal variables, for a rare event on a background.
//!
//! Plain points show nothing of such an event. Once values that are like theirs count as zero, it is
//! an event like any other.

use super::seeds::{Searched, Seeds, WIDENING};
use super::wall::{BISECTIONS, crossings};
use crate::adapt::terrain::{Halt, NOTHING, Terrain};

use crate::math::linear::scaled;
use crate::math::ln;
use crate::transform::Cloud;

/// The background ends at this many times the largest size that plain points have met.
const BACKGROUND: f64 = 4.0;
/// Rays from the origin to so many of the points above it are tried.
const RAYS: usize = 4;

/// Looks at `len` widened points. If they meet an event, it leaves the terrain's floors above the
/// background, and returns the seeds.
pub(super) fn rare_event(
    terrain: &mut Terrain,
    searched: Searched,
    len: usize,
) -> Result<Option<Seeds>, Halt> {
    let largest = |row: &Vec<f64>| row.iter().fold(0.0, |most, score| score.abs().max(most));
    let floor = |row| ln(BACKGROUND * largest(row)).max(NOTHING);
    terrain.ln_floors = searched.scores.iter().map(floor).collect();
    let mut seeds = Seeds::default();
    seeds.search(terrain, len, WIDENING, false)?;
    for seed in seeds.largest(terrain.sides, RAYS) {
        let share = crossings(terrain, &[vec![0.0; seed.len()]], &seed)?[0];
        let ends = [share - 0.5f64.powi(BISECTIONS as i32), share].map(|own| scaled(own, &seed));
        // A background that merely grows does so more slowly than the normal density falls.
        let outputs = terrain.sample(&Cloud::of_points(seed.len(), &ends))?.outputs;
        if outputs.iter().any(|heights| heights[1] > heights[0]) {
            return Ok(Some(seeds));
        }
    }
    Ok(None)
}
