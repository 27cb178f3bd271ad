//! From what is stored to a record.

use super::layout::*;
use crate::domain::Volume;
use crate::methods::METHOD_NAMES;
use crate::run::checkpoint::Record;
use crate::run::identity;
use crate::stored::names::named;
use crate::stored::text::{value_pair, values};
use crate::{accumulate, engine, histogram, report};

impl<const V: u32> TryFrom<Run<V>> for Record {
    type Error = String;

    fn try_from(Run { identity, settings, results, cursor }: Run<V>) -> Result<Self, String> {
        Ok(Self {
            label: identity.label,
            identity: identity::Identity {
                domain: identity.domain,
                bounds: identity.bounds.into_iter().map(value_pair).collect(),
                method: identity.method,
                heights: identity.heights.0.map(value_pair),
                outputs: identity.outputs.value,
            },
            settings: settings.into(),
            results: results.try_into()?,
            cursor: cursor.0.map_or(Ok(None), Cursor::decoded)?,
        })
    }
}

impl<const V: u32> From<Settings<V>> for engine::Settings {
    fn from(settings: Settings<V>) -> Self {
        Self {
            seed: settings.seed.value,
            budget: settings.budget.value,
            shard: value_pair(settings.shard),
            tolerance: settings.tolerance.0.map(|tolerance| engine::Tolerance {
                relative: tolerance.relative.value,
                absolute: tolerance.absolute.value,
                level: tolerance.level.value,
                min_evaluations: tolerance.min_evaluations.value,
            }),
        }
    }
}

impl<const V: u32> TryFrom<Results<V>> for engine::Results {
    type Error = String;

    fn try_from(results: Results<V>) -> Result<Self, String> {
        Ok(Self {
            evaluations: results.evaluations.value,
            repeated: results.repeated.value,
            remaining: results.remaining.value,
            stopped_early: results.stopped_early,
            segments: Result::from_iter(results.segments.into_iter().map(TryInto::try_into))?,
            bounds: results.bounds.into_iter().map(value_pair).collect(),
        })
    }
}

impl<const V: u32> TryFrom<Segment<V>> for report::Segment {
    type Error = String;

    fn try_from(mut segment: Segment<V>) -> Result<Self, String> {
        // Version 2 gave a logarithm's independent points a set of replicates that held no samples.
        if V == 2
            && let Tally::Sums(sums) = &mut segment.tally
            && segment.method == "independent"
            && segment.counts.iter().all(|count| count.value == 0)
        {
            segment.counts.clear();
            sums.outputs.iter_mut().for_each(|moments| moments.replicates.clear());
        }
        let error_budget = |stored: Doubt<V>| {
            let remainder = stored.remainder.0.map(|remainder| {
                named(&CAVEAT_NAMES, "caveat", &remainder.caveat).map(|caveat| report::Remainder {
                    floor: remainder.floor.value,
                    expected: remainder.expected.value,
                    agreeing: remainder.agreeing.value,
                    caveat,
                })
            });
            let (unseen, unexplained) = (stored.unseen.value, stored.witnessed.value);
            Ok(report::ErrorBudget { unseen, unexplained, remainder: remainder.transpose()? })
        };
        Ok(Self {
            method: named(&METHOD_NAMES, "method", &segment.method)?,
            design: segment.design.value,
            scale: Volume { fraction: segment.scale.value, exponent: segment.exponent.value },
            offsets: values(segment.offsets).into(),
            counts: values(segment.counts),
            tally: segment.tally.into(),
            is_half_defensive: segment.method == "vegas",
            error_budgets: segment
                .doubts
                .into_iter()
                .map(error_budget)
                .collect::<Result<_, String>>()?,
        })
    }
}

impl<const V: u32> From<Tally<V>> for accumulate::Tally {
    fn from(tally: Tally<V>) -> Self {
        match tally {
            Tally::Hits(hits) => Self::Hits(accumulate::Hits {
                darts: hits.darts.value,
                scored: [hits.above, hits.below].map(|count| values(count).pop()),
            }),
            Tally::Sums(sums) => Self::Sums(accumulate::Sums {
                count: sums.count.value,
                outputs: sums.outputs.into_iter().map(Into::into).collect(),
                products: values(sums.products),
                bins: sums.bins.0.map(|Bins { sums, largest }| {
                    Box::new(histogram::Bins {
                        bins: largest.len(),
                        replicates: sums.len() / largest.len().max(1),
                        sums: values(sums),
                        largest: values(largest),
                        pending: Vec::new(),
                    })
                }),
            }),
        }
    }
}

impl From<Moments> for accumulate::Moments {
    fn from(moments: Moments) -> Self {
        Self {
            min: moments.min.value,
            max: moments.max.value,
            sum: moments.sum.value,
            squares: moments.squares.value,
            outermost: moments.outermost.value,
            replicates: values(moments.replicates),
            tails: moments.tails.map(|tail| accumulate::Tail {
                scores: values(tail.scores),
                farthest: tail.farthest.value,
            }),
        }
    }
}
