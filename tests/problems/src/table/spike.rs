//! A narrow spike on a line, in runs that are extended. Only runs that touched it are judged.

use std::cell::Cell;

use mcquad::{Integral, Method, Run};
use rand::RngExt;

use crate::integrand::{step, with_method};
use crate::{Bounds, Problem, Trial, rng};

struct Spike {
    centre: f64,
    half_width: f64,
    height: f64,
}

const FIXED: Spike = Spike { centre: 0.4, half_width: 5e-6, height: 1e4 };

impl Spike {
    /// Spends the `first` budget, then resumes the run to each of the `later` ones.
    fn trial(&self, first: u64, later: &[u64], seed: u64, method: Option<Method>) -> Trial {
        let touched = Cell::new(false);
        let f = |x: f64| {
            let is_inside = (x - self.centre).abs() < self.half_width;
            touched.set(touched.get() || is_inside);
            1.0 + x + self.height * step(is_inside)
        };
        let result = Integral::new(f, 0.0, 1.0).and_then(|integral| {
            let integral = with_method(integral, method);
            let mut job = Run::new(first).seed(seed).start(&integral)?;
            let mut estimate = job.run()?;
            for &budget in later {
                job = Run::new(budget).seed(seed).resume(&integral, job.checkpoint())?;
                estimate = job.run()?;
            }
            Ok(estimate)
        });
        let exact = 1.5 + 2.0 * self.half_width * self.height;
        Trial { is_excused: !touched.get(), ..Trial::new(result, exact) }
    }
}

fn drawn(extensions: usize, seed: u64, method: Option<Method>) -> Trial {
    let rng = &mut rng(seed);
    let spike = Spike {
        centre: rng.random_range(0.1..0.9),
        half_width: rng.random_range(5e-6..2e-5),
        height: 10f64.powf(rng.random_range(3.0..4.0)),
    };
    let mut later: Vec<u64> = (0..extensions).map(|_| rng.random_range(110_000..300_000)).collect();
    later.sort_unstable();
    spike.trial(100_000, &later, seed, method)
}

pub fn problems() -> Vec<Problem> {
    let bounds = Bounds::honest().rivals_plain();
    vec![
        // One run in a thousand meets the spike only in its last samples, and those carry the RMSE.
        Problem::new("spike/extended", bounds, |seed, method| {
            FIXED.trial(100_000, &[190_000], seed, method)
        })
        .quick(1_000),
        Problem::new("spike/fresh", bounds, |seed, method| FIXED.trial(190_000, &[], seed, method))
            .quick(200),
        Problem::new("spike/family/once", bounds, |seed, method| drawn(1, seed, method)),
        Problem::new("spike/family/twice", bounds, |seed, method| drawn(2, seed, method)),
    ]
}
