//! One run spread over MPI processes: `mpirun -n 2 target/release/mcquad-mpi [samples]`.

use std::error::Error;
use std::f64::consts::PI;
use std::{env, panic};

use mcquad::{Integral, Run};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

fn main() {
    let universe = mpi::initialize().expect("MPI is initialised only here");
    let world = universe.world();
    let rank = world.rank();
    panic::set_hook(Box::new(move |panic| abort(rank, &panic.to_string())));
    if let Err(error) = integrate(&world) {
        abort(rank, &error.to_string());
    }
}

/// Ends every rank. One that only returned or unwound would wait in `MPI_Finalize` for the others,
/// while they wait for its shard.
fn abort(rank: i32, cause: &str) -> ! {
    // A single write keeps the line whole among those of other ranks.
    let line = format!("rank {rank}: {cause}\n");
    eprint!("{line}");
    SimpleCommunicator::world().abort(1)
}

fn integrate(world: &SimpleCommunicator) -> Result<(), Box<dyn Error>> {
    let samples = match env::args().nth(1) {
        Some(text) => {
            text.parse().map_err(|error| format!("bad sample count {text:?}: {error}"))?
        }
        None => 50_000_000,
    };
    let peak = |x: [f64; 6]| (-x.iter().map(|x| x * x).sum::<f64>()).exp();
    let integral = Integral::over(peak, [(f64::NEG_INFINITY, f64::INFINITY); 6])?;
    let run = Run::new(samples).seed(1);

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
