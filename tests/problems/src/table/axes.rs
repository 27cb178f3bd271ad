//! Integrands in about a hundred dimensions, where a small misfit on each axis compounds.

use std::f64::consts::PI;

use rand::RngExt;
use rand_pcg::Pcg64;

use crate::Problem;
use crate::integrand::{Integrand, Space, WHOLE_LINE, dot, log_uniform};

fn decays(rates: Vec<f64>) -> Integrand {
    let exact = rates.iter().map(|rate| -(-rate).exp_m1() / rate).product();
    Integrand::new(Space::Cube(rates.len()), exact, move |x| (-dot(&rates, x)).exp())
}

/// Keister's cos r exp(−r²), whose integral is π^(d/2) ₁F₁(d/2; ½; −¼).
fn keister(centre: Vec<f64>, scale: f64) -> Integrand {
    let (half, mut term, mut sum) = (centre.len() as f64 / 2.0, 1.0, 1.0);
    for k in (0..60).map(f64::from) {
        term *= -0.25 * (half + k) / ((0.5 + k) * (k + 1.0));
        sum += term;
    }
    let exact = (PI * scale * scale).powf(half) * sum;
    Integrand::new(Space::Sides(vec![WHOLE_LINE; centre.len()]), exact, move |x| {
        let square =
            x.iter().zip(&centre).map(|(x, centre)| (x / scale - centre).powi(2)).sum::<f64>();
        square.sqrt().cos() * (-square).exp()
    })
}

pub fn problems() -> Vec<Problem> {
    type Draw = fn(&mut Pcg64) -> Integrand;
    let draws: [(&str, Draw); 4] = [
        ("decay", |_| decays(vec![10.0; 100])),
        ("decay/family", |rng| {
            decays((0..rng.random_range(60..=120)).map(|_| rng.random_range(2.0..20.0)).collect())
        }),
        ("keister", |_| keister(vec![0.0; 100], 1.0)),
        // In these dimensions the cosine's mean is far from zero.
        ("keister/family", |rng| {
            let centre = Vec::from_iter((0..100).map(|_| rng.random_range(-1.0..1.0)));
            keister(centre[..rng.random_range(60..=100)].to_vec(), log_uniform(rng, 0.1, 10.0))
        }),
    ];
    let rows =
        |(name, draw)| Problem::with_a_tenth(&format!("axes/{name}"), (1_000_000, 1e-2), 12, draw);
    draws.into_iter().flat_map(rows).collect()
}

#[test]
fn the_true_values_are_the_published_ones() {
    assert!((decays(vec![10.0; 100]).exact / 9.955e-101 - 1.0).abs() < 1e-4);
    assert!((keister(vec![0.0; 100], 1.0).exact / 4.5702e24 - 1.0).abs() < 1e-4);
}
