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
mod layers;
mod moments;
mod rounds;
mod scan;
mod seeds;
mod tables;
mod tails;
#[cfg(test)]
mod tests;
mod voids;
mod wall;

use std::f64::consts::LN_2;
use std::sync::Arc;

pub(crate) use findings::Findings;
pub(crate) use seeds::Searched;

use self::audit::Audit;
use self::climb::Summit;
use self::discovery::GLANCE;
use self::rounds::Round;
use super::terrain::{Halt, NOTHING, Terrain};

use crate::math::exp;
use crate::transform::{Axis, Cloud, Frame, Peak, Peaks};

/// One axis of the Sobol sequence is kept for a radius.
pub(crate) const MOST_AXES: usize = 1_023;
/// Every sample needs the density of every peak.
const MOST_PEAKS: usize = 32;
/// A summit whose height and width give it e^−this of another's mass is of no account.
const NEGLIGIBLE: f64 = 21.0;
/// Climbs that pass no valley may waste one part in this many of the budget, or the second number.
const BLIND: (u64, u64) = (32, 600);
/// A round takes one part in this many of the budget, within the bounds that follow.
const ROUND_PARTS: u64 = 32;
const ROUND_LEN: (u64, u64) = (256, 2_048);
/// Past that, it grows until it has this many samples for each axis of each peak.
const SAMPLES_FOR_AN_AXIS: u64 = 64;
const MOST_ROUNDS: usize = 10;
/// The rounds end once the peaks that got a new fit hold less than this share of the integral.
const SETTLED: f64 = 0.02;
/// The least share of plain points on a finite box, where they alone can meet a feature that the
/// search did not; over normal variables; and on an infinite side, where they are mostly lost.
const LEAST_PLAIN: [f64; 3] = [0.25, 0.125, 0.06];
/// The same if there are regions, which show no flanks, or more peaks than were fitted.
const HALF_PLAIN: f64 = 0.5;
/// Plain points resolve a peak if the budget has this many of them for each that counts.
pub(crate) const FEWEST_PLAIN: f64 = 300.0;
/// The top of a normal peak is at least e times its typical value, and a plateau's under e^this.
const PLATEAU: f64 = 0.5;
/// Weights within e^±this need no unit.
const ORDINARY_LN_WEIGHT: f64 = 300.0;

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

    /// Whether it is a glance that has seen just one summit, which plain points resolve.
    fn is_ordinary(&self) -> bool {
        let mut major = self.major();
        let (true, Some(summit), None) = (self.is_glance, major.next(), major.next()) else {
            return false;
        };
        let mut centre = Cloud::of_points(self.terrain.axes(), &[&summit.frame.centre]);
        // The share of plain points that a normal peak of its widths is worth.
        let ln_share = summit.ln_mass() - summit.height
            + centre.close(self.terrain.sides).ln_plain[0]
            + centre.axes as f64 * LN_2 / 2.0;
        let is_resolved = !self.terrain.sides.iter().any(Axis::is_infinite)
            || exp(ln_share) * self.horizon as f64 > FEWEST_PLAIN;
        is_resolved && !self.terrain.has_voids
    }

    /// Whether a glance has met, far beyond plain points, something that a valley parts from its summit.
    fn has_strays(&mut self) -> Result<bool, Halt> {
        if self.terrain.is_finite_box() {
            return Ok(false);
        }
        let summit = &self.summits[0];
        let heights = self.terrain.visit(&summit.frame)?;
        let ln_masses =
            Vec::from_iter(heights.iter().map(|own| own + summit.ln_mass() - summit.height));
        let peaks = vec![Peak::normal(summit.frame.clone())];
        let mixture = Peaks { peaks, plain_share: 1.0, ..Peaks::default() };
        let audit = Audit::new(self.terrain.sides, &mixture, &ln_masses, self.horizon);
        let ln_jacobian = self.terrain.ln_jacobian(&summit.frame.centre);
        let ln_values = Vec::from_iter(heights.iter().map(|height| height - ln_jacobian));
        for audit in [&audit, &Audit::of_values(&ln_values, &ln_masses, self.horizon)] {
            audit.sound_layers(self.terrain, &summit.frame)?;
        }
        let Some(worst) = audit.worst(&mut self.terrain.visits.clone()) else { return Ok(false) };
        let height = self.terrain.sum(&worst.heights);
        Ok(self.is_on_a_major_summit(&worst.point, height)?.is_none())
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

    fn round_len(&self) -> usize {
        let wanted = SAMPLES_FOR_AN_AXIS * (self.terrain.axes() * self.summits.len()) as u64;
        self.terrain.held((self.horizon / ROUND_PARTS).clamp(ROUND_LEN.0, ROUND_LEN.1.max(wanted)))
    }

    fn least_plain(&self) -> f64 {
        let sides = self.terrain.sides;
        if sides.iter().any(Axis::is_infinite) {
            LEAST_PLAIN[2]
        } else if self.is_unfinished
            || !sides[0].is_normal() && self.summits.iter().any(|own| own.is_walled)
        {
            HALF_PLAIN
        } else {
            LEAST_PLAIN[usize::from(sides[0].is_normal())]
        }
    }

    fn refine(&mut self) -> Result<Option<Findings>, Halt> {
        let (least_plain, mut last, mut voids) = (self.least_plain(), None, Vec::new());
        self.mixture.plain_share = self.summits.len() as f64 / 8.0;
        for count in 0..MOST_ROUNDS {
            // Later rounds are longer, to see more of the tails.
            let wanted = ((self.round_len() as u64) << (count / 2)).min(self.horizon / ROUND_PARTS);
            let kept = voids::cost_of_ranges(self.terrain)
                + if count == 0 { Audit::cost_of_layers(self.terrain) } else { 0 };
            let left = self.terrain.left.saturating_sub(kept);
            let len = self.terrain.held(wanted.max(ROUND_LEN.0).min(left));
            if left < len as u64 || last.is_some() && 2 * len < self.round_len() {
                break;
            }
            let Some(round) = Round::new(self.terrain, &mut self.mixture, len, &mut voids)? else {
                break;
            };
            let refitted = round.improve(&mut self.mixture);
            let is_settled = refitted < SETTLED;
            if count == 0 {
                self.keeping(0, |hunt| hunt.sound_layers(&round))?;
            }
            let has_grown = self.cover(&round)?;
            last = Some(round);
            if is_settled && !has_grown {
                break;
            }
        }
        voids::check(self.terrain, &self.mixture, voids)?;
        let Some(round) = last else { return Ok(None) };
        let is_unfinished =
            self.is_unfinished || self.has_cut_a_climb || self.has_open_ridges(&round);
        let (terrain, summits) = (&mut *self.terrain, &self.summits);
        let mut mixture = std::mem::take(&mut self.mixture);
        let fitted = mixture.peaks.iter().flat_map(|peak| peak.shares).sum::<f64>();
        mixture.plain_share = (1.0 - fitted).max(fitted * least_plain / (1.0 - least_plain));
        let has_constant = terrain.constants.iter().any(|&constant| constant != 0.0);
        if round.ln_weight.abs() > ORDINARY_LN_WEIGHT && !has_constant {
            mixture.exponent = (round.ln_weight / LN_2) as i32;
        }
        let ln_value = terrain.sum(&round.ln_values);
        // On a plateau, the value at every summit is the typical one.
        let mut ln_tops =
            summits.iter().map(|own| own.height - terrain.ln_jacobian(&own.frame.centre));
        let is_level = ln_tops.all(|ln_top| ln_top < ln_value + PLATEAU);
        let has_regions = terrain.is_finite_box() && is_level && round.sizes.contains(&0.0);
        Ok(Some(Findings {
            mixture: Arc::new(mixture),
            variance: round.variance(),
            plain_variance: round.plain_variance(),
            ln_typical: round.ln_masses[0] - round.ln_weight,
            plain_variances: round.plain_variances,
            ln_masses: round.ln_masses,
            has_voids: terrain.has_voids,
            has_regions,
            is_unfinished,
        }))
    }
}
