//! More budget never loses what a run has learned.

use std::f64::consts::PI;
use std::ops::ControlFlow::Break;

use mcquad::*;
use mcquad_problems::{assert_covers, largest_rmse_ratio};

const INFINITY: f64 = f64::INFINITY;

#[test]
fn a_run_that_was_stopped_at_once_stays_exact_through_two_extensions() {
    let exp = Integral::new(f64::exp, 0.0, 1.0).unwrap();
    for seed in 0..20 {
        let mut job = Run::new(2_000).seed(seed).start(&exp).unwrap();
        job.run_with(|_| Break(())).unwrap();
        for budget in [20_000, 24_000] {
            job = Run::new(budget).resume(&exp, job.checkpoint()).unwrap();
            let estimate = job.run().unwrap();
            assert_covers(&estimate, 1f64.exp_m1());
            assert!(estimate.std_error() < 1e-14, "seed {seed} at {budget}: {estimate}");
        }
    }
}

/// The first budget, and then each larger one. The steps run from a few evaluations to tenfold.
const CHAINS: [&[u64]; 6] = [
    &[300, 600, 1_300, 1_700, 6_000],
    &[1_000, 1_050, 1_400, 4_100, 4_500, 18_000],
    &[2_000, 20_000, 24_000, 24_300, 30_000],
    &[2_000, 7_900, 8_300, 9_000, 33_000],
    &[2_400, 3_200, 3_600, 4_000, 4_800],
    &[6_000, 6_400, 7_000, 12_000, 25_000],
];
/// The share of its first budget at which a run is stopped. The last lets it finish.
const STOPS: [f64; 5] = [0.0, 0.05, 0.4, 0.9, 1.0];
const RUNS: usize = 30;
/// A measurement has at least four replicates, and its error bar this many degrees of freedom.
const FREEDOM: f64 = 3.0;

/// The result at each budget of a chain. At the first, it is that of an unbroken run.
fn results(
    estimator: &impl Estimator,
    run: impl Fn(u64) -> Run,
    chain: &[u64],
    stop: f64,
) -> Vec<Estimate> {
    let mut job = run(chain[0]).start(estimator).unwrap();
    if stop == 1.0 {
        job.run().unwrap();
    }
    // A job that is stopped at once takes one sample a step, so no clock decides where it stops.
    std::iter::repeat_with(|| job.run_with(|_| Break(())).unwrap())
        .take_while(|so_far| so_far.status() == Status::Unfinished)
        .find(|so_far| so_far.evaluations() as f64 > stop * chain[0] as f64);
    let mut results = vec![run(chain[0]).estimate(estimator).unwrap()];
    for &budget in &chain[1..] {
        job = run(budget).resume(estimator, job.checkpoint()).unwrap();
        results.push(job.run().unwrap());
    }
    results
}

/// By what factor an extension widened the error bar.
fn growth(before: &Estimate, after: &Estimate, exact: f64) -> f64 {
    // A run that meets its tolerance owes no more, and a bar that was unsound may have to grow.
    let has_missed = !before.confidence_interval(0.9999).unwrap().contains(&exact);
    let is_excused = after.status() == Status::Converged || has_missed || before.caveat().is_some();
    if is_excused { 1.0 } else { after.std_error() / before.std_error() }
}

/// No step of any chain widens one run's error bar, or the typical one, by more than chance would.
fn check(name: &str, estimator: &impl Estimator, exact: f64) {
    let [for_one, for_all] = [1, RUNS].map(|runs| largest_rmse_ratio(runs as f64 * FREEDOM));
    let mut losses = Vec::new();
    for (chain, tolerance) in CHAINS.into_iter().flat_map(|own| [(own, None), (own, Some(1e-13))]) {
        let mut mean_logs = vec![0.0; chain.len() - 1];
        for (seed, stop) in (0..).zip(STOPS.into_iter().cycle()).take(RUNS) {
            let run =
                |budget| tolerance.into_iter().fold(Run::new(budget).seed(seed), Run::rel_tol);
            for (step, pair) in results(estimator, run, chain, stop).windows(2).enumerate() {
                let growth = growth(&pair[0], &pair[1], exact);
                mean_logs[step] += growth.ln() / RUNS as f64;
                // A run that was stopped never had the unbroken one's result to lose.
                if growth > for_one && (step > 0 || stop == 1.0) {
                    let [before, after] = [pair[0], pair[1]];
                    losses
                        .push(format!("{chain:?} {tolerance:?}, seed {seed}: {before} to {after}"));
                }
            }
        }
        let typical = Vec::from_iter(mean_logs.into_iter().map(f64::exp));
        if typical.iter().any(|&growth| growth > for_all) {
            losses.push(format!("{chain:?} {tolerance:?}: typically by {typical:.2?}"));
        }
    }
    assert!(losses.is_empty(), "{name}:\n{}", losses.join("\n"));
}

/// It is spread evenly over (−½, ½), with no pattern that a polynomial could follow.
fn noise(x: f64) -> f64 {
    x.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) as f64 / u64::MAX as f64 - 0.5
}

fn peak(x: f64, at: f64, width: f64) -> f64 {
    (-((x - at) / width).powi(2)).exp() / (width * PI.sqrt())
}

#[test]
fn no_extension_on_a_line_is_much_worse() {
    let line = |name, f: fn(f64) -> f64, end, exact| {
        check(name, &Integral::new(f, 0.0, end).unwrap(), exact);
    };
    line("smooth", f64::exp, 1.0, 1f64.exp_m1());
    line("peaks", |x| 1.0 + peak(x, 0.3, 3e-3) + peak(x, 0.8, 1e-2), 1.0, 3.0);
    line("step", |x| x + f64::from(x > 0.37), 1.0, 1.13);
    line("teeth", |x| (20.0 * x).fract(), 1.0, 0.5);
    line("pole", |x| x.powf(-0.5), 1.0, 2.0);
    line("waves", |x| (300.0 * x).cos(), 1.0, 300f64.sin() / 300.0);
    line("tail", |x| 1.0 / (1.0 + x * x), INFINITY, PI / 2.0);
    line("slight noise", |x| x + 1e-3 * noise(x), 1.0, 0.5);
}

#[test]
fn no_extension_in_several_dimensions_is_much_worse() {
    let cube = |name, f: fn([f64; 3]) -> f64, exact| {
        check(name, &Integral::over(f, [(0.0, 1.0); 3]).unwrap(), exact);
    };
    cube("smooth", |[x, y, z]| (x + y + z).exp(), 1f64.exp_m1().powi(3));
    cube("peak", |x| x.iter().map(|&x| peak(x, 0.4, 0.05)).product(), 1.0);
    cube("ball", |[x, y, z]| f64::from(x * x + y * y + z * z < 1.0), PI / 6.0);
    let evidence = |[x, y]: [f64; 2]| 3.0 - (x - 50.0).powi(2) - (y - x).powi(2);
    check("evidence", &Integral::ln(evidence, [(0.0, INFINITY); 2]).unwrap(), 3.0 + PI.ln());
}
