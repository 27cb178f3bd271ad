//! A [`VegasMap`] to its layout and back.

use std::sync::Arc;

use super::text::{Text, texts, values};
use super::{Stored, layout, require};
use crate::VegasMap;
use crate::methods::vegas::{BinEdges, Grid, widths};

/// Version 1 was written by training that keeps at most this many grids.
const MOST_GRIDS: usize = 8;
/// Its grids stop at this axis, as Sobol's table does.
const MOST_AXES: usize = 1_024;
/// Floats could not place a point within a narrower bin. Training stops far short of it.
const NARROWEST_BIN: f64 = f64::EPSILON;

impl Stored for VegasMap {
    const NAME: &'static str = "vegas_map";
    type Layout = layout::VegasMap;

    /// The rest of a grid follows from its edges.
    fn to_layout(&self) -> layout::VegasMap {
        let grids = self.grids.iter().map(|grid| layout::Grid {
            edges: grid.edges.iter().map(|edges| texts(edges)).collect(),
        });
        layout::VegasMap { dimension: self.dimension.into(), grids: grids.collect() }
    }

    fn from_layout(stored: layout::VegasMap) -> Result<Self, String> {
        let dimension = stored.dimension.value;
        require(dimension > 0, "it has no axes")?;
        require(stored.grids.len() <= MOST_GRIDS, "it has too many grids")?;
        let grids = stored.grids.into_iter().map(|stored| grid(stored, dimension.min(MOST_AXES)));
        Ok(Self { dimension, grids: Result::from_iter(grids)? })
    }
}

fn grid(stored: layout::Grid, axes: usize) -> Result<Arc<Grid>, String> {
    require(stored.edges.len() == axes, "a grid has the wrong number of axes")?;
    Ok(Arc::new(Grid::new(Result::from_iter(stored.edges.into_iter().map(edges))?)))
}

fn edges(stored: Vec<Text<f64>>) -> Result<BinEdges, String> {
    let edges =
        BinEdges::try_from(values(stored)).map_err(|_| "an axis has the wrong number of edges")?;
    let rises = widths(&edges).iter().all(|&width| width >= NARROWEST_BIN);
    require(edges[0] == -1.0 && rises, "the edges of an axis do not rise from -1 to 1")?;
    Ok(edges)
}
