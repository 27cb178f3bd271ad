//! Searches far into the tails of normal variables, for a rare event on top of a background.
//!
//! Plain points show nothing of such an event. Once values that are like theirs count as zero, it is
//! an event like any other.

use super::design_point::{BISECTIONS, crossings};
use super::starts::{Starts, WIDENING};
use crate::domain::Block;
use crate::math::linear::scaled;
use crate::math::ln;
use crate::set_up::{Halt, LN_ZERO, Search, Target, largest_size};

/// Values up to this many times the largest that plain points met count as background. The margin
/// allows for a background that grows.
const BACKGROUND: f64 = 4.0;
/// Rays from the origin to this many of the largest values are tested, at a dozen evaluations each.
const RAYS: usize = 4;

/// Evaluates `len` widened points. If they meet an event, it returns them as starts, and leaves the
/// target's floors above the background.
pub(super) fn rare_event(
    target: &mut Target,
    searched: &Search,
    len: usize,
) -> Result<Option<Starts>, Halt> {
    let floor = |row: &Vec<f64>| ln(BACKGROUND * largest_size(row)).max(LN_ZERO);
    target.ln_floors = searched.scores.iter().map(floor).collect();
    let mut starts = Starts::default();
    starts.search(target, len, WIDENING, false)?;
    for start in starts.largest(target.sides, RAYS) {
        let share = crossings(target, &[vec![0.0; start.len()]], &start)?[0];
        let ends = [share - 0.5f64.powi(BISECTIONS as i32), share].map(|own| scaled(own, &start));
        // A background that merely grows does so more slowly than the normal density falls.
        let outputs = target.sample(&Block::of_points(start.len(), &ends))?.outputs;
        if outputs.iter().any(|ln_densities| ln_densities[1] > ln_densities[0]) {
            return Ok(Some(starts));
        }
    }
    Ok(None)
}
