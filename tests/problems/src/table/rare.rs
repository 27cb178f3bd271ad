//! Unions of rare events over normal variables, where a map may learn one part and lose the rest.

use std::f64::consts::TAU;

use mcquad::{Method, Run};
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::exact::{normal_excess, normal_tail};
use crate::integrand::{Integrand, Space, direction, dot, log_uniform, step};
use crate::{Bounds, Problem};

/// A random unit vector in 2 to 6 dimensions.
pub(super) fn slant(rng: &mut Pcg64) -> Vec<f64> {
    direction(rng.random_range(2..=6), rng)
}

fn both_tails(slant: Vec<f64>, [below, above]: [f64; 2]) -> Integrand {
    let exact = normal_tail(below) + normal_tail(above);
    Integrand::new(Space::Normals(slant.len()), exact, move |z| {
        step(!(-below..=above).contains(&dot(&slant, z)))
    })
}

fn two_sided_payoff(slant: Vec<f64>, [below, above]: [f64; 2]) -> Integrand {
    let exact = normal_excess(below) + normal_excess(above);
    Integrand::new(Space::Normals(slant.len()), exact, move |z| {
        let along = dot(&slant, z);
        (along - above).max(-along - below).max(0.0)
    })
}

fn any_cause(limits: Vec<f64>) -> Integrand {
    let ln_none: f64 = limits.iter().map(|&limit| (-normal_tail(limit)).ln_1p()).sum();
    Integrand::new(Space::Normals(limits.len()), -ln_none.exp_m1(), move |z| {
        step(z.iter().zip(&limits).any(|(z, limit)| z > limit))
    })
}

/// 100,000 plain points pass such a limit 23 times or more on average.
fn limit(rng: &mut Pcg64) -> f64 {
    rng.random_range(3.0..3.5)
}

fn draw_tails(rng: &mut Pcg64) -> Integrand {
    both_tails(slant(rng), [limit(rng), limit(rng)])
}

fn draw_payoff(rng: &mut Pcg64) -> Integrand {
    two_sided_payoff(slant(rng), [limit(rng), limit(rng)])
}

fn draw_causes(rng: &mut Pcg64) -> Integrand {
    any_cause((0..rng.random_range(2..=6)).map(|_| limit(rng)).collect())
}

/// Each cause is a plane at a slant of its own, at right angles to the others, so they are independent.
fn slanted_causes(axes: usize, limits: Vec<f64>, rng: &mut Pcg64) -> Integrand {
    let (mirror, causes) = (direction(axes, rng), any_cause(limits.clone()));
    Integrand::new(Space::Normals(axes), causes.exact, move |z| {
        let along = 2.0 * dot(&mirror, z);
        step(limits.iter().zip(z).zip(&mirror).any(|((limit, z), part)| z - along * part > *limit))
    })
}

/// Events that no plain point meets.
fn far_out() -> Vec<Problem> {
    type Draw = fn(&mut Pcg64) -> Integrand;
    fn slant(rng: &mut Pcg64) -> Vec<f64> {
        direction(rng.random_range(10..=50), rng)
    }
    // From 3e-7 down to 2e-8.
    fn limit(rng: &mut Pcg64) -> f64 {
        rng.random_range(5.0..5.5)
    }
    let draws: [(&str, Draw); 7] = [
        ("plane", |rng| both_tails(slant(rng), [f64::INFINITY, limit(rng)])),
        ("both-tails", |rng| both_tails(slant(rng), [limit(rng), limit(rng)])),
        ("any", |rng| {
            let limits = (0..rng.random_range(2..=6)).map(|_| limit(rng)).collect();
            slanted_causes(rng.random_range(10..=50), limits, rng)
        }),
        ("any-of-10", |rng| slanted_causes(10, vec![5.2; 10], rng)),
        ("payoff", |rng| two_sided_payoff(slant(rng), [30.0, limit(rng)])),
        ("call", |rng| {
            let (slant, limit, volatility) = (slant(rng), limit(rng), rng.random_range(0.1..0.5));
            let strike = f64::exp(volatility * limit);
            let forward = f64::exp(volatility * volatility / 2.0);
            let exact = forward * normal_tail(limit - volatility) - strike * normal_tail(limit);
            Integrand::new(Space::Normals(slant.len()), exact, move |z| {
                ((volatility * dot(&slant, z)).exp() - strike).max(0.0)
            })
        }),
        ("all-of-2", |rng| {
            let limits = [(); 2].map(|()| rng.random_range(3.0..4.0));
            let exact = normal_tail(limits[0]) * normal_tail(limits[1]);
            Integrand::new(Space::Normals(rng.random_range(10..=20)), exact, move |z| {
                step(z[0] > limits[0] && z[1] > limits[1])
            })
        }),
    ];
    let rows = |(name, draw)| {
        Problem::with_a_tenth(&format!("rare/far/{name}"), (100_000, 2e-2), 12, draw)
    };
    draws.into_iter().flat_map(rows).collect()
}

/// |z₀ z₁| > limit, which has four likeliest points.
fn product(limit: f64) -> Integrand {
    let term = |z: f64| (-z * z / 2.0).exp() / TAU.sqrt() * normal_tail(limit / z);
    let exact = 4.0 * (1..2_000).map(|step| term(f64::from(step) / 100.0)).sum::<f64>() / 100.0;
    Integrand::new(Space::Normals(2), exact, move |z| step((z[0] * z[1]).abs() > limit))
}

/// An event that holds `mass`, on a background that varies.
fn on_a_background(slant: Vec<f64>, limit: f64, mass: f64) -> Integrand {
    let height = mass / normal_tail(limit);
    Integrand::new(Space::Normals(slant.len()), (-0.5f64).exp() + mass, move |z| {
        z[1].cos() + height * step(dot(&slant, z) > limit)
    })
}

fn slab(axes: usize, [from, to]: [f64; 2]) -> Integrand {
    Integrand::new(Space::Normals(axes), normal_tail(from) - normal_tail(to), move |z| {
        step((from..to).contains(&(z.iter().sum::<f64>() / (axes as f64).sqrt())))
    })
}

/// Events that a search may take to have found when it has not.
fn elusive() -> Vec<Problem> {
    let row = |name: &str, n: u64, bounds, draw: fn(&mut Pcg64) -> Integrand| {
        Problem::integral(format!("rare/{name}/n={n}"), Run::new(n), bounds, draw)
    };
    let (honest, usable) = (Bounds::honest(), Bounds::usable());
    let mut problems = vec![
        row("on-a-background", 100_000, usable, |_| {
            on_a_background(vec![1.0, 0.0, 0.0, 0.0, 0.0], 6.0, 1.0)
        })
        .quick(40),
        row("on-a-background/family", 100_000, honest, |rng| {
            let slant = direction(rng.random_range(2..=12), rng);
            on_a_background(slant, rng.random_range(4.5..6.5), log_uniform(rng, 1e-3, 10.0))
        }),
        row("slab", 5_000, honest, |_| slab(12, [6.0, 6.05])),
        row("slab/family", 5_000, honest, |rng| {
            let from = rng.random_range(4.0..7.0);
            slab(rng.random_range(2..=20), [from, from + log_uniform(rng, 0.02, 0.5)])
        }),
    ];
    for n in [300, 1_000, 3_000, 10_000] {
        problems.push(row("product", n, honest, |_| product(12.5)).by(Method::Peaks));
        problems.push(
            row("product/family", n, honest, |rng| product(rng.random_range(7.0..20.0)))
                .by(Method::Peaks),
        );
    }
    problems
}

pub fn problems() -> Vec<Problem> {
    let (fixed, stopping) = (Bounds::honest().rivals_plain(), Bounds::honest().converging());
    let n = || Run::new(100_000);
    // Independent points would meet each tolerance in under a quarter of this budget.
    let until = |tolerance| Run::new(10_000_000).rel_tol(tolerance);
    let near = vec![
        Problem::integral("rare/both-tails", n(), fixed, |_| both_tails(vec![0.5; 4], [3.5; 2])),
        Problem::integral("rare/payoff", Run::new(1_000_000), fixed, |_| {
            two_sided_payoff(vec![3f64.sqrt().recip(); 3], [4.0; 2])
        })
        .quick(40),
        Problem::integral("rare/any-of-6", n(), fixed, |_| any_cause(vec![3.5; 6])),
        Problem::integral("rare/any-of-10", n(), fixed, |_| any_cause(vec![3.5; 10])).quick(30),
        Problem::integral("rare/any-of-30", n(), fixed, |_| any_cause(vec![3.7; 30])).quick(20),
        Problem::integral("rare/any-of-3/rel_tol", until(0.05), stopping, |_| {
            any_cause(vec![3.5; 3])
        })
        .quick(200),
        Problem::integral("rare/family/both-tails", n(), fixed, draw_tails),
        Problem::integral("rare/family/payoff", n(), fixed, draw_payoff),
        Problem::integral("rare/family/any", n(), fixed, draw_causes),
        Problem::integral("rare/family/both-tails/rel_tol", until(0.1), stopping, draw_tails)
            .quick(40),
        Problem::integral("rare/family/payoff/rel_tol", until(0.1), stopping, draw_payoff)
            .quick(40),
        Problem::integral("rare/family/any/rel_tol", until(0.1), stopping, draw_causes).quick(40),
    ];
    near.into_iter().chain(far_out()).chain(elusive()).collect()
}

#[test]
fn the_true_values_are_right() {
    assert!((product(12.5).exact / 8.035e-7 - 1.0).abs() < 1e-4);
    super::assert_exact(both_tails(vec![0.5; 4], [3.5; 2]), 4.65258158071050e-4);
    super::assert_exact(two_sided_payoff(vec![1.0], [4.0; 2]), 1.42905168648113e-5);
    super::assert_exact(any_cause(vec![3.5; 3]), 6.97724900830359e-4);
}
