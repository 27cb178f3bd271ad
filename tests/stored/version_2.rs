//! Writing the version-2 fixtures, and what their own revision owes them on top of the rest.

use std::fs::File;
use std::io::Write;

use mcquad::{Checkpoint, Estimate};
use serde_json::{Map, Value, json};

use crate::cases::named;
use crate::{FIXTURES, released, result};

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    SetUp,
    Measuring,
    Finished,
}

/// Each case, and the moment at which each of its shards is saved.
const WRITTEN: [(&str, &[Moment]); 13] = {
    use Moment::*;
    [
        ("auto-vegas", &[Finished]),
        ("converged-replicated", &[Finished]),
        ("darts-across-axis", &[Finished]),
        ("several-independent", &[Finished]),
        ("several-replicated", &[Finished]),
        ("huge", &[Finished]),
        ("infinite", &[Finished]),
        ("singular-bound-part", &[SetUp]),
        ("pilot-first", &[SetUp]),
        ("measuring-sobol", &[Measuring]),
        ("darts-above-axis-part", &[Measuring]),
        ("shards-replicated", &[Finished; 3]),
        ("shards-part-replicated", &[Finished, Measuring, Finished]),
    ]
};

fn stored(saved: &Checkpoint) -> Value {
    serde_json::to_value(saved).unwrap()["run"].take()
}

fn moment(saved: &Checkpoint) -> Moment {
    match &stored(saved)["results"] {
        results if results["remaining"] == "0" => Moment::Finished,
        results if results["segments"] == json!([]) => Moment::SetUp,
        _ => Moment::Measuring,
    }
}

#[test]
fn the_same_revision_ends_on_the_bits_of_an_unbroken_run() {
    for (name, saved) in released("v2") {
        let case = named(&name);
        let (unbroken, steps) = case.problem.estimator.watch(&case.run, None);
        let file: Value = serde_json::from_str(&crate::read(&saved.files[0].name)).unwrap();
        let is_own = file["run"]["cursor"]["revision"] == stored(&steps[0])["cursor"]["revision"];
        let is_same = result(&case, &saved, saved.checkpoints()) == unbroken;
        assert!(is_same || !is_own, "{name}: the sampling has changed, so raise REVISION");
    }
}

fn create(name: &str, contents: &impl serde::Serialize) {
    let mut file = File::create_new(format!("{FIXTURES}/v2/{name}")).expect(name);
    writeln!(file, "{}", serde_json::to_string(contents).unwrap()).unwrap();
}

fn reported(estimate: &Estimate) -> Value {
    json!({
        "value": estimate.value(),
        "std_error": estimate.std_error(),
        "method": format!("{:?}", estimate.method()),
        "status": format!("{:?}", estimate.status()),
        "evaluations": estimate.evaluations(),
    })
}

#[test]
#[ignore = "writes tests/fixtures/v2, and overwrites nothing"]
fn write_the_fixtures() {
    let mut record = Map::new();
    for (name, moments) in WRITTEN {
        let (case, count, mut files) = (named(name), moments.len() as u64, Vec::new());
        for (index, &wanted) in (0..).zip(moments) {
            let shard = (count > 1).then_some((index, count));
            let steps = case.problem.estimator.watch(&case.run, shard).1;
            let saved = steps.iter().rfind(|saved| moment(saved) == wanted).expect(name);
            let name = shard.map_or(format!("{name}.json"), |_| format!("{name}.{index}.json"));
            create(&name, saved);
            let evaluations: u64 =
                stored(saved)["results"]["evaluations"].as_str().unwrap().parse().unwrap();
            let finished = wanted == Moment::Finished;
            files.push(json!({ "name": name, "evaluations": evaluations, "finished": finished }));
        }
        let finished = moments.iter().all(|&moment| moment == Moment::Finished);
        let mut entry = json!({ "files": files, "finished": finished, "outputs": [] });
        if finished {
            let outcome = case.problem.estimator.watch(&case.run, None).0;
            entry["outputs"] = outcome.estimates.iter().map(reported).collect();
            entry["covariance"] = outcome.covariance.into();
        }
        record.insert(name.to_owned(), entry);
    }
    create("released.json", &record);
    assert_eq!(released("v2").len(), WRITTEN.len());
}
