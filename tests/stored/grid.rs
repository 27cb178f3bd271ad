//! Every estimator, with each method and domain that it takes, resumes from its own checkpoints.

use std::f64::consts::PI;

use mcquad::{
    Domain, Error, Estimator, Expectation, HitOrMiss, ImportanceSampling, Integral, Method,
    Normals, Output, Points, Run, SampleMean, Status, VegasMap,
};
use mcquad_problems::{METHODS, rng};
use rand::{Rng, RngExt};
use rand_distr::{Cauchy, StandardNormal};

use crate::formats::Format;
use crate::subject::{Outcome, Subject, subject};

const INFINITY: f64 = f64::INFINITY;
const SIDES: [(f64, f64); 3] = [(-1.0, 2.0), (0.0, INFINITY), (-INFINITY, INFINITY)];
/// Too few for a set-up, just enough for one, and enough for every stage of one.
const BUDGETS: [u64; 3] = [60, 300, 12_000];
/// A set-up may take hundreds of steps, of which this many are spread over a run.
const MOST_RESUMES: usize = 8;

fn ln_bump(x: &[f64]) -> f64 {
    -x.iter().map(|x| 4.0 * (x - 0.5) * (x - 0.5)).sum::<f64>()
}

fn bump(x: &[f64]) -> f64 {
    ln_bump(x).exp()
}

/// Saves at the start, part-way and at the end, with and without a tolerance.
fn check(name: &str, estimator: &dyn Subject, budgets: &[u64]) {
    let to_tolerance = Run::new(40_000).min_evaluations(500).rel_tol(0.02).abs_tol(0.02);
    let mut most_steps = 0;
    for run in budgets.iter().copied().map(Run::new).chain([to_tolerance]) {
        let run = run.seed(3);
        let (unbroken, steps) = estimator.watch(&run, None);
        assert_ne!(unbroken.estimates[0].status(), Status::Unfinished, "{name}, {run:?}");
        most_steps = steps.len().max(most_steps);
        let (stride, last) = (steps.len().div_ceil(MOST_RESUMES), steps.len() - 1);
        for step in (0..last).step_by(stride).chain([last - 2, last]) {
            let resumed = estimator.finish(&run, Format::Postcard.copy(&steps[step]));
            let resumed = resumed.map(|(outcome, _)| outcome);
            assert_eq!(resumed.as_ref(), Ok(&unbroken), "{name}, {run:?}, step {step}");
        }
    }
    // One is at the start and two are at the end. A small budget may fit in a single batch.
    assert!(most_steps > 3, "{name} was never saved part-way");
}

/// A domain, and what decides the methods that it takes.
struct Space<D> {
    name: String,
    domain: D,
    dimension: usize,
    is_normal: bool,
}

impl<D: Domain + Clone + 'static> Space<D> {
    fn domain(&self) -> D {
        self.domain.clone()
    }

    /// Checks the default, each method that is valid here, and a given map.
    fn check<F: Clone + 'static, Y: Output<Estimate: Into<Outcome>> + 'static>(
        &self,
        kind: &str,
        integral: Result<Integral<F, D>, Error>,
    ) where
        Integral<F, D>: Estimator<Y>,
    {
        let (integral, is_ln) = (integral.unwrap(), kind == "ln");
        let check = |how: &str, integral| {
            // A logarithm needs a set-up.
            let budgets = &BUDGETS[usize::from(is_ln)..];
            check(&format!("{kind} over {}, {how}", self.name), &*subject(integral), budgets);
        };
        check("by default", integral.clone());
        let adaptive = (self.dimension == 1 && !is_ln).then_some(Method::Adaptive);
        let rotated = self.is_normal.then_some(Method::Rotated);
        for method in METHODS.into_iter().chain(adaptive).chain(rotated) {
            check(&format!("{method:?}"), integral.clone().method(method));
        }
        let map: VegasMap = integral.train(2_000, &mut rng(1)).unwrap();
        check("with a map", integral.with_map(map).unwrap());
    }
}

/// Runs `$check` for boxes, infinite domains and normal variables, in one dimension and in three.
macro_rules! in_every_space {
    (|$space:ident| $check:expr) => {
        for dimension in [1, 3] {
            for side in SIDES {
                let (name, domain) = (format!("{dimension} × {side:?}"), vec![side; dimension]);
                let $space = Space { name, domain, dimension, is_normal: false };
                $check;
            }
            let (name, domain) = (format!("{dimension} normals"), Normals(dimension));
            let $space = Space { name, domain, dimension, is_normal: true };
            $check;
        }
    };
}

#[test]
fn integrals_of_a_number() {
    for (a, b) in SIDES {
        let name = format!("{a}..{b}");
        let space = Space { name: name.clone(), domain: (a, b), dimension: 1, is_normal: false };
        space.check("new", Integral::new(|x| bump(&[x]), a, b));
        let (a, b) = (a as f32, b as f32);
        let space = Space { name, domain: (a, b), dimension: 1, is_normal: false };
        space.check("new_f32", Integral::new_f32(|x| bump(&[x.into()]) as f32, a, b));
    }
}

#[test]
fn integrals_of_a_point() {
    in_every_space!(|space| space.check("over", Integral::over(bump, space.domain())));
}

#[test]
fn several_integrals() {
    let f = |x: &[f64]| [bump(x), -bump(x) * bump(x), 0.0];
    in_every_space!(|space| space.check("several", Integral::several(f, space.domain())));
}

#[test]
fn logarithms() {
    for offset in [0.0, -9_000.0] {
        let f = move |x: &[f64]| ln_bump(x) + offset;
        in_every_space!(|space| space.check("ln", Integral::ln(f, space.domain())));
    }
}

#[test]
fn histograms() {
    let (f, edges) = (|x: &[f64]| (bump(x), x[0]), [0.0, 0.5, 1.0]);
    in_every_space!(|space| {
        space.check("histogram", Integral::histogram(f, space.domain(), &edges))
    });
}

/// Over 16 outputs, independent points are summed in groups.
#[test]
fn batches() {
    for outputs in [1, 3, 17] {
        let f = move |points: &Points, values: &mut [f64]| {
            for (index, row) in values.chunks_mut(outputs).enumerate() {
                let axes = 0..points.dimension();
                let value: f64 = axes.map(|axis| bump(&[points.axis(axis)[index]])).product();
                row.iter_mut().zip(1..).for_each(|(to, k)| *to = value / (value + f64::from(k)));
            }
            Ok::<_, Error>(())
        };
        let kind = format!("a batch of {outputs}");
        in_every_space!(|space| {
            space.check(&kind, Integral::batched(f, space.domain(), outputs))
        });
    }
}

#[test]
fn textbook_estimators() {
    in_every_space!(|space| {
        let mean = SampleMean::over(bump, space.domain()).unwrap();
        check(&format!("the sample mean over {}", space.name), &*subject(mean), &BUDGETS);
    });
    // Darts need a finite box.
    for dimension in [1, 3] {
        let bounds = vec![SIDES[0]; dimension];
        for (floor, ceiling) in [(0.0, 1.0), (-0.5, 0.5), (-2.0, -1.0), (1.0, 2.0)] {
            let darts = HitOrMiss::over(move |x| floor + bump(x), bounds.clone(), floor, ceiling);
            check(&format!("darts from {floor}"), &*subject(darts.unwrap()), &BUDGETS);
        }
        let region = HitOrMiss::region(|x| bump(x) > 0.1, bounds).unwrap();
        check("darts at a region", &*subject(region), &BUDGETS);
    }
}

/// The smaller and the larger of two uniform numbers.
struct Sorted;

impl Estimator<[f64; 2]> for Sorted {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> [f64; 2] {
        let (a, b): (f64, f64) = rng.random();
        [a.min(b), a.max(b)]
    }
}

impl Estimator for Sorted {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        Estimator::<[f64; 2]>::sample(self, rng)[0]
    }
}

#[test]
fn estimators_that_draw_their_own_numbers() {
    let (one, two) = (|x: f64| bump(&[x]), |x: f64| [bump(&[x]), bump(&[x, x])]);
    let (cauchy, density) = (Cauchy::new(0.0, 1.0).unwrap(), |x: &f64| 1.0 / PI / (1.0 + x * x));
    for (name, estimator) in [
        ("an expectation", subject(Expectation::new(one, StandardNormal))),
        ("two expectations", subject(Expectation::new(two, StandardNormal))),
        ("importance sampling", subject(ImportanceSampling::new(one, cauchy, density))),
        ("importance sampling of two", subject(ImportanceSampling::new(two, cauchy, density))),
        ("one output of its own", subject::<f64>(Sorted)),
        ("two outputs of its own", subject::<[f64; 2]>(Sorted)),
    ] {
        check(name, &*estimator, &BUDGETS);
    }
}
