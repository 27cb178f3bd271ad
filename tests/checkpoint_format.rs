//! Stored checkpoints: those of version 1 must open in every later release.
#![cfg(feature = "serde")]

use mcquad::{Checkpoint, Estimate, Estimator, Integral, Run, instances};
use serde_json::{Value, json};

const DARTS: &str = include_str!("fixtures/v1-darts.json");
const TRAINING: &str = include_str!("fixtures/v1-training.json");
const MEASURING: &str = include_str!("fixtures/v1-measuring.json");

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
fn version_1_resumes_to_the_bits_of_an_unbroken_run() {
    let unbroken = Run::new(50_000).seed(7);
    assert_eq!(
        resume(DARTS, 50_000, &instances::pi()).unwrap(),
        unbroken.estimate(&instances::pi()).unwrap()
    );
    for text in [TRAINING, MEASURING] {
        assert_eq!(resume(text, 50_000, &peak()).unwrap(), unbroken.estimate(&peak()).unwrap());
    }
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
    let future = r#"{"version":2,"state":"another layout"}"#.to_owned();
    for text in [DARTS.replacen("\"version\":1", "\"version\":2", 1), future] {
        assert!(resume(&text, 50_000, &instances::pi()).unwrap_err().contains("version 2"));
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
