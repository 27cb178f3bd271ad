//! The directions along which a function of normal variables changes most: its active subspace
//! (Constantine 2015). They are rotated onto the first axes, where Sobol points are most even
//! (Liu and Owen 2023).

use crate::domain::{Block, Frame};
use crate::math::linear::{along, dot, eigen, normalised};
use crate::set_up::{Halt, Target};

/// This many gradients are taken first. They show whether any directions lead.
const FIRST_GRADIENTS: usize = 4;
/// If some do, gradients are taken up to this many, which is two for each direction that may be kept.
const MOST_GRADIENTS: usize = 32;
/// The two largest eigenvalues of the first gradients must have this share of the trace. For unrelated
/// gradients they have about half.
const LEADING_SHARE: f64 = 0.9;
/// Some points lie where the integrand is flat, so this many are drawn for each gradient.
const CANDIDATES: usize = 4;
/// The step of a forward difference: small, and still far above the rounding of an `f32`.
const STEP: f64 = 1e-3;
/// The differences that are evaluated at once, so that memory does not grow as the square of the axes.
const AT_ONCE: usize = 128;
/// Each direction costs two operations for each axis of each sample.
const MOST_DIRECTIONS: usize = 16;
/// A direction with less than this share of the trace is not worth that cost.
const LEAST_SHARE: f64 = 1e-5;
/// If an eigenvalue of the first gradients has less than this share, they already span the subspace.
const RANK_DEFICIENT: f64 = 1e-10;

/// The rotation, unless the budget or the integrand allows none.
pub(super) fn rotation(target: &mut Target) -> Result<Option<Frame>, Halt> {
    let axes = target.axes();
    let affordable = (target.left as usize / (axes + CANDIDATES)).min(MOST_GRADIENTS);
    if affordable < FIRST_GRADIENTS {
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
        // The gradients cycle through the outputs, and are normalised so that each counts the same.
        let (output, frame, mut rises) =
            (gradients.len() % values.len(), Frame::at(points.point(at)), Vec::new());
        for first in (0..axes).step_by(AT_ONCE) {
            let mut steps = Block::zeros(axes, AT_ONCE.min(axes - first));
            (0..steps.len).for_each(|at| *steps.at_mut(at, first + at) = STEP);
            let stepped = target.values(&frame.placed(steps))?;
            rises.extend(stepped[output].iter().map(|own| own - values[output][at]));
        }
        gradients.extend(normalised(rises));
        if gradients.len() == FIRST_GRADIENTS {
            let shares = Vec::from_iter(principal(&gradients).into_iter().map(|(share, _)| share));
            if shares[0] + shares[1] < LEADING_SHARE {
                return Ok(None);
            } else if shares[FIRST_GRADIENTS - 1] < RANK_DEFICIENT {
                break;
            }
        }
    }
    let mut frame = Frame::at(vec![0.0; axes]);
    let directions = principal(&gradients).into_iter().take(MOST_DIRECTIONS.min(axes - 1));
    for (axis, (_, direction)) in
        directions.take_while(|(share, _)| *share > LEAST_SHARE).enumerate()
    {
        frame.turn(axis, &direction);
    }
    Ok((!frame.steps.is_empty()).then_some(frame))
}

/// The singular vectors of some unit vectors, each with its eigenvalue's share of the trace, largest first.
fn principal(vectors: &[Vec<f64>]) -> Vec<(f64, Vec<f64>)> {
    let products = vectors.iter().map(|a| vectors.iter().map(|b| dot(a, b)).collect());
    let combined = |(value, factors): (f64, Vec<f64>)| {
        let terms = vectors.iter().zip(factors);
        let sum = terms.fold(vec![0.0; vectors[0].len()], |sum, (own, by)| along(&sum, by, own));
        (value / vectors.len() as f64, sum)
    };
    eigen(products.collect()).into_iter().map(combined).collect()
}
