//! The hot sampling loop, beside the loops that a user would write by hand.

// As a dev-dependency, the whole table of problems would be built for mcquad's examples too.
#[path = "../tests/problems/src/workloads.rs"]
#[allow(dead_code)]
mod workloads;

use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput, criterion_group, criterion_main};
use mcquad::{
    Estimator, HitOrMiss, Integral, Method, SampleMean, estimate_pi, expectation, integrate,
    integrate_nd,
};
use rand::rngs::{SmallRng, StdRng};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use workloads::{with_math, with_std};

const N: u64 = 1 << 20;

fn group<'c>(criterion: &'c mut Criterion, name: &str, n: u64) -> BenchmarkGroup<'c, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(n));
    group
}

/// Times `run` on a generator of its own, which the compiler can keep in registers.
fn bench<R: SeedableRng, T>(
    group: &mut BenchmarkGroup<WallTime>,
    name: &str,
    run: impl Fn(&mut R) -> T,
) {
    group.bench_function(name, |bencher| bencher.iter(|| run(&mut R::seed_from_u64(black_box(1)))));
}

/// Times the same generic expression on both of rand's generators.
macro_rules! on_both {
    ($group:expr, $name:literal, |$rng:ident| $body:expr) => {
        bench($group, concat!($name, ", SmallRng"), |$rng: &mut SmallRng| $body);
        bench($group, concat!($name, ", StdRng"), |$rng: &mut StdRng| $body);
    };
}

fn hand_darts(n: u64, rng: &mut impl Rng, hit: impl Fn(f64, f64) -> bool) -> usize {
    (0..black_box(n)).filter(|_| hit(rng.random(), rng.random())).count()
}

fn pi(criterion: &mut Criterion) {
    for n in [1_000, N] {
        let group = &mut group(criterion, &format!("pi, {n}"), n);
        on_both!(group, "hand loop", |rng| hand_darts(n, rng, |x, y| x * x + y * y < 1.0));
        on_both!(group, "estimate_pi", |rng| estimate_pi(n, rng));
    }
}

fn integrand(criterion: &mut Criterion, name: &str, f: impl Fn(f64) -> f64 + Copy) {
    let group = &mut group(criterion, name, N);
    on_both!(group, "hand mean", |rng| (0..N).map(|_| f(rng.random())).sum::<f64>());
    bench(group, "SampleMean", |rng: &mut SmallRng| SampleMean::new(f, 0.0, 1.0)?.estimate(N, rng));
    bench(group, "integrate", |_: &mut SmallRng| integrate(f, 0.0, 1.0, N));
    on_both!(group, "hand darts", |rng| hand_darts(N, rng, |x, y| y < f(x)));
    bench(group, "HitOrMiss", |rng: &mut SmallRng| {
        HitOrMiss::new(f, 0.0, 1.0, 0.0, 1.0)?.estimate(N, rng)
    });
}

fn integrands(criterion: &mut Criterion) {
    integrand(criterion, "square", |x| x * x);
    integrand(criterion, "rational", |x| 1.0 / (1.0 + x * x));
    integrand(criterion, "root", |x| (1.0 - x * x).sqrt());
    integrand(criterion, "exp", |x| (-x * x).exp());
}

/// `ours` is `f` again, or `f` written with `mcquad::math`.
fn workload<const D: usize>(
    criterion: &mut Criterion,
    name: &str,
    f: impl Fn([f64; D]) -> f64 + Copy,
    ours: impl Fn([f64; D]) -> f64 + Copy,
) {
    let (group, bounds) = (&mut group(criterion, name, N), [(0.0, 1.0); D]);
    bench(group, "hand mean", |rng: &mut SmallRng| {
        (0..N).map(|_| f(std::array::from_fn(|_| rng.random()))).sum::<f64>()
    });
    bench(group, "SampleMean", |rng: &mut SmallRng| {
        SampleMean::over(ours, bounds)?.estimate(N, rng)
    });
    bench(group, "integrate_nd", |_: &mut SmallRng| integrate_nd(ours, bounds, N));
}

fn ordinary_integrands(criterion: &mut Criterion) {
    let (charges, matrix) = black_box((workloads::charges(), workloads::matrix()));
    workload(criterion, "quintic", workloads::quintic, workloads::quintic);
    workload(criterion, "roots", workloads::roots, workloads::roots);
    workload(criterion, "payoff", workloads::payoff, workloads::payoff);
    workload(
        criterion,
        "potential",
        |x| workloads::potential(&charges, x),
        |x| workloads::potential(&charges, x),
    );
    workload(
        criterion,
        "quadratic",
        |x| workloads::quadratic(&matrix, x),
        |x| workloads::quadratic(&matrix, x),
    );
    workload(criterion, "bell", with_std::bell, with_math::bell);
    workload(criterion, "wave", with_std::wave, with_math::wave);
    workload(criterion, "damped", with_std::damped, with_math::damped);
    workload(criterion, "packet", with_std::packet, with_math::packet);
}

fn normal(criterion: &mut Criterion) {
    let (group, f) = (&mut group(criterion, "normal", N), |x: f64| x * x);
    on_both!(group, "hand mean", |rng| (0..N).map(|_| f(rng.sample(StandardNormal))).sum::<f64>());
    bench(group, "expectation", |rng: &mut SmallRng| expectation(f, StandardNormal, N, rng));
}

/// The cost of a coordinate, with next to no integrand.
fn coordinates(criterion: &mut Criterion) {
    let group = &mut group(criterion, "coordinates", N);
    let integral = Integral::over(|x| x.iter().sum(), [(0.0, 1.0); 8]).unwrap();
    let map = integral.train(10_000, &mut SmallRng::seed_from_u64(1)).unwrap();
    for (name, integral) in [
        ("Sobol", integral.clone().method(Method::Sobol)),
        ("VEGAS", integral.with_map(map).unwrap()),
    ] {
        bench(group, name, |rng: &mut SmallRng| integral.estimate(N / 8, rng));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1)).sample_size(20);
    targets = pi, integrands, ordinary_integrands, normal, coordinates
}
criterion_main!(benches);
