//! Prices Asian call options on 64 dates under Black–Scholes.
//!
//! The option on the arithmetic mean has no closed form. The one on the geometric mean has, and pays
//! almost the same on every path, so it serves as a control variate (Kemna and Vorst 1990,
//! <https://doi.org/10.1016/0378-4266(90)90039-5>).
//!
//! The control gains a great deal on independent points. It gains little on the rotated points that
//! mcquad picks by itself, since they have already removed the variation that both options share.

use distrs::Normal;
use mcquad::{Integral, Method, Normals, Run};

const DATES: usize = 64;
const SPOT: f64 = 100.0;
const STRIKE: f64 = 100.0;
const RATE: f64 = 0.05;
const VOLATILITY: f64 = 0.2;
const DRIFT: f64 = RATE - VOLATILITY * VOLATILITY / 2.0;
/// The option runs for one year.
const STEP: f64 = 1.0 / DATES as f64;

/// The discounted payoffs of the geometric option and of the arithmetic one.
fn payoffs(shocks: &[f64]) -> [f64; 2] {
    let (mut log_price, mut sum, mut log_sum) = (SPOT.ln(), 0.0, 0.0);
    for shock in shocks {
        log_price += DRIFT * STEP + VOLATILITY * STEP.sqrt() * shock;
        (sum, log_sum) = (sum + log_price.exp(), log_sum + log_price);
    }
    [(log_sum * STEP).exp(), sum * STEP].map(|mean| (-RATE).exp() * (mean - STRIKE).max(0.0))
}

/// The geometric mean is lognormal.
fn exact_geometric_price() -> f64 {
    let mean = SPOT.ln() + DRIFT * (1.0 + STEP) / 2.0;
    let deviation = VOLATILITY * ((1.0 + STEP) * (2.0 + STEP) / 6.0).sqrt();
    let above = |shift: f64| Normal::cdf((mean - STRIKE.ln()) / deviation + shift, 0.0, 1.0);
    (-RATE).exp()
        * ((mean + deviation * deviation / 2.0).exp() * above(deviation) - STRIKE * above(0.0))
}

fn main() -> Result<(), mcquad::Error> {
    let exact = exact_geometric_price();
    println!("exact geometric price {exact:.6}");

    // The best multiple of the control is Cov / Var. Fitting it on other paths keeps the price unbiased.
    let pilot = Integral::several(payoffs, Normals(DATES))?.method(Method::Independent);
    let covariance = Run::new(10_000).seed(1).estimate(&pilot)?.covariance();
    let beta = covariance[0][1] / covariance[0][0];

    let outputs = |shocks: &[f64]| {
        let [geometric, arithmetic] = payoffs(shocks);
        [geometric, arithmetic, arithmetic - beta * (geometric - exact)]
    };
    let (run, options) = (Run::new(1 << 20).seed(2), Integral::several(outputs, Normals(DATES))?);
    for options in [options.clone().method(Method::Independent), options] {
        let [geometric, plain, controlled] = *run.estimate(&options)?;
        let gain = plain.std_error() / controlled.std_error();
        println!("{:?} points", plain.method());
        println!("  geometric         {geometric}");
        println!("  arithmetic        {plain}");
        println!("  with the control  {controlled}, which divides the error by {gain:.1}");
        assert!(geometric.confidence_interval(0.9999)?.contains(&exact));
        assert!(plain.confidence_interval(0.9999)?.contains(&controlled.value()));
    }
    Ok(())
}
