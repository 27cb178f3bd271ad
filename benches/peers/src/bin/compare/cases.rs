//! Seven integrands, each against every peer.

use std::f64::consts::PI;

use mchep::integrand::{Integrand, SimdIntegrand};
use mchep::vegas::Vegas;
use mcquad::{Estimator, Integral};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use wide::{CmpLt, f64x4};

use crate::{Answer, Figures, gsl, python};

const N: u64 = 1 << 20;
const SEEDS: u64 = 30;

struct ForMchep<F, const D: usize>(F);

impl<F: Fn([f64; D]) -> f64, const D: usize> Integrand for ForMchep<F, D> {
    fn dim(&self) -> usize {
        D
    }

    fn eval(&self, x: &[f64]) -> f64 {
        self.0(x.try_into().unwrap())
    }
}

impl<F: Fn([f64x4; D]) -> f64x4, const D: usize> SimdIntegrand for ForMchep<F, D> {
    fn dim(&self) -> usize {
        D
    }

    fn eval_simd(&self, x: &[f64x4]) -> f64x4 {
        self.0(x.try_into().unwrap())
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
    side: (f64, f64),
    exact: f64,
    f: impl Fn([f64; D]) -> f64 + Sync + Copy,
    simd: impl Fn([f64x4; D]) -> f64x4 + Sync + Copy,
) {
    let bounds = [side; D];
    let sliced = |x: &[f64]| f(x.try_into().unwrap());
    let mchep = |seed, run: &dyn Fn(&mut Vegas) -> mchep::vegas::VegasResult| {
        let mut vegas = Vegas::new(10, N as usize / 10, 50, 0.5, &bounds);
        vegas.set_seed(seed);
        let result = run(&mut vegas);
        Answer::normal(result.value, result.error, N)
    };
    let ours = Integral::over(f, bounds).unwrap();
    let peers: [(&str, &dyn Fn(u64) -> Answer); 6] = [
        ("mcquad", &|seed| ours.estimate(N, &mut SmallRng::seed_from_u64(seed)).unwrap().into()),
        ("hand loop", &|seed| hand_loop(f, side, seed)),
        ("GSL plain", &|seed| gsl::plain(sliced, &bounds, N, seed)),
        ("GSL VEGAS", &|seed| gsl::vegas(sliced, &bounds, N, seed)),
        ("mchep", &|seed| mchep(seed, &|vegas| vegas.integrate(&ForMchep(f), None))),
        ("mchep SIMD", &|seed| mchep(seed, &|vegas| vegas.integrate_simd(&ForMchep(simd), None))),
    ];
    let mut figures = [Figures::default(); 6];
    for seed in 0..SEEDS {
        for ((_, peer), figures) in peers.iter().zip(&mut figures) {
            figures.time(exact, || peer(seed));
        }
    }
    let native = peers.iter().map(|(name, _)| *name).zip(figures);
    let scripted =
        ["SciPy", "vegas", "QMCPy"].map(|peer| (peer, python::run(peer, case, exact, N, SEEDS)));
    for (name, theirs) in native.chain(scripted) {
        println!("{case} {name:10} {theirs} | {}", figures[0].against(&theirs));
    }
}

pub fn run() {
    println!("Cases a to g: 2^20 evaluations, {SEEDS} seeds");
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

    compare("a", unit, 1.0 / 3.0, |[x]| x * x, |[x]| x * x);
    compare("b", unit, PI / 4.0, |[x]| (1.0 - x * x).sqrt(), |[x]| (one - x * x).sqrt());
    compare(
        "c",
        (0.0, PI),
        1.393_203_929_685_677,
        |[x, y, z]| 1.0 / (PI.powi(3) * (1.0 - x.cos() * y.cos() * z.cos())),
        |[x, y, z]| one / (PI.powi(3) * (one - x.cos() * y.cos() * z.cos())),
    );
    compare::<4>("d", unit, peak_integral(0.5), |x| peak(&x, 0.5), |x| peaks(&x, 0.5));
    compare::<8>(
        "e",
        unit,
        wave,
        |x| x.iter().zip(rates).fold(0.6 * PI, |sum, (x, c)| sum + x * c).cos(),
        |x| x.iter().zip(rates).fold(one * (0.6 * PI), |sum, (&x, c)| sum + x * c).cos(),
    );
    compare::<5>(
        "f",
        (-1.0, 1.0),
        8.0 * PI * PI / 15.0,
        |x| f64::from(u8::from(distance(&x, 0.0) < 1.0)),
        |x| distances(&x, 0.0).cmp_lt(one) & one,
    );
    let (first, second) = (1.0 / 3.0, 2.0 / 3.0);
    compare::<4>(
        "g",
        unit,
        2.0 * peak_integral(first),
        |x| peak(&x, first) + peak(&x, second),
        |x| peaks(&x, first) + peaks(&x, second),
    );
}
