//! What this release writes, through the formats and tools that users pass it through.

use std::collections::BTreeMap;

use mcquad::{Checkpoint, Estimate, EstimateVec, Estimates, Histogram, Run, VegasMap, instances};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cases::named;
use crate::formats::{FORMATS, Format};
use crate::{fixtures, from_json, read};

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

/// Passes it through JavaScript, and then through every format in turn.
fn travelled(saved: &Checkpoint) -> Checkpoint {
    let mut value = serde_json::to_value(saved).unwrap();
    through_doubles(&mut value);
    let copy: Checkpoint = Format::Json.read(format!("{value:#}").as_bytes()).unwrap();
    assert_eq!(saved, &copy);
    FORMATS.iter().fold(copy, |copy, (format, _)| format.copy(&copy))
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
        "histogram",
        "darts-to-tolerance",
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
    let mut stored: Value = from_json("v3-layout.json");
    // Its cursor is of another revision.
    stored["run"]["cursor"] = json!([]);
    let written = |name| serde_json::to_value(from_json::<Checkpoint>(name)).unwrap();
    assert_eq!(written("v3-layout.json")["version"], stored["version"]);
    assert_eq!(written("v3-layout.json")["run"], stored["run"]);

    // The file of version 2 is the same, but for these two fields.
    let segment = &mut stored["run"]["results"]["segments"][1];
    segment["tally"]["sums"]["bins"] = json!([]);
    segment["doubts"][0]["remainder"] = json!([]);
    assert_eq!(written("v2-layout.json")["run"], stored["run"]);
}

#[test]
fn a_field_that_may_be_absent_cannot_be_dropped_or_doubled() {
    let whole: Value = from_json("v3-layout.json");
    let tolerance = &whole["run"]["settings"]["tolerance"][0];
    for (list, cause) in
        [(json!([]), "checksum"), (json!([tolerance, tolerance]), "one item or none")]
    {
        let mut stored = whole.clone();
        stored["run"]["settings"]["tolerance"] = list;
        Format::Json.assert_refuses::<Checkpoint>(stored.to_string().as_bytes(), cause);
    }
}

#[test]
fn a_list_of_the_fields_opens_too() {
    for (name, fields) in [
        ("v1/sobol.json", &["version", "label", "fingerprint", "outputs", "settings", "state"][..]),
        ("v2-layout.json", &["version", "checksum", "run"]),
        ("v3-layout.json", &["version", "checksum", "run"]),
    ] {
        let map: Value = from_json(name);
        let list = Value::from_iter(fields.iter().map(|field| map[field].clone()));
        let [list, map] =
            [list, map].map(|value| serde_json::from_value::<Checkpoint>(value).unwrap());
        assert_eq!(list, map);
    }
}

#[test]
fn any_released_checkpoint_can_be_saved_again_before_or_after_it_is_resumed() {
    for (case, saved) in fixtures(|_| true) {
        let (name, old) = (&saved.files[0].name, saved.files[0].checkpoint());
        // Version 1 is copied as it is, and BSON has no integers from 2⁶³ on.
        let fits_bson = Format::Bson.write(&old).is_ok();
        assert!(fits_bson || read(name).starts_with(r#"{"version":1,"#), "{name}");
        for (format, _) in FORMATS.into_iter().filter(|own| fits_bson || own.0 != Format::Bson) {
            format.copy(&old);
        }
        travelled(&case.problem.estimator.finish(&case.run, old).expect(name).1);
    }
}

#[test]
fn a_label_may_look_like_anything() {
    let long = "long ".repeat(2_000);
    for label in ["null", "~", "true", "1e3", "!sums", " a:\n\t- b\r\n", "\"'\\\0\u{85}", &long] {
        travelled(&Run::new(9).label(label).start(&instances::pi()).unwrap().checkpoint());
    }
}

/// A user's own types, which hold every one of ours.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Notebook {
    first: Checkpoint,
    version: String,
    entries: Vec<Entry>,
    by_name: BTreeMap<String, Estimate>,
    last: u8,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Entry {
    Saved(Checkpoint),
    Done(Estimate),
    Lists(Estimates<2>, EstimateVec),
    Binned { histogram: Box<Histogram>, map: Option<VegasMap> },
}

fn result<T: serde::de::DeserializeOwned>(name: &str) -> T {
    from_json(&format!("results/{name}.json"))
}

#[test]
fn every_type_can_be_nested_in_a_user_s_own() {
    let case = named("auto-1d");
    let first = case.problem.estimator.watch(&case.run, None).1.pop().unwrap();
    let entries = vec![
        Entry::Saved(from_json("v1/region.json")),
        Entry::Saved(from_json("v3-layout.json")),
        Entry::Done(result("darts")),
        Entry::Lists(result("independent-pair"), result("sobol-list")),
        Entry::Binned { histogram: result("histogram"), map: Some(result("map")) },
    ];
    let by_name = ["infinite", "many-darts"].map(|name| (name.to_owned(), result(name))).into();
    let notebook = Notebook { first, version: "mine".to_owned(), entries, by_name, last: 7 };
    FORMATS.iter().for_each(|(format, _)| drop(format.copy(&notebook)));
}

#[test]
fn serde_s_own_buffering_keeps_them_whole() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Saved {
            estimate: Estimate,
            #[serde(flatten)]
            checkpoint: Checkpoint,
        },
    }
    for name in ["v1/sobol.json", "v3-layout.json"] {
        let tagged = Tagged::Saved { estimate: result("sobol"), checkpoint: from_json(name) };
        assert_eq!(serde_json::from_value::<Tagged>(json!(tagged)).unwrap(), tagged);
    }
}

#[test]
fn a_tool_may_reorder_the_keys_add_its_own_and_make_the_version_a_float() {
    for name in ["v1/region.json", "v2/infinite.json", "v3-layout.json"] {
        let (saved, mut sorted): (Checkpoint, Value) = (from_json(name), from_json(name));
        sorted["version"] = json!(sorted["version"].as_f64());
        sorted["_id"] = json!({ "added": [1, "by a database"] });
        for format in [Format::Json, Format::Bson, Format::Cbor, Format::NamedMessagePack] {
            let bytes = format.write(&sorted).unwrap();
            assert_eq!(format.read::<Checkpoint>(&bytes).unwrap(), saved, "{name} in {format:?}");
        }
        // YAML marks an enum with a tag, which only its own `Value` keeps.
        let fields: yaml_serde::Mapping =
            Format::Yaml.read(&Format::Yaml.write(&saved).unwrap()).unwrap();
        let mut fields = Vec::from_iter(fields);
        fields.reverse();
        let bytes = Format::Yaml.write(&yaml_serde::Mapping::from_iter(fields)).unwrap();
        assert_eq!(Format::Yaml.read::<Checkpoint>(&bytes).unwrap(), saved, "{name}");
    }
}

#[test]
fn every_format_refuses_an_unknown_version_a_changed_digit_and_a_cut() {
    #[derive(Serialize)]
    struct Later {
        version: u32,
        run: [bool; 1],
    }
    let saved: Checkpoint = from_json("v3-layout.json");
    for (format, _) in FORMATS {
        for version in [0, 4] {
            let bytes = format.write(&Later { version, run: [true] }).unwrap();
            format.assert_refuses::<Checkpoint>(&bytes, &format!("checkpoint version {version}"));
            format.assert_refuses::<Estimate>(&bytes, &format!("estimate version {version}"));
        }
        let mut bytes = format.write(&saved).unwrap();
        for len in [0, 1, 2, 3].map(|quarters| quarters * bytes.len() / 4) {
            assert!(format.read::<Checkpoint>(&bytes[..len]).is_err(), "{format:?} cut at {len}");
        }
        let level = bytes.windows(4).position(|word| word == b"0.95").unwrap();
        bytes[level + 3] = b'9';
        format.assert_refuses::<Checkpoint>(&bytes, "damaged checkpoint: its checksum");
    }
}
