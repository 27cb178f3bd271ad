//! The main calls, with their values checked. `.ci/portable` runs this natively and on wasm.

use std::f64::consts::PI;
use std::ops::ControlFlow;

use mcquad::math::{cos, exp, ln, sin};
use mcquad::{Error, Estimate, Run, Status, instances};
use rand::SeedableRng;
use rand_distr::{Distribution, Weibull};
use rand_pcg::Pcg64;

/// A hash of Weibull draws, which changes if rand_distr falls back on the platform's maths.
const WEIBULL_DRAWS: u64 = 14_493_454_727_104_645_121;
/// The bits of their mean. It changes with the engine too.
const WEIBULL_MEAN: u64 = 4_606_290_314_791_710_746;
/// A hash of values of `mcquad::math`.
const MATH: u64 = 16_840_612_084_267_643_291;

// On wasm, an error returned from here would not fail the process.
fn main() {
    #[cfg(target_family = "wasm")]
    std::panic::set_hook(Box::new(|panic| error(&panic.to_string())));
    one_line_calls().unwrap();
    runs().unwrap();
    pinned_bits().unwrap();
}

// Without this, a panic on wasm has no message.
#[cfg(target_family = "wasm")]
#[wasm_bindgen::prelude::wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn error(message: &str);
}

#[track_caller]
fn assert_near(estimate: Estimate, truth: f64, tolerance: f64) {
    assert!((estimate.value() - truth).abs() < tolerance, "{estimate} against {truth}");
}

/// These seed themselves, so they also need the platform's source of entropy.
fn one_line_calls() -> Result<(), Error> {
    assert_near(mcquad::estimate_pi(1_000_000, &mut rand::rng())?, PI, 0.02);
    assert_near(mcquad::integrate(sin, 0.0, PI, 10_000)?, 2.0, 1e-6);
    assert_near(mcquad::integrate_nd(|[x, y, z]| x * y * z, [(0.0, 2.0); 3], 100_000)?, 8.0, 0.01);
    Ok(())
}

fn runs() -> Result<(), Error> {
    let (pi, budget) = (instances::pi(), 10_000_000);
    let early = Run::new(budget).seed(1).abs_tol(0.01).estimate(&pi)?;
    assert_near(early, PI, 0.03);
    assert!(early.evaluations() < budget / 10, "{}", early.evaluations());

    let run = Run::new(budget).seed(2);
    let mut job = run.start(&pi)?;
    assert_eq!(job.run_with(|_| ControlFlow::Break(()))?.status(), Status::Unfinished);
    let mut seen = Vec::new();
    let watched = job.run_with(|progress| {
        seen.push(progress.evaluations());
        ControlFlow::Continue(())
    })?;
    assert!(seen.is_sorted() && seen.last() == Some(&budget), "{seen:?}");
    assert_eq!(watched, run.estimate(&pi)?);
    assert_near(watched, PI, 0.005);
    Ok(())
}

fn pinned_bits() -> Result<(), Error> {
    let (weibull, rng) = (Weibull::new(1.0, 1.5).unwrap(), &mut Pcg64::seed_from_u64(1));
    // A mean can round away a last-place difference in a few draws, and a hash cannot.
    let draws = hash(weibull.sample_iter(&mut *rng).take(100_000));
    let mean = mcquad::expectation(|x: f64| x, weibull, 100_000, rng)?;
    // The truth is Γ(5/3).
    assert_near(mean, 0.902_745, 0.01);

    let inputs = (1..100_000).map(|step| f64::from(step) / 137.0);
    let math = hash(inputs.flat_map(|x| [exp(-x), ln(x), sin(x), cos(x)]));
    assert_eq!([draws, mean.value().to_bits(), math], [WEIBULL_DRAWS, WEIBULL_MEAN, MATH]);
    Ok(())
}

fn hash(values: impl Iterator<Item = f64>) -> u64 {
    values
        .fold(0, |hash, x| (hash ^ x.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
}
