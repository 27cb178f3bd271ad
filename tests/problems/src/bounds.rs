//! The limits that a score must keep.

use crate::Score;
use crate::chance::{largest_rmse_ratio, most_expected};

const MISSES: f64 = 0.08;
const GROSS_MISSES: f64 = 0.005;
const FALSE_STOPS: f64 = 0.07;
const USABLE_CAVEATS: f64 = 0.05;
/// How many times the error of plain sampling the default's may be.
const COST_OF_ADAPTING: f64 = 1.5;
/// Errors below this are rounding, and their ratio means nothing.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// How a limit on a rate applies to a count.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rigour {
    /// As it stands, which takes about 1,000 seeds.
    Study,
    /// With room for the noise of a few seeds.
    Quick,
}

/// Limits as shares of the runs. There is no way to build one that does not ask for honesty.
#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    quick_misses: f64,
    most_gross_misses: f64,
    most_caveats: f64,
    least_caveats: f64,
    least_converged: f64,
    rmse: Option<f64>,
    pub(crate) rivals_plain: bool,
}

impl Bounds {
    /// At most 8% misses and 0.5% gross misses, and no errors. A caveat is a fair answer.
    pub fn honest() -> Self {
        Self {
            quick_misses: MISSES,
            most_gross_misses: GROSS_MISSES,
            most_caveats: 1.0,
            least_caveats: 0.0,
            least_converged: 0.0,
            rmse: None,
            rivals_plain: false,
        }
    }

    /// Honest, with caveats on at most 5% of runs.
    pub fn usable() -> Self {
        Self::honest().caveats(USABLE_CAVEATS)
    }

    /// The quick cut asks for a true 95% interval, which makes it more sensitive.
    pub fn calibrated(self) -> Self {
        Self { quick_misses: 0.05, ..self }
    }

    /// At most this share of runs are gross misses, if that is stricter than honesty is.
    pub fn gross_misses(self, share: f64) -> Self {
        Self { most_gross_misses: share.min(GROSS_MISSES), ..self }
    }

    /// At most this share of runs carry a caveat.
    pub fn caveats(self, most_caveats: f64) -> Self {
        Self { most_caveats, ..self }
    }

    /// At least 90% of runs carry a caveat.
    pub fn flagged(self) -> Self {
        Self { least_caveats: 0.9, ..self }
    }

    /// At least 90% of runs meet their tolerance.
    pub fn converging(self) -> Self {
        Self { least_converged: 0.9, ..self }
    }

    /// The relative RMSE is below this, however few the seeds.
    pub fn rmse(self, rmse: f64) -> Self {
        Self { rmse: Some(rmse), ..self }
    }

    /// The default's RMSE is within 1.5x of the better of Sobol and independent points.
    pub fn rivals_plain(self) -> Self {
        Self { rivals_plain: true, ..self }
    }

    /// Describes each limit that the score breaks.
    pub fn missed(&self, score: &Score, rigour: Rigour) -> Vec<String> {
        let runs = score.runs;
        if runs == 0 {
            return vec!["no run counted".to_owned()];
        }
        let misses = if rigour == Rigour::Quick { self.quick_misses } else { MISSES };
        let mut missed = Vec::new();
        for (name, count, rate) in [
            ("misses", score.misses, misses),
            ("gross misses", score.gross_misses, self.most_gross_misses),
            ("false stops", score.false_stops, FALSE_STOPS),
            ("caveats", score.caveats, self.most_caveats),
            ("not flagged", runs - score.caveats, 1.0 - self.least_caveats),
            ("not converged", runs - score.converged, 1.0 - self.least_converged),
        ] {
            let most = match rigour {
                // 1 − 0.9 is just under a tenth in floats.
                Rigour::Study => (rate * f64::from(runs) + 1e-9) as u32,
                Rigour::Quick => most_expected(rate, runs),
            };
            if count > most {
                missed.push(format!("{name} {count} > {most}"));
            }
        }
        if let Some(error) = &score.first_error {
            missed.push(format!("errors {}, first: {error}", score.errors));
        }
        let rmse = score.relative_rmse();
        if let Some(most) = self.rmse.filter(|&most| rmse.is_nan() || rmse >= most) {
            missed.push(format!("rmse {rmse:.1e} > {most:.1e}"));
        }
        missed
    }
}

/// The largest RMSE that still rivals that of a plain method.
pub fn rivalling_rmse(plain: &Score, rigour: Rigour) -> f64 {
    // The noise is judged from the plain method alone, or the default's outliers would excuse it.
    let noise = if rigour == Rigour::Quick { largest_rmse_ratio(plain.freedom()) } else { 1.0 };
    COST_OF_ADAPTING * noise * plain.relative_rmse().max(ROUNDING)
}

impl Score {
    /// At most 8% misses and 0.5% gross misses, and no errors.
    pub fn is_honest(&self, rigour: Rigour) -> bool {
        Bounds::honest().missed(self, rigour).is_empty()
    }

    /// Honest, with caveats on at most 5% of runs.
    pub fn is_usable(&self, rigour: Rigour) -> bool {
        Bounds::usable().missed(self, rigour).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use mcquad::{Error, Run, instances};

    use super::*;
    use crate::Trial;

    fn thousand(change: impl Fn(&mut Score)) -> Score {
        let mut score = Score::default();
        score.runs = 1_000;
        change(&mut score);
        score
    }

    #[test]
    fn each_limit_fails_one_run_past_its_edge() {
        type Set = fn(&mut Score, u32);
        let limits: [(Bounds, Set, u32); 6] = [
            (Bounds::honest(), |score, count| score.misses = count, 80),
            (Bounds::honest(), |score, count| score.gross_misses = count, 5),
            (Bounds::honest(), |score, count| score.false_stops = count, 70),
            (Bounds::usable(), |score, count| score.caveats = count, 50),
            (Bounds::honest().flagged(), |score, count| score.caveats = 1_000 - count, 100),
            (Bounds::honest().converging(), |score, count| score.converged = 1_000 - count, 100),
        ];
        for (bounds, set, edge) in limits {
            let missed = |count, rigour| bounds.missed(&thousand(|s| set(s, count)), rigour).len();
            assert_eq!([edge, edge + 1].map(|count| missed(count, Rigour::Study)), [0, 1]);
            assert_eq!([edge + 1, 4 * edge].map(|count| missed(count, Rigour::Quick)), [0, 1]);
        }
    }

    #[test]
    fn flagging_every_run_is_honest_and_useless() {
        let score = thousand(|score| score.caveats = 1_000);
        assert!(score.is_honest(Rigour::Study) && !score.is_usable(Rigour::Quick));
    }

    #[test]
    fn errors_wrong_answers_and_empty_scores_are_not_honest() {
        let wrong = |seed| Trial::new(Run::new(10_000).seed(seed).estimate(&instances::pi()), 4.0);
        let failed = Score::of_trials(1, |_| Trial::new(Err(Error::Overflow), 1.0));
        let missed = Score::of_trials(20, wrong);
        let excused = Score::of_trials(20, |seed| Trial { is_excused: true, ..wrong(seed) });
        assert_eq!((failed.errors, missed.gross_misses, excused.runs), (1, 20, 0));
        assert!([failed, missed, excused].iter().all(|score| !score.is_honest(Rigour::Quick)));
    }
}
