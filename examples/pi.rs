//! Estimates π: `cargo run --release --example pi [samples]`.

mod common;

fn main() -> Result<(), mcquad::Error> {
    let pi = mcquad::estimate_pi(common::sample_count(1_000_000), &mut rand::rng())?;
    println!("π ≈ {pi} from {} darts", pi.evaluations());
    Ok(())
}
