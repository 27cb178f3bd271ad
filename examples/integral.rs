//! Integrates x² from 0 to 1 in three ways: `cargo run --release --example integral [samples]`.

mod common;

use mcquad::{Estimator, HitOrMiss, instances, integrate, rand};

fn main() -> Result<(), mcquad::Error> {
    let (n, rng) = (common::sample_count(100_000), &mut rand::rng());
    println!("∫₀¹ x² dx = 1/3, from up to {n} samples");
    println!("integrate    {}", integrate(|x| x * x, 0.0, 1.0, n)?);
    println!("sample mean  {}", instances::x_squared().estimate(n, rng)?);
    println!("hit-or-miss  {}", HitOrMiss::new(|x| x * x, 0.0, 1.0, 0.0, 1.0)?.estimate(n, rng)?);
    Ok(())
}
