//! Independent points: eight lanes of xoshiro256++, keyed through SplitMix64.

use std::ops::Range;

use super::key::{GOLDEN_GAMMA, mix};
use super::{PointSet, Spread};
use crate::batch::{Batch, CallerWords, STEP, Shape};
use crate::simd::*;

#[inline(always)]
fn rotate_left<S: Simd>(words: u64x8<S>, bits: u32) -> u64x8<S> {
    (words << bits) | (words >> (64 - bits))
}

#[derive(Clone, Copy)]
struct Xoshiro<S: Simd>([u64x8<S>; 4]);

impl<S: Simd> Xoshiro<S> {
    #[inline(always)]
    fn new(simd: S, seed: u64, skipped_steps: usize) -> Self {
        let mut state = [0; 4 * LANES];
        for (word, index) in state.iter_mut().zip(0u64..) {
            *word = mix(seed.wrapping_add(index.wrapping_mul(GOLDEN_GAMMA)));
        }
        let mut generator = Self([u64x8::splat(simd, 0); 4]);
        for (vector, lanes) in generator.0.iter_mut().zip(vectors(&mut state)) {
            *vector = u64x8::load_array_ref(simd, lanes);
        }
        for _ in 0..skipped_steps {
            generator.next();
        }
        generator
    }

    #[inline(always)]
    fn next(&mut self) -> u64x8<S> {
        let [a, b, c, d] = self.0;
        let (ca, db) = (c ^ a, d ^ b);
        self.0 = [a ^ db, b ^ ca, ca ^ (b << 17), rotate_left(db, 45)];
        rotate_left(a + d, 23) + a
    }
}

/// One word serves two coordinates, led by different halves of it. Each is uniform to 52 bits,
/// and the pair is uniform on a grid of 2³² by 2³² cells, finer than any run can resolve.
#[inline(always)]
fn place_step<S: Simd>(words: u64x8<S>, spread: Spread, [x, next_x]: &mut [[f64; LANES]; 2]) {
    spread.place(words).store_array(x);
    spread.place(rotate_left(words, 32)).store_array(next_x);
}

/// More generators than this would not stay in registers.
pub(crate) const FUSED_ROWS: usize = 3;

/// Fewer would spend more time starting loops than they gain.
pub(crate) const CHUNK: usize = 16 * STEP;

/// A few coordinates on each row.
#[repr(align(64))]
pub(crate) struct Chunk<const ROWS: usize = FUSED_ROWS>(pub [[f64; CHUNK]; ROWS]);

#[inline(always)]
fn steps(row: &mut [f64]) -> &mut [[[f64; LANES]; 2]] {
    vectors(row).as_chunks_mut().0
}

pub(crate) struct Independent<'a> {
    /// From [`derive_key`](super::derive_key), so that it has no neighbours.
    key: u64,
    /// Each batch of this many samples has generators of its own.
    capacity: usize,
    /// The first row to fill.
    first_row: usize,
    /// The ranges of the first rows. The others span (−1, 1).
    spreads: &'a [Spread],
    /// Whether the one row holds random words, in the bits of floats.
    is_raw: bool,
}

impl<'a> Independent<'a> {
    /// With no dimensions, each sample gets one word with which to seed its own draws.
    pub(crate) fn new(key: u64, dimension: usize, spreads: &'a [Spread]) -> Self {
        let capacity = Shape::new(dimension).capacity;
        Self { key, capacity, first_row: 0, spreads, is_raw: dimension == 0 }
    }

    /// For the rows from `first_row` on.
    pub(super) fn padding(key: u64, first_row: usize) -> Self {
        Self { first_row, ..Self::new(key, first_row, &[]) }
    }

    fn spread(&self, row: usize) -> Spread {
        self.spreads.get(row).copied().unwrap_or(Spread::CENTRED)
    }

    /// The generator of one row from sample `start`, which takes `words` words a step. A batch's
    /// generators take turns at one SplitMix64 stream.
    #[inline(always)]
    fn generator<S: Simd>(&self, simd: S, start: u64, row: usize, words: usize) -> Xoshiro<S> {
        let (batch, skipped) =
            (start >> self.capacity.ilog2(), start as usize & (self.capacity - 1));
        let key = mix(self.key.wrapping_add(batch.wrapping_mul(GOLDEN_GAMMA)));
        let seed = key.wrapping_add(GOLDEN_GAMMA.wrapping_mul((4 * LANES * row) as u64));
        Xoshiro::new(simd, seed, skipped / STEP * words)
    }

    /// Hands `each` the coordinates that `fill` gives `samples` on the first `rows` rows, with their
    /// count. They come so few at a time that drawing overlaps with whatever `each` does.
    #[inline(always)]
    pub(crate) fn for_each_chunk<S: Simd>(
        &self,
        simd: S,
        rows: usize,
        samples: Range<u64>,
        mut each: impl FnMut(&Chunk, usize),
    ) {
        let (mut chunk, spreads) =
            (Chunk([[0.0; CHUNK]; FUSED_ROWS]), [0, 1, 2].map(|row| self.spread(row)));
        let mut generators = [Xoshiro([u64x8::splat(simd, 0); 4]); FUSED_ROWS];
        for start in samples.clone().step_by(CHUNK) {
            if start & (self.capacity as u64 - 1) == 0 {
                for (row, generator) in generators.iter_mut().enumerate().take(rows) {
                    *generator = self.generator(simd, start, row, 1);
                }
            }
            for step in 0..CHUNK / STEP {
                for row in 0..rows {
                    place_step(
                        generators[row].next(),
                        spreads[row],
                        &mut steps(&mut chunk.0[row])[step],
                    );
                }
            }
            each(&chunk, (samples.end - start).min(CHUNK as u64) as usize);
        }
    }

    fn fill_from(&self, caller: CallerWords, batch: &mut Batch) {
        let mut words = [0; 512];
        for row in self.first_row..batch.row_count {
            for part in batch.row_mut(row).0.chunks_mut(2 * words.len()) {
                let (words, spread) = (&mut words[..part.len() / 2], self.spread(row));
                caller(words);
                vectorised!(simd => for (step, words) in steps(part).iter_mut().zip(vectors(words)) {
                    place_step(u64x8::load_array_ref(simd, words), spread, step);
                });
            }
        }
    }

    pub(super) fn fill_rows(&self, batch: &mut Batch) {
        let start = batch.start;
        match batch.caller {
            _ if self.first_row >= batch.row_count => {}
            Some(_) if self.is_raw => {}
            Some(caller) => self.fill_from(caller, batch),
            None if self.is_raw => vectorised!(simd => {
                let mut generator = self.generator(simd, start, 0, 2);
                for lanes in vectors(batch.row_mut(0).0) {
                    generator.next().bitcast::<f64x8<_>>().store_array(lanes);
                }
            }),
            None => vectorised!(simd => for row in self.first_row..batch.row_count {
                // A large batch takes several generators in turn.
                let (mut start, mut rest, spread) = (start, batch.row_mut(row).0, self.spread(row));
                while !rest.is_empty() {
                    let own = self.capacity - (start as usize & (self.capacity - 1));
                    let (part, later) = rest.split_at_mut(own.min(rest.len()));
                    let mut generator = self.generator(simd, start, row, 1);
                    for step in steps(part) {
                        place_step(generator.next(), spread, step);
                    }
                    (start, rest) = (start + own as u64, later);
                }
            }),
        }
    }
}

impl PointSet for Independent<'_> {
    fn fill(&self, batch: &mut Batch) {
        batch.reset_weights();
        self.fill_rows(batch);
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn each_lane_is_rands_xoshiro256_plus_plus() {
        let mut ours = [[0; LANES]; 20];
        vectorised!(simd => {
            let mut generator = Xoshiro::new(simd, 7, 0);
            ours.iter_mut().for_each(|words| generator.next().store_array(words));
        });
        for lane in 0..LANES {
            let word = |row: usize| {
                mix(GOLDEN_GAMMA.wrapping_mul((row * LANES + lane) as u64).wrapping_add(7))
            };
            let seed = [0, 1, 2, 3].map(|row| word(row).to_le_bytes());
            let mut theirs = Xoshiro256PlusPlus::from_seed(seed.as_flattened().try_into().unwrap());
            assert!(ours.iter().all(|words| words[lane] == theirs.next_u64()));
        }
    }
}
