//! Early tests for a noisy integrand, of three evaluations each. Cells would show noise too, but
//! only after spending much of a small budget.

use super::Line;
use super::Partition;
use super::cell::{Cell, INDIVISIBLE};
use super::endpoint_scan::EndpointScan;
use super::error_budget::LOST_DIGITS;
use super::fit::Fit;
use super::noise::RESOLVED_BY;
use super::span::Span;
use super::task::Task;

/// Above this budget, what cells spend on finding noise hardly matters.
const MOST_SCREENED: u64 = 4_000;
/// The pairs of a test are this many times closer than the budget could space all its points. They
/// then differ only by noise, or by waves that no cells could afford.
const SCREEN_CLOSENESS: f64 = 32.0;
/// A 0-or-1 integrand with even odds passes one outlier check in four, so this many nodes get one.
const MOST_NODE_CHECKS: usize = 3;

impl EndpointScan {
    /// The nodes that break a run of one value from the scan's start, as a simulation's hits do. A
    /// formula that loses its digits has left that value by then.
    fn odd_nodes(&self, line: &Line) -> impl Iterator<Item = usize> {
        let profile = &self.profiles[0];
        let count = |value: &f64| profile.iter().filter(|node| node.value == *value).count();
        let usual = profile.iter().take(2).map(|node| node.value).find(|value| count(value) > 1);
        let is_usual = move |node: usize| profile.get(node).map(|node| node.value) == usual;
        (0..usual.map_or(0, |_| profile.len())).filter(move |&node| {
            !is_usual(node)
                && (is_usual(node.wrapping_sub(1)) || is_usual(node + 1))
                && profile[node].distance > INDIVISIBLE * line.spacing(self.xs[node])
        })
    }
}

impl Partition {
    /// Whether there are no cells yet, and plain sampling would serve if the integrand is noise.
    fn is_screening(&self, line: &Line) -> bool {
        self.cells.is_empty()
            && (line.ends[1] - line.ends[0]).is_finite()
            && !line.is_normal
            && self.totals.len() == 1
    }

    /// Three nodes that lie far apart, with their scans.
    fn far_apart(&self) -> [(&EndpointScan, usize); 3] {
        let (first, last) = (&self.scans[0], &self.scans[self.scans.len() - 1]);
        [(first, 0), (first, 1), (last, 1)].map(|(scan, node)| (scan, node.min(scan.xs.len() - 1)))
    }

    /// The range of the values at all nodes, unless one is not finite, or they differ by no more
    /// than cancellation might cause. Only cells allow for those.
    fn spread_of_nodes(&self, line: &Line) -> Option<f64> {
        let nodes = self.scans.iter().flat_map(|scan| scan.profiles[0].iter());
        let (low, high) = nodes.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), node| {
            (node.value.min(low), node.value.max(high))
        });
        let least = LOST_DIGITS * line.epsilon.sqrt() * high.max(-low);
        let is_finite = self.scans.iter().all(|scan| scan.profiles[0].bad.is_none());
        Some(high - low).filter(|&height| is_finite && height.is_finite() && height > least)
    }

    /// The points just beside three of the first nodes, to be evaluated in the same round.
    pub(super) fn screen(&self, line: &Line) -> Option<Task> {
        let is_first = self.spent == 0 && self.planned <= MOST_SCREENED && self.is_screening(line);
        let beside = |(scan, node): (&EndpointScan, usize)| {
            scan.xs[node]
                + (scan.xs[0] - scan.anchor) / (SCREEN_CLOSENESS / 2.0 * self.planned as f64)
        };
        is_first.then(|| Task::Screen(self.far_apart().map(beside)))
    }

    /// One pair that differs may lie across a jump or a peak, but two show noise.
    pub(super) fn judge_screen(&mut self, line: &Line, values: &[f64]) {
        let Some(height) = self.spread_of_nodes(line) else { return };
        let nodes = self.far_apart().map(|(scan, node)| scan.profiles[0][node].value);
        let gaps = nodes.iter().zip(values).map(|(node, value)| (node - value).abs());
        if gaps.filter(|gap| gap.is_finite() && RESOLVED_BY * gap > height).count() > 1 {
            self.see_outlier(0, height * line.density(0.0));
        }
    }

    /// The outlier check of the next odd node.
    pub(super) fn check_odd_node(&mut self, line: &Line) -> Option<Task> {
        if !self.is_screening(line)
            || self.scans[0].profiles.is_empty()
            || self.checked_nodes == MOST_NODE_CHECKS
        {
            return None;
        }
        let odd =
            self.scans.iter().flat_map(|scan| scan.odd_nodes(line).map(move |node| (scan, node)));
        let (scan, node) = { odd }.nth(self.checked_nodes)?;
        let sizes = [scan.profiles[0][node].value, self.spread_of_nodes(line)?];
        let task = Task::outlier_check(line, self.inner_ends(line)?, 0, scan.xs[node], sizes);
        self.checked_nodes += 1;
        Some(task)
    }

    /// The outermost points that the scans to the bounds may reach.
    fn inner_ends(&self, line: &Line) -> Option<[f64; 2]> {
        let limit = |end: f64| Some(self.scans.iter().find(|scan| scan.anchor == end)?.limit(line));
        Some([limit(line.ends[0])?, limit(line.ends[1])?])
    }

    /// Replaces the scans by one cell with no polynomial, which leaves plain stratified sampling.
    pub(super) fn leave_to_sampling(&mut self, line: &Line) {
        let Some(ends) = self.inner_ends(line) else { return };
        let cell = self.cells.add(Cell::new(line, Span::linear(ends), 0));
        self.cells.fits_mut(cell)[0] = Fit::unfitted(self.outliers[0] * (ends[1] - ends[0]));
        self.scans.clear();
    }
}
