//! From the first fits to the final mixture: how many rounds there are, and what they leave.

use std::f64::consts::LN_2;
use std::sync::Arc;

use super::audit::Audit;
use super::rounds::Round;
use super::{Findings, Hunt, voids};
use crate::adapt::terrain::Halt;
use crate::transform::Axis;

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
/// The top of a normal peak is at least e times its typical value, and a plateau's under e^this.
const PLATEAU: f64 = 0.5;
/// Weights within e^±this need no unit.
const ORDINARY_LN_WEIGHT: f64 = 300.0;

impl Hunt<'_, '_> {
    pub(super) fn round_len(&self) -> usize {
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

    pub(super) fn refine(&mut self) -> Result<Option<Findings>, Halt> {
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
            has_voids: terrain.has_voids(),
            has_regions,
            is_unfinished,
        }))
    }
}
