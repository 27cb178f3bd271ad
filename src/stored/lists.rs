//! [`EstimateVec`] and [`Estimates`] to their layout and back. Either can read what the other wrote.

use super::text::{texts, values};
use super::{Stored, layout, require};
use crate::report::Correlations;
use crate::{Estimate, EstimateVec, Estimates};

impl Stored for EstimateVec {
    const NAME: &'static str = "estimates";
    type Layout = layout::Estimates;

    fn to_layout(&self) -> layout::Estimates {
        layout::Estimates {
            outputs: self.iter().map(Estimate::to_layout).collect(),
            pairs: texts(&self.correlations.pairs),
            factors: self.correlations.factors.iter().map(|own| texts(own)).collect(),
        }
    }

    fn from_layout(stored: layout::Estimates) -> Result<Self, String> {
        let (count, pairs) = (stored.outputs.len(), values(stored.pairs));
        let factors = Vec::from_iter(stored.factors.into_iter().map(values));
        require(count > 0, "it has no outputs")?;
        let fits = (pairs.is_empty() || Some(2 * pairs.len()) == count.checked_mul(count - 1))
            && [0, count].contains(&factors.len())
            && factors.iter().all(|own| own.len() == factors[0].len());
        require(fits, "its correlations do not fit its outputs")?;
        let mut numbers = pairs.iter().chain(factors.iter().flatten());
        require(numbers.all(|number| number.abs() <= 1.0), "a correlation is impossible")?;
        let estimates = Result::from_iter(stored.outputs.into_iter().map(Estimate::from_layout))?;
        Ok(Self { estimates, correlations: Correlations { pairs, factors } })
    }
}

impl<const K: usize> Stored for Estimates<K> {
    const NAME: &'static str = EstimateVec::NAME;
    type Layout = layout::Estimates;

    fn to_layout(&self) -> layout::Estimates {
        self.0.to_layout()
    }

    fn from_layout(stored: layout::Estimates) -> Result<Self, String> {
        let count = stored.outputs.len();
        require(count == K, &format!("it has {count} outputs, not {K}"))?;
        EstimateVec::from_layout(stored).map(Self)
    }
}
