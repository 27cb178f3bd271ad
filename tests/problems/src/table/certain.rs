//! Events that nearly always happen, so that a run may see one value and take it for a constant.

use mcquad::Run;
use rand::RngExt;

use super::rare::slant;
use crate::exact::normal_tail;
use crate::integrand::{Integrand, Space, dot, step};
use crate::{Bounds, Problem};

fn below(slant: Vec<f64>, limit: f64) -> Integrand {
    let exact = 1.0 - normal_tail(limit);
    Integrand::new(Space::Normals(slant.len()), exact, move |z| step(dot(&slant, z) < limit))
}

pub fn problems() -> Vec<Problem> {
    let fixed = Bounds::honest().rivals_plain();
    vec![
        Problem::integral("certain/plane", Run::new(5_000), fixed, |_| below(vec![0.5; 4], 3.5))
            .quick(400),
        Problem::integral("certain/family/plane", Run::new(5_000), fixed, |rng| {
            below(slant(rng), rng.random_range(2.5..3.5))
        })
        .quick(400),
        // These fail more than once in a thousand, which a run must notice before it stops.
        Problem::integral(
            "certain/family/plane/rel_tol",
            Run::new(4_000_000).rel_tol(3e-4),
            Bounds::honest().converging(),
            |rng| below(slant(rng), rng.random_range(2.6..3.05)),
        ),
    ]
}
