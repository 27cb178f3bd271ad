//! Finds where a boundary layer ends.
//!
//! A wide search may meet a layer very near to a bound, where the value stands for almost no
//! volume. The mass lies at the layer's inner edge, which bisection finds, one axis at a time.
//! Depth is the logarithm of nearness to the bound.

use crate::domain::{Axis, Frame};
use crate::set_up::{Halt, Target, Visit, ln_extent};

/// A typical point is this many widths from the mode on each axis, so it avoids a pole at the mode.
const TYPICAL: f64 = 0.57;
/// Floats next to a bound of 1 run out just past this depth, and a pole looks level beyond it.
const DEEPEST: f64 = 33.0;
/// A layer has ended where its log value is this far below the power law that it follows deep down.
const SHORTFALL: f64 = 1.0;
/// Bisection places the edge to within this depth, a factor of 2.
const BRACKET: f64 = 0.7;
/// Following takes about this many evaluations for each axis.
pub(super) const STEPS: usize = 6;

/// A layer in which one output is a product of powers of the distances to the bounds.
pub(super) struct Layer {
    output: usize,
    /// The logarithm of its value, less what its powers add.
    ln_value: f64,
    sides: Vec<Side>,
}

/// A layer along one axis. Its depths start from a typical point.
struct Side {
    axis: usize,
    origin: f64,
    sign: f64,
    /// The depth at which it ends, or 0 if it does not.
    end: f64,
    power: f64,
}

impl Layer {
    /// Whether a visit lies within it, and has no larger a value than it would.
    pub(super) fn holds(&self, sides: &[Axis], visit: Visit, ln_jacobian: f64) -> bool {
        let mut ln_value = self.ln_value;
        for &Side { axis, origin, sign, end, power } in &self.sides {
            let depth = (sign * (sides[axis].ln_distance(visit.point[axis]) - origin)).max(0.0);
            if depth < end {
                return false;
            }
            ln_value += power * depth;
        }
        visit.ln_densities[self.output] - ln_jacobian < ln_value + SHORTFALL
    }
}

/// Moves from a visit, given with its log Jacobian, towards a `mode` for as long as the output
/// keeps its value. It records every point on the way.
pub(super) fn follow_inward(
    target: &mut Target,
    (start, ln_jacobian): (Visit, f64),
    output: usize,
    mode: &Frame,
) -> Result<Layer, Halt> {
    let (mut point, sides) = (start.point.to_vec(), target.sides);
    let ln_share = start.ln_volume - ln_extent(sides, &point);
    let mut ln_value_at = |point: &[f64]| {
        let (ln_densities, ln_jacobian) =
            target.visit_at(point, ln_extent(sides, point) + ln_share)?;
        Ok::<_, Halt>(ln_densities[output] - ln_jacobian)
    };
    let (mut ln_value, mut followed) = (start.ln_densities[output] - ln_jacobian, Vec::new());
    for (axis, (side, typical)) in
        sides.iter().zip(mode.point(&vec![TYPICAL; sides.len()])).enumerate()
    {
        let (y, origin) = (point[axis], side.ln_distance(typical));
        let start = side.ln_distance(y) - origin;
        if start.abs() < 1.0 + BRACKET {
            continue;
        }
        let mut at = |depth: f64| {
            point[axis] = side.at_ln_distance(origin + depth.copysign(start), y);
            ln_value_at(&point).map(|ln_value| (point[axis], ln_value))
        };
        let deepest = start.abs().min(DEEPEST);
        let mut last = if deepest < start.abs() { at(deepest)? } else { (y, ln_value) };
        // Only a power below 1 has a finite integral.
        let (ln_deepest, power) = (last.1, (last.1 - at(deepest - 1.0)?.1).clamp(0.0, 1.0));
        // Most axes have no part in a layer, so the first step goes all of the way.
        let (mut inner, mut outer, mut depth) = (0.0, deepest, 0.0);
        while outer > inner + BRACKET {
            match at(depth)? {
                own if own.1 > ln_deepest - power * (deepest - depth) - SHORTFALL => {
                    (last, outer) = (own, depth)
                }
                _ => inner = depth,
            }
            depth = ((1.0 + inner) * (1.0 + outer)).sqrt() - 1.0;
        }
        (point[axis], ln_value) = last;
        followed.push(Side { axis, origin, sign: start.signum(), end: outer, power });
    }
    let ln_value = ln_value - followed.iter().map(|side| side.power * side.end).sum::<f64>();
    Ok(Layer { output, ln_value, sides: followed })
}
