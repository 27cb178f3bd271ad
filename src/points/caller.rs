//! The caller's own generator, guarded against one that is stuck.

use std::convert::Infallible;

use rand::rand_core::utils::fill_bytes_via_next_word;
use rand::{Rng, TryRng};

use super::key::GOLDEN_GAMMA;

/// In a batch of a billion 32-bit draws, a working generator repeats itself this often once in
/// 200,000 batches; in one of a million, never.
const STUCK_AFTER: u64 = 5;

/// Passes the caller's numbers through, for one batch. Once they are stuck it supplies others,
/// because a rejection sampler would otherwise never return, and the run then ends in an error.
pub(crate) struct CallerRng<'r, R: ?Sized> {
    rng: &'r mut R,
    last: u64,
    repeats: u64,
}

impl<'r, R: Rng + ?Sized> CallerRng<'r, R> {
    pub(crate) fn new(rng: &'r mut R) -> Self {
        Self { rng, last: 0, repeats: 0 }
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.repeats >= STUCK_AFTER
    }

    /// A bulk draw cannot hang, so it checks only its last few words.
    pub(crate) fn fill(&mut self, words: &mut [u64]) {
        words.fill_with(|| self.rng.next_u64());
        for &word in words.iter().rev().take(STUCK_AFTER as usize + 1) {
            self.watch(word);
        }
    }

    #[inline(always)]
    fn watch(&mut self, word: u64) -> u64 {
        if word != std::mem::replace(&mut self.last, word) {
            return word;
        }
        // There is no real call here, so that an estimator's loop stays small enough to inline.
        seldom();
        self.repeats += 1;
        word.wrapping_add(self.repeats.saturating_sub(STUCK_AFTER).wrapping_mul(GOLDEN_GAMMA))
    }
}

#[cold]
#[inline]
fn seldom() {}

impl<R: Rng + ?Sized> TryRng for CallerRng<'_, R> {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        let word = self.rng.next_u32();
        Ok(self.watch(word.into()) as u32)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let word = self.rng.next_u64();
        Ok(self.watch(word))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}
