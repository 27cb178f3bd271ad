//! The volume of the unit ball, by dimension.

use std::f64::consts::PI;

use mcquad::integrate_nd_with_rng;
use mcquad::rand::{SeedableRng, rngs::StdRng};

fn main() -> Result<(), mcquad::Error> {
    let rng = &mut StdRng::seed_from_u64(1);
    let inside = |x: &[f64]| if x.iter().map(|x| x * x).sum::<f64>() < 1.0 { 1.0 } else { 0.0 };
    for dimension in 2..=12 {
        let volume = integrate_nd_with_rng(inside, vec![(-1.0, 1.0); dimension], 2_000_000, rng)?;
        let half = dimension as f64 / 2.0;
        let exact = PI.powf(half) / libm::tgamma(half + 1.0);
        println!("{dimension:2}  {volume:20}  exact {exact:.6}  by {:?}", volume.method());
        assert!(volume.confidence_interval(0.9999)?.contains(&exact));
    }
    Ok(())
}
