//! The hunt for peaks, which is the set-up of [`Method::Peaks`](crate::Method::Peaks).
//!
//! It climbs from the best point of a search, and fits the summit. A point that a valley parts from
//! every summit so far starts another climb. Rounds of sampling then correct the fits.

mod audit;
mod climb;
mod cover;
mod curvature;
mod discovery;
mod findings;
mod glance;
mod layers;
mod moments;
mod refine;
mod rounds;
mod scan;
mod seeds;
mod tables;
mod tails;
#[cfg(test)]
mod tests;
mod voids;
mod wall;

pub(crate) use findings::Findings;
pub(crate) use seeds::Searched;

use self::climb::Summit;
use self::discovery::GLANCE;
use super::terrain::{Halt, NOTHING, Terrain};

use crate::transform::{Frame, Peak, Peaks};

/// One axis of the Sobol sequence is kept for a radius.
pub(crate) const MOST_AXES: usize = 1_023;
/// Every sample needs the density of every peak.
const MOST_PEAKS: usize = 32;
/// A summit whose height and width give it e^−this of another's mass is of no account.
const NEGLIGIBLE: f64 = 21.0;
/// Climbs that pass no valley may waste one part in this many of the budget, or the second number.
const BLIND: (u64, u64) = (32, 600);
/// Plain points resolve a peak if the budget has this many of them for each that counts.
pub(crate) const FEWEST_PLAIN: f64 = 300.0;

struct Hunt<'t, 'a> {
    terrain: &'t mut Terrain<'a>,
    /// The budget for which it is sized.
    horizon: u64,
    is_glance: bool,
    mixture: Peaks,
    summits: Vec<Summit>,
    /// The logarithm of the mass of the heaviest of them.
    ln_heaviest: f64,
    /// The peaks that lie on no summit.
    flanks: Vec<usize>,
    /// How many of the peaks have had their ridges followed.
    followed: usize,
    /// What the last new summit took to reach, unless it was an event's, and what climbs that pass no
    /// valley may yet waste.
    climb_cost: u64,
    blind_allowance: u64,
    /// The seeds that were drawn at random and have led to a summit of some account.
    trials: u64,
    /// Whether the search for summits has yet to show that it has them all.
    is_unfinished: bool,
    has_cut_a_climb: bool,
}

/// What a hunt is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aim {
    Peaks,
    /// Only those that plain points would not resolve.
    Glance,
    /// Only a rare event of normal variables, beyond the background that plain points have shown.
    Tails,
}

/// Hunts as suits a run of `horizon` evaluations. It gives none if it finds nothing of its `aim`.
/// The `hints` are more seeds, in open coordinates.
pub(crate) fn hunt(
    terrain: &mut Terrain,
    horizon: u64,
    searched: Option<Searched>,
    hints: &[Vec<f64>],
    aim: Aim,
) -> Result<Option<Findings>, Halt> {
    Hunt {
        terrain,
        horizon,
        is_glance: aim == Aim::Glance,
        mixture: Peaks::default(),
        summits: Vec::new(),
        ln_heaviest: NOTHING,
        flanks: Vec::new(),
        followed: 0,
        climb_cost: u64::MAX,
        blind_allowance: (horizon / BLIND.0).max(BLIND.1),
        trials: 0,
        is_unfinished: true,
        has_cut_a_climb: false,
    }
    .run(searched, hints, aim)
}

impl Hunt<'_, '_> {
    fn run(
        &mut self,
        searched: Option<Searched>,
        hints: &[Vec<f64>],
        aim: Aim,
    ) -> Result<Option<Findings>, Halt> {
        let reserve = (2 * self.round_len() as u64).min(self.terrain.left / 4);
        self.keeping(reserve, |hunt| {
            let seeds = match searched.filter(|_| aim == Aim::Tails) {
                Some(searched) => {
                    let len = hunt.terrain.held((hunt.search_len() / 2).min(GLANCE) as u64);
                    tails::rare_event(hunt.terrain, searched, len)?
                }
                None => Some(hunt.seeds(searched)?),
            };
            let Some(mut seeds) = seeds else { return Ok(()) };
            seeds.add_hints(hunt.terrain, hints)?;
            hunt.discover(seeds)
        })?;
        self.summits = self.major().cloned().collect();
        self.summits.sort_by(|a, b| b.ln_mass().total_cmp(&a.ln_mass()));
        if self.summits.is_empty() || self.is_ordinary() && !self.has_strays()? {
            return Ok(None);
        }
        self.keeping(reserve, |hunt| {
            hunt.scan()?;
            let concentric = hunt.summits[0].concentric(hunt.terrain)?;
            hunt.summits.extend(concentric);
            hunt.scan()
        })?;
        if self.curved_walls() > 0 {
            self.keeping(reserve, Self::surround)?;
        }
        self.terrain.ln_floors.clear();
        self.refine()
    }

    /// Does as much of some work as leaves a `reserve` of evaluations.
    fn keeping(
        &mut self,
        reserve: u64,
        work: impl FnOnce(&mut Self) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let reserve = reserve.min(self.terrain.left);
        self.terrain.left -= reserve;
        let outcome = work(self);
        self.terrain.left += reserve;
        outcome.or_else(|halt| if let Halt::Spent = halt { Ok(()) } else { Err(halt) })
    }

    /// Gives each new summit its peak.
    fn scan(&mut self) -> Result<(), Halt> {
        for summit in &self.summits[self.mixture.bulks.len()..] {
            let (peak, bulk) = summit.scanned(self.terrain)?;
            self.mixture.peaks.push(peak);
            self.mixture.bulks.push(bulk);
        }
        Ok(())
    }

    /// Adds a round peak at the origin, for an event that lies all around it.
    fn surround(&mut self) -> Result<(), Halt> {
        let origin = Summit::new(Frame::at(vec![0.0; self.terrain.axes()]), NOTHING);
        if let (Some(radius), _) = origin.scan_radius(self.terrain)? {
            self.mixture.peaks.push(Peak {
                radius,
                shares: [1.0, 0.0],
                ..Peak::normal(origin.frame)
            });
        }
        Ok(())
    }
}
