//! Looks for noise that take three evaluations each. Cells would show it too, but only once they had
//! spent much of a small budget.

use super::cell::{Cell, GRAIN};
use super::fit::Fit;
use super::ladder::Ladder;
use super::noise::RESOLVED_BY;
use super::rounding::LOST_DIGITS;
use super::task::Task;
use super::{Survey, Witness};
use crate::transform::{Line, Span};

/// A larger budget hardly feels what cells spend on noise that touches every sample.
const MOST_SCREENED: u64 = 4_000;
/// Points that are this many times closer than the budget could put them all differ only in noise,
/// or in waves that no cells could afford.
const CLOSER: f64 = 32.0;
/// Even odds of a hit pass one look in four for a feature, so this many rungs get one.
const MOST_LOOKS: usize = 3;

impl Ladder {
    /// The rungs that break a run of one value from the top, as a simulation's hits do. A formula
    /// that loses its digits has left that value by then.
    fn odd_rungs(&self, line: &Line) -> impl Iterator<Item = usize> {
        let profile = &self.profiles[0];
        let count = |value: &f64| profile.iter().filter(|rung| rung.value == *value).count();
        let usual = profile.iter().take(2).map(|rung| rung.value).find(|value| count(value) > 1);
        let is_usual = move |rung: usize| profile.get(rung).map(|rung| rung.value) == usual;
        (0..usual.map_or(0, |_| profile.len())).filter(move |&rung| {
            !is_usual(rung)
                && (is_usual(rung.wrapping_sub(1)) || is_usual(rung + 1))
                && profile[rung].distance > GRAIN * line.spacing(self.xs[rung])
        })
    }
}

impl Survey {
    /// Whether plain sampling would serve if there is noise.
    fn is_screened(&self, line: &Line) -> bool {
        (line.ends[1] - line.ends[0]).is_finite() && !line.is_normal && self.stocks.len() == 1
    }

    /// Whether that is so, and there are only ladders so far.
    fn is_screening(&self, line: &Line) -> bool {
        self.cells.is_empty() && self.is_screened(line)
    }

    /// Three rungs that lie far apart, with their ladders.
    fn far_apart(&self) -> [(&Ladder, usize); 3] {
        let (first, last) = (&self.ladders[0], &self.ladders[self.ladders.len() - 1]);
        [(first, 0), (first, 1), (last, 1)]
            .map(|(ladder, rung)| (ladder, rung.min(ladder.xs.len() - 1)))
    }

    /// The range of the values at all rungs, unless one is not finite, or they differ by no more than
    /// lost digits might. Only cells allow for those.
    fn spread_of_rungs(&self, line: &Line) -> Option<f64> {
        let values =
            self.ladders.iter().flat_map(|ladder| ladder.profiles[0].iter().map(|rung| rung.value));
        let [low, high] = [f64::min, f64::max].map(|end| values.clone().fold(f64::NAN, end));
        let least = LOST_DIGITS * line.epsilon.sqrt() * high.max(-low);
        let is_finite = self.ladders.iter().all(|ladder| ladder.profiles[0].void.is_none());
        Some(high - low).filter(|&height| is_finite && height.is_finite() && height > least)
    }

    /// The look just beside three of the first rungs, to follow them in their round.
    pub(super) fn screen(&self, line: &Line) -> Option<Task> {
        let is_first = self.spent == 0 && self.planned <= MOST_SCREENED && self.is_screening(line);
        let beside = |(ladder, rung): (&Ladder, usize)| {
            ladder.xs[rung] + (ladder.xs[0] - ladder.anchor) / (CLOSER / 2.0 * self.planned as f64)
        };
        is_first.then(|| Task::Screen(self.far_apart().map(beside)))
    }

    /// One pair that differs may lie across a jump or a peak, but two show noise.
    pub(super) fn judge_screen(&mut self, line: &Line, values: &[f64]) {
        let Some(height) = self.spread_of_rungs(line) else { return };
        let rungs = self.far_apart().map(|(ladder, rung)| ladder.profiles[0][rung].value);
        let gaps = rungs.iter().zip(values).map(|(rung, value)| (rung - value).abs());
        if gaps.filter(|gap| gap.is_finite() && RESOLVED_BY * gap > height).count() > 1 {
            self.see_outlier(0, height * line.density(0.0));
        }
    }

    /// The look beside the next odd rung.
    pub(super) fn look_at_a_rung(&mut self, line: &Line) -> Option<Task> {
        if !self.is_screening(line)
            || self.ladders[0].profiles.is_empty()
            || self.looks == MOST_LOOKS
        {
            return None;
        }
        let odd = self
            .ladders
            .iter()
            .flat_map(|ladder| ladder.odd_rungs(line).map(move |rung| (ladder, rung)));
        let (ladder, rung) = { odd }.nth(self.looks)?;
        let sizes = [ladder.profiles[0][rung].value, self.spread_of_rungs(line)?];
        let task = Task::beside(line, self.inner_ends(line)?, 0, ladder.xs[rung], sizes);
        self.looks += 1;
        Some(task)
    }

    /// The look beside the first sample of a sweep that differs from all before it.
    pub(super) fn look_at_a_witness(
        &self,
        line: &Line,
        first: Witness,
        ends: [f64; 2],
    ) -> Option<Task> {
        let (Some(usual), true) = self.constants[0] else { return None };
        if !self.is_screened(line) || self.has_outliers() {
            return None;
        }
        let height = (first.value - usual).abs();
        (height.is_finite() && height > LOST_DIGITS * line.epsilon.sqrt() * usual.abs())
            .then(|| Task::beside(line, ends, 0, first.x, [first.value, height]))
    }

    /// The outermost points that the ladders to the bounds may reach.
    fn inner_ends(&self, line: &Line) -> Option<[f64; 2]> {
        let limit =
            |end: f64| Some(self.ladders.iter().find(|ladder| ladder.anchor == end)?.limit(line));
        Some([limit(line.ends[0])?, limit(line.ends[1])?])
    }

    /// Gives up the ladders for one cell with no polynomial, which leaves plain stratified sampling.
    pub(super) fn leave_to_sampling(&mut self, line: &Line) {
        let Some(ends) = self.inner_ends(line) else { return };
        let cell = self.cells.add(Cell::new(line, Span::linear(ends), 0));
        self.cells.fits_mut(cell)[0] = Fit::blank(self.outliers[0] * (ends[1] - ends[0]));
        self.ladders.clear();
    }
}
