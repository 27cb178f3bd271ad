//! Estimates π, and shows the estimate settle: `cargo run --release --example pi [darts]`.

mod common;

use mcquad::{Run, instances, rand};

fn main() -> Result<(), mcquad::Error> {
    let darts = common::sample_count(1_000_000);
    let pi = mcquad::estimate_pi(darts, &mut rand::rng())?;
    println!("π ≈ {pi} from {} darts", pi.evaluations());

    // Runs with one seed throw the same darts, so each row adds to the darts of the row above.
    let seed = rand::random();
    println!("\nAnother run, as it grows:\n{:>12} {:>12}   4 × hits / darts", "darts", "hits");
    for n in (1..=(darts - 1).max(1).ilog10()).map(|power| 10u64.pow(power)).chain([darts]) {
        let so_far = Run::new(n).seed(seed).estimate(&instances::pi())?;
        println!("{n:12} {:12}   {so_far:.5}", so_far.hits().expect("it throws darts"));
    }
    Ok(())
}
