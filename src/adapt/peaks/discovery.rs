//! Finding the summits: which seeds to climb from, and when to stop.

use super::climb::Summit;
use super::seeds::{Searched, Seeds};
use super::{Hunt, MOST_PEAKS, NEGLIGIBLE, scan, wall};
use crate::adapt::terrain::{Halt, NOTHING, Terrain};
use crate::transform::{Axis, Frame};

/// A search takes one part in this many of the budget at a time, and up to this many points.
const SEARCH: (u64, u64) = (24, 4_096);
/// A glance looks at up to this many points of each search.
const GLANCE: usize = 1_024;
/// A second look for summits takes this many times fewer. With more than a few so far, a hunt that
/// cannot afford one is unfinished.
const SECOND_LOOK: u64 = 4;
const FEW_SUMMITS: usize = 3;
/// A boundary that curves towards the origin has a likeliest point in every direction. Once this many
/// are known, the rest are left to the rounds.
const MOST_CURVED: usize = 2;
/// However lost it is, it leaves one part in this many of the budget to fit what it may yet find.
const LEFT_FOR_FITS: u64 = 6;
/// With fewer seeds than this, a search is repeated a few times, since a second peak may have none.
const ENOUGH_SEEDS: usize = 64;
const MOST_REPEATS: usize = 3;
/// The mixture is held against this many of the highest seeds.
const MOST_EVIDENCE: usize = 512;
/// The hunt ends after one seed in a row for each so many evaluations has led to no new peak,
/// within these bounds. A climb that leads to none counts as this many seeds.
const PATIENCE: (u64, u64, u64) = (1_024, 16, 96);
const FAILED_CLIMB: u64 = 8;
/// A seed with this much promise is climbed from even if no valley shows.
const PROMISING: f64 = 0.5;
/// Each may take this many times as long as the last summit took.
const LONGEST_BLIND: u64 = 3;
/// A climb that comes within this many widths of a summit, squared, and no higher, is on it.
const SAME_SUMMIT: f64 = 2.0;
/// A glance at one summit has patience for one climb and a few valleys.
const PATIENCE_OF_A_GLANCE: u64 = FAILED_CLIMB + 1;

impl Hunt<'_, '_> {
    pub(super) fn discover(&mut self, searched: Option<Searched>) -> Result<(), Halt> {
        let mut seeds = self.seeds(searched)?;
        self.evidence = seeds.highest(MOST_EVIDENCE);
        self.climb_from(&mut seeds)?;
        // New seeds are drawn until they lead to nothing: the more summits, the more often in a row.
        let mut in_vain = 0;
        let has_no_scale = self.terrain.sides.iter().any(Axis::is_infinite);
        while in_vain
            < (self.summits.len() / 2).max(usize::from(has_no_scale)).min(self.summits.len())
            && !self.is_unfinished
        {
            let known = self.summits.len();
            self.is_unfinished = known > FEW_SUMMITS;
            let len = self.terrain.held((self.horizon / SEARCH.0).min(SEARCH.1) / SECOND_LOOK);
            let mut seeds = Seeds::default();
            if self.summits[0].walls.is_some() {
                seeds.search(self.terrain, 2 * len, false)?;
            } else {
                seeds.cross(self.terrain, &self.summits, len)?;
            }
            (1..=known).for_each(|count| seeds.rank(self.terrain.sides, &self.summits[..count]));
            self.climb_from(&mut seeds)?;
            in_vain = if self.summits.len() > known { 0 } else { in_vain + 1 };
        }
        Ok(())
    }

    fn climb_from(&mut self, seeds: &mut Seeds) -> Result<(), Halt> {
        let patience = (self.horizon / PATIENCE.0).clamp(PATIENCE.1, PATIENCE.2);
        let mut failures = 0;
        while failures < if self.is_ordinary() { PATIENCE_OF_A_GLANCE } else { patience }
            && let Some(((point, height), promise)) = seeds.pop()
        {
            // If the budget ends while seeds still lead to new summits, there may be more.
            self.is_unfinished = self.summits.len() > FEW_SUMMITS;
            let (left, cost) = (self.terrain.left, self.climb_cost);
            // From far away, the path to one peak may rise all the way past another.
            let is_blind = promise > PROMISING && cost < self.blind_allowance.min(left / 4);
            if !is_blind && self.is_on_a_summit(&point, height)? {
                failures += 1;
                continue;
            }
            if self.curved_walls() >= MOST_CURVED {
                self.evidence.push(wall::entry(self.terrain, &point)?);
                failures += 1;
                continue;
            }
            self.is_unfinished |= !is_blind;
            if self.summits.len() == MOST_PEAKS {
                return Ok(());
            }
            let is_new = self.add_summit(
                point,
                height,
                if is_blind { LONGEST_BLIND * cost } else { u64::MAX },
            )?;
            let spent = left - self.terrain.left;
            self.is_unfinished = self.summits.len() > FEW_SUMMITS;
            if is_new {
                seeds.rank(self.terrain.sides, &self.summits);
                let is_event = self.summits.last().is_some_and(|summit| summit.walls.is_some());
                (failures, self.climb_cost) = (0, if is_event { cost } else { spent });
            } else {
                failures += FAILED_CLIMB;
                self.blind_allowance -= if is_blind { spent.min(self.blind_allowance) } else { 0 };
            }
            if !self.is_ordinary() {
                self.scan()?;
            }
        }
        self.is_unfinished = false;
        Ok(())
    }

    pub(super) fn curved_walls(&self) -> usize {
        self.summits.iter().filter(|summit| summit.walls == Some(0)).count()
    }

    fn seeds(&mut self, searched: Option<Searched>) -> Result<Seeds, Halt> {
        let (terrain, mut seeds) = (&mut *self.terrain, Seeds::default());
        let most = if self.is_glance { GLANCE } else { usize::MAX };
        searched.into_iter().for_each(|searched| seeds.add_searched(terrain, searched, most));
        let (len, least_left) = (
            terrain.held((self.horizon / SEARCH.0).min(SEARCH.1)),
            (terrain.left / 3).max(self.horizon / LEFT_FOR_FITS),
        );
        // Plain points have searched a finite box as well as any can, unless they found nothing.
        let is_searched = searched.is_some() && terrain.is_finite_box();
        if !is_searched {
            seeds.search(terrain, len.min(most), false)?;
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
            seeds.search(terrain, len, is_lost)?;
        }
        Ok(seeds)
    }

    pub(super) fn is_on_a_summit(&mut self, point: &[f64], height: f64) -> Result<bool, Halt> {
        let mut nearest =
            Vec::from_iter(self.summits.iter().map(|own| (own.square_to(point), own)));
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let axes = point.len() as f64;
        for (square, summit) in nearest {
            // A ripple on a peak's own bulk is sampled with it.
            let is_ripple =
                !summit.is_walled && square < 2.0 * axes && height < summit.height - square / 4.0;
            if is_ripple || summit.is_above(self.terrain, point, height)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Climbs from a point, and returns whether that led to a new summit.
    /// It gives up rather than spend more than the `most` evaluations.
    pub(super) fn add_summit(
        &mut self,
        point: Vec<f64>,
        height: f64,
        most: u64,
    ) -> Result<bool, Halt> {
        // A value that does not come again is noise, and has no peak.
        if self.terrain.height(&point)? < height - 1.0 && self.terrain.constants.len() == 1 {
            return Ok(false);
        }
        let (terrain, summits, evidence) = (&mut *self.terrain, &self.summits, &mut self.evidence);
        let mut is_known = |new: &Summit| {
            evidence.push((new.frame.centre.clone(), new.height));
            let is_on = |old: &Summit| old.square_to(&new.frame.centre) < SAME_SUMMIT;
            summits.iter().any(|old| new.height < old.height + 1.0 && is_on(old))
        };
        let summit = match if terrain.is_normal() {
            wall::likeliest(terrain, &point, summits)?
        } else {
            None
        } {
            Some(summit) => Some(summit).filter(|summit| !is_known(summit)),
            None => climbed(terrain, point, height, most, is_known)?,
        };
        let heaviest = summits.iter().map(Summit::ln_mass).fold(NOTHING, f64::max);
        // Another output may have all of its mass there.
        let has_mass =
            |new: &Summit| new.ln_mass() > heaviest - NEGLIGIBLE || terrain.constants.len() > 1;
        let Some(summit) = summit.filter(has_mass) else { return Ok(false) };
        self.summits.push(summit);
        Ok(true)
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
    let (mut summit, reserve) = (Summit::new(Frame::at(point), height), scan::reserve(terrain));
    summit.frame.scale(steps);
    let least_left = terrain.left.saturating_sub(most);
    summit.fitted(terrain, |summit, terrain| {
        let mut is_new = true;
        let widths = summit.climb(terrain, None, |summit, left| {
            is_new = !is_known(summit) && left >= least_left;
            is_new && left >= reserve
        })?;
        Ok((is_new && !(summit.is_pole && is_known(summit))).then_some(widths))
    })
}
