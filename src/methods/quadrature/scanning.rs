//! The first step: runs endpoint scans to every end of the range, and turns them into unfitted
//! cells and extrapolated tails.

use smallvec::SmallVec;

use super::Line;
use super::Partition;
use super::audit::Sample;
use super::cancellation::FEWEST_NOISE_FITS;
use super::cell::Cell;
use super::chebyshev::NODES;
use super::endpoint_scan::EndpointScan;
use super::fit::Fit;
use super::non_finite::Cutoff;
use super::search::ScannedRange;
use super::span::Span;
use super::task::Task;
use crate::points::derive_key;

/// A scan adds this many nodes at a time, which fill two vectors.
const SCAN_NODES: usize = 16;
/// With less budget than this for each scan it adds half as many, to leave room for cells.
const BUDGET_FOR_A_FULL_SCAN: u64 = 100;
/// Cutting a finite range at zero takes two more scans, which a smaller budget cannot spare.
const LEAST_TO_CUT_AT_ZERO: u64 = 200;
/// Two scans meet at a random point within this share of the middle. A round number is where a
/// formula is most likely to be 0 / 0.
const MEETING_JITTER: f64 = 0.16;

/// The scans of a range. Zero counts as an end, since integrands have their scale about it.
pub(super) fn scans(line: &Line, key: u64, budget: u64) -> Vec<EndpointScan> {
    let [low, high] = line.ends;
    let has_zero = low.max(-high) < -line.spacing(0.0) / line.epsilon
        && (budget >= LEAST_TO_CUT_AT_ZERO || !line.is_finite() || (high - low).is_infinite());
    let pieces = if has_zero { &[[low, 0.0], [0.0, high]][..] } else { &[line.ends] };
    let mut scans = Vec::with_capacity(2 * pieces.len());
    for (&[low, high], label) in pieces.iter().zip(0..) {
        let jitter =
            1.0 + MEETING_JITTER * (derive_key(key, label) as i64 as f64 / i64::MAX as f64);
        let mut add = |anchor, first, is_outward| {
            scans.push(EndpointScan::new(anchor, line.rounded(first), is_outward, false));
        };
        if low.is_finite() && high.is_finite() {
            let first = low + (high - low) / 2.0 * jitter;
            add(low, first, false);
            add(high, first, false);
        } else {
            let (anchor, sign) = if low.is_finite() { (low, 1.0) } else { (high, -1.0) };
            let first = anchor + sign * anchor.abs().max(1.0) * jitter;
            add(anchor, first, false);
            add(anchor, first, true);
        }
    }
    scans
}

impl Partition {
    /// Asks for more nodes or for a measurement of noise, within `left` evaluations. If no scan
    /// needs either, they are all replaced by cells.
    pub(super) fn extend_scans(&mut self, line: &Line, budget: u64, left: u64) {
        if self.has_outliers() && self.cells.is_empty() {
            return self.leave_to_sampling(line);
        }
        if left >= NODES as u64
            && let Some(task) = self.check_odd_node(line)
        {
            return self.tasks.push(task);
        }
        let count = self.scans.len() as u64;
        let nodes =
            if budget >= count * BUDGET_FOR_A_FULL_SCAN { SCAN_NODES } else { SCAN_NODES / 2 };
        // Each scan's heaviest cell must still be fitted.
        let mut left = left.saturating_sub(count.min(2) * NODES as u64) as usize;
        self.update_scale();
        let sliver = self.sliver(line);
        for (index, scan) in self.scans.iter_mut().enumerate() {
            let known = scan.profiles.first().map_or(0, |profile| profile.len());
            let task = if let Some(node) = scan.to_extrapolate.take().filter(|_| left >= NODES) {
                Task::Extrapolation { scan: index, node }
            } else if let Some(breakdown) = scan.breakdown(line, &self.totals, left / (2 * NODES))
                && (left >= FEWEST_NOISE_FITS * NODES || scan.last_power_law(&breakdown).is_some())
            {
                if left < FEWEST_NOISE_FITS * NODES {
                    scan.truncate_unmeasured(breakdown);
                    continue;
                }
                Task::Noise { scan: index, breakdown }
            } else if known == 0 || left >= nodes && scan.is_short(line, &self.totals, sliver) {
                scan.extend(line, nodes);
                Task::Scan { scan: index, nodes: known..scan.xs.len() }
            } else {
                continue;
            };
            left = left.saturating_sub(task.len());
            self.tasks.extend((task.len() > 0).then_some(task));
        }
        self.tasks.extend(self.screen(line));
        if self.tasks.is_empty() {
            // The nodes beyond a new truncation must not count towards the scale.
            self.update_scale();
            let sliver = self.sliver(line);
            std::mem::take(&mut self.scans)
                .iter()
                .for_each(|scan| self.add_cells(line, scan, sliver));
        }
    }

    /// Until there are cells, each output's heaviest node stands for its size, and sets the scale.
    fn update_scale(&mut self) {
        if self.scans.iter().any(|scan| scan.is_at_pole) {
            return;
        }
        self.scale = 0.0;
        let lasts: SmallVec<[usize; 4]> = self.scans.iter().map(|scan| scan.last(0.0)).collect();
        for (output, total) in self.totals.iter_mut().enumerate() {
            let heaviest = self.scans.iter().zip(&lasts).filter_map(|(scan, &last)| {
                let profile = scan.profiles.get(output)?;
                Some(profile[profile.heaviest(last)])
            });
            if let Some(node) =
                heaviest.filter(|node| node.mass > 0.0).max_by(|a, b| a.mass.total_cmp(&b.mass))
            {
                (total.size, self.scale) = (node.mass, self.scale.max(node.distance));
            }
        }
    }

    fn add_cells(&mut self, line: &Line, scan: &EndpointScan, sliver: f64) {
        let last = scan.last(sliver);
        for (output, profile) in scan.profiles.iter().enumerate() {
            let (own, tail) = (
                scan.tail(line, &self.kept, last, output, &self.totals[output]),
                &mut self.tails[output],
            );
            (tail.integral, tail.error) = (tail.integral + own.integral, tail.error + own.error);
            (tail.is_unbounded, tail.noise) =
                (tail.is_unbounded | own.is_unbounded, tail.noise.max(own.noise));
            for (&x, node) in
                scan.xs[..=last].iter().zip(&profile.nodes).filter(|_| profile.bad.is_some())
            {
                self.non_finite.see(Sample { x, output, value: node.value });
            }
        }
        for &output in &scan.flushed {
            let (x, side) = (scan.xs[last], usize::from(scan.xs[last] > scan.xs[0]));
            self.flushed.push(Cutoff {
                bad: Sample { x, output, value: 0.0 },
                side,
                ignorable_from: None,
            });
        }
        let heaviest = scan.heaviest(last, &self.totals);
        for &span in scan.spans(line, heaviest, last).iter().filter(|span| span.width() > 0.0) {
            let (nodes, index) =
                (scan.nodes_around(&span, last), self.cells.add(Cell::new(line, span, 0)));
            for (fit, profile) in self.cells.fits_mut(index).iter_mut().zip(&scan.profiles) {
                *fit = Fit::unfitted(profile.most_mass(nodes.clone()));
            }
        }
        if !self.anchors.contains(&scan.anchor) {
            self.anchors.push(scan.anchor);
        }
        if scan.is_at_pole {
            let tail = Span::between(scan.anchor, scan.xs[last], None);
            self.non_finite.slivers.push(tail.ends);
        } else if last > 0 {
            self.scanned.push(ScannedRange {
                anchor: scan.anchor,
                nodes: [0, heaviest, last].map(|node| scan.xs[node]),
                is_outward: scan.is_outward,
            });
        }
    }
}
