//! The line and the suite again, with tolerances that take about 30,000 evaluations.

use mcquad::{Error, Estimate, Expectation, Method, Run};
use rand_distr::StandardNormal;

use crate::line::{Kind, Way, pairings};
use crate::{Bounds, Family, METHODS, Problem, Trial};

fn row(
    name: &str,
    exact: f64,
    is_singular: bool,
    estimate: impl Fn(&Run, Option<Method>) -> Result<Estimate, Error> + Sync + 'static,
) -> Problem {
    // A caveat is a fair answer to a singularity, and it keeps a run from converging.
    let bounds = if is_singular { Bounds::honest() } else { Bounds::usable().converging() };
    let trial = move |seed, method| match estimate(&Run::new(30_000).seed(u64::MAX), method) {
        Ok(pilot) => {
            // The pilot may be exact to rounding, which no longer run can improve on.
            let tolerance = (2.0 * pilot.std_error()).max(1e-12 * exact.abs());
            let result = estimate(&Run::new(1 << 20).seed(seed).abs_tol(tolerance), method);
            Trial { tolerance: Some(tolerance), ..Trial::new(result, exact) }
        }
        failed => Trial::new(failed, exact),
    };
    Problem::new(format!("tolerance/{name}"), bounds, trial).quick(if is_singular { 4 } else { 20 })
}

fn member(family: Family, dimension: usize, named: Option<Method>) -> Problem {
    let integrand = family.integrand(dimension, 0);
    let suffix = named.map(|method| format!("/{method:?}")).unwrap_or_default();
    let name = format!("{family:?}/{dimension}d{suffix}");
    row(&name, integrand.exact, family.is_singular(), move |run, method| {
        integrand.estimate(run, named.or(method))
    })
    .takes_method(named.is_none())
}

pub fn problems() -> Vec<Problem> {
    let lines = pairings().map(|(way, case)| {
        let (name, is_singular) = (format!("{way:?}/{}", case.name), case.kind == Kind::Singular);
        row(&name, case.exact, is_singular, move |run, method| case.estimate(way, run, method))
            .takes_method(way == Way::Integrate)
    });
    let automatic = Family::ALL
        .into_iter()
        .flat_map(|family| [2, 8].map(|dimension| member(family, dimension, None)));
    let named = METHODS.map(|method| member(Family::Continuous, 4, Some(method)));
    let mean = row("expectation/z^2", 1.0, false, |run, _| {
        run.estimate(&Expectation::new(|z: f64| z * z, StandardNormal))
    });
    lines.chain(automatic).chain(named).chain([mean.takes_method(false)]).collect()
}
