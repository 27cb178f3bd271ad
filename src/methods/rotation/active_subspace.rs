//! The directions along which a function of normal variables changes most: its active subspace
//! (Constantine 2015). Turned onto the first axes, they get the best of a sequence (Liu and Owen 2022).

use crate::domain::{Block, Frame};
use crate::math::linear::{along, dot, eigen, normalised};
use crate::set_up::{Halt, Target};

/// Gradients are taken this many at first, and if a few directions lead, up to the second number.
const GRADIENTS: (usize, usize) = (4, 32);
/// Two directions must hold this share of their squares. With none in common, they hold about half.
const LEADS: f64 = 0.9;
/// Some points may lie where the integrand is flat, so this many times as many are looked at.
const CANDIDATES: usize = 4;
/// The step of a difference: small, and still far above the rounding of an `f32`.
const STEP: f64 = 1e-3;
/// As many as a batch holds, so that memory does not grow as the square of the axes.
const AT_ONCE: usize = 128;
/// Each direction costs two operations for each axis of each sample.
const MOST_DIRECTIONS: usize = 16;
/// One with less than this share of the gradients' squares is not worth that.
const NEGLIGIBLE: f64 = 1e-5;

/// The rotation, unless the budget or the integrand allows none.
pub(super) fn rotation(target: &mut Target) -> Result<Option<Frame>, Halt> {
    let axes = target.axes();
    let affordable = (target.left as usize / (axes + CANDIDATES)).min(GRADIENTS.1);
    if affordable < GRADIENTS.0 {
        return Ok(None);
    }
    let mut points = target.cube(axes, CANDIDATES * affordable);
    points.unconstrain(target.sides);
    let values = target.values_at_drawn(&points)?;
    // A value that others share is that of a flat part, such as a payoff of zero.
    let is_unique =
        |row: &Vec<f64>, at: usize| row.iter().filter(|&&own| own == row[at]).count() == 1;
    let sloped = (0..points.len).filter(|&at| values.iter().any(|row| is_unique(row, at)));
    let mut gradients = Vec::new();
    for at in sloped.take(affordable) {
        // Outputs take turns, and each gradient counts the same.
        let (output, frame, mut rises) =
            (gradients.len() % values.len(), Frame::at(points.point(at)), Vec::new());
        for first in (0..axes).step_by(AT_ONCE) {
            let mut steps = Block::zeros(axes, AT_ONCE.min(axes - first));
            (0..steps.len).for_each(|at| *steps.at_mut(at, first + at) = STEP);
            let stepped = target.values(&frame.placed(steps))?;
            rises.extend(stepped[output].iter().map(|own| own - values[output][at]));
        }
        gradients.extend(normalised(rises));
        if gradients.len() == GRADIENTS.0 {
            let shares = Vec::from_iter(principal(&gradients).into_iter().map(|(share, _)| share));
            if shares[0] + shares[1] < LEADS {
                return Ok(None);
            } else if shares[GRADIENTS.0 - 1] < NEGLIGIBLE * NEGLIGIBLE {
                break;
            }
        }
    }
    let mut frame = Frame::at(vec![0.0; axes]);
    let directions = principal(&gradients).into_iter().take(MOST_DIRECTIONS.min(axes - 1));
    for (axis, (_, direction)) in
        directions.take_while(|(share, _)| *share > NEGLIGIBLE).enumerate()
    {
        frame.turn(axis, &direction);
    }
    Ok((!frame.steps.is_empty()).then_some(frame))
}

/// The singular vectors of some unit vectors, with their shares of the squares, from the first down.
fn principal(vectors: &[Vec<f64>]) -> Vec<(f64, Vec<f64>)> {
    let products = vectors.iter().map(|a| vectors.iter().map(|b| dot(a, b)).collect());
    let combined = |(value, factors): (f64, Vec<f64>)| {
        let terms = vectors.iter().zip(factors);
        let sum = terms.fold(vec![0.0; vectors[0].len()], |sum, (own, by)| along(&sum, by, own));
        (value / vectors.len() as f64, sum)
    };
    eigen(products.collect()).into_iter().map(combined).collect()
}
