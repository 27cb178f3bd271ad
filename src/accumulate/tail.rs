//! The largest scores on one side, from which the report judges how heavy a tail is.

use crate::simd::*;

/// Hill's estimate of a tail's index from this many scores is good to 6%.
const KEPT: usize = 256;
/// Scores are dealt into this many groups. Only those above the middle group's best can be among
/// the best half as many.
const GROUPS: usize = 8 * LANES;

#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tail {
    /// In falling order, and in no unit. Blocks with short tails add none.
    pub scores: Vec<f64>,
    /// The index of the sample that scored the first.
    pub farthest: u64,
}

impl Tail {
    /// The largest of `sign` × `scores`, which start at sample `first`. There is no tail if many
    /// of them reach `flat_top`.
    pub(super) fn of(scores: &[f64], sign: f64, first: u64, flat_top: f64) -> Self {
        // A late block expects few places among those kept, and offers four times that many.
        let expected = KEPT as u64 * scores.len() as u64 / (first + scores.len() as u64);
        let wanted = (4 * expected as usize).clamp(2, GROUPS / 2).min(scores.len());
        // Skipping a score between deals rotates the lanes, since a sequence keeps to one in each region.
        let mut best = [f64::MIN; GROUPS];
        vectorised!(_ => for group in scores.chunks(GROUPS + 1) {
            for (best, &score) in best.iter_mut().zip(group) {
                *best = if sign * score > *best { sign * score } else { *best };
            }
        });
        let threshold = *best.select_nth_unstable_by(wanted - 1, |a, b| b.total_cmp(a)).1;

        if threshold > flat_top && wanted > LANES {
            return Self::default();
        }
        let (mut above, mut farthest) = (Vec::with_capacity(2 * wanted), (threshold, first));
        vectorised!(_ => for (group, start) in scores.chunks(2 * LANES).zip((first..).step_by(2 * LANES)) {
            if group.iter().fold(false, |any, &score| any | (sign * score > threshold)) {
                let signed = group.iter().map(|score| sign * score).zip(start..);
                for (score, sample) in signed.filter(|(score, _)| *score > threshold) {
                    above.push(score);
                    farthest = if score > farthest.0 { (score, sample) } else { farthest };
                }
            }
        });
        if above.is_empty() {
            farthest.1 +=
                scores.iter().position(|score| sign * score == threshold).unwrap_or(0) as u64;
        }
        above.sort_unstable_by(|a, b| b.total_cmp(a));
        // At least `wanted` scores reach the threshold, so those that are missing equal it.
        above.resize(wanted, threshold);
        Self { scores: above, farthest: farthest.1 }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        if other.scores.is_empty() {
            return;
        }
        if other.scores.first() > self.scores.first() {
            self.farthest = other.farthest;
        }
        // Below its last score, either list may have left some out.
        let complete_from = self
            .scores
            .last()
            .into_iter()
            .chain(other.scores.last())
            .copied()
            .fold(f64::MIN, f64::max);
        self.scores.extend(&other.scores);
        // The stable sort merges two sorted runs in one pass.
        self.scores.sort_by(|a, b| b.total_cmp(a));
        self.scores
            .truncate(self.scores.partition_point(|&score| score >= complete_from).min(KEPT));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_the_largest_scores_and_knows_the_farthest() {
        for (len, levels) in [(5, 1_009), (70, 1_009), (1_000, 1_009), (1_000, 3)] {
            let scores: Vec<f64> = (0..len).map(|at| f64::from(at * at * 31 % levels)).collect();
            for sign in [-1.0, 1.0] {
                let mut sorted: Vec<f64> = scores.iter().map(|score| sign * score).collect();
                sorted.sort_by(|a, b| b.total_cmp(a));
                let tail = Tail::of(&scores, sign, 0, f64::INFINITY);
                assert_eq!(tail.scores, sorted[..scores.len().min(32)]);
                assert_eq!(sign * scores[tail.farthest as usize], sorted[0]);
            }
        }
    }
}
