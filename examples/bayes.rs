//! The evidence and a posterior mean for normal data of unknown mean and precision.
//!
//! The prior is conjugate, so both have closed forms to check against.

use std::f64::consts::TAU;

use mcquad::{Integral, Run};

const DATA: [f64; 8] = [1.9, 2.6, 1.2, 2.2, 3.1, 1.7, 2.4, 2.0];

fn normal_density(x: f64, mean: f64, precision: f64) -> f64 {
    (precision / TAU).sqrt() * (-precision * (x - mean).powi(2) / 2.0).exp()
}

/// The precision is exponential, and the mean is normal about zero with that precision.
fn joint_density(mean: f64, precision: f64) -> f64 {
    let likelihood: f64 = DATA.iter().map(|&x| normal_density(x, mean, precision)).product();
    (-precision).exp() * normal_density(mean, 0.0, precision) * likelihood
}

fn main() -> Result<(), mcquad::Error> {
    let moments = |[mean, precision]: [f64; 2]| {
        let density = joint_density(mean, precision);
        [density, mean * density]
    };
    let bounds = [(f64::NEG_INFINITY, f64::INFINITY), (0.0, f64::INFINITY)];
    let integrals = Run::new(50_000).seed(1).estimate(&Integral::several(moments, bounds)?)?;

    let (n, sum) = (DATA.len() as f64, DATA.iter().sum::<f64>());
    let rate = 1.0 + (DATA.iter().map(|x| x * x).sum::<f64>() - sum * sum / (n + 1.0)) / 2.0;
    let shape = 1.0 + n / 2.0;
    let evidence = libm::tgamma(shape) / rate.powf(shape) / (n + 1.0).sqrt() / TAU.powf(n / 2.0);
    for (name, estimate, exact) in [
        ("evidence", integrals[0], evidence),
        ("posterior mean", integrals.ratio(1, 0)?, sum / (n + 1.0)),
    ] {
        println!("{name}: {estimate}, exact {exact:.8e}");
        assert!(estimate.confidence_interval(0.9999)?.contains(&exact));
    }
    Ok(())
}
