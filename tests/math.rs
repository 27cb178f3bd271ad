//! `mcquad::math` against the libm crate, which is within 1 ulp and is the same on every machine.

use std::f64::consts::{FRAC_PI_2, PI, SQRT_2};
use std::ops::Range;

use mcquad::math::{cos, exp, ln, sin};
use mcquad::{Estimator, SampleMean};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

/// The promise is 4 ulp, and the reference may use up one of them.
const MOST_STEPS: u64 = 3;

/// `sin` and `cos` are within 4 ulp below this.
const LIMIT: f64 = 1_048_576.0;

/// A hash of each function's bits on seeded inputs. It changes only with the functions.
const PINNED: [u64; 4] = [
    13_961_898_917_963_832_792,
    5_753_466_441_625_879_198,
    11_999_309_492_603_997_637,
    8_569_001_796_559_556_847,
];

type Function = fn(f64) -> f64;

fn random_bits(count: usize) -> impl Iterator<Item = u64> {
    let mut rng = Pcg64::seed_from_u64(1);
    (0..count).map(move |_| rng.next_u64())
}

/// Numbers of every size and sign, with subnormals and NaNs among them.
fn any_floats(count: usize) -> impl Iterator<Item = f64> {
    random_bits(count).map(f64::from_bits)
}

fn uniform(range: Range<f64>, count: usize) -> impl Iterator<Item = f64> {
    let step = (range.end - range.start) / u64::MAX as f64;
    random_bits(count).map(move |bits| range.start + bits as f64 * step)
}

/// The floats within `steps` of `x`, which must be further than that from zero.
fn around(x: f64, steps: u64) -> impl Iterator<Item = f64> {
    (x.to_bits() - steps..=x.to_bits() + steps).map(f64::from_bits)
}

#[track_caller]
fn assert_close(ours: Function, reference: Function, inputs: impl IntoIterator<Item = f64>) {
    for x in inputs {
        let (got, wanted) = (ours(x), reference(x));
        let allowed = if wanted == 0.0 || wanted.is_infinite() { 0 } else { MOST_STEPS };
        let close = got.is_finite() == wanted.is_finite()
            && got.to_bits().abs_diff(wanted.to_bits()) <= allowed;
        assert!(
            if wanted.is_nan() { got.is_nan() } else { close },
            "{got:e}, not {wanted:e}, at {x:e}"
        );
    }
}

#[test]
fn exp_is_accurate_from_underflow_to_overflow() {
    for range in [-1.0..1.0, -750.0..715.0, -746.0..-707.0, -3e3..3e3] {
        assert_close(exp, libm::exp, uniform(range, 500_000));
    }
    assert_close(exp, libm::exp, any_floats(500_000));
    let vanishes = -1075.0 * std::f64::consts::LN_2;
    for edge in [libm::log(f64::MAX), libm::log(f64::MIN_POSITIVE), vanishes] {
        assert_close(exp, libm::exp, around(edge, 1_000));
    }
}

#[test]
fn ln_is_accurate_at_every_size_and_next_to_one() {
    for range in [0.5..2.0, 0.999..1.001, 0.0..100.0] {
        assert_close(ln, libm::log, uniform(range, 500_000));
    }
    assert_close(ln, libm::log, any_floats(500_000));
    let subnormals = random_bits(100_000).map(|bits| f64::from_bits(bits >> (12 + bits % 52)));
    assert_close(ln, libm::log, subnormals);
    for edge in [f64::MIN_POSITIVE, SQRT_2 / 2.0, 1.0, SQRT_2] {
        assert_close(ln, libm::log, around(edge, 1_000));
    }
}

#[test]
fn sin_and_cos_are_accurate_below_the_limit() {
    for (ours, reference) in [(sin as Function, libm::sin as Function), (cos, libm::cos)] {
        for range in [-2.0..2.0, -100.0..100.0, -LIMIT..LIMIT] {
            assert_close(ours, reference, uniform(range, 500_000));
        }
        assert_close(ours, reference, any_floats(500_000).filter(|x| x.abs() < LIMIT));
        assert_close(ours, reference, [LIMIT.next_down(), -LIMIT.next_down()]);
    }
}

#[test]
fn sin_and_cos_hold_at_every_zero_and_peak() {
    for quarter_turns in 1..=(LIMIT / FRAC_PI_2) as u32 {
        let near = around(f64::from(quarter_turns) * FRAC_PI_2, 2).flat_map(|x| [x, -x]);
        for x in near {
            assert_close(sin, libm::sin, [x]);
            assert_close(cos, libm::cos, [x]);
            assert!(sin(x).abs() <= 1.0 && cos(x).abs() <= 1.0, "{x}");
        }
    }
}

#[test]
fn past_the_limit_sin_and_cos_are_within_two_ulp_of_their_argument() {
    let powers = || (20..=54).map(|power| 2f64.powi(power));
    let inputs = (powers().flat_map(|low| uniform(low..2.0 * low, 20_000).chain(around(low, 100))))
        .chain(any_floats(200_000))
        .chain([f64::MAX])
        .filter(|x| (LIMIT..=f64::MAX).contains(x));
    for size in inputs {
        let ulp = size.next_up() - size;
        for x in [size, -size] {
            for (got, wanted) in [(sin(x), libm::sin(x)), (cos(x), libm::cos(x))] {
                assert!(got.abs() <= 1.0 && (got - wanted).abs() <= 2.0 * ulp, "{got} at {x:e}");
            }
        }
    }
}

#[test]
fn sin_and_cos_of_huge_numbers_are_spread_around_the_circle() {
    const COUNT: usize = 20_000;
    for low in [2f64.powi(52), 1e17, 1e30, 1e300, f64::MAX / 2.0] {
        let wide = Vec::from_iter(uniform(low..2.0 * low, COUNT));
        let adjacent = Vec::from_iter(around(1.5 * low, COUNT as u64 / 2).skip(1));
        let single = Vec::from_iter(wide.iter().map(|x| f64::from_bits(x.to_bits() >> 29 << 29)));
        for inputs in [wide, adjacent, single] {
            let mut octants = [0; 8];
            for x in inputs {
                assert!((sin(x).powi(2) + cos(x).powi(2) - 1.0).abs() < 0.01, "{x:e}");
                octants[((sin(x).atan2(cos(x)) / PI + 1.0) * 4.0) as usize % 8] += 1;
            }
            // Chance alone gives each count a standard deviation of 47.
            assert!(octants.iter().all(|n| (COUNT / 8).abs_diff(*n) < 250), "{low:e}: {octants:?}");
        }
    }
}

#[test]
fn a_fast_wave_is_positive_half_of_the_time() {
    let is_positive = |x: f64| f64::from(sin(2.0 * PI * 1e6 * x) > 0.0);
    let mean = SampleMean::new(is_positive, 0.0, 1.0).unwrap();
    let mean = mean.estimate(100_000, &mut Pcg64::seed_from_u64(1)).unwrap();
    assert!((mean.value() - 0.5).abs() < 0.008, "{mean}");
}

#[test]
fn special_values_are_those_of_std() {
    let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    let sizes = [0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, f64::INFINITY, f64::NAN];
    for x in sizes.into_iter().flat_map(|x| [x, -x]) {
        assert!(same(exp(x), x.exp()) && same(sin(x), x.sin()) && same(cos(x), x.cos()), "{x:e}");
        assert_close(ln, f64::ln, [x]);
    }
    assert_close(ln, f64::ln, [1.0, -1.0, f64::MAX, f64::MIN]);
    assert_close(exp, f64::exp, [f64::MAX, f64::MIN]);
    assert_eq!([sin(FRAC_PI_2), cos(PI)], [1.0, -1.0]);
}

#[test]
fn every_machine_gives_the_pinned_bits() {
    let inputs: Vec<f64> = [-4.0..4.0, -750.0..750.0, -LIMIT..LIMIT]
        .into_iter()
        .flat_map(|range| uniform(range, 20_000))
        .chain(any_floats(20_000))
        .collect();
    let hash = |outputs: Vec<f64>| {
        let bits = outputs.into_iter().map(|y| if y.is_nan() { u64::MAX } else { y.to_bits() });
        bits.fold(0, |hash: u64, bits| {
            (hash ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        })
    };
    let each = || inputs.iter().copied();

    // The first loops can vectorise, and calls through an opaque pointer cannot.
    let inlined = [
        each().map(exp).collect(),
        each().map(ln).collect(),
        each().map(sin).collect(),
        each().map(cos).collect(),
    ];
    let called = [exp, ln, sin, cos].map(|f| each().map(std::hint::black_box(f)).collect());
    assert_eq!(inlined.map(hash), PINNED);
    assert_eq!(called.map(hash), PINNED);
}
