//! Lyness and Kaganove's (1977) families of integrands on a line, with the ranges of parameters in
//! Gonnet, "Increasing the reliability of adaptive quadrature using explicit interpolants" (2010).

use rand::RngExt;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// |x − λ|^α
    Singularity,
    /// e^(αx) beyond λ, and zero before it
    Step,
    /// e^(−α|x − λ|)
    Kink,
    /// α / ((x − λ)² + α)
    Peak,
    FourPeaks,
    /// 2α (x − λ) cos(α (x − λ)²)
    Chirp,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Singularity, Self::Step, Self::Kink, Self::Peak, Self::FourPeaks, Self::Chirp];
}

#[derive(Debug, Clone, Copy)]
pub struct Member {
    kind: Kind,
    alpha: f64,
    lambdas: [f64; 4],
    pub bounds: (f64, f64),
}

impl Member {
    pub fn new(kind: Kind, seed: u64) -> Self {
        let rng = &mut crate::rng(seed);
        let start = if matches!(kind, Kind::Peak | Kind::FourPeaks) { 1.0 } else { 0.0 };
        let lambdas = [(); 4].map(|()| start + rng.random::<f64>());
        let reach = lambdas[0].max(1.0 - lambdas[0]);
        let alpha = match kind {
            Kind::Singularity => rng.random_range(-0.5..0.0),
            Kind::Step => rng.random_range(0.0..1.0),
            Kind::Kink => rng.random_range(0.0..4.0),
            Kind::Peak => 10f64.powf(rng.random_range(-6.0..-3.0)),
            Kind::FourPeaks => 10f64.powf(rng.random_range(-5.0..-3.0)),
            Kind::Chirp => 10f64.powf(rng.random_range(1.8..2.0)) / (reach * reach),
        };
        Self { kind, alpha, lambdas, bounds: (start, start + 1.0) }
    }

    fn peaks(&self) -> &[f64] {
        &self.lambdas[..if self.kind == Kind::FourPeaks { 4 } else { 1 }]
    }

    pub fn at(&self, x: f64) -> f64 {
        self.as_kind(self.kind, x)
    }

    /// With its own kind as a constant, this is the closure that a user would type.
    #[inline(always)]
    pub fn as_kind(&self, kind: Kind, x: f64) -> f64 {
        let (alpha, gap) = (self.alpha, x - self.lambdas[0]);
        let peak = |at: &f64| alpha / ((x - at) * (x - at) + alpha);
        match kind {
            Kind::Singularity => gap.abs().powf(alpha),
            Kind::Step if gap > 0.0 => (alpha * x).exp(),
            Kind::Step => 0.0,
            Kind::Kink => (-alpha * gap.abs()).exp(),
            Kind::Peak => peak(&self.lambdas[0]),
            Kind::FourPeaks => self.lambdas.iter().map(peak).sum(),
            Kind::Chirp => 2.0 * alpha * gap * (alpha * gap * gap).cos(),
        }
    }

    pub fn exact(&self) -> f64 {
        let (alpha, (a, b)) = (self.alpha, self.bounds);
        let (left, right) = (self.lambdas[0] - a, b - self.lambdas[0]);
        match self.kind {
            Kind::Singularity => (left.powf(alpha + 1.0) + right.powf(alpha + 1.0)) / (alpha + 1.0),
            Kind::Step => (alpha * left).exp() * (alpha * right).exp_m1() / alpha,
            Kind::Kink => -((-alpha * left).exp_m1() + (-alpha * right).exp_m1()) / alpha,
            Kind::Peak | Kind::FourPeaks => {
                let width = alpha.sqrt();
                let angle = |at: &f64| ((b - at) / width).atan() + ((at - a) / width).atan();
                width * self.peaks().iter().map(angle).sum::<f64>()
            }
            Kind::Chirp => (alpha * right * right).sin() - (alpha * left * left).sin(),
        }
    }
}
