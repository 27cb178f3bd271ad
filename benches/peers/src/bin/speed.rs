//! Times every public way in against the loop that a user would write on `SmallRng`.
//!
//! An argument keeps only the rows whose names contain it.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::time::Instant;

use mcquad::*;
use mcquad_problems::workloads::{self, with_math, with_std};
use rand::rngs::{SmallRng, StdRng};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Distribution, Exp1, Poisson, StandardNormal};

const SIZES: &[u64] = &[100, 1_000, 10_000, 1_000_000];

/// The best time per sample of each of two calls, taken in turns so that noise hits both.
fn race<A, B>(
    n: u64,
    mut first: impl FnMut(u64) -> A,
    mut second: impl FnMut(u64) -> B,
) -> [f64; 2] {
    /// It makes enough calls for about two milliseconds, going by the `best` time so far.
    fn time<T>(n: u64, best: f64, call: &mut impl FnMut(u64) -> T) -> f64 {
        let (repeats, start) = (((2e6 / best) as u64 / n).max(1), Instant::now());
        for _ in 0..repeats {
            black_box(call(black_box(n)));
        }
        start.elapsed().as_secs_f64() * 1e9 / (repeats * n) as f64
    }
    let (start, mut best) = (Instant::now(), [f64::INFINITY; 2]);
    for round in 0.. {
        if round >= 3 && start.elapsed().as_secs_f64() > 0.15 {
            break;
        }
        best =
            [best[0].min(time(n, best[0], &mut first)), best[1].min(time(n, best[1], &mut second))];
    }
    best
}

fn row<A, B>(
    name: &str,
    sizes: &[u64],
    mut baseline: impl FnMut(u64) -> A,
    mut ours: impl FnMut(u64) -> Result<B, Error>,
) {
    if std::env::args().nth(1).is_some_and(|filter| !name.contains(&filter)) {
        return;
    }
    print!("{name:34}");
    for &n in sizes {
        let [baseline, ours] = race(n, &mut baseline, |n| ours(n).unwrap());
        print!(" | {n:.0e}: {:5.2}x {ours:6.2} ns", baseline / ours);
    }
    println!();
}

fn small() -> SmallRng {
    SmallRng::seed_from_u64(black_box(1))
}

/// The mean of `sample` on `SmallRng`, with no error bar and no checks.
fn hand(mut sample: impl FnMut(&mut SmallRng) -> f64) -> impl FnMut(u64) -> f64 {
    let mut seeds = small();
    move |n| {
        let mut rng = SmallRng::seed_from_u64(seeds.next_u64());
        (0..n).map(|_| sample(&mut rng)).sum::<f64>() / n as f64
    }
}

fn hand_darts(hit: impl Fn(f64, f64) -> bool) -> impl FnMut(u64) -> usize {
    move |n| {
        let mut rng = small();
        (0..n).filter(|_| hit(rng.random(), rng.random())).count()
    }
}

fn one_dimension(name: &str, f: impl Fn(f64) -> f64 + Copy) {
    let (mut rng, by_hand) = (small(), || hand(move |rng| f(rng.random())));
    row(&format!("SampleMean {name}"), SIZES, by_hand(), |n| {
        SampleMean::new(f, 0.0, 1.0)?.estimate(n, &mut rng)
    });
    row(&format!("integrate {name}"), SIZES, by_hand(), |n| integrate(f, 0.0, 1.0, n));
    row(&format!("HitOrMiss {name}"), SIZES, hand_darts(|x, y| y < f(x)), |n| {
        HitOrMiss::new(f, 0.0, 1.0, 0.0, 1.0)?.estimate(n, &mut rng)
    });
}

fn squares(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).sum()
}

fn hand_box(dimension: usize, coordinate: impl Fn(&mut SmallRng) -> f64) -> impl FnMut(u64) -> f64 {
    let mut point = vec![0.0; black_box(dimension)];
    hand(move |rng| {
        point.fill_with(|| coordinate(rng));
        squares(&point)
    })
}

fn arrays<const D: usize>() {
    let (f, bounds, mut rng) = (|x: [f64; D]| squares(&x), [(0.0, 1.0); D], small());
    let by_hand = || hand(move |rng| f(std::array::from_fn(|_| rng.random())));
    row(&format!("array {D} SampleMean"), SIZES, by_hand(), |n| {
        SampleMean::over(f, bounds)?.estimate(n, &mut rng)
    });
    row(&format!("array {D} integrate_nd"), SIZES, by_hand(), |n| integrate_nd(f, bounds, n));
    for method in [Method::Sobol, Method::Vegas] {
        let integral = Integral::over(f, bounds).unwrap().method(method);
        row(&format!("array {D} {method:?}"), SIZES, by_hand(), |n| integral.estimate(n, &mut rng));
    }
}

/// `ours` is `f` again, or `f` written with `mcquad::math`.
fn workload<const D: usize>(
    name: &str,
    f: impl Fn([f64; D]) -> f64 + Copy,
    ours: impl Fn([f64; D]) -> f64 + Copy,
) {
    let (bounds, mut rng) = ([(0.0, 1.0); D], small());
    let by_hand = || {
        hand(
            #[inline(always)]
            move |rng| f(std::array::from_fn(|_| rng.random())),
        )
    };
    row(&format!("workload {name} SampleMean"), SIZES, by_hand(), |n| {
        SampleMean::over(ours, bounds)?.estimate(n, &mut rng)
    });
    row(&format!("workload {name} integrate_nd"), SIZES, by_hand(), |n| {
        integrate_nd(ours, bounds, n)
    });
}

fn workloads() {
    let (charges, matrix) = black_box((workloads::charges(), workloads::matrix()));
    workload("quintic", workloads::quintic, workloads::quintic);
    workload("roots", workloads::roots, workloads::roots);
    workload("payoff", workloads::payoff, workloads::payoff);
    workload(
        "potential",
        #[inline(always)]
        |x| workloads::potential(&charges, x),
        #[inline(always)]
        |x| workloads::potential(&charges, x),
    );
    workload(
        "quadratic",
        #[inline(always)]
        |x| workloads::quadratic(&matrix, x),
        #[inline(always)]
        |x| workloads::quadratic(&matrix, x),
    );
    workload("bell", with_std::bell, with_math::bell);
    workload("wave", with_std::wave, with_math::wave);
    workload("damped", with_std::damped, with_math::damped);
    workload("packet", with_std::packet, with_math::packet);
}

fn slices(dimension: usize) {
    let (bounds, mut rng) = (vec![(0.0, 1.0); dimension], small());
    let (sizes, by_hand) =
        (&[100, 1_000, 10_000, 100_000], || hand_box(dimension, |rng| rng.random()));
    row(&format!("slice {dimension} SampleMean"), sizes, by_hand(), |n| {
        SampleMean::over(squares, &bounds)?.estimate(n, &mut rng)
    });
    row(&format!("slice {dimension} integrate_nd"), sizes, by_hand(), |n| {
        integrate_nd(squares, &bounds, n)
    });
    let normals = hand_box(dimension, |rng| rng.sample(StandardNormal));
    row(&format!("slice {dimension} Normals"), sizes, normals, |n| {
        integrate_nd(squares, Normals(dimension), n)
    });
}

fn distribution(name: &str, distribution: impl Distribution<f64> + Copy) {
    let (mut rng, f) = (small(), |x: f64| x * x);
    row(&format!("expectation {name}"), SIZES, hand(|rng| f(distribution.sample(rng))), |n| {
        expectation(f, distribution, n, &mut rng)
    });
}

struct Distance;

impl Estimator for Distance {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        (rng.random::<f64>() - rng.random::<f64>()).abs()
    }
}

fn other_ways_in() {
    let (mut rng, square) = (small(), || hand(|rng| rng.random::<f64>().powi(2)));
    let single = hand(|rng| f64::from(rng.random::<f32>().powi(2)));
    row("f32 integrate", SIZES, single, |n| {
        Integral::new_f32(|x| x * x, 0.0, 1.0)?.estimate(n, &mut rng)
    });
    let boxed: Box<dyn Fn(f64) -> f64> = black_box(Box::new(|x| x * x));
    row("boxed integrate", SIZES, hand(|rng| boxed(rng.random())), |n| {
        integrate(&boxed, 0.0, 1.0, n)
    });
    row("own estimator", SIZES, hand(|rng| Distance.sample(rng)), |n| {
        Distance.estimate(n, &mut rng)
    });
    row("direct own estimator", SIZES, hand(|rng| Distance.sample(rng)), |n| {
        Distance.estimate_direct(n, &mut rng)
    });
    row("direct x^2", SIZES, square(), |n| instances::x_squared().estimate_direct(n, &mut rng));
    let both = |n: u64| {
        let mut rng = small();
        let points = (0..n).map(|_| rng.random::<f64>());
        points.fold([0.0; 2], |[first, second], x| [first + x, second + x * x])
    };
    row("two outputs", SIZES, both, |n| {
        Integral::several(|x| [x, x * x], (0.0, 1.0))?.estimate(n, &mut rng)
    });
    row("two outputs Independent", SIZES, both, |n| {
        Integral::several(|x| [x, x * x], (0.0, 1.0))?
            .method(Method::Independent)
            .estimate(n, &mut rng)
    });
    row("huge integrate x^2", &[1_000_000_000], square(), |n| integrate(|x| x * x, 0.0, 1.0, n));
}

/// These rows compare with `Integral` on the same integrand, one point at a time and with no bins.
fn lists<const D: usize>(name: &str, f: impl Fn([f64; D]) -> f64 + Copy) {
    let (bounds, run) = ([(0.0, 1.0); D], |n| Run::new(n).seed(1));
    let (sizes, plain) =
        (&[1_000, 10_000, 100_000, 1_000_000], |n| run(n).estimate(&Integral::over(f, bounds)?));
    let even = Vec::from_iter((0..=300).map(|edge| f64::from(edge) / 300.0));
    let uneven = Vec::from_iter(even.iter().map(|edge| (9.0 * (edge - 1.0)).exp()));
    for (spacing, edges) in [("even", even), ("log", uneven)] {
        row(&format!("histogram {spacing} {name}"), sizes, plain, |n| {
            run(n).estimate(&Integral::histogram(|x: [f64; D]| (f(x), x[0]), bounds, &edges)?)
        });
    }
    row(&format!("batched {name}"), sizes, plain, |n| {
        let batch = |points: &Points, values: &mut [f64]| {
            let axes: [&[f64]; D] = std::array::from_fn(|axis| &points.axis(axis)[..values.len()]);
            values
                .iter_mut()
                .enumerate()
                .for_each(|(i, value)| *value = f(axes.map(|axis| axis[i])));
            Ok::<_, Error>(())
        };
        run(n).estimate(&Integral::batched(batch, bounds, 1)?)
    });
}

/// The times are for all the outputs of one point.
fn many_outputs(outputs: usize) {
    let slopes = Vec::from_iter((0..outputs).map(|k| k as f64));
    let by_hand = |n: u64| {
        let (mut rng, mut sums) = (small(), vec![[0.0; 2]; outputs]);
        for [x, y] in (0..n).map(|_| rng.random::<[f64; 2]>()) {
            for ([sum, squares], value) in sums.iter_mut().zip(slopes.iter().map(|k| x + k * x * y))
            {
                (*sum, *squares) = (*sum + value, *squares + value * value);
            }
        }
        sums
    };
    row(&format!("batched {outputs} outputs"), &[1_000, 10_000], by_hand, |n| {
        let batch = |points: &Points, values: &mut [f64]| {
            for ((row, x), y) in values.chunks_mut(outputs).zip(points.axis(0)).zip(points.axis(1))
            {
                row.iter_mut().zip(&slopes).for_each(|(value, k)| *value = x + k * x * y);
            }
            Ok::<_, Error>(())
        };
        Run::new(n).seed(1).estimate(&Integral::batched(batch, [(0.0, 1.0); 2], outputs)?)
    });
}

fn peaked_ways_in() {
    let (ln_peak, bounds, mut rng) = (|x: [f64; 4]| -50.0 * squares(&x), [(-1.0, 1.0); 4], small());
    let by_hand =
        || hand(move |rng| ln_peak(rng.random::<[f64; 4]>().map(|x| 2.0 * x - 1.0)).exp());
    let peak = || Integral::over(|x| ln_peak(x).exp(), bounds);
    row("ln", SIZES, by_hand(), |n| Integral::ln(ln_peak, bounds)?.estimate(n, &mut rng));
    row("train", &SIZES[1..3], by_hand(), |n| peak()?.train(n, &mut rng));
    let mapped = peak().and_then(|own| own.with_map(peak()?.train(10_000, &mut rng)?)).unwrap();
    row("with_map", SIZES, by_hand(), |n| mapped.estimate(n, &mut rng));
    let (f, density) = (|x: f64| 1.0 / (1.0 + x).powi(4), |x: &f64| (-x).exp());
    let weighted = hand(|rng| {
        let x = Exp1.sample(rng);
        f(x) / density(&x)
    });
    row("importance sampling", SIZES, weighted, |n| {
        ImportanceSampling::new(f, Exp1, density).estimate(n, &mut rng)
    });
}

/// These rows compare with a plain serial run, and not with a hand-written loop.
fn long_runs(name: &str, estimator: &(impl Estimator + Sync), large: u64) {
    let (sizes, plain) =
        (&[1_000, 10_000, large / 100, large], |n| Run::new(n).seed(1).estimate(estimator));
    row(&format!("run threads {name}"), sizes, plain, |n| {
        Run::new(n).seed(1).par_estimate(estimator)
    });
    row(&format!("run tolerance {name}"), sizes, plain, |n| {
        Run::new(n).seed(1).rel_tol(1e-13).estimate(estimator)
    });
    row(&format!("run shards {name}"), sizes, plain, |n| {
        let run = Run::new(n).seed(1);
        let shard = |index| {
            let mut job = run.shard(estimator, index, 2)?;
            job.run().map(|_| job.checkpoint())
        };
        run.merge(estimator, [shard(0)?, shard(1)?])
    });
    row(&format!("run progress {name}"), sizes, plain, |n| {
        Run::new(n).seed(1).start(estimator)?.run_with(|progress| {
            black_box(progress.estimate().is_ok());
            ControlFlow::Continue(())
        })
    });
}

fn main() {
    println!("At each n: the baseline's time over ours, and our time per sample");
    let (mut small_rng, mut std_rng) = (small(), StdRng::seed_from_u64(1));
    let circle = || hand_darts(|x, y| x * x + y * y < 1.0);
    row("estimate_pi SmallRng", SIZES, circle(), |n| estimate_pi(n, &mut small_rng));
    row("estimate_pi StdRng", SIZES, circle(), |n| estimate_pi(n, &mut std_rng));
    one_dimension("x^2", |x| x * x);
    one_dimension("quintic", |x| ((((x - 0.5) * x + 0.1) * x + 0.2) * x + 0.1) * x);
    one_dimension("1/(1+x^2)", |x| 1.0 / (1.0 + x * x));
    one_dimension("sqrt(1-x^2)", |x| (1.0 - x * x).sqrt());
    one_dimension("exp(-x^2)", |x| (-x * x).exp());
    one_dimension("sin x", f64::sin);
    one_dimension("kink", |x| (x - 0.3).abs());
    one_dimension("step", |x| f64::from(x < 0.3));
    one_dimension("peak", |x| 1e-4 / (1e-4 + (x - 0.3) * (x - 0.3)));
    distribution("normal", StandardNormal);
    distribution("exponential", Exp1);
    distribution("poisson", Poisson::new(4.0).unwrap());
    workloads();
    arrays::<2>();
    arrays::<8>();
    [3, 40, 1_000].into_iter().for_each(slices);
    other_ways_in();
    peaked_ways_in();
    lists("x^2", |[x]| x * x);
    lists("exp(-x^2)", |[x]| (-x * x).exp());
    lists("xyz", |[x, y, z]| x * y * z);
    lists("peak", |x: [f64; 4]| (-100.0 * squares(&x.map(|x| x - 0.5))).exp());
    [100, 1_000, 10_000].into_iter().for_each(many_outputs);
    long_runs("pi", &instances::pi(), 1_000_000_000);
    // The step keeps the run from meeting its tolerance.
    let costly = |x: f64| (0..50).fold(x, |x, _| x.cos()) + (3.1 * x).floor();
    long_runs("costly", &Integral::new(costly, 0.0, 1.0).unwrap().method(Method::Sobol), 500_000);
    let peak = |x: [f64; 6]| (-20.0 * squares(&x)).exp();
    long_runs("integrate_nd", &Integral::over(peak, [(-1.0, 1.0); 6]).unwrap(), 10_000_000);
}
