//! What any stage saw is held against the result, though only the measurement counts towards it.

use std::cell::{Cell, RefCell};

use mcquad::*;
use mcquad_problems::METHODS;

const N: u64 = 50_000;

fn smooth(x: &[f64]) -> f64 {
    1.0 + x.iter().sum::<f64>()
}

/// The estimate if the integrand has a spike just where call number `call` falls, and nowhere else.
fn with_a_spike_at(call: u64, dimension: usize, method: Option<Method>, height: f64) -> Estimate {
    let (calls, spike) = (Cell::new(0), RefCell::new(Vec::new()));
    let f = |x: &[f64]| {
        if calls.replace(calls.get() + 1) == call {
            spike.replace(x.to_vec());
        }
        smooth(x) + if *spike.borrow() == x { height } else { 0.0 }
    };
    let integral = Integral::over(f, vec![(0.0, 1.0); dimension]).unwrap();
    Run::new(N).seed(call).estimate(&method.into_iter().fold(integral, Integral::method)).unwrap()
}

#[test]
fn a_spike_that_any_one_call_met_is_flagged() {
    let calls = (0..8).chain((0..28).map(|step| 10 + step * step * 60));
    for (call, dimension) in calls.flat_map(|call| [(call, 1), (call, 3)]) {
        // A search for modes also calls f at points of its own choosing, which stand for no volume.
        let methods = METHODS.into_iter().filter(|&method| method != Method::Peaks);
        for (method, height) in methods.map(Some).chain([None]).zip([1e7, -1e7].repeat(3)) {
            let estimate = with_a_spike_at(call, dimension, method, height);
            assert!(
                estimate.caveat().is_some(),
                "call {call}, {dimension} axes, {method:?}: {estimate}"
            );
        }
    }
}

#[test]
fn a_measurement_that_falls_short_of_its_pilots_is_flagged() {
    let calls = Cell::new(0);
    // The drop is far too small to show in any one sample.
    let fading =
        |x: &[f64]| smooth(x) - if calls.replace(calls.get() + 1) < 7_000 { 0.0 } else { 0.01 };
    let rising = |x: &[f64]| 2.0 * smooth(x) - fading(x);
    let caveats = [&fading as &dyn Fn(&[f64]) -> f64, &rising].map(|f| {
        calls.set(0);
        let integral = Integral::over(|x| f(x).powi(4), vec![(0.0, 1.0); 2]).unwrap();
        Run::new(N).seed(1).estimate(&integral).unwrap().caveat()
    });
    // Pilots that fall short of the measurement may just have missed a peak.
    assert_eq!(caveats, [Some(Caveat::StagesDisagree), None]);
}

#[test]
fn every_sample_of_an_extended_run_counts() {
    for budget in [55_000, 70_000, 95_000, 230_000] {
        let calls = Cell::new(0);
        let f = |x: f64| {
            calls.set(calls.get() + 1);
            x + if calls.get() == 51_000 { 1e6 } else { 0.0 }
        };
        let integral = Integral::new(f, 0.0, 1.0).unwrap();
        let mut job = Run::new(N).seed(1).start(&integral).unwrap();
        assert_eq!(job.run().unwrap().caveat(), None);
        let longer = Run::new(budget).resume(&integral, job.checkpoint()).unwrap().run().unwrap();
        assert!(longer.caveat().is_some(), "{budget}: {longer}");
        assert!(10 * longer.evaluations() >= 9 * budget && longer.evaluations() == calls.get());
    }
}
