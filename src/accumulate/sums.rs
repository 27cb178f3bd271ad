//! The moments of every output, and the products that give their covariance.

use super::Moments;
use crate::Error;
use crate::histogram::Bins;
use crate::simd::*;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Sums {
    pub count: u64,
    pub outputs: Vec<Moments>,
    /// For each of [`pairs`], the sum of products of the two outputs' deviations, in their units.
    /// Empty for replicates, whose own sums give the covariance, and if the pairs are too many.
    pub products: Vec<f64>,
    /// Present in the measurement of a histogram.
    pub bins: Option<Box<Bins>>,
}

/// Each pair of different outputs, once.
pub(crate) fn pairs(outputs: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..outputs).flat_map(|later| (0..later).map(move |earlier| (earlier, later)))
}

impl Sums {
    /// Tallies a row of at least one score for each output, from sample `first`. `outermost` holds
    /// the indices of some of the samples. `ordinary` holds, for each output or for none, the size up
    /// to which scores are no sign of a tail. Only if it `may_pair` does it keep products.
    pub(crate) fn of(
        rows: &[&[f64]],
        replicates: usize,
        first: u64,
        outermost: &[u64],
        ordinary: &[f64],
        may_pair: bool,
    ) -> Result<Self, Error> {
        let mut outputs = Vec::with_capacity(rows.len());
        for (output, row) in rows.iter().enumerate() {
            let ordinary = ordinary.get(output).copied().unwrap_or(0.0);
            outputs.push(
                Moments::unscaled(row, replicates).completed(row, first, outermost, ordinary)?,
            );
        }
        let has_products = may_pair && replicates == 0 && rows.len() > 1;
        let products = if has_products { products(rows, &outputs) } else { Vec::new() };
        Ok(Self { count: rows[0].len() as u64, outputs, products, bins: None })
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        let counts = [self.count as f64, other.count as f64];
        self.count += other.count;
        self.bins.iter_mut().zip(&other.bins).for_each(|(own, other)| own.absorb(other));
        let both = self.outputs.iter_mut().zip(&other.outputs);
        let merges = both.map(|(own, other)| own.absorb(other, counts));
        if self.products.is_empty() {
            return merges.for_each(drop);
        }
        let merges: Vec<_> = merges.collect();
        for ((own, &theirs), (i, j)) in
            self.products.iter_mut().zip(&other.products).zip(pairs(merges.len()))
        {
            *own = merges[i].products(&merges[j], [*own, theirs], counts);
        }
    }

    /// Numbers its replicates from `first`, among `total` of which the others have no samples.
    pub(crate) fn renumber(&mut self, first: usize, total: usize) {
        self.bins.iter_mut().for_each(|bins| bins.renumber(first, total));
        for moments in &mut self.outputs {
            moments.replicates.resize(total, 0.0);
            moments.replicates.rotate_right(first);
        }
    }
}

fn products(rows: &[&[f64]], outputs: &[Moments]) -> Vec<f64> {
    /// Few enough samples that a thousand outputs' deviations stay in the second cache.
    const AT_ONCE: usize = 128;
    let (count, mut sums) = (rows[0].len(), vec![0.0; pairs(rows.len()).count()]);
    let mut deviations = Aligned::new(rows.len() * AT_ONCE);
    vectorised!(simd => for first in (0..count).step_by(AT_ONCE) {
        let deviations = deviations.as_chunks_mut::<AT_ONCE>().0;
        for ((row, moments), deviations) in rows.iter().zip(outputs).zip(&mut *deviations) {
            let (per_unit, mean) = (moments.unit().recip(), moments.sum / count as f64);
            deviations[AT_ONCE.min(count - first)..].fill(0.0);
            for (deviation, score) in deviations.iter_mut().zip(&row[first..]) {
                *deviation = score * per_unit - mean;
            }
        }
        for (sum, (i, j)) in sums.iter_mut().zip(pairs(rows.len())) {
            let mut lanes = splat(simd, 0.0);
            for (a, b) in deviations[i].as_chunks().0.iter().zip(deviations[j].as_chunks().0) {
                lanes += load(simd, a) * load(simd, b);
            }
            *sum += total(lanes);
        }
    });
    sums
}
