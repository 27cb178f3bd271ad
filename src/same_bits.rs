//! The same seed gives the same bits on every instruction set, and on every machine.

use fearless_simd::Level;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use crate::simd::FORCED_LEVEL;
use crate::*;

/// A hash of every result below. A checkpoint's cursor relies on these bits, so a release that
/// changes them needs a new revision.
const PINNED: u64 = 15_343_739_080_494_457_841;

pub(crate) fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let lower = [best.as_sse2().map(Level::Sse2), best.as_avx2().map(Level::Avx2)];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let lower = [None];
    lower.into_iter().flatten().chain([best]).collect()
}

/// Runs that between them use every vector loop. Their integrands call no library function.
fn estimates() -> Result<Vec<Estimate>, Error> {
    let (rng, n) = (&mut Pcg64::seed_from_u64(1), 20_011);
    let bump = |x: &[f64]| x.iter().map(|x| 1.0 / (1.0 + 9.0 * x * x)).product::<f64>();
    let mut all = vec![
        estimate_pi(n, rng)?,
        instances::x_squared().estimate_direct(n, rng)?,
        HitOrMiss::new(|x| x, -1.0, 2.0, -1.0, 2.0)?.estimate(n, rng)?,
        integrate_with_rng(|x| 1e250 / x.sqrt(), 0.0, 1.0, n, rng)?,
        integrate_with_rng(|x| (x - 0.3).abs() + f64::from(x > 0.7), -1.0, 1.0, n, rng)?,
        integrate_with_rng(|x| bump(&[x - 40.0]), f64::NEG_INFINITY, f64::INFINITY, n, rng)?,
        integrate_with_rng(|x| (1e5 * x).fract(), 0.0, 1.0, n, rng)?,
        expectation(|x: f64| x * x, rand::distr::StandardUniform, n, rng)?,
        integrate_nd_with_rng(bump, Normals(9), n, rng)?,
        expectation(|x: f64| 1.0 / x.sqrt(), rand::distr::Open01, n, rng)?,
        integrate_nd_with_rng(|z| f64::from((z[0] + z[1]).abs() > 4.5), Normals(2), n, rng)?,
        Integral::several(|[x, y]| [x * y, x + y], [(0.0, 1.0); 2])?
            .method(Method::Independent)
            .estimate(n, rng)?
            .ratio(0, 1)?,
        Integral::several(|[x, y]| [x * y, x + y], [(0.0, 1.0); 2])?
            .estimate(n, rng)?
            .ratio(0, 1)?,
    ];
    let ridge = |[x, y, z]: [f64; 3]| -900.0 - x * x - 30.0 * (y - x * x) * (y - x * x) - z;
    let sides = [(-5.0, 5.0), (f64::NEG_INFINITY, f64::INFINITY), (0.0, f64::INFINITY)];
    all.push(Integral::ln(ridge, sides)?.estimate(n, rng)?);
    let on_a_slope = |z: &[f64]| z[1] + 1e7 * f64::from(z[0] > 5.0);
    all.push(integrate_nd_with_rng(on_a_slope, Normals(3), n, rng)?);
    let payoff = |z: &[f64]| (z.iter().sum::<f64>() + 0.1 * z[0] * z[1]).max(0.0);
    all.push(Integral::over(payoff, Normals(11))?.method(Method::Rotated).estimate(n, rng)?);
    let bounds = [(0.0, 1.0), (1.0, f64::INFINITY), (f64::NEG_INFINITY, f64::INFINITY)];
    for method in [
        Method::Independent,
        Method::Sobol,
        Method::Lattice,
        Method::SmoothedLattice,
        Method::Vegas,
    ] {
        all.push(Integral::over(bump, &bounds)?.method(method).estimate(n, rng)?);
    }
    Ok(all)
}

#[test]
fn every_level_gives_the_pinned_bits() {
    for level in levels() {
        FORCED_LEVEL.set(Some(level));
        let numbers = estimates()
            .unwrap()
            .into_iter()
            .flat_map(|estimate| [estimate.value(), estimate.std_error()]);

        assert_eq!(numbers.map(f64::to_bits).fold(0, points::derive_key), PINNED, "{level:?}");
    }
}
