//! One run spread over MPI processes: `mpirun -n 2 target/release/mcquad-mpi`.

use std::error::Error;
use std::f64::consts::PI;

use mcquad::{Integral, Run};
use mpi::traits::*;

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI is already initialised")?;
    let world = universe.world();
    let peak = |x: [f64; 6]| (-x.iter().map(|x| x * x).sum::<f64>()).exp();
    let integral = Integral::over(peak, [(f64::NEG_INFINITY, f64::INFINITY); 6])?;
    let run = Run::new(50_000_000).seed(1);

    let mut job = run.shard(&integral, world.rank() as u64, world.size() as u64)?;
    job.run()?;
    if world.rank() != 0 {
        world.process_at_rank(0).send(&serde_json::to_vec(&job.checkpoint())?[..]);
        return Ok(());
    }
    let mut shards = vec![job.checkpoint()];
    for _ in 1..world.size() {
        shards.push(serde_json::from_slice(&world.any_process().receive_vec::<u8>().0)?);
    }
    let merged = run.merge(&integral, shards)?;
    println!("{} processes: {merged}, exact {:.9}", world.size(), PI.powi(3));

    // Only to show that it holds: a real job would not repeat the work.
    assert_eq!(merged, run.estimate(&integral)?);
    println!("one process gives the same bits");
    Ok(())
}
