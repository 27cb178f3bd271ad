//! An [`Estimate`] to its layout and back.

use super::names::{CAVEAT_NAMES, STATUS_NAMES, name_of, named};
use super::text::{texts, values};
use super::{Stored, layout, require};
use crate::Estimate;
use crate::accumulate::Hits;
use crate::methods::METHOD_NAMES;
use crate::report::Interval;

/// Student's quantile needs one degree of freedom, which joined runs may miss by a rounding error.
const FEWEST_DEGREES: f64 = 1.0 - 1e-9;

impl Stored for Estimate {
    const NAME: &'static str = "estimate";
    type Layout = layout::Estimate;

    fn to_layout(&self) -> layout::Estimate {
        let interval = match self.interval {
            Interval::Student { degrees_of_freedom } => {
                let degrees_of_freedom = degrees_of_freedom.into();
                layout::Interval::Student(layout::Student { degrees_of_freedom })
            }
            Interval::Binomial { hits, area } => {
                let [above, below] = hits.scored.map(|count| texts(count.as_slice()));
                let (darts, area) = (hits.darts.into(), area.into());
                layout::Interval::Binomial(layout::Binomial { darts, above, below, area })
            }
        };
        layout::Estimate {
            value: self.value.into(),
            std_error: self.std_error.into(),
            evaluations: self.evaluations.into(),
            caveat: name_of(&CAVEAT_NAMES, self.caveat),
            method: name_of(&METHOD_NAMES, self.method),
            status: name_of(&STATUS_NAMES, self.status),
            interval,
        }
    }

    fn from_layout(stored: layout::Estimate) -> Result<Self, String> {
        let (value, std_error) = (stored.value.value, stored.std_error.value);
        let evaluations = stored.evaluations.value;
        require(std_error >= 0.0, "its error is negative or NaN")?;
        // The logarithm of an integral of zeros is −∞, with an infinite error.
        let is_possible = value.is_finite() || (value.is_infinite() && std_error.is_infinite());
        require(is_possible, "its value is not finite")?;
        Ok(Self {
            value,
            std_error,
            evaluations,
            interval: match stored.interval {
                layout::Interval::Student(stored) => student(stored, std_error)?,
                layout::Interval::Binomial(stored) => binomial(stored, evaluations)?,
            },
            caveat: named(&CAVEAT_NAMES, "caveat", &stored.caveat)?,
            method: named(&METHOD_NAMES, "method", &stored.method)?,
            status: named(&STATUS_NAMES, "status", &stored.status)?,
        })
    }
}

fn student(stored: layout::Student, std_error: f64) -> Result<Interval, String> {
    let degrees_of_freedom = stored.degrees_of_freedom.value;
    // A single sample has none, but then the interval is infinite and needs no quantile.
    let fewest = if std_error.is_infinite() { 0.0 } else { FEWEST_DEGREES };
    require(degrees_of_freedom >= fewest, "it has too few degrees of freedom")?;
    Ok(Interval::Student { degrees_of_freedom })
}

fn binomial(stored: layout::Binomial, evaluations: u64) -> Result<Interval, String> {
    let (darts, area) = (stored.darts.value, stored.area.value);
    let counts = [stored.above, stored.below].map(values);
    let total: u128 = counts.iter().flatten().copied().map(u128::from).sum();
    let has_sides = matches!(counts.each_ref().map(Vec::len), [1, 0] | [0, 1] | [1, 1]);
    require((1..=evaluations).contains(&darts), "its count of darts is impossible")?;
    require(has_sides && total <= darts.into(), "its count of hits is impossible")?;
    require(!area.is_nan(), "the area of its box is NaN")?;
    let scored = counts.map(|mut count| count.pop());
    Ok(Interval::Binomial { hits: Hits { darts, scored }, area })
}
