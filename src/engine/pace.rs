//! How much to do between looks at the clock. Results never depend on it.

use std::time::Duration;
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
use std::time::Instant;

// std has no clock on this target, so JavaScript's stands in.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
use web_time::Instant;

/// Steps start this short, since the cost of a sample is not yet known.
const FIRST_STEP: Duration = Duration::from_micros(400);
/// They grow to this, which bounds the wait for progress, a stop or an error.
const LONGEST_STEP: Duration = Duration::from_millis(100);
/// Waking other threads does not pay for less work than this.
const WORTH_SHARING: Duration = Duration::from_micros(100);
/// A step that reads as instant may have taken this long. Browsers round time to a millisecond.
const CLOCK_TICK: Duration =
    if cfg!(target_family = "wasm") { Duration::from_millis(1) } else { Duration::from_nanos(50) };

pub(super) struct Pace {
    last: Instant,
    /// The time spent in steps.
    elapsed: Duration,
    /// What one sample cost one thread in the last step.
    seconds_per_sample: f64,
    /// When fresh work will have taken as long as a replay before it did, if there was one.
    caught_up: Option<Instant>,
}

impl Pace {
    pub(super) fn start() -> Self {
        Self {
            last: Instant::now(),
            elapsed: Duration::ZERO,
            seconds_per_sample: f64::INFINITY,
            caught_up: None,
        }
    }

    /// Notes that any time before the first step went on replaying a set-up.
    pub(super) fn end_replay(&mut self) {
        if self.elapsed.is_zero() && !cfg!(test) {
            let now = Instant::now();
            (self.caught_up, self.last) = (Some(now + (now - self.last)), now);
        }
    }

    /// Callbacks wait for this to end. A caller who pauses at each would otherwise gain one sample a replay.
    pub(super) fn is_catching_up(&self) -> bool {
        self.caught_up.is_some_and(|caught_up| self.last < caught_up)
    }

    /// Notes that the set-up has ended. A measurement is never replayed, so its callbacks do not wait.
    pub(super) fn end_set_up(&mut self) {
        if self.caught_up.is_some() { *self = Self::start() } else { self.resume() }
    }

    /// How many of the `wanted` samples to compute next, and on how many of the threads. Each
    /// thread gets at least `least`.
    pub(super) fn next_step(&self, wanted: u64, least: u64, threads: u64) -> (u64, u64) {
        let elapsed = self.elapsed;
        let duration = (8 * elapsed).clamp(FIRST_STEP, LONGEST_STEP);
        let each = ((duration.as_secs_f64() / self.seconds_per_sample) as u64).max(least);
        let shared = wanted.min(each.saturating_mul(threads));
        // A very short step is mostly overhead, and overrates the cost.
        if (elapsed > WORTH_SHARING / 4 || least > 1)
            && shared as f64 * self.seconds_per_sample > WORTH_SHARING.as_secs_f64()
        {
            (shared, threads)
        } else {
            (wanted.min(each), 1)
        }
    }

    pub(super) fn record(&mut self, samples: u64, threads: u64) {
        let now = Instant::now();
        // A coarse clock may not have moved, which says little about the cost.
        let took = (now - self.last).max(CLOCK_TICK);
        // Seeded tests take checkpoints between steps, so theirs must not depend on the clock.
        let took = if cfg!(test) { Duration::from_micros(samples) } else { took };
        self.seconds_per_sample = took.as_secs_f64() / samples.div_ceil(threads) as f64;
        (self.last, self.elapsed) = (now, self.elapsed + took);
    }

    /// Leaves the time since the last step out of the next one's cost.
    pub(super) fn resume(&mut self) {
        self.last = Instant::now();
    }
}
