//! Confidence intervals: Student's t, and Wilson's binomial interval for darts.

use distrs::Normal;

use super::student;
use crate::Error;
use crate::accumulate::Hits;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Interval {
    Student {
        degrees_of_freedom: f64,
    },
    /// The value is a constant plus `area` times the darts' mean score.
    Binomial {
        hits: Hits,
        area: f64,
    },
}

pub(crate) fn check_level(level: f64) -> Result<(), Error> {
    if level > 0.0 && level < 1.0 {
        return Ok(());
    }
    Err(Error::invalid("level", level, "a confidence level must lie strictly between 0 and 1"))
}

impl Interval {
    /// How far the interval reaches below and above the value.
    pub(super) fn reach(&self, std_error: f64, level: f64) -> [f64; 2] {
        // The highest level below 1 would otherwise round to a quantile of infinity.
        let quantile = (0.5 + level / 2.0).min(1f64.next_down());
        match *self {
            _ if std_error.is_infinite() || std_error == 0.0 => [std_error; 2],
            Self::Student { degrees_of_freedom } => {
                [student::quantile(quantile, degrees_of_freedom) * std_error; 2]
            }
            Self::Binomial { hits, area } => {
                let (darts, shares) = (hits.darts as f64, hits.shares());
                let z = Normal::ppf(quantile, 0.0, 1.0);
                let [plus, minus] = shares.map(|share| {
                    share.map_or([0.0; 2], |share| {
                        [wilson_reach(share, darts, z), wilson_reach(1.0 - share, darts, z)]
                    })
                });
                // Newcombe's rule for a difference of two shares of the same darts.
                let [p, q] = shares.map(|share| share.unwrap_or(0.0));
                let opposition =
                    if p * q > 0.0 { (p * q / ((1.0 - p) * (1.0 - q))).sqrt() } else { 0.0 };
                let join =
                    |a: f64, b: f64| (a * a + b * b + 2.0 * opposition * a * b).sqrt() * area.abs();
                let (down, up) = (join(plus[0], minus[1]), join(plus[1], minus[0]));
                if area < 0.0 { [up, down] } else { [down, up] }
            }
        }
    }
}

impl Hits {
    /// The shares of the darts that scored 1 and −1, or `None` if no dart could.
    pub(super) fn shares(&self) -> [Option<f64>; 2] {
        self.scored.map(|count| count.map(|count| count as f64 / self.darts as f64))
    }
}

/// How far below `share` Wilson's interval reaches. The continuity correction keeps its
/// coverage up when hits are rare.
fn wilson_reach(share: f64, darts: f64, z: f64) -> f64 {
    let corrected = (share - 0.5 / darts).max(0.0);
    let pull = z * z / darts;
    let radius = (pull * corrected * (1.0 - corrected) + pull * pull / 4.0).sqrt();
    share - ((corrected + pull / 2.0 - radius) / (1.0 + pull)).clamp(0.0, corrected)
}
