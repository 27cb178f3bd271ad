//! An endpoint scan: samples at geometrically shrinking distances from a bound or a pole, or at
//! growing ones towards infinity.
//!
//! They show the integrand's scale, the power law that it follows, and where its formula breaks
//! down. Cells cover the range up to the last node that can be trusted. The tail beyond that is
//! extrapolated, and its error goes into the error budget.

use std::ops::Range;

use smallvec::smallvec;

use super::Line;
use super::Totals;
use super::audit::KeptValues;
use super::cancellation::Truncation;
use super::cell::{Spans, graded};
use super::chebyshev::NODES;
use super::noise_law::NoiseLaw;
use super::power_law::{LEAST_DECAY, Profile, ScanNode};
use super::span::Span;
use crate::math::{exp, ln};
use crate::simd::*;

/// The first nodes reach this share of the rounding error, where a bounded integrand's tail is
/// negligible.
const FIRST_DEPTH: f64 = 1.0 / 16.0;
/// Each extension goes this many times as deep in the logarithm, so three of them reach the end of
/// `f64`.
const DEEPENING: f64 = 3.0;
/// A pole that lies slightly off its anchor has up to this many times the error that the drift of
/// its exponent shows.
const DISPLACED_POLE: f64 = 4.0;
/// The least relative error of an extrapolated tail, since no sample checks it.
const LEAST_TAIL_ERROR: f64 = 1.0 / 16.0;
/// Mass that is still constant at this power of the largest float has no scale of its own to end
/// at.
const BEYOND_ANY_SCALE: f64 = 0.2;
/// The last node before x² overflows lies within these powers of the largest float.
const SQUARE_OVERFLOWS: Range<f64> = 0.43..0.52;
/// A linear cell resolves mass or a rise whose distance is within this factor of the first node's.
const LINEAR_REACH: f64 = 32.0;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct EndpointScan {
    pub anchor: f64,
    /// Whether it leads away from the anchor, to infinity.
    pub is_outward: bool,
    /// Whether the anchor is a pole that was found, and not a bound or zero.
    pub is_at_pole: bool,
    /// The first is where it meets the rest of the range.
    pub xs: Vec<f64>,
    /// One for each output, once the first nodes have their values.
    pub profiles: Vec<Profile>,
    /// Up to this node, whatever looked like cancellation was not.
    pub cleared: usize,
    /// Where it ends early because of cancellation.
    pub truncation: Option<Truncation>,
    /// The node from which a polynomial is yet to be tried in place of the truncation's power law.
    pub to_extrapolate: Option<usize>,
    /// The outputs that cancellation rounds to zero, with no power law to extrapolate.
    pub flushed: Vec<usize>,
    /// For each output, the rounding noise that was last measured. Empty unless a formula cancels.
    pub noise: Vec<Option<NoiseLaw>>,
    /// For each output, what that noise adds if the cells go on through it. Empty if they do not.
    pub noise_in_cells: Vec<f64>,
}

/// One output's extrapolated integral beyond the last nodes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Tail {
    pub integral: f64,
    pub error: f64,
    /// Whether it may be far larger than that: it may diverge, or rest on a formula that has
    /// failed.
    pub is_unbounded: bool,
    /// If the cells end because of rounding noise, the most that it adds to a value's mass there.
    pub noise: f64,
}

impl EndpointScan {
    /// From `first` to the anchor, or away from it.
    pub(super) fn new(anchor: f64, first: f64, is_outward: bool, is_at_pole: bool) -> Self {
        let mut xs = Vec::with_capacity(NODES);
        xs.push(first);
        Self {
            anchor,
            is_outward,
            is_at_pole,
            xs,
            profiles: Vec::new(),
            cleared: 0,
            truncation: None,
            to_extrapolate: None,
            flushed: Vec::new(),
            noise: Vec::new(),
            noise_in_cells: Vec::new(),
        }
    }

    /// The farthest that it can go.
    pub(super) fn limit(&self, line: &Line) -> f64 {
        let sign = (self.xs[0] - self.anchor).signum();
        match line.next(self.anchor, sign) {
            _ if self.is_outward => line.rounded(sign * line.farthest()),
            next if self.anchor != 0.0 && (next - self.anchor).abs() >= line.spacing(0.0) => next,
            _ => line.rounded(self.anchor + sign * line.spacing(0.0)),
        }
    }

    /// Adds nodes until `count` await their values, or there is no room for more.
    pub(super) fn extend(&mut self, line: &Line, count: usize) {
        let (limit, last) = (self.limit(line), self.xs.len() - 1);
        let (start, way) = (self.xs[last] - self.anchor, if self.is_outward { 1.0 } else { -1.0 });
        let wanted = match self.profiles.first() {
            None => -ln(FIRST_DEPTH * line.epsilon),
            Some(profile) => (DEEPENING - 1.0) * profile.e_folds(0, last),
        };
        let room = (ln((limit - self.anchor).abs()) - ln(start.abs())).abs();
        let (steps, mut xs) = (count - usize::from(last == 0), [0.0; NODES]);
        let (depth, step, anchor) = (way * wanted.min(room), (steps as f64).recip(), self.anchor);
        vectorised!(_ => for (x, node) in xs.iter_mut().zip(1u8..) {
            // The first nodes are densest near the start, where most integrands have their scale.
            let share = f64::from(node) * step;
            *x = anchor + start * exp(depth * if last == 0 { share * share.sqrt() } else { share });
        });
        if room <= wanted {
            xs[steps - 1] = limit;
        }
        let (onward, mut reached) = (start.signum() * way, self.xs[last]);
        for x in xs[..steps].iter().map(|&x| line.rounded(x)) {
            if onward * x > onward * reached && onward * limit >= onward * x {
                self.xs.push(x);
                reached = x;
            }
        }
    }

    /// The last node that cells are to cover. A non-finite value ends the scan only within `sliver`
    /// of the anchor.
    pub(super) fn last(&self, sliver: f64) -> usize {
        let before_non_finite = |profile: &Profile| {
            let ScanNode { distance, value, .. } = profile[profile.bad?];
            let is_ignorable =
                !self.is_outward && distance <= sliver && !(self.is_at_pole && value.is_nan());
            profile.bad?.checked_sub(1).filter(|_| is_ignorable)
        };
        let ends = self
            .profiles
            .iter()
            .filter_map(before_non_finite)
            .chain(self.truncation.as_ref().map(|truncation| truncation.node));
        ends.min().unwrap_or(self.xs.len() - 1)
    }

    /// Whether more nodes could find mass: its last has some, or none has been found anywhere, or
    /// it has yet to pass the scale that another scan found.
    pub(super) fn is_short(&self, line: &Line, totals: &[Totals], sliver: f64) -> bool {
        let (last, mut both) = (self.xs.len() - 1, self.profiles.iter().zip(totals));
        (both.any(|(profile, total)| profile[last].mass > total.negligible(line))
            || totals.iter().all(|total| total.size == 0.0)
            || !self.is_outward && (self.xs[last] - self.anchor).abs() > sliver)
            && self.last(sliver) == last
            && self.xs[last] != self.limit(line)
    }

    /// What lies beyond node `last`.
    pub(super) fn tail(
        &self,
        line: &Line,
        kept: &[KeptValues],
        last: usize,
        output: usize,
        total: &Totals,
    ) -> Tail {
        let profile = &self.profiles[output];
        let ScanNode { distance, value, mass, decay, .. } = profile[last];
        let mut tail = match &self.truncation {
            Some(truncation) if (truncation.node, truncation.output) == (last, output) => {
                truncation.tail
            }
            _ if last == 0 || mass <= total.negligible(line) => {
                let integral = if self.is_outward { 0.0 } else { mass.copysign(value) };
                Tail {
                    integral,
                    error: mass,
                    is_unbounded: self.ends_by_overflow(line, profile, total),
                    ..Tail::default()
                }
            }
            _ => {
                let (integral, error) = profile.extrapolated(last);
                let least = LEAST_TAIL_ERROR
                    * integral.abs()
                    * (LEAST_TAIL_ERROR.recip() * (1.0 - decay).abs()).min(1.0);
                let is_unbounded = mass > total.rounding(line) && profile.stalls_by(last);
                Tail {
                    integral,
                    error: error.max(if self.is_outward {
                        LEAST_TAIL_ERROR * integral.abs()
                    } else {
                        least
                    }),
                    is_unbounded,
                    ..Tail::default()
                }
            }
        };
        tail.noise = self.truncation.as_ref().map_or(0.0, |_| self.noise_at(output, distance)[1]);
        if self.anchor != 0.0 && !self.is_outward && (LEAST_DECAY..1.0).contains(&decay) {
            // A pole may lie anywhere within a float of its anchor, unless the nodes follow their
            // power law right up to it.
            let floats = distance / (self.limit(line) - self.anchor).abs();
            let within_a_float = (1.0 - decay) * tail.integral.abs() * exp(-decay * ln(floats));
            tail.error = tail.error.max(if floats > 1.0 {
                within_a_float
            } else {
                within_a_float.min(DISPLACED_POLE * profile.extrapolated(last).1)
            });
        }
        // An output's own truncation already allows for what lies beyond it, and nothing after its
        // own non-finite value is trusted.
        let is_own_end = self
            .truncation
            .as_ref()
            .is_some_and(|truncation| (truncation.node, truncation.output) == (last, output))
            || profile.bad == Some(last + 1);
        if last + 1 < self.xs.len() && !is_own_end {
            tail.error +=
                self.unexplained(line, kept, (output, last), self.power_law(output, last));
        }
        tail.error += self.noise_in_cells.get(output).unwrap_or(&0.0);
        if self.is_at_pole && decay > 1.0 - LEAST_DECAY {
            // What passed for a pole is a jump, which may lie on either side of its anchor.
            tail.error = tail.error.max(mass);
        }
        if line.is_normal && line.ends.contains(&self.anchor) {
            // The normal's range goes on beyond where its density underflows.
            tail.error += mass / distance;
        }
        tail
    }

    /// Whether mass that showed no sign of converging vanishes just where a denominator would
    /// overflow, as that of x / (1 + x²) does.
    fn ends_by_overflow(&self, line: &Line, profile: &Profile, total: &Totals) -> bool {
        let has_mass = |node: &ScanNode| node.mass > total.rounding(line);
        self.is_outward
            && profile.iter().rposition(has_mass).is_some_and(|last| {
                let power = ln(profile[last].distance) / ln(line.farthest());
                let is_constant = profile[last].decay.abs() < LEAST_DECAY;
                profile.stalls_by(last)
                    && if is_constant {
                        power > BEYOND_ANY_SCALE
                    } else {
                        SQUARE_OVERFLOWS.contains(&power)
                    }
            })
    }

    /// The node up to `last` that holds the largest share of any output, or the first if none
    /// matters.
    pub(super) fn heaviest(&self, last: usize, totals: &[Totals]) -> usize {
        let mut best = (0, f64::EPSILON);
        for (profile, total) in self.profiles.iter().zip(totals) {
            let node = profile.heaviest(last);
            if profile[node].mass > best.1 * total.size {
                best = (node, profile[node].mass / total.size);
            }
        }
        best.0
    }

    /// The first cells up to node `last`. They are logarithmic and graded from the `heaviest` where
    /// the integrand has a scale of its own or is singular, and linear where it is flat.
    pub(super) fn spans(&self, line: &Line, heaviest: usize, last: usize) -> Spans {
        let between =
            |from: usize, to: usize, anchor| Span::between(self.xs[from], self.xs[to], anchor);
        let graded_to = |to: usize| {
            let span = between(0, to, Some(self.anchor));
            graded(line, &span, span.coordinate(self.xs[heaviest]))
        };
        if self.is_outward {
            return graded_to(last);
        }
        let top = self.profiles[0][0].distance / LINEAR_REACH;
        let flat_from = self
            .profiles
            .iter()
            .fold(heaviest, |flat_from, profile| flat_from.max(profile.end_of_rise(top, last)));
        if self.profiles[0][flat_from].distance >= top {
            return smallvec![between(0, last, None)];
        }
        let mut spans = graded_to(flat_from);
        spans.push(between(flat_from, last, None));
        spans
    }

    /// The nodes up to `last` within a span, with the nearest beyond each end that has none on it.
    pub(super) fn nodes_around(&self, span: &Span, last: usize) -> Range<usize> {
        let onward = (self.xs[last] - self.xs[0]).signum();
        let [near, far] = if onward > 0.0 { span.ends } else { [span.ends[1], span.ends[0]] };
        let first = self.xs[..last].partition_point(|x| onward * x <= onward * near);
        first.saturating_sub(1)..self.xs[..last].partition_point(|x| onward * x < onward * far) + 1
    }
}
