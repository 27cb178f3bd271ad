//! Integrands whose mass does not lie along the axes, each against the peer that suits it.

use std::f64::consts::TAU;

use mcquad::{Estimate, Normals, integrate_nd_with_rng};
use mcquad_problems::workloads::{ASIAN_CALLS, asian_call};
use mcquad_problems::{irwin_hall, rng};

use crate::figures::Figures;
use crate::{gsl, python};

fn ours(exact: f64, seeds: u64, run: impl Fn(u64) -> Result<Estimate, mcquad::Error>) -> Figures {
    let mut figures = Figures::default();
    (0..seeds).for_each(|seed| figures.time(exact, || run(seed).unwrap().into()));
    figures
}

fn print(case: &str, ours: &Figures, peer: &str, theirs: &Figures) {
    println!("{case:12} {ours} | {peer} {theirs} | {}", ours.against(theirs));
}

pub fn run(seeds: u64) {
    for axes in [4, 7, 10] {
        let (n, case, bounds) = (1 << 18, format!("peaks-{axes}"), vec![(0.0, 1.0); axes]);
        let peak = |x: &[f64], centre: f64| {
            (-x.iter().map(|x| (x - centre) * (x - centre)).sum::<f64>() / 0.0018).exp()
        };
        let f = |x: &[f64]| peak(x, 0.23) + peak(x, 0.39) + peak(x, 0.74);
        let exact = 3.0 * (0.03 * TAU.sqrt()).powi(axes as i32);
        let ours = ours(exact, seeds, |seed| integrate_nd_with_rng(f, &bounds, n, &mut rng(seed)));
        print(&case, &ours, "vegas", &python::run("vegas", &case, exact, n, seeds));
    }
    for (dates, exact) in ASIAN_CALLS {
        let (n, case) = (1 << 16, format!("asian-{dates}"));
        let run = |seed| integrate_nd_with_rng(asian_call, Normals(dates), n, &mut rng(seed));
        let theirs = python::run("QMCPy-PCA", &case, exact, n, seeds);
        print(&case, &ours(exact, seeds, run), "QMCPy", &theirs);
    }
    // A region's error varies more from seed to seed, and its runs are short.
    let seeds = (20 * seeds).div_ceil(3);
    for (axes, limit) in
        [(2, 0.3), (3, 1.0), (4, 0.6), (4, 1.0), (4, 1.7), (6, 1.0), (6, 2.0), (10, 3.0)]
    {
        let (n, bounds, exact) = (1 << 18, vec![(0.0, 1.0); axes], irwin_hall(axes, limit));
        let (f, mut theirs) =
            (|x: &[f64]| f64::from(x.iter().sum::<f64>() < limit), Figures::default());
        let ours = ours(exact, seeds, |seed| integrate_nd_with_rng(f, &bounds, n, &mut rng(seed)));
        let vegas = gsl::Vegas::new(axes, n);
        (0..seeds).for_each(|seed| theirs.time(exact, || vegas.integrate(f, &bounds, seed)));
        print(&format!("sum-{axes} < {limit}"), &ours, "GSL VEGAS", &theirs);
    }
}
