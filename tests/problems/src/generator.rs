//! Random integrands with known values: a background plus up to three features, on a random domain,
//! with a random budget or tolerance.
//!
//! A run is judged only if it met every feature: f returned a tenth of its height at some point.

use std::cell::Cell;

use mcquad::{Integral, Method, Normals, Run};
use rand::RngExt;
use rand::seq::index;
use rand_pcg::Pcg64;

use crate::Trial;
use crate::factor::{Background, Bump, Shape, Side, uniform_of};
use crate::integrand::{log_uniform, with_method};

pub const MOST_AXES: usize = 12;
pub const MET: f64 = 0.1;
/// Runs with fewer evaluations are plain Monte Carlo.
const LEAST_EVALUATIONS: u64 = 100;
/// The true value is a sum of rounded terms, and is known to this share of their sizes.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

#[derive(Debug)]
enum Factor {
    Background(Background),
    Bump(Bump),
}

/// A height times a function of each of some axes.
#[derive(Debug)]
struct Term {
    height: f64,
    factors: Vec<(usize, Factor)>,
    /// A background starts as met, unless its sides are infinite: then it is a peak like any other.
    is_met: Cell<bool>,
}

impl Term {
    fn at(&self, t: &[f64]) -> f64 {
        let value = |(axis, factor): &(usize, Factor)| match factor {
            Factor::Background(own) => (own.at)(t[*axis]),
            Factor::Bump(own) => own.at(t[*axis]),
        };
        let share = self.factors.iter().map(value).product::<f64>();
        self.is_met.set(self.is_met.get() || share >= MET);
        self.height * share
    }

    fn integral(&self, side: Side) -> f64 {
        let integral = |(_, factor): &(usize, Factor)| match factor {
            Factor::Background(own) => own.integral,
            Factor::Bump(own) => own.integral(side),
        };
        self.height * self.factors.iter().map(integral).product::<f64>()
    }

    fn background(axes: impl Iterator<Item = usize>, side: Side, rng: &mut Pcg64) -> Self {
        let factors = axes.map(|axis| (axis, Factor::Background(Background::draw(side, rng))));
        Self { height: 1.0, factors: factors.collect(), is_met: Cell::new(side == Side::Unit) }
    }

    /// A feature on some of the axes. It is from a tenth to a thousand times as high as `typical`,
    /// or else has as much mass.
    fn feature(axes: usize, side: Side, typical: f64, rng: &mut Pcg64) -> Self {
        let (mut shape, is_at_a_bound) = (Shape::draw(rng), side != Side::Whole && rng.random());
        let volume = log_uniform(rng, if axes == 1 { 1e-7 } else { 1e-5 }, 0.3);
        let (count, mut factors) = (rng.random_range(1..=axes), Vec::new());
        for (rank, axis) in index::sample(rng, axes, axes).into_iter().enumerate() {
            let width = volume.powf(1.0 / count as f64) / 2.0;
            let (centre, width) = match side {
                _ if is_at_a_bound => (0.0, width),
                Side::Unit => (rng.random(), width),
                _ => {
                    let distance = log_uniform(rng, 0.1, 30.0);
                    let is_negative = side == Side::Whole && rng.random();
                    (if is_negative { -distance } else { distance }, width * distance.max(1.0))
                }
            };
            if rank < count {
                factors.push((axis, Factor::Bump(Bump { shape, centre, width })));
            } else if side != Side::Unit {
                factors.push((axis, Factor::Background(Background::draw(side, rng))));
            }
            // A pole lies across one axis, within a window on the others.
            shape = if let Shape::Pole(_) = shape { Shape::Flat } else { shape };
        }
        let term = Self { height: 1.0, factors, is_met: Cell::new(false) };
        let has_as_much_mass = rng.random_bool(0.3);
        let height =
            if has_as_much_mass { term.integral(side).recip() } else { log_uniform(rng, 0.1, 1e3) };
        Self { height: typical * if rng.random_bool(0.8) { height } else { -height }, ..term }
    }
}

/// One integral, and how it is to be run.
#[derive(Debug)]
pub struct Generated {
    side: Side,
    /// Each axis has x = shift + scale × t. With none, each t is the quantile of a normal variable.
    maps: Option<Vec<[f64; 2]>>,
    axes: usize,
    /// The terms of each output. The last is judged.
    outputs: Vec<Vec<Term>>,
    budget: u64,
    tolerance: Option<f64>,
}

impl Generated {
    pub fn new(axes: usize, rng: &mut Pcg64) -> Self {
        let side = [Side::Half, Side::Whole].get(rng.random_range(0..8)).map_or(Side::Unit, |s| *s);
        let is_normal = side == Side::Unit && rng.random_bool(0.15);
        let maps = (!is_normal).then(|| (0..axes).map(|_| affine_map(rng)).collect());
        let count = if rng.random_bool(0.25) { 2 } else { 1 };
        let outputs = (0..count).map(|_| output(axes, side, rng)).collect();
        let tightest = if axes == 1 { 1e-10 } else { 1e-5 };
        let tolerance = rng.random_bool(0.3).then(|| log_uniform(rng, tightest, 1e-2));
        Self { side, maps, axes, outputs, budget: log_uniform(rng, 1e2, 2e5) as u64, tolerance }
    }

    pub fn trial(&self, seed: u64, method: Option<Method>) -> Trial {
        let run = Run::new(self.budget).seed(seed);
        let run = self.tolerance.into_iter().fold(run, Run::rel_tol);
        let side_of =
            |&[shift, scale]: &[f64; 2]| self.side.ends().map(|t| shift + scale * t).into();
        let (one, two) = (|x: &[f64]| self.at(0, x), |x: &[f64]| [self.at(0, x), self.at(1, x)]);
        let sides =
            self.maps.as_ref().map(|maps| Vec::<(f64, f64)>::from_iter(maps.iter().map(side_of)));
        let result =
            (|| match (sides, self.outputs.len()) {
                (Some(sides), 1) => run.estimate(&with_method(Integral::over(one, sides)?, method)),
                (None, 1) => {
                    run.estimate(&with_method(Integral::over(one, Normals(self.axes))?, method))
                }
                (Some(sides), _) => {
                    Ok(run.estimate(&with_method(Integral::several(two, sides)?, method))?[1])
                }
                (None, _) => Ok(run
                    .estimate(&with_method(Integral::several(two, Normals(self.axes))?, method))?
                    [1]),
            })();
        let volume = self.maps.iter().flatten().map(|[_, scale]| scale).product::<f64>();
        let terms = &self.outputs[self.outputs.len() - 1];
        let integrals = || terms.iter().map(|term| volume * term.integral(self.side));
        let reach = ROUNDING * integrals().map(f64::abs).sum::<f64>();
        let (exact, is_met) = (integrals().sum::<f64>(), terms.iter().all(|own| own.is_met.get()));
        let estimate = result.as_ref().ok();
        Trial {
            exact: estimate.map_or(exact, |own| own.value().clamp(exact - reach, exact + reach)),
            is_excused: estimate
                .is_some_and(|own| !is_met || own.evaluations() < LEAST_EVALUATIONS),
            tolerance: None,
            result,
        }
    }

    /// The value of one output.
    pub fn at(&self, output: usize, x: &[f64]) -> f64 {
        let mut t = [0.0; MOST_AXES];
        for (axis, (t, &x)) in t.iter_mut().zip(x).enumerate() {
            let map = self.maps.as_ref().map(|maps| maps[axis]);
            *t = map.map_or_else(|| uniform_of(x), |[shift, scale]| (x - shift) / scale);
        }
        self.outputs[output].iter().map(|term| term.at(&t)).sum()
    }
}

/// A shift and a scale, of either sign, whose products and sums are exact, so that the bounds are.
fn affine_map(rng: &mut Pcg64) -> [f64; 2] {
    if rng.random_bool(0.4) {
        return [0.0, 1.0];
    }
    let unit = 2f64.powi(rng.random_range(-12..12));
    let shift = if rng.random() { 0 } else { rng.random_range(-40..40) };
    let scale = rng.random_range(1..16) * if rng.random() { 1 } else { -1 };
    [shift, scale].map(|count| f64::from(count) * unit)
}

/// No background, a product over the axes or a sum over them, and then the features.
fn output(axes: usize, side: Side, rng: &mut Pcg64) -> Vec<Term> {
    let mut terms = match rng.random_range(0..5) {
        0 => Vec::new(),
        1 | 2 if side == Side::Unit => {
            (0..axes).map(|axis| Term::background(axis..axis + 1, side, rng)).collect()
        }
        _ => vec![Term::background(0..axes, side, rng)],
    };
    let typical = if terms.is_empty() { 1.0 } else { terms.iter().map(|t| t.integral(side)).sum() };
    let count = [1, 1, 1, 2, 2, 3][rng.random_range(0..6)];
    terms.extend((0..count).map(|_| Term::feature(axes, side, typical, rng)));
    terms
}
