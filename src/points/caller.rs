//! The caller's own generator, guarded against one that is stuck.

use std::convert::Infallible;

use rand::rand_core::utils::fill_bytes_via_next_word;
use rand::{Rng, TryRng};

use super::WyRand;

/// Fills a slice with words from the caller's generator.
pub(crate) type FillWords<'a> = &'a dyn Fn(&mut [u64]);

/// A working generator repeats itself this often in a row with probability 2⁻⁹⁶ at most.
const STUCK_AFTER: u32 = 3;

/// Passes the caller's numbers through. Once they are stuck it supplies others, because a
/// rejection sampler would otherwise never return, and the run then ends in an error.
pub(crate) struct CallerRng<'r, R: ?Sized> {
    rng: &'r mut R,
    last: u64,
    repeats: u32,
    escape: Option<WyRand>,
}

impl<'r, R: Rng + ?Sized> CallerRng<'r, R> {
    pub(crate) fn new(rng: &'r mut R) -> Self {
        Self { rng, last: 0, repeats: 0, escape: None }
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.escape.is_some()
    }

    /// A bulk draw cannot hang, so it checks only its last few words.
    pub(crate) fn fill(&mut self, words: &mut [u64]) {
        words.fill_with(|| self.rng.next_u64());
        for &word in words.iter().rev().take(2 * STUCK_AFTER as usize) {
            self.watch(word);
        }
    }

    #[inline]
    fn watch(&mut self, word: u64) -> u64 {
        if word == std::mem::replace(&mut self.last, word) {
            return self.repeated(word);
        }
        self.repeats = 0;
        word
    }

    #[cold]
    fn repeated(&mut self, word: u64) -> u64 {
        self.repeats = self.repeats.saturating_add(1);
        if self.repeats < STUCK_AFTER {
            return word;
        }
        self.escape.get_or_insert(WyRand::new(word)).word()
    }
}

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
