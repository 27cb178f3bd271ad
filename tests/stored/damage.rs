//! Version-1 files that were edited or damaged. They have no checksum.

use mcquad::{Caveat, Checkpoint, Estimate, Estimator, Integral, Run, Status, instances};
use serde_json::{Value, json};

use crate::cases::named;
use crate::{read, released};

const DARTS: &str = include_str!("../fixtures/v1-darts.json");
const TRAINING: &str = include_str!("../fixtures/v1-training.json");
const MEASURING: &str = include_str!("../fixtures/v1-measuring.json");

fn peak() -> impl Estimator {
    Integral::over(|[x, y]| 1.0 / (0.001 + (x - 0.3) * (x - 0.3) + y * y), [(0.0, 1.0); 2]).unwrap()
}

fn resume(text: &str, n: u64, estimator: &impl Estimator) -> Result<Estimate, String> {
    let checkpoint: Checkpoint = serde_json::from_str(text).map_err(|error| error.to_string())?;
    Run::new(n)
        .resume(estimator, checkpoint)
        .and_then(|mut job| job.run())
        .map_err(|error| error.to_string())
}

#[test]
fn the_undamaged_files_resume_and_agree_with_an_unbroken_run() {
    fn check(text: &str, estimator: &impl Estimator) {
        let resumed = resume(text, 50_000, estimator).unwrap();
        let unbroken = Run::new(50_000).seed(7).estimate(estimator).unwrap();
        let error = resumed.std_error().hypot(unbroken.std_error());
        assert!((resumed.value() - unbroken.value()).abs() < 5.0 * error, "{resumed:?}");
        assert!(resumed.std_error() < 0.01 * resumed.value(), "{resumed:?}");
    }
    check(DARTS, &instances::pi());
    check(TRAINING, &peak());
    check(MEASURING, &peak());
}

#[test]
fn version_1_is_written_back_unchanged() {
    for text in [DARTS, TRAINING, MEASURING] {
        let checkpoint: Checkpoint = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_string(&checkpoint).unwrap(), text.trim_end());
    }
}

#[test]
fn a_truncated_file_is_refused() {
    for len in (0..DARTS.trim_end().len()).step_by(7) {
        assert!(resume(&DARTS[..len], 50_000, &instances::pi()).unwrap_err().contains("EOF"));
    }
}

fn edited(text: &str, pointer: &str, value: Value) -> String {
    let mut whole: Value = serde_json::from_str(text).unwrap();
    *whole.pointer_mut(pointer).unwrap() = value;
    whole.to_string()
}

#[test]
fn an_unknown_version_is_named() {
    let first = r#"{"version":4,"state":"another layout"}"#;
    let last = r#"{"run":[],"state":"another layout","version":4}"#;
    for text in [&DARTS.replacen("\"version\":1", "\"version\":4", 1), first, last, "[4,0]"] {
        assert!(resume(text, 50_000, &instances::pi()).unwrap_err().contains("version 4"));
    }
}

#[test]
fn impossible_contents_are_refused() {
    for (pointer, value) in [
        ("/state/ledger/forest/trees/0/count", json!(7)),
        ("/state/ledger/forest/trees/0/outputs/0/squares", json!((-1f64).to_bits())),
        ("/state/ledger/forest/trees/0/outputs/0/sum", json!(f64::NAN.to_bits())),
        ("/state/ledger/forest/trees/0/outputs/0/replicates", json!([])),
        ("/state/ledger/forest/end", json!(u64::MAX)),
        ("/state/plan/map_edges/3", json!(5f64.to_bits())),
        ("/state/plan/spent", json!(u64::MAX)),
        ("/state/plan/stages_done", json!(99)),
        ("/settings/shard", json!([0, 0])),
    ] {
        let message = resume(&edited(MEASURING, pointer, value), 50_000, &peak()).unwrap_err();
        assert!(message.contains("impossible"), "{pointer}: {message}");
    }
}

/// The pointer to each field, and to the first element of each list.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(&str, &Value)> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.as_str(), value)).collect()
        }
        Value::Array(items) => items.first().map(|first| ("0", first)).into_iter().collect(),
        _ => Vec::new(),
    };
    let below =
        children.into_iter().flat_map(|(name, value)| pointers(value, &format!("{at}/{name}")));
    below.chain([at.to_owned()]).collect()
}

#[test]
fn no_damaged_field_causes_a_panic_or_a_result_beyond_the_budget() {
    for text in [TRAINING, MEASURING] {
        for pointer in pointers(&serde_json::from_str(text).unwrap(), "") {
            for value in [
                json!(0),
                json!(1),
                json!(9_999),
                json!(u64::MAX),
                json!(f64::MAX.to_bits()),
                json!([]),
            ] {
                if let Ok(estimate) = resume(&edited(text, &pointer, value), 50_000, &peak()) {
                    assert!(
                        estimate.value().is_finite() && estimate.evaluations() <= 50_000,
                        "{pointer}"
                    );
                }
            }
        }
    }
}

/// The result of a fixture in which one field was changed.
fn finish_edited(name: &str, pointer: &str, value: Value) -> Estimate {
    let (case, text) = (named(name), edited(&read(&format!("v1/{name}.json")), pointer, value));
    let saved = serde_json::from_str(&text).unwrap();
    case.problem.estimator.finish(&case.run, saved).unwrap().0.estimates[0]
}

#[test]
fn an_extension_that_met_a_spike_counts() {
    let pointer = "/state/ledger/forest/trees/1/outputs/0/max";
    let value = |max: f64| finish_edited("extended-unused", pointer, json!(max.to_bits())).value();
    let first_tree = released("v1")["extended-unused"].outputs[0].value;
    assert!((value(1.5) - first_tree).abs() < 1e-15);
    assert!((1e-9..1e-3).contains(&(value(10.0) - first_tree).abs()));
}

#[test]
fn a_pilot_that_found_more_raises_a_caveat() {
    let estimate = finish_edited("auto-vegas", "/state/plan/reference/0", json!(8f64.to_bits()));
    assert_eq!(estimate.caveat(), Some(Caveat::StagesDisagree));
}

#[test]
fn a_run_that_was_saved_at_a_check_that_it_fails_goes_on() {
    let name = "tolerance-independent-part";
    let evaluations = released("v1")[name].files[0].evaluations;
    let estimate = finish_edited(name, "/state/next_check", json!(evaluations));
    assert!(estimate.evaluations() > evaluations && estimate.status() == Status::Converged);
}

#[test]
fn shards_that_probed_other_values_are_refused() {
    let (case, saved) = (named("shards-replicated"), &released("v1")["shards-replicated"]);
    let text = edited(&read(&saved.files[1].name), "/state/plan/probed/1", json!(0));
    let mut shards = saved.checkpoints();
    shards[1] = serde_json::from_str(&text).unwrap();
    let error = case.problem.estimator.merge(&case.run, shards).unwrap_err();
    assert!(error.to_string().contains("integrand differs"), "{error}");
}
