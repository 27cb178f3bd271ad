//! A look far into the tails of normal variables, for a rare event on a background.
//!
//! Plain points show nothing of such an event. Once values that are like theirs count as zero, it is
//! an event like any other.

use super::design_point::{BISECTIONS, crossings};
use super::starts::{Starts, WIDENING};
use crate::set_up::{Halt, LN_ZERO, Target};

use crate::domain::Block;
use crate::math::linear::scaled;
use crate::math::ln;
use crate::set_up::{Search, largest_size};

/// The background ends at this many times the largest size that plain points have met.
const BACKGROUND: f64 = 4.0;
/// Rays from the origin to so many of the points above it are tried.
const RAYS: usize = 4;

/// Looks at `len` widened points. If they meet an event, it leaves the terrain's floors above the
/// background, and returns the seeds.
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
