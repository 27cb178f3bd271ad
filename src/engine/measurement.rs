//! The shape of a measurement: its replicates, and the passes that extend them.

use std::ops::Range;

use crate::simd::LANES;

/// Student's t needs about a dozen replicates. More, each with fewer points, converge more slowly.
const REPLICATES: u64 = 12;
/// A measurement has from one to two dozen, and so about this many.
pub(crate) const TYPICAL_REPLICATES: u64 = 16;
/// A third of them may go to the set-up, so that it does not halve the points of the others.
const LEAST_REPLICATES: u64 = 8;
/// Below this budget there are too few points for a dozen replicates of eight.
pub(crate) const LEAST_FOR_REPLICATES: u64 = 100;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Measurement {
    /// The evaluations before it.
    pub start: u64,
    /// None for independent points.
    pub replicates: usize,
    /// The points of each replicate in the first pass.
    pub planned_points: u64,
    /// The replicates that this pass samples.
    pub pass: Range<usize>,
    /// The points that they had before it. A later pass doubles them.
    pub first_point: u64,
}

pub(crate) fn floor_power_of_two(number: u64) -> u64 {
    1 << number.max(1).ilog2()
}

impl Measurement {
    pub(crate) fn independent(start: u64) -> Self {
        Self { start, replicates: 0, planned_points: 0, pass: 0..0, first_point: 0 }
    }

    /// Replicates for what is `left` of the `available` budget. A sequence is at its best at a
    /// power of two points, so the replicates take up the slack.
    pub(crate) fn replicated(start: u64, available: u64, left: u64) -> Self {
        let most = (available / REPLICATES).min(left / LEAST_REPLICATES);
        Self::of_points(start, floor_power_of_two(most).max(LANES as u64), left)
    }

    /// As many replicates of so many points as what is `left` allows.
    pub(crate) fn of_points(start: u64, planned_points: u64, left: u64) -> Self {
        let replicates = (left / planned_points) as usize;
        Self { start, replicates, planned_points, pass: 0..replicates, first_point: 0 }
    }

    /// The points that this pass gives each of its replicates.
    pub(super) fn points(&self) -> u64 {
        self.planned_points.max(self.first_point)
    }

    /// The samples in this pass.
    pub(super) fn len(&self) -> u64 {
        self.pass.len() as u64 * self.points()
    }

    /// The pass that doubles as many more replicates as `left` samples allow.
    pub(super) fn next_pass(&self, left: u64) -> Option<Self> {
        let (start, first_point) = match self.pass.end == self.replicates {
            true => (0, self.first_point + self.points()),
            false => (self.pass.end, self.first_point),
        };
        let count = left.checked_div(first_point)?.min((self.replicates - start) as u64) as usize;
        (count > 0).then_some(Self { pass: start..start + count, first_point, ..*self })
    }

    /// The samples in each replicate, once this pass has given its own `counts`.
    pub(super) fn counts(&self, counts: impl Iterator<Item = u64>) -> Vec<u64> {
        let mut all = vec![self.first_point; self.replicates];
        all[..self.pass.start].fill(2 * self.first_point);
        all[self.pass.clone()].iter_mut().zip(counts).for_each(|(all, count)| *all += count);
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::Layout;

    #[test]
    fn passes_double_the_replicates_in_turn_and_use_nine_tenths_of_any_budget() {
        for budget in (10_000..400_000).step_by(7_919) {
            let mut measurement = Measurement::replicated(1_500, 10_000, 8_500);
            let mut spent = 1_500 + measurement.len();
            while let Some(next) = measurement.next_pass(budget - spent) {
                (spent, measurement) = (spent + next.len(), next);
            }
            let counts =
                measurement.counts(Layout::counts(measurement.len(), measurement.pass.len()));
            assert_eq!(1_500 + counts.iter().sum::<u64>(), spent);
            assert!(counts.iter().all(|count| count.is_power_of_two() && 2 * count >= counts[0]));
            assert!(10 * spent >= 9 * budget);
        }
    }
}
