//! Keys, and the small scalar generator that expands one.

use std::convert::Infallible;

use rand::TryRng;
use rand::rand_core::utils::fill_bytes_via_next_word;

use crate::batch::CallerWords;

pub(super) const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's bijective finaliser.
#[inline(always)]
pub(super) fn mix(word: u64) -> u64 {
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

/// Where a randomised sequence gets its scramble and its shifts.
#[derive(Clone, Copy)]
pub(crate) struct Randomness<'a> {
    pub key: u64,
    pub caller: Option<CallerWords<'a>>,
}

impl Randomness<'_> {
    /// Writes the words of the stream `label`, from its `skipped`-th on.
    pub(super) fn fill(self, label: usize, skipped: usize, words: &mut [u64]) {
        if let Some(caller) = self.caller {
            return caller(words);
        }
        let mut generator = WyRand::new(derive_key(!self.key, label as u64));
        for _ in 0..skipped {
            generator.word();
        }
        words.fill_with(|| generator.word());
    }
}
