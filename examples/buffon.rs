//! Buffon's needle, as an estimator of your own.

use std::f64::consts::{FRAC_2_PI, PI};

use mcquad::rand::{Rng, RngExt};
use mcquad::rand_distr::UnitCircle;
use mcquad::{Estimator, Run};

/// A needle of length 1 falls on lines that are 1 apart. It crosses one with probability 2/π.
struct Needle;

impl Estimator for Needle {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        let [_, rise]: [f64; 2] = rng.sample(UnitCircle);
        if rng.random::<f64>() < rise.abs() { 1.0 } else { 0.0 }
    }
}

fn main() -> Result<(), mcquad::Error> {
    let crossing = Run::new(100_000_000).seed(1).rel_tol(1e-3).estimate(&Needle)?;
    println!("{} needles cross with probability {crossing}", crossing.evaluations());
    println!("so π ≈ {:.3}, against {PI:.3}", 2.0 / crossing.value());
    assert!(crossing.confidence_interval(0.9999)?.contains(&FRAC_2_PI));
    Ok(())
}
