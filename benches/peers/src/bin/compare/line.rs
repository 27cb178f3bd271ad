//! One dimension, to a tolerance: mcquad beside QAGS and CQUAD on Lyness and Kaganove's families.

use std::cell::Cell;
use std::hint::black_box;
use std::time::Instant;

use mcquad::{Integral, Run, Status};
use mcquad_problems::lyness::{Kind, Member};

use crate::gsl::Quadrature;

const MEMBERS: u64 = 500;
/// Each time is the least of this many, with every member's run in between, so that no branch
/// predictor learns one by heart.
const REPEATS: usize = 5;
const NAMES: [&str; 3] = ["mcquad", "QAGS", "CQUAD"];

/// Sums over members.
#[derive(Default, Clone, Copy)]
struct Figures {
    runs: f64,
    within: f64,
    /// Those that claim success and are more than three tolerances off.
    silently_wrong: f64,
    log_calls: f64,
    log_seconds: f64,
}

/// The value by the method of this index, and whether it claims to have met the tolerance.
fn integrate(
    method: usize,
    gsl: &mut Quadrature,
    f: impl Fn(f64) -> f64,
    (a, b): (f64, f64),
    (seed, rel_tol): (u64, f64),
) -> (f64, bool) {
    if method > 0 {
        return gsl.integrate(NAMES[method] == "CQUAD", f, (a, b), rel_tol);
    }
    let run = Run::new(1_000_000).seed(seed).rel_tol(rel_tol);
    let estimate = run.estimate(&Integral::new(f, a, b).unwrap()).unwrap();
    (estimate.value(), estimate.status() == Status::Converged)
}

fn print(name: &str, all: &[Figures; 3]) {
    print!("{name:12}");
    for (name, Figures { runs, within, silently_wrong, log_calls, log_seconds }) in
        NAMES.iter().zip(all)
    {
        let (within, wrong) = (100.0 * within / runs, 100.0 * silently_wrong / runs);
        let (calls, time) = ((log_calls / runs).exp(), 1e6 * (log_seconds / runs).exp());
        print!(" | {name} {within:5.1}% {wrong:4.1}% {calls:5.0} {time:5.1}");
    }
    println!(" | {:.2}x", ((all[2].log_seconds - all[0].log_seconds) / all[0].runs).exp());
}

/// Adds the figures of the family with this index to `all`, and prints its own.
fn family<const KIND: usize>(gsl: &mut Quadrature, rel_tol: f64, all: &mut [Figures; 3]) {
    let members = Vec::from_iter((0..MEMBERS).map(|seed| Member::new(Kind::ALL[KIND], seed)));
    let mut own = [Figures::default(); 3];
    let mut best = vec![[f64::INFINITY; 3]; members.len()];
    for method in (0..3).cycle().take(3 * REPEATS) {
        for ((member, best), seed) in members.iter().zip(&mut best).zip(0..) {
            let (f, start) = (|x| member.as_kind(Kind::ALL[KIND], x), Instant::now());
            black_box(integrate(method, gsl, f, member.bounds, (seed, rel_tol)));
            best[method] = best[method].min(start.elapsed().as_secs_f64());
        }
    }
    for ((member, best), seed) in members.iter().zip(&best).zip(0..) {
        for method in 0..3 {
            let calls = Cell::new(0.0f64);
            let counted = |x| {
                calls.set(calls.get() + 1.0);
                member.at(x)
            };
            let (value, claims) = integrate(method, gsl, counted, member.bounds, (seed, rel_tol));
            let tolerances = (value / member.exact() - 1.0).abs() / rel_tol;
            for figures in [&mut own[method], &mut all[method]] {
                figures.runs += 1.0;
                figures.within += f64::from(tolerances <= 1.0);
                figures.silently_wrong += f64::from(claims && tolerances > 3.0);
                figures.log_calls += calls.get().ln();
                figures.log_seconds += best[method].ln();
            }
        }
    }
    print(&format!("{:?}", Kind::ALL[KIND]), &own);
}

pub fn run() {
    println!(
        "{MEMBERS} members of each family: within the tolerance, silently wrong, calls, µs, lead on CQUAD"
    );
    let gsl = &mut Quadrature::new();
    for rel_tol in [1e-6, 1e-9] {
        let mut all = [Figures::default(); 3];
        for family in [family::<0>, family::<1>, family::<2>, family::<3>, family::<4>, family::<5>]
        {
            family(gsl, rel_tol, &mut all);
        }
        print(&format!("All, {rel_tol:e}"), &all);
    }
}
