//! A row of the table, and the verdict on it.

use std::fmt;

use mcquad::{Error, Estimate, Method, Run};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use crate::bounds::rivalling_rmse;
use crate::integrand::Integrand;
use crate::{Bounds, METHODS, Rigour, Score, Trial, rng};

/// A named way to run one seed, with the bounds on its score.
pub struct Problem {
    /// The group, a slash, and what tells it from the rest of the group.
    pub name: String,
    /// How many seeds the quick cut runs.
    pub quick_seeds: u64,
    /// Whether a method can be named for it.
    pub takes_method: bool,
    bounds: Bounds,
    trial: Box<dyn Fn(u64, Option<Method>) -> Trial + Sync>,
}

impl Problem {
    pub(crate) fn new(
        name: impl Into<String>,
        bounds: Bounds,
        trial: impl Fn(u64, Option<Method>) -> Trial + Sync + 'static,
    ) -> Self {
        let trial = Box::new(trial);
        Self { name: name.into(), quick_seeds: 100, takes_method: true, bounds, trial }
    }

    /// An integral that `draw` makes anew for each seed. A fixed one ignores the generator.
    pub(crate) fn integral(
        name: impl Into<String>,
        run: Run,
        bounds: Bounds,
        draw: impl Fn(&mut Pcg64) -> Integrand + Sync + 'static,
    ) -> Self {
        Self::new(name, bounds, move |seed, method| {
            let integrand = draw(&mut rng(seed));
            Trial::new(integrand.estimate(&run.clone().seed(seed), method), integrand.exact)
        })
    }

    /// An integral that must be usable at `n` evaluations with this RMSE, and honest at a tenth of them.
    pub(crate) fn with_a_tenth(
        name: &str,
        (n, rmse): (u64, f64),
        quick_seeds: u64,
        draw: impl Fn(&mut Pcg64) -> Integrand + Clone + Sync + 'static,
    ) -> [Self; 2] {
        [(n, Bounds::usable().rmse(rmse)), (n / 10, Bounds::honest())].map(|(n, bounds)| {
            Self::integral(format!("{name}/n={n}"), Run::new(n), bounds, draw.clone())
                .quick(quick_seeds)
        })
    }

    /// An estimator that has no choice of method.
    pub(crate) fn estimator(
        name: impl Into<String>,
        exact: f64,
        bounds: Bounds,
        run: impl Fn(u64) -> Result<Estimate, Error> + Sync + 'static,
    ) -> Self {
        Self::new(name, bounds, move |seed, _| Trial::new(run(seed), exact)).takes_method(false)
    }

    /// The same problem with a method named.
    pub(crate) fn by(self, named: Method) -> Self {
        let trial = self.trial;
        let trial = Box::new(move |seed, _| trial(seed, Some(named)));
        Self { name: format!("{}/{named:?}", self.name), takes_method: false, trial, ..self }
    }

    pub(crate) fn quick(self, quick_seeds: u64) -> Self {
        Self { quick_seeds, ..self }
    }

    pub(crate) fn takes_method(self, takes_method: bool) -> Self {
        Self { takes_method, ..self }
    }

    pub fn group(&self) -> &str {
        self.name.split('/').next().unwrap()
    }

    /// Runs one seed.
    pub fn trial(&self, seed: u64, method: Option<Method>) -> Trial {
        (self.trial)(seed, method)
    }

    /// Scores the first `seeds` seeds. Only the default is compared with the plain methods.
    pub fn judge(&self, seeds: u64, method: Option<Method>, rigour: Rigour) -> Verdict {
        let score_of = |method| Score::of_trials(seeds, |seed| self.trial(seed, method));
        let Verdict { name, score, mut missed, mut plain_rmse } =
            self.verdict(score_of(method), rigour);
        if self.bounds.rivals_plain && method.is_none() {
            for method in [Method::Sobol, Method::Independent] {
                let plain = score_of(Some(method));
                if let Some(error) = &plain.first_error {
                    missed.push(format!("{method:?} failed: {error}"));
                    continue;
                }
                let (rmse, most) = (score.relative_rmse(), rivalling_rmse(&plain, rigour));
                if rmse.is_nan() || rmse > most {
                    missed.push(format!("rmse {rmse:.1e} > {most:.1e}, set by {method:?}"));
                }
                plain_rmse = Some(plain.relative_rmse().min(plain_rmse.unwrap_or(f64::INFINITY)));
            }
        }
        Verdict { name, score, plain_rmse, missed }
    }

    /// The default's error as a multiple of that of the best named method, unless none can be named.
    ///
    /// It takes an eighth of the quick seeds. So few are steady only if a run's error is joined with its error
    /// bar. Runs to a tolerance differ in length, so that is multiplied by the root of the evaluations.
    pub fn regret(&self) -> Option<f64> {
        const MOST_SEEDS: u64 = 8;
        let seeds = (self.quick_seeds / 8).clamp(1, MOST_SEEDS);
        let ln_error = |method| {
            let of_seed = |seed| {
                let Trial { result, exact, .. } = self.trial(seed, method);
                result.map_or(f64::INFINITY, |own| {
                    let error = (own.value() - exact).hypot(own.std_error()) / exact.abs();
                    (error.max(f64::EPSILON) * (own.evaluations() as f64).sqrt()).ln()
                })
            };
            Vec::from_par_iter((0..seeds).into_par_iter().map(of_seed)).iter().sum::<f64>()
                / seeds as f64
        };
        let named = METHODS
            .into_iter()
            .chain([Method::Adaptive, Method::Rotated])
            .filter(|_| self.takes_method);
        let best = Vec::from_iter(named)
            .into_par_iter()
            .map(|method| ln_error(Some(method)))
            .reduce_with(f64::min)?;
        Some((ln_error(None) - best).exp()).filter(|regret| regret.is_normal())
    }

    /// Holds a score against this problem's own bounds.
    pub(crate) fn verdict(&self, score: Score, rigour: Rigour) -> Verdict {
        let missed = self.bounds.missed(&score, rigour);
        Verdict { name: self.name.clone(), score, plain_rmse: None, missed }
    }
}

/// How a problem fared. It prints as one row.
pub struct Verdict {
    pub name: String,
    pub score: Score,
    pub(crate) plain_rmse: Option<f64>,
    /// Each bound that was broken.
    pub missed: Vec<String>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:44} {}", self.name, self.score)?;
        if let Some(rmse) = self.plain_rmse {
            write!(out, " | plain rmse {rmse:.1e}")?;
        }
        if !self.missed.is_empty() {
            write!(out, " | MISSED: {}", self.missed.join("; "))?;
        }
        Ok(())
    }
}
