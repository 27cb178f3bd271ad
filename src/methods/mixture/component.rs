//! One component of the mixture: a frame, and two families of density in its standard coordinates.
//!
//! A product of one marginal for each axis fits skewed, truncated and separable modes. A radial
//! density, which is spherically symmetric, fits cusps, poles, balls and Student's tails.

use std::f64::consts::{LN_2, PI};

use super::profile::Profile;
use crate::domain::{Block, Frame, LN_ROOT_TAU, Lane, normal};
use crate::math::{Lanes, exp, exp_within_range, ln, ln_of_normal, multiply_in_logs};
use crate::simd::*;

/// Radii stay within e^±this of the typical one, so that their squares are normal floats.
const FARTHEST: f64 = 100.0;
/// Standard coordinates are capped at this, so that the sum of their squares is finite.
const LARGEST_COORDINATE: f64 = 1e130;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Family {
    Radial,
    Product,
}

pub(super) const FAMILIES: [Family; 2] = [Family::Radial, Family::Product];

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Component {
    pub frame: Frame,
    /// The profile of u, where the radius is √d exp(u / √d). For a normal density, u is about
    /// equally wide in any dimension d.
    pub radius: Box<Profile>,
    /// An axis with no profile is normal.
    pub axes: Vec<Option<Box<Profile>>>,
    /// The share of all points that each of [`FAMILIES`] should get.
    pub shares: [f64; 2],
}

impl Component {
    /// The radius at a value of u.
    pub(super) fn radius_at(axes: usize, u: f64) -> f64 {
        let root = (axes as f64).sqrt();
        root * exp((u / root).clamp(-FARTHEST, FARTHEST))
    }

    /// The inverse of [`radius_at`](Self::radius_at), from the square of the radius.
    #[inline(always)]
    pub(super) fn u_at<T: Lanes>(axes: usize, square: T) -> T {
        let ratio = (square * (axes as f64).recip()).within(f64::MIN_POSITIVE, f64::MAX);
        ln_of_normal(ratio) * ((axes as f64).sqrt() / 2.0)
    }

    /// Fills some groups of a block with draws. `rows` has their coordinates in the cube, with one spare
    /// axis, and is overwritten.
    pub(super) fn draw(&self, family: Family, rows: &mut [&mut [f64]], drawn: &mut [Lane]) {
        let (axes, root) = (self.axes.len(), (self.axes.len() as f64).sqrt());
        if family == Family::Product {
            for (row, profile) in rows.iter_mut().zip(&self.axes) {
                match profile {
                    Some(profile) => profile.quantiles(row),
                    None => normal::tabulated_quantiles(row),
                }
            }
            Lane::interleave(&rows[..axes], drawn);
        } else if let [radii, directions @ ..] = rows {
            // The radius takes the first axis, where a Sobol sequence is most even.
            self.radius.quantiles(radii);
            directions.iter_mut().for_each(|row| normal::tabulated_quantiles(row));
            Lane::interleave(directions, drawn);
            vectorised!(simd => {
                for lanes in vectors(radii) {
                    let ln_ratio = (load(simd, lanes) * root.recip()).within(-FARTHEST, FARTHEST);
                    (exp_within_range(ln_ratio) * root).store_array(lanes);
                }
                for (group, radii) in drawn.chunks_exact_mut(axes).zip(vectors(radii)) {
                    let mut square = splat(simd, f64::MIN_POSITIVE);
                    for lane in &*group {
                        square += lane.get(simd) * lane.get(simd);
                    }
                    let factor = load(simd, radii) / square.sqrt();
                    for lane in group {
                        lane.set(lane.get(simd) * factor);
                    }
                }
            });
        }
        self.frame.place(drawn);
    }

    /// The points in its standard coordinates.
    pub(super) fn standardised(&self, block: &Block) -> Block {
        let mut standard = block.clone();
        self.frame.standardise(&mut standard);
        vectorised!(simd => for lane in &mut standard.lanes {
            lane.set(lane.get(simd).within(-LARGEST_COORDINATE, LARGEST_COORDINATE));
        });
        standard
    }

    /// The logarithm of a family's density in standard coordinates.
    pub(super) fn ln_densities(&self, family: Family, standard: &Block) -> Vec<f64> {
        let (axes, d) = (self.axes.len(), self.axes.len() as f64);
        let (mut logs, mut divisors) = (standard.filled(0.0), standard.filled(1.0));
        if family == Family::Radial {
            // The sphere of radius r has an area of 2 π^(d/2) r^(d−1) / Γ(d/2), and du = √d dr / r.
            let constant = libm::lgamma(d / 2.0) - LN_2 - d / 2.0 * ln(PI * d) + ln(d) / 2.0;
            let mut us = standard.squares();
            vectorised!(simd => for (us, logs) in vectors(&mut us).iter_mut().zip(vectors(&mut logs)) {
                let u = Self::u_at(axes, load(simd, us));
                u.store_array(us);
                (u * -d.sqrt() + constant).store_array(logs);
            });
            self.radius.multiply(&mut us, &mut logs, &mut divisors);
        } else {
            let mut row = standard.filled(0.0);
            vectorised!(simd => for (group, logs) in standard.lanes.chunks_exact(axes).zip(vectors(&mut logs)) {
                let mut sum = splat(simd, 0.0);
                for (lane, profile) in group.iter().zip(&self.axes) {
                    if profile.is_none() {
                        sum += lane.get(simd) * lane.get(simd) * -0.5 - LN_ROOT_TAU;
                    }
                }
                sum.store_array(logs);
            });
            for (axis, profile) in self.axes.iter().enumerate() {
                if let Some(profile) = profile {
                    standard.write_axis(axis, &mut row);
                    profile.multiply(&mut row, &mut logs, &mut divisors);
                }
            }
        }
        multiply_in_logs(&mut logs, -1.0, &divisors);
        logs
    }
}
