//! The run and the estimator behind each fixture in `tests/fixtures/v1`, `v2` and `formats`.
//!
//! The fixtures are never rewritten, so no bound, integrand or setting here may change.

use std::f64::consts::{FRAC_PI_4, PI};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mcquad::Method::{Independent, Lattice, SmoothedLattice, Sobol, Vegas};
use mcquad::{
    Estimator, Expectation, HitOrMiss, ImportanceSampling, Integral, Method, Normals, Run,
    SampleMean,
};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{StandardNormal, Uniform};
use rand_pcg::Pcg64;

use crate::subject::{Subject, subject};

const INFINITY: f64 = f64::INFINITY;
const UNIT: (f64, f64) = (0.0, 1.0);

/// Counts the calls of an integrand.
#[derive(Clone, Default)]
pub struct Calls(Arc<AtomicU64>);

impl Calls {
    /// The calls since this was last asked.
    pub fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }

    fn count<T>(&self, value: T) -> T {
        self.0.fetch_add(1, Relaxed);
        value
    }
}

/// An estimator, and what is known about it.
pub struct Problem {
    pub estimator: Box<dyn Subject>,
    /// One with other bounds, which must refuse the fixture.
    pub stranger: Box<dyn Subject>,
    pub exact: Vec<f64>,
    pub calls: Calls,
}

pub struct Case {
    pub name: &'static str,
    pub run: Run,
    pub budget: u64,
    pub problem: Problem,
}

impl Case {
    fn with(self, change: impl FnOnce(Run) -> Run) -> Self {
        Self { run: change(self.run), ..self }
    }
}

fn case(name: &'static str, budget: u64, problem: Problem) -> Case {
    Case { name, run: Run::new(budget).seed(7), budget, problem }
}

/// `build` makes the estimator from the bounds of its first axis.
fn problem(
    first: (f64, f64),
    exact: &[f64],
    build: impl Fn((f64, f64), Calls) -> Box<dyn Subject>,
) -> Problem {
    let calls = Calls::default();
    let (estimator, stranger) =
        (build(first, calls.clone()), build((0.125, first.1), calls.clone()));
    // Training a map is no part of the stored run.
    calls.take();
    Problem { estimator, stranger, exact: exact.to_vec(), calls }
}

/// For an estimator with no bounds, any that has some is a stranger.
fn without_bounds(exact: f64, build: impl Fn(Calls) -> Box<dyn Subject>) -> Problem {
    let problem = line(ROOT, Some(Independent));
    Problem { estimator: build(problem.calls.clone()), exact: vec![exact], ..problem }
}

/// An integrand, its bounds and its integral.
type Line = (fn(f64) -> f64, (f64, f64), f64);
type Boxed<const D: usize> = (fn([f64; D]) -> f64, [(f64, f64); D], f64);

const ROOT: Line = (|x| x.sqrt(), (0.0, 4.0), 16.0 / 3.0);
const KINK: Line = (|x| (x - 0.3).abs(), UNIT, 0.29);
const REVERSED: Line = (KINK.0, (1.0, 0.0), -0.29);
const EQUAL: Line = (ROOT.0, (2.0, 2.0), 0.0);
const WHOLE_LINE: Line = (lorentzian, (-INFINITY, INFINITY), PI);
const UPPER_HALF: Line = (lorentzian, (1.0, INFINITY), FRAC_PI_4);
const LOWER_HALF: Line = (lorentzian, (-INFINITY, 1.0), 3.0 * FRAC_PI_4);
const SINGULAR: Line = (|x| 1.0 / (1.0 - x).sqrt(), UNIT, 2.0);
const HEAVY_TAIL: Line = (|x| (1.0 - x).sqrt().sqrt().sqrt() / (1.0 - x), UNIT, 8.0);
/// Floats are so far apart here that they cannot resolve the bound.
const TOO_STEEP: Line = (|x| 1.0 / (1e12 - x).sqrt(), (1e12 - 1.0, 1e12), 2.0);

const SMOOTH: Boxed<2> = (|[x, y]| decay(x) * decay(y), [UNIT, (0.0, 3.0)], 0.375);
const SMOOTH_3D: Boxed<3> = (|[x, y, z]| decay(x) * decay(y) * decay(z), [UNIT; 3], 0.125);
const RIDGE: Boxed<2> = (|[x, y]| (x - y).abs(), [UNIT; 2], 1.0 / 3.0);
const PLANE_3D: Boxed<3> = (|[x, y, z]| x + y + z, [UNIT; 3], 1.5);
const DISC: Boxed<2> = (|[x, y]| f64::from(x * x + y * y < 1.0), [UNIT; 2], FRAC_PI_4);
const PEAK: Boxed<2> = (|[x, y]| peak(x) * peak(y), [(-0.3, 0.4); 2], PEAK_AREA * PEAK_AREA);
const OFFSET: Boxed<2> = (|[x, y]| 1e3 + x * y, [UNIT; 2], 1e3 + 0.25);
const HUGE: Boxed<2> = (|x| 1e200 * RIDGE.0(x), RIDGE.1, 1e200 * RIDGE.2);
const TINY: Boxed<2> = (|x| 1e-200 * RIDGE.0(x), RIDGE.1, 1e-200 * RIDGE.2);
const ONE_REVERSED: Boxed<2> = (RIDGE.0, [UNIT, (1.0, 0.0)], -RIDGE.2);
const STRIP: Boxed<2> =
    (|[x, y]| lorentzian(x) * y.sqrt(), [(-INFINITY, INFINITY), (0.0, 4.0)], PI * 16.0 / 3.0);

/// The antiderivative of `peak` is x / √(x² + 0.0004), taken here from −0.3 to 0.4.
const PEAK_AREA: f64 = 1.9965374967344538;

fn peak(x: f64) -> f64 {
    let square = x * x + 0.0004;
    0.0004 / (square * square.sqrt())
}

fn lorentzian(x: f64) -> f64 {
    1.0 / (1.0 + x * x)
}

fn decay(x: f64) -> f64 {
    1.0 / ((1.0 + x) * (1.0 + x))
}

fn choose<F, D: mcquad::Domain>(
    integral: Integral<F, D>,
    method: Option<Method>,
) -> Integral<F, D> {
    match method {
        Some(method) => integral.method(method),
        None => integral,
    }
}

fn line((f, bounds, exact): Line, method: Option<Method>) -> Problem {
    problem(bounds, &[exact], |(a, b), calls| {
        subject(choose(Integral::new(move |x| calls.count(f(x)), a, b).unwrap(), method))
    })
}

fn boxed<const D: usize>((f, bounds, exact): Boxed<D>, method: Option<Method>) -> Problem {
    problem(bounds[0], &[exact], |first, calls| {
        let mut bounds = bounds;
        bounds[0] = first;
        let f = move |x: [f64; D]| calls.count(f(x));
        subject(choose(Integral::over(f, bounds).unwrap(), method))
    })
}

fn several(method: Option<Method>) -> Problem {
    problem(UNIT, &[1.0 / 3.0, 5.0 / 3.0, -500.0], |first, calls| {
        let f = move |[x, y]: [f64; 2]| {
            let gap = (x - y).abs();
            calls.count([gap, 2.0 - gap * x * 2.0, -1e3 * (gap + x * y * y)])
        };
        subject(choose(Integral::several(f, [first, UNIT]).unwrap(), method))
    })
}

/// The sum of two uniform numbers. The outputs are the total, the part below, two bins and the rest.
fn histogram() -> Problem {
    problem(UNIT, &[1.0, 0.125, 0.375, 0.375, 0.125], |first, calls| {
        let f = move |[x, y]: [f64; 2]| calls.count((1.0, x + y));
        subject(Integral::histogram(f, [first, UNIT], &[0.5, 1.0, 1.5]).unwrap().method(Sobol))
    })
}

fn independent_logarithm() -> Problem {
    problem(UNIT, &[-9_000.0 + 1.5f64.ln()], |bounds, calls| {
        let ln_f = move |x: f64| calls.count(-9_000.0 + mcquad::math::ln(1.0 + x));
        subject(Integral::ln(ln_f, bounds).unwrap().method(Independent))
    })
}

fn with_map() -> Problem {
    let (f, bounds, exact) = PEAK;
    let problem = problem(bounds[0], &[exact], |first, calls| {
        let f = move |x: [f64; 2]| calls.count(f(x));
        let trainer = Integral::over(f.clone(), bounds).unwrap();
        let map = trainer.train(2_000, &mut Pcg64::seed_from_u64(1)).unwrap();
        subject(Integral::over(f, [first, bounds[1]]).unwrap().with_map(map).unwrap())
    });
    // Version 1 hashed the bounds with a map that cannot be trained again, so other bounds are
    // known only without one.
    Problem { stranger: boxed(PEAK, Some(Vegas)).stranger, ..problem }
}

fn normals() -> Problem {
    let calls = Calls::default();
    let over = |dimension| {
        let calls = calls.clone();
        let f = move |z: &[f64]| calls.count((z[0] + z[1]).abs());
        subject(Integral::over(f, Normals(dimension)).unwrap())
    };
    let (estimator, stranger) = (over(2), over(3));
    Problem { estimator, stranger, exact: vec![2.0 / PI.sqrt()], calls }
}

fn region(radius: f64) -> Problem {
    problem((-1.0, 1.0), &[PI * radius * radius], |first, calls| {
        let inside = move |[x, y]: [f64; 2]| calls.count(x * x + y * y < radius * radius);
        subject(HitOrMiss::region(inside, [first, (-1.0, 1.0)]).unwrap())
    })
}

/// Darts under a parabola that rises by 4 from `floor`.
fn darts(floor: f64) -> Problem {
    problem((0.0, 2.0), &[2.0 * floor + 8.0 / 3.0], |(a, b), calls| {
        let f = move |x: f64| calls.count(floor + x * x);
        subject(HitOrMiss::new(f, a, b, floor, floor + 4.0).unwrap())
    })
}

fn sample_mean() -> Problem {
    problem(ROOT.1, &[ROOT.2], |(a, b), calls| {
        subject(SampleMean::new(move |x| calls.count(x.sqrt()), a, b).unwrap())
    })
}

fn single_precision() -> Problem {
    problem(UNIT, &[0.3125], |(a, b), calls| {
        let f = move |x: f32| calls.count((x - 0.25).abs());
        subject(Integral::new_f32(f, a as f32, b as f32).unwrap())
    })
}

fn expectation() -> Problem {
    without_bounds(1.0, |calls| {
        subject(Expectation::new(move |z: f64| calls.count(z * z), StandardNormal))
    })
}

fn importance() -> Problem {
    without_bounds(ROOT.2, |calls| {
        let f = move |x: f64| calls.count(x.sqrt());
        subject(ImportanceSampling::new(f, Uniform::new(0.0, 4.0).unwrap(), |_: &f64| 0.25))
    })
}

/// The larger of two uniform numbers.
struct Larger(Calls);

impl Estimator for Larger {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        self.0.count(rng.random::<f64>().max(rng.random()))
    }
}

fn own() -> Problem {
    without_bounds(2.0 / 3.0, |calls| subject(Larger(calls)))
}

pub fn named(name: &str) -> Case {
    cases().into_iter().find(|case| case.name == name).expect(name)
}

/// Every fixture. `released.json` says which are finished, and how many shards each set has.
pub fn cases() -> Vec<Case> {
    vec![
        // Each method, finished.
        case("independent", 12_300, boxed(SMOOTH, Some(Independent))),
        case("sobol", 4_000, boxed(SMOOTH_3D, Some(Sobol))),
        case("lattice", 4_000, boxed(SMOOTH, Some(Lattice))),
        case("smoothed-1d", 3_000, line(KINK, Some(SmoothedLattice))),
        case("smoothed-2d", 4_000, boxed(RIDGE, Some(SmoothedLattice))),
        case("vegas", 8_000, boxed(PEAK, Some(Vegas))),
        case("vegas-centred", 4_000, boxed(OFFSET, Some(Vegas))),
        case("vegas-untrained", 200, boxed(SMOOTH, Some(Vegas))),
        case("with-map", 4_000, with_map()),
        case("auto-vegas", 10_000, boxed(PEAK, None)),
        case("auto-sobol", 10_000, boxed(PLANE_3D, None)),
        case("auto-lattice", 10_000, boxed(PLANE_3D, None)).with(|run| run.seed(1)),
        case("auto-smoothed", 10_000, boxed(SMOOTH, None)),
        case("auto-1d", 300, line(ROOT, None)),
        case("auto-no-pilots", 2_000, boxed(SMOOTH, None)),
        case("auto-too-few-for-nets", 60, boxed(SMOOTH, None)),
        // Each stage.
        case("not-started", 10_000, boxed(PEAK, None)),
        case("not-started-independent", 5_000, boxed(SMOOTH, Some(Independent))),
        case("probe", 10_000, boxed(PEAK, None)),
        case("training-first-round", 10_000, boxed(PEAK, None)),
        case("training-end-of-round", 8_000, boxed(PEAK, Some(Vegas))),
        case("pilot-first", 10_000, boxed(PEAK, None)),
        case("pilot-end-of-last", 10_000, boxed(SMOOTH, None)),
        case("measuring-one-replicate", 4_000, boxed(RIDGE, Some(Sobol))),
        case("measuring-under-a-turn", 4_000, boxed(RIDGE, Some(Sobol))),
        case("measuring-over-a-turn", 4_000, boxed(RIDGE, Some(Lattice))),
        case("measuring-trees-only", 8_000, boxed(RIDGE, Some(Sobol))),
        case("measuring-sobol", 16_000, boxed(SMOOTH_3D, Some(Sobol))),
        case("measuring-lattice", 8_000, boxed(SMOOTH, Some(Lattice))),
        case("measuring-smoothed-1d", 12_000, line(KINK, Some(SmoothedLattice))),
        case("measuring-smoothed-2d", 8_000, boxed(RIDGE, Some(SmoothedLattice))),
        case("measuring-vegas", 8_000, boxed(PEAK, Some(Vegas))),
        case("measuring-with-map", 4_000, with_map()),
        case("measuring-auto", 10_000, boxed(PEAK, None)),
        case("measuring-independent-pending", 5_000, boxed(SMOOTH, Some(Independent))),
        case("measuring-independent", 20_000, boxed(SMOOTH, Some(Independent))),
        // Each kind of estimator.
        case("region", 8_200, region(1.0)),
        case("region-no-hits", 200, region(1e-3)),
        case("region-part", 10_000, region(1.0)),
        case("darts-above-axis", 4_200, darts(1.0)),
        case("darts-above-axis-part", 10_000, darts(1.0)),
        case("darts-below-axis", 4_200, darts(-6.0)),
        case("darts-across-axis", 4_200, darts(-1.0)),
        case("darts-across-axis-part", 10_000, darts(-1.0)),
        case("darts-not-started", 4_200, darts(-1.0)),
        case("darts-to-tolerance", 4_110, darts(-1.0)).with(|run| run.abs_tol(0.01)),
        case("histogram", 4_000, histogram()),
        case("logarithm", 300, independent_logarithm()),
        case("logarithm-part", 600, independent_logarithm()),
        case("sample-mean", 4_110, sample_mean()),
        case("sample-mean-part", 10_000, sample_mean()),
        case("f32", 3_000, single_precision()),
        case("f32-part", 6_000, single_precision()),
        case("expectation", 4_110, expectation()),
        case("expectation-part", 10_000, expectation()),
        case("importance", 4_110, importance()),
        case("own", 4_110, own()),
        case("own-part", 10_000, own()),
        // Bounds and scales.
        case("infinite", 3_000, line(WHOLE_LINE, None)),
        case("infinite-2d-part", 10_000, boxed(STRIP, None)),
        case("half-infinite-above", 3_000, line(UPPER_HALF, None)),
        case("half-infinite-below-part", 6_000, line(LOWER_HALF, None)),
        case("reversed", 3_000, line(REVERSED, None)),
        case("reversed-2d-part", 4_000, boxed(ONE_REVERSED, Some(Sobol))),
        case("equal-bounds", 1_000, line(EQUAL, None)),
        case("singular-bound-part", 24_000, line(SINGULAR, None)).with(|run| run.seed(9)),
        case("too-steep", 3_000, line(TOO_STEEP, None)),
        case("heavy-tail", 3_000, line(HEAVY_TAIL, None)),
        case("normals", 10_000, normals()),
        case("normals-part", 10_000, normals()),
        case("huge", 4_000, boxed(HUGE, Some(Sobol))),
        case("huge-part", 10_000, boxed(HUGE, Some(Independent))),
        case("tiny", 4_110, boxed(TINY, Some(Independent))),
        case("tiny-part", 4_000, boxed(TINY, Some(Sobol))),
        // Several outputs.
        case("several-independent", 12_300, several(Some(Independent))),
        case("several-independent-part", 10_000, several(Some(Independent))),
        case("several-replicated", 10_000, several(None)),
        case("several-replicated-part", 4_000, several(Some(Sobol))),
        // Tolerances.
        case("converged-first-check", 100_000, sample_mean()).with(|run| run.rel_tol(0.1)),
        case("converged-darts", 100_000, region(1.0)).with(|run| run.abs_tol(0.07).level(0.99)),
        case("converged-replicated", 100_000, boxed(DISC, Some(Sobol)))
            .with(|run| run.rel_tol(3e-3)),
        case("tolerance-independent-part", 100_000, sample_mean()).with(|run| run.rel_tol(5e-3)),
        case("tolerance-replicated-part", 100_000, boxed(DISC, None)).with(|run| run.rel_tol(1e-3)),
        case("not-converged", 4_000, boxed(DISC, Some(Sobol))).with(|run| run.rel_tol(1e-6)),
        case("restarted", 300_000, boxed(DISC, None)).with(|run| run.rel_tol(2e-4)),
        case("restarted-training", 300_000, boxed(DISC, None)).with(|run| run.rel_tol(2e-4)),
        case("restarted-measuring", 300_000, boxed(DISC, None)).with(|run| run.rel_tol(2e-4)),
        // These finished at 4,000 and were then extended. The release reported the first from all
        // its samples, and the second from those before the extension.
        case("extended", 5_900, boxed(DISC, Some(Sobol))),
        case("extended-unused", 5_900, boxed(SMOOTH, Some(Lattice))),
        case("extended-part", 11_000, boxed(DISC, Some(Sobol))),
        case("extended-independent", 12_300, sample_mean()),
        // Identity.
        case("label", 4_110, sample_mean()).with(|run| run.label("√x on \"[0, 4]\"")),
        case("large-seed-part", 4_000, boxed(RIDGE, Some(Sobol)))
            .with(|run| run.seed(u64::MAX - 58)),
        // Shards.
        case("shards-independent", 20_500, boxed(SMOOTH, Some(Independent))),
        case("shards-replicated", 16_000, boxed(RIDGE, Some(Lattice))),
        case("shards-vegas", 10_000, boxed(PEAK, None)),
        case("shards-several", 4_000, several(Some(Sobol))),
        case("shards-several-independent", 12_300, several(Some(Independent))),
        case("shards-empty", 4_200, region(1.0)),
        case("shards-empty-replicated", 4_000, boxed(RIDGE, Some(Sobol))),
        case("shards-part-independent", 24_576, boxed(SMOOTH, Some(Independent))),
        case("shards-part-replicated", 16_000, boxed(RIDGE, Some(Sobol))),
        case("shards-part-training", 10_000, boxed(PEAK, None)),
    ]
}
