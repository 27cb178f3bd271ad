//! Peak memory does not grow with the budget, or faster than the outputs. This is one test, alone in its file because it counts every
//! allocation of the process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mcquad::{Error, Estimator, Integral, Method, Output, Points, Run, instances};

struct Counting;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: both calls go straight to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn peak_bytes<Y: Output>(estimator: &impl Estimator<Y>, n: u64) -> usize {
    PEAK.store(0, Relaxed);
    Run::new(n).seed(1).estimate(estimator).unwrap();
    PEAK.load(Relaxed)
}

fn a_hundred_times_the_samples_need_no_more_memory() {
    fn check(estimator: &impl Estimator) {
        // Pilots and training grow with the budget up to 2²¹ evaluations, and no further.
        let (small, large) = (peak_bytes(estimator, 1 << 21), peak_bytes(estimator, 100 << 21));
        assert!(large < 1 << 20, "{large} bytes");
        // The allowance is for the scores of one unfinished block, and a tally for each doubling.
        assert!(large < small + 48_000, "{small} bytes grew to {large}");
    }
    check(&instances::pi());
    check(&Integral::new(|x| x * x, 0.0, 1.0).unwrap());
    let noise = |x: f64| (x.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11) as f64;
    check(&Integral::new(noise, 0.0, 1.0).unwrap());
    // A larger budget resolves more of these teeth, until it has the most cells that there may be.
    let teeth = Integral::new(|x: f64| (1e4 * x).fract(), 0.0, 1.0).unwrap();
    let bytes = peak_bytes(&teeth, 100 << 21);
    assert!(bytes < 8 << 20, "{bytes} bytes");
    check(&Integral::over(|[x, y, z]| 1.0 / (0.01 + x * y * z), [(0.0, 1.0); 3]).unwrap());
}

fn ten_times_the_outputs_need_at_most_ten_times_the_memory() {
    let f = |points: &Points, values: &mut [f64]| {
        for (row, x) in values.chunks_mut(values.len() / points.len()).zip(points.axis(0)) {
            row.iter_mut().zip(0..).for_each(|(value, k)| *value = x * f64::from(k) + x * x);
        }
        Ok::<_, Error>(())
    };
    for (axes, method, n) in
        [(1, Method::Adaptive, 600), (2, Method::Sobol, 600), (2, Method::Independent, 100)]
    {
        let [small, large] = [1_100, 11_000].map(|outputs| {
            let integral = Integral::batched(f, vec![(0.0, 1.0); axes], outputs).unwrap();
            peak_bytes(&integral.method(method), n)
        });
        // A number for each pair of outputs would take 484 MB.
        assert!(
            large < 11 * small && large < 200 << 20,
            "{method:?}: {small} bytes grew to {large}"
        );
    }
}

/// A callback sees the stages of the set-up too, which a plain run never sums up.
fn a_watched_run_needs_no_room_for_pairs_of_outputs() {
    const OUTPUTS: usize = 11_000;
    let f = |points: &Points, values: &mut [f64]| {
        for (row, x) in values.chunks_mut(values.len() / points.len()).zip(points.axis(0)) {
            row.iter_mut().zip(0..).for_each(|(value, k)| *value = x * x + f64::from(k));
        }
        Ok::<_, Error>(())
    };
    for (axes, method, n) in [
        (1, Method::Adaptive, 600),
        (2, Method::Sobol, 600),
        (2, Method::Vegas, 2_000),
        (2, Method::Peaks, 600),
        (2, Method::Independent, 20),
    ] {
        let integral = Integral::batched(f, vec![(0.0, 1.0); axes], OUTPUTS).unwrap();
        let (run, integral) = (Run::new(n).seed(1), integral.method(method));
        PEAK.store(0, Relaxed);
        let result = run.start(&integral).unwrap().run_with(|progress| {
            drop((progress.estimate().unwrap(), progress.checkpoint()));
            ControlFlow::Continue(())
        });
        assert_eq!(result.unwrap().len(), OUTPUTS);
        let (bytes, pairs) = (PEAK.load(Relaxed), OUTPUTS * (OUTPUTS - 1) / 2);
        assert!(bytes < pairs * size_of::<f64>(), "{method:?}: {bytes} bytes");
    }
}

#[test]
fn memory_grows_no_faster_than_the_job_needs() {
    a_hundred_times_the_samples_need_no_more_memory();
    ten_times_the_outputs_need_at_most_ten_times_the_memory();
    a_watched_run_needs_no_room_for_pairs_of_outputs();
}
