//! Each built-in estimator's batches against its `sample`, which is the textbook formula.

use std::cell::RefCell;
use std::convert::Infallible;

use mcquad::*;
use mcquad_problems::{assert_covers, rng};
use rand::{Rng, TryRng};

const INF: f64 = f64::INFINITY;
/// More than one block, and no whole number of vectors.
const N: u64 = 5_003;

/// A generator whose uniform floats are the given ones.
struct Replay(std::vec::IntoIter<f64>);

impl TryRng for Replay {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.try_next_u64()? >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok((self.0.next().unwrap() * 2f64.powi(64)) as u64)
    }

    fn try_fill_bytes(&mut self, _: &mut [u8]) -> Result<(), Infallible> {
        unreachable!("the estimators draw floats")
    }
}

/// Runs the batches while the integrand records its points on the unit cube in `seen`, and then
/// `sample` on the same points.
fn assert_same_on_the_same_points(estimator: &impl Estimator, seen: &RefCell<Vec<f64>>) {
    let batched = estimator.estimate(N, &mut rng(1)).unwrap();
    let mut replay = Replay(seen.take().into_iter());
    let scores: Vec<f64> = (0..N).map(|_| estimator.sample(&mut replay)).collect();
    let mean = scores.iter().sum::<f64>() / N as f64;
    let squares: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
    assert!((batched.value() / mean - 1.0).abs() < 1e-12, "{batched} against {mean}");
    assert!((batched.std_error().powi(2) * (N * (N - 1)) as f64 / squares - 1.0).abs() < 1e-9);
    seen.take();
}

#[test]
fn batches_and_samples_agree_on_the_same_points() {
    let seen = &RefCell::new(Vec::new());
    let record = |x: &[f64]| {
        seen.borrow_mut().extend(x.iter().map(|x| (x - 1.0) / 2.0));
        x.iter().map(|x| x * x).sum::<f64>()
    };
    let side = (1.0, 3.0);
    assert_same_on_the_same_points(&SampleMean::new(|x| record(&[x]), 1.0, 3.0).unwrap(), seen);
    assert_same_on_the_same_points(&SampleMean::over(|x| record(&x), [side; 2]).unwrap(), seen);
    assert_same_on_the_same_points(&SampleMean::over(record, vec![side; 11]).unwrap(), seen);
    assert_same_on_the_same_points(
        &HitOrMiss::region(|x| record(&x) < 9.0, [side; 2]).unwrap(),
        seen,
    );
    assert_same_on_the_same_points(
        &HitOrMiss::region(|x| record(x) < 9.0, vec![side; 3]).unwrap(),
        seen,
    );
}

/// An estimator of which a run sees only `sample`.
struct OnlySample<E>(E);

impl<E: Estimator> Estimator for OnlySample<E> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        self.0.sample(rng)
    }
}

/// Both are right, and their errors agree to a tenth: over five times the noise in either.
fn assert_same_in_distribution(estimator: impl Estimator, exact: f64) {
    let batched = estimator.estimate(4 * N, &mut rng(1)).unwrap();
    let sampled = OnlySample(estimator).estimate(4 * N, &mut rng(2)).unwrap();
    assert_covers(&batched, exact);
    assert_covers(&sampled, exact);
    assert!((batched.std_error() / sampled.std_error() - 1.0).abs() < 0.1);
}

#[test]
fn batches_and_samples_agree_in_distribution() {
    assert_same_in_distribution(instances::pi(), std::f64::consts::PI);
    assert_same_in_distribution(HitOrMiss::new(|x| x, 2.0, -1.0, -1.0, 2.0).unwrap(), -1.5);
    assert_same_in_distribution(HitOrMiss::new(|x| x, 2.0, 3.0, 1.0, 4.0).unwrap(), 2.5);
    assert_same_in_distribution(SampleMean::new(|x| (-x).exp(), 0.0, INF).unwrap(), 1.0);
    assert_same_in_distribution(
        SampleMean::over(|z| z[0].abs() + z[1], Normals(2)).unwrap(),
        0.797_884_560_802_865_4,
    );
    assert_same_in_distribution(
        Integral::new_f32(|x| x, 0.0, 2.0).unwrap().method(Method::Independent),
        2.0,
    );
}

#[test]
fn a_sample_is_not_finite_where_a_run_would_fail() {
    assert!(HitOrMiss::new(|_| 2.0, 0.0, 1.0, 0.0, 1.0).unwrap().sample(&mut rng(1)).is_nan());
    assert!(
        ImportanceSampling::new(|x: f64| x, rand_distr::Exp1, |_| -1.0)
            .sample(&mut rng(1))
            .is_nan()
    );
}

#[test]
fn a_reference_forwards_every_method() {
    struct Overriding;
    impl Estimator for Overriding {
        fn sample<R: Rng + ?Sized>(&self, _: &mut R) -> f64 {
            7.0
        }

        fn estimate<R: Rng + ?Sized>(&self, _: u64, _: &mut R) -> Result<Estimate, Error> {
            Err(Error::Overflow)
        }

        fn estimate_direct<R: Rng + ?Sized>(&self, _: u64, _: &mut R) -> Result<Estimate, Error> {
            Err(Error::Underflow)
        }
    }
    fn through(estimator: impl Estimator) -> (f64, [Result<Estimate, Error>; 2]) {
        let rng = &mut rng(1);
        (
            estimator.sample(rng),
            [estimator.estimate(1_000, rng), estimator.estimate_direct(1_000, rng)],
        )
    }
    assert_eq!(through(&Overriding), through(Overriding));
    let integral = Integral::new(|x| x, 0.0, 1.0).unwrap();
    assert_eq!(through(&integral), through(integral));
}

/// Arrays of a few axes take the loop that draws, evaluates and sums at once. Slices never do.
#[test]
fn fused_loops_give_the_bits_of_the_pipeline() {
    type Function = fn(&[f64]) -> f64;
    let tame: Function = |x| x[0] * x[1] - 0.5;
    let (side, cases): (_, [Function; 4]) =
        ((0.0, 2.0), [tame, |x| 1.0 / x[0], |x| 1e200 * x[1], |_| 0.0]);
    for n in [1, 15, 16, 17, 255, 1_025, 4_096, 20_011] {
        let rng = || rng(n);
        for f in cases {
            let fused = SampleMean::over(|x| f(&x), [side; 2]).unwrap().estimate(n, &mut rng());
            assert_eq!(fused, SampleMean::over(f, vec![side; 2]).unwrap().estimate(n, &mut rng()));
        }
        for (y_min, y_max) in [(-0.5, 3.5), (-1.0, 3.0)] {
            let fused = HitOrMiss::over(|x| tame(&x), [side; 2], y_min, y_max)
                .unwrap()
                .estimate(n, &mut rng());
            assert_eq!(
                fused,
                HitOrMiss::over(tame, vec![side; 2], y_min, y_max).unwrap().estimate(n, &mut rng())
            );
        }
        let fused =
            HitOrMiss::region(|x| tame(&x) < x[2], [side; 3]).unwrap().estimate(n, &mut rng());
        assert_eq!(
            fused,
            HitOrMiss::region(|x| tame(x) < x[2], vec![side; 3]).unwrap().estimate(n, &mut rng())
        );
    }
}
