//! Each method's error, time and honesty over a set of seeds, and the ratios between two methods.

use std::fmt;
use std::time::Instant;

use mcquad::Estimate;

pub struct Answer {
    pub value: f64,
    /// Of the 95% interval.
    pub half_width: f64,
    pub evaluations: u64,
    /// Whether the method, or a check that its manual asks for, says not to trust the run.
    pub has_caveat: bool,
}

impl Answer {
    pub fn normal(value: f64, std_error: f64, evaluations: u64) -> Self {
        Self { value, half_width: 1.96 * std_error, evaluations, has_caveat: false }
    }
}

impl From<Estimate> for Answer {
    fn from(estimate: Estimate) -> Self {
        let half_width = estimate.confidence_interval(0.95).unwrap().end() - estimate.value();
        Self {
            value: estimate.value(),
            half_width,
            evaluations: estimate.evaluations(),
            has_caveat: estimate.caveat().is_some(),
        }
    }
}

#[derive(Clone, Copy)]
struct Trial {
    squared_error: f64,
    seconds: f64,
    evaluations: f64,
    /// It has no caveat, and its 95% interval does not hold the truth.
    misses: bool,
    has_caveat: bool,
}

/// A trial for each seed.
#[derive(Default)]
pub struct Figures(Vec<Trial>);

impl Figures {
    pub fn add(&mut self, answer: &Answer, exact: f64, seconds: f64) {
        let covers = (answer.value - exact).abs() <= answer.half_width;
        self.0.push(Trial {
            // The exact value is itself rounded, so no error counts as less than that.
            squared_error: (answer.value / exact - 1.0).abs().max(f64::EPSILON).powi(2),
            seconds,
            evaluations: answer.evaluations as f64,
            misses: !covers && !answer.has_caveat,
            has_caveat: answer.has_caveat,
        });
    }

    pub fn time(&mut self, exact: f64, run: impl FnOnce() -> Answer) {
        let start = Instant::now();
        let answer = run();
        self.add(&answer, exact, start.elapsed().as_secs_f64());
    }

    /// The trials of the seeds on which `judge` has no caveat.
    pub fn trusted_by(&self, judge: &Self) -> Self {
        let pairs = self.0.iter().zip(&judge.0);
        Self(pairs.filter(|(_, judged)| !judged.has_caveat).map(|(trial, _)| *trial).collect())
    }

    /// A user would repeat a run that has a caveat, so the peer's do not count, and it is not
    /// charged for the repeats. There are no ratios if it has no other runs.
    pub fn against(&self, peer: &Self) -> Ratios {
        let peer = peer.trusted_by(peer);
        let seconds = |figures: &Self| figures.mean(|trial| trial.seconds);
        Ratios { error: peer.rmse() / self.rmse(), time: seconds(&peer) / seconds(self) }
    }

    /// The share of runs that have one.
    pub fn caveats(&self) -> f64 {
        self.mean(|trial| trial.has_caveat.into())
    }

    fn mean(&self, figure: impl Fn(&Trial) -> f64) -> f64 {
        self.0.iter().map(figure).sum::<f64>() / self.0.len() as f64
    }

    fn rmse(&self) -> f64 {
        self.mean(|trial| trial.squared_error).sqrt()
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rmse, trusted) = (self.rmse(), self.trusted_by(self).rmse());
        let calls = self.mean(|trial| trial.evaluations);
        let cost = self.mean(|trial| trial.seconds) * 1e9 / calls;
        let misses = self.mean(|trial| trial.misses.into());
        write!(out, "rmse {rmse:7.1e} trusted {trusted:7.1e} calls {calls:7.0} {cost:6.1} ns ")?;
        write!(out, "misses {misses:.2} caveats {:.2}", self.caveats())
    }
}

/// The peer's over ours, or NaN if there is nothing to compare.
#[derive(Clone, Copy)]
pub struct Ratios {
    pub error: f64,
    pub time: f64,
}

impl Ratios {
    /// The ratio of mean squared error × seconds.
    pub fn efficiency(self) -> f64 {
        self.error * self.error * self.time
    }
}

impl fmt::Display for Ratios {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { error, time }, efficiency) = (self, self.efficiency());
        if time.is_nan() {
            return write!(out, "the peer has a caveat on every run");
        }
        write!(out, "error {error:7.1e}x time {time:5.1}x efficiency {efficiency:7.1e}x")
    }
}
