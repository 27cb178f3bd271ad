//! Files that only this module can make, since their checksums must match.

use std::ops::ControlFlow;

use serde_json::{Value, json};

use super::cursor::REVISION;
use super::layout;
use crate::stored::checksum::checksum;
use crate::{Checkpoint, Estimate, Estimator, Integral, Job, Method, Run, Status, instances};

const BUDGET: u64 = 20_000;
const EXACT: f64 = 1.0 / 3.0;

fn ridge(method: Option<Method>) -> impl Estimator {
    let ridge = Integral::over(|[x, y]: [f64; 2]| (x - y).abs(), [(0.0, 1.0); 2]).unwrap();
    method.into_iter().fold(ridge, Integral::method)
}

fn stored(saved: &Checkpoint) -> Value {
    serde_json::to_value(saved).unwrap()["run"].take()
}

fn resealed(run: Value) -> serde_json::Result<Checkpoint> {
    let run: layout::Run = serde_json::from_value(run)?;
    serde_json::from_value(json!({ "version": 3, "checksum": checksum(&run), "run": run }))
}

/// As another revision would have written it.
fn foreign(saved: &Checkpoint) -> Checkpoint {
    let mut run = stored(saved);
    run["cursor"] = json!([{ "revision": (REVISION + 1).to_string(), "state": "not base64" }]);
    resealed(run).unwrap()
}

/// Its result, and a foreign checkpoint from the start, from every step and from the end.
fn steps<E: Estimator>(mut job: Job<E>) -> (Estimate, Vec<Checkpoint>) {
    let mut saved = vec![foreign(&job.checkpoint())];
    let result = job.run_with(|progress| {
        saved.push(foreign(&progress.checkpoint()));
        ControlFlow::Continue(())
    });
    saved.push(foreign(&job.checkpoint()));
    (result.unwrap(), saved)
}

/// Over many results, those that miss are few, and not thanks to caveats or wide error bars.
fn assert_honest(results: &[Estimate], budget: u64) {
    let share = |holds: &dyn Fn(&Estimate) -> bool| {
        results.iter().filter(|result| holds(result)).count() as f64 / results.len() as f64
    };
    let misses =
        |level| share(&|result| !result.confidence_interval(level).unwrap().contains(&EXACT));
    let caveats = share(&|result| result.caveat().is_some());
    let scores = (misses(0.95), misses(0.9999), caveats);
    assert!(scores.0 <= 0.08 && scores.1 <= 0.005 && scores.2 <= 0.05, "{scores:?}");
    // Independent points would give 0.236 / √n.
    let error = 0.26 / (budget as f64).sqrt();
    for result in results {
        assert!((budget * 85 / 100..=budget).contains(&result.evaluations()), "{result:?}");
        assert!(result.std_error() < error && result.status() == Status::Complete, "{result:?}");
    }
}

const METHODS: [Option<Method>; 3] = [None, Some(Method::Sobol), Some(Method::Independent)];

#[test]
fn another_revision_goes_on_honestly_from_any_step_and_after_the_end() {
    let (mut resumed, mut extended) = (Vec::new(), Vec::new());
    for (seed, method) in (0..450).zip(METHODS.into_iter().cycle()) {
        let (run, ridge) = (Run::new(BUDGET).seed(seed), ridge(method));
        let (unbroken, saved) = steps(run.start(&ridge).unwrap());
        let finish = |run: &Run, saved: &Checkpoint| run.resume(&ridge, saved.clone())?.run();
        let last = saved.last().unwrap();
        assert_eq!(finish(&run, last).unwrap(), unbroken);
        extended.push(finish(&Run::new(3 * BUDGET), last).unwrap());
        resumed.push(finish(&run, &saved[seed as usize / 3 % (saved.len() - 2)]).unwrap());
    }
    assert_honest(&resumed, BUDGET);
    assert_honest(&extended, 3 * BUDGET);
}

#[test]
fn shards_of_another_revision_merge_honestly_from_any_step() {
    let mut merged = Vec::new();
    for (seed, method) in (0..450).zip(METHODS.into_iter().cycle()) {
        let (run, ridge) = (Run::new(BUDGET).seed(seed), ridge(method));
        let saved = [0, 1].map(|index| steps(run.shard(&ridge, index, 2).unwrap()).1);
        let [first, last] = saved.each_ref().map(|steps| steps.last().unwrap().clone());
        let (whole, unbroken) = (run.merge(&ridge, [first.clone(), last]), run.estimate(&ridge));
        let (whole, unbroken) = (whole.unwrap(), unbroken.unwrap());
        assert!((whole.value() - unbroken.value()).abs() < 1e-14);
        assert_eq!(whole.evaluations(), unbroken.evaluations());

        let part = saved[1][seed as usize / 3 % (saved[1].len() - 2)].clone();
        let mut job = run.resume(&ridge, part).unwrap();
        job.run().unwrap();
        merged.push(run.merge(&ridge, [first, job.checkpoint()]).unwrap());
    }
    assert_honest(&merged, BUDGET);
}

/// A finished run of `budget`, and what it becomes with `more` evaluations in another revision.
fn extended(estimator: &impl Estimator, seed: u64, budget: u64, more: u64) -> [Estimate; 2] {
    let mut job = Run::new(budget).seed(seed).start(estimator).unwrap();
    let before = job.run().unwrap();
    let longer = Run::new(budget.max(before.evaluations() + more));
    [before, longer.resume(estimator, foreign(&job.checkpoint())).unwrap().run().unwrap()]
}

#[test]
fn a_short_extension_in_another_revision_does_not_spoil_a_precise_result() {
    fn check(name: &str, estimator: &impl Estimator, budget: u64, exact: f64) {
        for (seed, more) in (0..60).zip([2, 50, 99, 150, 400, 900].into_iter().cycle()) {
            let [before, after] = extended(estimator, seed, budget, more);
            let case = format!("{name}, seed {seed}, {more} more: {before} became {after}");
            // A segment is kept while it adds up to four times the error.
            assert!(after.std_error() < 5.0 * before.std_error(), "{case}");
            assert!(after.confidence_interval(0.999_99).unwrap().contains(&exact), "{case}");
            assert_eq!(after.caveat(), None, "{case}");
        }
    }
    check("exp", &Integral::new(f64::exp, 0.0, 1.0).unwrap(), 2_000, 1f64.exp_m1());
    // Fifty plain samples often miss this peak, and are then sure of a wrong value.
    let peak = |x: f64| 1.0 + 0.01 * x + (-1e4 * (x - 0.3) * (x - 0.3)).exp();
    let exact = 1.005 + std::f64::consts::PI.sqrt() / 100.0;
    check("peak", &Integral::new(peak, 0.0, 1.0).unwrap(), 5_000, exact);
    // So does a coarse partition miss this one.
    let narrow = |x: f64| 1.0 + x + (-1e8 * (x - 0.3) * (x - 0.3)).exp();
    let exact = 1.5 + std::f64::consts::PI.sqrt() / 1e4;
    check("narrow peak", &Integral::new(narrow, 0.0, 1.0).unwrap(), BUDGET, exact);
    let plane = Integral::over(|[x, y]: [f64; 2]| (x + y).exp(), [(0.0, 1.0); 2]).unwrap();
    check("plane", &plane, BUDGET, 1f64.exp_m1().powi(2));
}

#[test]
fn a_long_extension_in_another_revision_is_not_spoilt_by_a_rough_result() {
    let exp = Integral::new(f64::exp, 0.0, 1.0).unwrap();
    for seed in 0..20 {
        let [_, after] = extended(&exp, seed, 50, 5_000);
        assert!(after.std_error() < 1e-14, "{after}");
    }
}

#[test]
fn a_rare_spike_that_one_revision_meets_keeps_its_weight() {
    // Each half meets the spike about once, so one often has a far smaller error bar than the other.
    const RUNS: u64 = 1_000;
    let f = |[x, y]: [f64; 2]| x + if x < 0.02 && y < 0.025 { 2_000.0 } else { 0.0 };
    let spike = Integral::over(f, [(0.0, 1.0); 2]).unwrap().method(Method::Sobol);
    let sum: f64 = (0..RUNS).map(|seed| extended(&spike, seed, 2_100, 2_100)[1].value()).sum();
    // The spike adds 1, from a mean of two hits in a run, which independent points would give to 1 / √2.
    let error = (0.5 / RUNS as f64).sqrt();
    assert!((sum / RUNS as f64 - 1.5).abs() < 4.0 * error, "{}", sum / RUNS as f64);
}

#[test]
fn a_logarithm_with_no_room_for_a_new_set_up_keeps_what_it_has() {
    let integral = crate::Integral::ln(|x: f64| -9_000.0 - x, (0.0, 1.0)).unwrap();
    let mut job = Run::new(500).seed(1).start(&integral).unwrap();
    let finished = job.run().unwrap();
    let longer = Run::new(finished.evaluations() + 99);
    let resumed = longer.resume(&integral, foreign(&job.checkpoint())).unwrap().run().unwrap();
    assert_eq!(resumed.value(), finished.value());
}

#[test]
fn a_run_that_converged_in_another_revision_stays_so() {
    let (run, ridge) = (Run::new(1_000_000).seed(1).rel_tol(1e-3), ridge(None));
    let (unbroken, saved) = steps(run.start(&ridge).unwrap());
    assert_eq!(unbroken.status(), Status::Converged);
    let mut job = run.resume(&ridge, saved.last().unwrap().clone()).unwrap();
    assert_eq!(job.run().unwrap(), unbroken);
    assert_eq!(run.resume(&ridge, job.checkpoint()).unwrap().run().unwrap(), unbroken);
}

#[test]
fn a_run_that_took_over_resumes_to_its_own_bits() {
    let (run, ridge) = (Run::new(BUDGET).seed(1), ridge(None));
    let shorter = steps(Run::new(5_000).seed(1).start(&ridge).unwrap()).1.pop().unwrap();
    let mut saved = Vec::new();
    let unbroken = run.resume(&ridge, shorter).unwrap().run_with(|progress| {
        saved.push(resealed(stored(&progress.checkpoint())).unwrap());
        ControlFlow::Continue(())
    });
    let unbroken = unbroken.unwrap();
    assert!(saved.len() > 2);
    for saved in saved {
        assert_eq!(run.resume(&ridge, saved).unwrap().run().unwrap(), unbroken);
    }
}

#[test]
fn a_cursor_of_this_revision_must_decode() {
    let mut run = stored(&Run::new(9).start(&ridge(None)).unwrap().checkpoint());
    run["cursor"][0]["state"] = json!("AAAA");
    assert!(resealed(run).unwrap_err().to_string().contains("cursor"));
}

/// The pointer to each field, and to the first element of each list.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let below: Vec<String> = match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, field)| pointers(field, &format!("{at}/{name}")))
            .collect(),
        Value::Array(items) if !items.is_empty() => pointers(&items[0], &format!("{at}/0")),
        _ => Vec::new(),
    };
    below.into_iter().chain([at.to_owned()]).collect()
}

#[test]
fn no_field_of_the_results_can_cause_a_panic_or_overrun_the_budget() {
    fn check(estimator: &impl Estimator) {
        let saved = steps(Run::new(5_000).seed(1).start(estimator).unwrap()).1.pop().unwrap();
        let (whole, mut refused) = (stored(&saved), 0);
        let texts = ["0", "1", "-1", "2147483647", "18446744073709551615", "1e308", "inf", "NaN"];
        let values = texts.map(Value::from).into_iter().chain([json!([]), json!(["1", "1"])]);
        for value in values {
            for pointer in pointers(&whole, "") {
                let mut run = whole.clone();
                *run.pointer_mut(&pointer).unwrap() = value.clone();
                let Ok(saved) = resealed(run) else { continue };
                match Run::new(6_000).resume(estimator, saved).and_then(|mut job| job.run()) {
                    Ok(result) => {
                        assert!(result.value().is_finite(), "{pointer} = {value}");
                        assert!(result.evaluations() <= 6_000, "{pointer} = {value}");
                        assert!(result.confidence_interval(0.95).is_ok(), "{pointer} = {value}");
                    }
                    Err(error) => refused += usize::from(error.to_string().contains("impossible")),
                }
            }
        }
        assert!(refused > 20, "{refused}");
    }
    check(&instances::pi());
    check(&ridge(None));
    check(&Integral::new(|x: f64| 1.0 / x.sqrt(), 0.0, 1.0).unwrap().method(Method::Independent));
}

#[test]
fn a_new_set_up_does_not_hide_an_inherited_estimate() {
    let ridge = ridge(None);
    let (finished, saved) = steps(Run::new(BUDGET).seed(1).start(&ridge).unwrap());
    let mut job = Run::new(3 * BUDGET).resume(&ridge, saved.last().unwrap().clone()).unwrap();
    let early = job.run_with(|progress| match progress.evaluations() - finished.evaluations() {
        ..1_000 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    assert_eq!(early.unwrap().value(), finished.value());
}
