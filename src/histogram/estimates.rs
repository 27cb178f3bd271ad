//! The estimate in each bin of a histogram.
//!
//! The total has a control variate and the bins have none, so their sum differs from it by noise. In each
//! replicate, that gap is shared among the bins in proportion to their variances, as in least squares.

use super::Bins;
use crate::accumulate::{Moments, Sums};
use crate::report::{
    Interval, LEAST_REPLICATES, SAMPLES_AT_A_JUMP, SAMPLES_THAT_DIFFER, Segment, degrees_of_freedom,
};
use crate::simd::*;
use crate::{Caveat, Error, Estimate};

/// A few samples dominate a bin if fewer than this many copies of its largest score would give both its
/// sum and its variance.
const FEWEST_SAMPLES: f64 = 5.0;
/// A gap of more standard errors than this is not noise, but a part of the total that no sample could reach.
const WIDEST_GAP: f64 = 6.0;

/// For each bin: its sum, the variance of that, and the third moment, in units of its largest score.
/// It is the report's `Scatter` for many sums at once, so that the loops vectorise.
struct Spreads {
    sums: Vec<f64>,
    variances: Vec<f64>,
    cubes: Vec<f64>,
}

impl Spreads {
    /// `sums` is laid out as in [`Bins`], and `counts` holds the samples in each replicate.
    fn new(sums: &[f64], largest: &[f64], counts: &[u64]) -> Self {
        let (count, replicates) = (counts.iter().sum::<u64>() as f64, sampled(counts));
        let [mut totals, mut variances, mut cubes] = [(); 3].map(|()| vec![0.0; largest.len()]);
        let unbiasing = (replicates as f64 / (replicates as f64 - 1.0)).sqrt();
        vectorised!(_ => {
            for row in sums.chunks(largest.len()) {
                totals.iter_mut().zip(row).for_each(|(total, sum)| *total += sum);
            }
            for (row, &own) in sums.chunks(largest.len()).zip(counts) {
                let (share, bins) = (own as f64 / count, row.iter().zip(&totals).zip(largest));
                for (((sum, total), unit), (variance, cube)) in bins.zip(variances.iter_mut().zip(&mut cubes)) {
                    let deviation = (sum - share * total) / unit * unbiasing;
                    *variance += deviation * deviation;
                    *cube += deviation * deviation * deviation;
                }
            }
        });
        for variance in &mut variances {
            // Without replicates to go by, every sample may have been as large as the largest.
            let sampling = if replicates < LEAST_REPLICATES { count } else { *variance };
            // Replicates may all put the same number of points between two edges.
            *variance = sampling + SAMPLES_AT_A_JUMP * SAMPLES_AT_A_JUMP;
        }
        Self { sums: totals, variances, cubes }
    }
}

fn sampled(counts: &[u64]) -> usize {
    counts.iter().filter(|&&count| count > 0).count()
}

impl Segment {
    /// The estimate in each bin, or none if these sums are not of a histogram.
    pub(crate) fn bins(&self, sums: &Sums) -> Result<Vec<Estimate>, Error> {
        let Some(bins) = sums.bins.as_deref() else { return Ok(Vec::new()) };
        let (gaps, count) = (self.gaps(&sums.outputs[0], bins), sums.count as f64);
        let largest = bins.largest.iter().copied().fold(0.0, f64::max);
        let gap = Spreads::new(&gaps, &[largest], &self.counts);
        let unplaced =
            (gap.sums[0].abs() - WIDEST_GAP * gap.variances[0].sqrt() * largest).max(0.0);
        let shared = self.with_gaps(bins, &gaps, largest);
        let Spreads { sums, variances, cubes } = Spreads::new(&shared, &bins.largest, &self.counts);

        let plain = (sampled(&self.counts) as f64 - 1.0).max(1.0);
        let scaled = |sum: f64| self.scale.times(sum / count).rounded();
        let estimate = |(bin, &own): (usize, &f64)| {
            let (sum, variance) = (sums[bin], variances[bin]);
            let is_few = sum.abs() < FEWEST_SAMPLES * own
                && variance < FEWEST_SAMPLES + SAMPLES_AT_A_JUMP * SAMPLES_AT_A_JUMP;
            let (error, caveat) = match own {
                // An empty bin may yet get the largest score of any bin, or a score of 1 if all are empty.
                0.0 if largest == 0.0 => (SAMPLES_THAT_DIFFER, Some(Caveat::OnlyZeros)),
                0.0 => (SAMPLES_THAT_DIFFER * largest, Some(Caveat::OnlyZeros)),
                _ => (variance.sqrt() * own, is_few.then_some(Caveat::FewSamplesDominate)),
            };
            let degrees_of_freedom =
                degrees_of_freedom(plain, cubes[bin] / (variance * variance.sqrt()));
            let std_error = scaled(error + unplaced).abs().max(0f64.next_up());
            Estimate {
                interval: Interval::Student { degrees_of_freedom },
                caveat,
                ..Estimate::new(scaled(sum) + 0.0, std_error, self.method)
            }
        };
        let estimates = Vec::from_iter(bins.largest.iter().enumerate().map(estimate));
        let are_in_range = estimates.iter().all(|bin| bin.value.is_finite());
        if are_in_range { Ok(estimates) } else { Err(Error::Overflow) }
    }

    /// For each replicate, its sum for the total minus its sums for the bins.
    fn gaps(&self, total: &Moments, bins: &Bins) -> Vec<f64> {
        let replicates = total.replicates.iter().zip(&self.counts).zip(bins.sums.chunks(bins.bins));
        let gap = |((sum, &count), bins): ((&f64, &u64), &[f64])| {
            self.offsets[0] * count as f64 + sum * total.unit() - sum_of(bins, |sum| sum)
        };
        replicates.map(gap).collect()
    }

    /// The bins' sums, each with its share of its replicate's gap.
    fn with_gaps(&self, bins: &Bins, gaps: &[f64], largest: f64) -> Vec<f64> {
        let mut shares = Spreads::new(&bins.sums, &bins.largest, &self.counts).variances;
        for (share, &own) in shares.iter_mut().zip(&bins.largest) {
            *share = if own > 0.0 { *share * (own / largest) * (own / largest) } else { 0.0 };
        }
        let (all, mut sums) = (sum_of(&shares, |share| share), bins.sums.clone());
        for (row, gap) in sums.chunks_mut(bins.bins).zip(gaps).filter(|_| all > 0.0) {
            let gap = gap / all;
            row.iter_mut().zip(&shares).for_each(|(sum, share)| *sum += share * gap);
        }
        sums
    }
}
