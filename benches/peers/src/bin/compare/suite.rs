//! Families of integrands with random parameters, against GSL's VEGAS.

use mcquad::integrate_nd_with_rng;
use mcquad_problems::{DIMENSIONS, Family};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::figures::{Figures, Ratios};
use crate::gsl;

const N: u64 = 1 << 18;

fn summarise(name: &str, all: &[Ratios], ratio: impl Fn(Ratios) -> f64) {
    let mut sorted = Vec::from_iter(all.iter().copied().map(ratio));
    sorted.sort_by(f64::total_cmp);
    let (Some(least), Some(most)) = (sorted.first(), sorted.last()) else { return };
    let median = sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]);
    let mean = (sorted.iter().map(|ratio| ratio.ln()).sum::<f64>() / sorted.len() as f64).exp();
    println!(
        "{name}: least {least:.2}x, median {median:.1}x, geometric mean {mean:.1}x, most {most:.1}x"
    );
}

pub fn run(seeds: u64) {
    println!(
        "The suite: 2^18 evaluations, {seeds} members of each family. mcquad | GSL VEGAS | ratios"
    );
    let peers = DIMENSIONS.map(|dimension| gsl::Vegas::new(dimension, N));
    let (mut all, mut caveats) = (Vec::new(), Vec::new());
    for family in Family::ALL {
        for (dimension, vegas) in DIMENSIONS.into_iter().zip(&peers) {
            let (bounds, mut ours, mut theirs) =
                (vec![(0.0, 1.0); dimension], Figures::default(), Figures::default());
            for seed in 0..seeds {
                let ((f, exact), mut rng) =
                    (family.member(dimension, seed), SmallRng::seed_from_u64(seed));
                ours.time(exact, || {
                    integrate_nd_with_rng(&f, &bounds, N, &mut rng).unwrap().into()
                });
                theirs.time(exact, || vegas.integrate(&f, &bounds, seed));
            }
            // Members differ in how hard they are, so both sides leave out the same ones.
            let ratios = ours.trusted_by(&theirs).against(&theirs);
            println!("{:14} {dimension:2} {ours} | {theirs} | {ratios}", format!("{family:?}"));
            all.extend((!ratios.time.is_nan()).then_some(ratios));
            caveats.push(theirs.caveats());
        }
    }
    let share = 100.0 * caveats.iter().sum::<f64>() / caveats.len() as f64;
    println!("GSL has a caveat on {share:.0}% of runs. Over the {} rows with others:", all.len());
    summarise("Error", &all, |ratios| ratios.error);
    summarise("Time", &all, |ratios| ratios.time);
    summarise("Efficiency", &all, Ratios::efficiency);
}
