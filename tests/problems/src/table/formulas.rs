//! Formulas on a line as people type them: narrow, in any units, overflowing, cancelling or singular.
//!
//! Each is honest at every budget, and usable at its stated error from its stated budget on.

use std::f64::consts::{E, LN_2, PI};

use mcquad::Run;
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::formula::Formula;
use crate::integrand::step;
use crate::lyness::{Kind, Member};
use crate::{Bounds, Problem, Trial, rng};

const INF: f64 = f64::INFINITY;
const UNIT: (f64, f64) = (0.0, 1.0);
const HALF_LINE: (f64, f64) = (0.0, INF);
const LINE: (f64, f64) = (-INF, INF);

const ZETA_3: f64 = 1.202_056_903_159_594_2;
/// The integrals over the unit interval of (1 − cos x) / x² and (eˣ − 1 − x) / x².
const COSINE: f64 = 0.486_385_376_235_322_73;
const EXPONENTIAL: f64 = 0.599_620_322_995_358_7;

/// Each budget, with the seeds of the quick cut.
const BUDGETS: [(u64, u64); 7] = [
    (100, 100),
    (300, 100),
    (1_000, 100),
    (3_000, 20),
    (10_000, 40),
    (100_000, 20),
    (1_000_000, 4),
];

type Draw = fn(&mut Pcg64) -> Formula;
/// A name, the relative RMSE that is due, and the formula.
type Row = (&'static str, f64, Draw);

fn log_uniform(rng: &mut Pcg64, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}

fn normal(x: f64, mean: f64, sigma: f64) -> f64 {
    (-0.5 * ((x - mean) / sigma).powi(2)).exp() / (sigma * (2.0 * PI).sqrt())
}

fn normal_cdf(x: f64) -> f64 {
    (1.0 + libm::erf(x / 2f64.sqrt())) / 2.0
}

fn lorentzian((a, b): (f64, f64), centre: f64, width: f64) -> Formula {
    let exact = (((b - centre) / width).atan() + ((centre - a) / width).atan()) / PI;
    Formula::new((a, b), exact, move |x| width / PI / ((x - centre).powi(2) + width * width))
}

fn entropy(mean: f64, sigma: f64) -> Formula {
    Formula::new(LINE, -0.5 * (2.0 * PI * E * sigma * sigma).ln(), move |x| {
        let p = normal(x, mean, sigma);
        p * p.ln()
    })
}

fn planck(c: f64) -> Formula {
    Formula::new(HALF_LINE, 2.0 * ZETA_3 * c.powi(3), move |nu| nu * nu / ((nu / c).exp() - 1.0))
}

fn pole(place: f64, power: f64) -> Formula {
    let exact = (place.powf(1.0 - power) + (1.0 - place).powf(1.0 - power)) / (1.0 - power);
    Formula::new(UNIT, exact, move |x| (x - place).abs().powf(-power))
}

#[rustfmt::skip]
const WITH_A_THOUSAND: &[Row] = &[
    ("exp", 1e-14, |_| Formula::new((-1.0, 2.0), E * E - 1.0 / E, f64::exp)),
    ("runge", 1e-14, |_| Formula::new((-1.0, 1.0), 0.4 * 5f64.atan(), |x| 1.0 / (1.0 + 25.0 * x * x))),
    ("wave", 1e-14, |rng| {
        let k = rng.random_range(1.0..40.0);
        Formula::new(UNIT, 1.0 + f64::sin(k) / k, move |x| 1.0 + (k * x).cos())
    }),
    ("bell", 1e-14, |_| Formula::new(LINE, PI.sqrt(), |x| (-x * x).exp())),
    ("cauchy", 1e-14, |_| Formula::new(LINE, PI, |x| 1.0 / (1.0 + x * x))),
    ("circle", 1e-14, |_| Formula::new(UNIT, PI / 4.0, |x| (1.0 - x * x).sqrt())),
    ("kink", 1e-14, |rng| {
        let c: f64 = rng.random();
        Formula::new(UNIT, (c * c + (1.0 - c) * (1.0 - c)) / 2.0, move |x| (x - c).abs())
    }),
    ("curved kink", 1e-14, |rng| {
        let member = Member::new(Kind::Kink, rng.random());
        Formula::new(UNIT, member.exact(), move |x| member.at(x))
    }),
    ("step", 1e-8, |rng| {
        let c: f64 = rng.random();
        Formula::new(UNIT, c, move |x| step(x < c))
    }),
    ("lorentzian", 1e-8, |rng| lorentzian(UNIT, rng.random(), 1e-4)),
];

#[rustfmt::skip]
const WITH_A_HUNDRED_THOUSAND: &[Row] = &[
    ("narrow/resonance", 1e-9, |_| lorentzian((400.0, 40_000.0), 15_625.0, 0.5)),
    ("narrow/lorentzians", 1e-9, |rng| lorentzian((-3.0, 7.0), rng.random_range(-3.0..7.0), log_uniform(rng, 1e-7, 1.0))),
    ("narrow/reciprocal", 1e-9, |_| Formula::new((1e-12, 1.0), 1e12f64.ln(), f64::recip)),
    ("narrow/decades", 1e-9, |rng| {
        let (a, b) = (log_uniform(rng, 1e-40, 1.0), log_uniform(rng, 10.0, 1e40));
        Formula::new((a, b), (b / a).ln(), f64::recip)
    }),
    ("narrow/staircase", 1e-9, |rng| {
        let steps = f64::from(rng.random_range(2..60));
        Formula::new(UNIT, (steps - 1.0) / 2.0, move |x| (steps * x).floor())
    }),
    ("narrow/step near a bound", 1e-9, |rng| {
        let c = 1.0 - log_uniform(rng, 1e-5, 1e-2);
        Formula::new(UNIT, c + 1e3 * (1.0 - c), move |x| if x > c { 1e3 } else { 1.0 })
    }),
    ("narrow/table", 1e-9, |rng| {
        let ys = [(); 401].map(|()| rng.random::<f64>());
        let exact = ys.iter().sum::<f64>() - (ys[0] + ys[400]) / 2.0;
        Formula::new((0.0, 400.0), exact, move |x| ys[x as usize] + (ys[x as usize + 1] - ys[x as usize]) * x.fract())
    }),
    ("narrow/boundary layer", 1e-9, |rng| {
        let tau = log_uniform(rng, 1e-14, 1e-3);
        Formula::new(UNIT, 1.5, move |x| x + (-x / tau).exp() / tau)
    }),
    ("scale/decay", 1e-9, |rng| {
        let tau = log_uniform(rng, 1e-30, 1e30);
        Formula::new(HALF_LINE, tau, move |x| (-x / tau).exp())
    }),
    ("scale/decay in a wide box", 1e-9, |rng| {
        let tau = log_uniform(rng, 1e-30, 1e3);
        Formula::new((0.0, 1e6), tau * tau, move |x| x * (-x / tau).exp())
    }),
    ("scale/far bound", 1e-9, |_| Formula::new((-INF, 1e6), (2.0 * PI).sqrt(), |t| (-t * t / 2.0).exp())),
    ("scale/wide box", 1e-9, |_| Formula::new((-1e8, 1e9), PI.sqrt(), |x| (-x * x).exp())),
    ("scale/normal at 800", 1e-9, |_| Formula::new(LINE, 1.0, |x| normal(x, 800.0, 1.0))),
    ("scale/normals", 1e-9, |rng| {
        let sigma = log_uniform(rng, 1e-20, 1e20);
        let mean = sigma * rng.random_range(-300.0..300.0);
        Formula::new(LINE, 1.0, move |x| normal(x, mean, sigma))
    }),
    ("scale/shifted decay", 1e-9, |rng| {
        let (a, tau) = (rng.random_range(-1e3..1e3), log_uniform(rng, 1e-2, 1e9));
        Formula::new((a, INF), tau, move |x| (-(x - a) / tau).exp())
    }),
    ("scale/power tail", 1e-9, |rng| {
        let p = rng.random_range(1.1..6.0);
        Formula::new((1.0, INF), 1.0 / (p - 1.0), move |x| x.powf(-p))
    }),
    ("scale/damped wave", 1e-9, |rng| {
        let k = rng.random_range(1.0..30.0);
        Formula::new(HALF_LINE, k / (1.0 + k * k), move |x| (-x).exp() * (k * x).sin())
    }),
    ("overflow/factorial", 1e-9, |_| Formula::new(HALF_LINE, 1.551_121_004_333_098_6e25, |x| x.powi(25) * (-x).exp())),
    ("overflow/factorials", 1e-9, |rng| {
        let k = rng.random_range(1..70);
        Formula::new(HALF_LINE, (1..=k).map(f64::from).product(), move |x| x.powi(k) * (-x).exp())
    }),
    ("overflow/entropy", 1e-9, |_| entropy(0.0, 1.0)),
    ("overflow/entropies", 1e-9, |rng| {
        let sigma = log_uniform(rng, 1.0, 1e6);
        entropy(sigma * rng.random_range(-5.0..5.0), sigma)
    }),
    ("overflow/lognormal mean", 1e-9, |rng| {
        let (mean, sigma) = (rng.random_range(-3.0..3.0), rng.random_range(0.2..5.0));
        Formula::new(LINE, f64::exp(mean + sigma * sigma / 2.0), move |x| x.exp() * normal(x, mean, sigma))
    }),
    ("overflow/planck", 1e-9, |_| planck(1.25e14)),
    ("overflow/plancks", 1e-9, |rng| planck(log_uniform(rng, 1e-25, 1e25))),
    ("overflow/logistic", 1e-9, |_| Formula::new(LINE, 1.0, |x| x.exp() / (1.0 + x.exp()).powi(2))),
    ("overflow/debye", 1e-9, |_| Formula::new((0.0, 5e3), 4.0 * PI.powi(4) / 15.0, |x| x.powi(4) * x.exp() / (x.exp() - 1.0).powi(2))),
    ("overflow/ln of a cdf", 1e-9, |_| Formula::new(LINE, -1.0, |x| normal(x, 0.0, 1.0) * normal_cdf(x).ln())),
    ("overflow/hazard", 1e-9, |_| Formula::new(HALF_LINE, 0.693_915_054_801_040_2, |x| normal(x, 0.0, 1.0).powi(2) / (1.0 - normal_cdf(x)))),
    ("overflow/fermi entropy", 1e-9, |_| Formula::new(LINE, PI * PI / 3.0, |x| {
        let p = 1.0 / (x.exp() + 1.0);
        -p * p.ln() - (1.0 - p) * (1.0 - p).ln()
    })),
    ("overflow/f32", 1e-6, |_| Formula::single(HALF_LINE, 6.0, |x| x.powi(3) * (-x).exp())),
    ("cancellation/x^2 over 1-cos", 1e-7, |_| Formula::new((0.0, PI), 4.0 * PI * LN_2, |x| x * x / (1.0 - x.cos()))),
    ("cancellation/1-cos", 1e-7, |_| Formula::new(UNIT, COSINE, |x| (1.0 - x.cos()) / (x * x))),
    ("cancellation/exp-1-x", 1e-7, |_| Formula::new(UNIT, EXPONENTIAL, |x| (x.exp() - 1.0 - x) / (x * x))),
    ("cancellation/in any units", 1e-7, |rng| {
        let l = log_uniform(rng, 1e-20, 1e20);
        Formula::new((-l, 0.0), EXPONENTIAL / l, move |x| ((-x / l).exp() - 1.0 + x / l) / (x * x))
    }),
    ("cancellation/at the far bound", 1e-7, |_| Formula::new((2.0, 3.0), COSINE, |x| (1.0 - (3.0 - x).cos()) / (3.0 - x).powi(2))),
    ("cancellation/x-sin", 1e-7, |_| Formula::new(UNIT, 0.163_928_180_521_609_6, |x| (x - x.sin()) / x.powi(3))),
    ("cancellation/fourth order", 1e-6, |_| Formula::new(UNIT, 0.041_208_624_884_489_97, |x| (x.cos() - 1.0 + x * x / 2.0) / x.powi(4))),
    ("cancellation/at infinity", 1e-7, |_| Formula::new((1.0, INF), 2.0 * LN_2 - 1.0, |x| 1.0 / x - (1.0 + 1.0 / x).ln())),
    ("cancellation/langevin", 1e-7, |_| Formula::new((0.0, 5.0), (5f64.sinh() / 5.0).ln(), |x| 1.0 / x.tanh() - 1.0 / x)),
    ("cancellation/f32 x^2 over 1-cos", 1e-4, |_| Formula::single((0.0, PI), 4.0 * PI * LN_2, |x| x * x / (1.0 - x.cos()))),
    ("cancellation/f32 1-cos", 1e-4, |_| Formula::single(UNIT, COSINE, |x| (1.0 - x.cos()) / (x * x))),
    ("cancellation/f32 exp-1-x", 1e-4, |_| Formula::single(UNIT, EXPONENTIAL, |x| (x.exp() - 1.0 - x) / (x * x))),
    ("singular/x^-0.9", 1e-9, |_| pole(0.0, 0.9)),
    ("singular/at zero", 1e-9, |rng| pole(0.0, rng.random_range(-2.0..0.9))),
    ("singular/at one", 1e-7, |rng| pole(1.0, rng.random_range(0.0..0.7))),
    ("singular/inside", 1e-9, |rng| pole(rng.random(), rng.random_range(0.0..0.45))),
    ("singular/root inside", 1e-8, |rng| pole(rng.random(), 0.5)),
    ("singular/log inside", 1e-9, |rng| {
        let c: f64 = rng.random();
        Formula::new(UNIT, c * c.ln() + (1.0 - c) * (1.0 - c).ln() - 1.0, move |x| (x - c).abs().ln())
    }),
    ("singular/arcsine", 1e-8, |_| Formula::new((-1.0, 1.0), PI, |x| 1.0 / (1.0 - x * x).sqrt())),
    ("singular/pendulum", 1e-7, |_| Formula::new((0.0, PI / 2.0), 2.622_057_554_292_119_6, |x| 1.0 / x.cos().sqrt())),
    ("singular/gamma", 1e-9, |rng| {
        let a = rng.random_range(0.1..3.0);
        Formula::new(HALF_LINE, libm::tgamma(a), move |x| x.powf(a - 1.0) * (-x).exp())
    }),
    ("singular/log squared", 1e-9, |_| Formula::new(UNIT, 16.0, |x| x.ln().powi(2) / x.sqrt())),
    ("singular/ln(1-cos)", 1e-6, |_| Formula::new((0.0, PI), -PI * LN_2, |x| (1.0 - x.cos()).ln())),
    ("singular/sinc", 1e-9, |_| Formula::new((0.0, 2.0), 2.0 * 0.946_083_070_367_183, |x| (x - 1.0).sin() / (x - 1.0))),
    ("singular/f32 root", 1e-6, |_| Formula::single(UNIT, 2.0, |x| 1.0 / x.sqrt())),
    ("wavy/sinc squared", 1e-4, |_| Formula::new(HALF_LINE, PI / 2.0, |x| (x.sin() / x).powi(2))),
    ("wavy/sin(1/x)", 1e-4, |_| Formula::new(UNIT, 0.504_067_061_906_928_4, |x| x.recip().sin())),
];

/// Rounding moves these away from their formulas, by more than a strict tolerance allows.
#[rustfmt::skip]
const BIASED: &[Row] = &[
    ("cancellation/tail rounded to zero", 1e-7, |rng| {
        let l = log_uniform(rng, 1e-12, 1e3);
        // With u = 1 / x⁶ it is −Γ(−½) / 6.
        Formula::new(HALF_LINE, PI.sqrt() / 3.0 * l.powi(3), move |x| (1.0 - (-(l / x).powi(6)).exp()) * x * x)
    }),
    ("cancellation/log at infinity", 1e-7, |_| Formula::new(HALF_LINE, PI, |x| (1.0 + 1.0 / (x * x)).ln())),
    ("cancellation/virial", 1e-7, |rng| {
        let l = log_uniform(rng, 1e-12, 1e3);
        Formula::new(HALF_LINE, 4.095_651_966_324_76 * (l / 3.4).powi(3), move |x| ((-1.6 * ((l / x).powi(12) - (l / x).powi(6))).exp() - 1.0) * x * x)
    }),
    ("cancellation/kinetic energy", 1e-7, |_| Formula::new((0.0, 3e4), 5.000_000_022_5e-5, |v| 1.0 / (1.0 - (v / 3e8).powi(2)).sqrt() - 1.0)),
    // Its terms cancel to the fifth order, which leaves about six digits.
    ("cancellation/degenerate gas", 1e-6, |_| Formula::new((0.0, 0.01), 2.666_595_241_428_382_6e-13, |x| {
        let root = (1.0 + x * x).sqrt();
        x * (2.0 * x * x - 3.0) * root + 3.0 * (x + root).ln()
    })),
];

/// Floats cannot settle these, and a caveat is a fair answer.
#[rustfmt::skip]
const BEYOND_FLOATS: &[(&str, Draw)] = &[
    ("steep at one", |rng| pole(1.0, rng.random_range(0.7..0.99))),
    ("steep inside", |rng| pole(rng.random(), rng.random_range(0.5..0.99))),
    ("steep at zero", |rng| pole(0.0, rng.random_range(0.9..0.999))),
    ("slow logarithm", |_| Formula::new((0.0, 0.5), 1.0 / LN_2, |x| 1.0 / (x * x.ln().powi(2)))),
    ("f32 at one", |_| Formula::single(UNIT, 2.0, |x| 1.0 / (1.0 - x).sqrt())),
];

/// Features that leave no trace a short way off. A budget that cannot touch them is not judged.
#[rustfmt::skip]
const HIDDEN: &[Row] = &[
    ("hidden/line on a slope", 1e-9, |rng| {
        let (mean, sigma) = (rng.random_range(0.01..0.99), log_uniform(rng, 2e-6, 1e-2) );
        let exact = 1.0 + (libm::erf((1.0 - mean) / sigma / 2f64.sqrt()) + libm::erf(mean / sigma / 2f64.sqrt())) / 2.0;
        Formula::new(UNIT, exact, move |x| 2.0 * x + normal(x, mean, sigma))
    }),
    ("hidden/window", 1e-9, |rng| {
        let (start, width) = (rng.random_range(0.0..0.9), log_uniform(rng, 2e-5, 1e-1));
        let end = start + width;
        Formula::new(UNIT, E - 1.0 + 50.0 * (end - start), move |x| x.exp() + 50.0 * step(start < x && x < end))
    }),
    ("hidden/far bump", 1e-9, |rng| {
        let mean = log_uniform(rng, 40.0, 2e3);
        Formula::new(HALF_LINE, 2.0, move |x| (-x).exp() + normal(x, mean, 1.0))
    }),
    ("hidden/spectrum", 1e-9, |rng| {
        let means = [(); 20].map(|()| rng.random_range(410.0..690.0));
        Formula::new((400.0, 700.0), 23.0, move |x| 0.01 + means.iter().map(|&mean| normal(x, mean, 0.01)).sum::<f64>())
    }),
    ("hidden/entropy far off", 1e-9, |rng| entropy(rng.random_range(-800.0..800.0), 1.0)),
    ("hidden/cancellation inside", 1e-7, |_| Formula::new((-1.0, 1.0), 2.0 * COSINE, |x| (1.0 - x.cos()) / (x * x))),
];

fn problem(name: &str, (n, seeds): (u64, u64), bounds: Bounds, draw: Draw) -> Problem {
    Problem::new(format!("formulas/{name}/n={n}"), bounds, move |seed, method| {
        let formula = draw(&mut rng(seed));
        Trial::new(formula.estimate(&Run::new(n).seed(seed), method), formula.exact)
    })
    .quick(seeds)
}

fn lyness(kind: Kind, tolerance: f64) -> Problem {
    // Floats cannot place the strongest poles to nine digits.
    let is_reachable = kind != Kind::Singularity || tolerance > 1e-8;
    let bounds = if is_reachable { Bounds::usable().converging() } else { Bounds::usable() };
    Problem::new(format!("formulas/{kind:?}/rel_tol={tolerance:e}"), bounds, move |seed, method| {
        let member = Member::new(kind, seed);
        let formula = Formula::new(member.bounds, member.exact(), move |x| member.at(x));
        let result = formula.estimate(&Run::new(1_000_000).seed(seed).rel_tol(tolerance), method);
        Trial {
            tolerance: Some(tolerance * formula.exact.abs()),
            ..Trial::new(result, formula.exact)
        }
    })
}

/// It need not converge, but must not claim to have when it has not.
fn to_a_tolerance(name: &str, tolerance: f64, draw: Draw) -> Problem {
    Problem::new(
        format!("formulas/{name}/rel_tol={tolerance:e}"),
        Bounds::honest(),
        move |seed, method| {
            let formula = draw(&mut rng(seed));
            let result = formula.estimate(&Run::new(100_000).seed(seed).rel_tol(tolerance), method);
            Trial {
                tolerance: Some(tolerance * formula.exact.abs()),
                ..Trial::new(result, formula.exact)
            }
        },
    )
    .quick(100)
}

pub fn problems() -> Vec<Problem> {
    let mut problems = Vec::new();
    for budget @ (n, _) in BUDGETS {
        for (rows, first_judged, first_usable) in [
            (WITH_A_THOUSAND, 0, 1_000),
            (WITH_A_HUNDRED_THOUSAND, 0, 100_000),
            (BIASED, 0, 100_000),
            (HIDDEN, 100_000, 100_000),
        ] {
            for &(name, rmse, draw) in rows.iter().filter(|_| n >= first_judged) {
                let bounds =
                    if n < first_usable { Bounds::honest() } else { Bounds::usable().rmse(rmse) };
                problems.push(problem(name, budget, bounds, draw));
            }
        }
        problems.extend(
            BEYOND_FLOATS.iter().map(|&(name, draw)| problem(name, budget, Bounds::honest(), draw)),
        );
    }
    problems.extend(
        Kind::ALL
            .into_iter()
            .flat_map(|kind| [1e-6, 1e-9].map(|tolerance| lyness(kind, tolerance))),
    );
    for &(name, _, draw) in BIASED {
        problems.extend([1e-6, 1e-9].map(|tolerance| to_a_tolerance(name, tolerance, draw)));
    }
    problems
}
