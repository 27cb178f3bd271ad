//! The public Sobol points: their structure, their randomness, and bad input.

use std::collections::HashSet;

use mcquad::Sobol;
use mcquad_problems::rng;

/// Those on each side of every change of loop.
const DIMENSIONS: [usize; 16] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 31, 32, 33, 63, 64, 100, 1_024];

fn sequence(dimension: usize, seed: u64) -> Sobol {
    Sobol::new(dimension, &mut rng(seed)).unwrap()
}

fn points(sobol: &Sobol, first: u64, count: usize) -> Vec<f64> {
    let mut points = vec![f64::NAN; count * sobol.dimension()];
    sobol.fill(first, &mut points).unwrap();
    points
}

/// The leading binary digits of a coordinate.
fn digits(x: f64, count: u32) -> u64 {
    (x * (1u64 << count) as f64) as u64
}

#[test]
fn any_split_of_a_fill_gives_the_same_bits() {
    for dimension in DIMENSIONS {
        let sobol = sequence(dimension, 1);
        for first in [0, 7, (1 << 32) - 50, u64::MAX - 299] {
            let whole = points(&sobol, first, 300);
            assert!(whole.iter().all(|&x| 0.0 < x && x < 1.0));
            for len in [1, 2, 15, 16, 100] {
                let parts = (0..300).step_by(len);
                let split =
                    parts.flat_map(|at| points(&sobol, first + at as u64, len.min(300 - at)));
                assert!(split.eq(whole.iter().copied()), "{dimension} axes from {first} by {len}");
            }
        }
    }
}

#[test]
fn more_axes_leave_the_first_as_they_were() {
    let widest = points(&sequence(1_024, 2), 1_000_003, 40);
    for dimension in DIMENSIONS {
        let first_axes = widest.chunks(1_024).flat_map(|point| &point[..dimension]);
        assert!(first_axes.eq(&points(&sequence(dimension, 2), 1_000_003, 40)), "{dimension}");
    }
}

#[test]
fn aligned_blocks_are_nets_at_any_index() {
    let sobol = sequence(1_024, 3);
    for first in [0, 1 << 10, 1 << 32, (1 << 40) + (5 << 10), u64::MAX - 1_023] {
        let block = points(&sobol, first, 1 << 10);
        let cells = |cell: &dyn Fn(&[f64]) -> (u64, u64)| {
            block.chunks(1_024).map(cell).collect::<HashSet<_>>().len()
        };
        for bits in 0..=10 {
            assert_eq!(cells(&|x| (digits(x[0], bits), digits(x[1], 10 - bits))), 1 << 10);
        }
        for axis in 0..1_024 {
            assert_eq!(cells(&|x| (digits(x[axis], 10), 0)), 1 << 10, "axis {axis}");
        }
    }
}

#[test]
fn it_is_a_scramble_of_the_sobol_crates_points() {
    // A scramble keeps the number of leading digits that two points share, on each axis.
    let shared = |a: u64, b: u64| (a ^ b).leading_zeros();
    let plain = sobol::Sobol::<u64>::new(1_000, &sobol::params::JoeKuoD6::standard());
    let ours = points(&sequence(1_000, 4), 0, 1 << 10);
    let word = |at: usize| digits(ours[at], 52) << 12;
    // That crate walks in Gray code order, from a point of zeros.
    for (step, theirs) in plain.enumerate().take(1 << 10).skip(1) {
        for (axis, theirs) in theirs.into_iter().enumerate() {
            let at = (step ^ step >> 1) * 1_000 + axis;
            assert_eq!(shared(word(at), word(axis)), shared(theirs, 0));
        }
    }
}

#[test]
fn every_bit_of_the_index_moves_the_point_to_the_middle_of_another_cell() {
    let sobol = sequence(5, 5);
    let all = (0..64).map(|bit| 1 << bit).chain([0]).map(|index| points(&sobol, index, 1));
    let cells = Vec::from_iter(all.map(|x| Vec::from_iter(x.iter().map(|&x| digits(x, 53)))));
    assert_eq!(cells.iter().collect::<HashSet<_>>().len(), 65);
    // An odd multiple of 2⁻⁵³ is neither 0 nor 1.
    assert!(cells.concat().iter().all(|halves| halves % 2 == 1));
}

#[test]
fn each_point_is_uniform_over_seeds() {
    const SEEDS: u64 = 3_200;
    for index in [0, 1, 1 << 33] {
        let mut counts = [0.0; 16];
        for x in (0..SEEDS).map(|seed| points(&sequence(2, seed), index, 1)) {
            counts[(4 * digits(x[0], 2) + digits(x[1], 2)) as usize] += 1.0;
        }
        let expected = SEEDS as f64 / 16.0;
        let chi_squared: f64 =
            counts.iter().map(|n| (n - expected) * (n - expected) / expected).sum();
        // The 99.99% quantile at 15 degrees of freedom.
        assert!(chi_squared < 44.3, "{chi_squared} at {index}");
    }
}

#[test]
fn the_mean_has_the_variance_of_a_full_scramble() {
    // As for one uniform point in each of n cells, the mean of x has a variance of 1 / (12 n³). A
    // shift alone would give n times that.
    const SEEDS: u64 = 4_000;
    let error = |seed| points(&sequence(1, seed), 0, 16).iter().sum::<f64>() / 16.0 - 0.5;
    let squares = Vec::from_iter((0..SEEDS).map(|seed| error(seed).powi(2) * 12.0 * 4_096.0));
    let mean = squares.iter().sum::<f64>() / SEEDS as f64;
    let spread = squares.iter().map(|square| (square - mean).powi(2)).sum::<f64>().sqrt();
    assert!((mean - 1.0).abs() < 4.0 * spread / SEEDS as f64, "{mean}");
}

#[test]
fn threads_can_share_it_and_a_clone_agrees() {
    let sobol = sequence(3, 6);
    let copy = sobol.clone();
    let halves = std::thread::scope(|scope| {
        let (early, late) =
            (scope.spawn(|| points(&sobol, 0, 50)), scope.spawn(move || points(&copy, 50, 50)));
        [early, late].map(|half| half.join().unwrap())
    });
    assert_eq!(halves.concat(), points(&sobol, 0, 100));
    assert_eq!(format!("{sobol:?}"), "Sobol { dimension: 3, .. }");
}

#[test]
fn bad_input_is_named_and_writes_nothing() {
    for dimension in [0, 1_025, usize::MAX] {
        assert_eq!(
            Sobol::new(dimension, &mut rng(1)).unwrap_err().to_string(),
            format!("dimension = {dimension} is invalid: Sobol points have 1 to 1,024 axes")
        );
    }
    let (sobol, mut buffer) = (sequence(3, 1), [7.0; 6]);
    for (first, len, cause) in [
        (0, 2, "points.len() = 2"),
        (0, 5, "points.len() = 5"),
        (u64::MAX, 6, "first_index = 18446744073709551615"),
    ] {
        let message = sobol.fill(first, &mut buffer[..len]).unwrap_err().to_string();
        assert!(message.starts_with(cause), "{message}");
    }
    assert_eq!(buffer, [7.0; 6]);
    assert_eq!(sobol.fill(u64::MAX, &mut []), Ok(()));
}
