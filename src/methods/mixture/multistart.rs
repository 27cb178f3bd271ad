//! Multistart optimisation: which starts to maximise from, and when to stop.
//!
//! A random start that a maximisation or the hill–valley test assigns to a mode is one *trial*. The
//! search ends by the Bayesian stopping rule of Boender and Rinnooy Kan (1987).

use super::maximise::Mode;
use super::starts::{Start, Starts, WIDENING, WIDENING_IF_LOST};
use super::{LN_NEGLIGIBLE_MASS, MOST_COMPONENTS, ModeSearch, design_point};
use crate::domain::Frame;
use crate::math::linear::dot;
use crate::math::sort_by_key;
use crate::set_up::{Halt, Search, Target};

/// The first draw of starts takes one part in this many of the budget, so that it can be repeated.
const SEARCH_PARTS: u64 = 24;
/// A draw has at most this many points, since each new mode ranks them all again.
const LONGEST_SEARCH: u64 = 4_096;
/// A quick search uses at most this many points of a draw, to keep easy integrals cheap.
pub(super) const QUICK_STARTS: usize = 1_024;
/// Later draws are this many times smaller, since they aim at likely places.
const LATER_DRAW: u64 = 4;
/// A later draw has at least this many points for each mode, or it would pass over the one
/// permutation that is missing.
const DRAWN_FOR_A_MODE: u64 = 24;
/// Another draw needs this many evaluations: half for itself and its tests, and half to fit a mode.
const LEAST_FOR_ANOTHER_DRAW: u64 = 512;
/// The search may end once under this share of starts is expected to lead to unknown modes.
const UNCOVERED: f64 = 0.01;
/// With several modes, this many draws in a row must also find nothing new, since basins are
/// unequal.
const VAIN_DRAWS: usize = 2;
/// Where nearly every point gives zero, trials are too few for the rule. This many draws that find
/// nothing then end the search.
const VAIN_DRAWS_IF_FEW_TRIALS: usize = 4;
/// Negligible modes are remembered too, so that they are not found again, up to this many in all.
const MOST_MODES: usize = 3 * MOST_COMPONENTS;
/// A maximisation leaves this many evaluations for each axis, to measure the widths.
const LEFT_FOR_WIDTHS: u64 = 32;
/// A limit state that curves towards the origin has a design point in every direction. Once this
/// many are known, the rest are left to population Monte Carlo.
const MOST_CURVED: usize = 2;
/// A search that has found nothing still leaves one part in this many of the budget, to fit what it
/// may yet find.
const LEFT_FOR_FITS: u64 = 6;
/// A draw is repeated if it gives fewer nonzero starts than this, since a second mode may have
/// none.
const ENOUGH_STARTS: usize = 64;
/// It is repeated at most this many times once it has any start.
const MOST_REPEATS: usize = 3;
/// Starts are taken by priority until too many in a row find no new mode. One such failure is
/// allowed for each this many evaluations of the budget.
const BUDGET_FOR_A_FAILURE: u64 = 1_024;
/// Any budget allows two failed maximisations.
const LEAST_PATIENCE: u64 = 2 * FAILED_MAXIMISATION;
/// No budget allows more than twelve, since by then a new draw is the better use of it.
const MOST_PATIENCE: u64 = 12 * FAILED_MAXIMISATION;
/// A maximisation that finds no new mode counts as this many failures, since it costs far more than
/// a hill–valley test.
const FAILED_MAXIMISATION: u64 = 8;
/// A start whose priority is above this gets a blind maximisation: one with no hill–valley test.
const HIGH_PRIORITY: f64 = 0.5;
/// A blind maximisation may cost this many times as much as the last one that found a mode.
const LONGEST_BLIND: u64 = 3;
/// A maximisation has reached a known mode if it is no higher, and its squared distance in widths
/// is under this.
const SAME_MODE: f64 = 2.0;
/// A start belongs to a mode if the Laplace approximation has its density within this many widths
/// of it. That saves a hill–valley test.
const AS_FITTED: f64 = 0.1;
/// A quick search that knows one mode stops after one failed maximisation and one more failure.
const QUICK_PATIENCE: u64 = FAILED_MAXIMISATION + 1;

/// Where a maximisation has led.
#[derive(Debug, PartialEq)]
pub(super) enum Reached {
    New,
    Known,
    /// A negligible mode, or none.
    Nothing,
}

/// Boender and Rinnooy Kan's rule: whether so many trials, which found so many modes, leave little
/// room for another basin.
fn covers(trials: u64, modes: usize) -> bool {
    let (trials, modes) = (trials as f64, modes as f64);
    modes * (modes + 1.0) < UNCOVERED * trials * (trials - 1.0)
}

impl ModeSearch<'_, '_> {
    /// Maximises from these starts, and then from new draws until they find nothing.
    pub(super) fn multistart(&mut self, mut starts: Starts) -> Result<(), Halt> {
        self.maximise_from(&mut starts)?;
        // These starts include one draw around a lone mode. That must do if there is little to
        // spare.
        let is_enough = self.is_unimodal() || self.target.left < LEAST_FOR_ANOTHER_DRAW;
        let mut in_vain = usize::from(self.major().count() == 1 && is_enough);
        loop {
            let known = self.major().count();
            if known == 0 || self.is_full() {
                return Ok(());
            }
            let has_evidence = self.is_unimodal() || covers(self.trials, known);
            let least = if has_evidence { known.min(VAIN_DRAWS) } else { VAIN_DRAWS_IF_FEW_TRIALS };
            if in_vain >= least {
                self.is_unfinished = false;
                return Ok(());
            }
            let (mut starts, count) = (self.more_starts(has_evidence)?, self.modes.len());
            (1..=count).for_each(|count| starts.rank(self.target.sides, &self.modes[..count]));
            self.maximise_from(&mut starts)?;
            let has_grown = self.modes[count..].iter().any(|own| self.is_major(own));
            in_vain = if has_grown { 0 } else { in_vain + 1 };
        }
    }

    fn more_starts(&mut self, has_evidence: bool) -> Result<Starts, Halt> {
        let len = self.draw_len();
        let (mut starts, major) = (Starts::default(), Vec::from_iter(self.major().cloned()));
        let Mode { frame: Frame { centre, .. }, planes, .. } = &major[0];
        if planes.is_some() {
            // Points that are spread as far as an event lies often meet it, and any that is as likely.
            starts.search(self.target, 2 * len, dot(centre, centre).sqrt().max(WIDENING), false)?;
            return Ok(starts);
        }
        starts.cross(self.target, &major, len)?;
        if !has_evidence || !self.target.is_finite_box() {
            starts.search(self.target, len, WIDENING, false)?;
        }
        Ok(starts)
    }

    fn maximise_from(&mut self, starts: &mut Starts) -> Result<(), Halt> {
        let patience = (self.budget / BUDGET_FOR_A_FAILURE).clamp(LEAST_PATIENCE, MOST_PATIENCE);
        let mut failures = 0;
        loop {
            let is_unimodal = self.is_unimodal();
            let is_patient = failures < if is_unimodal { QUICK_PATIENCE } else { patience };
            let known = self.major().count();
            // After that, the highest starts serve as trials, while they lead to major modes.
            let wants_trials = !is_unimodal && known > 0 && !covers(self.trials, known);
            let goes_on = is_patient || wants_trials && failures < 2 * patience;
            let Some(Start { point, ln_density, priority, is_trial }) =
                goes_on.then(|| starts.pop(is_patient)).flatten()
            else {
                return Ok(());
            };
            let (left, cost) = (self.target.left, self.maximisation_cost);
            // From far away, the path to one mode may rise all the way past another.
            let is_blind =
                is_patient && priority > HIGH_PRIORITY && cost < self.blind_allowance.min(left / 4);
            let mut is_major =
                if is_blind { None } else { self.is_on_a_major_mode(&point, ln_density)? };
            if is_major.is_none() && self.curved_limit_states() >= MOST_CURVED {
                design_point::enter(self.target, &point)?;
                is_major = Some(true);
            }
            if let Some(is_major) = is_major {
                self.trials += u64::from(is_major && is_trial);
                failures += u64::from(is_patient || !is_major);
                continue;
            }
            if self.is_full() {
                return Ok(());
            }
            let (count, most) =
                (self.modes.len(), if is_blind { LONGEST_BLIND * cost } else { u64::MAX });
            let reached = self.add_mode(point, ln_density, most)?;
            let spent = left - self.target.left;
            self.trials += u64::from(is_trial && reached != Reached::Nothing);
            if count == 0
                && reached == Reached::New
                && self.modes[0].planes.is_none()
                && !(self.is_unimodal() && self.target.is_finite_box())
            {
                let len = self.draw_len();
                starts.cross(self.target, &self.modes, len)?;
            }
            if self.modes.len() > count {
                starts.rank(self.target.sides, &self.modes);
            }
            if reached == Reached::New {
                let is_event = self.modes[count].planes.is_some();
                (failures, self.maximisation_cost) = (0, if is_event { cost } else { spent });
            } else {
                failures += FAILED_MAXIMISATION;
                self.blind_allowance -= if is_blind { spent.min(self.blind_allowance) } else { 0 };
            }
        }
    }

    pub(super) fn is_major(&self, mode: &Mode) -> bool {
        // Another output may have all of its mass there.
        mode.ln_mass() > self.ln_heaviest - LN_NEGLIGIBLE_MASS || self.target.constants.len() > 1
    }

    /// The modes whose mass is not negligible.
    pub(super) fn major(&self) -> impl Iterator<Item = &Mode> {
        self.modes.iter().filter(|mode| self.is_major(mode))
    }

    fn is_full(&self) -> bool {
        self.major().count() >= MOST_COMPONENTS || self.modes.len() >= MOST_MODES
    }

    fn draw_len(&self) -> usize {
        let least = DRAWN_FOR_A_MODE * self.major().count() as u64;
        self.target.held((self.search_len() as u64 / LATER_DRAW).max(least))
    }

    pub(super) fn search_len(&self) -> usize {
        self.target.held((self.budget / SEARCH_PARTS).min(LONGEST_SEARCH))
    }

    pub(super) fn curved_limit_states(&self) -> usize {
        self.modes.iter().filter(|mode| mode.planes == Some(0)).count()
    }

    pub(super) fn starts(&mut self, searched: Option<&Search>) -> Result<Starts, Halt> {
        let (len, target, mut starts) = (self.search_len(), &mut *self.target, Starts::default());
        let most = if self.is_quick { QUICK_STARTS } else { usize::MAX };
        searched.into_iter().for_each(|searched| starts.add_searched(target, searched, most));
        let least_left = (target.left / 3).max(self.budget / LEFT_FOR_FITS);
        // Plain points have searched a finite box as well as any can, unless they found nothing.
        let is_searched = searched.is_some() && target.is_finite_box();
        if !is_searched {
            starts.search(target, len.min(most), WIDENING, false)?;
        }
        for repeats in 0.. {
            let is_lost = starts.len() == 0;
            let is_enough = match is_searched {
                true => !is_lost || repeats >= MOST_REPEATS,
                false => {
                    !is_lost
                        && (starts.len() >= ENOUGH_STARTS.min(len / 8) || repeats >= MOST_REPEATS)
                }
            };
            if is_enough || target.left < least_left {
                break;
            }
            starts.search(
                target,
                len,
                if is_lost { WIDENING_IF_LOST } else { WIDENING },
                is_lost,
            )?;
        }
        Ok(starts)
    }

    /// Gives none if the point belongs to no known mode.
    pub(super) fn is_on_a_major_mode(
        &mut self,
        point: &[f64],
        ln_density: f64,
    ) -> Result<Option<bool>, Halt> {
        let mut nearest = Vec::from_iter(self.modes.iter().map(|own| (own.square_to(point), own)));
        sort_by_key(&mut nearest, |own| own.0);
        for (square, mode) in nearest {
            let drop = mode.ln_density - ln_density;
            // A ripple within a mode's own width is sampled with that mode. In many axes there is no end of them.
            let is_ripple = square < 2.0 * point.len() as f64 && drop > square / 4.0;
            let is_as_fitted = (drop - square / 2.0).abs() < AS_FITTED * square.sqrt();
            if !mode.is_truncated && (is_ripple || is_as_fitted)
                || mode.is_above(self.target, point, ln_density)?
            {
                return Ok(Some(self.is_major(mode)));
            }
        }
        Ok(None)
    }

    /// Maximises from a point. It gives up rather than spend more than the `most` evaluations.
    pub(super) fn add_mode(
        &mut self,
        point: Vec<f64>,
        ln_density: f64,
        most: u64,
    ) -> Result<Reached, Halt> {
        // A value that does not repeat is noise, and has no mode.
        if self.target.ln_density(&point)? < ln_density - 1.0 && self.target.constants.len() == 1 {
            return Ok(Reached::Nothing);
        }
        let (target, modes, mut known) = (&mut *self.target, &self.modes, None);
        let mut is_known = |new: &Mode| {
            known = modes.iter().find(|old| {
                new.ln_density < old.ln_density + 1.0
                    && old.square_to(&new.frame.centre) < SAME_MODE
            });
            known.is_some()
        };
        let event = if target.is_normal() {
            design_point::design_point(target, &point, modes)?
        } else {
            None
        };
        let mode = match event {
            Some(mode) => Some(mode).filter(|mode| !is_known(mode)),
            None => maximised(target, point, ln_density, most, is_known)?,
        };
        let Some(mode) = mode else {
            let is_major = known.is_some_and(|mode| self.is_major(mode));
            return Ok(if is_major { Reached::Known } else { Reached::Nothing });
        };
        self.ln_heaviest = self.ln_heaviest.max(mode.ln_mass());
        let (is_major, frame) = (self.is_major(&mode), mode.frame.clone());
        // However low it stopped, it may have been on its way to the highest mode.
        self.has_unconverged_mode |= mode.is_unconverged;
        self.modes.push(mode);
        self.with_reserve(0, |search| search.target.visit(&frame).map(drop))?;
        Ok(if is_major { Reached::New } else { Reached::Nothing })
    }
}

/// The mode above a point, unless the maximisation comes to a place that `is_known`, or takes more
/// than the `most` evaluations.
fn maximised(
    target: &mut Target,
    point: Vec<f64>,
    ln_density: f64,
    most: u64,
    mut is_known: impl FnMut(&Mode) -> bool,
) -> Result<Option<Mode>, Halt> {
    let steps = target.sides.iter().zip(&point).map(|(side, &y)| side.first_step(y)).collect();
    let reserve = (LEFT_FOR_WIDTHS * point.len() as u64).min(target.left / 4);
    let mut mode = Mode::new(Frame::at(point), ln_density);
    mode.frame.scale(steps);
    let least_left = target.left.saturating_sub(most);
    let has_mode = mode.fit(target, |mode, target| {
        let mut is_new = true;
        let widths = mode.maximise(target, None, |mode, left| {
            is_new = !is_known(mode) && left >= least_left;
            is_new && left >= reserve
        })?;
        Ok((is_new && !(mode.is_pole && is_known(mode))).then_some(widths))
    });
    match has_mode {
        // Population Monte Carlo may yet make use of the place that it has reached.
        Err(Halt::Spent) if most == u64::MAX => Ok(Some(Mode { is_unconverged: true, ..mode })),
        has_mode => Ok(has_mode?.then_some(mode)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_mode_calls_for_about_ten_more_trials() {
        let least = |modes| (2..).find(|&trials| super::covers(trials, modes)).unwrap();
        assert_eq!([1, 2, 6].map(least), [15, 26, 66]);
    }
}
