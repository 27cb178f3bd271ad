//! Prices Asian call options on 64 dates under Black–Scholes.
//!
//! The option on the geometric mean has a closed form, which checks the code. The one on the
//! arithmetic mean has none, and comes from the same paths.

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
    let (run, options) = (Run::new(1 << 20).seed(1), Integral::several(payoffs, Normals(DATES))?);
    println!("exact geometric price {:.5}", exact_geometric_price());
    for options in [options.clone().method(Method::Independent), options] {
        let [geometric, arithmetic] = *run.estimate(&options)?;
        println!("{:?}: geometric {geometric}, arithmetic {arithmetic}", geometric.method());
        assert!(geometric.confidence_interval(0.9999)?.contains(&exact_geometric_price()));
    }
    Ok(())
}
