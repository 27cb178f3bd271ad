//! Tolerances, stopping, checkpoints, shards and threads, for every kind of estimator.

use std::cell::Cell;
use std::f64::consts::PI;
use std::ops::ControlFlow::{Break, Continue};

use mcquad::*;
use mcquad_problems::{assert_covers, most_expected};
use rand::{Rng, RngExt};

/// The number of uniform draws that it takes to pass 1, whose mean is e.
struct Draws;

impl Estimator for Draws {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        let (mut sum, mut count) = (0.0, 0.0);
        while sum < 1.0 {
            (sum, count) = (sum + rng.random::<f64>(), count + 1.0);
        }
        count
    }
}

fn peak() -> Integral<impl Fn([f64; 3]) -> f64, [(f64, f64); 3]> {
    Integral::over(
        |x: [f64; 3]| (-100.0 * x.iter().map(|x| x * x).sum::<f64>()).exp(),
        [(-1.0, 1.0); 3],
    )
    .unwrap()
}

/// Calls the generic function on one estimator of each kind, and its exact value.
macro_rules! for_each_estimator {
    ($check:ident) => {
        $check(&instances::pi(), PI);
        $check(&instances::x_squared(), 1.0 / 3.0);
        $check(&Draws, std::f64::consts::E);
        $check(&Expectation::new(|x: f64| x * x, rand_distr::StandardNormal), 1.0);
        $check(&Integral::new(|x| (x - 0.3).abs().sqrt(), 0.3, 1.3).unwrap(), 2.0 / 3.0);
        $check(&Integral::new_f32(|x| (4.0 * x).floor(), 0.0, 1.0).unwrap(), 1.5);
        $check(
            &Integral::over(|x| x[0] * x[129], vec![(0.0, 1.0); 130])
                .unwrap()
                .method(Method::Lattice),
            0.25,
        );
        $check(&peak(), (PI / 100.0).powf(1.5));
        $check(&peak().method(Method::Vegas), (PI / 100.0).powf(1.5));
        let evidence = |[x, y]: [f64; 2]| 3.0 - (x - 500.0).powi(2) - (y - x).powi(2);
        $check(&Integral::ln(evidence, [(0.0, f64::INFINITY); 2]).unwrap(), 3.0 + PI.ln());
        let payoff = |z: &[f64]| z.iter().sum::<f64>().max(0.0);
        $check(&Integral::over(payoff, Normals(8)).unwrap(), 2.0 / PI.sqrt());
    };
}

/// The same, and then on those whose results are lists, whose exact value is given as NaN.
macro_rules! for_each_result {
    ($check:ident) => {
        for_each_estimator!($check);
        let powers = |points: &Points, values: &mut [f64]| {
            for (row, x) in values.chunks_mut(20).zip(points.axis(0)) {
                row.iter_mut().zip(1..).for_each(|(value, k)| *value = (1.0 + x).powi(k).sqrt());
            }
            Ok::<_, Error>(())
        };
        let edges = Vec::from_iter((0..=700).map(|edge| f64::from(edge) / 700.0));
        for (axes, method) in [(1, Method::Adaptive), (2, Method::Independent), (3, Method::Vegas)]
        {
            let cube = vec![(0.0, 1.0); axes];
            $check(&Integral::batched(powers, &cube, 20).unwrap().method(method), f64::NAN);
            let f = |x: &[f64]| ((-9.0 * x[0] * x[0]).exp(), x[x.len() - 1]);
            $check(&Integral::histogram(f, &cube, &edges).unwrap().method(method), f64::NAN);
        }
    };
}

#[test]
fn the_error_is_within_the_tolerance() {
    fn check(estimator: &impl Estimator, exact: f64) {
        let misses = (0..100).filter(|&seed| {
            let estimate = Run::new(1 << 30).seed(seed).rel_tol(0.01).estimate(estimator).unwrap();
            assert_eq!(estimate.status(), Status::Converged);
            assert!(
                estimate.confidence_interval(0.95).unwrap().end() - estimate.value()
                    <= 0.010_001 * estimate.value()
            );
            (estimate.value() / exact - 1.0).abs() > 0.01
        });
        assert!(misses.count() as u32 <= most_expected(0.05, 100));
    }
    for_each_estimator!(check);
}

#[test]
fn replicates_keep_their_rate_as_they_grow() {
    let spent = |tolerance, method| {
        let integral =
            Integral::over(|[x, y]| (x * y).exp(), [(0.0, 1.0); 2]).unwrap().method(method);
        Run::new(1 << 40).seed(1).rel_tol(tolerance).estimate(&integral).unwrap().evaluations()
    };
    for method in [Method::Sobol, Method::Lattice, Method::SmoothedLattice] {
        // Independent points would need a million times as many.
        assert!(spent(1e-7, method) <= 1_024 * spent(1e-4, method));
    }
    let sharp = Run::new(1 << 40).seed(1).rel_tol(1e-6).estimate(&peak()).unwrap();
    assert_covers(&sharp, (PI / 100.0).powf(1.5));
}

#[test]
fn bad_settings_are_named() {
    for (run, expected) in [
        (Run::new(0), "max_evaluations = 0"),
        (Run::new(9).rel_tol(-1.0), "rel_tol = -1.0"),
        (Run::new(9).abs_tol(f64::NAN), "abs_tol = NaN"),
        (Run::new(9).level(1.0), "level = 1.0"),
        (Run::new(9).min_evaluations(10), "min_evaluations = 10"),
    ] {
        assert!(run.estimate(&Draws).unwrap_err().to_string().contains(expected));
    }
}

fn stored(checkpoint: Checkpoint) -> Checkpoint {
    #[cfg(feature = "serde")]
    assert_eq!(
        serde_json::from_str::<Checkpoint>(&serde_json::to_string(&checkpoint).unwrap()).unwrap(),
        checkpoint
    );
    checkpoint
}

#[test]
fn stopping_at_every_chance_changes_no_bit() {
    fn check<Y: Output>(estimator: &impl Estimator<Y>, _: f64) {
        for run in [Run::new(20_000).seed(3), Run::new(1 << 30).seed(3).rel_tol(0.02)] {
            let mut job = run.start(estimator).unwrap();
            let estimate = loop {
                let mut calls = 0;
                let estimate = job.run_with(|progress| {
                    let count = format!("evaluations: {},", progress.evaluations());
                    assert!(format!("{:?}", progress.estimate().unwrap()).contains(&count));
                    calls += 1;
                    if calls == 2 { Break(()) } else { Continue(()) }
                });
                job = run.resume(estimator, stored(job.checkpoint())).unwrap();
                match estimate.unwrap() {
                    estimate if estimate.to_string().contains("(unfinished)") => {}
                    estimate => break estimate,
                }
            };
            assert_eq!(estimate, run.estimate(estimator).unwrap());
            assert_eq!(estimate, job.run().unwrap());
        }
    }
    for_each_result!(check);
}

#[test]
fn a_slow_integrand_is_stopped_after_few_calls() {
    let calls = Cell::new(0);
    let slow = |[x, y]: [f64; 2]| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        calls.set(calls.get() + 1);
        x + y
    };
    let integral = Integral::over(slow, [(0.0, 1.0); 2]).unwrap();
    let mut job = Run::new(1 << 30).seed(1).start(&integral).unwrap();
    let estimate = job
        .run_with(|progress| if progress.evaluations() < 40 { Continue(()) } else { Break(()) })
        .unwrap();
    // A step is a tenth of a second, which holds at most ten such calls.
    assert!((40..=50).contains(&calls.get()));
    assert_eq!((estimate.evaluations(), estimate.status()), (calls.get(), Status::Unfinished));
    assert!((estimate.value() - 1.0).abs() < 5.0 * estimate.std_error());
}

#[test]
fn a_finished_run_goes_on_with_a_larger_budget() {
    fn check(estimator: &impl Estimator, exact: f64) {
        let mut job = Run::new(30_000).seed(5).start(estimator).unwrap();
        let first = job.run().unwrap();
        let second = Run::new(500_000).resume(estimator, job.checkpoint()).unwrap().run().unwrap();
        assert!((450_000..=500_000).contains(&second.evaluations()));
        assert!(second.std_error() < first.std_error());
        assert_covers(&second, exact);
    }
    for_each_estimator!(check);
}

#[test]
fn a_checkpoint_from_other_settings_is_refused() {
    let (run, estimator) =
        (Run::new(5_000).seed(1).label("x"), SampleMean::new(|x| x, 0.0, 1.0).unwrap());
    let checkpoint = run.start(&estimator).unwrap().checkpoint();
    for (other, expected) in [
        (run.clone().seed(2), "seed"),
        (run.clone().label("y"), "labelled"),
        (run.clone().rel_tol(0.1), "tolerance"),
        (Run::new(4_000).label("x"), "budget"),
    ] {
        assert!(
            other
                .resume(&estimator, checkpoint.clone())
                .unwrap_err()
                .to_string()
                .contains(expected)
        );
    }
    assert!(run.resume(&SampleMean::new(|x| x, 1.0, 0.0).unwrap(), checkpoint.clone()).is_err());
    assert!(run.resume(&Integral::new(|x| x, 0.0, 1.0).unwrap(), checkpoint.clone()).is_err());
    assert!(run.resume(&HitOrMiss::new(|x| x, 0.0, 1.0, 0.0, 1.0).unwrap(), checkpoint).is_err());
}

fn shard<Y: Output>(
    run: &Run,
    estimator: &impl Estimator<Y>,
    index: u64,
    count: u64,
) -> Checkpoint {
    let mut job = run.shard(estimator, index, count).unwrap();
    job.run().unwrap();
    stored(job.checkpoint())
}

#[test]
fn shards_merge_to_the_bits_of_one_run() {
    fn check<Y: Output>(estimator: &impl Estimator<Y>, _: f64) {
        for (n, count) in [(50, 3), (70_001, 1), (70_001, 7)] {
            let run = Run::new(n).seed(4);
            if let Err(refusal) = run.estimate(estimator) {
                assert!(n < 100 && refusal.to_string().contains("logarithm"), "{refusal}");
                continue;
            }
            let shards = (0..count).rev().map(|index| shard(&run, estimator, index, count));
            assert_eq!(run.merge(estimator, shards), run.estimate(estimator));
        }
    }
    for_each_result!(check);
}

#[test]
fn a_faulty_set_of_shards_is_refused() {
    let run = Run::new(50_000).seed(1);
    let part = |index| shard(&run, &Draws, index, 3);
    for (shards, expected) in [
        (vec![], "no shards"),
        (vec![part(0), part(2)], "shard 1 of 3 is missing"),
        (vec![part(0), part(1)], "shard 2 of 3 is missing"),
        (vec![part(0), part(1), part(1), part(2)], "shard 1 of 3 is repeated"),
        (vec![part(0), part(1), shard(&run.clone().seed(2), &Draws, 2, 3)], "seed"),
        (vec![part(0), part(1), shard(&run, &Draws, 2, 4)], "one of 4"),
        (vec![part(0), part(1), run.shard(&Draws, 2, 3).unwrap().checkpoint()], "unfinished"),
    ] {
        let message = run.merge(&Draws, shards).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(run.shard(&Draws, 3, 3).is_err() && Run::new(9).shard(&Draws, 0, 1).is_err());
    assert!(run.rel_tol(0.1).shard(&Draws, 0, 2).is_err());
}

#[cfg(feature = "rayon")]
mod threads {
    use std::collections::HashSet;
    use std::sync::Mutex;

    use super::*;

    fn in_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
    }

    #[test]
    fn any_number_of_threads_gives_the_same_bits() {
        fn check<Y: Output>(estimator: &(impl Estimator<Y> + Sync), _: f64) {
            for run in [
                Run::new(3_001).seed(2),
                Run::new(2_000_003).seed(2),
                Run::new(1 << 30).seed(2).rel_tol(2e-3),
            ] {
                let serial = run.estimate(estimator);
                for threads in [1, 2, 5] {
                    assert_eq!(in_pool(threads, || run.par_estimate(estimator)), serial);
                }
            }
        }
        for_each_result!(check);
    }

    #[test]
    fn a_slow_integrand_on_a_small_budget_uses_the_whole_pool() {
        let seen = Mutex::new(HashSet::new());
        let slow = |x: f64| {
            std::thread::sleep(std::time::Duration::from_millis(2));
            seen.lock().unwrap().insert(rayon::current_thread_index());
            x * x
        };
        let run = Run::new(700).seed(1);
        let estimate = in_pool(4, || run.par_estimate(&Integral::new(slow, 0.0, 1.0).unwrap()));
        assert_eq!(estimate, run.estimate(&Integral::new(|x| x * x, 0.0, 1.0).unwrap()));
        assert_eq!(*seen.lock().unwrap(), (0..4).map(Some).collect());
    }

    #[test]
    fn the_earliest_failure_is_reported() {
        let failing = SampleMean::new(|x| if x < 2e-7 { f64::NAN } else { x }, 0.0, 1.0).unwrap();
        let run = Run::new(1 << 40).seed(1);
        let serial = run.estimate(&failing).unwrap_err().to_string();
        assert_eq!(in_pool(5, || run.par_estimate(&failing)).unwrap_err().to_string(), serial);
    }

    #[test]
    fn a_panic_reaches_the_caller() {
        let failing =
            SampleMean::new(|x| if x < 1e-7 { panic!("mine") } else { x }, 0.0, 1.0).unwrap();
        let panic = std::panic::catch_unwind(|| {
            in_pool(3, || Run::new(1 << 40).seed(1).par_estimate(&failing))
        });
        assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"mine"));
    }
}

#[test]
fn a_job_moves_to_another_thread_and_takes_a_borrowed_estimator() {
    let (run, borrowed) = (Run::new(5_000).seed(1), &peak());
    let mut job = run.start(&borrowed).unwrap();
    let estimate = std::thread::scope(|scope| scope.spawn(move || job.run()).join().unwrap());
    assert_eq!(estimate, run.estimate(borrowed));
}

#[test]
fn a_running_estimate_through_a_map_is_unbiased() {
    let integral = Integral::over(|[x, y]| 4.0 * x * y, [(0.0, 1.0); 2]).unwrap();
    let map = integral.train(500, &mut mcquad_problems::rng(1)).unwrap();
    let (integral, mut seen) = (integral.with_map(map).unwrap(), 0);
    let mut job = Run::new(4_000).seed(1).start(&integral).unwrap();
    // A job that is stopped at once takes one sample a step, so this sees every count.
    let steps = std::iter::repeat_with(|| job.run_with(|_| Break(())).unwrap());
    for estimate in steps.take_while(|estimate| estimate.status() == Status::Unfinished) {
        if estimate.evaluations() > 1_000 {
            assert_covers(&estimate, 1.0);
            seen += 1;
        }
    }
    assert!(seen > 2_000);
}
