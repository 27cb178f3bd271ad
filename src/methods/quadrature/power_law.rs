//! One output along an endpoint scan: its mass at each node, and the power law that it follows.

use std::ops::{Deref, Range};

use super::Line;
use super::chebyshev::NODES;
use crate::math::{exp, ln, ln_of_normal};
use crate::simd::*;

/// Mass that falls more slowly than this power of the distance is not seen to converge.
pub(super) const LEAST_DECAY: f64 = 0.02;
/// An integrand that still rises by this factor between nodes is too steep for a linear cell.
const STEEP_RISE: f64 = 2.0;

#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct ScanNode {
    /// From the anchor.
    pub distance: f64,
    pub value: f64,
    /// The size of the integral for each factor of e in the distance, or zero if it is not finite.
    pub mass: f64,
    /// From the node before: the factors of e, and the exponent at which the mass falls. That is
    /// NaN or infinite where the mass vanishes or changes sign.
    pub gap: f64,
    pub decay: f64,
}

/// By bits, so that a checkpoint with a NaN in it equals itself.
impl PartialEq for ScanNode {
    fn eq(&self, other: &Self) -> bool {
        let bits =
            |own: &Self| [own.distance, own.value, own.mass, own.gap, own.decay].map(f64::to_bits);
        bits(self) == bits(other)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Profile {
    pub nodes: Vec<ScanNode>,
    /// The node with the most mass, and the first that is not finite.
    pub heaviest: usize,
    pub bad: Option<usize>,
}

impl Deref for Profile {
    type Target = [ScanNode];

    fn deref(&self) -> &[ScanNode] {
        &self.nodes
    }
}

impl Profile {
    /// Adds `count` nodes, up to 16, with these values at `xs`.
    pub(super) fn extend(
        &mut self,
        line: &Line,
        anchor: f64,
        xs: &[f64],
        values: &[f64],
        count: usize,
    ) {
        const SPARE: &str = "a round's rows have 16 places to spare";
        let signed = |node: &ScanNode| {
            if node.value.is_finite() { node.mass.copysign(node.value) } else { f64::NAN }
        };
        let (mut distances, mut masses) = ([1.0; NODES + 1], [f64::NAN; NODES + 1]);
        if let Some(last) = self.last() {
            (distances[0], masses[0]) = (last.distance, signed(last));
        }
        let (mut gaps, mut decays) = ([0.0; NODES], [0.0; NODES]);
        let (xs, padded): (&[f64; NODES], &[f64; NODES]) =
            (xs.first_chunk().expect(SPARE), values.first_chunk().expect(SPARE));
        let values = &values[..count];
        vectorised!(_ => {
            for node in 0..NODES {
                distances[node + 1] = (xs[node] - anchor).abs();
                masses[node + 1] = padded[node] * (distances[node + 1] * line.density(xs[node]));
            }
            for node in 0..NODES {
                gaps[node] = ln_of_normal(distances[node] / distances[node + 1]).abs();
                decays[node] = ln(masses[node] / masses[node + 1]) / gaps[node];
            }
        });
        let first = self.len();
        self.nodes.reserve(count);
        let mut most = self.get(self.heaviest).map_or(0.0, |node| node.mass);
        for (node, &value) in values.iter().enumerate().take(NODES) {
            let mass = if value.is_finite() {
                masses[node + 1].abs()
            } else {
                self.bad.get_or_insert(first + node);
                0.0
            };
            if mass > most {
                (self.heaviest, most) = (first + node, mass);
            }
            let (distance, gap, decay) = (distances[node + 1], gaps[node], decays[node]);
            self.nodes.push(ScanNode { distance, value, mass, gap, decay });
        }
    }

    fn heaviest_of(&self, nodes: Range<usize>) -> usize {
        let first = (nodes.start, 0.0);
        let all = nodes.clone().zip(&self[nodes]);
        all.fold(
            first,
            |best, (index, node)| if node.mass > best.1 { (index, node.mass) } else { best },
        )
        .0
    }

    /// The heaviest node up to `last`.
    pub(super) fn heaviest(&self, last: usize) -> usize {
        if self.heaviest <= last { self.heaviest } else { self.heaviest_of(0..last + 1) }
    }

    pub(super) fn most_mass(&self, nodes: Range<usize>) -> f64 {
        self[self.heaviest_of(nodes)].mass
    }

    /// The factors of e from one node to a later one.
    pub(super) fn e_folds(&self, from: usize, to: usize) -> f64 {
        self[from + 1..=to].iter().map(|node| node.gap).sum()
    }

    /// How much the exponent changes at a node that has one on either side.
    pub(super) fn drift(&self, node: usize) -> f64 {
        (self[node + 1].decay - self[node].decay).abs()
    }

    /// The integral beyond a node, and its error if the exponent goes on drifting as it did.
    pub(super) fn extrapolated(&self, node: usize) -> (f64, f64) {
        let ScanNode { value, mass, gap, decay, .. } = self[node];
        if !(LEAST_DECAY..f64::INFINITY).contains(&decay) {
            return (0.0, mass);
        }
        let share = self.drift(node - 1) / decay * (1.0 + 2.0 / (gap * decay));
        ((mass / decay).copysign(value), mass / decay * share.min(1.0))
    }

    /// Whether the mass has stopped falling by node `last`. It looks at three nodes at a time,
    /// since an oscillating integrand may vanish at any one.
    pub(super) fn stalls_by(&self, last: usize) -> bool {
        last >= 5 && {
            let (early, late) =
                (self.most_mass(last - 5..last - 2), self.most_mass(last - 2..last + 1));
            early > 0.0 && late > early * exp(-LEAST_DECAY * self.e_folds(last - 3, last))
        }
    }

    /// The node, up to `last`, beyond which the integrand no longer rises steeply, so that a linear
    /// cell may fit it. Nodes farther out than `top` only set the height to rise from.
    pub(super) fn end_of_rise(&self, top: f64, last: usize) -> usize {
        let (mut end, mut height) = (0, 0.0);
        for (index, ScanNode { distance, mass, .. }) in self[..=last].iter().enumerate() {
            let is_near = *distance < top;
            if *mass > if is_near { STEEP_RISE * height } else { height } * distance {
                (end, height) = (if is_near { index } else { 0 }, mass / distance);
            }
        }
        if end + 1 >= last && end > 0 { last } else { end }
    }
}
