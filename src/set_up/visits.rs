//! Every point at which an exploration found a value, with the volume that the value may stand for.
//!
//! A value that a sampling density does not explain can cost the result at most its score divided
//! by the number of samples, and at most its own mass. The second bound tells a real feature from
//! the inside of an integrable pole.

use super::target::{LN_ZERO, LnValues, MOST_NUMBERS};
use crate::domain::{Axis, Block, Jacobians};
use crate::math::{ln, sort_by_key};

/// A value is dropped if, over the whole domain, it would add under e^−this of a known mass. That
/// is 10⁻¹⁶, which rounding would lose.
const LN_BELOW_ROUNDING: f64 = 37.0;

/// One point, in unconstrained coordinates.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub point: &'a [f64],
    /// One for each output.
    pub ln_densities: &'a [f64],
    pub ln_volume: f64,
}

impl Visit<'_> {
    /// The logarithm of the mass here that `count` samples of a proposal may miss.
    pub(crate) fn ln_risk(&self, output: usize, ln_proposal: f64, ln_count: f64) -> f64 {
        self.ln_densities[output] + self.ln_volume.min(-ln_proposal - ln_count)
    }
}

#[derive(Clone)]
pub(crate) struct Visits<'a> {
    sides: &'a [Axis],
    /// The coordinates, the log densities and the log volume of each visit in turn.
    numbers: Vec<f64>,
    stride: usize,
    /// The last point that was evaluated, even if it gave nothing.
    last: Vec<f64>,
    /// For each output, the logarithm of the largest mass that a visit stands for.
    ln_heaviest: Vec<f64>,
}

impl<'a> Visits<'a> {
    pub(crate) fn new(sides: &'a [Axis], outputs: usize) -> Self {
        let last = vec![f64::INFINITY; sides.len()];
        Self {
            sides,
            numbers: Vec::new(),
            stride: sides.len() + outputs + 1,
            last,
            ln_heaviest: vec![LN_ZERO / 2.0; outputs],
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.numbers.len() / self.stride
    }

    pub(crate) fn get(&self, index: usize) -> Visit<'_> {
        let (point, rest) =
            self.numbers[index * self.stride..][..self.stride].split_at(self.sides.len());
        Visit { point, ln_densities: &rest[..rest.len() - 1], ln_volume: rest[rest.len() - 1] }
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = Visit<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub(crate) fn push(&mut self, Visit { point, ln_densities, ln_volume }: Visit) {
        [point, ln_densities, &[ln_volume]].into_iter().for_each(|part| self.numbers.extend(part));
        self.ln_heaviest
            .iter_mut()
            .zip(ln_densities)
            .for_each(|(top, own)| *top = top.max(own + ln_volume));
        if self.numbers.len() > 2 * MOST_NUMBERS {
            self.keep_the_heavier_half();
        }
    }

    /// Adds the points of a block. A point stands for the volume of its own scale. Unless it
    /// `is_drawn` at random, it reaches no farther than the point before it, since an optimiser
    /// takes tiny steps into a pole.
    pub(crate) fn add(&mut self, block: &Block, ln_values: &LnValues, is_drawn: bool) {
        let (rows, mut point, mut ln_densities) = (&ln_values.outputs, Vec::new(), Vec::new());
        for (at, ln_plain) in ln_values.jacobians.ln_plain[..block.len].iter().enumerate() {
            let mut outputs = rows.iter().zip(&self.ln_heaviest);
            if outputs.all(|(row, heaviest)| row[at] - ln_plain < heaviest - LN_BELOW_ROUNDING) {
                continue;
            }
            point.clear();
            point.extend((0..block.axes).map(|axis| block.at(at, axis)));
            let before = |axis| if at > 0 { block.at(at - 1, axis) } else { self.last[axis] };
            let ln_shortfall =
                if is_drawn { 0.0 } else { ln_shortfall(self.sides, &point, before) };
            ln_densities.clear();
            ln_densities.extend(rows.iter().map(|row| row[at]));
            let ln_volume = ln_extent(self.sides, &point) + ln_shortfall;
            if ln_volume.is_finite() {
                self.push(Visit { point: &point, ln_densities: &ln_densities, ln_volume });
            }
        }
        if let Some(at) = block.len.checked_sub(1) {
            self.last.iter_mut().enumerate().for_each(|(axis, y)| *y = block.at(at, axis));
        }
    }

    /// Keeps those for which `is_kept` says so, given the index that each had.
    pub(crate) fn retain(&mut self, mut is_kept: impl FnMut(usize, Visit) -> bool) {
        let mut end = 0;
        for index in 0..self.len() {
            if is_kept(index, self.get(index)) {
                self.numbers.copy_within(index * self.stride..(index + 1) * self.stride, end);
                end += self.stride;
            }
        }
        self.numbers.truncate(end);
    }

    fn keep_the_heavier_half(&mut self) {
        let share = |Visit { ln_densities, ln_volume, .. }: Visit| {
            let seen =
                ln_densities.iter().zip(&self.ln_heaviest).filter(|(own, _)| **own > LN_ZERO);
            seen.map(|(own, top)| own + ln_volume - top).fold(LN_ZERO, f64::max)
        };
        let mut order = Vec::from_iter(self.iter().map(share).zip(0..));
        sort_by_key(&mut order, |own| -own.0);
        let mut is_kept = vec![false; order.len()];
        order[..order.len() / 2].iter().for_each(|&(_, index)| is_kept[index] = true);
        self.retain(|index, _| is_kept[index]);
    }

    pub(crate) fn block(&self) -> (Block, Jacobians) {
        let points = Vec::from_iter(self.iter().map(|visit| visit.point));
        let block = Block::of_points(self.sides.len(), &points);
        let jacobians = block.clone().constrain(self.sides);
        (block, jacobians)
    }
}

/// The logarithm of the volume of a point's own scale.
pub(crate) fn ln_extent(sides: &[Axis], point: &[f64]) -> f64 {
    ln_product(sides.iter().zip(point).map(|(side, &y)| side.extent(y)))
}

/// The logarithm of the share of that which the step from the point `before` it spans. An axis that
/// has not moved counts as the one that has moved least.
fn ln_shortfall(sides: &[Axis], point: &[f64], before: impl Fn(usize) -> f64) -> f64 {
    let steps = sides.iter().zip(point).enumerate();
    let shares =
        steps.map(|(axis, (side, &y))| ((y - before(axis)).abs() / side.extent(y)).min(1.0));
    let least = shares.clone().filter(|&share| share > 0.0).reduce(f64::min).unwrap_or(0.0);
    ln_product(shares.map(|share| share.max(least)))
}

/// It takes a logarithm only where the product would leave the range of floats.
fn ln_product(factors: impl Iterator<Item = f64>) -> f64 {
    let (sum, product) = factors.fold((0.0, 1.0), |(sum, product): (f64, f64), factor| {
        let next = product * factor;
        if next.is_normal() { (sum, next) } else { (sum + ln(product), factor) }
    });
    sum + ln(product)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_list_keeps_its_heaviest_visits() {
        let (sides, point) = ([Axis::NORMAL; 1_000], [0.0; 1_000]);
        let mut visits = Visits::new(&sides, 1);
        for index in 0..20_000 {
            let ln_density = if index % 100 == 0 { 0.0 } else { -f64::from(index) };
            visits.push(Visit { point: &point, ln_densities: &[ln_density], ln_volume: 0.0 });
        }
        assert!(visits.numbers.len() <= 2 * MOST_NUMBERS);
        assert_eq!(visits.iter().filter(|visit| visit.ln_densities == [0.0]).count(), 200);
    }

    #[test]
    fn a_step_spans_its_own_box() {
        let (sides, point) = ([Axis::NORMAL; 3], [0.0; 3]);
        let volume = |before: [f64; 3]| {
            (ln_extent(&sides, &point) + ln_shortfall(&sides, &point, |axis| before[axis])).exp()
        };
        assert!((volume([0.1, -1e-9, 50.0]) / 2.5e-10 - 1.0).abs() < 1e-12);
        assert!((volume([0.0, 0.01, 0.0]) / 1e-6 - 1.0).abs() < 1e-12);
        assert_eq!(volume(point), 0.0);
    }
}
