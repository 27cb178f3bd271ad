//! Compares mcquad with its peers, on one thread: `compare [cases | suite | line | mass | sobol]`.

mod cases;
mod gsl;
mod line;
mod mass;
mod python;
mod sobol;

use std::fmt;
use std::time::Instant;

use mcquad::{Estimate, integrate_nd_with_rng};
use mcquad_problems::{DIMENSIONS, Family};
use rand::SeedableRng;
use rand::rngs::SmallRng;

struct Answer {
    value: f64,
    /// Of the 95% interval.
    half_width: f64,
    evaluations: u64,
    has_caveat: bool,
}

impl Answer {
    fn normal(value: f64, std_error: f64, evaluations: u64) -> Self {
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

/// Sums over runs.
#[derive(Default, Clone, Copy)]
struct Figures {
    runs: f64,
    squared_errors: f64,
    seconds: f64,
    evaluations: f64,
    /// Runs with no caveat whose 95% interval does not hold the truth.
    misses: f64,
    caveats: f64,
}

impl Figures {
    fn add(&mut self, answer: &Answer, exact: f64, seconds: f64) {
        self.runs += 1.0;
        // The exact value is itself rounded, so no error counts as less than that.
        self.squared_errors += (answer.value / exact - 1.0).abs().max(f64::EPSILON).powi(2);
        self.seconds += seconds;
        self.evaluations += answer.evaluations as f64;
        let covers = (answer.value - exact).abs() <= answer.half_width;
        self.misses += f64::from(u8::from(!covers && !answer.has_caveat));
        self.caveats += f64::from(u8::from(answer.has_caveat));
    }

    fn time(&mut self, exact: f64, run: impl FnOnce() -> Answer) {
        let start = Instant::now();
        let answer = run();
        self.add(&answer, exact, start.elapsed().as_secs_f64());
    }

    /// The ratio of times to accuracy: of mean squared error × seconds, at the same budget.
    fn advantage(&self, other: &Self) -> f64 {
        other.squared_errors * other.seconds / (self.squared_errors * self.seconds)
    }

    fn against(&self, other: &Self) -> String {
        let (error, time) =
            ((other.squared_errors / self.squared_errors).sqrt(), other.seconds / self.seconds);
        format!("error {error:7.1e}x time {time:5.1}x to accuracy {:7.1e}x", self.advantage(other))
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rmse, cost) =
            ((self.squared_errors / self.runs).sqrt(), self.seconds * 1e9 / self.evaluations);
        let (misses, caveats) = (self.misses / self.runs, self.caveats / self.runs);
        write!(out, "rmse {rmse:7.1e} {cost:6.1} ns misses {misses:.2} caveats {caveats:.2}")
    }
}

fn run_suite() {
    const N: u64 = 1 << 18;
    const SEEDS: u64 = 30;
    println!(
        "The suite: 2^18 evaluations, {SEEDS} members of each family. mcquad | GSL VEGAS | ratios"
    );
    let mut advantages = Vec::new();
    for (family, dimension) in
        Family::ALL.into_iter().flat_map(|family| DIMENSIONS.map(|dimension| (family, dimension)))
    {
        let (bounds, mut ours, mut theirs) =
            (vec![(0.0, 1.0); dimension], Figures::default(), Figures::default());
        for seed in 0..SEEDS {
            let ((f, exact), mut rng) =
                (family.member(dimension, seed), SmallRng::seed_from_u64(seed));
            ours.time(exact, || integrate_nd_with_rng(&f, &bounds, N, &mut rng).unwrap().into());
            theirs.time(exact, || gsl::vegas(&f, &bounds, N, seed));
        }
        println!(
            "{:14} {dimension:2} {ours} | {theirs} | {}",
            format!("{family:?}"),
            ours.against(&theirs)
        );
        advantages.push(ours.advantage(&theirs));
    }
    let mean = (advantages.iter().map(|advantage| advantage.ln()).sum::<f64>()
        / advantages.len() as f64)
        .exp();
    println!(
        "Time to accuracy: least {:.1}x, geometric mean {mean:.0}x",
        advantages.into_iter().fold(f64::INFINITY, f64::min)
    );
}

fn main() {
    // mchep would otherwise use every core.
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
    let wanted = std::env::args().nth(1);
    for (name, run) in [
        ("cases", cases::run as fn()),
        ("suite", run_suite),
        ("line", line::run),
        ("mass", mass::run),
        ("sobol", sobol::run),
    ] {
        if wanted.as_deref().is_none_or(|wanted| wanted == name) {
            run();
        }
    }
}
