//! A [`Histogram`] to its layout and back.

use super::text::{texts, values};
use super::{Stored, layout, require};
use crate::histogram::Edges;
use crate::{Estimate, Histogram};

impl Stored for Histogram {
    const NAME: &'static str = "histogram";
    type Layout = layout::Histogram;

    fn to_layout(&self) -> layout::Histogram {
        layout::Histogram {
            edges: texts(&self.edges),
            total: self.total.to_layout(),
            below: self.below().to_layout(),
            bins: self.bins().iter().map(Estimate::to_layout).collect(),
            above: self.above().to_layout(),
        }
    }

    fn from_layout(stored: layout::Histogram) -> Result<Self, String> {
        let edges = values(stored.edges);
        Edges::check(&edges).map_err(|error| error.to_string())?;
        require(stored.bins.len() + 1 == edges.len(), "its bins do not fit its edges")?;
        let parts = [stored.below].into_iter().chain(stored.bins).chain([stored.above]);
        let parts = Result::from_iter(parts.map(Estimate::from_layout))?;
        Ok(Self { total: Estimate::from_layout(stored.total)?, edges, parts })
    }
}
