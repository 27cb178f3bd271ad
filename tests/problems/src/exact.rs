//! Closed forms and quadratures for the true values.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::gamma::gamma;

/// The probability that a standard normal variable exceeds `t`.
pub fn normal_tail(t: f64) -> f64 {
    libm::erfc(t / SQRT_2) / 2.0
}

/// The mean of max(z − t, 0) for a standard normal z.
pub fn normal_excess(t: f64) -> f64 {
    (-t * t / 2.0).exp() / TAU.sqrt() - t * normal_tail(t)
}

/// The share of a normal density that lies between 0 and 1.
pub fn normal_mass(centre: f64, width: f64) -> f64 {
    1.0 - normal_tail(centre / width) - normal_tail((1.0 - centre) / width)
}

/// The mean of (shift + c·x)^−power, by its Laplace transform and the trapezium rule in ln t.
pub fn power_of_sum(shift: f64, c: &[f64], power: f64) -> f64 {
    let term = |step: i32| {
        let t = (f64::from(step) / 32.0).exp();
        let product: f64 = c.iter().map(|c| -(-c * t).exp_m1() / (c * t)).product();
        (power * t.ln() - shift * t).exp() * product
    };
    (-3_200..3_200).map(term).sum::<f64>() / 32.0 / gamma(power)
}

/// The probability that a sum of `terms` uniform numbers is below `t`, by de Boor's recurrence.
pub fn irwin_hall(terms: usize, t: f64) -> f64 {
    let mut below: Vec<f64> = (0..=terms).map(|j| f64::from(u8::from(t >= j as f64))).collect();
    for n in (1..=terms).map(|n| n as f64) {
        for j in 0..terms {
            let t = (t - j as f64).clamp(0.0, n);
            below[j] = (t * below[j] + (n - t) * below[j + 1]) / n;
        }
    }
    below[0]
}
