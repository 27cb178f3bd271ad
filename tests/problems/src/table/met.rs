//! Features that a run may or may not meet. It is judged only if it did, and must then be right or
//! say that it is not.

use std::cell::Cell;

use mcquad::{Error, Estimate, Integral, Method, Run};
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::factor::{Background, Bump, Shape, Side};
use crate::generator::{Generated, MET, MOST_AXES};
use crate::integrand::{log_uniform, with_method};
use crate::{Bounds, Problem, Trial, rng};

/// The most gross misses among generated integrands.
const GROSS_MISSES: f64 = 0.001;

/// A background with one feature on a line.
struct Case {
    side: Side,
    background: Background,
    height: f64,
    bump: Bump,
    /// Whether it is the second output, after a step.
    is_second: bool,
}

impl Case {
    fn new(
        side: Side,
        background: Background,
        height: f64,
        shape: Shape,
        [centre, width]: [f64; 2],
    ) -> Self {
        Self { side, background, height, bump: Bump { shape, centre, width }, is_second: false }
    }

    fn estimate(
        &self,
        run: &Run,
        method: Option<Method>,
        is_met: &Cell<bool>,
    ) -> Result<Estimate, Error> {
        let f = |x: f64| {
            is_met.set(is_met.get() || self.bump.at(x) >= MET);
            (self.background.at)(x) + self.height * self.bump.at(x)
        };
        let [a, b] = self.side.ends();
        if !self.is_second {
            return run.estimate(&with_method(Integral::new(f, a, b)?, method));
        }
        let both = Integral::several(|x: f64| [f64::from(x > 0.3), f(x)], (a, b))?;
        Ok(run.estimate(&with_method(both, method))?[1])
    }
}

fn cancelling(rng: &mut Pcg64) -> Background {
    Background::CANCELLING[rng.random_range(0..Background::CANCELLING.len())]
}

fn window(side: Side, start: f64, end: f64) -> Case {
    Case::new(side, Background::ZERO, 1.0, Shape::Flat, [start.midpoint(end), (end - start) / 2.0])
}

fn beside_a_pole([centre, width]: [f64; 2]) -> Case {
    let background =
        Background::new("ln |t - 0.4|", |t| (t - 0.4).abs().ln(), -1.673_011_667_009_256_5);
    Case::new(Side::Unit, background, 100.0, Shape::Normal, [centre, width / 2f64.sqrt()])
}

fn on_a_line() -> Vec<Problem> {
    type Draw = fn(&mut Pcg64) -> Case;
    const COSINE: Background = Background::CANCELLING[0];
    let rows: [(&str, Draw); 10] = [
        ("layer", |_| Case::new(Side::Unit, COSINE, 1e5, Shape::Exponential, [0.0, 1e-5])),
        ("step", |_| Case::new(Side::Unit, COSINE, 1.0, Shape::Flat, [0.0, 1e-3])),
        ("layer/family", |rng| {
            let (width, shape) = (log_uniform(rng, 1e-9, 1e-2), Shape::draw(rng));
            Case::new(
                Side::Unit,
                cancelling(rng),
                log_uniform(rng, 1.0, 1.0 / width),
                shape,
                [0.0, width],
            )
        }),
        // Rounding makes the quotient garbage from 10⁻⁸ down, and a real feature may lie on either side.
        ("layer/on-garbage", |rng| {
            let background = Background::new(
                "quotient",
                |t| (1.0 - t.cos()) / (t * t),
                0.486_385_376_235_322_73,
            );
            let width = log_uniform(rng, 1e-11, 1e-3);
            Case::new(Side::Unit, background, 1.0 / width, Shape::Exponential, [0.0, width])
        }),
        ("far-window", |_| window(Side::Whole, 13.0, 21.0)),
        ("far-window/family", |rng| {
            let start = rng.random_range(-40.0..40.0);
            window(Side::Whole, start, start + rng.random_range(1.0..15.0))
        }),
        ("second-output", |_| Case { is_second: true, ..window(Side::Unit, 0.1563, 0.1568) }),
        ("second-output/family", |rng| {
            let start = rng.random_range(0.0..0.9);
            let end = start + log_uniform(rng, 1e-4, 1e-2);
            Case { is_second: true, ..window(Side::Unit, start, end) }
        }),
        ("beside-a-pole", |_| beside_a_pole([0.3243, 2e-4])),
        ("beside-a-pole/family", |rng| {
            beside_a_pole([rng.random_range(0.2..0.6), log_uniform(rng, 5e-5, 1e-3)])
        }),
    ];
    let runs = [
        ("n=300", Run::new(300), Bounds::honest()),
        ("n=1000", Run::new(1_000), Bounds::honest()),
        ("n=3000", Run::new(3_000), Bounds::honest()),
        ("n=30000", Run::new(30_000), Bounds::usable()),
        ("rel_tol", Run::new(100_000).rel_tol(1e-6), Bounds::usable()),
    ];
    let problem = |(name, draw): (&str, Draw), (budget, run, bounds): (&str, Run, Bounds)| {
        let trial = move |seed, method| {
            let (case, is_met) = (draw(&mut rng(seed)), Cell::new(false));
            let result = case.estimate(&run.clone().seed(seed), method, &is_met);
            let exact = case.background.integral + case.height * case.bump.integral(case.side);
            Trial { is_excused: !is_met.get(), ..Trial::new(result, exact) }
        };
        Problem::new(format!("met/{name}/{budget}"), bounds, trial).quick(300)
    };
    rows.into_iter().flat_map(|row| runs.clone().map(|run| problem(row, run))).collect()
}

pub fn problems() -> Vec<Problem> {
    let generated = [(1..=1, 6_000), (2..=2, 2_000), (3..=4, 2_000), (5..=MOST_AXES, 2_000)];
    let generated = generated.map(|(axes, seeds)| {
        let name = format!("met/generated/{}d-to-{}d", axes.start(), axes.end());
        let trial = move |seed, method| {
            let rng = &mut rng(seed);
            Generated::new(rng.random_range(axes.clone()), rng).trial(seed, method)
        };
        Problem::new(name, Bounds::honest().gross_misses(GROSS_MISSES), trial).quick(seeds)
    });
    on_a_line().into_iter().chain(generated).collect()
}
