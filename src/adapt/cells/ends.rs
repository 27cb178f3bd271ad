//! The first step of a survey: ladders to every end of the range, which leave blank cells and rims.

use smallvec::SmallVec;

use super::Survey;
use super::audit::Witness;
use super::cancellation::PROBED;
use super::cell::Cell;
use super::chebyshev::NODES;
use super::fit::Fit;
use super::ladder::Ladder;
use super::search::Territory;
use super::task::Task;
use super::voids::Cliff;
use crate::points::derive_key;
use crate::transform::{Line, Span};

/// A ladder has this many rungs at a time if each can have the budget that follows, and else half.
const RUNGS: (usize, u64) = (16, 100);
/// A smaller budget cannot spare the ladders that cutting a finite range at zero takes.
const LEAST_TO_CUT_AT_ZERO: u64 = 200;
/// Two ladders meet at a random point within this share of the middle. A round number is where a
/// formula is most likely to be 0 / 0.
const JITTER: f64 = 0.16;

/// The ladders of a range. Zero counts as an end, since integrands have their scale about it.
pub(super) fn ladders(line: &Line, key: u64, budget: u64) -> Vec<Ladder> {
    let [low, high] = line.ends;
    let has_zero = low.max(-high) < -line.spacing(0.0) / line.epsilon
        && (budget >= LEAST_TO_CUT_AT_ZERO || !line.is_finite() || (high - low).is_infinite());
    let pieces = if has_zero { &[[low, 0.0], [0.0, high]][..] } else { &[line.ends] };
    let mut ladders = Vec::with_capacity(2 * pieces.len());
    for (&[low, high], label) in pieces.iter().zip(0..) {
        let jitter = 1.0 + JITTER * (derive_key(key, label) as i64 as f64 / i64::MAX as f64);
        let mut add = |anchor, first, is_outward| {
            ladders.push(Ladder::new(anchor, line.rounded(first), is_outward, false));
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
    ladders
}

impl Survey {
    /// Asks for more rungs or for a look at some noise, within `left` evaluations. If no ladder
    /// needs either, they all give way to cells.
    pub(super) fn climb(&mut self, line: &Line, budget: u64, left: u64) {
        if self.has_outliers() && self.cells.is_empty() {
            return self.leave_to_sampling(line);
        }
        if left >= NODES as u64
            && let Some(task) = self.look_at_a_rung(line)
        {
            return self.tasks.push(task);
        }
        let count = self.ladders.len() as u64;
        let rungs = if budget >= count * RUNGS.1 { RUNGS.0 } else { RUNGS.0 / 2 };
        // Each ladder's heaviest cell must still be fitted.
        let mut left = left.saturating_sub(count.min(2) * NODES as u64) as usize;
        self.weigh_ladders();
        let sliver = self.sliver(line);
        for (index, ladder) in self.ladders.iter_mut().enumerate() {
            let known = ladder.profiles.first().map_or(0, |profile| profile.len());
            let task = if let Some(rung) = ladder.to_extrapolate.take().filter(|_| left >= NODES) {
                Task::Extrapolation { ladder: index, rung }
            } else if let Some(suspicion) = ladder.suspicion(line, &self.stocks, left / (2 * NODES))
                && (left >= PROBED.0 * NODES || ladder.last_power_law(&suspicion).is_some())
            {
                if left < PROBED.0 * NODES {
                    ladder.give_up(suspicion);
                    continue;
                }
                Task::Noise { ladder: index, suspicion }
            } else if known == 0 || left >= rungs && ladder.is_short(line, &self.stocks, sliver) {
                ladder.extend(line, rungs);
                Task::Rungs { ladder: index, rungs: known..ladder.xs.len() }
            } else {
                continue;
            };
            left = left.saturating_sub(task.len());
            self.tasks.extend((task.len() > 0).then_some(task));
        }
        self.tasks.extend(self.screen(line));
        if self.tasks.is_empty() {
            // A ladder that was given up no longer has a say in the scale.
            self.weigh_ladders();
            let sliver = self.sliver(line);
            std::mem::take(&mut self.ladders)
                .iter()
                .for_each(|ladder| self.settle(line, ladder, sliver));
        }
    }

    /// Until there are cells, each output's heaviest rung stands for its size, and sets the scale.
    fn weigh_ladders(&mut self) {
        if self.ladders.iter().any(|ladder| ladder.is_at_pole) {
            return;
        }
        self.scale = 0.0;
        let lasts: SmallVec<[usize; 4]> =
            self.ladders.iter().map(|ladder| ladder.last(0.0)).collect();
        for (output, stock) in self.stocks.iter_mut().enumerate() {
            let heaviest = self.ladders.iter().zip(&lasts).filter_map(|(ladder, &last)| {
                let profile = ladder.profiles.get(output)?;
                Some(profile[profile.heaviest(last)])
            });
            if let Some(rung) =
                heaviest.filter(|rung| rung.mass > 0.0).max_by(|a, b| a.mass.total_cmp(&b.mass))
            {
                (stock.size, self.scale) = (rung.mass, self.scale.max(rung.distance));
            }
        }
    }

    fn settle(&mut self, line: &Line, ladder: &Ladder, sliver: f64) {
        let last = ladder.last(sliver);
        for (output, profile) in ladder.profiles.iter().enumerate() {
            let (own, rim) = (
                ladder.rim(line, &self.returned, last, output, &self.stocks[output]),
                &mut self.rims[output],
            );
            (rim.integral, rim.error) = (rim.integral + own.integral, rim.error + own.error);
            (rim.is_unbounded, rim.noise) =
                (rim.is_unbounded | own.is_unbounded, rim.noise.max(own.noise));
            for (&x, rung) in
                ladder.xs[..=last].iter().zip(&profile.rungs).filter(|_| profile.void.is_some())
            {
                self.voids.see(Witness { x, output, value: rung.value });
            }
        }
        for &output in &ladder.flushed {
            let (x, side) = (ladder.xs[last], usize::from(ladder.xs[last] > ladder.xs[0]));
            self.flushed.push(Cliff {
                void: Witness { x, output, value: 0.0 },
                side,
                excused_from: None,
            });
        }
        let heaviest = ladder.heaviest(last, &self.stocks);
        for &span in ladder.spans(line, heaviest, last).iter().filter(|span| span.width() > 0.0) {
            let (rungs, index) =
                (ladder.rungs_around(&span, last), self.cells.add(Cell::new(line, span, 0)));
            for (fit, profile) in self.cells.fits_mut(index).iter_mut().zip(&ladder.profiles) {
                *fit = Fit::blank(profile.most_mass(rungs.clone()));
            }
        }
        if !self.anchors.contains(&ladder.anchor) {
            self.anchors.push(ladder.anchor);
        }
        if ladder.is_at_pole {
            let rim = Span::between(ladder.anchor, ladder.xs[last], None);
            self.voids.slivers.push(rim.ends);
        } else if last > 0 {
            self.territories.push(Territory {
                anchor: ladder.anchor,
                rungs: [0, heaviest, last].map(|rung| ladder.xs[rung]),
                is_outward: ladder.is_outward,
            });
        }
    }
}
