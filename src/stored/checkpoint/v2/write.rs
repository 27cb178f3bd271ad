//! From a record to what is stored.

use super::layout::*;
use crate::methods::METHOD_NAMES;
use crate::run::checkpoint::Record;
use crate::stored::names::name_of;
use crate::stored::text::{text_pair, texts};
use crate::{accumulate, engine, report};

impl From<&Record> for Run {
    fn from(Record { label, identity, settings, results, cursor }: &Record) -> Self {
        let identity = Identity {
            label: label.clone(),
            domain: identity.domain.clone(),
            bounds: identity.bounds.iter().copied().map(text_pair).collect(),
            method: identity.method.clone(),
            outputs: identity.outputs.into(),
            heights: Optional(identity.heights.map(text_pair)),
        };
        let cursor = Optional(cursor.as_ref().map(Cursor::of));
        Self { identity, settings: settings.into(), results: results.into(), cursor }
    }
}

impl From<&engine::Settings> for Settings {
    fn from(settings: &engine::Settings) -> Self {
        Self {
            seed: settings.seed.into(),
            budget: settings.budget.into(),
            shard: text_pair(settings.shard),
            tolerance: Optional(settings.tolerance.map(|tolerance| Tolerance {
                relative: tolerance.relative.into(),
                absolute: tolerance.absolute.into(),
                level: tolerance.level.into(),
                min_evaluations: tolerance.min_evaluations.into(),
            })),
        }
    }
}

impl From<&engine::Results> for Results {
    fn from(results: &engine::Results) -> Self {
        Self {
            evaluations: results.evaluations.into(),
            repeated: results.repeated.into(),
            remaining: results.remaining.into(),
            stopped_early: results.stopped_early,
            segments: results.segments.iter().map(Into::into).collect(),
            bounds: results.bounds.iter().copied().map(text_pair).collect(),
        }
    }
}

impl From<&report::Segment> for Segment {
    fn from(segment: &report::Segment) -> Self {
        let stored = |budget: &report::ErrorBudget| Doubt {
            unseen: budget.unseen.into(),
            witnessed: budget.unexplained.into(),
            remainder: Optional(budget.remainder.map(|remainder| Remainder {
                floor: remainder.floor.into(),
                expected: remainder.expected.into(),
                agreeing: remainder.agreeing.into(),
                caveat: name_of(&CAVEAT_NAMES, remainder.caveat),
            })),
        };
        Self {
            method: name_of(&METHOD_NAMES, segment.method),
            design: segment.design.into(),
            scale: segment.scale.fraction.into(),
            exponent: segment.scale.exponent.into(),
            offsets: texts(&segment.offsets),
            counts: texts(&segment.counts),
            tally: (&segment.tally).into(),
            doubts: segment.error_budgets.iter().map(stored).collect(),
        }
    }
}

impl From<&accumulate::Tally> for Tally {
    fn from(tally: &accumulate::Tally) -> Self {
        match tally {
            accumulate::Tally::Hits(hits) => {
                let [above, below] = hits.scored.map(|count| texts(count.as_slice()));
                Self::Hits(Hits { darts: hits.darts.into(), above, below })
            }
            accumulate::Tally::Sums(sums) => {
                Self::Sums(Sums {
                    count: sums.count.into(),
                    outputs: sums.outputs.iter().map(Into::into).collect(),
                    products: texts(&sums.products),
                    bins: Optional(sums.bins.as_ref().map(|bins| Bins {
                        sums: texts(&bins.sums),
                        largest: texts(&bins.largest),
                    })),
                })
            }
        }
    }
}

impl From<&accumulate::Moments> for Moments {
    fn from(moments: &accumulate::Moments) -> Self {
        let tails = moments.tails.each_ref();
        Self {
            min: moments.min.into(),
            max: moments.max.into(),
            sum: moments.sum.into(),
            squares: moments.squares.into(),
            outermost: moments.outermost.into(),
            replicates: texts(&moments.replicates),
            tails: tails
                .map(|tail| Tail { scores: texts(&tail.scores), farthest: tail.farthest.into() }),
        }
    }
}
