//! How a method fares over many seeds.

use mcquad::Estimate;

#[derive(Debug, Default, Clone, Copy)]
pub struct Score {
    pub runs: u32,
    pub caveats: u32,
    /// Runs with no caveat whose 95% interval missed the truth.
    pub misses: u32,
    squared_errors: f64,
}

impl Score {
    pub fn add(&mut self, estimate: &Estimate, exact: f64) {
        let covers = estimate.confidence_interval(0.95).unwrap().contains(&exact);
        self.runs += 1;
        self.caveats += u32::from(estimate.caveat().is_some());
        self.misses += u32::from(!covers && estimate.caveat().is_none());
        self.squared_errors += (estimate.value() / exact - 1.0).powi(2);
    }

    /// Scores `run(seed)`, which gives an estimate and the truth, on the first `seeds` seeds.
    pub fn of(seeds: u64, run: impl Fn(u64) -> (Estimate, f64)) -> Self {
        let mut score = Self::default();
        (0..seeds).map(run).for_each(|(estimate, exact)| score.add(&estimate, exact));
        score
    }

    pub fn relative_rmse(&self) -> f64 {
        (self.squared_errors / f64::from(self.runs)).sqrt()
    }

    /// The share of runs that either cover the truth or carry a caveat.
    pub fn honesty(&self) -> f64 {
        1.0 - f64::from(self.misses) / f64::from(self.runs)
    }

    pub fn caveat_rate(&self) -> f64 {
        f64::from(self.caveats) / f64::from(self.runs)
    }
}
