//! The count of darts that hit, against what the integrand itself saw.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mcquad::{Estimator, HitOrMiss, Integral, Run, estimate_pi, instances};
use mcquad_problems::rng;

#[test]
fn pi_is_four_times_the_share_of_hits() {
    for n in [1, 2, 10, 1_000, 123_457] {
        let pi = estimate_pi(n, &mut rng(n)).unwrap();
        assert_eq!(pi.value(), 4.0 * pi.hits().unwrap() as f64 / n as f64);
    }
}

#[test]
fn a_region_has_as_many_hits_as_its_predicate_gave() {
    let count = AtomicU64::new(0);
    let inside = |[x, y]: [f64; 2]| {
        count.fetch_add(u64::from(x * y < 0.3), Relaxed);
        x * y < 0.3
    };
    let region = HitOrMiss::region(inside, [(0.0, 1.0), (2.0, 0.0)]).unwrap();
    assert_eq!(region.estimate(10_007, &mut rng(1)).unwrap().hits(), Some(count.swap(0, Relaxed)));
    let direct = region.estimate_direct(10_007, &mut rng(1)).unwrap();
    assert_eq!(direct.hits(), Some(count.swap(0, Relaxed)));
}

#[test]
fn a_hit_lies_between_the_curve_and_the_axis_on_either_side() {
    const N: u64 = 100_000;
    // The curve is y = x + lift, from −1 to 1.
    for (lift, y_min, y_max, share) in [
        (0.0, -1.0, 1.0, 0.25),
        (3.0, 1.0, 6.0, 0.4),
        (-3.0, -6.0, -1.0, 0.4),
        (-1.0, -4.0, 0.0, 0.25),
    ] {
        let darts = HitOrMiss::new(|x| x + lift, -1.0, 1.0, y_min, y_max).unwrap();
        let hits = darts.estimate(N, &mut rng(2)).unwrap().hits().unwrap() as f64;
        let (mean, variance) = (N as f64 * share, N as f64 * share * (1.0 - share));
        assert!((hits - mean).abs() < 4.0 * variance.sqrt(), "{hits} at {lift}");
    }
}

#[test]
fn no_hits_differs_from_no_darts() {
    let nowhere = HitOrMiss::region(|[x]: [f64; 1]| x > 2.0, [(0.0, 1.0)]).unwrap();
    assert_eq!(nowhere.estimate(100, &mut rng(3)).unwrap().hits(), Some(0));
    assert_eq!(instances::x_squared().estimate(100, &mut rng(3)).unwrap().hits(), None);
    let step = Integral::over(|[x, y]: [f64; 2]| f64::from(x < y), [(0.0, 1.0); 2]).unwrap();
    assert_eq!(step.estimate(1_000, &mut rng(3)).unwrap().hits(), None);
}

#[test]
fn progress_resumes_shards_and_threads_keep_the_count() {
    let (run, pi) = (Run::new(300_001).seed(4), instances::pi());
    let hits = run.estimate(&pi).unwrap().hits();
    assert!(hits.is_some());

    let mut shorter = Run::new(1_001).seed(4).start(&pi).unwrap();
    shorter.run().unwrap();
    let resumed = run.resume(&pi, shorter.checkpoint()).unwrap().run_with(|progress| {
        let so_far = progress.estimate().unwrap();
        let share = so_far.hits().unwrap() as f64 / so_far.evaluations() as f64;
        assert_eq!(so_far.value(), 4.0 * share);
        ControlFlow::Continue(())
    });
    assert_eq!(resumed.unwrap().hits(), hits);

    let shards = [0, 1, 2].map(|index| {
        let mut job = run.shard(&pi, index, 3).unwrap();
        (job.run().unwrap().hits().unwrap(), job.checkpoint())
    });
    assert_eq!(Some(shards.iter().map(|shard| shard.0).sum()), hits);
    assert_eq!(run.merge(&pi, shards.map(|shard| shard.1)).unwrap().hits(), hits);
    #[cfg(feature = "rayon")]
    assert_eq!(run.par_estimate(&pi).unwrap().hits(), hits);
}

#[test]
fn a_larger_budget_adds_to_the_same_darts() {
    let hits = |n| Run::new(n).seed(5).estimate(&instances::pi()).unwrap().hits().unwrap();
    assert!((1..300).all(|n| [0, 1].contains(&(hits(n + 1) - hits(n)))));
}

#[cfg(feature = "serde")]
#[test]
fn the_hits_of_a_version_1_checkpoint_count_with_the_new_ones() {
    let saved = include_str!("fixtures/v1-darts.json");
    let hits = |n| {
        let (run, pi) = (Run::new(n).seed(7), instances::pi());
        let estimate =
            run.resume(&pi, serde_json::from_str(saved).unwrap()).unwrap().run().unwrap();
        assert_eq!(estimate.value(), 4.0 * estimate.hits().unwrap() as f64 / n as f64);
        estimate.hits().unwrap()
    };
    assert!([0, 1].contains(&(hits(12_301) - hits(12_300))));
    assert!(hits(50_000) > hits(12_300));
}
