//! Checkpoints of this release, through the formats and tools that users pass them through.

use mcquad::Checkpoint;
use serde_json::{Value, json};

use crate::cases::named;
use crate::read;

/// As JavaScript would hold it. A `Value` also sorts the keys.
fn through_doubles(value: &mut Value) {
    match value {
        Value::Null => panic!("TOML has no null"),
        Value::Number(number) => *value = json!(number.as_f64()),
        Value::Array(items) => items.iter_mut().for_each(through_doubles),
        Value::Object(fields) => fields.values_mut().for_each(through_doubles),
        _ => {}
    }
}

/// Passes it through every format in turn.
fn travelled(saved: &Checkpoint) -> Checkpoint {
    let copy: Checkpoint = serde_json::from_str(&serde_json::to_string(saved).unwrap()).unwrap();
    let mut value = serde_json::to_value(copy).unwrap();
    through_doubles(&mut value);
    let copy: Checkpoint = serde_json::from_str(&format!("{value:#}")).unwrap();
    let copy: Checkpoint = toml::from_str(&toml::to_string(&copy).unwrap()).unwrap();
    let copy = bson::deserialize_from_slice(&bson::serialize_to_vec(&copy).unwrap()).unwrap();
    assert_eq!(saved, &copy);
    copy
}

#[test]
fn a_run_resumes_to_the_same_bits_from_every_step() {
    for name in [
        "auto-vegas",
        "auto-1d",
        "with-map",
        "darts-across-axis",
        "region-no-hits",
        "f32",
        "own",
        "normals",
        "infinite-2d-part",
        "equal-bounds",
        "heavy-tail",
        "huge",
        "tiny",
        "several-independent",
        "several-replicated",
        "converged-darts",
        "tolerance-replicated-part",
        "restarted",
        "label",
        "large-seed-part",
    ] {
        let case = named(name);
        let (unbroken, steps) = case.problem.estimator.watch(&case.run, None);
        for saved in &steps {
            let resumed = case.problem.estimator.finish(&case.run, travelled(saved)).expect(name);
            assert_eq!(resumed.0, unbroken, "{name}");
        }
    }
}

#[test]
fn shards_merge_to_the_same_bits_from_every_step() {
    for name in ["shards-vegas", "shards-several-independent", "shards-empty"] {
        let case = named(name);
        let (estimator, run) = (&case.problem.estimator, &case.run);
        let unbroken = estimator.watch(run, None).0;
        let steps = [0, 1, 2].map(|index| estimator.watch(run, Some((index, 3))).1);
        for saved in &steps[1] {
            let mut shards = steps.each_ref().map(|steps| travelled(steps.last().unwrap()));
            shards[1] = travelled(&estimator.finish(run, travelled(saved)).expect(name).1);
            assert_eq!(estimator.merge(run, shards.into()).expect(name), unbroken, "{name}");
        }
    }
}

#[test]
fn every_changed_digit_is_refused() {
    for name in ["auto-1d", "converged-darts"] {
        let case = named(name);
        let steps = case.problem.estimator.watch(&case.run, None).1;
        let text = serde_json::to_vec(steps.last().unwrap()).unwrap();
        assert!(serde_json::from_slice::<Checkpoint>(&text).is_ok());
        for at in (0..text.len()).filter(|&at| text[at].is_ascii_digit()) {
            for digit in (b'0'..=b'9').filter(|&digit| digit != text[at]) {
                let mut changed = text.clone();
                changed[at] = digit;
                let message =
                    serde_json::from_slice::<Checkpoint>(&changed).unwrap_err().to_string();
                assert!(message.contains("damaged") || message.contains("version"), "{message}");
            }
        }
    }
}

#[test]
fn the_layout_and_its_checksum_are_frozen() {
    let mut stored: Value = serde_json::from_str(&read("v2-layout.json")).unwrap();
    let checkpoint: Checkpoint = serde_json::from_value(stored.clone()).unwrap();
    // Its cursor is of another revision.
    stored["run"].as_object_mut().unwrap().remove("cursor").unwrap();
    assert_eq!(serde_json::to_value(checkpoint).unwrap()["run"], stored["run"]);
}

#[test]
fn a_list_of_the_fields_opens_too() {
    for (name, fields) in [
        ("v1/sobol.json", &["version", "label", "fingerprint", "outputs", "settings", "state"][..]),
        ("v2-layout.json", &["version", "checksum", "run"]),
    ] {
        let map: Value = serde_json::from_str(&read(name)).unwrap();
        let list = Value::from_iter(fields.iter().map(|field| map[field].clone()));
        let [list, map] =
            [list, map].map(|value| serde_json::from_value::<Checkpoint>(value).unwrap());
        assert_eq!(list, map);
    }
}

#[test]
fn version_1_opens_from_a_format_that_does_not_describe_itself() {
    for name in ["v1/sobol.json", "v1-darts.json", "v1-training.json"] {
        let saved: Checkpoint = serde_json::from_str(&read(name)).unwrap();
        assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&saved).unwrap()), Ok(saved));
    }
}
