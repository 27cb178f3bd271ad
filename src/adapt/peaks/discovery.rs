//! Finding the summits: which seeds to climb from, and when to stop.
//!
//! It is a multistart search. A seed that a climb or the hill–valley test assigns to a summit is one
//! trial, and the search ends by the Bayesian rule of Boender and Rinnooy Kan (1987).

use super::climb::Summit;
use super::seeds::{Searched, Seeds, Start, WIDENING, WIDENING_IF_LOST};
use super::{Hunt, MOST_PEAKS, NEGLIGIBLE, wall};
use crate::adapt::terrain::{Halt, Terrain};
use crate::math::linear::dot;
use crate::transform::Frame;

/// A search takes one part in this many of the budget at a time, and up to this many points.
const SEARCH: (u64, u64) = (24, 4_096);
/// A glance looks at up to this many points of each search.
pub(super) const GLANCE: usize = 1_024;
/// Each later draw of seeds takes this many times fewer. But it needs the second number for each
/// summit, or it would pass over the one mirror image that is missing.
const LATER_DRAW: u64 = 4;
const DRAWN_FOR_A_SUMMIT: u64 = 24;
/// A draw and its tests take about half of this, and fitting a peak takes the rest.
const LEAST_FOR_ANOTHER_DRAW: u64 = 512;
/// The search may end once this share of the seeds is expected to lead to summits that it lacks.
const UNCOVERED: f64 = 0.01;
/// With several summits, so many draws in a row must also lead to nothing new. Where nearly every point
/// gives zero, trials are too few for the rule, and the second number of draws stands in for it.
const VAIN_DRAWS: (usize, usize) = (2, 4);
/// Summits that are of no account are remembered too, up to this many in all.
const MOST_SUMMITS: usize = 3 * MOST_PEAKS;
/// A climb leaves this many evaluations for each axis, to measure its widths with.
const LEFT_FOR_WIDTHS: u64 = 32;
/// A boundary that curves towards the origin has a likeliest point in every direction. Once this many
/// are known, the rest are left to the rounds.
const MOST_CURVED: usize = 2;
/// However lost it is, it leaves one part in this many of the budget to fit what it may yet find.
const LEFT_FOR_FITS: u64 = 6;
/// With fewer seeds than this, a search is repeated a few times, since a second peak may have none.
const ENOUGH_SEEDS: usize = 64;
const MOST_REPEATS: usize = 3;
/// Seeds are taken by their promise until one in a row for each so many evaluations has led to no
/// new peak, within these bounds. A climb that leads to none counts as this many seeds.
const PATIENCE: (u64, u64, u64) = (1_024, 16, 96);
const FAILED_CLIMB: u64 = 8;
/// A seed with this much promise is climbed from even if no valley shows.
const PROMISING: f64 = 0.5;
/// Each may take this many times as long as the last summit took.
const LONGEST_BLIND: u64 = 3;
/// A climb that comes within this many widths of a summit, squared, and no higher, is on it.
const SAME_SUMMIT: f64 = 2.0;
/// A seed is on a summit if it lies within this many widths of where a normal peak has its height.
const AS_FITTED: f64 = 0.1;
/// A glance at one summit has patience for one climb and a few valleys.
const PATIENCE_OF_A_GLANCE: u64 = FAILED_CLIMB + 1;

/// Where a climb has led.
#[derive(Debug, PartialEq)]
pub(super) enum Reached {
    New,
    Known,
    /// A summit of no account, or none.
    Nothing,
}

/// Whether so many trials, which led to so many summits, leave few seeds for any other.
fn covers(trials: u64, summits: usize) -> bool {
    let (trials, summits) = (trials as f64, summits as f64);
    summits * (summits + 1.0) < UNCOVERED * trials * (trials - 1.0)
}

impl Hunt<'_, '_> {
    /// Climbs from these seeds, and then from new ones until they lead to nothing.
    pub(super) fn discover(&mut self, mut seeds: Seeds) -> Result<(), Halt> {
        self.climb_from(&mut seeds)?;
        // A lone summit has had one draw, among these seeds. That must do if there is little to spare.
        let is_enough = self.is_ordinary() || self.terrain.left < LEAST_FOR_ANOTHER_DRAW;
        let mut in_vain = usize::from(self.major().count() == 1 && is_enough);
        loop {
            let known = self.major().count();
            if known == 0 || self.is_full() {
                return Ok(());
            }
            let has_evidence = self.is_ordinary() || covers(self.trials, known);
            let least = if has_evidence { known.min(VAIN_DRAWS.0) } else { VAIN_DRAWS.1 };
            if in_vain >= least {
                self.is_unfinished = false;
                return Ok(());
            }
            let (mut seeds, count) = (self.more_seeds(has_evidence)?, self.summits.len());
            (1..=count).for_each(|count| seeds.rank(self.terrain.sides, &self.summits[..count]));
            self.climb_from(&mut seeds)?;
            let has_grown = self.summits[count..].iter().any(|own| self.is_major(own));
            in_vain = if has_grown { 0 } else { in_vain + 1 };
        }
    }

    fn more_seeds(&mut self, has_evidence: bool) -> Result<Seeds, Halt> {
        let len = self.draw_len();
        let (mut seeds, major) = (Seeds::default(), Vec::from_iter(self.major().cloned()));
        let Summit { frame: Frame { centre, .. }, walls, .. } = &major[0];
        if walls.is_some() {
            // Points that are spread as far as an event lies often meet it, and any that is as likely.
            seeds.search(self.terrain, 2 * len, dot(centre, centre).sqrt().max(WIDENING), false)?;
            return Ok(seeds);
        }
        seeds.cross(self.terrain, &major, len)?;
        if !has_evidence || !self.terrain.is_finite_box() {
            seeds.search(self.terrain, len, WIDENING, false)?;
        }
        Ok(seeds)
    }

    fn climb_from(&mut self, seeds: &mut Seeds) -> Result<(), Halt> {
        let patience = (self.horizon / PATIENCE.0).clamp(PATIENCE.1, PATIENCE.2);
        let mut failures = 0;
        loop {
            let is_ordinary = self.is_ordinary();
            let is_patient = failures < if is_ordinary { PATIENCE_OF_A_GLANCE } else { patience };
            let known = self.major().count();
            // Past that, the highest seeds serve as trials, for as long as they lead to summits that count.
            let wants_trials = !is_ordinary && known > 0 && !covers(self.trials, known);
            let goes_on = is_patient || wants_trials && failures < 2 * patience;
            let Some(Start { point, height, promise, is_trial }) =
                goes_on.then(|| seeds.pop(is_patient)).flatten()
            else {
                return Ok(());
            };
            let (left, cost) = (self.terrain.left, self.climb_cost);
            // From far away, the path to one peak may rise all the way past another.
            let is_blind =
                is_patient && promise > PROMISING && cost < self.blind_allowance.min(left / 4);
            let mut is_major =
                if is_blind { None } else { self.is_on_a_major_summit(&point, height)? };
            if is_major.is_none() && self.curved_walls() >= MOST_CURVED {
                wall::enter(self.terrain, &point)?;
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
                (self.summits.len(), if is_blind { LONGEST_BLIND * cost } else { u64::MAX });
            let reached = self.add_summit(point, height, most)?;
            let spent = left - self.terrain.left;
            self.trials += u64::from(is_trial && reached != Reached::Nothing);
            if count == 0
                && reached == Reached::New
                && self.summits[0].walls.is_none()
                && !(self.is_ordinary() && self.terrain.is_finite_box())
            {
                let len = self.draw_len();
                seeds.cross(self.terrain, &self.summits, len)?;
            }
            if self.summits.len() > count {
                seeds.rank(self.terrain.sides, &self.summits);
            }
            if reached == Reached::New {
                let is_event = self.summits[count].walls.is_some();
                (failures, self.climb_cost) = (0, if is_event { cost } else { spent });
            } else {
                failures += FAILED_CLIMB;
                self.blind_allowance -= if is_blind { spent.min(self.blind_allowance) } else { 0 };
            }
        }
    }

    pub(super) fn is_major(&self, summit: &Summit) -> bool {
        // Another output may have all of its mass there.
        summit.ln_mass() > self.ln_heaviest - NEGLIGIBLE || self.terrain.constants.len() > 1
    }

    /// The summits that are of some account.
    pub(super) fn major(&self) -> impl Iterator<Item = &Summit> {
        self.summits.iter().filter(|summit| self.is_major(summit))
    }

    fn is_full(&self) -> bool {
        self.major().count() >= MOST_PEAKS || self.summits.len() >= MOST_SUMMITS
    }

    fn draw_len(&self) -> usize {
        let least = DRAWN_FOR_A_SUMMIT * self.major().count() as u64;
        self.terrain.held((self.search_len() as u64 / LATER_DRAW).max(least))
    }

    pub(super) fn search_len(&self) -> usize {
        self.terrain.held((self.horizon / SEARCH.0).min(SEARCH.1))
    }

    pub(super) fn curved_walls(&self) -> usize {
        self.summits.iter().filter(|summit| summit.walls == Some(0)).count()
    }

    pub(super) fn seeds(&mut self, searched: Option<Searched>) -> Result<Seeds, Halt> {
        let (len, terrain, mut seeds) = (self.search_len(), &mut *self.terrain, Seeds::default());
        let most = if self.is_glance { GLANCE } else { usize::MAX };
        searched.into_iter().for_each(|searched| seeds.add_searched(terrain, searched, most));
        let least_left = (terrain.left / 3).max(self.horizon / LEFT_FOR_FITS);
        // Plain points have searched a finite box as well as any can, unless they found nothing.
        let is_searched = searched.is_some() && terrain.is_finite_box();
        if !is_searched {
            seeds.search(terrain, len.min(most), WIDENING, false)?;
        }
        for repeats in 0.. {
            let is_lost = seeds.len() == 0;
            let is_enough = match is_searched {
                true => !is_lost || repeats >= MOST_REPEATS,
                false => {
                    !is_lost
                        && (seeds.len() >= ENOUGH_SEEDS.min(len / 8) || repeats >= MOST_REPEATS)
                }
            };
            if is_enough || terrain.left < least_left {
                break;
            }
            seeds.search(
                terrain,
                len,
                if is_lost { WIDENING_IF_LOST } else { WIDENING },
                is_lost,
            )?;
        }
        Ok(seeds)
    }

    /// Gives none if the point is on no summit at all.
    pub(super) fn is_on_a_major_summit(
        &mut self,
        point: &[f64],
        height: f64,
    ) -> Result<Option<bool>, Halt> {
        let mut nearest =
            Vec::from_iter(self.summits.iter().map(|own| (own.square_to(point), own)));
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let axes = point.len() as f64;
        for (square, summit) in nearest {
            // A ripple on a peak's own bulk is sampled with it.
            let drop = summit.height - height;
            let is_ripple = square < 2.0 * axes && drop > square / 4.0;
            let is_as_fitted = (drop - square / 2.0).abs() < AS_FITTED * square.sqrt();
            if !summit.is_walled && (is_ripple || is_as_fitted)
                || summit.is_above(self.terrain, point, height)?
            {
                return Ok(Some(self.is_major(summit)));
            }
        }
        Ok(None)
    }

    /// Climbs from a point. It gives up rather than spend more than the `most` evaluations.
    pub(super) fn add_summit(
        &mut self,
        point: Vec<f64>,
        height: f64,
        most: u64,
    ) -> Result<Reached, Halt> {
        // A value that does not come again is noise, and has no peak.
        if self.terrain.height(&point)? < height - 1.0 && self.terrain.constants.len() == 1 {
            return Ok(Reached::Nothing);
        }
        let (terrain, summits, mut known) = (&mut *self.terrain, &self.summits, None);
        let mut is_known = |new: &Summit| {
            known = summits.iter().find(|old| {
                new.height < old.height + 1.0 && old.square_to(&new.frame.centre) < SAME_SUMMIT
            });
            known.is_some()
        };
        let event =
            if terrain.is_normal() { wall::likeliest(terrain, &point, summits)? } else { None };
        let summit = match event {
            Some(summit) => Some(summit).filter(|summit| !is_known(summit)),
            None => climbed(terrain, point, height, most, is_known)?,
        };
        let Some(summit) = summit else {
            let is_major = known.is_some_and(|summit| self.is_major(summit));
            return Ok(if is_major { Reached::Known } else { Reached::Nothing });
        };
        self.ln_heaviest = self.ln_heaviest.max(summit.ln_mass());
        let (is_major, frame) = (self.is_major(&summit), summit.frame.clone());
        // However low it has stopped, the climb may have been on its way to the highest summit.
        self.has_cut_a_climb |= summit.is_cut_short;
        self.summits.push(summit);
        self.keeping(0, |hunt| hunt.terrain.visit(&frame).map(drop))?;
        Ok(if is_major { Reached::New } else { Reached::Nothing })
    }
}

/// The summit above a point, unless the climb comes to a place that `is_known`, or takes more than
/// the `most` evaluations.
fn climbed(
    terrain: &mut Terrain,
    point: Vec<f64>,
    height: f64,
    most: u64,
    mut is_known: impl FnMut(&Summit) -> bool,
) -> Result<Option<Summit>, Halt> {
    let steps = terrain.sides.iter().zip(&point).map(|(side, &y)| side.first_step(y)).collect();
    let reserve = (LEFT_FOR_WIDTHS * point.len() as u64).min(terrain.left / 4);
    let mut summit = Summit::new(Frame::at(point), height);
    summit.frame.scale(steps);
    let least_left = terrain.left.saturating_sub(most);
    let has_peak = summit.fit(terrain, |summit, terrain| {
        let mut is_new = true;
        let widths = summit.climb(terrain, None, |summit, left| {
            is_new = !is_known(summit) && left >= least_left;
            is_new && left >= reserve
        })?;
        Ok((is_new && !(summit.is_pole && is_known(summit))).then_some(widths))
    });
    match has_peak {
        // The rounds may yet make something of the place that it has come to.
        Err(Halt::Spent) if most == u64::MAX => Ok(Some(Summit { is_cut_short: true, ..summit })),
        has_peak => Ok(has_peak?.then_some(summit)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_summit_calls_for_about_ten_more_trials() {
        let least = |summits| (2..).find(|&trials| super::covers(trials, summits)).unwrap();
        assert_eq!([1, 2, 6].map(least), [15, 26, 66]);
    }
}
