//! The stages before the measurement, and what the plan learns from each.

use std::ops::ControlFlow;

use super::{Crew, Driver, Shift};
use crate::Error;
use crate::map::{Round, VegasMap};
use crate::plan::{Plan, Stage};
use crate::report::Summary;
use crate::tally::Tally;

impl Driver<'_> {
    /// Runs the set-up alone, for the map that it trains.
    pub(crate) fn train(mut self, crew: Crew) -> Result<VegasMap, Error> {
        if !self.problem.volume.is_zero() {
            let _ = self.set_up(&mut Shift { crew, observer: None, pace: None })?;
        }
        let untrained = || VegasMap::identity(self.problem.axes.len());
        Ok(self.sampler.map.unwrap_or_else(untrained))
    }

    pub(super) fn set_up(&mut self, shift: &mut Shift) -> Result<ControlFlow<()>, Error> {
        while self.stage != Stage::Measure {
            let len = self.sampler.design.len;
            if self.advance_to(len, shift)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            let scores = &self.state.ledger.pending;
            if self.keeps_scores() && !scores.iter().all(|score| score.is_finite()) {
                return Err(Error::Overflow);
            }
            if shift.observer.is_some() {
                self.earlier = self.running_summary().ok();
            }
            let mut plan = std::mem::take(&mut self.state.plan);
            match self.stage {
                Stage::Probe => plan.learn_from_probe(scores, self.sampler.outputs()),
                Stage::Pilot(_) => plan.learn_from_pilot(&self.sampler.design, self.pilot()),
                _ => self.refine_map(&mut plan, shift.crew)?,
            }
            plan.finish_stage(len);
            self.restart(plan, shift);
            if let Some(pace) = &mut shift.pace {
                pace.resume();
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// What a pilot found, unless its weights overflowed, which merely makes it lose.
    fn pilot(&self) -> Option<(Summary, Tally)> {
        let tally = self.state.ledger.total(&self.sampler).ok()??;
        Some((self.summarise(&tally).ok()?, tally))
    }

    fn refine_map(&self, plan: &mut Plan, crew: Crew) -> Result<(), Error> {
        let (Some(map), Some(net)) = (&self.sampler.map, self.sampler.net()) else { return Ok(()) };
        let scores = &self.state.ledger.pending;
        let round = Round::new(map, net, scores, self.sampler.outputs());
        let crew = if net.axes() * scores.len() > 50_000 { crew } else { crew.alone() };
        let mut edges =
            crew.map(net.axes() as u64, |_, axis| Ok(round.refined_edges(axis as usize)))?;
        round.protect(&mut plan.landmarks, &mut edges);
        plan.map_edges = edges.into_flattened();
        Ok(())
    }
}
