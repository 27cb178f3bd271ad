//! Pseudo-random numbers: eight lanes of xoshiro256++, keyed through SplitMix64.

use std::convert::Infallible;

use rand::TryRng;
use rand::rand_core::utils::fill_bytes_via_next_word;

use super::{FillWords, Spread, coordinates};
use crate::simd::*;

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's bijective finaliser.
#[inline(always)]
fn mix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// A key that is unrelated to `key`, to its neighbours, and to the key of any other `label`.
#[inline(always)]
pub(crate) fn derive_key(key: u64, label: u64) -> u64 {
    mix(mix(key ^ GOLDEN_GAMMA).wrapping_add(label.wrapping_mul(GOLDEN_GAMMA)))
}

/// A scalar generator that returns one random word, then wyrand's stream from that word.
///
/// Starting one costs nothing, so each sample of a user's estimator gets its own.
pub(crate) struct WyRand {
    next: u64,
    state: u64,
}

impl WyRand {
    #[inline(always)]
    pub(crate) fn new(random_word: u64) -> Self {
        Self { next: random_word, state: random_word }
    }

    #[inline(always)]
    pub(crate) fn word(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x2d35_8dcc_aa6c_78a5);
        let product = u128::from(self.state) * u128::from(self.state ^ 0x8bb8_4b93_962e_acc9);
        std::mem::replace(&mut self.next, product as u64 ^ (product >> 64) as u64)
    }
}

impl TryRng for WyRand {
    type Error = Infallible;

    #[inline(always)]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.word() >> 32) as u32)
    }

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.word())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

#[inline(always)]
fn rotate_left<S: Simd>(words: u64x8<S>, bits: u32) -> u64x8<S> {
    (words << bits) | (words >> (64 - bits))
}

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

    #[inline(always)]
    fn place_pair(
        &mut self,
        spreads: (Spread, Spread),
        x: &mut [f64; LANES],
        y: &mut [f64; LANES],
    ) {
        let words = self.next();
        spreads.0.place(words).store_array(x);
        spreads.1.place(rotate_left(words, 32)).store_array(y);
    }
}

/// Random coordinates are made this many samples at a time.
pub(crate) const STEP: usize = 2 * LANES;

/// A place in the random numbers of one batch of samples.
#[derive(Clone, Copy)]
pub(crate) struct Stream {
    key: u64,
    /// How many of the batch's steps to pass over.
    skip: usize,
}

fn steps(row: &mut [f64]) -> &mut [[[f64; LANES]; 2]] {
    vectors(row).as_chunks_mut().0
}

impl Stream {
    /// `stage_key` must come from [`derive_key`], so that it has no neighbours.
    pub(crate) fn new(stage_key: u64, batch: u64, skipped_samples: usize) -> Self {
        Self {
            key: mix(stage_key.wrapping_add(batch.wrapping_mul(GOLDEN_GAMMA))),
            skip: skipped_samples / STEP,
        }
    }

    /// The seed of one of the batch's generators. They take turns at one SplitMix64 stream.
    fn seed(self, generator: usize) -> u64 {
        self.key.wrapping_add(GOLDEN_GAMMA.wrapping_mul((4 * LANES * generator) as u64))
    }

    /// One word a sample, stored in the bits of a float.
    pub(crate) fn fill_words(self, out: &mut [f64]) {
        vectorised!(simd => {
            let mut generator = Xoshiro::new(simd, self.seed(0), 2 * self.skip);
            for lanes in vectors(out) {
                generator.next().bitcast::<f64x8<_>>().store_array(lanes);
            }
        });
    }

    /// Fills the first `len` places of each row of `stride` coordinates.
    ///
    /// One word serves two coordinates, led by different halves of it. Each is uniform to 52 bits,
    /// and the pair is uniform on a grid of 2³² by 2³² cells, finer than any run can resolve.
    pub(crate) fn fill_rows(
        self,
        rows: &mut [f64],
        stride: usize,
        len: usize,
        spread: impl Fn(usize) -> Spread,
    ) {
        for (rows, row) in rows.chunks_mut(2 * stride).zip((0..).step_by(2)) {
            match rows.split_at_mut(stride) {
                (only, []) => self.fill_lone_row(row, &mut only[..len], spread(row)),
                (first, second) => self.fill_two_rows(
                    row,
                    &mut first[..len],
                    second,
                    (spread(row), spread(row + 1)),
                ),
            }
        }
    }

    /// Two generators take turns, so that neither waits on its own last step.
    fn fill_two_rows(
        self,
        row: usize,
        first: &mut [f64],
        second: &mut [f64],
        spreads: (Spread, Spread),
    ) {
        vectorised!(simd => {
            let mut even = Xoshiro::new(simd, self.seed(row), self.skip);
            let (mut odd, spreads) = (Xoshiro::new(simd, self.seed(row + 1), self.skip), spreads);
            for ([x, next_x], [y, next_y]) in steps(first).iter_mut().zip(steps(second)) {
                even.place_pair(spreads, x, y);
                odd.place_pair(spreads, next_x, next_y);
            }
        });
    }

    /// With no second axis, consecutive vectors share the words.
    fn fill_lone_row(self, row: usize, only: &mut [f64], spread: Spread) {
        vectorised!(simd => {
            let (mut generator, spreads) = (Xoshiro::new(simd, self.seed(row), self.skip), (spread, spread));
            for [x, next_x] in steps(only) {
                generator.place_pair(spreads, x, next_x);
            }
        });
    }
}

/// Draws each of the coordinates `row[used]` from one word of the caller's generator.
pub(crate) fn fill_from_caller(caller: FillWords, row: &mut [f64], used: std::ops::Range<usize>) {
    let mut words = [0; 64];
    for part in row[used].chunks_mut(words.len()) {
        caller(&mut words[..part.len()]);
        for (place, &word) in part.iter_mut().zip(&words) {
            *place = f64::from_bits(word);
        }
    }
    vectorised!(simd => for lanes in vectors(row) {
        coordinates(load(simd, lanes).bitcast()).store_array(lanes);
    });
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn each_lane_is_rands_xoshiro256_plus_plus() {
        let mut ours = [0.0; 20 * LANES];
        Stream { key: 7, skip: 0 }.fill_words(&mut ours);
        for lane in 0..LANES {
            let word = |row: usize| {
                mix(GOLDEN_GAMMA.wrapping_mul((row * LANES + lane) as u64).wrapping_add(7))
            };
            let seed = [0, 1, 2, 3].map(|row| word(row).to_le_bytes());
            let mut theirs = Xoshiro256PlusPlus::from_seed(seed.as_flattened().try_into().unwrap());
            assert!(
                ours.iter()
                    .skip(lane)
                    .step_by(LANES)
                    .all(|word| word.to_bits() == theirs.next_u64())
            );
        }
    }
}
