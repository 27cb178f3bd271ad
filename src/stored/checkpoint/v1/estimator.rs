//! What version 1 made of the caller's bounds: a volume, and the fingerprint that it stored.

use num_traits::Float;

use crate::Method::{self, *};
use crate::domain::Volume;
use crate::methods::METHOD_NAMES;
use crate::run::identity::Identity;

/// A fingerprint starts from the method's place in this list.
const METHODS: [Option<Method>; 6] =
    [None, Some(Independent), Some(Sobol), Some(Lattice), Some(SmoothedLattice), Some(Vegas)];

pub(super) struct Estimator {
    pub method: Option<Method>,
    pub has_map: bool,
    pub has_infinite_side: bool,
    pub volume: Volume,
    /// For darts, the share of the volume that lies between the box and y = 0.
    pub baseline: Option<f64>,
    /// The relative rounding error of the integrand's type.
    pub epsilon: f64,
    /// The lowest and highest point that each axis could sample.
    sides: Vec<[f64; 2]>,
}

impl Estimator {
    pub(super) fn of(identity: &Identity) -> Self {
        let method = match identity.method.as_str() {
            "darts" => Some(Independent),
            "given map" => Some(Vegas),
            name => METHOD_NAMES.iter().find(|named| named.1 == name).map(|named| named.0),
        };
        let mut estimator = Self {
            method,
            has_map: identity.method == "given map",
            has_infinite_side: false,
            volume: Volume::ONE,
            baseline: None,
            epsilon: f64::EPSILON,
            sides: Vec::new(),
        };
        for &(a, b) in &identity.bounds {
            match identity.domain.as_str() {
                "normals" => estimator.sides.push([f64::MIN, f64::MAX]),
                "f32 interval" => estimator.add_side(a as f32, b as f32),
                _ => estimator.add_side(a, b),
            }
        }
        if identity.method == "darts" {
            let (floor, ceiling) = identity.heights.unwrap_or((0.0, 1.0));
            estimator.volume = estimator.volume.times_length(floor, ceiling);
            estimator.baseline = Some(0f64.clamp(floor, ceiling) / (ceiling - floor));
        }
        estimator
    }

    fn add_side<T: Float + Into<f64>>(&mut self, a: T, b: T) {
        const FARTHEST: f64 = 1.999_999 / f64::EPSILON;
        let (low, high, volume) = (a.min(b), a.max(b), self.volume);
        let (start, end): (f64, f64) = (low.into(), high.into());
        let half_line = |end: f64| {
            let reach = end.abs().sqrt().max(end.abs() / 65_536.0).max(1.0);
            (reach, volume.times(reach), end, reach * FARTHEST)
        };
        // An infinite end was sampled up to `far` from `origin`.
        let (size, volume, origin, far) = match (start.is_finite(), end.is_finite()) {
            _ if a == b => (0.0, volume.times(0.0), 0.0, FARTHEST / 4.0),
            (true, true) => (end - start, volume.times_length(start, end), 0.0, 0.0),
            (true, false) => half_line(start),
            (false, true) => half_line(end),
            (false, false) => (1.0, volume.times(2.0), 0.0, FARTHEST / 4.0),
        };
        let (epsilon, largest): (f64, f64) = (T::epsilon().into(), T::max_value().into());
        let margin = epsilon.min(size * epsilon * epsilon.recip().sqrt().sqrt() / 8.0);
        let cast = |value: f64| T::from(value).unwrap_or_else(T::zero);
        let gap = |end: T| {
            let least = T::min_positive_value() * T::epsilon();
            (end.abs() * T::epsilon() * cast(0.6)).max(least).max(cast(margin))
        };
        self.sides.push([
            if start.is_finite() { (low + gap(low)).into() } else { (origin - far).max(-largest) },
            if end.is_finite() { (high - gap(high)).into() } else { (origin + far).min(largest) },
        ]);
        self.volume = if a > b { volume.times(-1.0) } else { volume };
        self.has_infinite_side |= a != b && (a.is_infinite() || b.is_infinite());
        self.epsilon = epsilon;
    }

    pub(super) fn dimension(&self) -> usize {
        self.sides.len()
    }

    /// A given map was hashed too, and cannot be trained again. All that can then be told is that
    /// the fingerprint is not one of these bounds without a map.
    pub(super) fn may_have(&self, fingerprint: u64) -> bool {
        let mut all = (0..).zip(METHODS);
        let found = all.find(|&(place, _)| self.fingerprint(place) == fingerprint);
        found.map(|(_, method)| method) == (!self.has_map).then_some(self.method)
    }

    fn fingerprint(&self, method: u64) -> u64 {
        let sides = self.sides.iter().flatten().copied();
        sides
            .chain([self.volume.rounded()])
            .chain(self.baseline)
            .map(f64::to_bits)
            .fold(method, hash)
    }
}

pub(super) fn hash(key: u64, word: u64) -> u64 {
    const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |word: u64| {
        let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ (word >> 31)
    };
    mix(mix(key ^ GAMMA).wrapping_add(word.wrapping_mul(GAMMA)))
}
