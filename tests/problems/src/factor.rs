//! Functions of one variable with known integrals, from which the generator builds its integrands.

use std::f64::consts::{PI, SQRT_2, TAU};

use std::fmt;

use rand::RngExt;
use rand_pcg::Pcg64;

use crate::exact::normal_tail;
use crate::integrand::step;

/// The range of the variable t.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    Unit,
    Half,
    Whole,
}

impl Side {
    pub fn ends(self) -> [f64; 2] {
        match self {
            Self::Unit => [0.0, 1.0],
            Self::Half => [0.0, f64::INFINITY],
            Self::Whole => [f64::NEG_INFINITY, f64::INFINITY],
        }
    }
}

/// A formula as people type it, and its integral over a side.
#[derive(Clone, Copy)]
pub struct Background {
    pub name: &'static str,
    pub at: fn(f64) -> f64,
    pub integral: f64,
}

impl fmt::Debug for Background {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

impl Background {
    pub const ZERO: Self = Self::new("0", |_| 0.0, 0.0);

    /// Those that lose their digits near 0.
    pub const CANCELLING: [Self; 6] = [
        Self::new("1 - cos t", |t| 1.0 - t.cos(), 0.158_529_015_192_103_5),
        Self::new("exp t - 1 - t", |t| t.exp() - 1.0 - t, 0.218_281_828_459_045_24),
        Self::new("t - sin t", |t| t - t.sin(), 0.040_302_305_868_139_72),
        Self::new("t - ln(1 + t)", |t| t - (1.0 + t).ln(), 0.113_705_638_880_109_38),
        Self::new("cosh t - 1", |t| t.cosh() - 1.0, 0.175_201_193_643_801_46),
        Self::new("hypot - 1", |t| (1.0 + t * t).sqrt() - 1.0, 0.147_793_574_696_319_04),
    ];

    const SMOOTH: [Self; 8] = [
        Self::new("1", |_| 1.0, 1.0),
        Self::new("t", |t| t, 0.5),
        Self::new("1 + t^2", |t| 1.0 + t * t, 4.0 / 3.0),
        Self::new("exp t", f64::exp, 1.718_281_828_459_045_3),
        Self::new("exp -3t", |t| (-3.0 * t).exp(), 0.316_737_643_877_378_7),
        Self::new("2 + cos 5t", |t| 2.0 + (5.0 * t).cos(), 1.808_215_145_067_372_3),
        Self::new("1 / (1 + t)", |t| 1.0 / (1.0 + t), std::f64::consts::LN_2),
        Self::new("sqrt t", f64::sqrt, 2.0 / 3.0),
    ];

    /// With their integrals from 0 up.
    const EVEN: [Self; 3] = [
        Self::new("exp -t^2", |t| (-t * t).exp(), 0.886_226_925_452_758),
        Self::new("exp -|t|", |t| (-t.abs()).exp(), 1.0),
        Self::new("1 / (1 + t^2)", |t| 1.0 / (1.0 + t * t), PI / 2.0),
    ];

    pub const fn new(name: &'static str, at: fn(f64) -> f64, integral: f64) -> Self {
        Self { name, at, integral }
    }

    pub fn draw(side: Side, rng: &mut Pcg64) -> Self {
        let choices = match side {
            Side::Unit if rng.random_bool(0.3) => &Self::CANCELLING[..],
            Side::Unit => &Self::SMOOTH,
            _ => &Self::EVEN,
        };
        let own = choices[rng.random_range(0..choices.len())];
        Self { integral: own.integral * if side == Side::Whole { 2.0 } else { 1.0 }, ..own }
    }
}

/// A feature's shape in r = |t − centre| / width. Its height is 1, unless it is a pole.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// A window, or at a bound a step.
    Flat,
    /// A cusp, or at a bound a layer.
    Exponential,
    /// Three kinks.
    Tent,
    Normal,
    Lorentzian,
    /// r^−power − 1, out to r = 1.
    Pole(f64),
}

impl Shape {
    pub fn draw(rng: &mut Pcg64) -> Self {
        let pole = Self::Pole(rng.random_range(0.1..0.5));
        [Self::Flat, Self::Exponential, Self::Tent, Self::Normal, Self::Lorentzian, pole]
            [rng.random_range(0..6)]
    }

    fn at(self, r: f64) -> f64 {
        match self {
            Self::Flat => step(r < 1.0),
            Self::Exponential => (-r).exp(),
            Self::Tent => (1.0 - r).max(0.0),
            Self::Normal => (-r * r / 2.0).exp(),
            Self::Lorentzian => 1.0 / (1.0 + r * r),
            Self::Pole(power) => (r.powf(-power) - 1.0).max(0.0),
        }
    }

    /// The integral from 0 to r.
    fn up_to(self, r: f64) -> f64 {
        let within = r.min(1.0);
        match self {
            Self::Flat => within,
            Self::Exponential => -(-r).exp_m1(),
            Self::Tent => within - within * within / 2.0,
            Self::Normal => TAU.sqrt() / 2.0 * libm::erf(r / SQRT_2),
            Self::Lorentzian => r.atan(),
            Self::Pole(power) => within.powf(1.0 - power) / (1.0 - power) - within,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Bump {
    pub shape: Shape,
    pub centre: f64,
    pub width: f64,
}

impl Bump {
    pub fn at(&self, t: f64) -> f64 {
        self.shape.at((t - self.centre).abs() / self.width)
    }

    pub fn integral(&self, side: Side) -> f64 {
        let reaches = side.ends().map(|end| (end - self.centre).abs() / self.width);
        self.width * (self.shape.up_to(reaches[0]) + self.shape.up_to(reaches[1]))
    }
}

/// The uniform variable that a standard normal one stands for.
pub fn uniform_of(z: f64) -> f64 {
    normal_tail(-z)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The midpoint rule in s, where t = s / (1 − s) on the half-line.
    fn midpoints(side: Side, f: impl Fn(f64) -> f64) -> f64 {
        const STEPS: u32 = 200_000;
        let term = |step: u32| match (f64::from(step) + 0.5) / f64::from(STEPS) {
            s if side == Side::Unit => f(s),
            s => f(s / (1.0 - s)) / ((1.0 - s) * (1.0 - s)),
        };
        (0..STEPS).map(term).sum::<f64>() / f64::from(STEPS)
    }

    #[test]
    fn the_integrals_agree_with_the_midpoint_rule() {
        let on_the_unit = Background::CANCELLING.into_iter().chain(Background::SMOOTH);
        let on_the_half_line = Background::EVEN.map(|own| (Side::Half, own));
        for (side, own) in on_the_unit.map(|own| (Side::Unit, own)).chain(on_the_half_line) {
            assert!((midpoints(side, own.at) / own.integral - 1.0).abs() < 1e-8, "{}", own.name);
        }
        for seed in 0..40 {
            let bump = Bump { shape: Shape::draw(&mut crate::rng(seed)), centre: 0.3, width: 0.4 };
            for side in [Side::Unit, Side::Half] {
                let ratio = midpoints(side, |t| bump.at(t)) / bump.integral(side);
                assert!((ratio - 1.0).abs() < 5e-3, "{bump:?}");
            }
        }
    }
}
