//! One fitted peak: a frame, and two densities in its standard coordinates.
//!
//! A product of one profile for each axis fits skewed, truncated and separable peaks. A round
//! density, with a profile for the radius alone, fits cusps, poles, balls and Student's tails.

use super::profile::Profile;
use crate::domain::LN_ROOT_TAU;
use crate::domain::Lane;
use crate::domain::{Block, Frame, normal};
use crate::math::{Lanes, exp_within_range, ln_of_normal};
use crate::simd::*;

/// Radii stay within e^±this of the typical one, and coordinates within its cube.
const FARTHEST: f64 = 100.0;
const LARGEST_COORDINATE: f64 = 1e130;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Family {
    Radial,
    Product,
}

pub(crate) const FAMILIES: [Family; 2] = [Family::Radial, Family::Product];

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Component {
    pub frame: Frame,
    /// The profile of u, where the radius is √d exp(u / √d). A normal peak's u is about as wide in
    /// any dimension d.
    pub radius: Box<Profile>,
    /// An axis with no profile is normal.
    pub axes: Vec<Option<Box<Profile>>>,
    /// The share of all points that each of [`FAMILIES`] should get.
    pub shares: [f64; 2],
}

impl Component {
    /// The radius at a value of u.
    pub(crate) fn radius_at(axes: usize, u: f64) -> f64 {
        let root = (axes as f64).sqrt();
        root * crate::math::exp((u / root).clamp(-FARTHEST, FARTHEST))
    }

    /// The inverse of [`radius_at`](Self::radius_at), from the square of the radius.
    #[inline(always)]
    pub(crate) fn u_at<T: Lanes>(axes: usize, square: T) -> T {
        let ratio = (square * (axes as f64).recip()).within(f64::MIN_POSITIVE, f64::MAX);
        ln_of_normal(ratio) * ((axes as f64).sqrt() / 2.0)
    }

    /// Turns groups of points in the cube, with one spare axis, into draws in open coordinates.
    pub(super) fn draw(&self, family: Family, cube: &[Lane], drawn: &mut [Lane]) {
        let (axes, root) = (self.axes.len(), (self.axes.len() as f64).sqrt());
        let groups = cube.chunks_exact(axes + 1).zip(drawn.chunks_exact_mut(axes));
        vectorised!(simd => for (cube, group) in groups {
            let mut square = splat(simd, f64::MIN_POSITIVE);
            // The radius takes the first axis, where a sequence is at its best.
            let coordinates = &cube[usize::from(family == Family::Radial)..];
            for ((lane, s), profile) in group.iter_mut().zip(coordinates).zip(&self.axes) {
                let s = s.get(simd);
                let w = match profile {
                    Some(profile) if family == Family::Product => profile.quantile(simd, s),
                    _ => {
                        let gap = (splat(simd, 1.0) - s.abs()).max(splat(simd, f64::EPSILON));
                        normal::magnitude(simd, gap).copysign(s)
                    }
                };
                square += w * w;
                lane.set(w);
            }
            if family == Family::Radial {
                let u = self.radius.quantile(simd, cube[0].get(simd)) * root.recip();
                let factor = exp_within_range(u.within(-FARTHEST, FARTHEST)) * root / square.sqrt();
                group.iter_mut().for_each(#[inline(always)] |lane| lane.set(lane.get(simd) * factor));
            }
        });
        self.frame.place(drawn);
    }

    /// The points in its standard coordinates.
    pub(crate) fn standardised(&self, block: &Block) -> Block {
        let mut standard = block.clone();
        self.frame.standardise(&mut standard);
        vectorised!(simd => for lane in &mut standard.lanes {
            lane.set(lane.get(simd).within(-LARGEST_COORDINATE, LARGEST_COORDINATE));
        });
        standard
    }

    /// The logarithm of a law's density in standard coordinates.
    pub(crate) fn ln_densities(&self, family: Family, standard: &Block) -> Vec<f64> {
        let axes = self.axes.len();
        if family == Family::Radial {
            let (mut all, d) = (standard.squares(), axes as f64);
            // The sphere of radius r has an area of 2 π^(d/2) r^(d−1) / Γ(d/2), and du = √d dr / r.
            let constant = libm::lgamma(d / 2.0)
                - std::f64::consts::LN_2
                - d / 2.0 * libm::log(std::f64::consts::PI * d)
                + libm::log(d) / 2.0;
            vectorised!(simd => for lanes in vectors(&mut all) {
                let u = Self::u_at(axes, load(simd, lanes));
                (self.radius.ln_density(simd, u) - u * d.sqrt() + constant).store_array(lanes);
            });
            return all;
        }
        let mut all = standard.filled(0.0);
        vectorised!(simd => for (group, sums) in standard.lanes.chunks_exact(axes).zip(vectors(&mut all)) {
            let mut sum = splat(simd, 0.0);
            for (lane, profile) in group.iter().zip(&self.axes) {
                let w = lane.get(simd);
                sum += match profile {
                    Some(profile) => profile.ln_density(simd, w),
                    None => w * w * -0.5 - LN_ROOT_TAU,
                };
            }
            sum.store_array(sums);
        });
        all
    }
}
