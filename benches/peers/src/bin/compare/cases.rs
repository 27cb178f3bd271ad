//! Seven integrands, each against every peer.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mchep::integrand::{Integrand, SimdIntegrand};
use mchep::vegas::{Vegas, VegasResult};
use mchep::vegasplus::VegasPlus;
use mcquad::{Estimator, Integral};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use wide::{CmpLt, f64x4};

use crate::figures::{Answer, Figures};
use crate::{gsl, python};

const N: u64 = 1 << 20;
/// mchep's iterations, bins, α and β are those of the examples in its documentation.
const ITERATIONS: usize = 10;
const BINS: usize = 50;
const ALPHA: f64 = 0.5;
const BETA: f64 = 0.75;
/// On average, for VEGAS+. With 4 it overspends and is slower, and with 128 it errs more on a line.
const CALLS_A_STRATUM: f64 = 16.0;

/// Counts the evaluations, since VEGAS+ rounds each stratum's share of them.
struct ForMchep<F, const D: usize> {
    f: F,
    evaluations: AtomicU64,
}

impl<F, const D: usize> ForMchep<F, D> {
    fn answer(f: F, integrate: impl FnOnce(&Self) -> VegasResult) -> Answer {
        let integrand = Self { f, evaluations: AtomicU64::new(0) };
        let result = integrate(&integrand);
        Answer::normal(result.value, result.error, integrand.evaluations.into_inner())
    }

    /// There is one thread, so mchep need not pay for a locked addition.
    fn count(&self, points: u64) {
        self.evaluations.store(self.evaluations.load(Relaxed) + points, Relaxed);
    }
}

impl<F: Fn([f64; D]) -> f64, const D: usize> Integrand for ForMchep<F, D> {
    fn dim(&self) -> usize {
        D
    }

    fn eval(&self, x: &[f64]) -> f64 {
        self.count(1);
        (self.f)(x.try_into().unwrap())
    }
}

impl<F: Fn([f64x4; D]) -> f64x4, const D: usize> SimdIntegrand for ForMchep<F, D> {
    fn dim(&self) -> usize {
        D
    }

    fn eval_simd(&self, x: &[f64x4]) -> f64x4 {
        self.count(4);
        (self.f)(x.try_into().unwrap())
    }
}

fn hand_loop<const D: usize>(f: impl Fn([f64; D]) -> f64, (a, b): (f64, f64), seed: u64) -> Answer {
    let (mut rng, mut sum, mut squares) = (SmallRng::seed_from_u64(seed), 0.0, 0.0);
    for _ in 0..N {
        let y = f(std::array::from_fn(|_| a + (b - a) * rng.random::<f64>()));
        (sum, squares) = (sum + y, squares + y * y);
    }
    let (n, volume) = (N as f64, (b - a).powi(D as i32));
    Answer::normal(volume * sum / n, volume * (squares - sum * sum / n).sqrt() / n, N)
}

fn compare<const D: usize>(
    case: &str,
    seeds: u64,
    side: (f64, f64),
    exact: f64,
    f: impl Fn([f64; D]) -> f64 + Sync + Copy,
    simd: impl Fn([f64x4; D]) -> f64x4 + Sync + Copy,
) {
    let bounds = [side; D];
    let sliced = |x: &[f64]| f(x.try_into().unwrap());
    let (gsl_vegas, calls) = (gsl::Vegas::new(D, N), N as usize / ITERATIONS);
    let vegas = |seed| {
        let mut vegas = Vegas::new(ITERATIONS, calls, BINS, ALPHA, &bounds);
        vegas.set_seed(seed);
        vegas
    };
    let plus = |seed| {
        let strata = (calls as f64 / CALLS_A_STRATUM).powf(1.0 / D as f64) as usize;
        let mut plus = VegasPlus::new(ITERATIONS, calls, BINS, ALPHA, strata, BETA, &bounds);
        plus.set_seed(seed);
        plus
    };
    let ours = Integral::over(f, bounds).unwrap();
    let peers: [(&str, &dyn Fn(u64) -> Answer); 7] = [
        ("mcquad", &|seed| ours.estimate(N, &mut SmallRng::seed_from_u64(seed)).unwrap().into()),
        ("hand loop", &|seed| hand_loop(f, side, seed)),
        ("GSL plain", &|seed| gsl::plain(sliced, &bounds, N, seed)),
        ("GSL VEGAS", &|seed| gsl_vegas.integrate(sliced, &bounds, seed)),
        ("mchep", &|seed| ForMchep::answer(f, |f| vegas(seed).integrate(f, None))),
        ("mchep SIMD", &|seed| ForMchep::answer(simd, |f| vegas(seed).integrate_simd(f, None))),
        // Its SIMD form is left out, because its answers are far off when the strata are this fine.
        ("mchep+", &|seed| ForMchep::answer(f, |f| plus(seed).integrate(f, None))),
    ];
    let mut figures = peers.map(|_| Figures::default());
    for seed in 0..seeds {
        for ((_, peer), figures) in peers.iter().zip(&mut figures) {
            figures.time(exact, || peer(seed));
        }
    }
    let native = peers.iter().map(|(name, _)| *name).zip(figures);
    let scripted =
        ["SciPy", "vegas", "QMCPy"].map(|peer| (peer, python::run(peer, case, exact, N, seeds)));
    let mut rows = native.chain(scripted);
    let (name, ours) = rows.next().unwrap();
    println!("{case} {name:10} {ours}");
    for (name, theirs) in rows {
        println!("{case} {name:10} {theirs} | {}", ours.against(&theirs));
    }
}

pub fn run(seeds: u64) {
    println!("Cases a to g: 2^20 evaluations, {seeds} seeds");
    let one = f64x4::splat(1.0);
    let distance =
        |x: &[f64], centre: f64| x.iter().map(|x| (x - centre) * (x - centre)).sum::<f64>();
    let distances = |x: &[f64x4], centre: f64| {
        x.iter().fold(f64x4::ZERO, |sum, &x| sum + (x - centre) * (x - centre))
    };
    let peak = |x: &[f64], centre| (-100.0 * distance(x, centre)).exp();
    let peaks = |x: &[f64x4], centre| (-100.0 * distances(x, centre)).exp();
    let peak_integral = |centre: f64| {
        (PI.sqrt() / 20.0 * (libm::erf(10.0 * centre) + libm::erf(10.0 - 10.0 * centre))).powi(4)
    };
    let rates: [f64; 8] = std::array::from_fn(|axis| (axis + 1) as f64 / 4.0);
    let wave =
        rates.iter().map(|c| 2.0 * (c / 2.0).sin() / c).product::<f64>() * (0.6 * PI + 4.5).cos();
    let unit = (0.0, 1.0);

    compare("a", seeds, unit, 1.0 / 3.0, |[x]| x * x, |[x]| x * x);
    compare("b", seeds, unit, PI / 4.0, |[x]| (1.0 - x * x).sqrt(), |[x]| (one - x * x).sqrt());
    compare(
        "c",
        seeds,
        (0.0, PI),
        1.393_203_929_685_677,
        |[x, y, z]| 1.0 / (PI.powi(3) * (1.0 - x.cos() * y.cos() * z.cos())),
        |[x, y, z]| one / (PI.powi(3) * (one - x.cos() * y.cos() * z.cos())),
    );
    compare::<4>("d", seeds, unit, peak_integral(0.5), |x| peak(&x, 0.5), |x| peaks(&x, 0.5));
    compare::<8>(
        "e",
        seeds,
        unit,
        wave,
        |x| x.iter().zip(rates).fold(0.6 * PI, |sum, (x, c)| sum + x * c).cos(),
        |x| x.iter().zip(rates).fold(one * (0.6 * PI), |sum, (&x, c)| sum + x * c).cos(),
    );
    compare::<5>(
        "f",
        seeds,
        (-1.0, 1.0),
        8.0 * PI * PI / 15.0,
        |x| f64::from(u8::from(distance(&x, 0.0) < 1.0)),
        |x| distances(&x, 0.0).cmp_lt(one) & one,
    );
    let (first, second) = (1.0 / 3.0, 2.0 / 3.0);
    compare::<4>(
        "g",
        seeds,
        unit,
        2.0 * peak_integral(first),
        |x| peak(&x, first) + peak(&x, second),
        |x| peaks(&x, first) + peaks(&x, second),
    );
}
