//! The families of the suite, with a new member for each seed.

use mcquad::Run;

use crate::{Bounds, DIMENSIONS, Family, Problem, Trial};

fn row(family: Family, dimension: usize, n: u64) -> Problem {
    // Smoothing tames a singular edge or corner only in a few dimensions.
    let bounds =
        if family.is_singular() && dimension > 2 { Bounds::honest() } else { Bounds::usable() };
    let name = format!("suite/{family:?}/{dimension}d/n={n}");
    Problem::new(name, bounds.calibrated().rivals_plain(), move |seed, method| {
        let member = family.integrand(dimension, seed);
        Trial::new(member.estimate(&Run::new(n).seed(seed), method), member.exact)
    })
}

pub fn problems() -> Vec<Problem> {
    let rows = |family| {
        let small = [2, 8].map(|dimension| row(family, dimension, 1 << 15));
        small
            .into_iter()
            .chain(DIMENSIONS.map(|dimension| row(family, dimension, 1 << 18).quick(4)))
    };
    Family::ALL.into_iter().flat_map(rows).collect()
}
