//! Stored results and maps: exact in every format, refused if damaged, and readable for good.

use std::fmt::Debug;
use std::ops::ControlFlow;

use mcquad::{
    Caveat, Checkpoint, Error, Estimate, EstimateVec, Estimates, Estimator, Histogram, HitOrMiss,
    Integral, Method, Output, Points, Run, Status, VegasMap, instances,
};
use mcquad_problems::{METHODS, rng};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const SQUARE: [(f64, f64); 2] = [(0.0, 1.0); 2];

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../fixtures/results/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn fixture<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&bytes(name)).expect(name)
}

/// Passes it through every format in turn.
fn travelled<T: Serialize + DeserializeOwned + PartialEq + Debug>(item: &T) -> T {
    let text = serde_json::to_string(item).unwrap();
    let copy: T = serde_json::from_str(&text).expect(&text);
    // As JavaScript would hold it, and with the version last.
    let mut value = serde_json::to_value(copy).unwrap();
    let version = value.as_object_mut().unwrap().remove("version").unwrap();
    value["version"] = json!(version.as_f64());
    let copy: T = serde_json::from_value(value).unwrap();
    let copy: T = toml::from_str(&toml::to_string(&copy).unwrap()).unwrap();
    let copy: T = bson::deserialize_from_slice(&bson::serialize_to_vec(&copy).unwrap()).unwrap();
    let copy: T = postcard::from_bytes(&postcard::to_vec(&copy).unwrap()).unwrap();
    assert_eq!(item, &copy);
    assert_eq!(serde_json::to_string(&copy).unwrap(), text);
    copy
}

fn two_peaks([x, y]: [f64; 2]) -> f64 {
    let peak = |at: f64| mcquad::math::exp(-400.0 * ((x - at) * (x - at) + (y - at) * (y - at)));
    peak(0.25) + peak(0.75)
}

fn peaks() -> Integral<impl Fn([f64; 2]) -> f64, [(f64, f64); 2]> {
    Integral::over(two_peaks, SQUARE).unwrap()
}

/// Its estimate at every step, and at the end.
fn watched<Y: Output>(run: Run, estimator: &impl Estimator<Y>) -> Vec<Y::Estimate> {
    let mut all = Vec::new();
    let last = run.seed(1).start(estimator).unwrap().run_with(|progress| {
        all.push(progress.estimate().unwrap());
        ControlFlow::Continue(())
    });
    all.push(last.unwrap());
    all
}

#[test]
fn every_kind_of_estimate_comes_back_to_the_bit() {
    let mut all = Vec::new();
    for n in [1, 2, 3, 100, 20_000] {
        let run = || Run::new(n);
        all.extend(watched(run(), &instances::pi()));
        all.extend(watched(run().rel_tol(0.05), &instances::x_squared()));
        all.extend(watched(run(), &HitOrMiss::new(|x| x, 2.0, -1.0, -1.0, 2.0).unwrap()));
        all.extend(watched(run(), &Integral::over(|x: f64| x, (1.0, 1.0)).unwrap()));
        all.extend(watched(run(), &Integral::over(|x: f64| 1.0 / x, (0.0, 1.0)).unwrap()));
        for scale in [0.0, -1e-310, 1e300] {
            all.extend(watched(run(), &Integral::over(|x: f64| scale * x, (0.0, 1.0)).unwrap()));
        }
        all.extend(METHODS.iter().flat_map(|&method| watched(run(), &peaks().method(method))));
        let both = Integral::several(|[x, y]| [x, y - 0.5], SQUARE).unwrap();
        let both = both.method(Method::Independent).estimate(n, &mut rng(1)).unwrap();
        all.push(both.ratio(0, 1).unwrap());
    }
    let ln_of_zero = Integral::ln(|_| f64::NEG_INFINITY, (0.0, 1.0)).unwrap();
    all.extend(watched(Run::new(1_000), &ln_of_zero));
    assert!(all.iter().any(|estimate| estimate.value().is_infinite()));
    for estimate in all {
        assert_eq!(travelled(&estimate).value().to_bits(), estimate.value().to_bits());
    }
}

/// Output k is xᵏ⁺¹.
fn powers(outputs: usize, method: Method) -> impl Estimator<Vec<f64>> {
    let f = move |points: &Points, values: &mut [f64]| {
        for (row, x) in values.chunks_mut(outputs).zip(points.axis(0)) {
            row.iter_mut().fold(1.0, |power, value| {
                *value = power * x;
                *value
            });
        }
        Ok::<_, Error>(())
    };
    Integral::batched(f, (0.0, 1.0), outputs).unwrap().method(method)
}

/// Its bins hold 1/8, 3/8 and nothing, and 1/2 lies above them.
fn sums(method: Method) -> impl Estimator<(f64, f64)> {
    let edges = [f64::NEG_INFINITY, 0.5, 1.0, 1f64.next_up()];
    Integral::histogram(|[x, y]| (1.0, x + y), SQUARE, &edges).unwrap().method(method)
}

#[test]
fn lists_and_histograms_come_back_to_the_bit() {
    for (n, method) in
        [1, 2, 30, 20_000].into_iter().flat_map(|n| METHODS.map(|method| (n, method)))
    {
        let three = Integral::several(|[x, y]| [x, x * y, 0.0], SQUARE).unwrap().method(method);
        watched(Run::new(n), &three).iter().for_each(|all| drop(travelled(all)));
        watched(Run::new(n), &powers(20, method)).iter().for_each(|all| drop(travelled(all)));
        watched(Run::new(n), &sums(method)).iter().for_each(|all| drop(travelled(all)));
    }
}

#[test]
fn released_lists_and_histograms_open_whole() {
    // The correlation of x and x² is √15 / 4.
    let pair: Estimates<2> = fixture("independent-pair.json");
    let correlation = pair.covariance()[0][1] / pair[0].std_error() / pair[1].std_error();
    assert!((correlation - 15f64.sqrt() / 4.0).abs() < 0.01);
    assert_eq!(serde_json::to_value(pair).unwrap(), fixture::<Value>("independent-pair.json"));
    let list: EstimateVec = fixture("sobol-list.json");
    assert!(list.ratio(2, 1).unwrap().confidence_interval(0.9999).unwrap().contains(&0.75));
    assert!(list.covariance(1, 2).unwrap() > 0.0);
    assert_eq!(serde_json::to_value(list).unwrap(), fixture::<Value>("sobol-list.json"));
    let histogram: Histogram = fixture("histogram.json");
    assert!(histogram.bins()[1].confidence_interval(0.9999).unwrap().contains(&0.375));
    assert_eq!(histogram.bins()[2].caveat(), Some(Caveat::OnlyZeros));
    assert_eq!(serde_json::to_value(histogram).unwrap(), fixture::<Value>("histogram.json"));
}

/// These have no cursor, as if another revision had written them.
#[test]
fn released_checkpoints_of_histograms_and_batches_open_and_go_on() {
    let run = |n| Run::new(n).seed(1);
    let (binned, saved) = (sums(Method::Sobol), fixture::<Checkpoint>("histogram-checkpoint.json"));
    let finished = run(2_000).resume(&binned, saved.clone()).unwrap().run().unwrap();
    let stored: Histogram = fixture("histogram.json");
    assert!(
        finished.bins().iter().map(Estimate::value).eq(stored.bins().iter().map(Estimate::value))
    );
    let longer = run(5_000).resume(&binned, saved).unwrap().run().unwrap();
    assert!(longer.bins()[1].confidence_interval(0.9999).unwrap().contains(&0.375));
    assert_eq!(
        longer.bins().iter().map(Estimate::caveat).collect::<Vec<_>>(),
        [None, None, Some(Caveat::OnlyZeros)]
    );

    let (batched, saved) = (powers(17, Method::Independent), fixture("grouped-checkpoint.json"));
    let longer = run(5_000).resume(&batched, saved).unwrap().run().unwrap();
    let correlation =
        longer.covariance(0, 1).unwrap() / longer[0].std_error() / longer[1].std_error();
    // Fisher's transform of a correlation from 32 groups has a standard error of 0.19.
    assert!((correlation.atanh() - (15f64.sqrt() / 4.0).atanh()).abs() < 0.75);
    assert!(longer[16].confidence_interval(0.9999).unwrap().contains(&(1.0 / 18.0)));
}

#[test]
fn a_damaged_list_or_histogram_is_refused_with_the_cause() {
    for (field, part, cause) in [
        ("outputs", json!([]), "no outputs"),
        ("pairs", json!(["0.1"]), "do not fit"),
        ("factors/1", json!([]), "do not fit"),
        ("factors/1/0", json!("NaN"), "impossible"),
        ("factors/1/0", json!("0.5"), "checksum"),
    ] {
        let message =
            refusal::<EstimateVec>("sobol-list.json", &format!("/estimates/{field}"), part);
        assert!(message.starts_with("damaged estimates") && message.contains(cause), "{message}");
    }
    assert!(
        refusal::<Estimates<2>>("sobol-list.json", "/version", json!(1))
            .contains("3 outputs, not 2")
    );
    for (field, part, cause) in [
        ("edges", json!([]), "edges.len() = 0"),
        ("edges/1", json!("2.0"), "edges[2] = 1.0"),
        ("bins", json!([]), "do not fit"),
        ("above/std_error", json!("-1.0"), "negative"),
    ] {
        let message = refusal::<Histogram>("histogram.json", &format!("/histogram/{field}"), part);
        assert!(message.starts_with("damaged histogram") && message.contains(cause), "{message}");
    }
}

#[test]
fn it_can_be_a_field_of_a_larger_record() {
    #[derive(Debug, PartialEq, Serialize, serde::Deserialize)]
    struct Record {
        estimates: Vec<Estimate>,
        map: Option<VegasMap>,
        version: f64,
    }
    let estimates = vec![fixture("darts.json"), fixture("sobol.json")];
    travelled(&Record { estimates, map: Some(fixture("map.json")), version: 9.0 });
}

#[test]
fn a_stored_map_gives_the_same_bits_and_resumes_the_same_checkpoints() {
    let map = peaks().train(20_000, &mut rng(2)).unwrap();
    let [read, original] = [travelled(&map), map].map(|map| peaks().with_map(map).unwrap());
    let run = Run::new(30_000).seed(3);
    assert_eq!(run.estimate(&read), run.estimate(&original));
    let mut job = run.start(&original).unwrap();
    job.run_with(|_| ControlFlow::Break(())).unwrap();
    assert_eq!(run.resume(&read, job.checkpoint()).unwrap().run(), run.estimate(&original));
}

#[test]
fn maps_of_any_shape_come_back() {
    let integrands: [fn(&[f64]) -> f64; 4] =
        [|_| 0.0, |x| x[0].powf(-0.9), |x| f64::from(x[0] > 0.999), |x| (-1e3 * x[0]).exp()];
    for (dimension, n) in [(1, 200_000), (3, 500), (3, 50_000), (1_030, 20_000)] {
        for f in integrands {
            let integral = Integral::over(f, vec![(0.0, 1.0); dimension]).unwrap();
            assert_eq!(travelled(&integral.train(n, &mut rng(4)).unwrap()).dimension(), dimension);
        }
    }
}

#[test]
fn released_estimates_open_to_their_exact_values() {
    use {Method::*, Status::*};
    for (name, numbers, evaluations, hits, words) in [
        (
            "darts.json",
            [1.4652, 0.044_703_900_723_247_716],
            10_000,
            Some(2_732),
            (Independent, Complete, None),
        ),
        (
            "sobol.json",
            [0.015_709_524_934_797_228, 4.021_026_219_652_231e-5],
            30_727,
            None,
            (Sobol, Converged, None),
        ),
        (
            "infinite.json",
            [f64::NEG_INFINITY, f64::INFINITY],
            96,
            None,
            (Sobol, NotConverged, Some(Caveat::OnlyZeros)),
        ),
        (
            "many-darts.json",
            [4.0 * 905_502_432_259_640_355.0 / 2f64.powi(60), 1.5294024420309104e-9],
            (1 << 60) + 1,
            Some(905_502_432_259_640_355),
            (Independent, Unfinished, None),
        ),
    ] {
        let estimate: Estimate = fixture(name);
        assert_eq!([estimate.value(), estimate.std_error()], numbers, "{name}");
        assert_eq!((estimate.evaluations(), estimate.hits()), (evaluations, hits), "{name}");
        assert_eq!((estimate.method(), estimate.status(), estimate.caveat()), words, "{name}");
        assert_eq!(serde_json::to_value(estimate).unwrap(), fixture::<Value>(name));
    }
    let darts: Estimate = fixture("darts.json");
    assert_eq!(toml::from_slice::<Estimate>(&bytes("darts.toml")).unwrap(), darts);
    assert_eq!(postcard::from_bytes::<Estimate>(&bytes("darts.postcard")).unwrap(), darts);
}

#[test]
fn released_estimates_keep_their_intervals() {
    let interval = |name| fixture::<Estimate>(name).confidence_interval(0.95).unwrap();
    for (name, low, high) in
        [("darts.json", 1.376_898, 1.553_481), ("sobol.json", 0.015_621, 0.015_798)]
    {
        let (start, end) = interval(name).into_inner();
        assert!((start - low).abs() < 1e-6 && (end - high).abs() < 1e-6, "{name}");
    }
    assert_eq!(interval("infinite.json"), f64::NEG_INFINITY..=f64::INFINITY);
}

#[test]
fn the_released_map_opens_to_its_exact_edges_and_still_works() {
    let map: VegasMap = fixture("map.json");
    assert_eq!(serde_json::to_value(&map).unwrap(), fixture::<Value>("map.json"));
    let estimate = peaks().with_map(map).unwrap().estimate(100_000, &mut rng(5)).unwrap();
    let exact = std::f64::consts::TAU / 400.0;
    assert!(estimate.confidence_interval(0.9999).unwrap().contains(&exact), "{estimate}");
    assert_eq!(estimate.method(), Method::Vegas);
}

/// The message for a fixture with one part replaced.
fn refusal<T: DeserializeOwned + Debug>(name: &str, pointer: &str, part: Value) -> String {
    let mut stored: Value = fixture(name);
    *stored.pointer_mut(pointer).expect(pointer) = part;
    serde_json::from_value::<T>(stored).unwrap_err().to_string()
}

#[test]
fn a_damaged_estimate_is_refused_with_the_cause() {
    for (name, field, part, cause) in [
        ("sobol", "value", json!("0.5"), "checksum"),
        ("sobol", "value", json!("NaN"), "value is not finite"),
        ("sobol", "value", json!("inf"), "value is not finite"),
        ("sobol", "value", json!("half"), "bad number"),
        ("sobol", "value", json!(0.5), "expected a string"),
        ("sobol", "std_error", json!("-1.0"), "error is negative"),
        ("sobol", "std_error", json!("NaN"), "error is negative or NaN"),
        ("sobol", "evaluations", json!("-1"), "bad number"),
        ("sobol", "method", json!("magic"), "unknown method"),
        ("sobol", "status", json!("done"), "unknown status"),
        ("sobol", "caveat", json!(""), "unknown caveat"),
        ("sobol", "interval/student/degrees_of_freedom", json!("0.0"), "degrees of freedom"),
        ("sobol", "interval/student/degrees_of_freedom", json!("NaN"), "degrees of freedom"),
        ("darts", "interval/binomial/darts", json!("0"), "count of darts"),
        ("darts", "interval/binomial/above", json!([u64::MAX.to_string()]), "count of hits"),
        ("darts", "interval/binomial/above", json!(["1", "1"]), "count of hits"),
        ("darts", "interval/binomial/area", json!("NaN"), "area"),
    ] {
        let message =
            refusal::<Estimate>(&format!("{name}.json"), &format!("/estimate/{field}"), part);
        assert!(message.starts_with("damaged estimate") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_damaged_map_is_refused_with_the_cause() {
    let grid = fixture::<Value>("map.json")["vegas_map"]["grids"][0].take();
    for (field, part, cause) in [
        ("dimension", json!("0"), "no axes"),
        ("dimension", json!("3"), "number of axes"),
        ("grids", json!([]), "checksum"),
        ("grids", json!(vec![&grid; 9]), "too many grids"),
        ("grids/0/edges", json!([]), "number of axes"),
        ("grids/0/edges/1", json!(["-1.0", "0.0"]), "number of edges"),
        ("grids/0/edges/1/0", json!("-2.0"), "do not rise"),
        ("grids/0/edges/1/1", json!("-1.0"), "do not rise"),
        ("grids/0/edges/1/9", json!("0.999"), "do not rise"),
        ("grids/0/edges/1/9", json!("NaN"), "do not rise"),
        ("grids/0/edges/1/63", json!("1.0"), "do not rise"),
    ] {
        let message = refusal::<VegasMap>("map.json", &format!("/vegas_map/{field}"), part);
        assert!(message.starts_with("damaged vegas_map") && message.contains(cause), "{message}");
    }
}

#[test]
fn another_version_or_type_is_named() {
    let later = json!({ "estimate": { "mean": [1, 2] }, "version": 2 });
    let message = serde_json::from_value::<Estimate>(later).unwrap_err().to_string();
    assert_eq!(message, "unknown estimate version 2: this release reads 1");
    assert!(refusal::<VegasMap>("map.json", "/version", json!(1.5)).contains("version 1.5"));
    let message = serde_json::from_value::<Estimate>(fixture("map.json")).unwrap_err().to_string();
    assert_eq!(message, "missing field `estimate`");
}

#[test]
fn no_changed_bit_or_cut_goes_unnoticed() {
    let opens = |name: &str, bytes: &[u8]| match name {
        "darts.json" => serde_json::from_slice::<Estimate>(bytes).is_ok(),
        _ => postcard::from_bytes::<Estimate>(bytes).is_ok(),
    };
    for name in ["darts.json", "darts.postcard"] {
        let whole = bytes(name).trim_ascii_end().to_vec();
        assert!(opens(name, &whole));
        for at in 0..whole.len() {
            assert!(!opens(name, &whole[..at]), "{name} cut at {at}");
            for bit in 0..8 {
                let mut changed = whole.clone();
                changed[at] ^= 1 << bit;
                assert!(!opens(name, &changed), "bit {bit} of byte {at} of {name}");
            }
        }
    }
}
