//! Options on the mean of a price path, written with plain increments over normal variables.

use rand::RngExt;
use rand_pcg::Pcg64;

use crate::Problem;
use crate::exact::normal_tail;
use crate::integrand::{Integrand, Space};
use crate::workloads::{ASIAN_CALLS, asian_call};

/// A call on the geometric mean, which is lognormal, of a price that starts at 1.
fn geometric(rng: &mut Pcg64) -> Integrand {
    let (dates, strike) = (rng.random_range(64..=256), rng.random_range(0.97..1.03));
    let (count, volatility) = (dates as f64, rng.random_range(0.1..0.4));
    let (drift, step) = ((0.05 - volatility * volatility / 2.0) / count, volatility / count.sqrt());
    let mean = drift * (count + 1.0) / 2.0;
    let deviation = step * ((count + 1.0) * (2.0 * count + 1.0) / (6.0 * count)).sqrt();
    let limit = (f64::ln(strike) - mean) / deviation;
    let forward = (mean + deviation * deviation / 2.0).exp();
    let exact = forward * normal_tail(limit - deviation) - strike * normal_tail(limit);
    Integrand::new(Space::Normals(dates), exact, move |z| {
        let (_, sum) = z.iter().fold((0.0, 0.0), |(last, sum), z| {
            let own = last + drift + step * z;
            (own, sum + own)
        });
        ((sum / count).exp() - strike).max(0.0)
    })
}

pub fn problems() -> Vec<Problem> {
    let target = (60_000, 1.5e-4);
    let arithmetic = ASIAN_CALLS.into_iter().flat_map(|(dates, price)| {
        Problem::with_a_tenth(&format!("paths/asian/{dates}d"), target, 8, move |_| {
            Integrand::new(Space::Normals(dates), price, asian_call)
        })
    });
    arithmetic.chain(Problem::with_a_tenth("paths/geometric", target, 8, geometric)).collect()
}
