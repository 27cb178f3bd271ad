//! Integrands that take whole batches, have any number of outputs, and may fail.

use std::cell::RefCell;
use std::error::Error as _;
use std::io;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mcquad::rand::SeedableRng;
use mcquad::*;
use mcquad_problems::most_expected;
use rand_pcg::Pcg64;

const WHOLE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// A batched integrand whose output k is `f(x, k)`.
fn each(
    f: impl Fn(&[f64], usize) -> f64,
) -> impl Fn(&Points, &mut [f64]) -> Result<(), std::convert::Infallible> {
    move |points, values| {
        for (i, row) in values.chunks_mut(values.len() / points.len()).enumerate() {
            let x = Vec::from_iter((0..points.dimension()).map(|axis| points.axis(axis)[i]));
            row.iter_mut().enumerate().for_each(|(k, value)| *value = f(&x, k));
        }
        Ok(())
    }
}

fn bell(x: &[f64], k: usize) -> f64 {
    (-x.iter().map(|x| (x - 0.3) * (x - 0.3)).sum::<f64>() * (20 + k) as f64).exp()
}

#[test]
fn it_gives_the_bits_of_the_same_integrand_point_by_point() {
    fn check<const K: usize>(bounds: &[(f64, f64)], method: Option<Method>) {
        let mut batched = Integral::batched(each(bell), bounds, K).unwrap();
        let f = |x: &[f64]| std::array::from_fn::<_, K, _>(|k| bell(x, k));
        let mut single = Integral::several(f, bounds).unwrap();
        if let Some(method) = method {
            (batched, single) = (batched.method(method), single.method(method));
        }
        for n in [1, 37, 5_000, 70_001] {
            let run = Run::new(n).seed(n);
            let (ours, theirs) = (run.estimate(&batched).unwrap(), run.estimate(&single).unwrap());
            assert_eq!(ours[..], theirs[..], "{bounds:?} {method:?} {n}");
            let covariances = [ours.covariance(0, K - 1).unwrap(), theirs.covariance()[0][K - 1]];
            assert_eq!(covariances[0].to_bits(), covariances[1].to_bits(), "{covariances:?}");
        }
    }
    for method in [None, Some(Method::Independent), Some(Method::Lattice), Some(Method::Vegas)] {
        check::<1>(&[(0.0, 1.0)], method);
        check::<2>(&[WHOLE], method);
        check::<3>(&[(0.0, 1.0), (1.0, -1.0), (0.0, 2.0)], method);
        check::<11>(&[WHOLE; 2], method);
    }
    check::<2>(&[(0.29, 0.31); 130], Some(Method::Lattice));
}

#[test]
fn batches_are_large_even_under_a_callback() {
    for bounds in [&[(0.0, 1.0)][..], &[(0.0, 1.0); 3], &[WHOLE; 2], &[(0.2, 0.4); 60]] {
        let (sizes, f) = (RefCell::new(Vec::new()), each(bell));
        let counted = |points: &Points, values: &mut [f64]| {
            sizes.borrow_mut().push(points.len());
            f(points, values)
        };
        let integral = Integral::batched(counted, bounds, 2).unwrap();
        let mut job = Run::new(200_000).seed(1).start(&integral).unwrap();
        let estimates = job.run_with(|_| std::ops::ControlFlow::Continue(())).unwrap();
        let sizes = sizes.take();
        assert_eq!(sizes.iter().sum::<usize>() as u64, estimates[0].evaluations());
        let in_small_batches: usize = sizes.iter().filter(|&&size| size < 256).sum();
        assert!(in_small_batches < 10_000 && sizes.len() < 400, "{bounds:?}: {sizes:?}");
        assert!(sizes.iter().all(|size| (1..=8_192).contains(size)));
    }
}

#[test]
fn a_failure_in_any_stage_ends_the_run_at_once_with_its_own_error() {
    for bounds in [&[(0.0, 1.0)][..], &[(0.0, 1.0); 3], &[WHOLE; 2]] {
        for last_good in [0, 10, 500, 6_000, 20_000, 90_000] {
            let (points_seen, failures, f) = (AtomicU64::new(0), AtomicU64::new(0), each(bell));
            let failing = |points: &Points, values: &mut [f64]| {
                if points_seen.fetch_add(points.len() as u64, Relaxed) < last_good {
                    return f(points, values).map_err(|never| match never {});
                }
                failures.fetch_add(1, Relaxed);
                Err(io::Error::new(io::ErrorKind::BrokenPipe, "the model has gone"))
            };
            let (run, integral) =
                (Run::new(200_000), Integral::batched(failing, bounds, 2).unwrap());
            let error = run.clone().seed(1).estimate(&integral).unwrap_err();
            assert_eq!(error.to_string(), "the integrand failed: the model has gone");
            let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
            assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::BrokenPipe));
            assert_eq!((failures.swap(0, Relaxed), &error), (1, &error.clone()));
            #[cfg(feature = "rayon")]
            {
                points_seen.store(0, Relaxed);
                let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
                assert_eq!(pool.install(|| run.seed(1).par_estimate(&integral)), Err(error));
                // A thread that has failed may go on to tasks that come earlier, in halves of the range.
                assert!(failures.into_inner() <= 8);
            }
        }
    }
}

#[test]
fn a_job_goes_on_to_the_same_bits_after_a_passing_failure() {
    for bounds in [&[(0.0, 1.0)][..], &[(0.0, 1.0); 3], &[WHOLE; 2]] {
        let (calls, f) = (AtomicU64::new(0), each(bell));
        let flaky = |points: &Points, values: &mut [f64]| match calls.fetch_add(1, Relaxed) % 7 {
            6 => Err("busy"),
            _ => f(points, values).map_err(|never| match never {}),
        };
        let (run, integral) =
            (Run::new(60_000).seed(1), Integral::batched(flaky, bounds, 2).unwrap());
        let mut job = run.start(&integral).unwrap();
        let retried = (0..200).find_map(|_| job.run().ok());
        assert_eq!(retried, run.estimate(&Integral::batched(&f, bounds, 2).unwrap()).ok());
    }
}

#[test]
fn bad_input_is_named() {
    for outputs in [0, 16_385, usize::MAX] {
        let error = Integral::batched(each(bell), (0.0, 1.0), outputs).unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("outputs = {outputs} is invalid: there must be from 1 to 16,384")
        );
    }
    let message = |f: &dyn Fn(&mut [f64])| {
        let f = |_: &Points, values: &mut [f64]| {
            f(values);
            Ok::<_, Error>(())
        };
        Run::new(1_000)
            .estimate(&Integral::batched(f, [(0.0, 1.0); 2], 3).unwrap())
            .unwrap_err()
            .to_string()
    };
    assert!(message(&|values| values[0] = 1.0).starts_with("values[1] = NaN is invalid"));
    assert!(message(&|values| values.fill(f64::INFINITY)).starts_with("f(x) = inf at x = ["));
}

#[test]
fn ten_thousand_outputs_are_right_by_any_method_and_at_any_budget() {
    const OUTPUTS: usize = 10_000;
    let f = |x: &[f64], k: usize| x[0] + k as f64 * x[x.len() - 1];
    for (dimension, method, n) in
        [(1, None, 2_000), (3, None, 5_000), (3, None, 90), (2, Some(Method::Independent), 3_000)]
    {
        let integral = Integral::batched(each(f), vec![(0.0, 1.0); dimension], OUTPUTS).unwrap();
        let integral = if let Some(method) = method { integral.method(method) } else { integral };
        let all = Run::new(n).seed(1).estimate(&integral).unwrap();
        assert_eq!(all.len(), OUTPUTS);
        for (k, estimate) in all.iter().enumerate().step_by(99) {
            let interval = estimate.confidence_interval(0.999_99).unwrap();
            assert!(interval.contains(&((1 + k) as f64 / 2.0)), "{k}: {estimate}");
        }
        // These two are all but the same, which only their covariance shows.
        let ratio = all.ratio(9_999, 9_998).unwrap();
        assert!((ratio.value() - 10_000.0 / 9_999.0).abs() < 1e-8 && ratio.std_error() < 1e-6);
        assert!(all.covariance(0, OUTPUTS).is_err());
    }
}

#[test]
fn outputs_that_fade_below_the_smallest_float_spoil_no_other() {
    let fading =
        each(|x, k| x[0] * (1.0 + x[x.len() - 1]) * 0.5f64.powi(1_000) * 0.5f64.powi(k as i32));
    for (axes, exact) in [(1, 0.002_5 / 2.0 + 0.000_125 / 3.0), (2, 0.001_25 * 0.051_25)] {
        let integral = Integral::batched(&fading, vec![(0.0, 0.05); axes], 90).unwrap();
        let all = Run::new(5_000).seed(1).estimate(&integral).unwrap();
        assert!((all[0].value() / 0.5f64.powi(1_000) / exact - 1.0).abs() < 1e-4);
        assert!(all.iter().all(|output| output.std_error() > 0.0) && all[89].value() == 0.0);
    }
}

#[test]
fn a_ratio_of_grouped_independent_points_is_honest() {
    let f = |x: &[f64], k: usize| x[0] + k as f64 * x[1] * x[1];
    let integral =
        Integral::batched(each(f), [(0.0, 1.0); 2], 20).unwrap().method(Method::Independent);
    let misses = (0..1_000).filter(|&seed| {
        let ratio = Run::new(1_000).seed(seed).estimate(&integral).unwrap().ratio(6, 3).unwrap();
        !ratio.confidence_interval(0.95).unwrap().contains(&(2.5 / 1.5))
    });
    assert!(misses.count() as u32 <= most_expected(0.05, 1_000));
}

#[test]
fn a_few_samples_give_many_outputs_the_covariance_that_they_give_a_few() {
    let f = |x: &[f64], k: usize| [x[0], 2.0 - x[0], 1e200 * x[0] * x[1], 5.0][k % 4];
    let [few, many] =
        [4, 20].map(|outputs| Integral::batched(each(f), [(0.0, 1.0); 2], outputs).unwrap());
    for n in 2..25 {
        let (run, rng) = (Run::new(n).seed(n), || Pcg64::seed_from_u64(n));
        for [few, many] in [
            [&few, &many].map(|integral| run.estimate(integral).unwrap()),
            [&few, &many].map(|integral| integral.estimate(n, &mut rng()).unwrap()),
        ] {
            assert!(many.covariance(0, 1).unwrap() < 0.0, "{n}");
            for (i, j) in [(0, 1), (0, 2), (2, 1), (0, 3)] {
                let [wanted, found] = [&few, &many].map(|all| all.covariance(i, j).unwrap());
                assert!((found - wanted).abs() <= 1e-9 * wanted.abs(), "{n}: {found}, {wanted}");
            }
        }
    }
}

#[test]
fn a_covariance_that_is_not_known_is_nan_and_a_ratio_allows_for_any() {
    // The errors of these two are opposite, so those of their ratio add up.
    let f = |x: &[f64], k: usize| if k == 0 { x[0].exp() } else { 4.0 - x[0].exp() };
    for (dimension, outputs) in [(1, 2), (2, 20)] {
        let integral = Integral::batched(each(f), vec![(0.0, 1.0); dimension], outputs).unwrap();
        let single = Run::new(1).seed(1).estimate(&integral).unwrap();
        assert!(single.covariance(0, 1).unwrap().is_nan());

        let mut unknown = 0;
        let last = Run::new(20_000).seed(1).start(&integral).unwrap().run_with(|progress| {
            let all = progress.estimate().unwrap();
            if all.covariance(0, 1).unwrap().is_nan() && all[0].std_error().is_finite() {
                let relative = |own: &Estimate| own.std_error() / own.value().abs();
                let sum = relative(&all[0]) + relative(&all[1]);
                assert!((relative(&all.ratio(0, 1).unwrap()) / sum - 1.0).abs() < 1e-9);
                unknown += 1;
            }
            ControlFlow::Continue(())
        });
        assert!(unknown > 0 && last.unwrap().covariance(0, 1).unwrap() <= 0.0, "{dimension}");
    }
}

#[test]
fn outputs_that_each_have_a_jump_of_their_own_are_usable_on_a_line() {
    for outputs in [50, 200, 700] {
        let level = |k: usize| (k as f64 + 0.5) / outputs as f64;
        let below = each(|x, k| f64::from(x[0] * x[0] < level(k)));
        let integral = Integral::batched(below, (0.0, 1.0), outputs).unwrap();
        let (mut misses, mut caveats) = (0, 0);
        for (k, estimate) in
            Run::new(30_000).seed(1).estimate(&integral).unwrap().iter().enumerate()
        {
            // Independent points would have an error of 3e-3.
            assert!(
                (estimate.value() - level(k).sqrt()).abs() < 2e-3 && estimate.std_error() < 2e-3
            );
            misses +=
                u32::from(!estimate.confidence_interval(0.95).unwrap().contains(&level(k).sqrt()));
            caveats += u32::from(estimate.caveat().is_some());
        }
        let most = most_expected(0.05, outputs as u32);
        assert!(misses <= most && caveats <= most, "{outputs}: {misses} and {caveats}");
    }
}

#[test]
fn rare_outputs_neither_taint_the_others_nor_hold_up_a_tolerance() {
    // Calls on a martingale at eight dates, with strikes from 0 to far above its price of 100.
    let calls = |points: &Points, values: &mut [f64]| {
        for (i, row) in values.chunks_mut(80).enumerate() {
            let mut price = 100.0;
            for (date, row) in row.chunks_mut(10).enumerate() {
                price *= (0.1 * points.axis(date)[i] - 0.005).exp();
                row.iter_mut()
                    .zip(0..)
                    .for_each(|(call, k)| *call = (price - 22.0 * f64::from(k)).max(0.0));
            }
        }
        Ok::<_, Error>(())
    };
    let grid = Integral::batched(calls, Normals(8), 80).unwrap();
    for seed in 0..10 {
        let prices = Run::new(50_000).seed(seed).estimate(&grid).unwrap();
        mcquad_problems::assert_covers(&prices[70], 100.0);
        // Independent points would give 0.13.
        assert!(prices[70].std_error() < 0.13, "{}", prices[70]);
        let run = Run::new(2_000_000).seed(seed).abs_tol(0.05);
        let prices = run.estimate(&grid.clone().method(Method::Sobol)).unwrap();
        assert!(prices.into_iter().all(|price| price.status() == Status::Converged));
    }
}

#[test]
fn it_can_be_sampled_trained_and_drawn_directly() {
    let integral = Integral::batched(each(|x, k| x[k]), [(0.0, 2.0), (0.0, 3.0)], 2).unwrap();
    let rng = &mut Pcg64::seed_from_u64(1);
    let mean = (0..10_000).map(|_| integral.sample(rng)[1]).sum::<f64>() / 1e4;
    // The standard error is 0.052.
    assert!((mean - 9.0).abs() < 0.25);
    let mapped = Integral::batched(each(|x, k| x[k]), [(0.0, 2.0), (0.0, 3.0)], 2).unwrap();
    let mapped = mapped.with_map(integral.train(2_000, rng).unwrap()).unwrap();
    let independent = integral.method(Method::Independent);
    for all in [mapped.estimate_direct(20_000, rng), independent.estimate_direct(20_000, rng)] {
        assert!(all.unwrap()[1].confidence_interval(0.999_99).unwrap().contains(&9.0));
    }
}

/// While f waits for its own parallel work, rayon may have the same thread call f again.
#[cfg(feature = "rayon")]
#[test]
fn an_integrand_that_uses_rayon_can_take_its_scratch_from_a_cell() {
    use std::cell::Cell;

    use rayon::prelude::*;

    thread_local! {
        static SCRATCH: Cell<Vec<f64>> = const { Cell::new(Vec::new()) };
        static DEPTH: Cell<u32> = const { Cell::new(0) };
    }
    let nested_calls = AtomicU64::new(0);
    let f = |points: &Points, values: &mut [f64]| {
        nested_calls.fetch_add(u64::from(DEPTH.replace(DEPTH.get() + 1) > 0), Relaxed);
        let mut squares = SCRATCH.take();
        points.axis(0).par_iter().map(|x| x * x).collect_into_vec(&mut squares);
        // Waiting does this only now and then: it runs another of the pool's tasks on this thread.
        rayon::yield_now();
        values.copy_from_slice(&squares);
        SCRATCH.set(squares);
        DEPTH.set(DEPTH.get() - 1);
        Ok::<_, Error>(())
    };
    let plain = Integral::batched(each(|x, _| x[0] * x[0]), [(0.0, 1.0); 2], 1).unwrap();
    let (run, integral) =
        (Run::new(2_000_000).seed(1), Integral::batched(f, [(0.0, 1.0); 2], 1).unwrap());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    assert_eq!(pool.install(|| run.par_estimate(&integral)), run.estimate(&plain));
    // A borrowed `RefCell` would have panicked at each of these.
    assert!(nested_calls.load(Relaxed) > 0);
}

#[test]
fn a_nan_in_the_set_up_is_evaluated_again_once_it_is_mended() {
    let (calls, bad_call) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let f = |points: &Points, values: &mut [f64]| {
        calls.set(calls.get() + 1);
        let products = points.axis(0).iter().zip(points.axis(1)).map(|(x, y)| x * y);
        values.iter_mut().zip(products).for_each(|(value, product)| *value = product);
        if calls.get() == bad_call.get() {
            values[0] = f64::NAN;
        }
        Ok::<_, Error>(())
    };
    let (run, integral) =
        (Run::new(50_000).seed(1), Integral::batched(f, [(0.0, 1.0); 2], 1).unwrap());
    let unbroken = run.estimate(&integral).unwrap();
    for call in 1..=3 {
        bad_call.set(calls.get() + call);
        let mut job = run.start(&integral).unwrap();
        assert!(matches!(job.run(), Err(Error::NotFinite { .. })), "call {call}");
        assert_eq!(job.run().unwrap(), unbroken, "call {call}");
    }
}
