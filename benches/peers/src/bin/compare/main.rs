//! Compares mcquad with its peers, on one thread: `compare [cases | suite | line | mass | sobol]`.
//!
//! `SEEDS` sets the number of seeds in `cases`, `suite` and `mass`, 30 by default.

mod cases;
mod figures;
mod gsl;
mod line;
mod mass;
mod python;
mod sobol;
mod suite;

use std::env;
use std::process::ExitCode;

const USAGE: &str = "usage: [SEEDS=30] compare [cases | suite | line | mass | sobol]";

fn main() -> ExitCode {
    let seeds = env::var("SEEDS").map_or(Some(30), |text| text.parse().ok());
    let Some(seeds @ 1..) = seeds else {
        eprintln!("SEEDS must be a positive whole number\n{USAGE}");
        return ExitCode::FAILURE;
    };
    let mut parts = vec![
        ("cases", cases::run as fn(u64)),
        ("suite", suite::run),
        ("line", |_| line::run()),
        ("mass", mass::run),
        ("sobol", |_| sobol::run()),
    ];
    if let Some(wanted) = env::args().nth(1) {
        parts.retain(|(name, _)| *name == wanted);
    }
    if parts.is_empty() {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    }
    // mchep would otherwise use every core.
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
    parts.into_iter().for_each(|(_, run)| run(seeds));
    ExitCode::SUCCESS
}
