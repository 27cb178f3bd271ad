//! Histograms: their totals, the error bar of each bin, and bad input.

use std::ops::ControlFlow::{Break, Continue};

use mcquad::rand::SeedableRng;
use mcquad::*;
use mcquad_problems::most_expected;
use statrs::distribution::{ContinuousCDF, Normal};

const INF: f64 = f64::INFINITY;

fn even(from: f64, to: f64, bins: u32) -> Vec<f64> {
    (0..=bins).map(|edge| from + (to - from) * f64::from(edge) / f64::from(bins)).collect()
}

fn normal(x: f64) -> f64 {
    Normal::standard().cdf(x)
}

/// Each part of a histogram, with its exact value by the integral `up_to` an observable.
fn parts(histogram: &Histogram, up_to: impl Fn(f64) -> f64) -> Vec<(Estimate, f64)> {
    let edges = [&[-INF], histogram.edges(), &[INF]].concat();
    let parts = [&[histogram.below()], histogram.bins(), &[histogram.above()]].concat();
    parts.into_iter().zip(edges.windows(2).map(|bin| up_to(bin[1]) - up_to(bin[0]))).collect()
}

/// Holds each bin to the limits of an honest estimate, and all that hold a hundredth of the total to
/// that on caveats.
fn assert_usable(name: &str, run: impl Fn(u64) -> Histogram, up_to: impl Fn(f64) -> f64) {
    const SEEDS: u32 = 100;
    let (mut counts, mut flagged, mut large) = (Vec::new(), 0, 0);
    for histogram in (0..SEEDS.into()).map(run) {
        let (parts, total) = (parts(&histogram, &up_to), histogram.total().value());
        let sum: f64 = parts.iter().map(|(part, _)| part.value()).sum();
        assert!((sum / total - 1.0).abs() < 1e-12, "{name}: {sum} of {total}");
        counts.resize(parts.len(), [0; 2]);
        for ((part, exact), counts) in parts.into_iter().zip(&mut counts) {
            for (level, count) in [0.95, 0.9999].into_iter().zip(counts) {
                let holds = part.confidence_interval(level).unwrap().contains(&exact);
                *count += u32::from(!holds && part.caveat().is_none());
            }
            large += u32::from(exact / total > 0.01);
            flagged += u32::from(exact / total > 0.01 && part.caveat().is_some());
        }
    }
    let [misses, gross] = [0, 1].map(|kind| counts.iter().map(move |counts| counts[kind]));
    assert!(misses.clone().all(|count| count <= most_expected(0.08, SEEDS)), "{name}: {counts:?}");
    assert!(gross.clone().all(|count| count <= most_expected(0.005, SEEDS)), "{name}: {counts:?}");
    assert!(misses.sum::<u32>() <= most_expected(0.05, SEEDS * counts.len() as u32), "{name}");
    assert!(flagged <= large / 20, "{name}: {flagged} of {large}");
}

fn seeded(n: u64, integral: impl Estimator<(f64, f64)>) -> impl Fn(u64) -> Histogram {
    move |seed| Run::new(n).seed(seed).estimate(&integral).unwrap()
}

#[test]
fn bins_are_usable_on_a_line() {
    let square = Integral::histogram(|x: f64| (x * x, x), (1.0, 0.0), &even(0.0, 1.0, 50));
    assert_usable("square", seeded(5_000, square.unwrap()), |x| -x.clamp(0.0, 1.0).powi(3) / 3.0);
    let decay =
        Integral::histogram(|t: f64| ((-t / 1e-9).exp(), t), (0.0, INF), &even(0.0, 2e-8, 40));
    assert_usable("decay", seeded(20_000, decay.unwrap()), |t| -1e-9 * (-t.max(0.0) / 1e-9).exp());
    let decades = Vec::from_iter(even(-28.0, 0.0, 36).into_iter().map(f64::exp));
    let pole = Integral::histogram(|x: f64| (x.powf(-0.7), x), (0.0, 1.0), &decades);
    assert_usable("pole", seeded(3_000, pole.unwrap()), |x| x.clamp(0.0, 1.0).powf(0.3) / 0.3);
    let line = |m: f64| (1.0 / ((m - 91.0).powi(2) + 1.0), m);
    let resonance = Integral::histogram(line, (0.0, 1e3), &even(60.0, 120.0, 60)).unwrap();
    let to_a_tolerance =
        |seed| Run::new(1 << 20).seed(seed).rel_tol(1e-6).estimate(&resonance).unwrap();
    assert_usable("resonance", to_a_tolerance, |m| (m.clamp(0.0, 1e3) - 91.0).atan());
}

#[test]
fn a_far_tail_on_a_line_is_not_known_by_its_lightest_samples() {
    for (n, edge) in
        [(1_000, 3.0), (1_500, 4.0), (1_500, 6.0), (2_000, 6.5), (5_000, 6.5), (10_000, 7.0)]
    {
        let tail = Integral::histogram(|z| (1.0, z[0]), Normals(1), &[0.0, edge]).unwrap();
        let gross =
            (0..400).map(seeded(n, tail)).map(|histogram| histogram.above()).filter(|above| {
                above.caveat().is_none()
                    && !above.confidence_interval(0.9999).unwrap().contains(&normal(-edge))
            });
        assert!(gross.count() as u32 <= most_expected(0.005, 400), "{n} {edge}");
    }
}

#[test]
fn bins_are_usable_by_every_method() {
    let f = |z: &[f64]| {
        let sum = z.iter().sum::<f64>() / 2.0;
        ((sum - 0.5).exp(), sum)
    };
    let tilted = Integral::histogram(f, Normals(4), &even(-3.0, 5.0, 40)).unwrap();
    assert_usable("automatic", seeded(20_000, &tilted), |sum| normal(sum - 1.0));
    use Method::*;
    for method in [Independent, Sobol, Lattice, SmoothedLattice, Vegas, Peaks, Rotated] {
        let run = seeded(40_000, tilted.clone().method(method));
        assert_usable(&format!("{method:?}"), run, |sum| normal(sum - 1.0));
    }
}

#[test]
fn bins_are_usable_beside_a_constant_and_at_any_scale() {
    for scale in [1e-250, 1e250] {
        let f = |[x, y, z]: [f64; 3]| (scale * (1e3 + x * y * z), x);
        let offset = Integral::histogram(f, [(0.0, 1.0); 3], &even(0.0, 1.0, 64)).unwrap();
        let up_to = |x: f64| scale * (1e3 * x.clamp(0.0, 1.0) + x.clamp(0.0, 1.0).powi(2) / 8.0);
        assert_usable("offset", seeded(10_000, offset), up_to);
    }
}

#[test]
fn bins_stay_honest_when_a_run_is_stopped_or_extended() {
    let line = Integral::histogram(|x: f64| (x, x), (0.0, 1.0), &even(0.0, 1.0, 30)).unwrap();
    let up_to = |x: f64| x.clamp(0.0, 1.0).powi(2) / 2.0;
    let extended = |seed| {
        let mut job = Run::new(4_000).seed(seed).start(&line).unwrap();
        job.run().unwrap();
        Run::new(11_000).seed(seed).resume(&line, job.checkpoint()).unwrap().run().unwrap()
    };
    assert_usable("extended", extended, up_to);
    // Where the callbacks fall depends on the clock, so this allows for no luck.
    let mut job = Run::new(1_000_000).seed(1).start(&line).unwrap();
    let watch = |progress: &Progress<(f64, f64)>| {
        for (part, exact) in parts(&progress.estimate().unwrap(), up_to) {
            assert!(
                part.caveat().is_some() || (part.value() - exact).abs() < 20.0 * part.std_error()
            );
        }
        Continue(())
    };
    job.run_with(watch).unwrap();
    let early = Run::new(1_000_000).start(&line).unwrap().run_with(|_| Break(())).unwrap();
    assert!(
        early.bins().iter().all(|bin| bin.std_error() == INF && bin.status() == Status::Unfinished)
    );
}

#[test]
fn the_total_is_that_of_a_plain_run() {
    let (peak, edges) =
        (|[x, y, z]: [f64; 3]| (-90.0 * (x * x + y * y + z * z)).exp(), even(0.0, 1.0, 300));
    let binned =
        Integral::histogram(|x: [f64; 3]| (peak(x), x[0]), [(-1.0, 1.0); 3], &edges).unwrap();
    for run in [Run::new(3_000), Run::new(100_000), Run::new(1 << 30).rel_tol(1e-3)] {
        let plain = run.clone().seed(1).estimate(&Integral::over(peak, [(-1.0, 1.0); 3]).unwrap());
        assert_eq!(run.seed(1).estimate(&binned).unwrap().total(), plain.unwrap());
    }
    let kinked = Integral::histogram(|x: f64| ((x - 0.3).abs(), x), (0.0, 1.0), &edges).unwrap();
    assert!((seeded(2_000, kinked)(1).total().value() - 0.29).abs() < 1e-14);
}

#[test]
fn an_observable_on_an_edge_goes_to_the_bin_above() {
    let die = |x: f64| {
        (
            1.0,
            if x < 1.0 {
                -INF
            } else if x < 5.0 {
                x.floor()
            } else {
                INF
            },
        )
    };
    let counts = seeded(10_000, Integral::histogram(die, (0.0, 6.0), &[1.0, 2.0, 4.0]).unwrap())(1);
    let parts = [counts.below(), counts.bins()[0], counts.bins()[1], counts.above()];
    assert_eq!(parts.map(|part| part.value().round()), [1.0, 1.0, 2.0, 2.0]);
}

#[test]
fn an_empty_bin_is_not_certainty() {
    let edges = [0.0, 0.5, 0.5 + 1e-9, 1.0];
    let narrow = Integral::histogram(|[x, y]| (1.0 + y, x), [(0.0, 1.0); 2], &edges).unwrap();
    for n in [1, 50, 10_000] {
        let bin = seeded(n, &narrow)(1).bins()[1];
        assert_eq!((bin.value(), bin.caveat()), (0.0, Some(Caveat::OnlyZeros)));
        assert!(bin.std_error() > 1.0 / n as f64);
    }
    let zeros = Integral::histogram(|[x, _]| (0.0, x), [(0.0, 1.0); 2], &edges).unwrap();
    assert!(seeded(1_000, zeros)(1).bins().iter().all(|bin| bin.std_error() > 1e-3));
    let flat = Integral::histogram(|[x, _]| (1.0, x), [(0.0, 1.0), (2.0, 2.0)], &edges).unwrap();
    assert_eq!(seeded(1_000, flat)(1).bins()[0].std_error(), 0.0);
}

#[test]
fn a_quantile_comes_out_right_though_points_have_weights() {
    // The loss is lognormal, and smoothing draws the points into its tail.
    let f = |z: &[f64]| (1.0, (z.iter().sum::<f64>() / 2.0).exp());
    let losses = Integral::histogram(f, Normals(4), &even(0.0, 20.0, 200)).unwrap();
    let losses = seeded(400_000, losses.method(Method::SmoothedLattice))(1);
    let mut share = losses.below().value();
    let bin = losses.bins().iter().position(|bin| {
        share += bin.value();
        share >= 0.99
    });
    // Independent points would give it to 0.06.
    assert!((losses.edges()[bin.unwrap()] + 0.05 - 2.326_348f64.exp()).abs() < 0.35);
}

#[test]
fn bad_input_is_named() {
    let message = |edges: &[f64]| {
        Integral::histogram(|x: f64| (x, x), (0.0, 1.0), edges).unwrap_err().to_string()
    };
    assert!(message(&[]).starts_with("edges.len() = 0 is invalid"));
    assert!(message(&[1.0]).starts_with("edges.len() = 1 is invalid"));
    assert!(message(&even(0.0, 1.0, 100_001)).contains("from 1 to 100,000 bins"));
    assert!(message(&[0.0, f64::NAN, 1.0]).starts_with("edges[1] = NaN is invalid"));
    assert!(message(&[0.0, 2.0, 1.0]).starts_with("edges[2] = 1.0 is invalid"));
    assert!(message(&[0.0, 0.0]).contains("above the one before"));
    let run = |cut: f64| {
        let f = move |[x, y]: [f64; 2]| (f64::from(x > cut), (x - 0.5).sqrt() + y);
        Run::new(5_000).seed(1).estimate(&Integral::histogram(f, [(0.0, 1.0); 2], &[0.0, 1.0])?)
    };
    assert!(matches!(run(0.4), Err(Error::NanObservable { x }) if 0.4 < x[0] && x[0] < 0.5));
    assert!(run(0.5).is_ok(), "a point that adds nothing needs no bin");
}

#[test]
fn a_checkpoint_knows_its_edges() {
    let binned =
        |edges: &[f64]| Integral::histogram(|[x, y]| (x, y), [(0.0, 1.0); 2], edges).unwrap();
    let (run, first) = (Run::new(1_000).seed(1), binned(&[0.0, 0.5, 1.0]));
    let saved = run.start(&first).unwrap().checkpoint();
    let plain = Integral::over(|[x, _]| x, [(0.0, 1.0); 2]).unwrap();
    assert!(run.resume(&plain, saved.clone()).unwrap_err().to_string().contains("edges"));
    assert!(
        run.resume(&binned(&[0.0, 0.6, 1.0]), saved).unwrap_err().to_string().contains("edges")
    );
}

#[test]
fn a_sample_is_a_weighted_value_and_its_observable() {
    let integral = Integral::histogram(|x: f64| (x, -x), (0.0, 3.0), &[0.0, 1.0]).unwrap();
    let (value, observable) = integral.sample(&mut rand_pcg::Pcg64::seed_from_u64(1));
    assert!((value + 3.0 * observable).abs() < 1e-14 && observable < 0.0);
}
