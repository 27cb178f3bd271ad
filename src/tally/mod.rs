//! Mergeable summaries of scores.

mod forest;
mod moments;

pub(crate) use forest::Forest;
pub(crate) use moments::{Moments, replicate_counts};

use crate::Error;
use crate::simd::*;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tally {
    pub count: u64,
    pub outputs: Vec<Moments>,
    /// For each of [`pairs`], the sum of products of the two outputs' deviations, in their units.
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub products: Vec<f64>,
}

/// Each pair of different outputs, once.
pub(crate) fn pairs(outputs: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..outputs).flat_map(|later| (0..later).map(move |earlier| (earlier, later)))
}

impl Tally {
    /// Tallies at least one sample. `outermost` holds the indices of samples, counted from `first`.
    pub(crate) fn of(
        scores: &[f64],
        outputs: usize,
        replicates: usize,
        first: u64,
        outermost: &[u64],
    ) -> Result<Self, Error> {
        let count = scores.len() / outputs;
        let moments = |column: &[f64]| {
            Moments::of(column, replicates, outermost.iter().map(|index| (index - first) as usize))
        };
        if outputs == 1 {
            return Ok(Self {
                count: count as u64,
                outputs: vec![moments(scores)?],
                products: Vec::new(),
            });
        }
        let mut columns: Vec<Vec<f64>> = (0..outputs)
            .map(|output| scores.chunks_exact(outputs).map(|sample| sample[output]).collect())
            .collect();
        let all = columns.iter().map(|column| moments(column)).collect::<Result<Vec<_>, _>>()?;
        for (column, moments) in columns.iter_mut().zip(&all) {
            let (per_unit, mean) = (moments.unit().recip(), moments.sum / count as f64);
            column.iter_mut().for_each(|score| *score = *score * per_unit - mean);
            column.resize(count.next_multiple_of(LANES), 0.0);
        }
        let products = pairs(outputs).map(|(i, j)| dot(&columns[i], &columns[j])).collect();
        Ok(Self { count: count as u64, outputs: all, products })
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        let counts = [self.count as f64, other.count as f64];
        self.count += other.count;
        if let [only] = &mut self.outputs[..] {
            only.absorb(&other.outputs[0], counts);
            return;
        }
        let both = self.outputs.iter_mut().zip(&other.outputs);
        let merges: Vec<_> = both.map(|(own, other)| own.absorb(other, counts)).collect();
        for ((own, &theirs), (i, j)) in
            self.products.iter_mut().zip(&other.products).zip(pairs(merges.len()))
        {
            *own = merges[i].products(&merges[j], [*own, theirs], counts);
        }
    }

    /// Whether `count` samples could have given this tally.
    pub(crate) fn is_possible(&self, count: u64, outputs: usize, replicates: usize) -> bool {
        let possible = |moments: &Moments| {
            let Moments { min, max, sum, squares, outermost, .. } = *moments;
            let (low, high, count) = (min / moments.unit(), max / moments.unit(), count as f64);
            let slack = 1e-9 * high.max(-low);
            let range = high - low + slack;
            [min, max, outermost].iter().chain(&moments.replicates).all(|number| number.is_finite())
                && (min <= max && outermost >= 0.0)
                && (low - slack..=high + slack).contains(&(sum / count))
                && (0.0..=range * range).contains(&(squares / count))
                && moments.replicates.len() == if replicates > 1 { replicates } else { 0 }
        };
        self.count == count
            && self.outputs.len() == outputs
            && self.outputs.iter().all(possible)
            && self.products.len() == pairs(outputs).count()
            && self.products.iter().all(|product| product.is_finite())
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    vectorised!(simd => {
        let mut sum = splat(simd, 0.0);
        for (a, b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
            sum += load(simd, a) * load(simd, b);
        }
        total(sum)
    })
}
