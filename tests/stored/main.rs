//! What every release owes to stored files: its own, and those that earlier ones wrote.
//!
//! Later releases sample other points, so nothing in this folder depends on the bits of new samples.
#![cfg(feature = "serde")]

mod cases;
mod damage;
mod formats;
mod grid;
mod released_formats;
mod results;
mod round_trips;
mod subject;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use cases::{Case, cases, named};
use formats::Format;
use mcquad::{Checkpoint, Error, Run, Status};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use subject::{Outcome, Subject};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures");
const FOLDERS: [&str; 5] = ["v1", "v2", "v2-logarithm", "formats/0.1.0", "formats/0.2.0"];

/// What the release reported when it saved a run or a set of shards.
#[derive(Deserialize)]
struct Released {
    files: Vec<File>,
    finished: bool,
    outputs: Vec<Reported>,
    #[serde(default)]
    covariance: Vec<f64>,
}

#[derive(Deserialize)]
struct File {
    name: String,
    evaluations: u64,
    finished: bool,
}

#[derive(Deserialize)]
struct Reported {
    value: f64,
    /// JSON has no infinity.
    std_error: Option<f64>,
    method: String,
    status: String,
    evaluations: u64,
}

fn read(name: &str) -> String {
    fs::read_to_string(format!("{FIXTURES}/{name}")).expect(name)
}

fn from_json<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_str(&read(name)).expect(name)
}

/// Each name starts with the folder's.
fn files_in(folder: &str) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(format!("{FIXTURES}/{folder}")).expect(folder);
    entries.map(move |entry| format!("{folder}/{}", entry.unwrap().file_name().display()))
}

/// The record of a folder, with each file's name prefixed by the folder's.
fn released(folder: &str) -> BTreeMap<String, Released> {
    let mut all: BTreeMap<String, Released> = from_json(&format!("{folder}/released.json"));
    for file in all.values_mut().flat_map(|saved| &mut saved.files) {
        file.name = format!("{folder}/{}", file.name);
    }
    all
}

impl File {
    fn checkpoint(&self) -> Checkpoint {
        from_json(&self.name)
    }
}

impl Released {
    fn checkpoints(&self) -> Vec<Checkpoint> {
        self.files.iter().map(File::checkpoint).collect()
    }

    fn is_sharded(&self) -> bool {
        self.files.len() > 1
    }
}

/// The fixtures of any version that `wanted` picks.
fn fixtures(wanted: impl Fn(&Released) -> bool) -> Vec<(Case, Released)> {
    let all = FOLDERS.into_iter().flat_map(released);
    let picked = all.filter(|(_, saved)| wanted(saved)).map(|(name, saved)| (named(&name), saved));
    let picked = Vec::from_iter(picked);
    assert!(!picked.is_empty());
    picked
}

/// Takes a run or a set of shards to its result, as a user would.
fn open(
    case: &Case,
    estimator: &dyn Subject,
    saved: &Released,
    mut checkpoints: Vec<Checkpoint>,
) -> Result<Outcome, Error> {
    if !saved.is_sharded() {
        return Ok(estimator.finish(&case.run, checkpoints.remove(0))?.0);
    }
    for (file, checkpoint) in saved.files.iter().zip(&mut checkpoints) {
        if !file.finished {
            *checkpoint = estimator.finish(&case.run, checkpoint.clone())?.1;
        }
    }
    estimator.merge(&case.run, checkpoints)
}

fn result(case: &Case, saved: &Released, checkpoints: Vec<Checkpoint>) -> Outcome {
    open(case, &*case.problem.estimator, saved, checkpoints).expect(case.name)
}

/// Whether the two have one sign and differ by at most `factor`. Zero is near only to zero.
fn is_near(new: f64, old: f64, factor: f64) -> bool {
    new == old || (1.0 / factor..=factor).contains(&(new / old))
}

fn assert_completed(case: &Case, outcome: &Outcome) {
    let name = case.name;
    assert_eq!(outcome.estimates.len(), case.problem.exact.len(), "{name}");
    for (estimate, exact) in outcome.estimates.iter().zip(&case.problem.exact) {
        assert_ne!(estimate.status(), Status::Unfinished, "{name}");
        let least = if estimate.status() == Status::Converged { 1 } else { case.budget * 9 / 10 };
        assert!((least..=case.budget).contains(&estimate.evaluations()), "{name}: {estimate:?}");
        let interval = estimate.confidence_interval(0.99999).unwrap();
        assert!(interval.contains(exact), "{name}: {estimate:?} misses {exact}");
        // An error bar can hold anything by being wide enough.
        assert!(estimate.std_error() < 0.2 * exact.abs(), "{name}: {estimate:?}");
    }
}

#[test]
fn the_table_the_record_and_the_folder_agree() {
    let names = BTreeSet::from_iter(cases().iter().map(|case| case.name.to_owned()));
    assert_eq!(names.len(), cases().len());
    assert_eq!(
        names,
        FOLDERS.into_iter().flat_map(|folder| released(folder).into_keys()).collect()
    );

    for folder in FOLDERS {
        let files = released(folder).into_values().flat_map(|saved| saved.files);
        let record = format!("{folder}/released.json");
        let listed: BTreeSet<_> = files.map(|file| file.name).chain([record]).collect();
        assert_eq!(listed, files_in(folder).filter(|name| name.ends_with(".json")).collect());
    }
}

#[test]
fn a_finished_run_gives_the_released_result_with_no_new_calls() {
    for (case, saved) in fixtures(|saved| saved.finished) {
        let (name, outcome) = (case.name, result(&case, &saved, saved.checkpoints()));
        assert_eq!(case.problem.calls.take(), 0, "{name}");
        assert_eq!(outcome.estimates.len(), saved.outputs.len(), "{name}");
        for (new, old) in outcome.estimates.iter().zip(&saved.outputs) {
            let (value, error) = (old.value, old.std_error.expect(name));
            assert!(is_near(new.value(), value, 1.0 + 1e-12), "{name}: {new:?} was {value}");
            assert!(is_near(new.std_error(), error, 3.0), "{name}: {new:?} had error {error}");
            assert_eq!(format!("{:?}", new.method()), old.method, "{name}");
            assert_eq!(format!("{:?}", new.status()), old.status, "{name}");
            assert_eq!(new.evaluations(), old.evaluations, "{name}");
        }
        assert_eq!(outcome.covariance.len(), saved.covariance.len(), "{name}");
        for (&new, &old) in outcome.covariance.iter().zip(&saved.covariance) {
            assert!(is_near(new, old, 9.0), "{name}: a covariance of {new} was {old}");
        }
    }
}

#[test]
fn a_part_done_run_keeps_its_work_and_completes() {
    for (case, saved) in fixtures(|saved| !saved.finished && !saved.is_sharded()) {
        let outcome = result(&case, &saved, saved.checkpoints());
        let made = saved.files[0].evaluations + case.problem.calls.take();
        assert_eq!(outcome.estimates[0].evaluations(), made, "{}", case.name);
        assert_completed(&case, &outcome);
    }
}

#[test]
fn a_part_done_shard_finishes_and_merges_with_the_others() {
    for (case, saved) in fixtures(|saved| !saved.finished && saved.is_sharded()) {
        let (name, estimator, calls) = (case.name, &case.problem.estimator, &case.problem.calls);
        let mut shards = saved.checkpoints();
        let too_early = estimator.merge(&case.run, shards.clone());
        assert!(matches!(too_early, Err(Error::Checkpoint(_))), "{name}: {too_early:?}");

        let part = saved.files.iter().position(|file| !file.finished).expect(name);
        let (alone, finished) = estimator.finish(&case.run, shards[part].clone()).expect(name);
        let made = saved.files[part].evaluations + calls.take();
        assert_eq!(alone.estimates[0].evaluations(), made, "{name}");

        // Shards reach the merge through files.
        shards[part] = Format::Json.copy(&finished);
        assert_completed(&case, &estimator.merge(&case.run, shards).expect(name));
        assert_eq!(calls.take(), 0, "{name}");
    }
}

#[test]
fn an_estimator_with_other_bounds_refuses_each_fixture() {
    for (case, saved) in fixtures(|_| true) {
        let outcome = open(&case, &*case.problem.stranger, &saved, saved.checkpoints());
        assert!(matches!(outcome, Err(Error::Checkpoint(_))), "{}: {outcome:?}", case.name);
        assert_eq!(case.problem.calls.take(), 0, "{}", case.name);
    }
}

#[test]
fn a_given_map_is_told_from_none() {
    let released = released("v1");
    for (file, estimator) in [("with-map", "vegas"), ("vegas", "with-map"), ("probe", "with-map")] {
        let (case, saved) = (named(file), &released[file]);
        let outcome = open(&case, &*named(estimator).problem.estimator, saved, saved.checkpoints());
        assert!(matches!(outcome, Err(Error::Checkpoint(_))), "{file}: {outcome:?}");
    }
}

#[test]
fn a_finished_run_can_be_asked_for_more() {
    let seeded = |budget| Run::new(budget).seed(7);
    for (name, budget, run) in [
        ("sobol", 40_000, seeded(40_000)),
        ("several-independent", 40_000, seeded(40_000)),
        ("darts-across-axis", 40_000, seeded(40_000)),
        ("converged-first-check", 100_000, seeded(100_000).rel_tol(0.01)),
        ("converged-first-check", 100_000, seeded(100_000).rel_tol(0.1).min_evaluations(9_000)),
    ] {
        let (case, saved) = (Case { run, budget, ..named(name) }, &released("v1")[name]);
        let outcome = result(&case, saved, saved.checkpoints());
        assert!(outcome.estimates[0].std_error() < saved.outputs[0].std_error.unwrap(), "{name}");
        assert_completed(&case, &outcome);
    }
}

#[test]
fn a_fixture_that_is_written_again_opens_to_the_same_result() {
    for (case, saved) in fixtures(|_| true) {
        let direct = (result(&case, &saved, saved.checkpoints()), case.problem.calls.take());
        let copies = saved.checkpoints().iter().map(|saved| Format::Json.copy(saved)).collect();
        let copied = (result(&case, &saved, copies), case.problem.calls.take());
        assert_eq!(direct, copied, "{}", case.name);
    }
}
